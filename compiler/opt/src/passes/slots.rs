//! Lets allocas whose lifetimes never overlap share one slot of the frame. This is also called stack colouring.
//!
//! An alloca may be in use from a `LIFETIME_START` to a `LIFETIME_END` on any path. One that is touched outside that, as
//! older optimisers allowed, keeps its own slot. The largest are placed first.
//!
//! It drops all lifetime markers.

use lowerdeck_ir::{Access, AliasTag, Block, Function, Op, Result, Value};
use rustc_hash::FxHashMap;

use super::markers::drop_all;
use crate::analysis::alias::Aliases;
use crate::analysis::liveness::{Slots, members};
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

/// For each alloca, those that may be in use where its own lifetime starts, or where it is touched.
fn find_overlaps(work: &mut Work, allocas: &[Value]) -> Option<Vec<Slots>> {
    let function: &Function = &work.body.function;
    let cfg = work.analyses.cfg(function);
    let aliases = Aliases::new(work.oracle, work.header, function, cfg);
    let numbers: FxHashMap<Value, usize> = allocas.iter().copied().zip(0..).collect();
    let mut at_end: Vec<Slots> = vec![0; function.block_count()];
    for _ in 0..ROUNDS {
        let mut overlaps: Vec<Slots> = vec![0; allocas.len()];
        let mut has_changed = false;
        for &block in &cfg.order {
            let mut in_use = cfg.predecessors(block).iter().fold(0, |set, from| set | at_end[from.index()]);
            for &value in &function[block] {
                let op = function[value].op;
                let has_effect = !work.oracle.effects(function, value).is_empty();
                let objects =
                    function.args(value).iter().map(|&arg| aliases.object(arg)).filter(|&object| object != Value::NONE);
                for &number in objects.filter_map(|object| numbers.get(&object)) {
                    match op {
                        Op::LIFETIME_START => {
                            overlaps[number] |= in_use;
                            in_use |= 1 << number;
                        }
                        Op::LIFETIME_END => in_use &= !(1 << number),
                        _ if has_effect && in_use >> number & 1 == 0 => overlaps[number] = Slots::MAX,
                        // `licm` may have put it on a path where only another alloca's lifetime has started.
                        _ if has_effect => overlaps[number] |= in_use & !(1 << number),
                        _ => {}
                    }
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
