//! Structs, unions and enums.

use super::attribute::Attributes;
use super::lexer::{Token, TokenKind};
use super::parser::{Declared, Form, Meaning, Parser};
use super::prelude::BuiltIn;
use super::value::{Integer, Value};
use super::{At, Parsed, fault};
use crate::{Field, Record, Type};

pub(super) struct Tag<'a> {
    pub keyword: &'a str,
    pub name: &'a str,
    /// None until the type is complete.
    pub ty: Option<Type>,
    has_body: bool,
    /// Those of the declarations so far; the definition inherits them.
    attributes: Attributes,
}

impl<'a> Parser<'a> {
    /// Reads what follows `struct`, `union` or `enum`. Also says whether it is a record without a tag.
    pub(super) fn tag(&mut self, keyword: Token<'a>) -> Parsed<(Declared<'a>, bool)> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let name = self.eat_word();
        let is_enum = keyword.text == "enum";
        let fixed = if is_enum { self.underlying_type()? } else { None };
        let has_body = self.at("{");
        if name.is_none() && !has_body {
            return self.expected("a name or `{`");
        }
        let index = self.find_tag(keyword, name, has_body)?;
        let tag = &mut self.tags[index];
        tag.attributes.merge(attributes);
        tag.ty = tag.ty.or(fixed);
        if has_body {
            let ty = if is_enum { self.enumeration(index, fixed, keyword)? } else { self.record(index, keyword)? };
            self.tags[index].ty = Some(ty);
        }
        Ok((Form::Tag { index, align: None }.into(), name.is_none() && !is_enum))
    }

    fn find_tag(&mut self, keyword: Token<'a>, name: Option<Token<'a>>, has_body: bool) -> Parsed<usize> {
        let (name, offset) = name.map_or(("", keyword.offset), |name| (name.text, name.offset));
        let visible = if has_body { 1 } else { usize::MAX };
        let known = self.scopes().take(visible).find_map(|scope| scope.tags.get(name).copied());
        let index = known.unwrap_or(self.tags.len());
        if known.is_none() {
            self.tags.push(Tag {
                keyword: keyword.text,
                name,
                ty: None,
                has_body: false,
                attributes: Default::default(),
            });
            self.scope().tags.extend((!name.is_empty()).then_some((name, index)));
        }
        let tag = &mut self.tags[index];
        if tag.keyword != keyword.text {
            return fault(offset, format!("`{name}` was declared before as `{} {name}`", tag.keyword));
        }
        if has_body && std::mem::replace(&mut tag.has_body, true) {
            return fault(offset, format!("`{} {name}` is defined twice", tag.keyword));
        }
        Ok(index)
    }

    /// The attributes before a body, with those just after it.
    fn closing_attributes(&mut self, index: usize) -> Parsed<Attributes> {
        let mut attributes = self.tags[index].attributes.clone();
        // `_Alignas` and `[[...]]` here belong to the declaration, not to the type.
        while self.at("__attribute__") || self.at("__attribute") {
            self.gnu_attribute(&mut attributes)?;
        }
        Ok(attributes)
    }

    fn record(&mut self, index: usize, keyword: Token) -> Parsed<Type> {
        let union = keyword.text == "union";
        let pack = self.advance().pack.map(u64::from);
        let mut fields = Vec::new();
        while !self.eat("}") {
            if !self.skip_non_declaration()? {
                self.fields(&mut fields)?;
            }
        }
        for (position, (field, offset)) in fields.iter().enumerate() {
            self.types.check_field(field, union || position + 1 == fields.len()).at(*offset)?;
        }
        let Attributes { packed, align, transparent, .. } = self.closing_attributes(index)?;
        // `typedef struct {...} name;` lends its name to the LLVM type.
        let name = match self.tags[index].name {
            "" if self.depth == 1 && self.peek().kind == TokenKind::Word => self.peek().text,
            name => name,
        };
        let plain = Record::structure(name, fields.into_iter().map(|(field, _)| field));
        self.types.record(Record { union, packed, align, pack, transparent, ..plain }).at(keyword.offset)
    }

    /// Reads one declaration inside a record, and adds each field with its place.
    fn fields(&mut self, fields: &mut Vec<(Field, usize)>) -> Parsed<()> {
        let specifiers = self.specifiers()?;
        if !specifiers.anonymous_record && self.eat(";") {
            return Ok(());
        }
        loop {
            let start = self.peek().offset;
            let (name, mut declared, mut attributes) = self.declarator(&specifiers, false)?;
            let offset = name.map_or(start, |name| name.offset);
            let width = if self.eat(":") { Some(self.count()?) } else { None };
            if name.is_none() && width.is_none() && !specifiers.anonymous_record {
                return self.expected("a field's name");
            }
            self.attributes(&mut attributes)?;
            self.apply_type_attributes(&mut declared, &mut attributes, offset)?;
            let plain = Field::new(name.map_or("", |name| name.text), self.complete(&declared.form, offset)?);
            fields.push((Field { width, packed: attributes.packed, align: attributes.align, ..plain }, offset));
            if !self.eat(",") {
                return if self.at("}") { Ok(()) } else { self.expect(";") };
            }
        }
    }

    /// The `: short` of `enum e : short`, as against the `: 3` of a bit-field.
    fn underlying_type(&mut self) -> Parsed<Option<Type>> {
        if !(self.at(":") && self.starts_type(self.ahead(1))) {
            return Ok(None);
        }
        self.advance();
        let offset = self.peek().offset;
        let base = self.specifiers()?.base;
        let ty = self.complete(&base.form, offset)?;
        self.integer_type(ty, offset)?;
        Ok(Some(ty))
    }

    fn enumeration(&mut self, index: usize, fixed: Option<Type>, Token { offset, .. }: Token) -> Parsed<Type> {
        let fixed_integer = fixed.map(|ty| self.integer_type(ty, offset)).transpose()?;
        let constants = self.enumerators(fixed_integer)?;
        let attributes = self.closing_attributes(index)?;
        let mut ty = match fixed {
            Some(ty) => ty,
            None => {
                let signed = constants.iter().any(|(_, value)| value.is_negative());
                let widths = [8, 16, 32, 64].into_iter().filter(|&bits| attributes.packed || bits >= 32);
                let mut candidates = widths.map(|bits| Integer { bits, signed });
                let Some(integer) = candidates.find(|&ty| constants.iter().all(|(_, value)| value.fits(ty))) else {
                    return fault(offset, "the values of this enum don't fit in 64 bits");
                };
                // If one constant is too large for an `int`, they all take the enum's type.
                if !constants.iter().all(|(_, value)| value.fits(Integer::INT)) {
                    let retyped = constants.iter().map(|&(name, value)| (name, Meaning::Constant(value.to(integer))));
                    self.scope().names.extend(retyped);
                }
                self.built_in(BuiltIn::Integer { bits: integer.bits, signed }, offset)?
            }
        };
        if let Some(mode) = attributes.mode {
            ty = self.apply_mode(ty, mode, offset)?;
        }
        attributes.align.map_or(Ok(ty), |align| self.types.aligned(ty, align)).at(offset)
    }

    fn enumerators(&mut self, fixed: Option<Integer>) -> Parsed<Vec<(&'a str, Value)>> {
        let mut constants: Vec<(&str, Value)> = Vec::new();
        self.expect("{")?;
        while !self.at("}") {
            let Some(name) = self.eat_word() else { return self.expected("an enumerator") };
            self.attributes(&mut Attributes::default())?;
            let value = match constants.last() {
                _ if self.eat("=") => self.constant()?,
                Some((_, previous)) => previous.successor(),
                None => Value::new(0, Integer::INT),
            };
            let value = value.to(fixed.unwrap_or(if value.fits(Integer::INT) { Integer::INT } else { value.ty }));
            self.scope().names.insert(name.text, Meaning::Constant(value));
            constants.push((name.text, value));
            if !self.eat(",") {
                break;
            }
        }
        self.expect("}")?;
        Ok(constants)
    }
}
