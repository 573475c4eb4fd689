//! Reads, verifies and links LLVM IR, and hands out each function in the runtime's flat form.
//!
//! A reader only decodes its format. What the IR means, and whether it is valid, is decided in `build` for
//! instructions and constants, in `image` for initialisers, in `metadata` for nodes and in `link` for symbols.

#[macro_use]
mod error;

mod bitcode;
mod body;
mod build;
mod global;
mod image;
pub mod limits;
mod link;
mod metadata;
mod module;
mod place;
mod scopes;
mod text;
mod types;

pub use body::{Body, CallSite, InlineAsm};
use error::{Error, Result};
pub use global::{
    Address, Alias, Attributes, Definition, Extension, FunctionHeader, Global, GlobalId, Initializer, Linkage, Param,
    Relocation, Signature, Variable,
};
pub use module::{BodyReader, Input, Location, Module, ReadOptions};
pub use place::Place;
pub use types::Types;
