//! Target-free passes.
