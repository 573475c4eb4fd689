//! Pulls the constant parts of an address out to its end, where they cost nothing. Addresses that differ only by a
//! constant then share the rest.

use lowerdeck_ir::{Field, Flags, Function, Op, Ty, Value};
use lowerdeck_runtime::tables::SlotKind;
use smallvec::SmallVec;

use super::simplify::Walk;
use crate::edit::{Editor, Values, address_operands};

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

/// An address less its constant part, as a program for a stack machine.
///
/// It is read whole before any of it is emitted. Emitting may merge two instructions and so drop a flag, after which a
/// second reading would open other operations than the first.
type Steps = SmallVec<[Step; 8]>;

#[derive(Clone, Copy)]
enum Step {
    Term(Value, Widening),
    Add,
    Subtract,
    Negate,
    Scale(i64),
}

/// Gives the value's constant part, and appends the steps that make the rest, if there is any.
fn read(function: &Function, value: Value, widening: Widening, depth: u32, steps: &mut Steps) -> i64 {
    let start = steps.len();
    let shape = shape(function, value, widening, depth);
    let constant = match shape {
        Shape::Constant(constant) => return constant,
        Shape::Sum(a, b) | Shape::Difference(a, b) => {
            let is_sum = matches!(shape, Shape::Sum(..));
            let first = read(function, a, widening, depth - 1, steps);
            let middle = steps.len();
            let second = read(function, b, widening, depth - 1, steps);
            match (middle > start, steps.len() > middle) {
                (true, true) => steps.push(if is_sum { Step::Add } else { Step::Subtract }),
                (false, true) if !is_sum => steps.push(Step::Negate),
                _ => {}
            }
            if is_sum { first.wrapping_add(second) } else { first.wrapping_sub(second) }
        }
        Shape::Scaled(a, by) => {
            let constant = read(function, a, widening, depth - 1, steps);
            if steps.len() > start {
                steps.push(Step::Scale(by));
            }
            constant.wrapping_mul(by)
        }
        Shape::Widened(a, inner) => read(function, a, inner, depth - 1, steps),
        Shape::Opaque => 0,
    };
    if constant == 0 {
        steps.truncate(start);
        steps.push(Step::Term(value, widening));
    }
    constant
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
        let mut steps = Steps::new();
        let offset = ty.signed(read(editor.function, address, widening, DEPTH, &mut steps) as u64);
        if offset == 0 || i32::try_from(offset).is_err() {
            return address;
        }
        let Some(base) = self.emit_steps(editor, &steps, ty) else { return address };
        let offset = editor.function.constant(ty, offset as u64);
        // Most addresses have this form already, and `make` would leave a dead twin of each.
        if editor.function[address].op == Op::ADD && editor.function.args(address) == [base, offset] {
            return address;
        }
        self.make(editor, Op::ADD, ty, &[base, offset])
    }

    fn emit_steps(&mut self, editor: &mut Editor, steps: &[Step], ty: Ty) -> Option<Value> {
        let mut stack = Values::new();
        for &step in steps {
            let (op, operands) = match step {
                Step::Term(value, widening) => {
                    stack.push(match widening {
                        Widening::None | Widening::NoneInSmallSpace => value,
                        Widening::Signed | Widening::SignedInSmallSpace => self.make(editor, Op::SEXT, ty, &[value]),
                        Widening::Unsigned => self.make(editor, Op::ZEXT, ty, &[value]),
                    });
                    continue;
                }
                Step::Add | Step::Subtract => {
                    let second = stack.pop()?;
                    (if let Step::Add = step { Op::ADD } else { Op::SUB }, [stack.pop()?, second])
                }
                Step::Negate => (Op::SUB, [editor.function.constant(ty, 0), stack.pop()?]),
                Step::Scale(by) => (Op::MUL, [stack.pop()?, editor.function.constant(ty, by as u64)]),
            };
            stack.push(self.make(editor, op, ty, &operands));
        }
        stack.pop()
    }
}
