//! Integer constants, with C's conversions and arithmetic.

use std::cmp::Ordering;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Integer {
    pub bits: u32,
    pub signed: bool,
}

impl Integer {
    pub const BOOL: Self = Self { bits: 1, signed: false };
    pub const INT: Self = Self { bits: 32, signed: true };
    pub const SIZE: Self = Self { bits: 64, signed: false };

    pub fn promoted(self) -> Self {
        if self.bits < Self::INT.bits { Self::INT } else { self }
    }

    /// The type in which two operands meet.
    pub fn common(self, other: Self) -> Self {
        std::cmp::max_by_key(self.promoted(), other.promoted(), |ty| (ty.bits, !ty.signed))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Value {
    /// Extended from the type's width by the type's sign.
    pub number: i128,
    pub ty: Integer,
}

impl Value {
    /// `number`, wrapped to fit `ty`.
    pub fn new(number: i128, ty: Integer) -> Self {
        let spare = 128 - ty.bits;
        let number = if ty.signed { number << spare >> spare } else { ((number as u128) << spare >> spare) as i128 };
        Self { number, ty }
    }

    pub fn truth(holds: bool) -> Self {
        Self::new(holds.into(), Integer::INT)
    }

    pub fn is_true(self) -> bool {
        self.number != 0
    }

    pub fn is_negative(self) -> bool {
        self.ty.signed && self.number < 0
    }

    pub fn to(self, ty: Integer) -> Self {
        Self::new(self.number, ty)
    }

    pub fn fits(self, ty: Integer) -> bool {
        self.to(ty).number == self.number && self.to(ty).is_negative() == self.is_negative()
    }

    /// The next enumerator's value, in a wider type if need be.
    pub fn successor(self) -> Self {
        let next = self.number.saturating_add(1);
        let wider = Integer { bits: (self.ty.bits * 2).min(128), ..self.ty };
        Self::new(next, if Self::new(next, self.ty).number == next { self.ty } else { wider })
    }

    /// An integer literal, in the first type that its suffix allows and that holds it.
    pub fn literal(text: &str, long_long_bits: u32) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let digits = text.trim_end_matches(['u', 'l']);
        let (least, unsigned) = match &text[digits.len()..] {
            suffix @ ("" | "u") => (32, suffix == "u"),
            suffix @ ("l" | "ul" | "lu") => (64, suffix != "l"),
            suffix @ ("ll" | "ull" | "llu") => (long_long_bits, suffix != "ll"),
            _ => return None,
        };
        let (radix, digits) = match digits.split_at_checked(2) {
            Some(("0x", digits)) => (16, digits),
            Some(("0b", digits)) => (2, digits),
            _ => (if digits.starts_with('0') { 8 } else { 10 }, digits),
        };
        let value = Self::new(u64::from_str_radix(digits, radix).ok()?.into(), Integer::SIZE);
        let widths = [32, 64, long_long_bits].into_iter().filter(|&bits| bits >= least);
        let types = widths.flat_map(|bits| [true, false].map(|signed| Integer { bits, signed }));
        let mut allowed = types.filter(|ty| if ty.signed { !unsigned } else { unsigned || radix != 10 });
        Some(allowed.find(|&ty| value.fits(ty)).map_or(value, |ty| value.to(ty)))
    }

    /// A character constant, given without its quotes. Several characters make a big-endian `int`.
    pub fn character(mut text: &str) -> Option<Self> {
        let mut bytes = Vec::new();
        while !text.is_empty() {
            let digits = |text: &str, radix, most| text.chars().take(most).take_while(|c| c.is_digit(radix)).count();
            let (byte, length) = match *text.as_bytes() {
                [b'\\', b'x', ..] => {
                    let end = 2 + digits(&text[2..], 16, usize::MAX);
                    (u8::from_str_radix(&text[2..end], 16).ok()?, end)
                }
                [b'\\', b'0'..=b'7', ..] => {
                    let end = 1 + digits(&text[1..], 8, 3);
                    (u8::from_str_radix(&text[1..end], 8).ok()?, end)
                }
                [b'\\', letter, ..] => {
                    let index = b"abefnrtv\\'\"?".iter().position(|&known| known == letter)?;
                    (b"\x07\x08\x1b\x0c\n\r\t\x0b\\'\"?"[index], 2)
                }
                [byte, ..] if byte.is_ascii() => (byte, 1),
                _ => return None,
            };
            bytes.push(byte);
            text = &text[length..];
        }
        let number = match bytes[..] {
            [] => return None,
            [byte] => i128::from(byte as i8),
            _ => bytes.iter().fold(0, |number, &byte| number << 8 | i128::from(byte)),
        };
        Some(Self::new(number, Integer::INT))
    }

    /// The result of a binary operator, and whether C defines it.
    pub fn apply(self, operator: &str, other: Self) -> (Self, bool) {
        let shifts = matches!(operator, "<<" | ">>");
        let ty = if shifts { self.ty.promoted() } else { self.ty.common(other.ty) };
        let (a, b) = (self.to(ty).number, if shifts { other.number } else { other.to(ty).number });
        let order = if ty.signed { a.cmp(&b) } else { (a as u128).cmp(&(b as u128)) };
        let number = match operator {
            "/" | "%" if b == 0 => return (Self::new(0, ty), false),
            "<<" | ">>" if !(0..ty.bits.into()).contains(&b) => return (Self::new(0, ty), false),
            "+" => a.wrapping_add(b),
            "-" => a.wrapping_sub(b),
            "*" => a.wrapping_mul(b),
            "/" if ty.signed => a.wrapping_div(b),
            "/" => (a as u128 / b as u128) as i128,
            "%" if ty.signed => a.wrapping_rem(b),
            "%" => (a as u128 % b as u128) as i128,
            "<<" => a << b,
            ">>" if ty.signed => a >> b,
            ">>" => (a as u128 >> b) as i128,
            "&" => a & b,
            "|" => a | b,
            "^" => a ^ b,
            "&&" => return (Self::truth(a != 0 && b != 0), true),
            "||" => return (Self::truth(a != 0 || b != 0), true),
            comparison => {
                let holds = match order {
                    Ordering::Less => matches!(comparison, "<" | "<=" | "!="),
                    Ordering::Equal => matches!(comparison, "<=" | "==" | ">="),
                    Ordering::Greater => matches!(comparison, ">" | ">=" | "!="),
                };
                return (Self::truth(holds), true);
            }
        };
        (Self::new(number, ty), true)
    }
}
