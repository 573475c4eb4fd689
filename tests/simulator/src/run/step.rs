//! Executes one thread's instructions until it has to wait.

use super::Launch;
use super::thread::{Product, State, Thread};
use crate::error::{Result, fault};
use crate::instruction::{Instruction, Op, Operand, Special};
use crate::math::convert::{convert, narrow_pair, widen_pair};
use crate::math::float::{FloatOp, Mode};
use crate::memory::Space;
use crate::types::{Format, Kind, mask};

impl<'a> Launch<'a> {
    pub(super) fn resume(&mut self, thread: &mut Thread<'a>) -> Result<State> {
        loop {
            let instruction = &thread.frame.function.code[thread.frame.next];
            thread.frame.next += 1;
            if self.steps_left == 0 {
                fault!("the step limit is reached");
            }
            self.steps_left -= 1;
            if instruction.guard.is_some_and(|guard| thread.get(guard) == 0) {
                continue;
            }
            let (ty, operands) = (instruction.ty, &*instruction.operands);
            let result = match instruction.op {
                Op::Move => self.value(thread, operands[1]),
                Op::Integer(op) if !ty.packed => op.apply(ty, thread.gather(&operands[1..])),
                Op::Integer(op) => ty.lanewise(thread.gather(&operands[1..]), |lanes| op.apply(ty.lane(), lanes)),
                Op::Carry { subtract, product, carry_in, carry_out } => {
                    let [a, b, c] = thread.gather(&operands[1..]);
                    let (a, b) = product.map_or((a, b), |op| (op.apply(ty, [a, b, 0, 0]) & mask(ty.bits), c));
                    let rest = i128::from(b) + i128::from(carry_in && thread.carry);
                    let total = i128::from(a) + if subtract { -rest } else { rest };
                    if carry_out {
                        thread.carry = total >> ty.bits != 0;
                    }
                    total as u64
                }
                Op::Float(op, mode) => float(thread, instruction, op, mode),
                Op::Convert { from, mode } => {
                    let lane = |operand| convert(from, ty.lane(), mode, self.value(thread, operand));
                    if ty.packed { lane(operands[1]) << 16 | lane(operands[2]) } else { lane(operands[1]) }
                }
                Op::WidenPair(small) => widen_pair(small, ty, self.value(thread, operands[1])),
                Op::NarrowPair(small) => narrow_pair(small, ty, thread.gather(&operands[1..])),
                Op::SetPredicates(comparison) => {
                    let [a, b, other] = thread.gather(&operands[2..]);
                    let (low, high) = match ty.packed {
                        true => (comparison.holds(ty, a & 0xffff, b & 0xffff), comparison.holds(ty, a >> 16, b >> 16)),
                        false => [comparison.holds(ty, a, b)].map(|holds| (holds, !holds))[0],
                    };
                    thread.set(operands[1], comparison.combined(high, other));
                    comparison.combined(low, other)
                }
                Op::Set(comparison, result) => {
                    let [a, b, other] = thread.gather(&operands[1..]);
                    let truth = result.format().map_or(u64::MAX, Format::one);
                    ty.lanewise([a, b], |[a, b]| comparison.combined(comparison.holds(ty, a, b), other) * truth)
                }
                Op::Select => thread.get(operands[if thread.get(operands[3]) == 0 { 2 } else { 1 }]),
                Op::SelectBySign(comparison, condition) => {
                    thread.get(operands[if comparison.holds(condition, thread.get(operands[3]), 0) { 1 } else { 2 }])
                }
                Op::IsSpace(space) => (Space::of(thread.get(operands[1])) == space).into(),
                Op::Pack { results } => {
                    let parts = operands[results..].iter().rev();
                    let whole = parts.fold(0_u128, |whole, &part| whole << ty.bits | u128::from(thread.get(part)));
                    thread.set(operands[results - 1], (whole >> 64) as u64);
                    whole as u64
                }
                Op::Unpack { sources } => {
                    let (parts, limbs) = operands.split_at(operands.len() - sources);
                    let [low, high] = thread.gather(limbs).map(u128::from);
                    for (index, &part) in (0..).zip(parts) {
                        thread.set(part, ((high << 64 | low) >> (index * ty.bits)) as u64);
                    }
                    continue;
                }
                Op::Load(address) | Op::Store(address) | Op::Atomic(_, address) => {
                    self.transfer(thread, instruction, address)?;
                    if address.yields {
                        return Ok(State::Ready);
                    }
                    continue;
                }
                Op::Alloca { align } => self.alloca(thread, thread.get(operands[1]), align)?,
                Op::StackSave => thread.stack.end(),
                Op::StackRestore => {
                    thread.restore_stack(thread.get(operands[0]))?;
                    continue;
                }
                Op::Branch(ref targets) => {
                    let [index] = thread.gather(operands);
                    let Some(&target) = targets.get(index as usize) else {
                        fault!("there is no branch target {index}")
                    };
                    thread.frame.next = target as usize;
                    continue;
                }
                Op::Call(ref call) => {
                    self.call(thread, call)?;
                    continue;
                }
                Op::Return if thread.leave() => continue,
                Op::Return | Op::Exit => return Ok(State::Exited),
                Op::Nothing => continue,
                Op::Yield => return Ok(State::Ready),
                Op::Barrier { .. } if thread.get(operands[1]) >= 16 => fault!("there are only 16 barriers"),
                Op::Barrier { .. } => return Ok(State::AtBarrier),
                Op::Warp(_) if thread.get(operands[2]) >> (thread.index % 32) & 1 == 0 => {
                    fault!("the thread is not in its own member mask")
                }
                Op::Warp(_) => return Ok(State::AtWarpInstruction),
                Op::Trap => fault!("trap"),
                Op::Unsupported(ref error) => return Err(error.clone()),
            };
            thread.set(operands[0], result);
        }
    }

