//! The words before a declarator: the base type, qualifiers, storage class and attributes.

use super::attribute::Attributes;
use super::lexer::{Token, TokenKind};
use super::parser::{Declared, Form, Meaning, Parser};
use super::prelude::BuiltIn;
use super::{At, PREPROCESS, Parsed, fault};
use crate::{AddressSpace, Float, Type};

/// OpenCL aligns its `long long`, and so the widest `_BitInt`s, to this.
const OPENCL_LONG_LONG_ALIGN: u64 = 16;

pub(super) struct Specifiers<'a> {
    pub base: Declared<'a>,
    pub attributes: Attributes,
    pub typedef: bool,
    /// The base is a struct or union without a tag, defined on the spot.
    pub anonymous_record: bool,
}

/// What a reserved word does among specifiers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keyword {
    /// It has no bearing on how a value is passed.
    Inert,
    Typedef,
    Kernel,
    Space(AddressSpace),
    Attribute,
    /// It combines with its like into a scalar type.
    Basic(&'static str),
    BitInt,
    Atomic,
    Typeof,
    Tag,
}

/// The type specifiers read so far.
#[derive(Default)]
struct Base<'a> {
    named: Option<Declared<'a>>,
    words: Vec<&'static str>,
    bit_int: u32,
    atomic: bool,
}

impl<'a> Parser<'a> {
    pub(super) fn keyword(&self, word: &str) -> Option<Keyword> {
        const BASIC: [&str; 13] = [
            "void", "_Bool", "char", "short", "int", "long", "unsigned", "__int128", "float", "double", "_Float16",
            "__fp16", "__bf16",
        ];
        if let Some(basic) = BASIC.iter().find(|basic| **basic == word) {
            return Some(Keyword::Basic(basic));
        }
        Some(match word {
            "const" | "__const" | "__const__" | "volatile" | "__volatile" | "__volatile__" | "restrict"
            | "__restrict" | "__restrict__" | "_Nonnull" | "_Nullable" | "_Null_unspecified" | "extern" | "static"
            | "auto" | "register" | "inline" | "__inline" | "__inline__" | "_Noreturn" | "_Thread_local"
            | "__thread" | "__extension__" => Keyword::Inert,
            "typedef" => Keyword::Typedef,
            "__attribute__" | "__attribute" | "_Alignas" => Keyword::Attribute,
            "signed" | "__signed" | "__signed__" => Keyword::Basic("signed"),
            "_Complex" | "__complex" | "__complex__" => Keyword::Basic("_Complex"),
            "_BitInt" | "_ExtInt" => Keyword::BitInt,
            "_Atomic" => Keyword::Atomic,
            "typeof" | "__typeof" | "__typeof__" => Keyword::Typeof,
            "struct" | "union" | "enum" => Keyword::Tag,
            _ if !self.is_opencl() => return None,
            _ => match word.strip_prefix("__").unwrap_or(word) {
                "kernel" => Keyword::Kernel,
                "read_only" | "write_only" | "read_write" => Keyword::Inert,
                "global" => Keyword::Space(AddressSpace::Global),
                "local" => Keyword::Space(AddressSpace::Local),
                "constant" => Keyword::Space(AddressSpace::Constant),
                "private" => Keyword::Space(AddressSpace::Private),
                _ => return None,
            },
        })
    }

    pub(super) fn starts_type(&self, token: Token) -> bool {
        self.keyword(token.text).is_some()
            || match self.meaning(token.text) {
                Some(meaning) => matches!(meaning, Meaning::Typedef(_)),
                None => self.predefined(token.text).is_some(),
            }
    }

