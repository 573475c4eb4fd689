//! Integer operations on constants.

use super::{Op, Ty};

impl Op {
    /// The result on two constants of the integer type `ty`, of at most 64 bits. Poison comes out as some value,
    /// and undefined behaviour as `None`.
    pub fn evaluate(self, ty: Ty, a: u64, b: u64) -> Option<u64> {
        let (sa, sb) = (ty.signed(a), ty.signed(b));
        let in_range = b < u64::from(ty.bits());
        let result = match self {
            Op::ADD => a.wrapping_add(b),
            Op::SUB => a.wrapping_sub(b),
            Op::MUL => a.wrapping_mul(b),
            Op::UDIV => a.checked_div(b)?,
            Op::UREM => a.checked_rem(b)?,
            Op::SDIV => sa.checked_div(sb)? as u64,
            Op::SREM => sa.checked_rem(sb)? as u64,
            Op::SHL if in_range => a << b,
            Op::LSHR if in_range => a >> b,
            Op::SHL | Op::LSHR => 0,
            Op::ASHR => (sa >> b.min(63)) as u64,
            Op::AND => a & b,
            Op::OR => a | b,
            Op::XOR => a ^ b,
            Op::SMIN => sa.min(sb) as u64,
            Op::SMAX => sa.max(sb) as u64,
            Op::UMIN => a.min(b),
            Op::UMAX => a.max(b),
            Op::EQ => u64::from(a == b),
            Op::NE => u64::from(a != b),
            Op::ULT => u64::from(a < b),
            Op::ULE => u64::from(a <= b),
            Op::UGT => u64::from(a > b),
            Op::UGE => u64::from(a >= b),
            Op::SLT => u64::from(sa < sb),
            Op::SLE => u64::from(sa <= sb),
            Op::SGT => u64::from(sa > sb),
            Op::SGE => u64::from(sa >= sb),
            _ => return None,
        };
        Some(result & ty.mask())
    }

    /// The result of a cast that keeps or extends the bits of a constant of at most 64 bits, as 64 bits.
    pub fn evaluate_cast(self, from: Ty, a: u64) -> Option<u64> {
        match self {
            Op::TRUNC | Op::ZEXT | Op::ANYEXT | Op::BITCAST => Some(a),
            Op::SEXT => Some(from.signed(a) as u64),
            _ => None,
        }
    }
}
