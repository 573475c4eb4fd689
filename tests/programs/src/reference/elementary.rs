//! `sin`, `exp`, `pow` and their kin, from their Taylor series, to far more digits than any format has.

use std::sync::LazyLock;

use Magnitude::{Finite, Infinite, Nan};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::Zero;

use super::float::{Direction, Format, Magnitude, Number};
use crate::case::Leeway;
use crate::operation::{INTRINSIC, Operation, Syntax};
use crate::types::{Bits, Type, power, signed};

const DIGITS: u64 = 200;
const NAN: Number = Number { negative: false, magnitude: Nan };
const INFINITY: Number = Number { negative: false, magnitude: Infinite };

/// By Machin's formula, with enough digits to reduce the greatest `fp128`.
pub static HALF_PI: LazyLock<Number> = LazyLock::new(|| {
    const POINT: u32 = 17_000;
    let arccot = |n: u32| -> BigInt {
        let powers = std::iter::successors(Some(BigInt::from(power(POINT)) / n), |last| Some(-last / (n * n)));
        powers.take_while(|term| !term.is_zero()).zip((1_u32..).step_by(2)).map(|(term, k)| term / k).sum()
    };
    Number::of_integer(8 * arccot(5) - 2 * arccot(239)).scaled(-i64::from(POINT))
});
static LN_2: LazyLock<Number> = LazyLock::new(|| odd_series(&int(1).quotient(&int(3)), 1).scaled(1));
static LN_10: LazyLock<Number> = LazyLock::new(|| log(&int(10)));

fn int(number: i64) -> Number {
    Number::of_integer(number.into())
}

fn abs(x: &Number) -> Number {
    Number { negative: false, ..x.clone() }
}

fn flipped(x: Number, flips: bool) -> Number {
    if flips { x.negated() } else { x }
}

fn minus(a: &Number, b: &Number) -> Number {
    a.sum(&b.clone().negated())
}

/// The `n` for which `2^(n-1) <= |x| < 2^n`; very small for zero, and very great for what is not finite.
fn size(x: &Number) -> i64 {
    match &x.magnitude {
        Finite(digits, _) if digits.is_zero() => -1 << 40,
        Finite(digits, exponent) => exponent + digits.bits() as i64,
        _ => 1 << 40,
    }
}

fn cut(mut x: Number) -> Number {
    if let Finite(digits, exponent) = &mut x.magnitude {
        let extra = digits.bits().saturating_sub(DIGITS);
        (*digits, *exponent) = (&*digits >> extra, *exponent + extra as i64);
    }
    x
}

/// The sum of terms, each of which is the last times `factor` times the fraction `ratio(n)`, for `n` from 1.
fn series(first: &Number, factor: &Number, ratio: impl Fn(i64) -> (i64, i64)) -> Number {
    let (mut sum, mut term, factor) = (first.clone(), first.clone(), cut(factor.clone()));
    for (above, below) in (1..).map(ratio) {
        term = cut(term.product(&factor).product(&int(above)).quotient(&int(below)));
        if term.is_zero() || size(&term) < size(first) - DIGITS as i64 {
            break;
        }
        sum = cut(sum.sum(&term));
    }
    sum
}

/// `atanh` for a `sign` of 1, and `atan` for -1.
fn odd_series(x: &Number, sign: i64) -> Number {
    series(x, &x.product(x), |n| (sign * (2 * n - 1), 2 * n + 1))
}

fn exp(x: &Number) -> Number {
    match x.magnitude {
        Nan => NAN,
        _ if size(x) > 16 => {
            if x.negative {
                int(0)
            } else {
                INFINITY
            }
        }
        _ => {
            let halvings = (size(x) + 8).max(0);
            let root = series(&int(1), &x.clone().scaled(-halvings), |n| (1, n));
            (0..halvings).fold(root, |root, _| cut(root.product(&root)))
        }
    }
}

pub fn log(x: &Number) -> Number {
    match x.magnitude {
        _ if x.is_zero() => INFINITY.negated(),
        Finite(..) if !x.negative => {
            let twos = size(&x.product(&int(3))) - 2;
            let near_one = x.clone().scaled(-twos);
            let rest = odd_series(&minus(&near_one, &int(1)).quotient(&near_one.sum(&int(1))), 1);
            cut(rest.scaled(1).sum(&LN_2.product(&int(twos))))
        }
        _ => {
            if x.negative {
                NAN
            } else {
                x.clone()
            }
        }
    }
}

