//! Folds: optional rules that look at the instructions and constants behind an operation's operands.

use super::{Legalizer, Locals, Values};
use crate::ir::Value;
use crate::tables::{Key, Match};

/// Folds apply to what folds emit, this deep. Past it only total rules do, so no set of folds can loop.
const MAX_DEPTH: u32 = 16;

impl Legalizer<'_> {
    #[inline]
    pub(super) fn fold(&mut self, key: &Key, args: &[Value]) -> Option<Value> {
        let folds = self.tables.choices(key).folds;
        if folds.len == 0 || !self.options.folds || self.fold_depth == MAX_DEPTH {
            return None;
        }
        for candidate in &self.tables.candidates[folds.range()] {
            let pattern = &self.tables.matches[self.tables.rules[candidate.rule as usize].pattern.range()];
            if !self.may_match(pattern, args) {
                continue;
            }
            let (mut bound, mut locals) = (*key, Values::from_slice(args));
            if self.matches(pattern, &mut bound, &mut locals)
                && self.target.env(&bound, &Locals(self.out, &locals)).holds(candidate.test)
            {
                self.fold_depth += 1;
                let result = self.apply(candidate.rule, &bound, args, &locals);
                self.fold_depth -= 1;
                return Some(result);
            }
        }
        None
    }

    /// Most folds fail their first test, which needs no copy of the operands.
    #[inline]
    fn may_match(&self, pattern: &[Match], args: &[Value]) -> bool {
        match *pattern {
            [Match::Op { local, op }, ..] => self.out.function[args[local as usize]].op == op,
            [Match::Swap { .. }, Match::Op { local, op }, ..] => self.out.function[args[local as usize ^ 1]].op == op,
            [Match::Constant { local }, ..] => self.is_constant(args[local as usize]),
            _ => true,
        }
    }

    fn matches(&self, pattern: &[Match], key: &mut Key, locals: &mut Values) -> bool {
        let function = &self.out.function;
        pattern.iter().all(|&test| match test {
            Match::Op { local, op } => {
                let value = locals[local as usize];
                let found = function[value].op == op;
                if found {
                    locals.extend_from_slice(function.args(value));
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
