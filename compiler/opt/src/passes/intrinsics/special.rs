//! The intrinsics that the passes themselves must understand, or that a row of the catalogue can't state.

use lowerdeck_ir::{Access, Definition, Editor, Flags, Inst, Op, Param, Ty, Value, Values, Variable};

use super::constants::{is_manifest_constant, object_size};
use super::lanes::{self, Movement};
use super::matrices::{self, Matrix};
use super::memory::{block, each_lane, fill_with_pattern, member};
use super::{become_op, find};
use crate::Context;
use crate::analysis::linear::strip_offsets_and_cast;

pub type Outcome = Result<(), &'static str>;

const MOST_CASTS: usize = 16;
pub const WRONG_TYPES: &str = "does not take or give these types";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Special {
    /// A question about the target, such as `__nvvm_reflect`.
    Query,
    Assume,
    Lifetime(Op),
    /// It gives its first operand, and the rest are hints.
    Identity,
    /// An operation on the first operand. A second one, if set, makes a result poison and gives the operation this flag.
    Unary(Op, Flags),
    IsConstant,
    ObjectSize,
    Block(Op),
    VaStart,
    /// Before LLVM 22 the operand at this place was the alignment.
    Scattered(&'static str, usize),
    /// The masked operation of this name, whose mask is cut to a length.
    Predicated(&'static str),
    /// The row of this name takes one lane, and the lanes go in order.
    EachLane(&'static str),
    Pattern,
    /// A `getelementptr` that a debugger's types describe.
    Member {
        is_in_array: bool,
    },
    Lanes(Movement),
    Matrix(Matrix),
}

pub fn named(name: &[u8]) -> Option<Special> {
    let name = name.strip_prefix(b"llvm.")?;
    Some(match name.strip_prefix(b"experimental.").unwrap_or(name) {
        b"memcpy" | b"memcpy.inline" => Special::Block(Op::MEMCPY),
        b"memmove" => Special::Block(Op::MEMMOVE),
        b"memset" | b"memset.inline" => Special::Block(Op::MEMSET),
        b"assume" => Special::Assume,
        b"lifetime.start" => Special::Lifetime(Op::LIFETIME_START),
        b"lifetime.end" => Special::Lifetime(Op::LIFETIME_END),
        b"expect" | b"expect.with.probability" | b"ptr.annotation" | b"protected.field.ptr" => Special::Identity,
        b"preserve.union.access.index" | b"preserve.static.offset" => Special::Identity,
        b"abs" => Special::Unary(Op::ABS, Flags::NSW),
        b"ctlz" => Special::Unary(Op::CTLZ, Flags::empty()),
        b"cttz" => Special::Unary(Op::CTTZ, Flags::empty()),
        b"is.constant" => Special::IsConstant,
        b"objectsize" => Special::ObjectSize,
        b"va_start" => Special::VaStart,
        b"masked.gather" => Special::Scattered("llvm.masked.gather", 1),
        b"masked.scatter" => Special::Scattered("llvm.masked.scatter", 2),
        b"vp.gather" => Special::Predicated("llvm.masked.gather"),
        b"vp.scatter" => Special::Predicated("llvm.masked.scatter"),
        b"vector.histogram.add" => Special::EachLane("llvm.experimental.vector.histogram.add"),
        b"vector.histogram.uadd.sat" => Special::EachLane("llvm.experimental.vector.histogram.uadd.sat"),
        b"vector.histogram.umax" => Special::EachLane("llvm.experimental.vector.histogram.umax"),
        b"vector.histogram.umin" => Special::EachLane("llvm.experimental.vector.histogram.umin"),
        b"memset.pattern" => Special::Pattern,
        b"preserve.array.access.index" => Special::Member { is_in_array: true },
        b"preserve.struct.access.index" => Special::Member { is_in_array: false },
        other => return Movement::named(other).map(Special::Lanes).or(Matrix::named(other).map(Special::Matrix)),
    })
}

pub fn lower(special: Special, context: &Context, editor: &mut Editor, call: Value, params: &[Param]) -> Outcome {
    let mut args: Values = editor.function.args(call)[1..].into();
    match (special, &args[..]) {
        (Special::Query, &[question]) => answer(context, editor, call, question),
        (Special::Assume, &[condition]) if editor.ty(condition) == Ty::I1 && editor.ty(call) == Ty::VOID => {
            // Below level 2 nothing would use it, and it would keep its condition alive.
            if context.level >= 2 {
                let holds = editor.function.constant(Ty::I1, 1);
                editor.emit(Inst::assume(Op::EQ), &[condition, holds]);
            }
            Ok(())
        }
        (Special::Identity, &[value, ..])
            if editor.ty(value) == editor.ty(call) && editor.function.result_count(call) == 1 =>
        {
            editor.function.replace(call, value);
            Ok(())
        }
        (Special::Unary(op, flag), &[value, is_poison])
            if editor.ty(value) == editor.ty(call)
                && editor.ty(value).element().is_int()
                && editor.ty(is_poison) == Ty::I1 =>
        {
            let is_poison = editor.function.bits(is_poison).ok_or("needs a constant where it is given a variable")?;
            let result = editor.emit(
                Inst::new(op, editor.ty(value)).with_flags(if is_poison != 0 { flag } else { Flags::empty() }),
                &[value],
            );
            editor.function.replace(call, result);
            Ok(())
        }
        (Special::IsConstant, _) if editor.ty(call) == Ty::I1 => {
            let is_constant = args.iter().all(|&arg| is_manifest_constant(editor.function, arg));
            let answer = editor.function.constant(Ty::I1, is_constant.into());
            editor.function.replace(call, answer);
            Ok(())
        }
        (Special::ObjectSize, &[pointer, least, ref rest @ ..]) => {
            let ty = editor.ty(call);
            if !editor.ty(pointer).is_pointer() || ty.word_bits().is_none() {
                return Err(WRONG_TYPES);
            }
            let is_set = |flag: Value| editor.function.bits(flag).map(|bits| bits != 0).ok_or("needs constant flags");
            let unknown = if is_set(least)? { 0 } else { u64::MAX };
            let null_is_unknown = rest.first().map_or(Ok(false), |&flag| is_set(flag))?;
            let size =
                object_size(context, editor.function, pointer, null_is_unknown).filter(|&size| size <= ty.mask());
            let answer = editor.function.constant(ty, size.unwrap_or(unknown));
            editor.function.replace(call, answer);
            Ok(())
        }
        (Special::Block(op), _) => block(context, editor, op, call, args, params),
        (Special::VaStart, &[list]) if editor.ty(list).is_pointer() && editor.ty(call) == Ty::VOID => {
            editor.op(Op::VA_START, Ty::VOID, &[list]);
            Ok(())
        }
        (Special::Scattered(name, place), _) => {
            let stated = (args.len() == 4).then(|| args.remove(place));
            let op = find(context, editor, name, &args, call).ok_or(WRONG_TYPES)?;
            become_op(context, editor, op, args, call, params)?;
            if let Some(stated) = stated {
                let access = alignment(editor, stated)?;
                editor.function[call].set_access(access);
            }
            Ok(())
        }
        (Special::Predicated(name), &[.., mask, length]) => {
            args.truncate(args.len() - 2);
            args.push(lanes::cut_mask(editor, mask, length).ok_or(WRONG_TYPES)?);
            if editor.ty(call) != Ty::VOID {
                args.push(editor.function.undef(editor.ty(call)));
            }
            let op = find(context, editor, name, &args, call).ok_or(WRONG_TYPES)?;
            become_op(context, editor, op, args, call, params)
        }
        (Special::EachLane(name), &[pointers, step, mask]) => {
            each_lane(context, editor, name, call, [pointers, step, mask]).ok_or(WRONG_TYPES)
        }
        (Special::Pattern, _) => fill_with_pattern(context, editor, call, &args, params).ok_or(WRONG_TYPES),
        (Special::Member { is_in_array }, &[base, first, second]) => {
            let outer = params[0].element_type.ok_or("needs an `elementtype` on its pointer")?;
            member(context, editor, call, outer, is_in_array, [base, first, second]).ok_or(WRONG_TYPES)
        }
        (Special::Lanes(movement), _) => lanes::lower(movement, editor, call, &args).ok_or(WRONG_TYPES),
        (Special::Matrix(matrix), _) => {
            matrices::lower(matrix, context, editor, call, &args, params).ok_or(WRONG_TYPES)
        }
        _ => Err(WRONG_TYPES),
    }
}

/// Says whether the marker is for the whole of an alloca. Before LLVM 22 its first operand was a size.
pub fn lifetime(editor: &mut Editor, op: Op, call: Value) -> Result<bool, &'static str> {
    let function = &*editor.function;
    let (size, pointer) = match function.args(call)[1..] {
        [pointer] => (None, pointer),
        [size, pointer] if function[size].ty == Ty::I64 => (Some(size), pointer),
        _ => return Err(WRONG_TYPES),
    };
    if !function[pointer].ty.is_pointer() || function[call].ty != Ty::VOID {
        return Err(WRONG_TYPES);
    }
    let (alloca, offset) = strip_offsets_and_cast(function, pointer);
    let covers = |length: u64| size.is_none_or(|size| function.bits(size).is_some_and(|size| size >= length));
    let is_whole = offset == 0 && function.fixed_size(alloca).is_some_and(covers);
    if is_whole {
        editor.op(op, Ty::VOID, &[alloca]);
    }
    Ok(is_whole)
}

pub fn alignment(editor: &Editor, stated: Value) -> Result<Access, &'static str> {
    let bytes = editor.function.bits(stated).map(|bytes| bytes.max(1)).filter(|bytes| bytes.is_power_of_two());
    bytes.map(Access::aligned).ok_or("needs a constant power of two as its alignment")
}

fn answer(context: &Context, editor: &mut Editor, call: Value, mut question: Value) -> Outcome {
    let (ty, function) = (editor.ty(call), &mut *editor.function);
    // Old front ends reach the string through a cast, which may be a call of an intrinsic.
    for _ in 0..MOST_CASTS {
        if let [inner] = *function.args(question)
            && !matches!(function[question].op, Op::PHI | Op::LOAD)
        {
            question = function.resolve(inner);
        }
    }
    let variable = (function[question].op == Op::GLOBAL)
        .then(|| &context.module.globals[function[question].global() as usize].definition);
    let Some(Definition::Variable(Variable { initializer: Some(text), .. })) = variable else {
        return Err("must be given a constant string");
    };
    if !ty.is_int() || ty.bits() > 64 {
        return Err(WRONG_TYPES);
    }
    let known = context.answers.iter().rfind(|(name, _)| name.as_bytes() == text.bytes);
    let answer = function.constant(ty, known.map_or(0, |known| known.1 as u64));
    function.replace(call, answer);
    Ok(())
}
