//! What every function needs before it can be optimised or legalized.

mod allocas;
mod byval;
mod constants;
mod copies;
mod intrinsics;
mod objects;
mod special;

pub use allocas::hoist_allocas;
pub use byval::place_byvals;
pub use copies::{unroll_copies, words};
pub use intrinsics::Intrinsics;
pub use objects::place_objects;
