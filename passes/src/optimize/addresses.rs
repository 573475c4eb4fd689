//! Pulls the constant parts of an address out to its end, where they cost nothing. Addresses that differ only by a
//! constant then share the rest.

use lowerdeck_runtime::ir::{Field, Flags, Function, Op, Ty, Value};
use lowerdeck_runtime::tables::SlotKind;

use super::simplify::Walk;
use crate::edit::{Editor, address_operands};

const DEPTH: u32 = 8;

/// How a part of the address is widened to the address's type.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Widening {
    None,
    /// As `None`, but the address is in a small space, where it may be off by a multiple of 2^32.
    NoneInSmallSpace,
    Signed,
    /// As `Signed`, from 32 bits or more, in a small space.
    SignedInSmallSpace,
    Unsigned,
}

/// One step from a value to the operands that it is a sum of.
enum Shape {
    Constant(i64),
    Sum(Value, Value),
    Difference(Value, Value),
    /// An operand, and the constant that it is multiplied by.
    Scaled(Value, i64),
    Widened(Value, Widening),
    Opaque,
}

impl Widening {
    fn read(self, ty: Ty, bits: u64) -> i64 {
        if self == Widening::Unsigned { bits as i64 } else { ty.signed(bits) }
    }
}

/// Under a widening, only operations that are known not to wrap can be opened.
fn shape(function: &Function, value: Value, widening: Widening, depth: u32) -> Shape {
    let inst = &function[value];
    let constant = |n: usize| function.bits(function.arg(value, n));
    let is_exact = match widening {
        Widening::None | Widening::NoneInSmallSpace => true,
        Widening::SignedInSmallSpace if inst.op == Op::ADD && constant(1).is_some() => true,
        Widening::Signed | Widening::SignedInSmallSpace => inst.flags.contains(Flags::NSW),
        Widening::Unsigned => inst.flags.contains(Flags::NUW),
    };
    match (inst.op, function.args(value)) {
        (Op::CONSTANT, _) => Shape::Constant(widening.read(inst.ty, inst.imm)),
        _ if depth == 0 => Shape::Opaque,
        (Op::ADD, &[a, b]) if is_exact => Shape::Sum(a, b),
        (Op::OR, &[a, b]) if inst.flags.contains(Flags::DISJOINT) => Shape::Sum(a, b),
        (Op::SUB, &[a, b]) if is_exact => Shape::Difference(a, b),
        (Op::MUL, &[a, _]) if is_exact => {
            constant(1).map_or(Shape::Opaque, |by| Shape::Scaled(a, widening.read(inst.ty, by)))
        }
        (Op::SHL, &[a, _]) if is_exact => constant(1)
            .filter(|&by| by + 1 < inst.ty.bits().into())
            .map_or(Shape::Opaque, |by| Shape::Scaled(a, 1 << by)),
        (Op::SEXT, &[a]) if widening == Widening::NoneInSmallSpace && function[a].ty.bits() >= 32 => {
            Shape::Widened(a, Widening::SignedInSmallSpace)
        }
        (Op::SEXT, &[a]) if widening != Widening::Unsigned => Shape::Widened(a, Widening::Signed),
        (Op::ZEXT, &[a])
            if inst.flags.contains(Flags::NNEG) && !function[a].flags.intersects(Flags::NUW | Flags::DISJOINT) =>
        {
            Shape::Widened(a, Widening::Signed)
        }
        (Op::ZEXT, &[a]) => Shape::Widened(a, Widening::Unsigned),
        _ => Shape::Opaque,
    }
}

fn constant_part(function: &Function, value: Value, widening: Widening, depth: u32) -> i64 {
    let part = |operand: Value| constant_part(function, operand, widening, depth - 1);
    match shape(function, value, widening, depth) {
        Shape::Constant(constant) => constant,
        Shape::Sum(a, b) => part(a).wrapping_add(part(b)),
        Shape::Difference(a, b) => part(a).wrapping_sub(part(b)),
        Shape::Scaled(a, by) => part(a).wrapping_mul(by),
        Shape::Widened(a, inner) => constant_part(function, a, inner, depth - 1),
        Shape::Opaque => 0,
    }
}

