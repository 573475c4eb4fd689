//! Loop-invariant code motion (LICM), with scalar promotion.
//!
//! An instruction whose operands are all from outside a loop moves to its preheader. A load moves too, if nothing in the
//! loop may write its place and it is safe there. A place that the loop both reads and writes, at one address, lives in
//! a new alloca while the loop runs; `sroa` then makes that a value.
//!
//! Inner loops come first, so code may leave a whole nest. Loops should have been rotated.
//!
//! ```text
//! do { *sum += a[i] } while (..)     =>     t = *sum; do { t += a[i] } while (..); *sum = t
//! ```

use lowerdeck_ir::{
    Access, AliasTag, Block, Body, Cfg, Dominators, Field, Function, FunctionHeader, Inst, Loop, Loops, Op, Result, Ty,
    Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::preheaders::{add_preheaders, preheader};
use crate::analysis::alias::{Aliases, Footprint, is_dereferenceable};
use crate::analysis::cost;
use crate::analysis::effects::{Effects, Oracle};
use crate::manager::Change;
use crate::work::Work;

/// Each loop of a nest looks at all the loops in it. So many steps for each value keep a deep nest linear.
const WORK_PER_VALUE: usize = 48;
/// Each promoted place is stored at each exit. One loop may get so many such stores.
const MOST_EXIT_STORES: usize = 128;

struct Motion<'m, 's> {
    oracle: Oracle<'m, 's>,
    header: &'m FunctionHeader,
    body: &'m mut Body,
    cfg: &'m Cfg,
    dominators: &'m Dominators,
    loops: &'m Loops,
    aliases: Aliases<'m, 's>,
    homes: Vec<Block>,
    allowance: usize,
    has_changed: bool,
}

/// What one loop does.
struct Survey {
    writes: Vec<(Value, Footprint)>,
    /// The edges that leave it.
    exits: Vec<(Block, Block)>,
    /// The lowest block that dominates every exit and every latch. What dominates that runs whenever the loop does.
    always_runs: Option<Block>,
    /// The same, of the latches alone.
    runs_each_trip: Block,
}

/// Loads and stores of one type at one address.
struct Promotion {
    address: Value,
    ty: Ty,
    accesses: Vec<Value>,
    preheader: Block,
    exits: Vec<(Block, Block)>,
}

pub fn run(work: &mut Work) -> Result<bool> {
    let has_changed = add_preheaders(&mut work.body.function, work.analyses);
    if has_changed {
        work.buffers.aliases.invalidate();
    }
    let function = &work.body.function;
    let (cfg, dominators, loops) = work.analyses.loops(function);
    let mut homes = Vec::new();
    function.find_homes(&mut homes);
    let aliases = work.buffers.aliases.aliases(work.oracle, work.header, function, cfg);
    let allowance = WORK_PER_VALUE * function.value_count();
    let mut motion = Motion {
        oracle: work.oracle,
        header: work.header,
        body: work.body,
        cfg,
        dominators,
        loops,
        aliases,
        homes,
        allowance,
        has_changed,
    };
    let mut promotions = Vec::new();
    for natural in &loops.all {
        let Some(preheader) = preheader(&motion.body.function, cfg, loops, natural) else { continue };
        let Some(survey) = motion.survey(natural) else { break };
        motion.hoist(natural, preheader, &survey);
        motion.find_promotions(natural, preheader, &survey, &mut promotions);
    }
    let has_changed = motion.has_changed || !promotions.is_empty();
    if !promotions.is_empty() {
        promote(work, promotions);
    } else if has_changed {
        // In code that was optimised before, hoisting only makes twins, and `addresses` merges those.
        work.progress.change = if work.progress.was_optimized { Change::Cosmetic } else { Change::Minor };
    }
    Ok(has_changed)
}

impl Motion<'_, '_> {
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.allowance = self.allowance.saturating_sub(steps);
        (self.allowance > 0).then_some(())
    }

    fn common_dominator(&self, mut above: Block, other: Block) -> Block {
        while !self.dominators.dominates(above, other) {
            above = self.dominators.parent(above);
        }
        above
    }

    fn survey(&mut self, natural: &Loop) -> Option<Survey> {
        let blocks = self.loops.blocks(natural);
        self.spend(blocks.iter().map(|&block| self.body.function[block].len()).sum())?;
        let function = &self.body.function;
        let mut writes = Vec::new();
        let mut exits = Vec::new();
        let mut may_stop = false;
        for &block in blocks {
            for &value in &function[block] {
                let effects = self.oracle.effects(function, value);
                let op = function[value].op;
                // What is convergent, as a barrier is, always goes on. Whatever else we can't see into may end the thread.
                let is_opaque = matches!(op, Op::CALL | Op::ASM | Op::TRAP)
                    || (!op.is_core() && !effects.contains(Effects::CONVERGENT));
                may_stop |= is_opaque && effects.contains(Effects::PINNED);
                if effects.contains(Effects::WRITES) {
                    writes.push((value, self.aliases.written_by(function, value)));
                } else if matches!(op, Op::LIFETIME_START | Op::LIFETIME_END) {
                    writes.push((value, Footprint::Only(self.aliases.whole(function.arg(value, 0)))));
                }
            }
            exits.extend(
                function
                    .successors(block)
                    .iter()
                    .filter(|&&next| !self.loops.contains(natural, next))
                    .map(|&next| (block, next)),
            );
        }
        exits.sort_unstable();
        exits.dedup();
        let latches =
            self.cfg.predecessors(natural.header).iter().copied().filter(|&from| self.loops.contains(natural, from));
        let runs_each_trip = latches.reduce(|a, b| self.common_dominator(a, b))?;
        let always_runs = exits.iter().fold(runs_each_trip, |above, exit| self.common_dominator(above, exit.0));
        Some(Survey { writes, exits, always_runs: (!may_stop).then_some(always_runs), runs_each_trip })
    }

    fn is_invariant(&self, natural: &Loop, value: Value) -> bool {
        self.homes.get(value.index()).is_none_or(|&home| !self.loops.contains(natural, home))
    }

    fn always_runs(&self, survey: &Survey, block: Block) -> bool {
        survey.always_runs.is_some_and(|last| self.dominators.dominates(block, last))
    }

    fn hoist(&mut self, natural: &Loop, preheader: Block, survey: &Survey) {
        let mut hoisted = Vec::new();
        for &block in self.loops.blocks(natural) {
            let mut insts = std::mem::take(&mut self.body.function[block]);
            insts.retain(|&value| {
                let is_free = self.body.function.args(value).iter().all(|&arg| self.is_invariant(natural, arg));
                let leaves = is_free && self.may_hoist(survey, block, value);
                if leaves {
                    self.homes[value.index()..][..self.body.function.result_count(value).max(1)].fill(preheader);
                    hoisted.push(value);
                }
                // What a load's tags promise holds only where the program would have run it.
                if leaves && self.body.function[value].op == Op::LOAD && !self.always_runs(survey, block) {
                    let load = &mut self.body.function[value];
                    *load = load.with_alias_tag(AliasTag::NONE).with_access(load.access().with(Field::INVARIANT, 0));
                }
                !leaves
            });
            self.body.function[block] = insts;
        }
        self.has_changed |= !hoisted.is_empty();
        let insts = &mut self.body.function[preheader];
        let last = insts.len() - 1;
        insts.splice(last..last, hoisted);
    }

    /// For an instruction whose operands are invariant.
    fn may_hoist(&mut self, survey: &Survey, block: Block, value: Value) -> bool {
        let function = &self.body.function;
        let inst = function[value];
        // What only some trips run would cost a register on all, which only a load is worth.
        let is_worthwhile = self.dominators.dominates(block, survey.runs_each_trip) || cost::of(function, value) == 0;
        match inst.op {
            _ if !is_worthwhile && inst.op != Op::LOAD => false,
            Op::UDIV | Op::SDIV | Op::UREM | Op::SREM if self.always_runs(survey, block) => true,
            Op::LOAD if inst.access().is_plain() => {
                let size = self.oracle.context.types().store_size(inst.ty);
                let address = function.arg(value, 0);
                let is_safe = self.always_runs(survey, block)
                    || is_dereferenceable(
                        self.oracle.context,
                        self.header,
                        function,
                        address,
                        size,
                        inst.access().align(),
                    );
                let place = self.aliases.place(function, value, 0);
                is_safe
                    && (place.is_constant
                        || (self.spend(survey.writes.len()).is_some()
                            && !survey.writes.iter().any(|(_, write)| self.aliases.touches(self.body, write, &place))))
            }
            _ => self.oracle.is_speculatable(function, value),
        }
    }

    fn find_promotions(
        &mut self,
        natural: &Loop,
        preheader: Block,
        survey: &Survey,
        promotions: &mut Vec<Promotion>,
    ) -> Option<()> {
        let function = &self.body.function;
        let is_plain = |value: Value, op: Op| function[value].op == op && function[value].access().is_plain();
        let is_candidate =
            |&store: &Value| is_plain(store, Op::STORE) && self.is_invariant(natural, function.arg(store, 0));
        let stores: Vec<_> = survey.writes.iter().map(|write| write.0).filter(is_candidate).collect();
        stores.first().and(survey.exits.first())?;
        let insts = self.loops.blocks(natural).iter().flat_map(|&block| &function[block]);
        let reads = insts.map(|&value| (value, self.aliases.read_by(function, value)));
        let touches: Vec<_> =
            reads.filter(|read| !matches!(read.1, Footprint::Nothing)).chain(survey.writes.iter().copied()).collect();
        let mut tried = FxHashSet::default();
        let last = promotions.len() + MOST_EXIT_STORES / survey.exits.len();
        for store in stores {
            if promotions.len() == last {
                break;
            }
            self.spend(touches.len() / 4)?;
            let function = &self.body.function;
            let (address, ty) = (function.arg(store, 0), function.accessed_type(store));
            if !tried.insert(address) {
                continue;
            }
            let is_alike = |value: Value| {
                let inst = &function[value];
                matches!(inst.op, Op::LOAD | Op::STORE)
                    && inst.access().is_plain()
                    && function.arg(value, 0) == address
                    && function.accessed_type(value) == ty
            };
            let accesses: Vec<_> = touches.iter().map(|touch| touch.0).filter(|&value| is_alike(value)).collect();
            let is_sure_store =
                |&value: &Value| function[value].op == Op::STORE && self.always_runs(survey, self.homes[value.index()]);
            let is_stored_anyway = accesses.iter().any(is_sure_store);
            let facts = |access: Value| self.body.facts_of(function[access].alias_tag());
            let mut place = self.aliases.place(function, store, 0);
            if !is_stored_anyway || accesses.iter().any(|&other| facts(other) != facts(store)) {
                place = place.without_tag();
            }
            // Another thread must not see a store that the program would not have made.
            let is_safe = is_stored_anyway
                || (self.aliases.is_private(function, place.object)
                    && is_dereferenceable(
                        self.oracle.context,
                        self.header,
                        function,
                        address,
                        place.size,
                        function[store].access().align(),
                    ));
            if is_safe
                && !touches
                    .iter()
                    .any(|(value, other)| !is_alike(*value) && self.aliases.touches(self.body, other, &place))
            {
                promotions.push(Promotion { address, ty, accesses, preheader, exits: survey.exits.clone() });
            }
        }
        Some(())
    }
}

