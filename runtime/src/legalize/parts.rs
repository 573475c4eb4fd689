//! Values that no one register holds: taking them apart and putting them together.

use lowerdeck_ir::{Inst, Op, Ty, Value};
use smallvec::SmallVec;

use super::{Legalizer, Values};
use crate::tables::{MAX_TYPES, Repr};

impl Legalizer<'_> {
    /// The type of each part, and how many there are. `None` for a type that one register holds.
    #[inline]
    pub(super) fn shape(&self, ty: Ty) -> Option<(Ty, u32)> {
        match self.tables.repr(ty) {
            Repr::Register { .. } | Repr::Refused(_) => None,
            Repr::Promoted(holder) => Some((holder, 1)),
            Repr::Halved => Some((Ty::int(ty.bits() / 2), 2)),
            Repr::Parts(part) => Some((part, ty.lanes() / part.lanes())),
        }
    }

    pub(super) fn part(&mut self, value: Value, n: u32) -> Value {
        let inst @ Inst { op, ty, .. } = self.out.function[value];
        if op == Op::PARTS {
            return self.out.function.arg(value, n as usize);
        }
        let (part, _) = self.shape(ty).unwrap_or((ty, 1));
        match op {
            // A negative constant is more often compared or added than zero-extended, so it keeps its sign.
            Op::CONSTANT if n == 0 => self.constant(part, inst.signed()),
            Op::CONSTANT => self.constant(part, inst.signed() >> part.bits().min(63)),
            _ => self.undef(part),
        }
    }

    /// The type of each register that values of these types take, in order.
    pub fn register_types(&self, of: &[Ty]) -> SmallVec<[Ty; 8]> {
        let mut types = SmallVec::new();
        of.iter().for_each(|&ty| self.add_register_types(ty, &mut types));
        types
    }

    fn add_register_types(&self, ty: Ty, types: &mut SmallVec<[Ty; 8]>) {
        match self.shape(ty) {
            None => types.push(ty),
            Some((part, count)) => (0..count).for_each(|_| self.add_register_types(part, types)),
        }
    }

    /// Appends the value's registers and constants.
    pub fn flatten(&mut self, value: Value, registers: &mut Values) {
        let Some((_, count)) = self.shape(self.ty(value)) else { return registers.push(value) };
        for n in 0..count {
            let part = self.part(value, n);
            self.flatten(part, registers);
        }
    }

    /// The reverse of [`flatten`](Self::flatten).
    pub fn assemble(&mut self, ty: Ty, registers: &mut dyn Iterator<Item = Value>) -> Value {
        let Some((part, count)) = self.shape(ty) else { return registers.next().unwrap_or(Value::NONE) };
        let parts: Values = (0..count).map(|_| self.assemble(part, registers)).collect();
        self.out.parts(ty, &parts)
    }

    #[inline(always)]
    fn is_operand(&self, value: Value) -> bool {
        let Inst { op, ty, .. } = self.out.function[value];
        !op.is_unplaced() || self.is_legal(ty)
    }

    /// Gives a register, a constant that fits one, or a `PARTS` of those.
    #[inline]
    pub(super) fn as_operand(&mut self, value: Value) -> Value {
        if self.is_operand(value) { value } else { self.registers_of(value) }
    }

    /// The same for a list. Most lists stay as they are, and the others are copied to `changed`.
    #[inline(always)]
    pub(super) fn as_operands<'v>(&mut self, values: &'v [Value], changed: &'v mut Values) -> &'v [Value] {
        if values.iter().all(|&value| self.is_operand(value)) {
            return values;
        }
        values.iter().for_each(|&value| changed.push(self.as_operand(value)));
        changed
    }

    #[inline(never)]
    fn registers_of(&mut self, value: Value) -> Value {
        if let Some((holder, 1)) = self.shape(self.ty(value))
            && self.is_legal(holder)
        {
            return self.part(value, 0);
        }
        let mut registers = Values::new();
        self.flatten(value, &mut registers);
        self.bundle(&registers)
    }

    #[inline(never)]
    pub(super) fn built_in(&mut self, op: Op, [ty, other, ..]: [Ty; MAX_TYPES], args: &[Value]) -> Value {
        match op {
            Op::WIDEN => self.part(args[0], 0),
            Op::NARROW if self.is_constant(args[0]) => {
                self.out.function.constant(ty, self.out.function[args[0]].bits())
            }
            Op::NARROW => self.out.parts(ty, args),
            Op::LO | Op::HI if ty.is_vector() => self.half_of_vector(args[0], op == Op::HI),
            Op::LO | Op::HI => self.part(args[0], u32::from(op == Op::HI)),
            Op::PAIR => self.pair(ty, args),
            Op::JOIN => self.join(args[0], args[1]),
            Op::LANE => match self.bits(args[1]) {
                Some(lane) if lane < u64::from(ty.lanes()) => self.lane(args[0], lane as u32),
                _ => {
                    self.fail(format!("a rule asks for a lane of {ty} that is no constant, or that doesn't exist"));
                    self.undef(ty.element())
                }
            },
            Op::SPLAT => self.splat(ty, args[0]),
            _ => {
                if self.is_legal(other) && !self.out.function[args[0]].op.is_unplaced() {
                    self.out.assume_extended(args[0], ty, op == Op::ASSUME_SEXT);
                }
                args[0]
            }
        }
    }

    /// Halves that spell a small constant stay one, so that folds can see it.
    fn pair(&mut self, half: Ty, halves: &[Value]) -> Value {
        let whole = Ty::int(2 * half.bits());
        match (self.bits(halves[0]), self.bits(halves[1])) {
            (Some(low), Some(high)) if half.bits() < 64 => self.constant(whole, (high << half.bits() | low) as i64),
            (Some(low), Some(high)) if (low as i64) >> 63 == high as i64 => self.constant(whole, low as i64),
            _ => self.out.parts(whole, halves),
        }
    }

    /// Pins down every undefined part. A register that was never written could differ from use to use.
    pub(super) fn freeze(&mut self, value: Value) -> Value {
        let mut registers = Values::new();
        self.flatten(value, &mut registers);
        for register in &mut registers {
            if self.out.function[*register].op == Op::UNDEF {
                *register = self.out.function.constant(self.ty(*register), 0);
            }
        }
        self.assemble(self.ty(value), &mut registers.into_iter())
    }
}
