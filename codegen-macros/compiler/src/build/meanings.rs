//! `primitive`, `meaning` and `instruction`: what operations and instructions compute, for the prover.

use crate::bytecode::{Body, ExprId, MAX_TYPES, Op};

use super::Builder;
use super::rules::Head;
use super::values::{Local, Val};
use crate::problem::{At, Result};
use crate::syntax::ast::{self, Expr, Item};
use crate::{Meaning, Role};

impl<'a> Builder<'a> {
    pub(super) fn declare_primitive(&mut self, item: &'a Item) -> Result<()> {
        let Item::Axiom(axiom) = item else { return Ok(()) };
        if (*axiom.keyword.text == *"primitive") == axiom.body.is_some() {
            return Err(axiom.keyword.at.problem("an `instruction` has a body after `=>`, and a `primitive` has none"));
        }
        if axiom.body.is_some() {
            return Ok(());
        }
        self.each_name(&axiom.names, &mut |builder, name, at| {
            let Some(op) = builder.declare_axiom(axiom, name, Role::Primitive, at)? else { return Ok(()) };
            match builder.ops_by_name.insert(name.into(), vec![op]) {
                Some(_) => Err(at.problem(format!("`{name}` is declared twice"))),
                None => Ok(()),
            }
        })
    }

    fn declare_axiom(&mut self, axiom: &'a ast::Operation, name: &str, role: Role, at: At) -> Result<Option<Op>> {
        let Some((signature, (guard, _))) = self.signature(axiom)? else { return Ok(None) };
        if self.set.ops.len() == usize::from(u16::MAX) {
            return Err(at.problem("there are too many operations"));
        }
        let op = self.new_op(name);
        self.define(op, axiom, signature, guard, at)?;
        self.set.operations[op.index()].role = role;
        Ok(Some(op))
    }

    pub(super) fn add_meaning(&mut self, item: &'a Item) -> Result<()> {
        match item {
            Item::Meaning(rule) => self.each_name(&rule.head.names, &mut |builder, name, at| {
                let op = builder.ops_named(&builder.unalias(name), at)?[0];
                let mut head = Head { op, ..Head::default() };
                let types: Vec<_> = (0..MAX_TYPES).map(|n| builder.set.exprs.variable(n)).collect();
                builder.bind(&"d".into(), Val::Results(builder.results(op).iter().map(|slot| slot.ty).collect()));
                builder.node(&rule.head, op, &types, &mut head)?;
                let has_conditions = !rule.conditions.guards.is_empty() || rule.conditions.target.is_some();
                if has_conditions || head.guard != ExprId::TRUE || !head.pattern.is_empty() {
                    return Err(at.problem("a meaning holds for every case; tell them apart with `if`"));
                }
                builder.state(&head, &rule.body, at)
            }),
            Item::Axiom(axiom @ ast::Operation { body: Some(body), .. }) => {
                self.each_name(&axiom.names, &mut |builder, name, at| {
                    let Some(op) = builder.declare_axiom(axiom, name, Role::Instruction, at)? else { return Ok(()) };
                    let slots = builder.params(op).into_iter().zip(0..);
                    let locals = slots.map(|(param, slot)| Local { slot, ty: param.ty, is_immediate: false }).collect();
                    // The space keeps a mnemonic apart from the names of operations.
                    let op = builder.ops_by_name.entry(format!("instruction {name}")).or_insert(vec![op])[0];
                    builder.state(&Head { op, locals, ..Head::default() }, body, at)
                })
            }
            _ => Ok(()),
        }
    }

    fn state(&mut self, head: &Head, body: &'a Expr, at: At) -> Result<()> {
        let operation = &self.set.operations[head.op.index()];
        if let Some(first) = operation.meaning {
            let problem = at.problem(format!("`{}` has two meanings", operation.name));
            return Err(problem.note(first.at, "this is the other"));
        }
        let Body::Expand { program, frame } = self.body(head, body, false, false)? else {
            return Err(body.at.problem("a meaning gives operations, not text"));
        };
        self.set.operations[head.op.index()].meaning = Some(Meaning { at, program, frame });
        Ok(())
    }
}
