//! Renders initialisers as the bytes and relocations that they are in memory.

use lowerdeck_ir::{Function, Op, Traits, Ty, Value};

use crate::build::{Builder, Operand};
use crate::{Address, Initializer, Relocation, Result, Types, limits};

/// An initialiser that is being written, from low offsets to high.
#[derive(Default)]
pub(crate) struct Image(Initializer);

impl Image {
    pub fn finish(self, is_undefined: bool) -> Initializer {
        Initializer { is_undefined, ..self.0 }
    }

    fn require_room(end: u64, at: u32) -> Result<()> {
        if end > limits::INITIALIZER_BYTES {
            refuse!(at, "an initialiser must be zero after its first {} bytes", limits::INITIALIZER_BYTES);
        }
        Ok(())
    }

    /// Adds bits to those that are there.
    #[inline]
    pub fn bytes(&mut self, offset: u64, bytes: &[u8], at: u32) -> Result<()> {
        let Some(last) = bytes.iter().rposition(|&byte| byte != 0) else { return Ok(()) };
        let end = offset + last as u64 + 1;
        Self::require_room(end, at)?;
        if self.0.bytes.len() as u64 == offset {
            self.0.bytes.extend_from_slice(&bytes[..=last]);
            return Ok(());
        }
        self.0.bytes.resize(self.0.bytes.len().max(end as usize), 0);
        self.0.bytes[offset as usize..].iter_mut().zip(bytes).for_each(|(old, new)| *old |= new);
        Ok(())
    }

    /// Writes a scalar or a vector that `builder` has built, and clears the builder.
    pub fn leaf(&mut self, offset: u64, operand: Operand, builder: &mut Builder) -> Result<()> {
        let folder = Folder { function: builder.function(), types: builder.types, at: operand.at };
        let stride = u64::from(builder.types.bits(operand.ty.element()));
        for lane in 0..operand.ty.lanes() {
            let (bit, value) = (u64::from(lane) * stride, folder.lane(operand.value(), lane));
            let (offset, shift) = (offset + bit / 8, bit % 8);
            match folder.function[value].op {
                Op::UNDEF => {}
                Op::WIDE_CONSTANT => self.words(offset, shift, folder.function.wide(value), operand.at)?,
                _ => match folder.fold(value, lane, 0)? {
                    Datum::Bits(bits) => self.words(offset, shift, &[bits as u64, (bits >> 64) as u64], operand.at)?,
                    Datum::Address { bits, .. } if bits % 8 != 0 || shift != 0 => return folder.refuse(),
                    Datum::Address { address, bits } => {
                        Self::require_room(offset + u64::from(bits / 8), operand.at)?;
                        self.0.relocations.push(Relocation { offset, size: (bits / 8) as u8, address });
                    }
                },
            }
        }
        builder.clear();
        Ok(())
    }

    fn words(&mut self, offset: u64, shift: u64, words: &[u64], at: u32) -> Result<()> {
        let mut places = (offset..).step_by(8).zip(words);
        places.try_for_each(|(offset, &word)| self.bytes(offset, &(u128::from(word) << shift).to_le_bytes(), at))
    }
}

/// What an alias stands for. Clears the builder.
pub(crate) fn address_of(operand: Operand, builder: &mut Builder) -> Result<Address> {
    let folder = Folder { function: builder.function(), types: builder.types, at: operand.at };
    if operand.ty.is_pointer()
        && let Datum::Address { address, .. } = folder.fold(operand.value(), 0, 0)?
    {
        builder.clear();
        return Ok(address);
    }
    refuse!(operand.at, "an alias must stand for the address of a function or a variable")
}

#[derive(Clone, Copy)]
enum Datum {
    Bits(u128),
    /// The low `bits` of an address, and zeros above them.
    Address {
        address: Address,
        bits: u32,
    },
}

/// Evaluates the instructions that a constant expression became.
struct Folder<'a> {
    function: &'a Function,
    types: &'a Types,
    at: u32,
}

