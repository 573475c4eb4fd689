//! PTX's fundamental types.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Half,
    BFloat,
    Single,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    Float(Format),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    /// The width of the whole value, both lanes of a packed one included.
    pub bits: u32,
    /// Two 16-bit lanes in 32 bits.
    pub packed: bool,
}

impl Type {
    pub const PRED: Self = Self::new(Kind::Predicate, 1);
    pub const B32: Self = Self::new(Kind::Bits, 32);
    pub const U32: Self = Self::new(Kind::Unsigned, 32);

    pub const fn new(kind: Kind, bits: u32) -> Self {
        Self { kind, bits, packed: false }
    }

    /// Reads a name such as `u32`, with no dot.
    pub fn parse(name: &str) -> Option<Self> {
        let (scalar, packed) = name.strip_suffix("x2").map_or((name, false), |scalar| (scalar, true));
        let (kind, bits) = match scalar {
            "pred" => (Kind::Predicate, 1),
            "f16" => (Kind::Float(Format::Half), 16),
            "bf16" => (Kind::Float(Format::BFloat), 16),
            "f32" => (Kind::Float(Format::Single), 32),
            "f64" => (Kind::Float(Format::Double), 64),
            "b8" | "b16" | "b32" | "b64" | "b128" => (Kind::Bits, scalar[1..].parse().ok()?),
            "u8" | "u16" | "u32" | "u64" => (Kind::Unsigned, scalar[1..].parse().ok()?),
            "s8" | "s16" | "s32" | "s64" => (Kind::Signed, scalar[1..].parse().ok()?),
            _ => return None,
        };
        let bits = if packed { 2 * bits } else { bits };
        (!packed || bits == 32 || name == "f32x2").then_some(Self { kind, bits, packed })
    }

    pub fn bytes(self) -> usize {
        self.bits as usize / 8
    }

    pub fn lane(self) -> Self {
        Self::new(self.kind, self.bits >> u32::from(self.packed))
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    pub fn format(self) -> Option<Format> {
        if let Kind::Float(format) = self.kind { Some(format) } else { None }
    }

    /// The number that the low bits of `value` stand for in this integer type.
    #[inline]
    pub fn number(self, value: u64) -> i128 {
        if self.is_signed() { sign_extend(value, self.bits).into() } else { (value & mask(self.bits)).into() }
    }

    pub fn saturate(self, number: i128) -> u64 {
        let most = i128::from(mask(self.bits)) >> u32::from(self.is_signed());
        number.clamp(if self.is_signed() { !most } else { 0 }, most) as u64
    }

    /// Applies `operation` to a scalar, or to both lanes of a packed value.
    #[inline]
    pub fn lanewise<const N: usize>(self, values: [u64; N], operation: impl Fn([u64; N]) -> u64) -> u64 {
        if !self.packed {
            return operation(values);
        }
        let width = self.bits / 2;
        let lane = |shift: u32| (operation(values.map(|value| value >> shift & mask(width))) & mask(width)) << shift;
        lane(0) | lane(width)
    }
}

/// The low `bits` bits, for 1 to 64.
#[inline]
pub fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

#[inline]
pub fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}
