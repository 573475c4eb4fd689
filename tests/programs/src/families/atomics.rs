//! Atomic operations, alone on a thread's own memory and in contention.

use fastrand::Rng;
use num_traits::Zero;

use super::scratch::{SPACES, Space};
use crate::case::Leeway;
use crate::kernel::{Kernel, Row, THREADS, Value};
use crate::operation::find;
use crate::reference::float::Format::{BFloat, Double, Half, Single};
use crate::reference::{float_operations, integer_operations};
use crate::types::Type::{Float, Int};
use crate::types::{Bits, Type, ones, power};
use crate::{Case, sample};

const ORDERS: [&str; 5] = ["monotonic", "acquire", "release", "acq_rel", "seq_cst"];
const SCOPES: [&str; 4] = ["", "syncscope(\"device\") ", "syncscope(\"block\") ", "syncscope(\"singlethread\") "];

/// Every `atomicrmw`, `cmpxchg`, and atomic loads and stores, up to 64 bits, in every order, scope and address space.
pub fn atomics(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let floats = [Half, BFloat, Single, Double]
        .map(Float)
        .into_iter()
        .chain([Half, BFloat, Single].map(|one| Float(one).vector(2)));
    let mut cases: Vec<_> =
        [8, 16, 32, 64].map(Int).into_iter().chain(floats).flat_map(|ty| on_type(rng, &ty)).collect();
    for ty in [Int(8), Int(16), Int(32), Int(64), Float(Half), Float(BFloat), Float(Single), Float(Double)] {
        let names: &[&str] = if let Float(_) = ty { &["fadd", "fmax"] } else { &["add", "xor", "umin", "max"] };
        cases.extend(names.iter().flat_map(|name| [1, 3].map(|space| contended(rng, name, &ty, space))));
    }
    cases.extend(["fadd", "fsub"].iter().flat_map(|name| SPACES.map(|space| tiny_sums(name, space))));
    cases.extend(["add", "cmpxchg"].map(|name| on_the_stack(rng, name)));
    cases
}

/// The same on `i128`, which GPUs have from sm_90 on.
pub fn wide_atomics(seed: u64) -> Vec<Case> {
    on_type(&mut Rng::with_seed(seed), &Int(128))
}

fn on_type(rng: &mut Rng, ty: &Type) -> Vec<Case> {
    let names = match ty {
        Int(_) => "cmpxchg store xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat",
        Float(_) => "store xchg fadd fsub fmax fmin fmaximum fminimum",
        _ => "fadd fsub fmax fmin",
    };
    names.split(' ').flat_map(|name| SPACES.map(|space| uncontended(rng, name, ty, space))).collect()
}

/// What an operation leaves in memory, given what was there and the operand.
type Update = Box<dyn Fn(&Bits, &Bits) -> Bits>;

fn update(name: &str, ty: &Type) -> Update {
    let all = ones(ty.bits());
    let plain = match name {
        "xchg" | "store" | "cmpxchg" => return Box::new(|_, operand| operand.clone()),
        "nand" => return Box::new(move |old, operand| old & operand ^ &all),
        "uinc_wrap" => return Box::new(|old, operand| if old >= operand { Bits::ZERO } else { old + 1_u32 }),
        "udec_wrap" => {
            return Box::new(|old, operand| if old.is_zero() || old > operand { operand.clone() } else { old - 1_u32 });
        }
        "usub_cond" => return Box::new(|old, operand| if old >= operand { old - operand } else { old.clone() }),
        "usub_sat" => "usub.sat",
        "max" => "smax",
        "min" => "smin",
        "fmax" => "maxnum",
        "fmin" => "minnum",
        "fmaximum" | "fminimum" => &name[1..],
        _ => name,
    }
    .to_owned();
    let operations =
        if let &Float(format) = ty { float_operations::exact(format) } else { integer_operations::all(ty.bits()) };
    Box::new(move |old, operand| {
        (find(&operations, &plain).meaning)(&[old.clone(), operand.clone()]).expect("it is total").remove(0)
    })
}

/// Floats stay finite, so that a chain of updates never meets a NaN.
fn operand(rng: &mut Rng, ty: &Type) -> Bits {
    if let &Float(format) = ty { sample::moderate(rng, format, 3) } else { sample::scalar(rng, ty) }
}

