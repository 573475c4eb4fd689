//! One flat SSA form, used from the reader to the writer.
//!
//! It has no aggregate values, no `getelementptr` and no constant expressions: the reader turns them into
//! leaves, [`Op::PTRADD`] and plain instructions.

mod access;
mod cfg;
mod display;
mod error;
mod evaluate;
mod function;
mod inst;
mod known_bits;
pub mod nearby;
pub mod notice;
mod op;
mod ty;

pub use access::{Access, Field, Order, Scope};
pub use cfg::{Cfg, Dominators};
pub use error::{Error, Result};
pub use function::Function;
pub use inst::{Block, Flags, Inst, Origin, Span, Value};
pub use known_bits::KnownBits;
pub use op::Op;
pub use ty::Ty;
