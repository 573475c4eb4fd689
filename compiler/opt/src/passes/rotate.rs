//! Loop rotation: a loop that tests at its top gets a copy of that test in front of it, and then tests at its bottom.
//!
//! Each trip saves a jump. The body is also sure to run once the loop is entered, which `licm` needs. A header that has
//! a convergent instruction is not copied.
//!
//! It leaves phis with one operand, and blocks to merge.
//!
//! ```text
//! while (i < n) { body }     =>     if (i < n) do { body } while (i < n)
//! ```

use lowerdeck_ir::{Block, Cfg, Flags, Function, Loop, Loops, Op, Result, Value};

use super::preheaders::{add_preheaders, preheader};
use crate::analysis::cost;
use crate::analysis::effects::{Effects, Oracle};
use crate::manager::Change;
use crate::ssa::Repair;
use crate::work::Work;

/// A header may cost this much and still be copied.
const LARGEST_HEADER: usize = 16;

pub fn run(work: &mut Work) -> Result<bool> {
    if work.progress.was_optimized {
        return Ok(false);
    }
    let function = &mut work.body.function;
    let has_changed = add_preheaders(function, work.analyses);
    let (cfg, _, loops) = work.analyses.loops(function);
    let is_wanted = |natural: &&Loop| should_rotate(work.oracle, function, cfg, loops, natural);
    let with_preheader = |natural: &Loop| Some((*natural, preheader(function, cfg, loops, natural)?));
    let chosen: Vec<_> = loops.all.iter().filter(is_wanted).filter_map(with_preheader).collect();
    if chosen.is_empty() {
        if has_changed {
            work.progress.change = Change::Cosmetic;
        }
        return Ok(has_changed);
    }
    let cloner = &mut work.buffers.cloner;
    let mut repair = Repair::default();
    for (natural, entering) in chosen {
        let header = natural.header;
        cloner.clone_blocks(function, &[header]);
        let copy = cloner.copy_of_block(header);
        function.rename_predecessors(copy, |from| (from == entering).then_some(from));
        function.redirect(entering, header, copy);
        for next in function.successors(header).to_vec() {
            for index in 0..function.phis(next).len() {
                let phi = function[next][index];
                let incoming = function.incoming(phi, header).map(|value| (copy, cloner.copy_of(value)));
                function.extend_incoming(phi, incoming);
            }
        }
        repair.note_copy(function, cloner, header, |_| true);
        // The old header now closes the loop.
        for &latch in cfg.predecessors(header).iter().filter(|&&from| from != entering) {
            let (old, new) = (function.terminator(latch), function.terminator(header));
            let hints = function[old].flags & Flags::LOOP_HINTS;
            if function[old].op == Op::JUMP {
                function[old].flags -= hints;
            }
            function[new].flags |= hints;
        }
    }
    repair.finish(function, work.analyses, &mut work.buffers.ssa, work.context.types());
    Ok(true)
}

fn should_rotate(oracle: Oracle, function: &Function, cfg: &Cfg, loops: &Loops, natural: &Loop) -> bool {
    let header = natural.header;
    let may_leave = |block: Block| function.successors(block).iter().any(|&next| !loops.contains(natural, next));
    let may_be_copied = |&value: &Value| {
        function[value].op != Op::ALLOCA && !oracle.effects(function, value).contains(Effects::CONVERGENT)
    };
    function[function.terminator(header)].op == Op::BRANCH
        && may_leave(header)
        && !cfg.predecessors(header).iter().any(|&from| loops.contains(natural, from) && may_leave(from))
        && cost::size(function, [header].into_iter()) <= LARGEST_HEADER
        && function[header].iter().all(may_be_copied)
}
