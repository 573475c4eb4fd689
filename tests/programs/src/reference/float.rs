//! IEEE 754 arithmetic: compute exactly, then round once.

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};
use num_integer::Integer;
use num_traits::Zero;

use crate::types::{Bits, ones, power};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Half,
    BFloat,
    Single,
    Double,
    Quad,
}

pub const FORMATS: [Format; 5] = [Format::Half, Format::BFloat, Format::Single, Format::Double, Format::Quad];

/// An unrounded value.
#[derive(Clone, Debug)]
pub struct Number {
    pub negative: bool,
    pub magnitude: Magnitude,
}

#[derive(Clone, Debug)]
pub enum Magnitude {
    /// An integer times two to a power.
    Finite(Bits, i64),
    Infinite,
    Nan,
}
use Magnitude::{Finite, Infinite, Nan};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Down,
    Up,
    Zero,
    NearestEven,
    NearestAway,
}

/// With the names that LLVM gives them.
pub const DIRECTIONS: [(&str, Direction); 5] = [
    ("round.tonearest", Direction::NearestEven),
    ("round.towardzero", Direction::Zero),
    ("round.upward", Direction::Up),
    ("round.downward", Direction::Down),
    ("round.tonearestaway", Direction::NearestAway),
];

/// More bits than any format has, so that one sticky bit below them decides a rounding.
const GUARD: u64 = 256;

/// `digits >> shift`, rounded as the magnitude of a number of that sign.
fn shift_rounding(digits: &Bits, shift: u64, negative: bool, direction: Direction) -> Bits {
    let half = digits.bit(shift - 1);
    let below_half = digits.trailing_zeros().is_some_and(|zeros| zeros < shift - 1);
    let grows = match direction {
        Direction::Down => negative && (half || below_half),
        Direction::Up => !negative && (half || below_half),
        Direction::Zero => false,
        Direction::NearestEven => half && (below_half || digits.bit(shift)),
        Direction::NearestAway => half,
    };
    (digits >> shift) + u32::from(grows)
}

impl Number {
    pub fn of_integer(number: BigInt) -> Self {
        let (sign, digits) = number.into_parts();
        Self { negative: sign == Sign::Minus, magnitude: Finite(digits, 0) }
    }

    pub fn is_zero(&self) -> bool {
        matches!(&self.magnitude, Finite(digits, _) if digits.is_zero())
    }

    pub fn negated(self) -> Self {
        Self { negative: !self.negative, ..self }
    }

    pub fn scaled(mut self, by: i64) -> Self {
        if let Finite(_, exponent) = &mut self.magnitude {
            *exponent += by;
        }
        self
    }

    pub fn sum(&self, other: &Self) -> Self {
        match (&self.magnitude, &other.magnitude) {
            (Finite(a, x), Finite(b, y)) => {
                let unit = *x.min(y);
                let term = |negative, digits: Bits| if negative { -BigInt::from(digits) } else { digits.into() };
                let sum =
                    Self::of_integer(term(self.negative, a << (x - unit)) + term(other.negative, b << (y - unit)));
                Self { negative: sum.negative || self.negative && other.negative, ..sum }.scaled(unit)
            }
            (Infinite, Infinite) if self.negative != other.negative => Self { negative: false, magnitude: Nan },
            (_, Nan) | (Finite(..), Infinite) => other.clone(),
            _ => self.clone(),
        }
    }

    pub fn product(&self, other: &Self) -> Self {
        let magnitude = match (&self.magnitude, &other.magnitude) {
            (Finite(a, x), Finite(b, y)) => Finite(a * b, x + y),
            (Nan, _) | (_, Nan) => Nan,
            _ if self.is_zero() || other.is_zero() => Nan,
            _ => Infinite,
        };
        Self { negative: self.negative != other.negative, magnitude }
    }

    pub fn quotient(&self, other: &Self) -> Self {
        let magnitude = match (&self.magnitude, &other.magnitude) {
            (Nan, _) | (_, Nan) | (Infinite, Infinite) => Nan,
            _ if self.is_zero() && other.is_zero() => Nan,
            (_, Infinite) => Finite(Bits::ZERO, 0),
            (Finite(a, x), Finite(b, y)) if !b.is_zero() => {
                let shift = GUARD + b.bits();
                let (quotient, remainder) = (a << shift).div_rem(b);
                Finite(quotient | Bits::from(!remainder.is_zero()), x - y - shift as i64)
            }
            _ => Infinite,
        };
        Self { negative: self.negative != other.negative, magnitude }
    }