/// Sine and cosine of `|x|`, which is in units of which a quarter turn has `quarter`.
fn circular(x: &Number, quarter: &Number, to_radians: &Number) -> [Number; 2] {
    if !matches!(x.magnitude, Finite(..)) {
        return [NAN, NAN];
    }
    let rest = abs(x).remainder(&quarter.clone().scaled(2));
    let count = rest.quotient(quarter).to_integer(Direction::NearestEven).expect("it is finite");
    let angle = cut(minus(&rest, &quarter.product(&Number::of_integer(count.clone())))).product(to_radians);
    let square = angle.product(&angle);
    let sine = series(&angle, &square, |n| (-1, 2 * n * (2 * n + 1)));
    let cosine = series(&int(1), &square, |n| (-1, 2 * n * (2 * n - 1)));
    let quarters = u32::try_from(count).expect("it is 4 at most");
    let [sine, cosine] = (0..quarters).fold([sine, cosine], |[sine, cosine], _| [cosine, minus(&int(0), &sine)]);
    [flipped(sine, x.negative), cosine]
}

fn sincos(x: &Number) -> [Number; 2] {
    circular(x, &HALF_PI, &int(1))
}

fn atan2(y: &Number, x: &Number) -> Number {
    let quarter = cut(HALF_PI.clone());
    let slope = abs(&y.quotient(x));
    let acute = match (&y.magnitude, &x.magnitude, &slope.magnitude) {
        (Nan, ..) | (_, Nan, _) => return NAN,
        (Infinite, Infinite, _) => quarter.clone().scaled(-1),
        (.., Nan) => int(0),
        (.., Infinite) => quarter.clone(),
        _ => {
            let halved = |t: Number, _| cut(t.quotient(&cut(t.product(&t).sum(&int(1))).square_root().sum(&int(1))));
            odd_series(&(0..4).fold(slope, halved), -1).scaled(4)
        }
    };
    flipped(if x.negative { minus(&quarter.scaled(1), &acute) } else { acute }, y.negative)
}

fn complement(x: &Number) -> Number {
    cut(minus(&int(1), &x.product(x))).square_root()
}

fn sinh(x: &Number) -> Number {
    match size(x) {
        ..0 => series(x, &x.product(x), |n| (1, 2 * n * (2 * n + 1))),
        _ => minus(&exp(x), &exp(&x.clone().negated())).scaled(-1),
    }
}

fn cosh(x: &Number) -> Number {
    exp(x).sum(&exp(&x.clone().negated())).scaled(-1)
}

fn tanh(x: &Number) -> Number {
    if size(x) > 8 && !matches!(x.magnitude, Nan) { flipped(int(1), x.negative) } else { sinh(x).quotient(&cosh(x)) }
}

fn pow(x: &Number, y: &Number) -> Number {
    let logarithm = log(&abs(x));
    let whole = y.to_integer(Direction::Zero);
    let is_fraction = whole.is_some() && !y.remainder(&int(1)).is_zero();
    match (&x.magnitude, &y.magnitude) {
        _ if y.is_zero() => int(1),
        (_, Infinite) if logarithm.is_zero() => int(1),
        _ if logarithm.is_zero() && !x.negative => int(1),
        (Finite(..), _) if x.negative && !x.is_zero() && is_fraction => NAN,
        _ => flipped(exp(&logarithm.product(y)), x.negative && !is_fraction && whole.is_some_and(|n| n.is_odd())),
    }
}

/// A function of one or two numbers, with one or two results.
pub struct Function {
    pub name: &'static str,
    operands: usize,
    results: usize,
    exact: fn(&Number, &Number) -> Vec<Number>,
}

const fn unary(name: &'static str, exact: fn(&Number, &Number) -> Vec<Number>) -> Function {
    Function { name, operands: 1, results: 1, exact }
}

