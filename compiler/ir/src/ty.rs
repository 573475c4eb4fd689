use std::fmt;

/// A type in one word. Scalars and vectors describe themselves; an aggregate is an index into its module's table.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Default)]
pub struct Ty(pub u32);

const POINTERS: u32 = 16;
const INTEGERS: u32 = 1 << 15;
const AGGREGATE: u32 = 1 << 30;
const VECTOR: u32 = 1 << 31;
const LANE_SHIFT: u32 = 17;

// A long vector has four more bits of lanes, and as many fewer for its element.
const LONG: u32 = 1 << 30;
const LEAST_LONG_LANES: u32 = LONG >> LANE_SHIFT;
const LONG_LANE_SHIFT: u32 = 13;
const LONG_INTEGERS: u32 = 1 << 12;

impl Ty {
    pub const VOID: Ty = Ty(0);
    pub const F16: Ty = Ty(1);
    pub const BF16: Ty = Ty(2);
    pub const F32: Ty = Ty(3);
    pub const F64: Ty = Ty(4);
    pub const F80: Ty = Ty(5);
    pub const F128: Ty = Ty(6);
    pub const PPC_F128: Ty = Ty(7);
    pub const LABEL: Ty = Ty(8);
    pub const METADATA: Ty = Ty(9);
    pub const TOKEN: Ty = Ty(10);
    pub const I1: Ty = Ty::int(1);
    pub const I8: Ty = Ty::int(8);
    pub const I16: Ty = Ty::int(16);
    pub const I32: Ty = Ty::int(32);
    pub const I64: Ty = Ty::int(64);
    pub const I128: Ty = Ty::int(128);
    pub const PTR: Ty = Ty::pointer(0);

    pub const FLOATS: [Ty; 7] = [Ty::F16, Ty::BF16, Ty::F32, Ty::F64, Ty::F80, Ty::F128, Ty::PPC_F128];

    /// The widest integer that input may hold. Expansions may go past it.
    pub const MAX_BITS: u32 = 1 << 16;
    pub const MAX_LANES: u32 = 1 << 16;
    pub const MAX_VECTOR_BITS: u32 = 1 << 23;
    pub const MAX_SPACE: u32 = INTEGERS - POINTERS - 1;

    #[inline]
    pub const fn int(bits: u32) -> Ty {
        Ty(INTEGERS + bits)
    }

    #[inline]
    pub const fn pointer(space: u32) -> Ty {
        Ty(POINTERS + space)
    }

    #[inline]
    pub const fn vector(lanes: u32, element: Ty) -> Ty {
        if lanes < LEAST_LONG_LANES {
            return Ty(VECTOR | lanes << LANE_SHIFT | element.0);
        }
        let code = if element.is_int() { element.0 - INTEGERS + LONG_INTEGERS } else { element.0 };
        Ty(VECTOR | LONG | lanes << LONG_LANE_SHIFT | code)
    }

    #[inline]
    pub const fn aggregate(index: u32) -> Ty {
        Ty(AGGREGATE | index)
    }

    #[inline]
    pub const fn aggregate_index(self) -> Option<u32> {
        if self.0 & (VECTOR | AGGREGATE) == AGGREGATE { Some(self.0 & !AGGREGATE) } else { None }
    }

    #[inline]
    pub const fn is_int(self) -> bool {
        self.0 > INTEGERS && self.0 < AGGREGATE
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        self.0 >= Ty::F16.0 && self.0 <= Ty::PPC_F128.0
    }

    #[inline]
    pub const fn is_pointer(self) -> bool {
        self.0 >= POINTERS && self.0 < INTEGERS
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 & VECTOR != 0
    }

    /// A vector's element, or the type itself.
    #[inline]
    pub const fn element(self) -> Ty {
        match self.0 & (VECTOR | LONG) {
            VECTOR => Ty(self.0 & ((1 << LANE_SHIFT) - 1)),
            ..VECTOR => self,
            _ => self.long_element(),
        }
    }

