//! What a fold demands of its first two operands, as one masked comparison. Most folds fail it, and cost no more.

use crate::ir::Op;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug)]
pub struct Gate {
    pub mask: u64,
    pub wanted: u64,
}

const LITERAL_SHIFT: u32 = 32;
const TWINS_SHIFT: u32 = 48;

impl Gate {
    /// Describes two operands: the operations that made them, the second's value if it is a constant, and whether they
    /// are one and the same.
    #[inline]
    pub fn probe(ops: [Op; 2], literal: i64, are_twins: bool) -> u64 {
        // A value that doesn't fit may pass for another. The fold's own test then finds it out.
        u64::from(ops[0].0)
            | u64::from(ops[1].0) << 16
            | u64::from(literal as u16) << LITERAL_SHIFT
            | u64::from(are_twins) << TWINS_SHIFT
    }

    #[inline]
    pub fn admits(&self, probe: u64) -> bool {
        probe & self.mask == self.wanted
    }

    pub fn demand_op(&mut self, operand: usize, op: Op) {
        self.demand(16 * operand as u32, op.0);
    }

    pub fn demand_literal(&mut self, literal: i64) {
        self.demand(LITERAL_SHIFT, literal as u16);
    }

    pub fn demand_twins(&mut self) {
        self.demand(TWINS_SHIFT, 1);
    }

    fn demand(&mut self, shift: u32, bits: u16) {
        self.mask |= 0xffff << shift;
        self.wanted |= u64::from(bits) << shift;
    }
}
