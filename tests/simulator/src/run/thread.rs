//! The state of one thread.

use fastrand::Rng;

use crate::instruction::{Call, Instruction, Operand};
use crate::memory::Region;
use crate::program::Function;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Unstarted,
    Ready,
    AtBarrier,
    AtWarpInstruction,
    Exited,
}

#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub function: &'a Function,
    /// The instruction after the one being executed.
    pub next: usize,
    pub first_register: usize,
    /// The end of the stack before this frame was made.
    pub floor: u64,
    pub base: u64,
    pub variadic: u64,
}

/// A `mul` with no rounding modifier, which a later `add` or `sub` may absorb.
#[derive(Clone, Copy)]
pub struct Product {
    pub register: Operand,
    pub value: u64,
    pub factors: [u64; 2],
}

pub struct Thread<'a> {
    pub index: u32,
    pub coordinates: [u32; 3],
    pub state: State,
    pub frame: Frame<'a>,
    pub callers: Vec<(Frame<'a>, &'a Call)>,
    pub registers: Vec<u64>,
    pub stack: Region,
    pub carry: bool,
    pub products: Vec<Product>,
}

impl<'a> Thread<'a> {
    pub fn new(index: u32, coordinates: [u32; 3], function: &'a Function) -> Self {
        Self {
            index,
            coordinates,
            state: State::Unstarted,
            frame: Frame { function, next: 0, first_register: 0, floor: 0, base: 0, variadic: 0 },
            callers: Vec::new(),
            registers: Vec::new(),
            stack: Region::stack(),
            carry: false,
            products: Vec::new(),
        }
    }

    pub fn start(&mut self, kernel: &'a Function, registers: Vec<u64>, garbage: &mut Rng) {
        self.registers = registers;
        self.registers.clear();
        self.callers.clear();
        self.stack.resize(self.stack.base);
        self.carry = garbage.bool();
        self.enter(kernel, garbage);
    }

    pub fn enter(&mut self, function: &'a Function, garbage: &mut Rng) {
        let (floor, first_register) = (self.stack.end(), self.registers.len());
        let base = floor.next_multiple_of(function.frame.align);
        self.frame = Frame { function, next: 0, first_register, floor, base, variadic: 0 };
        self.registers.extend((0..function.registers).map(|_| garbage.u64(..)));
        self.stack.resize(base + function.frame.size);
        self.stack.objects.extend(function.frame.objects.iter().map(|object| base + object.start..base + object.end));
        garbage.fill(self.stack.unchecked(base, function.frame.size as usize));
        self.products.clear();
    }

    pub fn current(&self) -> &'a Instruction {
        &self.frame.function.code[self.frame.next.saturating_sub(1)]
    }

    #[inline(always)]
    pub fn get(&self, operand: Operand) -> u64 {
        self.get_in(&self.frame, operand)
    }

    #[inline(always)]
    pub fn get_in(&self, frame: &Frame, operand: Operand) -> u64 {
        match operand {
            Operand::Register { slot, mask } => self.registers[frame.first_register + slot as usize] & mask,
            Operand::Constant(value) => value,
            _ => self.get_rare(frame, operand),
        }
    }

    #[inline(never)]
    fn get_rare(&self, frame: &Frame, operand: Operand) -> u64 {
        match operand {
            Operand::Negated { slot } => !self.registers[frame.first_register + slot as usize] & 1,
            Operand::Frame(offset) => frame.base.wrapping_add(offset),
            Operand::Variadic(offset) => frame.variadic.wrapping_add(offset),
            _ => unreachable!("only `mov` and `cvt` read special registers, and nothing reads a sink"),
        }
    }

    /// The values of `operands`, padded with zeros.
    #[inline(always)]
    pub fn gather<const N: usize>(&self, operands: &[Operand]) -> [u64; N] {
        let mut values = [0; N];
        for (value, &operand) in values.iter_mut().zip(operands) {
            *value = self.get(operand);
        }
        values
    }

    #[inline(always)]
    pub fn set(&mut self, operand: Operand, value: u64) {
        if let Operand::Register { slot, .. } = operand {
            self.registers[self.frame.first_register + slot as usize] = value;
        }
    }
}
