//! Reads what a rewrite gives, and passes types down to its literals and conversions.

use std::sync::Arc;

use lowerdeck_ir::Flags;

use super::Reader;
use super::expressions::Val;
use super::patterns::expect_operands;
use crate::problem::{At, Result};
use crate::rewrites::{Emitted, Form, Number, Replacement, Signature, Type};
use crate::syntax::ast::{Call, Expr};

/// A replacement whose parts may still wait for their types.
#[derive(Clone)]
pub(super) enum Draft {
    Operand(usize),
    Int(Number),
    Float(f64),
    Undef,
    Operation { at: At, signature: Arc<Signature>, flags: Vec<(Flags, Number)>, operands: Vec<Draft> },
    If(Number, Box<[Draft; 2]>),
    Annotated(Box<Draft>, Type),
}

impl Draft {
    pub(super) fn new(value: Val, at: At) -> Result<Draft> {
        Ok(match value {
            Val::Draft(draft) => draft,
            Val::Matched(operand @ 1..) => Draft::Operand(operand),
            Val::Number(number) => Draft::Int(number),
            Val::Float(number) => Draft::Float(number),
            _ => return Err(at.problem("expected an operand, a constant or an operation")),
        })
    }
}

impl<'a> Reader<'a> {
    pub(super) fn replacement(&mut self, body: &'a Expr) -> Result<Replacement> {
        let draft = self.draft(body)?;
        self.typed(draft, self.type_of_matched(0))
    }

    pub(super) fn draft(&mut self, expr: &'a Expr) -> Result<Draft> {
        Draft::new(self.evaluate(expr)?, expr.at)
    }

    pub(super) fn operation(&mut self, name: &str, call: &'a Call, args: Vec<Val>, at: At) -> Result<Draft> {
        let signature = self.signature(name, call.callee.at)?;
        expect_operands(&signature, args.len(), at)?;
        let mut flags = Vec::new();
        for (name, condition) in &call.attributes {
            match (&*name.text, condition, self.pattern.first().map(|root| &root.form)) {
                ("flags", None, Some(Form::Operation { signature: root, .. })) => {
                    flags.extend((root.flags & signature.flags).iter().map(|flag| (flag, Number::HasFlag(0, flag))));
                }
                (_, None, _) => flags.push((self.flag(name, &signature)?, Number::TRUE)),
                (_, Some(condition), _) => match self.truth(condition)? {
                    // A family may give a flag that only some of its members can carry.
                    Number::Truth(false) => {}
                    condition => flags.push((self.flag(name, &signature)?, condition)),
                },
            }
        }
        let operands = args.into_iter().zip(&call.args).map(|(arg, written)| Draft::new(arg, written.at));
        Ok(Draft::Operation { at, signature, flags, operands: operands.collect::<Result<_>>()? })
    }

    pub(super) fn type_of_matched(&self, value: usize) -> Type {
        let first = self.pattern[value].typed_as;
        self.pattern[first].types.only().map_or(Type::Of(first), Type::Fixed)
    }

    /// The type that it has wherever it stands, if there is one.
    pub(super) fn own_type(&self, draft: &Draft) -> Option<Type> {
        match draft {
            Draft::Operand(value) => Some(self.type_of_matched(*value)),
            Draft::Annotated(_, ty) => Some(*ty),
            Draft::If(_, arms) => arms.iter().find_map(|arm| self.own_type(arm)),
            Draft::Operation { signature, operands, .. } => self.slot_type(signature, signature.result, operands),
            Draft::Int(_) | Draft::Float(_) | Draft::Undef => None,
        }
    }

    /// The type of an operand or of the result, as far as the operands settle it.
    fn slot_type(&self, signature: &Signature, slot: Type, operands: &[Draft]) -> Option<Type> {
        if let Type::Fixed(_) = slot {
            return Some(slot);
        }
        let alike = signature.params.iter().zip(operands).filter(|(param, _)| **param == slot);
        alike.map(|(_, operand)| operand).find_map(|operand| self.own_type(operand))
    }

    fn typed(&self, draft: Draft, wanted: Type) -> Result<Replacement> {
        Ok(match draft {
            Draft::Operand(value) => Replacement::Operand(value),
            Draft::Int(number) => Replacement::Int(number, wanted),
            Draft::Float(number) => Replacement::Float(number, wanted),
            Draft::Undef => Replacement::Undef(wanted),
            Draft::Annotated(inner, ty) => self.typed(*inner, ty)?,
            Draft::If(condition, arms) => {
                let [then, otherwise] = arms.map(|arm| self.typed(arm, wanted));
                Replacement::If(condition, [then?, otherwise?].into())
            }
            Draft::Operation { at, signature, flags, operands } => {
                let type_of = |slot: Type| {
                    let ty =
                        self.slot_type(&signature, slot, &operands).or((slot == signature.result).then_some(wanted));
                    ty.ok_or_else(|| {
                        at.problem("nothing says what type an operand of this has; write it, as in `0: T`")
                    })
                };
                let ty = type_of(signature.result)?;
                let types = signature.params.iter().map(|&param| type_of(param)).collect::<Result<Vec<_>>>()?;
                let operands = operands.into_iter().zip(types).map(|(operand, ty)| self.typed(operand, ty));
                Replacement::Operation(Emitted { at, signature, ty, flags, operands: operands.collect::<Result<_>>()? })
            }
        })
    }
}
