//! The types with which each operation is checked.

use lowerdeck_ir::Ty;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cases::Case;
use super::layouts::Layouts;
use crate::bytecode::{Bytecode, Evaluator, ExprId, Key, MAX_TYPES, Op, Repr};
use crate::exprs::Inputs;
use crate::{Role, RuleSet};

pub struct Typings<'t> {
    set: &'t RuleSet,
    /// The rules with each layout.
    tables: &'t [Bytecode<'t>],
    universe: &'t [Ty],
    layouts: &'t Layouts,
    /// For each condition on a type variable, the types of the universe that fit it.
    fitting: FxHashMap<ExprId, Vec<Ty>>,
    /// The operations whose guards have a pitfall. That is looked for in the cases that the guard turns down too.
    with_risky_guards: FxHashSet<Op>,
}

fn is_accepted(tables: &Bytecode, ty: Ty) -> bool {
    [ty, ty.element()].iter().all(|&ty| !matches!(tables.repr(ty), Repr::Refused(_)))
}

impl<'t> Typings<'t> {
    pub fn new(set: &'t RuleSet, tables: &'t [Bytecode<'t>], universe: &'t [Ty], layouts: &'t Layouts) -> Self {
        let risky = set.pitfalls.iter().filter(|pitfall| pitfall.is_in_guard);
        let with_risky_guards = risky.map(|pitfall| set.infos[pitfall.rule as usize].op).collect();
        Typings { set, tables, universe, layouts, fitting: FxHashMap::default(), with_risky_guards }
    }

    /// The operation's well-typed cases, among the types that the rules don't refuse.
    pub fn of(&mut self, op: Op, extras: &[Vec<Ty>]) -> Vec<Case> {
        let (tables, operation) = (self.tables, &self.set.operations[op.index()]);
        if operation.role == Role::Structural || op.is_built_in() {
            return Vec::new();
        }
        let valid = tables[0].op(op).valid;
        let mut cases = Vec::new();
        for key in self.keys(op, extras) {
            if !tables.iter().any(|tables| Evaluator::of_types(tables, &key.types).holds(valid)) {
                continue;
            }
            for layout in self.layouts.of(tables, &Case::new(key)) {
                let case = Case { layout, ..Case::new(key) };
                let own = &key.types[..operation.variables.len()];
                let is_there =
                    |n: u8| case.holds(tables, valid) && own.iter().all(|&ty| is_accepted(&tables[usize::from(n)], ty));
                if layout.is_none_or(is_there) {
                    cases.push(case);
                }
            }
        }
        cases
    }

    fn keys(&mut self, op: Op, extras: &[Vec<Ty>]) -> Vec<Key> {
        let (tables, conditions) = (self.tables, &self.set.operations[op.index()].variables);
        let fits = |n: usize, ty: Ty| {
            let holds = |tables| Evaluator::of_types(tables, &[ty; MAX_TYPES]).holds(conditions[n]);
            tables.iter().any(|tables| holds(tables) && is_accepted(tables, ty))
        };
        let variables = 0..conditions.len();
        let mut choices = Vec::new();
        for n in variables.clone() {
            let among = |types: &[Ty]| -> Vec<_> { types.iter().copied().filter(|&ty| fits(n, ty)).collect() };
            let usual = self.fitting.entry(conditions[n]).or_insert_with(|| among(self.universe));
            choices.push([&usual[..], &among(&extras[n])].concat());
        }
        let may_be_taken = self.may_be_taken(op);
        let product = |choices: &[Vec<Ty>]| product(op, tables[0].op(op).lanewise, choices, &may_be_taken);
        let mut keys = product(&choices);
        // The other variables must also be tried with the width or the lanes of an unusual type.
        for n in variables.clone().filter(|_| variables.len() > 1) {
            for &ty in extras[n].iter().filter(|&&ty| fits(n, ty)) {
                let choices =
                    |other| if other == n { vec![ty] } else { partners(ty).filter(|&it| fits(other, it)).collect() };
                keys.extend(product(&variables.clone().map(choices).collect::<Vec<_>>()));
            }
        }
        keys
    }

    /// An intrinsic need not be total, so there is nothing to check for types that none of its rows takes.
    fn may_be_taken(&self, op: Op) -> impl Fn(&Key) -> bool + use<'t> {
        let (set, operation) = (self.set, &self.set.operations[op.index()]);
        let needs_all = operation.role != Role::Intrinsic
            || operation.variables.is_empty()
            || !operation.folds.is_empty()
            || self.with_risky_guards.contains(&op);
        let on_types = |&rule: &u32| {
            let mut terms = set.exprs.conjuncts(set.rules[rule as usize].guard);
            terms.retain(|&term| set.exprs.inputs(term) == Inputs::TYPES);
            terms
        };
        let rows: Vec<_> = if needs_all { vec![Vec::new()] } else { operation.rules.iter().map(on_types).collect() };
        let asks_type_rules = rows.iter().flatten().any(|&term| set.exprs.asks_type_rules(term));
        let layouts = if asks_type_rules { self.tables } else { &self.tables[..1] };
        move |key| {
            layouts.iter().any(|tables| {
                let evaluator = Evaluator::of_types(tables, &key.types);
                rows.iter().any(|terms| terms.iter().all(|&term| evaluator.holds(term)))
            })
        }
    }
}

/// Each way to take one of its `choices` for every type variable.
fn product(op: Op, is_lanewise: bool, choices: &[Vec<Ty>], is_wanted: impl Fn(&Key) -> bool) -> Vec<Key> {
    let mut keys = vec![Key::new(op, &[])];
    for (n, types) in choices.iter().enumerate() {
        for mut key in std::mem::take(&mut keys) {
            for &ty in types {
                key.types[n] = ty;
                let has_its_lanes = !is_lanewise || key.types[0].lanes() == ty.lanes();
                if has_its_lanes && (n + 1 < choices.len() || is_wanted(&key)) {
                    keys.push(key);
                }
            }
        }
    }
    keys
}

/// Types of the same shape, and integers of about the same width.
fn partners(ty: Ty) -> impl Iterator<Item = Ty> {
    let elements =
        [Ty::I1, Ty::I32, Ty::I64, Ty::I128, Ty::F16, Ty::F32, Ty::F128].map(|element| ty.with_element(element));
    let widths = [ty.bits() - 1, ty.bits(), ty.bits() + 1].map(Ty::int);
    [ty].into_iter().chain(elements).chain(widths).filter(|ty| (1..=Ty::MAX_BITS).contains(&ty.bits()))
}
