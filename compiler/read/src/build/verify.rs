//! The checks that need the whole function: labels, phis and dominance.

use lowerdeck_ir::{Block, Function, Op, Ty, Value};

use super::{Builder, Local};
use crate::Result;
use crate::facts::TypeTags;
use crate::metadata::Nodes;

const END: u32 = u32::MAX;

/// The edges into each block, those from unreachable blocks included.
#[derive(Default)]
pub(super) struct Edges {
    /// Linked lists: an edge's source, and the next edge to the same block.
    links: Vec<(Block, u32)>,
    blocks: Vec<BlockEdges>,
}

#[derive(Clone, Copy)]
struct BlockEdges {
    first: u32,
    /// While a block's phis are checked: that block, if this one leads to it.
    leads_to: Block,
    /// The last phi that named this block, and the value that it gave.
    entry: (Value, Value),
}

impl Builder<'_> {
    /// Verifies the function and drops its unreachable blocks.
    pub fn finish(mut self, nodes: &dyn Nodes, type_tags: &TypeTags) -> Result<()> {
        if self.undefined > 0 {
            let undefined = self.scratch.slots.iter().filter(|s| s.block == Block::NONE && s.operand.ty != Ty::VOID);
            let at = undefined.map(|slot| slot.operand.at).min().unwrap_or(self.at);
            refuse!(at, "{} is not defined in this function", (self.spell)(at));
        }
        self.body.function.resolve_aliases();
        self.link_blocks()?;
        for block in self.body.function.blocks() {
            self.check_phis(block)?;
        }
        self.drop_unwinding_edges();
        if self.wanted.facts || self.wanted.debug_values {
            self.apply_notes(nodes, type_tags)?;
        }
        for &(label, value) in &self.scratch.hoisted {
            let insts = &mut self.body.function[self.scratch.slots[label.0 as usize].block];
            insts.insert(insts.len() - 1, value);
        }
        let count = self.body.function.block_count();
        if count == 1 && self.scratch.uses.is_empty() {
            return Ok(());
        }
        self.scratch.cfg.compute(&self.body.function);
        self.check_dominance()?;
        if self.scratch.cfg.order.len() < count {
            let function = &mut self.body.function;
            let reachable: Vec<_> = function.blocks().filter(|&block| self.scratch.cfg.is_reachable(block)).collect();
            function.reorder_blocks(&reachable);
        }
        Ok(())
    }

    /// Turns the labels of terminators into blocks, and lists the edges.
    fn link_blocks(&mut self) -> Result<()> {
        let (function, edges) = (&mut self.body.function, &mut self.scratch.edges);
        edges.links.clear();
        edges.blocks.clear();
        let unlinked = BlockEdges { first: END, leads_to: Block::NONE, entry: (Value::NONE, Value::NONE) };
        edges.blocks.resize(function.block_count(), unlinked);
        for block in function.blocks() {
            let terminator = function.terminator(block);
            let at = function[terminator].origin.source;
            for target in function.blocks_of_mut(terminator) {
                *target = self.scratch.slots[target.index()].block;
                if *target == Block::ENTRY {
                    refuse!(at, "nothing may branch to a function's first block");
                }
                let next = std::mem::replace(&mut edges.blocks[target.index()].first, edges.links.len() as u32);
                edges.links.push((block, next));
            }
        }
        Ok(())
    }

    /// Also turns their labels into blocks, and leaves one entry for each predecessor.
    fn check_phis(&mut self, block: Block) -> Result<()> {
        let (function, edges) = (&mut self.body.function, &mut self.scratch.edges);
        let phis = function.phis(block).len();
        if phis == 0 {
            return Ok(());
        }
        let (mut edge_count, mut predecessors, mut link) = (0, 0, edges.blocks[block.index()].first);
        while let Some(&(from, next)) = edges.links.get(link as usize) {
            predecessors += usize::from(std::mem::replace(&mut edges.blocks[from.index()].leads_to, block) != block);
            (edge_count, link) = (edge_count + 1, next);
        }
        for index in 0..phis {
            let phi = function[block][index];
            let (at, entries, mut kept) = (function[phi].origin.source, function.args(phi).len(), 0);
            for entry in 0..entries {
                let label = self.scratch.slots[function.blocks_of(phi)[entry].index()];
                let (from, value) = (&mut edges.blocks[label.block.index()], function.arg(phi, entry));
                let name = || (self.spell)(label.operand.at);
                if from.leads_to != block {
                    refuse!(at, "this `phi` has an entry for {}, which doesn't branch to its block", name());
                }
                let is_new = from.entry.0 != phi;
                if !is_new && differ(function, from.entry.1, value) {
                    refuse!(at, "this `phi` has two different values for {}", name());
                }
                from.entry = (phi, value);
                function.blocks_of_mut(phi)[entry] = if is_new { label.block } else { Block::NONE };
                kept += usize::from(is_new);
            }
            if entries != edge_count || kept != predecessors {
                refuse!(at, "this `phi` needs one entry for each of the {edge_count} branches to its block");
            }
            if kept < entries {
                function.retain_incoming(phi, |from| (from != Block::NONE).then_some(from));
            }
        }
        Ok(())
    }

    fn check_dominance(&mut self) -> Result<()> {
        if self.scratch.uses.is_empty() {
            return Ok(());
        }
        self.scratch.dominators.compute(&self.scratch.cfg);
        let (cfg, dominators) = (&self.scratch.cfg, &self.scratch.dominators);
        let block_of = |local: Local| self.slot(local).block;
        for entry in &self.scratch.uses {
            let (defined, used) = (block_of(entry.local), block_of(entry.label));
            if !cfg.is_reachable(used) {
                continue;
            }
            if defined == used && !entry.is_at_end {
                refuse!(entry.at, "{} is used before it is defined", (self.spell)(entry.at));
            }
            if !cfg.is_reachable(defined) || !dominators.dominates(defined, used) {
                refuse!(entry.at, "{} is not defined on every path to this use", (self.spell)(entry.at));
            }
        }
        Ok(())
    }
}

/// Whether two entries of a phi can't have been written alike. Only constants are built anew at each mention.
fn differ(function: &Function, a: Value, b: Value) -> bool {
    let is_written_in_phi = |value: Value| {
        matches!(function[value].op, Op::WIDE_CONSTANT | Op::VECTOR_CONSTANT) || !function[value].op.is_unplaced()
    };
    let are_alike = || {
        let (x, y) = (&function[a], &function[b]);
        x.op == y.op
            && x.origin.source == y.origin.source
            && (x.op != Op::WIDE_CONSTANT || function.wide(a) == function.wide(b))
    };
    a != b && !(is_written_in_phi(a) && are_alike())
}
