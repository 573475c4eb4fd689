//! Operands, constants and initialisers.

use std::hash::BuildHasher;

use lowerdeck_ir::Ty;
use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use super::Reader;
use super::cursor::{Cursor, Name, is_name_byte};
use super::find::memchr;
use super::floats;
use super::keywords::{self, Opcode};
use crate::build::Operand;
use crate::image::Image;
use crate::refusals::no_intrinsic_address;
use crate::types::{Shape, is_leaf};
use crate::{Error, Result};

/// A natural number, lowest word first.
type Words = SmallVec<[u64; 4]>;

fn multiply_add(words: &mut Words, factor: u64, addend: u64) {
    let mut carry = addend;
    for word in words.iter_mut() {
        (*word, carry) = word.carrying_mul(factor, carry);
    }
    if carry != 0 {
        words.push(carry);
    }
}

impl<C> Cursor<'_, C> {
    /// An integer of up to 19 digits, in two's complement.
    #[inline(always)]
    fn short_integer(&mut self) -> Option<u64> {
        let sign = usize::from(self.peek() == b'-');
        let (magnitude, len) = self.digits(sign);
        if len == 0 || is_name_byte(self.ahead(sign + len)) {
            return None;
        }
        self.advance(sign + len);
        Some(if sign == 0 { magnitude } else { magnitude.wrapping_neg() })
    }

    /// The bits of a number in its usual spelling, which needs no long arithmetic.
    #[inline(always)]
    fn short_number(&mut self, ty: Ty) -> Option<u64> {
        if ty.word_bits().is_some() {
            return self.short_integer();
        }
        const LEN: usize = "0x".len() + 16;
        let bits = floats::usual(self.rest().get(..LEN)?, ty).filter(|_| !is_name_byte(self.ahead(LEN)))?;
        self.advance(LEN);
        Some(bits)
    }

    /// Any integer literal. As in LLVM, one that is too large for its type wraps.
    pub(super) fn wide_integer(&mut self, ty: Ty) -> Result<Words> {
        let (word, len) = (self.word(), ty.bits().div_ceil(64) as usize);
        let (digits, radix): (&[u8], _) = match word {
            b"true" if ty == Ty::I1 => (b"1", 10),
            b"false" if ty == Ty::I1 => (b"0", 10),
            [b'u' | b's', b'0', b'x', digits @ ..] => (digits, 16),
            [b'-', digits @ ..] | digits => (digits, 10),
        };
        if digits.is_empty() || !digits.iter().all(|&digit| char::from(digit).is_digit(radix)) {
            return Err(self.expected(&format!("a value of type `{ty}`")));
        }
        let mut words = Words::new();
        for chunk in digits.chunks(15) {
            let digit = |&digit: &u8| u64::from(char::from(digit).to_digit(radix).unwrap_or(0));
            let value = chunk.iter().map(digit).fold(0, |high, digit| high * u64::from(radix) + digit);
            multiply_add(&mut words, u64::from(radix).pow(chunk.len() as u32), value);
            words.truncate(len);
        }
        if word[0] == b'-' {
            words.resize(len, 0);
            words.iter_mut().fold(false, |borrow, word| {
                let difference = 0_u64.borrowing_sub(*word, borrow);
                *word = difference.0;
                difference.1
            });
        } else if word[0] == b's'
            && let Some(top) = words.last_mut()
        {
            // The highest bit that is set counts as the sign.
            *top |= !(u64::MAX.checked_shr(top.leading_zeros()).unwrap_or(u64::MAX));
            words.resize(len, u64::MAX);
        }
        self.advance(word.len());
        Ok(words)
    }

    /// Eats a label. An initialiser is read before the function is, so the name is all that a number can come from.
    /// It is small enough for the differences of addresses to fit an `i32`.
    pub(super) fn block_number(&mut self) -> Result<u32> {
        const UNUSED_BITS: u32 = 34;
        if self.peek() != b'%' {
            return Err(self.expected("a label"));
        }
        Ok(match self.name()? {
            Name::Number(number) => number % (1 << (u64::BITS - UNUSED_BITS)),
            Name::Text(text) => (FxBuildHasher.hash_one(text) >> UNUSED_BITS) as u32,
        })
    }

    pub(super) fn float(&mut self, ty: Ty) -> Result<Words> {
        let rest = self.rest();
        let mut len = rest.iter().position(|&byte| !is_name_byte(byte) && byte != b'+').unwrap_or(rest.len());
        if rest[..len].ends_with(b"nan") && self.ahead(len) == b'(' {
            len = memchr(b')', rest).map_or(len, |close| close + 1);
        }
        let Some(bits) = str::from_utf8(&rest[..len]).ok().and_then(|text| floats::parse(text, ty)) else {
            return Err(self.expected(&format!("a value of type `{ty}`")));
        };
        self.advance(len);
        Ok(smallvec![bits as u64, (bits >> 64) as u64])
    }

    /// The bracket that opens a constant of type `ty`, which is eaten. Returns the one that closes its list.
    fn open_composite(&mut self, shape: Option<&Shape>) -> Option<u8> {
        match shape {
            Some(Shape::Array { .. }) => self.eat(b'[').then_some(b']'),
            Some(&Shape::Struct { is_packed, .. }) => {
                ((!is_packed || self.eat(b'<')) && self.eat(b'{')).then_some(b'}')
            }
            _ => self.eat(b'<').then_some(b'>'),
        }
    }

    fn close_composite(&mut self, shape: Option<&Shape>) -> Result<()> {
        if let Some(Shape::Struct { is_packed: true, .. }) = shape { self.expect(b'>') } else { Ok(()) }
    }
}

