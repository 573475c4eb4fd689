//! The types, attributes and constants that a template's rule takes.

use std::collections::BTreeSet;

use lowerdeck_ir::{Field, Flags, Order, Scope};
use lowerdeck_rule_compiler::bytecode::{
    Binary, Body, Bytecode, Evaluator, Expr, ExprId, Hole, Key, MAX_TYPES, Match, Op, Operands, SlotKind, Target, Ty,
    Variable,
};
use lowerdeck_rule_compiler::inspect::conjuncts;
use lowerdeck_rules::{RULES, Settings, space};

use crate::{CODE, expressions};

/// What an operand is, where it may be a constant and no guard speaks of it.
const ANY_CONSTANT: i64 = 32;

/// What a fold's constants are tried as, beside the numbers that its guard names.
const FOLD_CONSTANTS: [i64; 7] = [-1, 1, 8, 16, 24, 255, 1f32.to_bits() as i64];

#[derive(Clone)]
pub struct Case {
    pub key: Key,
    /// The operands, and those of a fold's inner operations.
    pub locals: Vec<Local>,
    /// The guard is told all that it could want of the operands' bits.
    knows_bits: bool,
}

#[derive(Clone, Copy)]
pub struct Local {
    pub ty: Ty,
    pub kind: SlotKind,
    pub value: i64,
}

impl Operands for Case {
    fn value(&self, n: u16) -> i64 {
        self.locals[n as usize].value
    }

    fn zeros(&self, _: u16) -> u64 {
        if self.knows_bits { u64::MAX } else { 0 }
    }

    fn sign_bits(&self, n: u16) -> u32 {
        if self.knows_bits { self.locals[n as usize].ty.bits() } else { 1 }
    }
}

impl Case {
    pub fn is_taken_by(&self, rule: u32, target: &Target) -> bool {
        // A fold's case has been made to match it.
        CODE.operations[self.key.op.index()].folds.contains(&rule) || target.rule_for(&self.key, self) == Some(rule)
    }

    /// The number of the address space that an operand points into.
    pub fn space_of(&self, local: &Local) -> Option<u32> {
        match local.kind {
            SlotKind::Pointer(number) => Some(number),
            SlotKind::Address => Some(CODE.spaces[self.key.access.get(Field::SPACE) as usize]),
            SlotKind::Source => Some(CODE.spaces[self.key.access.get(Field::SOURCE_SPACE) as usize]),
            SlotKind::Value | SlotKind::Immediate => None,
        }
    }

    fn has_real_pointers(&self) -> bool {
        self.locals.iter().all(|local| match self.space_of(local) {
            Some(space::TENSOR) => local.ty == Ty::I32,
            Some(number) if local.ty == Ty::I32 => {
                lowerdeck_rules::Target { rules: &RULES, settings: Settings::default() }
                    .space_traits(number)
                    .may_be_narrow
            }
            _ => true,
        })
    }
}

fn rules_of(op: Op) -> BTreeSet<u32> {
    let operation = &CODE.operations[op.index()];
    operation.rules.iter().chain(&operation.folds).copied().collect()
}

pub fn templates_of(op: Op) -> impl Iterator<Item = u32> {
    rules_of(op).into_iter().filter(|&rule| matches!(CODE.rules[rule as usize].body, Body::Select(_)))
}

/// The expressions in the rule's template.
fn holes(rule: u32) -> impl Iterator<Item = ExprId> {
    let Body::Select(template) = CODE.rules[rule as usize].body else { unreachable!("only templates are tested") };
    CODE.pieces[template.pieces.range()].iter().filter_map(|piece| match piece.hole {
        Hole::Number(id) | Hole::TypeName(id) | Hole::Unless { condition: id, .. } => Some(id),
        _ => None,
    })
}

/// All that decides, for one case, whether the rule applies on a target and what it then says.
pub fn conditions(op: Op, rule: u32) -> Vec<ExprId> {
    let rivals = rules_of(op).into_iter().map(|rival| CODE.rules[rival as usize].when);
    rivals.chain(holes(rule)).chain(CODE.layouts.iter().copied()).collect()
}

pub fn of_rule(code: &Bytecode, op: Op, rule: u32) -> Vec<Case> {
    let (row, valid) = (CODE.rules[rule as usize], CODE.op(op).valid);
    let pattern = &CODE.matches[row.pattern.range()];
    let mut cases: Vec<_> = keys(code, op, pattern).into_iter().filter_map(|key| typed(code, key, pattern)).collect();

    let mentioned = expressions::within(&holes(rule).chain([row.guard, valid]).collect::<Vec<_>>());
    let inputs = mentioned.iter().map(|&input| (input, values(input, &mentioned, !pattern.is_empty())));
    let mut inputs: Vec<_> = inputs.filter(|(_, values)| !values.is_empty()).collect();

    // Each demand is made as soon as its inputs are chosen, which keeps the product small.
    let mut demands: Vec<_> = [row.guard, valid].into_iter().flat_map(|id| conjuncts(CODE.exprs, id)).collect();
    let target = Target::new(code);
    loop {
        let is_open = |expr: &Expr| inputs.iter().any(|(input, _)| input == expr);
        for demand in demands.extract_if(.., |demand| !expressions::within(&[*demand]).iter().any(is_open)) {
            cases.retain(|case| target.env(&case.key, case).holds(demand));
        }
        let Some((input, values)) = inputs.pop() else { break };
        cases = cases.iter().flat_map(|case| values.iter().filter_map(|&n| assigned(case, input, n))).collect();
    }
    cases.retain(Case::has_real_pointers);
    cases
}

