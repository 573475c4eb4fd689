//! Integer constant expressions: array lengths, bit-field widths, enumerators and the operands of attributes.

use super::lexer::{Token, TokenKind};
use super::parser::{Declared, Meaning, Parser};
use super::prelude::BuiltIn;
use super::value::{Integer, Value};
use super::{At, PREPROCESS, Parsed, fault};
use crate::types::Kind;
use crate::{Layout, Type};

/// The binary operators, from the loosest to the tightest.
const PRECEDENCE: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

// Below, `live` is false in an operand that C does not evaluate, where dividing by zero is no error.
impl<'a> Parser<'a> {
    pub(super) fn constant(&mut self) -> Parsed<Value> {
        self.conditional(true)
    }

    /// A constant that counts something, and so is not negative.
    pub(super) fn count(&mut self) -> Parsed<u64> {
        let offset = self.peek().offset;
        match self.constant()? {
            value if value.is_negative() => fault(offset, format!("this is {}, and can't be negative", value.number)),
            value => Ok(value.number.try_into().unwrap_or(u64::MAX)),
        }
    }

    fn conditional(&mut self, live: bool) -> Parsed<Value> {
        let condition = self.binary(0, live)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let yes = self.nested(|parser| parser.conditional(live && condition.is_true()))?;
        self.expect(":")?;
        let no = self.nested(|parser| parser.conditional(live && !condition.is_true()))?;
        Ok(if condition.is_true() { yes } else { no }.to(yes.ty.common(no.ty)))
    }

    fn binary(&mut self, loosest: usize, live: bool) -> Parsed<Value> {
        let mut left = self.unary(live)?;
        while let Some(level) = (loosest..PRECEDENCE.len()).find(|&level| PRECEDENCE[level].contains(&self.peek().text))
        {
            let Token { text: operator, offset, .. } = self.advance();
            let decided = operator == if left.is_true() { "||" } else { "&&" };
            let right = self.nested(|parser| parser.binary(level + 1, live && !decided))?;
            let (result, defined) = left.apply(operator, right);
            if live && !defined {
                return fault(offset, format!("`{operator}` by {} is undefined here", right.number));
            }
            left = result;
        }
        Ok(left)
    }

    fn unary(&mut self, live: bool) -> Parsed<Value> {
        let Token { text, offset, .. } = self.peek();
        match text {
            "+" | "-" | "~" | "!" | "__extension__" => {
                self.advance();
                let Value { number, ty } = self.nested(|parser| parser.unary(live))?;
                Ok(match text {
                    "-" => Value::new(number.wrapping_neg(), ty.promoted()),
                    "~" => Value::new(!number, ty.promoted()),
                    "!" => Value::truth(number == 0),
                    _ => Value::new(number, ty.promoted()),
                })
            }
            "sizeof" | "_Alignof" | "__alignof" | "__alignof__" => self.size_or_alignment(),
            "__builtin_offsetof" => {
                self.advance();
                self.parenthesized(Self::offset_of)
            }
            "(" if self.starts_type(self.ahead(1)) && self.ahead(1).text != "__extension__" => {
                let ty = self.cast_type(offset)?;
                let operand = self.nested(|parser| parser.unary(live))?;
                Ok(if ty == Integer::BOOL { Value::truth(operand.is_true()) } else { operand }.to(ty))
            }
            "(" => self.parenthesized(|parser| parser.conditional(live)),
            _ => self.primary(),
        }
    }

    fn cast_type(&mut self, offset: usize) -> Parsed<Integer> {
        let declared = self.parenthesized(Self::type_name)?;
        let ty = self.complete(&declared.form, offset)?;
        self.integer_type(ty, offset)
    }

