//! Tests a rewrite that computes with floats, on numbers, against `rustc_apfloat`.

use std::cmp::Ordering;

use lowerdeck_ir::{Flags, Ty};
use lowerdeck_rule_compiler::rewrites::{Case, FLOATS, Form, Replacement, Rewrite, Signature, TypeSet, bits_of};
use rustc_apfloat::ieee::{Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::sides::{Sides, Value};
use crate::prove::run::{Ran, Stop};
use crate::prove::{Prover, Verdict};
use crate::terms::{self, Term, in_format, sample, widened};

/// A rule is tried so often, shared among its types.
const TRIALS: usize = 3000;
/// With `arcp`, a result may be so many floats away.
const RECIPROCAL_ERROR: u64 = 2;

/// One run on numbers. The lists go by the places in the pattern.
pub struct Trial {
    pub operands: Vec<u64>,
    pub flags: Vec<Flags>,
    /// The answer to any other question.
    pub coin: bool,
    /// Whether denormal `f32`s are flushed to zero.
    flushes: bool,
}

fn rounded<F: Float>(value: Quad) -> u64
where
    Quad: FloatConvert<F>,
{
    FloatConvert::<F>::convert(value, &mut false).value.to_bits() as u64
}

fn exactly(ty: Ty, bits: u64) -> Quad {
    in_format!(ty, widened(bits.into()))
}

fn sign_bit(ty: Ty) -> u64 {
    1 << (ty.bits() - 1)
}

fn flushed(ty: Ty, bits: u64) -> u64 {
    if ty == Ty::F32 && Single::from_bits(bits.into()).is_denormal() { bits & sign_bit(ty) } else { bits }
}

pub fn is_computed_by(signature: &Signature) -> bool {
    signature.variables.contains(&TypeSet::FLOAT)
}

pub fn are_computed_by(rewrite: &Rewrite) -> bool {
    fn emits(replacement: &Replacement) -> bool {
        match replacement {
            Replacement::Operation(it) => is_computed_by(&it.signature) || it.operands.iter().any(emits),
            Replacement::If(_, arms) => arms.iter().any(emits),
            _ => false,
        }
    }
    let matches = |form: &Form| matches!(form, Form::Operation { signature, .. } if is_computed_by(signature));
    rewrite.pattern.iter().any(|matched| matches(&matched.form)) || emits(&rewrite.replacement)
}

/// An operation whose operands and result have one format.
fn arithmetic<F: Float>(name: &str, args: &[u64]) -> Option<u64> {
    let args: Vec<_> = args.iter().map(|&bits| F::from_bits(bits.into())).collect();
    let result = match (name, &args[..]) {
        ("fneg", &[x]) => -x,
        ("fabs", &[x]) => x.abs(),
        ("copysign", &[x, sign]) => x.copy_sign(sign),
        ("fadd", &[a, b]) => (a + b).value,
        ("fsub", &[a, b]) => (a - b).value,
        ("fmul", &[a, b]) => (a * b).value,
        ("fdiv", &[a, b]) => (a / b).value,
        ("fma" | "fmuladd", &[a, b, c]) => a.mul_add(b, c).value,
        ("minnum" | "minimumnum", &[a, b]) => a.min(b),
        ("maxnum" | "maximumnum", &[a, b]) => a.max(b),
        ("minimum", &[a, b]) => a.minimum(b),
        ("maximum", &[a, b]) => a.maximum(b),
        ("floor", &[x]) => x.round_to_integral(Round::TowardNegative).value,
        ("ceil", &[x]) => x.round_to_integral(Round::TowardPositive).value,
        ("ftrunc", &[x]) => x.round_to_integral(Round::TowardZero).value,
        ("rint", &[x]) => x.round_to_integral(Round::NearestTiesToEven).value,
        ("sqrt", &[x]) if F::BITS == 32 => return Some(f32::from_bits(x.to_bits() as u32).sqrt().to_bits().into()),
        ("sqrt", &[x]) if F::BITS == 64 => return Some(f64::from_bits(x.to_bits() as u64).sqrt().to_bits()),
        _ => return None,
    };
    Some(result.to_bits() as u64)
}

fn compare(name: &str, a: Quad, b: Quad) -> Option<bool> {
    let order = a.partial_cmp(&b);
    let test = match (name, name.get(2..)?) {
        ("ford", _) => return Some(order.is_some()),
        ("funo", _) => return Some(order.is_none()),
        (_, "eq") => Ordering::is_eq,
        (_, "ne") => Ordering::is_ne,
        (_, "lt") => Ordering::is_lt,
        (_, "le") => Ordering::is_le,
        (_, "gt") => Ordering::is_gt,
        (_, "ge") => Ordering::is_ge,
        _ => return None,
    };
    Some(order.map_or(name.starts_with("fu"), test))
}

/// Whether the operation only touches the sign, and so keeps a NaN and a denormal as they are.
fn moves_bits(name: &str) -> bool {
    matches!(name, "fneg" | "fabs" | "copysign" | "select" | "bitcast")
}

impl Sides<'_> {
    pub fn float_operation(&mut self, name: &str, flags: &[(Flags, Term)], operands: &[Value], ty: Ty) -> Ran<Value> {
        let has = |flag| flags.contains(&(flag, Term::TRUE));
        let flushes = self.trial.is_some_and(|trial| trial.flushes) && !moves_bits(name);
        let flush = |ty, bits| if flushes { flushed(ty, bits) } else { bits };
        let number = |value: &Value| Some(flush(value.ty, self.run.terms.value(value.bits)?.try_into().ok()?));
        let args = operands.iter().map(number).collect::<Option<Vec<_>>>().ok_or(Stop::NeedsConstants)?;
        let from = operands[0].ty;
        let mut is_poison = has(Flags::NNEG) && from.signed(args[0]) < 0;
        let bits = match name {
            "fpext" | "fptrunc" => Some(in_format!(ty, rounded(exactly(from, args[0])))),
            "uitofp" => Some(in_format!(ty, rounded(Quad::from_u128(args[0].into()).value))),
            "sitofp" => Some(in_format!(ty, rounded(Quad::from_i128(from.signed(args[0]).into()).value))),
            "fptoui" | "fptosi" => {
                let whole = exactly(from, args[0]).to_i128(i128::BITS as usize);
                let bits = whole.value as u64 & ty.mask();
                let read = if name == "fptoui" { i128::from(bits) } else { ty.signed(bits).into() };
                is_poison = read != whole.value || !exactly(from, args[0]).is_finite();
                Some(bits)
            }
            _ if ty == Ty::I1 => compare(name, exactly(from, args[0]), exactly(from, args[1])).map(u64::from),
            _ => in_format!(ty, arithmetic(name, &args)),
        };
        let bits = flush(ty, bits.ok_or_else(|| Stop::NoMeaning(name.into()))?);
        for (ty, bits) in operands.iter().map(|it| it.ty).zip(args).chain([(ty, bits)]).filter(|it| it.0.is_float()) {
            let value = exactly(ty, bits);
            is_poison |= has(Flags::NNAN) && value.is_nan() || has(Flags::NINF) && value.is_infinite();
        }
        Ok(Value { bits: self.run.terms.constant(bits.into(), ty.bits()), is_poison: Term(is_poison.into()), ty })
    }
}

