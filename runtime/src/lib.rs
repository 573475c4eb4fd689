//! The target-free driver of the tables that lowerdeck's macro generates.
//!
//! A [`Legalizer`](legalize::Legalizer) turns an [`ir::Function`] into a [`Machine`](legalize::Machine) by the
//! rules in some [`tables::Tables`].

pub mod legalize;
pub mod tables;

/// Generated code reaches the IR through this name, so that its crate needs one dependency.
pub use lowerdeck_ir as ir;
