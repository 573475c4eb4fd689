//! Address-space inference: a generic pointer that can only point into one space becomes a pointer into that space.
//!
//! Each such pointer gets a twin in its space, and itself becomes a cast of the twin. Accesses then look through casts.

use lowerdeck_ir::{Function, Inst, Op, OperandKind, Result, Traits, Ty, Value, edit, interpose};

use crate::Context;
use crate::analysis::provenance::{self, ANY, MIXED};
use crate::work::Work;

pub fn run(work: &mut Work) -> Result<bool> {
    let context = work.context;
    let function = &mut work.body.function;
    if !function
        .values()
        .any(|(value, inst)| inst.op == Op::ADDRSPACECAST && specific(context, function, value).is_some())
    {
        return Ok(false);
    }
    let cfg = work.analyses.cfg(function);
    let global = context.memory.global;
    let spaces = provenance::solve(function, cfg, |value, _| match specific(context, function, value) {
        Some(source) => function[source].ty.space().unwrap_or(MIXED),
        None if function[value].ty == Ty::PTR && function.bits(value) == Some(0) && global != 0 => global,
        None => MIXED,
    });
    let (mut twin_phis, mut waiting_casts) = (Vec::new(), Vec::new());
    edit(function, cfg.order.iter().copied(), |editor, value| {
        let op = editor.function[value].op;
        if op != Op::PHI {
            editor.insts.append(&mut waiting_casts);
        }
        let space = spaces[value.index()];
        if space == ANY || space == MIXED || op == Op::ADDRSPACECAST {
            let function = &mut *editor.function;
            if function.args(value).iter().any(|&arg| function[arg].ty == Ty::PTR) {
                look_through_casts(context, function, value);
            }
            return editor.keep(value);
        }
        let twin = interpose(editor.function, value, Ty::pointer(space), Op::ADDRSPACECAST);
        if op == Op::PHI {
            twin_phis.push(twin);
            waiting_casts.push(value);
            return editor.keep(twin);
        }
        use_twins(context, editor.function, twin);
        if op == Op::PTRADD {
            let width = Ty::int(context.module.types.pointer_bits(space));
            editor.function.args_mut(twin)[1] = editor.resize(editor.function.arg(twin, 1), width, Op::SEXT);
        }
        editor.insts.extend([twin, value]);
    });
    twin_phis.into_iter().for_each(|phi| use_twins(context, function, phi));
    function.resolve_aliases();
    Ok(true)
}

/// The pointer that a generic one is a cast of, if it is into a space that is worth naming.
#[inline(always)]
fn specific(context: &Context, function: &Function, value: Value) -> Option<Value> {
    let Inst { op: Op::ADDRSPACECAST, ty: Ty::PTR, .. } = function[value] else { return None };
    let source = function.resolve(function.arg(value, 0));
    context.memory.inferred.contains(&function[source].ty.space()?).then_some(source)
}

fn use_twins(context: &Context, function: &mut Function, twin: Value) {
    for n in 0..function.args(twin).len() {
        let arg = function.arg(twin, n);
        if function[arg].ty == Ty::PTR {
            function.args_mut(twin)[n] = match specific(context, function, arg) {
                Some(source) => source,
                None if function[arg].op == Op::CONSTANT => function.constant(function[twin].ty, 0),
                // Any other source without a twin is undefined on every path.
                None => function.undef(function[twin].ty),
            };
        }
    }
}

/// Whether the operation is a pure test of one pointer into any space. Its rule can then answer from the space.
fn asks_about_pointer(context: &Context, op: Op) -> bool {
    let operations = context.operations;
    !op.is_core()
        && !operations.traits(op).intersects(Traits::READS | Traits::WRITES)
        && (operations.operand(op, 0), operations.operand(op, 1)) == (Some(OperandKind::Address), None)
}

/// Gives an access a pointer into its own space, unless it writes and nothing may write that space.
#[inline]
fn narrow_operand(context: &Context, function: &mut Function, access: Value, n: usize, is_written: bool) {
    let Some(source) = specific(context, function, function.arg(access, n)) else { return };
    if !is_written || !function[source].ty.space().is_some_and(|space| context.memory.read_only.contains(&space)) {
        function.args_mut(access)[n] = source;
    }
}

fn look_through_casts(context: &Context, function: &mut Function, value: Value) {
    let Inst { op, ty, .. } = function[value];
    let source = |function: &Function, n: usize| specific(context, function, function.arg(value, n));
    for &(n, is_written) in op.address_operands() {
        narrow_operand(context, function, value, n, is_written);
    }
    if !op.is_core() && context.operations.traits(op).contains(Traits::ANY_SPACE) {
        let is_written = context.operations.traits(op).contains(Traits::WRITES);
        for n in 0..function.args(value).len() {
            if context.operations.operand(op, n) == Some(OperandKind::Address) {
                narrow_operand(context, function, value, n, is_written);
            }
        }
    }
    if op.is_integer_compare()
        && let (Some(a), Some(b)) = (source(function, 0), source(function, 1))
        && function[a].ty == function[b].ty
    {
        function.args_mut(value).copy_from_slice(&[a, b]);
        // An object may lie at the start of a small space, and the address just below it then reads as negative.
        if function[a].ty.space().is_some_and(|space| context.memory.small.contains(&space)) {
            function[value].op = match op {
                Op::ULT => Op::SLT,
                Op::ULE => Op::SLE,
                Op::UGT => Op::SGT,
                Op::UGE => Op::SGE,
                _ => op,
            };
        }
    } else if matches!(op, Op::EQ | Op::NE)
        && function.bits(function.arg(value, 1)) == Some(0)
        && let Some(global) =
            source(function, 0).filter(|&source| function[source].ty == Ty::pointer(context.memory.global))
    {
        let null = function.constant(function[global].ty, 0);
        function.args_mut(value).copy_from_slice(&[global, null]);
    } else if ty == Ty::I1
        && asks_about_pointer(context, op)
        && let Some(source) = source(function, 0)
    {
        function.args_mut(value)[0] = source;
    } else if op == Op::ADDRSPACECAST
        && let Some(source) = source(function, 0).filter(|&source| function[source].ty == ty)
    {
        function.replace(value, source);
    }
}
