//! Labels, branches, and the copies that replace phis.
//!
//! Each predecessor ends by writing a register that the phi's block then reads. That may be the phi's own register on
//! any edge but one that goes back, where the old value may still be wanted. The coalescer, if it runs, finds all the
//! registers that may be one.

use super::Printer;
use super::live::Liveness;
use super::statement::Operand;
use lowerdeck_ir::machine::Machine;
use lowerdeck_ir::{Block, Cfg, Flags, Op, Ty, Value};

#[derive(Default)]
pub(super) struct Flow {
    blocks: Vec<BlockInfo>,
    /// Each edge's copies: the predecessor, the block, the phi and its value. Sorted by predecessor.
    copies: Vec<(Block, Block, Value, Value)>,
}

#[derive(Clone, Copy, Default)]
struct BlockInfo {
    /// Some edge goes back to it.
    is_header: bool,
    no_unroll: bool,
    first_copy: u32,
}

impl Flow {
    pub fn plan(&mut self, machine: &Machine, cfg: &Cfg, live: &Liveness) {
        let function = &machine.function;
        self.blocks.clear();
        self.blocks.resize(function.block_count(), BlockInfo::default());
        self.copies.clear();
        for block in function.blocks() {
            for &from in cfg.predecessors(block).iter().filter(|&&from| cfg.rank(from) >= cfg.rank(block)) {
                let info = &mut self.blocks[block.index()];
                info.is_header = true;
                info.no_unroll |= function[function.terminator(from)].flags.contains(Flags::NOUNROLL);
            }
            for &phi in function.phis(block).iter().filter(|&&phi| live.has(phi)) {
                let incoming = function.blocks_of(phi).iter().zip(function.args(phi));
                let defined = incoming.filter(|&(_, &value)| function[value].op != Op::UNDEF);
                self.copies.extend(defined.map(|(&from, &value)| (from, block, phi, value)));
            }
        }
        self.copies.sort_unstable();
        for (index, copy) in self.copies.iter().enumerate().rev() {
            self.blocks[copy.0.index()].first_copy = index as u32;
        }
    }
}

impl Printer<'_> {
    /// Gives each phi of a loop's header a second register, for the edges to write.
    pub(super) fn separate_loop_phis(&mut self, flow: &Flow, live: &Liveness) {
        let function = &self.machine.function;
        for header in function.blocks().filter(|block| flow.blocks[block.index()].is_header) {
            for &phi in function.phis(header).iter().filter(|&&phi| live.has(phi)) {
                self.share((phi, true), (phi, true));
            }
        }
    }

    pub(super) fn open_block(&mut self, block: Block, flow: &Flow, live: &Liveness, out: &mut Vec<u8>) {
        if block != Block::ENTRY {
            self.control(Op::LABEL, &[Operand::Labels(&[block])], out);
        }
        if flow.blocks[block.index()].no_unroll {
            self.control(Op::NO_UNROLL, &[], out);
        }
        let function = &self.machine.function;
        for &phi in function.phis(block).iter().filter(|&&phi| live.has(phi)) {
            let (from, to) = (self.edge_register_of(phi), self.register_of(phi));
            if from != to {
                self.own_statement(Op::COPY, function[phi].ty, &[from, to].map(Operand::Register), out);
            }
        }
    }

    pub(super) fn close_block(&mut self, block: Block, flow: &Flow, cfg: &Cfg, out: &mut Vec<u8>) {
        let copies = &flow.copies[flow.blocks[block.index()].first_copy as usize..];
        for &(_, _, phi, value) in copies.iter().take_while(|copy| copy.0 == block) {
            let register = self.edge_register_of(phi);
            self.copy(register, value, out);
        }
        let function = &self.machine.function;
        let (last, next) = (function.terminator(block), self.machine.next_block[block.index()]);
        match (function[last].op, function.blocks_of(last)) {
            (Op::RETURN, _) => self.control(Op::LEAVE, &[], out),
            (Op::JUMP, &[target]) => self.go_to(target, next, out),
            (Op::BRANCH, &[taken, other]) if let Some(&(op, branch)) = self.machine.folded_branches.get(&block) => {
                let (first, second) = if op == Op::GOTO_UNLESS { (other, taken) } else { (taken, other) };
                let mut line = vec![b'\t'];
                self.branch_target = first;
                self.instruction(branch, &function[branch], &mut line, out);
                line.push(b'\n');
                out.append(&mut line);
                self.go_to(second, next, out);
            }
            (Op::BRANCH, &[taken, other]) => {
                // Assemblers do not unroll a loop that ends in a negated branch.
                let goes_back = |target: Block| cfg.rank(target) <= cfg.rank(block);
                let negated = goes_back(taken) == goes_back(other) && taken == next;
                let (op, first, second) =
                    if negated { (Op::GOTO_UNLESS, other, taken) } else { (Op::GOTO_IF, taken, other) };
                let condition = Operand::Register(self.in_register(function.arg(last, 0), out));
                self.control(op, &[condition, Operand::Labels(&[first])], out);
                self.go_to(second, next, out);
            }
            (Op::SWITCH, targets) => {
                let index = Operand::Register(self.in_register(function.arg(last, 0), out));
                self.control(Op::GOTO_TABLE, &[index, Operand::Labels(targets), Operand::Labels(&[block])], out);
            }
            _ => self.control(Op::DEAD_END, &[], out),
        }
    }

    fn go_to(&mut self, target: Block, next: Block, out: &mut Vec<u8>) {
        if target != next {
            self.control(Op::GOTO, &[Operand::Labels(&[target])], out);
        }
    }

    fn control(&mut self, op: Op, operands: &[Operand], out: &mut Vec<u8>) {
        self.own_statement(op, Ty::VOID, operands, out);
    }
}
