//! Calls.

use lowerdeck_ir::Ty;

use super::attributes::Target;
use super::stream::Fields;
use super::types::FunctionType;
use super::{Reader, operators};
use crate::build::{Call, Callee, Operand};
use crate::{Param, Result};

const HAS_TYPE: u64 = 1 << 15;
const HAS_FAST_MATH: u64 = 1 << 17;

impl Reader<'_, '_> {
    pub fn call(&mut self, fields: &mut Fields) -> Result<Operand> {
        let (index, at, list, form) = (self.index, fields.at, fields.next()?, fields.next()?);
        let flags = operators::fast_math(if form & HAS_FAST_MATH != 0 { fields.next()? } else { 0 });
        let Some((module, ids)) = self.linked.filter(|_| form & HAS_TYPE != 0) else {
            return Err(fields.corrupt("a call has no type, as before LLVM 3.7"));
        };
        let (function, callee) = (index.types.function(fields.next()?, at)?, self.reference(fields)?);
        let mut result = Param { ty: index.types.get(function.result, at)?, ..Param::default() };
        let symbol = index.symbols.get(callee.number as usize);
        if result.ty == Ty::VOID
            && let Some(symbol) = symbol
            && module.globals[ids[symbol.index as usize] as usize].name.starts_with(b"llvm.dbg.")
        {
            return Ok(Operand::VOID);
        }
        let callee = match self.record_of(callee.number.into()).map_or(Ok(None), |constant| constant.asm(at))? {
            Some(asm) => Callee::Asm(asm),
            None if let Some(&symbol) = symbol => Callee::Address(self.global(symbol, at)),
            None => Callee::Address(self.resolve(callee, at)?),
        };
        self.arguments(&function, fields)?;
        let target = Target { result: &mut result, params: &mut self.scratch.params, param_types: function.params };
        let attributes = &module.attributes[index.apply_attributes(list, target, &module.types, at)? as usize];
        if let Callee::Asm(_) = callee {
            for (param, &number) in self.scratch.params.iter_mut().zip(function.params) {
                let pointee = || index.types.get(index.types.pointee(number, at).ok()?, at).ok();
                param.element_type = param.element_type.or_else(pointee);
            }
        }
        let (params, args, fixed) = (&self.scratch.params, &self.scratch.operands, function.params.len() as u32);
        let (fixed, &crate::Attributes { no_inline, no_memory, .. }) =
            (function.is_variadic.then_some(fixed), attributes);
        self.build.call(Call { callee, flags, result, params, args, fixed, no_inline, no_memory }, &module.globals)
    }

    /// Fills `scratch.params` and `scratch.operands`.
    fn arguments(&mut self, function: &FunctionType, fields: &mut Fields) -> Result<()> {
        self.scratch.params.clear();
        let mut fixed = function.params.iter();
        loop {
            let (ty, arg) = match fixed.next().map(|&number| self.index.types.get(number, fields.at)).transpose()? {
                Some(Ty::METADATA) => (Ty::METADATA, fields.next().map(|_| Operand::VOID)?),
                Some(ty) => (ty, self.operand(fields, ty)?),
                None if fields.rest.is_empty() => return Ok(()),
                None if function.is_variadic => self.typed_operand(fields).map(|arg| (arg.ty, arg))?,
                None => return Err(fields.corrupt("a call has too many arguments")),
            };
            self.scratch.params.push(Param { ty, ..Param::default() });
            self.scratch.operands.push(arg);
        }
    }
}
