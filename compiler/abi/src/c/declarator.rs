//! Declarators: the pointers, arrays and parameter lists around a name.

use std::rc::Rc;

use super::attribute::Attributes;
use super::lexer::{Token, TokenKind};
use super::parser::{Declared, Form, Parser, Prototype, Scope};
use super::prelude::BuiltIn;
use super::specifier::{Keyword, Specifiers};
use super::{At, Parsed, fault};
use crate::AddressSpace;
use crate::types::Kind;

/// One step from a type to a type derived from it.
enum Step<'a> {
    Pointer,
    Space(AddressSpace),
    Atomic,
    Array(Option<u64>),
    ParameterArray,
    Function(Prototype<'a>),
}

#[derive(Default)]
struct Declarator<'a> {
    name: Option<Token<'a>>,
    /// From the name outwards, so the last step is the first to apply to the base type.
    steps: Vec<(Step<'a>, usize)>,
    attributes: Attributes,
}

impl<'a> Parser<'a> {
    /// Reads a declarator. Returns its name if it has one, its type, and the attributes of the whole declaration.
    pub(super) fn declarator(
        &mut self,
        specifiers: &Specifiers<'a>,
        in_parameter: bool,
    ) -> Parsed<(Option<Token<'a>>, Declared<'a>, Attributes)> {
        let start = self.peek().offset;
        let mut declarator = Declarator { attributes: specifiers.attributes.clone(), ..Declarator::default() };
        self.steps(&mut declarator, in_parameter)?;
        let Declarator { name, steps, mut attributes } = declarator;
        let mut declared = specifiers.base.clone();
        for (step, offset) in steps.into_iter().rev() {
            declared = self.derive(declared, step, offset)?;
        }
        self.assembly_label(&mut attributes)?;
        self.attributes(&mut attributes)?;
        self.apply_type_attributes(&mut declared, &mut attributes, start)?;
        Ok((name, declared, attributes))
    }

    fn steps(&mut self, declarator: &mut Declarator<'a>, in_parameter: bool) -> Parsed<()> {
        let prefix = self.pointers(&mut declarator.attributes)?;
        if self.at("(") && self.parenthesis_groups(in_parameter) {
            self.parenthesized(|parser| {
                parser.steps(declarator, in_parameter)?;
                parser.attributes(&mut declarator.attributes)
            })?;
        } else if self.keyword(self.peek().text).is_none() {
            declarator.name = self.eat_word();
        }
        loop {
            let offset = self.peek().offset;
            let step = match self.peek().text {
                "[" if self.ahead(1).text == "[" => {
                    self.attributes(&mut declarator.attributes)?;
                    continue;
                }
                "[" if in_parameter => self.skip_group().map(|()| Step::ParameterArray)?,
                "[" => self.array_length()?,
                "(" => Step::Function(self.parenthesized(Self::parameters)?),
                _ => break,
            };
            declarator.steps.push((step, offset));
        }
        declarator.steps.extend(prefix.into_iter().rev());
        Ok(())
    }

    /// The stars before a name, and the qualifiers among them.
    fn pointers(&mut self, attributes: &mut Attributes) -> Parsed<Vec<(Step<'a>, usize)>> {
        let mut steps = Vec::new();
        loop {
            let Token { text, offset, .. } = self.peek();
            self.attributes(attributes)?;
            steps.extend(attributes.space.take().map(|space| (Step::Space(space), offset)));
            if self.peek().offset != offset {
                continue;
            }
            match (text, self.keyword(text)) {
                ("*", _) => steps.push((Step::Pointer, offset)),
                (_, Some(Keyword::Space(space))) => steps.push((Step::Space(space), offset)),
                (_, Some(Keyword::Atomic)) => steps.push((Step::Atomic, offset)),
                (_, Some(Keyword::Inert)) => {}
                _ => return Ok(steps),
            }
            self.advance();
        }
    }