    #[inline]
    fn value(&self, thread: &Thread, operand: Operand) -> u64 {
        let Operand::Special(special) = operand else { return thread.get(operand) };
        let lane = thread.index % 32;
        u64::from(match special {
            Special::Thread(axis) => thread.coordinates[usize::from(axis)],
            Special::Threads(axis) => self.grid.threads[usize::from(axis)],
            Special::Block(axis) => self.block[usize::from(axis)],
            Special::Blocks(axis) => self.grid.blocks[usize::from(axis)],
            Special::Lane => lane,
            Special::Warp => thread.index / 32,
            Special::LaneMask(wanted) => {
                let parts = [(1 << lane) - 1, 1 << lane, !1 << lane];
                parts.into_iter().zip(wanted).map(|(part, wanted)| if wanted { part } else { 0 }).sum()
            }
            Special::Clock => return !self.steps_left,
            Special::DynamicSharedSize => self.grid.dynamic_shared_bytes,
        })
    }
}

/// Float arithmetic, in which a sum absorbs a recent product whenever neither names its rounding.
fn float(thread: &mut Thread, instruction: &Instruction, mut op: FloatOp, mode: Mode) -> u64 {
    const REMEMBERED_PRODUCTS: usize = 16;
    let (ty, operands) = (instruction.ty, &*instruction.operands);
    let Kind::Float(format) = ty.kind else { unreachable!("float operations are decoded for float types") };
    let mut sources: [u64; 3] = thread.gather(&operands[1..]);
    if let (FloatOp::Add | FloatOp::Sub, None) = (op, mode.round) {
        let negation = if matches!(op, FloatOp::Sub) { ty.lanewise([], |[]| format.sign()) } else { 0 };
        let factors = |side: usize| {
            let made_it = |product: &&Product| product.register == operands[1 + side] && product.value == sources[side];
            thread.products.iter().rev().find(made_it).map(|product| product.factors)
        };
        (op, sources) = match (factors(0), factors(1)) {
            (Some([a, b]), _) => (FloatOp::Fma, [a, b, sources[1] ^ negation]),
            (_, Some([a, b])) => (FloatOp::Fma, [a ^ negation, b, sources[0]]),
            _ => (op, sources),
        };
    }
    let value = ty.lanewise(sources, |lanes| op.apply(format, mode, lanes));
    thread.products.retain(|product| product.register != operands[0]);
    if let (FloatOp::Mul, None, false) = (op, mode.round, mode.saturate) {
        if thread.products.len() == REMEMBERED_PRODUCTS {
            thread.products.remove(0);
        }
        thread.products.push(Product { register: operands[0], value, factors: [sources[0], sources[1]] });
    }
    value
}
