//! Sparse conditional constant propagation (SCCP), after Wegman and Zadeck.
//!
//! Each value is taken to be constant, and each block to be unreachable, until the opposite is shown. So it finds
//! constants that go round loops, and dead code behind any number of dependent branches.
//!
//! Blocks are visited in reverse postorder. Only a value that is still constant can change again, so only such values
//! get lists of their users, and most instructions are visited once.
//!
//! It leaves constants in place of what it proved, and jumps in place of decided branches.
//!
//! ```text
//! b1: %on = phi [0, b0], [%still, b1]        b1: jump b2
//!     %still = and %on, %x              =>
//!     branch %still, b1, b2
//! ```

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use lowerdeck_ir::{Block, Cfg, Function, KnownBits, Op, Result, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::work::Work;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unvisited,
    Constant(u64),
    Varying,
}

/// The edges out of a block that may be taken.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exits {
    None,
    Only(Block),
    All,
}

struct Solver<'f> {
    function: &'f Function,
    cfg: &'f Cfg,
    states: Vec<State>,
    exits: Vec<Exits>,
    is_reached: Vec<bool>,
    /// The instructions that read each value while it was constant.
    users: FxHashMap<Value, Vec<(Value, Block)>>,
    /// The ranks of the blocks that have been reached and not visited.
    new_blocks: BinaryHeap<Reverse<u32>>,
    /// The instructions to visit again.
    stale: Vec<(Value, Block)>,
    /// A phi costs as much as it has edges, so it waits until all else is done, and is listed once.
    stale_phis: Vec<(Value, Block)>,
    waiting_phis: FxHashSet<Value>,
}

pub fn run(work: &mut Work) -> Result<bool> {
    let function = &mut work.body.function;
    // Straight code has no branch to decide, and the legalizer folds its constants.
    if function.block_count() == 1 && !work.progress.asks_compiler {
        return Ok(false);
    }
    let cfg = work.analyses.cfg(function);
    let mut solver = Solver {
        function,
        cfg,
        states: vec![State::Unvisited; function.value_count()],
        exits: vec![Exits::None; function.block_count()],
        is_reached: vec![false; function.block_count()],
        users: FxHashMap::default(),
        new_blocks: BinaryHeap::new(),
        stale: Vec::new(),
        stale_phis: Vec::new(),
        waiting_phis: FxHashSet::default(),
    };
    solver.solve();
    let Solver { states, .. } = solver;
    let mut has_changed = false;
    for (value, state) in (0..).map(Value).zip(states) {
        if let State::Constant(bits) = state {
            let constant = function.constant(function[value].ty, bits);
            function.replace(value, constant);
            has_changed = true;
        }
    }
    function.resolve_aliases();
    let mut has_decided = false;
    for block in function.blocks() {
        let terminator = function.terminator(block);
        let key = function.args(terminator).first().and_then(|&key| function.bits(key));
        if let Some(taken) = key.and_then(|key| taken_target(function, terminator, key)) {
            function.set_terminator(terminator, Op::JUMP, &[], &[taken]);
            has_decided = true;
        }
    }
    if has_decided {
        function.remove_dead_edges(work.analyses);
    }
    Ok(has_changed || has_decided)
}

/// Where a `BRANCH` or a `SWITCH` goes when its operand is `key`.
pub fn taken_target(function: &Function, terminator: Value, key: u64) -> Option<Block> {
    let args = function.args(terminator);
    let place = match function[terminator].op {
        Op::BRANCH => usize::from(key == 0),
        Op::SWITCH => (1..args.len()).find(|&n| function.bits(args[n]) == Some(key)).unwrap_or(0),
        _ => return None,
    };
    Some(function.blocks_of(terminator)[place])
}

