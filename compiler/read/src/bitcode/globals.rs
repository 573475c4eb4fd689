//! The module's block: its tables, functions, variables and aliases.

use std::borrow::Cow;

use lowerdeck_ir::Ty;

use super::attributes::Target;
use super::codes::{block, module as code, name};
use super::nodes::FunctionBlock;
use super::stream::{self, Entry, Fields, Record, Span};
use super::{Buffers, Index, Reader, Symbol, operators};
use crate::build::{self, Builder};
use crate::image::{Image, address_of};
use crate::program::Declarations;
use crate::{
    Address, Alias, Attributes, Body, Definition, FunctionHeader, Global, Initializer, Linkage, Param, Result,
    Signature, Types, Variable,
};

/// What has been read of the module's block.
#[derive(Default)]
struct Progress<'s> {
    declared: Declarations<'s>,
    has_string_table: bool,
    sections: Vec<String>,
    /// By the number of its value, each global with the number of its initialiser or its aliasee.
    globals: Vec<(Global<'s>, Option<u64>)>,
}

impl<'s> Index<'s> {
    pub fn declare(&mut self, types: &Types, attributes: &mut Vec<Attributes<'s>>) -> Result<Declarations<'s>> {
        let (mut stream, mut record, mut progress) = (self.module.enter(&[]), Record::default(), Progress::default());
        loop {
            match stream.next(&mut record)? {
                Entry::Record => self.module_record(&record, &mut progress, types)?,
                Entry::Block(id, span) => self.module_block(id, span, &mut progress, types, attributes)?,
                Entry::End => break,
            }
        }
        let Progress { mut declared, mut globals, .. } = progress;
        let mut with_bodies = 0;
        for (global, _) in &mut globals {
            if let Definition::Function(header @ FunctionHeader { has_body: true, .. }) = &mut global.definition {
                let body =
                    self.bodies.get(with_bodies).ok_or_else(|| stream::corrupt(record.at, "a body is missing"))?;
                header.body_bytes = body.text_length();
                header.debug = if self.nodes.has_compile_unit { body.span.at() } else { 0 };
                with_bodies += 1;
            }
        }
        for (number, node) in self.nodes.described_globals() {
            if let Some((Global { definition: Definition::Variable(variable), .. }, _)) = globals.get_mut(number) {
                variable.debug = node;
            }
        }
        self.put_in_text_order(&mut globals);
        self.read_data(&mut globals, types)?;
        declared.globals = globals.into_iter().map(|(global, _)| global).collect();
        declared.globals.iter().try_for_each(Global::check)?;
        (declared.annotations, declared.flags) = self.nodes.lists();
        declared.is_nvvm = self.nodes.is_nvvm;
        Ok(declared)
    }

    /// Reads only the triple and the assembly, and leaves the input with no global and no node.
    pub fn declare_nothing(&mut self, types: &Types) -> Result<Declarations<'s>> {
        let (mut stream, mut record, mut progress) = (self.module.enter(&[]), Record::default(), Progress::default());
        while stream.next_record(&mut record)? && !matches!(record.code, code::VARIABLE | code::FUNCTION | code::ALIAS)
        {
            self.module_record(&record, &mut progress, types)?;
        }
        Ok(progress.declared)
    }

