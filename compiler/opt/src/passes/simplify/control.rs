//! The edges of the walk: which blocks are reached, what holds on the way into each, and the branches that fold.

use lowerdeck_ir::{Block, Flags, Op, Range, Ty, Value};
use smallvec::SmallVec;

use super::Walk;
use crate::passes::sccp::taken_target;

/// Work on one edge costs as much as its block has predecessors, or its source successors. Past so many, it is skipped.
pub const MOST_EDGES: usize = 64;
/// Selects on a known condition are looked through this deep.
const LONGEST_CHAIN: usize = 8;

impl Walk<'_, '_> {
    /// Whether an edge may still be taken. One from a block that is yet to be visited may.
    pub fn is_live(&self, from: Block, to: Block) -> bool {
        if self.dominators.place(from) >= self.dominators.place(self.block) {
            return true;
        }
        let targets = self.function.successors(from);
        self.state.is_reached[from.index()] && (targets.len() > MOST_EDGES || targets.contains(&to))
    }

    /// Says whether the block can be reached.
    pub fn enter_block(&mut self) -> bool {
        let block = self.block;
        let facts = &mut self.state.facts;
        while let Some((_, mark)) = facts.scopes.pop_if(|scope| !self.dominators.dominates(scope.0, block)) {
            facts.rewind(mark);
        }
        // An edge from a block that this one dominates can't be the first way in.
        let mut ways_in = self
            .cfg
            .predecessors(block)
            .iter()
            .filter(|&&from| !self.dominators.dominates(block, from) && self.is_live(from, block));
        let (first, second) = (ways_in.next().copied(), ways_in.next());
        if first.is_none() && block != Block::ENTRY {
            return false;
        }
        let only = first.filter(|&from| second.is_none() && from == self.dominators.parent(block));
        self.state.is_reached[block.index()] = true;
        let mark = self.state.facts.mark();
        self.state.facts.scopes.push((block, mark));
        if let Some(from) = only {
            self.assume_edge(from, block);
        }
        true
    }

    /// Takes control to have passed along an edge, until the facts are rewound.
    pub fn assume_edge(&mut self, from: Block, to: Block) {
        let terminator = self.function.terminator(from);
        let targets = self.function.blocks_of(terminator);
        let args = self.function.args(terminator);
        match self.function[terminator].op {
            Op::BRANCH if targets[0] != targets[1] => self.assume(args[0], targets[0] == to),
            Op::SWITCH if targets.len() <= MOST_EDGES && targets[0] != to => {
                let ty = self.function[args[0]].ty;
                let cases = args.iter().zip(targets).skip(1).filter(|case| *case.1 == to);
                let range = cases
                    .filter_map(|case| self.function.bits(*case.0))
                    .map(|bits| Range::exactly(ty, bits))
                    .reduce(Range::either);
                if let Some(range) = range {
                    self.narrow_range(args[0], range, 2);
                }
            }
            _ => {}
        }
    }

    /// Looks ahead along each edge, while the facts of this block still hold.
    pub fn leave_block(&mut self, terminator: Value) {
        let count = self.function.blocks_of(terminator).len();
        for n in 0..if count <= MOST_EDGES { count } else { 0 } {
            let targets = self.function.blocks_of(terminator);
            let next = targets[n];
            if targets[..n].contains(&next) || !(2..=MOST_EDGES).contains(&self.cfg.predecessors(next).len()) {
                continue;
            }
            let may_thread = self.threads_jumps && self.may_thread(next);
            let is_select = |&phi: &Value| {
                self.function
                    .incoming(phi, self.block)
                    .is_some_and(|arg| self.function[self.function.resolve(arg)].op == Op::SELECT)
            };
            let phis: SmallVec<[Value; 8]> = self.function.phis(next).iter().copied().filter(is_select).collect();
            if !may_thread && phis.is_empty() {
                continue;
            }
            let mark = self.state.facts.mark();
            self.assume_edge(self.block, next);
            for phi in phis {
                let place = self.function.blocks_of(phi).iter().position(|&from| from == self.block).unwrap_or(0);
                let old = self.function.resolve(self.function.arg(phi, place));
                let new = self.through_selects(old);
                self.function.args_mut(phi)[place] = new;
                self.has_changed |= new != old;
                self.wants_another_walk |= new != old && self.cfg.goes_back(self.block, next);
            }
            if may_thread {
                self.look_for_thread(next);
            }
            self.state.facts.rewind(mark);
        }
    }

    /// The arm of a `SELECT` that is taken here, if that is known.
    pub fn chosen_arm(&self, select: Value) -> Option<Value> {
        let &[condition, a, b] = self.function.args(select) else { return None };
        let holds = match self.state.facts.get(condition) {
            Some(fact) => fact.range.constant(),
            None => self.function.bits(condition),
        };
        holds.map(|holds| if holds != 0 { a } else { b })
    }

