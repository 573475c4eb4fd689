//! A module: what it declares.

use std::borrow::Cow;

use crate::{Attributes, Definition, FunctionHeader, Global, GlobalId, Types};

/// All of a linked module but its functions' bodies, which are read and dropped one at a time.
pub struct Module<'s> {
    pub types: Types,
    /// In the order of the inputs.
    pub globals: Vec<Global<'s>>,
    pub attributes: Vec<Attributes<'s>>,
    /// Each input's `target triple`, with its position.
    pub triples: Vec<(Cow<'s, str>, u32)>,
    /// The lines of `module asm`, with their positions.
    pub assembly: Vec<(String, u32)>,
    /// The entries of `!llvm.module.flags` whose values are integers.
    pub flags: Vec<(Cow<'s, str>, u64)>,
}

impl<'s> Module<'s> {
    /// `None` for a variable or an alias.
    #[inline]
    pub fn header(&self, id: GlobalId) -> Option<&FunctionHeader> {
        if let Definition::Function(header) = &self.globals[id as usize].definition { Some(header) } else { None }
    }

    /// An alias's target, or the global itself.
    pub fn resolve(&self, id: GlobalId) -> GlobalId {
        if let Definition::Alias(alias) = &self.globals[id as usize].definition { alias.target.global } else { id }
    }

    /// For messages.
    pub fn display_name(&self, id: GlobalId) -> String {
        format!("@{}", String::from_utf8_lossy(&self.globals[id as usize].name))
    }

    #[inline]
    pub fn attributes_of(&self, header: &FunctionHeader) -> &Attributes<'s> {
        &self.attributes[header.attributes as usize]
    }
}