impl Walk<'_, '_> {
    /// Splits each operand of the instruction that is an address, or may be one.
    #[inline]
    pub fn split_addresses(&mut self, editor: &mut Editor, value: Value) {
        let (inst, context) = (editor.function[value], self.context);
        if inst.op < Op::LOAD && inst.op != Op::ASM {
            return;
        }
        for n in 0..inst.args.len as usize {
            let operand = editor.function.arg(value, n);
            let widening = match address_operands(inst.op) {
                [_] if n == 0 => {
                    let space = context.tables.spaces[inst.access().get(Field::SPACE) as usize];
                    if context.memory.small.contains(&space) { Widening::NoneInSmallSpace } else { Widening::None }
                }
                _ if editor.function[operand].op != Op::ADD => continue,
                _ if inst.op == Op::ASM && editor.function[operand].flags.contains(Flags::ADDRESS) => Widening::None,
                _ if inst.op == Op::ASM => continue,
                _ if matches!(context.tables.params(inst.op)[n].kind, SlotKind::Value | SlotKind::Immediate) => {
                    continue;
                }
                _ => Widening::None,
            };
            editor.function.args_mut(value)[n] = self.split_address(editor, operand, widening);
        }
    }

    fn split_address(&mut self, editor: &mut Editor, address: Value, widening: Widening) -> Value {
        let ty = editor.ty(address);
        let offset = ty.signed(constant_part(editor.function, address, widening, DEPTH) as u64);
        if offset == 0 || i32::try_from(offset).is_err() {
            return address;
        }
        let Some(base) = self.variable_part(editor, address, ty, widening, DEPTH) else { return address };
        let offset = editor.function.constant(ty, offset as u64);
        // Most addresses have this form already, and `make` would leave a dead twin of each.
        if editor.function[address].op == Op::ADD && editor.function.args(address) == [base, offset] {
            return address;
        }
        self.make(editor, Op::ADD, ty, &[base, offset])
    }

    /// The value less its `constant_part`, in the address's type; `None` if nothing is left.
    fn variable_part(
        &mut self,
        editor: &mut Editor,
        value: Value,
        ty: Ty,
        widening: Widening,
        depth: u32,
    ) -> Option<Value> {
        let shape = match shape(editor.function, value, widening, depth) {
            Shape::Constant(_) => return None,
            _ if constant_part(editor.function, value, widening, depth) == 0 => Shape::Opaque,
            shape => shape,
        };
        let mut part =
            |editor: &mut Editor, operand: Value| self.variable_part(editor, operand, ty, widening, depth - 1);
        match shape {
            Shape::Sum(a, b) => match (part(editor, a), part(editor, b)) {
                (Some(a), Some(b)) => Some(self.make(editor, Op::ADD, ty, &[a, b])),
                (a, b) => a.or(b),
            },
            Shape::Difference(a, b) => match (part(editor, a), part(editor, b)) {
                (a, Some(b)) => {
                    let a = a.unwrap_or_else(|| editor.function.constant(ty, 0));
                    Some(self.make(editor, Op::SUB, ty, &[a, b]))
                }
                (a, None) => a,
            },
            Shape::Scaled(a, by) => {
                let factors = [part(editor, a)?, editor.function.constant(ty, by as u64)];
                Some(self.make(editor, Op::MUL, ty, &factors))
            }
            Shape::Widened(a, inner) => self.variable_part(editor, a, ty, inner, depth - 1),
            _ => Some(match widening {
                Widening::None | Widening::NoneInSmallSpace => value,
                Widening::Signed | Widening::SignedInSmallSpace => self.make(editor, Op::SEXT, ty, &[value]),
                Widening::Unsigned => self.make(editor, Op::ZEXT, ty, &[value]),
            }),
        }
    }
}
