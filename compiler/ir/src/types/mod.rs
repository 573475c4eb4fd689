//! Aggregate types, and the data layout.

mod layout;
mod table;

use std::fmt::Write;

use smallvec::SmallVec;

use crate::{Result, Ty, limits};
use layout::{Layout, to_alignment};
use table::Table;

/// Shared by the threads that read bodies. Structures with the same fields are one type, whatever their names.
pub struct Types {
    layout: Layout,
    aggregates: Table<Aggregate>,
}

struct Aggregate {
    pub shape: Shape,
    size: u64,
    align: u64,
    leaves: u64,
    depth: u32,
    is_sized: bool,
}

pub enum Shape {
    Array { element: Ty, count: u64 },
    Struct { fields: Box<[Member]>, is_packed: bool },
    Opaque,
}

/// A field of a structure, or an element of an array.
#[derive(Clone, Copy)]
pub struct Member {
    pub ty: Ty,
    pub offset: u64,
    pub first_leaf: u64,
}

/// The first word of an aggregate's key.
enum Tag {
    Array,
    Struct,
    Packed,
    Opaque,
}

/// Whether `ty` is a scalar or a vector.
#[inline]
pub fn is_leaf(ty: Ty) -> bool {
    ty.is_int() || ty.is_pointer() || ty.is_float() || ty.is_vector()
}

impl Types {
    /// 32 or 64.
    #[inline]
    pub fn pointer_bits(&self, space: u32) -> u32 {
        self.layout.pointer_bits(space)
    }

    /// `ty` with each pointer, a lane too, replaced by the integer of its width. Not for aggregates.
    #[inline]
    pub fn erase_pointers(&self, ty: Ty) -> Ty {
        ty.space().map_or(ty, |space| ty.with_element(Ty::int(self.pointer_bits(space))))
    }

    /// The bytes that a store writes.
    #[inline]
    pub fn store_size(&self, ty: Ty) -> u64 {
        if let Some(bits) = ty.word_bits() {
            return bits.div_ceil(8).into();
        }
        self.aggregate(ty).map_or_else(|| self.bits(ty).div_ceil(8).into(), |aggregate| aggregate.size)
    }

    /// The distance between elements of an array.
    #[inline]
    pub fn size(&self, ty: Ty) -> u64 {
        if let Some(aggregate) = self.aggregate(ty) {
            return aggregate.size;
        }
        let slack = self.align(ty) - 1;
        (self.store_size(ty) + slack) & !slack
    }

    pub fn align(&self, ty: Ty) -> u64 {
        match self.aggregate(ty) {
            Some(aggregate) => aggregate.align,
            None if ty.is_int() => self.layout.integer_align(ty.bits()),
            None if ty.is_vector() => self.layout.vector_align(self.bits(ty)),
            None => to_alignment(self.bits(ty)),
        }
    }

    /// LLVM prefers more than the ABI's alignment only for a struct, packed or not, and for arrays of one.
    pub(crate) fn preferred_align(&self, mut ty: Ty) -> u64 {
        const STRUCT_BYTES: u64 = 8;
        while let Some(&Shape::Array { element, .. }) = self.shape(ty) {
            ty = element;
        }
        if self.aggregate(ty).is_some() { self.align(ty).max(STRUCT_BYTES) } else { self.align(ty) }
    }

    /// How many scalars and vectors a value is made of; none for `void`, `metadata` and `token`.
    #[inline]
    pub fn leaf_count(&self, ty: Ty) -> u64 {
        self.aggregate(ty).map_or(is_leaf(ty).into(), |aggregate| aggregate.leaves)
    }

    /// Visits each of them, with its byte offset.
    pub fn leaves(&self, ty: Ty, visit: &mut dyn FnMut(u64, Ty)) {
        self.leaves_from(0, ty, visit);
    }

    fn leaves_from(&self, start: u64, ty: Ty, visit: &mut dyn FnMut(u64, Ty)) {
        match self.shape(ty) {
            _ if self.leaf_count(ty) == 0 => {}
            Some(&Shape::Array { element, count }) => {
                let stride = self.size(element);
                (0..count).for_each(|index| self.leaves_from(start + index * stride, element, visit));
            }
            Some(Shape::Struct { fields, .. }) => {
                fields.iter().for_each(|field| self.leaves_from(start + field.offset, field.ty, visit));
            }
            _ => visit(start, ty),
        }
    }

