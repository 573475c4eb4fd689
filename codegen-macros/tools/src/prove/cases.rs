//! The cases in which a rule is proved: the integer types, flags and targets on which it wins.

use lowerdeck_ir::{Flags, Op, Ty};
use lowerdeck_rule_compiler::bytecode::{
    Body, Bytecode, Evaluator, Expr, ExprId, Hole, Key, MAX_SETTINGS, MAX_TYPES, Match, Repr, Step, Target,
};
use lowerdeck_rule_compiler::inspect::{all_steps, conjuncts, leaves, on_target, step_expressions};
use lowerdeck_rule_compiler::{RuleKind, RuleSet};
use rustc_hash::FxHashSet;

/// Beside every width up to 64.
const WIDE: [u32; 3] = [65, 96, 128];
/// For a rule that takes none of those.
const WIDER: [u32; 2] = [256, 1024];

#[derive(Clone, Copy)]
pub struct Case {
    pub key: Key,
    pub settings: [i64; MAX_SETTINGS],
}

impl Case {
    pub fn width(&self) -> u32 {
        self.key.types.map(Ty::bits).into_iter().fold(0, u32::max)
    }
}

pub fn widths() -> impl Iterator<Item = u32> {
    (1..=64).chain(WIDE)
}

/// All that the rule evaluates while compiling.
fn expressions(tables: &Bytecode, rule: u32) -> Vec<ExprId> {
    let row = tables.rules[rule as usize];
    let mut ids = vec![row.guard, row.when];
    match row.body {
        Body::Expand { program, .. } => ids.extend(all_steps(tables, program).flat_map(step_expressions)),
        Body::Select(template) => {
            ids.extend(tables.pieces[template.pieces.range()].iter().filter_map(|piece| match piece.hole {
                Hole::Number(id) | Hole::TypeName(id) | Hole::Unless { condition: id, .. } => Some(id),
                _ => None,
            }))
        }
        _ => {}
    }
    ids
}

/// One target for each way that the parts of `ids` which ask only about the target can come out.
pub fn targets(set: &RuleSet, tables: &Bytecode, ids: Vec<ExprId>) -> Vec<[i64; MAX_SETTINGS]> {
    let questions: Vec<_> = ids.into_iter().flat_map(|id| on_target(tables.exprs, id)).collect();
    let asked: FxHashSet<_> = questions.iter().flat_map(|&id| leaves(tables.exprs, id)).collect();
    let mut all = vec![std::array::from_fn(|n| set.settings.get(n).map_or(0, |setting| *setting.range.start()))];
    for (n, setting) in set.settings.iter().enumerate().filter(|(n, _)| asked.contains(&Expr::Setting(*n as u8))) {
        let with = |mut settings: [i64; MAX_SETTINGS], value| {
            settings[n] = value;
            settings
        };
        all = all
            .into_iter()
            .flat_map(|settings| setting.range.clone().map(move |value| with(settings, value)))
            .collect();
    }
    let (key, mut seen) = (Key::new(Op::UNDEF, &[]), FxHashSet::default());
    all.retain(|&settings| {
        seen.insert(questions.iter().map(|&id| Target { tables, settings }.env(&key, &()).eval(id)).collect::<Vec<_>>())
    });
    all
}

/// Narrowest first.
pub fn cases(set: &RuleSet, tables: &Bytecode, rule: u32) -> Vec<Case> {
    let mut cases = among(set, tables, rule, &widths().collect::<Vec<_>>());
    for wider in WIDER {
        if cases.is_empty() {
            cases = among(set, tables, rule, &widths().chain([wider]).collect::<Vec<_>>());
        }
    }
    cases.sort_by_key(Case::width);
    cases
}

