//! Removes block copies into and out of allocas.
//!
//! - An alloca whose only write is a copy of memory that never changes is that memory, read in place.
//! - An alloca that is copied whole to or from another becomes a part of the other, unless one is written while the
//!   other is live. This is what a register allocator calls coalescing. Rust's moves of arrays make such copies.
//!
//! It leaves copies of a block onto itself, which `simplify` drops.

use lowerdeck_ir::{Access, Block, Definition, Editor, Field, Function, Op, Result, Traits, Value, edit};
use rustc_hash::FxHashMap;

use crate::analysis::alias::Aliases;
use crate::analysis::linear::strip_offsets;
use crate::analysis::liveness::{SlotLiveness, Slots, members};
use crate::analysis::objects::Use;
use crate::work::{Work, leaf_params};

/// An alloca takes part in one merge a round.
const ROUNDS: usize = 6;

/// A copy between two places that are at constant offsets from their bases.
#[derive(Clone, Copy)]
struct Copy {
    inst: Value,
    to: (Value, i64),
    from: (Value, i64),
    size: u64,
}

/// Where an alloca lies from now on.
#[derive(Clone, Copy)]
struct Home {
    base: Value,
    offset: i64,
    /// Of that address.
    align: u64,
}

pub fn run(work: &mut Work) -> Result<bool> {
    for round in 0..ROUNDS {
        let function = &work.body.function;
        let copies: Vec<_> = function.instructions().filter_map(|inst| as_copy(function, inst)).collect();
        if copies.is_empty() {
            return Ok(round > 0);
        }
        let cfg = work.analyses.cfg(function);
        let aliases = work.buffers.aliases.aliases(work.oracle, work.header, function, cfg);
        let Some(liveness) = SlotLiveness::new(function, cfg, &aliases, work.context.types()) else {
            return Ok(round > 0);
        };
        let conflicts = Conflicts::new(function, &aliases, &liveness);
        let mut homes = FxHashMap::default();
        let mut is_taken = conflicts.compared;
        for copy in &copies {
            let [to, from] = [copy.to.0, copy.from.0].map(|base| liveness.number(base));
            let involved = [to, from].into_iter().flatten().fold(0, |set: Slots, number| set | 1 << number);
            let found = match (to, from) {
                _ if involved & is_taken != 0 => None,
                (Some(to), Some(from)) if conflicts.allow(to, from, copy, &copies) => merge(function, copy),
                (Some(to), None) if conflicts.write_counts[to] == 1 && aliases.is_unwritten(function, copy.from.0) => {
                    read_in_place(work, copy, conflicts.given_to_calls & involved != 0)
                }
                _ => None,
            };
            if let Some((alloca, home)) = found {
                homes.insert(alloca, home);
                is_taken |= involved;
            }
        }
        if homes.is_empty() {
            return Ok(round > 0);
        }
        move_allocas(work, &aliases, &homes);
        work.buffers.aliases.invalidate();
    }
    Ok(true)
}

#[inline]
fn as_copy(function: &Function, inst: Value) -> Option<Copy> {
    let (Op::MEMCPY | Op::MEMMOVE, &[to, from, size]) = (function[inst].op, function.args(inst)) else { return None };
    let copy =
        Copy { inst, to: strip_offsets(function, to), from: strip_offsets(function, from), size: function.bits(size)? };
    let is_wanted =
        function[copy.to.0].op == Op::ALLOCA && copy.to.0 != copy.from.0 && function[to].ty == function[from].ty;
    (is_wanted && function[inst].access().is_plain()).then_some(copy)
}

struct Conflicts {
    /// For each alloca, those that are live where it is written, but for the source of a copy into it.
    live_at_writes: Vec<Slots>,
    /// For each alloca, how many instructions write it, and how many of those read each other one.
    write_counts: Vec<u32>,
    transfers: FxHashMap<(usize, usize), usize>,
    /// Those whose addresses are compared with other objects'.
    compared: Slots,
    given_to_calls: Slots,
}

impl Conflicts {
    fn new(function: &Function, aliases: &Aliases, liveness: &SlotLiveness) -> Self {
        let count = liveness.allocas.len();
        let mut conflicts = Conflicts {
            live_at_writes: vec![0; count],
            write_counts: vec![0; count],
            transfers: FxHashMap::default(),
            compared: 0,
            given_to_calls: 0,
        };
        for block in function.blocks() {
            liveness.visit_backwards(function, block, |touch, live| {
                let is_copy = function[touch.inst].op.is(Traits::BULK);
                if function[touch.inst].op == Op::CALL {
                    conflicts.given_to_calls |= touch.reads | touch.writes;
                }
                for written in members(touch.writes) {
                    conflicts.live_at_writes[written] |=
                        if is_copy { live & !touch.reads } else { live | touch.reads | touch.writes };
                    conflicts.write_counts[written] += 1;
                    for read in members(touch.reads) {
                        *conflicts.transfers.entry((written.min(read), written.max(read))).or_default() += 1;
                    }
                }
            });
        }
        for (number, &alloca) in liveness.allocas.iter().enumerate() {
            conflicts.compared |= Slots::from(aliases.use_of(alloca).contains(Use::COMPARE)) << number;
        }
        conflicts
    }

