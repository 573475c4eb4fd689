//! What the prover found, for each rule as it is written.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use lowerdeck_rule_compiler::{At, Sources};

/// From the best to the worst.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Verdict {
    Proved,
    /// Proved this far.
    Bounded(String),
    /// It was run on some thousand sets of operands.
    Tested,
    /// Why there is no proof.
    Unproved(String),
    /// With a counter-example.
    Wrong(String),
}

pub struct Report {
    /// A family has the worst verdict of its members.
    pub verdicts: BTreeMap<At, Verdict>,
    /// These are counted apart, since few have a meaning to be held to.
    intrinsic_rows: BTreeSet<At>,
    /// What the rules are called, in the plural.
    noun: &'static str,
}

impl Report {
    pub(super) fn new(noun: &'static str) -> Report {
        Report { verdicts: BTreeMap::new(), intrinsic_rows: BTreeSet::new(), noun }
    }

    pub(super) fn add(&mut self, at: At, verdict: Verdict, is_intrinsic_row: bool) {
        let worst = self.verdicts.entry(at).or_insert_with(|| verdict.clone());
        *worst = verdict.max(worst.clone());
        if is_intrinsic_row {
            self.intrinsic_rows.insert(at);
        }
    }

    pub fn is_sound(&self) -> bool {
        !self.verdicts.values().any(|verdict| matches!(verdict, Verdict::Wrong(_)))
    }

    /// The rules that are not proved, but for the intrinsics' rows, or else `all` rules; then the wrong ones; then the
    /// counts.
    pub fn render(&self, sources: &Sources, all: bool) -> String {
        let (mut text, mut faults) = (String::new(), String::new());
        for (&at, verdict) in &self.verdicts {
            let label = match verdict {
                Verdict::Wrong(example) => {
                    let _ =
                        writeln!(faults, "{}", at.problem(format!("this rule is wrong: {example}")).display(sources));
                    continue;
                }
                _ if !all && (*verdict == Verdict::Proved || self.intrinsic_rows.contains(&at)) => continue,
                Verdict::Proved => "proved".into(),
                Verdict::Bounded(reach) => format!("bounded {reach}"),
                Verdict::Tested => "tested on numbers".into(),
                Verdict::Unproved(why) => format!("unproved ({why})"),
            };
            let head = &sources.files[at.file as usize].text[at.start as usize..at.end as usize];
            let _ = writeln!(text, "{}: {head}: {label}", crate::place(sources, at));
        }
        text += &faults;
        if !self.intrinsic_rows.is_empty() {
            text += &self.counts(true);
        }
        if self.verdicts.len() > self.intrinsic_rows.len() || self.intrinsic_rows.is_empty() {
            text += &self.counts(false);
        }
        text
    }

    fn counts(&self, of_intrinsic_rows: bool) -> String {
        let chosen = self.verdicts.iter().filter(|(at, _)| self.intrinsic_rows.contains(at) == of_intrinsic_rows);
        let mut counts = [("proved", 0), ("bounded", 0), ("tested on numbers", 0), ("unproved", 0), ("wrong", 0)];
        for (_, verdict) in chosen.clone() {
            let place = match verdict {
                Verdict::Proved => 0,
                Verdict::Bounded(_) => 1,
                Verdict::Tested => 2,
                Verdict::Unproved(_) => 3,
                Verdict::Wrong(_) => 4,
            };
            counts[place].1 += 1;
        }
        let (proved, all) = (counts[0].1, chosen.count());
        let noun = if of_intrinsic_rows { "intrinsic rows" } else { self.noun };
        let share = 1000 * proved / all.max(1);
        let mut text = format!("{proved} of {all} {noun} are proved ({}.{}%)", share / 10, share % 10);
        for (name, count) in counts[1..].iter().filter(|entry| entry.1 > 0) {
            let _ = write!(text, ", {count} {name}");
        }
        text + "\n"
    }
}
