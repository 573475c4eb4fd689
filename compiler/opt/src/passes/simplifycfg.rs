//! Simplifies the control-flow graph.
//!
//! - A block that is its only predecessor's only successor joins it.
//! - A branch round a few cheap instructions becomes a select, and two branches to one block become one.
//! - A branch to `unreachable` becomes a jump.
//! - A block that only jumps is bypassed. A loop's preheader, and the block where its latches meet, are kept.
//!
//! Only instructions that may be speculated move, so no convergent one ever does. It leaves new selects for `simplify`.
//!
//! ```text
//! b0: branch %c, b1, b2
//! b1: %x = add %a, 1; jump b2           =>    b0: %x = add %a, 1
//! b2: %v = phi [%x, b1], [%a, b0]                 %v = select %c, %x, %a
//! ```

use lowerdeck_ir::{Block, Cfg, Flags, Function, Inst, Op, Result, Ty, Value};

use super::bypass::{Preheaders, bypass_empty_blocks};
use crate::analysis::cost;
use crate::analysis::effects::Oracle;
use crate::manager::Change;
use crate::work::Work;

/// Each round converts one more level of nested branches.
const ROUNDS: usize = 8;
/// The arms of a branch may cost this much together, and still both run.
const LARGEST_ARMS: usize = 4;
/// An arm may have so many instructions, free ones included.
const LONGEST_ARM: usize = 16;
const MOST_SELECTS: usize = 4;
/// The second of two tests may cost this much, and still run when the first has decided.
const LARGEST_SECOND_TEST: usize = 2;
/// Editing a phi costs as much as it is long.
const MOST_PREDECESSORS: u32 = 32;

struct Simplifier<'f, 'o, 's> {
    oracle: Oracle<'o, 's>,
    function: &'f mut Function,
    /// How many distinct predecessors each block has. One that is gone has none.
    predecessor_counts: Vec<u32>,
    is_header: Vec<bool>,
    /// For a header: whether its loop is yet to be rotated.
    tests_at_top: Vec<bool>,
    /// The block that each has joined, or itself. Phis learn of it only when they are looked at.
    merged_into: Vec<Block>,
    /// Whether a phi has come to stand in one block with a branch, which `simplify` may then thread.
    has_met_phis: bool,
}

pub fn run(work: &mut Work) -> Result<bool> {
    let value_count = work.body.function.value_count();
    let mut has_changed = false;
    let mut has_met_phis = false;
    for _ in 0..ROUNDS {
        let function = &mut work.body.function;
        let cfg = work.analyses.cfg(function);
        drop_stray_hints(function, cfg);
        let mut simplifier = Simplifier {
            oracle: work.oracle,
            predecessor_counts: function.blocks().map(|block| cfg.predecessors(block).len() as u32).collect(),
            is_header: function.blocks().map(|block| latches(cfg, block).next().is_some()).collect(),
            tests_at_top: function
                .blocks()
                .map(|block| latches(cfg, block).any(|latch| function.successors(latch).len() == 1))
                .collect(),
            merged_into: function.blocks().collect(),
            has_met_phis: false,
            function,
        };
        let mut has_merged = false;
        for &block in &cfg.order {
            while (block == Block::ENTRY || simplifier.predecessor_counts[block.index()] > 0)
                && simplifier.simplify_end(block)
            {
                has_merged = true;
            }
        }
        has_met_phis |= simplifier.has_met_phis;
        if has_merged {
            simplifier.function.blocks().for_each(|block| simplifier.update_phis(block));
            function.resolve_aliases();
            function.remove_dead_edges(work.analyses);
        }
        let has_bypassed = function.block_count() > 1 && bypass_empty_blocks(function, work.analyses, Preheaders::Keep);
        has_changed |= has_merged || has_bypassed;
        if !(has_merged || has_bypassed) || function.block_count() == 1 {
            break;
        }
    }
    if has_changed && !has_met_phis && work.body.function.value_count() == value_count {
        work.progress.change = Change::Cosmetic;
    }
    Ok(has_changed)
}

fn latches(cfg: &Cfg, header: Block) -> impl Iterator<Item = Block> {
    cfg.predecessors(header).iter().copied().filter(move |&from| cfg.goes_back(from, header))
}

