use std::mem::take;

use super::{Block, Function, Span};

const UNSEEN: u32 = u32::MAX;

/// The blocks that can be reached, and the edges between them.
#[derive(Default)]
pub struct Cfg {
    /// Reverse postorder: each block comes after those that dominate it.
    pub order: Vec<Block>,
    rank: Vec<u32>,
    starts: Vec<u32>,
    predecessors: Vec<Block>,
    /// Blocks as the search first met them, each with its parent's place in this list.
    preorder: Vec<(Block, u32)>,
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

    /// The distinct reachable predecessors, in reverse postorder.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}

/// The dominator tree of the reachable blocks.
#[derive(Default)]
pub struct Dominators {
    parents: Vec<Block>,
    /// Each block's subtree, as a start and a length in a preorder of the tree.
    subtrees: Vec<(u32, u32)>,
    nodes: Vec<Node>,
    places: Vec<u32>,
    path: Vec<u32>,
}

/// A block during the computation. Blocks are named by their place in the search's preorder.
#[derive(Clone, Copy)]
struct Node {
    ancestor: u32,
    least: u32,
    semi: u32,
    dominator: u32,
}

impl Dominators {
    /// Georgiadis's semi-NCA method.
    pub fn compute(&mut self, cfg: &Cfg) {
        let count = cfg.rank.len();
        self.places.resize(count, 0);
        self.nodes.clear();
        for (place, &(block, parent)) in cfg.preorder.iter().enumerate() {
            let place = place as u32;
            self.places[block.index()] = place;
            self.nodes.push(Node { ancestor: parent, least: place, semi: place, dominator: parent });
        }
        for place in (1..self.nodes.len()).rev() {
            let mut semi = self.nodes[place].dominator;
            for from in cfg.predecessors(cfg.preorder[place].0) {
                semi = semi.min(self.least_semi(self.places[from.index()], place as u32));
            }
            (self.nodes[place].semi, self.nodes[place].least) = (semi, semi);
        }
        self.parents.clear();
        self.parents.resize(count, Block::NONE);
        for place in 1..self.nodes.len() {
            let Node { mut dominator, semi, .. } = self.nodes[place];
            while dominator > semi {
                dominator = self.nodes[dominator as usize].dominator;
            }
            self.nodes[place].dominator = dominator;
            self.parents[cfg.preorder[place].0.index()] = cfg.preorder[dominator as usize].0;
        }
        self.number_subtrees(cfg);
    }

    /// The least semidominator on the path up from `node`, among the nodes after `limit`.
    fn least_semi(&mut self, node: u32, limit: u32) -> u32 {
        if node <= limit {
            return node;
        }
        let mut top = node;
        while self.nodes[top as usize].ancestor > limit {
            self.path.push(top);
            top = self.nodes[top as usize].ancestor;
        }
        let mut above = self.nodes[top as usize];
        while let Some(below) = self.path.pop() {
            let below = &mut self.nodes[below as usize];
            (below.least, below.ancestor) = (below.least.min(above.least), above.ancestor);
            above = *below;
        }
        above.least
    }

    fn number_subtrees(&mut self, cfg: &Cfg) {
        self.subtrees.clear();
        self.subtrees.resize(self.parents.len(), (0, 1));
        for block in cfg.order[1..].iter().rev() {
            self.subtrees[self.parents[block.index()].index()].1 += self.subtrees[block.index()].1;
        }
        let next_free = &mut self.places;
        next_free[0] = 1;
        for block in &cfg.order[1..] {
            let parent = self.parents[block.index()].index();
            self.subtrees[block.index()].0 = next_free[parent];
            next_free[block.index()] = next_free[parent] + 1;
            next_free[parent] += self.subtrees[block.index()].1;
        }
    }

    /// The immediate dominator; [`Block::NONE`] for the entry.
    #[inline]
    pub fn parent(&self, block: Block) -> Block {
        self.parents[block.index()]
    }

    /// The block's place in a preorder of the tree.
    #[inline]
    pub fn place(&self, block: Block) -> u32 {
        self.subtrees[block.index()].0
    }

    /// The first place in that preorder after the block's subtree.
    #[inline]
    pub fn place_after(&self, block: Block) -> u32 {
        let (start, len) = self.subtrees[block.index()];
        start + len
    }

    /// For reachable blocks. A block dominates itself.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (start, len) = self.subtrees[above.index()];
        self.place(below).wrapping_sub(start) < len
    }
}
