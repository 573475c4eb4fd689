//! Turns each call of an intrinsic into the operation that the rules' catalogue has for its name and types, and answers
//! the questions that the function asks the compiler.
//!
//! It needs the form that a reader leaves, and leaves the resolved form.

mod constants;
mod lanes;
mod matrices;
mod memory;
mod special;

use lowerdeck_ir::{
    ANY_SIGNATURE, Access, Body, Definition, Editor, Error, Field, GlobalId, Op, OperandKind, Param, Result, Traits,
    Ty, Value, Values, blocks_with, try_edit,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::markers::drop_all;
use crate::Context;
use crate::work::Work;
use special::Special;

/// What each function that has been called turned out to be.
#[derive(Default)]
pub struct Known(FxHashMap<GlobalId, Callee>);

#[derive(Clone)]
enum Callee {
    Ordinary,
    Special(Special),
    /// The one row for its name, or for the start of it, takes any call.
    Any(Op),
    /// The operations that its name may mean, the longest name first. A C function may also be none of them.
    Catalogued {
        ops: SmallVec<[Op; 2]>,
        is_optional: bool,
    },
}

pub fn run(work: &mut Work) -> Result<bool> {
    let context = work.context;
    let Body { function, calls, call_args, .. } = &mut *work.body;
    let mut has_stray_lifetime = false;
    try_edit(function, blocks_with(function, |inst| inst.op == Op::CALL), |editor, value| {
        let inst = editor.function[value];
        let Some(id) = editor.function.callee(value) else {
            editor.keep(value);
            return Ok(());
        };
        let params = &call_args[calls[inst.call_site()].args.range()];
        let fail = |problem: &str| {
            let name = String::from_utf8_lossy(&context.module.globals[id as usize].name);
            Error::new(inst.origin.source, format!("`{name}` {problem}"))
        };
        let callee = work.buffers.intrinsics.0.entry(id).or_insert_with(|| classify(context, id));
        // An optimiser marks every call `tail` that it can. No front end would so mark an intrinsic.
        work.progress.was_optimized |= calls[inst.call_site()].is_tail && !matches!(callee, Callee::Ordinary);
        match callee {
            Callee::Ordinary if inst.ty != Ty::VOID && returns_nothing(context, id) => {
                calls[inst.call_site()].result = Param::default();
                call_for_no_result(editor, value);
            }
            Callee::Ordinary => editor.keep(value),
            Callee::Special(Special::Lifetime(op)) => {
                has_stray_lifetime |= !special::lifetime(editor, *op, value).map_err(fail)?
            }
            Callee::Special(special) => {
                work.progress.asks_compiler |=
                    matches!(special, Special::Query | Special::IsConstant | Special::ObjectSize);
                special::lower(*special, context, editor, value, params).map_err(fail)?;
            }
            Callee::Any(op) => replace_whole(context, editor, *op, value),
            Callee::Catalogued { ops, .. } if ops.is_empty() => {
                return Err(fail("is not an intrinsic that lowerdeck knows"));
            }
            Callee::Catalogued { ops, is_optional } => match choose(context, editor, ops, value) {
                Some((op, args)) => become_op(context, editor, op, args, value, params).map_err(fail)?,
                None if *is_optional => editor.keep(value),
                None => return Err(fail("does not take or give these types")),
            },
        }
        Ok(())
    })?;
    // Without one of its markers, an alloca might seem dead where it is in use.
    if has_stray_lifetime {
        drop_all(function, &[Op::LIFETIME_START, Op::LIFETIME_END]);
    }
    function.resolve_aliases();
    Ok(true)
}

/// Only a definition that can't be replaced tells. A declaration may be wrong about the function that it names.
fn returns_nothing(context: &Context, id: GlobalId) -> bool {
    let is_final = !context.module.globals[id as usize].is_interposable();
    is_final
        && context.module.header(id).is_some_and(|header| header.has_body && header.signature.result.ty == Ty::VOID)
}

/// Numba declares libdevice's `void` functions with a result that it never uses. Such a call could not be inlined, and
/// would go through a pointer.
fn call_for_no_result(editor: &mut Editor, call: Value) {
    let args: Values = editor.function.args(call).into();
    editor.emit(editor.function[call].with_type(Ty::VOID), &args);
    for n in (0..editor.function.result_count(call)).rev() {
        let nothing = editor.function.undef(editor.ty(call.result(n)));
        editor.function.replace(call.result(n), nothing);
    }
}

fn classify(context: &Context, id: GlobalId) -> Callee {
    let global = &context.module.globals[id as usize];
    let name = &*global.name;
    if !matches!(&global.definition, Definition::Function(header) if !header.has_body) {
        return Callee::Ordinary;
    }
    if context.query_functions.iter().any(|query| query.as_bytes() == name) {
        return Callee::Special(Special::Query);
    }
    if !name.starts_with(b"llvm.") {
        let ops = context.operations.called(name);
        if !ops.is_empty() {
            return Callee::Catalogued { ops, is_optional: false };
        }
        return Callee::Catalogued { ops: context.operations.called(&[b"libc.", name].concat()), is_optional: true }
            .or_ordinary();
    }
    let (mut stem, mut found) = (name, SmallVec::new());
    loop {
        if let Some(special) = special::named(stem) {
            return Callee::Special(special);
        }
        found.extend(context.operations.called(stem));
        match stem.iter().rposition(|&byte| byte == b'.') {
            Some(dot) if is_type_suffix(&stem[dot + 1..]) => stem = &stem[..dot],
            _ if found.is_empty()
                && let Some(op) = taking_anything(context, stem) =>
            {
                return Callee::Any(op);
            }
            _ => return Callee::Catalogued { ops: found, is_optional: false },
        }
    }
}

fn taking_anything(context: &Context, name: &[u8]) -> Option<Op> {
    let ends = (0..=name.len()).rev().filter(|&end| name.get(end).is_none_or(|&byte| byte == b'.'));
    ends.flat_map(|end| context.operations.called(&[&name[..end], ANY_SIGNATURE.as_bytes()].concat())).next()
}

/// The operation has no operands or results, so the call's results are undefined.
fn replace_whole(context: &Context, editor: &mut Editor, op: Op, call: Value) {
    if has_effects(context, op) {
        editor.op(op, Ty::VOID, &[]);
    }
    for result in (0..editor.function.result_count(call)).map(|n| call.result(n)) {
        let undefined = editor.function.undef(editor.ty(result));
        editor.function.replace(result, undefined);
    }
}

fn has_effects(context: &Context, op: Op) -> bool {
    context.operations.traits(op).intersects(Traits::READS | Traits::WRITES | Traits::CONVERGENT)
}

/// The first operation that fits the call, with its operands. It may leave out metadata strings from the last on.
fn choose(context: &Context, editor: &mut Editor, ops: &[Op], call: Value) -> Option<(Op, Values)> {
    let mut args: Values = editor.function.args(call)[1..].into();
    let mut strings = SmallVec::<[usize; 2]>::new();
    for (n, arg) in args.iter_mut().enumerate() {
        if editor.ty(*arg) == Ty::METADATA {
            *arg = editor.function.constant(Ty::I64, editor.function[*arg].bits());
            strings.push(n);
        }
    }
    loop {
        if let Some(&op) = ops.iter().find(|&&op| fits(context, editor, op, &args, call)) {
            return Some((op, args));
        }
        args.remove(strings.pop()?);
    }
}

impl Callee {
    fn or_ordinary(self) -> Callee {
        if matches!(&self, Callee::Catalogued { ops, .. } if ops.is_empty()) { Callee::Ordinary } else { self }
    }
}

/// LLVM names each instance of an overloaded intrinsic by its types: `i32`, `v4f32`, `p3`, `sl_f32f32s`.
fn is_type_suffix(part: &[u8]) -> bool {
    match part {
        [b'i' | b'f' | b'p' | b'v' | b'a', digit, ..] if digit.is_ascii_digit() => true,
        _ => part.starts_with(b"bf16") || part == b"ppcf128" || part.starts_with(b"sl_") || is_byte_type(part),
    }
}

/// `b16` and `b32` also end the names of many NVVM intrinsics, whose own rows are found first.
fn is_byte_type(part: &[u8]) -> bool {
    matches!(part, [b'b', digits @ ..] if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit))
}

