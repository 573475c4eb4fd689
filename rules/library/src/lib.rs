//! The rules that hold on any target. This crate only carries their files to the rule compiler.

/// The folder of the files. It exists wherever this crate is being built, and so whenever the macro runs.
pub const FOLDER: &str = env!("CARGO_MANIFEST_DIR");
