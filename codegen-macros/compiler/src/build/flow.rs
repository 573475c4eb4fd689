//! Blocks, choices and loops.

use crate::bytecode::{Expr as Node, ExprId, Program, Span, Step};
use lowerdeck_ir::Ty;

use super::Builder;
use super::values::{Fragment, Local, Val};
use crate::Kind;
use crate::problem::{At, Result};
use crate::syntax::ast::{Expr, Ident, Pattern, Statement};

type Arm<'f, 'a> = &'f dyn Fn(&mut Builder<'a>, &[ExprId]) -> Result<Val>;

#[derive(Clone, Copy)]
enum Condition {
    Compiling(ExprId),
    Running(Local),
}

impl<'a> Builder<'a> {
    pub(super) fn statements(&mut self, statements: &'a [Statement], hints: &[ExprId]) -> Result<Val> {
        for (n, statement) in statements.iter().enumerate() {
            match statement {
                Statement::Expr(last) if n + 1 == statements.len() => return self.evaluate(last, hints),
                Statement::Expr(expr) => drop(self.evaluate(expr, &[])?),
                Statement::Let(names, expr) => match (self.evaluate(expr, &[])?, &names[..]) {
                    (value, [name]) => self.bind(&name.text, value),
                    (Val::Tuple(values), _) if values.len() == names.len() => {
                        names.iter().zip(values).for_each(|(name, value)| self.bind(&name.text, value));
                    }
                    (value, _) => {
                        return Err(expr.at.problem(format!(
                            "expected {} values, found {}",
                            names.len(),
                            self.describe(&value)
                        )));
                    }
                },
                Statement::Loop { carried, body, next, until } => self.repeat(carried, body, next, until)?,
            }
        }
        Ok(Val::NOTHING)
    }

    /// The body runs at least once, so what it names can still be used after it.
    fn repeat(
        &mut self,
        carried: &'a [(Ident, Expr)],
        body: &'a [Statement],
        next: &'a [Expr],
        until: &'a Expr,
    ) -> Result<()> {
        if next.len() != carried.len() {
            return Err(next[0].at.problem(format!("the loop carries {} values", carried.len())));
        }
        let initial = carried.iter().map(|(_, expr)| self.operand(expr, None)).collect::<Result<Vec<_>>>()?;
        let to = self.next_local;
        for ((name, _), first) in carried.iter().zip(&initial) {
            let local = self.new_local(first.ty);
            self.bind(&name.text, Val::Local(local));
        }
        let (results, steps) = self.aside(|builder| {
            builder.statements(body, &[])?;
            let truth = builder.set.exprs.ty(Ty::I1);
            let typed = std::iter::once((until, truth)).chain(next.iter().zip(initial.iter().map(|first| first.ty)));
            typed.map(|(expr, ty)| builder.operand(expr, Some(ty))).collect::<Result<Vec<_>>>()
        })?;
        let (initial, body) = (self.local_list(&initial), self.program(&steps, &results));
        self.steps.push(Step::Loop { to, initial, body });
        Ok(())
    }

    fn operand(&mut self, expr: &'a Expr, ty: Option<ExprId>) -> Result<Local> {
        let value = self.evaluate(expr, ty.as_slice())?;
        self.as_local(&value, ty, expr.at)
    }

    /// Runs `write` on an empty program, and gives the steps that it wrote.
    pub(super) fn aside<T>(&mut self, write: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Vec<Step>)> {
        let outer = std::mem::take(&mut self.steps);
        let outcome = write(self);
        let steps = std::mem::replace(&mut self.steps, outer);
        Ok((outcome?, steps))
    }

    pub(super) fn local_list(&mut self, locals: &[Local]) -> Span {
        self.set.locals.add(locals.iter().map(|local| local.slot).collect())
    }

    pub(super) fn program(&mut self, steps: &[Step], results: &[Local]) -> u32 {
        let program = Program { steps: Span::append(&mut self.set.steps, steps), results: self.local_list(results) };
        self.set.programs.push(program);
        self.set.programs.len() as u32 - 1
    }

    pub(super) fn if_else(
        &mut self,
        condition: &'a Expr,
        then: &'a Expr,
        otherwise: Option<&'a Expr>,
        hints: &[ExprId],
    ) -> Result<Val> {
        let chooser = match self.evaluate(condition, &[])? {
            Val::Local(local) if !local.is_immediate => Condition::Running(local),
            known => Condition::Compiling(self.as_kind(&known, Kind::Bool, condition.at)?),
        };
        let arms: [Arm; 2] = [&|builder, hints| builder.evaluate(then, hints), &|builder, hints| {
            otherwise.map_or(Ok(Val::NOTHING), |otherwise| builder.evaluate(otherwise, hints))
        }];
        self.choose(chooser, arms, hints, condition.at)
    }

