//! The functions that need not be correctly rounded.

use fastrand::Rng;
use lowerdeck_simulator::Device;

use crate::case::Leeway;
use crate::kernel::Row;
use crate::operation::Operation;
use crate::reference::elementary::{FUNCTIONS, Function, HALF_PI, log, powi};
use crate::reference::float::{Direction, FORMATS, Format, Magnitude, Number};
use crate::reference::float_operations;
use crate::types::{Bits, Type, wrap};
use crate::{Case, runner, sample};

/// Edge and random operands, and those on which a simple method loses digits.
fn rows(rng: &mut Rng, format: Format, operation: &Operation, count: usize) -> Vec<Row> {
    let mut rows = operation.sampled_rows(rng, count);
    let mut moderate = |spread| format.decode(&sample::moderate(rng, format, spread));
    for _ in 0..count / 4 {
        let operands = match operation.name.as_str() {
            "sin" | "cos" | "tan" | "sincos" => vec![HALF_PI.product(&moderate(40).whole(Direction::Up))],
            // Results of every size, from bases near one.
            "pow" => {
                let base = Number::of_integer(1.into()).sum(&moderate(4).scaled(-5));
                let exponent = moderate(1).scaled(i64::from(format.bias().ilog2()) - 1).quotient(&log(&base));
                vec![base, exponent]
            }
            _ => operation.operands.iter().map(|_| moderate(1)).collect(),
        };
        rows.extend(operation.row(operands.iter().map(|operand| format.round(operand)).collect()));
    }
    rows
}

/// `sin`, `exp`, `pow` and their kin, at most `ulps` units from the correctly rounded result; and `powi`.
pub fn elementary_functions(seed: u64, ulps: u32) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let mut cases = Vec::new();
    for format in FORMATS {
        let count = if format == Format::Quad { 24 } else { 400 };
        for operation in FUNCTIONS.iter().map(|function| function.operation(format, ulps)) {
            cases.push(operation.case(None, true, &rows(rng, format, &operation, count)));
        }
        let operation = powi(format);
        cases.push(operation.case(None, true, &operation.sampled_rows(rng, count)));
        let bases: Vec<_> = (0..64).map(|_| vec![sample::moderate(rng, format, 0)]).collect();
        cases.extend(operation.constant_cases(1, &[0, 1, 2, 3, 12, -1, -7].map(|n| wrap(n.into(), 32)), &bases));
    }
    cases
}

/// The PTX ISA's bound for the instruction that approximates the operation, on operands between 1/2 and 4.
fn approximate_leeway(operation: &Operation, format: Format) -> Leeway {
    let absolute = |exponent: f64| Leeway::Error { absolute: exponent.exp2(), relative: 0.0 };
    let relative = |exponent: f64| Leeway::Error { absolute: 0.0, relative: exponent.exp2() };
    match operation.name.as_str() {
        // No instruction approximates a `double`.
        _ if format == Format::Double => Leeway::Ulps(2),
        "sin" | "cos" => absolute(-20.5),
        "log2" => Leeway::Error { absolute: (-22_f64).exp2(), relative: (-22_f64).exp2() },
        "tanh" => relative(-11.0),
        "exp2" if format == Format::Half => relative(-9.9),
        "sqrt" => relative(-23.0),
        // The root may be off by 2 units, and its reciprocal by one more. A fused one is nearer.
        "fdiv" if operation.inner.is_some() => Leeway::Ulps(4),
        _ => Leeway::Ulps(2),
    }
}

