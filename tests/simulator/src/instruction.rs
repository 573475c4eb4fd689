//! Instructions as they are executed: names resolved, widths checked, vectors flattened, results first.

use crate::Error;
use crate::math::atomic::AtomicOp;
use crate::math::compare::Comparison;
use crate::math::float::{FloatOp, Mode};
use crate::math::integer::IntegerOp;
use crate::math::small::Small;
use crate::memory::{Access, Space};
use crate::program::Passed;
use crate::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// Bits above `mask` are garbage, and are dropped on reading.
    Register {
        slot: u32,
        mask: u64,
    },
    Negated {
        slot: u32,
    },
    Constant(u64),
    /// An address in the current stack frame.
    Frame(u64),
    /// An address in the current function's unsized parameter.
    Variadic(u64),
    Special(Special),
    Sink,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    Thread(u8),
    Threads(u8),
    Block(u8),
    Blocks(u8),
    Lane,
    Warp,
    /// The lanes below, at and above this one.
    LaneMask([bool; 3]),
    Clock,
    DynamicSharedSize,
}

pub struct Instruction {
    pub op: Op,
    pub ty: Type,
    pub operands: Box<[Operand]>,
    pub guard: Option<Operand>,
    pub line: u32,
}

pub enum Op {
    Move,
    /// The operands after the first are joined into this many 64-bit results.
    Pack {
        results: usize,
    },
    Unpack {
        sources: usize,
    },
    Integer(IntegerOp),
    Carry {
        subtract: bool,
        product: Option<IntegerOp>,
        carry_in: bool,
        carry_out: bool,
    },
    Float(FloatOp, Mode),
    /// From a pair of small floats to one of halves.
    WidenPair(Small),
    /// To a pair of small floats, from one packed operand or from two, the high lane first.
    NarrowPair(Small),
    Convert {
        from: Type,
        mode: Mode,
    },
    /// Two predicates, two values, and a predicate to combine with.
    SetPredicates(Comparison),
    Set(Comparison, Type),
    Select,
    SelectBySign(Comparison, Type),
    IsSpace(Space),
    Load(Address),
    Store(Address),
    Atomic(AtomicOp, Address),
    Alloca {
        align: u64,
    },
    StackSave,
    StackRestore,
    /// One target, or one for each value of the operand.
    Branch(Box<[u32]>),
    Call(Box<Call>),
    Return,
    Exit,
    Trap,
    Nothing,
    Yield,
    /// A result, the barrier, the thread count (0 for all), and a predicate.
    Barrier {
        waits: bool,
        reduction: Option<Vote>,
    },
    /// Two results, the member mask, and sources.
    Warp(WarpOp),
    Unsupported(Error),
}

#[derive(Clone, Copy)]
pub struct Address {
    pub space: Space,
    pub base: Operand,
    pub offset: u64,
    pub access: Access,
    /// A `.param` variable in the frame, whose bounds were checked when it was decoded.
    pub checked: bool,
    /// Other threads get a turn afterwards, so that spinning ends and compare-and-swap loops meet contention.
    pub yields: bool,
}

pub struct Call {
    pub target: Operand,
    pub arguments: Vec<Passed>,
    pub results: Vec<Passed>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vote {
    All,
    Any,
    Uniform,
    Ballot,
    Count,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WarpOp {
    Sync,
    ShuffleUp,
    ShuffleDown,
    ShuffleButterfly,
    ShuffleIndex,
    Vote(Vote),
    MatchAny,
    MatchAll,
    Reduce(IntegerOp),
}
