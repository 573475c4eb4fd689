//! Every scalar operation on every type.

use fastrand::Rng;

use crate::case::Leeway;
use crate::kernel::{Kernel, Row};
use crate::operation::{Operation, find};
use crate::reference::float::{FORMATS, Format, Number};
use crate::reference::{conversions, float_operations, integer_operations};
use crate::types::{Bits, Type, ones, power, wrap};
use crate::{Case, sample};

const WIDTHS: [u32; 7] = [9, 16, 17, 24, 32, 33, 48];
const WIDE_WIDTHS: [u32; 8] = [65, 96, 128, 129, 192, 256, 512, 1000];

/// The operations that compilers rewrite according to a constant's value.
fn has_constant_forms(operation: &Operation) -> bool {
    let names = ["mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "fshl", "fshr"];
    names.contains(&operation.name.as_str())
}

fn constant_cases(rng: &mut Rng, operation: &Operation, count: usize) -> Vec<Case> {
    let [others @ .., ty] = &operation.operands[..] else { return Vec::new() };
    let width = ty.bits();
    if others.is_empty() || (operation.name.contains(".fix") && width > 64) {
        return Vec::new();
    }
    let mut constants = sample::edges(ty);
    rng.shuffle(&mut constants);
    match (has_constant_forms(operation), width) {
        (true, ..=8) => constants = sample::every_value(width),
        (true, ..=128) => {
            let usual = [5_u32, 7, 8, 10, 16, 31, 32, 33, 63, 64, 65, 255, 641, 1_000_000_007];
            constants.extend(usual.map(|constant| Bits::from(constant) & ones(width)));
            constants.extend([3_u32, 7, 8].map(|constant| power(width) - constant));
            constants.extend((0..6).map(|_| sample::scalar(rng, ty)));
        }
        (true, _) => constants = [1, 10, 64, 67, width - 1].map(Bits::from).into(),
        (false, ..=128) => constants.truncate(4),
        (false, _) => constants.truncate(1),
    }
    let mut values = match others {
        [_] if width <= 8 => sample::product(&[sample::every_value(width)]),
        [only] => sample::product(&[sample::edges(only)]),
        _ => Vec::new(),
    };
    if width > 8 || others.len() > 1 {
        values.extend((0..count).map(|_| sample::scalars(rng, others)));
    }
    let mut cases = operation.constant_cases(others.len(), &constants, &values);
    let is_asymmetric = ["sub", "div", "rem", "sh", "icmp"].iter().any(|part| operation.name.contains(part));
    if is_asymmetric && others == std::slice::from_ref(ty) && width <= 128 && !operation.name.contains(".fix") {
        cases.extend(operation.constant_cases(0, &constants[..constants.len().min(3)], &values));
    }
    cases
}

/// Every operation on `i1` to `i8`, on all operand values.
///
/// In funnel shifts of `i7` and `i8`, the first operand and the amount take all values and the second is random.
pub fn narrow_integers(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let mut cases = Vec::new();
    for width in 1..=8 {
        for operation in integer_operations::all(width) {
            let rows = operation.exhaustive_rows(rng);
            cases.push(operation.case(None, true, &rows));
            let some: Vec<_> = (0..rows.len().min(64)).map(|_| sample::pick(rng, &rows).clone()).collect();
            cases.push(operation.case(None, false, &some));
            cases.extend(constant_cases(rng, &operation, 32));
        }
    }
    cases
}

fn sampled_integers(seed: u64, widths: &[u32]) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let mut cases = Vec::new();
    for &width in widths {
        let count = (10_000 / width as usize).clamp(12, 169);
        for operation in integer_operations::all(width) {
            let rows = operation.sampled_rows(rng, count);
            cases.push(operation.case(None, true, &rows));
            if width % 64 != 0 && width < 128 {
                cases.push(operation.case(None, false, &rows[rows.len() / 2..]));
            }
            cases.extend(constant_cases(rng, &operation, count / 4));
        }
    }
    cases
}

/// Every operation on widths from 9 to 64, on edge and random values.
pub fn integers(seed: u64) -> Vec<Case> {
    sampled_integers(seed, &[&WIDTHS[..], &[64]].concat())
}

/// Every operation on widths from 65 to 1000, on edge and random values.
pub fn wide_integers(seed: u64) -> Vec<Case> {
    sampled_integers(seed, &WIDE_WIDTHS)
}

