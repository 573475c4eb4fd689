//! The bounds on input. Each is far above real use; past one comes a quick refusal.

use crate::Ty;

/// The bytes of all inputs together.
pub const INPUT_BYTES: u64 = u32::MAX as u64;
/// How deep types, and constants, may lie within one another.
pub const NESTING: u32 = 128;
/// The widest integer, in bits.
pub const BITS: u32 = Ty::MAX_BITS;
/// The largest vector, in bits.
pub const VECTOR_BITS: u32 = Ty::MAX_VECTOR_BITS;
/// The lanes of a vector.
pub const LANES: u32 = Ty::MAX_LANES;
/// The highest address space.
pub const ADDRESS_SPACE: u32 = Ty::MAX_SPACE;
/// The size of a type, in bytes.
pub const TYPE_BYTES: u64 = 1 << 61;
/// The largest alignment, in bytes.
pub const ALIGNMENT: u64 = 1 << 32;
/// The scalars and vectors in one aggregate that is used as a value.
pub const LEAVES: u64 = 1 << 17;
/// The leaves and lanes that all the aggregates and vector constants of one function may spread into.
pub const FUNCTION_LEAVES: u64 = 1 << 24;
/// The bytes of an initialiser, up to the last one that is not zero.
pub const INITIALIZER_BYTES: u64 = 1 << 28;
/// The `"key"="value"` attributes of one function.
pub const STRING_ATTRIBUTES: usize = 1 << 10;
/// The entries of a `!llvm.loop` or `!callalign` list. Any number of instructions may share one.
pub const ATTACHED_ENTRIES: usize = 1 << 10;
