//! Reads an operation's declaration, when a rewrite first names it.

use std::sync::Arc;

use lowerdeck_ir::{Flags, Op};

use super::Reader;
use super::expressions::Val;
use crate::problem::{At, Result};
use crate::rewrites::{Binary, Number, Signature, Type, TypeSet};
use crate::syntax::ast::{Operation, Slot, SlotType};

const FAST_MATH: Flags = Flags::NNAN
    .union(Flags::NINF)
    .union(Flags::NSZ)
    .union(Flags::ARCP)
    .union(Flags::CONTRACT)
    .union(Flags::AFN)
    .union(Flags::REASSOC);

/// The flags of LLVM's instructions.
fn flags_of(name: &str, variables: &[TypeSet]) -> Flags {
    match name {
        "add" | "sub" | "mul" | "shl" | "trunc" => Flags::NUW | Flags::NSW,
        "udiv" | "sdiv" | "lshr" | "ashr" => Flags::EXACT,
        "abs" => Flags::NSW,
        "or" => Flags::DISJOINT,
        "zext" | "uitofp" => Flags::NNEG,
        _ if variables.iter().all(|&set| set == TypeSet::FLOAT) => FAST_MATH,
        _ => Flags::empty(),
    }
}

impl<'a> Reader<'a> {
    pub(super) fn signature(&mut self, name: &str, at: At) -> Result<Arc<Signature>> {
        if let Some(known) = self.signatures.get(name) {
            return Ok(known.clone());
        }
        let Some(&declaration) = self.declarations.get(name) else {
            let known = self.declarations.keys().chain(self.globals.keys());
            return Err(at.unknown("operation", name, known.map(|name| &**name)));
        };
        let signature = Arc::new(self.scoped(|reader| {
            reader.scope_floor = reader.scope.len();
            reader.read_signature(name, declaration, at)
        })?);
        self.signatures.insert(name.into(), signature.clone());
        Ok(signature)
    }

    fn read_signature(&mut self, name: &str, declaration: &'a Operation, at: At) -> Result<Signature> {
        let has_trait = |word: &str| declaration.traits.iter().any(|it| *it.text == *word);
        let Some(op) = Op::all().find(|op| Op::NAMES[op.index()].eq_ignore_ascii_case(name)) else {
            return Err(at.problem(format!("a rewrite can't use `{name}`, which the optimiser's IR doesn't name")));
        };
        let is_plain = |slot: &Slot| matches!(slot.ty, SlotType::Value(_));
        let [result] = &declaration.results[..] else {
            return Err(at.problem(format!("a rewrite can't use `{name}`, which doesn't have just one result")));
        };
        if !declaration.params.iter().all(is_plain) || has_trait("reads") || has_trait("writes") {
            return Err(at.problem(format!("a rewrite can't use `{name}`, which touches memory")));
        }
        let mut variables = Vec::new();
        for (n, (variable, pattern)) in declaration.variables.iter().enumerate() {
            let set = self.type_set(pattern)?;
            variables.push(if op.is_integer_compare() { set | TypeSet::POINTER } else { set });
            self.bind(&variable.text, Val::Type(Type::Of(n)));
        }
        let mut guard = Number::TRUE;
        for clause in &declaration.conditions.guards {
            guard = Number::binary(Binary::Both, guard, self.truth(clause)?);
        }
        let word = || Val::Word(name.into());
        let mut ask_both = |question: &str| -> Result<[i64; 2]> {
            let [no, yes] =
                [Number::FALSE, Number::TRUE].map(|truth| self.ask(question, vec![word(), Val::Number(truth)], at));
            Ok([no?, yes?])
        };
        let weights = ask_both("weight")?;
        let heights = ask_both("height")?;
        if weights.iter().any(|&weight| weight < 1) {
            return Err(at.problem(format!("the weight of `{name}` must be positive")));
        }
        Ok(Signature {
            name: name.into(),
            params: declaration.params.iter().map(|slot| self.slot(slot)).collect::<Result<_>>()?,
            result: self.slot(result)?,
            guard,
            is_commutative: has_trait("commutative"),
            flags: flags_of(name, &variables),
            variables,
            weights,
            heights,
        })
    }

    fn slot(&mut self, slot: &'a Slot) -> Result<Type> {
        match &slot.ty {
            SlotType::Value(ty) => self.ty(ty),
            SlotType::Pointer(_) => Err(slot.at.problem("a rewrite's pointers have the class `pointer`")),
        }
    }

    /// Calls one of the prelude's definitions.
    fn ask(&mut self, name: &str, args: Vec<Val>, at: At) -> Result<i64> {
        match self.apply(name, args, at)? {
            Some(Val::Number(Number::Int(number))) if i16::try_from(number).is_ok() => Ok(number as i64),
            _ => Err(at.problem(format!("`{name}` must give a small number for this operation"))),
        }
    }
}
