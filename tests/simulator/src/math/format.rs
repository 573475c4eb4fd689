//! The layout of each float format, and conversions between them.

use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::types::{Format, mask};

/// Evaluates `$body` with `$soft` naming the software float of a format.
macro_rules! with_soft_float {
    ($format:expr, $soft:ident => $body:expr) => {
        with_soft_float!($format, $soft => $body; Half BFloat Single Double)
    };
    ($format:expr, $soft:ident => $body:expr; $($name:ident)*) => {
        match $format {
            $($crate::types::Format::$name => {
                type $soft = rustc_apfloat::ieee::$name;
                $body
            })*
        }
    };
}
pub(crate) use with_soft_float;

impl Format {
    fn widths(self) -> (u32, u32) {
        match self {
            Self::Half => (5, 10),
            Self::BFloat => (8, 7),
            Self::Single => (8, 23),
            Self::Double => (11, 52),
        }
    }

    pub fn sign(self) -> u64 {
        1 << (self.widths().0 + self.widths().1)
    }

    pub fn infinity(self) -> u64 {
        mask(self.widths().0) << self.widths().1
    }

    pub fn one(self) -> u64 {
        mask(self.widths().0 - 1) << self.widths().1
    }

    pub fn canonical_nan(self) -> u64 {
        self.sign() - 1
    }

    pub fn magnitude(self, value: u64) -> u64 {
        value & (self.sign() - 1)
    }

    pub fn is_nan(self, value: u64) -> bool {
        self.magnitude(value) > self.infinity()
    }

    pub fn is_zero_or_subnormal(self, value: u64) -> bool {
        value & self.infinity() == 0
    }

    pub fn flush_if(self, flush: bool, value: u64) -> u64 {
        if flush && self.is_zero_or_subnormal(value) { value & self.sign() } else { value }
    }

    /// Orders numbers, with both zeros equal.
    pub fn rank(self, value: u64) -> i64 {
        let magnitude = self.magnitude(value) as i64;
        if value & self.sign() == 0 { magnitude } else { -magnitude }
    }

    /// Exact, as binary128 holds every value of every format and every 64-bit integer.
    pub fn widen(self, value: u64) -> Quad {
        with_soft_float!(self, Soft => Soft::from_bits(value.into()).convert(&mut false).value)
    }

    pub fn narrow(self, value: Quad, round: Round) -> u64 {
        with_soft_float!(self, Soft => {
            let narrow: Soft = value.convert_r(round, &mut false).value;
            narrow.to_bits() as u64
        })
    }

    pub fn convert(self, value: u64, to: Self, round: Round) -> u64 {
        match (self, to, round) {
            _ if self == to => value,
            (Self::Single, Self::Double, _) => f64::from(f32::from_bits(value as u32)).to_bits(),
            (Self::Double, Self::Single, Round::NearestTiesToEven) => (f64::from_bits(value) as f32).to_bits().into(),
            _ => to.narrow(self.widen(value), round),
        }
    }

    pub fn to_f64(self, value: u64) -> f64 {
        f64::from_bits(self.convert(value, Self::Double, Round::NearestTiesToEven))
    }
}