fn among(set: &RuleSet, tables: &Bytecode, rule: u32, widths: &[u32]) -> Vec<Case> {
    let (info, row) = (&set.infos[rule as usize], tables.rules[rule as usize]);
    let all_rules = &set.operations[info.op.index()].rules;
    let narrower =
        if info.kind == RuleKind::Fold { &[][..] } else { all_rules.split(|&it| it == rule).next().unwrap_or(&[]) };
    let narrower: Vec<_> = narrower.iter().map(|&rule| tables.rules[rule as usize]).collect();
    let own = expressions(tables, rule);
    let all: Vec<_> = narrower.iter().flat_map(|row| [row.guard, row.when]).chain(own.iter().copied()).collect();
    let (flags, targets) = (flag_sets(tables, rule, &all), targets(set, tables, all));

    let mut conditions = conjuncts(tables.exprs, row.guard);
    conditions.retain(|&id| leaves(tables.exprs, id).iter().all(|leaf| matches!(leaf, Expr::Type(_) | Expr::Flag(_))));
    conditions.extend([tables.op(info.op).valid, info.inner_types, row.when]);
    let mut cases = Vec::new();
    for (key, &flags) in
        typed(set, tables, rule, widths).into_iter().flat_map(|key| flags.iter().map(move |flags| (key, flags)))
    {
        let key = Key { flags, ..key };
        // Targets that differ only in which other rules they have make one case.
        let mut seen = FxHashSet::default();
        for &settings in &targets {
            let env = Evaluator { flags, settings: &settings, ..Evaluator::of_types(tables, &key.types) };
            if conditions.iter().all(|&id| env.holds(id))
                && !narrower.iter().any(|row| env.holds(row.guard) && env.holds(row.when))
                && (targets.len() == 1 || seen.insert(own.iter().map(|&id| env.eval(id)).collect::<Vec<_>>()))
            {
                cases.push(Case { key, settings });
            }
        }
    }
    cases
}

fn typed(set: &RuleSet, tables: &Bytecode, rule: u32, widths: &[u32]) -> Vec<Key> {
    let (op, pattern) = (set.infos[rule as usize].op, tables.rules[rule as usize].pattern);
    let types =
        || widths.iter().map(|&width| Ty::int(width)).filter(|&ty| !matches!(tables.repr(ty), Repr::Refused(_)));
    let fitting = |&condition: &ExprId| {
        types().filter(|&ty| Evaluator::of_types(tables, &[ty; MAX_TYPES]).holds(condition)).collect()
    };
    let legal: Vec<_> = types().filter(|&ty| matches!(tables.repr(ty), Repr::Register { .. })).collect();
    let inner = tables.matches[pattern.range()].iter().filter(|test| matches!(test, Match::Bind { .. }));
    let choices = set.operations[op.index()].variables.iter().map(fitting).chain(inner.map(|_| legal.clone()));
    let mut keys = choices.enumerate().fold(vec![Key::new(op, &[])], |keys, (n, choices): (_, Vec<Ty>)| {
        let with = |mut key: Key, ty| {
            key.types[n] = ty;
            key
        };
        keys.into_iter().flat_map(|key| choices.iter().map(move |&ty| with(key, ty))).collect()
    });
    let slots =
        tables.results(op).iter().map(|slot| slot.ty).chain(set.infos[rule as usize].local_types.iter().copied());
    keys.retain(|key| slots.clone().all(|ty| Evaluator::of_types(tables, &key.types).ty(ty).is_int()));
    keys
}

/// A flag only lets an operation give more poison, so those that no rule asks about or passes on can stay clear.
fn flag_sets(tables: &Bytecode, rule: u32, ids: &[ExprId]) -> Vec<Flags> {
    let passes_on = matches!(tables.rules[rule as usize].body, Body::Expand { program, .. }
        if all_steps(tables, program).any(|step| matches!(step, Step::Emit { keeps_flags: true, .. })));
    let passed = if passes_on { Flags::NUW | Flags::NSW | Flags::EXACT | Flags::DISJOINT } else { Flags::empty() };
    let asked = ids
        .iter()
        .flat_map(|&id| leaves(tables.exprs, id))
        .map(|leaf| if let Expr::Flag(flag) = leaf { flag } else { 0 });
    let all = asked.fold(passed.bits(), |all, flag| all | flag);
    (0..=all).filter(|flags| flags & !all == 0).map(Flags::from_bits_retain).collect()
}
