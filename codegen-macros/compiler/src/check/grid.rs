//! An operation's cases, as types crossed with attributes. Most repeat what others do, and need no second look.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::bytecode::{Body, Bytecode, Expr, ExprId, Key, Op, Step};
use lowerdeck_ir::{Access, Flags};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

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
    /// For each of `distinct`, the rules whose guards hold.
    matching: Vec<Rules>,
}

type Rules = SmallVec<[u32; 4]>;

/// A rule's guard, sorted by what its terms look at, so that few are evaluated for each cell.
struct Terms {
    rule: u32,
    on_types: Vec<ExprId>,
    /// For each variant, whether all terms hold that look at no type.
    fits_variant: Vec<bool>,
    on_both: Vec<ExprId>,
}

impl Terms {
    fn new(set: &RuleSet, tables: &[Bytecode], rule: u32, variants: &[Case]) -> Terms {
        let mut on_both = set.exprs.conjuncts(set.rules[rule as usize].guard);
        let on_types = on_both.extract_if(.., |term| set.exprs.inputs(*term) == Inputs::TYPES).collect();
        let sees_no_type = |term| !set.exprs.inputs(term).contains(Inputs::TYPES) && !set.exprs.asks_type_rules(term);
        let others: Vec<_> = on_both.extract_if(.., |term| sees_no_type(*term)).collect();
        let fits_variant = variants.iter().map(|case| others.iter().all(|&term| case.holds(tables, term))).collect();
        Terms { rule, on_types, fits_variant, on_both }
    }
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
        let rules = set.operations[op.index()].rules.iter();
        let terms: Vec<_> = rules.map(|&rule| Terms::new(set, &tables, rule, &variants)).collect();
        let (mut row_numbers, mut places) = (FxHashMap::default(), FxHashMap::default());
        let (mut rows, mut cells, mut distinct, mut matching) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for case in &typed {
            let answers: SmallVec<[_; 8]> = questions.iter().map(|&id| case.eval(&tables, id)).collect();
            rows.push(*row_numbers.entry((case.layout, answers)).or_insert_with(|| {
                let fits_types = |terms: &&Terms| terms.on_types.iter().all(|&term| case.holds(&tables, term));
                let fitting: Vec<_> = terms.iter().filter(fits_types).collect();
                let cell = |(n, variant): (usize, &Case)| {
                    let case = crossed(case, variant);
                    let holds = |terms: &&&Terms| {
                        terms.fits_variant[n] && terms.on_both.iter().all(|&term| case.holds(&tables, term))
                    };
                    let rules: Rules = fitting.iter().filter(holds).map(|terms| terms.rule).collect();
                    *places.entry((case.layout, rules)).or_insert_with_key(|(_, rules)| {
                        distinct.push(case);
                        matching.push(rules.clone());
                        distinct.len() - 1
                    })
                };
                cells.push(variants.iter().enumerate().map(cell).collect());
                cells.len() - 1
            }));
        }
        Grid { typed, variants, rows, cells, distinct, matching }
    }

    /// For each type, the cases that differ in their rules, or in an attribute that those pass on or look at.
    /// Each comes with the rules whose guards hold.
    pub fn seeds(&self, set: &RuleSet, cases: &Cases) -> impl Iterator<Item = (Case, &[u32])> {
        let passed: Vec<_> = self.distinct.iter().map(|case| passed_on(set, cases, case)).collect();
        let telling = |cells: &Vec<usize>| -> Rc<[(&Case, &[u32])]> {
            let mut seen = FxHashSet::default();
            let variants = cells.iter().zip(&self.variants).filter(|&(&cell, variant)| {
                let Key { access, flags, .. } = variant.key;
                passed[cell].is_some_and(|mask| seen.insert((cell, access.0 & mask, flags, &variant.values)))
            });
            variants.map(|(&cell, variant)| (variant, &self.matching[cell][..])).collect()
        };
        let by_row: Vec<_> = self.cells.iter().map(telling).collect();
        let each = self.typed.iter().zip(&self.rows);
        each.flat_map(move |(typed, &row)| {
            let variants = by_row[row].clone();
            (0..variants.len()).map(move |n| (crossed(typed, variants[n].0), variants[n].1))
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
