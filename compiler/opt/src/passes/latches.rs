//! Gives each loop the shape that ptxas handles well.
//!
//! - It has one way round. With two, ptxas may drop the whole loop when it finds that one of them is never taken.
//! - From level 1 on, it goes round when its test is true. ptxas unrolls that shape, wherever the exit lies; a loop that
//!   goes round on a false test it unrolls only by luck of the layout.
//!
//! ```text
//! branch (eq %i, %n), exit, header     =>     branch (ne %i, %n), header, exit
//! ```

use lowerdeck_ir::{Cfg, Function, Op, Result};

use super::preheaders::join_latches;
use crate::work::Work;

pub fn run(work: &mut Work) -> Result<bool> {
    let function = &mut work.body.function;
    let (cfg, _, loops) = work.analyses.loops(function);
    let mut has_changed = false;
    for natural in &loops.all {
        has_changed |= join_latches(function, cfg, loops, natural);
    }
    if has_changed {
        work.analyses.invalidate();
    }
    if work.level >= 1 {
        has_changed |= invert_tests(function, work.analyses.cfg(function));
    }
    Ok(has_changed)
}

fn invert_tests(function: &mut Function, cfg: &Cfg) -> bool {
    let mut has_changed = false;
    for &block in &cfg.order {
        let branch = function.terminator(block);
        if function[branch].op == Op::BRANCH
            && let &[taken, other] = function.blocks_of(branch)
            && cfg.goes_back(block, other)
            && !cfg.goes_back(block, taken)
            && let test = function.arg(branch, 0)
            && let Some(op) = function[test].op.negated().filter(|op| op.is_integer_compare())
        {
            let operands = [function.arg(test, 0), function.arg(test, 1)];
            let mut inverted = function[test];
            inverted.op = op;
            function.args_mut(branch)[0] = function.insert_at_end(block, inverted, &operands);
            function.blocks_of_mut(branch).swap(0, 1);
            has_changed = true;
        }
    }
    has_changed
}
