/// How memory is accessed: the attributes of an instruction, in its payload.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug)]
pub struct Access(pub u32);

/// Some bits of an [`Access`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Field {
    pub shift: u8,
    pub width: u8,
}

impl Field {
    /// The base-2 logarithm of the address's alignment.
    pub const ALIGN: Field = Field { shift: 0, width: 6 };
    /// The same for the source of a copy, up to 128 bytes.
    pub const SOURCE_ALIGN: Field = Field { shift: 6, width: 3 };
    /// How the first level of cache should keep the data, by its place in [`EVICTIONS`].
    pub const L1_EVICTION: Field = Field { shift: 9, width: 3 };
    pub const ORDER: Field = Field { shift: 12, width: 3 };
    pub const SCOPE: Field = Field { shift: 15, width: 3 };
    pub const VOLATILE: Field = Field { shift: 18, width: 1 };
    /// The memory doesn't change while the program can read it.
    pub const INVARIANT: Field = Field { shift: 19, width: 1 };
    /// The address space, by its place among those that the rules declare. Set when pointers become integers.
    pub const SPACE: Field = Field { shift: 20, width: 4 };
    /// The same for the source of a copy or of a cast.
    pub const SOURCE_SPACE: Field = Field { shift: 24, width: 4 };
    /// As `L1_EVICTION`, for the second level, which knows the first three.
    pub const L2_EVICTION: Field = Field { shift: 28, width: 2 };
    /// How much the second level should fetch around a load, by its place in [`PREFETCHES`].
    pub const L2_PREFETCH: Field = Field { shift: 30, width: 2 };

    #[inline]
    pub const fn mask(self) -> u32 {
        ((1 << self.width) - 1) << self.shift
    }
}

/// An atomic ordering. `unordered` is read as `Monotonic`, and a `cmpxchg` has the join of its two.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Order {
    Plain,
    Monotonic,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

/// The threads that an atomic operation synchronises with.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Scope {
    System,
    Device,
    Cluster,
    Block,
    Thread,
}

/// The cache hints, as the rules name them.
pub const EVICTIONS: [&str; 5] = ["evict_normal", "evict_first", "evict_last", "evict_unchanged", "no_allocate"];
pub const PREFETCHES: [&str; 4] = ["no_prefetch", "prefetch_64", "prefetch_128", "prefetch_256"];

impl Order {
    pub const NAMES: [&str; 6] = ["plain", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];
}

impl Scope {
    pub const NAMES: [&str; 5] = ["system", "device", "cluster", "block", "thread"];
}

impl Access {
    /// A plain access at a multiple of `bytes`, a power of two.
    #[inline]
    pub const fn aligned(bytes: u64) -> Access {
        Access(bytes.trailing_zeros())
    }

    #[inline]
    pub const fn get(self, field: Field) -> u32 {
        (self.0 & field.mask()) >> field.shift
    }

    /// A value that is too great for the field becomes its greatest.
    #[inline]
    #[must_use]
    pub const fn with(self, field: Field, value: u32) -> Access {
        let bits = if value >> field.width == 0 { value << field.shift } else { field.mask() };
        Access(self.0 & !field.mask() | bits)
    }

    #[inline]
    pub const fn align(self) -> u64 {
        1 << self.get(Field::ALIGN)
    }

    /// The same access, `offset` bytes further on.
    #[inline]
    #[must_use]
    pub const fn at(self, offset: u64) -> Access {
        self.with(Field::ALIGN, (self.align() | offset).trailing_zeros())
    }

    /// Neither volatile nor atomic.
    #[inline]
    pub const fn is_plain(self) -> bool {
        self.0 & (Field::ORDER.mask() | Field::VOLATILE.mask()) == 0
    }
}
