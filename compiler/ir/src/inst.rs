//! An instruction, and the numbers by which it refers to others.

use std::ops::Range;

use super::{Access, Op, Ty};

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
    }
}

/// Where an instruction came from.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub struct Origin {
    /// As in [`Error::source`](crate::Error::source).
    pub source: u32,
    /// The module's handle for a debug location, or 0.
    pub debug: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub flags: Flags,
    /// Of the first result.
    pub ty: Ty,
    pub args: Span,
    /// See each [`Op`].
    pub imm: u64,
    pub origin: Origin,
}

impl Inst {
    #[inline]
    pub const fn new(op: Op, ty: Ty) -> Inst {
        Inst { op, flags: Flags::empty(), ty, args: Span::EMPTY, imm: 0, origin: Origin { source: 0, debug: 0 } }
    }

    #[inline]
    #[must_use]
    pub const fn with_imm(self, imm: u64) -> Inst {
        Inst { imm, ..self }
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
    pub const fn from(self, origin: Origin) -> Inst {
        Inst { origin, ..self }
    }

    #[inline]
    pub const fn access(&self) -> Access {
        Access(self.imm as u32)
    }
}
