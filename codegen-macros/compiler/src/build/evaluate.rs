//! Expressions.

use crate::bytecode::{Binary, ExprId, Unary};

use super::Builder;
use super::values::Val;
use crate::Kind;
use crate::problem::{At, Result};
use crate::rule_set::Mistake;
use crate::syntax::ast::{Expr, Form};

impl<'a> Builder<'a> {
    /// `hints` are the types that the context expects, for literals and casts that have no other.
    pub(super) fn evaluate(&mut self, expr: &'a Expr, hints: &[ExprId]) -> Result<Val> {
        let at = expr.at;
        Ok(match &expr.form {
            Form::Int(value) => self.int(*value),
            Form::Float(value) => Val::Float(*value),
            Form::Range(..) => return Err(at.problem("a range must stand alone in its `for`")),
            Form::Word(word) => Val::Word(word.clone()),
            Form::Name(name) => self.name(name, hints, at)?,
            Form::String(parts) => self.string(parts)?,
            Form::IntType(bits) => {
                let bits = self.expect(bits, Kind::Int)?;
                Val::Static(self.set.exprs.unary(Unary::IntType, bits), Kind::Type)
            }
            Form::Vector(lanes, element) => {
                let (lanes, element) = (self.expect(lanes, Kind::Int)?, self.expect(element, Kind::Type)?);
                Val::Static(self.set.exprs.binary(Binary::VectorType, lanes, element), Kind::Type)
            }
            Form::Tuple(items) => {
                let each =
                    items.iter().enumerate().map(|(n, item)| self.evaluate(item, hints.get(n..=n).unwrap_or_default()));
                Val::Tuple(each.collect::<Result<_>>()?)
            }
            Form::Prefix(operator, operand) => self.prefix(operator, operand)?,
            Form::Infix(operator, left, right) => self.infix(operator, left, right)?,
            Form::Property(of, name) if let Some(value) = self.setting_property(of, name)? => value,
            Form::Property(of, name) => {
                let of = self.evaluate(of, &[])?;
                self.property(&of, &name.text, name.at)?
            }
            Form::Index(list, index) => self.index(list, index)?,
            Form::Annotated(inner, ty) => {
                let ty = self.expect(ty, Kind::Type)?;
                let value = self.evaluate(inner, &[ty])?;
                Val::Local(super::values::Local { ty, ..self.as_local(&value, Some(ty), at)? })
            }
            Form::Is(subject, pattern) => {
                let value = self.evaluate(subject, &[])?;
                Val::Static(self.test(&value, pattern)?, Kind::Bool)
            }
            Form::Call(call) => self.call(call, hints, at)?,
            Form::If(condition, then, otherwise) => self.if_else(condition, then, otherwise.as_deref(), hints)?,
            Form::Match(subject, arms) => {
                let value = self.evaluate(subject, &[])?;
                self.match_arms(&value, arms, hints, at)?
            }
            Form::Block(statements) => {
                let scope = self.scope.len();
                let value = self.statements(statements, hints);
                self.scope.truncate(scope);
                value?
            }
        })
    }

    fn prefix(&mut self, operator: &str, operand: &'a Expr) -> Result<Val> {
        let value = self.evaluate(operand, &[])?;
        if let ("-", Val::Float(float)) = (operator, &value) {
            return Ok(Val::Float(-float));
        }
        let kind = if operator == "!" { Kind::Bool } else { Kind::Int };
        let (id, exprs) = (self.as_kind(&value, kind, operand.at)?, &mut self.set.exprs);
        let result = match operator {
            "!" => exprs.not(id),
            "-" => exprs.binary(Binary::Sub, ExprId::FALSE, id),
            _ => exprs.with_int(Binary::BitXor, id, -1),
        };
        Ok(Val::Static(result, kind))
    }

