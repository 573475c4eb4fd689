//! An operation's cases, as types crossed with attributes. Most repeat what others do, and need no second look.

use std::collections::BTreeSet;

use crate::bytecode::{Body, Expr, ExprId, Key, Op, Step};
use lowerdeck_ir::{Access, Flags};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cases::{Case, Cases};
use crate::RuleSet;
use crate::exprs::Inputs;
use crate::inspect::{all_steps, step_expressions};

pub struct Grid {
    /// Each well-typed case, with no attributes.
    pub typed: Vec<Case>,
    /// Each combination of attributes and values, with no types.
    variants: Vec<Case>,
    /// For each of `typed`, its row of `cells`. Types that no guard tells apart share one.
    rows: Vec<usize>,
    /// For each row and variant, its place among `distinct`.
    cells: Vec<Vec<usize>>,
    /// The smallest case for each set of guards that hold together.
    pub distinct: Vec<Case>,
}

fn crossed(typed: &Case, variant: &Case) -> Case {
    Case { key: Key { types: typed.key.types, ..variant.key }, values: variant.values.clone(), layout: typed.layout }
}

impl Grid {
    pub fn new(set: &RuleSet, op: Op, typed: Vec<Case>, variants: Vec<Case>) -> Grid {
        let tables = set.bytecode().each_layout();
        let guards: Vec<_> = set.operations[op.index()].rules.iter().map(|&id| set.rules[id as usize].guard).collect();
        let mut questions = BTreeSet::new();
        for &guard in &guards {
            set.exprs.walk(guard, &mut |id, _| {
                let inputs = set.exprs.inputs(id);
                questions.extend((inputs == Inputs::TYPES).then_some(id));
                inputs != Inputs::TYPES && inputs.contains(Inputs::TYPES)
            });
        }
        let (mut row_numbers, mut places) = (FxHashMap::default(), FxHashMap::default());
        let (mut rows, mut cells, mut distinct) = (Vec::new(), Vec::new(), Vec::new());
        for case in &typed {
            let answers: Vec<_> = questions.iter().map(|&id| case.eval(&tables, id)).collect();
            rows.push(*row_numbers.entry((case.layout, answers)).or_insert_with(|| {
                let cell = |variant: &Case| {
                    let case = crossed(case, variant);
                    let holding: Vec<_> = guards.iter().map(|&guard| case.holds(&tables, guard)).collect();
                    *places.entry((case.layout, holding)).or_insert_with(|| {
                        distinct.push(case);
                        distinct.len() - 1
                    })
                };
                cells.push(variants.iter().map(cell).collect());
                cells.len() - 1
            }));
        }
        Grid { typed, variants, rows, cells, distinct }
    }

    /// For each type, the cases that differ in their rules, or in an attribute that those pass on or look at.
    pub fn seeds(&self, set: &RuleSet, cases: &Cases) -> impl Iterator<Item = Case> {
        let passed: Vec<_> = self.distinct.iter().map(|case| passed_on(set, cases, case)).collect();
        let telling = |cells: &Vec<usize>| -> Vec<_> {
            let mut seen = FxHashSet::default();
            let variants = cells.iter().zip(&self.variants).filter(|&(&cell, variant)| {
                let Key { access, flags, .. } = variant.key;
                passed[cell].is_some_and(|mask| seen.insert((cell, access.0 & mask, flags, &variant.values)))
            });
            variants.map(|(_, variant)| variant).collect()
        };
        let by_row: Vec<_> = self.cells.iter().map(telling).collect();
        let each = self.typed.iter().zip(&self.rows);
        each.flat_map(move |(typed, &row)| {
            by_row[row].iter().map(|variant| crossed(typed, variant)).collect::<Vec<_>>()
        })
    }
}

/// The bits of an access that can change what follows from the case's rules. `None` if it is always refused.
fn passed_on(set: &RuleSet, cases: &Cases, case: &Case) -> Option<u32> {
    let tables = set.bytecode().each_layout();
    let kept =
        |op: Op| cases.normalise(Key { access: Access(!0), flags: Flags::empty(), ..Key::new(op, &[]) }).access.0;
    let mentioned = |id: ExprId| {
        let mut mask = 0;
        set.exprs.walk(id, &mut |id, expr| {
            mask |= if let Expr::Field(field) = expr { field.mask() } else { 0 };
            set.exprs.inputs(id).contains(Inputs::ATTRIBUTES)
        });
        mask
    };
    let inherited = |id: ExprId| {
        let with = |access| Case { key: case.key.with_access(Access(access)), ..case.clone() }.eval(&tables, id);
        if set.exprs.inputs(id).contains(Inputs::SETTINGS) { !0 } else { (with(0) ^ with(!0)) as u32 }
    };
    let rules = set.operations[case.key.op.index()].rules.iter().map(|&id| &set.rules[id as usize]);
    let mut passed = None;
    for rule in rules.filter(|rule| case.holds(&tables, rule.guard)) {
        let of_step = |step: Step| match step {
            Step::Emit { op, access, types, .. } if access != ExprId::FALSE => types
                .into_iter()
                .fold(kept(op) & inherited(access) | mentioned(access), |mask, ty| mask | mentioned(ty)),
            _ => step_expressions(step).fold(0, |mask, id| mask | mentioned(id)),
        };
        let mask = match rule.body {
            Body::Reject(_) if rule.when == ExprId::TRUE => return passed,
            Body::Expand { program, .. } => all_steps(&tables[0], program).fold(0, |mask, s| mask | of_step(s)),
            Body::Defer(op) | Body::Call(op) => kept(op),
            Body::Split => !0,
            _ => 0,
        };
        passed = Some(passed.unwrap_or(0) | mask);
        if rule.when == ExprId::TRUE {
            break;
        }
    }
    passed.or(Some(0))
}
