//! lowerdeck's IR, and the target-free driver of the tables that its macro generates.
//!
//! A [`Legalizer`](legalize::Legalizer) turns an [`ir::Function`] into a [`Machine`](legalize::Machine) by the
//! rules in some [`tables::Tables`], and a [`Writer`](write::Writer) prints that as assembly.

mod error;
pub mod ir;
pub mod legalize;
pub mod nearby;
pub mod notice;
pub mod tables;
pub mod write;

pub use error::{Error, Result};
