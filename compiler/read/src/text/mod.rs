//! The reader of LLVM IR's text form.
//!
//! `scan` finds where each item of a module lies. `globals` then reads the declarations, and `body` one function
//! at a time. Nodes of metadata are parsed only when something asks for them.

mod attributes;
mod body;
mod calls;
mod constants;
mod cursor;
mod debug;
mod find;
mod floats;
mod globals;
mod instructions;
mod keywords;
mod locals;
mod memory;
mod nodes;
mod scan;
mod types;
mod unwinding;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::AtomicU32;

use lowerdeck_ir::Ty;
use rustc_hash::FxHashMap;

use crate::build::{Builder, Local, Operand};
use crate::facts::Bounds;
use crate::{GlobalId, Module, Param, Types};
use cursor::{Cursor, Name};
use locals::Locals;

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Where the items of one input lie. Positions are offsets into `text`.
#[derive(Default)]
pub(crate) struct Index<'s> {
    text: &'s [u8],
    base: u32,
    pub data_layout: Cow<'s, str>,
    triple: Option<(Cow<'s, str>, u32)>,
    assembly: Vec<(String, u32)>,
    globals: Vec<Entry<'s>>,
    global_names: FxHashMap<Name<'s>, u32>,
    named_types: Vec<NamedType>,
    type_names: FxHashMap<Name<'s>, u32>,
    /// Each attribute group's number and position.
    group_places: Vec<(u64, usize)>,
    /// By its number, each group's index among the module's attributes.
    groups: FxHashMap<u64, u32>,
    nodes: nodes::Places,
    /// The positions of the lists `!nvvm.annotations`, `!llvm.module.flags` and `!llvm.dbg.cu`.
    annotations: Vec<usize>,
    flags: Vec<usize>,
    compile_units: Vec<usize>,
    is_nvvm: bool,
    /// Those of all functions, in order.
    parameters: Vec<Parameter>,
}

/// What a body needs to know of a parameter, besides what the signature says.
struct Parameter {
    /// The position of its name, or 0.
    name_place: u32,
    bounds: Option<Bounds>,
}

/// A global, as the scan found it.
struct Entry<'s> {
    name: Name<'s>,
    name_place: usize,
    kind: EntryKind,
    /// After the keyword or the `=`, and up to the next item or the body.
    header: Range<usize>,
    /// From `{` to `}`.
    body: Range<usize>,
    space: u32,
    first_parameter: u32,
}

impl Entry<'_> {
    fn is_intrinsic(&self) -> bool {
        self.kind != EntryKind::Data && matches!(&self.name, Name::Text(name) if name.starts_with(b"llvm."))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum EntryKind {
    Definition,
    Declaration,
    /// An intrinsic that is called but not declared.
    Implied,
    /// A variable or an alias.
    Data,
}

struct NamedType {
    place: Range<usize>,
    /// The type's word, once known. It is set while the declarations are read, and only read afterwards.
    state: AtomicU32,
}

/// A cursor that can read types and attributes.
type Parser<'m, 's> = Cursor<'s, Context<'m, 's>>;

struct Context<'m, 's> {
    index: &'m Index<'s>,
    types: &'m Types,
    depth: u32,
    is_defining_type: bool,
    /// What the last typed pointer pointed to.
    pointee: Ty,
    has_typed_pointers: bool,
    /// The last long structure type that was written out, which is often written again at once.
    recent: (&'s [u8], Ty),
}

/// A parser that can read values too.
struct Reader<'m, 's> {
    text: Parser<'m, 's>,
    build: Builder<'m>,
    /// The linked module and the ids of this input's globals in it; `None` while initialisers are read.
    linked: Option<(&'m Module<'s>, &'m [GlobalId])>,
    locals: Locals<'s>,
    scratch: &'m mut Scratch,
}

/// The buffers that outlive one function.
#[derive(Default)]
pub(crate) struct Scratch {
    /// A stack, since constants nest.
    operands: Vec<Operand>,
    labels: Vec<Local>,
    params: Vec<Param>,
    locals: locals::Tables,
}

impl<'s> Index<'s> {
    fn cursor(&self, place: usize) -> Cursor<'s> {
        Cursor::new(self.text, self.base, place, ())
    }

    fn parser<'m>(&'m self, types: &'m Types, place: usize) -> Parser<'m, 's> {
        let context = Context {
            index: self,
            types,
            depth: 0,
            is_defining_type: false,
            pointee: Ty::VOID,
            has_typed_pointers: false,
            recent: (&[], Ty::VOID),
        };
        Cursor::new(self.text, self.base, place, context)
    }

    /// The token at a position, in backticks.
    fn spell(&self, at: u32) -> String {
        self.cursor(at.saturating_sub(self.base) as usize).describe()
    }
}
