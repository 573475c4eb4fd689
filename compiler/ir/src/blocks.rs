//! Splitting, merging, redirecting and dropping blocks, with phis kept to match.

use smallvec::SmallVec;

use crate::{Analyses, Block, Flags, Function, Inst, Op, Origin, Ty, Value, Values};

impl Function {
    /// Ends a block that has no terminator yet.
    pub fn terminate(&mut self, block: Block, inst: Inst, args: &[Value], targets: &[Block]) -> Value {
        let terminator = self.push(block, inst, args);
        self.set_blocks(terminator, targets);
        terminator
    }

    /// Ends a block that has no terminator yet with a jump.
    pub fn jump(&mut self, block: Block, target: Block, origin: Origin) -> Value {
        self.terminate(block, Inst::new(Op::JUMP, Ty::VOID).with_origin(origin), &[], &[target])
    }

    /// Turns a terminator into another. It keeps its origin and its loop hints. Phis are left as they were.
    pub fn set_terminator(&mut self, terminator: Value, op: Op, args: &[Value], targets: &[Block]) {
        self[terminator].op = op;
        self[terminator].flags &= Flags::LOOP_HINTS;
        self.set_args(terminator, args);
        self.set_blocks(terminator, targets);
    }

    /// Makes an instruction just before the terminator of `block`.
    pub fn insert_at_end(&mut self, block: Block, inst: Inst, args: &[Value]) -> Value {
        let value = self.make(inst, args);
        let last = self[block].len() - 1;
        self[block].insert(last, value);
        value
    }

    /// Makes a phi that is in no block yet.
    pub fn make_phi(&mut self, ty: Ty, origin: Origin, values: &[Value], sources: &[Block]) -> Value {
        let phi = self.make(Inst::new(Op::PHI, ty).with_origin(origin), values);
        self.set_blocks(phi, sources);
        phi
    }

    /// What a phi gets from one of its predecessors.
    #[inline]
    pub fn incoming(&self, phi: Value, from: Block) -> Option<Value> {
        self.blocks_of(phi).iter().position(|&block| block == from).map(|n| self.arg(phi, n))
    }

    /// Gives a phi more predecessors. This costs as much as the phi is long, so add many at once.
    pub fn extend_incoming(&mut self, phi: Value, edges: impl IntoIterator<Item = (Block, Value)>) {
        let mut values = Values::from(self.args(phi));
        let mut sources = SmallVec::<[Block; 8]>::from(self.blocks_of(phi));
        for (from, value) in edges {
            sources.push(from);
            values.push(value);
        }
        self.set_args(phi, &values);
        self.set_blocks(phi, &sources);
    }

    /// Renames the predecessors of all phis of a block, and drops those for which `rename` has no name.
    pub fn rename_predecessors(&mut self, block: Block, mut rename: impl FnMut(Block) -> Option<Block>) {
        for index in 0..self.phis(block).len() {
            self.retain_incoming(self[block][index], &mut rename);
        }
    }

    /// Makes every edge from `from` to `old` lead to `new`. Phis are left as they were.
    pub fn redirect(&mut self, from: Block, old: Block, new: Block) {
        for target in self.blocks_of_mut(self.terminator(from)).iter_mut().filter(|target| **target == old) {
            *target = new;
        }
    }

    /// Makes the edges from `sources` to `block` pass through a new block, and gives that. `is_source` must agree with
    /// the list.
    pub fn split_predecessors(&mut self, block: Block, sources: &[Block], is_source: impl Fn(Block) -> bool) -> Block {
        let middle = self.add_block();
        let origin = self[self.terminator(sources[0])].origin;
        for index in 0..self.phis(block).len() {
            let phi = self[block][index];
            let edges = self.args(phi).iter().copied().zip(self.blocks_of(phi).iter().copied());
            let (values, froms): (Values, SmallVec<[Block; 8]>) = edges.filter(|edge| is_source(edge.1)).unzip();
            let mut merged = values[0];
            if values.iter().any(|&value| value != merged) {
                merged = self.make_phi(self[phi].ty, self[phi].origin, &values, &froms);
                self[middle].push(merged);
            }
            self.retain_incoming(phi, |from| (!is_source(from)).then_some(from));
            self.extend_incoming(phi, [(middle, merged)]);
        }
        self.jump(middle, block, origin);
        for &from in sources {
            self.redirect(from, block, middle);
        }
        middle
    }

    /// Moves the instructions of `block` to the end of its only predecessor, which jumps to it, and leaves `block`
    /// unreachable. The caller renames `block` in the phis of its successors, and resolves aliases.
    pub fn merge_into(&mut self, predecessor: Block, block: Block) {
        let jump = self[predecessor].pop().expect("every block ends in a terminator");
        let mut insts = std::mem::take(&mut self[block]);
        for value in insts.drain(..) {
            if self[value].op == Op::PHI {
                self.replace(value, self.arg(value, 0));
            } else {
                self[predecessor].push(value);
            }
        }
        let terminator = self.terminator(predecessor);
        let hints = self[jump].flags & Flags::LOOP_HINTS;
        self[terminator].flags |= hints;
        self.set_terminator(jump, Op::UNREACHABLE, &[], &[]);
        insts.push(jump);
        self[block] = insts;
    }

    /// Restores the contract after edges have been removed: drops the blocks that can't be reached, and takes the edges
    /// that are gone out of phis.
    pub fn remove_dead_edges(&mut self, analyses: &mut Analyses) {
        analyses.invalidate();
        let cfg = analyses.cfg(self);
        let mut leads_to = vec![Block::NONE; self.block_count()];
        for &block in &cfg.order {
            if self[self[block][0]].op != Op::PHI {
                continue;
            }
            for from in cfg.predecessors(block) {
                leads_to[from.index()] = block;
            }
            self.rename_predecessors(block, |from| (leads_to[from.index()] == block).then_some(from));
        }
        if cfg.order.len() < self.block_count() {
            let reachable: Vec<_> = self.blocks().filter(|&block| cfg.is_reachable(block)).collect();
            self.reorder_blocks(&reachable);
            analyses.invalidate();
        }
    }

    /// Fills `homes` with the block of each value; [`Block::NONE`] for one that stands in none. A later result has the
    /// block of its instruction.
    pub fn find_homes(&self, homes: &mut Vec<Block>) {
        homes.clear();
        homes.resize(self.value_count(), Block::NONE);
        for block in self.blocks() {
            for &value in &self[block] {
                homes[value.index()..][..self.result_count(value).max(1)].fill(block);
            }
        }
    }
}