    pub(super) fn specifiers(&mut self) -> Parsed<Specifiers<'a>> {
        let start = self.peek().offset;
        let (mut base, mut attributes) = (Base::default(), Attributes::default());
        let (mut typedef, mut anonymous_record) = (false, false);
        loop {
            self.attributes(&mut attributes)?;
            let token = self.peek();
            let keyword = self.keyword(token.text);
            let has_type = base.named.is_some() || !base.words.is_empty();
            if keyword.is_none() && (has_type || token.kind != TokenKind::Word) {
                break;
            }
            self.advance();
            match keyword {
                Some(Keyword::Inert | Keyword::Attribute) => {}
                Some(Keyword::Typedef) => typedef = true,
                Some(Keyword::Kernel) => attributes.kernel = true,
                Some(Keyword::Space(space)) => attributes.space = Some(space),
                Some(Keyword::Atomic) if !self.at("(") => base.atomic = true,
                Some(Keyword::Basic(word)) if base.named.is_none() => base.words.push(word),
                Some(Keyword::BitInt) if base.named.is_none() => {
                    base.bit_int = self.parenthesized(Self::count)?.try_into().unwrap_or(u32::MAX);
                    base.words.push("_BitInt");
                }
                _ if has_type => return fault(token.offset, "this is a second type; is a `;` missing before it?"),
                Some(Keyword::Tag) => {
                    let declared;
                    (declared, anonymous_record) = self.nested(|parser| parser.tag(token))?;
                    base.named = Some(declared);
                }
                Some(Keyword::Atomic) => (base.named, base.atomic) = (Some(self.parenthesized(Self::type_name)?), true),
                Some(_) => base.named = Some(self.parenthesized(Self::type_operand)?),
                None => base.named = Some(self.typedef_name(token)?),
            }
        }
        let mut base = self.base_type(base, start)?;
        self.apply_type_attributes(&mut base, &mut attributes, start)?;
        Ok(Specifiers { base, attributes, typedef, anonymous_record })
    }

    fn typedef_name(&mut self, Token { text, offset, .. }: Token) -> Parsed<Declared<'a>> {
        match (self.meaning(text), self.predefined(text)) {
            (Some(Meaning::Typedef(declared)), _) => Ok(declared.clone()),
            (Some(_), _) => fault(offset, format!("`{text}` is not a type")),
            (None, Some((scalar, lanes))) => {
                let scalar = self.built_in(scalar, offset)?;
                Ok(lanes.map_or(Ok(scalar), |lanes| self.types.vector(scalar, lanes)).at(offset)?.into())
            }
            (None, None) => {
                let advice = match text.trim_start_matches('_') {
                    "generic" | "pipe" if self.is_opencl() => "only OpenCL C 1.2 is supported".to_owned(),
                    "kernel" | "global" | "local" | "constant" | "half" if !self.is_opencl() => {
                        "it belongs to OpenCL C, and this source is read as C".to_owned()
                    }
                    _ => format!("declare it or, if a macro or a header does, {PREPROCESS}"),
                };
                fault(offset, format!("unknown type `{text}`; {advice}"))
            }
        }
    }

    fn base_type(&mut self, base: Base<'a>, offset: usize) -> Parsed<Declared<'a>> {
        let mut declared = match (base.named, &base.words[..]) {
            (Some(named), _) => named,
            (None, []) => return self.expected("a type"),
            (None, ["void"]) => Form::Void.into(),
            (None, _) => self.basic_type(base.words, base.bit_int, offset)?.into(),
        };
        if base.atomic {
            let value = self.complete(&declared.form, offset)?;
            declared.form = Form::Object(self.types.atomic(value).at(offset)?);
        }
        Ok(declared)
    }

    fn basic_type(&mut self, mut words: Vec<&str>, bit_int: u32, offset: usize) -> Parsed<Type> {
        let written = words.join(" ");
        let mut take = |word| words.iter().position(|&other| other == word).map(|index| words.remove(index)).is_some();
        let (complex, unsigned) = (take("_Complex"), take("unsigned"));
        let has_sign = unsigned || take("signed");
        words.sort_unstable();
        let integer = |bits| BuiltIn::Integer { bits, signed: !unsigned };
        let scalar = match (&words[..], has_sign) {
            (["_BitInt"], _) if !complex => {
                let ty = self.types.bit_int(bit_int, !unsigned).at(offset)?;
                let realigned = self.is_opencl() && bit_int > 64;
                return if realigned { self.types.aligned(ty, OPENCL_LONG_LONG_ALIGN).at(offset) } else { Ok(ty) };
            }
            (["_Bool"], false) => BuiltIn::Bool,
            (["char"], _) => integer(8),
            (["short"] | ["int", "short"], _) => integer(16),
            (["int"], _) | ([], true) => integer(32),
            (["long"] | ["int", "long"], _) => integer(64),
            (["long", "long"] | ["int", "long", "long"], _) => integer(self.long_long_bits()),
            (["__int128"], _) => integer(128),
            (["_Float16" | "__fp16"], false) => BuiltIn::Float(Float::Half),
            (["__bf16"], false) => BuiltIn::Float(Float::BFloat),
            (["float"], false) => BuiltIn::Float(Float::Single),
            (["double", "long"], false) if self.is_opencl() => BuiltIn::Float(Float::Quad),
            (["double"] | ["double", "long"] | [], false) => BuiltIn::Float(Float::Double),
            _ => return fault(offset, format!("`{written:.60}` is not a type")),
        };
        let scalar = self.built_in(scalar, offset)?;
        if complex { self.types.complex(scalar).at(offset) } else { Ok(scalar) }
    }

    pub(super) fn long_long_bits(&self) -> u32 {
        if self.is_opencl() { 128 } else { 64 }
    }

    /// A type without a name to declare, as in a cast.
    pub(super) fn type_name(&mut self) -> Parsed<Declared<'a>> {
        let specifiers = self.specifiers()?;
        match self.declarator(&specifiers, false)? {
            (Some(name), ..) => fault(name.offset, format!("expected `)`, found `{}`", name.text)),
            (None, declared, _) => Ok(declared),
        }
    }
}
