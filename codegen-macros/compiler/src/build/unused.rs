//! What is written and never used. A definition is written out where it is used, so nothing else would look at it.

use std::rc::Rc;

use super::names::FUNCTIONS;
use super::{Binding, Builder};
use crate::problem::Result;
use crate::syntax::ast::{Alternative, Call, Definition, Expr, Form, Item, NamePart, Pattern, Statement, StringPart};

impl<'a> Builder<'a> {
    pub(super) fn report_unused(&mut self, items: &'a [Item]) {
        self.unused_definitions(items, true);
        for (at, _) in std::mem::take(&mut self.has_members).into_iter().filter(|(_, has_members)| !has_members) {
            self.note_harmless(*at.problem("this rule can never fire: its `where` or its `when` is always false"));
        }
    }

    fn unused_definitions(&mut self, items: &'a [Item], is_top_level: bool) {
        for item in items {
            match item {
                Item::For(_, inner) | Item::When(_, inner) => self.unused_definitions(inner, false),
                Item::Definition(definition) if self.is_unused(definition) => {
                    let name = &definition.name;
                    self.set.warnings.push(*name.at.problem(format!("`{}` is never used", name.text)));
                    // One in a block can use the names of a rule that uses it, and there is none.
                    if is_top_level && let Err(problem) = self.check_definition(definition) {
                        self.note_harmless(*problem);
                    }
                }
                _ => {}
            }
        }
    }

    /// A meaning may use it, or an arm that no member of a family takes. So it must not even be mentioned.
    fn is_unused(&self, Definition { name, .. }: &Definition) -> bool {
        if self.used_definitions.contains(&name.at) || self.sources.files[name.at.file as usize].in_library {
            return false;
        }
        let lines =
            self.sources.files.iter().filter(|file| file.text.contains(&*name.text)).flat_map(|file| file.text.lines());
        let code = lines.filter(|line| !line.trim_start().starts_with('#'));
        let words = code.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
        words.filter(|word| **word == *name.text).count() == 1
    }

    fn check_definition(&mut self, definition: &'a Definition) -> Result<()> {
        let Some(formals) = &definition.formals else {
            let outcome = self.name(&definition.name.text, &[], definition.name.at);
            self.steps.clear();
            self.pitfalls.clear();
            return outcome.map(drop).or_else(|problem| if problem.wants_type { Ok(()) } else { Err(problem) });
        };
        self.check_names(&definition.body, &mut formals.iter().map(|formal| formal.text.clone()).collect())
    }

    /// What its arguments are is unknown, so a function is only checked for its names. `bound` are its own.
    fn check_names(&mut self, expr: &Expr, bound: &mut Vec<Rc<str>>) -> Result<()> {
        let inner: Vec<&Expr> = match &expr.form {
            Form::Name(name) if !bound.contains(name) && self.lookup(name, expr.at, |_| true).is_none() => {
                if **name != *"processor" && self.provided(name).is_none() {
                    let known = self.visible_names().into_iter().chain(bound.iter().map(|name| &**name));
                    return Err(expr.at.unknown("name", name, known));
                }
                Vec::new()
            }
            Form::Int(_) | Form::Float(_) | Form::Range(..) | Form::Word(_) | Form::Name(_) => Vec::new(),
            Form::String(parts) => parts
                .iter()
                .filter_map(|part| if let StringPart::Hole(hole) = part { Some(hole) } else { None })
                .collect(),
            Form::IntType(only) | Form::Prefix(_, only) | Form::Property(only, _) => vec![only],
            Form::Vector(a, b) | Form::Infix(_, a, b) | Form::Index(a, b) | Form::Annotated(a, b) => vec![a, b],
            Form::Tuple(items) => items.iter().collect(),
            Form::Is(subject, pattern) => {
                bind_pattern(pattern, bound);
                vec![subject]
            }
            Form::Call(call) => {
                self.check_callee(call, bound)?;
                call.attributes.iter().filter_map(|(_, value)| value.as_ref()).chain(&call.args).collect()
            }
            Form::If(condition, then, otherwise) => {
                [condition, then].into_iter().chain(otherwise).map(|it| &**it).collect()
            }
            Form::Match(subject, arms) => {
                arms.iter().for_each(|(pattern, _)| bind_pattern(pattern, bound));
                arms.iter().map(|(_, arm)| arm).chain([&**subject]).collect()
            }
            Form::Block(statements) => expressions_of(statements, bound),
        };
        inner.into_iter().try_for_each(|inner| self.check_names(inner, bound))
    }

    fn check_callee(&self, call: &Call, bound: &[Rc<str>]) -> Result<()> {
        let [NamePart::Text(name)] = &call.callee.parts[..] else { return Ok(()) };
        let is_function =
            |binding: &Binding| matches!(binding, Binding::Definition(Definition { formals: Some(_), .. }));
        match self.lookup(name, call.callee.at, is_function) {
            Some((Binding::Definition(Definition { formals: Some(formals), .. }), _))
                if formals.len() != call.args.len() =>
            {
                Err(call.callee.at.problem(format!(
                    "`{name}` takes {} arguments, not {}",
                    formals.len(),
                    call.args.len()
                )))
            }
            None if !bound.contains(name) && FUNCTIONS.iter().all(|function| *function.0 != **name) => {
                self.ops_named(name, call.callee.at).map(drop)
            }
            _ => Ok(()),
        }
    }
}

fn bind_pattern(pattern: &Pattern, bound: &mut Vec<Rc<str>>) {
    for alternative in &pattern.alternatives {
        match alternative {
            Alternative::Vector(lanes, element) => [lanes, element].into_iter().for_each(|it| bind_pattern(it, bound)),
            Alternative::Width(Expr { form: Form::Name(name), .. })
            | Alternative::Value(Expr { form: Form::Name(name), .. }) => {
                bound.push(name.clone());
            }
            _ => {}
        }
    }
}

/// Also adds the names that the statements bind.
fn expressions_of<'s>(statements: &'s [Statement], bound: &mut Vec<Rc<str>>) -> Vec<&'s Expr> {
    let mut all = Vec::new();
    for statement in statements {
        match statement {
            Statement::Expr(expr) => all.push(expr),
            Statement::Let(names, expr) => {
                bound.extend(names.iter().map(|name| name.text.clone()));
                all.push(expr);
            }
            Statement::Loop { carried, body, next, until } => {
                bound.extend(carried.iter().map(|(name, _)| name.text.clone()));
                all.extend(carried.iter().map(|(_, first)| first).chain(next).chain([until]));
                all.extend(expressions_of(body, bound));
            }
        }
    }
    all
}
