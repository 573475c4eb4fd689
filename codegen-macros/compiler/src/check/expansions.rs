//! Follows every case through the rules, as the legalizer would: each must find a rule, be well typed, and end.

use crate::bytecode::{Body, Bytecode, ExprId, Hole as Mention, Key, Match, Op, Repr, Template, WRITER_OPS};
use lowerdeck_ir::{Access, Flags, Ty};
use rustc_hash::FxHashSet;

use super::cases::{Case, Cases};
use super::halves::in_halves;
use super::holes::{self, Hole};
use super::layouts::Layouts;
use super::overlap::Verdict;
use super::states::{State, States};
use super::targets::{Mask, Targets};
use super::traces::{Checked, Traces, types_of};
use crate::exprs::Inputs;
use crate::{Problem, Role, RuleKind, RuleSet};

/// The legalizer recurses as deep as the rules nest.
const MAX_DEPTH: usize = 120;

struct Walk<'w> {
    set: &'w RuleSet,
    /// The rules with each layout.
    tables: &'w [Bytecode<'w>],
    layouts: &'w Layouts,
    cases: &'w Cases,
    targets: Targets,
    states: States,
    traces: Traces<'w>,
    /// The cases being followed, each with its rule.
    path: Vec<(Case, u32)>,
    holes: Vec<Hole>,
    blamed: FxHashSet<crate::At>,
    problems: Vec<Problem>,
    /// Of the folds.
    verdicts: Vec<Verdict>,
}

/// Gives the operations and types that it has met, but for intrinsics.
pub fn check(
    set: &RuleSet,
    cases: &Cases,
    layouts: &Layouts,
    targets: &mut Targets,
    verdicts: &mut Vec<Verdict>,
    problems: &mut Vec<Problem>,
) -> Vec<Key> {
    let tables = &set.bytecode().each_layout();
    // The operations on memory are about half of the work, and have little in common with the others.
    let walks = in_halves(|half| {
        let (states, path, holes, blamed, problems, verdicts) = Default::default();
        let (targets, traces) = (targets.clone(), Traces::new(set, tables));
        let mut walk =
            Walk { set, tables, layouts, cases, targets, states, traces, path, holes, blamed, problems, verdicts };
        walk.follow_all(set.all_ops().filter(|&op| usize::from(cases.has_attributes(op)) == half));
        (walk.targets, walk.holes, walk.problems, walk.verdicts, walk.states.into_keys())
    });
    let (mut holes, mut reached, mut blamed) = (Vec::new(), Vec::new(), FxHashSet::default());
    for (own_targets, own_holes, own_problems, own_verdicts, keys) in walks {
        let adopted = |hole: Hole| Hole { targets: targets.adopt(hole.targets, &own_targets), ..hole };
        holes.extend(own_holes.into_iter().map(adopted));
        problems.extend(own_problems.into_iter().filter(|problem: &Problem| blamed.insert(problem.at)));
        verdicts.extend::<Vec<_>>(own_verdicts);
        reached.extend(keys);
    }
    holes::report(set, holes, layouts, targets, problems);
    reached
}

impl<'w> Walk<'w> {
    fn tables_of(&self, case: &Case) -> &'w Bytecode<'w> {
        &self.tables[usize::from(case.layout.unwrap_or(0))]
    }

    fn follow_all(&mut self, ops: impl Iterator<Item = Op> + Clone) {
        let (set, cases) = (self.set, self.cases);
        for op in ops.clone() {
            if set.operations[op.index()].is_total || self.is_intrinsic(op) {
                for (case, matching) in cases.of(op).seeds(set, cases) {
                    self.follow(&case, Some(matching), self.layouts.mask(case.layout));
                }
            }
        }
        for &rule in ops.flat_map(|op| &set.operations[op.index()].folds) {
            let wins = self.fold(rule);
            self.verdicts.push(Verdict { rule, wins, beaten_by: None });
        }
    }

