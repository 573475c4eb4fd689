//! Types that are held differently on different targets.
//!
//! The `when` conditions of the `type` rules cut the targets into *layouts*. Most cases come out alike in all of them,
//! and are checked once. The others are checked in each.

use std::collections::BTreeSet;

use lowerdeck_ir::Ty;
use rustc_hash::FxHashMap;

use super::cases::Case;
use super::targets::{Mask, Targets};
use crate::RuleSet;
use crate::bytecode::{Body, Bytecode, Evaluator, Expr, ExprId, MAX_TYPES, Op, common_types};
use crate::exprs::Inputs;
use crate::inspect::{all_steps, step_expressions};
use crate::problem::Result;
use crate::rule_set::TYPE_RULES;

const MAX_LAYOUTS: usize = 32;

pub struct Layouts {
    /// The targets of each. The first has the lowest target.
    pub masks: Vec<Mask>,
    /// The guards of the `type` rules that hold only on some targets.
    conditional: Vec<ExprId>,
    /// Whether one of those holds, for each of the usual types.
    varying: FxHashMap<Ty, bool>,
    /// Other scalars and all vectors are held by way of scalars, so then no case can be taken to be alike.
    has_varying_scalar: bool,
    /// For each operation, the types that it asks the `type` rules about, beside its own variables.
    asked: Vec<Vec<ExprId>>,
}

impl Layouts {
    /// Also gives the rule set its layouts. Its `type` rules must be in order.
    pub fn new(set: &mut RuleSet, universe: &[Ty], targets: &mut Targets) -> Result<Layouts> {
        let type_rules = set.operations[TYPE_RULES.index()].rules.clone();
        let mut cells = vec![(Mask::ALL, ExprId::TRUE)];
        for &rule in &type_rules {
            let when = set.rules[rule as usize].when;
            for n in 0..cells.len() {
                let (mask, condition) = cells[n];
                let (inside, outside) = (targets.both(mask, targets.of(when)), targets.without(mask, targets.of(when)));
                if inside != Mask::NONE && outside != Mask::NONE {
                    let unless = set.exprs.not(when);
                    cells[n] = (outside, set.exprs.and(condition, unless));
                    cells.push((inside, set.exprs.and(condition, when)));
                }
            }
            if cells.len() > MAX_LAYOUTS {
                let message = format!("the `type` rules tell more than {MAX_LAYOUTS} kinds of target apart");
                return Err(set.infos[rule as usize].at.problem(message));
            }
        }
        cells.sort_by_key(|cell| targets.lowest(cell.0));
        let masks: Vec<_>;
        (masks, set.layouts) = cells.into_iter().unzip();
        let mut holding = |mask: Mask| {
            let holds = |rule: &u32| targets.both(mask, targets.of(set.rules[*rule as usize].when)) != Mask::NONE;
            type_rules.iter().copied().filter(holds).collect()
        };
        set.type_rules = masks.iter().map(|&mask| holding(mask)).collect();

        let is_conditional = |rule: &&u32| set.type_rules.iter().any(|rules| !rules.contains(rule));
        let conditional =
            type_rules.iter().filter(is_conditional).map(|&rule| set.rules[rule as usize].guard).collect();
        let mut layouts =
            Layouts { masks, conditional, varying: FxHashMap::default(), has_varying_scalar: false, asked: Vec::new() };
        let tables = set.bytecode();
        let usual = universe.iter().copied().chain(common_types());
        layouts.varying = usual.map(|ty| (ty, layouts.varies(&tables, ty))).collect();
        layouts.has_varying_scalar = universe.iter().any(|&ty| !ty.is_vector() && layouts.varies(&tables, ty));
        layouts.asked = set.all_ops().map(|op| asked_types(set, op)).collect();
        Ok(layouts)
    }

    /// Whether the type may be held differently in two layouts.
    pub fn varies(&self, tables: &Bytecode, ty: Ty) -> bool {
        let types = [ty; MAX_TYPES];
        let is_conditional = || self.conditional.iter().any(|&guard| Evaluator::of_types(tables, &types).holds(guard));
        self.has_varying_scalar || self.varying.get(&ty).copied().unwrap_or_else(is_conditional)
    }

    /// The layouts that a case must be checked in, where `None` stands for all at once.
    pub fn of(&self, tables: &[Bytecode], case: &Case) -> impl Iterator<Item = Option<u8>> + use<> {
        let is_asked_about = |&id: &ExprId| self.varies(&tables[0], Ty(case.eval(tables, id) as u32));
        let differs = self.masks.len() > 1
            && (case
                .key
                .types
                .iter()
                .any(|&ty| self.has_varying_scalar || ty.is_vector() && self.varies(&tables[0], ty))
                || self.asked[case.key.op.index()].iter().any(is_asked_about));
        (0..if differs { self.masks.len() as u8 } else { 1 }).map(move |layout| differs.then_some(layout))
    }

    pub fn mask(&self, layout: Option<u8>) -> Mask {
        layout.map_or(Mask::ALL, |layout| self.masks[usize::from(layout)])
    }
}

fn asked_types(set: &RuleSet, op: Op) -> Vec<ExprId> {
    let (tables, operation) = (set.bytecode(), &set.operations[op.index()]);
    let mut asked: BTreeSet<_> = tables.params(op).iter().chain(tables.results(op)).map(|slot| slot.ty).collect();
    let mut roots: BTreeSet<_> = asked.iter().copied().chain([tables.op(op).valid]).collect();
    for rule in operation.rules.iter().chain(&operation.folds).map(|&rule| &set.rules[rule as usize]) {
        roots.insert(rule.guard);
        if let Body::Expand { program, .. } = rule.body {
            roots.extend(all_steps(&tables, program).flat_map(step_expressions));
        }
    }
    let mut seen = BTreeSet::new();
    for root in roots {
        set.exprs.walk(root, &mut |id, expr| {
            if let Expr::Unary(question, subject) = expr
                && question.asks_type_rules()
            {
                asked.insert(subject);
            }
            seen.insert(id)
        });
    }
    let is_derived = |&id: &ExprId| match set.exprs.get(id) {
        Expr::Type(_) => false,
        Expr::Int(ty) => Ty(ty as u32).is_vector(),
        _ => !set.exprs.inputs(id).contains(Inputs::SETTINGS),
    };
    asked.into_iter().filter(is_derived).collect()
}
