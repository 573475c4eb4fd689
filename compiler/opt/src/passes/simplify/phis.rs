//! Phis that are needless, and instructions that are better done before a phi or after it.

use lowerdeck_ir::{Block, Flags, Inst, Op, Ty, Value, Values};
use smallvec::SmallVec;

use super::Walk;
use super::control::MOST_EDGES;
use super::facts::fact_type;
use crate::analysis::cost;

/// So many phis that pass one value among themselves are looked through.
const LARGEST_WEB: usize = 16;
/// A select is moved into so many predecessors.
const MOST_COPIES: usize = 4;

impl Walk<'_, '_> {
    pub fn visit_phis(&mut self, phis: &[Value]) {
        let Some(&first) = phis.first() else { return };
        let block = self.block;
        let mut dead: SmallVec<[Block; 4]> =
            self.function.blocks_of(first).iter().copied().filter(|&from| !self.is_live(from, block)).collect();
        dead.sort_unstable();
        let is_header = self.function.blocks_of(first).iter().any(|&from| self.cfg.goes_back(from, block));
        for &phi in phis {
            if !dead.is_empty() {
                self.function.retain_incoming(phi, |from| dead.binary_search(&from).is_err().then_some(from));
            }
            self.function.resolve_args(phi);
        }
        let mut counters = Vec::new();
        let mut repeated: SmallVec<[(Value, Inst); 4]> = SmallVec::new();
        for &phi in phis {
            self.origin = self.function[phi].origin;
            let same = self.only_incoming(phi, block).or_else(|| self.twin_counter(phi, &mut counters));
            if let Some(inst) = (same.is_none() && !is_header).then(|| self.common_computation(phi)).flatten() {
                repeated.push((phi, inst));
                continue;
            }
            match same.or_else(|| self.merge_with_earlier(phi)) {
                Some(same) => self.replace(phi, same),
                None => self.keep(phi),
            }
        }
        // Facts come last, since merging two counters drops flags.
        for index in 0..self.state.kept.len() {
            let phi = self.state.kept[index];
            let Some(ty) = fact_type(self.function[phi].ty) else { continue };
            if is_header {
                self.deduce_counter(phi, ty);
            } else if let Some(fact) =
                self.function.args(phi).iter().map(|&arg| self.fact(arg)).reduce(|a, b| a.either(b))
            {
                self.state.facts.define(phi, fact);
            }
        }
        if is_header {
            self.relate_counters();
        }
        for (phi, inst) in repeated {
            let args = Values::from(self.function.args(self.function.arg(phi, 0)));
            self.origin = inst.origin;
            let value = self.function.make(inst, &args);
            self.refine_args(value);
            let simplest = self.simplify(value);
            self.replace(phi, simplest);
        }
    }

    /// The instruction that all of a phi's operands are copies of. Threading and rotation leave such phis, and one of
    /// addresses keeps an alloca in memory.
    fn common_computation(&self, phi: Value) -> Option<Inst> {
        let function = &*self.function;
        let copies = function.args(phi);
        let first = function[copies[0]];
        let operands = |value: Value| function.args(value).iter().map(|&arg| function.resolve(arg));
        let is_copy = |&value: &Value| {
            let inst = &function[value];
            (inst.op, inst.flags - Flags::HINTS) == (first.op, first.flags - Flags::HINTS)
                && inst.has_details_of(&first)
                && operands(value).eq(operands(copies[0]))
        };
        let is_wanted = !first.op.is_unplaced()
            && !matches!(first.op, Op::PHI | Op::FREEZE)
            && copies[1..].iter().all(is_copy)
            && self.oracle.is_speculatable(function, copies[0])
            && function.result_count(copies[0]) == 1
            && operands(copies[0]).all(|arg| self.is_defined_above(arg, self.block))
            && (cost::of(function, copies[0]) == 0 || copies.iter().all(|&copy| self.has_only_one_use(copy)));
        is_wanted.then(|| first.with_flags(copies.iter().fold(first.flags, |all, &copy| all & function[copy].flags)))
    }

    fn has_only_one_use(&self, value: Value) -> bool {
        self.uses.get(value.index()) == Some(&1)
    }

    fn is_phi_here(&self, value: Value) -> bool {
        self.function[value].op == Op::PHI && self.state.homes.get(value.index()) == Some(&self.block)
    }

    /// Makes a phi of a select whose condition is a phi of constants. Code that adds up an `Option` has that shape.
    fn select_on_edges(&mut self, select: Value) -> Option<Value> {
        let &[condition, a, b] = self.function.args(select) else { return None };
        let function = &*self.function;
        let is_known =
            |(&arg, &from): (&Value, &Block)| function[arg].op == Op::CONSTANT && !self.cfg.goes_back(from, self.block);
        let is_on_edges = |value: Value| self.is_phi_here(value) || self.is_defined_above(value, self.block);
        let may_move = |arm: Value| {
            self.has_only_one_use(arm)
                && self.state.homes.get(arm.index()) == Some(&self.block)
                && self.oracle.is_speculatable(function, arm)
                && cost::is_cheap(function, arm)
                && function.result_count(arm) == 1
                && function.args(arm).iter().all(|&arg| is_on_edges(arg))
        };
        let is_wanted = self.is_phi_here(condition)
            && function.args(condition).len() <= MOST_COPIES
            && function.args(condition).iter().zip(function.blocks_of(condition)).all(is_known)
            && [a, b].into_iter().all(|arm| is_on_edges(arm) || may_move(arm));
        if !is_wanted {
            return None;
        }
        let sources = function.blocks_of(condition).to_vec();
        let mut results = Values::new();
        for (n, &from) in sources.iter().enumerate() {
            let arm = if self.function.bits(self.function.arg(condition, n)) == Some(0) { b } else { a };
            results.push(self.copy_to_edge(arm, from)?);
        }
        Some(self.open_phi(self.function[select], &results, &sources))
    }

