//! The least and the greatest value of an integer, read as unsigned and as signed, and how operations carry them.

use crate::{Flags, KnownBits, Op, Ty};

/// For an integer of at most 64 bits. A range whose least value is above its greatest is empty: its code can't run.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Range {
    pub umin: u64,
    pub umax: u64,
    pub smin: i64,
    pub smax: i64,
}

/// Bounds that no width has cut yet.
type Bounds = (i128, i128);

#[inline]
fn greatest_signed(ty: Ty) -> i64 {
    (ty.mask() >> 1) as i64
}

/// The least and the greatest of the four corners.
#[inline]
fn corners((a, b): Bounds, (c, d): Bounds, op: impl Fn(i128, i128) -> i128) -> Bounds {
    let [w, x, y, z] = [op(a, c), op(a, d), op(b, c), op(b, d)];
    (w.min(x).min(y.min(z)), w.max(x).max(y.max(z)))
}

impl Range {
    #[inline]
    pub fn full(ty: Ty) -> Range {
        Range { umin: 0, umax: ty.mask(), smin: !greatest_signed(ty), smax: greatest_signed(ty) }
    }

    #[inline]
    pub fn exactly(ty: Ty, bits: u64) -> Range {
        Range { umin: bits, umax: bits, smin: ty.signed(bits), smax: ty.signed(bits) }
    }

    #[inline]
    pub fn unsigned(ty: Ty, umin: u64, umax: u64) -> Range {
        Range { umin, umax, ..Range::full(ty) }.tightened(ty)
    }

    #[inline]
    pub fn signed(ty: Ty, smin: i64, smax: i64) -> Range {
        Range { smin, smax, ..Range::full(ty) }.tightened(ty)
    }

    #[inline]
    pub fn of_bits(ty: Ty, known: KnownBits) -> Range {
        Range::unsigned(ty, known.ones, known.most())
    }

    /// The high bits on which both ends agree.
    #[inline]
    pub fn known_bits(self) -> KnownBits {
        let common = !u64::MAX.unbounded_shr((self.umin ^ self.umax).leading_zeros());
        KnownBits { zeros: !self.umin & common, ones: self.umin & common }
    }

    #[inline]
    pub fn constant(self) -> Option<u64> {
        (self.umin == self.umax).then_some(self.umin)
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.umin > self.umax || self.smin > self.smax
    }

    #[inline]
    pub fn is_non_negative(self) -> bool {
        self.smin >= 0
    }

    #[inline]
    pub fn contains(self, ty: Ty, bits: u64) -> bool {
        (self.umin..=self.umax).contains(&bits) && (self.smin..=self.smax).contains(&ty.signed(bits))
    }

    /// What holds of a value that is either of the two.
    #[inline]
    #[must_use]
    pub fn either(self, other: Range) -> Range {
        Range {
            umin: self.umin.min(other.umin),
            umax: self.umax.max(other.umax),
            smin: self.smin.min(other.smin),
            smax: self.smax.max(other.smax),
        }
    }

    /// What holds of a value of which both are true.
    #[inline]
    #[must_use]
    pub fn both(self, ty: Ty, other: Range) -> Range {
        let joint = Range {
            umin: self.umin.max(other.umin),
            umax: self.umax.min(other.umax),
            smin: self.smin.max(other.smin),
            smax: self.smax.min(other.smax),
        };
        joint.tightened(ty)
    }

    /// Where the sign is known, each reading bounds the other.
    #[inline(always)]
    fn tightened(mut self, ty: Ty) -> Range {
        if self.smin >= 0 || self.smax < 0 {
            let mask = ty.mask();
            self.umin = self.umin.max(self.smin as u64 & mask);
            self.umax = self.umax.min(self.smax as u64 & mask);
        }
        let (low, high) = (ty.signed(self.umin), ty.signed(self.umax));
        if (low < 0) == (high < 0) {
            self.smin = self.smin.max(low);
            self.smax = self.smax.min(high);
        }
        self
    }

    #[inline]
    fn as_unsigned(self) -> Bounds {
        (self.umin.into(), self.umax.into())
    }

    #[inline]
    fn as_signed(self) -> Bounds {
        (self.smin.into(), self.smax.into())
    }

    /// The bounds of an operation that may wrap, unsigned and signed, before it does.
    #[inline]
    fn unwrapped(op: Op, ty: Ty, a: Range, b: Range) -> Option<[Bounds; 2]> {
        let sum = |a: Bounds, b: Bounds| (a.0 + b.0, a.1 + b.1);
        let difference = |a: Bounds, b: Bounds| (a.0 - b.1, a.1 - b.0);
        let product = |a: Bounds, b: Bounds| corners(a, b, i128::saturating_mul);
        Some(match op {
            Op::ADD => [sum(a.as_unsigned(), b.as_unsigned()), sum(a.as_signed(), b.as_signed())],
            Op::SUB => [difference(a.as_unsigned(), b.as_unsigned()), difference(a.as_signed(), b.as_signed())],
            Op::MUL => [product(a.as_unsigned(), b.as_unsigned()), product(a.as_signed(), b.as_signed())],
            Op::SHL if b.umax < ty.bits().into() && b.umin <= b.umax => {
                let factor = (1 << b.umin, 1 << b.umax);
                [product(a.as_unsigned(), factor), product(a.as_signed(), factor)]
            }
            _ => return None,
        })
    }

