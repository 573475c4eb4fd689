//! The checks that make a rule set total, unambiguous, well typed and terminating.
//!
//! Guards compare widths, lane counts and settings with literals, which cuts the endless cases into classes that no
//! guard can tell apart. `universe`, `cases` and `targets` pick members of each class. The other checks run the rules
//! on those, with the evaluator.

mod cases;
mod expansions;
mod grid;
mod holes;
mod layouts;
mod overlap;
mod targets;
mod types;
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
    let universe = universe::universe(set);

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

    let cases = Cases::new(set, &universe, &layouts).map_err(|problem| vec![*problem])?;
    let mut verdicts = Vec::new();
    for op in set.all_ops().filter(|&op| op != TYPE_RULES) {
        let order = overlap::order(set, op, &cases.of(op).distinct, &layouts.masks, &mut targets, &mut problems);
        set.operations[op.index()].rules = order.rules;
        verdicts.extend(order.verdicts);
    }
    expansions::check(set, &cases, &layouts, &mut targets, &mut verdicts, &mut problems);
    overlap::report_dead(set, &verdicts, &mut problems);
    problems.dedup_by_key(|problem| (problem.at, problem.message.clone()));
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}
