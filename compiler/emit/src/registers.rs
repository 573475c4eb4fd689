//! Numbering registers, and spelling their names.

use lowerdeck_ir::{Ty, Value};
use lowerdeck_runtime::tables::{Repr, Tables};
use rustc_hash::FxHashMap;

use super::Printer;
use super::text::{append_number, append_word, digits, word_length};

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

impl Registers {
    pub fn short_name(&self, value: Value) -> Option<Vec<u8>> {
        let Register(word) = self.of_value[value.index()];
        (word != 0 && word & LONG == 0).then(|| word.to_le_bytes()[..word_length(word)].to_vec())
    }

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
    pub(super) fn fresh(&mut self, ty: Ty) -> Register {
        let Repr::Register { class, .. } = self.tables.repr(ty) else {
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
        let tables = self.tables;
        out.extend_from_slice(tables.str(tables.classes[(register.0 >> 32) as u8 as usize].prefix).as_bytes());
        append_number(out, (register.0 as u32).into());
    }

    /// Whether the value has been given this register.
    pub(super) fn is_in(&self, value: Value, register: Register) -> bool {
        self.registers.of_value[value.index()] == register
    }
}
