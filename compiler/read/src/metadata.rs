//! What metadata means, whichever format it came in.

use std::borrow::Cow;

use lowerdeck_ir::{Access, DebugEntry, Field, Flags};

use crate::limits::ATTACHED_ENTRIES;
use crate::{Definition, Global, GlobalId, Param, Result};

/// A node of one input. It is never 0, which stands for no node.
pub(crate) type Handle = u32;

/// An operand of a tuple.
pub(crate) enum Item<'s> {
    Integer(u64),
    String(Cow<'s, [u8]>),
    /// By its place among the input's own globals.
    Global(u32),
    Node(Handle),
    Other,
}

/// The kinds of attachment that can affect code, but for `!dbg`.
#[derive(Clone, Copy)]
pub(crate) enum Attachment {
    InvariantLoad,
    Loop,
    CallAlign,
    CacheHint,
    Tbaa,
    AliasScope,
    NoAlias,
    Range,
    NonNull,
    NoUndef,
}

impl Attachment {
    #[inline]
    pub fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"invariant.load" => Attachment::InvariantLoad,
            b"llvm.loop" => Attachment::Loop,
            b"callalign" => Attachment::CallAlign,
            b"mem.cache_hint" => Attachment::CacheHint,
            b"tbaa" => Attachment::Tbaa,
            b"alias.scope" => Attachment::AliasScope,
            b"noalias" => Attachment::NoAlias,
            b"range" => Attachment::Range,
            b"nonnull" => Attachment::NonNull,
            b"noundef" => Attachment::NoUndef,
            _ => return None,
        })
    }
}

/// The fields of a node of debug information that line tables need.
#[derive(Default)]
pub(crate) struct DebugNode<'s> {
    /// The node's own handle, if it is a subprogram.
    pub subprogram: Handle,
    /// A compile unit that asks for no line information.
    pub is_silent: bool,
    pub line: u32,
    pub column: u32,
    pub scope: Handle,
    pub inlined_at: Handle,
    pub file: Handle,
    pub unit: Handle,
    /// A subprogram's, or a file's.
    pub name: Cow<'s, [u8]>,
    pub linkage_name: Cow<'s, [u8]>,
    pub directory: Cow<'s, [u8]>,
}

