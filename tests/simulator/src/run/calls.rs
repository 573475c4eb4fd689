//! Calls, returns and the stack.

use super::Launch;
use super::thread::{Frame, Thread};
use crate::error::{Result, fault, unsupported};
use crate::instruction::Call;
use crate::memory::{CODE, little_endian};
use crate::program::{Passed, disagreement};

const STACK_LIMIT: u64 = 1 << 24;
const DEPTH_LIMIT: usize = 10_000;

impl<'a> Launch<'a> {
    pub(super) fn call(&mut self, thread: &mut Thread<'a>, call: &'a Call) -> Result<()> {
        let target = thread.get(call.target);
        let callee = match self.program.functions.get(target.wrapping_sub(CODE) as usize) {
            Some(callee) if callee.code.is_empty() => unsupported!("a call to `{}`, which is not defined", callee.name),
            Some(callee) if !callee.is_kernel => callee,
            _ => fault!("a call to {target:#x}, which is not a device function"),
        };
        if let Some(how) = disagreement(&call.arguments, &callee.parameters) {
            fault!("the arguments of `{}` don't match: {how}", callee.name);
        }
        if let Some(how) = disagreement(&call.results, &callee.results) {
            fault!("the results of `{}` don't match: {how}", callee.name);
        }
        if thread.callers.len() == DEPTH_LIMIT || thread.stack.bytes.len() as u64 > STACK_LIMIT {
            fault!("stack overflow");
        }
        let caller = thread.frame;
        thread.callers.push((caller, call));
        thread.enter(callee, &mut self.garbage);
        for (&argument, &parameter) in call.arguments.iter().zip(&callee.parameters) {
            if parameter.shape.size.is_none() {
                thread.frame.variadic = self.alloca(thread, argument.shape.size.unwrap_or(8), parameter.shape.align)?;
            }
            thread.pass(&caller, argument, parameter);
        }
        Ok(())
    }

    pub(super) fn alloca(&mut self, thread: &mut Thread, size: u64, align: u64) -> Result<u64> {
        if size.saturating_add(thread.stack.bytes.len() as u64) > STACK_LIMIT {
            fault!("stack overflow");
        }
        let address = thread.stack.allocate(size, align);
        self.garbage.fill(thread.stack.unchecked(address, size as usize));
        Ok(address)
    }
}

impl Thread<'_> {
    /// Copies `from`, which is in `frame`, to `to`, which is in the current frame.
    fn pass(&mut self, frame: &Frame, from: Passed, to: Passed) {
        let size = from.shape.size.or(to.shape.size).unwrap_or(8) as usize;
        let mut value = self.get_in(frame, from.at);
        if from.in_memory && to.in_memory {
            let [from, to] = [value, self.get(to.at)].map(|address| (address - self.stack.base) as usize);
            return self.stack.bytes.copy_within(from..from + size, to);
        }
        if from.in_memory {
            value = little_endian(self.stack.unchecked(value, size));
        }
        if to.in_memory {
            let place = self.stack.unchecked(self.get(to.at), size);
            place.iter_mut().zip(value.to_le_bytes()).for_each(|(to, byte)| *to = byte);
        } else {
            self.set(to.at, value);
        }
    }

    /// Returns to the caller, if there is one.
    pub fn leave(&mut self) -> bool {
        let Some((caller, call)) = self.callers.pop() else { return false };
        let callee = std::mem::replace(&mut self.frame, caller);
        for (&from, &to) in callee.function.results.iter().zip(&call.results) {
            self.pass(&callee, from, to);
        }
        self.registers.truncate(callee.first_register);
        self.stack.resize(callee.floor);
        self.products.clear();
        true
    }

    pub fn restore_stack(&mut self, saved: u64) -> Result<()> {
        if !(self.frame.base + self.frame.function.frame.size..=self.stack.end()).contains(&saved) {
            fault!("{saved:#x} is not a stack pointer that this function saved");
        }
        self.stack.resize(saved);
        Ok(())
    }
}
