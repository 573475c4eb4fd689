//! A decoded module.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::instruction::{Instruction, Operand};

#[derive(Default)]
pub struct Program {
    pub functions: Vec<Function>,
    pub kernels: FxHashMap<String, usize>,
    pub globals: FxHashMap<String, u64>,
}

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    pub parameters: Vec<Passed>,
    pub results: Vec<Passed>,
    /// Empty when the function is only declared.
    pub code: Vec<Instruction>,
    pub registers: usize,
    pub frame: FrameLayout,
}

#[derive(Default)]
pub struct FrameLayout {
    pub size: u64,
    pub align: u64,
    /// The offsets that can be reached through a pointer.
    pub objects: Vec<Range<u64>>,
}

/// One side of a parameter or result: a register, a constant, or a `.param` variable at the address `at`.
#[derive(Clone, Copy, Debug)]
pub struct Passed {
    pub at: Operand,
    pub in_memory: bool,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// `None` for an unsized array, and for a constant.
    pub size: Option<u64>,
    pub align: u64,
}

impl Shape {
    pub fn accepts(self, other: Self) -> bool {
        self == other || self.size.is_none() || other.size.is_none()
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} bytes aligned to {}", self.size.unwrap_or(0), self.align)
    }
}

/// Describes the first difference between two lists of parameters or results.
pub fn disagreement(given: &[Passed], declared: &[Passed]) -> Option<String> {
    let variadic = declared.last().is_some_and(|last| last.shape.size.is_none());
    if given.len() != declared.len() && !(variadic && given.len() + 1 == declared.len()) {
        return Some(format!("{} values where {} are declared", given.len(), declared.len()));
    }
    let index = given.iter().zip(declared).position(|(given, declared)| !declared.shape.accepts(given.shape))?;
    Some(format!("value {index} is {}, but is declared as {}", given[index].shape, declared[index].shape))
}
