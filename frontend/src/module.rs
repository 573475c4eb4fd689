//! The inputs, linked into one module whose bodies are read on demand.

use std::borrow::Cow;

use lowerdeck_runtime::Result;

use crate::{Attributes, Body, Global, GlobalId, Types};

/// Text or bitcode.
#[derive(Clone, Copy)]
pub struct Input<'s> {
    pub name: &'s str,
    pub bytes: &'s [u8],
    /// A library defines only what the other inputs leave undefined.
    pub is_library: bool,
}

#[derive(Clone, Copy, Default)]
pub struct ReadOptions<'a> {
    /// The target's data layout, in LLVM's notation. It overrides the module's, except for `narrowable`.
    pub data_layout: &'a str,
    /// Address spaces whose pointers are 32 bits wide if the first input's data layout says so.
    pub narrowable: &'a [u32],
}

pub struct Module<'s> {
    pub types: Types,
    /// In the order of the inputs. The `imm` of a `GLOBAL` is an index here.
    pub globals: Vec<Global<'s>>,
    pub attributes: Vec<Attributes<'s>>,
    /// Each input's `target triple`, with its position.
    pub triples: Vec<(Cow<'s, str>, u32)>,
    /// The lines of `module asm`, with their positions.
    pub assembly: Vec<(String, u32)>,
    /// The entries of `!llvm.module.flags` whose values are integers.
    pub flags: Vec<(Cow<'s, str>, u64)>,
}

/// One thread's buffers for reading bodies.
#[derive(Default)]
pub struct BodyReader {}

/// A position in an input.
pub struct Place<'s> {
    pub file: &'s str,
    /// From 1. Bitcode has no lines: there both are 0.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
    /// The line, without its ending.
    pub text: Cow<'s, str>,
}

/// A place in the program's own source, from debug metadata.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Location {
    /// A handle for [`Module::file`].
    pub file: u32,
    pub line: u32,
    pub column: u32,
    /// A handle for [`Module::subprogram_name`].
    pub subprogram: u32,
    /// The debug handle of the call that this was inlined into, or 0.
    pub inlined_at: u32,
}

impl<'s> Module<'s> {
    /// Reads all but the bodies of functions.
    pub fn read(_inputs: &[Input<'s>], _options: &ReadOptions) -> Result<Self> {
        todo!()
    }

    /// Reads and verifies a function that has a body, replacing the contents of `body`.
    pub fn read_body(&self, _function: GlobalId, _reader: &mut BodyReader, _body: &mut Body) -> Result<()> {
        todo!()
    }

    /// Resolves an [`Origin::debug`](lowerdeck_runtime::ir::Origin::debug), or a function's own handle.
    /// `None` if the compile unit asks for no line information.
    pub fn location(&self, _debug: u32) -> Result<Option<Location>> {
        todo!()
    }

    /// The file's path, joined to its directory.
    pub fn file(&self, _file: u32) -> Result<Vec<u8>> {
        todo!()
    }

    /// The linkage name, or else the name.
    pub fn subprogram_name(&self, _subprogram: u32) -> Result<Vec<u8>> {
        todo!()
    }
}

impl<'s> Place<'s> {
    /// Finds an [`Error::source`](lowerdeck_runtime::Error::source).
    pub fn find(_inputs: &[Input<'s>], _source: u32) -> Self {
        todo!()
    }
}