    #[inline]
    pub fn through_selects(&self, mut value: Value) -> Value {
        for _ in 0..LONGEST_CHAIN {
            match (self.function[value].op == Op::SELECT).then(|| self.chosen_arm(value)).flatten() {
                Some(arm) => value = arm,
                None => break,
            }
        }
        value
    }

    /// The simplest value that equals this one here.
    #[inline]
    pub fn refine(&mut self, value: Value) -> Value {
        let value = self.through_selects(value);
        let constant = self.state.facts.get(value).and_then(|fact| fact.range.constant());
        match (constant, self.function[value].ty) {
            (Some(bits), ty) if ty.is_int() => self.function.constant(ty, bits),
            _ => self.state.facts.known(value).stand_in.unwrap_or(value),
        }
    }

    #[inline(always)]
    pub fn refine_args(&mut self, value: Value) {
        let is_settled = |&arg: &Value| {
            let known = self.state.facts.known(arg);
            !matches!(self.function[arg].op, Op::ALIAS | Op::SELECT) && !known.is_constant && known.stand_in.is_none()
        };
        if !self.function.args(value).iter().all(is_settled) {
            self.refine_each_arg(value);
        }
    }

    #[inline(never)]
    fn refine_each_arg(&mut self, value: Value) {
        for n in 0..self.function.args(value).len() {
            let old = self.function.resolve(self.function.arg(value, n));
            let new = self.refine(old);
            self.has_changed |= new != old;
            self.function.args_mut(value)[n] = new;
        }
    }

    pub fn fold_terminator(&mut self, terminator: Value) {
        let function = &mut *self.function;
        let op = function[terminator].op;
        if !matches!(op, Op::BRANCH | Op::SWITCH) {
            return;
        }
        let key = function.arg(terminator, 0);
        let targets = function.blocks_of(terminator);
        let taken = match function[key].op {
            _ if targets.iter().all(|&target| target == targets[0]) => Some(targets[0]),
            Op::UNDEF => Some(targets[0]),
            Op::CONSTANT => taken_target(function, terminator, function[key].bits()),
            _ => None,
        };
        if let Some(taken) = taken {
            function.set_terminator(terminator, Op::JUMP, &[], &[taken]);
            self.has_removed_edge = true;
            self.has_changed = true;
        } else if op == Op::SWITCH {
            self.fold_switch(terminator, key);
        } else if let (Op::XOR, &[inner, one]) = (function[key].op, function.args(key))
            && function.bits(one) == Some(1)
        {
            function.args_mut(terminator)[0] = inner;
            function.blocks_of_mut(terminator).swap(0, 1);
            self.has_changed = true;
        }
    }

    /// Drops the cases that the key can't have. A switch with one case left is a branch.
    fn fold_switch(&mut self, switch: Value, key: Value) {
        let ty = self.function[key].ty;
        if ty.word_bits().is_none() {
            return;
        }
        let fact = self.fact(key);
        let function = &*self.function;
        let mut default = function.blocks_of(switch)[0];
        let is_possible = |case: &(Value, Block)| {
            let bits = function[case.0].bits();
            fact.range.contains(ty, bits) && bits & fact.bits.zeros == 0 && !bits & fact.bits.ones == 0
        };
        let all = function.args(switch).iter().copied().zip(function.blocks_of(switch).iter().copied()).skip(1);
        let mut cases: Vec<_> = all.filter(is_possible).collect();
        let span = (fact.range.umax - fact.range.umin).min(fact.range.smax.abs_diff(fact.range.smin));
        let is_dead_end = matches!(function[default][..], [only] if function[only].op == Op::UNREACHABLE);
        // A large switch keeps a default that can't be reached, since its jump table then needs no test.
        let is_complete = span < cases.len() as u64 || (is_dead_end && cases.len() <= 2);
        if is_complete && let Some(last) = cases.last() {
            default = last.1;
        }
        cases.retain(|case| case.1 != default);
        if cases.len() > 1 && cases.len() + 1 == function.args(switch).len() {
            return;
        }
        self.has_changed = true;
        self.has_removed_edge = true;
        match cases[..] {
            [] => self.function.set_terminator(switch, Op::JUMP, &[], &[default]),
            [(constant, target)] => {
                let test = self.emit(Op::EQ, Flags::empty(), Ty::I1, &[key, constant]);
                self.function.set_terminator(switch, Op::BRANCH, &[test], &[target, default]);
                self.fold_terminator(switch);
            }
            _ => {
                let (args, targets): (Vec<_>, Vec<_>) = [(key, default)].into_iter().chain(cases).unzip();
                self.function.set_terminator(switch, Op::SWITCH, &args, &targets);
            }
        }
    }
}
