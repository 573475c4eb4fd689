//! Builds pruned SSA form for a variable that is defined in several blocks.
//!
//! A phi may be needed on the iterated dominance frontier of the definitions. Of those, only the ones that a read
//! reaches are made. Each read then takes the closest definition or phi that dominates it.
//!
//! Frontiers can grow with the square of the function. Where they do, a variable that lives briefly gets a phi at each
//! join in its live range, and any other goes to memory.

use lowerdeck_ir::{Access, Analyses, Block, Cfg, Cloner, Dominators, Function, Inst, Op, Ty, Types, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// The allowance of frontier entries and phi operands for each value of the function.
const MOST_PER_VALUE: usize = 16;
/// Even the smallest function is allowed as much as one with so many values.
const LEAST_VALUES: usize = 1024;
/// Once that is spent, each variable may look at so many edges for each of its definitions and reads.
const EDGES_PER_EVENT: usize = 64;

/// A block's last definition of a variable, or its read of the value that the variable has on entry.
#[derive(Clone, Copy)]
struct Event {
    variable: u32,
    is_read: bool,
    block: Block,
    /// What is defined, or the placeholder that stands for what is read.
    value: Value,
}

/// What one block has to do with the variable in hand. A field counts only if its stamp is that variable's.
#[derive(Clone, Copy)]
struct BlockState {
    defined: (u32, Value),
    joins: u32,
    is_live_in: u32,
    phi: (u32, Value),
}

#[derive(Default)]
pub struct SsaBuilder {
    events: Vec<Event>,
    states: Vec<BlockState>,
    /// Empty until a variable needs them.
    frontiers: Vec<SmallVec<[Block; 2]>>,
    allowance: usize,
    sources: Vec<Block>,
    nearest: NearestDominator,
    /// The phis and the loads that open blocks, to be placed when all variables are done.
    openers: Vec<(Block, Value)>,
}

/// The graph, and one variable's events.
#[derive(Clone, Copy)]
struct Problem<'p> {
    cfg: &'p Cfg,
    dominators: &'p Dominators,
    stamp: u32,
    definitions: &'p [Event],
    reads: &'p [Event],
    uses_frontiers: bool,
}

impl SsaBuilder {
    /// Says what a variable holds at the end of a block. The last word for each block counts.
    #[inline]
    pub fn define(&mut self, variable: u32, block: Block, value: Value) {
        self.events.push(Event { variable, is_read: false, block, value });
    }

    /// Gives a placeholder for what a variable holds at the start of a block. [`finish`](Self::finish) replaces it.
    #[inline]
    pub fn read(&mut self, function: &mut Function, variable: u32, block: Block, ty: Ty) -> Value {
        let value = function.make(Inst::new(Op::FREEZE, ty), &[]);
        self.events.push(Event { variable, is_read: true, block, value });
        value
    }

    /// Places the phis, and resolves all aliases.
    pub fn finish(&mut self, function: &mut Function, cfg: &Cfg, dominators: &Dominators, types: &Types) {
        let mut events = std::mem::take(&mut self.events);
        // Most variables are never read across blocks, and sorting their definitions would be most of the work.
        let read: FxHashSet<_> = events.iter().filter(|event| event.is_read).map(|event| event.variable).collect();
        events.retain(|event| read.contains(&event.variable));
        events.sort_by_key(|event| (event.variable, event.is_read));
        let unused = (0, Value::NONE);
        self.states.clear();
        self.states
            .resize(function.block_count(), BlockState { defined: unused, joins: 0, is_live_in: 0, phi: unused });
        self.frontiers.clear();
        self.allowance = MOST_PER_VALUE * (function.value_count() + LEAST_VALUES);
        let mut uses_frontiers = true;
        // Each variable has a second stamp for a second try.
        for (group, stamp) in events.chunk_by(|a, b| a.variable == b.variable).zip((1..).step_by(2)) {
            let (definitions, reads) = group.split_at(group.partition_point(|event| !event.is_read));
            let problem = Problem { cfg, dominators, stamp, definitions, reads, uses_frontiers };
            if uses_frontiers && self.solve(function, problem).is_some() {
                continue;
            }
            uses_frontiers = false;
            self.allowance = EDGES_PER_EVENT * group.len();
            if self.solve(function, Problem { stamp: stamp + 1, uses_frontiers, ..problem }).is_none() {
                self.keep_in_memory(function, problem, types);
            }
        }
        events.clear();
        self.events = events;
        self.openers.sort_by_key(|&(block, value)| (block, function[value].op != Op::PHI));
        for group in self.openers.chunk_by(|a, b| a.0 == b.0) {
            let block = group[0].0;
            let place = function.phis(block).len();
            function[block].splice(place..place, group.iter().map(|opener| opener.1));
        }
        self.openers.clear();
        function.resolve_aliases();
    }

