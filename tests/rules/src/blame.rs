//! Finds the rules behind the kernels that went wrong.
//!
//! A kernel fires many rules. The likeliest is the one that most wrong kernels and fewest right ones have fired
//! (Ochiai's coefficient). Its kernels are then taken as explained, and the rest are looked at again.

use std::collections::BTreeMap;

use lowerdeck_rule_compiler::{RuleKind, RuleSet};

use crate::running::{Failure, Fault};

/// A fault names at most so many other suspects.
const RIVALS: usize = 3;

/// Only the folds, if the kernel is right without them; and only new rules, if there are any among those.
fn suspects(set: &RuleSet, failure: &Failure, is_new: &dyn Fn(u32) -> bool) -> Vec<u32> {
    let kind = |rule: u32| set.infos[rule as usize].kind;
    let mut suspects = failure.fired.clone();
    let tests: [&dyn Fn(u32) -> bool; 3] =
        [&|rule| kind(rule) != RuleKind::Action, is_new, &|rule| failure.needs_folds && kind(rule) == RuleKind::Fold];
    for test in tests {
        if suspects.iter().any(|&rule| test(rule)) {
            suspects.retain(|&rule| test(rule));
        }
    }
    suspects
}

pub fn faults(
    set: &RuleSet,
    failures: Vec<Failure>,
    passes: &BTreeMap<u32, usize>,
    is_new: &dyn Fn(u32) -> bool,
) -> Vec<Fault> {
    let mut open: Vec<_> = failures.into_iter().map(|failure| (suspects(set, &failure, is_new), failure)).collect();
    let mut faults = Vec::new();
    loop {
        let mut counts = BTreeMap::<u32, usize>::new();
        open.iter().flat_map(|entry| &entry.0).for_each(|&rule| *counts.entry(rule).or_default() += 1);
        let score =
            |rule: u32| counts[&rule] as f64 / ((counts[&rule] + passes.get(&rule).unwrap_or(&0)) as f64).sqrt();
        let Some(rule) = counts.keys().copied().max_by(|&a, &b| score(a).total_cmp(&score(b))) else { return faults };
        let explained = open.extract_if(.., |entry| entry.0.contains(&rule));
        let (others, simplest) = explained.min_by_key(|entry| entry.1.fired.len()).expect("some kernel has fired it");
        let is_rival =
            |&other: &u32| set.infos[other as usize].at != set.infos[rule as usize].at && score(other) >= score(rule);
        let rivals = others.into_iter().filter(is_rival).take(RIVALS).collect();
        faults.push(Fault { rule, rivals, explanation: simplest.explanation });
    }
}
