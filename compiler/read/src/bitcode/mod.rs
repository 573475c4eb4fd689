//! The reader of LLVM bitcode, from LLVM 3.7's on.
//!
//! `globals` reads the module's block and steps over the functions' blocks, which `body` reads on demand. Operands
//! are built in the order in which the text form writes them, so that both forms give the same result.

mod attributes;
mod body;
mod calls;
mod codes;
mod constants;
mod debug;
mod globals;
mod instructions;
mod memory;
mod nodes;
mod operators;
mod stream;
mod types;

use rustc_hash::FxHashMap;

use crate::build::{Builder, Local, Operand};
use crate::{GlobalId, Module, Param, Result};
use stream::{Abbreviations, Entry, Record, Span, Stream};

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

pub(crate) fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

/// The tables of one input.
#[derive(Default)]
pub(crate) struct Index<'s> {
    pub data_layout: String,
    module: Span<'s>,
    strings: &'s [u8],
    abbreviations: Abbreviations,
    types: types::Table,
    attributes: attributes::Table,
    /// The module's values, by number: globals first, and then `constants`.
    symbols: Vec<Symbol>,
    constants: constants::Table,
    nodes: nodes::Table<'s>,
    kinds: nodes::Kinds,
    scope_names: Vec<Vec<u8>>,
    bundle_tags: Vec<Vec<u8>>,
    /// In the order of the file.
    bodies: Vec<nodes::FunctionBlock<'s>>,
    /// The list of attributes of each of `bodies`.
    body_attributes: Vec<u64>,
    /// By a function's place among the input's globals, its place in `bodies`.
    body_places: FxHashMap<u32, usize>,
}

/// A global, as a value.
#[derive(Clone, Copy)]
struct Symbol {
    /// Its place among the input's globals, which are ordered as in the text form.
    index: u32,
    space: u32,
    is_intrinsic: bool,
}

/// Reads values.
struct Reader<'m, 's> {
    index: &'m Index<'s>,
    build: Builder<'m>,
    /// The linked module and the ids of this input's globals in it; `None` while initialisers are read.
    linked: Option<(&'m Module<'s>, &'m [GlobalId])>,
    /// The function's own.
    constants: &'m constants::Table,
    scratch: &'m mut Scratch,
    /// How deep the current constant lies within others.
    depth: u32,
}

/// The buffers that outlive one function.
#[derive(Default)]
pub(crate) struct Buffers {
    constants: constants::Table,
    scratch: Scratch,
}

#[derive(Default)]
struct Scratch {
    /// A function's values follow the module's: its parameters, its constants, and its instructions' results.
    parameters: Vec<Local>,
    results: Vec<Local>,
    /// Results that are used before they are defined, by number.
    awaited: FxHashMap<u32, Local>,
    blocks: Vec<Local>,
    emitted: Vec<crate::build::Emitted>,
    /// The handle of each distinct debug location.
    locations: FxHashMap<[u64; 4], u32>,
    /// A stack, since constants nest.
    operands: Vec<Operand>,
    labels: Vec<Local>,
    params: Vec<Param>,
    /// The pointers of the "nonnull" bundles that the next call has.
    non_null: Vec<body::Reference>,
    /// What is wrong with its other bundles.
    bundle_error: Option<crate::Error>,
}

impl Scratch {
    fn clear(&mut self) {
        self.parameters.clear();
        self.results.clear();
        self.blocks.clear();
        self.emitted.clear();
        self.non_null.clear();
        self.bundle_error = None;
        // Clearing a table costs as much as it is large, so one huge function must not tax all that follow.
        self.awaited.clear();
        self.awaited.shrink_to(256);
        self.locations.clear();
        self.locations.shrink_to(256);
    }
}

impl<'s> Index<'s> {
    /// Finds the module, its names and its data layout.
    pub fn scan(bytes: &'s [u8], base: u32) -> Result<Self> {
        let (offset, bytes) = unwrap(bytes).ok_or_else(|| stream::corrupt(base, "its wrapper encloses no bitcode"))?;
        let mut index = Index::default();
        let (mut file, mut record, mut module) = (Stream::file(bytes, base + offset), Record::default(), None);
        while let Entry::Block(id, span) = file.next_in_file(&mut record)? {
            match id {
                codes::block::MODULE if module.replace(span).is_some() => {
                    refuse!(span.at(), "this bitcode holds several modules; give each as an input of its own")
                }
                codes::block::STRING_TABLE if span.enter(&[]).next_record(&mut record)? => index.strings = record.blob,
                _ => {}
            }
        }
        index.module = module.ok_or_else(|| stream::corrupt(base, "it holds no module"))?;
        let mut stream = index.module.enter(&[]);
        while stream.next_record(&mut record)?
            && !matches!(record.code, codes::module::VARIABLE | codes::module::FUNCTION)
        {
            if record.code == codes::module::DATA_LAYOUT {
                index.data_layout = stream::text(&record.fields);
            }
        }
        Ok(index)
    }

    fn enter(&self, id: u32, span: Span<'s>) -> Stream<'_, 's> {
        span.enter(self.abbreviations.of(id))
    }
}

/// The bitcode itself, and its offset in the file.
fn unwrap(bytes: &[u8]) -> Option<(u32, &[u8])> {
    if !bytes.starts_with(WRAPPER_MAGIC) {
        return Some((0, bytes));
    }
    let word = |number: usize| bytes.as_chunks().0.get(number).map(|&word| u32::from_le_bytes(word));
    let (offset, size) = (word(2)?, word(3)?);
    let inner = bytes.get(offset as usize..)?.get(..size as usize)?;
    inner.starts_with(MAGIC).then_some((offset, inner))
}
