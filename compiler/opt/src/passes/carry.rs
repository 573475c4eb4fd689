//! Carries a value round a loop in a register, where one trip loads what the last one stored or loaded. Running sums,
//! dynamic programming and stencils do that.
//!
//! The two addresses must differ by just one step of a counter, and nothing else in the loop may write either place. The
//! first trip's load moves to the preheader, so it must be sure to run. Only innermost loops are looked at.
//!
//! It needs preheaders, and leaves the blocks as they were.
//!
//! ```text
//! do { a[i + 1] += a[i] } while (..)     =>     t = a[i]; do { t += a[i + 1]; a[i + 1] = t } while (..)
//! ```

use lowerdeck_ir::{Block, Body, Dominators, Flags, Function, Op, Result, Value, Values};

use crate::analysis::alias::{Aliases, Footprint, Place};
use crate::analysis::effects::{Effects, Oracle};
use crate::analysis::linear::Widening;
use crate::analysis::trips::{Counter, SimpleLoop};
use crate::work::Work;

/// A loop with more accesses is left alone, since each pair is looked at.
const MOST_ACCESSES: usize = 48;
/// Each value that is carried holds a register all the way round.
const MOST_CARRIED: usize = 4;
const MOST_PHIS: usize = 16;
/// The first trip's address may take so many instructions.
const LONGEST_ADDRESS: usize = 12;

struct Carried {
    load: Value,
    /// The access of the trip before.
    source: Value,
    header: Block,
    entering: Block,
    latch: Block,
    /// The instructions of the loop that make the load's address, each after its operands.
    address: Vec<Value>,
}

pub fn run(work: &mut Work) -> Result<bool> {
    let body = &*work.body;
    let function = &body.function;
    let (cfg, dominators, loops) = work.analyses.loops(function);
    let mut homes = Vec::new();
    function.find_homes(&mut homes);
    let mut aliases = None;
    let mut found = Vec::new();
    for natural in loops.all.iter().filter(|natural| !natural.has_children) {
        let Some(simple) = SimpleLoop::new(function, cfg, loops, &homes, natural) else { continue };
        let has_room =
            function.successors(simple.entering).len() == 1 && function.phis(natural.header).len() <= MOST_PHIS;
        if has_room
            && simple.has_no_inner_cycle()
            && let Some(accesses) = plain_accesses(work.oracle, simple)
        {
            let aliases =
                aliases.get_or_insert_with(|| work.buffers.aliases.aliases(work.oracle, work.header, function, cfg));
            let places: Vec<_> =
                accesses.into_iter().map(|access| (access, aliases.place(function, access, 0))).collect();
            let carried =
                places.iter().filter_map(|load| find_source(body, dominators, aliases, simple, &places, load));
            found.extend(carried.take(MOST_CARRIED));
        }
    }
    let function = &mut work.body.function;
    let phis: Vec<_> = found.iter().map(|carried| open_phi(function, carried)).collect();
    for (carried, &phi) in found.iter().zip(&phis) {
        function[carried.header].insert(0, phi);
        function.replace(carried.load, phi);
    }
    function.resolve_aliases();
    Ok(!found.is_empty())
}

/// The loads and stores of a loop, if it has no other effect on memory, and enough of them to matter.
fn plain_accesses(oracle: Oracle, simple: SimpleLoop) -> Option<Vec<Value>> {
    let function = simple.function;
    let mut accesses = Vec::new();
    for &value in simple.blocks().iter().flat_map(|&block| &function[block]) {
        let op = function[value].op;
        let effects = oracle.effects(function, value);
        if matches!(op, Op::LOAD | Op::STORE) && !effects.contains(Effects::PINNED) {
            accesses.push(value);
        } else if matches!(op, Op::LIFETIME_START | Op::LIFETIME_END) || !(effects.is_removable() || op.is_terminator())
        {
            return None;
        }
    }
    (2..=MOST_ACCESSES).contains(&accesses.len()).then_some(accesses)
}

