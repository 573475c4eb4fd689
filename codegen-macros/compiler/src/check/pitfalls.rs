//! Looks for a case in which a rule takes an index past its list, divides by zero, or asks for a lane that isn't there.

use std::collections::BTreeSet;

use lowerdeck_ir::{Flags, Ty};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cases::{Case, Cases, candidates, numbers_near, of_types};
use super::layouts::Layouts;
use crate::bytecode::{Bytecode, Evaluator, Expr, ExprId, Key, MAX_SETTINGS, Operands, SettingValues};
use crate::exprs::Inputs;
use crate::rule_set::{Mistake, Pitfall, TYPE_RULES};
use crate::{Kind, Problem, Role, RuleKind, RuleSet};

/// A constant is tried as each of these, and on both sides of each number that the rule names.
const SMALL_NUMBERS: std::ops::RangeInclusive<i64> = -2..=65;
/// The search for one case gives up after so many steps. A safeguard then keeps the rule from what was not tried.
const MOST_STEPS: u32 = 100_000;

/// Chooses what the terms look at, one input after another, so that all of them hold.
struct Search<'s> {
    set: &'s RuleSet,
    tables: &'s Bytecode<'s>,
    rule: u32,
    /// Each input with the values to try, and the terms that can be told once it is chosen.
    inputs: &'s [(Expr, Vec<i64>, Vec<ExprId>)],
    key: Key,
    settings: SettingValues,
    chosen: Chosen,
    steps_left: u32,
}

struct Chosen(Vec<(Expr, i64)>);

/// `reached` are the cases that the expansions lead to.
pub fn check(
    set: &mut RuleSet,
    cases: &Cases,
    layouts: &Layouts,
    reached: &[Key],
    universe: &[Ty],
    problems: &mut Vec<Problem>,
) {
    let (mut blamed, mut warnings) = (FxHashSet::default(), Vec::new());
    for n in 0..set.pitfalls.len() {
        let terms = terms(set, n);
        let (pitfall, tables) = (&set.pitfalls[n], set.bytecode().each_layout());
        let info = &set.infos[pitfall.rule as usize];
        let operation = &set.operations[info.op.index()];
        let is_asked_for = operation.is_total || operation.role == Role::Intrinsic || info.kind == RuleKind::Fold;
        let typed: Vec<_> = match info.op {
            TYPE_RULES => of_types(universe),
            op if is_asked_for => cases.of(op).typed.clone(),
            op => {
                let keys: BTreeSet<_> = reached.iter().filter(|key| key.op == op).map(|key| key.types).collect();
                let in_layouts =
                    |case: Case| layouts.of(&tables, &case).map(move |layout| Case { layout, ..case.clone() });
                keys.iter().map(|types| Case::new(Key::new(op, types))).flat_map(in_layouts).collect()
            }
        };
        if !blamed.contains(&pitfall.at)
            && let Some(problem) = find(set, &tables, pitfall, &terms, &typed, universe)
        {
            blamed.insert(pitfall.at);
            // A list that a setting or a table's input indexes may end early, where its last item serves the rest.
            let is_input = match set.exprs.get(pitfall.subject) {
                Expr::Value(_) => matches!(operation.role, Role::Table { .. }),
                subject => matches!(subject, Expr::Setting(_)),
            };
            match matches!(pitfall.kind, Mistake::Index { .. }) && is_input {
                true => warnings.push(*problem.note(None, "the last item is taken")),
                false => problems.push(*problem),
            }
        }

        // The samples of a constant that is used as it stands are all that differ. Those of a computed one may not be.
        let is_sampled = set.exprs.inputs(pitfall.subject).intersects(Inputs::VALUES | Inputs::KNOWN_BITS);
        let may_decline = operation.role == Role::Intrinsic || info.kind == RuleKind::Fold;
        if is_sampled && may_decline && !matches!(set.exprs.get(pitfall.subject), Expr::Value(_)) {
            let (rule, condition) = (pitfall.rule, pitfall.condition);
            let is_safe = set.exprs.not(condition);
            let safeguard = set.safeguards.entry(rule).or_insert(ExprId::TRUE);
            *safeguard = set.exprs.and(*safeguard, is_safe);
        }
    }
    set.warnings.extend(warnings);
}

