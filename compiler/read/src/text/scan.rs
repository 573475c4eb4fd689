//! The one serial pass over an input, which finds its items without parsing them.

use std::sync::atomic::AtomicU32;

use super::cursor::{Cursor, Name};
use super::find::{memchr, memchr2, memchr3, memrchr2};
use super::types::UNRESOLVED;
use super::{BYTE_ORDER_MARK, Entry, EntryKind, Index, NamedType};
use crate::Result;

impl<'s> Index<'s> {
    pub fn scan(text: &'s [u8], base: u32) -> Result<Self> {
        if text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff") {
            refuse!(base, "this file is in UTF-16; save it as UTF-8");
        }
        let mut index = Index { text, base, ..Index::default() };
        let mut cursor = index.cursor(if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 });
        // A C string's terminator may be left on the text.
        while !matches!(cursor.rest(), [] | [0]) {
            index.item(&mut cursor)?;
        }
        index.declare_implied_intrinsics();
        Ok(index)
    }

    fn item(&mut self, cursor: &mut Cursor<'s>) -> Result<()> {
        let (start, at) = (cursor.place, cursor.at());
        match cursor.peek() {
            b'!' => return self.metadata_item(cursor),
            b'@' => {
                let name = cursor.name()?;
                cursor.expect(b'=')?;
                let header = cursor.place..cursor.skip_item()?;
                return self.add_global(Entry::new(name, start, EntryKind::Data, header));
            }
            b'%' => {
                let name = cursor.name()?;
                cursor.expect(b'=')?;
                cursor.expect_word("type")?;
                if self.type_names.insert(name, self.named_types.len() as u32).is_some() {
                    refuse!(at, "the type {} is defined twice", self.spell(at));
                }
                let place = cursor.place..cursor.skip_item()?;
                self.named_types.push(NamedType { place, state: AtomicU32::new(UNRESOLVED) });
            }
            // Comdats, and summaries for link-time optimisation.
            b'$' | b'^' => {
                cursor.name()?;
                cursor.expect(b'=')?;
                cursor.skip_item()?;
            }
            _ if cursor.eat_word("define") => self.function(cursor, EntryKind::Definition)?,
            _ if cursor.eat_word("declare") => self.function(cursor, EntryKind::Declaration)?,
            _ if cursor.eat_word("attributes") => {
                cursor.expect(b'#')?;
                let number = cursor.number()?;
                cursor.expect(b'=')?;
                self.group_places.push((number, cursor.place));
                cursor.skip()?;
            }
            _ if cursor.eat_word("target") => {
                let is_triple = cursor.eat_word("triple");
                if !is_triple {
                    cursor.expect_word("datalayout")?;
                }
                cursor.expect(b'=')?;
                match (cursor.at(), cursor.text_string()?) {
                    (at, triple) if is_triple => self.triple = Some((triple, at)),
                    (_, layout) => self.data_layout = layout,
                }
            }
            _ if cursor.eat_word("source_filename") => {
                cursor.expect(b'=')?;
                cursor.raw_string()?;
            }
            _ if cursor.eat_word("module") => {
                cursor.expect_word("asm")?;
                let text = cursor.text_string()?;
                self.assembly.extend(text.split_terminator('\n').map(|line| (line.to_owned(), at)));
            }
            _ if cursor.eat_word("uselistorder") || cursor.eat_word("uselistorder_bb") => _ = cursor.skip_item()?,
            _ => return Err(cursor.expected("a function, a global, a type or metadata")),
        }
        Ok(())
    }

    fn add_global(&mut self, entry: Entry<'s>) -> Result<()> {
        if self.global_names.insert(entry.name.clone(), self.globals.len() as u32).is_some() {
            let at = self.base + entry.name_place as u32;
            refuse!(at, "{} is declared twice", self.spell(at));
        }
        self.globals.push(entry);
        Ok(())
    }

    fn function(&mut self, cursor: &mut Cursor<'s>, kind: EntryKind) -> Result<()> {
        let start = cursor.place;
        while cursor.peek() != b'@' {
            if cursor.is_at_item() {
                return Err(cursor.expected("the function's name"));
            }
            cursor.skip()?;
        }
        let mut entry = Entry::new(cursor.fork().name()?, cursor.place, kind, start..start);
        cursor.name()?;
        if kind == EntryKind::Declaration {
            entry.header.end = cursor.skip_item()?;
            return self.add_global(entry);
        }
        while cursor.peek() != b'{' {
            if cursor.is_at_item() {
                return Err(cursor.expected("`{` and the function's body"));
            }
            // A node that is written in place has braces too.
            cursor.eat(b'!');
            cursor.skip()?;
        }
        entry.header.end = cursor.place;
        let Some(end) = end_of_braces(self.text, cursor.place) else {
            refuse!(cursor.at(), "the body that opens here is never closed; a brace or a quote in it has no partner");
        };
        entry.body = cursor.place..end;
        cursor.advance(entry.body.len());
        self.add_global(entry)
    }

    fn metadata_item(&mut self, cursor: &mut Cursor<'s>) -> Result<()> {
        let at = cursor.at();
        let name = cursor.metadata_name()?;
        cursor.expect(b'=')?;
        match name {
            Name::Number(number) if !self.nodes.insert(number, cursor.place, self.text.len()) => {
                refuse!(at, "{} is defined twice", self.spell(at))
            }
            Name::Text(name) if *name == *b"nvvm.annotations" => self.annotations.push(cursor.place),
            Name::Text(name) if *name == *b"llvm.dbg.cu" => self.compile_units.push(cursor.place),
            Name::Text(name) if *name == *b"nvvmir.version" => self.is_nvvm = true,
            Name::Text(name) if *name == *b"llvm.module.flags" => self.flags.push(cursor.place),
            _ => {}
        }
        // Most nodes fill one line. No other item can hide in a line that has no `=` or `@`.
        let rest = cursor.rest();
        if let Some(len) = memchr3(b'\n', b'=', b'@', rest)
            && let [.., b')' | b'}'] | [.., b')' | b'}', b'\r'] = rest[..len]
            && let [b'\n', b'!', b'0'..=b'9', ..] = rest[len..]
        {
            let mut next = cursor.fork();
            next.place += len + 1;
            if next.rest().get(next.digits(1).1 + 1..).is_some_and(|rest| rest.starts_with(b" =")) {
                cursor.place = next.place;
                return Ok(());
            }
        }
        cursor.skip_metadata()
    }

    /// Bodies can't add globals, since threads share them, so intrinsics that lack a declaration get one here.
    fn declare_implied_intrinsics(&mut self) {
        for function in 0..self.globals.len() {
            let mut body = self.globals[function].body.clone();
            let mut last: &[u8] = &[];
            while let Some(offset) = memchr(b'@', &self.text[body.clone()]) {
                let place = body.start + offset;
                body.start = place + 1;
                let rest = &self.text[place + 1..];
                if !rest.starts_with(b"llvm.") || rest.starts_with(last) && rest.get(last.len()) == Some(&b'(') {
                    continue;
                }
                let word = self.cursor(place + 1).word();
                let name = Name::Text(word.into());
                if self.global_names.contains_key(&name) {
                    last = word;
                } else if self.cursor(place + 1 + word.len()).peek() == b'(' {
                    self.global_names.insert(name.clone(), self.globals.len() as u32);
                    self.globals.push(Entry::new(name, place, EntryKind::Implied, 0..0));
                }
            }
        }
    }
}