    /// Gives `None`, with no read answered, if the allowance runs out.
    fn solve(&mut self, function: &mut Function, problem: Problem) -> Option<()> {
        let Problem { cfg, dominators, stamp, definitions, reads, uses_frontiers } = problem;
        self.sources.clear();
        for definition in definitions {
            let defined = &mut self.states[definition.block.index()].defined;
            if std::mem::replace(defined, (stamp, definition.value)).0 != stamp {
                self.sources.push(definition.block);
            }
        }
        if let [only] = self.sources[..]
            && reads.iter().all(|read| read.block != only && dominators.dominates(only, read.block))
        {
            let value = self.states[only.index()].defined.1;
            reads.iter().for_each(|read| function.replace(read.value, value));
            return Some(());
        }
        if uses_frontiers { self.find_joins(function, problem) } else { self.find_live_joins(problem) }?;
        self.nearest.among(&mut self.sources, dominators);

        let ty = function[reads[0].value].ty;
        let first_phi = self.openers.len();
        let answers: Values = reads.iter().map(|read| self.at_start(function, problem, read.block, ty)).collect();
        let mut next = first_phi;
        while let Some(&(block, phi)) = self.openers.get(next) {
            next += 1;
            let predecessors = cfg.predecessors(block);
            let Some(left) = self.allowance.checked_sub(predecessors.len()) else {
                self.openers.truncate(first_phi);
                return None;
            };
            self.allowance = left;
            let incoming: Values = predecessors.iter().map(|&from| self.at_end(function, problem, from, ty)).collect();
            function.set_args(phi, &incoming);
            function.set_blocks(phi, predecessors);
        }
        reads.iter().zip(answers).for_each(|(read, answer)| function.replace(read.value, answer));
        Some(())
    }

    /// Adds the iterated dominance frontier of the sources to them.
    fn find_joins(&mut self, function: &Function, problem: Problem) -> Option<()> {
        if self.frontiers.is_empty() {
            self.find_frontiers(function, problem)?;
        }
        let mut next = 0;
        while let Some(&source) = self.sources.get(next) {
            next += 1;
            self.allowance = self.allowance.checked_sub(1 + self.frontiers[source.index()].len())?;
            for &block in &self.frontiers[source.index()] {
                let state = &mut self.states[block.index()];
                if std::mem::replace(&mut state.joins, problem.stamp) != problem.stamp
                    && state.defined.0 != problem.stamp
                {
                    self.sources.push(block);
                }
            }
        }
        Some(())
    }

    /// Adds to the sources each block with several predecessors at whose start the variable is live.
    fn find_live_joins(&mut self, Problem { cfg, stamp, reads, .. }: Problem) -> Option<()> {
        let mut pending: Vec<_> = reads.iter().map(|read| read.block).collect();
        while let Some(block) = pending.pop() {
            let state = &mut self.states[block.index()];
            if std::mem::replace(&mut state.is_live_in, stamp) == stamp {
                continue;
            }
            let predecessors = cfg.predecessors(block);
            self.allowance = self.allowance.checked_sub(predecessors.len())?;
            if predecessors.len() > 1 {
                state.joins = stamp;
                if state.defined.0 != stamp {
                    self.sources.push(block);
                }
            }
            pending.extend(predecessors.iter().filter(|from| self.states[from.index()].defined.0 != stamp));
        }
        Some(())
    }

    fn find_frontiers(&mut self, function: &Function, Problem { cfg, dominators, .. }: Problem) -> Option<()> {
        self.frontiers.resize(function.block_count(), SmallVec::new());
        for &block in &cfg.order {
            for &from in cfg.predecessors(block) {
                let mut above = from;
                while above != dominators.parent(block) && self.frontiers[above.index()].last() != Some(&block) {
                    self.allowance = self.allowance.checked_sub(1)?;
                    self.frontiers[above.index()].push(block);
                    above = dominators.parent(above);
                }
            }
        }
        Some(())
    }

    fn at_start(&mut self, function: &mut Function, problem: Problem, block: Block, ty: Ty) -> Value {
        if self.states[block.index()].joins == problem.stamp {
            self.phi(function, problem.stamp, block, ty)
        } else if block == Block::ENTRY {
            function.undef(ty)
        } else {
            self.at_end(function, problem, problem.dominators.parent(block), ty)
        }
    }

    fn at_end(&mut self, function: &mut Function, problem: Problem, block: Block, ty: Ty) -> Value {
        let Some(source) = self.nearest.of(block, problem.dominators) else { return function.undef(ty) };
        let (stamp, value) = self.states[source.index()].defined;
        if stamp == problem.stamp { value } else { self.phi(function, problem.stamp, source, ty) }
    }