/// A scalar among the vectors of a lanewise operation stands for all lanes.
fn shaped(context: &Context, editor: &Editor, op: Op, args: &[Value], n: usize) -> Ty {
    let ty = editor.ty(args[n]);
    if !ty.is_vector() && editor.ty(args[0]).is_vector() && context.operations.is_lanewise(op) {
        editor.ty(args[0]).with_element(ty)
    } else {
        ty
    }
}

fn fits(context: &Context, editor: &Editor, op: Op, args: &[Value], call: Value) -> bool {
    let operands: SmallVec<[Ty; 8]> = (0..args.len()).map(|n| shaped(context, editor, op, args, n)).collect();
    let results: SmallVec<[Ty; 2]> =
        (0..editor.function.result_count(call)).map(|n| editor.ty(call.result(n))).collect();
    context.operations.accepts(op, &operands, &results, context.types())
}

fn become_op(
    context: &Context,
    editor: &mut Editor,
    op: Op,
    mut args: Values,
    call: Value,
    params: &[Param],
) -> std::result::Result<(), &'static str> {
    let mut access = Access::default();
    for n in 0..args.len() {
        let align = params.get(n).and_then(|param| param.align).unwrap_or(1).trailing_zeros();
        match context.operations.operand(op, n) {
            Some(OperandKind::Immediate) if editor.function.bits(args[n]).is_none() => {
                return Err("needs a constant where it is given a variable");
            }
            Some(OperandKind::Address) => access = access.with(Field::ALIGN, align),
            Some(OperandKind::Source) => access = access.with(Field::SOURCE_ALIGN, align),
            _ => {}
        }
        let ty = shaped(context, editor, op, &args, n);
        if ty != editor.ty(args[n]) {
            args[n] = editor.op(Op::BUILD, ty, &Values::from_elem(args[n], ty.lanes() as usize));
        }
    }
    let is_hint = editor.ty(call) == Ty::VOID && !has_effects(context, op);
    if !is_hint {
        editor.function[call].become_op(op);
        editor.function[call].set_access(access);
        editor.function.set_args(call, &args);
        editor.keep(call);
    }
    Ok(())
}

/// The first operation of this name that fits.
fn find(context: &Context, editor: &Editor, name: &str, args: &[Value], call: Value) -> Option<Op> {
    context.operations.called(name.as_bytes()).into_iter().find(|&op| fits(context, editor, op, args, call))
}
