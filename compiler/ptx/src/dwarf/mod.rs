//! DWARF, so that a debugger shows types, scopes and variables. It is written only for code that is not optimised.
//!
//! Each function gets a [`Plan`] before it is legalized. The plan cuts its text into segments with labels, and says
//! which scope each segment is in and where each variable is there. When the functions are joined, `unit` turns the
//! plans into entries, and `sections` spells those as PTX.

mod availability;
mod entries;
pub mod expression;
mod order;
mod plan;
mod scopes;
mod sections;
mod unit;

pub use order::order_blocks;
pub use plan::{Action, Plan};
pub use unit::write;

/// Chains of scopes, of types and of offsets are followed to this depth. The input may make them endless.
const DEEPEST: usize = 200;
