//! What is known of an integer's bits, so that folds can drop needless extensions.
//!
//! Facts follow from what instructions compute, never from flags that make poison, so `freeze` needs no care.

use super::Machine;
use crate::ir::{Op, Ty, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(Rust, packed(4))]
pub struct Facts {
    /// The bits that are zero. Those above the type's width are set too.
    pub zeros: u64,
    /// How many of the top bits are equal.
    pub sign_bits: u32,
}

impl Facts {
    pub const NONE: Facts = Facts { zeros: 0, sign_bits: 1 };

    pub fn meet(self, other: Facts) -> Facts {
        Facts { zeros: self.zeros & other.zeros, sign_bits: self.sign_bits.min(other.sign_bits) }
    }

    /// How many bits it takes to hold the value as unsigned.
    fn active(self) -> u32 {
        64 - self.zeros.leading_ones()
    }
}

/// All but the low `bits` bits.
fn above(bits: u32) -> u64 {
    u64::MAX.checked_shl(bits).unwrap_or(0)
}

impl Machine {
    #[inline]
    pub fn facts_of(&self, value: Value) -> Facts {
        let inst = &self.function[value];
        let Some(bits) = inst.ty.word_bits() else { return Facts::NONE };
        let known = match inst.op {
            Op::CONSTANT => {
                let top = (inst.imm << (64 - bits)) as i64;
                Facts { zeros: !inst.imm, sign_bits: (top ^ top >> 63).leading_zeros().min(bits) }
            }
            Op::PARTS if inst.args.len == 1 => self.facts_of_held(self.function.arg(value, 0), bits),
            _ => self.facts.get(value.index()).copied().unwrap_or(Facts::NONE),
        };
        let zeros = known.zeros | above(bits);
        Facts { zeros, sign_bits: known.sign_bits.max(zeros.leading_ones() + bits - 64).max(1) }
    }

    #[inline(never)]
    fn facts_of_held(&self, holder: Value, bits: u32) -> Facts {
        let facts = self.facts_of(holder);
        Facts { sign_bits: facts.sign_bits.saturating_sub(self.function[holder].ty.bits() - bits), ..facts }
    }

    /// Whether this is a register of which nothing has been learnt, as most are.
    #[inline]
    fn is_unknown(&self, value: Value) -> bool {
        !self.function[value].op.floats() && self.facts.get(value.index()).is_none_or(|&facts| facts == Facts::NONE)
    }

    /// Adds to what is known of a value in a register.
    pub fn learn(&mut self, value: Value, facts: Facts) {
        if self.facts.len() <= value.index() {
            self.facts.resize(value.index() + 128, Facts::NONE);
        }
        let known = &mut self.facts[value.index()];
        *known = Facts { zeros: known.zeros | facts.zeros, sign_bits: known.sign_bits.max(facts.sign_bits) };
    }

    /// Notes that the value is an extension of its low bits, which are as many as `from` has.
    pub fn assume_extended(&mut self, value: Value, from: Ty, signed: bool) {
        let bits = self.function[value].ty.bits();
        if signed {
            self.learn(value, Facts { zeros: 0, sign_bits: bits.saturating_sub(from.bits()) + 1 });
        } else {
            self.learn(value, Facts { zeros: above(from.bits()), sign_bits: 1 });
        }
    }

    /// Records what follows for `result` from the operation that made it, whose first type is `from`.
    pub fn derive_facts(&mut self, op: Op, from: Ty, args: &[Value], result: Value) {
        if let Some(bits @ 2..) = self.function[result].ty.word_bits() {
            let facts = self.facts_after(op, from.bits(), args, bits);
            if facts.zeros & !above(bits) != 0 || facts.sign_bits > 1 {
                self.learn(result, facts);
            }
        }
    }

    #[inline(always)]
    fn facts_after(&self, op: Op, from: u32, args: &[Value], bits: u32) -> Facts {
        let arg = |n: usize| self.facts_of(args[n]);
        let amount =
            || self.function.bits(args[1]).filter(|&amount| amount < u64::from(bits)).map(|amount| amount as u32);
        let zeros = |zeros: u64| Facts { zeros, sign_bits: 1 };
        match op {
            Op::AND => {
                let (a, b) = (arg(0), arg(1));
                Facts { zeros: a.zeros | b.zeros, ..a.meet(b) }
            }
            Op::OR | Op::XOR | Op::SMIN | Op::SMAX | Op::UMAX | Op::ADD if self.is_unknown(args[0]) => Facts::NONE,
            Op::OR | Op::XOR | Op::SMIN | Op::SMAX | Op::UMAX => arg(0).meet(arg(1)),
            Op::SELECT => arg(1).meet(arg(2)),
            Op::UMIN => zeros(above(arg(0).active().min(arg(1).active()))),
            Op::ADD => {
                let (a, b) = (arg(0), arg(1));
                let both = a.meet(b);
                let low = !above(both.zeros.trailing_ones());
                Facts { zeros: above(both.active() + 1) | low, sign_bits: both.sign_bits - 1 }
            }
            Op::MUL => {
                let (a, b) = (arg(0), arg(1));
                zeros(above(a.active() + b.active()) | !above(a.zeros.trailing_ones() + b.zeros.trailing_ones()))
            }
            Op::SHL => amount().map_or(Facts::NONE, |amount| {
                let a = arg(0);
                Facts { zeros: a.zeros << amount | !above(amount), sign_bits: a.sign_bits.saturating_sub(amount) }
            }),
            Op::LSHR => {
                let a = arg(0);
                zeros(amount().map_or(above(a.active()), |amount| !(!a.zeros >> amount)))
            }
            Op::ASHR => Facts { zeros: 0, sign_bits: bits.min(arg(0).sign_bits + amount().unwrap_or(0)) },
            Op::ZEXT => zeros(arg(0).zeros),
            Op::ZLOAD => zeros(above(from)),
            Op::SEXT if arg(0).active() < from => zeros(arg(0).zeros),
            Op::SEXT => Facts { zeros: 0, sign_bits: arg(0).sign_bits + bits - from },
            Op::SIGN_EXTEND_INREG => Facts { zeros: 0, sign_bits: bits - from + 1 },
            Op::TRUNC if from <= 64 => {
                let a = arg(0);
                Facts { sign_bits: a.sign_bits.saturating_sub(from - bits), ..a }
            }
            _ => Facts::NONE,
        }
    }
}