/// What `afn` lets the hardware approximate, on operands between 1/2 and 4.
pub fn approximations(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let mut cases = Vec::new();
    for &format in &FORMATS[..4] {
        let exact = |name| float_operations::named(format, name).flagged("afn");
        let functions =
            FUNCTIONS.iter().filter(|function| ["sin", "cos", "exp2", "log2", "tanh"].contains(&function.name));
        let functions = functions.map(|function| function.operation(format, 0).flagged("afn"));
        let inverse_root = exact("fdiv").after(1, exact("sqrt"));
        for operation in functions.chain([exact("fdiv"), exact("sqrt"), exact("frem"), inverse_root]) {
            let leeway = approximate_leeway(&operation, format);
            let operation = operation.within(leeway);
            let mut operand = || format.magnitude(&sample::moderate(rng, format, 1));
            let mut draw = |count| -> Vec<Bits> { (0..count).map(|_| operand()).collect() };
            let mut rows: Vec<_> = (0..64).filter_map(|_| operation.row(draw(operation.operands.len()))).collect();
            // A quotient that is nearly whole may come out on the other side.
            let is_clear =
                |row: &Row| (0.1..0.9).contains(&(format.to_f64(&row.results[0]) / format.to_f64(&row.inputs[1])));
            rows.retain(|row| operation.name != "frem" || is_clear(row));
            cases.extend([None, Some(2)].map(|lanes| operation.case(lanes, true, &rows)));
            if operation.name == "fdiv" {
                let divisors: Vec<_> = (0..64).map(|_| draw(1)).collect();
                cases.extend(operation.constant_cases(0, &[1.0, 3.0].map(|one| format.of_f64(one)), &divisors));
            }
        }
    }
    cases
}

/// How far `got` is from `exact`, in units in the last place.
fn error(format: Format, got: &Bits, exact: &Number) -> f64 {
    let nearest = format.round(exact);
    match format.decode(&nearest).magnitude {
        Magnitude::Finite(_, unit) if format.within(u32::MAX, got, &nearest) => {
            let difference = format.decode(got).sum(&exact.clone().negated()).scaled(-unit);
            Format::Double.to_f64(&Format::Double.round(&difference)).abs()
        }
        _ if format.within(0, got, &nearest) => 0.0,
        _ => f64::INFINITY,
    }
}

/// For each function, its greatest error in `half`, `bfloat`, `float`, `double` and `fp128` on about `count` operands
/// (a fiftieth of that for `fp128`), in units in the last place.
pub fn worst_errors(seed: u64, count: usize, compile: impl Fn(&str) -> String) -> Vec<(&'static str, [f64; 5])> {
    let rng = &mut Rng::with_seed(seed);
    let mut measure = |function: &'static Function, format: Format| {
        let operation = function.operation(format, 0);
        let rows = rows(rng, format, &operation, if format == Format::Quad { count / 50 } else { count });
        let case = operation.case(None, true, &rows);
        let mut device = Device::load(&compile(&case.ir())).expect("the simulator reads the PTX");
        let output = runner::launch(&mut device, &case).expect("the kernel runs");
        let got = output.chunks(Type::Float(format).bytes() as usize).map(Bits::from_bytes_le);
        let exact = rows.iter().flat_map(|row| function.exact(format, &row.inputs));
        got.zip(exact).map(|(got, exact)| error(format, &got, &exact)).fold(0.0, f64::max)
    };
    FUNCTIONS.iter().map(|function| (function.name, FORMATS.map(|format| measure(function, format)))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_approximation_may_be_as_far_off_as_the_isa_allows_and_no_further() {
        let cases = approximations(1);
        for (function, allowed, too_much) in [("sin", 6e-7, 1e-6), ("log2", 2e-7, 1e-6), ("tanh", 2e-4, 6e-4)] {
            let is_it = |case: &&Case| {
                case.name.starts_with(function) && case.outputs.columns[0].ty == Type::Float(Format::Single)
            };
            let case = cases.iter().find(is_it).unwrap();
            let off_by = |error: f32| -> Vec<u8> {
                case.expected
                    .as_chunks()
                    .0
                    .iter()
                    .flat_map(|&x| (f32::from_le_bytes(x) + error).to_le_bytes())
                    .collect()
            };
            assert_eq!(case.check(&off_by(allowed)), Ok(()));
            assert!(case.check(&off_by(too_much)).is_err(), "{function}");
        }
    }
}