    /// `matching` are the rules whose guards hold, if those are known.
    fn follow(&mut self, case: &Case, matching: Option<&[u32]>, mask: Mask) {
        // What an intrinsic does depends on its constants too, so it is followed each time, and needs no state.
        if self.is_intrinsic(case.key.op) {
            return match self.path.iter().any(|step| step.0.key == case.key && !self.is_fold(step.1)) {
                true => self.report_cycle(case, mask),
                false => self.try_rules(case, matching, mask),
            };
        }
        let mut open = mask;
        let state = self.states.of(case.key);
        if state.is_on_path {
            return self.report_cycle(case, mask);
        }
        if case.values.is_empty() {
            open = self.targets.both(mask, state.remaining);
            state.remaining = self.targets.without(state.remaining, mask);
        }
        if open != Mask::NONE {
            state.is_on_path = true;
            self.try_rules(case, matching, open);
            self.states.of(case.key).is_on_path = false;
        }
    }

    fn try_rules(&mut self, case: &Case, matching: Option<&[u32]>, mut open: Mask) {
        let operation = &self.set.operations[case.key.op.index()];
        for &rule in &operation.rules {
            let row = &self.set.rules[rule as usize];
            if !matching.map_or_else(|| case.holds(self.tables, row.guard), |rules| rules.contains(&rule)) {
                continue;
            }
            let won = self.targets.both(open, self.targets.of(row.when));
            if won != Mask::NONE {
                self.apply(case, rule, won);
                open = self.targets.without(open, won);
            }
            if open == Mask::NONE {
                break;
            }
        }
        // An intrinsic that the target lacks is the user's error, and the runtime says what it needs.
        let is_excused =
            operation.role == Role::Intrinsic && self.path.iter().all(|(case, _)| self.is_intrinsic(case.key.op));
        if open != Mask::NONE && !is_excused {
            self.holes.push(Hole { case: case.clone(), targets: open, emitter: self.path.last().map(|step| step.1) });
        }
    }

    fn is_intrinsic(&self, op: Op) -> bool {
        self.set.operations[op.index()].role == Role::Intrinsic
    }

    fn is_fold(&self, rule: u32) -> bool {
        self.set.infos[rule as usize].kind == RuleKind::Fold
    }

    /// Whether any case matches the fold. What it emits must have rules too.
    fn fold(&mut self, rule: u32) -> bool {
        let (row, info) = (&self.set.rules[rule as usize], &self.set.infos[rule as usize]);
        let mut conditions = self.set.exprs.conjuncts(row.guard);
        conditions.retain(|&id| Inputs::TYPES.contains(self.set.exprs.inputs(id)));
        conditions.extend(self.set.exprs.conjuncts(info.inner_types));
        let mut legal = Vec::new();
        for &ty in &self.set.register_types {
            let varies = self.layouts.varies(&self.tables[0], ty);
            let layouts = (0..).zip(self.tables).filter(|&(n, tables)| tables.is_legal(ty) && (varies || n == 0));
            legal.extend(layouts.map(|(n, _)| (ty, varies.then_some(n))));
        }
        let mut cases = self.cases.of(info.op).typed.clone();
        let tests = self.set.matches.items[row.pattern.range()].iter();
        let inner =
            tests.filter_map(|test| if let Match::Bind { variable, .. } = *test { Some(variable) } else { None });
        // Each condition is tried as soon as its variables are set, before the next one multiplies the cases.
        for next in inner.map(Some).chain([None]) {
            let is_ready = |id: &mut ExprId| next.is_none_or(|next| self.set.exprs.variables_below(*id, next));
            let ready: Vec<_> = conditions.extract_if(.., is_ready).collect();
            cases.retain(|case| ready.iter().all(|&id| case.holds(self.tables, id)));
            let Some(variable) = next else { break };
            let with = |case: &Case, (ty, layout): (Ty, Option<u8>)| {
                let mut case = Case { layout: case.layout.or(layout), ..case.clone() };
                case.key.types[variable as usize] = ty;
                (layout.is_none() || layout == case.layout).then_some(case)
            };
            cases = cases.iter().flat_map(|case| legal.iter().filter_map(|&held| with(case, held))).collect();
        }
        let mut matches = false;
        for case in &cases {
            let mask = self.targets.both(self.targets.of(row.when), self.layouts.mask(case.layout));
            if mask != Mask::NONE {
                self.apply(case, rule, mask);
                matches = true;
            }
        }
        matches
    }