impl<'s> Reader<'_, 's> {
    #[inline]
    pub fn typed_operand(&mut self) -> Result<Operand> {
        let ty = self.text.ty()?;
        self.operand(ty)
    }

    /// A comma, and a type and a value.
    #[inline]
    pub fn next_operand(&mut self) -> Result<Operand> {
        self.text.expect(b',')?;
        self.typed_operand()
    }

    #[inline]
    pub fn operand(&mut self, ty: Ty) -> Result<Operand> {
        let at = self.text.at();
        // Within a constant, and outside any function, the depth is above zero.
        if self.text.peek() == b'%' && self.text.context.depth == 0 {
            let local = self.local()?;
            return self.build.use_local(local, ty, at);
        }
        self.constant(ty)
    }

    #[inline(never)]
    fn constant(&mut self, ty: Ty) -> Result<Operand> {
        let at = self.text.at();
        if let Some(bits) = self.text.short_number(ty) {
            return Ok(self.build.small(ty, bits, at));
        }
        self.other_constant(ty)
    }

    #[inline(never)]
    fn other_constant(&mut self, ty: Ty) -> Result<Operand> {
        let at = self.text.at();
        if self.text.peek() == b'@' {
            return self.global(ty);
        }
        let word = if self.text.peek().is_ascii_lowercase() { self.text.word() } else { &[] };
        match word {
            b"undef" | b"poison" => {
                self.text.advance(word.len());
                self.build.undef(ty, at)
            }
            b"zeroinitializer" | b"null" | b"none"
                if word[0] == b'z' || if word == b"null" { ty.is_pointer() } else { ty == Ty::TOKEN } =>
            {
                self.text.advance(word.len());
                self.build.zero(ty, at)
            }
            b"dso_local_equivalent" | b"no_cfi" => {
                self.text.advance(word.len());
                self.global(ty)
            }
            b"blockaddress" => {
                self.text.advance(word.len());
                self.text.expect(b'(')?;
                self.global(Ty::VOID)?;
                self.text.expect(b',')?;
                let number = self.text.block_number()?;
                self.text.expect(b')')?;
                self.build.block_address(ty, number, at)
            }
            b"ptrauth" => refuse!(at, "a GPU has no keys to sign pointers with"),
            _ if (ty.is_int() || ty.is_float()) && keywords::opcode(word).is_none() => {
                let mut words = if ty.is_int() { self.text.wide_integer(ty)? } else { self.text.float(ty)? };
                self.build.scalar(ty, &mut words, at)
            }
            _ => {
                self.text.descend()?;
                let operand = self.compound_constant(ty, word)?;
                self.text.context.depth -= 1;
                Ok(operand.written_at(at))
            }
        }
    }

    /// `ty` is `void` where the global is written without one.
    fn global(&mut self, ty: Ty) -> Result<Operand> {
        let (at, index) = (self.text.at(), self.text.context.index);
        if self.text.peek() != b'@' {
            return Err(self.text.expected("a global"));
        }
        let Some(&own) = index.global_names.get(&self.text.name()?) else {
            refuse!(at, "{} is not declared", index.spell(at));
        };
        let entry = &index.globals[own as usize];
        if ty != Ty::VOID && entry.is_intrinsic() {
            return Err(no_intrinsic_address(at));
        }
        let pointer = Ty::pointer(entry.space);
        if ty != pointer && ty != Ty::VOID {
            refuse!(
                at,
                "{} has type `{pointer}`, but `{}` is expected here",
                index.spell(at),
                self.build.types.display(ty)
            );
        }
        Ok(self.build.global(self.linked.map_or(own, |(_, ids)| ids[own as usize]), pointer, at))
    }

    /// A callee or an aliasee, which has no type before it. A global has its own.
    pub fn untyped_address(&mut self, space: u32) -> Result<Operand> {
        match keywords::opcode(if self.text.peek().is_ascii_lowercase() { self.text.word() } else { &[] }) {
            None if self.text.peek() == b'@' => self.global(Ty::VOID),
            Some(Opcode::Operator(_)) => {
                self.text.descend()?;
                let operand = self.expression()?;
                self.text.context.depth -= 1;
                Ok(operand)
            }
            _ => self.operand(Ty::pointer(space)),
        }
    }

    fn expression(&mut self) -> Result<Operand> {
        let operator =
            |word: &[u8]| if let Some(Opcode::Operator(it)) = keywords::opcode(word) { Some(it) } else { None };
        let operator = self.text.keyword(operator, "a constant")?;
        self.operator::<true>(operator)
    }

    fn compound_constant(&mut self, ty: Ty, word: &[u8]) -> Result<Operand> {
        let (at, mark, shape) = (self.text.at(), self.scratch.operands.len(), self.build.types.shape(ty));
        if let Some(Opcode::Operator(_)) = keywords::opcode(word) {
            let operand = self.expression()?;
            self.build.require_type(operand.ty, ty, at)?;
            return Ok(operand);
        }
        if self.text.eat_word("splat") {
            self.text.expect(b'(')?;
            let element = self.typed_operand()?;
            self.text.expect(b')')?;
            return self.build.splat(ty, element, at);
        }
        if let Some(bytes) = self.byte_string(ty)? {
            self.build.types.require_value(ty, at)?;
            self.scratch.operands.extend(bytes.iter().map(|&byte| self.build.small(Ty::I8, byte.into(), at)));
        } else {
            let Some(close) = self.text.open_composite(shape).filter(|_| shape.is_some() || ty.is_vector()) else {
                return Err(self.no_value(ty, at));
            };
            while self.text.list_continues(self.scratch.operands.len() == mark, close)? {
                let member = self.typed_operand()?;
                self.scratch.operands.push(member);
            }
            self.text.close_composite(shape)?;
        }
        let operand = self.build.composite(ty, &self.scratch.operands[mark..], at);
        self.scratch.operands.truncate(mark);
        operand
    }

    #[cold]
    fn no_value(&self, ty: Ty, at: u32) -> Error {
        let (ty, found) = (self.build.types.display(ty), self.text.context.index.spell(at));
        Error::formatted(at, format_args!("expected a value of type `{ty}`, found {found}"))
    }

    /// `c"..."`, if it is here.
    fn byte_string(&mut self, ty: Ty) -> Result<Option<std::borrow::Cow<'s, [u8]>>> {
        let at = self.text.at();
        if !self.text.eat_word("c") {
            return Ok(None);
        }
        let bytes = self.text.string()?;
        self.build.require_type(self.build.types.array(bytes.len() as u64, Ty::I8, at)?, ty, at)?;
        Ok(Some(bytes))
    }

    /// Writes a constant at `offset`, without ever holding it as a value.
    pub fn initializer(&mut self, ty: Ty, offset: u64, image: &mut Image) -> Result<()> {
        let (at, types) = (self.text.at(), self.build.types);
        if let Some(bits) = self.text.short_number(ty) {
            return image.bytes(offset, &(bits & ty.mask()).to_le_bytes(), at);
        }
        if ["zeroinitializer", "undef", "poison"].iter().any(|word| self.text.eat_word(word)) {
            return Ok(());
        }
        if is_leaf(ty) {
            let operand = self.operand(ty)?;
            return image.leaf(offset, operand, &mut self.build);
        }
        if let Some(bytes) = self.byte_string(ty)? {
            return image.bytes(offset, &bytes, at);
        }
        let (shape, count) = (types.shape(ty), types.member_count(ty));
        let close = self.text.open_composite(shape).ok_or_else(|| self.no_value(ty, at))?;
        let mut index = 0;
        while self.text.list_continues(index == 0, close)? {
            let at = self.text.at();
            let Some(member) = types.member(ty, index) else {
                refuse!(at, "`{}` has only {count} members", types.display(ty));
            };
            self.build.require_type(self.text.ty()?, member.ty, at)?;
            self.initializer(member.ty, offset + member.offset, image)?;
            index += 1;
        }
        if index < count {
            refuse!(at, "`{}` has {count} members, but this constant has {index}", types.display(ty));
        }
        self.text.close_composite(shape)
    }
}
