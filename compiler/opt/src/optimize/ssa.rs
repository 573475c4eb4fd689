//! Turns reads and writes of variables into pruned SSA form.
//!
//! A phi may be needed on the iterated dominance frontier of the writes. Of those, only the ones that a read reaches
//! are made.

use std::ops::Range;

use lowerdeck_ir::{Block, Cfg, Dominators, Function, Inst, Op, Ty, Value};
use smallvec::SmallVec;

use crate::edit::{Editor, Values, edit};

pub trait Variables {
    fn types(&self) -> &[Ty];

    /// The variables that an instruction touches, and whether it writes them.
    fn accessed(&self, function: &Function, inst: Value) -> Option<(Range<usize>, bool)>;

    /// Whether the instruction only serves to name variables, and goes with them.
    fn is_address(&self, value: Value) -> bool;

    /// What a read gives, when its variables hold `values`.
    fn read(&self, editor: &mut Editor, load: Value, values: &[Value]) -> Value;

    /// What a write puts in the `n`th of its variables.
    fn written(&self, editor: &mut Editor, store: Value, n: usize) -> Value;
}

/// A phi that has been placed for a variable, and the edges that have reached it.
struct Merge {
    variable: usize,
    phi: Value,
    incoming: Values,
}

/// Frontiers and phis can grow with the square of the function, as in loops nested thousands deep. Past so many of them
/// for each value, the variables stay in memory.
const MOST_PER_VALUE: usize = 16;

/// Says whether the variables became values. Otherwise the function is as it was.
pub fn build(function: &mut Function, cfg: &Cfg, dominators: &Dominators, variables: &impl Variables) -> bool {
    let types = variables.types();
    let Some(mut merges) = place_phis(function, cfg, dominators, variables) else { return false };
    let mut sources = vec![SmallVec::<[Block; 2]>::new(); function.block_count()];
    let mut preorder = cfg.order.clone();
    preorder.sort_unstable_by_key(|&block| dominators.place(block));

    let mut current: Vec<_> = types.iter().map(|&ty| function.undef(ty)).collect();
    // What to restore on leaving the subtree of the block that changed a variable.
    let mut undo: Vec<(Block, usize, Value)> = Vec::new();
    let mut entered = Block::NONE;
    edit(function, preorder.into_iter(), |editor, value| {
        let block = editor.block;
        if std::mem::replace(&mut entered, block) != block {
            while let Some((_, variable, old)) = undo.pop_if(|entry| !dominators.dominates(entry.0, block)) {
                current[variable] = old;
            }
            for merge in &merges[block.index()] {
                undo.push((block, merge.variable, std::mem::replace(&mut current[merge.variable], merge.phi)));
                editor.keep(merge.phi);
            }
        }
        match variables.accessed(editor.function, value) {
            Some((read, false)) => {
                let result = variables.read(editor, value, &current[read]);
                editor.function.replace(value, result);
            }
            Some((written, true)) => {
                for (n, variable) in written.enumerate() {
                    undo.push((
                        block,
                        variable,
                        std::mem::replace(&mut current[variable], variables.written(editor, value, n)),
                    ));
                }
            }
            None if variables.is_address(value) => {}
            None => editor.keep(value),
        }
        for &next in if editor.function[value].op.is_terminator() { editor.function.blocks_of(value) } else { &[] } {
            if sources[next.index()].last() != Some(&block) {
                sources[next.index()].push(block);
                merges[next.index()].iter_mut().for_each(|merge| merge.incoming.push(current[merge.variable]));
            }
        }
    });
    for (merges, sources) in merges.iter().zip(&sources) {
        for merge in merges {
            function.set_args(merge.phi, &merge.incoming);
            function.set_blocks(merge.phi, sources);
        }
    }
    function.settle();
    true
}

/// The blocks that write a variable, and those that read it before they write it.
#[derive(Clone, Default)]
struct Accesses {
    writers: SmallVec<[Block; 2]>,
    readers: SmallVec<[Block; 2]>,
}

