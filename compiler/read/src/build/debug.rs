//! Debug values. Each becomes a marker, which is placed when the function is whole.

use lowerdeck_ir::{Block, DebugValue, Inst, Location, Origin, Ty, Value};
use smallvec::SmallVec;

use super::{Builder, Local, Operand};
use crate::metadata::Handle;
use crate::types::is_leaf;

/// A larger aggregate's value is not followed.
const MOST_LEAVES: u64 = 256;

/// A debug record, or a call that stands for one.
pub(crate) struct DebugRecord {
    pub operands: SmallVec<[DebugOperand; 2]>,
    pub variable: Handle,
    pub expression: Handle,
    /// 0 for a call, which gets its location as any instruction does.
    pub location: Handle,
    pub is_address: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum DebugOperand {
    Local(Local),
    Constant(Operand),
    Unknown,
}

/// A marker that is in no block yet.
pub(super) struct Unplaced {
    pub marker: Value,
    /// It stands before the first instruction whose value has at least this number.
    pub before: u32,
    pub block: Block,
    /// The blocks that define its operands.
    pub homes: SmallVec<[Block; 2]>,
}

impl Builder<'_> {
    /// Says what a variable holds from the start of the current instruction on. LLVM lets a record name what is not yet
    /// defined, and the variable's value is then unknown.
    pub fn debug_value(&mut self, record: &DebugRecord) {
        let mut homes = SmallVec::new();
        let known = record.operands.iter().map(|&operand| match operand {
            DebugOperand::Local(local) => {
                let slot = self.slot(local);
                homes.push(slot.block);
                (slot.block != Block::NONE && slot.operand.ty != Ty::LABEL).then_some(slot.operand)
            }
            DebugOperand::Constant(constant) => Some(constant),
            DebugOperand::Unknown => None,
        });
        let operands: SmallVec<[Operand; 2]> = known.collect::<Option<_>>().unwrap_or_default();
        let DebugRecord { variable, expression, is_address, .. } = *record;
        let space = operands.first().filter(|first| first.ty.is_pointer()).and_then(|first| first.ty.space());
        let mut meaning = DebugValue { variable, expression, is_address, space, leaf_offset: None };
        if operands.iter().all(|operand| is_leaf(operand.ty)) {
            let values: SmallVec<[Value; 2]> = operands.iter().map(|operand| operand.value()).collect();
            return self.mark(meaning, &values, record.location, homes);
        }

        self.mark(meaning, &[], record.location, SmallVec::new());
        if let [whole] = operands[..]
            && self.types.leaf_count(whole.ty) <= MOST_LEAVES
            && self.list_leaves(whole.ty).is_ok()
        {
            let offsets: Vec<_> = self.scratch.leaf_types.iter().map(|&(offset, _)| offset).collect();
            let leaves = self.gather(&[whole]).map(|()| self.scratch.values.clone()).unwrap_or_default();
            for (offset, leaf) in offsets.into_iter().zip(leaves) {
                meaning.leaf_offset = Some(offset);
                self.mark(meaning, &[leaf], record.location, homes.clone());
            }
        }
    }

    fn mark(&mut self, meaning: DebugValue, operands: &[Value], node: Handle, homes: SmallVec<[Block; 2]>) {
        // Bitcode gives a record after the instruction that it stands before, which may be what it names.
        let is_early = |&value: &Value| value.0 >= self.first_value && !self.body.function[value].op.is_unplaced();
        let is_early = operands.iter().any(|&value| is_early(&self.body.function.producer(value)));
        let location = if node == 0 { 0 } else { self.body.add_location(Location { node, inlined_at: 0 }) };
        let inst = Inst::debug_value(self.body.debug_values.len()).with_origin(Origin { source: self.at, location });
        self.body.debug_values.push(meaning);
        let marker = self.body.function.make(inst, if is_early { &[] } else { operands });
        self.scratch.notes.debug_values.push(Unplaced { marker, before: self.first_value, block: self.block, homes });
    }

    /// Whether the marker's block can be reached. It loses its operands unless they dominate it.
    pub(super) fn settle_debug_value(&mut self, Unplaced { marker, block, homes, .. }: &Unplaced) -> bool {
        let super::Scratch { cfg, dominators, .. } = &*self.scratch;
        if !cfg.is_reachable(*block) {
            return false;
        }
        let dominates =
            |&home: &Block| home != Block::NONE && cfg.is_reachable(home) && dominators.dominates(home, *block);
        if !homes.iter().all(dominates) {
            self.body.function.set_args(*marker, &[]);
        }
        true
    }
}
