//! Integer and bit operations. Sources come masked to their width; results may be dirty above it.

use crate::types::{Type, mask, sign_extend};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IntegerOp {
    Add,
    Sub,
    AddSaturating,
    SubSaturating,
    /// The multiplications add a third source, if there is one.
    MulLow,
    MulHigh,
    MulWide,
    /// Holds the lowest bit of the product that is kept.
    Mul24(u8),
    AbsoluteDifference,
    Div,
    Rem,
    Abs,
    Neg,
    Min {
        relu: bool,
    },
    Max {
        relu: bool,
    },
    And,
    Or,
    Xor,
    Not,
    IsZero,
    Lookup,
    ShiftLeft,
    ShiftRight,
    Funnel {
        left: bool,
        clamp: bool,
    },
    CountOnes,
    LeadingZeros,
    FindTop {
        as_shift: bool,
    },
    Reverse,
    Extract,
    Insert,
    Extend {
        clamp: bool,
    },
    BitMask {
        clamp: bool,
    },
    Bytes(Permute),
    /// `dp4a`, or `dp2a` with the first byte that it takes from its second source.
    Dot {
        signed: [bool; 2],
        from_byte: Option<u8>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Permute {
    Selectors,
    Forward,
    Backward,
    Replicate8,
    ClampLeft,
    ClampRight,
    Replicate16,
}

impl Permute {
    pub const NAMED: &[(&str, Self)] = &[
        ("f4e", Self::Forward),
        ("b4e", Self::Backward),
        ("rc8", Self::Replicate8),
        ("ecl", Self::ClampLeft),
        ("ecr", Self::ClampRight),
        ("rc16", Self::Replicate16),
    ];

    fn byte(self, bytes: u64, control: u64, index: u64) -> u64 {
        let mode = control & 3;
        let selector = match self {
            Self::Selectors => control >> (4 * index) & 15,
            Self::Forward => mode + index,
            Self::Backward => mode.wrapping_sub(index) & 7,
            Self::Replicate8 => mode,
            Self::ClampLeft => mode.max(index),
            Self::ClampRight => mode.min(index),
            Self::Replicate16 => (mode & 1) * 2 + (index & 1),
        };
        let byte = bytes >> (8 * (selector & 7)) & 0xff;
        if selector & 8 == 0 { byte } else { (byte >> 7) * 0xff }
    }
}

/// What division by zero gives is up to the machine.
const UNSPECIFIED: u64 = 0x9e37_79b9_7f4a_7c15;

fn low_bits(count: u64) -> u64 {
    !u64::MAX.unbounded_shl(count as u32)
}

impl IntegerOp {
    #[inline]
    pub fn apply(self, ty: Type, [a, b, c, d]: [u64; 4]) -> u64 {
        let (bits, number) = (ty.bits, |value| ty.number(value));
        let amount = |value: u64, clamp| if clamp { value.min(32) } else { value & 31 };
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::AddSaturating => ty.saturate(number(a) + number(b)),
            Self::SubSaturating => ty.saturate(number(a) - number(b)),
            Self::MulLow => a.wrapping_mul(b).wrapping_add(c),
            Self::MulHigh => ((number(a).wrapping_mul(number(b)) >> bits) as u64).wrapping_add(c),
            Self::MulWide => ((number(a) * number(b)) as u64).wrapping_add(c),
            Self::Mul24(shift) => {
                let narrow = Type::new(ty.kind, 24);
                (((narrow.number(a) * narrow.number(b)) >> shift) as u64).wrapping_add(c)
            }
            Self::AbsoluteDifference => (number(a).abs_diff(number(b)) as u64).wrapping_add(c),
            Self::Div => number(a).checked_div(number(b)).map_or(UNSPECIFIED, |quotient| quotient as u64),
            Self::Rem => number(a).checked_rem(number(b)).map_or(UNSPECIFIED, |remainder| remainder as u64),
            Self::Abs => number(a).unsigned_abs() as u64,
            Self::Neg => a.wrapping_neg(),
            Self::Min { relu } => number(a).min(number(b)).max(if relu { 0 } else { i128::MIN }) as u64,
            Self::Max { relu } => number(a).max(number(b)).max(if relu { 0 } else { i128::MIN }) as u64,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Not => !a,
            Self::IsZero => u64::from(a == 0),
            Self::Lookup => (0..8).filter(|row| d >> row & 1 == 1).fold(0, |result, row| {
                let literal = |value: u64, bit: u64| if row & bit == 0 { !value } else { value };
                result | literal(a, 4) & literal(b, 2) & literal(c, 1)
            }),
            Self::ShiftLeft => a.unbounded_shl(b as u32),
            Self::ShiftRight => (number(a) >> b.min(64)) as u64,
            Self::Funnel { left: true, clamp } => (b << 32 | a) << amount(c, clamp) >> 32,
            Self::Funnel { left: false, clamp } => (b << 32 | a) >> amount(c, clamp),
            Self::CountOnes => a.count_ones().into(),
            Self::LeadingZeros => (a.leading_zeros() - (64 - bits)).into(),
            Self::FindTop { as_shift } => match (if number(a) < 0 { !a & mask(bits) } else { a }).checked_ilog2() {
                Some(top) => (if as_shift { bits - 1 - top } else { top }).into(),
                None => u64::MAX,
            },
            Self::Reverse => a.reverse_bits() >> (64 - bits),
            Self::Extract => match ((number(a) >> (b & 0xff).min(64)) as u64, (c & 0xff).min(64) as u32) {
                (_, 0) => 0,
                (field, length) => Type::new(ty.kind, length).number(field) as u64,
            },
            Self::Insert => {
                let position = (c & 0xff) as u32;
                let field = low_bits(d & 0xff).unbounded_shl(position);
                b & !field | a.unbounded_shl(position) & field
            }
            Self::Extend { clamp } => match amount(b, clamp) {
                0 => 0,
                length => Type::new(ty.kind, length as u32).number(a) as u64,
            },
            Self::BitMask { clamp } => low_bits(amount(b, clamp)) << amount(a, clamp),
            Self::Bytes(mode) => (0..4).map(|index| mode.byte(b << 32 | a, c, index) << (8 * index)).sum(),
            Self::Dot { signed, from_byte } => {
                let part = |value: u64, index: u32, width: u32, signed| {
                    let part = value >> (index * width) & mask(width);
                    if signed { sign_extend(part, width) } else { part as i64 }
                };
                let (count, first) = from_byte.map_or((4, 0), |first| (2, u32::from(first)));
                let product = |index| part(a, index, 32 / count, signed[0]) * part(b, first + index, 8, signed[1]);
                ((0..count).map(product).sum::<i64>() as u64).wrapping_add(c)
            }
        }
    }
}
