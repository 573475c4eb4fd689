//! The targets that the rules can tell apart, and sets of them.

use crate::bytecode::{Expr, ExprId, Key, Op, SettingValues, Step, Target};
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cases::distinct_values;
use crate::exprs::Inputs;
use crate::problem::Result;
use crate::{Problem, RuleSet};

const MAX_TARGETS: usize = 1 << 18;

/// A set of targets. Equal sets have equal numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mask(u32);

impl Mask {
    pub const NONE: Mask = Mask(0);
    pub const ALL: Mask = Mask(1);
}

#[derive(Clone, Default)]
pub struct Targets {
    /// One value of the settings for each class, lowest first.
    members: Vec<SettingValues>,
    /// The settings that some condition mentions.
    relevant: Vec<usize>,
    sets: Vec<FixedBitSet>,
    numbers: FxHashMap<FixedBitSet, Mask>,
    of_condition: FxHashMap<ExprId, Mask>,
    combined: FxHashMap<(Mask, Mask, bool), Mask>,
}

/// Most conditions look at few of the settings, and so need not be evaluated again from one target to the next.
struct Answers {
    condition: ExprId,
    /// The settings that it looks at, with their values on the last target.
    settings: Vec<(usize, i64)>,
    last: Option<bool>,
}

impl Answers {
    fn new(set: &RuleSet, condition: ExprId) -> Answers {
        let setting = |leaf| if let Expr::Setting(n) = leaf { Some((usize::from(n), 0)) } else { None };
        Answers {
            condition,
            settings: set.exprs.leaves(condition).into_iter().filter_map(setting).collect(),
            last: None,
        }
    }

    fn on(&mut self, target: &Target) -> bool {
        for (n, value) in &mut self.settings {
            if std::mem::replace(value, target.settings[*n]) != *value {
                self.last = None;
            }
        }
        *self.last.get_or_insert_with(|| target.env(&Key::new(Op::UNDEF, &[]), &()).holds(self.condition))
    }
}

impl Targets {
    pub fn new(set: &RuleSet) -> Result<Targets> {
        let choices = set
            .steps
            .iter()
            .filter_map(|step| if let Step::When { condition, .. } = step { Some(*condition) } else { None });
        let mut conditions: Vec<_> = set.rules.iter().map(|rule| rule.when).chain(choices).collect();
        conditions.retain(|&id| set.exprs.inputs(id) == Inputs::SETTINGS);
        conditions.sort_unstable();
        conditions.dedup();

        let tables = set.bytecode();
        let (mut targets, key) = (Targets::default(), Key::new(Op::UNDEF, &[]));
        let mut all = vec![Target::new(&tables)];
        for (n, setting) in set.settings.iter().enumerate() {
            let values =
                distinct_values(set, &conditions, Expr::Setting(n as u8), setting.range.clone(), |value, atom| {
                    let mut target = Target::new(&tables);
                    target.settings[n] = value;
                    target.env(&key, &()).eval(atom)
                });
            if values.len() * all.len() > MAX_TARGETS {
                return Err(Problem::new(None, "the rules tell too many targets apart"));
            }
            targets.relevant.extend((values.len() > 1).then_some(n));
            let with = |mut target: Target<'_>, value| {
                target.settings[n] = value;
                target.settings
            };
            let settings: Vec<_> =
                all.iter().flat_map(|&target| values.iter().map(move |&value| with(target, value))).collect();
            all = settings.into_iter().map(|settings| Target { tables: &tables, settings }).collect();
        }
        let (mut seen, mut answers) = (FxHashSet::default(), Vec::new());
        let mut known: Vec<_> = conditions.iter().map(|&id| Answers::new(set, id)).collect();
        for target in all {
            let answer: Vec<_> = known.iter_mut().map(|known| known.on(&target)).collect();
            if seen.insert(answer.clone()) {
                targets.members.push(target.settings);
                answers.push(answer);
            }
        }
        for (id, holds) in [(ExprId::FALSE, false), (ExprId::TRUE, true)] {
            targets.name_set(id, answers.iter().map(|_| holds));
        }
        for (n, &id) in conditions.iter().enumerate() {
            targets.name_set(id, answers.iter().map(|answer| answer[n]));
        }
        Ok(targets)
    }

    fn name_set(&mut self, condition: ExprId, members: impl Iterator<Item = bool>) {
        let mut set = FixedBitSet::with_capacity(self.members.len());
        members.enumerate().for_each(|(n, holds)| set.set(n, holds));
        let mask = self.number(set);
        self.of_condition.insert(condition, mask);
    }

    fn number(&mut self, set: FixedBitSet) -> Mask {
        *self.numbers.entry(set).or_insert_with_key(|set| {
            self.sets.push(set.clone());
            Mask(self.sets.len() as u32 - 1)
        })
    }

    /// The number here of a set that a copy has made.
    pub fn adopt(&mut self, mask: Mask, copy: &Targets) -> Mask {
        self.number(copy.sets[mask.0 as usize].clone())
    }

    /// Where a condition on the settings alone holds.
    pub fn of(&self, condition: ExprId) -> Mask {
        self.of_condition[&condition]
    }

    pub fn both(&mut self, a: Mask, b: Mask) -> Mask {
        match (a, b) {
            (Mask::ALL, other) | (other, Mask::ALL) => other,
            _ => self.combine(a, b, false),
        }
    }

    pub fn without(&mut self, a: Mask, b: Mask) -> Mask {
        match b {
            Mask::ALL => Mask::NONE,
            Mask::NONE => a,
            _ => self.combine(a, b, true),
        }
    }

    fn combine(&mut self, a: Mask, b: Mask, invert: bool) -> Mask {
        if let Some(&known) = self.combined.get(&(a, b, invert)) {
            return known;
        }
        let mut set = self.sets[a.0 as usize].clone();
        if invert {
            set.difference_with(&self.sets[b.0 as usize]);
        } else {
            set.intersect_with(&self.sets[b.0 as usize]);
        }
        let mask = self.number(set);
        self.combined.insert((a, b, invert), mask);
        mask
    }

    pub fn either(&mut self, a: Mask, b: Mask) -> Mask {
        let outside_first = self.without(Mask::ALL, a);
        let neither = self.without(outside_first, b);
        self.without(Mask::ALL, neither)
    }

    /// The place of the set's lowest member among all targets.
    pub fn lowest(&self, mask: Mask) -> Option<usize> {
        self.sets[mask.0 as usize].minimum()
    }

    pub fn count(&self, mask: Mask) -> usize {
        self.sets[mask.0 as usize].count_ones(..)
    }

    /// The lowest member, as in ` when sm = 35, ptx = 60`; nothing if the set is every target.
    pub fn describe(&self, set: &RuleSet, mask: Mask) -> String {
        let Some(member) = self.lowest(mask).filter(|_| mask != Mask::ALL) else {
            return String::new();
        };
        let spell = |&n: &usize| {
            format!("{} = {}", set.settings[n].name, set.spell(self.members[member][n], set.settings[n].kind))
        };
        format!(" when {}", self.relevant.iter().map(spell).collect::<Vec<_>>().join(", "))
    }
}
