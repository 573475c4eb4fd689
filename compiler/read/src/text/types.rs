//! Types, with typed pointers read as opaque ones.

use std::sync::atomic::Ordering::Relaxed;

use lowerdeck_ir::Ty;
use smallvec::SmallVec;

use super::cursor::is_name_byte;
use super::{NamedType, Parser, keywords};
use crate::refusals::{no_foreign_type, no_scalable_vector};
use crate::{Result, Types, limits};

/// The states of a named type before it has a [`Ty`].
pub(super) const UNRESOLVED: u32 = u32::MAX;
const RESOLVING: u32 = u32::MAX - 1;

/// The parameters that follow a result type.
#[derive(Default)]
pub(super) struct FunctionType {
    pub params: SmallVec<[Ty; 8]>,
    pub is_variadic: bool,
}

impl Parser<'_, '_> {
    #[inline]
    pub fn ty(&mut self) -> Result<Ty> {
        // The commonest types, where no suffix can follow.
        let Some(window) = self.rest().first_chunk::<8>() else { return self.any_type() };
        let (ty, len) = match window {
            [b'p', b't', b'r', ..] => (Ty::PTR, 3),
            [b'i', b'3', b'2', ..] => (Ty::I32, 3),
            [b'i', b'6', b'4', ..] => (Ty::I64, 3),
            [b'i', b'1', b'6', ..] => (Ty::I16, 3),
            [b'i', b'8', ..] => (Ty::I8, 2),
            [b'i', b'1', ..] => (Ty::I1, 2),
            [b'f', b'l', b'o', b'a', b't', ..] => (Ty::F32, 5),
            [b'd', b'o', b'u', b'b', b'l', b'e', ..] => (Ty::F64, 6),
            _ => return self.any_type(),
        };
        self.place += match (window[len], window[len + 1]) {
            (b' ', b'%' | b'@' | b'-' | b'[' | b'0'..=b'9' | b'b'..=b'z') => len + 1,
            (b',' | b')' | b'>' | b']', _) => len,
            _ => return self.any_type(),
        };
        Ok(ty)
    }

    #[inline(never)]
    fn any_type(&mut self) -> Result<Ty> {
        let ty = self.base_type()?;
        if !self.is_at_type_suffix() {
            return Ok(ty);
        }
        match (self.at(), self.type_suffixes(ty)?) {
            (at, (_, Some(_))) => refuse!(at, "a function type can't stand here; a pointer to a function can"),
            (_, (ty, None)) => Ok(ty),
        }
    }

    /// A type, or a result type with its parameters.
    #[inline]
    pub fn type_or_function(&mut self) -> Result<(Ty, Option<FunctionType>)> {
        let ty = self.base_type()?;
        if self.is_at_type_suffix() { self.type_suffixes(ty) } else { Ok((ty, None)) }
    }

    #[inline(always)]
    fn base_type(&mut self) -> Result<Ty> {
        let at = self.at();
        match self.peek() {
            // A byte type is read as the integer of its width.
            b'i' | b'b'
                if let (bits, len @ 1..) = self.digits(1)
                    && !is_name_byte(self.ahead(len + 1)) =>
            {
                self.advance(len + 1);
                Types::integer(bits, at)
            }
            b'p' if let Some([space @ b'0'..=b'9', b')', ..]) = self.rest().strip_prefix(b"ptr addrspace(") => {
                self.advance("ptr addrspace(0)".len());
                Ok(Ty::pointer((space - b'0').into()))
            }
            b'p' if self.eat_word("ptr") => Ok(Ty::pointer(self.address_space()?.unwrap_or(0))),
            b'%' | b'{' | b'[' | b'<' => self.nested(Self::compound_type),
            b't' | b'x' if matches!(self.word(), b"target" | b"x86_mmx" | b"x86_amx") => Err(no_foreign_type(at)),
            _ => self.keyword(keywords::simple_type, "a type"),
        }
    }

    /// Counts one more level of types or constants.
    #[inline]
    pub fn descend(&mut self) -> Result<()> {
        self.context.depth += 1;
        if self.context.depth > limits::NESTING {
            refuse!(self.at(), "types and constants nest more than {} deep here", limits::NESTING);
        }
        Ok(())
    }

