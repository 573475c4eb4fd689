//! The optimiser's algebra, generated from the `.rules` files in the library's folder `rewrites`.

mod matching;

use lowerdeck_ir::{Flags, Function, KnownBits, Op, Range, Ty, Value};

lowerdeck_macros::rewrites!();

/// What the rules ask of the pass that applies them.
///
/// The pass keeps a constant operand of a commutative operation or a comparison on the right. Facts about a value
/// are asked only of integers of up to 64 bits, and need only hold where it is not poison.
pub trait Rewriter {
    fn function(&self) -> &Function;

    /// The size of a pointer of this type.
    fn pointer_bits(&self, ty: Ty) -> u32;

    fn known_bits(&self, value: Value) -> KnownBits;

    fn range(&self, value: Value) -> Range;

    /// Whether it is known to have at most one bit set.
    fn is_single_bit(&self, value: Value) -> bool;

    /// No rule is wrong if this is, so an estimate will do.
    fn has_one_use(&self, value: Value) -> bool;

    fn constant(&mut self, ty: Ty, bits: u64) -> Value;

    fn undef(&mut self, ty: Ty) -> Value;

    /// Makes an instruction, and may rewrite it in turn. For rewriting to end, it must fold one on constants.
    fn emit(&mut self, op: Op, flags: Flags, ty: Ty, args: &[Value]) -> Value;
}

/// The replacement for the instruction `value`, if a rule applies.
#[inline]
pub fn rewrite(rewriter: &mut impl Rewriter, value: Value) -> Option<Value> {
    rewrite_instruction(rewriter, value)
}
