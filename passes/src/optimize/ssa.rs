//! Turns reads and writes of variables into SSA values, with phis on the writes' dominance frontiers.

use std::ops::Range;

use lowerdeck_runtime::ir::{Block, Cfg, Dominators, Function, Inst, Op, Ty, Value};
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

/// Says whether it did.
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

fn place_phis(
    function: &mut Function,
    cfg: &Cfg,
    dominators: &Dominators,
    variables: &impl Variables,
) -> Option<Vec<Vec<Merge>>> {
    let types = variables.types();
    let mut writers = vec![SmallVec::<[Block; 2]>::new(); types.len()];
    // A variable that each block writes before it reads needs no phi.
    let mut crosses_blocks = vec![false; types.len()];
    for &block in &cfg.order {
        for (touched, is_write) in function[block].iter().filter_map(|&inst| variables.accessed(function, inst)) {
            for variable in
                touched.filter(|&variable| writers[variable].last() != Some(&block)).collect::<SmallVec<[_; 4]>>()
            {
                writers[variable].extend(is_write.then_some(block));
                crosses_blocks[variable] |= !is_write;
            }
        }
    }
    let mut allowance = MOST_PER_VALUE * (function.value_count() + 1024);
    let frontiers = frontiers(function, cfg, dominators, &mut allowance)?;
    let mut merges: Vec<Vec<Merge>> = function.blocks().map(|_| Vec::new()).collect();
    for (variable, mut pending) in writers.into_iter().enumerate().filter(|entry| crosses_blocks[entry.0]) {
        while let Some(writer) = pending.pop() {
            allowance = allowance.checked_sub(frontiers[writer.index()].len())?;
            for &block in &frontiers[writer.index()] {
                if merges[block.index()].last().is_none_or(|merge| merge.variable != variable) {
                    let phi = function
                        .make(Inst::new(Op::PHI, types[variable]).from(function[function[block][0]].origin), &[]);
                    merges[block.index()].push(Merge { variable, phi, incoming: Values::new() });
                    pending.push(block);
                }
            }
        }
    }
    Some(merges)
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
