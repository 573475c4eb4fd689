//! Reads, verifies and links LLVM IR, and hands out each function in the runtime's flat form.
//!
//! A reader only decodes its format. What the IR means, and whether it is valid, is decided in `build` for
//! instructions and constants, in `image` for initialisers, in `metadata` for nodes and in `link` for symbols.

/// Returns an error at a position, with a formatted message that is kept off the hot path.
macro_rules! refuse {
    ($at:expr, $($message:tt)*) => {
        return Err($crate::error($at, format_args!($($message)*)))
    };
}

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
mod text;
mod types;

pub use body::{Body, CallSite, InlineAsm};
pub use global::{
    Address, Alias, Attributes, Definition, Extension, FunctionHeader, Global, GlobalId, Initializer, Linkage, Param,
    Relocation, Signature, Variable,
};
pub use module::{BodyReader, Input, Location, Module, ReadOptions};
pub use place::Place;
pub use types::Types;

#[cold]
#[inline(never)]
fn error(at: u32, message: std::fmt::Arguments) -> lowerdeck_runtime::Error {
    lowerdeck_runtime::Error::new(at, message.to_string())
}