    pub(super) fn match_arms(
        &mut self,
        subject: &Val,
        arms: &'a [(Pattern, Expr)],
        hints: &[ExprId],
        at: At,
    ) -> Result<Val> {
        let [(pattern, then), rest @ ..] = arms else {
            return Err(at.problem("some value matches no arm; end with `_ => ...`"));
        };
        let matches = self.test(subject, pattern)?;
        let arms: [Arm; 2] = [&|builder, hints| builder.evaluate(then, hints), &|builder, hints| {
            builder.match_arms(subject, rest, hints, at)
        }];
        self.choose(Condition::Compiling(matches), arms, hints, at)
    }

    fn choose(&mut self, condition: Condition, arms: [Arm<'_, 'a>; 2], hints: &[ExprId], at: At) -> Result<Val> {
        if let Condition::Compiling(id) = condition
            && let Some(known) = self.set.exprs.constant(id)
        {
            return arms[usize::from(known == 0)](self, hints);
        }
        let [to_first, to_second] = match condition {
            Condition::Compiling(id) => [id, self.set.exprs.not(id)],
            Condition::Running(_) => [ExprId::TRUE; 2],
        };
        let (first, first_steps) = self.under(to_first, |builder| builder.aside(|builder| arms[0](builder, hints)))?;
        let own_types = |value: &Val| -> Vec<_> {
            value
                .clone()
                .spread()
                .iter()
                .map(|value| if let Val::Local(local) = value { Some(local.ty) } else { None })
                .collect()
        };
        let first_types = own_types(&first);
        let inferred: Vec<_> = first_types.iter().map_while(|&ty| ty).collect();
        let second_hints = if hints.is_empty() { &inferred } else { hints };
        let (second, second_steps) =
            self.under(to_second, |builder| builder.aside(|builder| arms[1](builder, second_hints)))?;
        if let Condition::Compiling(id) = condition
            && first_steps.is_empty()
            && second_steps.is_empty()
            && let Some(merged) = self.merge(id, first.clone(), second.clone())
        {
            return Ok(merged);
        }
        let second_types = own_types(&second);
        if first_types.len() != second_types.len() {
            return Err(at.problem(format!(
                "one arm gives {} values, and the other {}",
                first_types.len(),
                second_types.len()
            )));
        }
        let mut finish = |value: Val, steps: Vec<Step>, others: &[Option<ExprId>]| {
            let (results, steps) = self.aside(|builder| {
                builder.steps = steps;
                let each = value.spread().into_iter().enumerate();
                each.map(|(n, value)| builder.as_local(&value, hints.get(n).copied().or(others[n]), at))
                    .collect::<Result<Vec<_>>>()
            })?;
            Result::Ok((self.program(&steps, &results), results))
        };
        let ((then, first), (otherwise, second)) =
            (finish(first, first_steps, &second_types)?, finish(second, second_steps, &first_types)?);
        let to = self.next_local;
        self.steps.push(match condition {
            Condition::Compiling(condition) => Step::When { to, condition, then, otherwise },
            Condition::Running(local) => Step::If { to, condition: local.slot, then, otherwise },
        });
        let merged = first.iter().zip(second).enumerate().map(|(n, (a, b))| {
            let ty = match condition {
                Condition::Compiling(id) if !self.varies_by_value(id) => self.set.exprs.add(Node::If(id, a.ty, b.ty)),
                _ => hints.get(n).copied().unwrap_or(a.ty),
            };
            Val::Local(self.new_local(ty))
        });
        Ok(Val::gather(merged.collect()))
    }

    fn varies_by_value(&self, id: ExprId) -> bool {
        !crate::exprs::Inputs::TYPES.contains(self.set.exprs.inputs(id))
    }

    /// `a` if the condition holds and else `b`, as one value that is known while compiling.
    pub(super) fn merge(&mut self, condition: ExprId, a: Val, b: Val) -> Option<Val> {
        let members = |word: &Val| -> Vec<usize> {
            let holds = |n: &usize| matches!(word, Val::Word(word) if self.set.enumerations[*n].members.iter().any(|m| **m == **word));
            (0..self.set.enumerations.len()).filter(holds).collect()
        };
        let kind = match (&a, &b) {
            (Val::Tuple(a), Val::Tuple(b)) if a.len() == b.len() => {
                let each = a.iter().zip(b).map(|(a, b)| self.merge(condition, a.clone(), b.clone()));
                return each.collect::<Option<_>>().map(Val::Tuple);
            }
            (Val::Text(_), _) | (_, Val::Text(_)) => Kind::Text,
            (Val::Static(_, Kind::Bool), Val::Static(_, kind))
            | (Val::Static(_, kind), _)
            | (_, Val::Static(_, kind)) => *kind,
            (Val::Word(_), Val::Word(_)) => {
                members(&a).into_iter().find(|n| members(&b).contains(n)).map_or(Kind::Text, Kind::Enum)
            }
            _ => return None,
        };
        let at = At::default();
        if kind == Kind::Text {
            return Some(Val::Text(vec![Fragment::Choice(
                condition,
                self.as_text(a, at).ok()?,
                self.as_text(b, at).ok()?,
            )]));
        }
        let choice = Node::If(condition, self.as_kind(&a, kind, at).ok()?, self.as_kind(&b, kind, at).ok()?);
        Some(Val::Static(self.set.exprs.add(choice), kind))
    }
}
