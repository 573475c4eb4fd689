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
#[doc(hidden)]
mod inspection;
#[doc(hidden)]
pub mod internal;
mod module;

pub use api::{Compilation, Diagnostic, DivisionPrecision, Input, Location, Options, Triple};
#[cfg(feature = "rules")]
pub use api::{Rules, RulesError};
use internal::{Inspection, compile_with_rules};
#[cfg(feature = "abi")]
pub use lowerdeck_abi as abi;

/// Compiles one module, of text or bitcode, to PTX.
///
/// # Errors
///
/// The first fault in the input, or the first thing in it that the target can't do.
pub fn compile(ir: impl AsRef<[u8]>, options: &Options) -> Result<String, Diagnostic> {
    compile_inputs(&[Input::module("<input>", ir.as_ref())], options).map(|compilation| compilation.ptx)
}

/// Links modules and libraries, and compiles them to one PTX module.
///
/// # Errors
///
/// As for [`compile`], and symbols that two modules define.
pub fn compile_inputs(inputs: &[Input], options: &Options) -> Result<Compilation, Diagnostic> {
    compile_with_rules(&options.rules(), inputs, options, &mut Inspection::default())
}

/// The names of the GPUs that the built-in rules know, oldest first.
pub fn gpus() -> Vec<String> {
    lowerdeck_ptx::Gpu::names(&lowerdeck_rules::RULES)
}
