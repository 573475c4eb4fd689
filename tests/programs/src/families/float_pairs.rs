//! Float operations that compilers treat specially when one feeds another.

use fastrand::Rng;

use crate::case::Leeway;
use crate::operation::Operation;
use crate::reference::conversions;
use crate::reference::float::{FORMATS, Format};
use crate::reference::float_operations::{exact, named};
use crate::types::{Bits, Type};
use crate::{Case, sample};

/// `fneg`, `fabs` and `copysign` change one bit, even of a NaN.
fn sign_changes(format: Format) -> [Operation; 3] {
    let on_bits = |name, meaning: fn(Format, &[Bits]) -> Bits| {
        let meaning = Box::new(move |x: &[Bits]| Some(vec![meaning(format, x)]));
        Operation { meaning, ..named(format, name) }.within(Leeway::Exact)
    };
    [
        on_bits("fneg", |format, x| &x[0] ^ format.sign()),
        on_bits("fabs", |format, x| format.magnitude(&x[0])),
        on_bits("copysign", |format, x| format.magnitude(&x[0]) | &x[1] & format.sign()),
    ]
}

/// The exact operations on floats alone, and the conversions that may be one instruction.
fn consumers(format: Format) -> impl Iterator<Item = Operation> {
    let ty = Type::Float(format);
    let targets = [Type::Int(32), Type::Float(Format::Half), Type::Float(Format::Double)];
    let converting: Vec<_> = targets.iter().flat_map(|to| conversions::between(&ty, to)).collect();
    let is_plain = move |operation: &Operation| {
        operation.immediate.is_none()
            && operation.leeway != Leeway::Exact
            && operation.operands.iter().all(|one| *one == ty)
    };
    exact(format).into_iter().chain(converting).filter(is_plain)
}

/// Every operation with `fneg` or `fabs` on each operand, and each rounding before a conversion to an integer.
pub fn float_pairs(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let mut cases = Vec::new();
    for format in FORMATS {
        let mut operations = Vec::from(sign_changes(format));
        for operation in &operations[..2] {
            cases.extend(operation.constant_cases(0, &sample::edges(&Type::Float(format)), &[Vec::new()]));
        }
        for sign in ["fneg", "fabs"].into_iter().filter(|_| format != Format::Quad) {
            let mut flagged = named(format, sign).flagged("nnan");
            let meaning = flagged.meaning;
            flagged.meaning = Box::new(move |x| meaning(x).filter(|_| !format.is_nan(&x[0])));
            operations.push(flagged);
            for position in 0..3 {
                let fitting = consumers(format).filter(|operation| position < operation.operands.len());
                // `copysign` would show the sign of a NaN, which the reference does not follow.
                let fitting = fitting.filter(|operation| (&*operation.name, position) != ("copysign", 1));
                let is_wanted =
                    |operation: &Operation| format.bits() > 16 || ["fadd", "fmul", "fma"].contains(&&*operation.name);
                operations.extend(fitting.filter(is_wanted).map(|outer| outer.after(position, named(format, sign))));
            }
        }
        for rounding in
            ["floor", "ceil", "rint", "nearbyint", "roundeven"].into_iter().filter(|_| format != Format::Quad)
        {
            let converting = consumers(format).filter(|operation| ["fptoui", "fptosi"].contains(&&*operation.name));
            operations.extend(converting.map(|outer| outer.after(0, named(format, rounding))));
        }
        operations.push(named(format, "fadd").after(0, named(format, "fneg").after(0, named(format, "fabs"))));
        for operation in operations {
            let rows = operation.sampled_rows(rng, 32);
            cases.push(operation.case(None, true, &rows));
            // These formats have arithmetic on two lanes at once.
            if format.bits() <= 32 {
                cases.push(operation.case(Some(2), true, &rows));
            }
        }
        let divisors: Vec<_> = (0..64).map(|_| sample::scalars(rng, &[Type::Float(format)])).collect();
        let [one, two] = [1.0, 2.0].map(|number| format.of_f64(number));
        for divide in [
            named(format, "fdiv").after(1, named(format, "fneg")),
            named(format, "fdiv").after(1, named(format, "fabs")),
            named(format, "fdiv"),
        ] {
            cases.extend(divide.constant_cases(0, &[one.clone(), two.clone()], &divisors));
        }
    }
    cases
}
