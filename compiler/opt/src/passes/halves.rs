//! Gives arithmetic on a 16-bit float its own copy of each operand that a choice may overwrite.
//!
//! ptxas makes a choice by overwriting one arm's register under a predicate. Later it pairs two operations on single
//! halves by sinking the first to the second, even past such a write. A copy is no arm, so it is safe.
//!
//! The pass marks each arm, then what an arm was cast from, and then all else that is cast from those, since a cast may
//! stay in its operand's register. It must follow every pass that makes selects or phis. The rules say how to copy.
//!
//! ```text
//!                                     %own = own_copy %a
//! %first = fadd %d, %a                %first = fadd %d, %own
//! %s = select %q, %c, %a      =>      %s = select %q, %c, %a
//! %second = fadd %b, %s               %second = fadd %b, %s
//! ```

use lowerdeck_ir::{Body, Cfg, Function, InlineAsm, Inst, Op, Result, Traits, Ty, Value, edit};
use rustc_hash::FxHashSet;

use crate::Context;
use crate::work::Work;

pub fn run(work: &mut Work) -> Result<bool> {
    let body = &*work.body;
    // This looks at every value of every function, so the cheap test goes first.
    let has_halves = body.function.values().any(|(_, inst)| is_short(inst.ty) && holds_halves(body, inst, inst.ty));
    if !has_halves && !body.asms.iter().any(names_halves) {
        return Ok(false);
    }
    let cfg = work.analyses.cfg(&body.function);
    let Exposure { is_chosen, is_passed, is_in_assembly } = find_exposure(work.context, body, cfg);
    let mut exposed = FxHashSet::default();
    for inst in body.function.instructions() {
        let op = body.function[inst].op;
        if op != Op::CALL && !may_be_paired(body, inst) {
            continue;
        }
        for (n, &arg) in body.function.args(inst).iter().enumerate() {
            let at = arg.index();
            let is_exposed = match op {
                Op::CALL => is_chosen[at],
                Op::ASM => is_chosen[at] || is_passed[at],
                _ => is_chosen[at] || is_passed[at] || is_in_assembly[at],
            };
            if is_exposed && holds_halves(body, &body.function[inst], body.function[arg].ty) {
                exposed.insert((inst, n));
            }
        }
    }
    if exposed.is_empty() {
        return Ok(false);
    }
    edit(&mut work.body.function, cfg.order.iter().copied(), |editor, inst| {
        // A callee or assembly text may make a choice too. ptxas merges equal copies, so those get a copy of a copy.
        let copies = if editor.function[inst].op.has_rules() { 1 } else { 2 };
        for n in (0..editor.function.args(inst).len()).filter(|&n| exposed.contains(&(inst, n))) {
            let arg = editor.function.arg(inst, n);
            let copy = (0..copies).fold(arg, |value, _| editor.op(Op::OWN_COPY, editor.ty(arg), &[value]));
            editor.function.args_mut(inst)[n] = copy;
        }
        editor.keep(inst);
    });
    Ok(true)
}

/// For each value, whether its register may be an arm, go to another function, or go to assembly text.
struct Exposure {
    is_chosen: Vec<bool>,
    is_passed: Vec<bool>,
    is_in_assembly: Vec<bool>,
}

