//! Actions and the promotion table. `Promote` is turned into the expansion that it stands for.

use crate::bytecode::{Body, Expr as Node, ExprId, Op, Unary};

use super::Builder;
use super::calls::{Argument, Attributes};
use super::values::{Local, Val};
use crate::exprs::Inputs;
use crate::problem::{At, Result};
use crate::syntax::ast::{Action, Item, Promotion};
use crate::{Kind, Role, RuleKind};

const VERDICTS: [&str; 5] = ["Legal", "Expand", "Promote", "Split", "Reject"];
const MODES: [&str; 4] = ["any", "zext", "sext", "keep"];

impl<'a> Builder<'a> {
    pub(super) fn note_promotion(&mut self, item: &'a Item) -> Result<()> {
        let Item::Promotion(promotion) = item else { return Ok(()) };
        if let Some(mode) = promotion.needs.iter().chain(&promotion.leaves).find(|mode| !MODES.contains(&&*mode.text)) {
            return Err(mode.at.unknown("kind of high bits", &mode.text, MODES.into_iter()));
        }
        self.each_name(&promotion.names, &mut |builder, name, at| {
            let op = builder.ops_named(&builder.unalias(name), at)?[0];
            if builder.params(op).len() != promotion.needs.len() {
                return Err(at.problem(format!("`{name}` takes {} operands", builder.params(op).len())));
            }
            builder.promotions.insert(op, promotion);
            Ok(())
        })
    }

    /// A row of the table applies wherever the type that it widens is promoted.
    pub(super) fn add_promotion(&mut self, promotion: &'a Promotion) -> Result<()> {
        self.each_name(&promotion.names, &mut |builder, name, at| {
            let op = builder.ops_named(&builder.unalias(name), at)?[0];
            let variable = builder.promoted_variable(op, promotion, at)?;
            let ty = builder.set.exprs.variable(variable);
            let (guard, holder) = (builder.in_class(ty, "promoted"), builder.set.exprs.unary(Unary::Holder, ty));
            let body = builder.promoted(op, variable, holder, Some(promotion), at)?;
            builder.add_rule(at, op, RuleKind::Promote, (guard, builder.when), body);
            Ok(())
        })
    }

    fn promoted_variable(&self, op: Op, promotion: &Promotion, at: At) -> Result<usize> {
        let widened = self.params(op).into_iter().zip(&promotion.needs).find(|(_, mode)| *mode.text != *"keep");
        match widened
            .map(|(slot, _)| slot)
            .or(self.results(op).first().copied())
            .map(|slot| self.set.exprs.get(slot.ty))
        {
            Some(Node::Type(n)) => Ok(n as usize),
            _ => Err(at.problem("the promoted operand or result must have a type variable as its type")),
        }
    }

    pub(super) fn add_action(&mut self, action: &'a Action) -> Result<()> {
        self.each_name(&action.names, &mut |builder, name, at| {
            let is_lanewise = |op: &Op| {
                builder.set.ops[op.index()].lanewise && builder.set.operations[op.index()].role == Role::Declared
            };
            let ops = match name {
                "lanewise" => builder.set.all_ops().filter(is_lanewise).collect(),
                _ => builder.ops_named(&builder.unalias(name), at)?,
            };
            let place = if action.names.len() > 1 { at } else { action.at };
            ops.into_iter().try_for_each(|op| builder.deeper(at, |builder| builder.add_one_action(action, op, place)))
        })
    }

