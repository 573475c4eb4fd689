//! Floating-point literals, and the long arithmetic that they share with wide integers.

use lowerdeck_ir::Ty;
use smallvec::{SmallVec, smallvec};

/// A natural number, lowest word first.
pub(super) type Words = SmallVec<[u64; 4]>;

/// More digits than any format can tell apart.
const MOST_DIGITS: usize = 12_000;

pub(super) fn multiply_add(words: &mut Words, factor: u64, addend: u64) {
    let mut carry = addend;
    for word in words.iter_mut() {
        (*word, carry) = word.carrying_mul(factor, carry);
    }
    words.extend((carry != 0).then_some(carry));
}

/// Returns whether there is a remainder.
fn divide(words: &mut Words, divisor: u64) -> bool {
    let remainder = words.iter_mut().rfold(0, |high, word| {
        let both = high << 64 | u128::from(*word);
        *word = (both / u128::from(divisor)) as u64;
        both % u128::from(divisor)
    });
    remainder != 0
}

/// A binary format, by the bits of its exponent and of its fraction.
#[derive(Clone, Copy)]
struct Format {
    exponent: u32,
    fraction: u32,
}

const DOUBLE: Format = Format { exponent: 11, fraction: 52 };

/// The bits of the usual literal, `0x` and the sixteen digits of a `double`, if the type has that number.
#[inline]
pub(super) fn usual(text: &[u8], ty: Ty) -> Option<u64> {
    let digits: &[u8; 16] = text.strip_prefix(b"0x")?.try_into().ok()?;
    let bits =
        digits.iter().try_fold(0, |high, &digit| Some(high << 4 | u64::from(char::from(digit).to_digit(16)?)))?;
    let single = f64::from_bits(bits) as f32;
    match ty {
        Ty::F64 => Some(bits),
        Ty::F32 if f64::from(single) == f64::from_bits(bits) => Some(single.to_bits().into()),
        _ => None,
    }
}

impl Format {
    fn infinity(self) -> u128 {
        ((1 << self.exponent) - 1) << self.fraction
    }

    fn bias(self) -> i64 {
        (1 << (self.exponent - 1)) - 1
    }

    /// The value nearest to `words * 2^scale`, which is a little more if `is_above`, and whether it is exact.
    fn round(self, words: &[u64], scale: i64, is_above: bool) -> (u128, bool) {
        let Some(top) = words.iter().rposition(|&word| word != 0) else { return (0, !is_above) };
        let highest = top as i64 * 64 + i64::from(words[top].ilog2());
        let exponent = (highest + scale).max(1 - self.bias());
        if exponent > self.bias() {
            return (self.infinity(), false);
        }
        let lowest = exponent - i64::from(self.fraction) - scale;
        let bit = |index: i64| (0..=highest).contains(&index) && words[index as usize / 64] >> (index % 64) & 1 != 0;
        // What is kept lies in the top three words.
        let shifted = |index: usize| match index as i64 * 64 - lowest {
            up @ 0.. => u128::from(words[index]).unbounded_shl(up.min(128) as u32),
            down => u128::from(words[index]).unbounded_shr((-down).min(128) as u32),
        };
        let kept = (0..=top).rev().take(3).map(shifted).fold(0, |all, part| all | part);
        let lowest_one = words
            .iter()
            .zip(0..)
            .find(|entry| *entry.0 != 0)
            .map_or(0, |(word, index)| index * 64 + i64::from(word.trailing_zeros()));
        let (half, rest) = (bit(lowest - 1), is_above || lowest_one < lowest - 1);
        // The leading one carries into the exponent, and so may the rounding.
        let bits = (((exponent + self.bias() - 1) as u128) << self.fraction) + kept;
        (bits + u128::from(half && (rest || kept & 1 != 0)), !half && !rest)
    }

    /// The same number as a `double` without its sign, if this format has it.
    fn exactly(self, double: u64) -> Option<u128> {
        let (exponent, fraction) = ((double >> DOUBLE.fraction) as i64, double & ((1 << DOUBLE.fraction) - 1));
        if u128::from(double) >= DOUBLE.infinity() {
            let payload = u128::from(fraction) << (128 - DOUBLE.fraction);
            return (payload << self.fraction == 0).then(|| self.infinity() | payload >> (128 - self.fraction));
        }
        let significand = fraction | u64::from(exponent != 0) << DOUBLE.fraction;
        let (bits, is_exact) = self.round(&[significand], exponent.max(1) - DOUBLE.bias() - 52, false);
        is_exact.then_some(bits)
    }

