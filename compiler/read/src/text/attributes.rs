//! Attributes of parameters and of functions. Those that can't affect code are skipped, known or not.

use std::borrow::Cow;

use lowerdeck_ir::Ty;

use super::{Parser, keywords};
use crate::build::alignment;
use crate::facts::{Bounds, Promise};
use crate::{Attributes, Extension, Linkage, Param, Result};

/// What may stand before a function's result type.
pub(super) struct Prefix {
    pub linkage: Linkage,
    pub is_kernel: bool,
    pub space: u32,
    result: Param,
    pub promise: Promise,
}

impl Prefix {
    #[inline]
    pub fn result_of(&self, ty: Ty) -> Param {
        Param { ty, non_null: self.promise.rules_out_null(ty), ..self.result }
    }
}

impl<'s> Parser<'_, 's> {
    /// A type and its attributes.
    #[inline]
    pub fn param(&mut self, promise: &mut Promise) -> Result<Param> {
        let at = self.at();
        self.context.pointee = Ty::VOID;
        let mut param = Param { ty: self.ty()?, ..Param::default() };
        if param.ty == Ty::VOID {
            refuse!(at, "a parameter can't have the type `void`");
        }
        while param.ty != Ty::METADATA && self.param_attribute(&mut param, promise)? {}
        param.non_null = promise.rules_out_null(param.ty);
        param.check(self.context.types, at)?;
        Ok(param)
    }

    /// Reads one attribute, if there is one here.
    #[inline]
    fn param_attribute(&mut self, param: &mut Param, promise: &mut Promise) -> Result<bool> {
        match self.peek() {
            b'a'..=b'z' => self.param_keyword(param, promise),
            b'"' => {
                param.grid_constant |= self.string_attribute()?.0 == "nvvm.grid_constant";
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    fn param_keyword(&mut self, param: &mut Param, promise: &mut Promise) -> Result<bool> {
        if self.eat_word("noundef") {
            promise.is_defined = true;
            return Ok(true);
        }
        if self.eat_word("nonnull") {
            promise.is_non_null = true;
            return Ok(true);
        }
        let (word, at) = (self.word(), self.at());
        if keywords::starts_type(word) || keywords::starts_value(word) {
            return Ok(false);
        }
        let has_arguments = self.ahead(word.len()) == b'(';
        self.advance(word.len());
        match word {
            b"zeroext" => param.extension = Extension::Zero,
            b"signext" => param.extension = Extension::Sign,
            b"noalias" => param.no_alias = true,
            b"readonly" | b"readnone" => param.read_only = true,
            b"align" => param.align = Some(self.param_alignment()?),
            b"alignstack" => param.stack_align = Some(self.param_alignment()?),
            b"dereferenceable" => promise.is_dereferenceable = self.number_in_parentheses()? > 0,
            b"dereferenceable_or_null" => _ = self.number_in_parentheses()?,
            b"byval" if self.eat(b'(') => {
                param.byval = Some(self.ty()?);
                self.expect(b')')?;
            }
            b"byval" if self.context.pointee != Ty::VOID => param.byval = Some(self.context.pointee),
            b"byval" => refuse!(at, "`byval` needs a type, as in `byval(i32)`"),
            b"elementtype" if self.eat(b'(') => {
                param.element_type = Some(self.ty()?);
                self.expect(b')')?;
            }
            b"preallocated" => refuse!(at, "`preallocated` belongs to another target"),
            b"range" => promise.bounds = self.range(param)?,
            b"nocapture" => param.no_capture = true,
            b"captures" if has_arguments => {
                param.no_capture = self.lists_only(&["none", "address", "address_is_null"])?
            }
            // These are the commonest of those that are skipped.
            b"dso_local" | b"fastcc" | b"writeonly" | b"immarg" => {}
            _ if let Some(meant) = keywords::mistyped(word) => {
                refuse!(at, "unknown word `{}`; did you mean `{meant}`?", word.escape_ascii())
            }
            _ if has_arguments => self.skip()?,
            _ => {}
        }
        Ok(true)
    }

    /// Reads a list such as `(none, argmem: read)`, and says whether each word that is no label is one of `words`.
    fn lists_only(&mut self, words: &[&str]) -> Result<bool> {
        let mut inner = self.fork();
        self.skip()?;
        inner.advance(1);
        loop {
            let word = inner.word();
            inner.advance(word.len());
            if inner.eat(b':') {
                continue;
            }
            if !words.iter().any(|known| known.as_bytes() == word) {
                return Ok(false);
            }
            if !inner.eat(b',') {
                return Ok(inner.peek() == b')');
            }
        }
    }

    /// What follows `memory`.
    fn memory_effects(&mut self, attributes: &mut Attributes) -> Result<()> {
        let start = self.place;
        attributes.no_memory = self.lists_only(&["none"])?;
        self.place = start;
        attributes.read_only = self.lists_only(&["none", "read"])?;
        Ok(())
    }

    fn range(&mut self, param: &Param) -> Result<Option<Bounds>> {
        self.expect(b'(')?;
        let (at, ty) = (self.at(), self.ty()?);
        if !ty.is_int() || param.ty != Ty::VOID && param.ty.element() != ty {
            refuse!(at, "a `range` must have the integer type of its value");
        }
        let start = self.wide_integer(ty)?.first().copied().unwrap_or(0);
        self.expect(b',')?;
        let end = self.wide_integer(ty)?.first().copied().unwrap_or(0);
        self.expect(b')')?;
        Ok(Bounds::around(ty, &[[start, end]]))
    }

    fn param_alignment(&mut self) -> Result<u32> {
        let at = self.at();
        let bytes = if self.peek() == b'(' { self.number_in_parentheses()? } else { self.number()? };
        Ok(alignment(bytes, at)?.min(1 << 31) as u32)
    }

    fn string_attribute(&mut self) -> Result<(Cow<'s, str>, Cow<'s, str>)> {
        let key = self.text_string()?;
        Ok((key, if self.eat(b'=') { self.text_string()? } else { "".into() }))
    }

    /// All that precedes the result type of a function or a call.
    #[inline]
    pub fn prefix(&mut self) -> Result<Prefix> {
        let mut prefix = Prefix {
            linkage: Linkage::External,
            is_kernel: false,
            space: 0,
            result: Param::default(),
            promise: Promise::default(),
        };
        loop {
            match self.word() {
                word if keywords::starts_type(word) => return Ok(prefix),
                b"addrspace" => prefix.space = self.address_space()?.unwrap_or(0),
                word @ (b"ptx_kernel" | b"cc71") => {
                    prefix.is_kernel = true;
                    self.advance(word.len());
                }
                b"cc" => {
                    self.advance(2);
                    prefix.is_kernel = self.number()? == crate::KERNEL_CONVENTION;
                }
                word if let Some(linkage) = keywords::linkage(word) => {
                    prefix.linkage = linkage;
                    self.advance(word.len());
                }
                _ if self.param_attribute(&mut prefix.result, &mut prefix.promise)? => {}
                _ => return Ok(prefix),
            }
        }
    }

    /// Reads one attribute of a function that is not a group's number, if there is one here.
    pub fn function_attribute(&mut self, attributes: &mut Attributes<'s>) -> Result<bool> {
        if self.peek() == b'"' {
            let at = self.at();
            return attributes.add_string(self.string_attribute()?, at).map(|()| true);
        }
        if !self.peek().is_ascii_lowercase() {
            return Ok(false);
        }
        let word = self.word();
        self.advance(word.len());
        match word {
            b"noreturn" => attributes.no_return = true,
            b"noinline" => attributes.no_inline = true,
            b"readnone" => (attributes.no_memory, attributes.read_only) = (true, true),
            b"readonly" => attributes.read_only = true,
            b"memory" if self.peek() == b'(' => self.memory_effects(attributes)?,
            b"convergent" => attributes.is_convergent = true,
            b"optnone" => attributes.no_optimize = true,
            b"cold" => attributes.is_cold = true,
            b"alwaysinline" => attributes.always_inline = true,
            b"inlinehint" => attributes.inline_hint = true,
            b"denormal_fpenv" => self.denormal_modes(attributes)?,
            _ if self.peek() == b'(' || self.eat(b'=') => self.skip()?,
            _ => {}
        }
        Ok(true)
    }

    /// `(OUTPUT|INPUT, float: OUTPUT|INPUT)`, where either half and each `|INPUT` may be missing.
    fn denormal_modes(&mut self, attributes: &mut Attributes<'s>) -> Result<()> {
        let mode = |word: &[u8]| match word {
            b"ieee" => Some("ieee"),
            b"preservesign" => Some("preserve-sign"),
            b"positivezero" => Some("positive-zero"),
            b"dynamic" => Some("dynamic"),
            _ => None,
        };
        self.expect(b'(')?;
        let mut is_first = true;
        while self.list_continues(std::mem::take(&mut is_first), b')')? {
            let key =
                if self.eat_word("float") && self.eat(b':') { "denormal-fp-math-f32" } else { "denormal-fp-math" };
            let output = self.keyword(mode, "a denormal mode")?;
            let input = if self.eat(b'|') { self.keyword(mode, "a denormal mode")? } else { output };
            attributes.add_string((key.into(), format!("{output},{input}").into()), self.at())?;
        }
        Ok(())
    }

    /// `{ ... }`, after `attributes #N =`.
    pub fn attribute_group(&mut self) -> Result<Attributes<'s>> {
        let mut attributes = Attributes::default();
        self.expect(b'{')?;
        while self.function_attribute(&mut attributes)? {}
        self.expect(b'}')?;
        Ok(attributes)
    }

    /// `#N`, as an index into the module's attributes. As in LLVM, a group that isn't defined is empty.
    #[inline]
    pub fn group_reference(&mut self) -> Result<Option<u32>> {
        if self.peek() != b'#' || !self.ahead(1).is_ascii_digit() {
            return Ok(None);
        }
        self.place += 1;
        let number = self.number()?;
        Ok(Some(self.context.index.groups.get(&number).copied().unwrap_or(0)))
    }
}