    fn apply(&mut self, case: &Case, rule: u32, mask: Mask) {
        let (key, info) = (&case.key, &self.set.infos[rule as usize]);
        self.path.push((case.clone(), rule));
        let outcome = match self.set.rules[rule as usize].body {
            _ if self.path.len() > MAX_DEPTH => Err(format!("expansions nest more than {MAX_DEPTH} deep")),
            Body::Select(template) => self.template(case, &template, &info.local_types),
            Body::Reject(_) if WRITER_OPS.contains(&key.op) && key.op != Op::GOTO_TABLE => {
                Err("it must be a `select`".into())
            }
            _ if WRITER_OPS.contains(&key.op) && info.kind != RuleKind::Reject => Err("it must be a `select`".into()),
            Body::Expand { .. } => self.expansion(case, rule, mask),
            Body::Defer(op) | Body::Call(op) => self.emit(Key { op, ..*key }, &case.values, mask),
            Body::Split if key.types.iter().any(|ty| ty.is_vector()) => {
                self.unpack(case, mask).and_then(|()| self.emit(self.tables_of(case).split_key(key).0, &[], mask))
            }
            Body::Split => Err("only vectors can be split".into()),
            _ => Ok(()),
        };
        self.path.pop();
        if let Err(fault) = outcome
            && self.blamed.insert(info.at)
        {
            self.problems.push(*info.at.problem(format!("for {}: {fault}", case.describe(self.set))));
        }
    }

    fn template(&self, case: &Case, template: &Template, local_types: &[ExprId]) -> Checked<()> {
        let tables = self.tables_of(case);
        let registers = |ty: &ExprId| registers(tables, Ty(case.eval(self.tables, *ty) as u32));
        let results: u32 = tables.results(case.key.op).iter().map(|slot| registers(&slot.ty)).sum();
        for piece in &tables.pieces[template.pieces.range()] {
            let (part, count, least) = match piece.hole {
                Mention::Part { operand, part } => (part, registers(&local_types[operand as usize]), 2),
                Mention::Results { first, .. } => (first, results, 1),
                _ => continue,
            };
            if u32::from(part) >= count || count < least {
                return Err(format!("the template names register {part} of a value that has {count}"));
            }
        }
        Ok(())
    }

    fn expansion(&mut self, case: &Case, rule: u32, mask: Mask) -> Checked<()> {
        let trace = self.traces.of(case, rule, mask, &mut self.targets);
        for emission in &trace.emissions {
            let access = Access(case.eval(self.tables, emission.access) as u32);
            let flags = if emission.keeps_flags { case.key.flags } else { Flags::empty() };
            self.emit(Key { access, flags, ..emission.key }, &emission.values, emission.targets)?;
        }
        trace.outcome.clone()
    }

    fn emit(&mut self, key: Key, values: &[i64], mask: Mask) -> Checked<()> {
        let key = self.cases.normalise(key);
        // Most cases have been met before, and were found well typed then.
        if self.states.get(&key) == State::DONE {
            return Ok(());
        }
        let mut case = Case { values: values.into(), ..Case::new(key) };
        for layout in self.layouts.of(self.tables, &case) {
            case.layout = layout;
            let mask = self.targets.both(mask, self.layouts.mask(layout));
            if mask != Mask::NONE {
                self.emit_in_layout(&case, mask)?;
            }
        }
        Ok(())
    }

