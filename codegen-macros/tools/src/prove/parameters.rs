//! The rows of the `parameter` table that pass a narrow integer in a wider `slot`.

use lowerdeck_ir::{Op, Ty};
use lowerdeck_rule_compiler::bytecode::{Body, Evaluator, Expr, ExprId, Key, MAX_TYPES, Output, Target};
use lowerdeck_rule_compiler::{Kind, Role};

use super::run::{Run, Stop};
use super::{Failure, Prover, Verdict, cases};
use crate::solve::{self, Outcome, Session};
use crate::terms::Terms;

/// The row's output of the kind `type`, unless that is always `void`.
fn slot(prover: &Prover, rule: u32) -> Option<ExprId> {
    let table = &prover.set.operations[prover.set.infos[rule as usize].op.index()];
    let (Role::Table { outputs, .. }, Body::Row(row)) = (&table.role, prover.tables.rules[rule as usize].body) else {
        return None;
    };
    match prover.tables.outputs[row.range()][outputs.iter().position(|output| output.1 == Kind::Type)?] {
        Output::Value(id) if table.name == "parameter" && prover.tables.exprs[id.0 as usize] != Expr::Int(0) => {
            Some(id)
        }
        _ => None,
    }
}

pub fn extends(prover: &Prover, rule: u32) -> bool {
    slot(prover, rule).is_some()
}

/// However the sender extends the integer, the low bits of the slot give it back. So do its own bytes, which are the
/// slot's first.
pub fn verdict(prover: &Prover, rule: u32, session: &mut Session) -> Result<Verdict, Failure> {
    let (set, tables, op) = (prover.set, &prover.tables, prover.set.infos[rule as usize].op);
    let (Role::Table { inputs, .. }, Some(slot)) = (&set.operations[op.index()].role, slot(prover, rule)) else {
        return Err(Failure::Stop(Stop::NotIntegers));
    };
    let whens = set.operations[op.index()].rules.iter().map(|&rule| tables.rules[rule as usize].when);
    let (targets, mut verdict) = (cases::targets(set, tables, whens.collect()), Verdict::Outside("floats and vectors"));
    for (ty, truth) in cases::widths().flat_map(|width| [(Ty::int(width), 0), (Ty::int(width), 1)]) {
        let input = |&(_, kind): &(String, Kind)| match kind {
            Kind::Text => None,
            Kind::Type => Some(ty.0.into()),
            Kind::Int => Some(ty.bits().div_ceil(8).next_power_of_two().into()),
            _ => Some(truth),
        };
        let values: Vec<i64> = inputs.iter().filter_map(input).collect();
        for &settings in
            targets.iter().filter(|&&settings| Target { tables, settings }.decide(op, &values).rule == rule)
        {
            let env = Evaluator {
                settings: &settings,
                operands: &&values[..],
                ..Evaluator::of_types(tables, &[Ty::VOID; MAX_TYPES])
            };
            let slot = env.ty(slot);
            if !slot.is_int() || slot.bits() < ty.bits().next_multiple_of(8) {
                return Ok(Verdict::Wrong(format!("the bytes of {ty} don't fit in a slot of {slot}")));
            }
            for extension in [Op::ZEXT, Op::SEXT, Op::ANYEXT].into_iter().filter(|_| slot != ty) {
                let mut run = Run::new(set, tables, settings, Terms::new(None));
                let sent = run.terms.variable(ty.bits());
                let held = run.emit(Key::new(extension, &[ty, slot]), &[sent]).map_err(Failure::Stop)?;
                let received = run.emit(Key::new(Op::TRUNC, &[slot, ty]), &held).map_err(Failure::Stop)?;
                let same = run.terms.equal(sent, received[0]);
                let fault = run.terms.not(same);
                match solve::decide(&mut run.terms, fault, false, session).map_err(Failure::Solver)? {
                    Outcome::Impossible => {}
                    Outcome::Found(_) => {
                        return Ok(Verdict::Wrong(format!("{ty} doesn't come back from a slot of {slot}")));
                    }
                    Outcome::Unknown => return Ok(Verdict::Unproved(format!("the solver gave up at {ty}"))),
                }
            }
            verdict = Verdict::Proved;
        }
    }
    Ok(verdict)
}