    /// What a value of this block is at the end of a predecessor.
    fn copy_to_edge(&mut self, value: Value, from: Block) -> Option<Value> {
        let on_edge =
            |value: Value| if self.is_phi_here(value) { self.function.incoming(value, from) } else { Some(value) };
        if self.is_phi_here(value) || self.is_defined_above(value, self.block) {
            return on_edge(value);
        }
        let args = self.function.args(value).iter().map(|&arg| on_edge(arg)).collect::<Option<Values>>()?;
        Some(self.function.insert_at_end(from, self.function[value], &args))
    }

    /// Adds a phi that takes the place of an instruction.
    fn open_phi(&mut self, inst: Inst, values: &[Value], sources: &[Block]) -> Value {
        let phi = self.function.make_phi(inst.ty, inst.origin, values, sources);
        self.keep(phi);
        self.state.kept.rotate_right(1);
        self.wants_another_walk = true;
        phi
    }

    /// Applies a comparison or a truncation to each operand of a phi of this block, if each will then fold. A `bool` that
    /// has been through memory, and a three-way comparison that is only tested, come out as a phi of `i1`.
    #[inline]
    pub fn move_into_phi(&mut self, value: Value) -> Option<Value> {
        let function = &*self.function;
        let inst = function[value];
        let (&phi, rest) = function.args(value).split_first().filter(|args| function[*args.0].op == Op::PHI)?;
        if inst.op == Op::SELECT {
            return self.select_on_edges(value);
        }
        if inst.ty != Ty::I1 || !(inst.op.is_integer_compare() || inst.op == Op::TRUNC) {
            return None;
        }
        let folds = |(&arg, &from): (&Value, &Block)| {
            let source = &function[arg];
            let is_flag = source.op == Op::ZEXT && function[function.arg(arg, 0)].ty == Ty::I1;
            !self.cfg.goes_back(from, self.block)
                && (source.op.is_constant() || is_flag || matches!(source.op, Op::UCMP | Op::SCMP))
        };
        let is_wanted = self.is_phi_here(phi)
            && self.has_only_one_use(phi)
            && function[phi].ty.is_int()
            && function[phi].ty != Ty::I1
            && rest.iter().all(|&other| function[other].op == Op::CONSTANT)
            && function.args(phi).iter().zip(function.blocks_of(phi)).all(folds);
        if !is_wanted {
            return None;
        }
        let mut args = Values::from(function.args(value));
        let sources = function.blocks_of(phi).to_vec();
        let mut results = Values::new();
        for (n, &from) in sources.iter().enumerate() {
            args[0] = self.function.arg(phi, n);
            results.push(self.function.insert_at_end(from, inst, &args));
        }
        Some(self.open_phi(inst, &results, &sources))
    }

    /// The one value that a phi can have, apart from itself and `undef`.
    fn only_incoming(&mut self, phi: Value, block: Block) -> Option<Value> {
        let mut only = None;
        let mut has_undef = false;
        for &arg in self.function.args(phi) {
            let arg = self.function.resolve(arg);
            if self.function[arg].op == Op::UNDEF {
                has_undef = true;
            } else if arg != phi && *only.get_or_insert(arg) != arg {
                return None;
            }
        }
        match only {
            Some(value) if !has_undef => Some(value),
            // Poison is worse than `undef`. What this walk knows of tests holds only in the block in hand.
            Some(value) => {
                let is_sound =
                    self.function[value].op.is_constant() || (block == self.block && self.is_never_poison(value));
                (is_sound && self.is_defined_above(value, block)).then_some(value)
            }
            None => Some(self.function.undef(self.function[phi].ty)),
        }
    }

    /// The one value that enters a web of phis in a loop, such as two that a swap makes of equal values.
    fn only_source(&self, phi: Value, header: Block) -> Option<Value> {
        let mut web: SmallVec<[Value; LARGEST_WEB]> = smallvec::smallvec![phi];
        let mut only = None;
        let mut next = 0;
        while let Some(&member) = web.get(next) {
            next += 1;
            for arg in self.function.args(member).iter().map(|&arg| self.function.resolve(arg)) {
                if self.is_defined_above(arg, header) {
                    if *only.get_or_insert(arg) != arg {
                        return None;
                    }
                } else if self.function[arg].op != Op::PHI || web.len() == LARGEST_WEB {
                    return None;
                } else if !web.contains(&arg) {
                    web.push(arg);
                }
            }
        }
        only
    }

    /// A loop's phi is visited before what it gets from the latch, which may since have turned out to be itself.
    pub fn fold_loop_phis(&mut self) {
        self.block = Block::NONE;
        for &block in self.cfg.order.iter().rev() {
            let latches = || self.cfg.predecessors(block).iter().filter(|&&from| self.cfg.goes_back(from, block));
            if !self.state.is_reached[block.index()] || latches().next().is_none() {
                continue;
            }
            let goes_round = |from: &Block| {
                self.state.is_reached[from.index()]
                    && self.function.successors(*from).iter().take(MOST_EDGES).any(|&to| to == block)
            };
            self.wants_another_walk |= self.has_removed_edge && !latches().all(goes_round);
            for index in 0..self.function.phis(block).len() {
                let phi = self.function[block][index];
                if let Some(same) = self.only_incoming(phi, block).or_else(|| self.only_source(phi, block)) {
                    self.replace(phi, same);
                    self.wants_another_walk = true;
                }
            }
        }
    }
}
