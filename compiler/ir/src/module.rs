//! A module: what it declares, and how its debug information is reached.

use std::borrow::Cow;

use crate::{Attributes, Definition, FunctionHeader, Global, GlobalId, Result, Types};

/// All of a linked module but its functions' bodies, which are read and dropped one at a time.
pub struct Module<'s> {
    pub types: Types,
    /// In the order of the inputs.
    pub globals: Vec<Global<'s>>,
    pub attributes: Vec<Attributes<'s>>,
    /// Each input's `target triple`, with its position.
    pub triples: Vec<(Cow<'s, str>, u32)>,
    /// The lines of `module asm`, with their positions.
    pub assembly: Vec<(String, u32)>,
    /// The entries of `!llvm.module.flags` whose values are integers.
    pub flags: Vec<(Cow<'s, str>, u64)>,
}

impl<'s> Module<'s> {
    /// `None` for a variable or an alias.
    #[inline]
    pub fn header(&self, id: GlobalId) -> Option<&FunctionHeader> {
        if let Definition::Function(header) = &self.globals[id as usize].definition { Some(header) } else { None }
    }

    #[inline]
    pub fn attributes_of(&self, header: &FunctionHeader) -> &Attributes<'s> {
        &self.attributes[header.attributes as usize]
    }
}

/// A place in the program's own source, from debug metadata.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SourceLocation {
    /// A handle for [`DebugInfo::file`].
    pub file: u32,
    pub line: u32,
    pub column: u32,
    /// A handle for [`DebugInfo::subprogram_name`].
    pub subprogram: u32,
    /// The node of the call that the input had inlined this into, or 0.
    pub inlined_at: u32,
}

/// The input's debug metadata. Its nodes are named by handles, and decoded only when asked for.
pub trait DebugInfo: Sync {
    /// Resolves a [`Location::node`](crate::Location::node), or a function's own handle. Gives `None` if the compile
    /// unit asks for no line information.
    ///
    /// Invalid input can make a cycle of `inlined_at`, so a walk along it needs a bound.
    fn location(&self, node: u32) -> Result<Option<SourceLocation>>;

    /// The file's path, joined to its directory.
    fn file(&self, file: u32) -> Result<Vec<u8>>;

    /// The linkage name, or else the name.
    fn subprogram_name(&self, subprogram: u32) -> Result<Vec<u8>>;
}
