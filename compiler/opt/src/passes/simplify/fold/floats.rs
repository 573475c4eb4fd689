//! Float operations on constants, by `rustc_apfloat`.
//!
//! Arithmetic that meets a denormal or a NaN is left to the machine. The first depends on the function's mode, and the
//! second's payload on the GPU.

use std::cmp::Ordering;

use lowerdeck_ir::{Op, Ty};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use super::Scalar;
use super::integers::signed;

/// Calls a generic function with the format of a float type.
macro_rules! in_format {
    ($ty:expr, $function:ident($($arg:expr),*)) => {
        match $ty {
            Ty::F16 => $function::<Half>($($arg),*),
            Ty::BF16 => $function::<BFloat>($($arg),*),
            Ty::F32 => $function::<Single>($($arg),*),
            Ty::F64 => $function::<Double>($($arg),*),
            Ty::F128 => $function::<Quad>($($arg),*),
            _ => None,
        }
    };
}

pub fn apply(op: Op, ty: Ty, operands: &[Scalar]) -> Option<u128> {
    let first = operands[0];
    match op {
        Op::UITOFP | Op::SITOFP => in_format!(ty, from_integer(op, first)),
        // Every other format fits in fp128, so going through it rounds once.
        Op::FPEXT | Op::FPTRUNC => in_format!(ty, narrow(in_format!(first.ty, widen(first.bits))?)),
        _ => in_format!(first.ty, operate(op, ty, operands)),
    }
}

fn ordinary<F: Float>(value: F) -> Option<F> {
    (!value.is_nan() && !value.is_denormal()).then_some(value)
}

fn from_integer<F: Float>(op: Op, source: Scalar) -> Option<u128> {
    let converted =
        if op == Op::UITOFP { F::from_u128(source.bits) } else { F::from_i128(signed(source.bits, source.ty.bits())) };
    Some(converted.value.to_bits())
}

fn widen<F: FloatConvert<Quad>>(bits: u128) -> Option<Quad> {
    Some(ordinary(F::from_bits(bits))?.convert(&mut false).value)
}

fn narrow<F: Float>(value: Quad) -> Option<u128>
where
    Quad: FloatConvert<F>,
{
    let converted = value.convert(&mut false);
    Some(ordinary::<F>(converted.value).filter(|_| !converted.status.contains(Status::UNDERFLOW))?.to_bits())
}

fn operate<F: Float>(op: Op, ty: Ty, operands: &[Scalar]) -> Option<u128> {
    let raw = |n: usize| operands.get(n).map(|operand| F::from_bits(operand.bits));
    let arg = |n: usize| ordinary(raw(n)?);
    let sign = 1 << (F::BITS - 1);
    let whole = |round: Round| arg(0).map(|a| a.round_to_integral(round));
    let result = match op {
        // These only move bits.
        Op::FNEG => return Some(operands[0].bits ^ sign),
        Op::FABS => return Some(operands[0].bits & !sign),
        Op::COPYSIGN => return Some(operands[0].bits & !sign | operands[1].bits & sign),
        Op::FPTOUI | Op::FPTOUI_SAT => return Some(arg(0)?.to_u128(ty.bits() as usize).value),
        Op::FPTOSI | Op::FPTOSI_SAT if ty.bits() > 1 => return Some(arg(0)?.to_i128(ty.bits() as usize).value as u128),
        Op::FADD => arg(0)? + arg(1)?,
        Op::FSUB => arg(0)? - arg(1)?,
        Op::FMUL => arg(0)? * arg(1)?,
        Op::FDIV => arg(0)? / arg(1)?,
        Op::FREM => arg(0)?.c_fmod(arg(1)?),
        Op::FMA | Op::FMULADD => arg(0)?.mul_add(arg(1)?, arg(2)?),
        Op::FLOOR => whole(Round::TowardNegative)?,
        Op::CEIL => whole(Round::TowardPositive)?,
        Op::FTRUNC => whole(Round::TowardZero)?,
        Op::ROUND => whole(Round::NearestTiesToAway)?,
        Op::RINT | Op::NEARBYINT | Op::ROUNDEVEN => whole(Round::NearestTiesToEven)?,
        Op::MINNUM | Op::MINIMUM | Op::MINIMUMNUM => Status::OK.and(arg(0)?.minimum(arg(1)?)),
        Op::MAXNUM | Op::MAXIMUM | Op::MAXIMUMNUM => Status::OK.and(arg(0)?.maximum(arg(1)?)),
        Op::SQRT => Status::OK.and(F::from_bits(square_root(ty, arg(0)?.to_bits())?)),
        _ if raw(0)?.is_denormal() || raw(1)?.is_denormal() => return None,
        _ => return compare(op, raw(0)?.partial_cmp(&raw(1)?)).map(u128::from),
    };
    Some(ordinary(result.value).filter(|_| !result.status.contains(Status::UNDERFLOW))?.to_bits())
}

/// The crate has no square root. The host's is correctly rounded, as IEEE 754 demands.
fn square_root(ty: Ty, bits: u128) -> Option<u128> {
    match ty {
        Ty::F32 => Some(f32::from_bits(bits as u32).sqrt().to_bits().into()),
        Ty::F64 => Some(f64::from_bits(bits as u64).sqrt().to_bits().into()),
        _ => None,
    }
}

fn compare(op: Op, order: Option<Ordering>) -> Option<bool> {
    Some(match op {
        Op::FOEQ => order.is_some_and(Ordering::is_eq),
        Op::FONE => order.is_some_and(Ordering::is_ne),
        Op::FOLT => order.is_some_and(Ordering::is_lt),
        Op::FOLE => order.is_some_and(Ordering::is_le),
        Op::FOGT => order.is_some_and(Ordering::is_gt),
        Op::FOGE => order.is_some_and(Ordering::is_ge),
        Op::FORD => order.is_some(),
        Op::FUEQ | Op::FUNE | Op::FULT | Op::FULE | Op::FUGT | Op::FUGE | Op::FUNO => !compare(op.negated()?, order)?,
        _ => return None,
    })
}
