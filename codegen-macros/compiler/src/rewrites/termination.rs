//! Checks that rewriting ends: each rule lowers a measure of the expression, read as a tree, that can't fall for ever.
//!
//! The measure is first the *weight*, the sum of the operations' weights. No rule uses an operand more often than its
//! pattern does, so what holds for the rule holds for any operands. A rule that keeps the weight must raise the
//! *lift*: the sum, over the operations, of each one's height times the weight of its subtree. Only finitely many
//! trees have one weight, so the lift can't rise for ever.

use std::collections::{BTreeMap, BTreeSet};

use lowerdeck_ir::Ty;

use super::{Case, Fact, Form, Number, Replacement, Rewrite, Signature, Unary, bits_of};
use crate::problem::Result;

/// A rule that keeps the weight is checked for each set of its operands that may be constants.
const MAX_OPERANDS: usize = 8;

/// An operation on such a type may weigh more.
fn is_wide(ty: Ty) -> bool {
    bits_of(ty) > u32::BITS
}

/// A sum of a number and of multiples of the operands' unknown weights.
#[derive(Clone, Default)]
struct Sum {
    known: i64,
    operands: BTreeMap<usize, i64>,
}

impl Sum {
    fn add(&mut self, other: &Sum, factor: i64) {
        self.known += other.known * factor;
        for (&operand, count) in &other.operands {
            *self.operands.entry(operand).or_default() += count * factor;
        }
    }

    fn count(&self, operand: usize) -> i64 {
        self.operands.get(&operand).copied().unwrap_or(0)
    }
}

#[derive(Clone, Default)]
struct Measure {
    weight: Sum,
    lift: Sum,
    is_constant: bool,
    is_wide: bool,
}

impl Measure {
    fn of_type(ty: Ty) -> Measure {
        Measure { is_wide: is_wide(ty), ..Measure::default() }
    }

    fn constant(ty: Ty) -> Measure {
        Measure { is_constant: true, ..Measure::of_type(ty) }
    }

    fn operation(signature: &Signature, ty: Ty, operands: &[Measure]) -> Measure {
        let mut whole = Measure::of_type(ty);
        whole.weight.known = signature.weights[usize::from(operands.first().is_some_and(|first| first.is_wide))];
        for operand in operands {
            whole.weight.add(&operand.weight, 1);
            whole.lift.add(&operand.lift, 1);
        }
        let has_constant = operands.iter().any(|operand| operand.is_constant);
        whole.lift.add(&whole.weight, signature.heights[usize::from(has_constant)]);
        whole
    }
}

/// A rule on certain types, with some of its operands taken to be constants.
struct Instance<'r> {
    rewrite: &'r Rewrite,
    case: &'r Case,
    constants: Vec<usize>,
}

