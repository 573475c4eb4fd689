//! Makes a loop go round when its test is true. ptxas unrolls that shape, wherever the exit lies; a loop that goes
//! round on a false test it unrolls only by luck of the layout.

use lowerdeck_ir::{Block, Cfg, Function, Inst, Op};

const OPPOSITES: [[Op; 2]; 5] =
    [[Op::EQ, Op::NE], [Op::ULT, Op::UGE], [Op::ULE, Op::UGT], [Op::SLT, Op::SGE], [Op::SLE, Op::SGT]];

pub fn turn_latches(function: &mut Function, cfg: &Cfg) {
    for &block in &cfg.order {
        let (branch, goes_back) = (function.terminator(block), |target: Block| cfg.rank(target) <= cfg.rank(block));
        if function[branch].op == Op::BRANCH
            && let &[taken, other] = function.blocks_of(branch)
            && goes_back(other)
            && !goes_back(taken)
            && let test = function.arg(branch, 0)
            && let Some(op) = opposite(function[test].op)
        {
            let operands = [function.arg(test, 0), function.arg(test, 1)];
            let turned = function.make(Inst { op, ..function[test] }, &operands);
            let last = function[block].len() - 1;
            function[block].insert(last, turned);
            function.args_mut(branch)[0] = turned;
            function.blocks_of_mut(branch).swap(0, 1);
        }
    }
}

fn opposite(op: Op) -> Option<Op> {
    OPPOSITES.iter().find(|pair| pair.contains(&op)).map(|pair| pair[usize::from(pair[0] == op)])
}
