//! The library's public calls.

mod diagnostic;
mod options;

use lowerdeck_runtime::tables::Tables;

pub use diagnostic::{Diagnostic, Location};
pub use options::{DivisionPrecision, Options, Triple};

/// A module of LLVM IR, as text or as bitcode.
#[derive(Clone, Copy)]
pub struct Input<'a>(pub(crate) lowerdeck_frontend::Input<'a>);

impl<'a> Input<'a> {
    /// A module that is compiled whole. Diagnostics call it by `name`.
    pub fn module(name: &'a str, bytes: &'a [u8]) -> Self {
        Input(lowerdeck_frontend::Input { name, bytes, is_library: false })
    }

    /// A module, such as libdevice, of which only what the others use is compiled. None of it is exported.
    pub fn library(name: &'a str, bytes: &'a [u8]) -> Self {
        Input(lowerdeck_frontend::Input { name, bytes, is_library: true })
    }
}

/// What [`compile_inputs`] made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compilation {
    /// The PTX text.
    pub ptx: String,
    /// The functions that the PTX uses and doesn't define, by their names in the IR.
    pub undefined_functions: Vec<String>,
}

/// Compiles one module, of text or bitcode, to PTX.
///
/// # Errors
///
/// The first fault in the input, or the first thing in it that the target can't do.
pub fn compile(ir: impl AsRef<[u8]>, options: &Options) -> Result<String, Diagnostic> {
    compile_inputs(&[Input::module("<input>", ir.as_ref())], options).map(|compilation| compilation.ptx)
}

/// Links modules and libraries, and compiles them to one PTX module. With more than one input, calls are inlined
/// where that pays.
///
/// # Errors
///
/// As for [`compile`], and symbols that two modules define.
pub fn compile_inputs(inputs: &[Input], options: &Options) -> Result<Compilation, Diagnostic> {
    compile_with_rules(&lowerdeck_rules::TABLES, inputs, options, &mut Inspection::default())
}

/// Ways to watch a compilation.
#[derive(Default)]
pub struct Inspection {
    /// The names of the rules' files. If there are any, each instruction gets a comment with the rules that made it.
    pub rule_files: Vec<String>,
    /// The stage after which each function's IR is printed.
    pub print_after: Option<String>,
    /// What was printed.
    pub printed: String,
    /// Turns folds on or off, whatever the level.
    pub folds: Option<bool>,
    /// The rules that fired, each at least once.
    pub fired: Vec<u32>,
}

/// `rules` must have the tables and settings that the shipped ones have.
pub fn compile_with_rules(
    rules: &Tables,
    inputs: &[Input],
    options: &Options,
    inspection: &mut Inspection,
) -> Result<Compilation, Diagnostic> {
    let inputs: Vec<_> = inputs.iter().map(|input| input.0).collect();
    let gpu = crate::target::Gpu::new(rules, options)?;
    // A fault of ours must not unwind into a host program.
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        crate::module::compile(&gpu, &inputs, options, inspection)
    }));
    match outcome {
        Ok(result) => result.map_err(|error| Diagnostic::at(&inputs, &error)),
        Err(_) => Err(Diagnostic::new("lowerdeck failed through a fault of its own; please report it with this input")),
    }
}