    fn module_block(
        &mut self,
        id: u32,
        span: Span<'s>,
        progress: &mut Progress<'s>,
        types: &Types,
        attributes: &mut Vec<Attributes<'s>>,
    ) -> Result<()> {
        let (mut stream, mut record) = (span.enter(self.abbreviations.of(id)), Record::default());
        match id {
            block::INFO => self.abbreviations.read(span)?,
            block::TYPES => self.types.read(stream, types)?,
            block::ATTRIBUTE_GROUPS => self.attributes.read_groups(stream, attributes)?,
            block::ATTRIBUTE_LISTS => self.attributes.read_lists(stream)?,
            block::CONSTANTS => self.constants.read(stream, &self.types)?,
            block::METADATA | block::METADATA_KINDS => self.nodes.read(stream, &mut self.kinds)?,
            block::FUNCTION => self.bodies.push(FunctionBlock::new(span)),
            block::SCOPE_NAMES | block::BUNDLE_TAGS => {
                let names = if id == block::SCOPE_NAMES { &mut self.scope_names } else { &mut self.bundle_tags };
                while stream.next_record(&mut record)? {
                    names.push(stream::bytes(&record.fields));
                }
            }
            block::NAMES if !progress.has_string_table => {
                while stream.next_record(&mut record)? {
                    if let (name::VALUE, [number, name @ ..]) | (name::FUNCTION, [number, _, name @ ..]) =
                        (record.code, &record.fields[..])
                        && let Some((global, _)) = progress.globals.get_mut(*number as usize)
                    {
                        global.name = stream::bytes(name).into();
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn module_record(&mut self, record: &Record, progress: &mut Progress<'s>, types: &Types) -> Result<()> {
        let (mut fields, at) = (record.fields(), record.at);
        match record.code {
            code::VERSION => match fields.next()? {
                version @ (1 | 2) => progress.has_string_table = version == 2,
                version => refuse!(at, "this bitcode's format is version {version}; only versions 1 and 2 can be read"),
            },
            code::TRIPLE => progress.declared.triple = Some((stream::text(fields.rest).into(), at)),
            code::ASM => {
                let text = stream::text(fields.rest);
                progress.declared.assembly.extend(text.split_terminator('\n').map(|line| (line.to_owned(), at)));
            }
            code::SECTION_NAME => progress.sections.push(stream::text(fields.rest)),
            code::IFUNC => return Err(crate::refusals::no_ifunc(at)),
            code::OLD_ALIAS => refuse!(at, "this bitcode is older than LLVM 3.7's"),
            code::VARIABLE | code::FUNCTION | code::ALIAS => {
                let name = if progress.has_string_table { self.name(&mut fields)? } else { &[] };
                let (mut global, value) = match record.code {
                    code::VARIABLE => self.variable(fields, &progress.sections)?,
                    code::FUNCTION => (self.function(fields, types)?, None),
                    _ => alias(fields)?,
                };
                if !self.constants.is_empty() {
                    return Err(fields.corrupt("a global follows the constants"));
                }
                global.name = name.into();
                self.symbols.push(Symbol { index: 0, space: global.space, is_intrinsic: false });
                progress.globals.push((global, value));
            }
            _ => {}
        }
        Ok(())
    }

    fn name(&self, fields: &mut Fields) -> Result<&'s [u8]> {
        let (offset, len) = (fields.next()? as usize, fields.next()? as usize);
        let name = self.strings.get(offset..).and_then(|rest| rest.get(..len));
        name.ok_or_else(|| fields.corrupt("it is cut short, or a name is not in the string table"))
    }

    fn variable(&self, mut fields: Fields, sections: &[String]) -> Result<(Global<'s>, Option<u64>)> {
        let (mut number, flags, initializer, linkage) =
            (fields.next()?, fields.next()?, fields.next()?, fields.next()?);
        let mut space = flags >> 2;
        if flags & 2 == 0 {
            space = self.types.get(number, fields.at)?.space().unwrap_or(0).into();
            number = self.types.pointee(number, fields.at)?;
        }
        let (align, section) = (operators::alignment(fields.next()?, fields.at)?, section(&mut fields, sections)?);
        let [_visibility, thread_local, _unnamed_address, externally_initialized] = [(); _].map(|()| fields.optional());
        let variable = Variable {
            ty: self.types.get(number, fields.at)?,
            align,
            is_constant: flags & 1 != 0,
            is_externally_initialized: externally_initialized != 0,
            is_thread_local: thread_local != 0,
            section,
            debug: 0,
            initializer: None,
        };
        Ok((global(Definition::Variable(variable), linkage, space, fields.at)?, initializer.checked_sub(1)))
    }

    fn function(&mut self, mut fields: Fields, types: &Types) -> Result<Global<'s>> {
        let (ty, at) = (self.types.function(fields.next()?, fields.at)?, fields.at);
        let (convention, is_declaration, linkage) = (fields.next()?, fields.next()? != 0, fields.next()?);
        let (list, _align, _section) = (fields.next()?, fields.next()?, fields.next()?);
        let [_, _, _, prologue, _, _, prefix, _, _, space] = [(); _].map(|()| fields.optional());
        if prologue != 0 || prefix != 0 {
            refuse!(at, "`prefix` and `prologue` data are not supported on a GPU");
        }
        let param = |&number| self.types.get(number, at).map(|ty| Param { ty, ..Param::default() });
        let (mut result, mut params) = (param(&ty.result)?, ty.params.iter().map(param).collect::<Result<Vec<_>>>()?);
        let target = Target { result: &mut result, params: &mut params, param_types: ty.params };
        let header = FunctionHeader {
            attributes: self.apply_attributes(list, target, types, at)?,
            is_kernel: convention == crate::KERNEL_CONVENTION,
            has_body: !is_declaration,
            ..FunctionHeader::declaration(Signature { result, params, is_variadic: ty.is_variadic })
        };
        if header.has_body {
            self.body_attributes.push(list);
        }
        global(Definition::Function(header), linkage, space, at)
    }

    /// The text form lists variables, then aliases, then functions, and numbers unnamed globals in that order.
    fn put_in_text_order(&mut self, globals: &mut [(Global, Option<u64>)]) {
        let rank = |(global, _): &(Global, _)| match global.definition {
            Definition::Variable(_) => 0,
            Definition::Alias(_) => 1,
            Definition::Function(_) => 2,
        };
        let mut numbers: Vec<_> = (0..globals.len()).collect();
        numbers.sort_by_key(|&number| rank(&globals[number]));
        globals.sort_by_key(rank);
        let mut unnamed = 0_u32;
        for ((index, number), (global, _)) in (0..).zip(numbers).zip(globals) {
            let is_intrinsic =
                matches!(global.definition, Definition::Function(_)) && global.name.starts_with(b"llvm.");
            self.symbols[number] = Symbol { index, space: global.space, is_intrinsic };
            if let Definition::Function(FunctionHeader { has_body: true, .. }) = global.definition {
                self.body_places.insert(index, self.body_places.len());
            }
            if global.name.is_empty() {
                (global.name, global.is_unnamed) = (unnamed.to_string().into_bytes().into(), true);
                unnamed += 1;
            }
        }
    }

    fn read_data(&self, globals: &mut [(Global, Option<u64>)], types: &Types) -> Result<()> {
        let (mut body, mut build) = (Body::default(), build::Scratch::default());
        let Buffers { constants, scratch } = &mut Buffers::default();
        let build = Builder::new(types, &mut body, &mut build, &super::body::spell);
        let mut reader = Reader { index: self, build, linked: None, constants, scratch, depth: 0 };
        let mut names = rustc_hash::FxHashSet::with_capacity_and_hasher(globals.len(), <_>::default());
        if let Some((twin, _)) = globals.iter().find(|(global, _)| !names.insert((&global.name, global.is_unnamed))) {
            return Err(stream::corrupt(twin.source, "two globals have one name"));
        }
        for (global, value) in globals {
            reader.build.begin_instruction(global.source);
            match (&mut global.definition, *value) {
                (Definition::Variable(variable), value) => {
                    variable.initializer = reader.contents(variable.ty, value, global.source)?
                }
                (Definition::Alias(alias), Some(number)) => {
                    let operand = reader.constant(number, global.source)?;
                    reader.build.require_type(operand.ty, Ty::pointer(global.space), global.source)?;
                    alias.target = address_of(operand, &mut reader.build)?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl Reader<'_, '_> {
    fn contents(&mut self, ty: Ty, value: Option<u64>, at: u32) -> Result<Option<Initializer>> {
        self.build.types.require_storable(ty, value.is_some(), at)?;
        let Some(number) = value else { return Ok(None) };
        let (mut image, mut steps) = (Image::default(), 0);
        self.initializer(number, (ty, 0), &mut image, &mut steps, at)?;
        let is_undefined = self.record_of(number).is_some_and(|record| record.is_undefined());
        Ok(Some(image.finish(is_undefined)))
    }
}

fn section(fields: &mut Fields, sections: &[String]) -> Result<Option<String>> {
    let name = |number: u64| sections.get(number as usize).cloned();
    fields
        .next()?
        .checked_sub(1)
        .map(|number| name(number).ok_or_else(|| fields.corrupt("a section is missing")))
        .transpose()
}

fn alias<'s>(mut fields: Fields) -> Result<(Global<'s>, Option<u64>)> {
    let (_ty, space, aliasee, linkage) = (fields.next()?, fields.next()?, fields.next()?, fields.next()?);
    let alias = Alias { target: Address { global: 0, addend: 0, space: 0 } };
    Ok((global(Definition::Alias(alias), linkage, space, fields.at)?, Some(aliasee)))
}

fn global(definition: Definition, linkage: u64, space: u64, source: u32) -> Result<Global<'static>> {
    let linkage = match linkage {
        0 | 5 | 6 | 15 => Linkage::External,
        1 | 4 | 16 | 18 => Linkage::Weak,
        2 => Linkage::Appending,
        3 | 9 | 13 | 14 => Linkage::Internal,
        7 => Linkage::ExternWeak,
        8 => Linkage::Common,
        10 | 17 => Linkage::WeakOdr,
        11 | 19 => Linkage::LinkOnceOdr,
        12 => Linkage::AvailableExternally,
        _ => return Err(stream::corrupt(source, "a linkage is unknown")),
    };
    Ok(Global {
        linkage,
        space: Types::address_space(space, source)?,
        ..Global::new(Cow::default(), source, definition)
    })
}
