//! What the IR and its passes need to know of the operations that a target's rules declare.

use smallvec::SmallVec;

use crate::{Op, Traits, Ty, Types};

/// What follows the name of an intrinsic that takes any call, in [`Operations::called`].
pub const ANY_SIGNATURE: &str = "(...)";

/// The constant that stands for a metadata string among a call's operands: its FNV-1a hash.
pub fn string_number(text: &[u8]) -> u64 {
    const START: u64 = 0xcbf2_9ce4_8422_2325;
    const PRIME: u64 = 0x100_0000_01b3;
    text.iter().fold(START, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(PRIME))
}

/// What an operation demands of an operand, or promises of a result.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum OperandKind {
    Value,
    /// The input must give a constant.
    Immediate,
    /// A pointer into the space with this number.
    Pointer(u32),
    /// A pointer into any space, which sets [`Field::SPACE`](crate::Field::SPACE).
    Address,
    /// The same, for [`Field::SOURCE_SPACE`](crate::Field::SOURCE_SPACE).
    Source,
}

/// Each method takes any operation that [has rules](Op::has_rules).
pub trait Operations: Sync {
    fn name(&self, op: Op) -> &str;

    /// The operations that input can call by this name.
    fn called(&self, name: &[u8]) -> SmallVec<[Op; 2]>;

    /// What the rules say that it may do.
    fn traits(&self, op: Op) -> Traits;

    /// Whether it takes vectors as well as scalars, lane by lane.
    fn is_lanewise(&self, op: Op) -> bool;

    /// `None` past its last operand.
    fn operand(&self, op: Op, n: usize) -> Option<OperandKind>;

    /// `None` past its last result.
    fn result(&self, op: Op, n: usize) -> Option<OperandKind>;

    /// Whether it is defined on these types, which may be pointers.
    fn accepts(&self, op: Op, operands: &[Ty], results: &[Ty], types: &Types) -> bool;

    /// The least and the greatest value of its result, as unsigned, if the rules state them.
    fn result_range(&self, op: Op) -> Option<(u64, u64)>;

    /// The numbers of the target's address spaces. An access names its space by its place in this list.
    fn spaces(&self) -> &[u32];
}
