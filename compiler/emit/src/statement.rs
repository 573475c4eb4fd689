//! One statement of assembly: the text that was selected for it, with its operands filled in.
//!
//! A constant that must be in a register gets a copy, which comes first. So an instruction is composed in a buffer of
//! its own, and joins the output once its operands are known.

use lowerdeck_ir::machine::{Offsets, OperandSlot};
use lowerdeck_ir::{Block, Inst, Op, Ty, Value};
use lowerdeck_runtime::tables::{Immediate, Repr};

use super::Printer;
use super::registers::Register;
use super::text::{append, append_number};

/// An operand of a label, a branch or a copy.
#[derive(Clone, Copy)]
pub(super) enum Operand<'o> {
    Register(Register),
    /// A constant or a symbol.
    Literal(Value),
    Labels(&'o [Block]),
}

/// What an operand may be, beside a register.
#[derive(Clone, Copy, PartialEq, Eq)]
enum InPlace {
    Nothing,
    /// A constant, if its type has immediates.
    Immediates,
    Symbols,
    Anything,
}

impl Printer<'_> {
    /// Composes an instruction in `line`. The copies that it needs go to `out`.
    #[inline(always)]
    pub(super) fn instruction(&mut self, value: Value, inst: &Inst, line: &mut Vec<u8>, out: &mut Vec<u8>) {
        let function = &self.machine.function;
        let args = function.args(value);
        let (pool, selection) = self.machine.selection(inst);
        for fragment in &pool.fragments[selection.fragments.range()] {
            append(line, &pool.text, fragment.text);
            let (operand, in_place) = match fragment.then {
                OperandSlot::Nothing => continue,
                OperandSlot::Tie { result, operand } => {
                    self.tie(value.result(result.into()), args[usize::from(operand)], out);
                    continue;
                }
                OperandSlot::Result(n) => (value.result(n as usize), InPlace::Nothing),
                OperandSlot::Register(n) => (args[n as usize], InPlace::Nothing),
                OperandSlot::Immediate(n) => (args[n as usize], InPlace::Immediates),
                OperandSlot::Operand(n) => (args[n as usize], InPlace::Anything),
                OperandSlot::Address(n) => (args[n as usize], InPlace::Symbols),
                OperandSlot::Part { operand, part, may_be_immediate } => {
                    let in_place = if may_be_immediate { InPlace::Immediates } else { InPlace::Nothing };
                    (function.arg(args[operand as usize], part as usize), in_place)
                }
            };
            if self.has_register(operand) {
                let register = self.register_of(operand);
                self.spell(register, line);
            } else {
                self.unplaced_operand(operand, in_place, line, out);
            }
        }
    }

    /// Prints one of the writer's own operations. `operands` has the result last, if there is one.
    pub(super) fn own_statement(&mut self, op: Op, ty: Ty, operands: &[Operand], out: &mut Vec<u8>) {
        let (pool, selection) = self.machine.writer_selection(op, ty);
        let fragments = &pool.fragments[selection.fragments.range()];
        if matches!(fragments, [only] if only.text.len == 0) {
            return;
        }
        if op != Op::LABEL {
            out.push(b'\t');
        }
        for fragment in fragments {
            append(out, &pool.text, fragment.text);
            let operand = match fragment.then {
                OperandSlot::Register(n) | OperandSlot::Immediate(n) | OperandSlot::Address(n) => operands[n as usize],
                OperandSlot::Result(_) => operands[operands.len() - 1],
                _ => continue,
            };
            match operand {
                Operand::Register(register) => self.spell(register, out),
                Operand::Literal(value) => self.literal(value, out),
                Operand::Labels(blocks) => self.labels(blocks, out),
            }
        }
        out.push(b'\n');
    }

    pub(super) fn copy(&mut self, to: Register, value: Value, out: &mut Vec<u8>) {
        if self.is_in(value, to) {
            return;
        }
        let from =
            if self.has_register(value) { Operand::Register(self.register_of(value)) } else { Operand::Literal(value) };
        self.own_statement(Op::COPY, self.machine.function[value].ty, &[from, Operand::Register(to)], out);
    }

    /// Even `undef` is copied. ptxas may read a register that nothing wrote as another value at each use.
    #[inline(never)]
    fn tie(&mut self, result: Value, operand: Value, out: &mut Vec<u8>) {
        let register = self.register_of(result);
        self.copy(register, operand, out);
    }

    /// Gives the value's register, or a new one that it is copied to.
    pub(super) fn in_register(&mut self, value: Value, out: &mut Vec<u8>) -> Register {
        if self.has_register(value) {
            return self.register_of(value);
        }
        let register = self.fresh(self.machine.function[value].ty);
        self.copy(register, value, out);
        register
    }

    #[inline(always)]
    fn has_register(&self, value: Value) -> bool {
        let op = self.machine.function[value].op;
        !op.is_unplaced() || op == Op::RESULT
    }

    #[inline(never)]
    fn unplaced_operand(&mut self, value: Value, in_place: InPlace, line: &mut Vec<u8>, out: &mut Vec<u8>) {
        let function = &self.machine.function;
        let inst = &function[value];
        let stands_in_place = match (inst.op, in_place) {
            (Op::PARTS, _) => {
                for (n, &part) in function.args(value).iter().enumerate() {
                    if n > 0 {
                        line.extend_from_slice(b", ");
                    }
                    self.unplaced_operand(part, in_place, line, out);
                }
                return;
            }
            (Op::UNDEF, _) if inst.ty == Ty::VOID => return self.labels(&[self.branch_target], line),
            (Op::CONSTANT | Op::UNDEF | Op::SYMBOL, InPlace::Anything) => true,
            (Op::CONSTANT | Op::UNDEF, InPlace::Immediates) => self.immediate(inst.ty) != Immediate::No,
            (Op::SYMBOL, InPlace::Symbols) => self.machine.takes_offset(value),
            _ => false,
        };
        if stands_in_place {
            self.literal(value, line);
        } else {
            let register = self.in_register(value, out);
            self.spell(register, line);
        }
    }

    fn immediate(&self, ty: Ty) -> Immediate {
        if let Repr::Register { immediate, .. } = self.tables.repr(ty) { immediate } else { Immediate::No }
    }

    fn labels(&self, blocks: &[Block], out: &mut Vec<u8>) {
        for (n, block) in blocks.iter().enumerate() {
            if n > 0 {
                out.extend_from_slice(b", ");
            }
            out.extend_from_slice(self.label_prefix);
            append_number(out, block.0.into());
        }
    }

    fn literal(&mut self, value: Value, out: &mut Vec<u8>) {
        let inst = &self.machine.function[value];
        if inst.op != Op::SYMBOL {
            return self.constant(inst, out);
        }
        let mut shows_offset = inst.offset() != 0;
        if let [base] = *self.machine.function.args(value) {
            let register = self.register_of(base);
            self.spell(register, out);
        } else {
            let (name, offsets) = self.machine.symbol(inst);
            out.extend_from_slice(name);
            shows_offset |= offsets == Offsets::Always;
        }
        if shows_offset {
            out.push(b'+');
            append_number(out, inst.offset());
        }
    }

    fn constant(&self, constant: &Inst, out: &mut Vec<u8>) {
        if constant.ty == Ty::I1 {
            return append_number(out, constant.bits() as i64);
        }
        let prefix = match self.immediate(constant.ty) {
            Immediate::Hex(prefix) => self.tables.str(prefix),
            _ if constant.ty.is_int() => return append_number(out, constant.signed()),
            _ => "0x",
        };
        out.extend_from_slice(prefix.as_bytes());
        let digits = (0..constant.ty.bits().div_ceil(4)).rev();
        out.extend(digits.map(|n| b"0123456789ABCDEF"[(constant.bits() >> (4 * n) & 15) as usize]));
    }
}
