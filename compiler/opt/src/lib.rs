//! lowerdeck's optimiser, and the other passes between its readers and its legalizer.
//!
//! The passes know no target and no reader. The target's facts come in a [`Context`], and the bodies of other functions
//! through [`Callees`]. [`PASSES`] lists the passes, and `table.rs` says in what order they run, and why.

mod analysis;
mod callee;
mod context;
mod manager;
mod passes;
mod ssa;
mod table;
mod work;

pub use callee::{Callee, Callees, NoCallees};
pub use context::{Context, Inspection, Memory};
pub use manager::{Optimizer, PassTime, Progress};
pub use passes::copies::words;
pub use table::{PASSES, Pass, pass_named};
