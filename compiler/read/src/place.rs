//! From a position in the inputs to a line and a column.

use std::borrow::Cow;

use crate::Input;
use crate::bitcode::is_bitcode;
use crate::text::BYTE_ORDER_MARK;

/// A position in an input.
pub struct Place<'s> {
    pub file: &'s str,
    /// From 1. Bitcode has no lines: there both are 0.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
    /// The line, without its ending.
    pub text: Cow<'s, str>,
}

impl<'s> Place<'s> {
    /// Finds an [`Error::source`](lowerdeck_ir::Fault::source).
    pub fn find(inputs: &[Input<'s>], source: u32) -> Self {
        let mut offset = source as usize;
        for input in inputs {
            match offset.checked_sub(input.bytes.len() + 1) {
                Some(further) => offset = further,
                None => return Self::within(input, offset),
            }
        }
        Self::whole("")
    }

    fn whole(file: &'s str) -> Self {
        Place { file, line: 0, column: 0, text: Cow::Borrowed("") }
    }

    fn within(input: &Input<'s>, offset: usize) -> Self {
        if is_bitcode(input.bytes) {
            return Self::whole(input.name);
        }
        let bytes = input.bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(input.bytes);
        let (before, after) = bytes.split_at(offset.saturating_sub(input.bytes.len() - bytes.len()));
        let start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
        let line = &bytes[start..before.len() + memchr::memchr(b'\n', after).unwrap_or(after.len())];
        Place {
            file: input.name,
            line: memchr::memchr_iter(b'\n', before).count() as u32 + 1,
            column: String::from_utf8_lossy(&before[start..]).chars().count() as u32 + 1,
            text: String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line)),
        }
    }
}
