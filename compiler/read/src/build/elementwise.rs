//! Atomic accesses of a vector that say `elementwise`. They are atomic only lane by lane, and are built so.

use std::ops::Range;

use lowerdeck_ir::{Flags, Op, Ty, Value};

use super::{Builder, Memory, Operand};
use crate::Result;

impl Builder<'_> {
    pub fn load_each_element(&mut self, ty: Ty, address: Operand, memory: Memory) -> Result<Operand> {
        self.each_element(ty, address, None, memory, |this, ty, at, _, memory| this.load(ty, at, memory))
    }

    pub fn store_each_element(&mut self, value: Operand, address: Operand, memory: Memory) -> Result<Operand> {
        self.each_element(value.ty, address, Some(value), memory, |this, _, at, lane, memory| {
            this.store(lane, at, memory)
        })
    }

    pub fn update_each_element(&mut self, op: Op, address: Operand, value: Operand, memory: Memory) -> Result<Operand> {
        let update = |this: &mut Self, _, at, lane, memory| this.atomic_update(op, at, lane, memory);
        self.each_element(value.ty, address, Some(value), memory, update)
    }

    /// `access` is given a lane's type, address and operand.
    /// Lanes of 16-bit floats go in pairs where they can, since targets update those as one.
    fn each_element(
        &mut self,
        ty: Ty,
        address: Operand,
        value: Option<Operand>,
        memory: Memory,
        access: impl Fn(&mut Self, Ty, Operand, Operand, Memory) -> Result<Operand>,
    ) -> Result<Operand> {
        const PAIR_BYTES: u64 = 4;
        self.require(address, Ty::is_pointer, "a pointer")?;
        self.require(Operand { ty, ..address }, Ty::is_vector, "a vector")?;
        self.spend(ty.lanes() as usize)?;
        let (element, whole) = (ty.element(), memory.access(|| self.types.align(ty)));
        let in_pairs =
            matches!(element, Ty::F16 | Ty::BF16) && ty.lanes().is_multiple_of(2) && whole.align() >= PAIR_BYTES;
        let piece = if in_pairs { Ty::vector(2, element) } else { element };
        let mut results = Vec::new();
        for first in (0..ty.lanes()).step_by(piece.lanes() as usize) {
            let offset = u64::from(first) * self.types.store_size(element);
            let place = self.displace(address.value(), address.ty, offset, Flags::IN_BOUNDS | Flags::NUW);
            let operand = value.map_or(Operand::VOID, |value| {
                let lanes = self.lanes_of(value, first..first + piece.lanes());
                Operand::leaf(piece, self.of_lanes(piece, &lanes), value.at)
            });
            let memory = Memory { align: Some(whole.at(offset).align()), ..memory };
            let result = access(self, piece, Operand::leaf(address.ty, place, address.at), operand, memory)?;
            if result.ty != Ty::VOID {
                results.extend(self.lanes_of(result, 0..piece.lanes()));
            }
        }
        Ok(if results.is_empty() { Operand::VOID } else { Operand::leaf(ty, self.of_lanes(ty, &results), self.at) })
    }

    /// A scalar is its own one lane.
    fn lanes_of(&mut self, value: Operand, lanes: Range<u32>) -> Vec<Value> {
        if !value.ty.is_vector() {
            return vec![value.value()];
        }
        let extract = |lane: u32| {
            let lane = self.body.function.constant(Ty::I32, lane.into());
            self.emit(self.inst(Op::EXTRACTELEMENT, value.ty.element()), &[value.value(), lane])
        };
        lanes.map(extract).collect()
    }

    fn of_lanes(&mut self, ty: Ty, lanes: &[Value]) -> Value {
        if ty.is_vector() { self.emit(self.inst(Op::BUILD, ty), lanes) } else { lanes[0] }
    }
}
