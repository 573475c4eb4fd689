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
        has_changed |= join_latches(function, cfg, loops, natural);
    }
    if has_changed {
        analyses.invalidate();
    }
    has_changed
}

/// Makes all of a loop's ways round pass through one new block, if there are several. The analyses are then stale.
pub fn join_latches(function: &mut Function, cfg: &Cfg, loops: &Loops, natural: &Loop) -> bool {
    let is_inside = |from: Block| loops.contains(natural, from);
    let latches: Vec<_> = cfg.predecessors(natural.header).iter().copied().filter(|&from| is_inside(from)).collect();
    if latches.iter().any(|&from| function.successors(from).len() > MOST_SUCCESSORS) {
        return false;
    }
    let edges = latches.iter().flat_map(|&from| function.successors(from)).filter(|&&to| to == natural.header);
    if edges.count() < 2 {
        return false;
    }
    let latch = function.split_predecessors(natural.header, &latches, is_inside);
    let hints = latches.iter().fold(Flags::empty(), |all, &from| all | function[function.terminator(from)].flags);
    let jump = function.terminator(latch);
    function[jump].flags = hints & Flags::LOOP_HINTS;
    true
}
