//! Scalar replacement of aggregates (SROA): the bytes of an alloca that are only reached at known offsets become SSA
//! values. It includes what is elsewhere called mem2reg.
//!
//! 1. `survey` finds each access of each alloca. An alloca whose address escapes stays as it is, and one that is indexed
//!    at run time keeps its bytes from the indexed array on.
//! 2. `pieces` cuts the rest wherever an access begins or ends. A copy carries cuts from one alloca to the other.
//! 3. `rewrite` makes each piece a variable. An access that spans several joins or splits their bits.
//!
//! It needs the allocas in the entry block. It leaves the blocks as they were, and some dead casts for `simplify`.
//!
//! ```text
//! %pair = alloca 8
//! store %pair, %x
//! memcpy %out, %pair, 4     =>     store %out, %x
//! ```

mod pieces;
mod rewrite;
mod survey;

use lowerdeck_ir::{Result, Ty, Value};

use super::dce;
use crate::work::Work;

/// Promoting one alloca can show that another's address no longer escapes.
const ROUNDS: usize = 4;

/// An address within an alloca.
#[derive(Clone, Copy)]
struct Inside {
    slot: u32,
    /// Otherwise an index has been added, and the address is no lower than `offset`.
    is_exact: bool,
    offset: i64,
}

struct Slot {
    alloca: Value,
    size: u64,
    /// The bytes below this become values.
    limit: u64,
    is_copied_from: bool,
    /// Whether a copy or a fill touches it.
    is_used_in_bulk: bool,
    /// Its pieces, as a run of [`Buffers::pieces`].
    pieces: std::ops::Range<usize>,
}

/// A load or a store.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Access {
    slot: u32,
    offset: u64,
    ty: Ty,
}

/// A `memcpy`, a `memmove` or a `memset`. Each side is a slot and an offset, if it is in a slot.
#[derive(Clone, Copy)]
struct Bulk {
    sides: [Option<(u32, u64)>; 2],
    size: u64,
}

/// A variable. One whose type is void is never read.
#[derive(Clone, Copy)]
struct Piece {
    start: u64,
    end: u64,
    ty: Ty,
}

#[derive(Default)]
pub struct Buffers {
    /// Whether an alloca that a debugger is told of stays in memory.
    keeps_variables: bool,
    inside: Vec<Option<Inside>>,
    slots: Vec<Slot>,
    accesses: Vec<Access>,
    bulks: Vec<Bulk>,
    pieces: Vec<Piece>,
}

pub fn run(work: &mut Work) -> Result<bool> {
    let types = work.context.types();
    let waits_for_coalescing = work.level >= 2 && !work.progress.is_prepared;
    // The first run must promote whatever holds an answer of the compiler's.
    work.buffers.sroa.keeps_variables = work.progress.is_prepared;
    for round in 0..ROUNDS {
        let function = &mut work.body.function;
        let state = &mut work.buffers.sroa;
        if !state.survey(function, work.analyses.cfg(function), types)
            || !state.cut(function, types, waits_for_coalescing)
        {
            return Ok(round > 0);
        }
        let (cfg, dominators) = work.analyses.dominators(function);
        state.rewrite(function, cfg, &mut work.buffers.ssa, types);
        work.buffers.ssa.finish(function, cfg, dominators, types);
        let may_free_more = state.slots.iter().any(|slot| slot.limit < slot.size)
            && state.pieces.iter().any(|piece| piece.ty.is_pointer());
        if !may_free_more {
            break;
        }
        // A phi of addresses that nothing reads would keep their allocas in memory.
        dce::run(work)?;
    }
    Ok(true)
}

impl Buffers {
    /// The pieces of a slot that lie within some of its bytes.
    fn pieces_within(&self, slot: u32, start: u64, size: u64) -> std::ops::Range<usize> {
        let all = self.slots[slot as usize].pieces.clone();
        let own = &self.pieces[all.clone()];
        // Most allocas hold one scalar.
        if let [only] = own
            && (start..start + size).contains(&only.start)
        {
            return all;
        }
        all.start + own.partition_point(|piece| piece.start < start)
            ..all.start + own.partition_point(|piece| piece.start < start + size)
    }
}
