//! Lends the walk to the rewrites that the macro generates from `rules/library/rewrites`.

use lowerdeck_ir::{Flags, Function, KnownBits, Op, Range, Ty, Value};
use lowerdeck_rewrites::Rewriter;

use super::Walk;

impl Rewriter for Walk<'_, '_> {
    fn function(&self) -> &Function {
        self.function
    }

    fn pointer_bits(&self, ty: Ty) -> u32 {
        self.context.types().bits(ty)
    }

    fn known_bits(&self, value: Value) -> KnownBits {
        self.fact(value).bits
    }

    fn range(&self, value: Value) -> Range {
        self.fact(value).range
    }

    fn is_single_bit(&self, value: Value) -> bool {
        super::powers::is_single_bit(self.function, value)
    }

    fn has_one_use(&self, value: Value) -> bool {
        self.uses.get(value.index()).is_none_or(|&uses| uses <= 1)
    }

    fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    fn undef(&mut self, ty: Ty) -> Value {
        self.function.undef(ty)
    }

    fn emit(&mut self, op: Op, flags: Flags, ty: Ty, args: &[Value]) -> Value {
        Walk::emit(self, op, flags, ty, args)
    }
}
