//! The cases in which a rule is proved: the types, attributes, flags and targets on which it wins.

use lowerdeck_ir::{Access, Field, Flags, Op, Order, Scope, Ty};
use lowerdeck_rule_compiler::bytecode::{
    Body, Bytecode, Effect, Evaluator, Expr, ExprId, Hole, Key, MAX_SETTINGS, MAX_TYPES, Match, Repr, Rule, SlotKind,
    Step, Target,
};
use lowerdeck_rule_compiler::inspect::{all_steps, conjuncts, leaves, on_target, step_expressions};
use lowerdeck_rule_compiler::{Role, RuleKind, RuleSet};
use rustc_hash::FxHashSet;

use super::primitives::SPACE_HOOK;
use super::run::front;

/// Beside every width up to 64.
const WIDE: [u32; 3] = [65, 96, 128];
/// For a rule that takes none of those.
const WIDER: [u32; 2] = [256, 1024];
/// The integers that are tried beside a float or a vector.
const FEW_WIDTHS: [u32; 9] = [1, 7, 8, 16, 24, 32, 64, 65, 128];
/// The elements of the vectors of one to four lanes.
const ELEMENTS: [Ty; 10] = [Ty::I1, Ty::int(4), Ty::I8, Ty::I16, Ty::I32, Ty::I64, Ty::F16, Ty::BF16, Ty::F32, Ty::F64];
/// Beside those, and beside each packed vector taken once, twice and four times.
const OTHER_VECTORS: [(u32, Ty); 6] =
    [(8, Ty::I1), (9, Ty::I1), (2, Ty::int(24)), (8, Ty::I32), (16, Ty::F16), (2, Ty::I128)];
const FEW_ACCESSES: usize = 24;
/// Alignments are tried up to two to this power.
const WIDEST_ALIGNMENT: u32 = 5;

const INTEGER_FLAGS: Flags = Flags::NUW.union(Flags::NSW).union(Flags::EXACT).union(Flags::DISJOINT);
const FLOAT_FLAGS: Flags = Flags::NNAN.union(Flags::NINF).union(Flags::NSZ).union(Flags::AFN);

type Settings = [i64; MAX_SETTINGS];

#[derive(Clone, Copy)]
pub struct Case {
    pub key: Key,
    pub settings: Settings,
    /// Of its widest type.
    pub width: u32,
}

fn width(tables: &Bytecode, key: &Key) -> u32 {
    let slots = tables.params(key.op).iter().map(|slot| Evaluator::of_types(tables, &key.types).ty(slot.ty));
    slots.chain(key.types).map(Ty::bits).fold(0, u32::max)
}

pub fn has_address(tables: &Bytecode, op: Op) -> bool {
    tables.params(op).iter().chain(tables.results(op)).any(|slot| matches!(slot.kind, SlotKind::Address))
}

/// The types that are tried, of those that the rules can hold.
pub fn types(tables: &Bytecode) -> Vec<Ty> {
    let integers = (1..=64).chain(WIDE).map(Ty::int);
    let short = (1..=4).flat_map(|lanes| ELEMENTS.map(|element| (lanes, element)));
    let packed = tables.register_types.iter().filter(|ty| ty.is_vector());
    let packed = packed.flat_map(|ty| [1, 2, 4].map(|count| (count * ty.lanes(), ty.element())));
    let vectors = short.chain(packed).chain(OTHER_VECTORS).map(|(lanes, element)| Ty::vector(lanes, element));
    let mut seen = FxHashSet::default();
    let is_held = |ty: Ty| !matches!(tables.repr(ty), Repr::Refused(_));
    integers
        .chain(Ty::FLOATS)
        .chain(vectors)
        .filter(|&ty| is_held(ty.element()) && is_held(ty) && seen.insert(ty))
        .collect()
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

/// What the meanings of both sides may ask about the target.
fn asked_by_meanings(set: &RuleSet, tables: &Bytecode, rule: u32) -> Vec<ExprId> {
    let (op, row) = (set.infos[rule as usize].op, tables.rules[rule as usize]);
    let emitted = |program| {
        all_steps(tables, program).filter_map(|it| if let Step::Emit { op, .. } = it { Some(op) } else { None })
    };
    let mut pending = vec![front(set, op).0];
    for test in &tables.matches[row.pattern.range()] {
        if let &Match::Op { op, .. } = test {
            pending.push(op);
        }
    }
    let mut words = Vec::new();
    match row.body {
        Body::Expand { program, .. } => pending.extend(emitted(program)),
        Body::Select(template) => {
            let texts = tables.pieces[template.pieces.range()].iter().map(|piece| tables.str(piece.text));
            words.extend(texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric())));
        }
        _ => {}
    }
    for (other, operation) in set.all_ops().zip(&set.operations) {
        let may_be_used = match operation.role {
            Role::Instruction => operation.name.split('.').next().is_some_and(|stem| words.contains(&stem)),
            Role::Primitive => operation.name == SPACE_HOOK && has_address(tables, op),
            _ => false,
        };
        if may_be_used {
            pending.push(other);
        }
    }
    let (mut seen, mut ids) = (FxHashSet::default(), FxHashSet::default());
    while let Some(op) = pending.pop() {
        if let Some(meaning) = set.operations[op.index()].meaning.filter(|_| seen.insert(op)) {
            ids.extend(all_steps(tables, meaning.program).flat_map(step_expressions));
            pending.extend(emitted(meaning.program));
        }
    }
    let mut questions: Vec<_> = ids.into_iter().flat_map(|id| on_target(tables.exprs, id)).collect();
    questions.sort_unstable();
    questions.dedup();
    questions
}

