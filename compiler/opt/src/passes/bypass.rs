//! Sends the edges into a block that only jumps straight to its target. `simplifycfg` and `layout` share this.

use lowerdeck_ir::{Analyses, Block, Cfg, Dominators, Flags, Function, Op, Value};
use rustc_hash::FxHashMap;

/// Whether the block that leads into a loop stays, as a place for what leaves the loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Preheaders {
    Keep,
    Bypass,
}

/// Says whether it bypassed any.
pub fn bypass_empty_blocks(function: &mut Function, analyses: &mut Analyses, preheaders: Preheaders) -> bool {
    let is_empty = |block: Block| {
        function[function.terminator(block)].op == Op::JUMP && function.phis(block).len() + 1 == function[block].len()
    };
    let mut empty: Vec<_> = function
        .blocks()
        .skip(1)
        .filter(|&block| is_empty(block))
        .map(|block| (function.successors(block)[0], block))
        .collect();
    if empty.is_empty() {
        return false;
    }
    let (cfg, dominators) = analyses.dominators(function);
    empty.retain(|&(target, block)| may_bypass(function, cfg, dominators, block, target, preheaders));
    empty.sort_unstable();
    let mut forward = vec![Block::NONE; function.block_count()];
    let mut is_target = vec![false; function.block_count()];
    // For each block: the last target that it has an edge to, or will have.
    let mut leads_to = vec![Block::NONE; function.block_count()];
    for group in empty.chunk_by(|a, b| a.0 == b.0) {
        let target = group[0].0;
        if forward[target.index()] != Block::NONE {
            continue;
        }
        let has_phis = !function.phis(target).is_empty();
        cfg.predecessors(target).iter().for_each(|from| leads_to[from.index()] = target);
        for &(_, block) in group {
            // A phi has one value for each predecessor, so it can't tell two edges from one block apart.
            let sources = cfg.predecessors(block);
            if is_target[block.index()] || (has_phis && sources.iter().any(|from| leads_to[from.index()] == target)) {
                continue;
            }
            sources.iter().for_each(|from| leads_to[from.index()] = target);
            forward[block.index()] = target;
            is_target[target.index()] = true;
        }
        if is_target[target.index()] {
            take_over_edges(function, cfg, target, &forward);
        }
    }
    let mut has_changed = false;
    for block in function.blocks() {
        let terminator = function.terminator(block);
        for n in 0..function.blocks_of(terminator).len() {
            let next = function.blocks_of(terminator)[n];
            if forward[next.index()] != Block::NONE {
                function.blocks_of_mut(terminator)[n] = forward[next.index()];
                let hints = function[function.terminator(next)].flags & Flags::LOOP_HINTS;
                function[terminator].flags |= hints;
                has_changed = true;
            }
        }
    }
    if has_changed {
        function.remove_dead_edges(analyses);
    }
    has_changed
}

fn may_bypass(
    function: &Function,
    cfg: &Cfg,
    dominators: &Dominators,
    block: Block,
    target: Block,
    preheaders: Preheaders,
) -> bool {
    let has_phis = !function.phis(block).is_empty();
    let sources = cfg.predecessors(block);
    if cfg.goes_back(block, target) {
        // One terminator that closed two loops could not say which its hints are for.
        let closes_a_loop = |from: Block| function.successors(from).iter().any(|&next| cfg.goes_back(from, next));
        return block != target
            && !has_phis
            && matches!(*sources, [only] if function.successors(only).len() <= 2 && !closes_a_loop(only));
    }
    if cfg.predecessors(target).iter().rev().take(1).any(|&from| cfg.goes_back(from, target)) {
        return preheaders == Preheaders::Bypass && function.phis(target).is_empty() && !has_phis;
    }
    // Its phis may be used wherever it dominates, and only its target's phis can take them over.
    !has_phis || !dominators.dominates(block, target)
}

/// Gives the target's phis an edge from each predecessor of the blocks that are bypassed.
fn take_over_edges(function: &mut Function, cfg: &Cfg, target: Block, forward: &[Block]) {
    let bypassed = || cfg.predecessors(target).iter().copied().filter(|from| forward[from.index()] == target);
    let homes: FxHashMap<Value, Block> =
        bypassed().flat_map(|block| function.phis(block).iter().map(move |&phi| (phi, block))).collect();
    for index in 0..function.phis(target).len() {
        let phi = function[target][index];
        let mut edges = Vec::new();
        for (&value, &from) in function.args(phi).iter().zip(function.blocks_of(phi)) {
            if homes.get(&value) == Some(&from) {
                edges.extend(function.blocks_of(value).iter().copied().zip(function.args(value).iter().copied()));
            } else if forward[from.index()] == target {
                edges.extend(cfg.predecessors(from).iter().map(|&source| (source, value)));
            }
        }
        function.extend_incoming(phi, edges);
    }
}
