//! Division by a constant as a multiplication: `x / divisor == x * multiplier >> (bits + shift)`.

pub struct Magic {
    /// May need one bit more than the division has.
    pub multiplier: u128,
    pub shift: u32,
}

pub fn unsigned(divisor: u64, bits: u32) -> Magic {
    search(divisor, bits, 0)
}

/// For a dividend's magnitude, which has one bit less.
pub fn signed(divisor: u64, bits: u32) -> Magic {
    search(divisor, bits, 1)
}

/// The least shift at which rounding `2^(bits + shift) / divisor` up errs too little to change any quotient.
fn search(divisor: u64, bits: u32, spare_bits: u32) -> Magic {
    let bits = bits.clamp(2, 64);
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

#[cfg(test)]
mod tests {
    #[test]
    fn every_ten_bit_quotient_is_right() {
        for divisor in 2..1024u64 {
            let magic = super::unsigned(divisor, 10);
            for x in 0..1024u64 {
                assert_eq!((u128::from(x) * magic.multiplier) >> (10 + magic.shift), u128::from(x / divisor));
            }
        }
        for divisor in (3..512i128).filter(|divisor| divisor.count_ones() > 1) {
            let magic = super::signed(divisor as u64, 10);
            for x in -512..512i128 {
                assert_eq!(((x * magic.multiplier as i128) >> (10 + magic.shift)) + i128::from(x < 0), x / divisor);
            }
        }
    }
}
