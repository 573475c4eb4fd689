//! Blocks, their phis and their terminators.

use lowerdeck_ir::{Block, Flags, Op, Ty};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Builder, Emitted, Local, Operand};
use crate::{Error, Result};

/// How much had been built before the value of a phi's entry was read.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    open: usize,
    uses: usize,
}

impl Builder<'_> {
    pub fn begin_block(&mut self, label: Local, at: u32) -> Result<()> {
        self.block = self.body.function.add_block();
        (self.label, self.ordinary) = (label, 0);
        // Messages spell a label as it is used, since its definition may be implied.
        self.define(label, Operand { ty: Ty::LABEL, ..self.slot(label).operand }, at)
    }

    /// Whether a block has been begun and has no terminator yet.
    #[inline]
    pub fn is_in_block(&self) -> bool {
        self.body.function.block_count() > 0 && self.body.function[self.block].is_empty()
    }

    /// Ends the block with an instruction whose arguments were gathered.
    fn terminate(&mut self, op: Op, labels: impl IntoIterator<Item = Local>) -> Result<Operand> {
        let value = self.emit_gathered(self.inst(op, Ty::VOID));
        self.scratch.blocks.clear();
        self.scratch.blocks.extend(labels.into_iter().map(|label| Block(label.0)));
        self.body.function.set_blocks(value, &self.scratch.blocks);
        self.body.function[self.block].append(&mut self.scratch.open);
        Ok(Operand::VOID)
    }

    pub fn ret(&mut self, value: Operand) -> Result<Operand> {
        if value.ty != self.result {
            let (own, found) = (self.types.display(self.result), self.types.display(value.ty));
            refuse!(value.at.max(self.at), "this function returns `{own}`, not `{found}`");
        }
        self.gather(&[value])?;
        self.terminate(Op::RETURN, [])
    }

    pub fn unreachable(&mut self) -> Result<Operand> {
        self.gather(&[])?;
        self.terminate(Op::UNREACHABLE, [])
    }

    pub fn jump(&mut self, target: Local) -> Result<Operand> {
        self.gather(&[])?;
        self.terminate(Op::JUMP, [target])
    }

    /// Nothing unwinds on a GPU, so an `invoke` is a call and a jump. Its other edge stays until the phis are checked.
    pub fn end_invoke(&mut self, normal: Local, unwinding: Local) -> Result<Operand> {
        self.scratch.unwinding.push(self.block);
        self.gather(&[])?;
        self.terminate(Op::JUMP, [normal, unwinding])
    }

    /// Ends a block that only unwinding would reach.
    pub fn end_unwinding(&mut self, labels: &[Local]) -> Result<Operand> {
        self.scratch.unwinding.push(self.block);
        self.gather(&[])?;
        self.terminate(Op::UNREACHABLE, labels.iter().copied())
    }

    /// Takes away the edges that only unwinding would follow.
    pub(super) fn drop_unwinding_edges(&mut self) {
        let function = &mut self.body.function;
        let mut dropped = FxHashSet::default();
        for &block in &self.scratch.unwinding {
            let terminator = function.terminator(block);
            let targets = function.blocks_of(terminator).to_vec();
            let (kept, others) = targets.split_at(usize::from(function[terminator].op == Op::JUMP));
            dropped.extend(others.iter().filter(|other| !kept.contains(other)).map(|&other| (block, other)));
            function.set_blocks(terminator, kept);
        }
        let pads: FxHashSet<_> = dropped.iter().map(|&(_, pad)| pad).collect();
        for pad in pads {
            for phi in function.phis(pad).to_vec() {
                function.retain_incoming(phi, |from| (!dropped.contains(&(from, pad))).then_some(from));
            }
        }
    }

    pub fn branch(&mut self, condition: Operand, taken: Local, not_taken: Local) -> Result<Operand> {
        self.require_type(condition.ty, Ty::I1, condition.at)?;
        self.gather(&[condition])?;
        self.terminate(Op::BRANCH, [taken, not_taken])
    }

    /// PTX gives blocks no addresses, so a `blockaddress` is a number that the reader has for the block, and never 0.
    pub fn block_address(&mut self, ty: Ty, number: u32, at: u32) -> Result<Operand> {
        let address = self.small(Ty::I64, u64::from(number) + 1, at);
        self.cast(Op::INTTOPTR, Flags::empty(), address, ty)
    }

    /// `indirectbr`, as a `switch` on those numbers.
    pub fn computed_branch(&mut self, address: Operand, targets: &[(u32, Local)]) -> Result<Operand> {
        let key = self.cast(Op::PTRTOINT, Flags::empty(), address, Ty::I64)?;
        let mut seen = FxHashMap::default();
        let mut operands = Vec::new();
        for (&(number, label), place) in targets.iter().zip(0_u64..) {
            // A block that is listed again needs its edge, for its phis. It gets a case that no address has.
            let case = match seen.insert(number, label) {
                None => u64::from(number) + 1,
                Some(known) if known.0 == label.0 => !place,
                Some(_) => refuse!(self.at, "two of these blocks get the same address from their names; rename one"),
            };
            operands.push(if place == 0 { key } else { self.small(Ty::I64, case, self.at) });
        }
        let labels: Vec<_> = targets.iter().map(|target| target.1).collect();
        if labels.is_empty() { self.unreachable() } else { self.switch(&operands, &labels) }
    }

    /// The operands are the key and each case; the labels are the default and each case's.
    pub fn switch(&mut self, operands: &[Operand], labels: &[Local]) -> Result<Operand> {
        let (key, cases) = (operands[0], &operands[1..]);
        self.require(key, Ty::is_int, "an integer")?;
        let function = &self.body.function;
        let mut sorted = SmallVec::<[_; 16]>::new();
        for case in cases {
            self.require_type(case.ty, key.ty, case.at)?;
            let inst = &function[case.value()];
            match inst.op {
                Op::CONSTANT | Op::WIDE_CONSTANT => sorted.push((function.wide(case.value()), case.at)),
                _ => refuse!(case.at, "a case of a `switch` must be an integer constant"),
            }
        }
        sorted.sort_unstable();
        if let Some(pair) = sorted.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            refuse!(pair[1].1, "this `switch` already has a case with this value");
        }
        drop(sorted);
        self.gather(operands)?;
        self.terminate(Op::SWITCH, labels.iter().copied())
    }

    /// For `!llvm.loop`.
    pub(super) fn set_loop_hints(&mut self, emitted: Emitted, hints: Flags) {
        self.amend(emitted, |inst| inst.flags.set(hints, inst.op.is_terminator()));
    }

    /// Comes before the entries of a phi.
    #[inline]
    pub fn begin_phi(&mut self) -> Result<Mark> {
        self.ordinary -= 1;
        if self.ordinary > 0 {
            refuse!(self.at, "a `phi` must come before every other instruction of its block");
        }
        Ok(Mark { open: self.scratch.open.len(), uses: self.scratch.uses.len() })
    }

    /// Comes after each entry of a phi: its value belongs to the end of the predecessor.
    #[inline]
    pub fn incoming(&mut self, mark: &mut Mark, label: Local) {
        let scratch = &mut *self.scratch;
        if scratch.open.len() > mark.open {
            scratch.hoisted.extend(scratch.open.drain(mark.open..).map(|value| (label, value)));
        }
        for entry in &mut scratch.uses[mark.uses..] {
            (entry.label, entry.is_at_end) = (label, true);
        }
        mark.uses = scratch.uses.len();
    }

    pub fn phi(&mut self, flags: Flags, ty: Ty, values: &[Operand], labels: &[Local]) -> Result<Operand> {
        self.gather(values)?;
        self.scratch.blocks.clear();
        self.scratch.blocks.extend(labels.iter().map(|label| Block(label.0)));
        let stride = self.types.leaf_count(ty) as usize;
        self.leafwise(ty, |this, index, _, leaf| {
            let inst = this.inst(Op::PHI, leaf).with_flags(flags);
            let phi = if stride == 1 {
                this.emit_gathered(inst)
            } else {
                let args: SmallVec<[_; 8]> = this.scratch.values.iter().skip(index).step_by(stride).copied().collect();
                this.emit(inst, &args)
            };
            this.body.function.set_blocks(phi, &this.scratch.blocks);
            phi
        })
    }
}

pub(crate) fn no_assembly_branch(at: u32) -> Error {
    Error::new(at, "`callbr` is not supported: PTX has no form of inline assembly that branches to a block")
}
