//! Nodes of metadata. A node's handle is the position of its record, and a function's is that of its block.

use std::borrow::Cow;
use std::sync::OnceLock;

use lowerdeck_ir::DebugEntry;
use rustc_hash::FxHashMap;

use super::Index;
use super::codes::{block, inst, node as code};
use super::stream::{self, Bits, Entry, Record, Span, Stream};
use crate::Result;
use crate::metadata::{Attachment, DebugNode, Handle, Item, Nodes};

/// The kinds of attachment that can affect code, by their numbers.
pub(super) type Kinds = FxHashMap<u64, Attachment>;

/// The number of the kind `dbg`, which is fixed.
const DEBUG_KIND: u64 = 0;

/// Nodes by number.
#[derive(Default)]
pub(super) struct Table<'s> {
    nodes: Vec<Node<'s>>,
    fields: Vec<u64>,
    annotations: Vec<u64>,
    flags: Vec<u64>,
    compile_units: Vec<u64>,
    /// The number of each global that has a `!dbg` node, and that of the node.
    described_globals: Vec<(u64, u64)>,
    pub has_compile_unit: bool,
    pub is_nvvm: bool,
}

struct Node<'s> {
    at: u32,
    code: u32,
    fields: std::ops::Range<usize>,
    string: Cow<'s, [u8]>,
}

impl<'s> Table<'s> {
    pub fn read(&mut self, mut stream: Stream<'_, 's>, kinds: &mut Kinds) -> Result<()> {
        let (mut record, mut name) = (Record::default(), Vec::new());
        while stream.next_record(&mut record)? {
            match (record.code, &record.fields[..]) {
                (code::STRINGS, _) => {
                    self.add_strings(&record).ok_or_else(|| stream::corrupt(record.at, "a string is cut short"))?
                }
                (code::STRING, bytes) => self.add_string(record.at, stream::bytes(bytes).into()),
                (code::NAME, bytes) => name = stream::bytes(bytes),
                (code::NAMED_LIST, nodes) => match &name[..] {
                    b"nvvm.annotations" => self.annotations.extend(nodes),
                    b"llvm.dbg.cu" => self.compile_units.extend(nodes),
                    b"nvvmir.version" => self.is_nvvm = true,
                    b"llvm.module.flags" => self.flags.extend(nodes),
                    _ => {}
                },
                (code::KIND, &[number, ref name @ ..]) => {
                    if let Some(kind) = Attachment::named(&stream::bytes(name)) {
                        kinds.insert(number, kind);
                    }
                }
                (code::GLOBAL_ATTACHMENT, &[global, ref pairs @ ..]) => {
                    let nodes = pairs.as_chunks().0.iter().filter(|[kind, _]| *kind == DEBUG_KIND);
                    self.described_globals.extend(nodes.map(|&[_, node]| (global, node)));
                }
                (code::GLOBAL_ATTACHMENT | code::INDEX_OFFSET | code::INDEX, _) => {}
                (code, fields) => self.add(record.at, code, fields),
            }
        }
        Ok(())
    }

    fn add(&mut self, at: u32, code: u32, fields: &[u64]) {
        self.has_compile_unit |= code == code::COMPILE_UNIT;
        self.nodes.push(Node {
            at,
            code,
            fields: self.fields.len()..self.fields.len() + fields.len(),
            string: Cow::default(),
        });
        self.fields.extend(fields);
    }

    fn add_string(&mut self, at: u32, string: Cow<'s, [u8]>) {
        self.nodes.push(Node { at, code: code::STRING, fields: 0..0, string });
    }

    /// The blob has all the lengths, and then all the characters.
    fn add_strings(&mut self, record: &Record<'s>) -> Option<()> {
        let &[count, offset] = &record.fields[..] else { return None };
        let (lengths, mut characters) = record.blob.split_at_checked(offset as usize)?;
        let mut lengths = Some(Bits::new(lengths)).filter(|_| count <= offset * 2)?;
        for _ in 0..count {
            self.add_string(record.at, characters.split_off(..lengths.variable(6) as usize)?.into());
        }
        Some(())
    }

    /// The entries of `!nvvm.annotations` and of `!llvm.module.flags`.
    pub fn lists(&self) -> (Vec<Handle>, Vec<Handle>) {
        (self.handles(&self.annotations), self.handles(&self.flags))
    }

    /// The number of each global that has a `!dbg` node, with the node.
    pub fn described_globals(&self) -> impl Iterator<Item = (usize, Handle)> {
        let described = self.described_globals.iter();
        described.filter_map(|&(global, node)| Some((global as usize, self.nodes.get(node as usize)?.at)))
    }

