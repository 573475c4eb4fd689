//! Patterns, each of which becomes a condition and may bind names.

use crate::bytecode::{Binary, ExprId, Unary};
use lowerdeck_ir::Ty;

use super::values::Val;
use super::{Binding, Builder};
use crate::Kind;
use crate::problem::Result;
use crate::syntax::ast::{Alternative, Expr, Form, Pattern};

const CLASSES: [&str; 11] =
    ["int", "float", "scalar", "vector", "address", "legal", "packed", "promoted", "softened", "halved", "split"];

impl<'a> Builder<'a> {
    pub(super) fn test(&mut self, subject: &Val, pattern: &'a Pattern) -> Result<ExprId> {
        let (scope, mut any) = (self.scope.len(), ExprId::FALSE);
        for alternative in &pattern.alternatives {
            let holds = self.test_alternative(subject, alternative, pattern)?;
            any = self.set.exprs.or(any, holds);
            // A name bound in one of several alternatives would mean nothing in the others.
            if pattern.alternatives.len() > 1 {
                self.scope.truncate(scope);
            }
        }
        Ok(any)
    }

    pub(super) fn test_type(&mut self, ty: ExprId, pattern: &'a Pattern) -> Result<ExprId> {
        self.test(&Val::Static(ty, Kind::Type), pattern)
    }

    fn test_alternative(&mut self, subject: &Val, alternative: &'a Alternative, whole: &Pattern) -> Result<ExprId> {
        match alternative {
            Alternative::Range(low, high) => {
                let value = self.as_kind(subject, Kind::Int, whole.at)?;
                Ok(self.set.exprs.within(value, *low, *high))
            }
            Alternative::Vector(lanes, element) => {
                let ty = self.as_kind(subject, Kind::Type, whole.at)?;
                let [is_vector, count, each] =
                    [Unary::IsVector, Unary::Lanes, Unary::Element].map(|op| self.set.exprs.unary(op, ty));
                let (lanes, element) =
                    (self.test(&Val::Static(count, Kind::Int), lanes)?, self.test_type(each, element)?);
                let parts = self.set.exprs.and(lanes, element);
                Ok(self.set.exprs.and(is_vector, parts))
            }
            Alternative::Width(width) => {
                let ty = self.as_kind(subject, Kind::Type, whole.at)?;
                let [is_int, bits] = [Unary::IsInt, Unary::Bits].map(|op| self.set.exprs.unary(op, ty));
                let width = self.test_value(&Val::Static(bits, Kind::Int), width)?;
                Ok(self.set.exprs.and(is_int, width))
            }
            Alternative::Value(expr) => self.test_value(subject, expr),
        }
    }

    fn test_value(&mut self, subject: &Val, expr: &'a Expr) -> Result<ExprId> {
        let Form::Name(name) = &expr.form else {
            let value = self.evaluate(expr, &[])?;
            return self.equal(subject, &value, expr.at);
        };
        if let "_" | "any" = &**name {
            return Ok(ExprId::TRUE);
        }
        if let Some((Binding::Set(pattern), _)) = self.lookup(name, expr.at, |_| true) {
            return self.deeper(expr.at, |builder| builder.test(subject, pattern));
        }
        if CLASSES.contains(&&**name) && !matches!(subject, Val::Static(_, Kind::Enum(_))) {
            let ty = self.as_kind(subject, Kind::Type, expr.at)?;
            return Ok(self.in_class(ty, name));
        }
        if let Val::Static(_, kind @ Kind::Enum(_)) = subject
            && let Some((member, _)) = self.word_as_static(name, Some(*kind))
        {
            return self.equal(subject, &Val::Static(member, *kind), expr.at);
        }
        match self.try_name(name, &[], expr.at)? {
            Some(value) => self.equal(subject, &value, expr.at),
            None if name.len() <= 2 && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit()) => {
                self.bind(name, subject.clone());
                Ok(ExprId::TRUE)
            }
            None => Err(expr.at.unknown("name", name, self.visible_names().into_iter().chain(CLASSES))),
        }
    }

    pub(super) fn in_class(&mut self, ty: ExprId, class: &str) -> ExprId {
        let exprs = &mut self.set.exprs;
        let (first, second) = match class {
            "int" => (Unary::IsInt, None),
            "float" => (Unary::IsFloat, None),
            "vector" | "scalar" => (Unary::IsVector, None),
            "legal" => (Unary::IsVector, Some(Unary::IsLegal)),
            "packed" => (Unary::IsVector, Some(Unary::IsLegal)),
            "promoted" => (Unary::IsInt, Some(Unary::IsPromoted)),
            "softened" => (Unary::IsFloat, Some(Unary::IsPromoted)),
            "halved" => (Unary::IsInt, Some(Unary::IsHalved)),
            "split" => (Unary::IsVector, Some(Unary::IsSplit)),
            _ => {
                let [short, long] = [Ty::I32, Ty::I64].map(|width| exprs.with_int(Binary::Eq, ty, width.0.into()));
                return exprs.or(short, long);
            }
        };
        let (first, second) = (exprs.unary(first, ty), second.map_or(ExprId::TRUE, |op| exprs.unary(op, ty)));
        let first = if let "scalar" | "legal" = class { exprs.not(first) } else { first };
        exprs.and(first, second)
    }
}
