//! The LLVM type that stores a C type.
//!
//! A record's members matter to the ABI, padding and bit-field units included: a struct that is expanded into
//! registers becomes one parameter for each.

use std::fmt;
use std::sync::Arc;

use lowerdeck_ir::Ty;

use super::shape::Member;
use super::{Layout, Target, Type};

/// Runs of bit-fields are merged into units up to this size.
const WIDEST_MERGED_UNIT: u64 = 8;

/// An LLVM type, with its size and alignment in the target's data layout.
#[derive(Clone, Debug)]
pub(crate) struct Ir {
    pub text: Arc<str>,
    pub size: u64,
    pub align: u64,
    /// The record whose name stands in `text`.
    pub mentions: Option<Type>,
}

impl Ir {
    pub(super) fn natural(ty: Ty, size: u64) -> Self {
        Self { text: ty.to_string().into(), size, align: size, mentions: None }
    }

    pub(super) fn integer(target: Target, bits: u64) -> Self {
        let align = integer_align(target, bits.div_ceil(8));
        Self { text: format!("i{bits}").into(), size: bits.div_ceil(8).next_multiple_of(align), align, mentions: None }
    }

    pub(super) fn array(&self, length: u64) -> Self {
        Self { text: format!("[{length} x {}]", self.text).into(), size: self.size * length, ..*self }
    }

    fn bytes(count: u64) -> Self {
        let byte = Self::natural(Ty::I8, 1);
        if count == 1 { byte } else { byte.array(count) }
    }
}

fn integer_align(target: Target, bytes: u64) -> u64 {
    bytes.next_power_of_two().min(target.rules().widest_int_align())
}

/// The body of an LLVM struct.
#[derive(Debug)]
pub(crate) struct Struct {
    pub members: Vec<Ir>,
    pub packed: bool,
}

impl Struct {
    pub(super) fn align(&self) -> u64 {
        self.members.iter().map(|member| member.align).max().filter(|_| !self.packed).unwrap_or(1)
    }

    /// The struct as a type without a name.
    pub(super) fn literal(&self, size: u64) -> Ir {
        let mentions = self.members.iter().find_map(|member| member.mentions);
        Ir { text: self.to_string().into(), size, align: self.align(), mentions }
    }

    /// A union is stored as its most aligned member, the largest of those, and padding. If its zero value, which is
    /// that of the first named member, is not all zero bits, it is stored as that member.
    pub(super) fn of_union(target: Target, members: &[Member], size: u64) -> Self {
        let storage = |member: &Member| match member.field.width {
            Some(width) => Ir::integer(target, width.next_multiple_of(8)),
            None => member.entry.memory.clone(),
        };
        let chosen = match members.iter().find(|member| member.is_named()) {
            Some(first) if !first.entry.traits.null_is_zero => Some(storage(first)),
            _ => {
                let candidates = members.iter().filter(|member| member.field.width != Some(0));
                candidates.map(storage).rev().max_by_key(|ir| (ir.align, ir.size))
            }
        };
        let chosen = chosen.filter(|ir| ir.size <= size);
        let packed = chosen.as_ref().is_some_and(|ir| !size.is_multiple_of(ir.align));
        let padding = size - chosen.as_ref().map_or(0, |ir| ir.size);
        Self { members: chosen.into_iter().chain((padding > 0).then(|| Ir::bytes(padding))).collect(), packed }
    }

    /// A struct is stored as its fields and bit-field units. It is packed if LLVM's own alignment would misplace
    /// any, and padded wherever that alignment falls short.
    pub(super) fn of_struct(target: Target, members: &[Member], layout: &Layout) -> Self {
        let placed = Units::new(target, members, layout).all();
        let align = placed.iter().map(|(_, ir)| ir.align).max().unwrap_or(1);
        let packed =
            !layout.size.is_multiple_of(align) || placed.iter().any(|(offset, ir)| !offset.is_multiple_of(ir.align));
        let gap = |end: u64, next: u64, align: u64| {
            (end.next_multiple_of(if packed { 1 } else { align }) < next).then(|| Ir::bytes(next - end))
        };
        let (mut members, mut end) = (Vec::new(), 0);
        for (offset, ir) in placed {
            members.extend(gap(end, offset, ir.align));
            end = offset + ir.size;
            members.push(ir);
        }
        // The tail is padded as if an integer followed, and integers are aligned only so far.
        members.extend(gap(end, layout.size, integer_align(target, align)));
        Self { members, packed }
    }
}

impl fmt::Display for Struct {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let members: Vec<&str> = self.members.iter().map(|member| &*member.text).collect();
        match (self.packed, members.join(", ")) {
            (_, members) if members.is_empty() => f.write_str("{}"),
            (true, members) => write!(f, "<{{ {members} }}>"),
            (false, members) => write!(f, "{{ {members} }}"),
        }
    }
}

/// Divides a struct's fields into units of storage.
struct Units<'a> {
    target: Target,
    members: &'a [Member<'a>],
    align: u64,
    /// For each index, the offset of the first storage that the members from there on need.
    next_storage: Vec<u64>,
}

impl<'a> Units<'a> {
    fn new(target: Target, members: &'a [Member<'a>], layout: &Layout) -> Self {
        let mut next_storage = vec![layout.size; members.len() + 1];
        for (index, member) in members.iter().enumerate().rev() {
            next_storage[index] =
                if member.needs_no_storage() { next_storage[index + 1] } else { member.bit_offset / 8 };
        }
        Self { target, members, align: layout.align, next_storage }
    }

    /// Each unit with its offset.
    fn all(&self) -> Vec<(u64, Ir)> {
        let (mut units, mut index) = (Vec::new(), 0);
        while let Some(member) = self.members.get(index) {
            let (unit, next) = match member.field.width {
                _ if member.needs_no_storage() => (None, index + 1),
                None => (Some(member.entry.memory.clone()), index + 1),
                Some(_) => self.bit_field_unit(index),
            };
            units.extend(unit.map(|unit| (member.bit_offset / 8, unit)));
            index = next;
        }
        units
    }

    /// A run is a bit-field and those after it that start inside a byte. Returns the index after the run that begins
    /// at `first`, and the offset of the byte after it.
    fn run(&self, first: usize) -> (usize, u64) {
        let after = self.members[first + 1..].iter().take_while(|member| !member.bit_offset.is_multiple_of(8));
        let last = first + after.count();
        (last + 1, (self.members[last].bit_offset + self.members[last].field.width.unwrap_or(0)).div_ceil(8))
    }

    /// The unit that begins with the bit-field at `first`, and the index after it. It takes as many runs as an
    /// aligned integer can cover without touching later storage, and at least one.
    fn bit_field_unit(&self, first: usize) -> (Option<Ir>, usize) {
        let start = self.members[first].bit_offset / 8;
        let (mut next, mut end) = self.run(first);
        let exact = Ir::integer(self.target, (end - start) * 8);
        let mut best = (Some(if exact.size == end - start { exact } else { Ir::bytes(end - start) }), next);
        loop {
            let integer = Ir::integer(self.target, (end - start) * 8);
            if integer.align > self.align || !start.is_multiple_of(integer.align) {
                return best;
            }
            if start + integer.size <= self.next_storage[next] {
                best = (Some(Ir::integer(self.target, integer.size * 8)), next);
            }
            if self.members.get(next).is_none_or(|member| member.field.width.unwrap_or(0) == 0) {
                return best;
            }
            (next, end) = self.run(next);
            if end - start > WIDEST_MERGED_UNIT {
                return best;
            }
        }
    }
}
