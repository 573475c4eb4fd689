//! A function's body, as the readers hand it out.

use lowerdeck_ir::{Function, Span};

use crate::Param;

/// Verified, with every block reachable, and with no `ALIAS` in use.
#[derive(Clone, Default, Debug)]
pub struct Body {
    pub function: Function,
    /// Numbered by the `imm` of each `CALL` and `ASM`.
    pub calls: Vec<CallSite>,
    /// The pool that [`CallSite::args`] points into.
    pub call_args: Vec<Param>,
    pub asms: Vec<InlineAsm>,
}

#[derive(Clone, Copy, Debug)]
pub struct CallSite {
    pub result: Param,
    /// Arguments of type `metadata` or `token` are listed here, but have no leaves.
    pub args: Span,
    /// For a variadic callee, how many arguments are fixed.
    pub fixed: Option<u32>,
    pub no_inline: bool,
    /// For an `ASM`, an index into [`Body::asms`].
    pub asm: u32,
}

#[derive(Clone, Debug)]
pub struct InlineAsm {
    pub text: String,
    pub constraints: String,
    pub has_side_effects: bool,
}

impl Body {
    pub fn args(&self, site: &CallSite) -> &[Param] {
        &self.call_args[site.args.range()]
    }
}