fn types() -> Vec<Ty> {
    let elements = [1, 2, 4, 8, 16, 32, 64].map(Ty::int).into_iter().chain([Ty::F16, Ty::BF16, Ty::F32, Ty::F64]);
    let vectors = elements.clone().flat_map(|element| [2, 4, 8, 16, 32].map(|lanes| Ty::vector(lanes, element)));
    elements.chain([Ty::I128, Ty::F128]).chain(vectors.filter(|ty| (16..=256).contains(&ty.bits()))).collect()
}

fn keys(code: &Bytecode, op: Op, pattern: &[Match]) -> Vec<Key> {
    let own = CODE.op(op).variables.iter().filter(|&&variable| variable != Variable::Unused).count();
    let inner = pattern.iter().filter(|test| matches!(test, Match::Bind { .. })).count();
    let is_pointer = |n: usize| {
        let mut slots = CODE.params(op).iter().chain(CODE.results(op));
        let is_value = |kind| matches!(kind, SlotKind::Value | SlotKind::Immediate);
        slots.any(|slot| expressions::get(slot.ty) == Expr::Type(n as u8) && !is_value(slot.kind))
    };
    let mut keys = vec![Key::new(op, &[])];
    for n in 0..own + inner {
        let mut choices = if is_pointer(n) { vec![Ty::I32, Ty::I64] } else { types() };
        // An inner operation has only types that a register holds.
        choices.retain(|&ty| n < own || code.is_legal(ty));
        let with = |mut key: Key, ty| {
            key.types[n] = ty;
            key
        };
        keys = keys.iter().flat_map(|&key| choices.iter().map(move |&ty| with(key, ty))).collect();
        if n + 1 == own {
            keys.retain(|key| Evaluator::of_types(code, &key.types).holds(CODE.op(op).valid));
        }
    }
    keys
}

fn operands(code: &Bytecode, op: Op, types: &[Ty; MAX_TYPES]) -> impl Iterator<Item = Local> {
    CODE.params(op).iter().map(move |slot| Local {
        ty: Evaluator::of_types(code, types).ty(slot.ty),
        kind: slot.kind,
        value: if slot.kind == SlotKind::Immediate { 0 } else { ANY_CONSTANT },
    })
}

/// Follows a fold's pattern, as the legalizer does. `None` if an inner operation is ill typed or not legal.
fn typed(code: &Bytecode, key: Key, pattern: &[Match]) -> Option<Case> {
    let mut locals: Vec<_> = operands(code, key.op, &key.types).collect();
    for &test in pattern {
        match test {
            Match::Op { local, op } => {
                let (first, result) = (locals.len(), locals[local as usize].ty);
                let bound = |param: usize| {
                    pattern.iter().find_map(|&test| match test {
                        Match::Bind { local, variable } if local as usize == first + param => Some(variable),
                        _ => None,
                    })
                };
                let inner = CODE.key(op, |n| bound(n).map_or(result, |n| key.types[n as usize]), |_| result);
                let env = Evaluator::of_types(code, &inner.types);
                locals.extend(operands(code, op, &inner.types));
                let is_legal = |local: &Local| code.is_legal(local.ty);
                let is_selected = is_legal(&locals[local as usize]) && locals[first..].iter().all(is_legal);
                if !is_selected || !env.holds(CODE.op(op).valid) || env.ty(CODE.results(op)[0].ty) != result {
                    return None;
                }
            }
            Match::Constant { local } if locals[local as usize].ty.is_vector() => return None,
            Match::Constant { local } => {
                (locals[local as usize].kind, locals[local as usize].value) = (SlotKind::Immediate, 0)
            }
            Match::Swap { local } => locals.swap(local as usize, local as usize + 1),
            Match::Same { .. } | Match::Bind { .. } => {}
        }
    }
    Some(Case { key, locals, knows_bits: false })
}

/// What to try an input as. A constant is tried on both sides of each number that it is held against.
fn values(input: Expr, mentioned: &[Expr], is_fold: bool) -> BTreeSet<i64> {
    let count = match input {
        Expr::Field(Field::ALIGN | Field::SOURCE_ALIGN) => return BTreeSet::from([0, 5]),
        Expr::Field(Field::ORDER) => Order::NAMES.len(),
        Expr::Field(Field::SCOPE) => Scope::NAMES.len(),
        Expr::Field(Field::SPACE | Field::SOURCE_SPACE) => CODE.spaces.len(),
        Expr::Field(_) | Expr::Flag(_) | Expr::Zeros(_) | Expr::SignBits(_) => 2,
        Expr::Value(_) => {
            let literals = mentioned.iter().filter_map(|&expr| match expr {
                Expr::Int(literal) if is_fold => Some(literal),
                Expr::Binary(Binary::Eq | Binary::Lt, a, b) => match [a, b].map(expressions::get) {
                    [Expr::Int(literal), other] | [other, Expr::Int(literal)] if other == input => Some(literal),
                    _ => None,
                },
                _ => None,
            });
            let around = literals.flat_map(|literal| [literal.wrapping_sub(1), literal, literal.wrapping_add(1)]);
            return around.chain(if is_fold { FOLD_CONSTANTS.to_vec() } else { vec![0, 1, ANY_CONSTANT] }).collect();
        }
        _ => 0,
    };
    (0..count as i64).collect()
}

fn assigned(case: &Case, input: Expr, value: i64) -> Option<Case> {
    let mut case = case.clone();
    match input {
        Expr::Field(field) => case.key.access = case.key.access.with(field, value as u32),
        Expr::Flag(flag) => case.key.flags.set(Flags::from_bits_retain(flag), value != 0),
        Expr::Value(n) => {
            let local = &mut case.locals[n as usize];
            let fits = if local.ty == Ty::I1 { value & 1 } else { local.ty.signed(value as u64) } == value;
            local.value = fits.then_some(value)?;
        }
        _ => case.knows_bits = value != 0,
    }
    Some(case)
}