/// A chain of operations on one of four neighbouring values. Global memory gets every order with every scope.
fn uncontended(rng: &mut Rng, name: &str, ty: &Type, space: Space) -> Case {
    let (element, lanes, align) = (ty.element(), ty.lanes() as usize, ty.bytes());
    let area = element.vector(4 * ty.lanes());
    let mut kernel = Kernel::new(format!("atomic {name} {} {}", ty.mangled(), space.name()));
    let (memory, slot) = (kernel.scratch_input(space, &area), kernel.input(&Int(32)));
    let place = kernel.emit(&memory.ty, format!("getelementptr {ty}, {memory}, {slot}"));
    let mut steps: Vec<_> = ORDERS.iter().flat_map(|&order| SCOPES.map(|scope| (order, scope))).collect();
    rng.shuffle(&mut steps);
    steps.truncate(if space == Space::Global { 20 } else { 4 });
    for &(order, scope) in &steps {
        let (label, value) = (format!("what {name} {scope}{order} found"), kernel.dirty_input(ty));
        let [reading, writing] = match order {
            "acquire" => ["acquire", "monotonic"],
            "release" => ["monotonic", "release"],
            "acq_rel" => ["acquire", "release"],
            _ => [order; 2],
        };
        let volatile = if rng.u8(..4) == 0 { "volatile " } else { "" };
        let old = if name == "cmpxchg" {
            let expected = kernel.dirty_input(ty);
            let text =
                format!("cmpxchg {volatile}{place}, {expected}, {value} {scope}{order} {reading}, align {align}");
            let pair = kernel.emit(&Type::Struct(vec![ty.clone(), Int(1)]), text);
            let swapped = kernel.emit(&Int(1), format!("extractvalue {pair}, 1"));
            kernel.exact("whether it swapped", &swapped);
            kernel.emit(ty, format!("extractvalue {pair}, 0"))
        } else if name == "store" {
            let old = kernel.emit(ty, format!("load atomic {volatile}{ty}, {place} {scope}{reading}, align {align}"));
            if order != "monotonic" {
                kernel.line(format!("fence {scope}{order}"));
            }
            kernel.line(format!("store atomic {volatile}{value}, {place} {scope}{writing}, align {align}"));
            old
        } else {
            kernel.emit(ty, format!("atomicrmw {volatile}{name} {place}, {value} {scope}{order}, align {align}"))
        };
        kernel.exact(&label, &old);
    }
    kernel.memory_result("the memory", &area, &memory);
    let update = update(name, element);
    let row = |number: usize| {
        let mut memory: Vec<_> = (0..4 * lanes).map(|_| operand(rng, element)).collect();
        let mut row = Row::new([&memory[..], &[(number % 4).into()]].concat(), Vec::new());
        for index in steps.iter().flat_map(|_| number % 4 * lanes..(number % 4 + 1) * lanes) {
            let old = memory[index].clone();
            let value = if matches!(ty, Int(_)) && rng.u8(..8) == 0 { old.clone() } else { operand(rng, element) };
            memory[index] = update(&old, &value);
            row.inputs.push(value);
            if name == "cmpxchg" {
                let expected = if rng.bool() { old.clone() } else { operand(rng, element) };
                if expected != old {
                    memory[index] = old.clone();
                }
                row.results.push((expected == old).into());
                row.inputs.push(expected);
            }
            row.results.push(old);
        }
        row.results.extend(memory);
        row
    };
    kernel.finish(&(0..16).map(row).collect::<Vec<_>>())
}