/// A hint outlives a loop that has folded away. Merging blocks would hand it on to the loop around.
fn drop_stray_hints(function: &mut Function, cfg: &Cfg) {
    for &block in &cfg.order {
        let terminator = function.terminator(block);
        if function[terminator].flags.intersects(Flags::LOOP_HINTS)
            && !function.successors(block).iter().any(|&next| cfg.goes_back(block, next))
        {
            function[terminator].flags -= Flags::LOOP_HINTS;
        }
    }
}

impl Simplifier<'_, '_, '_> {
    fn update_phis(&mut self, block: Block) {
        self.function.rename_predecessors(block, |from| Some(final_block(&self.merged_into, from)));
    }

    /// Says whether it changed how the block ends.
    fn simplify_end(&mut self, block: Block) -> bool {
        let terminator = self.function.terminator(block);
        match (self.function[terminator].op, self.function.blocks_of(terminator)) {
            (Op::JUMP, &[next]) if self.predecessor_counts[next.index()] == 1 && next != block => {
                // Edges that have been removed in this round are still listed.
                self.function
                    .rename_predecessors(next, |from| (final_block(&self.merged_into, from) == block).then_some(block));
                self.function.merge_into(block, next);
                self.has_met_phis |= self.function[self.function[block][0]].op == Op::PHI
                    && self.function.successors(block).len() > 1
                    && !self.is_header[block.index()];
                self.merged_into[next.index()] = block;
                self.predecessor_counts[next.index()] = 0;
                true
            }
            (Op::BRANCH, &[taken, other]) if taken == other => {
                self.function.set_terminator(terminator, Op::JUMP, &[], &[taken]);
                true
            }
            (Op::BRANCH, &[taken, other]) => {
                self.avoid_dead_end(block, [taken, other])
                    || self.convert_to_selects(block, [taken, other])
                    || self.join_tests(block, [taken, other], 0)
                    || self.join_tests(block, [taken, other], 1)
            }
            _ => false,
        }
    }

    fn avoid_dead_end(&mut self, block: Block, targets: [Block; 2]) -> bool {
        let function = &mut *self.function;
        let is_dead_end = |target: &Block| {
            let first = function[*target]
                .iter()
                .find(|&&value| function[value].op != Op::PHI && !function[value].op.is_marker());
            first.is_some_and(|&first| function[first].op == Op::UNREACHABLE)
        };
        let Some(dead) = targets.iter().position(is_dead_end) else { return false };
        let branch = function.terminator(block);
        let args = [function.arg(branch, 0), function.constant(Ty::I1, (dead == 1).into())];
        function.insert_at_end(block, Inst::assume(Op::EQ).with_origin(function[branch].origin), &args);
        function.set_terminator(branch, Op::JUMP, &[], &[targets[1 - dead]]);
        self.predecessor_counts[targets[dead].index()] -= 1;
        true
    }

    /// What it costs to run a block's instructions where they would not have run, if that may be done at all.
    fn speculation_cost(&self, arm: Block) -> Option<usize> {
        let function = &*self.function;
        let (_, insts) = function[arm].split_last().filter(|_| self.predecessor_counts[arm.index()] == 1)?;
        let is_movable = |&value: &Value| {
            function[value].op == Op::ASSUME
                || (self.oracle.is_speculatable(function, value) && cost::is_cheap(function, value))
        };
        (insts.len() <= LONGEST_ARM && insts.iter().all(is_movable))
            .then(|| insts.iter().map(|&value| cost::of(function, value)).sum())
    }

    /// Moves all of an arm but its assumptions and its terminator to the end of `block`, and leaves the arm dead.
    fn speculate(&mut self, arm: Block, block: Block) {
        let function = &mut *self.function;
        let mut insts = std::mem::take(&mut function[arm]);
        function[arm].extend(insts.pop());
        insts.retain(|&value| !function[value].op.is_marker());
        let last = function[block].len() - 1;
        function[block].splice(last..last, insts);
        let hints = function[function.terminator(arm)].flags & Flags::LOOP_HINTS;
        let branch = function.terminator(block);
        function[branch].flags |= hints;
        self.predecessor_counts[arm.index()] = 0;
    }

    /// The phis of `join` that differ between two of its predecessors.
    fn differing_phis(&mut self, join: Block, sources: [Block; 2]) -> Option<Vec<(Value, [Value; 2])>> {
        if self.predecessor_counts[join.index()] > MOST_PREDECESSORS {
            return None;
        }
        self.update_phis(join);
        let function = &*self.function;
        let mut differing = Vec::new();
        for &phi in function.phis(join) {
            let values = [
                function.resolve(function.incoming(phi, sources[0])?),
                function.resolve(function.incoming(phi, sources[1])?),
            ];
            if values[0] != values[1] {
                differing.push((phi, values));
            }
        }
        Some(differing)
    }

    /// Makes the edges from `sources` to `join` one edge from `block`, on which the condition chooses between their values.
    fn unite_edges(
        &mut self,
        block: Block,
        sources: [Block; 2],
        join: Block,
        condition: Value,
        differing: Vec<(Value, [Value; 2])>,
    ) {
        let function = &mut *self.function;
        for (phi, [a, b]) in differing {
            let select =
                Inst::new(Op::SELECT, function[phi].ty).with_origin(function[function.terminator(block)].origin);
            let chosen = function.insert_at_end(block, select, &[condition, a, b]);
            let place = function.blocks_of(phi).iter().position(|&from| from == sources[0]).unwrap_or(0);
            function.args_mut(phi)[place] = chosen;
        }
        function.rename_predecessors(join, |from| {
            if from == sources[0] { Some(block) } else { (from != sources[1]).then_some(from) }
        });
        self.predecessor_counts[join.index()] -= 1;
    }

    fn convert_to_selects(&mut self, block: Block, targets: [Block; 2]) -> bool {
        let end_of = |arm: Block| match (self.function[self.function.terminator(arm)].op, self.function.successors(arm))
        {
            (Op::JUMP, &[next]) => self.speculation_cost(arm).map(|cost| (next, cost)),
            _ => None,
        };
        let (join, sources, cost) = match targets.map(end_of) {
            [Some((a, first)), Some((b, second))] if a == b => (a, targets, first + second),
            [Some((join, cost)), _] if join == targets[1] => (join, [targets[0], block], cost),
            [_, Some((join, cost))] if join == targets[0] => (join, [block, targets[1]], cost),
            _ => return false,
        };
        let Some(differing) = (cost <= LARGEST_ARMS).then(|| self.differing_phis(join, sources)).flatten() else {
            return false;
        };
        if differing.len() > MOST_SELECTS || differing.iter().any(|&(phi, _)| self.function[phi].ty.bits() > u64::BITS)
        {
            return false;
        }
        for arm in sources.into_iter().filter(|&source| source != block) {
            self.speculate(arm, block);
        }
        let branch = self.function.terminator(block);
        self.unite_edges(block, sources, join, self.function.arg(branch, 0), differing);
        self.function.set_terminator(branch, Op::JUMP, &[], &[join]);
        true
    }

    /// Joins a branch with the one in its target number `side`, if both may lead to its other target.
    fn join_tests(&mut self, block: Block, targets: [Block; 2], side: usize) -> bool {
        let (second, common) = (targets[side], targets[1 - side]);
        let second_branch = self.function.terminator(second);
        let (Op::BRANCH, &[taken, other]) = (self.function[second_branch].op, self.function.blocks_of(second_branch))
        else {
            return false;
        };
        let onward = if taken == common { other } else { taken };
        // A loop's own test is left alone, so that the loop can still be rotated and counted.
        let is_of_loop =
            self.tests_at_top[block.index()] || [common, onward].iter().any(|it| self.is_header[it.index()]);
        if (taken == common) == (other == common)
            || is_of_loop
            || self.speculation_cost(second).is_none_or(|cost| cost > LARGEST_SECOND_TEST)
        {
            return false;
        }
        let mut sources = [block; 2];
        sources[side] = second;
        let Some(differing) = self.differing_phis(common, sources).filter(|phis| phis.len() <= 1) else { return false };
        self.speculate(second, block);
        let branch = self.function.terminator(block);
        let first_test = self.function.arg(branch, 0);
        self.unite_edges(block, sources, common, first_test, differing);
        let function = &mut *self.function;
        let mut args = [first_test, function.constant(Ty::I1, (taken == common).into()), Value::NONE];
        args[2] = args[1];
        args[1 + side] = function.arg(second_branch, 0);
        let test =
            function.insert_at_end(block, Inst::new(Op::SELECT, Ty::I1).with_origin(function[branch].origin), &args);
        function.set_terminator(branch, Op::BRANCH, &[test], &[taken, other]);
        self.merged_into[second.index()] = block;
        true
    }
}

/// Blocks are visited in reverse postorder, so one that has taken others in is seldom taken in itself.
fn final_block(merged_into: &[Block], mut block: Block) -> Block {
    while merged_into[block.index()] != block {
        block = merged_into[block.index()];
    }
    block
}
