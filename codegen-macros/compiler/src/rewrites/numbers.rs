//! What a matcher computes: integers of 128 bits, so that a sum of two constants is exact. A truth is 0 or 1.

use lowerdeck_ir::{Flags, Ty};

use super::types::{Type, TypeSet, bits_of, precision};

#[derive(Clone, PartialEq, Debug)]
pub enum Number {
    Int(i128),
    Truth(bool),
    Bits(Type),
    Precision(Type),
    SameType(Type, Type),
    IsIn(Type, TypeSet),
    /// Of a value of the pattern, as are the next two.
    Fact(usize, Fact),
    HasFlag(usize, Flags),
    HasOneUse(usize),
    Unary(Unary, Box<Number>),
    Binary(Binary, Box<[Number; 2]>),
    /// A condition, and the two choices.
    If(Box<[Number; 3]>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Fact {
    /// The value of a constant, read in either way.
    Signed,
    Unsigned,
    /// Masks of known bits. The bits above the width count as known zeros.
    Zeros,
    Ones,
    Umin,
    Umax,
    Smin,
    Smax,
    /// At most one bit is set.
    IsSingleBit,
    IsImmediate,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Unary {
    /// Of a truth.
    Not,
    TrailingZeros,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    /// An amount that is negative or too large shifts all bits out.
    Shl,
    /// It fills with the sign.
    Shr,
    Min,
    Max,
    Equal,
    Less,
    /// Of truths.
    Both,
    Either,
}

impl Binary {
    fn apply(self, a: i128, b: i128) -> i128 {
        let amount = u32::try_from(b).unwrap_or(u32::MAX);
        match self {
            Binary::Add => a.wrapping_add(b),
            Binary::Sub => a.wrapping_sub(b),
            Binary::Mul => a.wrapping_mul(b),
            Binary::And | Binary::Both => a & b,
            Binary::Or | Binary::Either => a | b,
            Binary::Xor => a ^ b,
            Binary::Shl => a.unbounded_shl(amount),
            Binary::Shr => a.unbounded_shr(amount),
            Binary::Min => a.min(b),
            Binary::Max => a.max(b),
            Binary::Equal => (a == b).into(),
            Binary::Less => (a < b).into(),
        }
    }
}

impl Number {
    pub const TRUE: Number = Number::Truth(true);
    pub const FALSE: Number = Number::Truth(false);

    pub fn is_truth(&self) -> bool {
        match self {
            Number::Int(_) | Number::Bits(_) | Number::Precision(_) => false,
            Number::Truth(_) | Number::SameType(..) | Number::IsIn(..) => true,
            Number::HasFlag(..) | Number::HasOneUse(_) => true,
            Number::Fact(_, fact) => matches!(fact, Fact::IsSingleBit | Fact::IsImmediate),
            Number::Unary(function, _) => *function == Unary::Not,
            Number::Binary(function, _) => {
                matches!(function, Binary::Equal | Binary::Less | Binary::Both | Binary::Either)
            }
            Number::If(parts) => parts[1].is_truth(),
        }
    }

    pub(super) fn unary(function: Unary, a: Number) -> Number {
        Number::Unary(function, a.into()).folded()
    }

    pub(super) fn binary(function: Binary, a: Number, b: Number) -> Number {
        match (function, a, b) {
            (Binary::Both, Number::Truth(true), other) | (Binary::Both, other, Number::Truth(true)) => other,
            (Binary::Either, Number::Truth(false), other) | (Binary::Either, other, Number::Truth(false)) => other,
            (_, a, b) => Number::Binary(function, [a, b].into()).folded(),
        }
    }

    pub(super) fn folded(self) -> Number {
        match self.given(&[]) {
            Some(value) if self.is_truth() => Number::Truth(value != 0),
            Some(value) => Number::Int(value),
            None => self,
        }
    }

    /// Its value, if the types of the pattern's values settle that. With no types, if it is a literal.
    pub fn given(&self, types: &[Ty]) -> Option<i128> {
        let ty = |ty: &Type| (matches!(ty, Type::Fixed(_)) || !types.is_empty()).then(|| ty.among(types));
        Some(match self {
            Number::Int(value) => *value,
            Number::Truth(value) => (*value).into(),
            Number::Bits(of) => bits_of(ty(of)?).into(),
            Number::Precision(of) => precision(ty(of)?).unwrap_or(0).into(),
            Number::SameType(a, b) => (a == b || ty(a)? == ty(b)?).into(),
            Number::IsIn(of, set) => set.contains(ty(of)?).into(),
            Number::Fact(..) | Number::HasFlag(..) | Number::HasOneUse(_) => return None,
            Number::Unary(Unary::Not, a) => a.given(types)? ^ 1,
            Number::Unary(Unary::TrailingZeros, a) => a.given(types)?.trailing_zeros().into(),
            Number::Binary(function, operands) => match (function, operands.each_ref().map(|it| it.given(types))) {
                (Binary::Both, [Some(0), _] | [_, Some(0)]) => 0,
                (Binary::Either, [Some(1), _] | [_, Some(1)]) => 1,
                (_, [a, b]) => function.apply(a?, b?),
            },
            Number::If(parts) => parts[if parts[0].given(types)? == 0 { 2 } else { 1 }].given(types)?,
        })
    }

    /// The conditions that must all hold for this one to.
    pub fn conjuncts(&self) -> Vec<&Number> {
        match self {
            Number::Binary(Binary::Both, parts) => parts.iter().flat_map(Number::conjuncts).collect(),
            Number::Truth(true) => Vec::new(),
            _ => vec![self],
        }
    }

    /// Whether it, or any part of it, passes the test.
    pub fn has(&self, test: &impl Fn(&Number) -> bool) -> bool {
        let parts: &[Number] = match self {
            Number::Unary(_, a) => std::slice::from_ref(a),
            Number::Binary(_, parts) => &parts[..],
            Number::If(parts) => &parts[..],
            _ => &[],
        };
        test(self) || parts.iter().any(|part| part.has(test))
    }
}
