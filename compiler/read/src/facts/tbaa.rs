//! Tags for type-based alias analysis (TBAA). Only the type of the access is kept, and not the structure around it.
//!
//! | Format | A tag | A scalar type |
//! |---|---|---|
//! | Oldest | the type itself | `!{name, parent}` |
//! | Struct-path | `!{base, type, offset}` | `!{name, parent, 0}` |
//! | Sized | `!{base, type, offset, size}` | `!{parent, size, name}` |
//!
//! A root is `!{name}` in all three. Any longer type is a structure, which aliases its members, so it gives no tag.

use std::hash::BuildHasher;
use std::sync::{PoisonError, RwLock};

use lowerdeck_ir::TypeTag;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::metadata::{Handle, Item, Nodes};
use crate::{Result, limits};

/// The operands of a scalar type.
const SCALAR_OPERANDS: usize = 3;

/// All threads share the answers, so that a tag is decoded once.
#[derive(Default)]
pub(crate) struct TypeTags(RwLock<FxHashMap<Handle, TypeTag>>);

impl TypeTags {
    pub fn get(&self, nodes: &dyn Nodes, tag: Handle) -> Result<TypeTag> {
        if let Some(&known) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(&tag) {
            return Ok(known);
        }
        let found = decode(nodes, tag)?;
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert(tag, found);
        Ok(found)
    }
}

fn decode(nodes: &dyn Nodes, tag: Handle) -> Result<TypeTag> {
    let mut ty = match nodes.start_of_tuple(tag, 3)?[..] {
        [Item::Node(_), Item::Node(ty), Item::Integer(_)] => ty,
        _ => tag,
    };
    let mut names = Vec::new();
    // The bound also ends a cycle.
    for _ in 0..limits::NESTING {
        match &nodes.start_of_tuple(ty, SCALAR_OPERANDS + 1)?[..] {
            [Item::String(root)] => {
                names.push(hash(root));
                return Ok(TypeTag(std::array::from_fn(|_| names.pop().unwrap_or(0))));
            }
            [Item::String(name), Item::Node(parent)]
            | [Item::String(name), Item::Node(parent), Item::Integer(_)]
            | [Item::Node(parent), Item::Integer(_), Item::String(name)] => {
                names.push(hash(name));
                ty = *parent;
            }
            _ => break,
        }
    }
    Ok(TypeTag::default())
}

fn hash(name: &[u8]) -> u32 {
    let wide = FxBuildHasher.hash_one(name);
    ((wide ^ wide >> u32::BITS) as u32).max(1)
}
