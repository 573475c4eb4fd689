//! The operations that Rust names, and the one table of what each may do. An operation's number means nothing.

/// An operation. The rules may declare more than are listed here; [`Operations`](crate::Operations) describes those.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub struct Op(pub u16);

bitflags::bitflags! {
    /// What an operation is, and what it may do.
    #[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
    pub struct Traits: u32 {
        /// Its values stand in no block.
        const UNPLACED = 1;
        /// A constant of any kind, `UNDEF` too.
        const LITERAL = 1 << 1;
        const TERMINATOR = 1 << 2;
        /// The rules give its signature and lower it.
        const HAS_RULES = 1 << 3;
        /// Its result depends on memory, or on when it runs.
        const READS = 1 << 4;
        /// It may change memory, or have another effect. It is never dropped, merged or speculated.
        const WRITES = 1 << 5;
        /// Threads meet at it, so nothing may change which threads reach it together.
        const CONVERGENT = 1 << 6;
        /// Some operands make it undefined behaviour.
        const MAY_TRAP = 1 << 7;
        const COMMUTATIVE = 1 << 8;
        /// It tells the optimiser something and does nothing. It keeps no operand alive, and may always be dropped.
        const MARKER = 1 << 9;
        /// Its payload is an [`Access`](crate::Access).
        const ACCESS = 1 << 10;
        /// One of LLVM's binary instructions on integers.
        const INTEGER_BINARY = 1 << 11;
        const INTEGER_COMPARE = 1 << 12;
        /// One of LLVM's instructions that take fast-math flags.
        const FAST_MATH = 1 << 13;
        const FLOAT_COMPARE = 1 << 14;
        /// `cmpxchg`, or any `atomicrmw`.
        const ATOMIC_UPDATE = 1 << 15;
        /// An `atomicrmw` on floats.
        const FLOAT_UPDATE = 1 << 16;
        /// It copies or fills a block of memory.
        const BULK = 1 << 17;
        /// The legalizer carries it out itself, by rearranging parts.
        const BUILT_IN = 1 << 18;
        /// Only the printer asks for it.
        const PRINTED = 1 << 19;
        /// Only the legalizer makes it.
        const MACHINE = 1 << 20;
        /// It means the same when its generic pointer is replaced by one into the space that it points to.
        const ANY_SPACE = 1 << 21;
    }
}