impl Folder<'_> {
    fn refuse<T>(&self) -> Result<T> {
        refuse!(self.at, "an initialiser must be a number, or an address plus a number")
    }

    /// The value that gives this lane: a scalar, if the vector is made of scalars.
    fn lane(&self, value: Value, lane: u32) -> Value {
        match self.function[value].op {
            Op::VECTOR_CONSTANT | Op::BUILD => self.function.arg(value, lane as usize),
            _ => value,
        }
    }

    fn fold(&self, value: Value, lane: u32, depth: u32) -> Result<Datum> {
        let value = self.lane(value, lane);
        let inst = &self.function[value];
        let width = self.types.bits(inst.ty.element());
        if depth > 4 * limits::NESTING || width > u128::BITS {
            return self.refuse();
        }
        let arg = |n| self.fold(self.function.arg(value, n), lane, depth + 1);
        let source = self.function.args(value).first().map_or(inst.ty, |&first| self.function[first].ty);
        let datum = match inst.op {
            Op::UNDEF => Datum::Bits(0),
            Op::CONSTANT => Datum::Bits(inst.bits().into()),
            Op::WIDE_CONSTANT => {
                Datum::Bits(self.function.wide(value).iter().rfold(0, |high, &word| high << 64 | u128::from(word)))
            }
            Op::GLOBAL => {
                let space = inst.ty.space().unwrap_or(0);
                Datum::Address { address: Address { global: inst.global(), addend: 0, space }, bits: width }
            }
            Op::PTRTOINT | Op::INTTOPTR | Op::TRUNC | Op::ZEXT => arg(0)?,
            Op::BITCAST if source.lanes() == inst.ty.lanes() => arg(0)?,
            Op::BITCAST => self.regroup(self.function.arg(value, 0), lane * width, width, depth)?,
            Op::SEXT | Op::ADDRSPACECAST => self.convert(inst.op, arg(0)?, source.element(), inst.ty.element())?,
            op if op == Op::PTRADD || op.is(Traits::INTEGER_BINARY) => self.combine(op, arg(0)?, arg(1)?, width)?,
            _ => return self.refuse(),
        };
        Ok(match datum {
            Datum::Bits(bits) => Datum::Bits(bits & u128::MAX >> (u128::BITS - width)),
            Datum::Address { address, bits } => Datum::Address { address, bits: bits.min(width) },
        })
    }

    /// `width` bits of a value from bit `start`, whatever its own lanes are.
    fn regroup(&self, value: Value, start: u32, width: u32, depth: u32) -> Result<Datum> {
        // Nested regrouping would multiply the work, so each level costs much of the allowed depth.
        let (stride, depth) = (self.function[value].ty.element().bits(), depth + 2 * limits::NESTING);
        let mut result = 0;
        for lane in start / stride..(start + width).div_ceil(stride) {
            let Datum::Bits(bits) = self.fold(value, lane, depth)? else { return self.refuse() };
            result |= bits >> start.saturating_sub(lane * stride) << (lane * stride).saturating_sub(start);
        }
        Ok(Datum::Bits(result))
    }

    fn convert(&self, op: Op, datum: Datum, from: Ty, to: Ty) -> Result<Datum> {
        match (datum, to.space()) {
            (Datum::Bits(bits), _) if op == Op::SEXT => Ok(Datum::Bits(signed(bits, from.bits()) as u128)),
            (Datum::Bits(0), _) => Ok(datum),
            (Datum::Address { address, bits }, Some(space))
                if bits == self.types.bits(from) && from.space() == Some(address.space) =>
            {
                Ok(Datum::Address { address: Address { space, ..address }, bits: self.types.bits(to) })
            }
            _ => self.refuse(),
        }
    }

    fn combine(&self, op: Op, left: Datum, right: Datum, width: u32) -> Result<Datum> {
        use Datum::{Address as Symbol, Bits};
        let moved = |address: Address, by: u128| Symbol {
            address: Address { addend: address.addend.wrapping_add(signed(by, width) as i64), ..address },
            bits: width,
        };
        Ok(match (op, left, right) {
            (_, Symbol { bits, .. }, _) | (_, _, Symbol { bits, .. }) if bits != width => return self.refuse(),
            (Op::ADD | Op::PTRADD, Symbol { address, .. }, Bits(by))
            | (Op::ADD | Op::PTRADD, Bits(by), Symbol { address, .. }) => moved(address, by),
            (Op::OR | Op::XOR | Op::SHL | Op::LSHR | Op::ASHR, symbol @ Symbol { .. }, Bits(0))
            | (Op::OR | Op::XOR, Bits(0), symbol @ Symbol { .. })
            | (Op::MUL | Op::UDIV | Op::SDIV, symbol @ Symbol { .. }, Bits(1))
            | (Op::MUL, Bits(1), symbol @ Symbol { .. }) => symbol,
            (Op::AND, symbol @ Symbol { .. }, Bits(all)) | (Op::AND, Bits(all), symbol @ Symbol { .. })
                if signed(all, width) == -1 =>
            {
                symbol
            }
            (Op::AND | Op::MUL, Symbol { .. }, Bits(0)) | (Op::AND | Op::MUL, Bits(0), Symbol { .. }) => Bits(0),
            (Op::SUB, Symbol { address, .. }, Bits(by)) => moved(address, by.wrapping_neg()),
            (Op::SUB, Symbol { address: a, .. }, Symbol { address: b, .. })
                if (a.global, a.space) == (b.global, b.space) =>
            {
                Bits(a.addend.wrapping_sub(b.addend) as u128)
            }
            (_, Bits(a), Bits(b)) => Bits(match op {
                Op::ADD | Op::PTRADD => a.wrapping_add(b),
                Op::SUB => a.wrapping_sub(b),
                Op::MUL => a.wrapping_mul(b),
                Op::AND => a & b,
                Op::OR => a | b,
                Op::XOR => a ^ b,
                Op::SHL if b < width.into() => a << b,
                Op::LSHR if b < width.into() => a >> b,
                Op::ASHR if b < width.into() => (signed(a, width) >> b) as u128,
                Op::UDIV if b != 0 => a / b,
                Op::UREM if b != 0 => a % b,
                Op::SDIV if b != 0 => signed(a, width).wrapping_div(signed(b, width)) as u128,
                Op::SREM if b != 0 => signed(a, width).wrapping_rem(signed(b, width)) as u128,
                _ => return self.refuse(),
            }),
            _ => return self.refuse(),
        })
    }
}

fn signed(bits: u128, width: u32) -> i128 {
    (bits as i128) << (u128::BITS - width) >> (u128::BITS - width)
}
