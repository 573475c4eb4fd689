//! The words that the language itself provides.

pub const KEYWORDS: &str = "action always_folds any_space bits commutative const convergent else enum expand feature \
    fold for format halve if imm immediate in include instruction intrinsic is lanewise let llvm loop match meaning next \
    no_immediates op primitive processor promote ptr pure reads recipe registers reject rewrite routine select set \
    setting space split table text total type until when where writes Legal Expand Promote Split Reject";

/// Types, classes of types, attributes, flags and functions on numbers.
pub const BUILT_IN_NAMES: &str = "i1 i8 i16 i32 i64 i128 f16 bf16 f32 f64 f128 void true false infinity nan \
    any int float scalar vector address legal packed promoted softened halved \
    align order scope volatile invariant source_align source_space \
    plain monotonic acquire release acq_rel seq_cst system device cluster block thread \
    flags nuw nsw exact disjoint nneg nnan ninf nsz arcp contract afn reassoc \
    min max mask ilog2 trailing_zeros count_ones udiv_magic udiv_shift udiv_overflows sdiv_magic sdiv_shift";

/// What may follow a dot.
pub const PROPERTIES: &str = "type bits bytes lanes element int holder register_bits lo hi value unsigned zeros \
    sign_bits ones umin umax smin smax is_single_bit is_imm precision";
