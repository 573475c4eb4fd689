//! The float instructions and intrinsics.

use std::cmp::Ordering;

use super::float::{Direction, Format, Magnitude, Number};
use super::integer_operations::{Range, select};
use crate::case::Leeway;
use crate::kernel::Value;
use crate::operation::{INTRINSIC, Operation, Syntax};
use crate::types::{Bits, Type, power, signed, wrap};

/// An operation that is computed exactly and rounded once.
fn rounded(
    format: Format,
    name: &str,
    syntax: Syntax,
    arity: usize,
    exact: impl Fn(&[Number]) -> Number + 'static,
) -> Operation {
    let ty = &Type::Float(format);
    Operation::new(name, syntax, (&[ty; 3][..arity], &[ty]), move |x| {
        Some(vec![format.round(&exact(&x.iter().map(|bits| format.decode(bits)).collect::<Vec<_>>()))])
    })
}

/// Everything whose result is fixed to the last bit, NaN payloads aside.
pub fn exact(format: Format) -> Vec<Operation> {
    use Direction::*;
    use Syntax::Instruction;
    let fused = |x: &[Number]| x[0].product(&x[1]).sum(&x[2]);
    let unfused = move |x: &[Number]| format.decode(&format.round(&x[0].product(&x[1]))).sum(&x[2]);
    let ty = &Type::Float(format);
    let mut operations = vec![
        rounded(format, "fadd", Instruction, 2, |x| x[0].sum(&x[1])),
        rounded(format, "fsub", Instruction, 2, |x| x[0].sum(&x[1].clone().negated())),
        rounded(format, "fmul", Instruction, 2, |x| x[0].product(&x[1])),
        rounded(format, "fdiv", Instruction, 2, |x| x[0].quotient(&x[1])),
        rounded(format, "frem", Instruction, 2, |x| x[0].remainder(&x[1])),
        rounded(format, "fneg", Instruction, 1, |x| x[0].clone().negated()),
        rounded(format, "fabs", INTRINSIC, 1, |x| Number { negative: false, ..x[0].clone() }),
        rounded(format, "copysign", INTRINSIC, 2, |x| Number { negative: x[1].negative, ..x[0].clone() }),
        rounded(format, "canonicalize", INTRINSIC, 1, |x| x[0].clone()),
        rounded(format, "sqrt", INTRINSIC, 1, |x| x[0].square_root()),
        rounded(format, "fma", INTRINSIC, 3, fused),
        rounded(format, "fmuladd", INTRINSIC, 3, fused).or(rounded(format, "", INTRINSIC, 3, unfused).meaning),
        select(ty).within(Leeway::Exact),
    ];
    let directed = [("floor", Down), ("ceil", Up), ("trunc", Zero), ("round", NearestAway)];
    for (name, direction) in
        directed.into_iter().chain(["rint", "nearbyint", "roundeven"].map(|name| (name, NearestEven)))
    {
        operations.push(rounded(format, name, INTRINSIC, 1, move |x| x[0].clone().whole(direction)));
    }
    for (name, direction) in [("round", NearestAway), ("rint", NearestEven)] {
        for (prefix, width) in [("l", 32), ("l", 64), ("ll", 64)] {
            let range = Range::new(width, true);
            let meaning = move |x: &[Bits]| Some(vec![range.exactly(format.decode(&x[0]).to_integer(direction)?)?]);
            let types: (&[_], &[_]) = (&[ty], &[&Type::Int(width)]);
            operations.push(Operation::new(&format!("{prefix}{name}"), Syntax::Intrinsic(&[1, 0]), types, meaning));
        }
    }
    operations.extend(comparisons(format).chain(extrema(format)).chain(parts(format)).chain(classes(format)));
    operations
}

fn comparisons(format: Format) -> impl Iterator<Item = Operation> {
    // A predicate's place in this list has a bit each for equal, greater, less and unordered.
    let predicates = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true";
    predicates.split(' ').enumerate().map(move |(outcomes, name)| {
        let ty = &Type::Float(format);
        Operation::new(&format!("fcmp {name}"), Syntax::Instruction, (&[ty, ty], &[&Type::Int(1)]), move |x| {
            let bit = format.compare(&x[0], &x[1]).map_or(3, |order| [2, 0, 1][(order as i8 + 1) as usize]);
            Some(vec![(outcomes >> bit & 1).into()])
        })
    })
}