    fn handles(&self, list: &[u64]) -> Vec<Handle> {
        list.iter().filter_map(|&number| self.nodes.get(number as usize)).map(|node| node.at).collect()
    }

    fn find(&self, handle: Handle) -> Option<(u32, &[u64])> {
        let node = self.nodes[..self.nodes.partition_point(|node| node.at <= handle)].last()?;
        (node.at == handle).then(|| (node.code, &self.fields[node.fields.clone()]))
    }
}

/// A function's block, with the metadata in it, which is read when first asked for.
pub(super) struct FunctionBlock<'s> {
    pub span: Span<'s>,
    nodes: OnceLock<Box<Result<Table<'s>>>>,
    locations: OnceLock<Box<Result<Locations<'s>>>>,
}

#[derive(Default)]
struct Locations<'s> {
    /// Each record of a location, in the form of a node.
    table: Table<'s>,
    /// One more than the number of the function's own node.
    subprogram: u64,
}

impl<'s> FunctionBlock<'s> {
    pub fn new(span: Span<'s>) -> Self {
        FunctionBlock { span, nodes: OnceLock::new(), locations: OnceLock::new() }
    }

    /// Roughly, how long the body would be as text.
    pub fn text_length(&self) -> u32 {
        self.span.len().saturating_mul(6)
    }
}

/// The nodes that a record can name: the module's, and then those of the function that it is in.
#[derive(Clone, Copy)]
pub(super) struct View<'a, 's> {
    module: &'a Table<'s>,
    function: Option<&'a Table<'s>>,
}

impl<'a, 's> View<'a, 's> {
    /// Most fields hold 0 for no node, or else one more than its number.
    fn node(self, field: u64) -> Option<(&'a Node<'s>, &'a [u64])> {
        let number = field.checked_sub(1)? as usize;
        let (table, index) = match number.checked_sub(self.module.nodes.len()) {
            None => (self.module, number),
            Some(index) => (self.function?, index),
        };
        table.nodes.get(index).map(|node| (node, &table.fields[node.fields.clone()]))
    }

    pub fn handle(self, field: u64) -> Handle {
        self.node(field).map_or(0, |(node, _)| node.at)
    }

    /// The number of the value that a node wraps.
    pub fn value(self, field: u64) -> Option<u64> {
        if let (Node { code: code::VALUE, .. }, &[_, value]) = self.node(field)? { Some(value) } else { None }
    }

    /// The numbers of the nodes in a `DIArgList`.
    pub fn argument_list(self, field: u64) -> Option<&'a [u64]> {
        self.node(field).filter(|(node, _)| node.code == code::ARGUMENT_LIST).map(|(_, fields)| fields)
    }

    pub fn string(self, field: u64) -> Cow<'s, [u8]> {
        self.node(field).map(|(node, _)| node.string.clone()).unwrap_or_default()
    }
}