    /// As LLVM IR spells it, shortened if long.
    pub fn display(&self, ty: Ty) -> String {
        let mut text = String::new();
        self.spell(ty, &mut text);
        text
    }

    fn spell(&self, ty: Ty, text: &mut String) {
        const LONG: usize = 60;
        match self.shape(ty) {
            None => _ = write!(text, "{ty}"),
            Some(_) if text.len() > LONG => text.push_str("..."),
            Some(Shape::Opaque) => text.push_str("opaque"),
            Some(Shape::Array { element, count }) => {
                _ = write!(text, "[{count} x ");
                self.spell(*element, text);
                text.push(']');
            }
            Some(Shape::Struct { fields, is_packed }) => {
                text.push_str(if *is_packed { "<{" } else { "{" });
                for (index, field) in fields.iter().enumerate() {
                    text.push_str(if index == 0 { " " } else { ", " });
                    if text.len() > LONG {
                        text.push_str("...");
                        break;
                    }
                    self.spell(field.ty, text);
                }
                text.push_str(if fields.is_empty() { "" } else { " " });
                text.push_str(if *is_packed { "}>" } else { "}" });
            }
        }
    }
}

/// Questions that only the readers ask.
impl Types {
    /// The size of a scalar or a vector.
    #[inline]
    pub fn bits(&self, ty: Ty) -> u32 {
        self.erase_pointers(ty).bits()
    }

    #[inline]
    fn aggregate(&self, ty: Ty) -> Option<&Aggregate> {
        self.aggregates.get(ty.aggregate_index()?)
    }

    #[inline]
    pub fn shape(&self, ty: Ty) -> Option<&Shape> {
        self.aggregate(ty).map(|aggregate| &aggregate.shape)
    }

    pub fn member_count(&self, ty: Ty) -> u64 {
        match self.shape(ty) {
            Some(Shape::Array { count, .. }) => *count,
            Some(Shape::Struct { fields, .. }) => fields.len() as u64,
            _ => 0,
        }
    }

    #[inline]
    pub fn member(&self, ty: Ty, index: u64) -> Option<Member> {
        match *self.shape(ty)? {
            Shape::Array { element: ty, count } if index < count => {
                Some(Member { ty, offset: index * self.size(ty), first_leaf: index * self.leaf_count(ty) })
            }
            Shape::Struct { ref fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            _ => None,
        }
    }

    #[inline]
    pub fn is_sized(&self, ty: Ty) -> bool {
        is_leaf(ty) || self.aggregate(ty).is_some_and(|aggregate| aggregate.is_sized)
    }

    #[inline]
    pub fn require_sized(&self, ty: Ty, at: u32) -> Result<()> {
        if !self.is_sized(ty) {
            refuse!(at, "the type `{}` has no size", self.display(ty));
        }
        Ok(())
    }

    /// A variable that is only declared may have an opaque type.
    pub fn require_storable(&self, ty: Ty, is_defined: bool, at: u32) -> Result<()> {
        if is_defined || ty.aggregate_index().is_none() { self.require_sized(ty, at) } else { Ok(()) }
    }

    /// The number of leaves, if a value can have this type.
    pub fn require_value(&self, ty: Ty, at: u32) -> Result<usize> {
        if !matches!(ty, Ty::TOKEN | Ty::METADATA) && !self.is_sized(ty) {
            refuse!(at, "a value can't have the type `{}`", self.display(ty));
        }
        let (leaves, limit) = (self.leaf_count(ty), limits::LEAVES);
        if leaves > limit {
            refuse!(at, "a value of type `{}` has {leaves} parts; the limit is {limit}", self.display(ty));
        }
        Ok(leaves as usize)
    }
}

/// Making types. `at` is where a refusal points.
impl Types {
    /// Layouts are in LLVM's notation. The target's holds, except that pointers into the spaces in `narrowable` have
    /// 32 bits if the module's says so.
    pub fn new(target_layout: &str, module_layout: &str, narrowable: &[u32]) -> Self {
        Self { layout: Layout::new(target_layout, module_layout, narrowable), aggregates: Table::new() }
    }

