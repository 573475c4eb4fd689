//! Nodes of metadata. A node's handle is the position where it is written.

use std::borrow::Cow;

use lowerdeck_ir::{DebugEntry, Ty};
use rustc_hash::FxHashMap;

use super::Index;
use super::cursor::{Cursor, Name, is_name_byte};
use crate::Result;
use crate::metadata::{DebugNode, Handle, Item, Nodes};

/// Where each numbered node is written.
#[derive(Default)]
pub(super) struct Places {
    /// 0 where there is no node.
    dense: Vec<u32>,
    sparse: FxHashMap<u32, u32>,
}

impl Places {
    /// Returns whether the number is new.
    #[inline]
    pub fn insert(&mut self, number: u32, place: usize, text_len: usize) -> bool {
        let index = number as usize;
        if index > text_len {
            return self.sparse.insert(number, place as u32).is_none();
        }
        if index >= self.dense.len() {
            self.dense.resize((index + 1).next_multiple_of(64), 0);
        }
        std::mem::replace(&mut self.dense[index], place as u32) == 0
    }

    #[inline]
    fn get(&self, number: u64) -> Option<u32> {
        match self.dense.get(number as usize) {
            Some(&place) if place != 0 => Some(place),
            _ => self.sparse.get(&number.try_into().ok()?).copied(),
        }
    }
}

impl<'s, C> Cursor<'s, C> {
    /// `!name` or `!7`. Such a name may hold escapes without quotes.
    #[inline]
    pub(super) fn metadata_name(&mut self) -> Result<Name<'s>> {
        if self.ahead(1).is_ascii_digit() { self.name() } else { self.kind().map(|name| Name::Text(name.into())) }
    }

    #[inline]
    fn kind(&mut self) -> Result<&'s [u8]> {
        let rest = self.rest().get(1..).unwrap_or_default();
        let len = rest.iter().position(|&byte| !is_name_byte(byte) && byte != b'\\').unwrap_or(rest.len());
        if len == 0 || self.peek() != b'!' || rest[0].is_ascii_digit() {
            return Err(self.expected("the name of some metadata"));
        }
        self.advance(len + 1);
        Ok(&rest[..len])
    }

    /// `!kind !node`.
    #[inline]
    pub(super) fn attachment(&mut self, index: &Index) -> Result<(&'s [u8], Handle)> {
        let kind = if self.eat_word("!dbg") { b"dbg" } else { self.kind()? };
        Ok((kind, self.node(index)?))
    }

    /// `!7`, or a node that is written in place.
    #[inline]
    pub(super) fn node(&mut self, index: &Index) -> Result<Handle> {
        let at = self.at();
        if self.peek() != b'!' || !self.ahead(1).is_ascii_digit() {
            return self.skip_metadata().map(|()| at);
        }
        self.place += 1;
        match index.nodes.get(self.number()?) {
            Some(place) => Ok(index.base + place),
            None => refuse!(at, "the metadata {} is not defined", index.spell(at)),
        }
    }

    /// Moves past `!{...}` or `!DIThing(...)`.
    pub(super) fn skip_metadata(&mut self) -> Result<()> {
        self.eat_word("distinct");
        if !self.eat(b'!') {
            return Err(self.expected("a node of metadata"));
        }
        self.advance(self.word().len());
        if matches!(self.peek(), b'{' | b'(') { self.skip() } else { Err(self.expected("`{` or `(`")) }
    }

    /// Moves to the comma or the bracket after an item of a list.
    pub(super) fn skip_list_item(&mut self) -> Result<()> {
        while !matches!(self.peek(), b',' | b')' | b'}') {
            self.skip()?;
        }
        Ok(())
    }

    pub(super) fn item(&mut self, index: &Index) -> Result<Item<'s>> {
        let item = match self.rest() {
            [b'!', b'"', ..] => {
                self.place += 1;
                Item::String(self.string()?)
            }
            [b'!', ..] | [b'd', b'i', ..] => Item::Node(self.node(index)?),
            [b'i', b'0'..=b'9', ..] => {
                let bits = self.digits(1).0.clamp(1, 64) as u32;
                self.advance(self.word().len());
                match self.wide_integer(Ty::int(bits)) {
                    Ok(words) => Item::Integer(words.first().map_or(0, |low| low & Ty::int(bits).mask())),
                    Err(_) => self.mentioned_global(index)?,
                }
            }
            _ => self.mentioned_global(index)?,
        };
        self.skip_list_item()?;
        Ok(item)
    }

    /// The global in the rest of this item, whatever type and casts it has.
    fn mentioned_global(&mut self, index: &Index) -> Result<Item<'s>> {
        let mut inner = self.fork();
        self.skip_list_item()?;
        while inner.place < self.place && inner.peek() != b'@' {
            if inner.peek() == b'"' { inner.skip()? } else { inner.advance(1) }
        }
        let at = inner.at();
        match inner.place < self.place {
            false => Ok(Item::Other),
            true if let Some(&global) = index.global_names.get(&inner.name()?) => Ok(Item::Global(global)),
            true => refuse!(at, "{} is not declared", index.spell(at)),
        }
    }

    fn optional_node(&mut self, index: &Index) -> Result<Handle> {
        if self.eat_word("null") { Ok(0) } else { self.node(index) }
    }

    fn optional_string(&mut self) -> Result<Cow<'s, [u8]>> {
        if self.peek() == b'"' { self.string() } else { Ok(Cow::default()) }
    }
}

