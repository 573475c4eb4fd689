//! Full debug information: the nodes that describe types, scopes and variables, and the records that give variables
//! their values.

use lowerdeck_ir::{DebugEntry, Ty};
use smallvec::SmallVec;

use super::cursor::Cursor;
use super::keywords;
use super::{Index, Reader};
use crate::Result;
use crate::build::{DebugOperand, DebugRecord};
use crate::entries::{self, Field};
use crate::metadata::{Handle, Item};

impl Index<'_> {
    pub(super) fn read_entry(&self, node: Handle) -> Result<DebugEntry> {
        let (kind, mut cursor) = self.open_fields(node)?;
        let mut entry = entries::begin(kind);
        let mut is_first = true;
        let has_fields = !matches!(kind, b"DIExpression" | b"DIArgList") && cursor.eat(b'(');
        while has_fields && cursor.list_continues(std::mem::take(&mut is_first), b')')? {
            let name = cursor.word();
            cursor.advance(name.len());
            cursor.expect(b':')?;
            entries::set(&mut entry, name, cursor.field(self)?);
            cursor.skip_list_item()?;
        }
        Ok(entry)
    }

    pub(super) fn read_expression(&self, node: Handle) -> Result<Vec<u64>> {
        let (kind, mut cursor) = self.open_fields(node)?;
        let mut elements = Vec::new();
        if kind == b"DIExpression" && cursor.eat(b'(') {
            while cursor.list_continues(elements.is_empty(), b')')? {
                elements.push(cursor.named_number()? as u64);
            }
        }
        Ok(elements)
    }
}

impl<'s, C> Cursor<'s, C> {
    /// Eats the name of a function in `llvm.dbg.`, which llvmlite puts in quotes, and gives the rest of that name.
    #[inline]
    pub(super) fn debug_intrinsic(&mut self) -> Option<&'s [u8]> {
        let name = self.rest().strip_prefix(b"@")?;
        let quotes = usize::from(name.starts_with(b"\""));
        name[quotes..].strip_prefix(b"llvm.dbg.")?;
        self.place += "@llvm.dbg.".len() + quotes;
        let kind = self.word();
        self.advance(kind.len() + quotes);
        Some(kind)
    }

    fn field(&mut self, index: &Index) -> Result<Field> {
        Ok(match self.rest() {
            [b'"', ..] => Field::Text(self.string()?.into_owned()),
            _ if self.is_at_word("null") => Field::Null,
            [b'!', ..] | [b'd', b'i', ..] | [b'i', b'0'..=b'9', ..] => match self.item(index)? {
                Item::Node(node) => Field::Node(node),
                Item::Integer(number) => Field::Number(number.into()),
                _ => Field::Null,
            },
            _ if self.eat_word("float") => Field::Number(self.float(Ty::F32)?[0].into()),
            _ if self.eat_word("double") => Field::Number(self.float(Ty::F64)?[0].into()),
            [b'D' | b'0'..=b'9' | b'-', ..] => {
                let mut number = self.named_number()?;
                while self.eat(b'|') {
                    number |= self.named_number()?;
                }
                Field::Number(number)
            }
            _ if ["true", "false", "FullDebug"].iter().any(|word| self.is_at_word(word)) => {
                Field::Number(self.named_number()?)
            }
            _ => Field::Null,
        })
    }

    /// Digits, or a word that stands for a number.
    fn named_number(&mut self) -> Result<i128> {
        let written = |word: &[u8]| str::from_utf8(word).ok()?.parse().ok();
        let meaning =
            |word: &[u8]| (!word.is_empty()).then(|| written(word).unwrap_or_else(|| entries::number_of(word)));
        self.keyword(meaning, "a number")
    }
}

impl Reader<'_, '_> {
    /// Looks at the arguments of a debug record or call of this kind, and leaves them uneaten. They are otherwise skipped
    /// unread, so a mistake in them only drops the value.
    pub fn peek_debug_value(&mut self, kind: &[u8]) {
        let (start, depth) = (self.text.place, self.text.context.depth);
        if matches!(kind, b"value" | b"declare" | b"assign")
            && let Ok(record) = self.debug_arguments(kind == b"declare")
        {
            self.build.debug_value(&record);
        }
        (self.text.place, self.text.context.depth) = (start, depth);
    }

    fn debug_arguments(&mut self, is_address: bool) -> Result<DebugRecord> {
        self.text.expect(b'(')?;
        let is_call = self.text.eat_word("metadata");
        let mut operands = SmallVec::new();
        if self.text.rest().starts_with(b"!DIArgList") {
            self.text.advance("!DIArgList".len());
            self.text.expect(b'(')?;
            while self.text.list_continues(operands.is_empty(), b')')? {
                operands.push(self.debug_operand()?);
            }
        } else {
            operands.push(self.debug_operand()?);
        }
        let variable = self.next_node()?;
        let expression = self.next_node()?;
        // A record's location is its last argument, and a call's is attached to it.
        let mut location = 0;
        while !is_call && self.text.peek() == b',' {
            location = self.next_node().unwrap_or(0);
            self.text.skip_list_item()?;
        }
        Ok(DebugRecord { operands, variable, expression, location, is_address })
    }

    fn next_node(&mut self) -> Result<Handle> {
        self.text.expect(b',')?;
        self.text.eat_word("metadata");
        self.text.node(self.text.context.index)
    }

    fn debug_operand(&mut self) -> Result<DebugOperand> {
        let ty = if self.text.peek() == b'!' { Ty::VOID } else { self.text.ty()? };
        let word = self.text.word();
        let is_plain = !word.is_empty() && keywords::opcode(word).is_none();
        let operand = match word {
            _ if self.text.peek() == b'%' => DebugOperand::Local(self.local()?),
            b"undef" | b"poison" => DebugOperand::Unknown,
            _ if word == b"null" || (is_plain && (ty.is_int() || ty.is_float())) => {
                DebugOperand::Constant(self.operand(ty)?)
            }
            _ => DebugOperand::Unknown,
        };
        self.text.skip_list_item()?;
        Ok(operand)
    }
}
