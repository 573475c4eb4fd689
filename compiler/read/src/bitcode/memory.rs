//! Addresses, and the instructions that touch memory.

use lowerdeck_ir::{Scope, Ty};

use super::body::Reference;
use super::codes::inst as code;
use super::stream::Fields;
use super::{Reader, operators};
use crate::build::{Memory, Operand, scope_named};
use crate::{Result, Types};

impl Reader<'_, '_> {
    pub fn element_address(&mut self, fields: &mut Fields) -> Result<Operand> {
        let (flags, source) = (operators::address_flags(fields.next()?), self.index.types.next(fields)?);
        let base = self.typed_operand(fields)?;
        while !fields.rest.is_empty() {
            let index = self.typed_operand(fields)?;
            self.scratch.operands.push(index);
        }
        self.build.element_address(flags, source, base, &self.scratch.operands)
    }

    pub fn alloca(&mut self, fields: &mut Fields) -> Result<Operand> {
        const HAS_OWN_TYPE: u64 = 1 << 6;
        let (types, at) = (&self.index.types, fields.at);
        let (ty, count_type, count, bits) = (fields.next()?, types.next(fields)?, fields.next()?, fields.next()?);
        let ty = types.get(if bits & HAS_OWN_TYPE != 0 { ty } else { types.pointee(ty, at)? }, at)?;
        // The text form leaves out a count of `i32 1`.
        let is_one =
            count_type == Ty::I32 && self.record_of(count).and_then(|it| it.words()).is_some_and(|it| *it == [1]);
        let count =
            if is_one { None } else { Some(self.resolve(Reference { number: count as u32, ty: count_type }, at)?) };
        let align = operators::alignment(bits & 31 | (bits >> 8 & 7) << 5, at)?;
        self.build.alloca(ty, count, align, Types::address_space(fields.optional(), at)?)
    }

    /// An ordering and a scope.
    fn synchronization(&self, fields: &mut Fields, is_volatile: bool) -> Result<Memory> {
        let order = operators::order(fields)?;
        let scope = match fields.next()? {
            0 => Scope::Thread,
            1 => Scope::System,
            number if let Some(name) = self.index.scope_names.get(number as usize) => scope_named(name, fields.at)?,
            _ => return Err(fields.corrupt("a syncscope has no name")),
        };
        Ok(Memory { align: None, is_volatile, order, scope })
    }

    /// What follows the operands of a load or a store.
    fn access(&self, fields: &mut Fields) -> Result<Memory> {
        let (align, is_volatile) = (operators::alignment(fields.next()?, fields.at)?, fields.next()? != 0);
        let memory = if fields.rest.is_empty() { Memory::PLAIN } else { self.synchronization(fields, is_volatile)? };
        Ok(Memory { align, is_volatile, ..memory })
    }

    pub fn load(&mut self, fields: &mut Fields) -> Result<Operand> {
        let (address, ty) = (self.typed_operand(fields)?, self.index.types.next(fields)?);
        let (memory, is_elementwise) = (self.access(fields)?, fields.optional() != 0);
        if is_elementwise {
            self.build.load_each_element(ty, address, memory)
        } else {
            self.build.load(ty, address, memory)
        }
    }

    pub fn store(&mut self, fields: &mut Fields) -> Result<Operand> {
        let (address, value) = (self.reference(fields)?, self.typed_operand(fields)?);
        let address = self.resolve(address, fields.at)?;
        let (memory, is_elementwise) = (self.access(fields)?, fields.optional() != 0);
        if is_elementwise {
            self.build.store_each_element(value, address, memory)
        } else {
            self.build.store(value, address, memory)
        }
    }

    pub fn atomic_update(&mut self, code: u32, fields: &mut Fields) -> Result<Operand> {
        let address = self.typed_operand(fields)?;
        if code == code::OLD_ATOMIC_UPDATE && self.type_of(self.number(&mut fields.clone())?).is_none() {
            refuse!(
                fields.at,
                "before LLVM 13, bitcode gives no type to an `atomicrmw` of a later value; use the text form"
            );
        }
        let (value, (op, is_elementwise)) = (self.typed_operand(fields)?, operators::atomic(fields)?);
        let is_volatile = fields.next()? != 0;
        let memory = self.synchronization(fields, is_volatile)?;
        let align = operators::alignment(fields.optional(), fields.at)?;
        if is_elementwise {
            return self.build.update_each_element(op, address, value, Memory { align, ..memory });
        }
        self.build.atomic_update(op, address, value, Memory { align, ..memory })
    }

    pub fn compare_exchange(&mut self, fields: &mut Fields) -> Result<Operand> {
        let (address, expected) = (self.typed_operand(fields)?, self.typed_operand(fields)?);
        let (new, is_volatile) = (self.operand(fields, expected.ty)?, fields.next()? != 0);
        let (memory, failure, _is_weak) =
            (self.synchronization(fields, is_volatile)?, operators::order(fields)?, fields.optional());
        let align = operators::alignment(fields.optional(), fields.at)?;
        self.build.compare_exchange([address, expected, new], Memory { align, ..memory }, failure)
    }

    pub fn fence(&mut self, fields: &mut Fields) -> Result<Operand> {
        self.build.fence(self.synchronization(fields, false)?)
    }
}
