//! For lowerdeck's own command and tests. Nothing here is kept from one release to the next.

pub use lowerdeck_opt::{PASSES, Pass, PassTime, pass_named};
use lowerdeck_runtime::Rules;

use crate::api::{Compilation, Diagnostic, Input, Options};
pub use crate::inspection::{Inspection, Observations, StackCause};

/// `rules` are the built-in ones, or loaded ones that have been bound to their interface.
pub fn compile_with_rules(
    rules: &Rules,
    inputs: &[Input],
    options: &Options,
    inspection: &mut Inspection,
) -> Result<Compilation, Diagnostic> {
    let inputs: Vec<_> = inputs.iter().map(|input| input.0).collect();
    let gpu = options.gpu_of(rules)?;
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

/// The rules that the options name, or else the built-in ones.
pub fn rules_of(options: &Options) -> Rules<'_> {
    options.rules()
}

/// The names of the files that [`rules_of`] come from, by their numbers.
#[cfg(feature = "rules")]
pub fn rule_files(options: &Options) -> Vec<String> {
    match &options.rules {
        Some(rules) => rules.files().to_vec(),
        None => lowerdeck_rules::SOURCES.iter().map(|file| file.0.into()).collect(),
    }
}

/// Makes compiled rules fit to compile with.
#[cfg(feature = "rules")]
pub fn bind_rules(
    set: lowerdeck_rule_compiler::RuleSet,
    sources: &lowerdeck_rule_compiler::Sources,
) -> Result<crate::Rules, Vec<lowerdeck_rule_compiler::Problem>> {
    crate::Rules::bind(set, sources)
}

#[cfg(feature = "rules")]
pub fn rule_set(rules: &crate::Rules) -> &lowerdeck_rule_compiler::RuleSet {
    rules.set()
}

/// The settings that the options stand for.
pub fn settings(options: &Options) -> Result<lowerdeck_rules::Settings, Diagnostic> {
    Ok(options.gpu_of(&options.rules())?.target.settings)
}

/// Gives the PTX version that a text of inline assembly is taken to need, on the GPU of `options`.
pub fn assembly_versions(options: &Options) -> Result<impl Fn(&str) -> i64 + use<>, Diagnostic> {
    let gpu = options.gpu_of(&lowerdeck_rules::RULES)?;
    let versions = lowerdeck_ptx::Versions::new(&gpu);
    Ok(move |text: &str| versions.needed_by(text.as_bytes()).map_or(gpu.version(), |need| need.version))
}
