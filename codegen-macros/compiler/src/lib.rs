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
pub use rule_set::{Enumeration, Kind, Meaning, Operation, Processor, Role, RuleInfo, RuleKind, RuleSet, Setting};
pub use sources::{MAX_FILE_BYTES, Opener, Source, Sources, tidy};
pub use syntax::{Rule as Syntax, syntax_tree};

/// Compiles the file at `root`, and all that it includes.
///
/// A folder stands for its file with the name of the built-in root, if it has that, and else for all its `.rules` files.
pub fn compile(root: &Path, sources: &mut Sources) -> Result<RuleSet, Vec<Problem>> {
    strictly(compile_to_run(root, sources)?)
}

/// As [`compile`], for rules that are only to be run. Faults that can't lead to wrong code are let through.
pub fn compile_to_run(root: &Path, sources: &mut Sources) -> Result<RuleSet, Vec<Problem>> {
    compile_and(&sources.load(root)?, sources, |_, _| Ok(()))
}

/// As [`compile`], with the `meaning`s and `instruction`s appended to the same tables.
pub fn compile_with_meanings(root: &Path, sources: &mut Sources) -> Result<RuleSet, Vec<Problem>> {
    strictly(compile_and(&sources.load(root)?, sources, |builder, items| builder.add_meanings(items))?)
}

/// As [`compile_to_run`], for several files. Those that are not built in come from `open`, and not from a disk.
pub fn compile_opened(names: &[&str], open: &mut Opener, sources: &mut Sources) -> Result<RuleSet, Vec<Problem>> {
    compile_and(&sources.load_opened(names, open)?, sources, |_, _| Ok(()))
}

fn strictly(set: RuleSet) -> Result<RuleSet, Vec<Problem>> {
    if set.harmless_faults.is_empty() { Ok(set) } else { Err(set.harmless_faults) }
}

fn compile_and<'a>(
    items: &'a [Item],
    sources: &'a Sources,
    then: impl FnOnce(&mut Builder<'a>, &'a [Item]) -> Result<(), Vec<Problem>>,
) -> Result<RuleSet, Vec<Problem>> {
    let mut builder = Builder::with_rules(items, sources)?;
    check::check(&mut builder.set)?;
    dispatch::fill(&mut builder.set, sources);
    then(&mut builder, items)?;
    Ok(builder.set)
}
