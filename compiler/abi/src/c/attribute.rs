//! Attributes. Those that bear on layout or passing are honoured or refused; the rest are skipped.

use super::lexer::Token;
use super::parser::{Declared, Form, Parser};
use super::prelude::BuiltIn;
use super::{At, Parsed, fault};
use crate::types::{Kind, checked_align};
use crate::{AddressSpace, Float, Type};

/// What `aligned` means without a number.
const DEFAULT_ALIGN: u64 = 16;

#[derive(Clone, Default)]
pub(super) struct Attributes {
    pub packed: bool,
    pub align: Option<u64>,
    pub transparent: bool,
    pub kernel: bool,
    /// Where `overloadable` stands. It is refused only on a function that is kept.
    pub overloadable: Option<usize>,
    pub symbol: Option<String>,
    // These three change a type, and are used up by `apply_type_attributes`.
    pub space: Option<AddressSpace>,
    pub mode: Option<BuiltIn>,
    vector: Option<Vector>,
}

#[derive(Clone, Copy)]
enum Vector {
    Lanes(u64),
    Bytes(u64),
}

impl Attributes {
    /// Adds the attributes of a later declaration of the same thing.
    pub fn merge(&mut self, later: Attributes) {
        self.packed |= later.packed;
        self.align = self.align.max(later.align);
        self.transparent |= later.transparent;
        self.kernel |= later.kernel;
        self.overloadable = self.overloadable.or(later.overloadable);
        self.symbol = later.symbol.or(self.symbol.take());
        self.mode = later.mode.or(self.mode);
    }
}

fn without_underscores(name: &str) -> &str {
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
}

impl<'a> Parser<'a> {
    /// Reads any number of `__attribute__((...))`, `[[...]]` and `_Alignas(...)`.
    pub(super) fn attributes(&mut self, into: &mut Attributes) -> Parsed<()> {
        loop {
            if self.at("__attribute__") || self.at("__attribute") {
                self.gnu_attribute(into)?;
            } else if self.at("[") && self.ahead(1).text == "[" {
                self.next += 2;
                self.nested(|parser| parser.attribute_list(into, true))?;
                self.expect("]")?;
                self.expect("]")?;
            } else if self.eat("_Alignas") {
                into.align = into.align.max(self.parenthesized(Self::alignas_operand)?);
            } else {
                return Ok(());
            }
        }
    }

    /// Reads one `__attribute__((...))`.
    pub(super) fn gnu_attribute(&mut self, into: &mut Attributes) -> Parsed<()> {
        self.advance();
        self.parenthesized(|parser| parser.parenthesized(|parser| parser.attribute_list(into, false)))
    }

    fn alignas_operand(&mut self) -> Parsed<Option<u64>> {
        let offset = self.peek().offset;
        if self.starts_type(self.peek()) {
            let declared = self.type_name()?;
            return Ok(Some(self.measure(&declared, offset)?.align));
        }
        Some(self.count()?).filter(|&bytes| bytes != 0).map(checked_align).transpose().at(offset)
    }

    /// Between double brackets, only attributes of the `gnu` and `clang` namespaces have any effect on passing.
    fn attribute_list(&mut self, into: &mut Attributes, bracketed: bool) -> Parsed<()> {
        loop {
            let mut name = self.eat_word();
            let mut counts = !bracketed;
            if bracketed && self.eat("::") {
                counts =
                    name.is_some_and(|space| matches!(without_underscores(space.text), "gnu" | "clang" | "_Clang"));
                name = self.eat_word();
            }
            if let Some(name) = name.filter(|_| counts) {
                self.attribute(name, into)?;
            }
            if self.at("(") {
                self.skip_group()?;
            }
            if !self.eat(",") {
                return Ok(());
            }
        }
    }

