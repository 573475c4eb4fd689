//! Variables, signatures and literals, which look the same at every level.

use super::tokens::{self, Tokens};
use crate::error::{Result, invalid, unsupported};
use crate::instruction::Operand;
use crate::program::{Passed, Shape};
use crate::types::{Format, Kind, Type};

pub struct Declaration<'a> {
    pub name: &'a str,
    pub ty: Type,
    pub shape: Shape,
    pub is_register: bool,
}

#[derive(Default)]
pub struct Signature<'a> {
    pub name: &'a str,
    pub results: Vec<Declaration<'a>>,
    pub parameters: Vec<Declaration<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Literal {
    Integer(u64),
    Single(u32),
    Double(f64),
}

impl Literal {
    pub fn bits(self, ty: Type) -> Result<u64> {
        Ok(match (self, ty.kind, ty.bits) {
            (Self::Integer(_), Kind::Float(_), _) => invalid!("an integer stands where a float is needed"),
            (Self::Integer(value), Kind::Predicate, _) => u64::from(value != 0),
            (Self::Integer(value), ..) => value,
            (Self::Single(bits), Kind::Bits | Kind::Float(Format::Single), 32) => bits.into(),
            (Self::Single(bits), Kind::Float(Format::Double), _) => f64::from(f32::from_bits(bits)).to_bits(),
            (Self::Double(value), Kind::Bits | Kind::Float(Format::Double), 64) => value.to_bits(),
            (Self::Double(value), Kind::Float(Format::Single), 32) => (value as f32).to_bits().into(),
            _ => invalid!("a float literal does not fit this type"),
        })
    }
}

pub fn shapes(declarations: &[Declaration]) -> Vec<Passed> {
    declarations.iter().map(|one| Passed { at: Operand::Sink, in_memory: !one.is_register, shape: one.shape }).collect()
}

impl<'a> Tokens<'a> {
    pub fn at_literal(&self) -> bool {
        self.peek().starts_with(|first: char| first == '-' || first.is_ascii_digit())
    }

    pub fn literal(&mut self) -> Result<Literal> {
        let negative = self.eat("-");
        let text = self.take()?;
        let hexadecimal = || u64::from_str_radix(&text[2..], 16).ok();
        let literal = match (text.as_bytes(), tokens::integer(text)) {
            (_, Some(value)) => Some(Literal::Integer(value)),
            ([b'0', b'f' | b'F', ..], _) if text.len() == 10 => hexadecimal().map(|bits| Literal::Single(bits as u32)),
            ([b'0', b'd' | b'D', ..], _) if text.len() == 18 => hexadecimal().map(f64::from_bits).map(Literal::Double),
            _ => text.parse().ok().filter(|_| text.contains('.')).map(Literal::Double),
        };
        Ok(match literal {
            None => invalid!("`{text}` is not a number"),
            Some(literal) if !negative => literal,
            Some(Literal::Integer(value)) => Literal::Integer(value.wrapping_neg()),
            Some(Literal::Single(bits)) => Literal::Single(bits ^ 1 << 31),
            Some(Literal::Double(value)) => Literal::Double(-value),
        })
    }

    /// What follows a state space: alignment, type, name and dimensions.
    pub fn declaration(&mut self, is_register: bool) -> Result<Declaration<'a>> {
        let (mut ty, mut align, mut lanes, mut pointee) = (None, None, 1, false);
        while let Some(word) = self.peek().strip_prefix('.') {
            self.take()?;
            match word {
                "align" if pointee => _ = self.integer()?,
                "align" => align = Some(self.integer()?),
                "attribute" => self.skip_past(")")?,
                "ptr" => pointee = true,
                "global" | "shared" | "const" | "local" if pointee => {}
                "v2" if !is_register => lanes = 2,
                "v4" if !is_register => lanes = 4,
                _ if ty.is_none() && Type::parse(word).is_some() => ty = Type::parse(word),
                _ => unsupported!("`.{word}` in a declaration"),
            }
        }
        let Some(ty) = ty else { invalid!("a declaration has no type") };
        let name = self.name()?;
        let element = u64::from(ty.bits.div_ceil(8)) * lanes;
        let mut size = Some(element);
        while self.eat("[") {
            let count = if self.peek() == "]" { None } else { Some(self.integer()?) };
            size = size.zip(count).map(|(size, count)| size.saturating_mul(count));
            self.expect("]")?;
        }
        let align = align.unwrap_or(element);
        if !align.is_power_of_two() {
            invalid!("the alignment of `{name}` is not a power of two");
        }
        if size.unwrap_or(0).max(align) > 1 << 25 {
            unsupported!("`{name}` is larger than 32 MiB");
        }
        Ok(Declaration { name, ty, shape: Shape { size, align }, is_register })
    }

    pub fn signature(&mut self) -> Result<Signature<'a>> {
        let results = self.formals()?;
        let name = self.name()?;
        Ok(Signature { name, results, parameters: self.formals()? })
    }

    fn formals(&mut self) -> Result<Vec<Declaration<'a>>> {
        let mut formals = Vec::new();
        if self.eat("(") {
            while self.more(")", formals.is_empty())? {
                let is_register = self.eat(".reg");
                if !is_register {
                    self.expect(".param")?;
                }
                formals.push(self.declaration(is_register)?);
            }
        }
        Ok(formals)
    }
}