    pub fn remainder(&self, other: &Self) -> Self {
        let magnitude = match (&self.magnitude, &other.magnitude) {
            (Finite(..), Infinite) => self.magnitude.clone(),
            (Finite(a, x), Finite(b, y)) if !b.is_zero() => {
                Finite((a << (x - x.min(y))) % (b << (y - x.min(y))), *x.min(y))
            }
            _ => Nan,
        };
        Self { negative: self.negative, magnitude }
    }

    pub fn square_root(&self) -> Self {
        let magnitude = match &self.magnitude {
            _ if self.negative && !self.is_zero() => Nan,
            Finite(digits, exponent) => {
                let shift = 2 * GUARD as i64 + exponent.rem_euclid(2);
                let square = digits << shift;
                let root = square.sqrt();
                Finite(Bits::from(&root * &root != square) | root, (exponent - shift) / 2)
            }
            other => other.clone(),
        };
        Self { negative: self.negative, magnitude }
    }

    pub fn whole(self, direction: Direction) -> Self {
        let Finite(ref digits, exponent @ ..0) = self.magnitude else { return self };
        Self { magnitude: Finite(shift_rounding(digits, exponent.unsigned_abs(), self.negative, direction), 0), ..self }
    }

    pub fn to_integer(&self, direction: Direction) -> Option<BigInt> {
        let Finite(digits, exponent) = self.clone().whole(direction).magnitude else { return None };
        Some(BigInt::from_biguint(if self.negative { Sign::Minus } else { Sign::Plus }, digits << exponent))
    }
}

impl Format {
    /// The name, the width, and the bits after the point.
    fn facts(self) -> (&'static str, u32, u32) {
        match self {
            Self::Half => ("half", 16, 10),
            Self::BFloat => ("bfloat", 16, 7),
            Self::Single => ("float", 32, 23),
            Self::Double => ("double", 64, 52),
            Self::Quad => ("fp128", 128, 112),
        }
    }