/// Half of them are floats that a narrower format holds.
fn sample_float(random: &mut fastrand::Rng, ty: Ty) -> u64 {
    let source = FLOATS[random.usize(..FLOATS.len())].0;
    if source.bits() < ty.bits() && random.bool() {
        let narrower = exactly(source, sample_float(random, source));
        return in_format!(ty, rounded(narrower));
    }
    terms::sample_float(random, ty) as u64
}

/// Some lie at or just beside the middle between two floats, where rounding twice goes wrong.
fn sample_integer(random: &mut fastrand::Rng, width: u32) -> u64 {
    let precision = FLOATS[random.usize(..FLOATS.len())].1;
    if width > precision && width <= u64::BITS && random.bool() {
        let top = random.u32(precision..width);
        return (1 << top | 1 << (top - precision)) ^ random.u64(..2);
    }
    sample(random, width).iter_u64_digits().next().unwrap_or(0)
}

/// What a trial gives. `None` is poison.
struct Results {
    wanted: Option<u64>,
    found: Option<u64>,
    /// Of the instruction.
    flags: Flags,
}

fn run(prover: &Prover, rewrite: &Rewrite, case: &Case, trial: &Trial) -> Ran<Option<Results>> {
    let mut sides = prover.sides(rewrite, case);
    sides.trial = Some(trial);
    let outcome = sides.outcome()?;
    let number = |value: Value| {
        let bits = sides.run.terms.value(value.bits).and_then(|bits| u64::try_from(bits).ok());
        Ok(Some(bits.ok_or(Stop::NeedsConstants)?).filter(|_| value.is_poison == Term::FALSE))
    };
    let set = sides.flags.iter().filter(|&(&(value, _), &is_set)| value == 0 && is_set == Term::TRUE);
    let results = Results {
        wanted: number(outcome.wanted)?,
        found: number(outcome.found)?.filter(|_| outcome.is_undefined == Term::FALSE),
        flags: set.map(|(&(_, flag), _)| flag).collect(),
    };
    Ok((outcome.applies == Term::TRUE).then_some(results))
}

