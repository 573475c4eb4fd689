//! Folds: optional rules that look at the instructions and constants behind an operation's operands.

use super::plans::{Gate, PlanId};
use super::{Legalizer, Locals, Values};
use crate::ir::{Span, Value};
use crate::tables::{Key, Match};

/// Folds apply to what folds emit, this deep. Past it only total rules do, so no set of folds can loop.
const MAX_DEPTH: u32 = 16;

impl Legalizer<'_> {
    #[inline]
    pub(super) fn fold(&mut self, plan: PlanId, gates: Span, args: &[Value]) -> Option<Value> {
        if gates.len == 0 || !self.options.folds || self.fold_depth == MAX_DEPTH {
            return None;
        }
        // Past the operation's own operands, a pattern's locals are those of inner instructions.
        let op_of = |n: usize| args.get(n).map_or(Gate::ANY, |&arg| self.out.function[arg].op);
        let ([first, second], are_twins) = ([op_of(0), op_of(1)], !matches!(args, [a, b, ..] if a != b));
        let may_pass = |gate: &Gate| {
            let [one, two] = gate.demands;
            (one == first || one == Gate::ANY)
                && (two == second || two == Gate::ANY || second == Gate::ANY)
                && (are_twins || !gate.demands_twins)
        };
        let mut rest = gates.range();
        loop {
            rest.start += self.out.plans.gates[rest.clone()].iter().position(may_pass)? + 1;
            if let Some(result) = self.try_fold(plan, rest.start - 1, args) {
                return Some(result);
            }
        }
    }

    #[inline(never)]
    fn try_fold(&mut self, plan: PlanId, gate: usize, args: &[Value]) -> Option<Value> {
        let (key, fold) = (self.out.plans[plan].key, self.out.plans.gates[gate].candidate);
        let pattern = &self.tables.matches[self.tables.rules[fold.rule as usize].pattern.range()];
        let (mut bound, mut values) = (key, Values::new());
        args.iter().for_each(|&arg| values.push(arg));
        if !self.matches(pattern, &mut bound, &mut values) {
            return None;
        }
        let (locals, binds) = (Locals::new(self.out, &values), bound.types != key.types);
        if !self.target.env(&bound, &locals).holds(fold.test) {
            if !locals.were_read() && !pattern.iter().any(|test| matches!(test, Match::Bind { .. })) {
                self.out.plans.gates[gate].demands[0] = Gate::NEVER;
            }
            return None;
        }
        let plan = if binds { self.plan(&bound) } else { plan };
        let note = self.out.plans.note(plan, fold.rule);
        self.fold_depth += 1;
        let result = self.apply(fold.rule, plan, note, args, &values);
        self.fold_depth -= 1;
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
