//! Vectors: operations lane by lane, and those that move values between lanes.

use fastrand::Rng;

use crate::case::Leeway;
use crate::kernel::{Kernel, Row, Value};
use crate::operation::{Operation, find};
use crate::reference::float::Format::{BFloat, Double, Half, Quad, Single};
use crate::reference::{conversions, float_operations, integer_operations};
use crate::types::Type::{Float, Int};
use crate::types::{Bits, Type, join, regroup, small};
use crate::{Case, sample};

pub fn vector_types() -> Vec<Type> {
    let lane_counts: [(Type, &[u32]); 15] = [
        (Int(1), &[1, 3, 8, 33]),
        (Int(2), &[3, 16]),
        (Int(4), &[2, 5, 8]),
        (Int(7), &[3]),
        (Int(8), &[2, 3, 4, 16]),
        (Int(16), &[2, 3, 8]),
        (Int(24), &[5]),
        (Int(32), &[1, 3, 4]),
        (Int(64), &[2]),
        (Int(65), &[2]),
        (Float(Half), &[2, 3, 8]),
        (Float(BFloat), &[2, 5]),
        (Float(Single), &[2, 4, 7, 8]),
        (Float(Double), &[2, 3]),
        (Float(Quad), &[2]),
    ];
    lane_counts.iter().flat_map(|(element, counts)| counts.iter().map(|&lanes| element.vector(lanes))).collect()
}

fn operations(element: &Type) -> Vec<Operation> {
    match *element {
        Float(format) => float_operations::exact(format),
        _ => integer_operations::all(element.bits()),
    }
}

/// Every exact scalar operation and some conversions, on vectors. The types that GPUs keep packed get all of them; the
/// other types get a third, which the seed picks.
pub fn lanewise(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let mut cases = Vec::new();
    for ty in vector_types() {
        let (element, lanes) = (ty.element(), ty.lanes());
        let targets = [Int(1), Int(4), Int(8), Int(16), Int(32), Int(64), Float(Half), Float(BFloat), Float(Single)];
        let converting = targets.iter().flat_map(|to| conversions::between(element, to));
        for operation in operations(element).into_iter().chain(converting) {
            let is_packed = ty.bits() == 32 && lanes > 1 || ty == Float(Single).vector(2);
            if !is_packed && rng.u8(..3) != 0 {
                continue;
            }
            let mut rows = operation.sampled_rows(rng, 12 * lanes.min(8) as usize);
            rng.shuffle(&mut rows);
            cases.push(operation.case(Some(lanes), rng.bool(), &rows));
        }
    }
    // Operations on two types, such as `ldexp`, can come up twice under one name.
    cases.sort_by(|a, b| a.name.cmp(&b.name));
    cases.dedup_by(|a, b| a.name == b.name);
    cases
}

/// Shuffles, constant and variable indices, bitcasts, selects of whole vectors, and reductions.
pub fn vector_shapes(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let mut cases = Vec::new();
    for ty in &vector_types() {
        cases.extend([shuffles(rng, ty), indexing(rng, ty, true), indexing(rng, ty, false), whole_select(rng, ty)]);
        let elements = [1, 2, 4, 8, 16, 32, 64].map(Int).into_iter().chain([Half, Single, Double].map(Float));
        let fitting = elements.filter(|element| ty.bits() % element.bits() == 0 && ty.bits() / element.bits() <= 64);
        let others = fitting.map(|element| element.vector(ty.bits() / element.bits()));
        cases.extend(others.filter(|to| to != ty).map(|to| bitcast(rng, ty, &to)));
        cases.extend([bitcast(rng, ty, &Int(ty.bits())), bitcast(rng, &Int(ty.bits()), ty)]);
        cases.extend(reductions(rng, ty));
    }
    cases
}

fn rows(rng: &mut Rng, types: &[Type], results: impl Fn(&[Bits]) -> Vec<Bits>) -> Vec<Row> {
    (0..16).map(|_| sample::scalars(rng, types)).map(|inputs| Row::new(inputs.clone(), results(&inputs))).collect()
}

fn shuffles(rng: &mut Rng, ty: &Type) -> Case {
    let lanes = ty.lanes() as usize;
    let mut masks =
        vec![vec![0; lanes], (0..lanes).rev().collect(), (0..2 * lanes).collect(), (lanes / 2..lanes).collect()];
    masks.extend(
        [lanes, lanes, 1, lanes + 1].map(|length| (0..length).map(|_| rng.usize(..2 * lanes)).collect::<Vec<_>>()),
    );
    let mut kernel = Kernel::new(format!("shufflevector {}", ty.mangled()));
    let (a, b) = (kernel.input(ty), kernel.dirty_input(ty));
    for mask in &masks {
        let (length, indices) = (mask.len() as u32, join(mask.iter().map(|&index| Value::int(32, index))));
        let text = format!("shufflevector {a}, {b}, <{length} x i32> <{indices}>");
        let shuffled = kernel.emit(&ty.element().vector(length), text);
        kernel.exact(&format!("shuffle {mask:?}"), &shuffled);
    }
    kernel.finish(&rows(rng, &[ty.clone(), ty.clone()], |x| {
        masks.iter().flatten().map(|&index| x[index].clone()).collect()
    }))
}

