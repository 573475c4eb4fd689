//! The cases that stand for all: types, attributes and values from each class that the guards make.

use std::collections::BTreeSet;

use crate::bytecode::{Body, Bytecode, Evaluator, Expr, ExprId, Key, Op, Step};
use lowerdeck_ir::{Access, EVICTIONS, Field, Flags, Order, Scope, Ty};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::classes::Extras;
use super::grid::Grid;
use super::halves::in_halves;
use super::layouts::Layouts;
use super::typings::Typings;
use crate::exprs::Inputs;
use crate::inspect::all_steps;
use crate::problem::Result;
use crate::{Kind, Role, RuleSet};

const MAX_CASES: usize = 1 << 21;

#[derive(Clone)]
pub struct Case {
    pub key: Key,
    /// A table's inputs, or an intrinsic's immediates.
    pub values: SmallVec<[i64; 2]>,
    /// `None` if it comes out alike in all layouts.
    pub layout: Option<u8>,
}

pub struct Cases {
    by_op: Vec<Grid>,
    /// For each operation, the attributes and flags that matter to it or to what it emits.
    relevant: Vec<(u32, u16)>,
}

impl Case {
    pub fn new(key: Key) -> Case {
        Case { key, values: SmallVec::new(), layout: None }
    }

    pub fn holds(&self, tables: &[Bytecode], condition: ExprId) -> bool {
        self.eval(tables, condition) != 0
    }

    /// `tables` has each layout.
    pub fn eval(&self, tables: &[Bytecode], id: ExprId) -> i64 {
        let tables = &tables[usize::from(self.layout.unwrap_or(0))];
        let Key { access, flags, ref types, .. } = self.key;
        Evaluator { tables, types, access, flags, settings: &[], operands: &&self.values[..] }.eval(id)
    }

    /// As in `load(i64) -> i24 [align = 2]`.
    pub fn describe(&self, set: &RuleSet) -> String {
        let operation = &set.operations[self.key.op.index()];
        if let Role::Table { inputs, .. } = &operation.role {
            let inputs = inputs.iter().filter(|input| input.1 != Kind::Text).zip(&self.values);
            let inputs: Vec<_> =
                inputs.map(|((name, kind), &value)| format!("{name} = {}", set.spell(value, *kind))).collect();
            return format!("{}({})", operation.name, inputs.join(", "));
        }
        if self.key.op == crate::rule_set::TYPE_RULES {
            return format!("the type {}", self.key.types[0]);
        }
        let set_fields = crate::build::ATTRIBUTES.iter().filter(|entry| self.key.access.get(entry.1) != 0);
        let mut notes: Vec<_> = set_fields
            .map(|&(name, field, kind)| {
                let raw = i64::from(self.key.access.get(field));
                format!("{name} = {}", set.spell(if kind == Kind::Int { 1 << raw } else { raw }, kind))
            })
            .collect();
        notes.extend(self.key.flags.iter_names().map(|(name, _)| name.to_lowercase()));
        let notes = if notes.is_empty() { String::new() } else { format!(" [{}]", notes.join(", ")) };
        set.bytecode().each_layout()[usize::from(self.layout.unwrap_or(0))].describe(&self.key) + &notes
    }
}

pub fn of_types(universe: &[Ty]) -> Vec<Case> {
    universe.iter().map(|&ty| Case::new(Key::new(crate::rule_set::TYPE_RULES, &[ty]))).collect()
}

/// One of `candidates` for each way that the parts of `conditions` which look at `leaf` alone can come out.
pub fn distinct_values(
    set: &RuleSet,
    conditions: &[ExprId],
    leaf: Expr,
    candidates: impl Iterator<Item = i64>,
    eval: impl Fn(i64, ExprId) -> i64,
) -> Vec<i64> {
    let mut atoms = BTreeSet::new();
    for &condition in conditions {
        set.exprs.walk(condition, &mut |id, _| {
            let leaves = set.exprs.leaves(id);
            let is_atom = leaves == [leaf];
            atoms.extend(is_atom.then_some(id));
            !is_atom && leaves.contains(&leaf)
        });
    }
    let mut seen = FxHashSet::default();
    candidates.filter(|&value| seen.insert(atoms.iter().map(|&atom| eval(value, atom)).collect::<Vec<_>>())).collect()
}

