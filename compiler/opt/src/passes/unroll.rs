//! Unrolls in full a loop whose trips can be counted: where the source asks, where that frees an array from memory, or
//! where the result is small. Partial unrolling is left to the assembler.
//!
//! The loop is copied once for each trip, with all its tests, and the last copy's way round is unreachable. `simplify`
//! then folds the counters and the tests. Every thread that ran a convergent instruction on one trip runs the same copy
//! of it, so such loops are unrolled too.
//!
//! A loop and one around it are never unrolled in the same run.

use lowerdeck_ir::{Block, Cfg, Definition, Flags, Function, Inst, Op, Result, Ty, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Context;
use crate::analysis::alias::Aliases;
use crate::analysis::cost;
use crate::analysis::linear::{strip_offsets, strip_offsets_and_cast};
use crate::analysis::provenance;
use crate::analysis::trips::{SimpleLoop, used_outside_loops};
use crate::ssa::Repair;
use crate::work::Work;

/// What the unrolled loop may cost, less what will fold: unasked, to free an array, and when the source asks.
const SMALL: usize = 300;
const FREES_ARRAY: usize = 3000;
const ASKED: usize = 1 << 14;
/// An array of more bytes would not fit the registers.
const LARGEST_FREED_ARRAY: u64 = 2048;
const MOST_TRIPS: usize = 1 << 10;
/// The copies of one loop may have so many instructions before they are folded.
const MOST_COPIED: usize = 1 << 16;
/// Unrolling stops when the function has so many values.
const LARGEST_FUNCTION: usize = 1 << 18;
/// Choosing loops looks at so many instructions for each value, which keeps a deep nest linear.
const WORK_PER_VALUE: usize = 16;

struct Plan {
    header: Block,
    latch: Block,
    blocks: Vec<Block>,
    exits: Vec<(Block, Block)>,
    trips: usize,
}

pub fn run(work: &mut Work) -> Result<bool> {
    let function = &mut work.body.function;
    let (cfg, _, loops) = work.analyses.loops(function);
    let mut homes = Vec::new();
    function.find_homes(&mut homes);
    let has_allocas = function[Block::ENTRY].iter().any(|&value| function[value].op == Op::ALLOCA);
    let mut arrays = None;
    let mut allowance = WORK_PER_VALUE * function.value_count();
    let mut room = LARGEST_FUNCTION.saturating_sub(function.value_count());
    let mut is_blocked = vec![false; loops.all.len()];
    let mut chosen = vec![None; function.block_count()];
    let mut plans = Vec::new();
    for (number, natural) in loops.all.iter().enumerate() {
        if !is_blocked[number]
            && let Some(simple) = SimpleLoop::new(function, cfg, loops, &homes, natural)
            && let hints = function[function.terminator(simple.latch)].flags
            && !hints.contains(Flags::NOUNROLL)
        {
            let length: usize = simple.blocks().iter().map(|&block| function[block].len()).sum();
            let Some(left) = allowance.checked_sub(length) else { break };
            allowance = left;
            let counted = counted_values(work.context, simple);
            let size = unfolded_size(simple, &counted).max(1);
            let mut frees_array = || {
                let arrays = arrays.get_or_insert_with(|| {
                    Arrays::new(&work.buffers.aliases.aliases(work.oracle, work.header, function, cfg), function, cfg)
                });
                arrays.is_indexed_by(simple, &counted)
            };
            let budget = if hints.contains(Flags::UNROLL) {
                ASKED
            } else if work.progress.was_optimized {
                0
            } else if has_allocas {
                FREES_ARRAY
            } else {
                SMALL
            };
            let most = (budget / size).min(MOST_COPIED.min(room) / length + 1).clamp(1, MOST_TRIPS);
            if let Some(trips) = simple.most_trips(most)
                && (trips == 1 || size * trips <= SMALL || hints.contains(Flags::UNROLL) || frees_array())
            {
                room -= length * (trips - 1);
                is_blocked[number] = true;
                simple.blocks().iter().for_each(|block| chosen[block.index()] = Some(natural));
                plans.push(Plan {
                    header: natural.header,
                    latch: simple.latch,
                    blocks: simple.blocks().to_vec(),
                    exits: simple.exits(),
                    trips,
                });
            }
        }
        if let Some(parent) = natural.parent {
            is_blocked[parent as usize] |= is_blocked[number];
        }
    }
    if plans.is_empty() {
        return Ok(false);
    }
    let is_used = used_outside_loops(function, &homes, |home| chosen[home.index()], loops);
    let mut repair = Repair::default();
    for plan in &plans {
        unroll(work, plan, &is_used, &mut repair);
    }
    repair.finish(&mut work.body.function, work.analyses, &mut work.buffers.ssa, work.context.types());
    Ok(true)
}

/// The values of a loop that will be constants in each copy, or constant offsets from something outside it.
fn counted_values(context: &Context, simple: SimpleLoop) -> FxHashSet<Value> {
    let function = simple.function;
    let mut counted = FxHashSet::default();
    for &phi in function.phis(simple.natural.header) {
        let starts_known = function
            .incoming(phi, simple.entering)
            .is_some_and(|start| function[start].op.is_constant() || function[start].ty.is_pointer());
        let steps_by_constant = function.incoming(phi, simple.latch).is_some_and(|next| {
            !function[next].op.has_blocks()
                && function.args(next).iter().all(|&arg| arg == phi || function[arg].op.is_constant())
        });
        if starts_known && steps_by_constant {
            counted.insert(phi);
        }
    }
    for &value in simple.blocks().iter().flat_map(|&block| &function[block]) {
        let is_known = |arg: &Value| function[*arg].op.is_constant() || counted.contains(arg);
        let folds = match (function[value].op, function.args(value)) {
            (Op::PTRADD, [_, step]) => {
                counted.contains(step) || (is_known(step) && counted.contains(&function.arg(value, 0)))
            }
            (op, [a, b]) if op.is_integer_compare() && function[*a].ty.is_pointer() => {
                counted.contains(a) || counted.contains(b)
            }
            (Op::LOAD, &[address]) => counted.contains(&address) && is_in_constant(context, function, address),
            (Op::PHI, _) if simple.is_header_phi(value) => false,
            (Op::LOAD | Op::STORE | Op::CALL | Op::ASM, _) => false,
            (op, args) => op.is_core() && !args.is_empty() && args.iter().all(is_known),
        };
        if folds {
            counted.insert(value);
        }
    }
    counted
}

fn is_in_constant(context: &Context, function: &Function, address: Value) -> bool {
    let (indexed, _) = strip_offsets(function, address);
    let base = if function[indexed].op == Op::PTRADD { function.arg(indexed, 0) } else { indexed };
    let object = &function[strip_offsets_and_cast(function, base).0];
    object.op == Op::GLOBAL
        && matches!(&context.module.globals[object.global() as usize].definition, Definition::Variable(it) if it.is_constant && !it.is_externally_initialized)
}

fn unfolded_size(simple: SimpleLoop, counted: &FxHashSet<Value>) -> usize {
    let values = simple.blocks().iter().flat_map(|&block| &simple.function[block]);
    values.filter(|value| !counted.contains(value)).map(|&value| cost::of(simple.function, value)).sum()
}

/// The addresses in allocas that only loop counters keep in memory.
struct Arrays {
    addresses: FxHashSet<Value>,
}

impl Arrays {
    fn new(aliases: &Aliases, function: &Function, cfg: &Cfg) -> Self {
        /// Each round carries a dependence on data round one more loop.
        const ROUNDS: usize = 3;
        let instructions = || cfg.order.iter().flat_map(|&block| function[block].iter().copied());
        let mut is_data: Vec<_> =
            function.values().map(|(_, inst)| matches!(inst.op, Op::PARAM | Op::RESULT | Op::GLOBAL)).collect();
        for _ in 0..ROUNDS {
            for value in instructions() {
                let op = function[value].op;
                // A counter may lie in an iterator that is itself such an array.
                let is_source = match op {
                    Op::LOAD => !aliases.is_alloca(function, function.arg(value, 0)),
                    _ => matches!(op, Op::CALL | Op::ASM) || !op.is_core() || op.is_atomic_update(),
                };
                is_data[value.index()] = is_source || function.args(value).iter().any(|arg| is_data[arg.index()]);
            }
        }
        let mut by_alloca: FxHashMap<Value, (bool, Vec<Value>)> = FxHashMap::default();
        for value in instructions()
            .filter(|&value| provenance::sources(function, value).is_some() && aliases.is_alloca(function, value))
        {
            let (is_hopeless, addresses) = by_alloca.entry(aliases.object(value)).or_default();
            *is_hopeless |= is_data[value.index()];
            addresses.push(value);
        }
        let may_go = |alloca: Value| {
            aliases.is_private(function, alloca)
                && function.fixed_size(alloca).is_some_and(|size| size <= LARGEST_FREED_ARRAY)
        };
        let hopeful = by_alloca.into_iter().filter(|(alloca, (is_hopeless, _))| !is_hopeless && may_go(*alloca));
        Arrays { addresses: hopeful.flat_map(|(_, (_, addresses))| addresses).collect() }
    }

    /// Whether an address in such an array depends on the loop's counters.
    fn is_indexed_by(&self, simple: SimpleLoop, counted: &FxHashSet<Value>) -> bool {
        let function = simple.function;
        let mut dependent = counted.clone();
        for &value in simple.blocks().iter().flat_map(|&block| &function[block]) {
            if function[value].op != Op::LOAD && function.args(value).iter().any(|arg| dependent.contains(arg)) {
                dependent.insert(value);
            }
        }
        dependent.iter().any(|value| self.addresses.contains(value))
    }
}

/// The loop itself stays as the first trip. It is cut open last, since each copy is made from it.
fn unroll(work: &mut Work, plan: &Plan, is_used: &[bool], repair: &mut Repair) {
    let function = &mut work.body.function;
    let cloner = &mut work.buffers.cloner;
    let Plan { header, latch, .. } = *plan;
    let closing = function.terminator(latch);
    function[closing].flags -= Flags::LOOP_HINTS;
    let phis = function.phis(header).to_vec();
    let round: Vec<_> = phis.iter().filter_map(|&phi| function.incoming(phi, latch)).collect();
    let leaving = |&(from, to): &(Block, Block)| {
        let function = &*function;
        function.phis(to).iter().filter_map(move |&phi| Some((phi, from, function.incoming(phi, from)?, Vec::new())))
    };
    let mut exit_phis: Vec<_> = plan.exits.iter().flat_map(leaving).collect();
    let mut carried = round.clone();
    // The header and the latch of each trip.
    let mut trips = vec![(header, latch)];
    for _ in 1..plan.trips {
        cloner.clone_blocks(function, &plan.blocks);
        let last_latch = trips[trips.len() - 1].1;
        for ((&phi, value), &next) in phis.iter().zip(&mut carried).zip(&round) {
            function.set_args(cloner.copy_of(phi), &[std::mem::replace(value, cloner.copy_of(next))]);
            function.set_blocks(cloner.copy_of(phi), &[last_latch]);
        }
        for (_, from, value, edges) in &mut exit_phis {
            edges.push((cloner.copy_of_block(*from), cloner.copy_of(*value)));
        }
        for &block in &plan.blocks {
            repair.note_copy(function, cloner, block, |value| is_used[value.index()]);
        }
        trips.push((cloner.copy_of_block(header), cloner.copy_of_block(latch)));
    }
    for (phi, _, _, edges) in exit_phis {
        function.extend_incoming(phi, edges);
    }
    let never = function.add_block();
    function.terminate(never, Inst::new(Op::UNREACHABLE, Ty::VOID).with_origin(function[closing].origin), &[], &[]);
    for (n, &(header, latch)) in trips.iter().enumerate() {
        function.redirect(latch, header, trips.get(n + 1).map_or(never, |next| next.0));
    }
}
