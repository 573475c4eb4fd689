//! Comparisons and classification.

use super::integer::IntegerOp;
use crate::types::{Format, Type};

pub const LESS: u8 = 1;
pub const EQUAL: u8 = 2;
pub const GREATER: u8 = 4;
pub const UNORDERED: u8 = 8;

#[derive(Clone, Copy)]
pub struct Comparison {
    /// The outcomes for which it holds.
    pub outcomes: u8,
    pub flush: bool,
    pub combine: IntegerOp,
}

impl Comparison {
    #[inline]
    pub fn holds(self, ty: Type, a: u64, b: u64) -> bool {
        let order = match ty.format() {
            None => ty.number(a).cmp(&ty.number(b)),
            Some(format) if format.is_nan(a) || format.is_nan(b) => return self.outcomes & UNORDERED != 0,
            Some(format) => {
                format.rank(format.flush_if(self.flush, a)).cmp(&format.rank(format.flush_if(self.flush, b)))
            }
        };
        self.outcomes & 1 << (order as i8 + 1) != 0
    }

    #[inline]
    pub fn combined(self, holds: bool, other: u64) -> u64 {
        let holds = u64::from(holds);
        match self.combine {
            IntegerOp::And => holds & other,
            IntegerOp::Xor => holds ^ other,
            _ => holds | other,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Class {
    Finite,
    Infinite,
    Number,
    NotANumber,
    Normal,
    Subnormal,
}

impl Class {
    pub const NAMED: &[(&str, Self)] = &[
        ("finite", Self::Finite),
        ("infinite", Self::Infinite),
        ("number", Self::Number),
        ("notanumber", Self::NotANumber),
        ("normal", Self::Normal),
        ("subnormal", Self::Subnormal),
    ];

    pub fn holds(self, format: Format, value: u64) -> bool {
        let magnitude = format.magnitude(value);
        let subnormal = magnitude != 0 && format.is_zero_or_subnormal(value);
        match self {
            Self::Finite => magnitude < format.infinity(),
            Self::Infinite => magnitude == format.infinity(),
            Self::Number => !format.is_nan(value),
            Self::NotANumber => format.is_nan(value),
            // The ISA counts both zeros as normal.
            Self::Normal => magnitude < format.infinity() && !subnormal,
            Self::Subnormal => subnormal,
        }
    }
}
