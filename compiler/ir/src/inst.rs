//! An instruction, and the numbers by which it refers to others.

use std::ops::Range;

use crate::machine::SelectionId;
use crate::{Access, AliasTag, GlobalId, Op, Ty};

/// An instruction, and its first result.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub struct Value(pub u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub struct Block(pub u32);

impl Value {
    pub const NONE: Value = Value(u32::MAX);

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// Result number `n` of this instruction.
    #[inline]
    pub const fn result(self, n: usize) -> Value {
        Value(self.0 + n as u32)
    }
}

impl Block {
    pub const ENTRY: Block = Block(0);
    pub const NONE: Block = Block(u32::MAX);

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A run of items in a pool.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug)]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    pub const EMPTY: Span = Span { start: 0, len: 0 };

    /// Appends `items` to `pool`.
    #[inline]
    pub fn append<T: Copy>(pool: &mut Vec<T>, items: &[T]) -> Span {
        let start = pool.len() as u32;
        // Most lists are this short, and a copy of a known length needs no call.
        match *items {
            [] => {}
            [a] => pool.push(a),
            [a, b] => pool.extend_from_slice(&[a, b]),
            _ => pool.extend_from_slice(items),
        }
        Span { start, len: items.len() as u32 }
    }

    #[inline]
    pub const fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }

    #[inline]
    pub const fn pack(self) -> u64 {
        (self.start as u64) << 32 | self.len as u64
    }

    #[inline]
    pub const fn unpack(word: u64) -> Span {
        Span { start: (word >> 32) as u32, len: word as u32 }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug)]
    pub struct Flags: u16 {
        const NUW = 1;
        /// Also `inbounds` and `nusw`, on a `PTRADD`.
        const NSW = 1 << 1;
        /// Also `inbounds` alone, on a `PTRADD`.
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const NNAN = 1 << 5;
        const NINF = 1 << 6;
        const NSZ = 1 << 7;
        const ARCP = 1 << 8;
        const CONTRACT = 1 << 9;
        const AFN = 1 << 10;
        const REASSOC = 1 << 11;
        /// On a terminator that closes a loop which must not be unrolled.
        const NOUNROLL = 1 << 12;
        /// On inline assembly whose results depend on its operands alone.
        const PURE = 1 << 13;
        /// On an `ADD` that was a `PTRADD`.
        const ADDRESS = 1 << 14;
        /// On a terminator that closes a loop which the source asks to have unrolled.
        const UNROLL = 1 << 15;
    }
}

impl Flags {
    /// Those that only make some results poison, or inform a pass. Dropping them is always sound.
    pub const HINTS: Flags = Flags::NUW
        .union(Flags::NSW)
        .union(Flags::EXACT)
        .union(Flags::DISJOINT)
        .union(Flags::NNEG)
        .union(Flags::ADDRESS);
    pub const LOOP_HINTS: Flags = Flags::NOUNROLL.union(Flags::UNROLL);
    /// What `getelementptr inbounds` gives a `PTRADD`.
    pub const IN_BOUNDS: Flags = Flags::NSW.union(Flags::EXACT);
}

/// Where an instruction came from.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub struct Origin {
    /// As in [`Fault::source`](crate::Fault::source).
    pub source: u32,
    /// The number of one of the body's [locations](crate::Body::locations), or 0.
    pub location: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub flags: Flags,
    /// Of the first result.
    pub ty: Ty,
    pub args: Span,
    /// What the operation needs besides its operands. Each kind of payload has its accessors below.
    pub(crate) imm: u64,
    pub origin: Origin,
}

impl Inst {
    #[inline]
    pub const fn new(op: Op, ty: Ty) -> Inst {
        Inst { op, flags: Flags::empty(), ty, args: Span::EMPTY, imm: 0, origin: Origin { source: 0, location: 0 } }
    }

    #[inline]
    #[must_use]
    pub(crate) const fn with_imm(self, imm: u64) -> Inst {
        Inst { imm, ..self }
    }

    #[inline]
    #[must_use]
    pub const fn with_type(self, ty: Ty) -> Inst {
        Inst { ty, ..self }
    }

    #[inline]
    #[must_use]
    pub const fn with_flags(self, flags: Flags) -> Inst {
        Inst { flags, ..self }
    }

    #[inline]
    #[must_use]
    pub const fn with_access(self, access: Access) -> Inst {
        Inst { imm: self.imm & !0xffff_ffff | access.0 as u64, ..self }
    }

    #[inline]
    #[must_use]
    pub const fn with_origin(self, origin: Origin) -> Inst {
        Inst { origin, ..self }
    }

    #[inline]
    pub const fn access(&self) -> Access {
        Access(self.imm as u32)
    }

    #[inline]
    pub const fn set_access(&mut self, access: Access) {
        *self = self.with_access(access);
    }

