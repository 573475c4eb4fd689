//! What metadata means, whichever format it came in.

use std::borrow::Cow;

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

    /// Whether a `!llvm.loop` node forbids unrolling.
    fn forbids_unrolling(&self, node: Handle, at: u32) -> Result<bool> {
        for item in self.attached(node, at)? {
            let Item::Node(hint) = item else { continue };
            match &self.start_of_tuple(hint, 3)?[..] {
                [Item::String(name), ..] if **name == *b"llvm.loop.unroll.disable" => return Ok(true),
                [Item::String(name), Item::Integer(1)] if **name == *b"llvm.loop.unroll.count" => return Ok(true),
                _ => {}
            }
        }
        Ok(false)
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
