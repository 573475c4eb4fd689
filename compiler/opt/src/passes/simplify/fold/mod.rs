//! Constant folding: the result of an operation whose operands are all constants.

mod floats;
mod integers;

use lowerdeck_ir::{Address, Definition, Function, Inst, Op, Traits, Ty, Types, Value, Values};
use smallvec::SmallVec;

use crate::Context;
use crate::analysis::linear::strip_offsets_and_cast;

/// A scalar constant of at most 128 bits. The legalizer evaluates wider ones, half by half.
#[derive(Clone, Copy)]
struct Scalar {
    ty: Ty,
    bits: u128,
}

/// Vectors with more lanes are left to the legalizer.
const MOST_LANES: u32 = 64;

#[inline]
pub fn evaluate(function: &mut Function, types: &Types, value: Value) -> Option<Value> {
    let args = function.args(value);
    if args.is_empty() || !args.iter().all(|&arg| function[arg].op.is_constant()) {
        return None;
    }
    evaluate_on_constants(function, types, value)
}

fn evaluate_on_constants(function: &mut Function, types: &Types, value: Value) -> Option<Value> {
    let Inst { op, ty, .. } = function[value];
    let args = Values::from(function.args(value));
    let is_undefined = function[args[0]].op == Op::UNDEF;
    match op {
        Op::BUILD => Some(function.make(Inst::new(Op::VECTOR_CONSTANT, ty), &args)),
        // Each bit of the result is one of the operand's, so it too may be anything.
        Op::BITCAST | Op::TRUNC | Op::PTRTOINT
            if is_undefined && types.bits(ty) <= types.bits(function[args[0]].ty) =>
        {
            Some(function.undef(ty))
        }
        Op::INTTOPTR if is_undefined => Some(function.undef(ty)),
        _ if function.result_count(value) != 1 => None,
        _ if !ty.is_vector() => {
            let operands: Option<SmallVec<[_; 3]>> = args.iter().map(|&arg| scalar(function, arg)).collect();
            let bits = apply(op, ty, &operands?, types)?;
            Some(constant(function, types, ty, bits))
        }
        _ if ty.lanes() <= MOST_LANES && args.iter().all(|&arg| function[arg].ty.lanes() == ty.lanes()) => {
            let lane = |n: usize| {
                let of = |&arg: &Value| scalar(function, *function.args(arg).get(n)?);
                apply(op, ty.element(), &args.iter().map(of).collect::<Option<SmallVec<[_; 3]>>>()?, types)
            };
            let results: Vec<_> = (0..ty.lanes() as usize).map(lane).collect::<Option<_>>()?;
            let lanes: Values = results.into_iter().map(|bits| constant(function, types, ty.element(), bits)).collect();
            Some(function.make(Inst::new(Op::VECTOR_CONSTANT, ty), &lanes))
        }
        _ => None,
    }
}

/// `undef` may be any value, and is taken to be 0.
fn scalar(function: &Function, value: Value) -> Option<Scalar> {
    let inst = &function[value];
    let bits = match inst.op {
        _ if inst.ty.bits() > u128::BITS || inst.ty.is_vector() => return None,
        Op::CONSTANT => inst.bits().into(),
        Op::WIDE_CONSTANT => {
            function.wide(value).iter().rfold(0, |high: u128, &word| high.unbounded_shl(u64::BITS) | u128::from(word))
        }
        Op::UNDEF => 0,
        _ => return None,
    };
    Some(Scalar { ty: inst.ty, bits })
}

fn constant(function: &mut Function, types: &Types, ty: Ty, bits: u128) -> Value {
    let bits = bits & integers::mask(types.bits(ty));
    if ty.bits() <= u64::BITS {
        return function.constant(ty, bits as u64);
    }
    function.wide_constant(ty, &[bits as u64, (bits >> u64::BITS) as u64])
}

fn apply(op: Op, ty: Ty, operands: &[Scalar], types: &Types) -> Option<u128> {
    let first = operands[0];
    match op {
        _ if ty.bits() > u128::BITS => None,
        Op::BITCAST | Op::FREEZE | Op::PTRTOINT | Op::INTTOPTR => Some(first.bits),
        _ if first.ty.is_float() || ty.is_float() || op.is(Traits::FAST_MATH) => floats::apply(op, ty, operands),
        _ => integers::apply(op, types.bits(first.ty), operands),
    }
}

pub enum Loaded {
    Value(Value),
    Address(Address),
}

/// What a load gives, if it reads a variable that is constant and whose initialiser is final.
pub fn load_constant(function: &mut Function, context: &Context, load: Value) -> Option<Loaded> {
    let (object, offset) = strip_offsets_and_cast(function, function.arg(load, 0));
    let global =
        (function[object].op == Op::GLOBAL).then(|| &context.module.globals[function[object].global() as usize])?;
    let Definition::Variable(variable) = &global.definition else { return None };
    let is_final = variable.is_constant && !variable.is_externally_initialized && !global.is_interposable();
    let image = variable.initializer.as_ref().filter(|image| is_final && !image.is_undefined)?;
    let (types, ty) = (context.types(), function[load].ty);
    let start = u64::try_from(offset).ok()?;
    let end = start.checked_add(types.store_size(ty)).filter(|&end| end <= types.size(variable.ty))?;
    let later = &image.relocations[image.relocations.partition_point(|it| it.offset + u64::from(it.size) <= start)..];
    if let Some(relocation) = later.first().filter(|it| it.offset < end) {
        let address = relocation.address;
        let is_whole =
            relocation.offset == start && u64::from(relocation.size) == end - start && ty == Ty::pointer(address.space);
        return is_whole.then_some(Loaded::Address(address));
    }
    let size = types.store_size(ty.element());
    if ty.element().bits() > u128::BITS
        || ty.lanes() > MOST_LANES
        || (ty.is_vector() && u64::from(types.bits(ty.element())) != 8 * size)
    {
        return None;
    }
    let read = |lane: u32| {
        let byte = |n: u64| image.bytes.get((start + u64::from(lane) * size + n) as usize).copied().unwrap_or(0);
        let bits = (0..size).rev().fold(0, |high: u128, n| high << u8::BITS | u128::from(byte(n)));
        constant(function, types, ty.element(), bits)
    };
    let lanes: Values = (0..ty.lanes()).map(read).collect();
    Some(Loaded::Value(if ty.is_vector() {
        function.make(Inst::new(Op::VECTOR_CONSTANT, ty), &lanes)
    } else {
        lanes[0]
    }))
}