/// An input's nodes, which are decoded when asked for.
pub(crate) trait Nodes<'s> {
    /// The first `most` operands. There are none if the node is no tuple.
    fn start_of_tuple(&self, node: Handle, most: usize) -> Result<Vec<Item<'s>>>;

    /// All zero if the node is no debug information.
    fn debug(&self, node: Handle) -> Result<DebugNode<'s>>;

    /// The same, with the fields that describe types and variables.
    fn entry(&self, node: Handle) -> Result<DebugEntry>;

    /// Empty if the node is no expression.
    fn expression(&self, node: Handle) -> Result<Vec<u64>>;

    fn tuple(&self, node: Handle) -> Result<Vec<Item<'s>>> {
        self.start_of_tuple(node, usize::MAX)
    }

    /// A tuple that is attached to the instruction at `at`.
    fn attached(&self, node: Handle, at: u32) -> Result<Vec<Item<'s>>> {
        let items = self.start_of_tuple(node, ATTACHED_ENTRIES + 1)?;
        if items.len() > ATTACHED_ENTRIES {
            refuse!(at, "a list that is attached to an instruction may have {ATTACHED_ENTRIES} entries");
        }
        Ok(items)
    }

    /// What a `!llvm.loop` node says of unrolling. A ban wins over a request.
    fn loop_hints(&self, node: Handle, at: u32) -> Result<Flags> {
        let mut flags = Flags::empty();
        for item in self.attached(node, at)? {
            let Item::Node(hint) = item else { continue };
            let [Item::String(name), arguments @ ..] = &self.start_of_tuple(hint, 3)?[..] else { continue };
            match (name.strip_prefix(b"llvm.loop.unroll."), arguments) {
                (Some(b"disable"), _) | (Some(b"count"), [Item::Integer(1)]) => return Ok(Flags::NOUNROLL),
                (Some(b"enable" | b"full"), _) | (Some(b"count"), [Item::Integer(2..)]) => flags = Flags::UNROLL,
                _ => {}
            }
        }
        Ok(flags)
    }

    /// What a `!mem.cache_hint` node says of the one pointer of a load or a store. A key has its target's name before it.
    fn cache_hints(&self, node: Handle, at: u32) -> Result<Access> {
        let mut hints = Access::default();
        let [Item::Integer(_), Item::Node(list)] = self.start_of_tuple(node, 3)?[..] else { return Ok(hints) };
        for pair in self.attached(list, at)?.chunks(2) {
            let [Item::String(key), Item::String(value)] = pair else { continue };
            let (field, values): (_, &[&str]) = match key.rsplit(|&byte| byte == b'.').next() {
                Some(b"l1_eviction") => (Field::L1_EVICTION, &["normal", "first", "last", "unchanged", "no_allocate"]),
                Some(b"l2_eviction") => (Field::L2_EVICTION, &["normal", "first", "last"]),
                Some(b"l2_prefetch_size") => (Field::L2_PREFETCH, &["", "64B", "128B", "256B"]),
                _ => continue,
            };
            let place = values.iter().position(|known| *known.as_bytes() == **value);
            hints = hints.with(field, place.unwrap_or(0) as u32);
        }
        Ok(hints)
    }

    /// The entries of a `!callalign` node.
    fn call_alignments(&self, node: Handle, at: u32) -> Result<Vec<u64>> {
        Ok(integers(self.attached(node, at)?).collect())
    }

    /// An entry of `!llvm.module.flags`, if its value is an integer.
    fn flag(&self, node: Handle) -> Result<Option<(Cow<'s, str>, u64)>> {
        Ok(match <[_; 3]>::try_from(self.start_of_tuple(node, 4)?) {
            Ok([_, Item::String(name), Item::Integer(value)]) => Some((to_text(name), value)),
            _ => None,
        })
    }

    /// Gives an entry of `!nvvm.annotations` to its global. `ids` says where the input's own globals went.
    fn annotate(&self, node: Handle, ids: &[GlobalId], globals: &mut [Global<'s>]) -> Result<()> {
        let mut items = self.tuple(node)?.into_iter();
        let Some(Item::Global(index)) = items.next() else { return Ok(()) };
        let global = &mut globals[ids[index as usize] as usize];
        while let (Some(Item::String(key)), Some(value)) = (items.next(), items.next()) {
            let key = to_text(key);
            match value {
                Item::Integer(value) => add_annotation(global, key, value),
                Item::Node(list) => {
                    integers(self.tuple(list)?).for_each(|value| add_annotation(global, key.clone(), value));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn integers(items: Vec<Item>) -> impl Iterator<Item = u64> {
    items.into_iter().filter_map(|item| if let Item::Integer(value) = item { Some(value) } else { None })
}

fn add_annotation<'s>(global: &mut Global<'s>, key: Cow<'s, str>, value: u64) {
    if let Definition::Function(header) = &mut global.definition {
        let signature = &mut header.signature;
        match &*key {
            "kernel" => header.is_kernel |= value != 0,
            "align" => Param::set_stack_align(&mut signature.result, &mut signature.params, value),
            "grid_constant" => {
                if let Some(param) = signature.params.get_mut((value as usize).wrapping_sub(1)) {
                    param.grid_constant = true;
                }
            }
            _ => {}
        }
    }
    global.annotations.push((key, value));
}

pub(crate) fn to_text(bytes: Cow<[u8]>) -> Cow<str> {
    match bytes {
        Cow::Borrowed(bytes) => String::from_utf8_lossy(bytes),
        Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
    }
}
