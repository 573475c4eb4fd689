//! Reads a rewrite's pattern, and finds which of its values share a type.

use std::slice::Iter;
use std::sync::Arc;

use lowerdeck_ir::Flags;

use super::expressions::Val;
use super::{Binding, Reader};
use crate::problem::{At, Result};
use crate::rewrites::{Form, Matched, Number, Signature, Type, TypeSet};
use crate::syntax::ast::{self, Alternative, Ident, Pattern};
use crate::syntax::rewrites::{Demand, Shape, ShapeForm};

const ONE_USE: &str = "one_use";

impl<'a> Reader<'a> {
    /// `chosen` has its operations, from left to right.
    pub(super) fn read_pattern(&mut self, shape: &'a Shape, chosen: &[Arc<Signature>]) -> Result<()> {
        if chosen.is_empty() {
            return Err(shape.at.problem("a rewrite's pattern must be an operation"));
        }
        self.pattern.clear();
        self.same_types.clear();
        self.bind(&"d".into(), Val::Matched(0));
        self.shape(shape, &mut chosen.iter()).map(drop)
    }

    fn shape(&mut self, shape: &'a Shape, chosen: &mut Iter<Arc<Signature>>) -> Result<usize> {
        let value = self.pattern.len();
        self.pattern.push(Matched { form: Form::Undef, typed_as: value, types: TypeSet::ANY });
        let form = match &shape.form {
            ShapeForm::Int(number) => Form::Int(*number),
            ShapeForm::Float(number) => Form::Float(*number),
            ShapeForm::Name { name, is_immediate } => self.leaf(value, name, *is_immediate)?,
            ShapeForm::Operation { demands, operands, .. } => {
                let signature = chosen.next().expect("each operation has been chosen").clone();
                expect_operands(&signature, operands.len(), shape.at)?;
                let (flags, needs_one_use) = self.demands(value, &signature, demands)?;
                let operands = operands.iter().map(|operand| self.shape(operand, chosen));
                let operands = operands.collect::<Result<Vec<_>>>()?;
                self.fit(&signature, value, &operands);
                Form::Operation { signature, flags, needs_one_use, operands }
            }
        };
        match form {
            Form::Int(0) => self.narrow(value, TypeSet::INT | TypeSet::POINTER),
            Form::Int(_) => self.narrow(value, TypeSet::INT),
            Form::Float(_) => self.narrow(value, TypeSet::FLOAT),
            Form::Operand { is_immediate: true, .. } => self.narrow(value, TypeSet::INT | TypeSet::FLOAT),
            Form::Same(first) => self.unify(first, value),
            _ => {}
        }
        self.pattern[value].form = form;
        if let Some(pattern) = &shape.ty {
            self.type_pattern(value, pattern)?;
        }
        Ok(value)
    }

    fn leaf(&mut self, value: usize, name: &Ident, is_immediate: bool) -> Result<Form> {
        let operand = Form::Operand { name: name.text.to_string(), is_immediate };
        let bound = self.lookup(&name.text).filter(|&(_, is_inner)| is_inner);
        Ok(match (&*name.text, bound) {
            ("_", _) => operand,
            ("undef", _) => Form::Undef,
            ("infinity", _) => Form::Float(f64::INFINITY),
            (_, None) => {
                self.bind(&name.text, Val::Matched(value));
                operand
            }
            (_, Some((Binding::Val(Val::Matched(first @ 1..)), _))) if !is_immediate => Form::Same(first),
            (_, Some((Binding::Val(Val::Number(Number::Int(number))), _))) => Form::Int(number as i64),
            (_, Some((Binding::Val(Val::Float(number)), _))) => Form::Float(number),
            _ => return Err(name.at.problem(format!("`{}` already means something else here", name.text))),
        })
    }

    fn demands(&mut self, value: usize, signature: &Signature, demands: &[Demand]) -> Result<(Flags, bool)> {
        let mut flags = Flags::empty();
        let mut needs_one_use = false;
        for Demand { what, name } in demands {
            match (&*what.text, name) {
                (ONE_USE, None) => needs_one_use = true,
                (ONE_USE, Some(name)) => self.bind(&name.text, Val::Number(Number::HasOneUse(value))),
                (_, None) => flags |= self.flag(what, signature)?,
                (_, Some(name)) => {
                    let flag = self.flag(what, signature)?;
                    self.bind(&name.text, Val::Number(Number::HasFlag(value, flag)));
                }
            }
        }
        Ok((flags, needs_one_use))
    }