impl Solver<'_> {
    fn solve(&mut self) {
        self.reach(Block::ENTRY);
        loop {
            if let Some((inst, block)) = self.stale.pop() {
                self.visit(inst, block);
            } else if let Some(Reverse(rank)) = self.new_blocks.pop() {
                let block = self.cfg.order[rank as usize];
                for &inst in &self.function[block] {
                    self.visit(inst, block);
                }
            } else if let Some((phi, block)) = self.stale_phis.pop() {
                self.waiting_phis.remove(&phi);
                self.visit(phi, block);
            } else {
                return;
            }
        }
    }

    /// Notes one more edge into `block`.
    fn reach(&mut self, block: Block) {
        if !std::mem::replace(&mut self.is_reached[block.index()], true) {
            self.new_blocks.push(Reverse(self.cfg.rank(block)));
            return;
        }
        for &phi in self.function.phis(block) {
            if let State::Constant(_) = self.states[phi.index()] {
                self.revisit(phi, block);
            }
        }
    }

    fn revisit(&mut self, inst: Value, block: Block) {
        if self.function[inst].op != Op::PHI {
            self.stale.push((inst, block));
        } else if self.waiting_phis.insert(inst) {
            self.stale_phis.push((inst, block));
        }
    }

    #[inline]
    fn constant(&self, value: Value) -> Option<u64> {
        match self.states[value.index()] {
            State::Constant(bits) => Some(bits),
            _ => self.function.bits(value),
        }
    }

    #[inline]
    fn visit(&mut self, inst: Value, block: Block) {
        let function = self.function;
        let old = self.states[inst.index()];
        if old == State::Varying {
            return;
        }
        let op = function[inst].op;
        if op.is_terminator() {
            return self.visit_terminator(inst, block);
        }
        let found = if op == Op::PHI { self.merge(inst, block) } else { self.evaluate(inst) };
        let new = match (old, found) {
            (State::Unvisited, Some(bits)) => State::Constant(bits),
            (State::Constant(bits), Some(same)) if bits == same => old,
            _ => State::Varying,
        };
        self.states[inst.index()] = new;
        if new != State::Varying {
            self.watch_operands(inst, block);
        } else if old != State::Unvisited {
            for (user, block) in self.users.remove(&inst).unwrap_or_default() {
                self.revisit(user, block);
            }
        }
    }

    fn watch_operands(&mut self, inst: Value, block: Block) {
        for &arg in self.function.args(inst) {
            if let State::Constant(_) = self.states[arg.index()] {
                self.users.entry(arg).or_default().push((inst, block));
            }
        }
    }

    fn visit_terminator(&mut self, terminator: Value, block: Block) {
        let function = self.function;
        let key = function.args(terminator).first().and_then(|&key| self.constant(key));
        match key.and_then(|key| taken_target(function, terminator, key)) {
            Some(target) => {
                self.exits[block.index()] = Exits::Only(target);
                self.watch_operands(terminator, block);
                self.reach(target);
            }
            None => {
                self.exits[block.index()] = Exits::All;
                self.states[terminator.index()] = State::Varying;
                for &target in function.blocks_of(terminator) {
                    self.reach(target);
                }
            }
        }
    }

    /// The one constant that a phi gets on the edges that may be taken.
    fn merge(&self, phi: Value, block: Block) -> Option<u64> {
        let mut common = None;
        for (&value, from) in self.function.args(phi).iter().zip(self.function.blocks_of(phi)) {
            let exits = self.exits[from.index()];
            if (exits == Exits::All || exits == Exits::Only(block)) && self.function[value].op != Op::UNDEF {
                let bits = self.constant(value)?;
                if *common.get_or_insert(bits) != bits {
                    return None;
                }
            }
        }
        common
    }

    #[inline]
    fn evaluate(&self, value: Value) -> Option<u64> {
        let function = self.function;
        let inst = &function[value];
        match (inst.op, function.args(value)) {
            (Op::SELECT, &[condition, a, b]) => match self.constant(condition) {
                Some(taken) => self.constant(if taken != 0 { a } else { b }),
                None => self.constant(a).filter(|&bits| self.constant(b) == Some(bits)),
            },
            (Op::FREEZE, &[a]) => self.constant(a),
            (op, &[a]) => {
                let bits = op.evaluate_cast(function[a].ty, self.constant(a)?)?;
                inst.ty.word_bits().map(|_| bits & inst.ty.mask())
            }
            (op, &[a, b]) => {
                let ty = function[a].ty;
                match (self.constant(a), self.constant(b)) {
                    (None, None) => None,
                    (Some(a), Some(b)) => op.evaluate(ty, a, b),
                    (a, b) => {
                        ty.word_bits().and(inst.ty.word_bits())?;
                        let known = |bits: Option<u64>| bits.map_or(KnownBits::unknown(ty), KnownBits::exactly);
                        KnownBits::after_binary(op, ty, known(a), known(b)).constant()
                    }
                }
            }
            _ => None,
        }
    }
}
