//! What the generated matchers call.

// Which of these are used depends on the rules.
#![allow(dead_code)]

pub use lowerdeck_ir::{Flags, Function, Op, Ty, Value};

pub use crate::Rewriter;

pub type Matcher = fn(&mut dyn Rewriter, Value) -> Option<Value>;

/// A float literal as an `f16`, a `bf16`, an `f32` and an `f64`.
type Literal = [u64; 4];

#[inline(always)]
pub fn keep<const N: usize>(set: &mut [u64; N], others: [u64; N]) {
    for n in 0..N {
        set[n] &= others[n];
    }
}

/// Tries the matchers whose bits are set, in order.
#[inline(always)]
pub fn first_match<const N: usize>(
    rewriter: &mut dyn Rewriter,
    value: Value,
    set: [u64; N],
    matchers: &[Matcher],
) -> Option<Value> {
    if set == [0; N] { None } else { try_each(rewriter, value, &set, matchers) }
}

fn try_each(rewriter: &mut dyn Rewriter, value: Value, set: &[u64], matchers: &[Matcher]) -> Option<Value> {
    for (&word, matchers) in set.iter().zip(matchers.chunks(u64::BITS as usize)) {
        let mut rest = word;
        while rest != 0 {
            if let Some(replacement) = matchers[rest.trailing_zeros() as usize](rewriter, value) {
                return Some(replacement);
            }
            rest &= rest - 1;
        }
    }
    None
}

#[inline(always)]
pub fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

#[inline]
pub fn operands<const N: usize>(function: &Function, value: Value) -> Option<[Value; N]> {
    function.args(value).try_into().ok()
}

/// The operands of a value, if it is this operation.
#[inline]
pub fn operation<const N: usize>(function: &Function, value: Value, op: Op) -> Option<[Value; N]> {
    if function[value].op == op { operands(function, value) } else { None }
}

#[inline]
pub fn is_int(function: &Function, value: Value, literal: i64) -> bool {
    function.bits(value).is_some_and(|bits| bits == literal as u64 & function[value].ty.mask())
}

#[inline]
pub fn is_float(function: &Function, value: Value, literal: Literal) -> bool {
    function.bits(value).is_some_and(|bits| Some(bits) == float(function[value].ty, literal))
}

#[inline]
pub fn float(ty: Ty, [f16, bf16, f32, f64]: Literal) -> Option<u64> {
    match ty {
        Ty::F16 => Some(f16),
        Ty::BF16 => Some(bf16),
        Ty::F32 => Some(f32),
        Ty::F64 => Some(f64),
        _ => None,
    }
}

/// The bits of a float's significand, the hidden one included.
#[inline]
pub fn precision(ty: Ty) -> i128 {
    float(ty, [11, 8, 24, 53]).unwrap_or(0).into()
}

/// Bit `n - 1` of `widths` stands for `i{n}`.
#[inline]
pub fn has_width(ty: Ty, widths: u64) -> bool {
    ty.word_bits().is_some_and(|bits| widths >> (bits - 1) & 1 == 1)
}

#[inline]
pub fn bits(rewriter: &dyn Rewriter, ty: Ty) -> i128 {
    match ty.word_bits() {
        Some(bits) => bits.into(),
        None if ty.is_pointer() => rewriter.pointer_bits(ty).into(),
        None => ty.bits().into(),
    }
}

#[inline]
pub fn known_zeros(rewriter: &dyn Rewriter, value: Value) -> i128 {
    let ty = rewriter.function()[value].ty;
    !i128::from(rewriter.known_bits(value).most() & ty.mask())
}

#[inline]
pub fn flag_if(flag: Flags, condition: bool) -> Flags {
    if condition { flag } else { Flags::empty() }
}

#[inline]
pub fn shift_left(number: i128, amount: i128) -> i128 {
    number.unbounded_shl(amount.try_into().unwrap_or(u32::MAX))
}

#[inline]
pub fn shift_right(number: i128, amount: i128) -> i128 {
    number.unbounded_shr(amount.try_into().unwrap_or(u32::MAX))
}