    fn primary(&mut self) -> Parsed<Value> {
        let Token { kind, text, offset, .. } = self.peek();
        let value = match (kind, self.meaning(text)) {
            (TokenKind::Number, _) => Value::literal(text, self.long_long_bits()),
            (TokenKind::Character, _) => Value::character(&text[1..text.len() - 1]),
            (TokenKind::Word, Some(&Meaning::Constant(value))) => Some(value),
            (TokenKind::Word, Some(_)) => None,
            (TokenKind::Word, None) if matches!(text, "true" | "false") => Some(Value::truth(text == "true")),
            (TokenKind::Word, None) => {
                return fault(offset, format!("unknown constant `{text}`; if it is a macro, {PREPROCESS}"));
            }
            _ => return self.expected("an integer constant"),
        };
        self.advance();
        value.map_or_else(|| fault(offset, format!("`{text:.40}` is not an integer constant of up to 64 bits")), Ok)
    }

    fn size_or_alignment(&mut self) -> Parsed<Value> {
        let Token { text, offset, .. } = self.advance();
        // A variable's alignment depends on its own attributes, which are not kept.
        if text != "sizeof" && !(self.at("(") && self.starts_type(self.ahead(1))) {
            return fault(offset, format!("`{text}` of a value is not supported; name its type"));
        }
        let declared = if self.at("(") { self.parenthesized(Self::type_operand)? } else { self.value_operand(false)? };
        let Layout { size, align, .. } = self.measure(&declared, offset)?;
        Ok(Value::new(if text == "sizeof" { size } else { align }.into(), Integer::SIZE))
    }

    /// What stands in the parentheses of `sizeof` or `typeof`.
    pub(super) fn type_operand(&mut self) -> Parsed<Declared<'a>> {
        if self.starts_type(self.peek()) { self.type_name() } else { self.value_operand(true) }
    }

    /// The type of a variable, a function or a constant expression.
    fn value_operand(&mut self, parenthesized: bool) -> Parsed<Declared<'a>> {
        let Token { text, offset, .. } = self.peek();
        if let Some(Meaning::Entity(declared)) = self.meaning(text).cloned() {
            self.advance();
            return Ok(declared);
        }
        let value =
            self.nested(|parser| if parenthesized { parser.conditional(false) } else { parser.unary(false) })?;
        let Integer { bits, signed } = value.ty;
        let ty = if value.ty == Integer::BOOL { BuiltIn::Bool } else { BuiltIn::Integer { bits, signed } };
        Ok(self.built_in(ty, offset)?.into())
    }

    pub(super) fn measure(&mut self, declared: &Declared, offset: usize) -> Parsed<Layout> {
        let ty = self.complete(&declared.form, offset)?;
        let entry = self.types.entry(ty).at(offset)?;
        if let Kind::Array { length: None, .. } = entry.kind {
            return fault(offset, "this array's length is not written in its declaration; add it there");
        }
        Ok(entry.layout.clone())
    }

    /// The operands of `offsetof`: a record and a path of field names.
    fn offset_of(&mut self) -> Parsed<Value> {
        let start = self.peek().offset;
        let declared = self.type_name()?;
        let mut found = (self.complete(&declared.form, start)?, 0);
        self.expect(",")?;
        loop {
            let Some(name) = self.eat_word() else { return self.expected("a field's name") };
            found = self.find_field(found, name)?;
            if !self.eat(".") {
                return Ok(Value::new(found.1.into(), Integer::SIZE));
            }
        }
    }

    /// The type and offset of a field of a record that lies at an offset. It may be inside an anonymous member.
    fn find_field(&self, record: (Type, u64), name: Token) -> Parsed<(Type, u64)> {
        let mut pending = vec![record];
        while let Some((ty, base)) = pending.pop() {
            for field in self.types.layout(ty).at(name.offset)?.fields.iter().filter(|field| field.width.is_none()) {
                match &field.name {
                    Some(own) if own == name.text => return Ok((field.ty, base + field.offset)),
                    Some(_) => {}
                    None => pending.push((field.ty, base + field.offset)),
                }
            }
        }
        fault(name.offset, format!("there is no field `{}` with an offset in bytes", name.text))
    }

    pub(super) fn integer_type(&self, ty: Type, offset: usize) -> Parsed<Integer> {
        match self.types.entry(ty).at(offset)?.kind {
            Kind::Bool => Ok(Integer::BOOL),
            Kind::Integer { bits, signed } => Ok(Integer { bits, signed }),
            _ => fault(offset, "only an integer type is supported here"),
        }
    }
}