    pub fn name(self) -> &'static str {
        self.facts().0
    }

    pub fn bits(self) -> u32 {
        self.facts().1
    }

    pub fn fraction(self) -> u32 {
        self.facts().2
    }

    pub fn bias(self) -> i64 {
        (1 << (self.bits() - self.fraction() - 2)) - 1
    }

    /// The exponent of the smallest subnormal.
    fn lowest(self) -> i64 {
        1 - self.bias() - i64::from(self.fraction())
    }

    pub fn sign(self) -> Bits {
        power(self.bits() - 1)
    }

    pub fn infinity(self) -> Bits {
        self.sign() - power(self.fraction())
    }

    pub fn nan(self) -> Bits {
        self.sign() - power(self.fraction() - 1)
    }

    pub fn magnitude(self, bits: &Bits) -> Bits {
        bits & ones(self.bits() - 1)
    }

    pub fn is_negative(self, bits: &Bits) -> bool {
        bits.bits() == self.bits().into()
    }

    pub fn is_nan(self, bits: &Bits) -> bool {
        self.magnitude(bits) > self.infinity()
    }

    pub fn is_signaling(self, bits: &Bits) -> bool {
        self.is_nan(bits) && self.magnitude(bits) < self.nan()
    }

    pub fn decode(self, bits: &Bits) -> Number {
        let field = i64::try_from(self.magnitude(bits) >> self.fraction()).expect("an exponent has 15 bits at most");
        let fraction = bits & ones(self.fraction());
        let magnitude = match field {
            0 => Finite(fraction, self.lowest()),
            _ if field <= 2 * self.bias() => Finite(fraction | power(self.fraction()), self.lowest() + field - 1),
            _ if fraction.is_zero() => Infinite,
            _ => Nan,
        };
        Number { negative: self.is_negative(bits), magnitude }
    }

    /// To the nearest, with ties to even.
    pub fn round(self, number: &Number) -> Bits {
        self.round_in(Direction::NearestEven, number)
    }

    pub fn round_in(self, direction: Direction, number: &Number) -> Bits {
        let stays_finite =
            direction == Direction::Zero || direction == if number.negative { Direction::Up } else { Direction::Down };
        let magnitude = match &number.magnitude {
            Nan => return self.nan(),
            Infinite => self.infinity(),
            Finite(digits, _) if digits.is_zero() => Bits::ZERO,
            Finite(digits, exponent) => {
                let unit = self.lowest().max(exponent + digits.bits() as i64 - 1 - i64::from(self.fraction()));
                let kept = match unit - exponent {
                    shift @ 1.. => shift_rounding(digits, shift as u64, number.negative, direction),
                    shift => digits << -shift,
                };
                // The leading one, and any carry out of it, add themselves to the exponent field.
                ((Bits::from((unit - self.lowest()) as u64) << self.fraction()) + kept)
                    .min(self.infinity() - u32::from(stays_finite))
            }
        };
        if number.negative { magnitude | self.sign() } else { magnitude }
    }

    pub fn of_f64(self, number: f64) -> Bits {
        self.round(&Self::Double.decode(&number.to_bits().into()))
    }

    pub fn to_f64(self, bits: &Bits) -> f64 {
        f64::from_bits(Self::Double.round(&self.decode(bits)).try_into().expect("a double has 64 bits"))
    }

    /// The place among the numbers, with both zeros at 0.
    fn rank(self, bits: &Bits) -> BigInt {
        BigInt::from_biguint(if self.is_negative(bits) { Sign::Minus } else { Sign::Plus }, self.magnitude(bits))
    }

    pub fn compare(self, a: &Bits, b: &Bits) -> Option<Ordering> {
        (!self.is_nan(a) && !self.is_nan(b)).then(|| self.rank(a).cmp(&self.rank(b)))
    }

    /// Whether two values are both NaN, or have one sign and are at most `ulps` apart.
    pub fn within(self, ulps: u32, a: &Bits, b: &Bits) -> bool {
        match (self.is_nan(a), self.is_nan(b)) {
            (false, false) => self.is_negative(a) == self.is_negative(b) && a.max(b) - a.min(b) <= ulps.into(),
            (a, b) => a && b,
        }
    }

    pub fn literal(self, bits: &Bits) -> String {
        match self {
            Self::Half => format!("0xH{bits:04X}"),
            Self::BFloat => format!("0xR{bits:04X}"),
            Self::Single if self.is_nan(bits) => {
                format!("0x{:016X}", (bits >> 31_u32 << 63_u32) | bits << 29_u32 | Self::Double.infinity())
            }
            Self::Single => format!("0x{:016X}", self.to_f64(bits).to_bits()),
            Self::Double => format!("0x{bits:016X}"),
            Self::Quad => format!("0xL{:016X}{:016X}", bits & ones(64), bits >> 64),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample;
    use crate::types::Type;

    #[test]
    fn agrees_with_the_host() {
        let (rng, double) = (&mut fastrand::Rng::with_seed(1), Format::Double);
        for _ in 0..20_000 {
            let bits = sample::scalars(rng, &[Type::Float(double).array(3)]);
            let [x, y, z] = [0, 1, 2].map(|index| double.decode(&bits[index]));
            let [a, b, c] = [0, 1, 2].map(|index| f64::from_bits(u64::try_from(&bits[index]).unwrap()));
            let pairs = [
                (x.sum(&y), a + b),
                (x.product(&y).sum(&z), a.mul_add(b, c)),
                (x.quotient(&y), a / b),
                (x.remainder(&y), a % b),
                (x.square_root(), a.sqrt()),
                (x.clone().whole(Direction::NearestAway), a.round()),
                (x.clone().whole(Direction::Down), a.floor()),
                (Format::Single.decode(&Format::Single.round(&x)), f64::from(a as f32)),
            ];
            for (index, (exact, host)) in pairs.iter().enumerate() {
                assert!(double.within(0, &double.round(exact), &host.to_bits().into()), "{index}: {a:e} {b:e} {c:e}");
            }
        }
    }
}
