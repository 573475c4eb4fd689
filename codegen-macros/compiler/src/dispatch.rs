//! The last step of compiling: it orders the folds, and gives the runtime a row for each total rule.

use std::cmp::Reverse;

use crate::bytecode::{Body, Dispatch, Match, Row, RowBody, Span, Step};
use crate::exprs::Inputs;
use crate::rule_set::TYPE_RULES;
use crate::{Role, RuleSet, Sources};

/// Functions are numbered as loaded rules have them: folds by their operation, and the others by their rule.
pub(crate) fn fill(set: &mut RuleSet, sources: &Sources) {
    for op in set.all_ops().filter(|&op| op != TYPE_RULES) {
        let mut folds = std::mem::take(&mut set.operations[op.index()].folds);
        folds.sort_by_cached_key(|&rule| fold_rank(set, sources, rule));
        set.ops[op.index()].folds = (!folds.is_empty()).then_some(op.0.into());
        set.operations[op.index()].folds = folds;

        let operation = &set.operations[op.index()];
        if !matches!(operation.role, Role::Table { .. }) {
            let is_intrinsic = operation.role == Role::Intrinsic;
            let rows: Vec<_> = operation.rules.clone().into_iter().map(|rule| row(set, rule, is_intrinsic)).collect();
            set.ops[op.index()].rules = Dispatch::Rows(Span::append(&mut set.rows, &rows));
        }
    }
    // These come last, so that they have no say in the rules' order, nor in their messages.
    for rule in 0..set.rules.len() {
        if let Some(&safeguard) = set.safeguards.get(&(rule as u32)) {
            set.rules[rule].guard = set.exprs.and(set.rules[rule].guard, safeguard);
        }
    }
    set.rows.iter_mut().for_each(|row| row.guard = set.rules[row.rule as usize].guard);
}

fn row(set: &mut RuleSet, rule: u32, is_intrinsic: bool) -> Row {
    let written = set.rules[rule as usize];
    let mut in_words = |condition, inputs| {
        let words = if is_intrinsic { set.spell_demands(condition, inputs) } else { String::new() };
        set.string(&words)
    };
    Row {
        rule,
        guard: written.guard,
        body: match written.body {
            Body::Select(template) => RowBody::Select(template),
            Body::Reject(message) => RowBody::Reject(message),
            _ => RowBody::Function(rule),
        },
        target_needs: in_words(written.when, Inputs::SETTINGS),
        operand_needs: in_words(written.guard, Inputs::VALUES),
    }
}

/// Folds are all equivalences, so any order is right. The one that covers most and makes least goes first, and then
/// the one that asks for more constants.
fn fold_rank(set: &RuleSet, sources: &Sources, rule: u32) -> (Reverse<usize>, u32, Reverse<usize>, String) {
    let (row, at) = (&set.rules[rule as usize], set.infos[rule as usize].at);
    let tests = &set.matches.items[row.pattern.range()];
    let covered = tests.iter().filter(|test| matches!(test, Match::Op { .. })).count();
    let constants = tests.iter().filter(|test| matches!(test, Match::Constant { .. })).count();
    let made = match row.body {
        Body::Expand { program, .. } => {
            let steps = &set.steps[set.programs[program as usize].steps.range()];
            steps.iter().filter(|step| !matches!(step, Step::Constant { .. })).count() as u32 * 2
        }
        _ => 3,
    };
    // A fold that makes nothing is best, however little it covers.
    let covered = if made == 0 { usize::MAX } else { covered };
    (Reverse(covered), made, Reverse(constants), sources.files[at.file as usize].line_at(at.start).1.trim().to_owned())
}
