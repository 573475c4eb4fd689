//! Gives each loop a preheader: the one block outside it that leads to its header, and leads nowhere else. A loop
//! with several ways round also gets one latch for all of them. The loop passes share this.

use lowerdeck_ir::{Analyses, Block, Cfg, Flags, Function, Loop, Loops};

/// Redirecting an edge costs as much as its source has successors, so loops behind a larger `switch` get none.
const MOST_SUCCESSORS: usize = 1 << 10;

pub fn preheader(function: &Function, cfg: &Cfg, loops: &Loops, natural: &Loop) -> Option<Block> {
    let mut outside = cfg.predecessors(natural.header).iter().filter(|&&from| !loops.contains(natural, from));
    let &only = outside.next()?;
    (outside.next().is_none() && function.successors(only).len() == 1).then_some(only)
}

/// Says whether it added any.
pub fn add_preheaders(function: &mut Function, analyses: &mut Analyses) -> bool {
    let (cfg, _, loops) = analyses.loops(function);
    let mut has_changed = false;
    for natural in &loops.all {
        let is_outside = |from: Block| !loops.contains(natural, from);
        let sources: Vec<_> =
            cfg.predecessors(natural.header).iter().copied().filter(|&from| is_outside(from)).collect();
        let is_affordable = sources.iter().all(|&from| function.successors(from).len() <= MOST_SUCCESSORS);
        if is_affordable && preheader(function, cfg, loops, natural).is_none() {
            function.split_predecessors(natural.header, &sources, is_outside);
            has_changed = true;
        }
        let latches: Vec<_> =
            cfg.predecessors(natural.header).iter().copied().filter(|&from| !is_outside(from)).collect();
        if latches.len() > 1 && latches.iter().all(|&from| function.successors(from).len() <= MOST_SUCCESSORS) {
            let latch = function.split_predecessors(natural.header, &latches, |from| !is_outside(from));
            let hints =
                latches.iter().fold(Flags::empty(), |all, &from| all | function[function.terminator(from)].flags);
            let jump = function.terminator(latch);
            function[jump].flags = hints & Flags::LOOP_HINTS;
            has_changed = true;
        }
    }
    if has_changed {
        analyses.invalidate();
    }
    has_changed
}