/// Floats on and next to the places where a conversion changes its mind: the limits of an integer type, or the
/// midpoints of a narrower format.
fn turning_points(rng: &mut Rng, from: Format, to: &Type) -> Vec<Bits> {
    let centres: Vec<Number> = match *to {
        Type::Float(to) => {
            let midpoint = |low: Bits| to.decode(&low).sum(&to.decode(&((low + 1_u32) & ones(to.bits())))).scaled(-1);
            (0..64).map(|_| midpoint(sample::scalar(rng, &Type::Float(to)))).collect()
        }
        _ => [to.bits() - 1, to.bits()].map(|exponent| Number::of_integer(power(exponent).into())).into(),
    };
    let around =
        |centre: Bits| [(&centre + ones(from.bits())), &centre + 1_u32, centre].map(|bits| bits & ones(from.bits()));
    centres.iter().flat_map(|centre| around(from.round(centre))).flat_map(|bits| [&bits ^ from.sign(), bits]).collect()
}

/// Every conversion between any two integer widths of the other families and float formats.
pub fn conversions(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let widths = (1..=8).chain(WIDTHS).chain([64]).chain(WIDE_WIDTHS);
    let types: Vec<_> = widths.map(Type::Int).chain(FORMATS.map(Type::Float)).collect();
    let mut cases = Vec::new();
    for (from, to) in types.iter().flat_map(|from| types.iter().map(move |to| (from, to))) {
        for operation in conversions::between(from, to) {
            let mut rows = match (from, to) {
                (Type::Int(..=8), _) => operation.exhaustive_rows(rng),
                (Type::Int(_), Type::Int(_)) => operation.sampled_rows(rng, 16),
                _ => operation.sampled_rows(rng, 128),
            };
            if let &Type::Float(format) = from {
                let row = |bits: Bits| Some(Row::new(vec![bits.clone()], (operation.meaning)(&[bits])?));
                rows.extend(turning_points(rng, format, to).into_iter().filter_map(row));
            }
            cases.push(operation.case(None, true, &rows));
            if matches!((from, to), (Type::Int(..=33), Type::Int(32 | 64) | Type::Float(Format::Single))) {
                cases.push(operation.case(None, false, &rows));
            }
        }
    }
    cases
}

/// A product that is then added must be rounded twice.
fn unfused(rng: &mut Rng, format: Format, operations: &[Operation], sum: &str) -> Case {
    let (multiply, add) = (find(operations, "fmul"), find(operations, sum));
    let mut kernel = Kernel::new(format!("fmul then {sum} {}", format.name()));
    let [a, b, c] = [(); 3].map(|()| kernel.input(&Type::Float(format)));
    let product = multiply.emit(&mut kernel, &[a, b]).remove(0);
    let total = add.emit(&mut kernel, &[product, c]).remove(0);
    kernel.result(sum, &total, Leeway::Ulps(0));
    let row = |_| {
        let inputs = [(); 3].map(|()| sample::moderate(rng, format, 2));
        let product = (multiply.meaning)(&inputs[..2])?.remove(0);
        Some(Row::new(inputs.to_vec(), (add.meaning)(&[product, inputs[2].clone()])?))
    };
    kernel.finish(&(0..64).filter_map(row).collect::<Vec<_>>())
}

/// Every float operation whose result is fixed to the last bit, on all five formats.
pub fn floats(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let mut cases = Vec::new();
    for format in FORMATS {
        let operations = float_operations::exact(format);
        for operation in &operations {
            let count = match operation.name.as_str() {
                "frem" if format == Format::Quad => 100,
                "fma" => 2000,
                _ => 400,
            };
            cases.push(operation.case(None, true, &operation.sampled_rows(rng, count)));
            if let [only, ty] = &operation.operands[..] {
                let mut values = sample::product(&[sample::edges(only)]);
                values.extend((0..12).map(|_| vec![sample::scalar(rng, only)]));
                let constants = match ty {
                    Type::Float(_) => {
                        [0.0, -0.0, 1.0, -1.0, 2.0, 3.0, f64::INFINITY, f64::NAN].map(|one| format.of_f64(one))
                    }
                    _ => [0, 1, -1, 20, -140, 200, -1080, 20_000].map(|exponent| wrap(exponent.into(), ty.bits())),
                };
                cases.extend(operation.constant_cases(1, &constants, &values));
            }
        }
        cases.extend(["fadd", "fsub"].map(|sum| unfused(rng, format, &operations, sum)));
    }
    cases
}

/// Conversions between floats and the widest integers.
pub fn widest_conversions(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let pairs = [(Format::Double, 2048), (Format::Quad, 20_000), (Format::Single, 65_536)];
    let both_ways = |(format, width)| {
        let (float, int) = (Type::Float(format), Type::Int(width));
        conversions::between(&float, &int).into_iter().chain(conversions::between(&int, &float))
    };
    let mut case = |operation: Operation| operation.case(None, false, &operation.sampled_rows(rng, 6));
    pairs.into_iter().flat_map(both_ways).map(&mut case).collect()
}