pub static FUNCTIONS: [Function; 19] = [
    unary("sin", |x, _| sincos(x)[..1].into()),
    unary("cos", |x, _| sincos(x)[1..].into()),
    unary("tan", |x, _| sincos(x).into_iter().reduce(|sine, cosine| sine.quotient(&cosine)).into_iter().collect()),
    Function { results: 2, ..unary("sincos", |x, _| sincos(x).into()) },
    Function {
        results: 2,
        ..unary("sincospi", |x, _| circular(&x.clone().scaled(1), &int(1), &cut(HALF_PI.clone())).into())
    },
    unary("asin", |x, _| vec![atan2(x, &complement(x))]),
    unary("acos", |x, _| vec![atan2(&complement(x), x)]),
    unary("atan", |x, _| vec![atan2(x, &int(1))]),
    Function { operands: 2, ..unary("atan2", |y, x| vec![atan2(y, x)]) },
    unary("sinh", |x, _| vec![sinh(x)]),
    unary("cosh", |x, _| vec![cosh(x)]),
    unary("tanh", |x, _| vec![tanh(x)]),
    unary("exp", |x, _| vec![exp(x)]),
    unary("exp2", |x, _| vec![exp(&x.product(&LN_2))]),
    unary("exp10", |x, _| vec![exp(&x.product(&LN_10))]),
    unary("log", |x, _| vec![log(x)]),
    unary("log2", |x, _| vec![log(x).quotient(&LN_2)]),
    unary("log10", |x, _| vec![log(x).quotient(&LN_10)]),
    Function { operands: 2, ..unary("pow", |x, y| vec![pow(x, y)]) },
];

impl Function {
    pub fn exact(&self, format: Format, operands: &[Bits]) -> Vec<Number> {
        (self.exact)(&format.decode(&operands[0]), &format.decode(&operands[self.operands - 1]))
    }

    /// Its results may be `ulps` from the correctly rounded ones.
    pub fn operation(&'static self, format: Format, ulps: u32) -> Operation {
        let meaning = move |x: &[Bits]| {
            let results = self.exact(format, x).iter().map(|result| format.round(result)).collect();
            (!x.iter().any(|bits| format.is_signaling(bits))).then_some(results)
        };
        let ty = Type::Float(format);
        let types = [&ty; 2];
        Operation::new(self.name, INTRINSIC, (&types[..self.operands], &types[..self.results]), meaning)
            .within(Leeway::Ulps(ulps))
    }
}

/// `powi` may be any chain of multiplications, so it is tested where the chain is short and stays among normal numbers.
pub fn powi(format: Format) -> Operation {
    const LONGEST: i64 = 16;
    let ty = &Type::Float(format);
    let meaning = move |x: &[Bits]| {
        let (base, exponent) = (format.decode(&x[0]), i64::try_from(signed(&x[1], 32)).ok()?);
        let in_range = exponent.abs() <= LONGEST && (size(&base).abs() + 1) * exponent.abs() < format.bias() - 2;
        (in_range && !format.is_signaling(&x[0])).then(|| vec![format.round(&pow(&base, &int(exponent)))])
    };
    Operation::new("powi", Syntax::Intrinsic(&[0, 1]), (&[ty, &Type::Int(32)], &[ty]), meaning)
        .within(Leeway::Ulps(LONGEST as u32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_libm() {
        use libm::{acos, asin, atan, atan2, cos, cosh, exp, exp2, exp10, log, log2, log10, pow, sin, sinh, tan, tanh};
        let unary = [sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, exp, exp2, exp10, log, log2, log10];
        let unary_names = "sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10".split(' ');
        let (rng, double) = (&mut fastrand::Rng::with_seed(1), Format::Double);
        for function in FUNCTIONS.iter().filter(|function| function.results == 1) {
            for row in function.operation(double, 0).sampled_rows(rng, 400) {
                let x: Vec<_> = row.inputs.iter().map(|bits| double.to_f64(bits)).collect();
                let host = match unary_names.clone().position(|name| name == function.name) {
                    Some(index) => unary[index](x[0]),
                    None if function.name == "pow" => pow(x[0], x[1]),
                    None => atan2(x[0], x[1]),
                };
                assert!(double.within(2, &row.results[0], &host.to_bits().into()), "{} of {x:?}", function.name);
            }
        }
    }
}
