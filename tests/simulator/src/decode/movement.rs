//! Moves, memory access and addresses.

use super::{Decoder, destination, source};
use crate::error::{Result, invalid, unsupported};
use crate::instruction::{Address, Op, Operand};
use crate::math::atomic::AtomicOp;
use crate::math::integer::IntegerOp;
use crate::memory::{Access, Space};
use crate::read::{Argument, Literal};
use crate::types::{Kind, Type, mask};

impl Decoder<'_, '_> {
    pub fn mov(&mut self) -> Result<Op> {
        let (ty, to, from) = (self.ty, self.next()?, self.next()?);
        let limbs = ty.bits.div_ceil(64) as usize;
        let part = |parts: &[Argument]| match parts.len() {
            count @ (1 | 2 | 4) if ty.kind == Kind::Bits => Ok(Type::new(Kind::Bits, ty.bits / count as u32)),
            _ => invalid!("`{}` can't join or split this vector", self.opcode),
        };
        if let Argument::Vector(parts) = to {
            let part = part(parts)?;
            for one in parts {
                self.operands.push(destination(one, part)?);
            }
            self.push_limbs(source(from, ty)?, ty);
            self.ty = part;
            return Ok(Op::Unpack { sources: limbs });
        }
        if let Argument::Vector(parts) = from {
            self.ty = part(parts)?;
            self.push_limbs(destination(to, ty)?, ty);
            for one in parts {
                self.operands.push(source(one, self.ty)?);
            }
            return Ok(Op::Pack { results: limbs });
        }
        self.push_limbs(destination(to, ty)?, ty);
        let from = match *from {
            Argument::Special(special) => Operand::Special(special),
            Argument::Variable(variable, offset) => variable.address(offset),
            _ => source(from, ty)?,
        };
        self.push_limbs(from, ty);
        self.ty.bits = ty.bits.min(64);
        Ok(if limbs == 1 { Op::Move } else { Op::Pack { results: limbs } })
    }

    fn space(&mut self) -> Space {
        let found = self.modifiers.iter().find_map(|&word| Some((word, Space::parse(word)?)));
        found.filter(|(word, _)| self.has(word)).map_or(Space::Generic, |(_, space)| space)
    }

    /// Takes the modifiers of ordering, scope and caching, and says whether other threads may be watching.
    fn ordering(&mut self) -> bool {
        let orders = ["volatile", "relaxed", "acquire", "release", "acq_rel"];
        let hints = ["weak", "mmio", "cta", "cluster", "gpu", "sys", "ca", "cg", "cs", "lu", "cv", "wb", "wt"];
        let ordered = orders.iter().any(|order| self.has(order));
        if self.has("L2::cache_hint") {
            self.arguments.split_off_last();
        }
        self.modifiers.retain(|word| !hints.contains(word) && !word.starts_with("L1::") && !word.starts_with("L2::"));
        ordered
    }

    fn lanes(&mut self) -> usize {
        self.pick(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1)
    }

    fn elements(&mut self, lanes: usize, is_result: bool) -> Result<()> {
        let elements = match self.next()? {
            Argument::Vector(elements) => elements,
            single => std::slice::from_ref(single),
        };
        if elements.len() != lanes || self.ty == Type::PRED || lanes * self.ty.bytes() > 32 {
            invalid!("`{}` can't move these {} values", self.opcode, elements.len());
        }
        elements.iter().try_for_each(|element| self.relaxed(element, self.ty, is_result))
    }

