//! Calls.

use lowerdeck_ir::Ty;
use smallvec::SmallVec;

use super::attributes::Target;
use super::stream::Fields;
use super::types::FunctionType;
use super::{Reader, operators};
use crate::build::{Call, Callee, Operand};
use crate::facts::Promise;
use crate::metadata::Handle;
use crate::{Param, Result};

const TAIL: u64 = 1;
const MUST_TAIL: u64 = 1 << 14;
const HAS_TYPE: u64 = 1 << 15;
const HAS_FAST_MATH: u64 = 1 << 17;

impl Reader<'_, '_> {
    pub fn call(&mut self, fields: &mut Fields) -> Result<Operand> {
        let (list, form) = (fields.next()?, fields.next()?);
        self.call_as(list, form, fields)
    }

    pub fn invoke(&mut self, fields: &mut Fields) -> Result<Operand> {
        let (list, _convention) = (fields.next()?, fields.next()?);
        let (normal, unwinding) = (self.label(fields)?, self.label(fields)?);
        let result = self.call_as(list, HAS_TYPE, fields)?;
        self.build.end_invoke(normal, unwinding).map(|_| result)
    }

    /// `list` is the number of its attributes.
    fn call_as(&mut self, list: u64, form: u64, fields: &mut Fields) -> Result<Operand> {
        let (index, at) = (self.index, fields.at);
        let bundles = self.scratch.bundle_error.take().map_or(Ok(()), Err);
        let flags = operators::fast_math(if form & HAS_FAST_MATH != 0 { fields.next()? } else { 0 });
        let Some((module, ids)) = self.linked.filter(|_| form & HAS_TYPE != 0) else {
            return Err(fields.corrupt("a call has no type, as before LLVM 3.7"));
        };
        let (function, callee) = (index.types.function(fields.next()?, at)?, self.reference(fields)?);
        let mut result = Param { ty: index.types.get(function.result, at)?, ..Param::default() };
        let symbol = index.symbols.get(callee.number as usize);
        if result.ty == Ty::VOID
            && let Some(symbol) = symbol
            && let Some(kind) = module.globals[ids[symbol.index as usize] as usize].name.strip_prefix(b"llvm.dbg.")
        {
            if self.build.wanted.debug_values {
                self.debug_call(kind, fields)?;
            }
            return Ok(Operand::VOID);
        }
        let callee = match self.record_of(callee.number.into()).map_or(Ok(None), |constant| constant.asm(at))? {
            Some(asm) => Callee::Asm(asm),
            None if let Some(&symbol) = symbol => Callee::Address(self.global(symbol, at)),
            None => Callee::Address(self.resolve(callee, at)?),
        };
        let node = self.arguments(&function, fields)?;
        let mut non_null = SmallVec::<[Operand; 1]>::new();
        for pointer in std::mem::take(&mut self.scratch.non_null) {
            non_null.push(self.resolve(pointer, at)?);
        }
        let promise = if self.build.wanted.facts && result.ty != Ty::VOID {
            self.result_promise(list)
        } else {
            Promise::default()
        };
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
        self.build.call(
            Call {
                callee,
                flags,
                result,
                params,
                args,
                fixed,
                is_tail: form & (TAIL | MUST_TAIL) == TAIL,
                no_inline,
                no_memory,
                promise,
                node,
                non_null: &non_null,
                bundles,
            },
            &module.globals,
        )
    }

    fn result_promise(&self, list: u64) -> Promise {
        let mut promises = self.index.attributes.promises(list, self.scratch.params.len());
        promises.find(|&(place, _)| place == 0).map(|(_, promise)| promise).unwrap_or_default()
    }

    /// A `metadata` argument, as a field of a node would name it.
    pub(super) fn metadata_argument(&self, fields: &mut Fields) -> Result<u64> {
        Ok(u64::from(self.number(fields)?) + 1)
    }

    /// Fills `scratch.params` and `scratch.operands`. It gives the last node among them, or 0.
    fn arguments(&mut self, function: &FunctionType, fields: &mut Fields) -> Result<Handle> {
        let mut node = 0;
        self.scratch.params.clear();
        let mut fixed = function.params.iter();
        loop {
            let (ty, arg) = match fixed.next().map(|&number| self.index.types.get(number, fields.at)).transpose()? {
                Some(Ty::METADATA) => {
                    let field = self.metadata_argument(fields)?;
                    let view = self.index.view(fields.at)?;
                    node = view.handle(field);
                    let text = view.string(field);
                    (Ty::METADATA, if text.is_empty() { Operand::VOID } else { self.build.metadata_string(&text) })
                }
                Some(ty) => (ty, self.operand(fields, ty)?),
                None if fields.rest.is_empty() => return Ok(node),
                None if function.is_variadic => self.typed_operand(fields).map(|arg| (arg.ty, arg))?,
                None => return Err(fields.corrupt("a call has too many arguments")),
            };
            self.scratch.params.push(Param { ty, ..Param::default() });
            self.scratch.operands.push(arg);
        }
    }
}