    #[inline]
    pub const fn constant(ty: Ty, bits: u64) -> Inst {
        Inst::new(Op::CONSTANT, ty).with_imm(bits)
    }

    /// The bits of a `CONSTANT`, zero-extended.
    #[inline]
    pub const fn bits(&self) -> u64 {
        self.imm
    }

    /// The bits of a `CONSTANT`, read as signed.
    #[inline]
    pub const fn signed(&self) -> i64 {
        self.ty.signed(self.imm)
    }

    /// Of a `GLOBAL`.
    #[inline]
    pub const fn global(&self) -> GlobalId {
        self.imm as GlobalId
    }

    #[inline]
    #[must_use]
    pub const fn with_global(self, global: GlobalId) -> Inst {
        self.with_imm(global as u64)
    }

    #[inline]
    pub const fn param(ty: Ty, leaf: usize) -> Inst {
        Inst::new(Op::PARAM, ty).with_imm(leaf as u64)
    }

    /// Which leaf of the parameters a `PARAM` is.
    #[inline]
    pub const fn leaf(&self) -> usize {
        self.imm as usize
    }

    /// Which result of its instruction a `RESULT` is. That is also how many values it comes after it.
    #[inline]
    pub const fn result_number(&self) -> usize {
        self.imm as usize
    }

    /// The entry of [`Body::calls`](crate::Body::calls) for a `CALL` or an `ASM`.
    #[inline]
    pub const fn call_site(&self) -> usize {
        self.imm as usize
    }

    #[inline]
    #[must_use]
    pub const fn with_call_site(self, site: usize) -> Inst {
        self.with_imm(site as u64)
    }

    /// Makes this another operation, with no payload.
    #[inline]
    pub const fn become_op(&mut self, op: Op) {
        self.op = op;
        self.imm = 0;
    }

    /// The integer comparison that an `ASSUME` states.
    #[inline]
    pub const fn predicate(&self) -> Op {
        Op(self.imm as u16)
    }

    #[inline]
    pub const fn assume(predicate: Op) -> Inst {
        Inst::new(Op::ASSUME, Ty::VOID).with_imm(predicate.0 as u64)
    }

    /// For a `DEBUG_VALUE`: its place in [`Body::debug_values`](crate::Body::debug_values).
    #[inline]
    pub const fn debug_number(&self) -> usize {
        self.imm as usize
    }

    #[inline]
    pub const fn with_debug_number(self, number: usize) -> Inst {
        self.with_imm(number as u64)
    }

    #[inline]
    pub const fn debug_value(number: usize) -> Inst {
        Inst::new(Op::DEBUG_VALUE, Ty::VOID).with_debug_number(number)
    }

    /// The half of the payload that an [`Access`] leaves free.
    #[inline]
    const fn upper(&self) -> u32 {
        (self.imm >> u32::BITS) as u32
    }

    #[inline]
    const fn with_upper(self, upper: u32) -> Inst {
        self.with_imm((upper as u64) << u32::BITS | self.access().0 as u64)
    }

    /// Of an operation that has an [`Access`], before pointers are erased.
    #[inline]
    pub const fn alias_tag(&self) -> AliasTag {
        AliasTag(self.upper())
    }

    #[inline]
    #[must_use]
    pub const fn with_alias_tag(self, tag: AliasTag) -> Inst {
        self.with_upper(tag.0)
    }

    /// The type, perhaps an aggregate, that a `VA_ARG` reads.
    #[inline]
    pub const fn variadic_type(&self) -> Ty {
        Ty(self.upper())
    }

    #[inline]
    #[must_use]
    pub const fn with_variadic_type(self, ty: Ty) -> Inst {
        self.with_upper(ty.0)
    }

    /// Of an instruction of a [`Machine`](crate::machine::Machine).
    #[inline]
    pub const fn selection(&self) -> SelectionId {
        SelectionId(self.upper())
    }

    #[inline]
    #[must_use]
    pub const fn with_selection(self, id: SelectionId) -> Inst {
        self.with_upper(id.0)
    }

    /// The entry of [`Machine::symbols`](crate::machine::Machine::symbols) for a `SYMBOL` that has no base.
    #[inline]
    pub const fn symbol(&self) -> usize {
        self.upper() as usize
    }

    #[inline]
    #[must_use]
    pub const fn with_symbol(self, symbol: usize) -> Inst {
        self.with_upper(symbol as u32)
    }

    /// Of a `SYMBOL`.
    #[inline]
    pub const fn offset(&self) -> i64 {
        self.imm as i32 as i64
    }

    #[inline]
    #[must_use]
    pub const fn with_offset(self, offset: i32) -> Inst {
        self.with_access(Access(offset as u32))
    }

    /// Whether the two have the same payload, but for an alias tag.
    #[inline]
    pub const fn has_details_of(&self, other: &Inst) -> bool {
        self.access().0 == other.access().0
    }
}
