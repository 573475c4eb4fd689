//! Replaces a load by the value that an earlier load or store of its place had, and drops a store of the value that its
//! place already holds.
//!
//! The earlier access is found by its address, and must dominate. Then every path back to it is searched for something
//! that may write the place. A barrier, a fence, an atomic and an unknown call may write all but private and constant
//! memory. The search is bounded, which also bounds how long a value is kept in a register.
//!
//! It leaves the blocks as they were.
//!
//! ```text
//! store %p, %x
//! store %q, %y        =>     the load is %x, if %q can't be %p
//! %v = load %p
//! ```

use std::ops::Range;

use lowerdeck_ir::{Block, Body, Cfg, Editor, Op, Result, Ty, Types, Value, edit};
use rustc_hash::FxHashMap;

use crate::analysis::alias::{Aliases, Footprint, Place};
use crate::work::Work;

/// A search looks at so many writes and blocks.
const LONGEST_SEARCH: usize = 400;
/// All searches together look at so many for each value of the function.
const WORK_PER_VALUE: usize = 64;

/// A place in a block, as the number of the writes that are listed before it.
#[derive(Clone, Copy)]
struct Point {
    block: Block,
    writes_before: usize,
}

/// A value that a place was seen to hold.
#[derive(Clone, Copy)]
struct Available {
    value: Value,
    access: Value,
    at: Point,
    /// What was available before it at the same address.
    older: Option<usize>,
}

struct Search<'m, 's> {
    cfg: &'m Cfg,
    aliases: Aliases<'m, 's>,
    writes: Vec<Footprint>,
    /// Where each block's are.
    spans: Vec<Range<usize>>,
    /// The number of the last search that came to each block.
    visited: Vec<usize>,
    count: usize,
    pending: Vec<Block>,
    allowance: usize,
}

pub fn run(work: &mut Work) -> Result<bool> {
    let types = work.context.types();
    let function = &work.body.function;
    if function.instructions().filter(|&value| matches!(function[value].op, Op::LOAD | Op::STORE)).nth(1).is_none() {
        return Ok(false);
    }
    let (cfg, dominators) = work.analyses.dominators(function);
    let mut aliases = work.buffers.aliases.aliases(work.oracle, work.header, function, cfg);
    let mut writes = Vec::new();
    let mut spans = vec![0..0; function.block_count()];
    let mut accesses = Vec::new();
    let mut preorder = Vec::new();
    dominators.preorder(cfg, &mut preorder);
    for &block in &preorder {
        let first = writes.len();
        for &value in &function[block] {
            let at = Point { block, writes_before: writes.len() };
            match (function[value].op, aliases.written_by(function, value)) {
                (Op::LOAD, Footprint::Nothing) => accesses.push((value, at, aliases.place(function, value, 0))),
                // What an alloca held before its lifetime began is gone, and its slot may have been another's.
                (Op::LIFETIME_START | Op::LIFETIME_END, _) => {
                    writes.push(Footprint::Only(aliases.whole(function.arg(value, 0))));
                }
                (_, Footprint::Nothing) => {}
                (op, written) => {
                    writes.push(written);
                    if let (Op::STORE, Footprint::Only(place)) = (op, written) {
                        accesses.push((value, at, place));
                    }
                }
            }
        }
        spans[block.index()] = first..writes.len();
    }
    let allowance = WORK_PER_VALUE * function.value_count();
    let mut search = Search {
        cfg,
        aliases,
        writes,
        spans,
        visited: vec![0; function.block_count()],
        count: 0,
        pending: Vec::new(),
        allowance,
    };
    let mut newest: FxHashMap<(u32, i64), usize> = FxHashMap::default();
    newest.reserve(accesses.len());
    let mut available: Vec<Available> = Vec::with_capacity(accesses.len());
    let mut redundant = FxHashMap::default();
    let type_of = |access: Value| work.body.facts_of(function[access].alias_tag()).ty;
    for (access, mut at, place) in accesses {
        let key = (place.base, place.offset);
        let mut older = newest.get(&key).copied();
        while let Some(stale) = older.filter(|&n| !dominators.dominates(available[n].at.block, at.block)) {
            older = available[stale].older;
        }
        let is_store = function[access].op == Op::STORE;
        let own = if is_store { function.arg(access, 1) } else { access };
        let mut own =
            redundant.get(&own).copied().filter(|&known: &Value| function[known].ty == function[own].ty).unwrap_or(own);
        let earlier = older.map(|n| available[n]).filter(|earlier| {
            if is_store {
                // A store also sets the type that TBAA takes its place to have.
                earlier.value == own && type_of(earlier.access) == type_of(access)
            } else {
                can_stand_for(types, function[earlier.value].ty, function[own].ty)
            }
        });
        if let Some(earlier) = earlier
            && (place.is_constant || search.is_clear(work.body, earlier.at, at, &place))
        {
            redundant.insert(access, earlier.value);
            own = earlier.value;
        }
        // A later search need go back no further than here.
        at.writes_before += usize::from(is_store);
        available.push(Available { value: own, access, at, older });
        newest.insert(key, available.len() - 1);
    }
    if redundant.is_empty() {
        return Ok(false);
    }
    let function = &mut work.body.function;
    edit(function, preorder.into_iter(), |editor: &mut Editor, value| match redundant.get(&value) {
        None => editor.keep(value),
        Some(_) if editor.function[value].op == Op::STORE => {}
        Some(&known) => {
            let same = editor.reinterpret(types, editor.function.resolve(known), editor.ty(value));
            editor.function.replace(value, same);
        }
    });
    function.resolve_aliases();
    Ok(true)
}

/// Whether a value in memory can be read as another type without going through memory.
fn can_stand_for(types: &Types, stored: Ty, loaded: Ty) -> bool {
    let is_whole = |ty: Ty| u64::from(types.bits(ty)) == u64::from(u8::BITS) * types.store_size(ty);
    stored == loaded || (is_whole(stored) && is_whole(loaded) && types.bits(stored) == types.bits(loaded))
}

impl Search<'_, '_> {
    /// Whether nothing on any path from one point to another, which it dominates, may write the place.
    fn is_clear(&mut self, body: &Body, from: Point, to: Point, place: &Place) -> bool {
        let budget = LONGEST_SEARCH.min(self.allowance);
        let mut left = budget;
        let is_clear = self.search(body, from, to, place, &mut left).is_some();
        self.allowance -= budget - left;
        is_clear
    }

    fn search(&mut self, body: &Body, from: Point, to: Point, place: &Place, left: &mut usize) -> Option<()> {
        let mut check = |writes: &[Footprint], steps: usize| {
            *left = left.checked_sub(writes.len() + steps)?;
            (!writes.iter().rev().any(|write| self.aliases.touches(body, write, place))).then_some(())
        };
        if from.block == to.block {
            return check(&self.writes[from.writes_before..to.writes_before], 0);
        }
        check(
            &self.writes[self.spans[to.block.index()].start..to.writes_before],
            self.cfg.predecessors(to.block).len(),
        )?;
        check(&self.writes[from.writes_before..self.spans[from.block.index()].end], 0)?;
        self.count += 1;
        self.visited[from.block.index()] = self.count;
        self.pending.clear();
        self.pending.extend(self.cfg.predecessors(to.block));
        while let Some(block) = self.pending.pop() {
            if std::mem::replace(&mut self.visited[block.index()], self.count) != self.count {
                check(&self.writes[self.spans[block.index()].clone()], self.cfg.predecessors(block).len())?;
                self.pending.extend(self.cfg.predecessors(block));
            }
        }
        Some(())
    }
}