/// One target for each way that the parts of `ids` which ask only about the target can come out.
pub fn targets(set: &RuleSet, tables: &Bytecode, ids: Vec<ExprId>) -> Vec<Settings> {
    let mut questions: Vec<_> = ids.into_iter().flat_map(|id| on_target(tables.exprs, id)).collect();
    questions.sort_unstable();
    questions.dedup();
    let questions: Vec<_> = questions.into_iter().map(|id| (id, leaves(tables.exprs, id))).collect();
    let key = Key::new(Op::UNDEF, &[]);
    let mut all = vec![std::array::from_fn(|n| set.settings.get(n).map_or(0, |setting| *setting.range.start()))];
    for (n, setting) in set.settings.iter().enumerate() {
        if !questions.iter().any(|question| question.1.contains(&Expr::Setting(n as u8))) {
            continue;
        }
        let with = |mut settings: Settings, value| {
            settings[n] = value;
            settings
        };
        let each = |settings| setting.range.clone().map(move |value| with(settings, value));
        all = all.into_iter().flat_map(each).collect();
        // Targets can be merged as soon as no question ties a setting that is chosen to one that is still open.
        let is_chosen = |leaf: &Expr| matches!(leaf, Expr::Setting(other) if usize::from(*other) <= n);
        if questions.iter().all(|(_, asked)| asked.iter().all(is_chosen) || !asked.iter().any(is_chosen)) {
            let mut seen = FxHashSet::default();
            all.retain(|&settings| {
                let target = Target { tables, settings };
                seen.insert(questions.iter().map(|(id, _)| target.env(&key, &()).eval(*id)).collect::<Vec<_>>())
            });
        }
    }
    all
}

/// The rules that go before this one. Those that look at operands are left out, as they take only some values.
fn narrower(set: &RuleSet, tables: &Bytecode, rule: u32) -> Vec<Rule> {
    let info = &set.infos[rule as usize];
    let before = set.operations[info.op.index()].rules.iter().take_while(|&&other| other != rule);
    let looks_at_values =
        |row: &Rule| leaves(tables.exprs, row.guard).iter().any(|leaf| matches!(leaf, Expr::Value(_)));
    let rows = before.map(|&other| tables.rules[other as usize]).filter(|row| !looks_at_values(row));
    if info.kind == RuleKind::Fold { Vec::new() } else { rows.collect() }
}

/// The conditions of a rule, by what they look at.
struct Domain<'d> {
    set: &'d RuleSet,
    tables: &'d Bytecode<'d>,
    /// The same, with each way in which types are held.
    layouts: Vec<Bytecode<'d>>,
    rule: u32,
    /// Those that look at no operand.
    conditions: Vec<ExprId>,
    narrower: Vec<Rule>,
    /// What the rule and the meanings evaluate.
    own: Vec<ExprId>,
    /// If the rule is a recipe that computes, the operation whose actions say where it is used.
    sender: Option<Op>,
    /// Whether it is held to the scalars that no action sends to it, too.
    takes_all_scalars: bool,
    flags: Vec<Flags>,
    accesses: Vec<Access>,
    /// Each with its layout.
    targets: Vec<(Settings, usize)>,
}

