//! Turns each call of an intrinsic into the operation that the rules' catalogue has for its name and types.

use lowerdeck_ir::{Access, Error, Field, Inst, Op, Result, Span, Ty, Value};
use lowerdeck_read::{Body, Definition, GlobalId, Param};
use lowerdeck_runtime::tables::{Effect, Env, Slot, SlotKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::special::{self, Special};
use crate::Context;
use crate::edit::{Editor, Values, blocks_with, try_edit};

/// What each function that has been called turned out to be.
#[derive(Default)]
pub struct Intrinsics(FxHashMap<GlobalId, Callee>);

#[derive(Clone)]
enum Callee {
    Ordinary,
    Special(Special),
    /// The operations that its name may mean, the longest name first. A C function may also be none of them.
    Catalogued {
        ops: SmallVec<[Op; 2]>,
        is_optional: bool,
    },
}

impl Intrinsics {
    /// Also says whether the function asked a question that the compiler answers.
    pub fn resolve(&mut self, context: &Context, body: &mut Body) -> Result<bool> {
        let Body { function, calls, call_args, .. } = body;
        let mut asks_target = false;
        try_edit(function, blocks_with(function, |inst| inst.op == Op::CALL), |editor, value| {
            let inst = editor.function[value];
            let callee = (inst.op == Op::CALL).then(|| editor.function[editor.function.arg(value, 0)]);
            let Some(Inst { op: Op::GLOBAL, imm: id, .. }) = callee else {
                editor.keep(value);
                return Ok(());
            };
            let (name, params) =
                (&context.module.globals[id as usize].name, &call_args[calls[inst.imm as usize].args.range()]);
            let fail = |problem: &str| {
                Error::new(inst.origin.source, format!("`{}` {problem}", String::from_utf8_lossy(name)))
            };
            match self.0.entry(id as GlobalId).or_insert_with(|| classify(context, id as GlobalId)) {
                Callee::Ordinary => editor.keep(value),
                Callee::Special(special) => {
                    asks_target |= matches!(special, Special::Query | Special::IsConstant | Special::ObjectSize);
                    special::lower(*special, context, editor, value, params).map_err(fail)?;
                }
                Callee::Catalogued { ops, .. } if ops.is_empty() => {
                    return Err(fail("is not an intrinsic that lowerdeck knows"));
                }
                Callee::Catalogued { ops, is_optional } => {
                    let args: Values = editor.function.args(value)[1..].into();
                    match ops.iter().find(|&&op| fits(context, editor, op, &args, value)) {
                        Some(&op) => become_op(context, editor, op, args, value, params).map_err(fail)?,
                        None if *is_optional => editor.keep(value),
                        None => return Err(fail("does not take or give these types")),
                    }
                }
            }
            Ok(())
        })?;
        function.settle();
        Ok(asks_target)
    }
}

fn classify(context: &Context, id: GlobalId) -> Callee {
    let global = &context.module.globals[id as usize];
    let name = &*global.name;
    let ops = |entries: &[(Span, Op)]| entries.iter().map(|entry| entry.1).collect::<SmallVec<_>>();
    if !matches!(&global.definition, Definition::Function(header) if !header.has_body) {
        return Callee::Ordinary;
    }
    if context.query_functions.iter().any(|query| query.as_bytes() == name) {
        return Callee::Special(Special::Query);
    }
    if !name.starts_with(b"llvm.") {
        return Callee::Catalogued { ops: ops(context.tables.named(&[b"libc.", name].concat())), is_optional: true }
            .or_ordinary();
    }
    let (mut stem, mut found) = (name, SmallVec::new());
    loop {
        if let Some(special) = special::named(stem) {
            return Callee::Special(special);
        }
        found.extend(ops(context.tables.named(stem)));
        match stem.iter().rposition(|&byte| byte == b'.') {
            Some(dot) if is_type_suffix(&stem[dot + 1..]) => stem = &stem[..dot],
            _ => return Callee::Catalogued { ops: found, is_optional: false },
        }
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
        _ => part.starts_with(b"bf16") || part == b"ppcf128" || part.starts_with(b"sl_"),
    }
}

/// A scalar among the vectors of a lanewise operation stands for all lanes.
fn shaped(context: &Context, editor: &Editor, op: Op, args: &[Value], n: usize) -> Ty {
    let ty = editor.ty(args[n]);
    if context.tables.op(op).lanewise && !ty.is_vector() { editor.ty(args[0]).with_element(ty) } else { ty }
}

fn fits(context: &Context, editor: &Editor, op: Op, args: &[Value], call: Value) -> bool {
    let (tables, types) = (context.tables, &context.module.types);
    let (params, results) = (tables.params(op), tables.results(op));
    if params.len() != args.len() || results.len() != editor.function.result_count(call) {
        return false;
    }
    let (param, result) = (|n| shaped(context, editor, op, args, n), |n| editor.ty(call.result(n)));
    let key = tables.key(op, |n| types.erase_pointers(param(n)), |n| types.erase_pointers(result(n)));
    let env = Env::of_types(tables, &key.types);
    let suits = |slot: &Slot, ty: Ty| {
        let has_kind = match slot.kind {
            SlotKind::Pointer(space) => ty.space() == Some(space),
            SlotKind::Address | SlotKind::Source => ty.space().is_some(),
            SlotKind::Value | SlotKind::Immediate => true,
        };
        has_kind && env.ty(slot.ty) == types.erase_pointers(ty)
    };
    env.holds(tables.op(op).valid)
        && params.iter().enumerate().all(|(n, slot)| suits(slot, param(n)))
        && results.iter().enumerate().all(|(n, slot)| suits(slot, result(n)))
}

pub(super) fn become_op(
    context: &Context,
    editor: &mut Editor,
    op: Op,
    mut args: Values,
    call: Value,
    params: &[Param],
) -> std::result::Result<(), &'static str> {
    let mut access = Access::default();
    for (n, slot) in context.tables.params(op).iter().enumerate() {
        let align = params.get(n).and_then(|param| param.align).unwrap_or(1).trailing_zeros();
        match slot.kind {
            SlotKind::Immediate if editor.function.bits(args[n]).is_none() => {
                return Err("needs a constant where it is given a variable");
            }
            SlotKind::Address => access = access.with(Field::ALIGN, align),
            SlotKind::Source => access = access.with(Field::SOURCE_ALIGN, align),
            _ => {}
        }
        let ty = shaped(context, editor, op, &args, n);
        if ty != editor.ty(args[n]) {
            args[n] = editor.op(Op::BUILD, ty, &Values::from_elem(args[n], ty.lanes() as usize));
        }
    }
    let is_hint = context.tables.op(op).effect == Effect::Pure && context.tables.results(op).is_empty();
    if !is_hint {
        (editor.function[call].op, editor.function[call].imm) = (op, access.0.into());
        editor.function.set_args(call, &args);
        editor.keep(call);
    }
    Ok(())
}

/// The first operation of this name that fits.
pub(super) fn find(context: &Context, editor: &Editor, name: &str, args: &[Value], call: Value) -> Option<Op> {
    context.tables.named(name.as_bytes()).iter().map(|entry| entry.1).find(|&op| fits(context, editor, op, args, call))
}
