//! Tools for a compiled rule set: a prover of its rules, a table of its actions, explanations, and what an editor needs.
//!
//! Nothing here reads or writes a file. The prover talks to z3 through a pipe.

pub mod editor;
mod prove;
mod show;
mod solve;
mod terms;

use lowerdeck_rule_compiler::{At, Sources};

pub use prove::{Prover, Report, Verdict};
pub use show::View;
pub use solve::Solver;
pub use terms::{float_bits, sample_float};

/// As in `integers.rules:12`.
pub fn place(sources: &Sources, at: At) -> String {
    let source = &sources.files[at.file as usize];
    format!("{}:{}", source.name, source.line_at(at.start).0)
}