    fn address(&mut self, space: Space, lanes: usize, access: Access, yields: bool) -> Result<Address> {
        let &Argument::Address(ref base, offset) = self.next()? else { invalid!("`{}` needs an address", self.opcode) };
        let address = Address { space, base: Operand::Constant(0), offset, access, checked: false, yields };
        Ok(match **base {
            Argument::Register(_, ty) if ty.bits == 32 && matches!(space, Space::Generic | Space::Global) => {
                invalid!("a {space} address needs 64 bits")
            }
            Argument::Register(_, ty) if matches!(ty.bits, 32 | 64) => Address { base: source(base, ty)?, ..address },
            Argument::Variable(variable, offset) if space == Space::Generic => {
                Address { base: variable.address(offset), space: variable.space, ..address }
            }
            Argument::Variable(variable, _) if space != variable.space => {
                invalid!("`{}` names a {} variable", self.opcode, variable.space)
            }
            Argument::Variable(variable, offset) => {
                let base = variable.address(offset);
                let in_frame = space == Space::Param && !matches!(base, Operand::Constant(_));
                let size = (lanes * self.ty.bytes()) as u64;
                // An access that fails this test is left to fault if it is executed.
                let inside = variable.shape.size.is_some_and(|all| offset.saturating_add(size) <= all);
                let checked = in_frame && inside && size <= variable.shape.align && offset % size == 0;
                Address { base, space: if in_frame { Space::Local } else { space }, checked, ..address }
            }
            _ => Address { base: source(base, Type::new(Kind::Bits, 64))?, ..address },
        })
    }

    pub fn load_or_store(&mut self, name: &str) -> Result<Op> {
        let (space, lanes, yields) = (self.space(), self.lanes(), self.ordering());
        let read_only = name == "ldu" || (space == Space::Global && self.has("nc"));
        if !self.modifiers.is_empty() {
            unsupported!("`{}`", self.opcode);
        }
        if name == "st" {
            let address = self.address(space, lanes, Access::Write, yields)?;
            self.elements(lanes, false)?;
            return Ok(Op::Store(address));
        }
        self.elements(lanes, true)?;
        Ok(Op::Load(self.address(space, lanes, if read_only { Access::ReadOnly } else { Access::Read }, yields)?))
    }

    pub fn atomic(&mut self, has_result: bool) -> Result<Op> {
        let (space, lanes, op) = (self.space(), self.lanes(), self.require(AtomicOp::NAMED)?);
        self.ordering();
        self.has("noftz");
        if self.ty.bits < 16 || !self.modifiers.is_empty() {
            unsupported!("`{}`", self.opcode);
        }
        if has_result {
            self.elements(lanes, true)?;
        } else {
            self.operands.resize(lanes, Operand::Sink);
        }
        let address = self.address(space, lanes, Access::Atomic, true)?;
        for _ in 0..=u32::from(op == AtomicOp::CompareAndSwap) {
            self.elements(lanes, false)?;
        }
        Ok(Op::Atomic(op, address))
    }

    pub fn address_space(&mut self, converts: bool) -> Result<Op> {
        let (ty, space, from_generic) = (self.ty, self.space(), self.has("to"));
        if !converts {
            self.form(Type::PRED, &[Type::new(Kind::Bits, 64)])?;
            return Ok(Op::IsSpace(space));
        }
        if ty.bits != 64 {
            invalid!("a generic address needs 64 bits");
        }
        self.result(ty)?;
        let address = match *self.next()? {
            Argument::Variable(variable, offset) => variable.address(offset),
            ref other => source(other, ty)?,
        };
        let window = if from_generic { space.window().wrapping_neg() } else { space.window() };
        self.operands.extend([address, Operand::Constant(window)]);
        Ok(Op::Integer(IntegerOp::Add))
    }

    pub fn stack(&mut self, name: &str) -> Result<Op> {
        let ty = self.ty;
        match name {
            "stacksave" => self.result(ty).map(|()| Op::StackSave),
            "stackrestore" => self.sources(&[ty]).map(|()| Op::StackRestore),
            _ => {
                self.form(ty, &[ty])?;
                match self.arguments.split_off_first() {
                    None => Ok(Op::Alloca { align: 8 }),
                    Some(&Argument::Literal(Literal::Integer(align))) if align <= mask(24) => {
                        Ok(Op::Alloca { align: align.max(8) })
                    }
                    Some(_) => invalid!("the alignment of `alloca` must be a small constant"),
                }
            }
        }
    }
}
