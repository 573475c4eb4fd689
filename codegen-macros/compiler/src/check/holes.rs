//! Reporting the cases that have no rule.

use std::collections::{BTreeMap, BTreeSet};

use crate::bytecode::Op;

use super::cases::Case;
use super::layouts::Layouts;
use super::targets::{Mask, Targets};
use crate::{Problem, Role, RuleSet};

const TYPES_LISTED: usize = 12;

pub struct Hole {
    pub case: Case,
    pub targets: Mask,
    /// The rule that emitted it, if one did.
    pub emitter: Option<u32>,
}

/// One problem for each operation, which shows its smallest case and lists the other types.
pub fn report(set: &RuleSet, holes: Vec<Hole>, layouts: &Layouts, targets: &Targets, problems: &mut Vec<Problem>) {
    let mut by_op: BTreeMap<Op, Vec<Hole>> = BTreeMap::new();
    holes.into_iter().for_each(|hole| by_op.entry(hole.case.key.op).or_default().push(hole));
    let tables = set.bytecode().each_layout();
    for (op, mut holes) in by_op {
        holes.sort_by_key(|hole| (hole.case.key.types.map(|ty| (ty.is_vector(), ty.bits())), hole.emitter.is_none()));
        let (operation, smallest) = (&set.operations[op.index()], &holes[0]);
        let witness = smallest.case.describe(set) + &targets.describe(set, smallest.targets);
        let mut seen = BTreeSet::new();
        let types = holes.iter().map(|hole| hole.case.key.types[0]).filter(|&ty| seen.insert(ty));
        let mut types: Vec<_> = types.map(|ty| ty.to_string()).collect();
        let more = if types.len() > TYPES_LISTED { ", and more" } else { "" };
        types.truncate(TYPES_LISTED);

        let declaring = tables[usize::from(smallest.case.layout.unwrap_or(0))]
            .repr_by_rule(smallest.case.key.types[0])
            .1
            .filter(|_| !operation.variables.is_empty());
        let declaring = declaring.map(|rule| set.infos[rule as usize].at);
        let emitter = smallest.emitter.map(|rule| set.infos[rule as usize].at);
        let (name, types) = (&operation.name, types.join(", "));
        // An operation that input can ask for needs its rules whoever else emits it.
        let emitter = emitter.filter(|_| !operation.is_total);
        let whose = if emitter.is_some() { ", which this rule emits" } else { "" };
        // A type is to blame if it lacks the rule on every target that holds it so.
        let declaring = declaring.filter(|_| smallest.targets == layouts.mask(smallest.case.layout));
        let mut problem = match operation.role {
            Role::Table { .. } => operation.at.problem(format!("no row for {witness}")),
            Role::Behind(_) => emitter
                .unwrap_or(operation.at)
                .problem(format!("{witness} is to be expanded, but no `recipe` covers it"))
                .note(None, format!("write `expand {name}(...) => ...` for it, or a `recipe`")),
            _ => emitter.or(declaring).unwrap_or(operation.at).problem(format!("no rule for {witness}{whose}")),
        };
        if !operation.variables.is_empty() {
            problem = problem.note(None, format!("`{name}` lacks rules for {types}{more}"));
        }
        if operation.role == Role::Declared {
            let action = if operation.recipes.is_some() && !operation.variables.is_empty() {
                format!(", or `action {name} {types} = Expand`")
            } else {
                String::new()
            };
            problem =
                problem.note(None, format!("there is no default: add a `select`, an `expand` or a `reject`{action}"));
        }
        problems.push(*problem);
    }
}
