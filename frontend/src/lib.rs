//! Reads, verifies and links LLVM IR, and hands out each function in the runtime's flat form.

mod body;
mod global;
mod module;
mod types;

pub use body::{Body, CallSite, InlineAsm};
pub use global::{
    Address, Alias, Attributes, Definition, Extension, FunctionHeader, Global, GlobalId, Initializer, Linkage, Param,
    Relocation, Signature, Variable,
};
pub use module::{BodyReader, Input, Location, Module, Place, ReadOptions};
pub use types::Types;
