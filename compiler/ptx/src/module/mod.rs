//! A whole module: its variables, its version, and the joining of its functions' texts.

mod assemble;
pub mod constructors;
mod variables;
pub mod version;
mod zeros;

use lowerdeck_ir::{GlobalId, Result};

use crate::{Compiled, StackUse, Unit, stack};
pub(crate) use variables::is_handle;

/// What a module's text is made of.
pub struct Contents {
    /// Routines first, then in the order of the module.
    pub functions: Vec<Compiled>,
    /// For each global, whether it is printed.
    pub is_needed: Vec<bool>,
    /// The aliases that are printed as such. Other exported ones are copies of their function.
    pub aliases: Vec<GlobalId>,
}

pub struct Output {
    pub ptx: String,
    /// The functions that the PTX uses and doesn't define, by their names in the IR.
    pub undefined_functions: Vec<String>,
    /// The rules that fired, each once.
    pub fired: Vec<u32>,
    /// By each kernel's name, if the options ask.
    pub stack_uses: Vec<(String, Vec<StackUse>)>,
}

pub fn finish(unit: &Unit, mut contents: Contents) -> Result<Output> {
    zeros::clear_in_kernels(unit, &mut contents);
    let fired = version::fired_rules(&unit.gpu, &contents.functions);
    let stack_uses =
        if unit.options.explains_stacks { stack::by_kernel(unit, &contents.functions) } else { Vec::new() };
    let text = assemble::assemble(unit, contents, version::needed_by(&unit.gpu, &fired))?;
    version::check(&unit.gpu, &fired, text.version)?;
    let fired = fired.into_iter().map(|(rule, _)| rule).collect();
    Ok(Output { ptx: text.ptx, undefined_functions: text.undefined_functions, fired, stack_uses })
}