/// Narrowest first.
pub fn cases<'c>(set: &'c RuleSet, tables: &'c Bytecode<'c>, rule: u32) -> impl Iterator<Item = Case> + 'c {
    let mut domain = Domain::new(set, tables, rule);
    let mut keys = domain.keys(&[]);
    // A recipe that the target doesn't use is held to all its scalar types.
    if domain.is_empty(&keys) {
        domain.takes_all_scalars = true;
    }
    for wider in WIDER {
        if domain.is_empty(&keys) {
            keys = domain.keys(&[Ty::int(wider)]);
        }
    }
    keys.sort_by_cached_key(|key| width(tables, key));
    keys.into_iter().flat_map(move |key| domain.cases_of(key))
}

impl<'d> Domain<'d> {
    fn new(set: &'d RuleSet, tables: &'d Bytecode<'d>, rule: u32) -> Self {
        let (info, row) = (&set.infos[rule as usize], tables.rules[rule as usize]);
        let mut conditions = conjuncts(tables.exprs, row.guard);
        conditions.extend(conjuncts(tables.exprs, tables.op(info.op).valid));
        let is_of_operand =
            |leaf: &Expr| matches!(leaf, Expr::Value(_) | Expr::IsConstant(_) | Expr::Zeros(_) | Expr::SignBits(_));
        conditions.retain(|&id| !leaves(tables.exprs, id).iter().any(is_of_operand));
        conditions.extend([info.inner_types, row.when]);

        let (outer, operation) = front(set, info.op);
        let takes = |ty| operation.variables.iter().any(|&id| Evaluator::of_types(tables, &[ty; MAX_TYPES]).holds(id));
        let is_on_floats = takes(Ty::F32) && !has_address(tables, outer);
        let sender = Some(outer).filter(|&outer| outer != info.op && !has_address(tables, outer));

        let narrower = narrower(set, tables, rule);
        let own = [expressions(tables, rule), asked_by_meanings(set, tables, rule)].concat();
        let rivals = narrower.iter().flat_map(|row| [row.guard, row.when]);
        let mut all: Vec<_> = rivals.chain(own.iter().copied()).chain([tables.op(info.op).valid]).collect();
        let mut asked: FxHashSet<_> = all.iter().flat_map(|&id| leaves(tables.exprs, id)).collect();
        // What the operation's meaning turns on, the rule can't ignore. And any load or store may be atomic.
        let stated = operation.meaning.into_iter().flat_map(|meaning| all_steps(tables, meaning.program));
        let stated = stated.flat_map(step_expressions).flat_map(|id| leaves(tables.exprs, id));
        asked.extend(stated.filter(|leaf| matches!(leaf, Expr::Field(field) if *field != Field::ALIGN)));
        if [Op::LOAD, Op::STORE].contains(&info.op) {
            asked.insert(Expr::Field(Field::ORDER));
        }
        all.extend(sender.iter().flat_map(|_| &operation.rules).map(|&rule| tables.rules[rule as usize].when));

        all.extend(tables.layouts);

        let mut accesses = accesses(tables, info.op, &asked);
        let on_attributes = only_on(tables, &conditions, |leaf| matches!(leaf, Expr::Field(_)));
        accesses.retain(|&access| {
            let env = Evaluator { access, ..Evaluator::of_types(tables, &[Ty::VOID; MAX_TYPES]) };
            on_attributes.iter().all(|&id| env.holds(id))
        });
        let flags = flag_sets(tables, rule, &asked, is_on_floats);
        let targets = targets(set, tables, all).into_iter().map(|it| (it, tables.for_target(&it).layout)).collect();
        Domain {
            set,
            tables,
            layouts: tables.each_layout(),
            rule,
            conditions,
            narrower,
            own,
            sender,
            takes_all_scalars: !is_on_floats,
            flags,
            accesses,
            targets,
        }
    }

    fn is_empty(&self, keys: &[Key]) -> bool {
        keys.iter().all(|&key| self.cases_of(key).is_empty())
    }

