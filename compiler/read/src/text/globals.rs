//! The declarations of functions, variables and aliases.

use std::borrow::Cow;

use super::cursor::Name;
use super::locals::Locals;
use super::{Entry, EntryKind, Index, Parameter, Parser, Reader, Scratch, keywords};
use crate::build::{self, Builder, alignment};
use crate::facts::Promise;
use crate::image::{Image, address_of};
use crate::program::Declarations;
use crate::{Alias, Attributes, Body, Definition, FunctionHeader, Global, Linkage, Result, Signature, Types, Variable};

/// What stands before the type of a variable or an alias.
struct DataPrefix {
    linkage: Option<Linkage>,
    space: u32,
    is_thread_local: bool,
    is_externally_initialized: bool,
}

impl<'s> Index<'s> {
    pub fn declare(&mut self, types: &Types, attributes: &mut Vec<Attributes<'s>>) -> Result<Declarations<'s>> {
        for named in &self.named_types {
            let parser = self.parser(types, named.place.start);
            parser.resolve(named, parser.at())?;
        }
        for (number, place) in std::mem::take(&mut self.group_places) {
            let group = self.parser(types, place).attribute_group()?;
            let index = *self.groups.entry(number).or_insert(attributes.len() as u32);
            match attributes.get_mut(index as usize) {
                Some(earlier) => earlier.merge(&group, self.base + place as u32)?,
                None => attributes.push(group),
            }
        }
        // Initialisers need the address space of every global, so they come second.
        let mut parameters = Vec::new();
        let mut globals = Vec::with_capacity(self.globals.len());
        for number in 0..self.globals.len() {
            let (entry, first_parameter) = (&self.globals[number], parameters.len() as u32);
            let mut parser = self.parser(types, entry.header.start);
            let mut global = self.blank_global(entry);
            match entry.kind {
                EntryKind::Data => global.space = parser.data_space()?,
                EntryKind::Definition | EntryKind::Declaration => {
                    parser.function(entry, &mut global, attributes, &mut parameters)?
                }
                EntryKind::Implied => {}
            }
            (self.globals[number].space, self.globals[number].first_parameter) = (global.space, first_parameter);
            globals.push(global);
        }
        self.parameters = parameters;
        self.read_data(types, &mut globals)?;
        Ok(Declarations {
            globals,
            triple: self.triple.take(),
            assembly: std::mem::take(&mut self.assembly),
            annotations: self.listed_nodes(&self.annotations)?,
            flags: self.listed_nodes(&self.flags)?,
            is_nvvm: self.is_nvvm,
        })
    }

    /// A declaration of `void (...)`, which is all that an undeclared intrinsic gets.
    fn blank_global(&self, entry: &Entry<'s>) -> Global<'s> {
        let name = match &entry.name {
            Name::Text(text) => text.clone(),
            Name::Number(number) => Cow::Owned(number.to_string().into()),
        };
        let (source, header) = (self.base + entry.name_place as u32, FunctionHeader::declaration(Signature::unknown()));
        Global {
            is_unnamed: matches!(entry.name, Name::Number(_)),
            ..Global::new(name, source, Definition::Function(header))
        }
    }

    fn read_data(&self, types: &Types, globals: &mut [Global<'s>]) -> Result<()> {
        let (mut body, mut build, mut scratch) = (Body::default(), build::Scratch::default(), Scratch::default());
        let spell = |at| self.spell(at);
        let mut reader = Reader {
            text: self.parser(types, self.text.len()),
            build: Builder::new(types, &mut body, &mut build, &spell),
            linked: None,
            locals: Locals::default(),
            scratch: &mut scratch,
        };
        reader.text.descend()?;
        for (entry, global) in self.globals.iter().zip(globals).filter(|(entry, _)| entry.kind == EntryKind::Data) {
            reader.text.place = entry.header.start;
            reader.build.begin_instruction(global.source);
            reader.data(global)?;
            reader.text.expect_end(entry.header.end)?;
            global.check()?;
        }
        Ok(())
    }
}

impl<'s> Parser<'_, 's> {
    fn function(
        &mut self,
        entry: &Entry,
        global: &mut Global<'s>,
        groups: &mut Vec<Attributes<'s>>,
        parameters: &mut Vec<Parameter>,
    ) -> Result<()> {
        let mut header = FunctionHeader::declaration(Signature::default());
        while self.peek() == b'!' {
            self.attachment(self.context.index)?;
        }
        let (prefix, at) = (self.prefix()?, self.at());
        header.signature.result = prefix.result_of(self.ty()?);
        header.signature.result.check(self.context.types, at)?;
        if self.place != entry.name_place {
            return Err(self.expected("the function's name"));
        }
        self.name()?;
        self.parameters(&mut header.signature, parameters)?;
        (header.is_kernel, global.linkage) = (prefix.is_kernel, prefix.linkage);
        (header.has_body, header.body_bytes) = (entry.kind == EntryKind::Definition, entry.body.len() as u32);
        let mut own = None::<Attributes>;
        while self.place < entry.header.end {
            if let Some(group) = self.group_reference()? {
                match header.attributes {
                    0 => header.attributes = group,
                    _ => own.get_or_insert_default().merge(&groups[group as usize], global.source)?,
                }
            } else if !self.function_property(global, &mut header)?
                && !self.function_attribute(own.get_or_insert_default())?
            {
                break;
            }
        }
        self.expect_end(entry.header.end)?;
        if let Some(mut own) = own {
            own.merge(&groups[header.attributes as usize], global.source)?;
            header.attributes = groups.len() as u32;
            groups.push(own);
        }
        global.definition = Definition::Function(header);
        global.check()
    }

    fn parameters(&mut self, signature: &mut Signature, parameters: &mut Vec<Parameter>) -> Result<()> {
        self.expect(b'(')?;
        while self.list_continues(signature.params.is_empty(), b')')? {
            if self.eat_word("...") {
                signature.is_variadic = true;
                return self.expect(b')');
            }
            let mut promise = Promise::default();
            let param = self.param(&mut promise)?;
            signature.params.push(param);
            let name_place = if self.peek() == b'%' { self.place as u32 } else { 0 };
            parameters.push(Parameter { name_place, bounds: promise.sure_bounds(param.ty) });
            if self.peek() == b'%' {
                self.name()?;
            }
        }
        Ok(())
    }

    /// Reads one thing that follows the parameters and is no attribute, if there is one here.
    fn function_property(&mut self, global: &mut Global, header: &mut FunctionHeader) -> Result<bool> {
        match self.word() {
            word @ (b"unnamed_addr" | b"local_unnamed_addr") => self.advance(word.len()),
            b"addrspace" => global.space = self.address_space()?.unwrap_or(0),
            b"prefix" | b"prologue" => refuse!(self.at(), "{} data is not supported on a GPU", self.describe()),
            _ if self.peek() == b'!' => {
                if let (b"dbg", node) = self.attachment(self.context.index)? {
                    header.debug = node;
                }
            }
            _ if ["section", "partition", "gc"].iter().any(|word| self.eat_word(word)) => _ = self.raw_string()?,
            _ if self.eat_word("align") => _ = self.alignment()?,
            _ if self.eat_word("comdat") => self.skip_arguments()?,
            // It matters only to unwinding.
            _ if self.eat_word("personality") => {
                self.ty()?;
                self.eat(b'@');
                self.skip()?;
                self.skip_arguments()?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn skip_arguments(&mut self) -> Result<()> {
        if self.peek() == b'(' { self.skip() } else { Ok(()) }
    }

    #[inline]
    pub fn alignment(&mut self) -> Result<u64> {
        let at = self.at();
        alignment(self.number()?, at)
    }

    fn data_prefix(&mut self) -> Result<DataPrefix> {
        let mut prefix =
            DataPrefix { linkage: None, space: 0, is_thread_local: false, is_externally_initialized: false };
        loop {
            let word = self.word();
            match word {
                b"global" | b"constant" | b"alias" => return Ok(prefix),
                b"ifunc" => return Err(crate::refusals::no_ifunc(self.at())),
                b"addrspace" => {
                    prefix.space = self.address_space()?.unwrap_or(0);
                    continue;
                }
                b"thread_local" => prefix.is_thread_local = true,
                b"dso_local" | b"dso_preemptable" | b"default" | b"hidden" | b"protected" => {}
                b"externally_initialized" => prefix.is_externally_initialized = true,
                b"dllimport" | b"dllexport" | b"unnamed_addr" | b"local_unnamed_addr" => {}
                _ => {
                    prefix.linkage =
                        Some(keywords::linkage(word).ok_or_else(|| self.expected("`global` or `constant`"))?)
                }
            }
            self.advance(word.len());
            self.skip_arguments()?;
        }
    }

    /// An alias is in the address space of what it stands for.
    fn data_space(&mut self) -> Result<u32> {
        let prefix = self.data_prefix()?;
        if !self.eat_word("alias") {
            return Ok(prefix.space);
        }
        self.type_or_function()?;
        self.expect(b',')?;
        // An expression has no type before it; the type that decides is its last, or its base address's.
        let operator = self.word();
        if keywords::starts_value(operator) {
            while !self.eat(b'(') {
                self.skip()?;
            }
            while !(if operator == b"getelementptr" { self.eat(b',') } else { self.eat_word("to") }) {
                self.eat(b'@');
                self.skip()?;
            }
        }
        Ok(self.ty()?.space().unwrap_or(0))
    }
}

impl<'s> Reader<'_, 's> {
    fn data(&mut self, global: &mut Global<'s>) -> Result<()> {
        let prefix = self.text.data_prefix()?;
        global.linkage = prefix.linkage.unwrap_or(Linkage::External);
        if self.text.eat_word("alias") {
            self.text.type_or_function()?;
            self.text.expect(b',')?;
            let is_untyped = keywords::starts_value(self.text.word());
            let operand = if is_untyped { self.untyped_address(0)? } else { self.typed_operand()? };
            global.definition = Definition::Alias(Alias { target: address_of(operand, &mut self.build)? });
            return self.text.data_properties().map(drop);
        }
        let is_constant = self.text.keyword(|word| Some(word == b"constant"), "")?;
        let (at, ty) = (self.text.at(), self.text.ty()?);
        let is_defined = !matches!(prefix.linkage, Some(Linkage::External | Linkage::ExternWeak));
        self.build.types.require_storable(ty, is_defined, at)?;
        let is_undefined = matches!(self.text.word(), b"undef" | b"poison");
        let mut image = is_defined.then(Image::default);
        if let Some(image) = &mut image {
            self.initializer(ty, 0, image)?;
        }
        let (align, section, debug) = self.text.data_properties()?;
        let initializer = image.map(|image| image.finish(is_undefined));
        let variable = Variable {
            ty,
            align,
            is_constant,
            is_externally_initialized: prefix.is_externally_initialized,
            is_thread_local: prefix.is_thread_local,
            section,
            debug,
            initializer,
        };
        global.definition = Definition::Variable(variable);
        Ok(())
    }
}

impl Parser<'_, '_> {
    /// What follows an initialiser. Returns the alignment, the section and the `!dbg` node.
    fn data_properties(&mut self) -> Result<(Option<u64>, Option<String>, u32)> {
        let (mut align, mut section, mut debug) = (None, None, 0);
        while self.eat(b',') {
            match self.peek() {
                b'!' => {
                    if let (b"dbg", node) = self.attachment(self.context.index)? {
                        debug = node;
                    }
                }
                _ if self.eat_word("align") => align = Some(self.alignment()?),
                _ if self.eat_word("section") => section = Some(self.text_string()?.into_owned()),
                _ if self.eat_word("partition") || self.eat_word("code_model") => _ = self.raw_string()?,
                b'a'..=b'z' => _ = self.function_attribute(&mut Attributes::default())?,
                _ => return Err(self.expected("a property of the variable")),
            }
        }
        // A variable's attributes, even `align`, say nothing about its code.
        while !self.is_at_item() {
            if self.eat_word("align") {
                self.alignment()?;
            } else if self.group_reference()?.is_none() && !self.function_attribute(&mut Attributes::default())? {
                break;
            }
        }
        Ok((align, section, debug))
    }
}
