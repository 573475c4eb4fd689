//! Spelling registers, constants and addresses.

use rustc_hash::FxHashMap;

use super::Printer;
use super::text::{append, append_number, append_word, digits, word_length};
use lowerdeck_ir::{Inst, Op, Ty, Value};
use lowerdeck_runtime::legalize::{Machine, Offsets};
use lowerdeck_runtime::tables::{Immediate, Repr, Tables};

/// A register's name as a word, which is written without more ado. One that doesn't fit has [`LONG`] set, and its class
/// above its number. Zero is no register.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(super) struct Register(u64);

const LONG: u64 = 1 << 63;

/// The registers of phis are numbered first, and the others as the text first mentions them.
#[derive(Default)]
pub(super) struct Registers {
    of_value: Vec<Register>,
    /// The register that carries a phi's next value along the edges into its block, if it is not the phi's own.
    of_edge: FxHashMap<Value, Register>,
    pub counts: Vec<u32>,
    /// Each class's prefix as a word, if it leaves room for five digits.
    prefixes: Vec<Option<u64>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Constants {
    Copied,
    WhereAllowed,
    InPlace,
    /// Symbols are spelled in place, and constants are copied.
    AsAddress,
}

impl Registers {
    pub fn reset(&mut self, tables: &Tables, values: usize) {
        self.of_value.clear();
        self.of_value.resize(values, Register(0));
        if !self.of_edge.is_empty() {
            self.of_edge = FxHashMap::default();
        }
        self.counts.clear();
        self.counts.resize(tables.classes.len(), 0);
        let word = |prefix: &str| {
            let fits = (1..=3).contains(&prefix.len()) && prefix.is_ascii();
            fits.then(|| prefix.bytes().rev().fold(0, |word, byte| word << 8 | u64::from(byte)))
        };
        self.prefixes.clear();
        self.prefixes.extend(tables.classes.iter().map(|class| word(tables.str(class.prefix))));
    }
}

impl Printer<'_> {
    #[inline]
    fn fresh(&mut self, ty: Ty) -> Register {
        let Repr::Register { class, .. } = self.target.tables.repr(ty) else {
            unreachable!("the legalizer leaves only legal types")
        };
        let number = &mut self.registers.counts[class as usize];
        *number += 1;
        Register(match self.registers.prefixes[class as usize] {
            Some(prefix) if *number < 100_000 => prefix | digits(*number) << (8 * word_length(prefix)),
            _ => LONG | u64::from(class) << 32 | u64::from(*number),
        })
    }

    #[inline(always)]
    pub(super) fn register_of(&mut self, value: Value) -> Register {
        let mut register = self.registers.of_value[value.index()];
        if register == Register(0) {
            register = self.fresh(self.machine.function[value].ty);
            self.registers.of_value[value.index()] = register;
        }
        register
    }

    pub(super) fn edge_register_of(&mut self, phi: Value) -> Register {
        self.registers.of_edge.get(&phi).copied().unwrap_or_else(|| self.register_of(phi))
    }

    /// Gives a variable its leader's register. Each is a value, and whether its edges' register is meant.
    pub(super) fn share(&mut self, (value, is_edge): (Value, bool), leader: (Value, bool)) {
        let register = match leader {
            _ if leader == (value, is_edge) => self.fresh(self.machine.function[value].ty),
            (phi, true) => self.edge_register_of(phi),
            (other, false) => self.register_of(other),
        };
        if !is_edge {
            self.registers.of_value[value.index()] = register;
        } else if register != self.register_of(value) {
            self.registers.of_edge.insert(value, register);
        }
    }

    #[inline(always)]
    pub(super) fn spell(&self, register: Register, out: &mut Vec<u8>) {
        if register.0 & LONG == 0 {
            return append_word(out, register.0);
        }
        let tables = self.target.tables;
        out.extend_from_slice(tables.str(tables.classes[(register.0 >> 32) as u8 as usize].prefix).as_bytes());
        append_number(out, (register.0 as u32).into());
    }

    pub(super) fn copy(&mut self, to: Register, value: Value, out: &mut Vec<u8>) {
        if self.registers.of_value[value.index()] == to {
            return;
        }
        self.print(Op::COPY, self.machine.function[value].ty, out, |printer, operand, out| match operand {
            Some(_) => printer.operand(value, Constants::InPlace, out),
            None => printer.spell(to, out),
        });
    }

    #[inline(always)]
    pub(super) fn operand(&mut self, value: Value, constants: Constants, out: &mut Vec<u8>) {
        let inst = &self.machine.function[value];
        if inst.op.floats() && inst.op != Op::RESULT {
            return self.other_operand(value, inst, constants, out);
        }
        let register = self.register_of(value);
        self.spell(register, out);
    }

    #[inline(never)]
    fn other_operand(&mut self, value: Value, inst: &Inst, constants: Constants, out: &mut Vec<u8>) {
        match (inst.op, constants) {
            (Op::PARTS, _) => {
                for (n, &part) in self.machine.function.args(value).iter().enumerate() {
                    out.extend_from_slice(if n > 0 { b", " } else { b"" });
                    self.operand(part, constants, out);
                }
                return;
            }
            (Op::SYMBOL, Constants::AsAddress) if !self.machine.takes_offset(value) => {}
            (Op::SYMBOL, Constants::InPlace | Constants::AsAddress) => return self.address(value, out),
            (Op::CONSTANT | Op::UNDEF, Constants::InPlace | Constants::WhereAllowed) => {
                if let Repr::Register { immediate, .. } = self.target.tables.repr(inst.ty)
                    && (immediate != Immediate::No || constants == Constants::InPlace)
                {
                    return self.literal(inst, immediate, out);
                }
            }
            _ => {}
        }
        // The copy is written after the line that has been begun, and then changes places with it.
        let (register, start, begun) = (self.fresh(inst.ty), self.line_start, out.len() - self.line_start);
        self.copy(register, value, out);
        out[start..].rotate_left(begun);
        self.line_start = out.len() - begun;
        self.spell(register, out);
    }

    fn literal(&self, constant: &Inst, immediate: Immediate, out: &mut Vec<u8>) {
        let mut decimal = |value: i64| append_number(out, value);
        let prefix = match immediate {
            _ if constant.ty == Ty::I1 => return decimal(constant.imm as i64),
            Immediate::Hex(prefix) => self.target.tables.str(prefix),
            _ if constant.ty.is_int() => return decimal(constant.ty.signed(constant.imm)),
            _ => "0x",
        };
        out.extend_from_slice(prefix.as_bytes());
        let digits = (0..constant.ty.bits().div_ceil(4)).rev();
        out.extend(digits.map(|n| b"0123456789ABCDEF"[(constant.imm >> (4 * n) & 15) as usize]));
    }

    fn address(&mut self, value: Value, out: &mut Vec<u8>) {
        let machine = self.machine;
        let inst = &machine.function[value];

        let mut shows_offset = Machine::offset(inst) != 0;
        if let [base] = *machine.function.args(value) {
            self.operand(base, Constants::Copied, out);
        } else {
            let symbol = machine.symbols[(inst.imm >> 32) as usize];
            append(out, &machine.spellings[0].text, symbol.name);
            shows_offset |= symbol.offsets == Offsets::Always;
        }
        if shows_offset {
            out.push(b'+');
            append_number(out, Machine::offset(inst));
        }
    }
}
