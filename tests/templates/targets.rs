//! The real targets, in classes that a rule can't tell apart.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::rc::Rc;

use lowerdeck_rule_compiler::bytecode::{Expr, ExprId, Key, Op, Target};
use lowerdeck_rule_compiler::inspect::on_target;
use lowerdeck_rules::{RULES, Settings, Variant};

use crate::ptxas::Ptxas;
use crate::{CODE, LAYOUTS, SET, expressions};

const VARIANTS: [Variant; 3] = [Variant::Portable, Variant::Family, Variant::Specific];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gpu {
    pub sm: i64,
    variant: usize,
}

impl Gpu {
    pub const HOPPER: Gpu = Gpu { sm: 90, variant: 0 };

    pub fn suffix(self) -> &'static str {
        match VARIANTS[self.variant] {
            Variant::Portable => "",
            Variant::Family => "f",
            Variant::Specific => "a",
        }
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "sm_{}{}", self.sm, self.suffix())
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

pub struct Class {
    /// Any one member.
    pub target: Target<'static>,
    pub versions: Versions,
}

pub struct Targets {
    members: Vec<(Gpu, Target<'static>)>,
    classes: BTreeMap<BTreeSet<ExprId>, Rc<[Class]>>,
}

fn version(target: &Target) -> i64 {
    target.settings[SET.settings.iter().position(|setting| setting.name == "ptx").unwrap()]
}

fn with(mut target: Target<'static>, setting: usize, value: i64) -> Target<'static> {
    target.settings[setting] = value;
    target
}

impl Targets {
    pub fn all() -> Targets {
        let mut members = Vec::new();
        for gpu in (35..200).flat_map(|sm| (0..VARIANTS.len()).map(move |variant| Gpu { sm, variant })) {
            let settings = Settings { sm: gpu.sm, variant: VARIANTS[gpu.variant], ..Settings::default() };
            let at = |ptx| lowerdeck_rules::Target { rules: &RULES, settings: Settings { ptx, ..settings } };
            let lowest = at(0).lowest_ptx();
            let real = (lowest..=at(0).newest_ptx()).filter(|&ptx| lowest > 0 && at(ptx).is_ptx_version());
            for settings in real.map(|ptx| at(ptx).settings.values()) {
                members.push((gpu, Target { tables: &LAYOUTS[CODE.for_target(&settings).layout], settings }));
            }
        }
        Targets { members, classes: BTreeMap::new() }
    }

    pub fn known_to(ptxas: &Ptxas) -> Targets {
        let mut targets = Targets::all();
        targets.members.retain(|(gpu, target)| ptxas.knows(*gpu, version(target)));
        targets
    }

    /// The targets, with every value of the options, grouped by how `conditions` see them.
    pub fn classes(&mut self, conditions: &[ExprId]) -> Rc<[Class]> {
        let questions = conditions.iter().flat_map(|&id| on_target(CODE.exprs, id)).collect();
        self.classes.entry(questions).or_insert_with_key(|questions| group(&self.members, questions)).clone()
    }
}

fn group(members: &[(Gpu, Target<'static>)], questions: &BTreeSet<ExprId>) -> Rc<[Class]> {
    let (questions, mut members) = (Vec::from_iter(questions.iter().copied()), members.to_vec());
    for expr in expressions::within(&questions) {
        let Expr::Setting(option) = expr else { continue };
        if !["sm", "variant", "ptx"].contains(&&*SET.settings[usize::from(option)].name) {
            let each = |(gpu, target)| (0..4).map(move |value| (gpu, with(target, option.into(), value)));
            members = members.into_iter().flat_map(each).collect();
        }
    }
    let (key, mut classes) = (Key::new(Op::UNDEF, &[]), BTreeMap::new());
    for (gpu, target) in members {
        let answers: Vec<_> = questions.iter().map(|&question| target.env(&key, &()).eval(question)).collect();
        let class = classes.entry(answers).or_insert(Class { target, versions: Versions::new() });
        widen(&mut class.versions, &Versions::from([(gpu, [version(&target); 2])]));
    }
    classes.into_values().collect()
}