    #[inline]
    pub fn integer(bits: u64, at: u32) -> Result<Ty> {
        if !(1..=limits::BITS.into()).contains(&bits) {
            refuse!(at, "an integer type must have from 1 to {} bits", limits::BITS);
        }
        Ok(Ty::int(bits as u32))
    }

    #[inline]
    pub fn address_space(space: u64, at: u32) -> Result<u32> {
        if space > limits::ADDRESS_SPACE.into() {
            refuse!(at, "address space {space} is past the limit of {}", limits::ADDRESS_SPACE);
        }
        Ok(space as u32)
    }

    pub fn vector(&self, lanes: u64, element: Ty, at: u32) -> Result<Ty> {
        if !is_leaf(element) || element.is_vector() {
            refuse!(at, "a vector can't hold `{}`", self.display(element));
        }
        let (most_lanes, most_bits) = (limits::LANES, limits::VECTOR_BITS);
        if !(1..=most_lanes.into()).contains(&lanes) || lanes * u64::from(self.bits(element)) > most_bits.into() {
            refuse!(at, "a vector must have from 1 to {most_lanes} lanes, and at most {most_bits} bits");
        }
        let ty = Ty::vector(lanes as u32, element);
        if ty.element() != element {
            refuse!(at, "a vector of so many lanes can't hold pointers into an address space of so high a number");
        }
        Ok(ty)
    }

    pub fn array(&self, count: u64, element: Ty, at: u32) -> Result<Ty> {
        self.intern(&[Tag::Array as u32, element.0, count as u32, (count >> 32) as u32], at, || {
            Ok(Aggregate {
                shape: Shape::Array { element, count },
                size: self.size(element).saturating_mul(count),
                align: self.align(element),
                leaves: self.leaf_count(element).saturating_mul(count),
                depth: self.depth_around(element, at)?,
                is_sized: self.is_sized(element),
            })
        })
    }

    pub fn structure(&self, fields: &[Ty], is_packed: bool, at: u32) -> Result<Ty> {
        let tag = if is_packed { Tag::Packed } else { Tag::Struct };
        let key: SmallVec<[u32; 32]> = [tag as u32].into_iter().chain(fields.iter().map(|ty| ty.0)).collect();
        self.intern(&key, at, || {
            let (mut size, mut align, mut leaves, mut depth) = (0_u64, 1, 0_u64, 1);
            let mut members = Vec::with_capacity(fields.len());
            for &ty in fields {
                let own_align = if is_packed { 1 } else { self.align(ty) };
                let offset = size.next_multiple_of(own_align);
                members.push(Member { ty, offset, first_leaf: leaves });
                size = (offset + self.size(ty)).min(limits::TYPE_BYTES + 1);
                align = align.max(own_align);
                leaves = leaves.saturating_add(self.leaf_count(ty));
                depth = depth.max(self.depth_around(ty, at)?);
            }
            let is_sized = fields.iter().all(|&ty| self.is_sized(ty));
            let shape = Shape::Struct { fields: members.into(), is_packed };
            Ok(Aggregate { shape, size: size.next_multiple_of(align), align, leaves, depth, is_sized })
        })
    }

    /// A structure whose fields aren't known.
    pub fn opaque(&self) -> Result<Ty> {
        let opaque = Aggregate { shape: Shape::Opaque, size: 0, align: 1, leaves: 0, depth: 1, is_sized: false };
        self.intern(&[Tag::Opaque as u32], 0, || Ok(opaque))
    }

    fn depth_around(&self, member: Ty, at: u32) -> Result<u32> {
        match self.aggregate(member) {
            Some(aggregate) => Ok(aggregate.depth + 1),
            None if is_leaf(member) => Ok(1),
            None => refuse!(at, "an aggregate can't hold `{member}`"),
        }
    }

    fn intern(&self, key: &[u32], at: u32, make: impl FnOnce() -> Result<Aggregate>) -> Result<Ty> {
        let index = self.aggregates.intern(key, || match make()? {
            made if made.depth > limits::NESTING => refuse!(at, "types nest more than {} deep", limits::NESTING),
            made if made.size > limits::TYPE_BYTES => refuse!(at, "this type has over {} bytes", limits::TYPE_BYTES),
            made => Ok(made),
        });
        index.map(Ty::aggregate)
    }
}