    /// Every transfer between the two must become a copy of a block onto itself.
    fn allow(&self, to: usize, from: usize, copy: &Copy, copies: &[Copy]) -> bool {
        let shift = copy.to.1 - copy.from.1;
        let agrees = |other: &&Copy| {
            let is_along = (other.to.0, other.from.0) == (copy.to.0, copy.from.0) && other.to.1 - other.from.1 == shift;
            is_along || ((other.from.0, other.to.0) == (copy.to.0, copy.from.0) && other.from.1 - other.to.1 == shift)
        };
        self.live_at_writes[to] >> from & 1 == 0
            && self.live_at_writes[from] >> to & 1 == 0
            && self.transfers.get(&(to.min(from), to.max(from)))
                == Some(&copies.iter().filter(agrees).filter(|it| it.size == copy.size).count())
    }
}

/// Puts whichever alloca is copied whole into the other.
fn merge(function: &Function, copy: &Copy) -> Option<(Value, Home)> {
    let is_whole = |(alloca, offset): (Value, i64)| offset == 0 && function.fixed_size(alloca) == Some(copy.size);
    let ((part, _), (base, offset)) =
        if is_whole(copy.from) { (copy.from, copy.to) } else { (Some(copy.to).filter(|&to| is_whole(to))?, copy.from) };
    let align = function[part].access().align();
    let start = u64::try_from(offset).ok()?;
    (start.is_multiple_of(align) && Some(start + copy.size) <= function.fixed_size(base))
        .then_some((part, Home { base, offset, align }))
}

/// The source must be as long as the alloca, since reading the rest of that was no fault.
fn read_in_place(work: &Work, copy: &Copy, is_given_to_call: bool) -> Option<(Value, Home)> {
    let (function, types) = (&work.body.function, work.context.types());
    let (alloca, base) = (copy.to.0, copy.from.0);
    let offset = copy.from.1 - copy.to.1;
    let extent = match function[base].op {
        Op::PARAM => leaf_params(work.context, work.header)[function[base].leaf()].byval.map(|ty| types.size(ty))?,
        _ => match &work.context.module.globals[function[base].global() as usize].definition {
            Definition::Variable(variable) => types.size(variable.ty),
            _ => return None,
        },
    };
    let stated = Access::aligned(1 << function[copy.inst].access().get(Field::SOURCE_ALIGN));
    let align = stated.at(copy.to.1 as u64).align();
    let fits = u64::try_from(offset).ok()?.checked_add(function.fixed_size(alloca)?)? <= extent;
    (fits && (align >= function[alloca].access().align() || !is_given_to_call))
        .then_some((alloca, Home { base, offset, align }))
}

fn move_allocas(work: &mut Work, aliases: &Aliases, homes: &FxHashMap<Value, Home>) {
    let types = work.context.types();
    let function = &mut work.body.function;
    let is_involved = |object: Value| homes.contains_key(&object) || homes.values().any(|home| home.base == object);
    edit(function, function.blocks(), |editor: &mut Editor, value| {
        let op = editor.function[value].op;
        if matches!(op, Op::LIFETIME_START | Op::LIFETIME_END) && is_involved(editor.function.arg(value, 0)) {
            return;
        }
        if let Some(copy) = as_copy(editor.function, value)
            && homes
                .get(&copy.to.0)
                .is_some_and(|home| home.base == copy.from.0 && editor.function[home.base].op != Op::ALLOCA)
        {
            return;
        }
        for (&(n, _), field) in op.address_operands().iter().zip([Field::ALIGN, Field::SOURCE_ALIGN]) {
            if let Some(home) = homes.get(&aliases.object(editor.function.arg(value, n))) {
                let access = editor.function[value].access();
                editor.function[value]
                    .set_access(access.with(field, access.get(field).min(home.align.trailing_zeros())));
            }
        }
        editor.keep(value);
    });
    // The allocas come first, so that each new address follows its base.
    let (allocas, rest): (Vec<_>, Vec<_>) =
        function[Block::ENTRY].iter().partition(|&&value| function.fixed_size(value).is_some());
    let mut editor = Editor { function, block: Block::ENTRY, origin: Default::default(), insts: allocas.clone() };
    for (alloca, home) in allocas.into_iter().filter_map(|alloca| Some((alloca, homes.get(&alloca)?))) {
        let base = &mut editor.function[home.base];
        if base.op == Op::ALLOCA {
            base.set_access(Access::aligned(base.access().align().max(home.align)));
        }
        editor.origin = editor.function[alloca].origin;
        let address = editor.offset(home.base, types.bits(editor.ty(alloca)), home.offset as u64);
        editor.function.replace(alloca, address);
    }
    editor.insts.extend(rest);
    function[Block::ENTRY] = editor.insts;
    function.resolve_aliases();
}
