//! A compiler from LLVM IR to NVIDIA PTX, with no LLVM inside.
//!
//! ```
//! let ir = "define ptx_kernel void @fill(ptr %p) {\n store i32 7, ptr %p\n ret void\n}";
//! let options = lowerdeck::Options::new("sm_80")?;
//! let ptx = lowerdeck::compile(ir, &options)?;
//! assert!(ptx.contains(".visible .entry fill("));
//! # Ok::<(), lowerdeck::Diagnostic>(())
//! ```
//!
//! The library does no I/O, prints nothing and has no global state. The same input and options give the same text,
//! whatever the number of threads.

#![warn(missing_docs)]

mod api;
mod function;
#[doc(hidden)]
pub mod internal;
mod module;
mod target;
mod unit;

pub use api::{Compilation, Diagnostic, DivisionPrecision, Input, Location, Options, Triple, compile, compile_inputs};
#[cfg(feature = "abi")]
pub use lowerdeck_abi as abi;
