//! Gives the syntax of rewrites its meaning: families are spelled out, and definitions written in.

mod expressions;
mod patterns;
mod replacements;
mod signatures;

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Matched, Number, Rewrite, Signature};
use crate::problem::{At, Problem, Result};
use crate::syntax::ast::{self, Definition, Form, Item, Name, NamePart, Pattern};
use crate::syntax::rewrites::{self as written, Shape, ShapeForm};
use expressions::Val;

/// Loops and products may make this many items, and definitions may use each other this deep.
const MAX_ITEMS: usize = 1 << 16;
const MAX_DEPTH: u32 = 64;
/// One rule may use definitions this often.
const MAX_USES: u32 = 1 << 8;

#[derive(Clone)]
enum Binding<'a> {
    Val(Val),
    Definition(&'a Definition),
    Set(&'a Pattern),
}

#[derive(Default)]
struct Reader<'a> {
    globals: FxHashMap<Rc<str>, Binding<'a>>,
    declarations: FxHashMap<Rc<str>, &'a ast::Operation>,
    signatures: FxHashMap<Rc<str>, Arc<Signature>>,
    /// Innermost last. Those before `scope_floor` belong to a caller, and are out of sight.
    scope: Vec<(Rc<str>, Binding<'a>)>,
    scope_floor: usize,
    /// Of the rule in hand.
    pattern: Vec<Matched>,
    same_types: Vec<(usize, usize)>,
    depth: u32,
    uses: u32,
    items_made: usize,
    rewrites: Vec<Rewrite>,
    problems: Vec<Problem>,
}

type Then<'t, 'a> = &'t mut dyn FnMut(&mut Reader<'a>, &str, At) -> Result<()>;

pub(super) fn read(items: &[Item]) -> (Vec<Rewrite>, Vec<Problem>) {
    let mut reader = Reader::default();
    for item in items {
        let outcome = reader.declare(item);
        reader.report(outcome);
    }
    reader.each_item(items);
    (reader.rewrites, reader.problems)
}

fn definition(item: &Item) -> Option<(&ast::Ident, Binding<'_>)> {
    match item {
        Item::Definition(definition) => Some((&definition.name, Binding::Definition(definition))),
        Item::Set(name, pattern) => Some((name, Binding::Set(pattern))),
        _ => None,
    }
}

impl<'a> Reader<'a> {
    fn declare(&mut self, item: &'a Item) -> Result<()> {
        if let Item::Operation(operation) = item {
            return self.each_name(&operation.names, &mut |reader, name, _| {
                reader.declarations.insert(name.into(), operation);
                Ok(())
            });
        }
        match definition(item) {
            Some((name, binding)) if self.globals.insert(name.text.clone(), binding.clone()).is_some() => {
                Err(name.at.problem(format!("`{}` is declared twice", name.text)))
            }
            _ => Ok(()),
        }
    }

    fn report(&mut self, outcome: Result<()>) {
        if let Err(problem) = outcome
            && !self.problems.iter().any(|known| known.at == problem.at)
        {
            self.problems.push(*problem);
        }
    }

    fn each_item(&mut self, items: &'a [Item]) {
        for item in items {
            let outcome = self.scoped(|reader| match item {
                Item::For(head, body) => reader.each_row(head, body),
                Item::Rewrite(rule) => {
                    let mut lists = Vec::new();
                    name_lists(&rule.pattern, &mut lists);
                    reader.each_member(rule, &lists, &mut Vec::new())
                }
                Item::Definition(_) | Item::Set(..) | Item::Operation(_) => Ok(()),
                Item::Rule(rule) | Item::Meaning(rule) => Err(rule.keyword.at.problem(STRAY)),
                Item::When(condition, _) => Err(condition.at.problem("a rewrite can't ask about the target")),
                _ => Err(Problem::new(None, STRAY)),
            });
            self.report(outcome);
        }
    }

