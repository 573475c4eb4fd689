//! Which values are sure not to be poison. Facts hold only of those, so they may not be carried from a value that may be
//! poison to one that is not.

use lowerdeck_ir::{Flags, Op, Range, Traits, Value};

use super::Walk;

/// Operands are followed this deep.
const DEEPEST: u32 = 5;

impl Walk<'_, '_> {
    pub fn is_never_poison(&self, value: Value) -> bool {
        self.is_never_poison_within(value, DEEPEST)
    }

    fn is_never_poison_within(&self, value: Value, depth: u32) -> bool {
        let inst = &self.function[value];
        let args = self.function.args(value);
        match inst.op {
            Op::CONSTANT | Op::WIDE_CONSTANT | Op::GLOBAL | Op::ALLOCA | Op::FREEZE => true,
            _ if self.state.facts.known(value).was_tested => true,
            // A kernel's parameters come from the host, and an intrinsic with no operands reads a register.
            Op::PARAM => self.is_kernel,
            op if !op.is_core() => args.is_empty(),
            _ => {
                let is_sound = |&arg: &Value| self.is_never_poison_within(self.function.resolve(arg), depth - 1);
                depth > 0 && !self.may_make_poison(value) && args.iter().all(is_sound)
            }
        }
    }

    /// Whether the result may be poison though no operand is.
    fn may_make_poison(&self, value: Value) -> bool {
        let inst = &self.function[value];
        let range = |n: usize| self.fact(self.function.resolve(self.function.arg(value, n))).range;
        if inst.ty.word_bits().is_none() {
            return !(inst.op == Op::PTRADD && inst.flags.is_empty());
        }
        let holding = match inst.op {
            Op::SHL | Op::LSHR | Op::ASHR if range(1).umax >= inst.ty.bits().into() => return true,
            op if op.is(Traits::INTEGER_BINARY) => Range::never_wraps(op, inst.ty, range(0), range(1)),
            Op::ZEXT if range(0).is_non_negative() => Flags::NNEG,
            Op::ZEXT | Op::SEXT | Op::TRUNC | Op::SELECT | Op::UMIN | Op::UMAX | Op::SMIN | Op::SMAX => Flags::empty(),
            op if op.is_integer_compare() => Flags::empty(),
            _ => return true,
        };
        !holding.contains(inst.flags)
    }
}