fn find_exposure(context: &Context, body: &Body, cfg: &Cfg) -> Exposure {
    let function = &body.function;
    let stack = Ty::pointer(context.memory.stack);
    let (mut chosen, mut passed, mut in_assembly) = (Vec::new(), Vec::new(), Vec::new());
    // A choice between a register and a constant overwrites nothing.
    let has_two_variables = |arms: &[Value]| arms.iter().filter(|&&arm| !function[arm].op.is_constant()).count() > 1;
    for inst in function.instructions() {
        let args = function.args(inst);
        match function[inst].op {
            Op::PHI if has_two_variables(args) => chosen.extend(args),
            Op::SELECT | Op::VSELECT if has_two_variables(&args[1..]) => chosen.extend(&args[1..]),
            Op::EXTRACTELEMENT | Op::INSERTELEMENT if function.bits(args[args.len() - 1]).is_none() => {
                chosen.extend(args)
            }
            // ptxas also makes choices out of the stack slots that it promotes, and in the functions that it inlines.
            Op::LOAD if function[args[0]].ty == stack => chosen.push(inst),
            Op::STORE if function[args[0]].ty == stack => chosen.push(args[1]),
            Op::CALL | Op::RETURN => passed.extend(args),
            Op::ASM => in_assembly.extend(args),
            // A masked load chooses between memory and its last operand.
            op if !op.is_core() && context.operations.traits(op).contains(Traits::READS) => chosen.extend(args),
            _ => {}
        }
    }
    let [mut is_chosen, is_passed, is_in_assembly] =
        [&chosen, &passed, &in_assembly].map(|values| sharing_registers(function, cfg, values.clone()));
    let mergeable = find_mergeable(body);
    if mergeable.iter().any(|value| is_chosen[value.index()]) {
        is_chosen = sharing_registers(function, cfg, [chosen, mergeable].concat());
    }
    Exposure { is_chosen, is_passed, is_in_assembly }
}

/// The values that ptxas may find to be equal where we don't, so that one is an arm if another is.
///
/// Loads may have one address, as in a loop that it unrolls. Assembly text may compute what an operation does.
fn find_mergeable(body: &Body) -> Vec<Value> {
    let function = &body.function;
    let computed: Vec<_> = function.instructions().filter(|&inst| may_be_paired(body, inst)).collect();
    let in_assembly = computed.iter().filter(|&&inst| function[inst].op == Op::ASM).count();
    let mut mergeable = if in_assembly > 0 && in_assembly < computed.len() { computed } else { Vec::new() };
    mergeable
        .extend(function.instructions().filter(|&inst| function[inst].op == Op::LOAD && is_short(function[inst].ty)));
    mergeable
}

fn is_short(ty: Ty) -> bool {
    matches!(ty.element(), Ty::I16 | Ty::F16 | Ty::BF16)
}

fn names_halves(asm: &InlineAsm) -> bool {
    asm.text.contains("f16")
}

/// Whether an operand or a result of `inst` may be made of halves. Assembly text and old intrinsics keep them in integers.
fn holds_halves(body: &Body, inst: &Inst, ty: Ty) -> bool {
    match ty {
        Ty::I16 | Ty::I32 if inst.op == Op::ASM => names_halves(body.asm(inst)),
        Ty::I16 => !inst.op.is_core(),
        _ => matches!(ty.element(), Ty::F16 | Ty::BF16),
    }
}

/// Whether the instruction may come to an operation on single halves. ptxas makes one of a pair with an unused lane.
fn may_be_paired(body: &Body, value: Value) -> bool {
    let inst @ &Inst { op, ty, .. } = &body.function[value];
    let only_moves = is_cast(op) || matches!(op, Op::SELECT | Op::VSELECT | Op::LOAD) || op.is_atomic_update();
    let computes = (op.has_rules() || op == Op::ASM) && !only_moves;
    computes && holds_halves(body, inst, ty) && body.function.result_count(value) == 1
}

/// Whether the result may be read straight from an operand's register. A shift or a mask can name half of a word.
fn is_cast(op: Op) -> bool {
    matches!(op, Op::BITCAST | Op::TRUNC | Op::ZEXT | Op::LSHR | Op::AND | Op::FREEZE | Op::FNEG | Op::FABS)
        || matches!(op, Op::EXTRACTELEMENT | Op::INSERTELEMENT | Op::SHUFFLE | Op::BUILD)
}

/// Says of each value whether it may share a register with one of those given.
fn sharing_registers(function: &Function, cfg: &Cfg, mut pending: Vec<Value>) -> Vec<bool> {
    let mut shares = vec![false; function.value_count()];
    while let Some(value) = pending.pop() {
        let op = function[value].op;
        if !op.is_constant() && !std::mem::replace(&mut shares[value.index()], true) && is_cast(op) {
            pending.extend(function.args(value));
        }
    }
    for &inst in cfg.order.iter().flat_map(|&block| &function[block]) {
        if is_cast(function[inst].op) && function.args(inst).iter().any(|arg| shares[arg.index()]) {
            shares[inst.index()] = true;
        }
    }
    shares
}
