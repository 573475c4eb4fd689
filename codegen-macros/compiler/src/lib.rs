//! Parses and checks `.rules` files, and translates them to Rust or runs them as they are.
//!
//! `syntax` reads the text, `build` turns it into [`bytecode`], and `check` finds it complete and orders it. Then
//! [`generate`] spells it as Rust, or [`LoadedRules`] runs it with no build.

mod build;
pub mod bytecode;
mod check;
mod dispatch;
mod exprs;
mod generate;
pub mod inspect;
mod load;
mod problem;
pub mod rewrites;
mod rule_set;
mod sources;
mod spell;
mod syntax;

use std::path::Path;

use build::Builder;
use syntax::ast::Item;

pub use build::ATTRIBUTES;
pub use generate::generate;
pub use load::LoadedRules;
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