macro_rules! operations {
    ($([$($traits:ident)*] { $($(#[$doc:meta])* $name:ident)* })*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Number { $($($name,)*)* }

        impl Op {
            $($($(#[$doc])* pub const $name: Op = Op(Number::$name as u16);)*)*

            /// The names of the operations above, by number. The rules spell them in either case.
            pub const NAMES: &[&str] = &[$($(stringify!($name),)*)*];
        }

        const TRAITS: [Traits; Op::NAMES.len()] = {
            let mut table = [Traits::empty(); Op::NAMES.len()];
            $(
                let traits = Traits::empty()$(.union(Traits::$traits))*;
                $(table[Number::$name as usize] = traits;)*
            )*
            table
        };
    };
}

operations! {
    [UNPLACED LITERAL] {
        /// An integer, a float or a pointer of up to 64 bits.
        CONSTANT
        /// A scalar of more than 64 bits; see [`Function::wide`](crate::Function::wide).
        WIDE_CONSTANT
        /// A vector whose arguments are its lanes, each a constant or `UNDEF`.
        VECTOR_CONSTANT
        /// `undef` or `poison`.
        UNDEF
    }
    [UNPLACED] {
        /// The address of one of the module's globals.
        GLOBAL
        /// One leaf of the function's parameters.
        PARAM
        /// A second or later result of an instruction.
        RESULT
        /// A replaced value, which stands for another until [`resolve_aliases`](crate::Function::resolve_aliases).
        ALIAS
    }
    [UNPLACED MACHINE] {
        /// A value that no one register holds. Its arguments are its parts.
        PARTS
        /// A name in the assembly, or the one argument, plus an offset.
        SYMBOL
    }
    [MACHINE] {
        /// An instruction that a fold selected.
        FOLDED
    }

    // `Function::blocks_of` gives the blocks of these.
    [] {
        /// It has one argument and one block for each distinct predecessor.
        PHI
    }
    [TERMINATOR WRITES] {
        JUMP
        /// Argument: the condition. Blocks: taken, not taken.
        BRANCH
        /// Arguments: the key, then each case's constant. Blocks: the default, then each case's.
        SWITCH
        /// Arguments: the leaves of the result.
        RETURN
        UNREACHABLE
    }

    [MARKER] {
        /// Arguments: two integers or pointers, of which its predicate holds here.
        ASSUME
        /// Argument: an `ALLOCA`, whose contents are undefined here. It is in use from here to a `LIFETIME_END`.
        LIFETIME_START
        LIFETIME_END
        /// Arguments: what a variable of the source is made from, from here on. With none, its value is unknown.
        DEBUG_VALUE
    }

    // The calling convention lowers these. A call site may promise less than its row says.
    [READS WRITES CONVERGENT] {
        /// Arguments: the callee, then the leaves of each argument. It has one result for each leaf.
        CALL
        /// Inline assembly. As `CALL`, without the callee.
        ASM
    }
    [READS ACCESS] {
        /// Argument: the size in bytes, an `i64`.
        ALLOCA
    }
    [READS WRITES] {
        /// Argument: the address of the `va_list`. It has one result for each leaf of the type that it reads.
        VA_ARG
        /// Argument: the address of the `va_list`.
        VA_START
    }

    [] {
        /// Arguments: a pointer, and a byte offset as wide as it. Both are vectors, or neither.
        PTRADD
        PTRTOINT
        INTTOPTR
        /// Arguments: two vectors, and a `VECTOR_CONSTANT` or `UNDEF` of `i32` lanes.
        SHUFFLE
        /// A vector made of its arguments.
        BUILD
        FREEZE
    }

    [HAS_RULES INTEGER_BINARY COMMUTATIVE] { ADD MUL AND OR XOR }
    [HAS_RULES INTEGER_BINARY] { SUB SHL LSHR ASHR }
    [HAS_RULES INTEGER_BINARY MAY_TRAP] { UDIV SDIV UREM SREM }
    [HAS_RULES INTEGER_COMPARE COMMUTATIVE] { EQ NE }
    [HAS_RULES INTEGER_COMPARE] { ULT ULE UGT UGE SLT SLE SGT SGE }
    [HAS_RULES COMMUTATIVE] { SMIN SMAX UMIN UMAX UADD_SAT SADD_SAT }
    [HAS_RULES] {
        USUB_SAT SSUB_SAT UCMP SCMP FSHL FSHR ABS CTLZ CTTZ CTPOP BSWAP BITREVERSE
        UADD_WITH_OVERFLOW SADD_WITH_OVERFLOW USUB_WITH_OVERFLOW SSUB_WITH_OVERFLOW
        UMUL_WITH_OVERFLOW SMUL_WITH_OVERFLOW
    }

    [HAS_RULES FAST_MATH COMMUTATIVE] { FADD FMUL }
    [HAS_RULES FAST_MATH] { FNEG FSUB FDIV FREM FPTRUNC FPEXT }
    [HAS_RULES FAST_MATH FLOAT_COMPARE] { FOEQ FONE FOLT FOLE FOGT FOGE FORD FUEQ FUNE FULT FULE FUGT FUGE FUNO }
    [HAS_RULES] {
        FMA FMULADD FABS COPYSIGN SQRT FLOOR CEIL FTRUNC RINT NEARBYINT ROUND ROUNDEVEN
        MINNUM MAXNUM MINIMUM MAXIMUM MINIMUMNUM MAXIMUMNUM
    }

    [HAS_RULES] {
        TRUNC ZEXT SEXT FPTOUI FPTOSI FPTOUI_SAT FPTOSI_SAT UITOFP SITOFP BITCAST ADDRSPACECAST
        /// The condition is one `i1`.
        SELECT
        /// The condition is a vector.
        VSELECT
        /// Arguments: the vector, and an `i32` index.
        EXTRACTELEMENT
        /// Arguments: the vector, the element, and an `i32` index.
        INSERTELEMENT
    }

    // The address is the first argument.
    [HAS_RULES ACCESS MAY_TRAP READS] { LOAD ZLOAD }
    [HAS_RULES ACCESS MAY_TRAP WRITES] { STORE }
    [HAS_RULES ACCESS MAY_TRAP READS WRITES ATOMIC_UPDATE] {
        /// Arguments: address, expected, new. Results: the old value, and whether it was replaced.
        CMPXCHG
        ATOMIC_XCHG ATOMIC_ADD ATOMIC_SUB ATOMIC_AND ATOMIC_NAND ATOMIC_OR ATOMIC_XOR
        ATOMIC_MAX ATOMIC_MIN ATOMIC_UMAX ATOMIC_UMIN
        ATOMIC_UINC_WRAP ATOMIC_UDEC_WRAP ATOMIC_USUB_COND ATOMIC_USUB_SAT
    }
    [HAS_RULES ACCESS MAY_TRAP READS WRITES ATOMIC_UPDATE FLOAT_UPDATE] {
        ATOMIC_FADD ATOMIC_FSUB ATOMIC_FMAX ATOMIC_FMIN ATOMIC_FMAXIMUM ATOMIC_FMINIMUM
        ATOMIC_FMAXIMUMNUM ATOMIC_FMINIMUMNUM
    }
    [HAS_RULES ACCESS MAY_TRAP READS WRITES BULK] {
        /// Arguments: the destination, the source, and the size in bytes.
        MEMCPY
        MEMMOVE
    }
    [HAS_RULES ACCESS MAY_TRAP WRITES BULK] {
        /// Arguments: the destination, an `i8`, and the size in bytes.
        MEMSET
    }
    [HAS_RULES ACCESS READS WRITES] { FENCE STACK_ALLOCATE }
    [HAS_RULES WRITES] { TRAP }

    [HAS_RULES] {
        ANYEXT SIGN_EXTEND_INREG CONCAT FIELD
        /// Its argument, in a register that the assembler won't merge with the argument's.
        OWN_COPY
    }
    [HAS_RULES BUILT_IN] { WIDEN NARROW LO HI PAIR JOIN LANE SPLAT ASSUME_ZEXT ASSUME_SEXT }
    [HAS_RULES PRINTED] { COPY LABEL GOTO GOTO_IF GOTO_UNLESS GOTO_TABLE LEAVE DEAD_END NO_UNROLL }
}

/// Each comparison with its negation, and with the one that takes its operands in the other order.
const COMPARISONS: [[Op; 3]; 24] = [
    [Op::EQ, Op::NE, Op::EQ],
    [Op::NE, Op::EQ, Op::NE],
    [Op::ULT, Op::UGE, Op::UGT],
    [Op::ULE, Op::UGT, Op::UGE],
    [Op::UGT, Op::ULE, Op::ULT],
    [Op::UGE, Op::ULT, Op::ULE],
    [Op::SLT, Op::SGE, Op::SGT],
    [Op::SLE, Op::SGT, Op::SGE],
    [Op::SGT, Op::SLE, Op::SLT],
    [Op::SGE, Op::SLT, Op::SLE],
    [Op::FOEQ, Op::FUNE, Op::FOEQ],
    [Op::FONE, Op::FUEQ, Op::FONE],
    [Op::FOLT, Op::FUGE, Op::FOGT],
    [Op::FOLE, Op::FUGT, Op::FOGE],
    [Op::FOGT, Op::FULE, Op::FOLT],
    [Op::FOGE, Op::FULT, Op::FOLE],
    [Op::FORD, Op::FUNO, Op::FORD],
    [Op::FUEQ, Op::FONE, Op::FUEQ],
    [Op::FUNE, Op::FOEQ, Op::FUNE],
    [Op::FULT, Op::FOGE, Op::FUGT],
    [Op::FULE, Op::FOGT, Op::FUGE],
    [Op::FUGT, Op::FOLE, Op::FULT],
    [Op::FUGE, Op::FOLT, Op::FULE],
    [Op::FUNO, Op::FORD, Op::FUNO],
];

impl Op {
    /// Every operation of the table.
    pub fn all() -> impl Iterator<Item = Op> + Clone {
        (0..Op::NAMES.len() as u16).map(Op)
    }

    /// The operation of the table that the rules declare under this name.
    pub fn declared_as(name: &str) -> Option<Op> {
        Op::all().find(|op| op.has_rules() && Op::NAMES[op.index()].eq_ignore_ascii_case(name))
    }

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// Whether the table above has it. Otherwise only the rules know it.
    #[inline]
    pub const fn is_core(self) -> bool {
        self.index() < TRAITS.len()
    }

    /// For an operation that only the rules know, this is the worst that it may do.
    #[inline]
    pub const fn traits(self) -> Traits {
        const UNKNOWN: Traits = Traits::HAS_RULES
            .union(Traits::READS)
            .union(Traits::WRITES)
            .union(Traits::CONVERGENT)
            .union(Traits::ACCESS);
        if self.is_core() { TRAITS[self.index()] } else { UNKNOWN }
    }

    /// Whether it has any of the traits.
    #[inline]
    pub const fn is(self, traits: Traits) -> bool {
        self.traits().intersects(traits)
    }

    #[inline]
    pub const fn is_constant(self) -> bool {
        self.is(Traits::LITERAL)
    }

    #[inline]
    pub const fn is_unplaced(self) -> bool {
        self.is(Traits::UNPLACED)
    }

    #[inline]
    pub const fn is_terminator(self) -> bool {
        self.is(Traits::TERMINATOR)
    }

    #[inline]
    pub const fn has_rules(self) -> bool {
        self.is(Traits::HAS_RULES)
    }

    #[inline]
    pub const fn is_marker(self) -> bool {
        self.is(Traits::MARKER)
    }

    #[inline]
    pub const fn is_integer_compare(self) -> bool {
        self.is(Traits::INTEGER_COMPARE)
    }

    #[inline]
    pub const fn is_built_in(self) -> bool {
        self.is(Traits::BUILT_IN)
    }

    #[inline]
    pub const fn is_atomic_update(self) -> bool {
        self.is(Traits::ATOMIC_UPDATE)
    }

    /// Whether its payload is a list of blocks.
    #[inline]
    pub fn has_blocks(self) -> bool {
        self == Op::PHI || self.is_terminator()
    }

    /// The comparison that holds just when this one does not.
    pub fn negated(self) -> Option<Op> {
        COMPARISONS.iter().find(|row| row[0] == self).map(|row| row[1])
    }

    /// The comparison that means the same with its operands exchanged.
    pub fn swapped(self) -> Option<Op> {
        COMPARISONS.iter().find(|row| row[0] == self).map(|row| row[2])
    }

    /// The operands of a core operation that are addresses, each with whether it may be written through.
    #[inline]
    pub fn address_operands(self) -> &'static [(usize, bool)] {
        match self {
            Op::LOAD => &[(0, false)],
            Op::STORE | Op::MEMSET => &[(0, true)],
            Op::MEMCPY | Op::MEMMOVE => &[(0, true), (1, false)],
            _ if self.is_atomic_update() => &[(0, true)],
            _ => &[],
        }
    }
}
