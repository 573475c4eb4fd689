//! Deletes a loop that is sure to end, has no effect, and gives no value that is used after it.
//!
//! Its header then jumps straight to its exit, and is left for `simplify` to empty. Only innermost loops are looked at,
//! so a nest goes one level at a time.

use lowerdeck_ir::{Block, Op, Result, Value};

use crate::analysis::trips::{SimpleLoop, used_outside_loops};
use crate::work::Work;

pub fn run(work: &mut Work) -> Result<bool> {
    let function = &mut work.body.function;
    let (cfg, dominators, loops) = work.analyses.loops(function);
    let is_idle =
        |&value: &Value| function[value].op.is_terminator() || work.oracle.effects(function, value).is_removable();
    let idle = loops.all.iter().filter(|natural| {
        !natural.has_children && loops.blocks(natural).iter().all(|&block| function[block].iter().all(is_idle))
    });
    let idle: Vec<_> = idle.collect();
    if idle.is_empty() {
        return Ok(false);
    }
    let mut homes = Vec::new();
    function.find_homes(&mut homes);
    let is_used = used_outside_loops(function, &homes, |home| loops.innermost(home), loops);
    let mut dead = Vec::new();
    for natural in idle {
        let Some(simple) = SimpleLoop::new(function, cfg, loops, &homes, natural) else { continue };
        let values = simple.blocks().iter().flat_map(|&block| &function[block]);
        let has_result = values
            .flat_map(|&inst| (0..function.result_count(inst)).map(move |n| inst.result(n)))
            .any(|value| is_used[value.index()]);
        let exits = simple.exits();
        if let [(from, to)] = exits[..]
            && !has_result
            && !function
                .phis(to)
                .iter()
                .filter_map(|&phi| function.incoming(phi, from))
                .any(|value| simple.defines(value))
            && simple.has_no_inner_cycle()
            && simple.is_finite(dominators)
        {
            dead.push((natural.header, from, to));
        }
    }
    for &(header, from, to) in &dead {
        function.rename_predecessors(to, |block: Block| Some(if block == from { header } else { block }));
        let terminator = function.terminator(header);
        function.set_terminator(terminator, Op::JUMP, &[], &[to]);
        function[terminator].flags = Default::default();
    }
    if !dead.is_empty() {
        function.remove_dead_edges(work.analyses);
    }
    Ok(!dead.is_empty())
}
