//! One statement of assembly, in two steps.
//!
//! First its operands are resolved: each gets a register or stands in place, and a constant that must be in a register
//! gets a copy, which is a statement of its own. Then the statement is printed, which decides nothing.

use lowerdeck_ir::{Block, Inst, Op, Span, Ty, Value};
use lowerdeck_runtime::legalize::{Machine, Offsets, OperandSlot, Selection, SelectionPool};
use lowerdeck_runtime::tables::{Immediate, Repr};

use super::Printer;
use super::registers::Register;
use super::text::{append, append_number};

#[derive(Clone, Copy)]
pub(super) enum Operand {
    Nothing,
    Register(Register),
    Constant(Value),
    /// A `SYMBOL` that has a name.
    Symbol(Value),
    /// A register and an offset.
    Address(Register, i32),
    Label(Block),
    /// These of the printer's `lists`, with commas between.
    List(Span),
}

/// What an operand may be, beside a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum InPlace {
    Nothing,
    /// A constant, if its type has immediates.
    Immediates,
    Symbols,
    Anything,
}

impl Printer<'_> {
    /// Prints an instruction that a rule or the host has selected, without its line's end.
    #[inline]
    pub(super) fn instruction(&mut self, value: Value, inst: &Inst, out: &mut Vec<u8>) -> bool {
        let function = &self.machine.function;
        let args = function.args(value);
        self.statement(self.machine.selection(inst), b"\t", out, |printer, slot, out| {
            let (operand, in_place) = match slot {
                OperandSlot::Nothing => return Operand::Nothing,
                OperandSlot::Result(n) => return Operand::Register(printer.register_of(value.result(n as usize))),
                OperandSlot::Register(n) => (args[n as usize], InPlace::Nothing),
                OperandSlot::Immediate(n) => (args[n as usize], InPlace::Immediates),
                OperandSlot::Operand(n) => (args[n as usize], InPlace::Anything),
                OperandSlot::Address(n) => (args[n as usize], InPlace::Symbols),
                OperandSlot::Part { operand, part, may_be_immediate } => {
                    let in_place = if may_be_immediate { InPlace::Immediates } else { InPlace::Nothing };
                    (function.arg(args[operand as usize], part as usize), in_place)
                }
            };
            printer.resolve(operand, in_place, out)
        })
    }

    /// Prints one of the writer's own operations, as a whole line. `operands` has the result last, if there is one.
    pub(super) fn own_statement(&mut self, op: Op, ty: Ty, operands: &[Operand], out: &mut Vec<u8>) {
        let indent: &[u8] = if op == Op::LABEL { b"" } else { b"\t" };
        let has_text = self.statement(self.machine.writer_selection(op, ty), indent, out, |_, slot, _| match slot {
            OperandSlot::Register(n) | OperandSlot::Immediate(n) | OperandSlot::Address(n) => operands[n as usize],
            OperandSlot::Result(_) => operands[operands.len() - 1],
            _ => Operand::Nothing,
        });
        if has_text {
            out.push(b'\n');
        }
    }

    /// Says whether it has printed anything: an empty template gets no line.
    #[inline(always)]
    fn statement(
        &mut self,
        (pool, selection): (&SelectionPool, &Selection),
        indent: &[u8],
        out: &mut Vec<u8>,
        mut resolve: impl FnMut(&mut Self, OperandSlot, &mut Vec<u8>) -> Operand,
    ) -> bool {
        let fragments = &pool.fragments[selection.fragments.range()];
        let first = self.operands.len();
        for fragment in fragments {
            let operand = resolve(self, fragment.then, out);
            self.operands.push(operand);
        }

        out.extend_from_slice(indent);
        let start = out.len();
        for (fragment, &operand) in fragments.iter().zip(&self.operands[first..]) {
            append(out, &pool.text, fragment.text);
            match operand {
                Operand::Nothing => {}
                Operand::Register(register) => self.spell(register, out),
                other => self.print_operand(other, out),
            }
        }
        self.operands.truncate(first);
        let has_text = out.len() > start;
        if !has_text {
            out.truncate(start - indent.len());
        }
        has_text
    }

    pub(super) fn copy(&mut self, to: Register, value: Value, out: &mut Vec<u8>) {
        if !self.is_in(value, to) {
            let from = self.resolve(value, InPlace::Anything, out);
            self.own_statement(Op::COPY, self.machine.function[value].ty, &[from, Operand::Register(to)], out);
        }
    }

    #[inline(always)]
    pub(super) fn resolve(&mut self, value: Value, in_place: InPlace, out: &mut Vec<u8>) -> Operand {
        let op = self.machine.function[value].op;
        if op.floats() && op != Op::RESULT {
            return self.resolve_unplaced(value, in_place, out);
        }
        Operand::Register(self.register_of(value))
    }

    #[inline(never)]
    fn resolve_unplaced(&mut self, value: Value, in_place: InPlace, out: &mut Vec<u8>) -> Operand {
        let function = &self.machine.function;
        let inst = &function[value];
        match (inst.op, in_place) {
            // Parts are never lists themselves, so those of one value lie side by side.
            (Op::PARTS, _) => {
                let start = self.lists.len() as u32;
                for &part in function.args(value) {
                    let operand = self.resolve(part, in_place, out);
                    self.lists.push(operand);
                }
                Operand::List(Span { start, len: self.lists.len() as u32 - start })
            }
            (Op::SYMBOL, InPlace::Symbols) if !self.machine.takes_offset(value) => self.copied(value, out),
            (Op::SYMBOL, InPlace::Anything | InPlace::Symbols) => match *function.args(value) {
                [base] => Operand::Address(self.register_of(base), Machine::offset(inst) as i32),
                _ => Operand::Symbol(value),
            },
            (Op::CONSTANT | Op::UNDEF, InPlace::Anything) => Operand::Constant(value),
            (Op::CONSTANT | Op::UNDEF, InPlace::Immediates) if self.immediate(inst.ty) != Immediate::No => {
                Operand::Constant(value)
            }
            _ => self.copied(value, out),
        }
    }

    fn copied(&mut self, value: Value, out: &mut Vec<u8>) -> Operand {
        let register = self.fresh(self.machine.function[value].ty);
        self.copy(register, value, out);
        Operand::Register(register)
    }

    fn immediate(&self, ty: Ty) -> Immediate {
        if let Repr::Register { immediate, .. } = self.tables.repr(ty) { immediate } else { Immediate::No }
    }

    #[inline(never)]
    fn print_operand(&self, operand: Operand, out: &mut Vec<u8>) {
        let append_offset = |offset: i64, shows_zero: bool, out: &mut Vec<u8>| {
            if offset != 0 || shows_zero {
                out.push(b'+');
                append_number(out, offset);
            }
        };
        match operand {
            Operand::Nothing => {}
            Operand::Register(register) => self.spell(register, out),
            Operand::Constant(value) => self.print_constant(&self.machine.function[value], out),
            Operand::Symbol(value) => {
                let inst = &self.machine.function[value];
                let (name, offsets) = self.machine.symbol(inst);
                out.extend_from_slice(name);
                append_offset(Machine::offset(inst), offsets == Offsets::Always, out);
            }
            Operand::Address(base, offset) => {
                self.spell(base, out);
                append_offset(offset.into(), false, out);
            }
            Operand::Label(block) => {
                out.extend_from_slice(self.label_prefix);
                append_number(out, block.0.into());
            }
            Operand::List(list) => {
                for (n, &item) in self.lists[list.range()].iter().enumerate() {
                    if n > 0 {
                        out.extend_from_slice(b", ");
                    }
                    self.print_operand(item, out);
                }
            }
        }
    }

    fn print_constant(&self, constant: &Inst, out: &mut Vec<u8>) {
        let prefix = match self.immediate(constant.ty) {
            _ if constant.ty == Ty::I1 => return append_number(out, constant.imm as i64),
            Immediate::Hex(prefix) => self.tables.str(prefix),
            _ if constant.ty.is_int() => return append_number(out, constant.ty.signed(constant.imm)),
            _ => "0x",
        };
        out.extend_from_slice(prefix.as_bytes());
        let digits = (0..constant.ty.bits().div_ceil(4)).rev();
        out.extend(digits.map(|n| b"0123456789ABCDEF"[(constant.imm >> (4 * n) & 15) as usize]));
    }
}
