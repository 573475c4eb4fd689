//! Parses and checks `.rules` files, and compiles them to the tables that `lowerdeck_runtime` drives.
//!
//! `syntax` reads the text, `build` gives it meaning, `check` proves it complete and orders it, and `generate`
//! spells the result as Rust.

mod build;
mod check;
mod dispatch;
mod exprs;
mod generate;
pub mod inspect;
mod problem;
mod rule_set;
mod sources;
mod spell;
mod syntax;

use std::path::Path;

use build::Builder;
use syntax::ast::Item;

pub use build::ATTRIBUTES;
pub use generate::generate;
pub use problem::{At, Problem};
pub use rule_set::{Enumeration, Kind, Meaning, Operation, Role, RuleInfo, RuleKind, RuleSet, Setting};
pub use sources::{Source, Sources};

/// Compiles the file at `root`, and all that it includes.
pub fn compile(root: &Path, sources: &mut Sources) -> Result<RuleSet, Vec<Problem>> {
    compile_and(root, sources, |_, _| Ok(()))
}

/// As [`compile`], with the `meaning`s and `instruction`s appended to the same tables.
pub fn compile_with_meanings(root: &Path, sources: &mut Sources) -> Result<RuleSet, Vec<Problem>> {
    compile_and(root, sources, |builder, items| builder.add_meanings(items))
}

fn compile_and(
    root: &Path,
    sources: &mut Sources,
    then: impl for<'a> FnOnce(&mut Builder<'a>, &'a [Item]) -> Result<(), Vec<Problem>>,
) -> Result<RuleSet, Vec<Problem>> {
    let items = sources.load(root)?;
    let mut builder = Builder::with_rules(&items, sources)?;
    check::check(&mut builder.set)?;
    dispatch::fill(&mut builder.set, sources);
    then(&mut builder, &items)?;
    Ok(builder.set)
}