    #[cold]
    const fn long_element(self) -> Ty {
        let code = self.0 & ((1 << LONG_LANE_SHIFT) - 1);
        if code > LONG_INTEGERS { Ty::int(code - LONG_INTEGERS) } else { Ty(code) }
    }

    /// 1 for anything but a vector.
    #[inline]
    pub const fn lanes(self) -> u32 {
        let shift = if self.0 & LONG == 0 { LANE_SHIFT } else { LONG_LANE_SHIFT };
        if self.is_vector() { (self.0 & !(VECTOR | LONG)) >> shift } else { 1 }
    }

    /// The same shape, scalar or vector, with another element.
    #[inline]
    pub const fn with_element(self, element: Ty) -> Ty {
        if self.is_vector() { Ty::vector(self.lanes(), element) } else { element }
    }

    /// The address space of a pointer, or of a vector of them.
    #[inline]
    pub const fn space(self) -> Option<u32> {
        if self.element().is_pointer() { Some(self.element().0 - POINTERS) } else { None }
    }

    /// The size of an integer, a float or a vector of them; 0 where a data layout would be needed.
    #[inline]
    pub const fn bits(self) -> u32 {
        let element = self.element();
        let each = match element {
            _ if element.is_int() => element.0 - INTEGERS,
            Ty::F16 | Ty::BF16 => 16,
            Ty::F32 => 32,
            Ty::F64 => 64,
            Ty::F80 => 80,
            Ty::F128 | Ty::PPC_F128 => 128,
            _ => 0,
        };
        each * self.lanes()
    }

    /// The size of an integer of at most 64 bits.
    #[inline]
    pub const fn word_bits(self) -> Option<u32> {
        if self.0.wrapping_sub(Ty::I1.0) < 64 { Some(self.0 - INTEGERS) } else { None }
    }

    /// The bits of a `u64` that a constant of this type uses.
    #[inline]
    pub const fn mask(self) -> u64 {
        u64::MAX >> self.unused_bits()
    }

    /// A constant of this type, read as signed.
    #[inline(always)]
    pub const fn signed(self, value: u64) -> i64 {
        (value as i64) << self.unused_bits() >> self.unused_bits()
    }

    /// How many of a `u64`'s top bits a constant of this type leaves unused.
    #[inline]
    const fn unused_bits(self) -> u32 {
        if let Some(bits) = self.word_bits() { u64::BITS - bits } else { self.unused_bits_of_any() }
    }

    #[cold]
    const fn unused_bits_of_any(self) -> u32 {
        match self.bits() {
            bits @ 1..u64::BITS => u64::BITS - bits,
            _ => 0,
        }
    }
}

/// Spelled as in LLVM IR; with `{:#}`, as in the rules.
impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMES: [&str; 11] = [
            "void",
            "half",
            "bfloat",
            "float",
            "double",
            "x86_fp80",
            "fp128",
            "ppc_fp128",
            "label",
            "metadata",
            "token",
        ];
        const IN_RULES: [&str; 8] = ["void", "f16", "bf16", "f32", "f64", "f80", "f128", "ppc_f128"];
        match self.space() {
            _ if self.is_vector() && f.alternate() => write!(f, "<{} x {:#}>", self.lanes(), self.element()),
            _ if self.is_vector() => write!(f, "<{} x {}>", self.lanes(), self.element()),
            _ if self.is_float() && f.alternate() => f.write_str(IN_RULES[self.0 as usize]),
            _ if self.is_int() => write!(f, "i{}", self.bits()),
            Some(0) => f.write_str("ptr"),
            Some(space) => write!(f, "ptr addrspace({space})"),
            None => f.write_str(NAMES.get(self.0 as usize).unwrap_or(&"an aggregate")),
        }
    }
}

impl fmt::Debug for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