/// What must hold for the rule to fall into the pitfall: also that no narrower rule takes the case.
fn terms(set: &mut RuleSet, pitfall: usize) -> Vec<ExprId> {
    let Pitfall { rule: id, condition, is_in_guard, .. } = set.pitfalls[pitfall];
    let (rule, info) = (set.rules[id as usize], &set.infos[id as usize]);
    let mut conditions = vec![condition, info.inner_types, rule.when];
    if !is_in_guard {
        conditions.push(rule.guard);
    }
    let rules = &set.operations[info.op.index()].rules;
    for &rival in &rules[..rules.iter().position(|&other| other == id).unwrap_or(0)] {
        let applies = set.exprs.and(set.rules[rival as usize].guard, set.rules[rival as usize].when);
        conditions.push(set.exprs.not(applies));
    }
    conditions.into_iter().flat_map(|id| set.exprs.conjuncts(id)).collect()
}

fn find(
    set: &RuleSet,
    tables: &[Bytecode],
    pitfall: &Pitfall,
    terms: &[ExprId],
    typed: &[Case],
    universe: &[Ty],
) -> Option<Box<Problem>> {
    let op = set.infos[pitfall.rule as usize].op;
    let own = if op == TYPE_RULES { 1 } else { set.operations[op.index()].variables.len() };
    let is_open = |leaf: &Expr| !matches!(leaf, Expr::Type(n) if usize::from(*n) < own);
    let mut plans = FxHashMap::default();
    for case in typed {
        let (settled, inputs) = plans.entry(case.layout).or_insert_with(|| {
            let (mut settled, mut inputs) = (Vec::new(), Vec::<(Expr, Vec<i64>, Vec<ExprId>)>::new());
            for term in terms.iter().copied().chain(case.layout.map(|layout| set.layouts[usize::from(layout)])) {
                let leaves: Vec<_> = set.exprs.leaves(term).into_iter().filter(is_open).collect();
                for &leaf in &leaves {
                    if inputs.iter().all(|input| input.0 != leaf) {
                        inputs.push((leaf, values(set, pitfall, leaf, terms, universe), Vec::new()));
                    }
                }
                inputs
                    .iter_mut()
                    .rfind(|input| leaves.contains(&input.0))
                    .map_or(&mut settled, |last| &mut last.2)
                    .push(term);
            }
            (settled, inputs)
        });
        if !settled.iter().all(|&term| case.holds(tables, term)) {
            continue;
        }
        let mut search = Search {
            set,
            tables: &tables[usize::from(case.layout.unwrap_or(0))],
            rule: pitfall.rule,
            inputs,
            key: case.key,
            settings: [0; MAX_SETTINGS],
            chosen: Chosen(Vec::new()),
            steps_left: MOST_STEPS,
        };
        if search.choose() {
            return Some(search.problem(pitfall, case));
        }
    }
    None
}

fn values(set: &RuleSet, pitfall: &Pitfall, leaf: Expr, terms: &[ExprId], universe: &[Ty]) -> Vec<i64> {
    let op = set.infos[pitfall.rule as usize].op;
    match leaf {
        Expr::Type(_) => set.register_types.iter().map(|ty| ty.0.into()).collect(),
        Expr::Setting(n) => set.settings[usize::from(n)].range.clone().collect(),
        Expr::Value(_) if !matches!(set.operations[op.index()].role, Role::Table { .. }) => {
            let mut numbers: Vec<_> = numbers_near(set, terms).into_iter().chain(SMALL_NUMBERS).collect();
            numbers.sort_by_key(|&number| (number < 0, number.unsigned_abs()));
            numbers.dedup();
            numbers
        }
        Expr::IsConstant(_) | Expr::Access => vec![1],
        Expr::Zeros(_) => vec![0, -1],
        Expr::SignBits(_) => (1..=i64::BITS.into()).collect(),
        _ => candidates(set, op, leaf, terms, universe.iter()),
    }
}