    fn attribute(&mut self, Token { text, offset, .. }: Token, into: &mut Attributes) -> Parsed<()> {
        match without_underscores(text) {
            "packed" => into.packed = true,
            "aligned" => {
                let has_number = self.at("(") && self.ahead(1).text != ")";
                let bytes = if has_number { self.parenthesized(Self::count)? } else { DEFAULT_ALIGN };
                into.align = into.align.max(Some(checked_align(bytes).at(offset)?));
            }
            "transparent_union" => into.transparent = true,
            "ext_vector_type" => into.vector = Some(Vector::Lanes(self.parenthesized(Self::count)?)),
            "vector_size" => into.vector = Some(Vector::Bytes(self.parenthesized(Self::count)?)),
            "mode" => into.mode = Some(self.parenthesized(Self::mode)?),
            "address_space" => {
                let number = self.parenthesized(Self::count)?;
                into.space = Some(AddressSpace::Numbered(number.try_into().unwrap_or(u32::MAX)));
            }
            "opencl_generic" => into.space = Some(AddressSpace::Generic),
            "opencl_global" | "opencl_global_device" | "opencl_global_host" => into.space = Some(AddressSpace::Global),
            "opencl_local" => into.space = Some(AddressSpace::Local),
            "opencl_constant" => into.space = Some(AddressSpace::Constant),
            "opencl_private" => into.space = Some(AddressSpace::Private),
            "device_kernel" | "amdgpu_kernel" | "nvptx_kernel" => into.kernel = true,
            "overloadable" => into.overloadable = Some(offset),
            name @ ("ms_struct"
            | "matrix_type"
            | "neon_vector_type"
            | "neon_polyvector_type"
            | "pass_object_size"
            | "pass_dynamic_object_size") => {
                return fault(
                    offset,
                    format!("`{name}` changes how values are passed and is not supported; remove it"),
                );
            }
            _ => {}
        }
        Ok(())
    }

    /// The operand of `mode`. An integer's sign is a placeholder: it comes from the type that the mode resizes.
    fn mode(&mut self) -> Parsed<BuiltIn> {
        let integer = |bits| BuiltIn::Integer { bits, signed: true };
        let mode = match without_underscores(self.peek().text) {
            "QI" | "byte" => integer(8),
            "HI" => integer(16),
            "SI" => integer(32),
            "DI" | "word" | "pointer" | "unwind_word" => integer(64),
            "TI" => integer(128),
            "HF" => BuiltIn::Float(Float::Half),
            "SF" => BuiltIn::Float(Float::Single),
            "DF" => BuiltIn::Float(Float::Double),
            _ => return self.expected("one of the modes QI, HI, SI, DI, TI, HF, SF, DF, byte, word and pointer"),
        };
        self.advance();
        Ok(mode)
    }

    pub(super) fn apply_mode(&mut self, ty: Type, mode: BuiltIn, offset: usize) -> Parsed<Type> {
        match (self.types.entry(ty).at(offset)?.kind, mode) {
            (Kind::Integer { signed, .. }, BuiltIn::Integer { bits, .. }) => {
                self.built_in(BuiltIn::Integer { bits, signed }, offset)
            }
            (Kind::Float(_), BuiltIn::Float(_)) => self.built_in(mode, offset),
            _ => fault(offset, "`mode` can only resize an integer or a float"),
        }
    }

    pub(super) fn apply_type_attributes(
        &mut self,
        declared: &mut Declared<'a>,
        attributes: &mut Attributes,
        offset: usize,
    ) -> Parsed<()> {
        declared.space = attributes.space.take().or(declared.space);
        if let Some(mode) = attributes.mode.take() {
            let ty = self.complete(&declared.form, offset)?;
            declared.form = Form::Object(self.apply_mode(ty, mode, offset)?);
        }
        if let Some(vector) = attributes.vector.take() {
            let lane = self.complete(&declared.form, offset)?;
            let size = self.types.layout(lane).at(offset)?.size.max(1);
            let lanes = match vector {
                Vector::Lanes(lanes) => lanes,
                Vector::Bytes(bytes) if bytes.is_multiple_of(size) => bytes / size,
                Vector::Bytes(_) => return fault(offset, format!("`vector_size` must be a multiple of {size} here")),
            };
            declared.form = Form::Object(self.types.vector(lane, lanes).at(offset)?);
        }
        Ok(())
    }

    /// On a typedef, `aligned` sets the alignment of the new name, but `transparent_union` marks the union itself.
    pub(super) fn apply_typedef_attributes(
        &mut self,
        declared: &mut Declared<'a>,
        attributes: &Attributes,
        offset: usize,
    ) -> Parsed<()> {
        let defined = match declared.form {
            Form::Object(ty) => Some(ty),
            Form::Tag { index, .. } => self.tags[index].ty,
            _ => None,
        };
        if let Some(ty) = defined.filter(|_| attributes.transparent) {
            self.types.make_transparent(ty).at(offset)?;
        }
        match (&mut declared.form, attributes.align) {
            (Form::Object(ty), Some(align)) => *ty = self.types.aligned(*ty, align).at(offset)?,
            (Form::Tag { align, .. }, Some(given)) => *align = Some(given),
            _ => {}
        }
        Ok(())
    }
}