    /// `1.5e3`, or with a radix of 16, `1.8p3`.
    fn scientific(self, text: &str, radix: u32) -> Option<u128> {
        let (digits, exponent) =
            text.split_once(if radix == 10 { ['e', 'E'] } else { ['p', 'P'] }).unwrap_or((text, "0"));
        let ((whole, fraction), exponent) = (digits.split_once('.')?, i64::from(exponent.parse::<i32>().ok()?));
        if digits.len() > MOST_DIGITS {
            return None;
        }
        let mut words = Words::new();
        for digit in whole.chars().chain(fraction.chars()) {
            multiply_add(&mut words, radix.into(), digit.to_digit(radix)?.into());
        }
        if radix == 16 {
            return Some(self.round(&words, exponent - 4 * fraction.len() as i64, false).0);
        }
        // Ten is more than two cubed, so past these bounds the result is zero or infinite, and only the work would grow.
        let (least, most) =
            (-(self.bias() + i64::from(self.fraction)) / 3 - digits.len() as i64 - 2, self.bias() / 3 + 2);
        let tens = (exponent - fraction.len() as i64).clamp(least, most);
        let steps = |count: i64| (0..count).step_by(19).map(move |done| 10_u64.pow((count - done).min(19) as u32));
        steps(tens).for_each(|factor| multiply_add(&mut words, factor, 0));
        let extra = (-tens).max(0) / 19 + 4;
        words.insert_many(0, (0..extra).map(|_| 0));
        let is_above = steps(-tens).fold(false, |is_above, divisor| is_above | divide(&mut words, divisor));
        Some(self.round(&words, -64 * extra, is_above).0)
    }

    /// `inf`, `qnan`, `nan(0x1)` and `snan(0x1)`.
    fn special(self, text: &str) -> Option<u128> {
        let quiet = 1 << (self.fraction - 1);
        let payload = |prefix| hex(text.strip_prefix(prefix)?.strip_suffix(')')?).filter(|&payload| payload < quiet);
        let fraction = match text {
            "inf" => 0,
            "qnan" | "nan" => quiet,
            _ if let Some(payload) = payload("nan(0x") => quiet | payload,
            _ => payload("snan(0x").filter(|&payload| payload != 0)?,
        };
        Some(self.infinity() | fraction)
    }
}

fn hex(digits: &str) -> Option<u128> {
    u128::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

/// The bits of a literal, if it is one of type `ty`.
pub(super) fn parse(text: &str, ty: Ty) -> Option<Words> {
    let bits = match text.as_bytes() {
        [b'f', b'0', b'x', digits @ ..] if digits.len() as u32 * 4 == ty.bits() => hex(&text[3..])?,
        [b'0', b'x', letter @ (b'H' | b'R' | b'K' | b'L' | b'M'), digits @ ..] => match (letter, ty) {
            (b'H', Ty::F16) | (b'R', Ty::BF16) | (b'K', Ty::F80) if digits.len() as u32 * 4 <= ty.bits() => {
                hex(&text[3..])?
            }
            // These put the low word first.
            (b'L', Ty::F128) | (b'M', Ty::PPC_F128) if digits.len() == 32 => hex(&text[3..])?.rotate_left(64),
            _ => return None,
        },
        _ => number(text, ty)?,
    };
    Some(smallvec![bits as u64, (bits >> 64) as u64])
}

fn number(text: &str, ty: Ty) -> Option<u128> {
    let format = match ty {
        Ty::F16 => Format { exponent: 5, fraction: 10 },
        Ty::BF16 => Format { exponent: 8, fraction: 7 },
        Ty::F32 => Format { exponent: 8, fraction: 23 },
        Ty::F80 => Format { exponent: 15, fraction: 63 },
        Ty::F128 => Format { exponent: 15, fraction: 112 },
        _ => DOUBLE,
    };
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (is_negative, magnitude) = match (text.starts_with('-'), unsigned.strip_prefix("0x")) {
        (is_negative, Some(digits)) if digits.contains('.') => (is_negative, format.scientific(digits, 16)?),
        (false, Some(digits)) => {
            let double = u64::try_from(hex(digits)?).ok()?;
            (double >> 63 != 0, format.exactly(double << 1 >> 1)?)
        }
        (is_negative, _) if unsigned.starts_with(['i', 'q', 'n', 's']) => (is_negative, format.special(unsigned)?),
        _ if !unsigned.starts_with(|first: char| first.is_ascii_digit()) || !unsigned.contains('.') => return None,
        (is_negative, _) if ty == Ty::F32 => (is_negative, unsigned.parse::<f32>().ok()?.to_bits().into()),
        (is_negative, _) if ty == Ty::F64 => (is_negative, unsigned.parse::<f64>().ok()?.to_bits().into()),
        (is_negative, _) => (is_negative, format.scientific(unsigned, 10)?),
    };
    let bits = u128::from(is_negative) << (format.exponent + format.fraction) | magnitude;
    // x86's format stores the leading one.
    Some(if ty == Ty::F80 {
        bits >> 63 << 64 | u128::from(magnitude >> 63 != 0) << 63 | bits & (u128::MAX >> 65)
    } else {
        bits
    })
}
