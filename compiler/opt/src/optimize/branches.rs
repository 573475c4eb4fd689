//! Branches whose way is known, and the blocks that they leave behind.

use lowerdeck_ir::{Block, Cfg, Function, Op, Value};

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

/// Makes the terminator a jump if its operand is constant, and says so.
pub fn settle_branch(function: &mut Function, terminator: Value) -> bool {
    let key = function.args(terminator).first().and_then(|&key| function.bits(key));
    let taken = match (function[terminator].op, function.blocks_of(terminator)) {
        (Op::BRANCH, &[taken, other]) if taken == other => Some(taken),
        _ => key.and_then(|key| taken_target(function, terminator, key)),
    };
    let Some(taken) = taken else { return false };
    function[terminator].op = Op::JUMP;
    function.set_args(terminator, &[]);
    function.set_blocks(terminator, &[taken]);
    true
}

/// Also takes the edges that are gone out of phis, and brings `cfg` up to date.
pub fn drop_unreachable(function: &mut Function, cfg: &mut Cfg) {
    cfg.compute(function);
    let mut leads_to = vec![Block::NONE; function.block_count()];
    for &block in &cfg.order {
        cfg.predecessors(block).iter().for_each(|from| leads_to[from.index()] = block);
        for index in 0..function.phis(block).len() {
            function.retain_incoming(function[block][index], |from| (leads_to[from.index()] == block).then_some(from));
        }
    }
    let reachable: Vec<_> = function.blocks().filter(|&block| cfg.is_reachable(block)).collect();
    function.reorder_blocks(&reachable);
    cfg.compute(function);
}
