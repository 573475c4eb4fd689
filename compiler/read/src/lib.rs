//! Reads, verifies and links LLVM IR, and hands out each function in the IR's flat form.
//!
//! A reader only decodes its format. What the IR means, and whether it is valid, is decided in `build` for
//! instructions and constants, in `image` for initialisers, in `metadata` and `facts` for nodes and in `link` for
//! symbols.

#[macro_use]
extern crate lowerdeck_ir;

mod bitcode;
mod build;
mod entries;
mod facts;
mod image;
mod link;
mod metadata;
mod place;
mod program;
mod refusals;
mod scopes;
mod text;

use lowerdeck_ir::{
    Address, Alias, Attributes, Body, CallSite, Definition, Error, Extension, FunctionHeader, Global, GlobalId,
    Initializer, InlineAsm, Linkage, Module, Param, Relocation, Result, Signature, Types, Variable, limits, types,
};
pub use place::Place;
pub use program::{BodyReader, Input, Program, ReadOptions, Wanted};

/// The number of the calling convention `ptx_kernel`.
const KERNEL_CONVENTION: u64 = 71;
