//! What the prover found, for each rule as it is written.

use std::collections::BTreeMap;
use std::fmt::Write;

use lowerdeck_rule_compiler::{At, Sources};

/// From the best to the worst.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Verdict {
    /// It is no rule on integers, but one on these.
    Outside(&'static str),
    Proved,
    /// Proved this far.
    Bounded(String),
    /// An integer rule that is only tested, and why.
    Unproved(String),
    /// With a counter-example.
    Wrong(String),
}

pub struct Report {
    /// A family has the worst verdict of its members.
    pub verdicts: BTreeMap<At, Verdict>,
    /// What the rules are called, in the plural.
    noun: &'static str,
}

impl Report {
    pub(super) fn new(noun: &'static str, each: Vec<(At, Verdict)>) -> Report {
        let mut verdicts = BTreeMap::new();
        for (at, verdict) in each {
            let worst = verdicts.entry(at).or_insert_with(|| verdict.clone());
            *worst = verdict.max(worst.clone());
        }
        Report { verdicts, noun }
    }

    pub fn is_sound(&self) -> bool {
        self.count(|verdict| matches!(verdict, Verdict::Wrong(_))) == 0
    }

    fn count(&self, is_counted: impl Fn(&Verdict) -> bool) -> usize {
        self.verdicts.values().filter(|verdict| is_counted(verdict)).count()
    }

    /// The integer rules that are not proved, or else `all` rules; then the wrong ones; then the counts.
    pub fn render(&self, sources: &Sources, all: bool) -> String {
        let (mut text, mut faults) = (String::new(), String::new());
        for (&at, verdict) in &self.verdicts {
            let label = match verdict {
                Verdict::Proved if all => "proved".into(),
                Verdict::Outside(area) if all => format!("tested only ({area})"),
                Verdict::Proved | Verdict::Outside(_) => continue,
                Verdict::Bounded(reach) => format!("bounded {reach}"),
                Verdict::Unproved(why) => format!("tested only ({why})"),
                Verdict::Wrong(example) => {
                    let _ =
                        writeln!(faults, "{}", at.problem(format!("this rule is wrong: {example}")).display(sources));
                    continue;
                }
            };
            let head = &sources.files[at.file as usize].text[at.start as usize..at.end as usize];
            let _ = writeln!(text, "{}: {head}: {label}", crate::place(sources, at));
        }
        let proved = self.count(|verdict| *verdict == Verdict::Proved);
        let bounded = self.count(|verdict| matches!(verdict, Verdict::Bounded(_)));
        let wrong = self.count(|verdict| matches!(verdict, Verdict::Wrong(_)));
        let integers = self.count(|verdict| !matches!(verdict, Verdict::Outside(_)));
        let (tested, share) = (self.verdicts.len() - proved - bounded - wrong, 1000 * proved / integers.max(1));
        let wrong = if wrong > 0 { format!(", {wrong} wrong") } else { String::new() };
        format!(
            "{text}{faults}{proved} of {integers} integer {} are proved ({}.{}%)\n{proved} proved, {bounded} bounded, {tested} tested only{wrong}\n",
            self.noun,
            share / 10,
            share % 10
        )
    }
}
