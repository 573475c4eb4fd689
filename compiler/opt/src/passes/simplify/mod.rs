//! One walk of the dominator tree that simplifies each instruction in the light of those above it.
//!
//! For each instruction, in this order:
//!
//! 1. `fold` evaluates it if its operands are constants.
//! 2. `facts` gives it a range and known bits, from its operands and from the branches that lead here. That decides
//!    comparisons, and so bounds checks, and shows that sums don't wrap.
//! 3. `pointers`, `vectors` and the generated rewrites of `rules/` give it a simpler form.
//! 4. `numbering` merges it with an equal instruction that dominates it. This is global value numbering (GVN).
//!
//! `phis` and `control` fold phis and branches, and skip the blocks that can then not be reached. Where the way into a block
//! decides the way out, `threading` sends that edge straight on. Dead code goes before the walk and after it.
//!
//! ```text
//! b0: %in = ult %i, %n                       b0: %in = ult %i, %n
//!     branch %in, b1, b3                         branch %in, b1, b3
//! b1: %out = uge %i, %n                =>    b1: jump b2
//!     branch %out, b4, b2
//! ```

mod control;
mod facts;
mod fold;
mod induction;
pub mod numbering;
mod phis;
mod pointers;
mod poison;
mod powers;
mod relations;
mod rewriter;
mod threading;
mod vectors;

use lowerdeck_ir::{
    Block, Body, CallSite, Cfg, Dominators, Flags, Function, InlineAsm, Inst, Op, Origin, Param, Result, Traits, Ty,
    Value,
};

use crate::Context;
use crate::analysis::effects::{Effects, Oracle};
use crate::work::{Work, leaf_params};
use facts::Facts;
use numbering::ValueTable;
use threading::Thread;

/// What a rewrite emits is simplified in turn, this deep.
const DEEPEST: u32 = 24;
/// A walk can't see what its own folding of a loop's phis, or of an edge, makes possible further up.
const WALKS: usize = 3;

#[derive(Default)]
pub struct Buffers {
    pub table: ValueTable,
    facts: Facts,
    preorder: Vec<Block>,
    is_reached: Vec<bool>,
    homes: Vec<Block>,
    kept: Vec<Value>,
    threads: Vec<Thread>,
}

struct Walk<'w, 's> {
    context: &'w Context<'w, 's>,
    oracle: Oracle<'w, 's>,
    function: &'w mut Function,
    calls: &'w [CallSite],
    asms: &'w [InlineAsm],
    params: &'w [&'w Param],
    is_kernel: bool,
    threads_jumps: bool,
    cfg: &'w Cfg,
    dominators: &'w Dominators,
    /// How many uses each value had before the walk.
    uses: &'w mut Vec<u32>,
    state: &'w mut Buffers,
    block: Block,
    /// That of the block in hand, whose list of instructions is being rebuilt.
    terminator: Value,
    origin: Origin,
    depth: u32,
    has_changed: bool,
    has_removed_edge: bool,
    wants_another_walk: bool,
}

pub fn run(work: &mut Work) -> Result<bool> {
    let mut has_changed = work.buffers.liveness.sweep(work.oracle, &mut work.body.function);
    work.progress.awaits_clean_up = false;
    let params = leaf_params(work.context, work.header);
    for _ in 0..WALKS {
        let Body { function, calls, asms, .. } = &mut *work.body;
        let (cfg, dominators) = work.analyses.dominators(function);
        let mut walk = Walk {
            context: work.context,
            oracle: work.oracle,
            function,
            calls,
            asms,
            params: &params,
            is_kernel: work.header.is_kernel,
            threads_jumps: !work.progress.was_optimized,
            cfg,
            dominators,
            uses: &mut work.buffers.liveness.uses,
            state: &mut work.buffers.simplify,
            block: Block::ENTRY,
            terminator: Value::NONE,
            origin: Origin::default(),
            depth: 0,
            has_changed: false,
            has_removed_edge: false,
            wants_another_walk: false,
        };
        walk.visit_blocks();
        let Walk { has_changed: has_simplified, has_removed_edge, wants_another_walk, .. } = walk;
        function.resolve_aliases();
        let has_threaded = threading::apply(work);
        if has_removed_edge && !has_threaded {
            work.body.function.remove_dead_edges(work.analyses);
        }
        if has_simplified || has_threaded {
            has_changed = true;
            work.buffers.liveness.sweep(work.oracle, &mut work.body.function);
        }
        if !(wants_another_walk || has_threaded) {
            break;
        }
    }
    Ok(has_changed)
}

impl Walk<'_, '_> {
    fn visit_blocks(&mut self) {
        let state = &mut *self.state;
        state.table.reset(self.function.value_count());
        state.facts.reset(self.function.value_count());
        state.is_reached.clear();
        state.is_reached.resize(self.function.block_count(), false);
        state.is_reached[Block::ENTRY.index()] = true;
        state.homes.clear();
        state.homes.resize(self.function.value_count(), Block::NONE);
        self.dominators.preorder(self.cfg, &mut state.preorder);
        for place in 0..self.state.preorder.len() {
            self.block = self.state.preorder[place];
            if self.enter_block() {
                self.visit_block();
            }
        }
        self.fold_loop_phis();
    }

