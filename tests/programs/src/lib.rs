//! Kernels in LLVM IR, generated from a seed, with their inputs and the outputs that they must give.
//!
//! A [`Case`] is one kernel that tests one thing and is named after it. Each thread reads one row of the input and
//! writes one row of the output. Expected values come from arithmetic on big integers, and no row is poison or undefined.
//!
//! ```no_run
//! # fn compile(ir: &str) -> Result<String, String> { unimplemented!() }
//! lowerdeck_programs::simulate(&lowerdeck_programs::families::integers(1), compile).assert_passed();
//! ```

mod case;
mod directed;
pub mod families;
mod kernel;
mod operation;
mod reference;
mod runner;
mod sample;
mod types;

pub use case::{Case, OUTPUT_FILL, module};
pub use directed::{Expression, directed};
pub use runner::{Failure, Report, Verdict, execute, judge, simulate};
