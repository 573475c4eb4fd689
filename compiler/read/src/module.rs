//! The inputs, linked into one module whose bodies are read on demand.

use std::borrow::Cow;

use lowerdeck_ir::Result;

use crate::link::{Home, Part, link};
use crate::metadata::{DebugNode, Handle, Nodes};
use crate::scopes::{ScopePlace, Scopes};
use crate::{Attributes, Body, Definition, FunctionHeader, Global, GlobalId, Types, bitcode, build, limits, text};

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
    units: Vec<Unit<'s>>,
    homes: Vec<Home>,
    scopes: Scopes,
}

/// An input, ready to have its bodies and nodes read. Its positions and its handles start at `base`.
struct Unit<'s> {
    base: u32,
    ids: Vec<GlobalId>,
    is_nvvm: bool,
    format: Format<'s>,
}

enum Format<'s> {
    Text(Box<text::Index<'s>>),
    Bitcode(Box<bitcode::Index<'s>>),
}

/// What an input holds besides bodies and nodes.
#[derive(Default)]
pub(crate) struct Declarations<'s> {
    pub globals: Vec<Global<'s>>,
    pub triple: Option<(Cow<'s, str>, u32)>,
    pub assembly: Vec<(String, u32)>,
    pub annotations: Vec<Handle>,
    pub flags: Vec<Handle>,
    /// It has a `!nvvmir.version`.
    pub is_nvvm: bool,
}

/// What a reader needs to know to read one body.
pub(crate) struct BodyRequest<'m, 's> {
    pub module: &'m Module<'s>,
    /// What each of the input's own globals became.
    pub ids: &'m [GlobalId],
    /// The function's place among them.
    pub index: u32,
    pub signature: &'m crate::Signature,
}

/// One thread's buffers for reading bodies.
#[derive(Default)]
pub struct BodyReader {
    pub(crate) build: build::Scratch,
    pub(crate) text: text::Scratch,
    pub(crate) bitcode: bitcode::Buffers,
}

/// A place in the program's own source, from debug metadata.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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
    pub fn read(inputs: &[Input<'s>], options: &ReadOptions) -> Result<Self> {
        if inputs.iter().map(|input| input.bytes.len() as u64 + 1).sum::<u64>() > limits::INPUT_BYTES {
            refuse!(0, "the input is longer than {} bytes", limits::INPUT_BYTES);
        }
        let (mut units, mut base) = (Vec::with_capacity(inputs.len()), 0);
        for input in inputs {
            units.push(Unit { base, ids: Vec::new(), is_nvvm: false, format: Format::scan(input, base)? });
            // The end of an input is a position of its own.
            base += input.bytes.len() as u32 + 1;
        }
        let mut module = Module {
            types: Types::new(options, units.first().map_or("", |unit| unit.format.data_layout())),
            globals: Vec::new(),
            attributes: vec![Attributes::default()],
            triples: Vec::new(),
            assembly: Vec::new(),
            flags: Vec::new(),
            units: Vec::new(),
            homes: Vec::new(),
            scopes: Scopes::default(),
        };
        let (mut parts, mut lists) = (Vec::new(), Vec::new());
        for (unit, input) in units.iter_mut().zip(inputs) {
            let declared = unit.format.declare(&module.types, &mut module.attributes)?;
            unit.is_nvvm = declared.is_nvvm;
            module.triples.extend(declared.triple);
            module.assembly.extend(declared.assembly);
            parts.push(Part { globals: declared.globals, is_library: input.is_library });
            lists.push((declared.annotations, declared.flags));
        }
        let linked = link(parts, &module.types)?;
        (module.globals, module.homes) = (linked.globals, linked.homes);
        for ((unit, ids), (annotations, flags)) in units.iter_mut().zip(linked.ids).zip(lists) {
            let nodes = unit.format.nodes();
            annotations.into_iter().try_for_each(|node| nodes.annotate(node, &ids, &mut module.globals))?;
            for node in flags {
                module.flags.extend(nodes.flag(node)?);
            }
            unit.ids = ids;
        }
        Ok(Module { units, ..module })
    }

    pub fn has_bitcode(&self) -> bool {
        self.units.iter().any(|unit| matches!(unit.format, Format::Bitcode(_)))
    }

    /// Whether the input that defines this global says that it is NVVM IR.
    pub fn is_nvvm(&self, id: GlobalId) -> bool {
        self.units[self.homes[id as usize].input as usize].is_nvvm
    }

    /// `None` for a variable or an alias.
    pub fn header(&self, id: GlobalId) -> Option<&FunctionHeader> {
        if let Definition::Function(header) = &self.globals[id as usize].definition { Some(header) } else { None }
    }

    /// Reads and verifies a function that has a body, replacing the contents of `body`.
    pub fn read_body(&self, function: GlobalId, reader: &mut BodyReader, body: &mut Body) -> Result<()> {
        let (global, Home { input, index }) = (&self.globals[function as usize], self.homes[function as usize]);
        let signature = match &global.definition {
            Definition::Function(header) if header.has_body => &header.signature,
            _ => refuse!(global.source, "`@{}` has no body", global.name.escape_ascii()),
        };
        let unit = &self.units[input as usize];
        let request = BodyRequest { module: self, ids: &unit.ids, index, signature };
        match &unit.format {
            Format::Text(index) => index.read_body(&request, reader, body)?,
            Format::Bitcode(index) => index.read_body(&request, reader, body)?,
        }
        Ok(())
    }

    /// Resolves an [`Origin::debug`](lowerdeck_ir::Origin::debug), or a function's own handle.
    /// `None` if the compile unit asks for no line information.
    ///
    /// Invalid input can make a cycle of `inlined_at`, so a walk along it needs a bound.
    pub fn location(&self, debug: u32) -> Result<Option<Location>> {
        let node = self.debug_node(debug)?;
        let scope = if node.subprogram != 0 { node.subprogram } else { node.scope };
        let place = self.nodes_of(debug).map_or(Ok(None), |nodes| self.scopes.place(nodes, scope))?;
        let DebugNode { line, column, inlined_at, .. } = node;
        Ok(place.map(|ScopePlace { file, subprogram }| Location { file, line, column, subprogram, inlined_at }))
    }

    /// The file's path, joined to its directory.
    pub fn file(&self, file: u32) -> Result<Vec<u8>> {
        let DebugNode { name, directory, .. } = self.debug_node(file)?;
        let is_absolute = matches!(*name, [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..]);
        Ok(match directory.last() {
            Some(b'/' | b'\\') if !is_absolute => [&*directory, &name].concat(),
            Some(_) if !is_absolute => [&*directory, b"/", &name].concat(),
            _ => name.into_owned(),
        })
    }

    /// The linkage name, or else the name.
    pub fn subprogram_name(&self, subprogram: u32) -> Result<Vec<u8>> {
        let DebugNode { name, linkage_name, .. } = self.debug_node(subprogram)?;
        Ok(if linkage_name.is_empty() { name } else { linkage_name }.into_owned())
    }

    fn nodes_of(&self, node: Handle) -> Option<&dyn Nodes<'s>> {
        self.units.iter().rfind(|unit| node != 0 && unit.base <= node).map(|unit| unit.format.nodes())
    }

    fn debug_node(&self, node: Handle) -> crate::Result<DebugNode<'s>> {
        self.nodes_of(node).map_or_else(|| Ok(DebugNode::default()), |nodes| nodes.debug(node))
    }
}

impl<'s> Format<'s> {
    fn scan(input: &Input<'s>, base: u32) -> crate::Result<Self> {
        Ok(if bitcode::is_bitcode(input.bytes) {
            Format::Bitcode(bitcode::Index::scan(input.bytes, base)?.into())
        } else {
            Format::Text(text::Index::scan(input.bytes, base)?.into())
        })
    }

    fn data_layout(&self) -> &str {
        match self {
            Format::Text(index) => &index.data_layout,
            Format::Bitcode(index) => &index.data_layout,
        }
    }

    fn declare(&mut self, types: &Types, attributes: &mut Vec<Attributes<'s>>) -> crate::Result<Declarations<'s>> {
        match self {
            Format::Text(index) => index.declare(types, attributes),
            Format::Bitcode(index) => index.declare(types, attributes),
        }
    }

    fn nodes(&self) -> &dyn Nodes<'s> {
        match self {
            Format::Text(index) => &**index,
            Format::Bitcode(index) => &**index,
        }
    }
}
