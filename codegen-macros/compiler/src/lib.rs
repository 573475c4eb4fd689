//! Parses and checks `.rules` files, and compiles them to the tables that `lowerdeck_runtime` drives.
//!
//! `syntax` reads the text, `build` gives it meaning, `check` proves it complete and orders it, and `generate`
//! spells the result as Rust.

mod build;
mod check;
mod dispatch;
mod exprs;
mod generate;
mod problem;
mod programs;
mod rule_set;
mod sources;
mod syntax;

use std::path::Path;

pub use generate::generate;
pub use problem::{At, Problem};
pub use programs::{all_steps, step_expressions};
pub use rule_set::{Enumeration, Kind, Operation, Role, RuleInfo, RuleKind, RuleSet, Setting};
pub use sources::{Source, Sources};

/// Compiles the file at `root`, and all that it includes.
pub fn compile(root: &Path, sources: &mut Sources) -> Result<RuleSet, Vec<Problem>> {
    let items = sources.load(root)?;
    let mut rules = build::build(&items, sources)?;
    check::check(&mut rules)?;
    dispatch::fill(&mut rules, sources);
    Ok(rules)
}