impl Cases {
    pub fn new(set: &RuleSet, universe: &[Ty], extras: &Extras, layouts: &Layouts) -> Result<Cases> {
        let tables = set.bytecode().each_layout();
        let conditions = conditions_by_op(set);
        let halves = in_halves(|half| {
            let mut typings = Typings::new(set, &tables, universe, layouts);
            let of_op = |op: Op| {
                let extras = extras.get(&op).map_or(&[][..], |extras| extras);
                let typed = typings.of(op, extras);
                let types = universe.iter().chain(extras.iter().flatten());
                let (variants, relevant) = variants(set, &tables, op, &conditions[op.index()], types, typed.len())?;
                Ok((Grid::new(set, op, typed, variants), relevant))
            };
            set.all_ops().skip(half).step_by(2).map(of_op).collect::<Vec<Result<_>>>()
        });
        let mut halves = halves.map(Vec::into_iter);
        let in_order = set.all_ops().filter_map(|op| halves[op.index() % 2].next());
        let (by_op, relevant) = in_order.collect::<Result<_>>()?;
        Ok(Cases { by_op, relevant })
    }

    /// Whether any of the attributes of an access matter to it.
    pub fn has_attributes(&self, op: Op) -> bool {
        self.relevant[op.index()].0 != 0
    }

    pub fn of(&self, op: Op) -> &Grid {
        &self.by_op[op.index()]
    }

    /// Without what makes no difference to it.
    pub fn normalise(&self, key: Key) -> Key {
        let (access, flags) = self.relevant[key.op.index()];
        Key { access: Access(key.access.0 & access), flags: key.flags & Flags::from_bits_retain(flags), ..key }
    }
}

/// Each combination of attributes and values that the conditions tell apart, and the attributes and flags among those.
fn variants<'t>(
    set: &RuleSet,
    tables: &[Bytecode],
    op: Op,
    conditions: &[ExprId],
    types: impl Iterator<Item = &'t Ty> + Clone,
    typed_cases: usize,
) -> Result<(Vec<Case>, (u32, u16))> {
    let (operation, probe) = (&set.operations[op.index()], Case::new(Key::new(op, &[])));
    let (mut all, mut relevant) = (vec![probe.clone()], (0, 0));
    if let Role::Table { inputs, .. } = &operation.role {
        all[0].values.resize(inputs.iter().filter(|input| input.1 != Kind::Text).count(), 0);
    }
    let mut seen = FxHashSet::default();
    let mentioned = conditions.iter().flat_map(|&id| set.exprs.leaves(id));
    for leaf in mentioned.filter(|&leaf| !matches!(leaf, Expr::Type(_)) && seen.insert(leaf)) {
        let candidates = candidates(set, op, leaf, conditions, types.clone());
        let eval = |value, atom| assigned(&probe, leaf, value).eval(tables, atom);
        let values = distinct_values(set, conditions, leaf, candidates.into_iter(), eval);
        if typed_cases.max(1) * all.len() * values.len() > MAX_CASES {
            return Err(operation.at.problem("the guards of this operation tell too many cases apart"));
        }
        if !values.is_empty() {
            all = all.iter().flat_map(|case| values.iter().map(|&value| assigned(case, leaf, value))).collect();
        }
        match leaf {
            Expr::Field(field) => relevant.0 |= field.mask(),
            Expr::Flag(flag) => relevant.1 |= flag,
            _ => {}
        }
    }
    Ok((all, relevant))
}

fn assigned(case: &Case, leaf: Expr, value: i64) -> Case {
    let mut case = case.clone();
    match leaf {
        Expr::Field(field) => case.key.access = case.key.access.with(field, value as u32),
        Expr::Flag(flag) => case.key.flags.set(Flags::from_bits_retain(flag), value != 0),
        Expr::Value(n) => {
            case.values.resize(case.values.len().max(n as usize + 1), 0);
            case.values[n as usize] = value;
        }
        _ => {}
    }
    case
}

