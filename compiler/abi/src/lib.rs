//! How C and OpenCL C values are laid out and passed on AMDGPU and NVPTX, in agreement with clang 22.
//!
//! Build types in a [`Types`], or read them from source with [`parse`], then [`Types::classify`] a [`Signature`].
//!
//! ```
//! use lowerdeck_abi::{Class, Field, Float, Record, Signature, Target, Types};
//!
//! let mut types = Types::new(Target::Amdgpu);
//! let float = types.float(Float::Single);
//! let point = types.record(Record::structure("point", [Field::new("x", float), Field::new("y", float)]))?;
//! let length = types.classify(&Signature::new("length", Some(float), [point]))?;
//!
//! assert_eq!(length.arguments[0].class, Class::Coerce);
//! assert_eq!(length.declaration(), "declare float @length([2 x i32])");
//! # Ok::<(), lowerdeck_abi::Error>(())
//! ```

#![warn(missing_docs)]

mod c;
mod classify;
mod error;
mod llvm;
mod rules;
mod types;

pub use c::{Language, ParseOptions, Unit, parse};
pub use classify::{Class, Function, Parameter, Passing, Rule, Signature};
pub use error::{Error, Position, Result};
pub use types::{AddressSpace, Field, FieldLayout, Float, Layout, Record, Target, Type, Types};
