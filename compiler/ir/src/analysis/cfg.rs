//! The control-flow graph (CFG).

use std::mem::take;

use crate::{Block, Function, Span};

const UNSEEN: u32 = u32::MAX;

/// The blocks that can be reached, and the edges between them.
#[derive(Default)]
pub struct Cfg {
    /// Reverse postorder: each block comes after those that dominate it.
    pub order: Vec<Block>,
    pub(super) rank: Vec<u32>,
    starts: Vec<u32>,
    predecessors: Vec<Block>,
    /// Blocks as the search first met them, each with its parent's place in this list.
    pub(super) preorder: Vec<(Block, u32)>,
    /// The successors of all blocks. They are gathered once, since a function has them three loads away.
    edges: Vec<Block>,
    successors: Vec<Span>,
    /// Blocks, each with its place in the preorder and how many of its edges have been followed.
    stack: Vec<(Block, u32, u32)>,
    scratch: Vec<u32>,
}

impl Cfg {
    pub fn compute(&mut self, function: &Function) {
        self.search(function);
        let count = function.block_count();
        let (mut starts, mut predecessors) = (take(&mut self.starts), take(&mut self.predecessors));
        starts.clear();
        starts.resize(count + 2, 0);
        self.distinct_edges(|_, to| starts[to.index() + 2] += 1);
        for index in 2..count + 2 {
            starts[index] += starts[index - 1];
        }
        predecessors.clear();
        predecessors.resize(starts[count + 1] as usize, Block::NONE);
        self.distinct_edges(|from, to| {
            let next = &mut starts[to.index() + 1];
            predecessors[*next as usize] = from;
            *next += 1;
        });
        (self.starts, self.predecessors) = (starts, predecessors);
    }

    fn search(&mut self, function: &Function) {
        self.edges.clear();
        self.successors.clear();
        self.successors
            .extend(function.blocks().map(|block| Span::append(&mut self.edges, function.successors(block))));
        self.order.clear();
        self.preorder.clear();
        self.rank.clear();
        self.rank.resize(function.block_count(), UNSEEN);
        self.rank[0] = 0;
        self.preorder.push((Block::ENTRY, 0));
        self.stack.push((Block::ENTRY, 0, 0));
        while let Some((block, place, taken)) = self.stack.last_mut() {
            // Going through successors backwards leaves the first of them earliest in the order.
            let Some(&next) = self.edges[self.successors[block.index()].range()].iter().nth_back(*taken as usize)
            else {
                self.order.push(*block);
                self.stack.pop();
                continue;
            };
            *taken += 1;
            if self.rank[next.index()] == UNSEEN {
                self.rank[next.index()] = 0;
                self.preorder.push((next, *place));
                self.stack.push((next, self.preorder.len() as u32 - 1, 0));
            }
        }
        self.order.reverse();
        for (rank, block) in self.order.iter().enumerate() {
            self.rank[block.index()] = rank as u32;
        }
    }

    fn distinct_edges(&mut self, mut visit: impl FnMut(Block, Block)) {
        let last = &mut self.scratch;
        last.clear();
        last.resize(self.rank.len(), UNSEEN);
        for &from in &self.order {
            for &to in &self.edges[self.successors[from.index()].range()] {
                if std::mem::replace(&mut last[to.index()], from.0) != from.0 {
                    visit(from, to);
                }
            }
        }
    }

    /// For each block, whether some path leads from it back to it. This is the second search of Kosaraju's method.
    pub fn cycles(&self) -> Vec<bool> {
        let mut is_in_cycle = vec![false; self.rank.len()];
        let mut components = vec![Block::NONE; self.rank.len()];
        let mut pending = Vec::new();
        for &root in &self.order {
            if components[root.index()] == Block::NONE {
                components[root.index()] = root;
                pending.push(root);
            }
            while let Some(block) = pending.pop() {
                for &from in self.predecessors(block) {
                    if components[from.index()] == Block::NONE {
                        components[from.index()] = root;
                        pending.push(from);
                    }
                    is_in_cycle[from.index()] |= components[from.index()] == root;
                }
            }
        }
        is_in_cycle
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank[block.index()] != UNSEEN
    }

    /// The block's place in [`order`](Self::order).
    #[inline]
    pub fn rank(&self, block: Block) -> u32 {
        self.rank[block.index()]
    }

    /// Whether an edge closes a cycle.
    #[inline]
    pub fn goes_back(&self, from: Block, to: Block) -> bool {
        self.rank(to) <= self.rank(from)
    }

    /// The distinct reachable predecessors, in reverse postorder.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}