    /// Each choice of types that the rule may take.
    fn keys(&self, more_types: &[Ty]) -> Vec<Key> {
        let mut seen = FxHashSet::default();
        let each = self.layouts.iter().flat_map(|tables| self.keys_in(tables, &[&types(tables), more_types].concat()));
        each.filter(|&key| seen.insert(key)).collect()
    }

    fn keys_in(&self, tables: &Bytecode, types: &[Ty]) -> Vec<Key> {
        let info = &self.set.infos[self.rule as usize];
        let pattern = &tables.matches[tables.rules[self.rule as usize].pattern.range()];
        let fitting = |&condition: &ExprId| -> Vec<Ty> {
            types.iter().copied().filter(|&ty| Evaluator::of_types(tables, &[ty; MAX_TYPES]).holds(condition)).collect()
        };
        let mut choices: Vec<_> = self.set.operations[info.op.index()].variables.iter().map(fitting).collect();
        let own_variables = choices.len();
        let inner = pattern.iter().filter(|test| matches!(test, Match::Bind { .. }));
        choices.extend(inner.map(|_| tables.register_types.to_vec()));

        let mut keys = vec![Key::new(info.op, &[])];
        for (n, choices) in choices.iter().enumerate() {
            let with = |mut key: Key, ty| {
                key.types[n] = ty;
                key
            };
            let is_chosen = |leaf: &Expr| matches!(leaf, Expr::Type(other) if usize::from(*other) <= n);
            let conditions = only_on(tables, &self.conditions, is_chosen);
            let fits = |key: &Key| conditions.iter().all(|&id| Evaluator::of_types(tables, &key.types).holds(id));
            keys = keys.into_iter().flat_map(|key| choices.iter().map(move |&ty| with(key, ty))).filter(fits).collect();
        }
        keys.retain(|key| {
            let own = &key.types[..own_variables];
            let is_usual = |ty: &Ty| FEW_WIDTHS.contains(&ty.bits()) || own.iter().all(|it| it.bits() == ty.bits());
            // With many attributes to try, there is no time for every width.
            let is_plain = own.iter().all(|ty| ty.is_int()) && self.accesses.len() <= FEW_ACCESSES;
            is_plain || own.iter().filter(|ty| ty.is_int()).all(is_usual)
        });
        keys
    }

    /// How each operand and result is held, if the rule's pattern can match on those.
    fn holdings(&self, tables: &Bytecode, key: &Key) -> Option<Vec<Repr>> {
        let slots = self.set.infos[self.rule as usize].local_types.iter().copied();
        let slots = slots.chain(tables.results(key.op).iter().map(|slot| slot.ty));
        let types: Vec<_> = slots.map(|ty| Evaluator::of_types(tables, &key.types).ty(ty)).collect();
        let can_match = |test: &Match| match *test {
            Match::Constant { local } => !types[usize::from(local)].is_vector(),
            Match::Op { local, .. } | Match::Bind { local, .. } => {
                types[usize::from(local)].is_int() || tables.is_legal(types[usize::from(local)])
            }
            _ => true,
        };
        let pattern = &tables.matches[tables.rules[self.rule as usize].pattern.range()];
        pattern.iter().all(can_match).then(|| types.iter().map(|&ty| tables.repr(ty)).collect())
    }

    fn cases_of(&self, key: Key) -> Vec<Case> {
        let holdings: Vec<_> = self.layouts.iter().map(|tables| self.holdings(tables, &key)).collect();
        let sender = self.sender.filter(|_| !self.takes_all_scalars || key.types.iter().any(|ty| ty.is_vector()));
        let mut cases = Vec::new();
        for (&flags, &access) in self.flags.iter().flat_map(|flags| self.accesses.iter().map(move |it| (flags, it))) {
            let key = Key { flags, access, ..key };
            // Targets that differ only in which other rules they have make one case.
            let mut seen = FxHashSet::default();
            for &(settings, layout) in self.targets.iter().filter(|target| holdings[target.1].is_some()) {
                let target = Target { tables: &self.layouts[layout], settings };
                let env = target.env(&key, &());
                let first_alike = holdings.iter().position(|other| *other == holdings[layout]);
                if self.conditions.iter().all(|&id| env.holds(id))
                    && !self.narrower.iter().any(|row| env.holds(row.guard) && env.holds(row.when))
                    && sender.is_none_or(|op| is_sent_on(&target, op, key))
                    && seen.insert((first_alike, self.own.iter().map(|&id| env.eval(id)).collect::<Vec<_>>()))
                {
                    cases.push(Case { key, settings, width: width(self.tables, &key) });
                }
            }
        }
        cases
    }
}

