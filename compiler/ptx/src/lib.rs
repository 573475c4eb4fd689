//! The PTX back end: all of the output that the rules leave to Rust. That is calls, parameters, inline assembly,
//! variables, directives and debug information. It does no I/O and starts no threads.
//!
//! A [`Backend`] compiles one function of a [`Unit`], and [`module::finish`] joins the functions to a module's text.

#[macro_use]
mod text;

mod assembly_versions;
mod directives;
mod dwarf;
mod function;
mod lines;
pub mod module;
mod names;
mod stack;
mod syntax;
mod target;
mod unit;

pub use assembly_versions::Versions;
pub use dwarf::order_blocks;
pub use function::{Backend, Compiled, Job};
pub use stack::StackUse;
pub use target::Gpu;
pub use unit::{Options, Unit};
