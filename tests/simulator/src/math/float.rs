//! Float arithmetic.

use std::cmp::Ordering;

use rustc_apfloat::{Float, Round};

use super::compare::Class;
use super::format::with_soft_float;
use crate::types::Format;

#[derive(Clone, Copy)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Fma,
    Div,
    Reciprocal,
    Sqrt,
    /// `div.approx`, which multiplies by a reciprocal that may underflow.
    FastDiv,
    Approximate(fn(f64, f64) -> f64),
    Abs,
    Neg,
    CopySign,
    Extremum {
        greatest: bool,
        keeps_nan: bool,
        xor_sign: bool,
        three: bool,
    },
    Test(Class),
}

/// The modifiers of float arithmetic and of `cvt`.
#[derive(Clone, Copy, Default)]
pub struct Mode {
    pub round: Option<Round>,
    /// The rounding is to a whole number.
    pub integral: bool,
    pub flush: bool,
    pub saturate: bool,
    pub relu: bool,
    pub finite: bool,
}

impl Mode {
    pub fn rounding(self) -> Round {
        self.round.unwrap_or(Round::NearestTiesToEven)
    }

    pub fn finish(self, format: Format, value: u64) -> u64 {
        let value = format.flush_if(self.flush, value);
        if format.is_nan(value) {
            // Only doubles keep a payload.
            return match format {
                _ if self.saturate => 0,
                Format::Double => value,
                _ => format.canonical_nan(),
            };
        }
        match value {
            _ if (self.saturate || self.relu) && value & format.sign() != 0 => 0,
            _ if self.saturate => value.min(format.one()),
            _ if self.finite && format.magnitude(value) == format.infinity() => value - 1,
            _ => value,
        }
    }
}

impl FloatOp {
    pub fn apply(self, format: Format, mode: Mode, sources: [u64; 3]) -> u64 {
        let [a, b, c] = sources.map(|value| format.flush_if(mode.flush, value));
        let (sign, round) = (format.sign(), mode.rounding());
        let value = match self {
            Self::Test(class) => return class.holds(format, a).into(),
            Self::CopySign => return a & sign | b & !sign,
            Self::Abs => a & !sign,
            Self::Neg => a ^ sign,
            Self::Reciprocal => Self::Div.rounded(format, round, [format.one(), a, 0]),
            Self::Sqrt => square_root(format, round, a),
            Self::FastDiv => {
                let (a, b) = (format.to_f64(a), format.to_f64(b));
                inexact(format, if b.abs() > 2_f64.powi(126) { a * 0_f64.copysign(b) } else { a / b })
            }
            // The flushing forms for doubles look only at the upper word, and give only an upper word.
            Self::Approximate(function) if format == Format::Double && mode.flush => {
                function(f64::from_bits(a >> 32 << 32), 0.0).to_bits() >> 32 << 32
            }
            Self::Approximate(function) => inexact(format, function(format.to_f64(a), format.to_f64(b))),
            Self::Extremum { greatest, keeps_nan, xor_sign: true, .. } => {
                extremum(format, greatest, keeps_nan, a & !sign, b & !sign) | (a ^ b) & sign
            }
            Self::Extremum { greatest, keeps_nan, three, .. } => {
                let pick = |a, b| extremum(format, greatest, keeps_nan, a, b);
                if three { pick(pick(a, b), c) } else { pick(a, b) }
            }
            _ => self.rounded(format, round, [a, b, c]),
        };
        mode.finish(format, value)
    }

    /// Addition, subtraction, multiplication, division and `fma`.
    fn rounded(self, format: Format, round: Round, sources: [u64; 3]) -> u64 {
        macro_rules! native {
            ($sources:expr) => {{
                let [a, b, c] = $sources;
                match self {
                    Self::Add => a + b,
                    Self::Sub => a - b,
                    Self::Mul => a * b,
                    Self::Div => a / b,
                    _ => a.mul_add(b, c),
                }
            }};
        }
        match (format, round) {
            (Format::Single, Round::NearestTiesToEven) => {
                native!(sources.map(|bits| f32::from_bits(bits as u32))).to_bits().into()
            }
            (Format::Double, Round::NearestTiesToEven) => native!(sources.map(f64::from_bits)).to_bits(),
            _ => with_soft_float!(format, Soft => {
                let [a, b, c] = sources.map(|bits| Soft::from_bits(bits.into()));
                let result = match self {
                    Self::Add => a.add_r(b, round),
                    Self::Sub => a.sub_r(b, round),
                    Self::Mul => a.mul_r(b, round),
                    Self::Div => a.div_r(b, round),
                    _ => a.mul_add_r(b, c, round),
                };
                result.value.to_bits() as u64
            }),
        }
    }
}

fn square_root(format: Format, round: Round, value: u64) -> u64 {
    let nearest = Format::Double.convert(format.to_f64(value).sqrt().to_bits(), format, Round::NearestTiesToEven);
    if round == Round::NearestTiesToEven {
        return nearest;
    }
    let square = (format.widen(nearest) * format.widen(nearest)).value;
    match (square.partial_cmp(&format.widen(value)), round == Round::TowardPositive) {
        (Some(Ordering::Less), true) => nearest + 1,
        (Some(Ordering::Greater), false) => nearest - 1,
        _ => nearest,
    }
}

/// The farther of the two neighbours of `exact`: less than one unit off, and never the rounded result.
fn inexact(format: Format, exact: f64) -> u64 {
    let nearest = Format::Double.convert(exact.to_bits(), format, Round::NearestTiesToEven);
    if !(1..format.infinity() - 1).contains(&format.magnitude(nearest)) {
        return nearest;
    }
    match format.to_f64(nearest).abs().total_cmp(&exact.abs()) {
        Ordering::Less => nearest + 1,
        Ordering::Equal => nearest,
        Ordering::Greater => nearest - 1,
    }
}

fn extremum(format: Format, greatest: bool, keeps_nan: bool, a: u64, b: u64) -> u64 {
    let key = |value| (format.rank(value), value & format.sign() == 0);
    match (format.is_nan(a), format.is_nan(b)) {
        (false, false) if (key(a) > key(b)) == greatest => a,
        (false, false) => b,
        (false, true) if !keeps_nan => a,
        (true, false) if !keeps_nan => b,
        _ => format.canonical_nan(),
    }
}