    /// Forgets the names that `body` binds.
    fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let (scope, floor) = (self.scope.len(), self.scope_floor);
        let outcome = body(self);
        self.scope.truncate(scope);
        self.scope_floor = floor;
        outcome
    }

    fn bind(&mut self, name: &Rc<str>, value: Val) {
        self.scope.push((name.clone(), Binding::Val(value)));
    }

    /// Also whether it is the binding of an enclosing block or rule.
    fn lookup(&self, name: &str) -> Option<(Binding<'a>, bool)> {
        let inner = self.scope[self.scope_floor..].iter().rev().find(|(bound, _)| **bound == *name);
        inner.map(|(_, binding)| (binding.clone(), true)).or_else(|| Some((self.globals.get(name)?.clone(), false)))
    }

    fn count_item(&mut self, at: At) -> Result<()> {
        self.uses = 0;
        self.items_made += 1;
        if self.items_made > MAX_ITEMS {
            return Err(at.problem(format!("loops and products make more than {MAX_ITEMS} items")));
        }
        Ok(())
    }

    fn each_row(&mut self, head: &'a ast::ForHead, body: &'a [Item]) -> Result<()> {
        for row in &head.rows {
            if row.len() != head.names.len() {
                return Err(row[0].at.problem(format!("expected {} values here", head.names.len())));
            }
            let numbers = if let Form::Range(low, high) = row[0].form { Some(low..=high) } else { None };
            for number in numbers.clone().unwrap_or(0..=0) {
                self.count_item(row[0].at)?;
                self.scoped(|reader| -> Result<()> {
                    for (name, expr) in head.names.iter().zip(row) {
                        let value = match numbers {
                            Some(_) => Val::Number(Number::Int(number.into())),
                            None => reader.evaluate(expr)?,
                        };
                        reader.bind(&name.text, value);
                    }
                    let definitions = body.iter().filter_map(definition);
                    reader.scope.extend(definitions.map(|(name, binding)| (name.text.clone(), binding)));
                    reader.each_item(body);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    /// Calls `then` with each spelling of each name, while the variables of its products are bound.
    fn each_name(&mut self, names: &'a [Name], then: Then<'_, 'a>) -> Result<()> {
        names.iter().try_for_each(|name| self.each_spelling(name.at, String::new(), &name.parts, then))
    }

    fn each_spelling(&mut self, at: At, start: String, parts: &'a [NamePart], then: Then<'_, 'a>) -> Result<()> {
        match parts {
            [] => {
                // A name that a family has bound stands for its word.
                let word = match self.lookup(&start) {
                    Some((Binding::Val(Val::Word(word)), _)) => word,
                    _ => start.into(),
                };
                self.scoped(|reader| then(reader, &word, at))
            }
            [NamePart::Text(text), rest @ ..] => self.each_spelling(at, start + text, rest, then),
            [NamePart::Hole(hole), rest @ ..] => {
                let word = self.word(hole)?;
                self.each_spelling(at, start + &word, rest, then)
            }
            [NamePart::Product(variable, words), rest @ ..] => words.iter().try_for_each(|word| {
                self.count_item(at)?;
                self.scoped(|reader| {
                    reader.bind(&variable.text, Val::Word(word.clone()));
                    reader.each_spelling(at, start.clone() + word, rest, then)
                })
            }),
        }
    }

    /// Chooses an operation for each of `lists`, in every way.
    fn each_member(
        &mut self,
        rule: &'a written::Rewrite,
        lists: &[&'a [Name]],
        chosen: &mut Vec<Arc<Signature>>,
    ) -> Result<()> {
        let [names, rest @ ..] = lists else { return self.add_member(rule, chosen) };
        self.each_name(names, &mut |reader, name, at| {
            chosen.push(reader.signature(name, at)?);
            reader.each_member(rule, rest, chosen)?;
            chosen.pop();
            Ok(())
        })
    }

    fn add_member(&mut self, rule: &'a written::Rewrite, chosen: &[Arc<Signature>]) -> Result<()> {
        let at = rule.pattern.at;
        self.count_item(at)?;
        self.read_pattern(&rule.pattern, chosen)?;
        let guard = rule.guard.as_ref().map_or(Ok(Number::TRUE), |guard| self.truth(guard))?;
        // This is how a family leaves out some members.
        if guard == Number::FALSE {
            return Ok(());
        }
        let replacement = self.replacement(&rule.body)?;
        self.limit_widths();
        let pattern = std::mem::take(&mut self.pattern);
        let same_types = std::mem::take(&mut self.same_types);
        self.rewrites.push(Rewrite { at, pattern, same_types, guard, replacement, gain: 0 });
        Ok(())
    }
}

const STRAY: &str = "only `op`, `let`, `set` and `for` can stand among rewrites";

/// The names of each operation of a pattern, from left to right.
fn name_lists<'a>(shape: &'a Shape, lists: &mut Vec<&'a [Name]>) {
    if let ShapeForm::Operation { names, operands, .. } = &shape.form {
        lists.push(names);
        operands.iter().for_each(|operand| name_lists(operand, lists));
    }
}
