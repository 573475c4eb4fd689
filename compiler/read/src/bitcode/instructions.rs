//! Instructions that compute or branch.

use lowerdeck_ir::Ty;

use super::body::Reference;
use super::codes::inst as code;
use super::stream::{Fields, signed};
use super::{Reader, operators};
use crate::Result;
use crate::build::{self, Operand};

impl Reader<'_, '_> {
    pub fn instruction(&mut self, code: u32, fields: &mut Fields) -> Result<Operand> {
        let types = &self.index.types;
        match code {
            code::BINARY => {
                let (left, right) = self.pair(fields)?;
                let op = operators::binary(fields.next()?, left.ty, fields)?;
                self.build.binary(op, operators::flags_of(op, fields.optional()), left, right)
            }
            code::NEGATE => {
                let (operand, _operator) = (self.typed_operand(fields)?, fields.next()?);
                self.build.negate(operators::fast_math(fields.optional()), operand)
            }
            code::CAST => {
                let (operand, to, op) = (self.typed_operand(fields)?, types.next(fields)?, operators::cast(fields)?);
                self.build.cast(op, operators::flags_of(op, fields.optional()), operand, to)
            }
            code::COMPARE => {
                let ((left, right), (predicate, flags)) = (self.pair(fields)?, operators::comparison(fields)?);
                self.build.compare(predicate, flags, left, right)
            }
            code::SELECT => {
                let yes = self.reference(fields)?;
                let (no, condition) = (Reference { number: self.number(fields)?, ..yes }, self.typed_operand(fields)?);
                let (yes, no) = (self.resolve(yes, fields.at)?, self.resolve(no, fields.at)?);
                self.build.select(operators::fast_math(fields.optional()), condition, yes, no)
            }
            code::FREEZE => self.typed_operand(fields).and_then(|operand| self.build.freeze(operand)),
            code::EXTRACT_ELEMENT => {
                let (vector, index) = (self.typed_operand(fields)?, self.typed_operand(fields)?);
                self.build.extract_element(vector, index)
            }
            code::INSERT_ELEMENT => {
                let vector = self.typed_operand(fields)?;
                let (element, index) = (self.operand(fields, vector.ty.element())?, self.typed_operand(fields)?);
                self.build.insert_element(vector, element, index)
            }
            code::SHUFFLE => {
                let ((first, second), mask) = (self.pair(fields)?, self.typed_operand(fields)?);
                self.build.shuffle(first, second, mask)
            }
            code::EXTRACT_VALUE => {
                let aggregate = self.typed_operand(fields)?;
                self.build.extract_value(aggregate, fields.rest)
            }
            code::INSERT_VALUE => {
                let (aggregate, part) = (self.typed_operand(fields)?, self.typed_operand(fields)?);
                self.build.insert_value(aggregate, part, fields.rest)
            }
            code::ADDRESS => self.element_address(fields),
            code::ALLOCA => self.alloca(fields),
            code::LOAD | code::ATOMIC_LOAD => self.load(fields),
            code::STORE | code::ATOMIC_STORE => self.store(fields),
            code::ATOMIC_UPDATE | code::OLD_ATOMIC_UPDATE => self.atomic_update(code, fields),
            code::COMPARE_EXCHANGE => self.compare_exchange(fields),
            code::FENCE => self.fence(fields),
            code::CALL => self.call(fields),
            code::VA_ARG => {
                let list = types.next(fields).and_then(|ty| self.operand(fields, ty))?;
                self.build.va_arg(list, types.next(fields)?)
            }
            code::PHI => self.phi(fields),
            code::RETURN => {
                let value = if fields.rest.is_empty() { Operand::VOID } else { self.typed_operand(fields)? };
                self.build.ret(value)
            }
            code::BRANCH if fields.rest.len() == 1 => self.label(fields).and_then(|target| self.build.jump(target)),
            code::BRANCH => {
                let (taken, not_taken, condition) =
                    (self.label(fields)?, self.label(fields)?, self.operand(fields, Ty::I1)?);
                self.build.branch(condition, taken, not_taken)
            }
            code::SWITCH => self.switch(fields),
            code::UNREACHABLE => self.build.unreachable(),
            code::INVOKE => self.invoke(fields),
            code::RESUME | code::LANDING_PAD..=code::CATCH_SWITCH => self.unwinding(code, fields),
            code::INDIRECT_BRANCH => {
                let (address, mut targets) = (types.next(fields).and_then(|ty| self.operand(fields, ty))?, Vec::new());
                while let [block, ..] = *fields.rest {
                    targets.push((block as u32, self.label(fields)?));
                }
                self.build.computed_branch(address, &targets)
            }
            code::CALL_BRANCH => Err(build::no_assembly_branch(fields.at)),
            _ => {
                refuse!(fields.at, "instruction {code} is unknown: the bitcode is corrupt, or not from LLVM 3.7 to 23")
            }
        }
    }

    #[inline]
    fn pair(&mut self, fields: &mut Fields) -> Result<(Operand, Operand)> {
        let left = self.typed_operand(fields)?;
        Ok((left, self.operand(fields, left.ty)?))
    }

    fn phi(&mut self, fields: &mut Fields) -> Result<Operand> {
        let (mut mark, ty) = (self.build.begin_phi()?, self.index.types.next(fields)?);
        while fields.rest.len() >= 2 {
            let number = self.next_number().wrapping_sub(signed(fields.next()?) as u32);
            let (value, label) = (self.resolve(Reference { number, ty }, fields.at)?, self.label(fields)?);
            self.build.incoming(&mut mark, label);
            self.scratch.operands.push(value);
            self.scratch.labels.push(label);
        }
        self.build.phi(operators::fast_math(fields.optional()), ty, &self.scratch.operands, &self.scratch.labels)
    }

    /// These are never reached, so only their results and their edges are read.
    fn unwinding(&mut self, code: u32, fields: &mut Fields) -> Result<Operand> {
        let token = Ty::TOKEN;
        let (result, fields_before_labels) = match code {
            code::LANDING_PAD => return self.build.undef(self.index.types.next(fields)?, fields.at),
            code::CATCH_PAD | code::CLEANUP_PAD => return self.build.undef(token, fields.at),
            code::CATCH_SWITCH => (self.build.undef(token, fields.at)?, 2),
            code::CATCH_RETURN | code::CLEANUP_RETURN => (Operand::VOID, 1),
            _ => return self.build.unreachable(),
        };
        fields.take(fields_before_labels)?;
        while !fields.rest.is_empty() {
            let label = self.label(fields)?;
            self.scratch.labels.push(label);
        }
        self.build.end_unwinding(&self.scratch.labels).map(|_| result)
    }

    fn switch(&mut self, fields: &mut Fields) -> Result<Operand> {
        let mut value = self.index.types.next(fields).and_then(|ty| self.operand(fields, ty))?;
        loop {
            let label = self.label(fields)?;
            self.scratch.operands.push(value);
            self.scratch.labels.push(label);
            if fields.rest.is_empty() {
                return self.build.switch(&self.scratch.operands, &self.scratch.labels);
            }
            value = self.constant(fields.next()?, fields.at)?;
        }
    }
}
