//! Constants, which are kept as records and built anew at each use.

use lowerdeck_ir::{Flags, Ty};
use smallvec::{SmallVec, smallvec};

use super::codes::constant as code;
use super::stream::{self, Fields, Record, Stream, corrupt, signed};
use super::{Index, Reader, Symbol, operators, types};
use crate::build::Operand;
use crate::image::Image;
use crate::refusals::no_intrinsic_address;
use crate::types::{Shape, is_leaf};
use crate::{InlineAsm, Result, limits};

#[derive(Default)]
pub(super) struct Table {
    entries: Vec<(u32, Ty, std::ops::Range<usize>)>,
    fields: Vec<u64>,
}

#[derive(Clone, Copy)]
pub(super) struct Constant<'a> {
    pub code: u32,
    pub ty: Ty,
    pub fields: &'a [u64],
}

impl Table {
    pub fn read(&mut self, mut stream: Stream, types: &types::Table) -> Result<()> {
        let (mut record, mut ty) = (Record::default(), Ty::I32);
        while stream.next_record(&mut record)? {
            if record.code == code::SET_TYPE {
                ty = types.next(&mut record.fields())?;
            } else {
                // A byte type is read as the integer of its width.
                let code =
                    if matches!(record.code, code::BYTE | code::WIDE_BYTE) { code::WIDE_INTEGER } else { record.code };
                self.entries.push((code, ty, self.fields.len()..self.fields.len() + record.fields.len()));
                self.fields.extend(&record.fields);
            }
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.fields.clear();
    }

    #[inline]
    fn get(&self, index: usize) -> Option<Constant<'_>> {
        self.entries.get(index).map(|(code, ty, fields)| Constant {
            code: *code,
            ty: *ty,
            fields: &self.fields[fields.clone()],
        })
    }
}

impl Constant<'_> {
    pub fn is_undefined(self) -> bool {
        matches!(self.code, code::UNDEF | code::POISON)
    }

    /// The words of an integer or a float, lowest first.
    pub fn words(self) -> Option<SmallVec<[u64; 2]>> {
        let element = self.ty.element();
        Some(match (self.code, self.fields) {
            (code::ZERO, _) if element.is_int() => smallvec![0],
            (code::INTEGER | code::WIDE_INTEGER, [_, ..]) if element.is_int() => {
                self.fields.iter().copied().map(signed).collect()
            }
            (code::FLOAT, &[high, low]) if element == Ty::F80 => smallvec![high << 16 | low & 0xffff, high >> 48],
            (code::FLOAT, [_, ..]) if element.is_float() => self.fields.into(),
            _ => return None,
        })
    }

    pub fn asm(self, at: u32) -> Result<Option<InlineAsm>> {
        let mut fields = Fields { rest: self.fields, at };
        match self.code {
            code::ASM => _ = fields.next()?,
            code::FIRST_ASM | code::SECOND_ASM | code::THIRD_ASM => {}
            _ => return Ok(None),
        }
        let has_side_effects = fields.next()? & 1 != 0;
        let mut string = || fields.next().and_then(|len| fields.take(len)).map(stream::text);
        Ok(Some(InlineAsm { text: string()?, constraints: string()?, has_side_effects }))
    }

    /// For a string or an array of numbers: its element type, and its elements.
    fn elements(self, types: &crate::Types, at: u32) -> Result<(Ty, impl Iterator<Item = u64>)> {
        let (element, count) = match types.shape(self.ty) {
            Some(&Shape::Array { element, count }) => (element, count),
            _ => (self.ty.element(), self.ty.lanes().into()),
        };
        let terminator = (self.code == code::C_STRING).then_some(0);
        let fits = !element.is_vector() && (1..=64).contains(&element.bits());
        if !fits || (self.fields.len() + terminator.iter().len()) as u64 != count {
            return Err(corrupt(at, "a constant's data doesn't fit its type"));
        }
        Ok((element, self.fields.iter().copied().chain(terminator)))
    }
}

impl Index<'_> {
    pub(super) fn module_constant(&self, number: u64) -> Option<Constant<'_>> {
        self.constants.get((number as usize).checked_sub(self.symbols.len())?)
    }

    pub(super) fn value_count(&self) -> usize {
        self.symbols.len() + self.constants.len()
    }

    /// The number of the value behind any casts.
    pub(super) fn strip_casts(&self, mut number: u64) -> u64 {
        for _ in 0..limits::NESTING {
            match self.module_constant(number) {
                Some(Constant { code: code::CAST, fields: &[_, _, inner], .. }) => number = inner,
                _ => break,
            }
        }
        number
    }
}

