//! The intrinsics on memory that need the data layout, or whose operands a row of the catalogue can't state.

use lowerdeck_ir::{Access, Editor, Field, Inst, Op, Param, Ty, Value, Values};

use super::find;
use super::lanes::lane;
use super::special::{Outcome, WRONG_TYPES, alignment};
use crate::Context;

pub fn block(
    context: &Context,
    editor: &mut Editor,
    op: Op,
    call: Value,
    mut args: Values,
    params: &[Param],
) -> Outcome {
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

/// Each leaf of the pattern gets a fill of its own, by a row that is also given the stride.
pub fn fill_with_pattern(
    context: &Context,
    editor: &mut Editor,
    call: Value,
    args: &[Value],
    params: &[Param],
) -> Option<()> {
    let (&[to, ref leaves @ .., count, volatile], [target, pattern, _, _]) = (args, params) else { return None };
    let types = context.types();
    let space = editor.ty(to).space().filter(|_| editor.ty(to).is_pointer() && editor.ty(count).is_int())?;
    let is_volatile = editor.function.bits(volatile)? != 0;
    let stride = types.is_sized(pattern.ty).then(|| types.size(pattern.ty))?;
    let access = Access::aligned(target.align.unwrap_or(1).into()).at(stride).with(Field::VOLATILE, is_volatile.into());
    let (count, stride) = (editor.resize(count, Ty::I64, Op::ZEXT), editor.function.constant(Ty::I64, stride));
    let mut offsets = Vec::new();
    types.leaves(pattern.ty, &mut |offset, _| offsets.push(offset));
    for (offset, &leaf) in offsets.into_iter().zip(leaves) {
        let step = editor.function.constant(Ty::int(types.pointer_bits(space)), offset);
        let args = [editor.op(Op::PTRADD, editor.ty(to), &[to, step]), leaf, count, stride];
        let op = find(context, editor, "llvm.experimental.memset.pattern", &args, call)?;
        editor.emit(Inst::new(op, Ty::VOID).with_access(access.at(offset)), &args);
    }
    Some(())
}

/// The operands are a vector of pointers to elements, one more element, and a mask.
pub fn each_lane(context: &Context, editor: &mut Editor, name: &str, call: Value, args: [Value; 3]) -> Option<()> {
    let [pointers, step, mask] = args;
    let ty = editor.ty(pointers);
    if !ty.is_vector() || editor.ty(mask) != ty.with_element(Ty::I1) || !editor.ty(step).is_int() {
        return None;
    }
    let access = Access::aligned(context.types().align(editor.ty(step)));
    for n in 0..ty.lanes() {
        let args = [lane(editor, pointers, n), step, lane(editor, mask, n)];
        let op = find(context, editor, name, &args, call)?;
        editor.emit(Inst::new(op, Ty::VOID).with_access(access), &args);
    }
    Some(())
}

/// After the base, an array's operands are its depth and the index. A struct's first is the index.
pub fn member(
    context: &Context,
    editor: &mut Editor,
    call: Value,
    outer: Ty,
    is_in_array: bool,
    args: [Value; 3],
) -> Option<()> {
    let (types, [base, first, second]) = (context.types(), args);
    if !editor.ty(base).is_pointer() || editor.ty(call) != editor.ty(base) || !types.is_sized(outer) {
        return None;
    }
    let offset = if is_in_array {
        let inner = (0..editor.function.bits(first)?).try_fold(outer, |ty, _| Some(types.member(ty, 0)?.ty))?;
        types.size(inner).wrapping_mul(editor.ty(second).signed(editor.function.bits(second)?) as u64)
    } else {
        types.member(outer, editor.function.bits(first)?)?.offset
    };
    let address = editor.offset(base, types.bits(editor.ty(base)), offset);
    editor.function.replace(call, address);
    Some(())
}