fn find_source(
    body: &Body,
    dominators: &Dominators,
    aliases: &Aliases,
    simple: SimpleLoop,
    places: &[(Value, Place)],
    &(load, place): &(Value, Place),
) -> Option<Carried> {
    let function = simple.function;
    let runs_each_trip = |access: Value| dominators.dominates(simple.homes[access.index()], simple.latch);
    if function[load].op != Op::LOAD
        || !runs_each_trip(load)
        || !places.iter().any(|other| other.1.base == place.base && other.0 != load)
    {
        return None;
    }
    let stride = stride(aliases, simple, &place).filter(|stride| stride.unsigned_abs() >= place.size)?;
    let is_source = |(other, its): &&(Value, Place)| {
        its.base == place.base
            && its.offset == place.offset.wrapping_add(stride)
            && function.accessed_type(*other) == function[load].ty
            && runs_each_trip(*other)
    };
    // Blocks that every trip runs are in order, so this is the last word on the place.
    let &(source, earlier) = places.iter().rfind(is_source)?;
    let position = |access: Value| places.iter().position(|other| other.0 == access);
    let interferes = |&(store, written): &(Value, Place)| {
        let touches = |place: &Place| aliases.touches(body, &Footprint::Only(written), place);
        function[store].op == Op::STORE
            && ((position(store) > position(source) && touches(&earlier))
                || (position(store) < position(load) && touches(&place)))
    };
    let precedes_exits = simple.exits().iter().all(|exit| dominators.dominates(simple.homes[load.index()], exit.0));
    if !precedes_exits || places.iter().any(interferes) {
        return None;
    }
    let mut address = Vec::new();
    list_instructions(simple, function.arg(load, 0), &mut address, LONGEST_ADDRESS)?;
    Some(Carried {
        load,
        source,
        header: simple.natural.header,
        entering: simple.entering,
        latch: simple.latch,
        address,
    })
}

/// How far an address moves on each trip.
fn stride(aliases: &Aliases, simple: SimpleLoop, place: &Place) -> Option<i64> {
    let function = simple.function;
    let mut stride = 0_i64;
    for (value, widening, factor) in aliases.terms(place).filter(|term| simple.defines(term.0)) {
        let next = simple.is_header_phi(value).then(|| function.incoming(value, simple.latch))??;
        let Counter { step, .. } = Counter::new(function, value, next)?;
        let flags = function[next].flags;
        let is_exact = match widening {
            Widening::None => true,
            Widening::Unsigned => flags.contains(Flags::NUW) && (step > 0) == (function[next].op == Op::ADD),
            _ => flags.contains(Flags::NSW),
        };
        stride = stride.wrapping_add(is_exact.then_some(step)?.wrapping_mul(factor));
    }
    Some(stride)
}

fn list_instructions(simple: SimpleLoop, value: Value, listed: &mut Vec<Value>, depth: usize) -> Option<()> {
    let function = simple.function;
    if !simple.defines(value) || listed.contains(&value) {
        return Some(());
    }
    if !simple.is_header_phi(value) {
        let is_arithmetic = matches!(
            function[value].op,
            Op::PTRADD | Op::ADD | Op::SUB | Op::OR | Op::MUL | Op::SHL | Op::SEXT | Op::ZEXT
        );
        let depth = depth.checked_sub(1).filter(|_| is_arithmetic && listed.len() < LONGEST_ADDRESS)?;
        function.args(value).iter().try_for_each(|&arg| list_instructions(simple, arg, listed, depth))?;
    }
    listed.push(value);
    Some(())
}

/// Loads the first trip's value in the preheader, and gives a phi of that and of what goes round.
fn open_phi(function: &mut Function, carried: &Carried) -> Value {
    let mut firsts: Vec<(Value, Value)> = Vec::new();
    for &value in carried.address.iter().chain([&carried.load]) {
        let first_of = |&arg: &Value| firsts.iter().find(|pair| pair.0 == arg).map_or(arg, |pair| pair.1);
        let args: Values = function.args(value).iter().map(first_of).collect();
        let start = if function[value].op == Op::PHI { function.incoming(value, carried.entering) } else { None };
        firsts.push((value, start.unwrap_or_else(|| function.insert_at_end(carried.entering, function[value], &args))));
    }
    let first = firsts[firsts.len() - 1].1;
    let round = if function[carried.source].op == Op::STORE { function.arg(carried.source, 1) } else { carried.source };
    function.make_phi(function[first].ty, function[first].origin, &[first, round], &[carried.entering, carried.latch])
}
