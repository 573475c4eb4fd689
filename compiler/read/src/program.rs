//! The inputs, linked into one module whose bodies are read on demand.

use std::borrow::Cow;
use std::ops::Deref;

use lowerdeck_ir::{DebugEntry, DebugInfo, Module, Result, SourceLocation};

use crate::facts::TypeTags;
use crate::link::{Home, Part, link};
use crate::metadata::{DebugNode, Handle, Item, Nodes};
use crate::scopes::{ScopePlace, Scopes};
use crate::{Attributes, Body, Definition, Global, GlobalId, Types, bitcode, build, limits, text};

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
    pub wanted: Wanted,
    /// Intrinsics whose results depend on the module flags of all inputs.
    pub flag_readers: &'a [&'a str],
}

/// What bodies keep besides their meaning. Each costs time, so by default they keep none.
#[derive(Clone, Copy, Default)]
pub struct Wanted {
    /// Alias metadata becomes alias tags, and promises about values become `ASSUME` markers.
    pub facts: bool,
    /// Debug records, and calls of `llvm.dbg.value` and `llvm.dbg.declare`, become `DEBUG_VALUE` markers.
    pub debug_values: bool,
}

/// A [`Module`], with the inputs that its bodies and its debug information are read from.
pub struct Program<'s> {
    module: Module<'s>,
    units: Vec<Unit<'s>>,
    homes: Vec<Home>,
    scopes: Scopes,
    type_tags: TypeTags,
    wanted: Wanted,
}

/// An input, ready to have its bodies and nodes read. Its positions and its handles start at `base`.
struct Unit<'s> {
    base: u32,
    ids: Vec<GlobalId>,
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
    pub type_tags: &'m TypeTags,
    pub wanted: Wanted,
}

/// One thread's buffers for reading bodies.
#[derive(Default)]
pub struct BodyReader {
    pub(crate) build: build::Scratch,
    pub(crate) text: text::Scratch,
    pub(crate) bitcode: bitcode::Buffers,
}

impl<'s> Program<'s> {
    /// Adding to the module is fine, but the bodies of added functions can't be read from here.
    pub fn module_mut(&mut self) -> &mut Module<'s> {
        &mut self.module
    }

    /// Reads all but the bodies of functions.
    pub fn read(inputs: &[Input<'s>], options: &ReadOptions) -> Result<Self> {
        if inputs.iter().map(|input| input.bytes.len() as u64 + 1).sum::<u64>() > limits::INPUT_BYTES {
            refuse!(0, "the input is longer than {} bytes", limits::INPUT_BYTES);
        }
        let (mut units, mut base) = (Vec::with_capacity(inputs.len()), 0);
        for input in inputs {
            units.push(Unit { base, ids: Vec::new(), format: Format::scan(input, base)? });
            // The end of an input is a position of its own.
            base += input.bytes.len() as u32 + 1;
        }
        let module_layout = units.first().map_or("", |unit| unit.format.data_layout());
        let mut module = Module {
            types: Types::new(options.data_layout, module_layout, options.narrowable),
            globals: Vec::new(),
            attributes: vec![Attributes::default()],
            triples: Vec::new(),
            assembly: Vec::new(),
            flags: Vec::new(),
        };
        let (mut parts, mut lists) = (Vec::<Part>::new(), Vec::new());
        for (unit, input) in units.iter_mut().zip(inputs) {
            // JITs give libdevice last to every kernel. Its declarations take longer to read than a small kernel does.
            let is_unused = input.is_library
                && parts.len() + 1 == inputs.len()
                && !parts.iter().any(|part| part.needs_libraries(&module.types, options.flag_readers));
            let mut declared = match &mut unit.format {
                Format::Bitcode(index) if is_unused => index.declare_nothing(&module.types)?,
                format => format.declare(&module.types, &mut module.attributes)?,
            };
            for global in &mut declared.globals {
                if let Definition::Function(header) = &mut global.definition {
                    header.is_nvvm = declared.is_nvvm;
                }
            }
            module.triples.extend(declared.triple);
            module.assembly.extend(declared.assembly);
            parts.push(Part { globals: declared.globals, is_library: input.is_library });
            lists.push((declared.annotations, declared.flags));
        }
        let linked = link(parts, &module.types)?;
        module.globals = linked.globals;
        for ((unit, ids), (annotations, flags)) in units.iter_mut().zip(linked.ids).zip(lists) {
            let nodes = unit.format.nodes();
            annotations.into_iter().try_for_each(|node| nodes.annotate(node, &ids, &mut module.globals))?;
            for node in flags {
                module.flags.extend(nodes.flag(node)?);
            }
            unit.ids = ids;
        }
        Ok(Program {
            module,
            units,
            homes: linked.homes,
            scopes: Scopes::default(),
            type_tags: TypeTags::default(),
            wanted: options.wanted,
        })
    }

    /// For the bodies that are read from now on.
    pub fn want(&mut self, wanted: Wanted) {
        self.wanted = wanted;
    }

    pub fn has_bitcode(&self) -> bool {
        self.units.iter().any(|unit| matches!(unit.format, Format::Bitcode(_)))
    }

    /// Reads and verifies a function that has a body, replacing the contents of `body`.
    pub fn read_body(&self, function: GlobalId, reader: &mut BodyReader, body: &mut Body) -> Result<()> {
        let (global, Home { input, index }) = (&self.globals[function as usize], self.homes[function as usize]);
        let signature = match &global.definition {
            Definition::Function(header) if header.has_body => &header.signature,
            _ => refuse!(global.source, "`@{}` has no body", global.name.escape_ascii()),
        };
        let unit = &self.units[input as usize];
        let request = BodyRequest {
            module: self,
            ids: &unit.ids,
            index,
            signature,
            type_tags: &self.type_tags,
            wanted: self.wanted,
        };
        match &unit.format {
            Format::Text(index) => index.read_body(&request, reader, body)?,
            Format::Bitcode(index) => index.read_body(&request, reader, body)?,
        }
        Ok(())
    }

    fn nodes_of(&self, node: Handle) -> Option<&dyn Nodes<'s>> {
        self.units.iter().rfind(|unit| node != 0 && unit.base <= node).map(|unit| unit.format.nodes())
    }

    fn debug_node(&self, node: Handle) -> Result<DebugNode<'s>> {
        self.nodes_of(node).map_or_else(|| Ok(DebugNode::default()), |nodes| nodes.debug(node))
    }
}

