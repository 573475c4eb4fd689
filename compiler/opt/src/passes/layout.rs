//! Orders the blocks as a reader of the output expects: each after those that lead to it, a loop's together, and those
//! that end the program last. Inlining and copying leave them in no such order. Empty blocks go.
//!
//! Blocks that trap stay apart, even if they are equal. With one shared by distant branches, ptxas may not find where
//! threads meet again.

use lowerdeck_ir::{Block, Op, Result};

use super::bypass::{Preheaders, bypass_empty_blocks};
use crate::work::Work;

pub fn run(work: &mut Work) -> Result<bool> {
    let function = &mut work.body.function;
    let has_bypassed = bypass_empty_blocks(function, work.analyses, Preheaders::Bypass);
    let mut order = work.analyses.loops(function).2.order.clone();
    order.sort_by_key(|&block| block != Block::ENTRY && function[function.terminator(block)].op == Op::UNREACHABLE);
    if order.iter().copied().eq(function.blocks()) {
        return Ok(has_bypassed);
    }
    function.reorder_blocks(&order);
    work.analyses.invalidate();
    Ok(true)
}