pub fn candidates<'t>(
    set: &RuleSet,
    op: Op,
    leaf: Expr,
    conditions: &[ExprId],
    types: impl Iterator<Item = &'t Ty>,
) -> Vec<i64> {
    let count = match leaf {
        Expr::Field(field @ (Field::ALIGN | Field::SOURCE_ALIGN)) => return alignments(set, field, conditions),
        Expr::Field(Field::ORDER) => Order::NAMES.len(),
        Expr::Field(Field::SCOPE) => Scope::NAMES.len(),
        Expr::Field(Field::SPACE | Field::SOURCE_SPACE) => set.spaces.len(),
        Expr::Field(Field::L1_EVICTION) => EVICTIONS.len(),
        Expr::Field(field @ (Field::L2_EVICTION | Field::L2_PREFETCH)) => 1 << field.width,
        Expr::Field(_) | Expr::Flag(_) => 2,
        Expr::Value(n) => {
            let kind = match &set.operations[op.index()].role {
                Role::Table { inputs, .. } => {
                    inputs.iter().map(|input| input.1).filter(|&kind| kind != Kind::Text).nth(n as usize)
                }
                _ => None,
            };
            match kind {
                Some(Kind::Bool) => 2,
                Some(Kind::Enum(n)) => set.enumerations[n].members.len(),
                Some(Kind::Type) => return types.chain(&[Ty::VOID]).map(|ty| i64::from(ty.0)).collect(),
                _ => return numbers_near(set, conditions),
            }
        }
        _ => 0,
    };
    (0..count as i64).collect()
}

/// The logarithms of the usual alignments, and of each greater one at which a comparison changes.
fn alignments(set: &RuleSet, field: Field, conditions: &[ExprId]) -> Vec<i64> {
    use crate::bytecode::Binary::{Eq, Lt};
    const USUAL: i64 = 7;
    const GREATEST: i64 = 32;
    let (tables, mut comparisons) = ([set.bytecode()], BTreeSet::new());
    for &condition in conditions {
        set.exprs.walk(condition, &mut |id, expr| {
            let is_own = matches!(expr, Expr::Binary(Eq | Lt, ..)) && set.exprs.leaves(id) == [Expr::Field(field)];
            comparisons.extend(is_own.then_some(id));
            set.exprs.inputs(id).contains(Inputs::ATTRIBUTES)
        });
    }
    let holds =
        |id, power| assigned(&Case::new(Key::new(Op::UNDEF, &[])), Expr::Field(field), power).holds(&tables, id);
    let changes = |&power: &i64| comparisons.iter().any(|&id| holds(id, power) != holds(id, power - 1));
    (0..USUAL).chain((USUAL..=GREATEST).filter(changes)).collect()
}

/// Zero, and both sides of each literal that is no type.
pub fn numbers_near(set: &RuleSet, conditions: &[ExprId]) -> Vec<i64> {
    let mut numbers = BTreeSet::from([0, 1]);
    for &condition in conditions {
        set.exprs.walk(condition, &mut |_, expr| {
            if let Expr::Int(literal) = expr {
                numbers.extend([literal.saturating_sub(i64::from(literal != 0)), literal, literal.saturating_add(1)]);
            }
            true
        });
    }
    numbers.into_iter().collect()
}

/// For each operation, the conditions of its total rules, and those on attributes and flags of all that they emit.
fn conditions_by_op(set: &RuleSet) -> Vec<Vec<ExprId>> {
    let mut own = vec![BTreeSet::new(); set.ops.len()];
    let mut passes_to = vec![BTreeSet::new(); set.ops.len()];
    for op in set.all_ops() {
        for rule in set.operations[op.index()].rules.iter().map(|&id| &set.rules[id as usize]) {
            own[op.index()].insert(rule.guard);
            passes_to[op.index()].extend(if let Body::Defer(next) = rule.body { Some(next) } else { None });
            let Body::Expand { program, .. } = rule.body else { continue };
            for step in all_steps(&set.bytecode(), program) {
                match step {
                    Step::Emit { op: next, access, keeps_flags, .. } if keeps_flags || access != ExprId::FALSE => {
                        passes_to[op.index()].insert(next);
                    }
                    Step::When { condition, .. } => drop(own[op.index()].insert(condition)),
                    _ => {}
                }
            }
        }
    }
    let inherited = |op: Op| {
        let (mut reached, mut pending) = (BTreeSet::from([op]), vec![op]);
        while let Some(next) = pending.pop() {
            // An operation that must be total is checked on all of its own cases anyway.
            let partial = passes_to[next.index()].iter().filter(|other| !set.operations[other.index()].is_total);
            pending.extend(partial.filter(|&&op| reached.insert(op)));
        }
        let on_attributes = |&&id: &&ExprId| {
            let inputs = set.exprs.inputs(id);
            inputs.contains(Inputs::ATTRIBUTES) && !inputs.contains(Inputs::VALUES)
        };
        let others = reached.iter().flat_map(|other| own[other.index()].iter().filter(on_attributes));
        own[op.index()].iter().chain(others).copied().collect::<BTreeSet<_>>().into_iter().collect()
    };
    set.all_ops().map(inherited).collect()
}
