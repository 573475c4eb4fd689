//! Lets allocas whose lifetimes never overlap share one slot of the frame. This is also called stack colouring.
//!
//! An alloca may be in use from a `LIFETIME_START` to a `LIFETIME_END` on any path. One that is touched outside that, as
//! older optimisers allowed, keeps its own slot. The largest are placed first.
//!
//! It drops all lifetime markers.

use lowerdeck_ir::{Access, AliasTag, Block, Function, Op, Result, Value};
use rustc_hash::FxHashMap;

use super::markers::drop_all;
use crate::analysis::liveness::{Slots, members};
use crate::analysis::provenance::{self, MIXED};
use crate::work::Work;

/// Each round carries facts round one more level of loops.
const ROUNDS: usize = 16;

pub fn run(work: &mut Work) -> Result<bool> {
    let function = &work.body.function;
    let starts = function.instructions().filter(|&value| function[value].op == Op::LIFETIME_START);
    let mut allocas: Vec<_> = starts.map(|start| function.arg(start, 0)).collect();
    allocas.sort_unstable();
    allocas.dedup();
    let in_entry = |alloca: &&Value| function.fixed_size(**alloca).is_some() && allocas.binary_search(alloca).is_ok();
    let mut allocas: Vec<_> = function[Block::ENTRY].iter().filter(in_entry).copied().collect();
    allocas.sort_by_key(|&alloca| std::cmp::Reverse(function.fixed_size(alloca)));
    allocas.truncate(Slots::BITS as usize);
    let Some(overlaps) = (allocas.len() > 1).then(|| find_overlaps(work, &allocas)).flatten() else { return Ok(false) };

    let function = &mut work.body.function;
    drop_all(function, &[Op::LIFETIME_START, Op::LIFETIME_END]);
    // Each slot is its first alloca, and the allocas that share it.
    let mut slots: Vec<(Value, Slots)> = Vec::new();
    for (number, &alloca) in allocas.iter().enumerate() {
        let is_free = |slot: &&mut (Value, Slots)| {
            function[slot.0].ty == function[alloca].ty
                && slot.1 & overlaps[number] == 0
                && members(slot.1).all(|other| overlaps[other] >> number & 1 == 0)
        };
        let Some((first, sharers)) = slots.iter_mut().find(is_free) else {
            slots.push((alloca, 1 << number));
            continue;
        };
        *sharers |= 1 << number;
        let align = function[*first].access().align().max(function[alloca].access().align());
        function[*first].set_access(Access::aligned(align));
        function.replace(alloca, *first);
    }
    if slots.len() < allocas.len() {
        drop_alias_tags(function);
    }
    // A slot must now come before the uses of all its allocas.
    let mut entry = std::mem::take(&mut function[Block::ENTRY]);
    entry.sort_by_key(|&value| function.fixed_size(value).is_none());
    function[Block::ENTRY] = entry;
    function.resolve_aliases();
    Ok(true)
}

/// A slot holds one type after another, and its address may have escaped.
fn drop_alias_tags(function: &mut Function) {
    for value in function.instructions().collect::<Vec<_>>() {
        if matches!(function[value].op, Op::LOAD | Op::STORE) {
            function[value] = function[value].with_alias_tag(AliasTag::NONE);
        }
    }
}

/// For each block: the markers and the accesses of the allocas, each with its alloca's number.
fn find_events(work: &mut Work, allocas: &[Value]) -> Vec<Vec<(Op, usize)>> {
    let function = &work.body.function;
    let numbers: FxHashMap<Value, u32> = allocas.iter().copied().zip(0..).collect();
    let slots = provenance::solve(function, work.analyses.cfg(function), |value, slots| match function[value].op {
        Op::ADDRSPACECAST => slots[function.arg(value, 0).index()],
        Op::ALLOCA => numbers.get(&value).copied().unwrap_or(MIXED),
        _ => MIXED,
    });
    let mut events = vec![Vec::new(); function.block_count()];
    for block in function.blocks() {
        for &value in &function[block] {
            let op = function[value].op;
            if matches!(op, Op::LIFETIME_START | Op::LIFETIME_END) || !work.oracle.effects(function, value).is_empty() {
                let numbers = function.args(value).iter().map(|arg| slots[arg.index()]).filter(|&slot| slot < MIXED);
                events[block.index()].extend(numbers.map(|number| (op, number as usize)));
            }
        }
    }
    events
}

/// For each alloca, those that may be in use where its own lifetime starts, or where it is touched.
fn find_overlaps(work: &mut Work, allocas: &[Value]) -> Option<Vec<Slots>> {
    let events = find_events(work, allocas);
    let cfg = work.analyses.cfg(&work.body.function);
    let mut at_end: Vec<Slots> = vec![0; events.len()];
    for _ in 0..ROUNDS {
        let mut overlaps: Vec<Slots> = vec![0; allocas.len()];
        let mut has_changed = false;
        for &block in &cfg.order {
            let mut in_use = cfg.predecessors(block).iter().fold(0, |set, from| set | at_end[from.index()]);
            for &(op, number) in &events[block.index()] {
                match op {
                    Op::LIFETIME_START => {
                        overlaps[number] |= in_use;
                        in_use |= 1 << number;
                    }
                    Op::LIFETIME_END => in_use &= !(1 << number),
                    _ if in_use >> number & 1 == 0 => overlaps[number] = Slots::MAX,
                    // `licm` may have put it on a path where only another alloca's lifetime has started.
                    _ => overlaps[number] |= in_use,
                }
            }
            has_changed |= std::mem::replace(&mut at_end[block.index()], in_use) != in_use;
        }
        if !has_changed {
            return Some(overlaps);
        }
    }
    None
}
