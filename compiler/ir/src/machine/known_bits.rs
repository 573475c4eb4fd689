//! What is known of an integer's bits, so that folds can drop needless extensions.
//!
//! Known bits follow from what instructions compute, never from flags that make poison, so `freeze` needs no care.

use super::Machine;
use crate::{Op, Ty, Value};

/// The list grows by so many values at a time.
pub(super) const GROWTH: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(Rust, packed(4))]
pub struct KnownBits {
    /// The bits that are zero. Those above the type's width are set too.
    pub zeros: u64,
    /// How many of the top bits are equal.
    pub sign_bits: u32,
}

impl KnownBits {
    pub const NONE: KnownBits = KnownBits { zeros: 0, sign_bits: 1 };

    pub fn meet(self, other: KnownBits) -> KnownBits {
        KnownBits { zeros: self.zeros & other.zeros, sign_bits: self.sign_bits.min(other.sign_bits) }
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
    pub fn known_bits_of(&self, value: Value) -> KnownBits {
        let inst = &self.function[value];
        let Some(bits) = inst.ty.word_bits() else { return KnownBits::NONE };
        let known = match inst.op {
            Op::CONSTANT => {
                let top = (inst.imm << (64 - bits)) as i64;
                KnownBits { zeros: !inst.imm, sign_bits: (top ^ top >> 63).leading_zeros().min(bits) }
            }
            Op::PARTS if inst.args.len == 1 => self.known_bits_of_held(self.function.arg(value, 0), bits),
            _ => self.known_bits.get(value.index()).copied().unwrap_or(KnownBits::NONE),
        };
        let zeros = known.zeros | above(bits);
        KnownBits { zeros, sign_bits: known.sign_bits.max(zeros.leading_ones() + bits - 64).max(1) }
    }

    #[inline(never)]
    fn known_bits_of_held(&self, holder: Value, bits: u32) -> KnownBits {
        let learnt = self.known_bits_of(holder);
        KnownBits { sign_bits: learnt.sign_bits.saturating_sub(self.function[holder].ty.bits() - bits), ..learnt }
    }

    /// Whether this is a register of which nothing has been learnt, as most are.
    #[inline]
    fn is_unknown(&self, value: Value) -> bool {
        !self.function[value].op.is_unplaced()
            && self.known_bits.get(value.index()).is_none_or(|&learnt| learnt == KnownBits::NONE)
    }

    /// Adds to what is known of a value in a register.
    pub fn learn(&mut self, value: Value, learnt: KnownBits) {
        if self.known_bits.len() <= value.index() {
            self.known_bits.resize(value.index() + GROWTH, KnownBits::NONE);
        }
        let known = &mut self.known_bits[value.index()];
        *known = KnownBits { zeros: known.zeros | learnt.zeros, sign_bits: known.sign_bits.max(learnt.sign_bits) };
    }

    /// Notes that the value is an extension of its low bits, which are as many as `from` has.
    pub fn assume_extended(&mut self, value: Value, from: Ty, signed: bool) {
        let bits = self.function[value].ty.bits();
        if signed {
            self.learn(value, KnownBits { zeros: 0, sign_bits: bits.saturating_sub(from.bits()) + 1 });
        } else {
            self.learn(value, KnownBits { zeros: above(from.bits()), sign_bits: 1 });
        }
    }

    /// Records what follows for `result` from the operation that made it, whose first type is `from`.
    pub fn derive_known_bits(&mut self, op: Op, from: Ty, args: &[Value], result: Value) {
        if let Some(bits @ 2..) = self.function[result].ty.word_bits() {
            let learnt = self.known_bits_after(op, from.bits(), args, bits);
            if learnt.zeros & !above(bits) != 0 || learnt.sign_bits > 1 {
                self.learn(result, learnt);
            }
        }
    }

    #[inline(always)]
    fn known_bits_after(&self, op: Op, from: u32, args: &[Value], bits: u32) -> KnownBits {
        let arg = |n: usize| self.known_bits_of(args[n]);
        let amount =
            || self.function.bits(args[1]).filter(|&amount| amount < u64::from(bits)).map(|amount| amount as u32);
        let zeros = |zeros: u64| KnownBits { zeros, sign_bits: 1 };
        match op {
            Op::AND => {
                let (a, b) = (arg(0), arg(1));
                KnownBits { zeros: a.zeros | b.zeros, ..a.meet(b) }
            }
            Op::OR | Op::XOR | Op::SMIN | Op::SMAX | Op::UMAX | Op::ADD if self.is_unknown(args[0]) => KnownBits::NONE,
            Op::OR | Op::XOR | Op::SMIN | Op::SMAX | Op::UMAX => arg(0).meet(arg(1)),
            Op::SELECT => arg(1).meet(arg(2)),
            Op::UMIN => zeros(above(arg(0).active().min(arg(1).active()))),
            Op::ADD => {
                let (a, b) = (arg(0), arg(1));
                let both = a.meet(b);
                let low = !above(both.zeros.trailing_ones());
                KnownBits { zeros: above(both.active() + 1) | low, sign_bits: both.sign_bits - 1 }
            }
            Op::MUL => {
                let (a, b) = (arg(0), arg(1));
                zeros(above(a.active() + b.active()) | !above(a.zeros.trailing_ones() + b.zeros.trailing_ones()))
            }
            Op::SHL => amount().map_or(KnownBits::NONE, |amount| {
                let a = arg(0);
                KnownBits { zeros: a.zeros << amount | !above(amount), sign_bits: a.sign_bits.saturating_sub(amount) }
            }),
            Op::LSHR => {
                let a = arg(0);
                zeros(amount().map_or(above(a.active()), |amount| !(!a.zeros >> amount)))
            }
            Op::ASHR => KnownBits { zeros: 0, sign_bits: bits.min(arg(0).sign_bits + amount().unwrap_or(0)) },
            Op::ZEXT => zeros(arg(0).zeros),
            Op::ZLOAD => zeros(above(from)),
            Op::SEXT if arg(0).active() < from => zeros(arg(0).zeros),
            Op::SEXT => KnownBits { zeros: 0, sign_bits: arg(0).sign_bits + bits - from },
            Op::SIGN_EXTEND_INREG => KnownBits { zeros: 0, sign_bits: bits - from + 1 },
            Op::TRUNC if from <= 64 => {
                let a = arg(0);
                KnownBits { sign_bits: a.sign_bits.saturating_sub(from - bits), ..a }
            }
            _ => KnownBits::NONE,
        }
    }
}
