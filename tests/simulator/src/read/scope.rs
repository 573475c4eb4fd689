//! The names inside a function, and operands as they are written.

use rustc_hash::FxHashMap;

use super::Literal;
use crate::instruction::{Operand, Special};
use crate::memory::Space;
use crate::program::Shape;
use crate::types::Type;

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub space: Space,
    pub at: Operand,
    pub shape: Shape,
}

impl Variable {
    pub fn address(self, offset: u64) -> Operand {
        match self.at {
            Operand::Constant(address) => Operand::Constant(address.wrapping_add(offset)),
            Operand::Frame(address) => Operand::Frame(address.wrapping_add(offset)),
            _ => Operand::Variadic(offset),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Argument<'a> {
    Register(u32, Type),
    Negated(u32),
    Literal(Literal),
    Special(Special),
    Variable(Variable, u64),
    /// `[base+offset]`
    Address(Box<Self>, u64),
    /// `{a, b}`
    Vector(Vec<Self>),
    /// `(a, b)`
    List(Vec<Self>),
    /// `a|b`
    Pair(Box<[Self; 2]>),
    Sink,
    /// A label, a prototype, or a mistake.
    Name(&'a str),
}

/// What one pair of braces declares.
#[derive(Default)]
pub struct Scope<'a> {
    pub id: usize,
    pub names: FxHashMap<&'a str, Argument<'a>>,
    /// `%r<n>`: the first slot, the count and the type.
    pub ranges: FxHashMap<&'a str, (u32, u32, Type)>,
}

/// A 128-bit register takes two slots.
pub fn slots(ty: Type) -> u32 {
    ty.bits.div_ceil(64)
}

impl<'a> Scope<'a> {
    pub fn find(&self, name: &str) -> Option<Argument<'a>> {
        let numbered = || {
            let prefix = name.trim_end_matches(|last: char| last.is_ascii_digit());
            let &(first, count, ty) = self.ranges.get(prefix)?;
            let number = name[prefix.len()..].parse().ok().filter(|&number: &u32| number < count)?;
            Some(Argument::Register(first + number * slots(ty), ty))
        };
        self.names.get(name).cloned().or_else(numbered)
    }
}

pub fn built_in(name: &str) -> Option<Argument<'static>> {
    let constant = |value| Some(Argument::Literal(Literal::Integer(value)));
    let (name, axis) = name.split_once('.').unwrap_or((name, ""));
    let axis = ["x", "y", "z"].iter().position(|&one| one == axis).map(|axis| axis as u8);
    Some(Argument::Special(match name {
        "_" => return Some(Argument::Sink),
        "WARP_SZ" => return constant(32),
        "%smid" | "%gridid" => return constant(0),
        "%nsmid" => return constant(1),
        "%nwarpid" => return constant(64),
        "%tid" => Special::Thread(axis?),
        "%ntid" => Special::Threads(axis?),
        "%ctaid" => Special::Block(axis?),
        "%nctaid" => Special::Blocks(axis?),
        "%laneid" => Special::Lane,
        "%warpid" => Special::Warp,
        "%lanemask_lt" => Special::LaneMask([true, false, false]),
        "%lanemask_le" => Special::LaneMask([true, true, false]),
        "%lanemask_eq" => Special::LaneMask([false, true, false]),
        "%lanemask_ge" => Special::LaneMask([false, true, true]),
        "%lanemask_gt" => Special::LaneMask([false, false, true]),
        "%clock" | "%clock64" | "%globaltimer" => Special::Clock,
        "%dynamic_smem_size" => Special::DynamicSharedSize,
        _ => return None,
    }))
}
