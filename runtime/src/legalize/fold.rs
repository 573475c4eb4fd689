//! Folds: optional rules that look at the instructions and constants behind an operation's operands.

use super::plans::{Plan, PlanId};
use super::{Legalizer, Locals, Values};
use crate::ir::{Op, Value};
use crate::tables::{Gate, Key, Match};

/// Folds apply to what folds emit, this deep. Past it only total rules do, so no set of folds can loop.
const MAX_DEPTH: u32 = 16;

impl Legalizer<'_> {
    #[inline(always)]
    pub(super) fn fold(&mut self, plan: PlanId, args: &[Value]) -> Option<Value> {
        let Plan { folds, gates, .. } = self.out.plans[plan];
        if folds.len == 0 || !self.options.folds || self.fold_depth == MAX_DEPTH {
            return None;
        }
        let op_of = |arg: Value| self.out.function[arg].op;
        let probe = match *args {
            [a, b, ..] => Gate::probe([op_of(a), op_of(b)], self.out.literal(b), a == b),
            [a] => Gate::probe([op_of(a), Op::UNDEF], 0, false),
            [] => 0,
        };
        for (n, gate) in self.tables.gates[gates as usize..][..folds.len as usize].iter().enumerate() {
            if gate.admits(probe)
                && let Some(result) = self.try_fold(plan, folds.start as usize + n, args)
            {
                return Some(result);
            }
        }
        None
    }

    #[inline(never)]
    fn try_fold(&mut self, plan: PlanId, candidate: usize, args: &[Value]) -> Option<Value> {
        let (key, fold) = (self.out.plans[plan].key, self.tables.candidates[candidate]);
        let pattern = &self.tables.matches[self.tables.rules[fold.rule as usize].pattern.range()];
        let (mut bound, mut values) = (key, start_of_locals(args));
        if !self.matches(pattern, &mut bound, &mut values) {
            return None;
        }
        if !self.target.env(&bound, &Locals::new(self.out, &values)).holds(fold.test) {
            return None;
        }
        let plan = if bound.types == key.types { plan } else { self.plan(&bound) };
        let note = self.out.plans.note(plan, fold.rule);
        let made = self.out.function.value_count()..Value::NONE.index();
        self.fold_depth += 1;
        let result = self.apply(fold.rule, plan, note, args, &values);
        self.fold_depth -= 1;
        // The operations that the fold chose may say less of the result's bits than the one that they replace.
        if made.contains(&result.index()) && !self.out.function[result].op.floats() {
            self.out.derive_facts(key.op, key.types[0], args, result);
        }
        Some(result)
    }

    #[inline]
    fn matches(&self, pattern: &[Match], key: &mut Key, locals: &mut Values) -> bool {
        let function = &self.out.function;
        pattern.iter().all(|&test| match test {
            Match::Op { local, op } => {
                let value = locals[local as usize];
                let found = function[value].op == op;
                if found {
                    function.args(value).iter().for_each(|&arg| locals.push(arg));
                }
                found
            }
            Match::Constant { local } => {
                self.is_constant(locals[local as usize]) && !self.ty(locals[local as usize]).is_vector()
            }
            Match::Same { local, other } => locals[local as usize] == locals[other as usize],
            Match::Bind { local, variable } => {
                key.types[variable as usize] = self.ty(locals[local as usize]);
                true
            }
            Match::Swap { local } => {
                locals.swap(local as usize, local as usize + 1);
                true
            }
        })
    }
}

/// A copy of a known length needs no call.
#[inline]
fn start_of_locals(args: &[Value]) -> Values {
    match *args {
        [a] => Values::from_buf_and_len([a; 8], 1),
        [a, b] => Values::from_buf_and_len([a, b, a, b, a, b, a, b], 2),
        _ => Values::from_slice(args),
    }
}
