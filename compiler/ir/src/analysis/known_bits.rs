//! What is known of each bit of an integer, and how operations carry that from their operands to their result.
//!
//! Nothing here rests on a flag that makes poison, so a fact stays true when such a flag is dropped.

use crate::{Op, Ty};

/// For an integer of at most 64 bits. The bits above its width are known to be zero.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct KnownBits {
    pub zeros: u64,
    pub ones: u64,
}

/// The low `count` bits.
#[inline]
fn low(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

impl KnownBits {
    #[inline]
    pub fn unknown(ty: Ty) -> Self {
        KnownBits { zeros: !ty.mask(), ones: 0 }
    }

    #[inline]
    pub fn exactly(bits: u64) -> Self {
        KnownBits { zeros: !bits, ones: bits }
    }

    /// For a value that is no greater than `most`, as unsigned.
    #[inline]
    pub fn at_most(most: u64) -> Self {
        KnownBits { zeros: !low(u64::BITS - most.leading_zeros()), ones: 0 }
    }

    #[inline]
    pub fn constant(self) -> Option<u64> {
        (self.zeros | self.ones == u64::MAX).then_some(self.ones)
    }

    /// The greatest value that it may have, as unsigned.
    #[inline]
    pub fn most(self) -> u64 {
        !self.zeros
    }

    /// What holds of a value that is either of the two.
    #[inline]
    #[must_use]
    pub fn either(self, other: Self) -> Self {
        KnownBits { zeros: self.zeros & other.zeros, ones: self.ones & other.ones }
    }

    /// What holds of a value of which both are true.
    #[inline]
    #[must_use]
    pub fn both(self, other: Self) -> Self {
        KnownBits { zeros: self.zeros | other.zeros, ones: self.ones | other.ones }
    }

    #[inline]
    fn inverted(self) -> Self {
        KnownBits { zeros: self.ones, ones: self.zeros }
    }

    #[inline]
    fn within(self, ty: Ty) -> Self {
        KnownBits { zeros: self.zeros | !ty.mask(), ones: self.ones & ty.mask() }
    }

    /// With the sign bit of `ty` repeated above it.
    #[inline]
    fn sign_extended(self, ty: Ty) -> Self {
        KnownBits { zeros: ty.signed(self.zeros) as u64, ones: ty.signed(self.ones) as u64 }
    }

    /// The result of a cast from the integer type `from` to `to`.
    #[inline]
    pub fn after_cast(op: Op, from: Ty, to: Ty, a: Self) -> Self {
        match op {
            Op::ZEXT | Op::TRUNC => a.within(to),
            Op::SEXT => a.sign_extended(from).within(to),
            _ => KnownBits::unknown(to),
        }
    }

    /// The result of an operation on two integers of type `ty`. That of a comparison is an `i1`.
    pub fn after_binary(op: Op, ty: Ty, a: Self, b: Self) -> Self {
        let amount = || b.constant().filter(|&amount| amount < ty.bits().into()).map(|amount| amount as u32);
        let known = match op {
            Op::AND => KnownBits { zeros: a.zeros | b.zeros, ones: a.ones & b.ones },
            Op::OR => KnownBits { zeros: a.zeros & b.zeros, ones: a.ones | b.ones },
            Op::XOR => {
                KnownBits { zeros: a.zeros & b.zeros | a.ones & b.ones, ones: a.zeros & b.ones | a.ones & b.zeros }
            }
            Op::ADD => a.plus(b, 0),
            Op::SUB => a.plus(b.inverted(), 1),
            Op::MUL => {
                let trailing = KnownBits { zeros: low(a.zeros.trailing_ones() + b.zeros.trailing_ones()), ones: 0 };
                trailing.both(KnownBits::at_most(a.most().saturating_mul(b.most())))
            }
            Op::SHL => match amount() {
                Some(amount) => KnownBits { zeros: a.zeros << amount | low(amount), ones: a.ones << amount },
                None => KnownBits { zeros: low(a.zeros.trailing_ones()), ones: 0 },
            },
            Op::LSHR => match amount() {
                Some(amount) => KnownBits { zeros: !(a.most() >> amount), ones: a.ones >> amount },
                None => KnownBits::at_most(a.most()),
            },
            Op::ASHR if let Some(amount) = amount() => {
                let shifted = |bits: u64| (ty.signed(bits) >> amount) as u64;
                KnownBits { zeros: shifted(a.zeros), ones: shifted(a.ones) }
            }
            Op::UDIV => KnownBits::at_most(a.most() / b.ones.max(1)),
            Op::UREM => KnownBits::at_most(a.most().min(b.most().saturating_sub(1))),
            Op::UMIN => a.either(b).both(KnownBits::at_most(a.most().min(b.most()))),
            Op::UMAX | Op::SMIN | Op::SMAX => a.either(b),
            _ if op.is_integer_compare() => {
                let outcome = KnownBits::compare(op, ty, a, b);
                return outcome.map_or(KnownBits::unknown(Ty::I1), |holds| KnownBits::exactly(holds.into()));
            }
            _ => KnownBits::unknown(ty),
        };
        known.within(ty)
    }

    /// A carry is known where the least and the greatest sums agree on it.
    fn plus(self, other: Self, carry: u64) -> Self {
        let greatest = self.most().wrapping_add(other.most()).wrapping_add(carry);
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let never_carries = !(greatest ^ self.zeros ^ other.zeros);
        let always_carries = least ^ self.ones ^ other.ones;
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & (never_carries | always_carries);
        KnownBits { zeros: !least & known, ones: least & known }
    }

    fn compare(op: Op, ty: Ty, a: Self, b: Self) -> Option<bool> {
        // Flipping the sign bit turns the signed order into the unsigned one.
        let sign = 1 << (ty.bits() - 1);
        let flipped =
            |x: Self| KnownBits { zeros: x.zeros & !sign | x.ones & sign, ones: x.ones & !sign | x.zeros & sign };
        let less = |a: Self, b: Self| {
            if a.most() < b.ones {
                Some(true)
            } else if a.ones >= b.most() {
                Some(false)
            } else {
                None
            }
        };
        match op {
            Op::EQ | Op::NE if a.zeros & b.ones | a.ones & b.zeros != 0 => Some(op == Op::NE),
            Op::EQ | Op::NE => a.constant().and(b.constant()).map(|_| op == Op::EQ),
            Op::ULT => less(a, b),
            Op::UGT => less(b, a),
            Op::UGE => less(a, b).map(|holds| !holds),
            Op::ULE => less(b, a).map(|holds| !holds),
            Op::SLT => less(flipped(a), flipped(b)),
            Op::SGT => less(flipped(b), flipped(a)),
            Op::SGE => less(flipped(a), flipped(b)).map(|holds| !holds),
            Op::SLE => less(flipped(b), flipped(a)).map(|holds| !holds),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_fact_on_three_bits_is_true() {
        let ty = Ty::int(3);
        let facts = (0..8u64).flat_map(|zeros| (0..8).map(move |ones| KnownBits { zeros: zeros | !7, ones }));
        let facts: Vec<_> = facts.filter(|known| known.zeros & known.ones == 0).collect();
        let admits = |known: KnownBits, value: u64| value & known.zeros == 0 && !value & known.ones == 0;
        for op in Op::all() {
            for (&a, &b) in facts.iter().flat_map(|a| facts.iter().map(move |b| (a, b))) {
                let after = KnownBits::after_binary(op, ty, a, b);
                for (x, y) in (0..8).flat_map(|x| (0..8).map(move |y| (x, y))) {
                    let is_poison = matches!(op, Op::SHL | Op::LSHR | Op::ASHR) && y >= 3;
                    let result = op.evaluate(ty, x, y).filter(|_| admits(a, x) && admits(b, y) && !is_poison);
                    assert!(result.is_none_or(|result| admits(after, result)), "{op:?} {x} {y} {a:?} {b:?}");
                }
            }
        }
    }
}
