//! Floating-point literals.

use lowerdeck_ir::Ty;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round};

/// More digits than any format can tell apart. The work grows with their square.
const MOST_DIGITS: usize = 12_000;
const WORD_DIGITS: usize = 16;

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

/// The bits of a literal, if it is one of type `ty`.
pub(super) fn parse(text: &str, ty: Ty) -> Option<u128> {
    match text.as_bytes() {
        [b'f', b'0', b'x', digits @ ..] if digits.len() as u32 * 4 == ty.bits() => hex(&text[3..]),
        [b'0', b'x', letter @ (b'H' | b'R' | b'K' | b'L' | b'M'), digits @ ..] => match (letter, ty) {
            (b'H', Ty::F16) | (b'R', Ty::BF16) | (b'K', Ty::F80) if digits.len() as u32 * 4 <= ty.bits() => {
                hex(&text[3..])
            }
            // These put the low word first, if they have digits enough for it.
            (b'L', Ty::F128) | (b'M', Ty::PPC_F128) if digits.len() <= 2 * WORD_DIGITS => {
                let (low, high) = text[3..].split_at_checked(WORD_DIGITS).unwrap_or(("0", &text[3..]));
                Some(hex(low)? | if high.is_empty() { 0 } else { hex(high)? << 64 })
            }
            _ => None,
        },
        _ => match ty {
            // The standard library rounds as correctly, and sooner.
            Ty::F32 if is_decimal(text) => Some(text.parse::<f32>().ok()?.to_bits().into()),
            Ty::F64 if is_decimal(text) => Some(text.parse::<f64>().ok()?.to_bits().into()),
            Ty::F16 => number::<Half>(text),
            Ty::BF16 => number::<BFloat>(text),
            Ty::F32 => number::<Single>(text),
            Ty::F80 => number::<X87DoubleExtended>(text),
            Ty::F128 => number::<Quad>(text),
            _ => number::<Double>(text),
        },
    }
}

fn hex(digits: &str) -> Option<u128> {
    u128::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

fn without_sign(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

/// As in `1.5` and `-1.e+3`. LLVM needs the point, and a digit before it.
fn is_decimal(text: &str) -> bool {
    let whole = without_sign(text).split_once('.').map_or("", |(whole, _)| whole);
    !whole.is_empty() && whole.bytes().all(|byte| byte.is_ascii_digit())
}

fn number<F: Float>(text: &str) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    let is_negative = text.starts_with('-');
    let rounded = || {
        let is_whole = text.len() <= MOST_DIGITS && !text.ends_with(['+', '-']);
        is_whole.then(|| F::from_str_r(text, Round::NearestTiesToEven).ok()).flatten().map(|it| it.value.to_bits())
    };
    match without_sign(text).strip_prefix("0x") {
        Some(digits) if digits.contains('.') => rounded(),
        Some(digits) if !is_negative => from_double::<F>(u64::try_from(hex(digits)?).ok()?),
        None if is_decimal(text) && !text.ends_with(['e', 'E']) => rounded(),
        _ => Some(not_finite::<F>(is_negative, named_fraction::<F>(without_sign(text))?)),
    }
}

/// The same number as a `double`, if the format has it.
fn from_double<F: Float>(bits: u64) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    let double = Double::from_bits(bits.into());
    // A conversion would make a signalling NaN quiet.
    if double.is_nan() {
        let payload = u128::from(bits) << (u128::BITS as usize - fraction_bits::<Double>());
        let fraction = payload >> (u128::BITS as usize - fraction_bits::<F>());
        return (payload << fraction_bits::<F>() == 0).then(|| not_finite::<F>(double.is_negative(), fraction));
    }
    let mut is_inexact = false;
    let converted: F = double.convert(&mut is_inexact).value;
    (!is_inexact).then(|| converted.to_bits())
}

/// The fraction of `inf`, `qnan`, `nan(0x1)` or `snan(0x1)`.
fn named_fraction<F: Float>(text: &str) -> Option<u128> {
    let quiet = 1 << (fraction_bits::<F>() - 1);
    let payload = |prefix| hex(text.strip_prefix(prefix)?.strip_suffix(')')?).filter(|&payload| payload < quiet);
    match text {
        "inf" => Some(0),
        "qnan" | "nan" => Some(quiet),
        _ if let Some(payload) = payload("nan(0x") => Some(quiet | payload),
        _ => payload("snan(0x").filter(|&payload| payload != 0),
    }
}

fn not_finite<F: Float>(is_negative: bool, fraction: u128) -> u128 {
    let infinity = if is_negative { -F::INFINITY } else { F::INFINITY };
    infinity.to_bits() | fraction
}

fn fraction_bits<F: Float>() -> usize {
    F::PRECISION - 1
}