impl<'s> Index<'s> {
    fn function_at(&self, at: u32) -> Option<&FunctionBlock<'s>> {
        let body = self.bodies[..self.bodies.partition_point(|body| body.span.at() <= at)].last()?;
        (at - body.span.at() < body.span.len()).then_some(body)
    }

    /// The nodes as a record at this position sees them.
    pub(super) fn view(&self, at: u32) -> Result<View<'_, 's>> {
        let function = self.function_at(at).map(|body| body.nodes.get_or_init(|| self.read_nodes(body.span).into()));
        let function = function.map(|table| (**table).as_ref().map_err(Clone::clone)).transpose()?;
        Ok(View { module: &self.nodes, function })
    }

    /// A function's nodes come before its instructions.
    fn read_nodes(&self, span: Span<'s>) -> Result<Table<'s>> {
        let (mut stream, mut record, mut table) =
            (self.enter(block::FUNCTION, span), Record::default(), Table::default());
        loop {
            match stream.next(&mut record)? {
                Entry::Block(id @ block::METADATA, span) => table.read(self.enter(id, span), &mut Kinds::default())?,
                Entry::Block(..) => {}
                Entry::Record if record.code == inst::DECLARE_BLOCKS => {}
                _ => return Ok(table),
            }
        }
    }

    fn read_locations(&self, span: Span<'s>) -> Result<Locations<'s>> {
        let (mut stream, mut record, mut found) =
            (self.enter(block::FUNCTION, span), Record::default(), Locations::default());
        loop {
            match (stream.next(&mut record)?, record.code, &record.fields[..]) {
                (Entry::Record, inst::LOCATION, &[line, column, scope, inlined_at, ..]) => {
                    found.table.add(record.at, code::LOCATION, &[0, line, column, scope.wrapping_sub(1), inlined_at]);
                }
                (Entry::Block(id @ block::ATTACHMENTS, span), ..) => {
                    let mut attachments = self.enter(id, span);
                    while attachments.next_record(&mut record)? {
                        if let (pairs, []) = record.fields.as_chunks()
                            && let Some([_, node]) = pairs.iter().find(|[kind, _]| *kind == DEBUG_KIND)
                        {
                            found.subprogram = node.wrapping_add(1);
                        }
                    }
                }
                (Entry::End, ..) => return Ok(found),
                _ => {}
            }
        }
    }

    /// The code and the fields of a node's record.
    pub(super) fn find(&self, handle: Handle) -> Result<(View<'_, 's>, u32, &[u64])> {
        let view = self.view(handle)?;
        let mut found = view.function.unwrap_or(view.module).find(handle);
        if let (None, Some(body)) = (found, self.function_at(handle)) {
            let locations = body.locations.get_or_init(|| self.read_locations(body.span).into());
            let locations = (**locations).as_ref().map_err(Clone::clone)?;
            let subprogram = view.node(locations.subprogram).filter(|_| handle == body.span.at());
            found = subprogram.map(|(node, fields)| (node.code, fields)).or_else(|| locations.table.find(handle));
        }
        let (code, fields) = found.unwrap_or_default();
        Ok((view, code, fields))
    }

    pub fn compile_units(&self) -> Vec<Handle> {
        self.nodes.handles(&self.nodes.compile_units)
    }

    pub(super) fn item(&self, view: View<'_, 's>, field: u64) -> Item<'s> {
        match view.node(field) {
            None => Item::Other,
            Some((Node { code: code::STRING, string, .. }, _)) => Item::String(string.clone()),
            Some((Node { code: code::VALUE, .. }, &[_, value])) => self.value_item(value),
            Some((node, _)) => Item::Node(node.at),
        }
    }

    fn value_item(&self, number: u64) -> Item<'s> {
        if let Some(constant) = self.module_constant(number).filter(|constant| constant.ty.is_int())
            && let Some(words) = constant.words()
        {
            return Item::Integer(words[0] & constant.ty.mask());
        }
        self.symbols.get(self.strip_casts(number) as usize).map_or(Item::Other, |symbol| Item::Global(symbol.index))
    }
}

impl<'s> Nodes<'s> for Index<'s> {
    fn start_of_tuple(&self, node: Handle, most: usize) -> Result<Vec<Item<'s>>> {
        let (view, code::TUPLE | code::DISTINCT_TUPLE, fields) = self.find(node)? else { return Ok(Vec::new()) };
        Ok(fields.iter().take(most).map(|&field| self.item(view, field)).collect())
    }

    fn entry(&self, node: Handle) -> Result<DebugEntry> {
        self.read_entry(node)
    }

    fn expression(&self, node: Handle) -> Result<Vec<u64>> {
        self.read_expression(node)
    }

    fn debug(&self, handle: Handle) -> Result<DebugNode<'s>> {
        let (view, code, fields) = self.find(handle)?;
        let field = |index: usize| fields.get(index).copied().unwrap_or(0);
        let mut node = DebugNode::default();
        match code {
            code::LOCATION => {
                (node.line, node.column) = (field(1) as u32, field(2) as u32);
                (node.scope, node.inlined_at) = (view.handle(field(3).wrapping_add(1)), view.handle(field(4)));
            }
            code::FILE => (node.name, node.directory) = (view.string(field(1)), view.string(field(2))),
            code::COMPILE_UNIT => node.is_silent = field(8) == 0,
            code::LEXICAL_BLOCK | code::LEXICAL_BLOCK_FILE => {
                (node.scope, node.file) = (view.handle(field(1)), view.handle(field(2)))
            }
            code::SUBPROGRAM => {
                (node.name, node.linkage_name) = (view.string(field(2)), view.string(field(3)));
                (node.file, node.line) = (view.handle(field(4)), field(5) as u32);
                // The first field says which version of the record this is.
                node.unit = view.handle(if field(0) & 4 != 0 {
                    field(12)
                } else if field(0) & 2 != 0 {
                    field(15)
                } else {
                    0
                });
                node.subprogram = self.subprogram_handle(handle, view);
            }
            _ => {}
        }
        Ok(node)
    }
}

impl<'s> Index<'s> {
    /// A function's handle stands for its subprogram's.
    fn subprogram_handle(&self, handle: Handle, view: View) -> Handle {
        let body = self.function_at(handle).filter(|body| body.span.at() == handle);
        match body.and_then(|body| body.locations.get()).map(|locations| &**locations) {
            Some(Ok(locations)) => view.handle(locations.subprogram),
            _ => handle,
        }
    }
}
