//! What one instruction may do. This is its operation's row of the table, narrowed by what the instruction says.

use lowerdeck_ir::{Flags, Function, Op, Traits, Value};

use crate::callee::Summary;
use crate::{Callees, Context};

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct Effects: u8 {
        const READS = 1;
        const WRITES = 1 << 1;
        /// It must run just when the program says, whether or not anything uses it.
        const PINNED = 1 << 2;
        /// It may not be copied onto separate paths, since the threads would then meet elsewhere.
        const CONVERGENT = 1 << 3;
    }
}

impl Effects {
    #[inline]
    pub fn is_removable(self) -> bool {
        !self.intersects(Effects::WRITES | Effects::PINNED)
    }
}

#[derive(Clone, Copy)]
pub struct Oracle<'o, 's> {
    pub context: &'o Context<'o, 's>,
    pub callees: &'o dyn Callees,
}

impl<'o> Oracle<'o, '_> {
    #[inline]
    pub fn traits(self, op: Op) -> Traits {
        if op.is_core() { op.traits() } else { self.context.operations.traits(op) }
    }

    #[inline]
    pub fn effects(self, function: &Function, value: Value) -> Effects {
        let inst = &function[value];
        match inst.op {
            op if !op.is(Traits::READS | Traits::WRITES) => Effects::empty(),
            Op::LOAD if inst.access().is_plain() => Effects::READS,
            _ => self.possible_effects(function, value),
        }
    }

    fn possible_effects(self, function: &Function, value: Value) -> Effects {
        const ORDERED: Effects = Effects::READS.union(Effects::WRITES).union(Effects::PINNED);
        let inst = &function[value];
        match inst.op {
            Op::ALLOCA => Effects::empty(),
            Op::STORE | Op::MEMSET if inst.access().is_plain() => Effects::WRITES,
            Op::MEMCPY | Op::MEMMOVE if inst.access().is_plain() => Effects::READS | Effects::WRITES,
            Op::LOAD => ORDERED,
            // Any assembly may ask which threads are with it.
            Op::ASM if inst.flags.contains(Flags::PURE) => Effects::CONVERGENT,
            Op::ASM => Effects::all(),
            Op::CALL => self.call_effects(function, value),
            op if op.is_terminator() => Effects::PINNED,
            op => {
                let traits = self.traits(op);
                let mut effects = Effects::empty();
                effects.set(Effects::READS, traits.contains(Traits::READS));
                if traits.contains(Traits::WRITES) {
                    effects |= ORDERED;
                }
                if traits.contains(Traits::CONVERGENT) {
                    effects |= Effects::CONVERGENT | Effects::PINNED;
                }
                effects
            }
        }
    }

    /// Front ends often leave out `convergent`, so a function that we can't see is taken to have it.
    fn call_effects(self, function: &Function, call: Value) -> Effects {
        if let Some(summary) = self.summary(function, call) {
            return summary.effects;
        }
        let module = self.context.module;
        match function.callee(call).and_then(|id| module.header(id)).map(|header| module.attributes_of(header)) {
            Some(attributes) if attributes.is_convergent => Effects::all(),
            Some(attributes) if attributes.no_memory => Effects::PINNED | Effects::CONVERGENT,
            Some(attributes) if attributes.read_only => Effects::all() - Effects::WRITES,
            _ => Effects::all(),
        }
    }

    /// Of the function that a call is sure to run, if the call has its number of operands.
    pub(crate) fn summary(self, function: &Function, call: Value) -> Option<&'o Summary> {
        let summary = &self.callees.get(function.callee(call)?)?.summary;
        (summary.is_exact && summary.params.len() + 1 == function.args(call).len()).then_some(summary)
    }

    /// Whether an instruction may run where the program did not run it. Its result may then be poison.
    #[inline]
    pub fn is_speculatable(self, function: &Function, value: Value) -> bool {
        let op = function[value].op;
        match op {
            Op::UDIV | Op::UREM => function.bits(function.arg(value, 1)).is_some_and(|divisor| divisor != 0),
            Op::SDIV | Op::SREM => {
                function.signed(function.arg(value, 1)).is_some_and(|divisor| !matches!(divisor, 0 | -1))
            }
            Op::PHI | Op::ALLOCA | Op::CALL => false,
            _ => !op.is_marker() && self.effects(function, value).is_empty(),
        }
    }
}