impl<'s> Entry<'s> {
    fn new(name: Name<'s>, name_place: usize, kind: EntryKind, header: std::ops::Range<usize>) -> Self {
        Entry { name, name_place, kind, header, body: 0..0, space: 0, first_parameter: 0 }
    }
}

impl<C> Cursor<'_, C> {
    /// Whether the next item of the module starts here, or the input ends.
    pub(super) fn is_at_item(&self) -> bool {
        match self.peek() {
            0 => true,
            b'@' | b'%' | b'!' | b'$' | b'^' => {
                let mut after = self.fork();
                let name = if self.peek() == b'!' { after.metadata_name() } else { after.name() };
                name.is_ok() && after.peek() == b'='
            }
            b't' => self.is_at_word("target") && self.ahead("target".len()) != b'(',
            // A summary has a field of this name.
            b'm' => self.is_at_word("module") && self.ahead("module".len()) != b':',
            b'a' | b'd' | b's' | b'u' => matches!(
                self.word(),
                b"attributes" | b"declare" | b"define" | b"source_filename" | b"uselistorder" | b"uselistorder_bb"
            ),
            _ => false,
        }
    }

    /// Moves to the next item, and returns its position.
    fn skip_item(&mut self) -> Result<usize> {
        while !self.is_at_item() {
            if matches!(self.peek(), b'@' | b'%' | b'!') {
                self.place += 1;
            }
            self.skip()?;
        }
        Ok(self.place)
    }
}

/// The position after the brace that closes the one at `open`.
fn end_of_braces(text: &[u8], open: usize) -> Option<usize> {
    /// So many bytes are searched at once for the start of a comment.
    const STRETCH: usize = 512;
    let (mut place, mut depth) = (open + 1, 1_u32);
    // No comment starts between `place` and here.
    let mut clear = place;
    while depth > 0 {
        let found = place + memchr3(b'{', b'}', b'"', &text[place..])?;
        // `;` comments are common but seldom hold one of those, so only the line of a find is searched for one.
        let before = &text[place..found];
        if clear < found && before.len() < STRETCH {
            let ahead = &text[place..text.len().min(place + STRETCH)];
            clear = place + memchr2(b';', b'/', ahead).unwrap_or(ahead.len());
        }
        if clear < found
            && (memchr(b'/', before).is_some()
                || memrchr2(b'\n', b';', before).is_some_and(|mark| before[mark] == b';'))
        {
            while let Some(offset) = text.get(place..found).and_then(|before| memchr2(b';', b'/', before)) {
                place = Cursor::new(text, 0, place + offset, ()).place.max(place + offset + 1);
            }
            if place > found {
                continue;
            }
        }
        place = found + 1;
        match text[found] {
            b'{' => depth += 1,
            b'}' => depth -= 1,
            _ => place += memchr(b'"', &text[place..])? + 1,
        }
    }
    Some(place)
}