fn place_phis(
    function: &mut Function,
    cfg: &Cfg,
    dominators: &Dominators,
    variables: &impl Variables,
) -> Option<Vec<Vec<Merge>>> {
    let types = variables.types();
    let mut accesses = vec![Accesses::default(); types.len()];
    for &block in &cfg.order {
        for (touched, is_write) in function[block].iter().filter_map(|&inst| variables.accessed(function, inst)) {
            for Accesses { writers, readers } in &mut accesses[touched] {
                if writers.last() == Some(&block) {
                    continue;
                }
                if is_write {
                    writers.push(block);
                } else if readers.last() != Some(&block) {
                    readers.push(block);
                }
            }
        }
    }
    let mut allowance = MOST_PER_VALUE * (function.value_count() + 1024);
    let frontiers = frontiers(function, cfg, dominators, &mut allowance)?;
    let mut merges: Vec<Vec<Merge>> = function.blocks().map(|_| Vec::new()).collect();
    // For each block, the last variable that it writes, and the last that it may need a phi for.
    let mut writes = vec![usize::MAX; function.block_count()];
    let mut joins = vec![usize::MAX; function.block_count()];
    let mut definitions = Vec::new();
    let mut nearest = NearestDominator::default();
    for (variable, Accesses { writers, mut readers }) in accesses.into_iter().enumerate() {
        let dominates_reads =
            |writer: Block| readers.iter().all(|&reader| reader != writer && dominators.dominates(writer, reader));
        if readers.is_empty() || matches!(writers[..], [only] if dominates_reads(only)) {
            continue;
        }
        definitions.clear();
        definitions.extend_from_slice(&writers);
        writers.iter().for_each(|writer| writes[writer.index()] = variable);
        let mut done = 0;
        while let Some(&definition) = definitions.get(done) {
            done += 1;
            allowance = allowance.checked_sub(frontiers[definition.index()].len())?;
            for &block in &frontiers[definition.index()] {
                if std::mem::replace(&mut joins[block.index()], variable) != variable
                    && writes[block.index()] != variable
                {
                    definitions.push(block);
                }
            }
        }

        // A phi is made only if a read reaches it, directly or through other phis.
        nearest.among(&mut definitions, dominators);
        let merging_at_end =
            |block: Block| nearest.of(block, dominators).filter(|found| writes[found.index()] != variable);
        let mut needed = SmallVec::<[Block; 8]>::new();
        for reader in readers.drain(..) {
            if joins[reader.index()] == variable {
                needed.push(reader);
            } else if reader != Block::ENTRY {
                needed.extend(merging_at_end(dominators.parent(reader)));
            }
        }
        while let Some(block) = needed.pop() {
            if merges[block.index()].last().is_some_and(|merge| merge.variable == variable) {
                continue;
            }
            allowance = allowance.checked_sub(cfg.predecessors(block).len())?;
            let origin = function[function[block][0]].origin;
            let phi = function.make(Inst::new(Op::PHI, types[variable]).from(origin), &[]);
            merges[block.index()].push(Merge { variable, phi, incoming: Values::new() });
            needed.extend(cfg.predecessors(block).iter().filter_map(|&from| merging_at_end(from)));
        }
    }
    Some(merges)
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

fn frontiers(
    function: &Function,
    cfg: &Cfg,
    dominators: &Dominators,
    allowance: &mut usize,
) -> Option<Vec<SmallVec<[Block; 2]>>> {
    let mut frontiers = vec![SmallVec::<[Block; 2]>::new(); function.block_count()];
    for &block in &cfg.order {
        for &from in cfg.predecessors(block) {
            let mut above = from;
            while above != dominators.parent(block) && frontiers[above.index()].last() != Some(&block) {
                *allowance = allowance.checked_sub(1)?;
                frontiers[above.index()].push(block);
                above = dominators.parent(above);
            }
        }
    }
    Some(frontiers)
}
