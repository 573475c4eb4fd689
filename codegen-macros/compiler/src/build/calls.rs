//! Calls: of definitions, of functions on numbers, and of operations, whose types are inferred here.

use crate::bytecode::{Binary, Expr as Node, ExprId, MAX_TYPES, Op, Slot, SlotKind, Step, Unary};

use super::names::{ATTRIBUTES, FUNCTIONS, Function};
use super::values::{Local, Val, wants_type};
use super::{Binding, Builder};
use crate::Kind;
use crate::problem::{At, Result};
use crate::rule_set::Mistake;
use crate::syntax::ast::{Call, Definition, Expr, Ident, NamePart};

/// An operand of a call. One that has no type of its own waits until the others have given the operation theirs.
pub enum Argument<'a> {
    Ready(Val, At),
    Waiting(&'a Expr),
}

/// What a call says in square brackets.
#[derive(Clone, Copy)]
pub struct Attributes {
    pub types: [Option<ExprId>; MAX_TYPES],
    pub access: ExprId,
    pub keeps_flags: bool,
}

impl<'a> Builder<'a> {
    pub(super) fn call(&mut self, call: &'a Call, hints: &[ExprId], at: At) -> Result<Val> {
        let name = self.callee(call)?;
        let is_function =
            |binding: &Binding| matches!(binding, Binding::Definition(Definition { formals: Some(_), .. }));
        if let Some((Binding::Definition(definition), is_inner)) = self.lookup(&name, call.callee.at, is_function) {
            let args = call.args.iter().map(|arg| self.evaluate(arg, &[])).collect::<Result<_>>()?;
            return self.apply(definition, is_inner, args, hints, at);
        }
        match (FUNCTIONS.iter().find(|entry| entry.0 == name).map(|entry| entry.1), &call.args[..]) {
            (Some(Function::Unary(op)), [a]) => {
                let a = self.expect(a, Kind::Int)?;
                return Ok(Val::Static(self.set.exprs.unary(op, a), Kind::Int));
            }
            (Some(Function::Binary(op)), [a, b]) => {
                let (a, b) = (self.expect(a, Kind::Int)?, self.expect(b, Kind::Int)?);
                let kind = if op == Binary::UdivOverflows { Kind::Bool } else { Kind::Int };
                return Ok(Val::Static(self.set.exprs.binary(op, a, b), kind));
            }
            (Some(_), _) => return Err(at.problem(format!("`{name}` takes another number of arguments"))),
            (None, _) => {}
        }
        let ops = self.ops_named(&name, call.callee.at)?;
        let mut args = Vec::new();
        for arg in &call.args {
            let written = self.steps.len();
            match self.evaluate(arg, &[]) {
                Ok(value) => args.extend(value.spread().into_iter().map(|value| Argument::Ready(value, arg.at))),
                Err(problem) if problem.wants_type => {
                    self.steps.truncate(written);
                    args.push(Argument::Waiting(arg));
                }
                Err(problem) => return Err(problem),
            }
        }
        let op = ops.iter().copied().find(|&op| self.params(op).len() == args.len()).unwrap_or(ops[0]);
        let attributes = self.attributes(op, &call.attributes)?;
        self.emit(op, args, attributes, hints, at)
    }

    /// A name that a loop has bound to a word stands for that word.
    fn callee(&mut self, call: &'a Call) -> Result<String> {
        let mut name = String::new();
        for part in &call.callee.parts {
            match part {
                NamePart::Text(text) => name += text,
                NamePart::Hole(hole) => name += &self.known_text(hole)?,
                NamePart::Product(variable, _) => {
                    return Err(variable.at.problem("only the name of a rule may list words"));
                }
            }
        }
        Ok(self.unalias(&name))
    }

    pub(super) fn unalias(&self, name: &str) -> String {
        match self.lookup(name, At::default(), |binding| matches!(binding, Binding::Val(Val::Word(_)))) {
            Some((Binding::Val(Val::Word(word)), _)) => word.to_string(),
            _ => name.to_owned(),
        }
    }

    /// An operation that touches memory has its caller's attributes, unless it is given others.
    pub(super) fn inherited(&mut self, op: Op) -> Attributes {
        let slots = self.params(op).into_iter().chain(self.results(op));
        let has_address = slots.into_iter().any(|slot| matches!(slot.kind, SlotKind::Address | SlotKind::Source));
        let inherits = has_address || self.set.ops[op.index()].effect != crate::bytecode::Effect::Pure;
        let access = if inherits { self.set.exprs.add(Node::Access) } else { ExprId::FALSE };
        Attributes { types: [None; MAX_TYPES], access, keeps_flags: false }
    }

