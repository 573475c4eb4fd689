//! Orders the blocks as a reader of the output expects: each after those that lead to it, a loop's together, and those
//! that end the program last. Inlining and copying leave them in no such order. Empty blocks go, and equal blocks that end
//! the program become one: each of Rust's bounds checks has its own.

use lowerdeck_ir::{Analyses, Block, Function, Op, Result};
use rustc_hash::FxHashMap;

use super::bypass::{Preheaders, bypass_empty_blocks};
use crate::analysis::effects::{Effects, Oracle};
use crate::work::Work;

pub fn run(work: &mut Work) -> Result<bool> {
    let function = &mut work.body.function;
    let has_merged = merge_dead_ends(function, work.analyses, work.oracle);
    let has_bypassed = bypass_empty_blocks(function, work.analyses, Preheaders::Bypass);
    let mut order = work.analyses.loops(function).2.order.clone();
    order.sort_by_key(|&block| block != Block::ENTRY && function[function.terminator(block)].op == Op::UNREACHABLE);
    if order.iter().copied().eq(function.blocks()) {
        return Ok(has_merged || has_bypassed);
    }
    function.reorder_blocks(&order);
    work.analyses.invalidate();
    Ok(true)
}

/// Only a trap or a call on constants is merged, and only where no line would be lost.
fn merge_dead_ends(function: &mut Function, analyses: &mut Analyses, oracle: Oracle) -> bool {
    let mut first_of = FxHashMap::default();
    let mut same: Vec<_> = function.blocks().collect();
    for block in function.blocks().skip(1) {
        if let [last, end] = function[block][..]
            && function[end].op == Op::UNREACHABLE
            && (function[last].op == Op::TRAP || oracle.summary(function, last).is_some())
            && !oracle.effects(function, last).contains(Effects::CONVERGENT)
            && function.args(last).iter().all(|&arg| function[arg].op.is_constant() || function[arg].op == Op::GLOBAL)
        {
            same[block.index()] =
                *first_of.entry((function.args(last), function[last].origin.location)).or_insert(block);
        }
    }
    if same.iter().copied().eq(function.blocks()) {
        return false;
    }
    for block in function.blocks() {
        function.blocks_of_mut(function.terminator(block)).iter_mut().for_each(|target| *target = same[target.index()]);
    }
    function.remove_dead_edges(analyses);
    true
}
