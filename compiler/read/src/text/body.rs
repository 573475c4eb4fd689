//! A function's blocks.

use lowerdeck_ir::Ty;

use super::cursor::{Name, is_name_byte};
use super::locals::Locals;
use super::{Index, Reader};
use crate::build::{Builder, Local, Operand};
use crate::metadata::Attachment;
use crate::program::BodyRequest;
use crate::{Body, BodyReader, Result};

/// Few functions take less text than this for each value.
const BYTES_PER_VALUE: usize = 32;

impl<'s> Index<'s> {
    pub fn read_body(&self, request: &BodyRequest<'_, 's>, buffers: &mut BodyReader, body: &mut Body) -> Result<()> {
        let (entry, types) = (&self.globals[request.index as usize], &request.module.types);
        let spell = |at| self.spell(at);

        buffers.text.operands.clear();
        let mut reader = Reader {
            text: self.parser(types, entry.body.start),
            build: Builder::new(types, body, &mut buffers.build, &spell),
            linked: Some((request.module, request.ids)),
            locals: Locals::new(entry.body.end - entry.header.start, &mut buffers.text.locals),
            scratch: &mut buffers.text,
        };
        reader.build.reserve(entry.body.len() / BYTES_PER_VALUE);
        let at = self.base + entry.name_place as u32;
        reader.build.begin_function(request.signature, request.wanted, at);
        for (param, written) in request.signature.params.iter().zip(&self.parameters[entry.first_parameter as usize..])
        {
            let place = written.name_place;
            reader.text.place = place as usize;
            let (at, name) = if place == 0 { (at, None) } else { (reader.text.at(), Some(reader.text.name()?)) };
            let (local, operand) = (reader.new_local(name, at)?, reader.build.parameter(param.ty)?);
            reader.build.define(local, operand, at)?;
            if let Some(bounds) = written.bounds.filter(|_| request.wanted.facts) {
                reader.build.bound_parameter(operand, bounds);
            }
        }
        reader.text.place = entry.body.start;
        reader.blocks()?;
        reader.build.has_typed_pointers = reader.text.context.has_typed_pointers;
        reader.build.finish(self, request.type_tags)
    }
}

impl<'s> Reader<'_, 's> {
    fn blocks(&mut self) -> Result<()> {
        self.text.expect(b'{')?;
        loop {
            let at = self.text.at();
            let name = self.label_definition()?;
            let label = self.new_local(name, at)?;
            self.build.begin_block(label, at)?;
            while self.build.is_in_block() {
                self.statement()?;
            }
            while self.text.eat_word("uselistorder") {
                self.text.skip_list_item()?;
                self.text.expect(b',')?;
                self.text.skip()?;
            }
            if self.text.peek() == b'}' {
                return Ok(());
            }
        }
    }

    fn label_definition(&mut self) -> Result<Option<Name<'s>>> {
        let start = self.text.place;
        if self.text.peek() == b'"' || is_name_byte(self.text.peek()) {
            let name = self.text.bare_name()?;
            if self.text.eat(b':') {
                return Ok(Some(name));
            }
        }
        self.text.place = start;
        Ok(None)
    }

    #[inline]
    fn statement(&mut self) -> Result<()> {
        let at = self.text.at();
        let named = match self.text.peek() {
            b'%' => {
                let local = self.result_local()?;
                self.text.expect(b'=')?;
                Some(local)
            }
            b'#' if self.text.rest().starts_with(b"#dbg_") => return self.debug_record(),
            _ => None,
        };
        self.build.begin_instruction(at);
        let result = self.instruction()?;
        self.attachments()?;
        let local = match (named, result.ty) {
            (None, Ty::VOID) => return Ok(()),
            (Some(_), Ty::VOID) => refuse!(at, "this instruction has no result to name"),
            (None, _) => self.new_local(None, at)?,
            (Some(local), _) => local,
        };
        self.build.define(local, result, at)
    }

    fn debug_record(&mut self) -> Result<()> {
        let at = self.text.at();
        self.text.place += 1;
        let kind = self.text.word();
        self.text.advance(kind.len());
        if self.text.peek() != b'(' {
            return Err(self.text.expected("`(`"));
        }
        if self.build.wanted.debug_values {
            self.build.begin_debug_record(at);
            self.peek_debug_value(&kind["dbg_".len()..]);
        }
        self.text.skip()
    }

    #[inline]
    fn attachments(&mut self) -> Result<()> {
        let index = self.text.context.index;
        while self.text.eat(b',') {
            let (emitted, at) = (self.build.emitted(), self.text.at());
            match self.text.attachment(index)? {
                (b"dbg", node) => self.build.set_debug(emitted, node),
                (name, node)
                    if let Some(kind) = Attachment::named(name)
                        && self.build.wants(kind) =>
                {
                    self.build.attach(emitted, kind, node, index, at)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// `%name`, as a label.
    #[inline]
    pub fn bare_label(&mut self) -> Result<Local> {
        let at = self.text.at();
        if self.text.peek() != b'%' {
            return Err(self.text.expected("a label"));
        }
        let local = self.local()?;
        self.build.use_label(local, at)
    }

    /// `, label %name`.
    #[inline]
    pub fn next_label(&mut self) -> Result<Local> {
        self.text.expect(b',')?;
        self.text.expect_word("label")?;
        self.bare_label()
    }

    #[cold]
    pub fn no_instruction(&mut self) -> Result<Operand> {
        let (at, error) = (self.text.at(), self.text.expected("an instruction"));
        if self.text.peek() == b'}' || self.label_definition()?.is_some() {
            refuse!(at, "the block before this must end in `br`, `switch`, `ret` or `unreachable`");
        }
        Err(error)
    }
}
