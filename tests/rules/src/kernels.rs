//! Kernels whose expression is the left side of a rule.

use lowerdeck_ir::{Flags, Op, Ty};
use lowerdeck_programs::Expression;
use lowerdeck_rule_compiler::bytecode::{Bytecode, Effect, Evaluator, Match, SlotKind};
use lowerdeck_rule_compiler::{Role, RuleSet};

use crate::cases::Case;

/// What is done to each input first, so that the compiler knows something of its bits.
#[derive(Clone, Copy)]
pub enum Narrowing {
    None,
    LowHalf,
    LowBit,
    SignedHalf,
    Sign,
}

impl Narrowing {
    pub const ALL: [Narrowing; 4] = [Narrowing::LowHalf, Narrowing::LowBit, Narrowing::SignedHalf, Narrowing::Sign];

    fn apply(self, input: Expression, ty: Ty) -> Expression {
        let half = ty.bits().min(u64::BITS) / 2;
        let (name, bits) = match self {
            _ if !ty.is_int() || ty == Ty::I1 => return input,
            Narrowing::None => return input,
            Narrowing::LowHalf => ("and", (1 << half) - 1),
            Narrowing::LowBit => ("and", 1),
            Narrowing::SignedHalf => ("ashr", half.into()),
            Narrowing::Sign => ("ashr", i64::from(ty.bits()) - 1),
        };
        let operands = vec![input, Expression::Constant { ty: ty.to_string(), bits }];
        Expression::Apply { name: name.into(), ty: ty.to_string(), operands }
    }
}

/// The operation whose recipes an operation holds, or else itself.
pub fn front(set: &RuleSet, op: Op) -> Op {
    if let Role::Behind(front) = set.operations[op.index()].role { front } else { op }
}

/// Whether the operation might be one that the IR has, and that computes on values alone.
pub fn is_expression(set: &RuleSet, code: &Bytecode, op: Op) -> bool {
    let operation = &set.operations[front(set, op).index()];
    let takes_values = !code.params(op).is_empty() && code.params(op).iter().all(|slot| slot.kind == SlotKind::Value);
    operation.role == Role::Declared && operation.is_total && takes_values && code.op(op).effect == Effect::Pure
}

fn name_in_ir(name: &str) -> String {
    let is_test = |rest: &str| ["eq", "ne", "lt", "le", "gt", "ge"].contains(&rest);
    match name {
        "eq" | "ne" => format!("icmp {name}"),
        "ford" | "funo" => format!("fcmp {}", &name[1..]),
        "ftrunc" => "trunc".into(),
        "vselect" => "select".into(),
        _ if name.strip_prefix(['u', 's']).is_some_and(is_test) => format!("icmp {name}"),
        _ if name.strip_prefix('f').and_then(|rest| rest.strip_prefix(['o', 'u'])).is_some_and(is_test) => {
            format!("fcmp {}", &name[1..])
        }
        _ => name.replace('_', "."),
    }
}

/// The left side of the rule in this case, and its lanes if it is on vectors. `None` if those differ in their lanes.
pub fn left_side(
    set: &RuleSet,
    code: &Bytecode,
    rule: u32,
    case: &Case,
    narrowing: Narrowing,
) -> Option<(Expression, Option<u32>)> {
    let op = front(set, case.key.op);
    let result = Evaluator::of_types(code, &case.key.types).ty(code.results(op).first()?.ty);
    let lanes = |ty: Ty| ty.is_vector().then_some(ty.lanes());
    if case.locals.iter().any(|local| lanes(local.ty) != lanes(result)) {
        return None;
    }
    let pattern = &code.matches[code.rules[rule as usize].pattern.range()];
    let side = Side { code, case, pattern, narrowing };
    Some((side.operation(op, case.key.flags, 0, result), lanes(result)))
}

struct Side<'s> {
    code: &'s Bytecode<'s>,
    case: &'s Case,
    pattern: &'s [Match],
    narrowing: Narrowing,
}

impl Side<'_> {
    /// Its operands are the locals from `first` on.
    fn operation(&self, op: Op, flags: Flags, first: usize, ty: Ty) -> Expression {
        let mut name = name_in_ir(self.code.name(op));
        name.extend(flags.iter_names().map(|(flag, _)| format!(" {}", flag.to_lowercase())));
        let mut operands: Vec<_> = (first..first + self.code.params(op).len()).map(|n| self.local(n)).collect();
        if self.pattern.contains(&Match::Swap { local: first as u16 }) {
            operands.swap(0, 1);
        }
        Expression::Apply { name, ty: ty.element().to_string(), operands }
    }

    fn local(&self, n: usize) -> Expression {
        let local = self.case.locals[n];
        let mut next = self.code.params(self.case.key.op).len();
        for &test in self.pattern {
            match test {
                Match::Op { local: at, op } if usize::from(at) == n => {
                    return self.operation(op, Flags::empty(), next, local.ty);
                }
                Match::Op { op, .. } => next += self.code.params(op).len(),
                Match::Same { local: at, other } if usize::from(at) == n => return self.local(other.into()),
                _ => {}
            }
        }
        let ty = local.ty.element();
        match local.kind {
            SlotKind::Immediate => Expression::Constant { ty: ty.to_string(), bits: local.value },
            _ => self.narrowing.apply(Expression::Input { ty: ty.to_string(), number: n }, ty),
        }
    }
}
