//! lowerdeck's IR: one flat SSA form, used from the readers to the printer. `docs/ir.md` states its contract.
//!
//! It has no aggregate values, no `getelementptr` and no constant expressions: the readers turn them into
//! leaves, [`Op::PTRADD`] and plain instructions.

#[macro_use]
mod error;

mod access;
mod alias;
mod analysis;
mod blocks;
mod body;
mod clone;
pub mod debug;
mod edit;
mod evaluate;
mod function;
mod global;
mod inst;
pub mod limits;
mod lower;
pub mod machine;
pub mod magic;
mod module;
pub mod notice;
mod op;
mod operations;
mod print;
mod ty;
pub mod types;
mod verify;

pub use access::{Access, EVICTIONS, Field, Order, PREFETCHES, Scope};
pub use alias::{AliasFacts, AliasTag, TypeTag};
pub use analysis::{Analyses, Cfg, Dominators, KnownBits, Loop, Loops, OpSet, Range};
pub use body::{Body, CallSite, InlineAsm, Location};
pub use clone::{Cloner, Importer};
pub use debug::{DebugEntry, DebugFlags, DebugInfo, DebugValue, SourceLocation};
pub use edit::{Editor, Values, blocks_with, edit, interpose, try_edit};
pub use error::{Error, Fault, Result};
pub use function::Function;
pub use global::{
    Address, Alias, Attributes, Definition, Extension, FunctionHeader, Global, GlobalId, Initializer, Linkage, Param,
    Relocation, Signature, Variable,
};
pub use inst::{Block, Flags, Inst, Origin, Span, Value};
pub use lower::lower;
pub use module::Module;
pub use op::{Op, Traits};
pub use operations::{ANY_SIGNATURE, OperandKind, Operations, string_number};
pub use print::Listing;
pub use ty::Ty;
pub use types::Types;
pub use verify::{Form, verify};
