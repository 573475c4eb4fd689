//! Calls.

use lowerdeck_ir::Ty;
use smallvec::SmallVec;

use super::types::FunctionType;
use super::{Reader, keywords};
use crate::build::{Call, Callee, FAST_MATH, Operand, check_bundle};
use crate::facts::Promise;
use crate::metadata::Handle;
use crate::{Attributes, InlineAsm, Result};

impl<'s> Reader<'_, 's> {
    pub fn call(&mut self, is_tail: bool) -> Result<Operand> {
        let (flags, prefix, at) = (self.flags(FAST_MATH)?, self.text.prefix()?, self.text.at());
        let (ty, function) = self.text.type_or_function()?;
        let result = prefix.result_of(ty);
        result.check(self.build.types, at)?;
        if ty == Ty::VOID
            && let Some(kind) = self.text.debug_intrinsic()
        {
            if self.build.wanted.debug_values {
                self.peek_debug_value(kind);
            }
            self.text.skip()?;
            self.call_attributes()?;
            return Ok(Operand::VOID);
        }
        let callee =
            if self.text.eat_word("asm") { self.asm()? } else { Callee::Address(self.untyped_address(prefix.space)?) };
        let node = self.arguments(function.as_ref(), matches!(callee, Callee::Asm(_)))?;
        let Attributes { no_inline, no_memory, .. } = self.call_attributes()?;
        let mut bundles = Ok(());
        let non_null = &self.bundles(&mut bundles)?;
        let fixed = function.filter(|function| function.is_variadic).map(|function| function.params.len() as u32);
        let (params, args) = (&self.scratch.params, &self.scratch.operands);
        let call = Call {
            callee,
            flags,
            result,
            params,
            args,
            fixed,
            is_tail,
            no_inline,
            no_memory,
            promise: prefix.promise,
            node,
            non_null,
            bundles,
        };
        let result = self.build.call(call, self.linked.map_or(&[], |(module, _)| &module.globals));
        self.scratch.operands.clear();
        result
    }

    fn asm(&mut self) -> Result<Callee> {
        let has_side_effects = self.text.eat_word("sideeffect");
        while ["alignstack", "inteldialect", "unwind"].iter().any(|word| self.text.eat_word(word)) {}
        let text = self.text.text_string()?.into_owned();
        self.text.expect(b',')?;
        Ok(Callee::Asm(InlineAsm { text, constraints: self.text.text_string()?.into_owned(), has_side_effects }))
    }

    /// Fills `scratch.params` and `scratch.operands`, and gives the last node among the arguments, or 0.
    fn arguments(&mut self, function: Option<&FunctionType>, is_asm: bool) -> Result<Handle> {
        let mut node = 0;
        let at = self.text.at();
        self.text.expect(b'(')?;
        self.scratch.params.clear();
        while self.text.list_continues(self.scratch.params.is_empty(), b')')? {
            let (at, mut param) = (self.text.at(), self.text.param(&mut Promise::default())?);
            if is_asm && param.ty.is_pointer() && self.text.context.pointee != Ty::VOID {
                param.element_type.get_or_insert(self.text.context.pointee);
            }
            if let Some(&expected) = function.and_then(|function| function.params.get(self.scratch.params.len())) {
                self.build.require_type(param.ty, expected, at)?;
            }
            let arg = if param.ty == Ty::METADATA && self.text.rest().starts_with(b"!\"") {
                self.text.place += 1;
                self.build.metadata_string(&self.text.string()?)
            } else if param.ty == Ty::METADATA {
                node = self.metadata_argument()?;
                Operand::VOID
            } else {
                self.operand(param.ty)?
            };
            self.scratch.params.push(param);
            self.scratch.operands.push(arg);
        }
        let given = self.scratch.params.len();
        if let Some(FunctionType { params, is_variadic }) = function
            && (given < params.len() || given > params.len() && !is_variadic)
        {
            refuse!(at, "the type of this call has {} parameters, but {given} arguments are given", params.len());
        }
        Ok(node)
    }

    fn metadata_argument(&mut self) -> Result<Handle> {
        match self.text.rest() {
            [b'!', ..] => return self.text.node(self.text.context.index),
            _ => self.text.ty().and_then(|_| self.text.skip_list_item())?,
        }
        Ok(0)
    }

    /// Of the groups, only what a call site keeps is gathered.
    fn call_attributes(&mut self) -> Result<Attributes<'s>> {
        let mut attributes = Attributes::default();
        loop {
            if let Some(group) = self.text.group_reference()? {
                if let Some((module, _)) = self.linked {
                    attributes.no_inline |= module.attributes[group as usize].no_inline;
                    attributes.no_memory |= module.attributes[group as usize].no_memory;
                }
            } else if !self.is_at_call_attribute() || !self.text.function_attribute(&mut attributes)? {
                return Ok(attributes);
            }
        }
    }

    /// Since unknown attributes are allowed, a word that opens a line is taken for the next instruction or label.
    #[inline]
    fn is_at_call_attribute(&self) -> bool {
        if !matches!(self.text.peek(), b'a'..=b'z' | b'"') {
            return false;
        }
        let word = self.text.word();
        if self.text.starts_line() {
            return matches!(word, b"nounwind" | b"noreturn" | b"noinline" | b"convergent" | b"readnone" | b"readonly");
        }
        word != b"to" && keywords::opcode(word).is_none() && !keywords::starts_type(word)
    }

    /// `[ "tag"(...), ... ]`, if it is here. If facts are wanted, it gives the pointers that are said not to be null.
    fn bundles(&mut self, verdict: &mut Result<()>) -> Result<SmallVec<[Operand; 1]>> {
        let mut non_null = SmallVec::new();
        let mut is_first = true;
        let has_bundles = self.text.eat(b'[');
        while has_bundles && self.text.list_continues(std::mem::take(&mut is_first), b']')? {
            let at = self.text.at();
            let tag = self.text.string()?;
            if verdict.is_ok() {
                *verdict = check_bundle(&tag, at);
            }
            if self.build.wanted.facts && *tag == *b"nonnull" && self.text.ahead(1) != b')' {
                let start = self.text.place;
                self.text.expect(b'(')?;
                non_null.push(self.typed_operand()?);
                self.text.place = start;
            }
            self.text.skip()?;
        }
        Ok(non_null)
    }
}
