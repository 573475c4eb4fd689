//! Turns an opcode and its operands into an [`Op`]. Each modifier must be used, and each register must fit.

mod arithmetic;
mod control;
mod movement;

use crate::error::{Result, invalid, unsupported};
use crate::instruction::{Op, Operand};
use crate::memory::Space;
use crate::program::{Passed, Shape};
use crate::read::{Argument, Literal};
use crate::types::{Kind, Type, mask};

struct Decoder<'d, 'a> {
    opcode: &'d str,
    modifiers: Vec<&'d str>,
    types: Vec<Type>,
    /// The last type named.
    ty: Type,
    arguments: &'d [Argument<'a>],
    operands: Vec<Operand>,
}

pub fn instruction(opcode: &str, arguments: &[Argument]) -> Result<(Op, Type, Vec<Operand>)> {
    let mut words = opcode.split('.');
    let name = words.next().unwrap_or_default();
    let types: Vec<Type> = words.clone().filter_map(Type::parse).collect();
    let modifiers = words.filter(|word| Type::parse(word).is_none()).collect();
    let ty = types.last().copied().unwrap_or(Type::B32);
    let mut decoder = Decoder { opcode, modifiers, types, ty, arguments, operands: Vec::new() };
    let op = decoder.op(name);
    match (op, decoder.modifiers.first()) {
        (Err(error), _) => Err(error),
        (_, Some(modifier)) => unsupported!("`.{modifier}` in `{opcode}`"),
        _ if !decoder.arguments.is_empty() => invalid!("`{opcode}` has too many operands"),
        (Ok(op), None) => Ok((op, decoder.ty, decoder.operands)),
    }
}

/// Whether a register of type `held` may stand where `wanted` is named, if widths are left aside.
fn kinds_agree(held: Type, wanted: Type) -> bool {
    match (held.kind, wanted.kind) {
        (Kind::Predicate, _) | (_, Kind::Predicate) => held == wanted,
        (Kind::Bits, _) | (_, Kind::Bits) => true,
        _ => held.format() == wanted.format(),
    }
}

pub fn source(argument: &Argument, ty: Type) -> Result<Operand> {
    let mask = mask(ty.bits.min(64));
    Ok(match *argument {
        Argument::Register(slot, held) if held.bits == ty.bits && kinds_agree(held, ty) => {
            Operand::Register { slot, mask }
        }
        Argument::Register(_, held) => {
            invalid!("a {}-bit {:?} register stands for a {}-bit {:?} operand", held.bits, held.kind, ty.bits, ty.kind)
        }
        Argument::Negated(slot) if ty == Type::PRED => Operand::Negated { slot },
        Argument::Literal(literal) => Operand::Constant(literal.bits(ty)? & mask),
        Argument::Name(name) if name.starts_with('%') && !name.ends_with(|last: char| last.is_ascii_digit()) => {
            unsupported!("the special register `{name}`")
        }
        Argument::Name(name) => invalid!("`{name}` is not declared"),
        _ => invalid!("an operand has the wrong form"),
    })
}

fn destination(argument: &Argument, ty: Type) -> Result<Operand> {
    match argument {
        Argument::Sink => Ok(Operand::Sink),
        Argument::Register(..) | Argument::Name(_) => source(argument, ty),
        _ => invalid!("a result must go to a register"),
    }
}

pub fn passed(argument: &Argument) -> Result<Passed> {
    Ok(match *argument {
        Argument::Variable(variable, 0) if variable.space == Space::Param => {
            Passed { at: variable.at, in_memory: true, shape: variable.shape }
        }
        Argument::Register(_, ty) if ty.bits <= 64 => {
            let size = ty.bits.div_ceil(8).into();
            Passed { at: source(argument, ty)?, in_memory: false, shape: Shape { size: Some(size), align: size } }
        }
        Argument::Literal(literal) => {
            let ty = Type::new(Kind::Bits, if matches!(literal, Literal::Single(_)) { 32 } else { 64 });
            Passed { at: source(argument, ty)?, in_memory: false, shape: Shape { size: None, align: 1 } }
        }
        _ => invalid!("only registers, constants and `.param` variables can be passed"),
    })
}