fn refines(rewrite: &Rewrite, ty: Ty, results: &Results) -> bool {
    let Some((wanted, found)) = results.wanted.zip(results.found) else { return results.wanted.is_none() };
    if wanted == found || !ty.is_float() {
        return wanted == found;
    }
    let computes = |form: &Form| matches!(form, Form::Operation { signature, .. } if !moves_bits(&signature.name));
    let [a, b] = [wanted, found].map(|bits| exactly(ty, bits));
    if a.is_nan() || b.is_nan() {
        return a.is_nan() && b.is_nan() && rewrite.pattern.iter().any(|matched| computes(&matched.form));
    }
    results.flags.contains(Flags::NSZ) && a.is_zero() && b.is_zero()
        || results.flags.contains(Flags::ARCP) && wanted.abs_diff(found) <= RECIPROCAL_ERROR
}

pub fn test(prover: &Prover, rewrite: &Rewrite, cases: &[Case]) -> Ran<Verdict> {
    let mut random = fastrand::Rng::with_seed(0);
    let mut has_applied = false;
    for case in cases.iter().cycle().take(TRIALS.max(cases.len())) {
        let operand = |&ty: &Ty| match ty.is_float() {
            true => sample_float(&mut random, ty),
            false => sample_integer(&mut random, bits_of(ty)),
        };
        let operands = case.iter().map(operand).collect();
        let flags = case.iter().map(|_| Flags::from_bits_retain(random.u16(..) & random.u16(..))).collect();
        let mut trial = Trial { operands, flags, coin: random.bool(), flushes: false };
        let Some(exact) = run(prover, rewrite, case, &trial)? else { continue };
        has_applied |= exact.wanted.is_some();
        if !refines(rewrite, case[0], &exact) {
            return Ok(wrong(rewrite, case, &trial, &exact));
        }
        // Flushing is allowed and not demanded, so the rule may also give what it gave before, flushed or not.
        trial.flushes = true;
        if case.contains(&Ty::F32)
            && let Some(flushing) = run(prover, rewrite, case, &trial)?
            && !refines(rewrite, case[0], &flushing)
            && ![exact.found, exact.found.map(|bits| flushed(case[0], bits))].contains(&flushing.found)
        {
            return Ok(wrong(rewrite, case, &trial, &flushing));
        }
    }
    Ok(if has_applied { Verdict::Tested } else { Verdict::Unproved("no trial met its guard".into()) })
}

fn wrong(rewrite: &Rewrite, case: &Case, trial: &Trial, results: &Results) -> Verdict {
    let mut givens = Vec::new();
    for (matched, bits) in rewrite.pattern.iter().zip(&trial.operands) {
        if let Form::Operand { name, .. } = &matched.form {
            givens.push(format!("{name} = {bits:#x}"));
        }
    }
    if trial.flushes {
        givens.push("denormals flushed".into());
    }
    let [wanted, found] =
        [results.wanted, results.found].map(|it| it.map_or("poison".into(), |bits| format!("{bits:#x}")));
    let example = format!("with {}, {} is {wanted}, but the rule gives {found}", givens.join(", "), rewrite.spell(0));
    super::wrong(rewrite, case, &example)
}
