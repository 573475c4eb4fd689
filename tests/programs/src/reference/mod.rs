//! What each IR operation means, in arithmetic on big integers.

pub mod conversions;
pub mod elementary;
pub mod float;
pub mod float_operations;
pub mod integer_operations;
