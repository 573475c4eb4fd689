//! Gives the syntax tree its meaning: names are resolved, loops unrolled, and bodies turned into programs.

mod actions;
mod calls;
mod declarations;
mod evaluate;
mod flow;
mod hiding;
mod meanings;
mod memo;
mod names;
mod patterns;
mod rules;
mod settings;
mod signatures;
mod tables;
mod templates;
mod unused;
mod values;

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use crate::bytecode::{Body, ExprId, Op, Rule, Slot, SourceLine, Span, Step};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::exprs::Inputs;
use crate::problem::{At, Problem, Result};
use crate::rule_set::{Mistake, Pitfall};
use crate::syntax::ast::{Conditions, Definition, Expr, ForHead, Form, Item, Name, NamePart, Pattern, Promotion};
use crate::{RuleInfo, RuleKind, RuleSet, Sources};
pub use names::{ATTRIBUTES, SPACE};
use values::Val;

/// Loops and products may make this many items, and definitions may use each other this deep.
const MAX_ITEMS: usize = 1 << 16;
const MAX_DEPTH: u32 = 64;
/// One rule may use definitions this often.
const MAX_USES: u32 = 1 << 16;

#[derive(Clone)]
enum Binding<'a> {
    Val(Val),
    Definition(&'a Definition),
    Set(&'a Pattern),
}

pub(crate) struct Builder<'a> {
    pub set: RuleSet,
    sources: &'a Sources,
    globals: FxHashMap<Rc<str>, Binding<'a>>,
    ops_by_name: FxHashMap<String, Vec<Op>>,
    claims: FxHashMap<Rc<str>, hiding::Claim>,
    formats: Vec<&'a [Expr]>,
    promotions: FxHashMap<Op, &'a Promotion>,
    /// Innermost last. Those before `scope_floor` belong to a caller, and are out of sight.
    scope: Vec<(Rc<str>, Binding<'a>)>,
    scope_floor: usize,
    /// The conditions of the enclosing `when` blocks.
    when: ExprId,
    /// The conditions under which the expression in hand is evaluated.
    path: ExprId,
    /// Those of the rule in hand.
    pitfalls: Vec<Pitfall>,
    /// Counts them in all rules, and also those that were noted before.
    pitfalls_met: usize,
    /// It is cleared whenever a global name may come to mean something else.
    remembered: FxHashMap<memo::Use, memo::Outcome>,
    used_definitions: FxHashSet<At>,
    awaiting_bodies: VecDeque<signatures::Declared<'a>>,
    numerals: Vec<Rc<str>>,
    /// For each rule as it is written, whether any member of its family is left.
    has_members: BTreeMap<At, bool>,
    /// The program being written.
    steps: Vec<Step>,
    next_local: u16,
    depth: u32,
    uses: u32,
    items_made: usize,
    problems: Vec<Problem>,
}

type Pass<'a> = fn(&mut Builder<'a>, &'a Item) -> Result<()>;

impl<'a> Builder<'a> {
    pub fn with_rules(items: &'a [Item], sources: &'a Sources) -> std::result::Result<Self, Vec<Problem>> {
        let mut builder = Builder {
            set: RuleSet::default(),
            sources,
            globals: FxHashMap::default(),
            ops_by_name: FxHashMap::default(),
            claims: FxHashMap::default(),
            formats: Vec::new(),
            promotions: FxHashMap::default(),
            scope: Vec::new(),
            scope_floor: 0,
            when: ExprId::TRUE,
            path: ExprId::TRUE,
            pitfalls: Vec::new(),
            pitfalls_met: 0,
            remembered: FxHashMap::default(),
            used_definitions: FxHashSet::default(),
            awaiting_bodies: VecDeque::new(),
            numerals: Vec::new(),
            has_members: BTreeMap::new(),
            steps: Vec::new(),
            next_local: 0,
            depth: 0,
            uses: 0,
            items_made: 0,
            problems: Vec::new(),
        };
        builder.declare_names(items);
        builder.run(items, &[Self::add_targets, Self::declare_operation, Self::note_promotion, Self::add_rules])?;
        builder.report_unused(items);
        let set = &mut builder.set;
        set.catalogue.sort_by_key(|&(name, op)| (&set.text[name.range()], op));
        Ok(builder)
    }

    pub fn add_meanings(&mut self, items: &'a [Item]) -> std::result::Result<(), Vec<Problem>> {
        self.run(items, &[Self::declare_primitive, Self::add_meaning])
    }

    /// Each pass needs all that the one before declares, wherever it stands.
    fn run(&mut self, items: &'a [Item], passes: &[Pass<'a>]) -> std::result::Result<(), Vec<Problem>> {
        for &pass in passes {
            if self.problems.is_empty() {
                self.items_made = 0;
                self.remembered.clear();
                self.each_item(items, pass);
            }
        }
        if self.problems.is_empty() { Ok(()) } else { Err(std::mem::take(&mut self.problems)) }
    }

    fn each_item(&mut self, items: &'a [Item], pass: Pass<'a>) {
        for item in items {
            let (scope, when) = (self.scope.len(), self.when);
            self.uses = 0;
            self.pitfalls.clear();
            let outcome = match item {
                Item::For(head, body) => self.each_row(head, &mut |builder| {
                    builder.each_inner_item(body, pass);
                    Ok(())
                }),
                Item::When(condition, body) => self.target_condition(condition).map(|condition| {
                    self.when = self.set.exprs.and(when, condition);
                    self.each_inner_item(body, pass);
                }),
                _ => pass(self, item),
            };
            self.scope.truncate(scope);
            (self.when, self.scope_floor, self.depth) = (when, 0, 0);
            self.report(outcome);
        }
    }

    /// A definition inside a block is seen by the whole block, and sees the names of the rule that uses it.
    fn each_inner_item(&mut self, items: &'a [Item], pass: Pass<'a>) {
        for item in items {
            match item {
                Item::Definition(definition) => {
                    self.scope.push((definition.name.text.clone(), Binding::Definition(definition)))
                }
                Item::Set(name, pattern) => self.scope.push((name.text.clone(), Binding::Set(pattern))),
                _ => {}
            }
        }
        self.each_item(items, pass);
    }

    fn report(&mut self, outcome: Result<()>) {
        if let Err(problem) = outcome
            && !self.problems.iter().any(|known| known.at == problem.at)
        {
            self.problems.push(*problem);
        }
    }

    fn count_item(&mut self, at: At) -> Result<()> {
        self.uses = 0;
        self.items_made += 1;
        if self.items_made > MAX_ITEMS {
            return Err(at.problem(format!("loops and products make more than {MAX_ITEMS} items")));
        }
        Ok(())
    }

    fn each_row(&mut self, head: &'a ForHead, body: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let rows =
            if head.is_over_formats() { self.formats.clone() } else { head.rows.iter().map(Vec::as_slice).collect() };
        for row in rows {
            if row.len() != head.names.len() {
                return Err(row[0].at.problem(format!("expected {} values here", head.names.len())));
            }
            let numbers =
                if let [Expr { form: Form::Range(low, high), .. }] = row[..] { Some(low..=high) } else { None };
            for number in numbers.clone().unwrap_or(0..=0) {
                self.count_item(row[0].at)?;
                let scope = self.scope.len();
                for (name, expr) in head.names.iter().zip(row) {
                    let value = if numbers.is_some() { self.int(number) } else { self.evaluate(expr, &[])? };
                    self.bind(&name.text, value);
                }
                body(self)?;
                self.scope.truncate(scope);
            }
        }
        Ok(())
    }

    /// Calls `body` with each spelling of each name, while the variables of its products are bound.
    fn each_name(&mut self, names: &'a [Name], body: &mut dyn FnMut(&mut Self, &str, At) -> Result<()>) -> Result<()> {
        names.iter().try_for_each(|name| self.each_spelling(name.at, String::new(), &name.parts, body))
    }

    fn each_spelling(
        &mut self,
        at: At,
        start: String,
        parts: &'a [NamePart],
        body: &mut dyn FnMut(&mut Self, &str, At) -> Result<()>,
    ) -> Result<()> {
        let scope = self.scope.len();
        match parts {
            [] => {
                self.count_item(at)?;
                self.pitfalls.clear();
                body(self, &start, at)?;
            }
            [NamePart::Text(text), rest @ ..] => self.each_spelling(at, start + text, rest, body)?,
            [NamePart::Hole(hole), rest @ ..] => {
                let text = self.known_text(hole)?;
                self.each_spelling(at, start + &text, rest, body)?;
            }
            [NamePart::Product(variable, words), rest @ ..] => {
                for word in words {
                    self.scope.truncate(scope);
                    self.bind(&variable.text, Val::Word(word.clone()));
                    self.each_spelling(at, start.clone() + word, rest, body)?;
                }
            }
        }
        self.scope.truncate(scope);
        Ok(())
    }

    fn bind(&mut self, name: &Rc<str>, value: Val) {
        self.scope.push((name.clone(), Binding::Val(value)));
    }

    /// Runs `body` for the cases in which the condition holds.
    fn under<T>(&mut self, condition: ExprId, body: impl FnOnce(&mut Self) -> T) -> T {
        let inner = self.set.exprs.and(self.path, condition);
        let outer = std::mem::replace(&mut self.path, inner);
        let outcome = body(self);
        self.path = outer;
        outcome
    }

    /// Has the checker make sure that `is_wrong` never holds here.
    fn note_pitfall(&mut self, at: At, subject: ExprId, is_wrong: ExprId, kind: Mistake) {
        let condition = self.set.exprs.and(is_wrong, self.path);
        self.pitfalls_met += usize::from(condition != ExprId::FALSE);
        if condition != ExprId::FALSE && self.pitfalls.iter().all(|known| known.condition != condition) {
            self.pitfalls.push(Pitfall { rule: 0, at, kind, subject, condition, is_in_guard: false });
        }
    }

    /// A fault that can't lead to wrong code. The built-in rules were checked when they were built.
    fn note_harmless(&mut self, problem: Problem) {
        let is_known = self.set.harmless_faults.iter().any(|known| known.at == problem.at);
        if !is_known && problem.at.is_none_or(|at| !self.sources.files[at.file as usize].in_library) {
            self.set.harmless_faults.push(problem);
        }
    }

    fn target_condition(&mut self, condition: &'a Expr) -> Result<ExprId> {
        let id = self.condition(condition)?;
        if !Inputs::SETTINGS.contains(self.set.exprs.inputs(id)) {
            return Err(condition.at.problem("`when` may only ask about the target; say the rest with `where`"));
        }
        Ok(id)
    }

    /// The rule's `where` joined to `guard`, and its `when`. `None` if they can never hold, which is how a loop
    /// leaves out some of its rows.
    fn conditions(
        &mut self,
        mut guard: ExprId,
        conditions: &'a Conditions,
        may_see: Inputs,
    ) -> Result<Option<(ExprId, ExprId)>> {
        for clause in &conditions.guards {
            let id = self.under(guard, |builder| builder.condition(clause))?;
            let forbidden = self.set.exprs.inputs(id) - may_see;
            if forbidden.contains(Inputs::SETTINGS) {
                return Err(clause.at.problem("`where` can't ask about the target; say that with `when`"));
            } else if !forbidden.is_empty() {
                return Err(clause.at.problem("only a `fold` may look at the values of operands"));
            }
            guard = self.set.exprs.and(guard, id);
        }
        let own = conditions.target.as_ref().map_or(Ok(ExprId::TRUE), |clause| self.target_condition(clause))?;
        let when = self.set.exprs.and(self.when, own);
        self.pitfalls.iter_mut().for_each(|pitfall| pitfall.is_in_guard = true);
        if guard == ExprId::FALSE || when == ExprId::FALSE {
            self.pitfalls.clear();
            return Ok(None);
        }
        Ok(Some((guard, when)))
    }

    fn add_rule(&mut self, at: At, op: Op, kind: RuleKind, (guard, when): (ExprId, ExprId), body: Body) -> usize {
        let source = &self.sources.files[at.file as usize];
        let id = self.set.rules.len();
        let local_types = self.params(op).iter().map(|slot| slot.ty).collect();
        self.set.rules.push(Rule { guard, when, pattern: Span::EMPTY, body });
        self.set.lines.push(SourceLine { file: at.file, line: source.line_at(at.start).0 });
        self.set.conditions.push(when);
        self.set.pitfalls.extend(self.pitfalls.drain(..).map(|pitfall| Pitfall { rule: id as u32, ..pitfall }));
        self.set.infos.push(RuleInfo {
            at,
            op,
            kind,
            in_library: source.in_library,
            inner_types: ExprId::TRUE,
            local_types,
            local_names: Vec::new(),
            label: String::new(),
        });
        let operation = &mut self.set.operations[op.index()];
        if kind == RuleKind::Fold { &mut operation.folds } else { &mut operation.rules }.push(id as u32);
        id
    }

    fn add_rules(&mut self, item: &'a Item) -> Result<()> {
        let earlier = self.set.rules.len();
        self.add_rules_of(item)?;
        let at = match item {
            Item::Type(rule) => rule.at,
            Item::Operation(operation) if operation.body.is_some() => operation.names[0].at,
            Item::Action(action) => action.at,
            Item::Rule(rule) => rule.head.at,
            _ => return Ok(()),
        };
        *self.has_members.entry(at).or_default() |= self.set.rules.len() > earlier;
        Ok(())
    }

    fn add_rules_of(&mut self, item: &'a Item) -> Result<()> {
        match item {
            Item::Type(rule) => self.add_type_rule(rule),
            Item::Operation(operation) if operation.body.is_some() => self.add_bodies(operation),
            Item::Promotion(promotion) => self.add_promotion(promotion),
            Item::Action(action) => self.add_action(action),
            Item::Rule(rule) => self.add_written_rule(rule),
            Item::Rewrite(rewrite) => {
                Err(rewrite.pattern.at.problem("a `rewrite` can't stand among a target's rules; write a `fold`"))
            }
            Item::Table(table) => self.add_rows(table),
            Item::Definition(definition) if definition.is_const => self.add_constant(definition),
            _ => Ok(()),
        }
    }

    fn params(&self, op: Op) -> Vec<Slot> {
        self.set.slots.items[self.set.ops[op.index()].params.range()].to_vec()
    }

    fn results(&self, op: Op) -> Vec<Slot> {
        self.set.slots.items[self.set.ops[op.index()].results.range()].to_vec()
    }
}
