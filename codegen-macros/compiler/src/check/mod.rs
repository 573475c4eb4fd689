//! The checks that make a rule set total, unambiguous, well typed and terminating.
//!
//! Guards cut the endless cases into classes that they can't tell apart. `universe` has the usual types, and `classes`
//! finds one for each class that those miss. `typings`, `cases` and `targets` pick each operation's types, the attributes
//! and the settings. The other checks run the rules on those, with the evaluator.

mod cases;
mod classes;
mod columns;
mod expansions;
mod grid;
mod halves;
mod holes;
mod layouts;
mod overlap;
mod pitfalls;
mod questions;
mod states;
mod targets;
mod traces;
mod types;
mod typings;
mod universe;

use crate::bytecode::ExprId;
use crate::rule_set::TYPE_RULES;
use crate::{Problem, RuleSet};
use cases::Cases;
use layouts::Layouts;
use targets::Targets;

pub(crate) fn check(set: &mut RuleSet) -> Result<(), Vec<Problem>> {
    let mut problems = Vec::new();
    // Until the `type` rules are in order, there is one layout, which holds no type.
    (set.layouts, set.type_rules) = (vec![ExprId::TRUE], vec![Vec::new()]);
    let mut targets = Targets::new(set).map_err(|problem| vec![*problem])?;
    let mut universe = universe::universe(set);
    universe.extend(classes::beyond(set, &universe));
    universe.sort_by_key(|ty| (ty.is_vector(), ty.bits()));

    let order = overlap::order(set, TYPE_RULES, &cases::of_types(&universe), &[], &mut targets, &mut problems);
    set.operations[TYPE_RULES.index()].rules = order.rules;
    overlap::report_dead(set, &order.verdicts, &mut problems);
    let layouts = Layouts::new(set, &universe, &mut targets).map_err(|problem| vec![*problem])?;
    if !set.operations[TYPE_RULES.index()].rules.is_empty() {
        types::tabulate(set);
        types::check(set, &universe, &layouts, &targets, &mut problems);
    }
    if !problems.is_empty() {
        return Err(problems);
    }

    let (extras, refusals) = classes::extras(set, &universe);
    set.harmless_faults.extend(refusals);
    let cases = Cases::new(set, &universe, &extras, &layouts).map_err(|problem| vec![*problem])?;
    let mut verdicts = Vec::new();
    for op in set.all_ops().filter(|&op| op != TYPE_RULES) {
        let order = overlap::order(set, op, &cases.of(op).distinct, &layouts.masks, &mut targets, &mut problems);
        set.operations[op.index()].rules = order.rules;
        verdicts.extend(order.verdicts);
    }
    let reached = expansions::check(set, &cases, &layouts, &mut targets, &mut verdicts, &mut problems);
    pitfalls::check(set, &cases, &layouts, &reached, &universe, &mut problems);
    overlap::report_dead(set, &verdicts, &mut problems);
    problems.dedup_by_key(|problem| (problem.at, problem.message.clone()));
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}
