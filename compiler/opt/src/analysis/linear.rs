//! Reads an address as a sum of scaled terms and a constant.

use lowerdeck_ir::{Flags, Function, Op, Ty, Types, Value};

/// How a part of the address is widened to the address's type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Widening {
    None,
    /// As `None`, but the address is in a small space, where it may be off by a multiple of 2^32.
    NoneInSmallSpace,
    Signed,
    /// As `Signed`, from 32 bits or more, in a small space.
    SignedInSmallSpace,
    Unsigned,
}

/// One step from a value to the operands that it is a sum of.
pub enum Shape {
    Constant(i64),
    /// The first may be a pointer.
    Sum(Value, Value),
    Difference(Value, Value),
    /// An operand, and the constant that it is multiplied by.
    Scaled(Value, i64),
    Widened(Value, Widening),
    /// The same bits as a pointer, or as an integer.
    Retyped(Value),
    Opaque,
}

impl Widening {
    fn read(self, ty: Ty, bits: u64) -> i64 {
        if self == Widening::Unsigned { bits as i64 } else { ty.signed(bits) }
    }
}

/// Under a widening, only operations that are known not to wrap can be opened.
#[inline]
pub fn shape(function: &Function, types: &Types, value: Value, widening: Widening) -> Shape {
    let inst = &function[value];
    let constant = |n: usize| function.bits(function.arg(value, n));
    let is_whole = matches!(widening, Widening::None | Widening::NoneInSmallSpace);
    let is_exact = match widening {
        Widening::None | Widening::NoneInSmallSpace => true,
        Widening::SignedInSmallSpace if inst.op == Op::ADD && constant(1).is_some() => true,
        Widening::Signed | Widening::SignedInSmallSpace => inst.flags.contains(Flags::NSW),
        Widening::Unsigned => inst.flags.contains(Flags::NUW),
    };
    match (inst.op, function.args(value)) {
        (Op::CONSTANT, _) if inst.ty.is_int() => Shape::Constant(widening.read(inst.ty, inst.bits())),
        (Op::PTRADD, &[a, b]) => Shape::Sum(a, b),
        (Op::INTTOPTR | Op::PTRTOINT, &[a]) if is_whole && types.bits(function[a].ty) == types.bits(inst.ty) => {
            Shape::Retyped(a)
        }
        (Op::ADD, &[a, b]) if is_exact => Shape::Sum(a, b),
        (Op::OR, &[a, b]) if inst.flags.contains(Flags::DISJOINT) => Shape::Sum(a, b),
        (Op::SUB, &[a, b]) if is_exact => Shape::Difference(a, b),
        (Op::MUL, &[a, _]) if is_exact => {
            constant(1).map_or(Shape::Opaque, |by| Shape::Scaled(a, widening.read(inst.ty, by)))
        }
        (Op::SHL, &[a, _]) if is_exact => constant(1)
            .filter(|&by| by < u64::from(inst.ty.bits()) - 1)
            .map_or(Shape::Opaque, |by| Shape::Scaled(a, 1 << by)),
        (Op::SEXT, &[a]) if widening == Widening::NoneInSmallSpace && function[a].ty.bits() >= 32 => {
            Shape::Widened(a, Widening::SignedInSmallSpace)
        }
        (Op::SEXT, &[a]) if widening != Widening::Unsigned => Shape::Widened(a, Widening::Signed),
        (Op::ZEXT, &[a])
            if inst.flags.contains(Flags::NNEG) && !function[a].flags.intersects(Flags::NUW | Flags::DISJOINT) =>
        {
            Shape::Widened(a, Widening::Signed)
        }
        (Op::ZEXT, &[a]) => Shape::Widened(a, Widening::Unsigned),
        _ => Shape::Opaque,
    }
}

/// The pointer that this one is a constant number of bytes from, in its own space, and that number.
#[inline]
pub fn strip_offsets(function: &Function, mut pointer: Value) -> (Value, i64) {
    /// Constant offsets are merged as they are met, so longer chains are rare.
    const LONGEST_CHAIN: usize = 8;
    let mut offset = 0_i64;
    for _ in 0..LONGEST_CHAIN {
        let (Op::PTRADD, &[base, step]) = (function[pointer].op, function.args(pointer)) else { break };
        let Some(step) = function.signed(step) else { break };
        offset = offset.wrapping_add(step);
        pointer = base;
    }
    (pointer, offset)
}

/// As [`strip_offsets`], and through one cast between spaces.
#[inline]
pub fn strip_offsets_and_cast(function: &Function, pointer: Value) -> (Value, i64) {
    let (base, offset) = strip_offsets(function, pointer);
    if function[base].op != Op::ADDRSPACECAST {
        return (base, offset);
    }
    let (inner, more) = strip_offsets(function, function.arg(base, 0));
    (inner, offset.wrapping_add(more))
}
