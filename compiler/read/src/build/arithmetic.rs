//! Arithmetic, comparisons, casts and `select`.

use lowerdeck_ir::{Flags, Op, Traits, Ty, Value};

use super::{Builder, Operand};
use crate::Result;
use crate::types::is_leaf;

/// The flags that `fast` stands for.
pub(crate) const FAST_MATH: Flags = Flags::NNAN
    .union(Flags::NINF)
    .union(Flags::NSZ)
    .union(Flags::ARCP)
    .union(Flags::CONTRACT)
    .union(Flags::AFN)
    .union(Flags::REASSOC);

#[derive(Clone, Copy)]
pub(crate) enum Predicate {
    Test(Op),
    /// `fcmp true` or `fcmp false`.
    Always(bool),
}

fn has_integers(ty: Ty) -> bool {
    ty.element().is_int()
}

fn has_floats(ty: Ty) -> bool {
    ty.element().is_float()
}

impl Builder<'_> {
    #[inline]
    pub fn binary(&mut self, op: Op, flags: Flags, left: Operand, right: Operand) -> Result<Operand> {
        if op.is(Traits::INTEGER_BINARY) {
            self.require(left, has_integers, "an integer")?;
        } else {
            self.require(left, has_floats, "a floating-point value")?;
        }
        self.require_type(right.ty, left.ty, right.at)?;
        Ok(self.compute(op, flags, left.ty, &[left.value(), right.value()]))
    }

    pub fn negate(&mut self, flags: Flags, operand: Operand) -> Result<Operand> {
        self.require(operand, has_floats, "a floating-point value")?;
        Ok(self.compute(Op::FNEG, flags, operand.ty, &[operand.value()]))
    }

    #[inline]
    pub fn compare(&mut self, predicate: Predicate, flags: Flags, left: Operand, right: Operand) -> Result<Operand> {
        if matches!(predicate, Predicate::Test(op) if op.is_integer_compare()) {
            self.require(left, |ty| has_integers(ty) || ty.space().is_some(), "an integer or a pointer")?;
        } else {
            self.require(left, has_floats, "a floating-point value")?;
        }
        self.require_type(right.ty, left.ty, right.at)?;
        let ty = left.ty.with_element(Ty::I1);
        Ok(match predicate {
            Predicate::Test(op) => self.compute(op, flags, ty, &[left.value(), right.value()]),
            Predicate::Always(holds) => {
                let lane = self.body.function.constant(Ty::I1, holds.into());
                Operand::leaf(ty, self.repeat(lane, ty), self.at)
            }
        })
    }

    #[inline]
    pub fn cast(&mut self, op: Op, flags: Flags, operand: Operand, to: Ty) -> Result<Operand> {
        if !is_valid_cast(op, operand.ty, to) {
            if op == Op::BITCAST
                && let Some(cast) = self.cast_bytes(operand, to)
            {
                return Ok(cast);
            }
            let (name, from) = (Op::NAMES[op.index()].to_lowercase(), self.types.display(operand.ty));
            refuse!(operand.at, "`{name}` can't turn `{from}` into `{}`", self.types.display(to));
        }
        Ok(match op {
            Op::BITCAST if operand.ty == to => operand,
            // Pointers change shape only between a scalar and a vector of one lane.
            Op::BITCAST if to.is_pointer() => {
                let first = self.body.function.constant(Ty::I32, 0);
                self.compute(Op::EXTRACTELEMENT, flags, to, &[operand.value(), first])
            }
            Op::BITCAST if to.space().is_some() => Operand::leaf(to, self.repeat(operand.value(), to), self.at),
            _ => self.compute(op, flags, to, &[operand.value()]),
        })
    }

    /// A `bitcast` between pointers and a byte type, which is read as an integer.
    #[cold]
    fn cast_bytes(&mut self, operand: Operand, to: Ty) -> Option<Operand> {
        let (from, none) = (operand.ty, Flags::empty());
        let (pointers, bytes) = if from.space().is_some() { (from, to) } else { (to, from) };
        if pointers.space().is_none() || !has_integers(bytes) || self.types.bits(pointers) != bytes.bits() {
            return None;
        }
        let addresses = self.types.erase_pointers(pointers);
        if from == pointers {
            let operand = self.compute(Op::PTRTOINT, none, addresses, &[operand.value()]);
            return self.cast(Op::BITCAST, none, operand, to).ok();
        }
        let operand = self.cast(Op::BITCAST, none, operand, addresses).ok()?;
        Some(self.compute(Op::INTTOPTR, none, to, &[operand.value()]))
    }

    /// An integer or a vector of them at another width of at most 64 bits. `extend` is `ZEXT` or `SEXT`.
    pub(super) fn resize(&mut self, operand: Operand, to: Ty, extend: Op) -> Value {
        match self.body.function.bits(operand.value()) {
            _ if operand.ty == to => operand.value(),
            Some(bits) if extend == Op::SEXT => self.body.function.constant(to, operand.ty.signed(bits) as u64),
            Some(bits) => self.body.function.constant(to, bits),
            None => {
                let op = if operand.ty.bits() < to.bits() { extend } else { Op::TRUNC };
                self.emit(self.inst(op, to), &[operand.value()])
            }
        }
    }

    pub fn select(&mut self, flags: Flags, condition: Operand, yes: Operand, no: Operand) -> Result<Operand> {
        self.require_type(no.ty, yes.ty, no.at)?;
        let is_lanewise = condition.ty.is_vector();
        let expected = if is_lanewise { yes.ty.with_element(Ty::I1) } else { Ty::I1 };
        self.require_type(condition.ty, expected, condition.at)?;
        let op = if is_lanewise { Op::VSELECT } else { Op::SELECT };
        self.gather(&[yes, no])?;
        self.leafwise(yes.ty, |this, index, _, leaf| {
            let values = &this.scratch.values;
            let args = [condition.value(), values[index], values[values.len() / 2 + index]];
            this.emit(this.inst(op, leaf).with_flags(flags), &args)
        })
    }

    pub fn freeze(&mut self, operand: Operand) -> Result<Operand> {
        self.gather(&[operand])?;
        self.leafwise(operand.ty, |this, index, _, leaf| {
            this.emit(this.inst(Op::FREEZE, leaf), &[this.scratch.values[index]])
        })
    }
}

#[inline]
fn is_valid_cast(op: Op, from: Ty, to: Ty) -> bool {
    let (a, b) = (from.element(), to.element());
    if op == Op::BITCAST {
        return match a.is_pointer() || b.is_pointer() {
            true => a == b && from.lanes() == to.lanes(),
            false => is_leaf(from) && from.bits() == to.bits(),
        };
    }
    from.with_element(b) == to
        && match op {
            Op::TRUNC => a.is_int() && b.is_int() && a.bits() > b.bits(),
            Op::ZEXT | Op::SEXT => a.is_int() && b.is_int() && a.bits() < b.bits(),
            Op::FPTRUNC => a.is_float() && b.is_float() && a.bits() > b.bits(),
            Op::FPEXT => a.is_float() && b.is_float() && a.bits() < b.bits(),
            Op::FPTOUI | Op::FPTOSI => a.is_float() && b.is_int(),
            Op::UITOFP | Op::SITOFP => a.is_int() && b.is_float(),
            Op::PTRTOINT => a.is_pointer() && b.is_int(),
            Op::INTTOPTR => a.is_int() && b.is_pointer(),
            _ => a.is_pointer() && b.is_pointer() && a != b,
        }
}