impl<'d, 'a> Decoder<'d, 'a> {
    fn op(&mut self, name: &str) -> Result<Op> {
        match name {
            "mov" => self.mov(),
            "ld" | "ldu" | "st" => self.load_or_store(name),
            "atom" | "red" => self.atomic(name == "atom"),
            "cvta" | "isspacep" => self.address_space(name == "cvta"),
            "alloca" | "stacksave" | "stackrestore" => self.stack(name),
            "cvt" => self.convert(),
            "setp" | "set" => self.compare(name == "setp"),
            "selp" | "slct" => self.select(name == "selp"),
            "call" => self.call(),
            "bra" | "brx" | "ret" | "exit" | "trap" | "brkpt" => self.jump(name),
            "bar" | "barrier" => self.barrier(),
            "shfl" | "vote" | "match" | "redux" | "activemask" => self.warp(name),
            "fence" | "membar" | "prefetch" | "prefetchu" | "nanosleep" => {
                // Memory is sequentially consistent and has no caches, so no variant of these does anything.
                self.modifiers.clear();
                self.arguments = &[];
                Ok(if name == "nanosleep" { Op::Yield } else { Op::Nothing })
            }
            _ if self.ty.format().is_some() => self.float(name),
            _ => self.integer(name),
        }
    }

    fn has(&mut self, modifier: &str) -> bool {
        let found = self.modifiers.iter().position(|&word| word == modifier);
        found.map(|index| self.modifiers.remove(index)).is_some()
    }

    fn pick<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(modifier, _)| self.has(modifier)).map(|&(_, choice)| choice)
    }

    fn require<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<T> {
        match self.pick(choices) {
            Some(choice) => Ok(choice),
            None if self.modifiers.is_empty() => {
                invalid!("`{}` lacks a modifier such as `.{}`", self.opcode, choices[0].0)
            }
            None => unsupported!("`{}`", self.opcode),
        }
    }

    fn two_types(&self) -> Result<(Type, Type)> {
        let [first, second] = self.types[..] else { unsupported!("`{}`", self.opcode) };
        Ok((first, second))
    }

    fn next(&mut self) -> Result<&'d Argument<'a>> {
        let Some(argument) = self.arguments.split_off_first() else { invalid!("`{}` lacks an operand", self.opcode) };
        Ok(argument)
    }

    fn result(&mut self, ty: Type) -> Result<()> {
        let operand = destination(self.next()?, ty)?;
        self.operands.push(operand);
        Ok(())
    }

    /// A result with an optional `|p`.
    fn result_pair(&mut self, ty: Type) -> Result<()> {
        let results = match self.next()? {
            Argument::Pair(pair) => [destination(&pair[0], ty)?, destination(&pair[1], Type::PRED)?],
            single => [destination(single, ty)?, Operand::Sink],
        };
        self.operands.extend(results);
        Ok(())
    }

    fn sources(&mut self, types: &[Type]) -> Result<()> {
        for &ty in types {
            let operand = source(self.next()?, ty)?;
            self.operands.push(operand);
        }
        Ok(())
    }

    fn form(&mut self, result: Type, sources: &[Type]) -> Result<()> {
        self.result(result)?;
        self.sources(sources)
    }

    /// Adds an operand of `ld`, `st` or `cvt`, where a register may be wider than the type; 128 bits make two.
    fn relaxed(&mut self, argument: &Argument, ty: Type, is_result: bool) -> Result<()> {
        let narrowed = match *argument {
            Argument::Register(slot, held)
                if held.bits > ty.bits && (held.format().is_none() || ty.kind == Kind::Bits) =>
            {
                &Argument::Register(slot, Type { bits: ty.bits, ..held })
            }
            _ => argument,
        };
        let operand = match *narrowed {
            Argument::Special(special) if !is_result => Operand::Special(special),
            _ if is_result => destination(narrowed, ty)?,
            _ => source(narrowed, ty)?,
        };
        self.push_limbs(operand, ty);
        Ok(())
    }

    fn push_limbs(&mut self, operand: Operand, ty: Type) {
        self.operands.push(operand);
        if ty.bits == 128 {
            self.operands.push(match operand {
                Operand::Register { slot, mask } => Operand::Register { slot: slot + 1, mask },
                Operand::Sink => Operand::Sink,
                _ => Operand::Constant(0),
            });
        }
    }
}