/// Sums of `float` in which a denormal can show, and those on the other side of the bound where it can't.
fn tiny_sums(name: &str, space: Space) -> Case {
    let ty = &Float(Single);
    let mut kernel = Kernel::new(format!("atomic {name} tiny {}", space.name()));
    let memory = kernel.scratch(space, ty.bytes());
    let mut values = sample::edges(ty);
    for exponent in [-125, -104, -103, -102, -101, -100] {
        let round = Single.of_f64(2_f64.powi(exponent));
        let near = [&round - 1_u32, &round + 1_u32, round];
        values.extend(near.iter().flat_map(|bits| [bits.clone(), bits | Single.sign()]));
    }
    values.push(power(Single.fraction() - 1) + 1_u32);
    let pairs = sample::product(&[values.clone(), values]);

    // A kernel with scratch memory has one block, so each thread takes many pairs.
    let rounds = pairs.len().div_ceil(THREADS);
    for _ in 0..rounds {
        let [old, operand] = [(); 2].map(|()| kernel.input(ty));
        kernel.line(format!("store {old}, {memory}, align 4"));
        let found = kernel.emit(ty, format!("atomicrmw {name} {memory}, {operand} monotonic, align 4"));
        kernel.exact("what it found", &found);
        let sum = kernel.load(ty, &memory, 4);
        kernel.result("the sum", &sum, Leeway::Ulps(0));
    }
    let update = update(name, ty);
    let row = |thread: usize| {
        let own = || pairs.iter().cycle().skip(thread * rounds).take(rounds);
        let results = own().flat_map(|pair| [pair[0].clone(), update(&pair[0], &pair[1])]);
        Row::new(own().flatten().cloned().collect(), results.collect())
    };
    kernel.finish(&(0..THREADS).map(row).collect::<Vec<_>>())
}

/// An update through a generic address that is on the stack in odd threads, where no atomic instruction works.
fn on_the_stack(rng: &mut Rng, name: &str) -> Case {
    let ty = &Int(32);
    let pointer = &Type::Pointer(0);
    let mut kernel = Kernel::new(format!("atomic {name} on the stack"));
    let [odd, even] = [Space::Local, Space::Global].map(|space| {
        let memory = kernel.scratch(space, ty.bytes());
        kernel.cast("addrspacecast", &memory, pointer)
    });
    let is_odd = kernel.emit(&Int(1), "trunc i32 %thread to i1");
    let place = kernel.emit(pointer, format!("select {is_odd}, {odd}, {even}"));
    let [old, operand] = [(); 2].map(|()| kernel.input(ty));
    kernel.line(format!("store {old}, {place}, align 4"));
    if name == "cmpxchg" {
        kernel.line(format!("cmpxchg {place}, {old}, {operand} seq_cst seq_cst"));
    } else {
        kernel.line(format!("atomicrmw {name} {place}, {operand} seq_cst"));
    }
    kernel.memory_result("the memory", ty, &place);
    let update = update(name, ty);
    let row = |_| {
        let inputs = vec![sample::scalar(rng, ty), sample::scalar(rng, ty)];
        let results = vec![update(&inputs[0], &inputs[1])];
        Row::new(inputs, results)
    };
    kernel.finish(&(0..16).map(row).collect::<Vec<_>>())
}

/// A whole block updates four neighbouring values, with operands for which the order can't matter.
fn contended(rng: &mut Rng, name: &str, ty: &Type, space: u32) -> Case {
    let (pointer, align) = (Type::Pointer(space), ty.bytes());
    let mut kernel = Kernel::new(format!("atomic {name} {} contended {}", ty.mangled(), pointer.mangled()));
    let variable = format!("@{}_values", kernel.name);
    kernel.globals += &format!("{variable} = internal addrspace({space}) global [4 x {ty}] undef, align 8\n");
    let (value, slot) = (kernel.dirty_input(ty), kernel.emit(&Int(32), "and i32 %thread, 3"));
    let place = kernel.emit(&pointer, format!("getelementptr {ty}, {pointer} {variable}, {slot}"));
    let mut random =
        || if let &Float(format) = ty { format.of_f64(rng.i8(1..8).into()) } else { sample::uniform(rng, ty.bits()) };
    let initial = random();
    kernel.line(format!(
        "store atomic {}, {place} monotonic, align {align}",
        Value::constant(ty, std::slice::from_ref(&initial))
    ));
    kernel.call(&Type::Void, "llvm.nvvm.barrier0", &[]);
    kernel.emit(ty, format!("atomicrmw {name} {place}, {value} monotonic, align {align}"));
    kernel.call(&Type::Void, "llvm.nvvm.barrier0", &[]);
    let total = kernel.load(ty, &place, align);
    kernel.exact("the total", &total);
    let (values, update): (Vec<_>, _) = ((0..THREADS).map(|_| random()).collect(), update(name, ty));
    let total =
        |thread: usize| values[thread % 4..].iter().step_by(4).fold(initial.clone(), |old, value| update(&old, value));
    kernel.finish(
        &(0..THREADS).map(|thread| Row::new(vec![values[thread].clone()], vec![total(thread)])).collect::<Vec<_>>(),
    )
}
