//! A function's block, and the numbers of its values.

use lowerdeck_ir::Ty;
use smallvec::SmallVec;

use super::codes::{block, inst};
use super::stream::{Entry, Fields, Record, Span, Stream, corrupt};
use super::{Index, Reader};
use crate::build::{Builder, Local, Operand, check_bundle};
use crate::program::BodyRequest;
use crate::{Body, BodyReader, Error, Result};

/// An operand that has been decoded but not yet built.
#[derive(Clone, Copy)]
pub(super) struct Reference {
    pub number: u32,
    pub ty: Ty,
}

/// Bitcode's values have no names to show.
pub(super) fn spell(_: u32) -> String {
    "a value".into()
}

impl<'s> Index<'s> {
    pub fn read_body(&self, request: &BodyRequest<'_, 's>, buffers: &mut BodyReader, body: &mut Body) -> Result<()> {
        self.read_function(request, buffers, body).map_err(|error| {
            let name = &request.module.globals[request.ids[request.index as usize] as usize].name;
            Error::new(error.source, format!("in `@{}`: {}", name.escape_ascii(), error.message))
        })
    }

    fn read_function(&self, request: &BodyRequest<'_, 's>, buffers: &mut BodyReader, body: &mut Body) -> Result<()> {
        let place = self.body_places[&request.index];
        let span = self.bodies[place].span;
        let (mut stream, mut record) = (self.enter(block::FUNCTION, span), Record::default());
        let (constants, mut block_count) = (&mut buffers.bitcode.constants, 0);
        constants.clear();
        loop {
            match stream.next(&mut record)? {
                Entry::Block(id @ block::CONSTANTS, span) => constants.read(self.enter(id, span), &self.types)?,
                Entry::Block(..) => {}
                Entry::Record if record.code == inst::DECLARE_BLOCKS => block_count = record.fields().next()?,
                Entry::Record if (1..=u64::from(span.len()) * 4).contains(&block_count) => break,
                _ => return Err(corrupt(record.at, "a function has no blocks, or too many")),
            }
        }
        buffers.bitcode.scratch.clear();
        let mut reader = Reader {
            index: self,
            build: Builder::new(&request.module.types, body, &mut buffers.build, &spell),
            linked: Some((request.module, request.ids)),
            constants,
            scratch: &mut buffers.bitcode.scratch,
            depth: 0,
        };
        reader.build.begin_function(request.signature, request.wanted, span.at());
        reader.build.has_typed_pointers = self.types.has_typed_pointers;
        let mut parameters = SmallVec::<[Operand; 8]>::new();
        for param in &request.signature.params {
            let (local, operand) = (reader.build.add_local(), reader.build.parameter(param.ty)?);
            reader.build.define(local, operand, span.at())?;
            reader.scratch.parameters.push(local);
            parameters.push(operand);
        }
        if request.wanted.facts {
            for (place, promise) in self.attributes.promises(self.body_attributes[place], parameters.len()) {
                if let Some(&parameter) = parameters.get((place as usize).wrapping_sub(1))
                    && let Some(bounds) = promise.sure_bounds(parameter.ty)
                {
                    reader.build.bound_parameter(parameter, bounds);
                }
            }
        }
        reader.scratch.blocks.extend((0..block_count).map(|_| reader.build.add_local()));
        reader.records(stream, record)?;
        reader.build.finish(self, request.type_tags)
    }
}