    /// A new phi has no operands yet.
    fn phi(&mut self, function: &mut Function, stamp: u32, block: Block, ty: Ty) -> Value {
        if self.states[block.index()].phi.0 != stamp {
            let phi = function.make_phi(ty, function[function[block][0]].origin, &[], &[]);
            self.states[block.index()].phi = (stamp, phi);
            self.openers.push((block, phi));
        }
        self.states[block.index()].phi.1
    }

    fn keep_in_memory(&mut self, function: &mut Function, problem: Problem, types: &Types) {
        let ty = function[problem.reads[0].value].ty;
        let access = Access::aligned(types.align(ty));
        let size = function.constant(Ty::I64, types.size(ty));
        let alloca = function.make(Inst::new(Op::ALLOCA, Ty::PTR).with_access(access), &[size]);
        self.openers.push((Block::ENTRY, alloca));
        for definition in problem.definitions {
            let store = Inst::new(Op::STORE, Ty::VOID).with_access(access);
            function.insert_at_end(definition.block, store, &[alloca, definition.value]);
        }
        for read in problem.reads {
            let load = function.make(Inst::new(Op::LOAD, ty).with_access(access), &[alloca]);
            self.openers.push((read.block, load));
            function.replace(read.value, load);
        }
    }
}

/// Mends SSA form after blocks have been copied. Each use of an original value outside its block takes whichever of
/// the original and its copies reaches it.
#[derive(Default)]
pub struct Repair {
    /// An original, and a block with the value that it has there.
    definitions: Vec<(Value, Block, Value)>,
}

impl Repair {
    /// Notes the newest copy of a block, for those of its values that `is_wanted` accepts.
    pub fn note_copy(&mut self, function: &Function, cloner: &Cloner, block: Block, is_wanted: impl Fn(Value) -> bool) {
        for &inst in &function[block] {
            for value in (0..function.result_count(inst)).map(|n| inst.result(n)).filter(|&value| is_wanted(value)) {
                self.definitions.push((value, cloner.copy_of_block(block), cloner.copy_of(value)));
            }
        }
    }

    /// Call it once all edges are in place. It also drops the edges and the blocks that are dead.
    pub fn finish(self, function: &mut Function, analyses: &mut Analyses, ssa: &mut SsaBuilder, types: &Types) {
        let mut homes = Vec::new();
        function.find_homes(&mut homes);
        analyses.invalidate();
        let (cfg, dominators) = analyses.dominators(function);
        let mut is_copied = vec![false; function.value_count()];
        let mut copies = FxHashMap::default();
        for &(original, block, copy) in &self.definitions {
            let home = homes[original.index()];
            if !std::mem::replace(&mut is_copied[original.index()], true) && cfg.is_reachable(home) {
                ssa.define(original.0, home, original);
            }
            if cfg.is_reachable(block) {
                ssa.define(original.0, block, copy);
                copies.insert((original, block), copy);
            }
        }
        for &block in &cfg.order {
            for index in 0..function[block].len() {
                let user = function[block][index];
                for n in 0..function.args(user).len() {
                    let arg = function.arg(user, n);
                    if !is_copied[arg.index()] {
                        continue;
                    }
                    let at = if function[user].op == Op::PHI { function.blocks_of(user)[n] } else { block };
                    if at != homes[arg.index()] && cfg.is_reachable(at) {
                        let copy = copies.get(&(arg, at)).copied();
                        function.args_mut(user)[n] =
                            copy.unwrap_or_else(|| ssa.read(function, arg.0, at, function[arg].ty));
                    }
                }
            }
        }
        ssa.finish(function, cfg, dominators, types);
        function.remove_dead_edges(analyses);
    }
}

/// Finds the closest of some blocks that dominates a given one, by a binary search of the tree's preorder.
#[derive(Default)]
struct NearestDominator {
    /// From each of these places in the preorder up to the next, the answer is this block.
    runs: Vec<(u32, Option<Block>)>,
    open: Vec<Block>,
}

impl NearestDominator {
    fn among(&mut self, blocks: &mut [Block], dominators: &Dominators) {
        blocks.sort_unstable_by_key(|&block| dominators.place(block));
        self.runs.clear();
        self.runs.push((0, None));
        for next in blocks.iter().copied().map(Some).chain([None]) {
            while let Some(closed) = self.open.pop_if(|open| next.is_none_or(|next| !dominators.dominates(*open, next)))
            {
                self.runs.push((dominators.place_after(closed), self.open.last().copied()));
            }
            if let Some(next) = next {
                self.runs.push((dominators.place(next), Some(next)));
                self.open.push(next);
            }
        }
    }

    fn of(&self, block: Block, dominators: &Dominators) -> Option<Block> {
        self.runs[self.runs.partition_point(|run| run.0 <= dominators.place(block)) - 1].1
    }
}
