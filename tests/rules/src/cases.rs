//! The types, attributes and constants that a rule takes.

use std::collections::BTreeSet;

use lowerdeck_ir::{Field, Flags, Order, Scope};
use lowerdeck_rule_compiler::bytecode::{
    Binary, Body, Bytecode, Evaluator, Expr, ExprId, Hole, Key, MAX_TYPES, Match, Op, Operands, Piece, Repr, SlotKind,
    Target, Ty, Variable,
};
use lowerdeck_rule_compiler::inspect::{conjuncts, walk};
use lowerdeck_rule_compiler::{Role, RuleSet};

use crate::Subject;

/// The address spaces that the assembler knows more of than the rules say, by their numbers in the IR.
const TENSOR_SPACE: u32 = 6;
pub const CALL_SPACE: u32 = 32000;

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
    pub knows_bits: bool,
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
        target.tables.operations[self.key.op.index()].folds.contains(&rule)
            || target.rule_for(&self.key, self) == Some(rule)
    }

    /// Whether the operation that input names leaves this case to its own, which may hold its recipes.
    pub fn is_sent(&self, front: Op, target: &Target) -> bool {
        let defers = |rule: u32| matches!(target.tables.rules[rule as usize].body, Body::Defer(_));
        front == self.key.op || target.rule_for(&Key { op: front, ..self.key }, self).is_some_and(defers)
    }

    /// The number of the address space that an operand points into.
    pub fn space_of(&self, code: &Bytecode, local: &Local) -> Option<u32> {
        match local.kind {
            SlotKind::Pointer(number) => Some(number),
            SlotKind::Address => Some(code.spaces[self.key.access.get(Field::SPACE) as usize]),
            SlotKind::Source => Some(code.spaces[self.key.access.get(Field::SOURCE_SPACE) as usize]),
            SlotKind::Value | SlotKind::Immediate => None,
        }
    }

    fn has_real_pointers(&self, code: &Bytecode, narrow_spaces: &[u32]) -> bool {
        self.locals.iter().all(|local| match self.space_of(code, local) {
            Some(TENSOR_SPACE) => local.ty == Ty::I32,
            Some(number) if local.ty == Ty::I32 => narrow_spaces.contains(&number),
            _ => true,
        })
    }
}

/// The numbers of the spaces whose pointers may have 32 bits.
pub fn narrow_spaces(set: &RuleSet, code: &Bytecode) -> Vec<u32> {
    let column = set.all_ops().zip(&set.operations).find_map(|(op, operation)| match &operation.role {
        Role::Table { outputs, .. } if operation.name == "space_traits" => {
            Some((op, outputs.iter().position(|output| output.0 == "may_be_narrow")?))
        }
        _ => None,
    });
    let may_be_narrow =
        |place: i64| column.is_some_and(|(table, n)| Target::new(code).decide(table, &[place]).value(n) != 0);
    code.spaces.iter().zip(0..).filter(|space| may_be_narrow(space.1)).map(|space| *space.0).collect()
}

/// The expressions and all within them, once each.
pub fn within(code: &Bytecode, roots: &[ExprId]) -> Vec<Expr> {
    let mut seen = BTreeSet::new();
    roots.iter().for_each(|&root| walk(code.exprs, root, &mut |id, _| seen.insert(id)));
    seen.into_iter().map(|id| code.exprs[id.0 as usize]).collect()
}

/// The expressions in the rule's template, if it has one.
fn holes(code: &Bytecode, rule: u32) -> Vec<ExprId> {
    let Body::Select(template) = code.rules[rule as usize].body else { return Vec::new() };
    let expression = |piece: &Piece| match piece.hole {
        Hole::Number(id) | Hole::TypeName(id) | Hole::Unless { condition: id, .. } => Some(id),
        _ => None,
    };
    code.pieces[template.pieces.range()].iter().filter_map(expression).collect()
}

/// All that decides, for one case, whether the rule applies on a target and what it then says.
pub fn conditions(subject: &Subject, rule: u32) -> Vec<ExprId> {
    let (code, operation) = (subject.code(), &subject.set.operations[subject.set.infos[rule as usize].op.index()]);
    let rivals = operation.rules.iter().chain(&operation.folds).map(|&rival| code.rules[rival as usize].when);
    rivals.chain(holes(code, rule)).chain(code.layouts.iter().copied()).collect()
}