/// Whether the operation leaves this case to its recipes, or to its routine's body.
fn is_sent_on(target: &Target, op: Op, key: Key) -> bool {
    let rule = target.rule_for(&Key { op, ..key }, &());
    rule.is_some_and(|rule| matches!(target.tables.rules[rule as usize].body, Body::Defer(_) | Body::Call(_)))
}

/// The conditions that look at nothing else.
fn only_on(tables: &Bytecode, conditions: &[ExprId], is_known: impl Fn(&Expr) -> bool) -> Vec<ExprId> {
    conditions.iter().copied().filter(|&id| leaves(tables.exprs, id).iter().all(&is_known)).collect()
}

/// Every value of the attributes that are `asked` about. The others only pass through the rule, so they are tried
/// all at their first values, and all at others.
fn accesses(tables: &Bytecode, op: Op, asked: &FxHashSet<Expr>) -> Vec<Access> {
    if !has_address(tables, op) && tables.op(op).effect == Effect::Pure {
        return vec![Access(0)];
    }
    let spaces = tables.spaces.len().max(1) as u32;
    let has_source = tables.params(op).iter().any(|slot| slot.kind == SlotKind::Source);
    let counts = [
        (Field::ALIGN, WIDEST_ALIGNMENT + 1, WIDEST_ALIGNMENT),
        (Field::SPACE, spaces, 1),
        (Field::SOURCE_SPACE, if has_source { spaces } else { 1 }, 1),
        (Field::VOLATILE, 2, 1),
        (Field::INVARIANT, 2, 1),
        (Field::ORDER, Order::NAMES.len() as u32, 0),
        (Field::SCOPE, Scope::NAMES.len() as u32, 0),
    ];
    let other = counts.iter().fold(Access(0), |access, &(field, count, other)| access.with(field, other % count));
    let mut all = vec![Access(0), other];
    for (field, count, _) in counts.into_iter().filter(|entry| asked.contains(&Expr::Field(entry.0))) {
        all = all.into_iter().flat_map(|access| (0..count).map(move |value| access.with(field, value))).collect();
    }
    let (only_reads, only_writes) = (tables.op(op).effect == Effect::Reads, tables.results(op).is_empty());
    let exists = |access: &Access| match access.get(Field::ORDER) {
        order if order == Order::Acquire as u32 => !only_writes,
        order if order == Order::Release as u32 => !only_reads,
        order if order == Order::AcqRel as u32 => !only_reads && !only_writes,
        _ => true,
    };
    all.retain(|access| exists(access) || !has_address(tables, op));
    // Only a plain read can be invariant.
    let is_plain_read = |access: Access| access.get(Field::ORDER) == Order::Plain as u32 && only_reads;
    all = all.into_iter().map(|it| if is_plain_read(it) { it } else { it.with(Field::INVARIANT, 0) }).collect();
    let mut seen = FxHashSet::default();
    all.retain(|&access| seen.insert(access));
    all
}

/// A flag only lets an operation give more results, so those that no rule asks about or passes on can stay clear.
fn flag_sets(tables: &Bytecode, rule: u32, asked: &FxHashSet<Expr>, is_on_floats: bool) -> Vec<Flags> {
    let passes_on = matches!(tables.rules[rule as usize].body, Body::Expand { program, .. }
        if all_steps(tables, program).any(|step| matches!(step, Step::Emit { keeps_flags: true, .. })));
    let passed = if passes_on && !is_on_floats { INTEGER_FLAGS } else { Flags::empty() };
    let all = asked.iter().fold(passed.bits(), |all, leaf| if let Expr::Flag(flag) = leaf { all | flag } else { all });
    let mut sets: Vec<_> = (0..=all).filter(|flags| flags & !all == 0).map(Flags::from_bits_retain).collect();
    if passes_on && is_on_floats {
        sets.push(FLOAT_FLAGS | Flags::from_bits_retain(all));
    }
    sets
}
