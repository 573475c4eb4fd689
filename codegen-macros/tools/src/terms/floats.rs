//! The rounded functions of IEEE 754, on the bits of floats. A NaN that they give is always the same one.

use lowerdeck_ir::Ty;
use num_bigint::BigUint;
use rustc_apfloat::ieee::{Double, Quad};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::{Function, Node, Term, Terms, ones};

/// The width of [`FloatKind::Magnitude`], and of the widest integer that becomes a float.
pub const INTEGER_BITS: u32 = 128;

/// By the numbers that meanings give them.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Rounding {
    NearestEven,
    TowardZero,
    Down,
    Up,
    NearestAway,
}

impl Rounding {
    pub const ALL: [Rounding; 5] =
        [Rounding::NearestEven, Rounding::TowardZero, Rounding::Down, Rounding::Up, Rounding::NearestAway];

    fn in_apfloat(self) -> Round {
        match self {
            Rounding::NearestEven => Round::NearestTiesToEven,
            Rounding::TowardZero => Round::TowardZero,
            Rounding::Down => Round::TowardNegative,
            Rounding::Up => Round::TowardPositive,
            Rounding::NearestAway => Round::NearestTiesToAway,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum FloatKind {
    Add,
    Mul,
    Div,
    Fma,
    Sqrt,
    /// To a whole number.
    Round,
    /// Times two to the power of an `i32`, of which only small ones are exact in the solver.
    Scale,
    Convert,
    FromUnsigned,
    FromSigned,
    /// The whole part of the absolute value, or all ones if that is too great. Zero for a NaN.
    Magnitude,
    /// A function of which nothing is known but its number, such as the sine.
    Opaque(u8),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct FloatFunction {
    pub kind: FloatKind,
    pub rounding: Rounding,
    /// The type of the first operand.
    pub from: Ty,
    pub to: Ty,
}

/// The bits of a format's fraction, if the prover knows the format.
pub fn fraction_bits(ty: Ty) -> Option<u32> {
    match ty {
        Ty::F16 => Some(10),
        Ty::BF16 => Some(7),
        Ty::F32 => Some(23),
        Ty::F64 => Some(52),
        Ty::F128 => Some(112),
        _ => None,
    }
}

/// Calls a generic function with the format of a float type.
macro_rules! in_format {
    ($ty:expr, $function:ident($($arg:expr),*)) => {
        match $ty {
            Ty::F16 => $function::<rustc_apfloat::ieee::Half>($($arg),*),
            Ty::BF16 => $function::<rustc_apfloat::ieee::BFloat>($($arg),*),
            Ty::F32 => $function::<rustc_apfloat::ieee::Single>($($arg),*),
            Ty::F64 => $function::<rustc_apfloat::ieee::Double>($($arg),*),
            _ => $function::<rustc_apfloat::ieee::Quad>($($arg),*),
        }
    };
}
pub(crate) use in_format;

/// Every format fits in a `Quad`.
pub fn widened<F: FloatConvert<Quad>>(bits: u128) -> Quad {
    F::from_bits(bits).convert(&mut false).value
}

fn narrowed<F: Float>(value: Quad, round: Round) -> u128
where
    Quad: FloatConvert<F>,
{
    bits_of(FloatConvert::<F>::convert_r(value, round, &mut false).value)
}

fn bits_of<F: Float>(value: F) -> u128 {
    if value.is_nan() { F::NAN.to_bits() } else { value.to_bits() }
}

/// The nearest float of a format.
pub fn float_bits(ty: Ty, value: f64) -> u128 {
    in_format!(ty, narrowed(widened::<Double>(value.to_bits().into()), Round::NearestTiesToEven))
}

/// The root's digits are found with two to spare, the last of which also stands for all that follow.
fn square_root<F: Float>(x: F, round: Round) -> F {
    if x.is_negative() && !x.is_zero() {
        return F::NAN;
    } else if !x.is_finite_non_zero() {
        return x;
    }
    let precision = F::PRECISION as i32;
    let exponent = x.ilogb() - precision + 1;
    let digits = x.scalbn(-exponent).to_u128(u128::BITS as usize).value;
    let shift = precision + 4 + ((exponent - precision) & 1);
    let radicand = BigUint::from(digits) << shift;
    let root = radicand.sqrt();
    let is_inexact = &root * &root != radicand;
    let root = u128::try_from(root).expect("it has a few bits more than the format") | u128::from(is_inexact);
    F::from_u128_r(root, round).value.scalbn((exponent - shift) / 2)
}

fn computed<F: Float>(function: FloatFunction, args: [u128; 3]) -> u128 {
    let ([a, b, c], round) = (args.map(F::from_bits), function.rounding.in_apfloat());
    bits_of(match function.kind {
        FloatKind::Add => a.add_r(b, round).value,
        FloatKind::Mul => a.mul_r(b, round).value,
        FloatKind::Div => a.div_r(b, round).value,
        FloatKind::Fma => a.mul_add_r(b, c, round).value,
        FloatKind::Sqrt => square_root(a, round),
        FloatKind::Round => a.round_to_integral(round).value,
        FloatKind::Scale => a.scalbn_r(args[1] as i32, round),
        FloatKind::FromUnsigned => F::from_u128_r(args[0], round).value,
        FloatKind::FromSigned => {
            let unused = INTEGER_BITS - function.from.bits();
            F::from_i128_r((args[0] << unused) as i128 >> unused, round).value
        }
        FloatKind::Convert | FloatKind::Magnitude | FloatKind::Opaque(_) => F::NAN,
    })
}

impl FloatFunction {
    pub fn operand_count(self) -> usize {
        match self.kind {
            FloatKind::Fma => 3,
            FloatKind::Add | FloatKind::Mul | FloatKind::Div | FloatKind::Scale | FloatKind::Opaque(_) => 2,
            _ => 1,
        }
    }

    pub fn operand_type(self, n: usize) -> Ty {
        if (self.kind, n) == (FloatKind::Scale, 1) { Ty::I32 } else { self.from }
    }

    /// Whether its first two operands may change places.
    pub fn commutes(self) -> bool {
        matches!(self.kind, FloatKind::Add | FloatKind::Mul | FloatKind::Fma)
    }

    /// What an opaque function gives here means nothing.
    pub fn on_numbers(self, args: [u128; 3]) -> u128 {
        let exact = || in_format!(self.from, widened(args[0]));
        match self.kind {
            FloatKind::Convert => in_format!(self.to, narrowed(exact(), self.rounding.in_apfloat())),
            FloatKind::Magnitude => exact().abs().to_u128(INTEGER_BITS as usize).value,
            _ => in_format!(self.to, computed(self, args)),
        }
    }

    pub fn is_widening(self) -> bool {
        self.kind == FloatKind::Convert && self.from.bits() < self.to.bits()
    }
}

/// Mostly the floats at which arithmetic changes its behaviour, and those next to a narrower format's roundings.
pub fn sample_float(random: &mut fastrand::Rng, ty: Ty) -> u128 {
    let fraction_bits = fraction_bits(ty).unwrap_or(1);
    let top = (1_u128 << (ty.bits() - fraction_bits - 1)) - 1;
    let exponent = match random.u8(..8) {
        0 | 1 => random.u128(..2),
        2 => top - random.u128(..3),
        3 => random.u128(..=top),
        4 => (top / 2 + random.u128(..130)).min(top),
        _ => top / 2 + random.u128(..8) - 3,
    };
    let all = (1 << fraction_bits) - 1;
    let short = random.u128(..=all) & all << random.u32(..fraction_bits);
    let fractions = [0, 0, 1, all, short, short ^ 1, random.u128(..=all), random.u128(..=all)];
    u128::from(random.bool()) << (ty.bits() - 1) | exponent << fraction_bits | fractions[random.usize(..8)]
}

impl Terms {
    pub fn float(&mut self, mut function: FloatFunction, operands: &[Term]) -> Term {
        let mut args = [Term::FALSE; 3];
        for (arg, &operand) in args.iter_mut().zip(operands) {
            *arg = operand;
        }
        if function.is_widening() {
            function.rounding = Rounding::NearestEven;
        }
        let rank = |term| (self.value(term).is_some(), term);
        if function.commutes() && rank(args[0]) > rank(args[1]) {
            args.swap(0, 1);
        }
        self.make(Node::Float(function, args), function.to.bits())
    }

    pub fn float_constant(&mut self, ty: Ty, value: f64) -> Term {
        self.constant(float_bits(ty, value).into(), ty.bits())
    }

    /// A variable for which the search tries floats.
    pub fn float_variable(&mut self, ty: Ty) -> Term {
        if let Some(random) = &mut self.random {
            let bits = sample_float(random, ty);
            return self.constant(bits.into(), ty.bits());
        }
        let variable = self.variable(ty.bits());
        self.formats.insert(variable, ty);
        variable
    }

    pub fn is_nan(&mut self, x: Term, ty: Ty) -> Term {
        let magnitude = self.slice(x, 0, ty.bits() - 1);
        let infinity = self.constant(float_bits(ty, f64::INFINITY).into(), ty.bits() - 1);
        self.apply(Function::Ult, infinity, magnitude)
    }

    /// Whether they have the same bits, or are both NaNs.
    pub fn same_float(&mut self, a: Term, b: Term, ty: Ty) -> Term {
        let [first, second] = [a, b].map(|x| self.is_nan(x, ty));
        let (both, equal) = (self.and(first, second), self.equal(a, b));
        self.or(both, equal)
    }

    fn with_usual_nan(&mut self, x: Term, ty: Ty) -> Term {
        let (is_nan, nan) = (self.is_nan(x, ty), self.float_constant(ty, f64::NAN));
        self.ite(is_nan, nan, x)
    }

    pub(super) fn simpler_float(&mut self, function: FloatFunction, args: [Term; 3]) -> Option<Term> {
        let FloatFunction { kind, from, to, rounding } = function;
        let numbers = args.map(|arg| self.value(arg).and_then(|value| u128::try_from(value).ok()));
        if let [Some(a), Some(b), Some(c)] = numbers
            && !matches!(kind, FloatKind::Opaque(_))
        {
            return Some(self.constant(function.on_numbers([a, b, c]).into(), to.bits()));
        }
        let is = |n: usize, value: f64| numbers[n].is_some_and(|bits| bits == float_bits(from, value));
        let [a, b, c] = args;
        let as_kind = |kind| FloatFunction { kind, ..function };
        match (kind, self.node(a)) {
            (FloatKind::Mul, _) if is(1, 1.0) => Some(self.with_usual_nan(a, from)),
            (FloatKind::Fma, _) if is(1, 1.0) => Some(self.float(as_kind(FloatKind::Add), &[a, c])),
            (FloatKind::Fma, _) if is(1, -1.0) => {
                let sign = self.float_constant(from, -0.0);
                let negated = self.apply(Function::Xor, a, sign);
                Some(self.float(as_kind(FloatKind::Add), &[negated, c]))
            }
            (FloatKind::Fma, _) if is(2, -0.0) && rounding != Rounding::Down => {
                Some(self.float(as_kind(FloatKind::Mul), &[a, b]))
            }
            // Widening changes no number.
            (FloatKind::Convert | FloatKind::Magnitude, Node::Float(inner, [x, ..]))
                if inner.is_widening() && inner.to == from =>
            {
                Some(self.float(FloatFunction { from: inner.from, ..function }, &[x]))
            }
            (FloatKind::Convert, _) if from == to => Some(self.with_usual_nan(a, from)),
            (FloatKind::FromUnsigned | FloatKind::FromSigned, _) => {
                let is_signed = kind == FloatKind::FromSigned;
                let narrower = self.without_extension(a, is_signed)?;
                Some(self.float(FloatFunction { from: Ty::int(self.width(narrower)), ..function }, &[narrower]))
            }
            _ => None,
        }
    }

    fn without_extension(&mut self, x: Term, is_signed: bool) -> Option<Term> {
        let Node::Concat(high, low) = self.node(x) else { return None };
        if !is_signed {
            return (*self.value(high)? == BigUint::ZERO).then_some(low);
        }
        // The sign of a value that was extended before is spelled as that of the original.
        let (sign, width) = (self.slice(low, self.width(low) - 1, 1), self.width(high));
        let [set, clear] = [ones(width), BigUint::ZERO].map(|fill| self.constant(fill, width));
        (self.ite(sign, set, clear) == high).then_some(low)
    }
}

#[cfg(test)]
mod tests {
    use rustc_hash::FxHashMap;

    use super::*;

    const FORMATS: [Ty; 5] = [Ty::F16, Ty::BF16, Ty::F32, Ty::F64, Ty::F128];

    #[test]
    fn roots_are_those_of_the_host() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let function =
                FloatFunction { kind: FloatKind::Sqrt, rounding: Rounding::NearestEven, from: Ty::F64, to: Ty::F64 };
            let bits = sample_float(&mut random, Ty::F64);
            let wanted = float_bits(Ty::F64, f64::from_bits(bits as u64).sqrt());
            assert_eq!(function.on_numbers([bits, 0, 0]), wanted, "{bits:#x}");
        }
    }

    /// Each term is made of variables, where the identities apply, and of their values, where none does.
    #[test]
    fn simplifying_keeps_the_value() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..6000 {
            let (mut terms, mut model) = (Terms::new(None), FxHashMap::default());
            let [from, wide, to] = [(); 3].map(|()| FORMATS[random.usize(..FORMATS.len())]);
            let rounding = Rounding::ALL[random.usize(..Rounding::ALL.len())];
            let operands = [(); 3].map(|()| {
                let special = [1.0, -1.0, -0.0].get(random.usize(..6)).map(|&value| float_bits(from, value));
                let bits = BigUint::from(special.unwrap_or_else(|| sample_float(&mut random, from)));
                let number = terms.constant(bits.clone(), from.bits());
                let term = if special.is_some() { number } else { terms.variable(from.bits()) };
                model.insert(term, bits);
                [term, number]
            });
            let choice = random.u8(..6);
            let [symbolic, number] = [0, 1].map(|n| {
                let args = operands.map(|pair| pair[n]);
                let function = |kind, from, to| FloatFunction { kind, rounding, from, to };
                let converted = terms.float(function(FloatKind::Convert, from, wide), &args[..1]);
                let [unsigned, signed] = [terms.resize(args[0], 128), terms.resize_signed(args[0], 128)];
                match choice {
                    0 => terms.float(function(FloatKind::Mul, from, from), &args[..2]),
                    1 => terms.float(function(FloatKind::Fma, from, from), &args),
                    2 => terms.float(function(FloatKind::Convert, wide, to), &[converted]),
                    3 => terms.float(function(FloatKind::Magnitude, wide, Ty::I128), &[converted]),
                    4 => terms.float(function(FloatKind::FromUnsigned, Ty::I128, to), &[unsigned]),
                    _ => terms.float(function(FloatKind::FromSigned, Ty::I128, to), &[signed]),
                }
            });
            let value = terms.evaluate(&terms.below(symbolic), &model);
            assert_eq!(Some(&value), terms.value(number), "{:?} with {model:x?}", terms.node(symbolic));
        }
    }
}
