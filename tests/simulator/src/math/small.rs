//! The float formats of eight bits and fewer, which only `cvt` knows, two at a time.

#[derive(Clone, Copy, Debug)]
pub struct Small {
    exponent: u32,
    mantissa: u32,
    /// The bits of the greatest finite number. What lies above it is NaN, but for the infinity of `e5m2`.
    largest: u64,
}

pub const PAIRS: [(&str, Small); 5] = [
    ("e4m3x2", Small { exponent: 4, mantissa: 3, largest: 0x7e }),
    ("e5m2x2", Small { exponent: 5, mantissa: 2, largest: 0x7b }),
    ("e2m3x2", Small { exponent: 2, mantissa: 3, largest: 0x1f }),
    ("e3m2x2", Small { exponent: 3, mantissa: 2, largest: 0x1f }),
    ("e2m1x2", Small { exponent: 2, mantissa: 1, largest: 0x7 }),
];

impl Small {
    fn sign(self) -> u64 {
        1 << (self.exponent + self.mantissa)
    }

    /// The bits from one lane of a pair to the other.
    pub fn stride(self) -> u32 {
        (1 + self.exponent + self.mantissa).next_power_of_two()
    }

    /// Bits above the format's own are ignored.
    pub fn decode(self, bits: u64) -> f64 {
        let size = bits & (self.sign() - 1);
        let (row, fraction) = (size >> self.mantissa, size % (1 << self.mantissa));
        let digits = if row == 0 { fraction } else { fraction + (1 << self.mantissa) };
        let bias = (1 << (self.exponent - 1)) - 1;
        let magnitude = match size > self.largest {
            true if fraction == 0 => f64::INFINITY,
            true => f64::NAN,
            false => digits as f64 * 2_f64.powi(row.max(1) as i32 - bias - self.mantissa as i32),
        };
        if bits & self.sign() == 0 { magnitude } else { -magnitude }
    }

    /// To the nearest, with `.satfinite`.
    pub fn encode(self, value: f64) -> u64 {
        if value.is_nan() {
            return self.sign() - 1;
        }
        let is_enough = |&size: &u64| {
            let middle = (self.decode(size) + self.decode(size + 1)) / 2.0;
            value.abs() < middle || value.abs() == middle && size % 2 == 0
        };
        let size = (0..self.largest).find(is_enough).unwrap_or(self.largest);
        if value.is_sign_negative() { size | self.sign() } else { size }
    }
}