impl<'s> Deref for Program<'s> {
    type Target = Module<'s>;

    fn deref(&self) -> &Module<'s> {
        &self.module
    }
}

impl DebugInfo for Program<'_> {
    fn location(&self, debug: u32) -> Result<Option<SourceLocation>> {
        let node = self.debug_node(debug)?;
        let scope = if node.subprogram != 0 { node.subprogram } else { node.scope };
        let place = self.nodes_of(debug).map_or(Ok(None), |nodes| self.scopes.place(nodes, scope))?;
        let DebugNode { line, column, inlined_at, .. } = node;
        Ok(place.map(|ScopePlace { file, subprogram }| SourceLocation { file, line, column, subprogram, inlined_at }))
    }

    fn file(&self, file: u32) -> Result<Vec<u8>> {
        let DebugNode { name, directory, .. } = self.debug_node(file)?;
        let is_absolute = matches!(*name, [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..]);
        Ok(match directory.last() {
            Some(b'/' | b'\\') if !is_absolute => [&*directory, &name].concat(),
            Some(_) if !is_absolute => [&*directory, b"/", &name].concat(),
            _ => name.into_owned(),
        })
    }

    fn subprogram_name(&self, subprogram: u32) -> Result<Vec<u8>> {
        let DebugNode { name, linkage_name, .. } = self.debug_node(subprogram)?;
        Ok(if linkage_name.is_empty() { name } else { linkage_name }.into_owned())
    }

    fn scope(&self, node: u32) -> Result<u32> {
        let DebugNode { subprogram, scope, .. } = self.debug_node(node)?;
        Ok(if subprogram != 0 { subprogram } else { scope })
    }

    fn full_units(&self) -> Result<Vec<DebugEntry>> {
        let mut units = Vec::new();
        for input in &self.units {
            let nodes = match &input.format {
                Format::Text(index) => index.compile_units()?,
                Format::Bitcode(index) => index.compile_units(),
            };
            for node in nodes {
                units.push(self.entry(node)?);
            }
        }
        units.retain(|unit| unit.is_full);
        Ok(units)
    }

    fn entry(&self, node: u32) -> Result<DebugEntry> {
        self.nodes_of(node).map_or_else(|| Ok(DebugEntry::default()), |nodes| nodes.entry(node))
    }

    fn list(&self, node: u32) -> Result<Vec<u32>> {
        let items = self.nodes_of(node).map_or(Ok(Vec::new()), |nodes| nodes.tuple(node))?;
        Ok(items.into_iter().map(|item| if let Item::Node(node) = item { node } else { 0 }).collect())
    }

    fn expression(&self, node: u32) -> Result<Vec<u64>> {
        self.nodes_of(node).map_or(Ok(Vec::new()), |nodes| nodes.expression(node))
    }
}

impl<'s> Format<'s> {
    fn scan(input: &Input<'s>, base: u32) -> Result<Self> {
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

    fn declare(&mut self, types: &Types, attributes: &mut Vec<Attributes<'s>>) -> Result<Declarations<'s>> {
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