impl<'s> Index<'s> {
    /// A cursor after the node's `!`.
    fn open(&self, node: Handle) -> Result<Cursor<'s>> {
        let mut cursor = self.cursor((node - self.base) as usize);
        cursor.eat_word("distinct");
        cursor.expect(b'!')?;
        Ok(cursor)
    }

    /// The node's kind, and a cursor after that.
    pub(super) fn open_fields(&self, node: Handle) -> Result<(&'s [u8], Cursor<'s>)> {
        let mut cursor = self.open(node)?;
        let kind = cursor.word();
        cursor.advance(kind.len());
        Ok((kind, cursor))
    }

    pub fn compile_units(&self) -> Result<Vec<Handle>> {
        self.listed_nodes(&self.compile_units)
    }

    /// The nodes in the lists at these positions.
    pub(super) fn listed_nodes(&self, lists: &[usize]) -> Result<Vec<Handle>> {
        let mut nodes = Vec::new();
        for &place in lists {
            let items = self.tuple(self.base + place as u32)?.into_iter();
            nodes.extend(items.filter_map(|item| if let Item::Node(node) = item { Some(node) } else { None }));
        }
        Ok(nodes)
    }
}

impl<'s> Nodes<'s> for Index<'s> {
    fn start_of_tuple(&self, node: Handle, most: usize) -> Result<Vec<Item<'s>>> {
        let (mut cursor, mut items) = (self.open(node)?, Vec::new());
        if cursor.eat(b'{') {
            while items.len() < most && cursor.list_continues(items.is_empty(), b'}')? {
                items.push(cursor.item(self)?);
            }
        }
        Ok(items)
    }

    fn entry(&self, node: Handle) -> Result<DebugEntry> {
        self.read_entry(node)
    }

    fn expression(&self, node: Handle) -> Result<Vec<u64>> {
        self.read_expression(node)
    }

    fn debug(&self, node: Handle) -> Result<DebugNode<'s>> {
        let (kind, mut cursor) = self.open_fields(node)?;
        let (subprogram, is_silent) = (if kind == b"DISubprogram" { node } else { 0 }, kind == b"DICompileUnit");
        let mut node = DebugNode { subprogram, is_silent, ..DebugNode::default() };
        let mut is_first = true;
        let has_fields = !matches!(kind, b"DIExpression" | b"DIArgList") && cursor.eat(b'(');
        while has_fields && cursor.list_continues(std::mem::take(&mut is_first), b')')? {
            let field = cursor.word();
            cursor.advance(field.len());
            cursor.expect(b':')?;
            match field {
                b"line" => node.line = cursor.number()? as u32,
                b"column" => node.column = cursor.number()? as u32,
                b"scope" => node.scope = cursor.optional_node(self)?,
                b"inlinedAt" => node.inlined_at = cursor.optional_node(self)?,
                b"file" => node.file = cursor.optional_node(self)?,
                b"unit" => node.unit = cursor.optional_node(self)?,
                b"name" | b"filename" => node.name = cursor.optional_string()?,
                b"linkageName" => node.linkage_name = cursor.optional_string()?,
                b"directory" => node.directory = cursor.optional_string()?,
                b"emissionKind" => node.is_silent = matches!(cursor.word(), b"NoDebug" | b"0"),
                _ => {}
            }
            cursor.skip_list_item()?;
        }
        Ok(node)
    }
}
