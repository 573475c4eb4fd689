//! A function's values and labels, which may be used before they are defined.

use lowerdeck_ir::{Block, Inst, Op, Ty};

use super::{Builder, Operand};
use crate::Result;

/// The operation of a value whose definition is still to come. It must not pass for a constant.
const STAND_IN: Op = Op::PARTS;

/// A value or a label. Until the function ends, terminators and phis hold these in place of blocks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Local(pub u32);

#[derive(Clone, Copy)]
pub(super) struct Slot {
    /// Its definition, or else a stand-in from its first use. The type is `void` before either.
    pub operand: Operand,
    /// Where it is defined, if it is yet.
    pub block: Block,
}

/// A use whose definition is not plainly before it.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub local: Local,
    pub label: Local,
    /// A phi uses its value at the end of the predecessor.
    pub is_at_end: bool,
    pub at: u32,
}

impl Builder<'_> {
    #[inline]
    pub fn add_local(&mut self) -> Local {
        self.scratch.slots.push(Slot { operand: Operand::VOID, block: Block::NONE });
        Local(self.scratch.slots.len() as u32 - 1)
    }

    #[inline]
    pub(super) fn slot(&self, local: Local) -> Slot {
        self.scratch.slots[local.0 as usize]
    }

    #[inline]
    pub fn type_of(&self, local: Local) -> Ty {
        self.slot(local).operand.ty
    }

    #[inline(always)]
    pub fn use_local(&mut self, local: Local, ty: Ty, at: u32) -> Result<Operand> {
        let mut slot = self.slot(local);
        if slot.operand.ty != ty || matches!(ty, Ty::VOID | Ty::LABEL) {
            slot.operand = self.stand_in(local, ty, at)?;
        }
        // A phi may use a value of its own block, which must then dominate the predecessor.
        if slot.block != Block::ENTRY && (slot.block != self.block || self.ordinary == 0) {
            self.scratch.uses.push(Use { local, label: self.label, is_at_end: false, at });
        }
        Ok(Operand { at, ..slot.operand })
    }

    #[inline(never)]
    fn stand_in(&mut self, local: Local, ty: Ty, at: u32) -> Result<Operand> {
        self.types.require_value(ty, at)?;
        self.require_unused(local, ty, at)?;
        let operand = self.leafwise(ty, |this, _, _, leaf| this.body.function.make(Inst::new(STAND_IN, leaf), &[]))?;
        self.scratch.slots[local.0 as usize].operand = Operand { at, ..operand };
        self.undefined += 1;
        Ok(operand)
    }

    fn require_unused(&self, local: Local, ty: Ty, at: u32) -> Result<()> {
        let Slot { operand, block } = self.slot(local);
        if operand.ty != Ty::VOID {
            let verb = if block == Block::NONE { "was used earlier with" } else { "has" };
            let (own, wanted) = (self.types.display(operand.ty), self.types.display(ty));
            refuse!(at, "{} {verb} type `{own}`, but `{wanted}` is expected here", (self.spell)(at));
        }
        Ok(())
    }

    #[inline]
    pub fn use_label(&mut self, local: Local, at: u32) -> Result<Local> {
        if self.slot(local).operand.ty != Ty::LABEL {
            self.require_unused(local, Ty::LABEL, at)?;
            self.undefined += 1;
        }
        self.scratch.slots[local.0 as usize].operand = Operand { ty: Ty::LABEL, handle: 0, at };
        Ok(local)
    }

    #[inline(always)]
    pub fn define(&mut self, local: Local, operand: Operand, at: u32) -> Result<()> {
        if self.slot(local).operand.ty != Ty::VOID {
            self.fulfil(local, operand, at)?;
        }
        self.scratch.slots[local.0 as usize] = Slot { operand, block: self.block };
        Ok(())
    }

    /// Replaces the stand-in for a value that was used before its definition.
    #[inline(never)]
    fn fulfil(&mut self, local: Local, operand: Operand, at: u32) -> Result<()> {
        let Slot { operand: early, block } = self.slot(local);
        if block != Block::NONE {
            refuse!(at, "{} is defined twice", (self.spell)(at));
        }
        if early.ty != operand.ty {
            let (own, wanted) = (self.types.display(operand.ty), self.types.display(early.ty));
            refuse!(early.at, "{} has type `{own}`, but `{wanted}` is expected here", (self.spell)(early.at));
        }
        self.undefined -= 1;
        if operand.ty == Ty::LABEL {
            return Ok(());
        }
        self.gather(&[early, operand])?;
        let count = self.scratch.values.len() / 2;
        for index in 0..count {
            let (old, new) = (
                self.scratch.values[index],
                self.body.function.resolve_and_shorten(self.scratch.values[count + index]),
            );
            // Only unreachable code, which is dropped, may define a value as itself.
            if old != new {
                self.body.function.replace(old, new);
            }
        }
        Ok(())
    }
}