    /// Whether the `(` ahead groups a declarator, as in `int (*)[2]`, or opens parameters, as in `int (int)`.
    fn parenthesis_groups(&self, in_parameter: bool) -> bool {
        let inside = self.ahead(1);
        match self.keyword(inside.text) {
            Some(keyword) => keyword == Keyword::Attribute,
            None if inside.kind == TokenKind::Word => !(in_parameter && self.starts_type(inside)),
            None => matches!(inside.text, "*" | "(" | "["),
        }
    }

    fn array_length(&mut self) -> Parsed<Step<'a>> {
        self.expect("[")?;
        let length = if self.at("]") { None } else { Some(self.nested(Self::count)?) };
        self.expect("]")?;
        Ok(Step::Array(length))
    }

    fn parameters(&mut self) -> Parsed<Prototype<'a>> {
        let unspecified = self.at(")") && !self.is_opencl();
        let mut prototype = Prototype { result: Form::Void, parameters: Vec::new(), variadic: false, unspecified };
        self.prototype_scopes.push(Scope::default());
        let mut more = !self.at(")");
        while more {
            if self.eat("...") {
                prototype.variadic = true;
                break;
            }
            let offset = self.peek().offset;
            let specifiers = self.specifiers()?;
            let (name, declared, _) = self.declarator(&specifiers, true)?;
            more = self.eat(",");
            let form = match declared.form {
                Form::Void if name.is_none() && !more && prototype.parameters.is_empty() => break,
                Form::Object(ty) if self.is_array(ty) => self.derive(declared, Step::Pointer, offset)?.form,
                Form::ParameterArray | Form::Function(_) => self.derive(declared, Step::Pointer, offset)?.form,
                form => form,
            };
            prototype.parameters.push((name.map(|name| name.text), form, offset));
        }
        self.prototype_scopes.pop();
        Ok(prototype)
    }

    fn is_array(&self, ty: crate::Type) -> bool {
        self.types.entry(ty).is_ok_and(|entry| matches!(entry.kind, Kind::Array { .. }))
    }

    fn derive(&mut self, from: Declared<'a>, step: Step<'a>, offset: usize) -> Parsed<Declared<'a>> {
        let form = match step {
            Step::Pointer => {
                let is_data = !matches!(from.form, Form::Function(_));
                let unqualified =
                    if self.is_opencl() && is_data { AddressSpace::Private } else { AddressSpace::Generic };
                return Ok(self.built_in(BuiltIn::Pointer(from.space.unwrap_or(unqualified)), offset)?.into());
            }
            Step::Function(_) if matches!(from.form, Form::Function(_)) => {
                return fault(offset, "a function can't return a function; return a pointer to it");
            }
            Step::Function(prototype) => {
                return Ok(Form::Function(Rc::new(Prototype { result: from.form, ..prototype })).into());
            }
            Step::Space(space) => return Ok(Declared { space: Some(space), ..from }),
            Step::ParameterArray => Form::ParameterArray,
            Step::Atomic => {
                let value = self.complete(&from.form, offset)?;
                Form::Object(self.types.atomic(value).at(offset)?)
            }
            Step::Array(length) => {
                let element = self.complete(&from.form, offset)?;
                let array = match length {
                    Some(length) => self.types.array(element, length),
                    None => self.types.flexible_array(element),
                };
                Form::Object(array.at(offset)?)
            }
        };
        Ok(Declared { form, space: from.space })
    }

    /// `asm("symbol")`, which renames a function.
    fn assembly_label(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        if !(self.eat("asm") || self.eat("__asm") || self.eat("__asm__")) {
            return Ok(());
        }
        self.expect("(")?;
        let mut symbol = String::new();
        while let Token { kind: TokenKind::String, text, offset, .. } = self.peek() {
            if text.contains('\\') {
                return fault(offset, "escapes in a symbol's name are not supported; write the characters themselves");
            }
            symbol += self.advance().text.trim_matches('"');
        }
        attributes.symbol = Some(symbol);
        self.expect(")")
    }
}