    fn attributes(&mut self, op: Op, given: &'a [(Ident, Option<Expr>)]) -> Result<Attributes> {
        let mut attributes = self.inherited(op);
        let type_attribute = self.set.operations[op.index()].type_attribute.clone();
        for (name, value) in given {
            let field = ATTRIBUTES.iter().find(|entry| *entry.0 == *name.text);
            match (value, field, &type_attribute) {
                (None, ..) if *name.text == *"flags" => attributes.keeps_flags = true,
                (None, ..) => return Err(name.at.problem("expected `flags`, or a name, a colon and a value")),
                (Some(ty), _, Some((known, n))) if **known == *name.text => {
                    attributes.types[*n] = Some(self.expect(ty, Kind::Type)?)
                }
                (Some(value), Some(&(_, field, kind)), _) => {
                    let (value, exprs) = (self.expect(value, kind)?, &mut self.set.exprs);
                    let raw = if kind == Kind::Int { exprs.unary(Unary::TrailingZeros, value) } else { value };
                    let placed = exprs.with_int(Binary::Shl, raw, field.shift.into());
                    let placed = exprs.with_int(Binary::BitAnd, placed, field.mask().into());
                    let others = exprs.with_int(Binary::BitAnd, attributes.access, (!field.mask()).into());
                    attributes.access = exprs.binary(Binary::BitOr, others, placed);
                }
                _ => {
                    let known =
                        ATTRIBUTES.iter().map(|entry| entry.0).chain(type_attribute.as_ref().map(|entry| &*entry.0));
                    return Err(name.at.unknown("attribute", &name.text, known));
                }
            }
        }
        Ok(attributes)
    }

    /// An index that is not written as a number is tested when it is used.
    fn note_lane(&mut self, vector: Local, index: Local, at: At) {
        let written = self.steps.iter().find_map(|step| match *step {
            Step::Constant { to, value, .. } if to == index.slot => Some(value),
            _ => None,
        });
        let exprs = &mut self.set.exprs;
        let Some(lane) = written.or_else(|| index.is_immediate.then(|| exprs.add(Node::Value(index.slot)))) else {
            return;
        };
        let lanes = exprs.unary(Unary::Lanes, vector.ty);
        let (is_negative, is_below) = (exprs.with_int(Binary::Lt, lane, 0), exprs.binary(Binary::Lt, lane, lanes));
        let is_past = exprs.not(is_below);
        let is_wrong = exprs.or(is_negative, is_past);
        self.note_pitfall(at, lane, is_wrong, Mistake::Lane);
    }

    pub(super) fn emit(
        &mut self,
        op: Op,
        args: Vec<Argument<'a>>,
        attributes: Attributes,
        hints: &[ExprId],
        at: At,
    ) -> Result<Val> {
        let (params, results) = (self.params(op), self.results(op));
        let operation = &self.set.operations[op.index()];
        if params.len() != args.len() {
            let problem =
                at.problem(format!("`{}` takes {} operands, not {}", operation.name, params.len(), args.len()));
            return Err(problem.note(operation.at, "it is declared here"));
        }
        let (count, mut known) = (operation.variables.len(), attributes.types);
        let typed = params.iter().zip(&args).filter_map(|(slot, arg)| match arg {
            Argument::Ready(Val::Local(local), _) => Some((slot, local.ty)),
            _ => None,
        });
        for (slot, ty) in typed.chain(results.iter().zip(hints.iter().copied())) {
            if let Node::Type(n) = self.set.exprs.get(slot.ty) {
                known[n as usize].get_or_insert(ty);
            }
        }
        if known[..count].contains(&None) {
            return Err(wants_type(at));
        }
        let types = known.map(|ty| ty.unwrap_or(ExprId::FALSE));
        let mut operands = Vec::new();
        for (slot, arg) in params.iter().zip(args) {
            let ty = self.set.exprs.substitute(slot.ty, &types);
            let (value, at) = match arg {
                Argument::Ready(value, at) => (value, at),
                Argument::Waiting(expr) => (self.evaluate(expr, &[ty])?, expr.at),
            };
            operands.push(self.as_local(&value, Some(ty), at)?);
        }
        if let (Op::LANE, &[vector, index]) = (op, &operands[..]) {
            self.note_lane(vector, index, at);
        }
        let (to, args) = (self.next_local, self.local_list(&operands));
        self.steps.push(Step::Emit {
            to,
            op,
            types,
            access: attributes.access,
            keeps_flags: attributes.keeps_flags,
            args,
        });
        let mut result = |slot: &Slot| {
            let ty = self.set.exprs.substitute(slot.ty, &types);
            Val::Local(self.new_local(ty))
        };
        Ok(Val::gather(results.iter().map(&mut result).collect()))
    }
}