    fn add_one_action(&mut self, action: &'a Action, op: Op, at: At) -> Result<()> {
        let ty = self.set.exprs.variable(0);
        self.bind(&"d".into(), Val::Results(self.results(op).iter().map(|slot| slot.ty).collect()));
        let guard = self.test_type(ty, &action.types)?;
        let Some(conditions) = self.conditions(guard, &action.conditions, Inputs::TYPES | Inputs::ATTRIBUTES)? else {
            return Ok(());
        };
        let (kind, body) = match (&*action.verdict.text, &action.argument) {
            ("Legal", _) => (RuleKind::Legal, Body::Split),
            ("Split", _) => (RuleKind::Action, Body::Split),
            ("Expand", _) => (RuleKind::Action, Body::Defer(self.behind(op))),
            ("Reject", Some(message)) => (RuleKind::Reject, self.rejection(message)?),
            ("Promote", Some(wider)) => {
                let (wider, row) = (self.expect(wider, Kind::Type)?, self.promotions.get(&op).copied());
                let constraint = self.set.operations[op.index()].variables.first().copied().unwrap_or(ExprId::FALSE);
                let float = self.set.exprs.ty(lowerdeck_ir::Ty::F32);
                let takes_floats = self.set.exprs.substitute(constraint, &[float]) == ExprId::TRUE;
                if !takes_floats && row.is_none_or(|row| self.promoted_variable(op, row, at).ok() != Some(0)) {
                    return Err(at.problem("to be promoted, an integer operation needs a `promote` row that says what its high bits must be"));
                }
                (RuleKind::Promote, self.promoted(op, 0, wider, row.filter(|_| !takes_floats), at)?)
            }
            ("Promote" | "Reject", None) => {
                return Err(action.verdict.at.problem("`Promote` needs a type, and `Reject` a message"));
            }
            (other, _) => return Err(action.verdict.at.unknown("action", other, VERDICTS.into_iter())),
        };
        self.add_rule(at, op, kind, conditions, body);
        Ok(())
    }

    /// Widens each operand of the variable's type, operates, and narrows each such result. Floats have no `row`.
    fn promoted(&mut self, op: Op, variable: usize, wider: ExprId, row: Option<&Promotion>, at: At) -> Result<Body> {
        let (params, results, narrow) = (self.params(op), self.results(op), self.set.exprs.variable(variable));
        self.steps.clear();
        self.next_local = params.len() as u16;
        let mut args = Vec::new();
        for (slot, n) in params.iter().zip(0..) {
            let operand = Val::Local(Local { slot: n, ty: slot.ty, is_immediate: false });
            let cast = match row.map(|row| &*row.needs[n as usize].text) {
                _ if slot.ty != narrow => None,
                None => Some(Op::FPEXT),
                Some("zext") => Some(Op::ZEXT),
                Some("sext") => Some(Op::SEXT),
                Some(_) => Some(Op::ANYEXT),
            };
            args.push(Argument::Ready(
                cast.map_or(Ok(operand.clone()), |cast| self.convert(cast, operand, None, wider, at))?,
                at,
            ));
        }
        let mut attributes = Attributes { keeps_flags: row.is_none(), ..self.inherited(op) };
        for n in 0..self.set.operations[op.index()].variables.len() {
            attributes.types[n] = Some(if n == variable { wider } else { self.set.exprs.variable(n) });
        }
        let mut values = self.emit(op, args, attributes, &[], at)?.spread();
        for (value, _) in values.iter_mut().zip(&results).filter(|(_, slot)| slot.ty == narrow) {
            match row.and_then(|row| row.leaves.as_ref()).map(|mode| &*mode.text) {
                Some("zext") => *value = self.convert(Op::ASSUME_ZEXT, value.clone(), Some(narrow), wider, at)?,
                Some("sext") => *value = self.convert(Op::ASSUME_SEXT, value.clone(), Some(narrow), wider, at)?,
                _ => {}
            }
            *value =
                self.convert(if row.is_some() { Op::TRUNC } else { Op::FPTRUNC }, value.clone(), None, narrow, at)?;
        }
        self.expansion(Val::Tuple(values), &results.iter().map(|slot| slot.ty).collect::<Vec<_>>(), at)
    }

    fn convert(&mut self, op: Op, value: Val, from: Option<ExprId>, to: ExprId, at: At) -> Result<Val> {
        if self.set.operations[op.index()].role != Role::Declared {
            return Err(at.problem(format!(
                "promotion needs `{}`, which `include library` declares",
                self.set.operations[op.index()].name
            )));
        }
        let mut attributes = self.inherited(op);
        attributes.types[0] = from;
        self.emit(op, vec![Argument::Ready(value, at)], attributes, &[to], at)
    }
}
