//! lowerdeck's IR, and the target-free driver of the tables that its macro generates.

mod error;
pub mod ir;

pub use error::{Error, Result};