    /// A flag that the operation can carry, by its name or by a family's word.
    pub(super) fn flag(&self, name: &Ident, signature: &Signature) -> Result<Flags> {
        let word = match self.lookup(&name.text) {
            Some((Binding::Val(Val::Word(word)), _)) => word,
            _ => name.text.clone(),
        };
        let flag = flag_named(&word).filter(|&flag| signature.flags.contains(flag));
        flag.ok_or_else(|| name.at.problem(format!("`{}` has no flag `{word}`", signature.name)))
    }

    /// Makes the types of an operation's values obey its signature.
    fn fit(&mut self, signature: &Signature, result: usize, operands: &[usize]) {
        let mut first_with = vec![None; signature.variables.len()];
        for (&slot, &value) in signature.params.iter().zip(operands).chain([(&signature.result, &result)]) {
            match slot {
                Type::Fixed(ty) => self.narrow(value, TypeSet::of(ty)),
                Type::Of(n) => {
                    self.narrow(value, signature.variables[n]);
                    self.unify(*first_with[n].get_or_insert(value), value);
                }
            }
        }
    }

    pub(super) fn narrow(&mut self, value: usize, set: TypeSet) {
        let first = self.pattern[value].typed_as;
        self.pattern[first].types = self.pattern[first].types & set;
    }

    fn unify(&mut self, a: usize, b: usize) {
        let [a, b] = [a, b].map(|value| self.pattern[value].typed_as);
        let (first, other) = (a.min(b), a.max(b));
        self.narrow(first, self.pattern[other].types);
        self.pattern.iter_mut().filter(|value| value.typed_as == other).for_each(|value| value.typed_as = first);
    }

    fn type_pattern(&mut self, value: usize, pattern: &'a Pattern) -> Result<()> {
        if let [Alternative::Value(ast::Expr { form: ast::Form::Name(name), .. })] = &pattern.alternatives[..]
            && name.len() <= 2
            && name.chars().all(|c| c.is_ascii_uppercase())
        {
            match self.lookup(name) {
                Some((Binding::Val(Val::Type(Type::Of(first))), _)) => {
                    self.same_types.push((first, value));
                    self.unify(first, value);
                    return Ok(());
                }
                None => {
                    self.bind(name, Val::Type(Type::Of(value)));
                    return Ok(());
                }
                Some(_) => {}
            }
        }
        let set = self.type_set(pattern)?;
        self.narrow(value, set);
        Ok(())
    }

    pub(super) fn type_set(&mut self, pattern: &'a Pattern) -> Result<TypeSet> {
        let mut union = TypeSet::EMPTY;
        for alternative in &pattern.alternatives {
            let unknown =
                || pattern.at.problem("a rewrite's types are named types, sets, `int`, `float` and `pointer`");
            let Alternative::Value(expr) = alternative else { return Err(unknown()) };
            let name = if let ast::Form::Name(name) = &expr.form { &**name } else { "" };
            let set = match (name, self.lookup(name)) {
                (_, Some((Binding::Set(inner), _))) => self.deeper(expr.at, |reader| reader.type_set(inner))?,
                ("int", _) => TypeSet::INT,
                ("float", _) => TypeSet::FLOAT,
                ("pointer", _) => TypeSet::POINTER,
                ("any" | "_", _) => TypeSet::ANY,
                _ => match self.ty(expr)? {
                    Type::Fixed(ty) => TypeSet::of(ty),
                    Type::Of(_) => return Err(unknown()),
                },
            };
            union = union | set;
        }
        Ok(union)
    }

    /// Where a rule has several open widths, there would be too many combinations to prove them all.
    pub(super) fn limit_widths(&mut self) {
        let is_open = |n: usize, value: &Matched| value.typed_as == n && value.types.ints.count_ones() > 1;
        let open: Vec<_> = (0..self.pattern.len()).filter(|&n| is_open(n, &self.pattern[n])).collect();
        if open.len() > 1 {
            open.into_iter().for_each(|value| self.narrow(value, TypeSet::WHOLE_BYTES));
        }
    }
}

pub(super) fn flag_named(name: &str) -> Option<Flags> {
    Flags::from_name(&name.to_uppercase()).filter(|_| name.starts_with(char::is_lowercase))
}

pub(super) fn expect_operands(signature: &Signature, count: usize, at: At) -> Result<()> {
    if count != signature.params.len() {
        return Err(at.problem(format!("`{}` takes {} operands, not {count}", signature.name, signature.params.len())));
    }
    Ok(())
}
