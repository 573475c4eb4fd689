//! The order of a function's blocks under DWARF.
//!
//! ptxas moves a block behind all that lead to it, and takes the block's labels along. A range between two labels would
//! then hold other code than was meant. So the blocks are given such an order beforehand, as near to their own as can be.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use lowerdeck_ir::{Analyses, Block, Function};

pub fn order_blocks(function: &mut Function, analyses: &mut Analyses) {
    let cfg = analyses.cfg(function);
    let successors = |block: Block| {
        let all = function.blocks_of(function.terminator(block)).iter().copied();
        all.filter(move |&next| !cfg.goes_back(block, next))
    };
    let mut waiting = vec![0_u32; function.block_count()];
    for next in cfg.order.iter().flat_map(|&block| successors(block)) {
        waiting[next.index()] += 1;
    }
    let mut ready = BinaryHeap::from([Reverse(Block::ENTRY)]);
    let mut order = Vec::new();
    while let Some(Reverse(block)) = ready.pop() {
        order.push(block);
        for next in successors(block) {
            waiting[next.index()] -= 1;
            if waiting[next.index()] == 0 {
                ready.push(Reverse(next));
            }
        }
    }
    function.reorder_blocks(&order);
    analyses.invalidate();
}
