//! Spelling registers, constants and addresses.

use super::Printer;
use crate::ir::{Inst, Op, Ty, Value};
use crate::legalize::Machine;
use crate::tables::{Hole, Immediate, Repr, Tables};

/// A register's class in the top byte, and its number, from 1. Zero is no register.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(super) struct Register(u32);

/// Registers are numbered as the text first mentions them.
#[derive(Default)]
pub(super) struct Registers {
    of_value: Vec<Register>,
    /// The register that carries a phi's next value along the edges into its block.
    of_edge: Vec<Register>,
    pub counts: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Constants {
    Copied,
    WhereAllowed,
    InPlace,
}

impl Registers {
    pub fn reset(&mut self, tables: &Tables, values: usize) {
        for registers in [&mut self.of_value, &mut self.of_edge] {
            registers.clear();
            registers.resize(values, Register(0));
        }
        self.counts.clear();
        self.counts.resize(tables.classes.len(), 0);
    }
}

impl Printer<'_> {
    fn fresh(&mut self, ty: Ty) -> Register {
        let Repr::Register { class, .. } = self.target.tables.repr(ty) else {
            unreachable!("the legalizer leaves only legal types")
        };
        self.registers.counts[class as usize] += 1;
        Register(u32::from(class) << 24 | self.registers.counts[class as usize])
    }

    #[inline]
    pub(super) fn register_of(&mut self, value: Value) -> Register {
        if self.registers.of_value[value.index()] == Register(0) {
            self.registers.of_value[value.index()] = self.fresh(self.machine.function[value].ty);
        }
        self.registers.of_value[value.index()]
    }

    pub(super) fn edge_register_of(&mut self, phi: Value) -> Register {
        if self.registers.of_edge[phi.index()] == Register(0) {
            self.registers.of_edge[phi.index()] = self.fresh(self.machine.function[phi].ty);
        }
        self.registers.of_edge[phi.index()]
    }

    #[inline]
    pub(super) fn spell(&self, register: Register, line: &mut Vec<u8>) {
        let tables = self.target.tables;
        line.extend_from_slice(&tables.text.as_bytes()[tables.classes[(register.0 >> 24) as usize].prefix.range()]);
        line.extend_from_slice(itoa::Buffer::new().format(register.0 & 0xff_ffff).as_bytes());
    }

    #[inline]
    pub(super) fn register(&mut self, value: Value, line: &mut Vec<u8>) {
        let register = self.register_of(value);
        self.spell(register, line);
    }

    pub(super) fn copy(&mut self, to: Register, value: Value) {
        self.print(Op::COPY, self.machine.function[value].ty, |printer, operand, line| match operand {
            Some(_) => printer.operand(value, Constants::InPlace, line),
            None => printer.spell(to, line),
        });
    }

    /// The register that holds the value, after a copy if it is a constant or a symbol.
    pub(super) fn in_register(&mut self, value: Value) -> Register {
        let inst = &self.machine.function[value];
        if !inst.op.floats() || inst.op == Op::RESULT {
            return self.register_of(value);
        }
        let register = self.fresh(inst.ty);
        self.copy(register, value);
        register
    }

    #[inline]
    pub(super) fn fill(&mut self, hole: Hole, inst: Value, args: &[Value], constants: Constants, line: &mut Vec<u8>) {
        let function = &self.machine.function;
        match hole {
            Hole::Operands { first, count } => self.list(&args[first as usize..][..count as usize], constants, line),
            Hole::Part { operand, part } => {
                self.operand(function.arg(args[operand as usize], part as usize), constants, line);
            }
            Hole::Address { operand } => self.address(args[operand as usize], line),
            Hole::Results { first, count } => {
                let end = function.result_count(inst).min(first as usize + count as usize);
                for n in first as usize..end {
                    line.extend_from_slice(if n > first as usize { b", " } else { b"" });
                    self.register(inst.result(n), line);
                }
            }
            _ => {}
        }
    }

    #[inline]
    fn list(&mut self, values: &[Value], constants: Constants, line: &mut Vec<u8>) {
        for (n, &value) in values.iter().enumerate() {
            if n > 0 {
                line.extend_from_slice(b", ");
            }
            self.operand(value, constants, line);
        }
    }

    pub(super) fn operand(&mut self, value: Value, constants: Constants, line: &mut Vec<u8>) {
        let function = &self.machine.function;
        let inst = &function[value];
        match inst.op {
            Op::PARTS => return self.list(function.args(value), constants, line),
            Op::SYMBOL if constants == Constants::InPlace => return self.address(value, line),
            Op::CONSTANT | Op::UNDEF if constants != Constants::Copied => {
                if let Repr::Register { immediate, .. } = self.target.tables.repr(inst.ty)
                    && (immediate != Immediate::No || constants == Constants::InPlace)
                {
                    return self.literal(inst, immediate, line);
                }
            }
            _ => {}
        }
        let register = self.in_register(value);
        self.spell(register, line);
    }

    fn literal(&self, constant: &Inst, immediate: Immediate, line: &mut Vec<u8>) {
        let mut decimal = |value: i64| line.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
        let prefix = match immediate {
            _ if constant.ty == Ty::I1 => return decimal(constant.imm as i64),
            Immediate::Hex(prefix) => self.target.tables.str(prefix),
            _ if constant.ty.is_int() => return decimal(constant.ty.signed(constant.imm)),
            _ => "0x",
        };
        line.extend_from_slice(prefix.as_bytes());
        let digits = (0..constant.ty.bits().div_ceil(4)).rev();
        line.extend(digits.map(|n| b"0123456789ABCDEF"[(constant.imm >> (4 * n) & 15) as usize]));
    }

    fn address(&mut self, value: Value, line: &mut Vec<u8>) {
        let machine = self.machine;
        let inst = &machine.function[value];
        if inst.op != Op::SYMBOL {
            return self.operand(value, Constants::Copied, line);
        }
        let mut shows_offset = Machine::offset(inst) != 0;
        if let [base] = *machine.function.args(value) {
            self.register(base, line);
        } else {
            let symbol = machine.symbols[(inst.imm >> 32) as usize];
            line.extend_from_slice(&machine.text[symbol.name.range()]);
            shows_offset |= symbol.shows_zero_offset;
        }
        if shows_offset {
            line.push(b'+');
            line.extend_from_slice(itoa::Buffer::new().format(Machine::offset(inst)).as_bytes());
        }
    }
}
