//! Natural loops, and how they nest.
//!
//! An edge to a block that dominates its source closes a loop. Headers are visited innermost first, and each claims
//! the blocks that reach its latches. A cycle with several entries is no loop; [`Cfg::cycles`] finds those too.

use super::{Cfg, Dominators};
use crate::Block;

#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub header: Block,
    /// The place in [`Loops::all`] of the loop around it.
    pub parent: Option<u32>,
    /// Whether another loop lies in it.
    pub has_children: bool,
    /// Its blocks, as a run of [`Loops::order`].
    start: u32,
    len: u32,
}

#[derive(Default)]
pub struct Loops {
    /// Each loop comes before the one around it.
    pub all: Vec<Loop>,
    /// A reverse postorder in which each loop's blocks are together, with its header first.
    pub order: Vec<Block>,
    places: Vec<u32>,
    innermost: Vec<Option<u32>>,
    /// For each loop: a loop around it, or itself if it is the outermost so far. Later, its next free place.
    links: Vec<u32>,
    pending: Vec<Block>,
}

impl Loops {
    pub fn compute(&mut self, cfg: &Cfg, dominators: &Dominators) {
        self.all.clear();
        self.links.clear();
        self.innermost.clear();
        self.innermost.resize(cfg.rank.len(), None);
        for &header in cfg.order.iter().rev() {
            let latches = cfg.predecessors(header).iter().filter(|&&from| dominators.dominates(header, from));
            self.pending.extend(latches);
            if !self.pending.is_empty() {
                self.claim_blocks(header, cfg);
            }
        }
        self.place_blocks(cfg);
    }

    fn claim_blocks(&mut self, header: Block, cfg: &Cfg) {
        let number = self.all.len() as u32;
        let mut found = Loop { header, parent: None, has_children: false, start: 0, len: 1 };
        self.links.push(number);
        self.innermost[header.index()] = Some(number);
        while let Some(mut block) = self.pending.pop() {
            match self.innermost[block.index()].map(|inner| self.outermost(inner)) {
                Some(inner) if inner == number => continue,
                Some(inner) => {
                    let child = &mut self.all[inner as usize];
                    child.parent = Some(number);
                    self.links[inner as usize] = number;
                    found.len += child.len;
                    found.has_children = true;
                    block = child.header;
                }
                None => {
                    self.innermost[block.index()] = Some(number);
                    found.len += 1;
                }
            }
            self.pending.extend(cfg.predecessors(block));
        }
        self.all.push(found);
    }

    /// A union-find lookup, which halves the path that it follows.
    fn outermost(&mut self, mut number: u32) -> u32 {
        while self.links[number as usize] != number {
            let next = self.links[self.links[number as usize] as usize];
            self.links[number as usize] = next;
            number = next;
        }
        number
    }

    fn place_blocks(&mut self, cfg: &Cfg) {
        self.order.clear();
        self.order.resize(cfg.order.len(), Block::NONE);
        self.places.clear();
        self.places.resize(cfg.rank.len(), u32::MAX);
        let mut next_outside = 0;
        for &block in &cfg.order {
            let mut take = |links: &mut [u32], within: Option<u32>, count: u32| {
                let next = within.map_or(&mut next_outside, |number| &mut links[number as usize]);
                *next += count;
                *next - count
            };
            let innermost = self.innermost[block.index()];
            if let Some(number) = innermost
                && let headed = &mut self.all[number as usize]
                && headed.header == block
            {
                headed.start = take(&mut self.links, headed.parent, headed.len);
                self.links[number as usize] = headed.start;
            }
            let place = take(&mut self.links, innermost, 1);
            self.places[block.index()] = place;
            self.order[place as usize] = block;
        }
    }

    /// The blocks of a loop and of those in it, with its header first.
    #[inline]
    pub fn blocks(&self, of: &Loop) -> &[Block] {
        &self.order[of.start as usize..][..of.len as usize]
    }

    /// A block that was made after the analysis is in no loop.
    #[inline]
    pub fn contains(&self, outer: &Loop, block: Block) -> bool {
        self.places.get(block.index()).is_some_and(|place| place.wrapping_sub(outer.start) < outer.len)
    }

    #[inline]
    pub fn innermost(&self, block: Block) -> Option<&Loop> {
        self.innermost[block.index()].map(|number| &self.all[number as usize])
    }

    #[inline]
    pub fn is_header(&self, block: Block) -> bool {
        self.innermost(block).is_some_and(|found| found.header == block)
    }
}