impl Search<'_> {
    fn evaluator(&self) -> Evaluator<'_> {
        let Key { access, flags, ref types, .. } = self.key;
        Evaluator { tables: self.tables, types, access, flags, settings: &self.settings, operands: &self.chosen }
    }

    fn choose(&mut self) -> bool {
        let Some((leaf, values, terms)) = self.inputs.get(self.chosen.0.len()) else { return self.fit_their_types() };
        for &value in values.iter().take(self.steps_left as usize) {
            self.steps_left = self.steps_left.saturating_sub(1);
            match *leaf {
                Expr::Type(n) => self.key.types[usize::from(n)] = Ty(value as u32),
                Expr::Setting(n) => self.settings[usize::from(n)] = value,
                Expr::Field(field) => self.key.access = self.key.access.with(field, value as u32),
                Expr::Flag(flag) => self.key.flags.set(Flags::from_bits_retain(flag), value != 0),
                _ => {}
            }
            self.chosen.0.push((*leaf, value));
            if terms.iter().all(|&term| self.evaluator().holds(term)) && self.choose() {
                return true;
            }
            self.chosen.0.pop();
        }
        false
    }

    fn fit_their_types(&self) -> bool {
        let types = &self.set.infos[self.rule as usize].local_types;
        let type_of = |n: u16| types.get(usize::from(n)).map(|&ty| self.evaluator().ty(ty));
        self.chosen.0.iter().all(|&(leaf, value)| match leaf {
            Expr::Value(n) if type_of(n) == Some(Ty::I1) => value == value & 1,
            Expr::Value(n) => type_of(n).is_none_or(|ty| ty.signed(value as u64) == value),
            Expr::SignBits(n) => type_of(n).is_none_or(|ty| value <= ty.bits().into()),
            _ => true,
        })
    }

    fn problem(&self, pitfall: &Pitfall, case: &Case) -> Box<Problem> {
        let (set, info) = (self.set, &self.set.infos[self.rule as usize]);
        let mut case = Case { key: self.key, ..case.clone() };
        let mut facts = Vec::new();
        if let Role::Table { inputs, .. } = &set.operations[info.op.index()].role {
            let count = inputs.iter().filter(|input| input.1 != Kind::Text).count() as u16;
            case.values = (0..count).map(|n| self.chosen.value(n)).collect();
        }
        for &(leaf, value) in &self.chosen.0 {
            match leaf {
                Expr::Value(n) if case.values.is_empty() => {
                    let name = info.local_names.get(usize::from(n)).cloned().flatten();
                    facts.push(format!("{} = {value}", name.unwrap_or_else(|| format!("argument {}", n + 1))));
                }
                Expr::Setting(n) => {
                    let setting = &set.settings[usize::from(n)];
                    facts.push(format!("{} = {}", setting.name, set.spell(value, setting.kind)));
                }
                _ => {}
            }
        }
        let facts = if facts.is_empty() { String::new() } else { format!(" with {}", facts.join(", ")) };
        let subject = self.evaluator().eval(pitfall.subject);
        let problem = pitfall
            .at
            .problem(pitfall.kind.to_string())
            .note(None, format!("it is {subject} for {}{facts}", case.describe(set)));
        let is_within = info.at.file == pitfall.at.file && info.at.start <= pitfall.at.start;
        if is_within { problem } else { problem.note(info.at, "this rule uses it") }
    }
}

impl Chosen {
    fn get(&self, leaf: Expr) -> Option<i64> {
        self.0.iter().find(|chosen| chosen.0 == leaf).map(|chosen| chosen.1)
    }
}

impl Operands for Chosen {
    fn value(&self, n: u16) -> i64 {
        self.get(Expr::Value(n)).unwrap_or(0)
    }

    fn zeros(&self, n: u16) -> u64 {
        self.get(Expr::Zeros(n)).unwrap_or(0) as u64
    }

    fn sign_bits(&self, n: u16) -> u32 {
        self.get(Expr::SignBits(n)).unwrap_or(1) as u32
    }
}