fn indexing(rng: &mut Rng, ty: &Type, variable: bool) -> Case {
    let (lanes, index_type) = (ty.lanes() as usize, Int(*sample::pick(rng, &[7, 8, 32, 64])));
    let mut kernel = Kernel::new(format!("{} index {}", if variable { "variable" } else { "constant" }, ty.mangled()));
    let (vector, element, loaded) =
        (kernel.input(ty), kernel.dirty_input(ty.element()), kernel.dirty_input(&index_type));
    let indices = if variable { vec![None] } else { vec![Some(0), Some(lanes / 2), Some(lanes - 1)] };
    for index in &indices {
        let index = index.map_or(loaded.clone(), |index| Value::new(&index_type, index));
        let extracted = kernel.emit(ty.element(), format!("extractelement {vector}, {index}"));
        kernel.exact(&format!("extractelement at {index}"), &extracted);
        let inserted = kernel.emit(ty, format!("insertelement {vector}, {element}, {index}"));
        kernel.exact(&format!("insertelement at {index}"), &inserted);
    }
    let row = |number: usize| {
        let mut inputs = sample::scalars(rng, &[ty.clone(), ty.element().clone()]);
        let mut results = Vec::new();
        for index in indices.iter().map(|index| index.unwrap_or(number % lanes)) {
            results.push(inputs[index].clone());
            results.extend((0..lanes).map(|lane| inputs[if lane == index { lanes } else { lane }].clone()));
        }
        inputs.push((number % lanes).into());
        Row::new(inputs, results)
    };
    kernel.finish(&(0..64).map(row).collect::<Vec<_>>())
}

fn whole_select(rng: &mut Rng, ty: &Type) -> Case {
    let mut kernel = Kernel::new(format!("select whole {}", ty.mangled()));
    let (condition, loaded) = (kernel.dirty_input(&Int(1)), kernel.input(ty));
    let constant = sample::scalars(rng, std::slice::from_ref(ty));
    let chosen = kernel.emit(ty, format!("select {condition}, {loaded}, {}", Value::constant(ty, &constant)));
    kernel.exact("select", &chosen);
    kernel.finish(&rows(
        rng,
        &[Int(1), ty.clone()],
        |x| if small(&x[0]) == 1 { x[1..].to_vec() } else { constant.clone() },
    ))
}

/// The source goes through a `select`, so that the cast can't become a load of another type.
fn bitcast(rng: &mut Rng, from: &Type, to: &Type) -> Case {
    let mut kernel = Kernel::new(format!("bitcast {} to {}", from.mangled(), to.mangled()));
    let (condition, a, b) = (kernel.input(&Int(1)), kernel.dirty_input(from), kernel.input(from));
    let chosen = kernel.emit(from, format!("select {condition}, {a}, {b}"));
    let cast = kernel.cast("bitcast", &chosen, to);
    kernel.exact("bitcast", &cast);
    let lanes = from.lanes() as usize;
    kernel.finish(&rows(rng, &[Int(1), from.clone(), from.clone()], |x| {
        regroup(&x[1 + lanes * (1 - small(&x[0]))..][..lanes], from.element().bits(), to.element().bits())
    }))
}

pub(super) const INTEGER_REDUCTIONS: [&str; 9] = ["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"];

/// Each with the operation that is its step.
pub(super) const FLOAT_REDUCTIONS: [(&str, &str); 6] = [
    ("fadd", "fadd"),
    ("fmul", "fmul"),
    ("fmin", "minnum"),
    ("fmax", "maxnum"),
    ("fminimum", "minimum"),
    ("fmaximum", "maximum"),
];

fn reductions(rng: &mut Rng, ty: &Type) -> Vec<Case> {
    let (element, operations) = (ty.element(), operations(ty.element()));
    let names = match element {
        Float(_) => FLOAT_REDUCTIONS.to_vec(),
        _ => INTEGER_REDUCTIONS.map(|name| (name, name)).to_vec(),
    };
    let case = |(name, step): (&str, &str)| {
        let step = find(&operations, step);
        let types = if matches!(name, "fadd" | "fmul") { vec![element.clone(), ty.clone()] } else { vec![ty.clone()] };
        let mut kernel = Kernel::new(format!("reduce {name} {}", ty.mangled()));
        let operands: Vec<_> =
            types.iter().map(|ty| if rng.bool() { kernel.input(ty) } else { kernel.dirty_input(ty) }).collect();
        let reduced = kernel.call(element, &format!("llvm.vector.reduce.{name}.{}", ty.mangled()), &operands);
        kernel.result(name, &reduced, Leeway::Ulps(0));
        let row = |_| {
            let inputs = sample::scalars(rng, &types);
            // Where a step has two right results, the order of the steps would matter.
            let ambiguous =
                |pair: &[Bits]| step.alternative.as_ref().is_some_and(|alternative| alternative(pair).is_some());
            let fold = |total, next: &Bits| {
                Some([total, next.clone()])
                    .filter(|pair| !ambiguous(pair))
                    .and_then(|pair| (step.meaning)(&pair)?.pop())
            };
            let total = inputs[1..].iter().try_fold(inputs[0].clone(), fold)?;
            Some(Row::new(inputs, vec![total]))
        };
        kernel.finish(&(0..48).filter_map(row).collect::<Vec<_>>())
    };
    names.into_iter().map(case).collect()
}
