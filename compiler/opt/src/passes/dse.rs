//! Dead store elimination (DSE).
//!
//! A write is dead if it is to a private alloca that no read can see again, or if a later store of its block covers it
//! and nothing between them may read it. So is a copy of an alloca that is never written.
//!
//! It leaves the blocks as they were.

use lowerdeck_ir::{Block, Op, Result, Traits, Value};
use rustc_hash::FxHashSet;

use crate::analysis::alias::{Footprint, Place};
use crate::analysis::effects::Effects;
use crate::analysis::liveness::SlotLiveness;
use crate::work::Work;

/// So many later stores are remembered.
const WINDOW: usize = 32;

pub fn run(work: &mut Work) -> Result<bool> {
    let body = &*work.body;
    let function = &body.function;
    let is_plain_write = |value: Value| {
        let inst = &function[value];
        (inst.op == Op::STORE || inst.op.is(Traits::BULK)) && inst.access().is_plain()
    };
    let has_two_writes =
        |&block: &Block| function[block].iter().filter(|&&value| is_plain_write(value)).nth(1).is_some();
    let crowded: Vec<_> = function.blocks().filter(has_two_writes).collect();
    if crowded.is_empty() && function[Block::ENTRY].iter().all(|&value| function[value].op != Op::ALLOCA) {
        return Ok(false);
    }
    let cfg = work.analyses.cfg(function);
    let mut aliases = work.buffers.aliases.aliases(work.oracle, work.header, function, cfg);
    let mut dead = FxHashSet::default();
    if let Some(liveness) = SlotLiveness::new(function, cfg, &aliases, work.context.types()) {
        let mut written = 0;
        for block in function.blocks() {
            liveness.visit_backwards(function, block, |touch, _| written |= touch.writes);
        }
        for block in function.blocks() {
            liveness.visit_backwards(function, block, |touch, live| {
                let is_unseen = touch.writes != 0 && touch.writes & live == 0;
                if (is_unseen || touch.reads & !written != 0) && is_plain_write(touch.inst) {
                    dead.insert(touch.inst);
                }
            });
        }
    }
    let mut overwritten: Vec<Place> = Vec::new();
    for block in crowded {
        overwritten.clear();
        for &value in function[block].iter().rev() {
            if is_plain_write(value) && !dead.contains(&value) {
                let place = aliases.place(function, value, 0);
                if overwritten.iter().any(|later| later.covers(&place)) {
                    dead.insert(value);
                    continue;
                }
                if overwritten.len() == WINDOW {
                    overwritten.remove(0);
                }
                overwritten.push(place);
            }
            if !overwritten.is_empty() {
                // What may end the thread shows the earlier store to the rest of the program.
                let is_pinned = work.oracle.effects(function, value).contains(Effects::PINNED);
                let read = if is_pinned { Footprint::Outside(value) } else { aliases.read_by(function, value) };
                overwritten.retain(|later| !aliases.touches(body, &read, &later.without_tag()));
            }
        }
    }
    let function = &mut work.body.function;
    for block in function.blocks().filter(|_| !dead.is_empty()) {
        function[block].retain(|value| !dead.contains(value));
    }
    Ok(!dead.is_empty())
}