    /// Those of `NUW` and `NSW` that hold of an operation whatever its operands are.
    #[inline]
    pub fn never_wraps(op: Op, ty: Ty, a: Range, b: Range) -> Flags {
        let Some([unsigned, signed]) = Range::unwrapped(op, ty, a, b) else { return Flags::empty() };
        let fits = |bounds: Bounds, limits: Bounds| bounds.0 >= limits.0 && bounds.1 <= limits.1;
        let mut flags = Flags::empty();
        flags.set(Flags::NUW, fits(unsigned, Range::full(ty).as_unsigned()));
        flags.set(Flags::NSW, fits(signed, Range::full(ty).as_signed()));
        flags
    }

    /// The result of an operation on two integers of type `ty`, unless it is poison.
    pub fn after_binary(op: Op, flags: Flags, ty: Ty, a: Range, b: Range) -> Range {
        let full = Range::full(ty);
        if let Some([unsigned, signed]) = Range::unwrapped(op, ty, a, b) {
            let cut = |(least, most): Bounds, (floor, ceiling): Bounds, is_promised: bool| {
                let fits = least >= floor && most <= ceiling;
                let overlaps = least <= ceiling && most >= floor;
                if fits || (is_promised && overlaps) { (least.max(floor), most.min(ceiling)) } else { (floor, ceiling) }
            };
            let (umin, umax) = cut(unsigned, full.as_unsigned(), flags.contains(Flags::NUW));
            let (smin, smax) = cut(signed, full.as_signed(), flags.contains(Flags::NSW));
            return Range { umin: umin as u64, umax: umax as u64, smin: smin as i64, smax: smax as i64 }.tightened(ty);
        }
        let shifts = [b.umin, b.umax].map(|amount| amount.min(u64::from(ty.bits()) - 1) as u32);
        match op {
            Op::AND => Range::unsigned(ty, 0, a.umax.min(b.umax)),
            Op::OR => Range::unsigned(ty, a.umin.max(b.umin), a.umax.saturating_add(b.umax).min(ty.mask())),
            Op::LSHR => Range::unsigned(ty, a.umin >> shifts[1], a.umax >> shifts[0]),
            Op::ASHR => {
                let (least, most) = corners(a.as_signed(), (shifts[0].into(), shifts[1].into()), |x, n| x >> n);
                Range::signed(ty, least as i64, most as i64)
            }
            Op::UDIV => Range::unsigned(ty, a.umin / b.umax.max(1), a.umax / b.umin.max(1)),
            Op::UREM => Range::unsigned(ty, 0, a.umax.min(b.umax.saturating_sub(1))),
            Op::SDIV if b.smin > 0 && b.smax > 0 => {
                let (least, most) = corners(a.as_signed(), b.as_signed(), |x, y| x / y);
                Range::signed(ty, least as i64, most as i64)
            }
            Op::SREM => {
                let bound = b.smin.unsigned_abs().max(b.smax.unsigned_abs()).saturating_sub(1) as i64;
                Range::signed(ty, a.smin.max(-bound).min(0), a.smax.min(bound).max(0))
            }
            Op::UMIN => a.either(b).both(ty, Range::unsigned(ty, 0, a.umax.min(b.umax))),
            Op::UMAX => a.either(b).both(ty, Range::unsigned(ty, a.umin.max(b.umin), full.umax)),
            Op::SMIN => a.either(b).both(ty, Range::signed(ty, full.smin, a.smax.min(b.smax))),
            Op::SMAX => a.either(b).both(ty, Range::signed(ty, a.smin.max(b.smin), full.smax)),
            Op::USUB_SAT => Range::unsigned(ty, a.umin.saturating_sub(b.umax), a.umax.saturating_sub(b.umin)),
            _ => full,
        }
    }

    /// The result of a cast to the integer type `to`.
    pub fn after_cast(op: Op, to: Ty, a: Range) -> Range {
        let full = Range::full(to);
        match op {
            Op::ZEXT => Range::unsigned(to, a.umin, a.umax),
            Op::SEXT => Range::signed(to, a.smin, a.smax),
            Op::TRUNC if a.umax <= full.umax => Range::unsigned(to, a.umin, a.umax),
            Op::TRUNC if a.smin >= full.smin && a.smax <= full.smax => Range::signed(to, a.smin, a.smax),
            _ => full,
        }
    }