/// `more_types` are tried beside the usual ones.
pub fn of_rule(subject: &Subject, code: &Bytecode, rule: u32, more_types: &[Ty]) -> Vec<Case> {
    let op = subject.set.infos[rule as usize].op;
    let (row, valid) = (code.rules[rule as usize], code.op(op).valid);
    let pattern = &code.matches[row.pattern.range()];
    let mut cases: Vec<_> = keys(code, op, pattern, &types(code, more_types))
        .into_iter()
        .filter_map(|key| typed(code, key, pattern))
        .collect();

    let mentioned = within(code, &[holes(code, rule), vec![row.guard, valid]].concat());
    let inputs = mentioned.iter().map(|&input| (input, values(code, input, &mentioned, !pattern.is_empty())));
    let mut inputs: Vec<_> = inputs.filter(|(_, values)| !values.is_empty()).collect();

    // Each demand is made as soon as its inputs are chosen, which keeps the product small.
    let mut demands: Vec<_> = [row.guard, valid].into_iter().flat_map(|id| conjuncts(code.exprs, id)).collect();
    let target = Target::new(code);
    loop {
        let is_open = |expr: &Expr| inputs.iter().any(|(input, _)| input == expr);
        for demand in demands.extract_if(.., |demand| !within(code, &[*demand]).iter().any(is_open)) {
            cases.retain(|case| target.env(&case.key, case).holds(demand));
        }
        let Some((input, values)) = inputs.pop() else { break };
        cases = cases.iter().flat_map(|case| values.iter().filter_map(|&n| assigned(case, input, n))).collect();
    }
    cases.retain(|case| case.has_real_pointers(code, &subject.narrow_spaces));
    cases
}

fn types(code: &Bytecode, more: &[Ty]) -> Vec<Ty> {
    let elements = [1, 2, 4, 8, 16, 32, 64].map(Ty::int).into_iter().chain([Ty::F16, Ty::BF16, Ty::F32, Ty::F64]);
    let vectors = elements.clone().flat_map(|element| [2, 4, 8, 16, 32].map(|lanes| Ty::vector(lanes, element)));
    let usual = elements.chain([Ty::I128, Ty::F128]).chain(vectors.filter(|ty| (16..=256).contains(&ty.bits())));
    let all: BTreeSet<_> = usual.chain(code.register_types.iter().chain(more).copied()).collect();
    all.into_iter().filter(|&ty| !matches!(code.repr(ty), Repr::Refused(_))).collect()
}

fn keys(code: &Bytecode, op: Op, pattern: &[Match], types: &[Ty]) -> Vec<Key> {
    let own = code.op(op).variables.iter().filter(|&&variable| variable != Variable::Unused).count();
    let inner = pattern.iter().filter(|test| matches!(test, Match::Bind { .. })).count();
    let is_pointer = |n: usize| {
        let mut slots = code.params(op).iter().chain(code.results(op));
        let is_value = |kind| matches!(kind, SlotKind::Value | SlotKind::Immediate);
        slots.any(|slot| code.exprs[slot.ty.0 as usize] == Expr::Type(n as u8) && !is_value(slot.kind))
    };
    let mut keys = vec![Key::new(op, &[])];
    for n in 0..own + inner {
        let mut choices = if is_pointer(n) { vec![Ty::I32, Ty::I64] } else { types.to_vec() };
        // An inner operation has only types that a register holds.
        choices.retain(|&ty| n < own || code.is_legal(ty));
        let with = |mut key: Key, ty| {
            key.types[n] = ty;
            key
        };
        keys = keys.iter().flat_map(|&key| choices.iter().map(move |&ty| with(key, ty))).collect();
        if n + 1 == own {
            keys.retain(|key| Evaluator::of_types(code, &key.types).holds(code.op(op).valid));
        }
    }
    keys
}

fn operands(code: &Bytecode, op: Op, types: &[Ty; MAX_TYPES]) -> impl Iterator<Item = Local> {
    code.params(op).iter().map(move |slot| Local {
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
                let inner = code.key(op, |n| bound(n).map_or(result, |n| key.types[n as usize]), |_| result);
                let env = Evaluator::of_types(code, &inner.types);
                locals.extend(operands(code, op, &inner.types));
                let is_legal = |local: &Local| code.is_legal(local.ty);
                let is_selected = is_legal(&locals[local as usize]) && locals[first..].iter().all(is_legal);
                if !is_selected || !env.holds(code.op(op).valid) || env.ty(code.results(op)[0].ty) != result {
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
fn values(code: &Bytecode, input: Expr, mentioned: &[Expr], is_fold: bool) -> BTreeSet<i64> {
    let count = match input {
        Expr::Field(Field::ALIGN | Field::SOURCE_ALIGN) => return BTreeSet::from([0, 5]),
        Expr::Field(Field::ORDER) => Order::NAMES.len(),
        Expr::Field(Field::SCOPE) => Scope::NAMES.len(),
        Expr::Field(Field::SPACE | Field::SOURCE_SPACE) => code.spaces.len(),
        Expr::Field(_) | Expr::Flag(_) | Expr::Zeros(_) | Expr::SignBits(_) => 2,
        Expr::Value(_) => {
            let literals = mentioned.iter().filter_map(|&expr| match expr {
                Expr::Int(literal) if is_fold => Some(literal),
                Expr::Binary(Binary::Eq | Binary::Lt, a, b) => match [a, b].map(|id| code.exprs[id.0 as usize]) {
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
            let wrapped = if local.ty == Ty::I1 { value & 1 } else { local.ty.signed(value as u64) };
            // A guard may speak of the constant as unsigned.
            local.value = (wrapped == value || value as u64 & !local.ty.mask() == 0).then_some(wrapped)?;
        }
        _ => case.knows_bits = value != 0,
    }
    Some(case)
}