impl<'m> Reader<'m, '_> {
    #[inline]
    pub fn record_of(&self, number: u64) -> Option<Constant<'m>> {
        match (number as usize).checked_sub(self.index.value_count()) {
            None => self.index.module_constant(number),
            Some(own) => self.constants.get(own.checked_sub(self.scratch.parameters.len())?),
        }
    }

    fn descend(&mut self, at: u32) -> Result<()> {
        self.depth += 1;
        if self.depth > limits::NESTING {
            refuse!(at, "constants nest more than {} deep here", limits::NESTING);
        }
        Ok(())
    }

    pub fn global(&mut self, symbol: Symbol, at: u32) -> Operand {
        let id = self.linked.map_or(symbol.index, |(_, ids)| ids[symbol.index as usize]);
        self.build.global(id, Ty::pointer(symbol.space), at)
    }

    pub fn constant(&mut self, number: u64, at: u32) -> Result<Operand> {
        if let Some(&symbol) = self.index.symbols.get(number as usize) {
            return if symbol.is_intrinsic { Err(no_intrinsic_address(at)) } else { Ok(self.global(symbol, at)) };
        }
        let constant = self.record_of(number).ok_or_else(|| corrupt(at, "a constant is missing"))?;
        let ty = constant.ty;
        match constant.code {
            code::ZERO => self.build.zero(ty, at),
            code::UNDEF | code::POISON => self.build.undef(ty, at),
            _ if let Some(mut words) = constant.words() => {
                let scalar = self.build.scalar(ty.element(), &mut words, at)?;
                if ty.is_vector() { self.build.splat(ty, scalar, at) } else { Ok(scalar) }
            }
            _ => {
                // Constants share their parts, so a few records can stand for a huge tree.
                self.build.spend(constant.fields.len())?;
                self.descend(at)?;
                let mark = self.scratch.operands.len();
                let operand = self.compound_constant(constant, mark, at)?;
                self.scratch.operands.truncate(mark);
                self.depth -= 1;
                self.build.require_type(operand.ty, ty, at).map(|()| operand)
            }
        }
    }

    fn compound_constant(&mut self, constant: Constant, mark: usize, at: u32) -> Result<Operand> {
        let ty = constant.ty;
        match (constant.code, constant.fields) {
            (code::COMPOSITE, [first, rest @ ..]) if ty.is_vector() && self.is_splat(*first, rest) => {
                let element = self.constant(*first, at)?;
                return self.build.splat(ty, element, at);
            }
            (code::COMPOSITE, members) => {
                for &member in members {
                    let member = self.constant(member, at)?;
                    self.scratch.operands.push(member);
                }
            }
            (code::STRING | code::C_STRING | code::DATA, _) => {
                let (element, bits) = constant.elements(self.build.types, at)?;
                self.scratch.operands.extend(bits.map(|bits| self.build.small(element, bits, at)));
            }
            _ => return self.expression(constant, mark, at),
        }
        self.build.composite(ty, &self.scratch.operands[mark..], at)
    }

    /// Whether the text form would write these lanes with `splat`.
    fn is_splat(&self, first: u64, rest: &[u64]) -> bool {
        let is_number = |lane: Constant| lane.code == code::ZERO || lane.words().is_some();
        rest.iter().all(|&lane| lane == first) && self.record_of(first).is_some_and(is_number)
    }

    fn constants<const N: usize>(&mut self, numbers: [u64; N], at: u32) -> Result<[Operand; N]> {
        let mut operands = [Operand::VOID; N];
        for (operand, number) in operands.iter_mut().zip(numbers) {
            *operand = self.constant(number, at)?;
        }
        Ok(operands)
    }

    fn expression(&mut self, constant: Constant, mark: usize, at: u32) -> Result<Operand> {
        let (mut fields, none) = (Fields { rest: constant.fields, at }, Flags::empty());
        match (constant.code, constant.fields) {
            (code::BINARY, &[number, left, right, ref flags @ ..]) => {
                let (op, [left, right]) =
                    (operators::binary(number, constant.ty, &fields)?, self.constants([left, right], at)?);
                self.build.binary(op, operators::flags_of(op, flags.first().copied().unwrap_or(0)), left, right)
            }
            (code::NEGATE, &[_, operand]) => {
                self.constant(operand, at).and_then(|operand| self.build.negate(none, operand))
            }
            (code::CAST, &[_, _, operand]) => {
                let (op, operand) = (operators::cast(&mut fields)?, self.constant(operand, at)?);
                self.build.cast(op, none, operand, constant.ty)
            }
            (code::COMPARE, &[_, left, right, ref rest @ ..]) => {
                let [left, right] = self.constants([left, right], at)?;
                self.build.compare(operators::comparison(&mut Fields { rest, at })?.0, none, left, right)
            }
            (code::SELECT, &[condition, yes, no]) => {
                let [condition, yes, no] = self.constants([condition, yes, no], at)?;
                self.build.select(none, condition, yes, no)
            }
            (code::EXTRACT_ELEMENT, &[_, vector, _, index]) => {
                let [vector, index] = self.constants([vector, index], at)?;
                self.build.extract_element(vector, index)
            }
            (code::INSERT_ELEMENT, &[vector, element, _, index]) => {
                let [vector, element, index] = self.constants([vector, element, index], at)?;
                self.build.insert_element(vector, element, index)
            }
            (code::SHUFFLE, &[first, second, mask]) | (code::RESIZING_SHUFFLE, &[_, first, second, mask]) => {
                let [first, second, mask] = self.constants([first, second, mask], at)?;
                self.build.shuffle(first, second, mask)
            }
            (code::DSO_LOCAL | code::NO_CFI, &[_, global]) => self.constant(global, at),
            (
                code::PLAIN_ADDRESS
                | code::INBOUNDS_ADDRESS
                | code::OLD_RANGED_ADDRESS
                | code::RANGED_ADDRESS
                | code::ADDRESS,
                _,
            ) => self.constant_address(constant.code, fields, mark),
            (code::BLOCK_ADDRESS, &[_, _, block]) => self.build.block_address(constant.ty, block as u32, at),
            _ => Err(fields.corrupt("a constant is malformed, or of a kind that no GPU has")),
        }
    }

    fn constant_address(&mut self, code: u32, mut fields: Fields, mark: usize) -> Result<Operand> {
        let source = self.index.types.next(&mut fields)?;
        let flags = operators::address_flags(match code {
            code::PLAIN_ADDRESS | code::INBOUNDS_ADDRESS => (code == code::INBOUNDS_ADDRESS).into(),
            code::OLD_RANGED_ADDRESS => fields.next()? & 1,
            _ => fields.next()?,
        });
        if code == code::RANGED_ADDRESS {
            fields.next().and_then(|bits| fields.skip_range(bits))?;
        }
        let base = self.constant(fields.take(2)?[1], fields.at)?;
        while !fields.rest.is_empty() {
            let index = self.constant(fields.take(2)?[1], fields.at)?;
            self.scratch.operands.push(index);
        }
        self.build.element_address(flags, source, base, &self.scratch.operands[mark..])
    }

    /// Writes a constant of a type at an offset, without ever holding it as a value.
    pub fn initializer(
        &mut self,
        number: u64,
        (ty, offset): (Ty, u64),
        image: &mut Image,
        steps: &mut u64,
        at: u32,
    ) -> Result<()> {
        let types = self.build.types;
        let Some(constant) = self.record_of(number).filter(|_| !is_leaf(ty)) else {
            let operand = self.constant(number, at)?;
            self.build.require_type(operand.ty, ty, at)?;
            return image.leaf(offset, operand, &mut self.build);
        };
        self.build.require_type(constant.ty, ty, at)?;
        *steps += constant.fields.len() as u64;
        if *steps > 2 * limits::INITIALIZER_BYTES {
            refuse!(at, "an initialiser has over {} parts", 2 * limits::INITIALIZER_BYTES);
        }
        match constant.code {
            code::UNDEF | code::POISON | code::ZERO => {}
            code::STRING | code::C_STRING | code::DATA => {
                let (element, bits) = constant.elements(types, at)?;
                for (offset, bits) in (offset..).step_by(types.size(element) as usize).zip(bits) {
                    image.bytes(offset, &(bits & element.mask()).to_le_bytes(), at)?;
                }
            }
            code::COMPOSITE if constant.fields.len() as u64 == types.member_count(ty) => {
                for (member, &number) in (0..).map_while(|index| types.member(ty, index)).zip(constant.fields) {
                    self.initializer(number, (member.ty, offset + member.offset), image, steps, at)?;
                }
            }
            _ => return Err(corrupt(at, "an initialiser doesn't fit its type")),
        }
        Ok(())
    }
}
