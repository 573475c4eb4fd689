//! Gives arithmetic on a 16-bit float its own copy of each operand that a choice may overwrite.
//!
//! ptxas makes a choice by overwriting one arm's register under a predicate. Later it pairs two operations on single
//! halves by sinking the first to the second, even past such a write. Nothing overwrites a copy.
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

use lowerdeck_ir::{Cfg, Function, Inst, Op, Result, Traits, Ty, Value, edit};

use crate::work::Work;

pub fn run(work: &mut Work) -> Result<bool> {
    let function = &mut work.body.function;
    if !function.values().any(|(_, inst)| holds_halves(inst.op, inst.ty)) {
        return Ok(false);
    }
    let cfg = work.analyses.cfg(function);
    let stack = Ty::pointer(work.context.memory.stack);
    let (mut chosen, mut passed) = (Vec::new(), Vec::new());
    for inst in function.instructions() {
        let args = function.args(inst);
        match function[inst].op {
            Op::PHI => chosen.extend(args),
            Op::SELECT | Op::VSELECT => chosen.extend(&args[1..]),
            Op::EXTRACTELEMENT | Op::INSERTELEMENT if function.bits(args[args.len() - 1]).is_none() => {
                chosen.extend(args)
            }
            // ptxas also makes choices out of the stack slots that it promotes, and in the functions that it inlines.
            Op::LOAD if function[args[0]].ty == stack => chosen.push(inst),
            Op::STORE if function[args[0]].ty == stack => chosen.push(args[1]),
            Op::CALL | Op::RETURN => passed.extend(args),
            // A masked load chooses between memory and its last operand.
            op if !op.is_core() && work.context.operations.traits(op).contains(Traits::READS) => chosen.extend(args),
            _ => {}
        }
    }
    let [is_chosen, is_passed] = [chosen, passed].map(|values| sharing_registers(function, cfg, values));

    let mut has_changed = false;
    edit(function, cfg.order.iter().copied(), |editor, inst| {
        let op = editor.function[inst].op;
        let computes = may_be_paired(&editor.function[inst]);
        for n in 0..if computes || op == Op::CALL { editor.function.args(inst).len() } else { 0 } {
            let arg = editor.function.arg(inst, n);
            let ty = editor.ty(arg);
            let is_exposed = is_chosen[arg.index()] || (computes && is_passed[arg.index()]);
            if is_exposed && holds_halves(op, ty) {
                editor.function.args_mut(inst)[n] = editor.op(Op::OWN_COPY, ty, &[arg]);
                has_changed = true;
            }
        }
        editor.keep(inst);
    });
    Ok(has_changed)
}

/// Whether an operand or a result of `op` may be made of halves. Assembly text and old intrinsics keep them in integers.
fn holds_halves(op: Op, ty: Ty) -> bool {
    matches!(ty.element(), Ty::F16 | Ty::BF16) || (ty == Ty::I16 && (op == Op::ASM || !op.is_core()))
}

/// Whether the instruction may come to an operation on single halves. Vectors go two lanes at a time.
fn may_be_paired(&Inst { op, ty, .. }: &Inst) -> bool {
    let only_moves = is_cast(op) || matches!(op, Op::SELECT | Op::VSELECT) || op.is_atomic_update();
    (op.has_rules() || op == Op::ASM) && !only_moves && holds_halves(op, ty) && ty.lanes() % 2 == 1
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
