/// An operation. Those that Rust code names are listed here; the rules declare the rest, numbered after them.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub struct Op(pub u16);

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Number { $($name),* }

        impl Op {
            $($(#[$doc])* pub const $name: Op = Op(Number::$name as u16);)*

            /// The names of the operations above, by number. The rules spell them in either case.
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];
        }
    };
}

operations! {
    // Values that stand in no block.
    /// `imm` holds the bits, zero-extended. Integers, floats and pointers of up to 64 bits.
    CONSTANT
    /// A scalar of more than 64 bits; see [`Function::wide`](super::Function::wide).
    WIDE_CONSTANT
    /// A vector whose arguments are its lanes, each a constant or `UNDEF`.
    VECTOR_CONSTANT
    /// `undef` or `poison`.
    UNDEF
    /// The address of the module's global number `imm`.
    GLOBAL
    /// Leaf number `imm` of the function's parameters.
    PARAM
    /// Result number `imm` (1 or more) of the instruction `imm` values before this one.
    RESULT
    /// A replaced value, which stands for value `imm` until [`Function::settle`](super::Function::settle).
    ALIAS
    /// Made by the legalizer: a value that no one register holds, whose arguments are its parts.
    PARTS
    /// Made by the legalizer: a name in the assembly, or the one argument, plus an offset.
    SYMBOL

    // Control flow. [`Function::blocks_of`] gives the blocks.
    /// One argument and one block for each distinct predecessor.
    PHI
    JUMP
    /// Argument: the condition. Blocks: taken, not taken.
    BRANCH
    /// Arguments: the key, then each case's constant. Blocks: the default, then each case's.
    SWITCH
    /// Arguments: the leaves of the result.
    RETURN
    UNREACHABLE

    // Operations that the rules never see.
    /// Arguments: the callee, then the leaves of each argument. `imm` numbers the call site. One result a leaf.
    CALL
    /// Inline assembly. As `CALL`, without the callee.
    ASM
    /// Made by the legalizer: an instruction that a fold selected.
    FOLDED
    /// Argument: the size in bytes, an `i64`. `imm` is an [`Access`](super::Access), for the alignment.
    ALLOCA
    /// Argument: the address of the `va_list`. `imm` is the type that is read. One result a leaf.
    VA_ARG
    /// Argument: the address of the `va_list`.
    VA_START
    /// Arguments: a pointer, and a byte offset as wide as it. Both are vectors, or neither.
    PTRADD
    PTRTOINT
    INTTOPTR
    /// Arguments: two vectors, and a `VECTOR_CONSTANT` or `UNDEF` of `i32` lanes.
    SHUFFLE
    /// A vector made of its arguments.
    BUILD
    FREEZE

    // From here on, each has its signature in the rules' library.
    ADD SUB MUL UDIV SDIV UREM SREM SHL LSHR ASHR AND OR XOR
    EQ NE ULT ULE UGT UGE SLT SLE SGT SGE
    FNEG FADD FSUB FMUL FDIV FREM
    FOEQ FONE FOLT FOLE FOGT FOGE FORD FUEQ FUNE FULT FULE FUGT FUGE FUNO
    TRUNC ZEXT SEXT FPTRUNC FPEXT FPTOUI FPTOSI UITOFP SITOFP BITCAST ADDRSPACECAST
    /// The condition is one `i1`.
    SELECT
    /// The condition is a vector.
    VSELECT
    /// Arguments: the vector, and an `i32` index.
    EXTRACTELEMENT
    /// Arguments: the vector, the element, and an `i32` index.
    INSERTELEMENT

    // `imm` is an [`Access`](super::Access), and the address is the first argument.
    LOAD STORE
    /// Arguments: address, expected, new. Results: the old value, and whether it was replaced.
    CMPXCHG
    ATOMIC_XCHG ATOMIC_ADD ATOMIC_SUB ATOMIC_AND ATOMIC_NAND ATOMIC_OR ATOMIC_XOR
    ATOMIC_MAX ATOMIC_MIN ATOMIC_UMAX ATOMIC_UMIN ATOMIC_UINC_WRAP ATOMIC_UDEC_WRAP ATOMIC_USUB_COND ATOMIC_USUB_SAT
    ATOMIC_FADD ATOMIC_FSUB ATOMIC_FMAX ATOMIC_FMIN ATOMIC_FMAXIMUM ATOMIC_FMINIMUM
    ATOMIC_FMAXIMUMNUM ATOMIC_FMINIMUMNUM
    FENCE

    // Made from intrinsic calls, by the passes or by the legalizer.
    MEMCPY MEMMOVE MEMSET STACK_ALLOCATE SMIN SMAX UMIN UMAX
    ANYEXT SIGN_EXTEND_INREG ZLOAD CONCAT FIELD

    // Built into the legalizer: they only rearrange parts.
    WIDEN NARROW LO HI PAIR JOIN LANE SPLAT ASSUME_ZEXT ASSUME_SEXT

    // Asked for by the writer.
    COPY LABEL GOTO GOTO_IF GOTO_UNLESS GOTO_TABLE LEAVE DEAD_END NO_UNROLL
}

impl Op {
    /// The first operation that the rules give a signature.
    pub const FIRST_DECLARED: Op = Op::ADD;

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub const fn within(self, first: Op, last: Op) -> bool {
        self.0 >= first.0 && self.0 <= last.0
    }

    /// Whether this is a constant of any kind, `UNDEF` too.
    #[inline]
    pub const fn is_constant(self) -> bool {
        self.within(Op::CONSTANT, Op::UNDEF)
    }

    /// Whether values made by this operation stand in no block.
    #[inline]
    pub const fn floats(self) -> bool {
        self.within(Op::CONSTANT, Op::SYMBOL)
    }

    #[inline]
    pub const fn is_terminator(self) -> bool {
        self.within(Op::JUMP, Op::UNREACHABLE)
    }

    #[inline]
    pub const fn is_integer_compare(self) -> bool {
        self.within(Op::EQ, Op::SGE)
    }

    #[inline]
    pub const fn is_built_in(self) -> bool {
        self.within(Op::WIDEN, Op::ASSUME_SEXT)
    }

    /// `cmpxchg` or any `atomicrmw`.
    #[inline]
    pub const fn is_atomic_update(self) -> bool {
        self.within(Op::CMPXCHG, Op::ATOMIC_FMINIMUMNUM)
    }
}
