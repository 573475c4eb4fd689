//! Division by a constant as a multiplication: `x / divisor == x * multiplier >> (bits + shift)`.

struct Magic {
    /// It may need one bit more than the division has.
    multiplier: u128,
    shift: u32,
}

pub fn udiv_magic(divisor: i64, bits: i64) -> i64 {
    unsigned(divisor as u64, bits).multiplier as i64
}

pub fn udiv_shift(divisor: i64, bits: i64) -> i64 {
    unsigned(divisor as u64, bits).shift.into()
}

pub fn udiv_overflows(divisor: i64, bits: i64) -> bool {
    unsigned(divisor as u64, bits).multiplier >> (bits as u64).min(64) != 0
}

pub fn sdiv_magic(divisor: i64, bits: i64) -> i64 {
    signed(divisor.unsigned_abs(), bits).multiplier as i64
}

pub fn sdiv_shift(divisor: i64, bits: i64) -> i64 {
    signed(divisor.unsigned_abs(), bits).shift.into()
}

fn unsigned(divisor: u64, bits: i64) -> Magic {
    search(divisor, bits, 0)
}

/// A signed dividend's magnitude has one bit less.
fn signed(divisor: u64, bits: i64) -> Magic {
    search(divisor, bits, 1)
}

/// The least shift at which rounding `2^(bits + shift) / divisor` up errs too little to change any quotient.
fn search(divisor: u64, bits: i64, spare_bits: u32) -> Magic {
    let bits = (bits as u64).clamp(2, 64) as u32;
    let divisor = u128::from(divisor & u64::MAX >> (64 - bits)).max(2);
    let (mut quotient, mut remainder) = ((1 << bits) / divisor, (1 << bits) % divisor);
    let mut shift = 0;
    while remainder != 0 && divisor - remainder > 1 << (shift + spare_bits) {
        quotient = 2 * quotient + 2 * remainder / divisor;
        remainder = 2 * remainder % divisor;
        shift += 1;
    }
    Magic { multiplier: quotient + u128::from(remainder != 0), shift }
}
