//! What instructions compute, as pure functions of bits.

pub mod atomic;
pub mod compare;
pub mod convert;
pub mod float;
pub mod format;
pub mod integer;
pub mod small;