/// Where an inner and an outer loop could both promote a place, the outer one does.
fn promote(work: &mut Work, promotions: Vec<Promotion>) {
    let types = work.context.types();
    let function = &mut work.body.function;
    let mut landings = FxHashMap::default();
    let mut allocas = Vec::new();
    for Promotion { address, ty, accesses, preheader, exits } in promotions.into_iter().rev() {
        if function.arg(accesses[0], 0) != address {
            continue;
        }
        let origin = function[accesses[0]].origin;
        let outer = Access::aligned(accesses.iter().map(|&value| function[value].access().align()).min().unwrap_or(1));
        let inner = Access::aligned(
            accesses.iter().map(|&value| function[value].access().align()).fold(types.align(ty), u64::max),
        );
        let size = function.constant(Ty::I64, types.size(ty));
        let slot = function.make(Inst::new(Op::ALLOCA, Ty::PTR).with_access(inner).with_origin(origin), &[size]);
        allocas.push(slot);
        let copy = |function: &mut Function, block: Block, from: (Value, Access), to: (Value, Access)| {
            let value = function.insert_at_end(
                block,
                Inst::new(Op::LOAD, ty).with_access(from.1).with_origin(origin),
                &[from.0],
            );
            function.insert_at_end(
                block,
                Inst::new(Op::STORE, Ty::VOID).with_access(to.1).with_origin(origin),
                &[to.0, value],
            );
        };
        copy(function, preheader, (address, outer), (slot, inner));
        for (from, to) in exits {
            let landing = *landings
                .entry((from, to))
                .or_insert_with(|| function.split_predecessors(to, &[from], |block| block == from));
            copy(function, landing, (slot, inner), (address, outer));
        }
        for access in accesses {
            function.args_mut(access)[0] = slot;
            function[access] = function[access].with_alias_tag(AliasTag::NONE).with_access(inner);
        }
    }
    function[Block::ENTRY].splice(0..0, allocas);
    work.analyses.invalidate();
}
