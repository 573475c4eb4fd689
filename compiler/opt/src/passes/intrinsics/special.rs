//! The intrinsics that the passes themselves must understand, or that a row of the catalogue can't state.

use lowerdeck_ir::{Access, Definition, Editor, Field, Flags, Inst, Op, Param, Ty, Value, Values, Variable};

use super::constants::{is_manifest_constant, object_size};
use super::{become_op, find};
use crate::Context;
use crate::analysis::linear::strip_offsets_and_cast;

type Outcome = Result<(), &'static str>;

const MOST_CASTS: usize = 16;
const WRONG_TYPES: &str = "does not take or give these types";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Special {
    /// A question about the target, such as `__nvvm_reflect`.
    Query,
    Assume,
    Lifetime(Op),
    /// It gives its first operand, and the rest are hints.
    Expect,
    /// An operation on the first operand. A second one, if set, makes a result poison and gives the operation this flag.
    Unary(Op, Flags),
    IsConstant,
    ObjectSize,
    Block(Op),
    VaStart,
    /// Before LLVM 22 the operand at this place was the alignment.
    Scattered(&'static str, usize),
    Extract,
    Insert,
    Splice,
    Interleave,
    Deinterleave,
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
        b"expect" | b"expect.with.probability" => Special::Expect,
        b"abs" => Special::Unary(Op::ABS, Flags::NSW),
        b"ctlz" => Special::Unary(Op::CTLZ, Flags::empty()),
        b"cttz" => Special::Unary(Op::CTTZ, Flags::empty()),
        b"is.constant" => Special::IsConstant,
        b"objectsize" => Special::ObjectSize,
        b"va_start" => Special::VaStart,
        b"masked.gather" => Special::Scattered("llvm.masked.gather", 1),
        b"masked.scatter" => Special::Scattered("llvm.masked.scatter", 2),
        b"vector.extract" => Special::Extract,
        b"vector.insert" => Special::Insert,
        b"vector.splice" => Special::Splice,
        b"vector.interleave2" => Special::Interleave,
        b"vector.deinterleave2" => Special::Deinterleave,
        _ => return None,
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
        (Special::Expect, &[value, _, ..])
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
        _ => rearrange(special, editor, call, &args).ok_or(WRONG_TYPES),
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

fn alignment(editor: &Editor, stated: Value) -> Result<Access, &'static str> {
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

fn block(context: &Context, editor: &mut Editor, op: Op, call: Value, mut args: Values, params: &[Param]) -> Outcome {
    let align = |n: usize| params.get(n).and_then(|param| param.align).unwrap_or(1).trailing_zeros();
    let mut access = Access::default().with(Field::ALIGN, align(0)).with(Field::SOURCE_ALIGN, align(1));
    // Before LLVM 7 one alignment stood before the last operand.
    if args.len() == 5 {
        let both = alignment(editor, args.remove(3))?;
        access = both.with(Field::SOURCE_ALIGN, both.get(Field::ALIGN));
    }
    let &[to, from, size, volatile] = &args[..] else { return Err(WRONG_TYPES) };
    let source_fits = if op == Op::MEMSET { editor.ty(from) == Ty::I8 } else { editor.ty(from).is_pointer() };
    if !editor.ty(to).is_pointer() || !source_fits || !editor.ty(size).is_int() || editor.ty(call) != Ty::VOID {
        return Err(WRONG_TYPES);
    }
    let volatile = editor.function.bits(volatile).filter(|_| editor.ty(volatile) == Ty::I1);
    let volatile = volatile.ok_or("needs a constant `i1` to say whether it is volatile")?;
    let widest = Ty::int(context.module.types.pointer_bits(0));
    let size = editor.resize(size, if editor.ty(size).bits() <= 32 { Ty::I32 } else { widest }, Op::ZEXT);
    editor.emit(Inst::new(op, Ty::VOID).with_access(access.with(Field::VOLATILE, volatile as u32)), &[to, from, size]);
    Ok(())
}

/// The intrinsics that are shuffles with a computed mask.
fn rearrange(special: Special, editor: &mut Editor, call: Value, args: &[Value]) -> Option<()> {
    let (&first, result, count) = (args.first()?, editor.ty(call), editor.function.result_count(call));
    let (ty, lanes) = (editor.ty(first), editor.ty(first).lanes());
    let is_like = |other: Ty| other.is_vector() && ty.is_vector() && other.element() == ty.element();
    let last = *args.last()?;
    let index = editor
        .function
        .bits(last)
        .map(|bits| editor.ty(last).signed(bits))
        .filter(|index| index.unsigned_abs() <= lanes.into());
    let value =
        match (special, args) {
            _ if !is_like(result) || count != 1 + usize::from(special == Special::Deinterleave) => return None,
            (Special::Extract, [_, _]) => {
                let start = u32::try_from(index?).ok()?;
                shuffle(editor, result, [first, first], |n| start + n)
            }
            (Special::Insert, &[_, part, _]) if result == ty && is_like(editor.ty(part)) => {
                let (start, length) = (u32::try_from(index?).ok()?, editor.ty(part).lanes());
                let widened = shuffle(editor, ty, [part, part], |n| n % length);
                shuffle(editor, ty, [first, widened], |n| {
                    if n.wrapping_sub(start) < length { lanes + n - start } else { n }
                })
            }
            (Special::Splice, &[_, second, _]) if result == ty && editor.ty(second) == ty => {
                let start = index?.rem_euclid(lanes.into()) as u32;
                shuffle(editor, ty, [first, second], |n| start + n)
            }
            (Special::Interleave, &[_, second]) if editor.ty(second) == ty && result.lanes() == 2 * lanes => {
                shuffle(editor, result, [first, second], |n| n / 2 + n % 2 * lanes)
            }
            (Special::Deinterleave, [_]) if 2 * result.lanes() == lanes && editor.ty(call.result(1)) == result => {
                let odd = shuffle(editor, result, [first, first], |n| 2 * n + 1);
                editor.function.replace(call.result(1), odd);
                shuffle(editor, result, [first, first], |n| 2 * n)
            }
            _ => return None,
        };
    editor.function.replace(call, value);
    Some(())
}

fn shuffle(editor: &mut Editor, ty: Ty, [a, b]: [Value; 2], pick: impl Fn(u32) -> u32) -> Value {
    let lanes: Values = (0..ty.lanes()).map(|n| editor.function.constant(Ty::I32, pick(n).into())).collect();
    let mask = editor.function.make(Inst::new(Op::VECTOR_CONSTANT, ty.with_element(Ty::I32)), &lanes);
    editor.op(Op::SHUFFLE, ty, &[a, b, mask])
}
