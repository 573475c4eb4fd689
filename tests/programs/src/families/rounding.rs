//! The constrained intrinsics, in every rounding mode.

use fastrand::Rng;

use crate::case::Case;
use crate::operation::{INTRINSIC, Operation, Syntax};
use crate::reference::float::{DIRECTIONS, Direction, FORMATS, Format, Number};
use crate::reference::integer_operations::Range;
use crate::reference::{conversions, float_operations};
use crate::types::Type::{Float, Int};
use crate::types::{Bits, signed};

/// An operation on numbers, with no rounding.
type Exact = Box<dyn Fn(&[Number]) -> Number>;

const PREFIX: &str = "experimental.constrained.";
const STRICT: &str = "fpexcept.strict";
const CONVERSION: Syntax = Syntax::Intrinsic(&[1, 0]);

pub fn rounding(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let mut cases = Vec::new();
    for format in FORMATS {
        let directed = DIRECTIONS.into_iter().flat_map(|(mode, direction)| directed(format, mode, direction));
        for (n, operation) in directed.chain(undirected(format)).enumerate() {
            let rows = operation.sampled_rows(rng, 32);
            let has_vectors = format != Format::Quad && !operation.name.contains(".l");
            cases.push(operation.case(None, true, &rows));
            cases.extend((has_vectors && n % 3 == 0).then(|| operation.case(Some(2 + n as u32 % 2), true, &rows)));
        }
    }
    cases
}

fn directed(format: Format, mode: &'static str, direction: Direction) -> Vec<Operation> {
    let ty = &Float(format);
    let round = move |number: &Number| Some(vec![format.round_in(direction, number)]);
    // Downward, terms that cancel give -0.
    let sum = move |a: Number, b: Number| match direction {
        Direction::Down => a.negated().sum(&b.negated()).negated(),
        _ => a.sum(&b),
    };
    let arithmetic = |name: &str, arity: usize, exact: Exact| {
        Operation::new(name, INTRINSIC, (&[ty; 3][..arity], &[ty]), move |x| {
            round(&exact(&x.iter().map(|bits| format.decode(bits)).collect::<Vec<_>>()))
        })
    };
    let mut operations = vec![
        arithmetic("fadd", 2, Box::new(move |x| sum(x[0].clone(), x[1].clone()))),
        arithmetic("fsub", 2, Box::new(move |x| sum(x[0].clone(), x[1].clone().negated()))),
        arithmetic("fmul", 2, Box::new(|x| x[0].product(&x[1]))),
        arithmetic("fdiv", 2, Box::new(|x| x[0].quotient(&x[1]))),
        arithmetic("sqrt", 1, Box::new(|x| x[0].square_root())),
        Operation::new("ldexp", Syntax::Intrinsic(&[0, 1]), (&[ty, &Int(32)], &[ty]), move |x| {
            round(&format.decode(&x[0]).scaled(signed(&x[1], 32).try_into().ok()?))
        }),
    ];
    for name in ["fma", "fmuladd"] {
        operations.push(arithmetic(name, 3, Box::new(move |x| sum(x[0].product(&x[1]), x[2].clone()))));
    }
    for name in ["rint", "nearbyint"] {
        operations.push(arithmetic(name, 1, Box::new(move |x| x[0].clone().whole(direction))));
    }
    for (name, width) in [("lrint", 32), ("llrint", 64)] {
        let meaning =
            move |x: &[Bits]| Some(vec![Range::new(width, true).exactly(format.decode(&x[0]).to_integer(direction)?)?]);
        operations.push(Operation::new(name, CONVERSION, (&[ty], &[&Int(width)]), meaning));
    }
    for (name, width) in [("sitofp", 24), ("uitofp", 32), ("sitofp", 64), ("uitofp", 128), ("sitofp", 200)] {
        let meaning = move |x: &[Bits]| round(&Number::of_integer(Range::new(width, name == "sitofp").number(&x[0])));
        operations.push(Operation::new(name, CONVERSION, (&[&Int(width)], &[ty]), meaning));
    }
    let wider = || FORMATS.into_iter().filter(|wider| wider.bits() > format.bits());
    let narrowing = |name: &str, from: Format| {
        Operation::new(name, CONVERSION, (&[&Float(from)], &[ty]), move |x| round(&from.decode(&x[0])))
    };
    operations.extend(wider().map(|from| narrowing("fptrunc", from)));
    let constrained = |operation: Operation| {
        Operation { name: format!("{PREFIX}{}", operation.name), ..operation }.saying(&[mode, STRICT])
    };
    let plain = wider().take(1).map(|from| narrowing("fptrunc.round", from).saying(&[mode]));
    operations.into_iter().map(constrained).chain(plain).collect()
}

/// Those that mean what the plain operation does.
fn undirected(format: Format) -> Vec<Operation> {
    const EXACT: &str =
        "ceil floor round roundeven trunc minnum maxnum minimum maximum lround llround fpext fptosi fptoui";
    let ty = &Float(format);
    let conversions = [Int(16), Float(Format::Double)].into_iter().flat_map(|to| conversions::between(ty, &to));
    let constrained = |operation: Operation| {
        let (name, syntax, strings) = match operation.name.split_once(' ') {
            Some((_, "true" | "false")) => return None,
            Some((_, test)) => (if test < "u" { "fcmp" } else { "fcmps" }, INTRINSIC, vec![test, STRICT]),
            None if operation.name == "frem" => ("frem", INTRINSIC, vec!["round.dynamic", STRICT]),
            None => {
                let syntax = if matches!(operation.syntax, Syntax::Cast) { CONVERSION } else { operation.syntax };
                (EXACT.split(' ').find(|&name| name == operation.name)?, syntax, vec![STRICT])
            }
        };
        let strings = strings.into_iter().map(String::from).collect();
        Some(Operation { name: format!("{PREFIX}{name}"), syntax, strings, ..operation })
    };
    float_operations::exact(format).into_iter().chain(conversions).filter_map(constrained).collect()
}
