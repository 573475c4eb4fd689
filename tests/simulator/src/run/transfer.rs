//! Loads, stores and atomics.

use super::Launch;
use super::thread::Thread;
use crate::error::Result;
use crate::instruction::{Address, Instruction, Op, Operand};
use crate::math::atomic::AtomicOp;
use crate::memory::{Space, little_endian};
use crate::types::Type;

/// The most values that one access moves.
const LANES: usize = 8;

impl Launch<'_> {
    #[inline]
    pub(super) fn transfer(&mut self, thread: &mut Thread, instruction: &Instruction, address: Address) -> Result<()> {
        let ty = Type { bits: instruction.ty.bits.min(64), ..instruction.ty };
        let (operands, width) = (&*instruction.operands, ty.bytes());
        let lanes = match instruction.op {
            Op::Atomic(AtomicOp::CompareAndSwap, _) => operands.len() / 3,
            Op::Atomic(..) => operands.len() / 2,
            _ => operands.len(),
        };
        let is_load = matches!(instruction.op, Op::Load(_));
        let mut values: [u64; LANES] = thread.gather(if is_load { &[] } else { &operands[operands.len() - lanes..] });
        let compared: [u64; 2] = thread.gather(&operands[lanes..]);
        let mut at = thread.get(address.base).wrapping_add(address.offset);
        if let Operand::Register { mask, .. } = address.base {
            at &= mask;
        }
        let bytes = match address.checked {
            true => thread.stack.unchecked(at, lanes * width),
            false => self.memory.access(&mut thread.stack, (address.space, at), lanes * width, address.access)?,
        };
        let write =
            |bytes: &mut [u8], value: u64| bytes.iter_mut().zip(value.to_le_bytes()).for_each(|(to, byte)| *to = byte);
        match instruction.op {
            Op::Store(_) => {
                bytes.chunks_mut(width).zip(values).for_each(|(bytes, value)| write(bytes, value));
                return Ok(());
            }
            Op::Atomic(op, _) => {
                let matches =
                    || bytes.chunks(width).zip(compared).all(|(old, compared)| little_endian(old) == compared);
                let updates = op != AtomicOp::CompareAndSwap || matches();
                let global = address.space != Space::Shared && Space::of(at) == Space::Global;
                for (bytes, value) in bytes.chunks_mut(width).zip(&mut values) {
                    let old = little_endian(bytes);
                    write(bytes, if updates { op.apply(ty, global, old, *value) } else { old });
                    *value = old;
                }
            }
            _ => bytes.chunks(width).zip(&mut values).for_each(|(bytes, value)| *value = little_endian(bytes)),
        }
        for (&operand, value) in operands[..lanes].iter().zip(values) {
            thread.set(operand, ty.number(value) as u64);
        }
        Ok(())
    }
}