    fn infix(&mut self, operator: &str, left: &'a Expr, right: &'a Expr) -> Result<Val> {
        if let "&&" | "||" = operator {
            let (op, settles) =
                if operator == "&&" { (Binary::And, ExprId::FALSE) } else { (Binary::Or, ExprId::TRUE) };
            let a = self.condition(left)?;
            let goes_on = if op == Binary::And { a } else { self.set.exprs.not(a) };
            let b = if a == settles { a } else { self.under(goes_on, |builder| builder.condition(right))? };
            return Ok(Val::Static(self.set.exprs.binary(op, a, b), Kind::Bool));
        }
        let (a, b) = (self.evaluate(left, &[])?, self.evaluate(right, &[])?);
        if let "==" | "!=" = operator {
            let equal = self.equal(&a, &b, right.at)?;
            return Ok(Val::Static(if operator == "==" { equal } else { self.set.exprs.not(equal) }, Kind::Bool));
        }
        if let (Val::Float(a), Val::Float(b), Some(n)) = (&a, &b, "+-*/".find(operator)) {
            return Ok(Val::Float([a + b, a - b, a * b, a / b][n]));
        }
        let (a, b) = (self.as_kind(&a, Kind::Int, left.at)?, self.as_kind(&b, Kind::Int, right.at)?);
        if let "/" | "%" = operator {
            let is_zero = self.set.exprs.with_int(Binary::Eq, b, 0);
            self.note_pitfall(right.at, b, is_zero, Mistake::Divisor);
        }
        let exprs = &mut self.set.exprs;
        let op = match operator {
            "<" | ">=" | ">" | "<=" => {
                let less = if let "<" | ">=" = operator {
                    exprs.binary(Binary::Lt, a, b)
                } else {
                    exprs.binary(Binary::Lt, b, a)
                };
                return Ok(Val::Static(if operator.len() == 2 { exprs.not(less) } else { less }, Kind::Bool));
            }
            "+" => Binary::Add,
            "-" => Binary::Sub,
            "*" => Binary::Mul,
            "/" => Binary::Div,
            "%" => Binary::Rem,
            "<<" => Binary::Shl,
            ">>" => Binary::Shr,
            "&" => Binary::BitAnd,
            "|" => Binary::BitOr,
            _ => Binary::BitXor,
        };
        Ok(Val::Static(exprs.binary(op, a, b), Kind::Int))
    }

    pub(super) fn equal(&mut self, a: &Val, b: &Val, at: At) -> Result<ExprId> {
        if let (Some(a), Some(b)) = (a.known_text(), b.known_text()) {
            return Ok(self.set.exprs.int(i64::from(a == b)));
        }
        let (sure, other) = if a.known_text().is_some() { (b, a) } else { (a, b) };
        let Some((a, kind)) = self.try_static(sure, None) else {
            return Err(at.problem(format!("{} can't be compared while compiling", self.describe(sure))));
        };
        // A word that names no type, such as `s8`, is simply not the type that it is held against.
        if other.known_text().is_some() && kind == Kind::Type && self.try_static(other, None).is_none() {
            return Ok(ExprId::FALSE);
        }
        let b = self.as_kind(other, kind, at)?;
        Ok(self.set.exprs.binary(Binary::Eq, a, b))
    }

    fn index(&mut self, list: &'a Expr, index: &'a Expr) -> Result<Val> {
        let mut items = match self.evaluate(list, &[])? {
            Val::Tuple(items) => items,
            Val::Results(types) => types.into_iter().map(|ty| Val::Static(ty, Kind::Type)).collect(),
            only => vec![only],
        };
        let position = self.expect(index, Kind::Int)?;
        if let Some(known) = self.set.exprs.constant(position) {
            return items.into_iter().nth(known as usize).ok_or_else(|| index.at.problem("this index is out of range"));
        }
        let is_within = self.set.exprs.within(position, 0, items.len() as i64 - 1);
        let is_past = self.set.exprs.not(is_within);
        self.note_pitfall(index.at, position, is_past, Mistake::Index { items: items.len() });
        let last = items.pop().ok_or_else(|| list.at.problem("this list is empty"))?;
        items.into_iter().enumerate().try_rfold(last, |others, (n, item)| {
            let is_this = self.set.exprs.with_int(Binary::Eq, position, n as i64);
            self.merge(is_this, item, others)
                .ok_or_else(|| list.at.problem("the items of this list are of different kinds"))
        })
    }
}
