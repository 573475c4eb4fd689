use std::num::NonZeroUsize;

use lowerdeck_ptx::Gpu;
use lowerdeck_runtime::Rules;

use super::Diagnostic;

/// How to compile. Start from [`Options::new`] or the default, and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// As `-mcpu`: `sm_80`, `sm_90a`. The default is the oldest, `sm_35`.
    pub gpu: Option<String>,
    /// Major and minor. The default is the lowest that covers the GPU and all of the output.
    pub ptx_version: Option<(u8, u8)>,
    /// Where `ptx_version` is `None`, the version is at least this one.
    pub least_ptx_version: Option<(u8, u8)>,
    /// From 0 to 3; the default is 2. Level 0 does only what is required. Level 1 does llc's job, for IR that is
    /// already optimised. Level 2 does `opt`'s too, and 3 also removes copies between registers.
    pub opt_level: u8,
    /// What to make of a module's `target triple`.
    pub triple: Triple,
    /// Make pointers to shared, constant and local memory 32 bits wide, whatever the module's data layout says.
    pub short_pointers: bool,
    /// Fuse products and sums even where the IR doesn't say `contract`.
    pub fuse_multiply_add: bool,
    /// Flush `float` denormals to zero in every function that states no denormal mode of its own.
    pub flush_denormals: bool,
    /// Of `float` division.
    pub division: DivisionPrecision,
    /// Use the hardware's approximate `float` square root, in libdevice too.
    pub approximate_sqrt: bool,
    /// Take every `atomicrmw` to be `monotonic`, and for the device at most, as llc 22 does. clang up to 22 marks CUDA's
    /// relaxed atomics as `seq_cst`, which otherwise costs a fence.
    pub relaxed_atomicrmw: bool,
    /// Turn debug locations into line information. On by default.
    pub line_info: bool,
    /// As `-g`: if the input has full debug metadata, compile it at level 0, which describes its types and variables in
    /// DWARF. `line_info` must be on.
    pub debug: bool,
    /// The only symbols to export, by their names in the IR. All else is internal, and is dropped unless it is used.
    pub exports: Option<Vec<String>>,
    /// Answers for `__nvvm_reflect`, beside or in place of those that the other options give.
    pub reflect: Vec<(String, i64)>,
    /// The most threads to use; by default, one for each core. Small modules start none.
    pub threads: Option<NonZeroUsize>,
    /// Rules to use in place of the built-in ones.
    #[cfg(feature = "rules")]
    pub rules: Option<super::Rules>,
}

/// What to make of a module's `target triple`. As in llc, it also chooses how variadic arguments are passed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Triple {
    /// A module for another target is an error.
    Checked,
    /// Any module is compiled, as with `-march=nvptx64`.
    Ignored,
    /// Every module is taken to say `nvptx64`, as with `-mtriple`.
    Assumed,
}

/// How exactly `float` division is done.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum DivisionPrecision {
    /// Fastest; within 2 ULP, except for divisors near the end of the range.
    Approximate,
    /// Within 2 ULP everywhere.
    FullRange,
    /// Correctly rounded.
    Exact,
    /// Correctly rounded, with denormals kept even in a function that flushes them, and even under the flag `afn`.
    AlwaysExact,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            gpu: None,
            ptx_version: None,
            least_ptx_version: None,
            opt_level: 2,
            triple: Triple::Checked,
            short_pointers: false,
            fuse_multiply_add: false,
            flush_denormals: false,
            division: DivisionPrecision::Exact,
            approximate_sqrt: false,
            relaxed_atomicrmw: false,
            line_info: true,
            debug: false,
            exports: None,
            reflect: Vec::new(),
            threads: None,
            #[cfg(feature = "rules")]
            rules: None,
        }
    }
}

impl Options {
    /// The defaults, for a GPU such as `sm_80`.
    ///
    /// # Errors
    ///
    /// If there is no such GPU.
    pub fn new(gpu: &str) -> Result<Self, Diagnostic> {
        let options = Options { gpu: Some(gpu.to_owned()), ..Options::default() };
        options.gpu_of(&lowerdeck_rules::RULES)?;
        Ok(options)
    }

    /// The defaults, for a user's rules and a GPU that they know.
    ///
    /// # Errors
    ///
    /// If they have no such GPU.
    #[cfg(feature = "rules")]
    pub fn with_rules(gpu: &str, rules: &super::Rules) -> Result<Self, Diagnostic> {
        let options = Options { gpu: Some(gpu.to_owned()), rules: Some(rules.clone()), ..Options::default() };
        options.gpu_of(&options.rules())?;
        Ok(options)
    }

    /// The user's rules, or else the built-in ones.
    pub(crate) fn rules(&self) -> Rules<'_> {
        #[cfg(feature = "rules")]
        if let Some(rules) = &self.rules {
            return rules.for_legalizer();
        }
        lowerdeck_rules::RULES
    }

    /// The GPU, with the rules' settings as these options have them.
    pub(crate) fn gpu_of<'r>(&self, rules: &'r Rules<'r>) -> Result<Gpu<'r>, Diagnostic> {
        let gpu = Gpu::new(rules, self.gpu.as_deref(), self.ptx_version, self.least_ptx_version);
        let mut gpu = gpu.map_err(Diagnostic::new)?;
        let settings = &mut gpu.target.settings;
        settings.ftz = self.flush_denormals;
        settings.fuse = self.fuse_multiply_add;
        settings.approximate_sqrt = self.approximate_sqrt;
        settings.div_precision = match self.division {
            DivisionPrecision::Approximate => 0,
            DivisionPrecision::FullRange => 1,
            DivisionPrecision::Exact => 2,
            DivisionPrecision::AlwaysExact => 3,
        };
        Ok(gpu)
    }
}
