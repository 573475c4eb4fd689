//! Branches, calls, and instructions that involve other threads.

use super::{Decoder, passed, source};
use crate::error::{Result, invalid, unsupported};
use crate::instruction::{Call, Op, Operand, Special, Vote, WarpOp};
use crate::math::integer::IntegerOp;
use crate::program::Passed;
use crate::read::Argument;
use crate::types::{Kind, Type};

impl Decoder<'_, '_> {
    pub fn jump(&mut self, name: &str) -> Result<Op> {
        self.has("uni");
        if name == "brx" && self.has("idx") {
            self.sources(&[Type::U32])?;
        }
        Ok(match name {
            "bra" | "brx" => self.next().map(|_| Op::Branch(Box::default()))?,
            "ret" => Op::Return,
            "exit" => Op::Exit,
            _ => Op::Trap,
        })
    }

    fn passed_list(&mut self) -> Result<Vec<Passed>> {
        let Some(Argument::List(list)) = self.arguments.first() else { return Ok(Vec::new()) };
        self.next()?;
        list.iter().map(passed).collect()
    }

    pub fn call(&mut self) -> Result<Op> {
        self.has("uni");
        let (results, callee, arguments) = (self.passed_list()?, self.next()?, self.passed_list()?);
        let target = match callee {
            Argument::Variable(function, 0) => function.at,
            _ => {
                let target = source(callee, Type::new(Kind::Bits, 64))?;
                let Argument::Name(_) = self.next()? else { invalid!("an indirect call needs a prototype") };
                target
            }
        };
        Ok(Op::Call(Box::new(Call { target, arguments, results })))
    }

    pub fn barrier(&mut self) -> Result<Op> {
        if self.has("warp") && self.has("sync") {
            self.operands.extend([Operand::Sink; 2]);
            self.sources(&[Type::B32])?;
            return Ok(Op::Warp(WarpOp::Sync));
        }
        if self.has("cluster") {
            unsupported!("`{}`", self.opcode);
        }
        self.modifiers.retain(|&word| word != "cta" && word != "aligned");
        let waits = self.require(&[("sync", true), ("red", true), ("arrive", false)])?;
        let reduction = self.pick(&[("and", Vote::All), ("or", Vote::Any), ("popc", Vote::Count)]);
        match reduction {
            Some(_) => self.result(self.ty)?,
            None => self.operands.push(Operand::Sink),
        }
        self.sources(&[Type::U32])?;
        if self.arguments.len() > usize::from(reduction.is_some()) {
            self.sources(&[Type::U32])?;
        } else {
            self.operands.push(Operand::Constant(0));
        }
        if reduction.is_some() {
            self.sources(&[Type::PRED])?;
        }
        Ok(Op::Barrier { waits, reduction })
    }

    pub fn warp(&mut self, name: &str) -> Result<Op> {
        use IntegerOp::*;
        use WarpOp::*;
        let ty = self.ty;
        let (op, result, sources): (_, _, &[Type]) = match name {
            "activemask" => {
                // Threads run one at a time, which is a divergence that the ISA allows.
                self.result(ty)?;
                self.operands.push(Operand::Special(Special::LaneMask([false, true, false])));
                return Ok(Op::Move);
            }
            "shfl" => {
                let modes =
                    [("up", ShuffleUp), ("down", ShuffleDown), ("bfly", ShuffleButterfly), ("idx", ShuffleIndex)];
                (self.require(&modes)?, ty, &[ty; 3])
            }
            "vote" => {
                use crate::instruction::Vote::*;
                let modes = [("all", All), ("any", Any), ("uni", Uniform), ("ballot", Ballot)];
                (WarpOp::Vote(self.require(&modes)?), ty, &[Type::PRED])
            }
            "match" => (self.require(&[("any", MatchAny), ("all", MatchAll)])?, Type::B32, &[ty]),
            _ if ty.format().is_some() => unsupported!("`{}`", self.opcode),
            _ => {
                let (min, max) = (Min { relu: false }, Max { relu: false });
                let ops = [("add", Add), ("min", min), ("max", max), ("and", And), ("or", Or), ("xor", Xor)];
                (Reduce(self.require(&ops)?), ty, &[ty])
            }
        };
        self.result_pair(result)?;
        let members = match self.has("sync").then(|| self.arguments.split_off_last()).flatten() {
            Some(members) => source(members, Type::B32)?,
            None => Operand::Constant(u32::MAX.into()),
        };
        self.operands.push(members);
        self.sources(sources)?;
        Ok(Op::Warp(op))
    }
}
