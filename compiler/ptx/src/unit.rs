//! What the compilation of a module's functions, and the joining of their texts, both draw on.

use std::sync::OnceLock;

use lowerdeck_ir::{Attributes, DebugInfo, Definition, FunctionHeader, Global, GlobalId, Linkage, Module, Result};
use lowerdeck_rules::Construct;

use crate::assembly_versions::Versions;
use crate::names::Names;
use crate::target::Gpu;

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub folds: bool,
    /// Phis may share registers with their operands.
    pub coalesces: bool,
    pub line_info: bool,
    /// Describe types, scopes and variables too. The bodies must have their debug values, and not be optimised.
    pub dwarf: bool,
    /// Gather what forces each kernel's stack.
    pub explains_stacks: bool,
    /// Variadic arguments are passed as llc does for a module whose triple says `nvptx64`.
    pub passes_variadics_by_address: bool,
    /// The names of the rules' files. If there are any, each instruction gets a comment with the rules that made it.
    pub rule_files: &'a [String],
}

/// What all threads share.
pub struct Unit<'a, 's> {
    pub gpu: Gpu<'a>,
    pub module: &'a Module<'s>,
    pub(crate) debug: &'a dyn DebugInfo,
    pub(crate) names: Names<'a>,
    pub(crate) options: Options<'a>,
    /// Whether any variable is `extern_weak`.
    pub(crate) has_weak_variables: bool,
    pub(crate) largest_parameter_alignment: u64,
    /// The names of the functions that the driver supplies, with spaces between.
    pub(crate) system_calls: String,
    /// It is made when the first assembly is met.
    assembly_versions: OnceLock<Versions>,
}

pub fn is_weak_variable(global: &Global) -> bool {
    global.linkage == Linkage::ExternWeak && matches!(global.definition, Definition::Variable(_))
}

impl<'a, 's> Unit<'a, 's> {
    pub fn new(gpu: Gpu<'a>, module: &'a Module<'s>, debug: &'a dyn DebugInfo, options: Options<'a>) -> Self {
        Unit {
            gpu,
            module,
            debug,
            names: Names::new(&gpu, module),
            options,
            has_weak_variables: module.globals.iter().any(is_weak_variable),
            largest_parameter_alignment: gpu.target.largest_parameter_alignment() as u64,
            system_calls: gpu.target.system_calls().to_string(),
            assembly_versions: OnceLock::new(),
        }
    }

    /// An alias's target, or the global itself.
    pub fn resolve(&self, id: GlobalId) -> GlobalId {
        self.module.resolve(id)
    }

    pub fn has_dwarf(&self) -> bool {
        self.options.dwarf
    }

    pub fn attributes(&self, header: &FunctionHeader) -> &'a Attributes<'s> {
        &self.module.attributes[header.attributes as usize]
    }

    /// The PTX version that some of the user's assembly needs.
    pub fn assembly_version(&self, text: &[u8], source: u32) -> Result<i64> {
        match self.assembly_versions.get_or_init(|| Versions::new(&self.gpu)).needed_by(text) {
            Some(need) => self.gpu.require_version(need.version, format_args!("`{}`", need.word), source),
            None => Ok(0),
        }
    }

    /// Whether PTX can say that this is another name of a function.
    pub fn is_plain_alias(&self, id: GlobalId) -> bool {
        let Definition::Alias(alias) = &self.module.globals[id as usize].definition else { return false };
        let is_strong =
            |id: GlobalId| matches!(self.module.globals[id as usize].linkage, Linkage::External | Linkage::Internal);
        let is_function =
            self.module.header(alias.target.global).is_some_and(|header| header.has_body && !header.is_kernel);
        is_function
            && alias.target.addend == 0
            && is_strong(id)
            && is_strong(alias.target.global)
            && self.gpu.has(Construct::FunctionAlias)
    }

    /// For messages.
    pub fn display_name(&self, id: GlobalId) -> String {
        self.module.display_name(id)
    }
}
