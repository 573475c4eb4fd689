//! Constants. Constant expressions are built as the instructions that they resemble.

use lowerdeck_ir::{Inst, Op, Ty, Value};

use super::{Builder, Operand};
use crate::{GlobalId, Result};

impl Builder<'_> {
    /// An integer or a float of at most 64 bits.
    #[inline]
    pub fn small(&mut self, ty: Ty, bits: u64, at: u32) -> Operand {
        Operand::leaf(ty, self.body.function.constant(ty, bits), at)
    }

    /// An integer or a float of any width, from its words, lowest first. Missing words are zero.
    pub fn scalar(&mut self, ty: Ty, words: &mut [u64], at: u32) -> Result<Operand> {
        if ty.bits() <= 64 {
            return Ok(self.small(ty, words.first().copied().unwrap_or(0), at));
        }
        let full = ty.bits().div_ceil(64) as usize;
        if let Some(top) = words.get_mut(full - 1) {
            *top &= u64::MAX >> (ty.bits().wrapping_neg() % 64);
        }
        let len = words.iter().take(full).rposition(|&word| word != 0).map_or(0, |top| top + 1);
        self.spend(len)?;
        Ok(Operand::leaf(ty, self.body.function.wide_constant(ty, &words[..len]), at))
    }

    #[inline]
    pub fn global(&mut self, global: GlobalId, ty: Ty, at: u32) -> Operand {
        Operand::leaf(ty, self.body.function.global(ty, global), at)
    }

    pub fn undef(&mut self, ty: Ty, at: u32) -> Result<Operand> {
        let operand = self.leafwise(ty, |this, _, _, leaf| this.body.function.undef(leaf))?;
        Ok(Operand { at, ..operand })
    }

    pub fn zero(&mut self, ty: Ty, at: u32) -> Result<Operand> {
        let mut lanes = 0;
        let operand = self.leafwise(ty, |this, _, _, leaf| {
            let (function, element) = (&mut this.body.function, leaf.element());
            let zero =
                if element.bits() > 64 { function.wide_constant(element, &[]) } else { function.constant(element, 0) };
            lanes += leaf.lanes() as usize - 1;
            // The refusal comes below; until then nothing large is made.
            if lanes as u64 > crate::limits::FUNCTION_LEAVES { zero } else { this.repeat(zero, leaf) }
        })?;
        self.spend(lanes)?;
        Ok(Operand { at, ..operand })
    }

    /// A vector of type `ty` with the same element in each lane.
    pub fn splat(&mut self, ty: Ty, element: Operand, at: u32) -> Result<Operand> {
        self.require(Operand { ty, ..element }, Ty::is_vector, "a vector")?;
        self.require_type(element.ty, ty.element(), element.at)?;
        self.spend(ty.lanes() as usize)?;
        Ok(Operand::leaf(ty, self.repeat(element.value(), ty), at))
    }

    /// A scalar in the shape of `ty`.
    pub(super) fn repeat(&mut self, element: Value, ty: Ty) -> Value {
        if !ty.is_vector() {
            return element;
        }
        self.scratch.values.clear();
        self.scratch.values.resize(ty.lanes() as usize, element);
        self.gathered_vector(ty)
    }

    fn gathered_vector(&mut self, ty: Ty) -> Value {
        let function = &mut self.body.function;
        if self.scratch.values.iter().all(|&lane| function[lane].op.is_constant()) {
            function.make(Inst::new(Op::VECTOR_CONSTANT, ty), &self.scratch.values)
        } else {
            self.emit_gathered(self.inst(Op::BUILD, ty))
        }
    }

    /// A vector, an array or a structure, from its members.
    pub fn composite(&mut self, ty: Ty, members: &[Operand], at: u32) -> Result<Operand> {
        let count = if ty.is_vector() { ty.lanes().into() } else { self.types.member_count(ty) };
        if members.len() as u64 != count || !ty.is_vector() && ty.aggregate_index().is_none() {
            refuse!(at, "`{}` has {count} members, but this constant has {}", self.types.display(ty), members.len());
        }
        for (index, member) in (0..).zip(members) {
            let expected = self.types.member(ty, index).map_or(ty.element(), |member| member.ty);
            self.require_type(member.ty, expected, member.at)?;
        }
        self.gather(members)?;
        self.spend(members.len())?;
        if ty.is_vector() {
            return Ok(Operand::leaf(ty, self.gathered_vector(ty), at));
        }
        let operand = self.leafwise(ty, |this, index, _, _| this.scratch.values[index])?;
        Ok(Operand { at, ..operand })
    }

    /// An integer constant, or a vector that repeats one, read as signed and cut to 64 bits.
    #[inline]
    pub(super) fn uniform_constant(&self, value: Value) -> Option<i64> {
        let function = &self.body.function;
        let scalar = |value: Value| match &function[value] {
            inst if inst.op == Op::CONSTANT => Some(inst.signed()),
            inst if inst.op == Op::WIDE_CONSTANT => Some(function.wide(value).first().map_or(0, |&low| low as i64)),
            _ => None,
        };
        if function[value].op != Op::VECTOR_CONSTANT {
            return scalar(value);
        }
        let first = scalar(function.arg(value, 0))?;
        function.args(value).iter().all(|&lane| scalar(lane) == Some(first)).then_some(first)
    }
}
