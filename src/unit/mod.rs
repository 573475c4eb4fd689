//! What the compilation of a module's functions, and the joining of their texts, both draw on.

pub mod lines;
mod names;

use std::sync::OnceLock;

use lowerdeck_ir::{Attributes, DebugInfo, Definition, FunctionHeader, GlobalId, Module, Result};
use lowerdeck_opt::Context;

use crate::Options;
use crate::function::Versions;
use crate::internal::Inspection;
use crate::target::Gpu;
pub use names::Names;

/// What all threads share.
pub struct Unit<'a, 's> {
    pub gpu: Gpu<'a>,
    pub module: &'a Module<'s>,
    pub debug: &'a dyn DebugInfo,
    pub passes: Context<'a, 's>,
    pub names: Names<'a>,
    pub options: &'a Options,
    pub inspection: &'a Inspection,

    pub passes_variadics_by_address: bool,
    /// Whether any variable is `extern_weak`.
    pub has_weak_variables: bool,
    pub largest_parameter_alignment: u64,
    /// Made when the first assembly is met.
    pub assembly_versions: OnceLock<Versions>,
    /// The names of the functions that the driver supplies, with spaces between.
    pub system_calls: String,
}

impl<'a, 's> Unit<'a, 's> {
    /// An alias's target, or the global itself.
    pub fn resolve(&self, id: GlobalId) -> GlobalId {
        if let Definition::Alias(alias) = &self.module.globals[id as usize].definition {
            alias.target.global
        } else {
            id
        }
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

    /// For messages.
    pub fn display_name(&self, id: GlobalId) -> String {
        format!("@{}", String::from_utf8_lossy(&self.module.globals[id as usize].name))
    }
}