impl<'s> Reader<'_, 's> {
    /// Reads the rest of the block. `record` is its first instruction.
    fn records(&mut self, mut stream: Stream<'_, 's>, mut record: Record<'s>) -> Result<()> {
        let (mut entry, mut location) = (Entry::Record, 0);
        loop {
            match (entry, record.code) {
                (Entry::Block(block::ATTACHMENTS, span), _) => self.attachments(span)?,
                (Entry::Record, inst::DEBUG_VALUE..=inst::SIMPLE_DEBUG_VALUE) if self.build.wanted.debug_values => {
                    self.debug_record(&record)?
                }
                (Entry::Block(..), _) | (Entry::Record, inst::BLOCK_ADDRESS_USERS..=inst::LAST_DEBUG_RECORD) => {}
                (Entry::End, _) if self.build.is_in_block() || self.block_count() < self.scratch.blocks.len() => {
                    return Err(corrupt(record.at, "a function ends early"));
                }
                (Entry::End, _) => return Ok(()),
                (_, inst::LOCATION | inst::SAME_LOCATION) => {
                    if let Some(&key) = record.fields.first_chunk() {
                        location = *self.scratch.locations.entry(key).or_insert(record.at);
                    }
                    self.build.set_debug(self.build.emitted(), location);
                }
                (_, inst::BUNDLE) => self.bundle(&mut record.fields())?,
                _ => self.statement(&record)?,
            }
            entry = stream.next(&mut record)?;
        }
    }

    /// It comes before its call, which may be the one to begin a block. So its operand is only noted here.
    fn bundle(&mut self, fields: &mut Fields) -> Result<()> {
        let tag = self.index.bundle_tags.get(fields.next()? as usize).map_or(&[][..], Vec::as_slice);
        self.scratch.bundle_error = self.scratch.bundle_error.take().or(check_bundle(tag, fields.at).err());
        if self.build.wanted.facts && tag == b"nonnull" && !fields.rest.is_empty() {
            let pointer = self.reference(fields)?;
            self.scratch.non_null.push(pointer);
        }
        Ok(())
    }

    fn block_count(&self) -> usize {
        self.build.function().block_count()
    }

    fn statement(&mut self, record: &Record) -> Result<()> {
        if !self.build.is_in_block() {
            self.build.begin_block(self.block(self.block_count() as u64, record.at)?, record.at)?;
        }
        self.build.begin_instruction(record.at);
        self.scratch.operands.clear();
        self.scratch.labels.clear();
        let result = self.instruction(record.code, &mut record.fields())?;
        self.scratch.emitted.push(self.build.emitted());
        if result.ty != Ty::VOID {
            let (number, awaited) = (self.next_number(), &mut self.scratch.awaited);
            let awaited = if awaited.is_empty() { None } else { awaited.remove(&number) };
            let local = awaited.unwrap_or_else(|| self.build.add_local());
            self.scratch.results.push(local);
            self.build.define(local, result, record.at)?;
        }
        Ok(())
    }

    fn attachments(&mut self, span: Span<'s>) -> Result<()> {
        let index = self.index;
        let (mut stream, mut record) = (index.enter(block::ATTACHMENTS, span), Record::default());
        while stream.next_record(&mut record)? {
            // Those of the function itself have no instruction's number before their pairs.
            let ([number], pairs) = record.fields.as_rchunks() else { continue };
            let emitted = self.scratch.emitted.get(*number as usize);
            let emitted = emitted.ok_or_else(|| corrupt(record.at, "metadata is attached to no instruction"))?;
            for &[kind, node] in pairs {
                if let Some(&kind) = index.kinds.get(&kind).filter(|&&kind| self.build.wants(kind)) {
                    let node = index.view(record.at)?.handle(node.wrapping_add(1));
                    self.build.attach(emitted.clone(), kind, node, index, record.at)?;
                }
            }
        }
        Ok(())
    }

    /// The number that the next result gets.
    #[inline]
    pub fn next_number(&self) -> u32 {
        (self.first_result() + self.scratch.results.len()) as u32
    }

    #[inline]
    fn first_result(&self) -> usize {
        self.index.value_count() + self.scratch.parameters.len() + self.constants.len()
    }

    /// A parameter, or a result that has been defined.
    #[inline]
    pub(super) fn local(&self, number: u32) -> Option<Local> {
        let result = self.scratch.results.get((number as usize).wrapping_sub(self.first_result()));
        result
            .or_else(|| self.scratch.parameters.get((number as usize).wrapping_sub(self.index.value_count())))
            .copied()
    }

    /// The type of a value that is not still to come.
    #[inline]
    pub fn type_of(&self, number: u32) -> Option<Ty> {
        let symbol = || self.index.symbols.get(number as usize).map(|symbol| Ty::pointer(symbol.space));
        let constant = || self.record_of(number.into()).map(|constant| constant.ty);
        self.local(number).map(|local| self.build.type_of(local)).or_else(constant).or_else(symbol)
    }

    /// Instructions name a value by its distance back.
    #[inline]
    pub fn number(&self, fields: &mut Fields) -> Result<u32> {
        Ok(self.next_number().wrapping_sub(fields.next()? as u32))
    }

    /// A value, followed by its type if it is still to come.
    #[inline]
    pub fn reference(&self, fields: &mut Fields) -> Result<Reference> {
        let number = self.number(fields)?;
        Ok(Reference { number, ty: self.type_of(number).map_or_else(|| self.index.types.next(fields), Ok)? })
    }

    #[inline]
    pub fn resolve(&mut self, Reference { number, ty }: Reference, at: u32) -> Result<Operand> {
        let local = match self.local(number) {
            Some(local) => local,
            None if number >= self.next_number() => {
                *self.scratch.awaited.entry(number).or_insert_with(|| self.build.add_local())
            }
            None => {
                let constant = self.constant(number.into(), at)?;
                return self.build.require_type(constant.ty, ty, at).map(|()| constant);
            }
        };
        self.build.use_local(local, ty, at)
    }

    #[inline]
    pub fn typed_operand(&mut self, fields: &mut Fields) -> Result<Operand> {
        self.resolve(self.reference(fields)?, fields.at)
    }

    #[inline]
    pub fn operand(&mut self, fields: &mut Fields, ty: Ty) -> Result<Operand> {
        self.resolve(Reference { number: self.number(fields)?, ty }, fields.at)
    }

    fn block(&self, number: u64, at: u32) -> Result<Local> {
        self.scratch.blocks.get(number as usize).copied().ok_or_else(|| corrupt(at, "a block is missing"))
    }

    pub fn label(&mut self, fields: &mut Fields) -> Result<Local> {
        self.build.use_label(self.block(fields.next()?, fields.at)?, fields.at)
    }
}
