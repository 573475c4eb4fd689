//! Makes a loop go round when its test is true. ptxas unrolls that shape, wherever the exit lies; a loop that goes
//! round on a false test it unrolls only by luck of the layout.
//!
//! ```text
//! branch (eq %i, %n), exit, header     =>     branch (ne %i, %n), header, exit
//! ```

use lowerdeck_ir::{Op, Result};

use crate::work::Work;

pub fn run(work: &mut Work) -> Result<bool> {
    let function = &mut work.body.function;
    let cfg = work.analyses.cfg(function);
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
    Ok(has_changed)
}
