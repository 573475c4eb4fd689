//! For lowerdeck's own command and tests. Nothing here is kept from one release to the next.

pub use lowerdeck_opt::{PASSES, Pass, PassTime, pass_named};
use lowerdeck_runtime::Rules;

use crate::{Compilation, Diagnostic, Input, Options};

/// Ways to watch a compilation.
#[derive(Default)]
pub struct Inspection {
    /// The names of the rules' files. If there are any, each instruction gets a comment with the rules that made it.
    pub rule_files: Vec<String>,
    /// The optional passes to run, in place of those of the level.
    pub passes: Option<Vec<&'static Pass>>,
    /// The passes, or `read` or `finish`, after which each function's IR is printed.
    pub print_after: Vec<String>,
    /// Whether the IR's verifier runs after each pass.
    pub verifies: bool,
    pub times_passes: bool,
    /// Turns folds on or off, whatever the level.
    pub folds: Option<bool>,
    pub seen: Observations,
}

/// What was seen of a compilation, also of one that failed.
#[derive(Default)]
pub struct Observations {
    pub printed: String,
    /// For each pass, summed over all threads.
    pub times: Vec<(&'static str, PassTime)>,
    /// The rules that fired, each once.
    pub fired: Vec<u32>,
}

/// `rules` are the built-in ones, or loaded ones that have been bound to their interface.
pub fn compile_with_rules(
    rules: &Rules,
    inputs: &[Input],
    options: &Options,
    inspection: &mut Inspection,
) -> Result<Compilation, Diagnostic> {
    let inputs: Vec<_> = inputs.iter().map(|input| input.0).collect();
    let gpu = crate::target::Gpu::new(rules, options)?;
    let mut seen = Observations::default();
    // A fault of ours must not unwind into a host program.
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        crate::module::compile(&gpu, &inputs, options, inspection, &mut seen)
    }));
    inspection.seen = seen;
    match outcome {
        Ok(result) => result.map_err(|error| Diagnostic::at(&inputs, &error)),
        Err(_) => Err(Diagnostic::new("lowerdeck failed through a fault of its own; please report it with this input")),
    }
}

/// The settings of the built-in rules that the options stand for.
pub fn settings(options: &Options) -> Result<lowerdeck_rules::Settings, Diagnostic> {
    Ok(crate::target::Gpu::new(&lowerdeck_rules::RULES, options)?.target.settings)
}

/// Gives the PTX version that a text of inline assembly is taken to need, on the GPU of `options`.
pub fn assembly_versions(options: &Options) -> Result<impl Fn(&str) -> i64 + use<>, Diagnostic> {
    let gpu = crate::target::Gpu::new(&lowerdeck_rules::RULES, options)?;
    let versions = crate::function::Versions::new(&gpu);
    Ok(move |text: &str| versions.needed_by(text.as_bytes()).map_or(gpu.version(), |need| need.version))
}