    fn visit_block(&mut self) {
        let mut insts = std::mem::take(&mut self.function[self.block]);
        let terminator = insts.pop().expect("every block ends in a terminator");
        self.terminator = terminator;
        let phi_count = insts.iter().take_while(|&&value| self.function[value].op == Op::PHI).count();
        self.visit_phis(&insts[..phi_count]);
        for &value in &insts[phi_count..] {
            self.origin = self.function[value].origin;
            self.refine_args(value);
            let simplest = self.move_into_phi(value).unwrap_or_else(|| self.simplify(value));
            if simplest != value {
                self.replace(value, simplest);
            }
        }
        self.origin = self.function[terminator].origin;
        self.refine_args(terminator);
        self.fold_terminator(terminator);
        self.keep(terminator);
        insts.clear();
        self.function[self.block] = std::mem::replace(&mut self.state.kept, insts);
        self.leave_block(terminator);
    }

    /// `new` is [`Value::NONE`] if the instruction is dropped, or its results have been replaced one by one.
    fn replace(&mut self, old: Value, new: Value) {
        self.has_changed = true;
        if new == Value::NONE {
            return;
        }
        if let Some(&moved) = self.uses.get(old.index()) {
            self.uses.resize(self.uses.len().max(new.index() + 1), 0);
            self.uses[new.index()] += moved;
        }
        self.function.replace(old, new);
    }

    #[inline]
    fn keep(&mut self, value: Value) {
        self.state.kept.push(value);
        let homes = &mut self.state.homes;
        if homes.len() <= value.index() {
            homes.resize(self.function.value_count(), Block::NONE);
        }
        homes[value.index()] = self.block;
    }

    /// Whether a value has been defined on every path to the start of `block`.
    fn is_defined_above(&self, value: Value, block: Block) -> bool {
        let producer = self.function.producer(value);
        let home = self.state.homes.get(producer.index()).copied().unwrap_or(Block::NONE);
        self.function[producer].op.is_unplaced()
            || (home != Block::NONE && home != block && self.dominators.dominates(home, block))
    }

    /// Gives a value for an operation, which is new only if no simpler or earlier one will do.
    fn emit(&mut self, op: Op, flags: Flags, ty: Ty, args: &[Value]) -> Value {
        let value = self.function.make(Inst::new(op, ty).with_flags(flags).with_origin(self.origin), args);
        self.depth += 1;
        let simplest = self.simplify(value);
        self.depth -= 1;
        simplest
    }

    fn op(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        self.emit(op, Flags::empty(), ty, args)
    }

    /// Gives the instruction itself, which has then been kept, or what [`replace`](Self::replace) takes.
    fn simplify(&mut self, value: Value) -> Value {
        let op = self.function[value].op;
        if op.is(Traits::READS | Traits::WRITES | Traits::MARKER) {
            let effects = self.oracle.effects(self.function, value);
            let is_computation = op != Op::ALLOCA && !op.is_marker() && (effects - Effects::CONVERGENT).is_empty();
            if !is_computation {
                return self.simplify_effect(value);
            }
        }
        if self.depth < DEEPEST && op.is_core() {
            self.put_constant_last(value);
            if let Some(constant) = fold::evaluate(self.function, self.context.types(), value) {
                return constant;
            }
        }
        let fact = self.deduce(value);
        if let Some(constant) = fact.and_then(|fact| self.as_constant(self.function[value].ty, fact)) {
            return constant;
        }
        if self.depth < DEEPEST && op.is_core() {
            let simpler = self.simplify_structure(value).or_else(|| lowerdeck_rewrites::rewrite(self, value));
            if let Some(simpler) = simpler {
                return simpler;
            }
        }
        if let Some(earlier) = self.merge_with_earlier(value) {
            return earlier;
        }
        if let Some(fact) = fact {
            self.state.facts.define(value, fact);
        }
        self.keep(value);
        value
    }

    fn simplify_structure(&mut self, value: Value) -> Option<Value> {
        match self.function[value].op {
            Op::PTRADD | Op::ADDRSPACECAST | Op::PTRTOINT | Op::INTTOPTR => self.simplify_pointer(value),
            Op::SUB => self.subtract_pointers(value),
            Op::EXTRACTELEMENT | Op::BUILD => self.simplify_lanes(value),
            Op::SELECT => self.chosen_arm(value),
            op if op.is_integer_compare() => self.compare_pointers(value),
            _ => self.split_overflow(value),
        }
    }

    /// Rewrites then need only look for a constant on the right.
    #[inline]
    fn put_constant_last(&mut self, value: Value) {
        let function = &mut *self.function;
        let op = function[value].op;
        if let &[a, b] = function.args(value)
            && function[a].op.is_constant()
            && !function[b].op.is_constant()
            && let Some(swapped) = if op.is(Traits::COMMUTATIVE) { Some(op) } else { op.swapped() }
        {
            function[value].op = swapped;
            function.args_mut(value).swap(0, 1);
        }
    }

    /// If an equal instruction dominates this one, gives what [`replace`](Self::replace) takes.
    fn merge_with_earlier(&mut self, value: Value) -> Option<Value> {
        let site =
            numbering::Site { block: self.block, dominators: self.dominators, calls: self.calls, asms: self.asms };
        let earlier = self.state.table.find_or_insert(self.function, site, value)?;
        let flags = self.function[value].flags;
        // What has been deduced from a flag would not hold of an instruction without it.
        if !flags.contains(self.function[earlier].flags) && self.state.facts.rests_on_flags(earlier) {
            return None;
        }
        self.function[earlier].flags &= flags;
        for n in (1..self.function.result_count(value)).rev() {
            self.replace(value.result(n), earlier.result(n));
        }
        Some(self.refine(earlier))
    }
}