    /// The outcome of a comparison, if it is the same for all values of the two.
    pub fn compare(op: Op, a: Range, b: Range) -> Option<bool> {
        let less = |a: Bounds, b: Bounds| (a.1 < b.0 || a.0 >= b.1).then_some(a.1 < b.0);
        let are_apart = || a.umax < b.umin || b.umax < a.umin || a.smax < b.smin || b.smax < a.smin;
        match op {
            Op::EQ | Op::NE if are_apart() => Some(op == Op::NE),
            Op::EQ | Op::NE => a.constant().and(b.constant()).map(|_| op == Op::EQ),
            Op::ULT => less(a.as_unsigned(), b.as_unsigned()),
            Op::UGT => less(b.as_unsigned(), a.as_unsigned()),
            Op::UGE => less(a.as_unsigned(), b.as_unsigned()).map(|holds| !holds),
            Op::ULE => less(b.as_unsigned(), a.as_unsigned()).map(|holds| !holds),
            Op::SLT => less(a.as_signed(), b.as_signed()),
            Op::SGT => less(b.as_signed(), a.as_signed()),
            Op::SGE => less(a.as_signed(), b.as_signed()).map(|holds| !holds),
            Op::SLE => less(b.as_signed(), a.as_signed()).map(|holds| !holds),
            _ => None,
        }
    }

    /// What is left of this range once `op` is known to hold of its value and of one in `other`.
    #[must_use]
    pub fn given(mut self, op: Op, ty: Ty, other: Range) -> Range {
        match op {
            Op::EQ => return self.both(ty, other),
            Op::NE if other.constant().is_some() && self.constant().is_none() && !self.is_empty() => {
                self.umin += u64::from(self.umin == other.umin);
                self.umax -= u64::from(self.umax == other.umin);
                self.smin = self.smin.saturating_add((self.smin == other.smin).into());
                self.smax = self.smax.saturating_sub((self.smax == other.smin).into());
            }
            Op::ULT => self.umax = self.umax.min(other.umax.saturating_sub(1)),
            Op::ULE => self.umax = self.umax.min(other.umax),
            Op::UGT => self.umin = self.umin.max(other.umin.saturating_add(1).min(ty.mask())),
            Op::UGE => self.umin = self.umin.max(other.umin),
            Op::SLT => self.smax = self.smax.min(other.smax.saturating_sub(1).max(!greatest_signed(ty))),
            Op::SLE => self.smax = self.smax.min(other.smax),
            Op::SGT => self.smin = self.smin.max(other.smin.saturating_add(1).min(greatest_signed(ty))),
            Op::SGE => self.smin = self.smin.max(other.smin),
            _ => {}
        }
        self.tightened(ty)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TY: Ty = Ty::int(3);

    fn ranges() -> Vec<Range> {
        let pairs = (0..8).flat_map(|least| (least..8).map(move |most| (least, most)));
        let both = |(least, most): (u64, u64)| {
            [Range::unsigned(TY, least, most), Range::signed(TY, least as i64 - 4, most as i64 - 4)]
        };
        pairs.flat_map(both).collect()
    }

    fn members(range: Range) -> impl Iterator<Item = u64> + Clone {
        (0..8).filter(move |&bits| range.contains(TY, bits))
    }

    #[test]
    fn every_range_of_three_bits_holds_its_results() {
        let ranges = ranges();
        for op in Op::all().filter(|op| op.evaluate(TY, 1, 1).is_some()) {
            for (&a, &b) in ranges.iter().flat_map(|a| ranges.iter().map(move |b| (a, b))) {
                for (x, y) in members(a).flat_map(|x| members(b).map(move |y| (x, y))) {
                    let is_poison = matches!(op, Op::SHL | Op::LSHR | Op::ASHR) && y >= 3;
                    let Some(result) = op.evaluate(TY, x, y).filter(|_| !is_poison) else { continue };
                    if op.is_integer_compare() {
                        assert!(Range::compare(op, a, b).is_none_or(|holds| u64::from(holds) == result));
                        assert!(result == 0 || a.given(op, TY, b).contains(TY, x), "{op:?} {a:?} {b:?}");
                        continue;
                    }
                    let exact = |read: fn(u64) -> i64| match op {
                        Op::ADD => read(x) + read(y) == read(result),
                        Op::SUB => read(x) - read(y) == read(result),
                        Op::MUL => read(x) * read(y) == read(result),
                        _ => read(x) << y == read(result),
                    };
                    let mut holding = Flags::empty();
                    holding.set(Flags::NUW, exact(|bits| bits as i64));
                    holding.set(Flags::NSW, exact(|bits| TY.signed(bits)));
                    assert!(holding.contains(Range::never_wraps(op, TY, a, b)), "{op:?} {a:?} {b:?}");
                    for flags in [Flags::empty(), holding] {
                        let after = Range::after_binary(op, flags, TY, a, b);
                        assert!(after.contains(TY, result), "{op:?} {x} {y} {a:?} {b:?}");
                        assert!(Range::of_bits(TY, after.known_bits()).contains(TY, result));
                    }
                }
            }
        }
    }

    #[test]
    fn every_cast_of_three_bits_holds_its_result() {
        for (op, to) in [(Op::ZEXT, Ty::I8), (Op::SEXT, Ty::I8), (Op::TRUNC, Ty::int(2)), (Op::TRUNC, Ty::I1)] {
            for range in ranges() {
                for x in members(range) {
                    let result = op.evaluate_cast(TY, x).unwrap() & to.mask();
                    assert!(Range::after_cast(op, to, range).contains(to, result), "{op:?} {range:?}");
                }
            }
        }
    }
}
