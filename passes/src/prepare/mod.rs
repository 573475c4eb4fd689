//! What every function needs before it can be optimised or legalized.

mod byval;
mod copies;
mod intrinsics;
mod objects;
mod special;

pub use byval::place_byvals;
pub use copies::{unroll_copies, words};
pub use intrinsics::Intrinsics;
pub use objects::place_objects;
