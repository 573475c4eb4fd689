//! Which rule wins. A rule's domain is the cases and the targets that it takes; a strictly narrower one wins.

use std::collections::BTreeMap;

use crate::bytecode::Op;
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::cases::Case;
use super::targets::{Mask, Targets};
use crate::{At, Problem, RuleKind, RuleSet};

pub struct Order {
    /// Narrowest first, so that the first to match wins.
    pub rules: Vec<u32>,
    pub verdicts: Vec<Verdict>,
}

pub struct Verdict {
    pub rule: u32,
    pub wins: bool,
    pub beaten_by: Option<u32>,
}

struct Domain {
    rule: u32,
    cases: FixedBitSet,
    count: usize,
    targets: Mask,
    is_built_in: bool,
}

impl Domain {
    fn has(&self, case: usize) -> bool {
        self.cases.contains(case)
    }

    /// Of two rules with one domain, the user's own counts as the narrower, and so replaces the built-in one.
    fn is_narrower_than(&self, other: &Domain, targets: &mut Targets) -> bool {
        self.cases.is_subset(&other.cases)
            && targets.without(self.targets, other.targets) == Mask::NONE
            && (self.count < other.count || self.targets != other.targets || !self.is_built_in && other.is_built_in)
    }
}

/// `layouts` has the targets of each layout that the cases name.
pub fn order(
    set: &RuleSet,
    op: Op,
    cases: &[Case],
    layouts: &[Mask],
    targets: &mut Targets,
    problems: &mut Vec<Problem>,
) -> Order {
    let tables = set.bytecode().each_layout();
    let targets_of = |case: &Case| case.layout.map_or(Mask::ALL, |layout| layouts[usize::from(layout)]);
    let domain = |&rule: &u32| {
        let row = &set.rules[rule as usize];
        let (mut taken, mut reached) = (FixedBitSet::with_capacity(cases.len()), Mask::NONE);
        for (n, case) in cases.iter().enumerate().filter(|(_, case)| case.holds(&tables, row.guard)) {
            let shared = targets.both(targets_of(case), targets.of(row.when));
            taken.set(n, shared != Mask::NONE);
            reached = targets.either(reached, shared);
        }
        let is_built_in = set.infos[rule as usize].in_library;
        Domain { rule, count: taken.count_ones(..), cases: taken, targets: reached, is_built_in }
    };
    let domains = set.operations[op.index()].rules.iter().map(domain);
    let (legal, mut domains): (Vec<_>, Vec<_>) =
        domains.partition(|domain| set.infos[domain.rule as usize].kind == RuleKind::Legal);
    domains.sort_by_key(|domain| (domain.count * targets.count(domain.targets), domain.is_built_in));

    let mut verdicts: Vec<_> =
        domains.iter().map(|domain| Verdict { rule: domain.rule, wins: false, beaten_by: None }).collect();
    let (mut compared, mut matching) = (FxHashSet::default(), Vec::new());
    for (n, case) in cases.iter().enumerate() {
        matching.clear();
        matching.extend((0..domains.len()).filter(|&rule| domains[rule].has(n)));
        let mut open = targets_of(case);
        for (place, &first) in matching.iter().enumerate() {
            let (winner, won) = (&domains[first], targets.both(open, domains[first].targets));
            if won == Mask::NONE {
                continue;
            }
            verdicts[first].wins = true;
            open = targets.without(open, won);
            let at = |domain: &Domain| set.infos[domain.rule as usize].at;
            for (second, rival) in matching[place + 1..].iter().map(|&second| (second, &domains[second])) {
                let shared = targets.both(won, rival.targets);
                if shared == Mask::NONE || !compared.insert((winner.rule, rival.rule)) {
                    continue;
                }
                verdicts[second].beaten_by = Some(winner.rule);
                if !winner.is_narrower_than(rival, targets) {
                    verdicts[second].wins = true;
                    let witness = case.describe(set) + &targets.describe(set, shared);
                    let problem = at(winner)
                        .problem(format!("two rules match {witness}, and neither is narrower than the other"));
                    let advice =
                        "narrow one of them with `where` or `when`, or add a rule for just the cases that they share";
                    problems.push(*problem.note(at(rival), "this is the other").note(None, advice));
                }
            }
            for claim in
                legal.iter().filter(|claim| claim.has(n) && set.infos[winner.rule as usize].kind != RuleKind::Select)
            {
                let shared = targets.both(won, claim.targets);
                if shared != Mask::NONE
                    && compared.insert((winner.rule, claim.rule))
                    && !winner.is_narrower_than(claim, targets)
                {
                    let witness = case.describe(set) + &targets.describe(set, shared);
                    let problem = at(claim).problem(format!("{witness} is Legal, but no `select` takes it"));
                    problems.push(*problem.note(at(winner), "this rule takes it instead"));
                }
            }
        }
    }
    verdicts.extend(legal.iter().map(|claim| Verdict { rule: claim.rule, wins: claim.count > 0, beaten_by: None }));
    Order { rules: domains.iter().map(|domain| domain.rule).collect(), verdicts }
}

/// What is written once may stand for several rules, and is dead only if all are. A target may override the library.
pub fn report_dead(set: &RuleSet, verdicts: &[Verdict], problems: &mut Vec<Problem>) {
    let mut written: BTreeMap<At, &Verdict> = BTreeMap::new();
    for verdict in verdicts.iter().filter(|verdict| !set.infos[verdict.rule as usize].in_library) {
        let best = written.entry(set.infos[verdict.rule as usize].at).or_insert(verdict);
        *best = if verdict.wins { verdict } else { best };
    }
    for (at, verdict) in written.into_iter().filter(|(_, verdict)| !verdict.wins) {
        problems.push(match verdict.beaten_by {
            Some(winner) => *at
                .problem("this rule never wins: narrower rules take all of its cases")
                .note(set.infos[winner as usize].at, "this is one of them"),
            None => *at.problem("this rule never wins: no well-typed case matches it"),
        });
    }
}
