//! What all functions of a module are compiled with: the target's facts, and the user's options.

use lowerdeck_ir::{Attributes, FunctionHeader, GlobalId, Module, Operations, Ty, Types};

use crate::Pass;

pub struct Context<'a, 's> {
    pub module: &'a Module<'s>,
    pub operations: &'a dyn Operations,
    pub memory: Memory,
    /// Functions that ask about the target, by name, with what they answer to each question. Others get 0.
    pub query_functions: &'a [&'a str],
    pub answers: &'a [(String, i64)],
    /// The attributes that set a function's floating-point modes. Two functions that differ in one are not merged.
    pub mode_attributes: &'a [&'a str],
    /// As in `-O2`.
    pub level: u8,
    /// Whether several inputs were linked. Level 1 then inlines what they brought.
    pub is_linked: bool,
    /// Whether every `atomicrmw` is taken to be `monotonic`.
    pub relaxes_atomic_updates: bool,
    pub inspection: Inspection<'a>,
}

/// Ways to watch and steer the passes.
#[derive(Clone, Copy, Default)]
pub struct Inspection<'a> {
    /// The optional passes to run, in place of those of the level.
    pub passes: Option<&'a [&'static Pass]>,
    /// The passes after which each function is printed.
    pub print_after: &'a [&'a str],
    /// Whether the verifier runs after each pass.
    pub verifies: bool,
    pub times_passes: bool,
}

/// A target's address spaces, by their numbers in the IR. With the default, all memory is in space 0.
#[derive(Clone, Default)]
pub struct Memory {
    /// Where variables of space 0 really lie, and what a kernel's pointers point to. Null is the same there.
    pub global: u32,
    /// Where allocas really lie.
    pub stack: u32,
    /// Where `byval` parameters can be read in place.
    pub parameters: u32,
    /// Whether a kernel's parameters have addresses in space 0.
    pub parameters_have_addresses: bool,
    /// Spaces that are better named in an access than reached through space 0. No two overlap.
    pub inferred: Vec<u32>,
    pub read_only: Vec<u32>,
    /// Spaces so small that only the low 32 bits of an address count.
    pub small: Vec<u32>,
    /// The intrinsics that test whether a pointer is into a space, by name.
    pub space_tests: Vec<(String, u32)>,
    /// The bytes of the widest access in any space.
    pub widest_access: u64,
    /// The same in global memory.
    pub widest_global_access: u64,
    /// Block copies and fills of a known size, up to this many accesses, become loads and stores.
    pub longest_unrolled_copy: u64,
}

impl<'a, 's> Context<'a, 's> {
    pub(crate) fn header(&self, id: GlobalId) -> &'a FunctionHeader {
        self.module.header(id).expect("only functions have bodies")
    }

    pub(crate) fn attributes(&self, id: GlobalId) -> &'a Attributes<'s> {
        self.module.attributes_of(self.header(id))
    }

    #[inline]
    pub(crate) fn types(&self) -> &'a Types {
        &self.module.types
    }

    /// The integer type of an offset from a pointer of this type.
    #[inline]
    pub(crate) fn offset_type(&self, pointer: Ty) -> Ty {
        self.types().erase_pointers(pointer)
    }

    /// Whether a pass may want the body of another function. If not, each can be compiled as soon as it is read.
    pub fn uses_callees(&self) -> bool {
        let is_forced = |id: GlobalId| {
            self.module.header(id).is_some_and(|header| header.has_body && self.attributes(id).always_inline)
        };
        let is_asked = match self.inspection.passes {
            Some(passes) => passes.iter().any(|pass| pass.name == "inline"),
            None => self.level >= 2 || (self.level == 1 && self.is_linked),
        };
        is_asked || (0..self.module.globals.len() as GlobalId).any(is_forced)
    }
}