impl Instance<'_> {
    fn matched(&self, value: usize) -> Measure {
        let ty = self.case[value];
        match &self.rewrite.pattern[value].form {
            form if form.is_constant() || self.constants.contains(&value) => Measure::constant(ty),
            Form::Operand { .. } => {
                Measure { weight: Sum { known: 0, operands: [(value, 1)].into() }, ..Measure::of_type(ty) }
            }
            Form::Same(first) => self.matched(*first),
            Form::Operation { signature, operands, .. } => {
                Measure::operation(signature, ty, &operands.iter().map(|&it| self.matched(it)).collect::<Vec<_>>())
            }
            _ => Measure::of_type(ty),
        }
    }

    /// One measure for each way that its `if`s can go. An operation on constants is folded as it is emitted.
    fn emitted(&self, replacement: &Replacement) -> Vec<Measure> {
        match replacement {
            Replacement::Operand(value) => vec![self.matched(*value)],
            Replacement::Int(_, ty) | Replacement::Float(_, ty) => vec![Measure::constant(ty.among(self.case))],
            Replacement::Undef(ty) => vec![Measure::of_type(ty.among(self.case))],
            Replacement::If(_, arms) => arms.iter().flat_map(|arm| self.emitted(arm)).collect(),
            Replacement::Operation(emitted) => {
                let mut lists: Vec<Vec<Measure>> = vec![Vec::new()];
                for ways in emitted.operands.iter().map(|operand| self.emitted(operand)) {
                    let longer = |list: &[Measure], way: &Measure| [list, std::slice::from_ref(way)].concat();
                    lists = lists.iter().flat_map(|list| ways.iter().map(move |way| longer(list, way))).collect();
                }
                let ty = emitted.ty.among(self.case);
                let whole = |operands: &Vec<Measure>| match operands.iter().all(|operand| operand.is_constant) {
                    true => Measure::constant(ty),
                    false => Measure::operation(&emitted.signature, ty, operands),
                };
                lists.iter().map(whole).collect()
            }
        }
    }

    fn makes_progress(&self) -> bool {
        let before = self.matched(0);
        self.emitted(&self.rewrite.replacement).iter().all(|after| {
            // An operand that is used less often takes weight with it, unless it has none and so adds no lift.
            let lifts = |(&operand, &uses): (&usize, &i64)| {
                after.weight.count(operand) < uses || after.lift.count(operand) >= before.lift.count(operand)
            };
            after.weight.known < before.weight.known
                || after.lift.known > before.lift.known && before.weight.operands.iter().all(lifts)
        })
    }
}

/// Gives the least weight that the rule takes off.
pub(super) fn check(rewrite: &Rewrite, cases: &[Case]) -> Result<i64> {
    let mut seen = BTreeSet::new();
    let mut distinct = cases.iter().filter(|case| seen.insert(case.iter().map(|&ty| is_wide(ty)).collect::<Vec<_>>()));
    distinct.try_fold(i64::MAX, |least, case| Ok(least.min(check_case(rewrite, case)?)))
}

fn check_case(rewrite: &Rewrite, case: &Case) -> Result<i64> {
    let fault = |why: String| Err(rewrite.at.problem(format!("rewriting might not end: {why}")));
    let general = Instance { rewrite, case, constants: Vec::new() };
    let before = general.matched(0).weight;
    let mut gain = i64::MAX;
    for after in general.emitted(&rewrite.replacement) {
        if let Some((&operand, _)) = after.weight.operands.iter().find(|&(&it, &uses)| uses > before.count(it)) {
            return fault(format!("this rule uses `{}` more often than its pattern does", rewrite.spell(operand)));
        }
        if after.weight.known > before.known {
            let weights = format!("from {} to {}", before.known, after.weight.known);
            return fault(format!("this rule raises the weight of `{}` {weights}", rewrite.spell(0)));
        }
        gain = gain.min(before.known - after.weight.known);
    }
    if gain > 0 {
        return Ok(gain);
    }

    let is_variable = |operand| Number::unary(Unary::Not, Number::Fact(operand, Fact::IsImmediate));
    let mut open: Vec<_> = before.operands.into_keys().collect();
    open.retain(|&operand| !rewrite.guard.conjuncts().contains(&&is_variable(operand)));
    if open.len() > MAX_OPERANDS {
        return fault(format!("this rule keeps the weight, and has more than {MAX_OPERANDS} operands"));
    }
    for chosen in 0..1 << open.len() {
        let constants = open.iter().enumerate().filter(|(n, _)| chosen >> n & 1 == 1).map(|(_, &it)| it).collect();
        let instance = Instance { rewrite, case, constants };
        if !instance.makes_progress() {
            let names: Vec<_> = instance.constants.iter().map(|&it| format!("`{}`", rewrite.spell(it))).collect();
            let when =
                if chosen == 0 { String::new() } else { format!(" with a constant for {}", names.join(" and ")) };
            return fault(format!("this rule keeps the weight of `{}`, and lifts nothing{when}", rewrite.spell(0)));
        }
    }
    Ok(0)
}