fn extrema(format: Format) -> impl Iterator<Item = Operation> {
    ["minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum"].into_iter().map(move |name| {
        let wanted = if name.starts_with("min") { Ordering::Less } else { Ordering::Greater };
        let strict = move |x: &[Bits]| match format.compare(&x[0], &x[1]) {
            None if name.ends_with("mum") => format.nan(),
            None => x[usize::from(format.is_nan(&x[0]))].clone(),
            Some(order) => {
                let by_sign = format.is_negative(&x[1]).cmp(&format.is_negative(&x[0]));
                x[usize::from(order.then(by_sign) != wanted)].clone()
            }
        };
        let ty = &Type::Float(format);
        let operation = Operation::new(name, INTRINSIC, (&[ty, ty], &[ty]), move |x| Some(vec![strict(x)]));
        if name.contains("mum") {
            return operation;
        }
        // LLVM versions differ on what `minnum` and `maxnum` make of signalling NaNs and of opposite zeros.
        operation.or(move |x| match format.compare(&x[0], &x[1]) {
            Some(Ordering::Equal) => Some(vec![&x[0] ^ &x[1] ^ strict(x)]),
            _ => x.iter().any(|bits| format.is_signaling(bits)).then(|| vec![format.nan()]),
        })
    })
}

fn scaling(format: Format, width: u32) -> Operation {
    let ty = &Type::Float(format);
    Operation::new("ldexp", Syntax::Intrinsic(&[0, 1]), (&[ty, &Type::Int(width)], &[ty]), move |x| {
        let exponent = i64::try_from(signed(&x[1], width)).ok()?.clamp(-1 << 32, 1 << 32);
        Some(vec![format.round(&format.decode(&x[0]).scaled(exponent))])
    })
}

fn parts(format: Format) -> [Operation; 5] {
    let (ty, int) = (&Type::Float(format), &Type::Int(32));
    let frexp = Operation::new("frexp", Syntax::Intrinsic(&[0, 2]), (&[ty], &[ty, int]), move |x| {
        let number = format.decode(&x[0]);
        let Magnitude::Finite(digits, exponent) = &number.magnitude else { return None };
        let exponent = if number.is_zero() { 0 } else { exponent + digits.bits() as i64 };
        Some(vec![format.round(&number.scaled(-exponent)), wrap(exponent.into(), 32)])
    });
    let modf = Operation::new("modf", INTRINSIC, (&[ty], &[ty, ty]), move |x| {
        let number = format.decode(&x[0]);
        let fraction = match number.magnitude {
            Magnitude::Infinite => &x[0] & format.sign(),
            _ => format.round(&number.remainder(&Number::of_integer(1.into()))),
        };
        Some(vec![fraction, format.round(&number.whole(Direction::Zero))])
    });
    [scaling(format, 16), scaling(format, 32), scaling(format, 64), frexp, modf]
}

fn classes(format: Format) -> impl Iterator<Item = Operation> {
    let class = move |bits: &Bits| {
        let magnitude = format.magnitude(bits);
        let thresholds = [1_u32.into(), power(format.fraction()), format.infinity()];
        let size = thresholds.iter().filter(|&threshold| magnitude >= *threshold).count();
        match format.is_nan(bits) {
            true => usize::from(!format.is_signaling(bits)),
            false if format.is_negative(bits) => 5 - size,
            false => 6 + size,
        }
    };
    let unions = [0, 3, 0x60, 0x90, 0x108, 0x1f8, 0x204, 0x207, 0x3c, 0x3c0, 0x3fc, 0x155, 0x2aa, 0x3ff];
    (0..10).map(|bit| 1_u32 << bit).chain(unions).map(move |mask| {
        let meaning = move |x: &[Bits]| Some(vec![(mask >> class(&x[0]) & 1).into()]);
        Operation::new("is.fpclass", INTRINSIC, (&[&Type::Float(format)], &[&Type::Int(1)]), meaning)
            .with(Value::int(32, mask))
    })
}

pub fn named(format: Format, name: &str) -> Operation {
    exact(format).into_iter().find(|operation| operation.name == name).expect("the table has this operation")
}
