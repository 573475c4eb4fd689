//! Which blocks lie on every path from the entry to which others.

use super::Cfg;
use crate::Block;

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

    /// The block's place in a preorder of the tree. Siblings are in reverse postorder, so a block also comes after
    /// each predecessor that does not close a cycle.
    #[inline]
    pub fn place(&self, block: Block) -> u32 {
        self.subtrees[block.index()].0
    }

    /// Fills `blocks` with the reachable blocks, each at its [`place`](Self::place).
    pub fn preorder(&self, cfg: &Cfg, blocks: &mut Vec<Block>) {
        blocks.clear();
        blocks.resize(cfg.order.len(), Block::NONE);
        for &block in &cfg.order {
            blocks[self.place(block) as usize] = block;
        }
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
