//! Rough counts of machine instructions, for the passes that trade size for speed.

use lowerdeck_ir::{Block, Function, Op, Traits, Value};

const CALL: usize = 5;
/// A division, a square root and the like become a sequence or a call.
const EXPANDED: usize = 4;

/// What one instruction adds to the code. Many only rename registers, or become part of an address.
#[inline]
pub fn of(function: &Function, value: Value) -> usize {
    let inst = &function[value];
    let args = function.args(value);
    match inst.op {
        Op::PHI | Op::JUMP | Op::RETURN | Op::UNREACHABLE | Op::ALLOCA | Op::FREEZE => 0,
        Op::BITCAST | Op::PTRTOINT | Op::INTTOPTR | Op::TRUNC | Op::BUILD | Op::SHUFFLE => 0,
        Op::PTRADD | Op::EXTRACTELEMENT | Op::INSERTELEMENT if function[args[args.len() - 1]].op.is_constant() => 0,
        Op::CALL => CALL + args.len(),
        Op::SWITCH => args.len(),
        Op::UDIV | Op::SDIV | Op::UREM | Op::SREM if function[args[1]].op.is_constant() => 2,
        Op::UDIV | Op::SDIV | Op::UREM | Op::SREM | Op::FDIV | Op::FREM | Op::SQRT => EXPANDED,
        op if op.is_marker() => 0,
        op if op.is_core() && op.is(Traits::BULK) => EXPANDED,
        _ => 1,
    }
}

pub fn size(function: &Function, blocks: impl Iterator<Item = Block>) -> usize {
    blocks.flat_map(|block| &function[block]).map(|&value| of(function, value)).sum()
}

/// Whether an instruction is so quick that running it for nothing costs less than a branch round it.
#[inline]
pub fn is_cheap(function: &Function, value: Value) -> bool {
    let inst = &function[value];
    // What only the rules know may be anything, unless it has no operands: then it reads a register.
    let is_known = inst.op.is_core() || inst.args.len == 0;
    is_known && inst.ty.bits() <= u64::BITS && of(function, value) <= 1
}