    fn emit_in_layout(&mut self, case: &Case, mask: Mask) -> Checked<()> {
        let (key, tables) = (case.key, self.tables_of(case));
        let count = self.set.operations[key.op.index()].variables.len();
        let is_held = |ty: &Ty| ty.bits() > 0 && !matches!(tables.repr(*ty), Repr::Refused(_));
        if !key.types[..count].iter().all(is_held) || !case.holds(self.tables, tables.op(key.op).valid) {
            return Err(format!("it emits {}, which is ill typed", tables.describe(&key)));
        }
        if let Some(&(ref outer, rule)) = self.path.last()
            && self.set.infos[rule as usize].kind == RuleKind::Promote
            && outer.key.op == key.op
            && let Some((_, &wide)) = outer.key.types.iter().zip(&key.types).find(|(narrow, wide)| narrow != wide)
            && !matches!(tables.repr(wide), Repr::Register { .. } | Repr::Halved)
        {
            return Err(format!("it is promoted to {wide}, which is not legal"));
        }
        if key.op.is_built_in() {
            return self.unpack(case, mask);
        }
        self.follow(case, None, mask);
        Ok(())
    }

    /// What the legalizer itself emits to reach the lanes of the packed vectors in an operation.
    fn unpack(&mut self, case: &Case, mask: Mask) -> Checked<()> {
        let (key, tables) = (&case.key, self.tables_of(case));
        let types = [tables.params(key.op), tables.results(key.op)].map(|slots| types_of(tables, slots, key));
        for ty in types.into_iter().flatten().filter(|ty| ty.is_vector()) {
            let packed = match tables.repr(ty) {
                Repr::Parts(part) if part.is_vector() => part,
                Repr::Register { .. } => ty,
                _ => continue,
            };
            let (word, lane) = (Ty::int(packed.bits()), Ty::int(packed.element().bits()));
            let mut keys = vec![Key::new(Op::BITCAST, &[packed, word]), Key::new(Op::BITCAST, &[word, packed])];
            if packed.lanes() > 1 {
                keys.push(Key::new(Op::FIELD, &[word, lane]));
            }
            concatenations(packed.lanes(), lane.bits(), &mut keys);
            for key in keys.into_iter().filter(|key| self.set.operations[key.op.index()].role == Role::Declared) {
                self.emit(key, &[], mask)?;
            }
        }
        Ok(())
    }

    fn report_cycle(&mut self, case: &Case, mask: Mask) {
        let cycle = &self.path[self.path.iter().position(|step| step.0.key == case.key).unwrap_or(0)..];
        let at = |step: &(Case, u32)| self.set.infos[step.1 as usize].at;
        let start = cycle
            .iter()
            .min_by_key(|step| self.set.infos[step.1 as usize].in_library)
            .map_or_else(Default::default, at);
        if self.blamed.insert(start) {
            let witness = case.describe(self.set) + &self.targets.describe(self.set, mask);
            let problem = start.problem(format!("a cycle of expansions: {witness} leads back to itself"));
            let steps = cycle.iter().fold(problem, |problem, step| {
                problem.note(at(step), format!("{} goes here", step.0.describe(self.set)))
            });
            self.problems.push(*steps);
        }
    }
}

/// How the legalizer joins so many lanes of so many bits.
fn concatenations(lanes: u32, bits: u32, keys: &mut Vec<Key>) {
    if lanes > 1 {
        let low = lanes.next_power_of_two() / 2;
        keys.push(Key::new(Op::CONCAT, &[low, lanes - low].map(|half| Ty::int(half * bits))));
        concatenations(low, bits, keys);
        if lanes - low != low {
            concatenations(lanes - low, bits, keys);
        }
    }
}

fn registers(tables: &Bytecode, ty: Ty) -> u32 {
    match tables.repr(ty) {
        Repr::Promoted(holder) => registers(tables, holder),
        Repr::Halved => 2 * registers(tables, Ty::int(ty.bits() / 2)),
        Repr::Parts(part) => ty.lanes() / part.lanes() * registers(tables, part),
        _ => 1,
    }
}
