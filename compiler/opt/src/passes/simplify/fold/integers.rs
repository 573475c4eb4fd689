//! Integer operations on constants. Poison comes out as some value, and undefined behaviour is not folded.

use lowerdeck_ir::Op;

use super::Scalar;

pub fn mask(width: u32) -> u128 {
    !u128::MAX.unbounded_shl(width)
}

pub fn signed(bits: u128, width: u32) -> i128 {
    (bits as i128) << (u128::BITS - width) >> (u128::BITS - width)
}

/// `width` is that of the first operand. The caller cuts the result to its own.
pub fn apply(op: Op, width: u32, operands: &[Scalar]) -> Option<u128> {
    let spare = u128::BITS - width;
    Some(match *operands {
        [Scalar { bits: a, .. }] => match op {
            Op::TRUNC | Op::ZEXT => a,
            Op::SEXT => signed(a, width) as u128,
            Op::ABS => signed(a, width).unsigned_abs(),
            Op::CTLZ => (a.leading_zeros() - spare).into(),
            Op::CTTZ => a.trailing_zeros().min(width).into(),
            Op::CTPOP => a.count_ones().into(),
            Op::BSWAP => a.swap_bytes() >> spare,
            Op::BITREVERSE => a.reverse_bits() >> spare,
            _ => return None,
        },
        [a, b] => binary(op, width, a.bits, b.bits)?,
        [high, low, amount] if matches!(op, Op::FSHL | Op::FSHR) => {
            let amount = (amount.bits % u128::from(width)) as u32;
            let left = if op == Op::FSHL { amount } else { width - amount };
            high.bits.unbounded_shl(left) | low.bits.unbounded_shr(width - left)
        }
        _ => return None,
    })
}

fn binary(op: Op, width: u32, a: u128, b: u128) -> Option<u128> {
    let (signed_a, signed_b) = (signed(a, width), signed(b, width));
    let greatest = (mask(width) >> 1) as i128;
    let amount = b.min(u128::from(width) - 1) as u32;
    Some(match op {
        Op::ADD => a.wrapping_add(b),
        Op::SUB => a.wrapping_sub(b),
        Op::MUL => a.wrapping_mul(b),
        Op::UDIV => a.checked_div(b)?,
        Op::UREM => a.checked_rem(b)?,
        Op::SDIV => signed_a.checked_div(signed_b)? as u128,
        Op::SREM => signed_a.checked_rem(signed_b)? as u128,
        Op::SHL | Op::LSHR if b >= width.into() => 0,
        Op::SHL => a << amount,
        Op::LSHR => a >> amount,
        Op::ASHR => (signed_a >> amount) as u128,
        Op::AND => a & b,
        Op::OR => a | b,
        Op::XOR => a ^ b,
        Op::SMIN => signed_a.min(signed_b) as u128,
        Op::SMAX => signed_a.max(signed_b) as u128,
        Op::UMIN => a.min(b),
        Op::UMAX => a.max(b),
        Op::UADD_SAT => a.saturating_add(b).min(mask(width)),
        Op::USUB_SAT => a.saturating_sub(b),
        Op::SADD_SAT => signed_a.saturating_add(signed_b).clamp(!greatest, greatest) as u128,
        Op::SSUB_SAT => signed_a.saturating_sub(signed_b).clamp(!greatest, greatest) as u128,
        Op::UCMP => a.cmp(&b) as i128 as u128,
        Op::SCMP => signed_a.cmp(&signed_b) as i128 as u128,
        Op::EQ => (a == b).into(),
        Op::NE => (a != b).into(),
        Op::ULT => (a < b).into(),
        Op::ULE => (a <= b).into(),
        Op::UGT => (a > b).into(),
        Op::UGE => (a >= b).into(),
        Op::SLT => (signed_a < signed_b).into(),
        Op::SLE => (signed_a <= signed_b).into(),
        Op::SGT => (signed_a > signed_b).into(),
        Op::SGE => (signed_a >= signed_b).into(),
        _ => return None,
    })
}
