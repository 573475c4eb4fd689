//! The real targets, in classes that a rule can't tell apart.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use lowerdeck_rule_compiler::bytecode::{Expr, ExprId, Key, Op, Target};
use lowerdeck_rule_compiler::inspect::on_target;

use crate::Subject;
use crate::cases::within;

/// The settings that a GPU and its PTX version decide. The others are options.
const OF_THE_GPU: [&str; 3] = ["sm", "variant", "ptx"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Gpu {
    pub sm: i64,
    pub suffix: &'static str,
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "sm_{}{}", self.sm, self.suffix)
    }
}

/// The first and the last PTX version on each GPU.
pub type Versions = BTreeMap<Gpu, [i64; 2]>;

pub fn widen(versions: &mut Versions, others: &Versions) {
    for (&gpu, &[first, last]) in others {
        let known = versions.entry(gpu).or_insert([first, last]);
        *known = [known[0].min(first), known[1].max(last)];
    }
}

#[derive(Clone, Copy)]
pub struct Member<'t> {
    pub gpu: Gpu,
    pub version: i64,
    pub target: Target<'t>,
}

pub struct Class<'t> {
    /// Any one member.
    pub target: Target<'t>,
    pub versions: Versions,
}

pub struct Targets<'t> {
    pub(crate) subject: &'t Subject<'t>,
    /// Oldest first, with the options at their usual values.
    pub(crate) members: Vec<Member<'t>>,
    classes: BTreeMap<BTreeSet<ExprId>, Arc<[Class<'t>]>>,
}

impl<'t> Targets<'t> {
    /// `settings` gives those of a GPU with a PTX version, or `None` if the compiler has no such target.
    pub fn new(subject: &'t Subject<'t>, settings: impl Fn(Gpu, i64) -> Option<Vec<(String, i64)>>) -> Self {
        let set = subject.set;
        let range = |name| set.settings.iter().filter(move |it| it.name == name).flat_map(|it| it.range.clone());
        let gpus = range("sm").flat_map(|sm| ["", "f", "a"].map(|suffix| Gpu { sm, suffix }));
        let mut members = Vec::new();
        for gpu in gpus.filter(|&gpu| range("ptx").rev().take(1).any(|newest| settings(gpu, newest).is_some())) {
            for (version, named) in range("ptx").filter_map(|version| Some((version, settings(gpu, version)?))) {
                let mut target = Target::new(subject.code());
                for (value, setting) in target.settings.iter_mut().zip(&set.settings) {
                    *value = named.iter().find(|it| it.0 == setting.name).map_or(*setting.range.start(), |it| it.1);
                }
                target.tables = &subject.layouts[subject.code().for_target(&target.settings).layout];
                members.push(Member { gpu, version, target });
            }
        }
        Targets { subject, members, classes: BTreeMap::new() }
    }

    /// Those of them that pass a test of their GPU and their PTX version.
    #[must_use]
    pub fn only(&self, is_kept: impl Fn(Gpu, i64) -> bool) -> Self {
        let members = self.members.iter().copied().filter(|member| is_kept(member.gpu, member.version)).collect();
        Targets { subject: self.subject, members, classes: BTreeMap::new() }
    }

    /// The targets, with every value of the options, grouped by how `conditions` see them.
    pub(crate) fn classes(&mut self, conditions: &[ExprId]) -> Arc<[Class<'t>]> {
        let questions = conditions.iter().flat_map(|&id| on_target(self.subject.code().exprs, id)).collect();
        self.classes
            .entry(questions)
            .or_insert_with_key(|questions| group(self.subject, &self.members, questions))
            .clone()
    }
}

fn group<'t>(subject: &Subject, members: &[Member<'t>], questions: &BTreeSet<ExprId>) -> Arc<[Class<'t>]> {
    let (questions, mut members) = (Vec::from_iter(questions.iter().copied()), members.to_vec());
    for expr in within(subject.code(), &questions) {
        let Expr::Setting(option) = expr else { continue };
        let setting = &subject.set.settings[usize::from(option)];
        if !OF_THE_GPU.contains(&&*setting.name) {
            let with = |mut member: Member<'t>, value| {
                member.target.settings[usize::from(option)] = value;
                member
            };
            members =
                members.into_iter().flat_map(|it| setting.range.clone().map(move |value| with(it, value))).collect();
        }
    }
    let (key, mut classes) = (Key::new(Op::UNDEF, &[]), BTreeMap::new());
    for Member { gpu, version, target } in members {
        let answers: Vec<_> = questions.iter().map(|&question| target.env(&key, &()).eval(question)).collect();
        let class = classes.entry(answers).or_insert(Class { target, versions: Versions::new() });
        widen(&mut class.versions, &Versions::from([(gpu, [version; 2])]));
    }
    classes.into_values().collect()
}
