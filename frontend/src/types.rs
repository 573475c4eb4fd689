//! Aggregate types, and the data layout.

use lowerdeck_runtime::ir::Ty;

/// Shared by the threads that read bodies.
pub struct Types {}

impl Types {
    /// 32 or 64.
    pub fn pointer_bits(&self, _space: u32) -> u32 {
        todo!()
    }

    /// `ty` with each pointer, a lane too, replaced by the integer of its width. Not for aggregates.
    pub fn erase_pointers(&self, _ty: Ty) -> Ty {
        todo!()
    }

    /// The bytes that a store writes.
    pub fn store_size(&self, _ty: Ty) -> u64 {
        todo!()
    }

    /// The distance between elements of an array.
    pub fn size(&self, _ty: Ty) -> u64 {
        todo!()
    }

    pub fn align(&self, _ty: Ty) -> u64 {
        todo!()
    }

    /// How many scalars and vectors a value is made of; none for `void`, `metadata` and `token`.
    pub fn leaf_count(&self, _ty: Ty) -> u64 {
        todo!()
    }

    /// Visits each of them, with its byte offset.
    pub fn leaves(&self, _ty: Ty, _visit: &mut dyn FnMut(u64, Ty)) {
        todo!()
    }

    /// As LLVM IR spells it, shortened if long.
    pub fn display(&self, _ty: Ty) -> String {
        todo!()
    }
}