    #[inline]
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.descend()?;
        let result = read(self);
        self.context.depth -= 1;
        result
    }

    #[inline]
    pub fn address_space(&mut self) -> Result<Option<u32>> {
        if !self.eat_word("addrspace") {
            return Ok(None);
        }
        self.expect(b'(')?;
        let at = self.at();
        // The layout's spaces for allocas, globals and programs are all the generic one.
        let space =
            if self.peek() == b'"' && matches!(self.raw_string()?, b"A" | b"G" | b"P") { 0 } else { self.number()? };
        self.expect(b')')?;
        Types::address_space(space, at).map(Some)
    }

    #[inline(never)]
    fn compound_type(&mut self) -> Result<Ty> {
        let (start, at, types) = (self.place, self.at(), self.context.types);
        if self.context.is_defining_type {
            // Types may hold pointers to each other, so what is only pointed to must not be resolved.
            let mut after = self.context.index.parser(types, start);
            after.place += usize::from(after.peek() == b'%');
            after.skip()?;
            if after.is_at_type_suffix() {
                self.place = after.place;
                return types.opaque();
            }
        }
        match self.peek() {
            b'%' => self.named_type(),
            b'{' => {
                let (spelling, ty) = self.context.recent;
                if !spelling.is_empty() && self.rest().starts_with(spelling) {
                    self.advance(spelling.len());
                    return Ok(ty);
                }
                let ty = self.structure(false)?;
                let spelling = self.bytes[start..self.place].trim_ascii_end();
                if !spelling.contains(&b';') {
                    self.context.recent = (spelling, ty);
                }
                Ok(ty)
            }
            open => {
                self.advance(1);
                let ty =
                    if open == b'<' && self.peek() == b'{' { self.structure(true)? } else { self.sequence(open, at)? };
                self.expect(if open == b'<' { b'>' } else { b']' })?;
                Ok(ty)
            }
        }
    }

    /// The inside of an array type or a vector type.
    fn sequence(&mut self, open: u8, at: u32) -> Result<Ty> {
        if self.is_at_word("vscale") {
            return Err(no_scalable_vector(at));
        }
        let count = match self.digits(0) {
            (count, len @ 1..) if self.ahead(len) == b'x' => {
                self.advance(len);
                count
            }
            _ => self.number()?,
        };
        self.expect_word("x")?;
        let (element, types) = (self.ty()?, self.context.types);
        if open == b'<' { types.vector(count, element, at) } else { types.array(count, element, at) }
    }

    fn structure(&mut self, is_packed: bool) -> Result<Ty> {
        let (at, mut fields) = (self.at(), SmallVec::<[Ty; 16]>::new());
        self.expect(b'{')?;
        while self.list_continues(fields.is_empty(), b'}')? {
            fields.push(self.ty()?);
        }
        self.context.types.structure(&fields, is_packed, at)
    }

    fn named_type(&mut self) -> Result<Ty> {
        let (at, index) = (self.at(), self.context.index);
        let Some(&number) = index.type_names.get(&self.name()?) else {
            refuse!(at, "expected a type, but no type is named {}", index.spell(at));
        };
        self.resolve(&index.named_types[number as usize], at)
    }

    pub fn resolve(&self, named: &NamedType, at: u32) -> Result<Ty> {
        match named.state.load(Relaxed) {
            UNRESOLVED => named.state.store(RESOLVING, Relaxed),
            RESOLVING => refuse!(at, "the type {} contains itself", self.context.index.spell(at)),
            word => return Ok(Ty(word)),
        }
        let mut definition = self.context.index.parser(self.context.types, named.place.start);
        (definition.context.depth, definition.context.is_defining_type) = (self.context.depth, true);
        let known = if definition.eat_word("opaque") { None } else { Some(definition.type_or_function()?) };
        let ty = if let Some((ty, None)) = known { ty } else { self.context.types.opaque()? };
        definition.expect_end(named.place.end)?;
        named.state.store(ty.0, Relaxed);
        Ok(ty)
    }

    /// Checks that all of an item has been read.
    pub fn expect_end(&self, end: usize) -> Result<()> {
        if self.place == end { Ok(()) } else { Err(self.expected("the end of this declaration")) }
    }

    #[inline(always)]
    fn is_at_type_suffix(&self) -> bool {
        matches!(self.peek(), b'*' | b'(') || self.peek() == b'a' && self.is_at_word("addrspace")
    }

    #[inline(never)]
    fn type_suffixes(&mut self, mut ty: Ty) -> Result<(Ty, Option<FunctionType>)> {
        let mut function = None;
        while self.is_at_type_suffix() {
            if self.peek() != b'(' {
                let space = self.address_space()?.unwrap_or(0);
                self.expect(b'*')?;
                (self.context.pointee, ty, function) = (ty, Ty::pointer(space), None);
                self.context.has_typed_pointers = true;
            } else if function.is_some() {
                refuse!(self.at(), "a function can't return a function");
            } else if self.context.is_defining_type {
                self.skip()?;
                function = Some(FunctionType::default());
            } else {
                function = Some(self.nested(Self::parameter_types)?);
            }
        }
        Ok((ty, function))
    }

    fn parameter_types(&mut self) -> Result<FunctionType> {
        let mut function = FunctionType::default();
        self.expect(b'(')?;
        while self.list_continues(function.params.is_empty(), b')')? {
            if self.eat_word("...") {
                function.is_variadic = true;
                self.expect(b')')?;
                break;
            }
            function.params.push(self.ty()?);
        }
        Ok(function)
    }
}
