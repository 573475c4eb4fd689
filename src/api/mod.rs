//! The library's public types.

mod diagnostic;
mod options;
#[cfg(feature = "rules")]
mod rules;

use std::fmt;

pub use diagnostic::{Diagnostic, Location};
pub use options::{DivisionPrecision, Options, Triple};
#[cfg(feature = "rules")]
pub use rules::{Rules, RulesError};

/// A module of LLVM IR, as text or as bitcode.
#[derive(Clone, Copy)]
pub struct Input<'a>(pub(crate) lowerdeck_read::Input<'a>);

impl<'a> Input<'a> {
    /// A module that is compiled whole. Diagnostics call it by `name`.
    pub fn module(name: &'a str, bytes: &'a [u8]) -> Self {
        Input(lowerdeck_read::Input { name, bytes, is_library: false })
    }

    /// A module, such as libdevice, of which only what the others use is compiled. None of it is exported.
    pub fn library(name: &'a str, bytes: &'a [u8]) -> Self {
        Input(lowerdeck_read::Input { name, bytes, is_library: true })
    }
}

/// Shows the name and the length, not the contents.
impl fmt::Debug for Input<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.0.is_library { "library" } else { "module" };
        write!(f, "Input::{kind}({:?}, {} bytes)", self.0.name, self.0.bytes.len())
    }
}

/// What [`compile_inputs`](crate::compile_inputs) made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compilation {
    /// The PTX text.
    pub ptx: String,
    /// The functions that the PTX uses and doesn't define, by their names in the IR.
    pub undefined_functions: Vec<String>,
    /// The names in [`Options::exports`] that no module defines for others to see.
    pub unmatched_exports: Vec<String>,
}
