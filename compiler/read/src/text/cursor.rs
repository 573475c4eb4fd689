//! Tokens, read straight from the bytes.

use std::borrow::Cow;

use super::find::{memchr, memchr2};
use crate::{Error, Result};

/// Between calls, it stands on the first byte of a token.
#[derive(Clone)]
pub(super) struct Cursor<'s, C = ()> {
    pub bytes: &'s [u8],
    pub place: usize,
    base: u32,
    pub context: C,
}

/// What follows a `%` or an `@`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Name<'s> {
    Number(u32),
    Text(Cow<'s, [u8]>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Name,
    /// Also what may open a comment.
    Blank,
    Other,
}

static CLASSES: [Class; 256] = {
    let (mut table, mut byte) = ([Class::Other; 256], 0);
    while byte < table.len() {
        table[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'$' | b'-' => Class::Name,
            b' ' | b'\t' | b'\r' | b'\n' | b';' | b'/' => Class::Blank,
            _ => Class::Other,
        };
        byte += 1;
    }
    table
};

/// The bytes that matter to one who only looks for a closing bracket: brackets, and what opens a string or a comment.
static ENDS_RUN: [bool; 256] = {
    let (mut table, mut rest) = ([false; 256], b"()[]{}<>\";/".as_slice());
    while let [byte, others @ ..] = rest {
        table[*byte as usize] = true;
        rest = others;
    }
    table
};

#[inline]
pub(super) fn is_name_byte(byte: u8) -> bool {
    CLASSES[byte as usize] == Class::Name
}

impl<'s, C> Cursor<'s, C> {
    pub fn new(bytes: &'s [u8], base: u32, place: usize, context: C) -> Self {
        let mut cursor = Cursor { bytes, place, base, context };
        cursor.advance(0);
        cursor
    }

    /// A cursor at the same place that reads only tokens.
    pub fn fork(&self) -> Cursor<'s> {
        Cursor { bytes: self.bytes, place: self.place, base: self.base, context: () }
    }

    /// The position among all inputs.
    #[inline]
    pub fn at(&self) -> u32 {
        self.base + self.place as u32
    }

    /// 0 at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.ahead(0)
    }

    #[inline]
    pub fn ahead(&self, distance: usize) -> u8 {
        self.bytes.get(self.place + distance).copied().unwrap_or(0)
    }

    #[inline]
    pub fn rest(&self) -> &'s [u8] {
        self.bytes.get(self.place..).unwrap_or_default()
    }

    pub fn is_at_end(&self) -> bool {
        self.place >= self.bytes.len()
    }

    /// Moves past a token of this length, and past the blanks and comments after it.
    #[inline(always)]
    pub fn advance(&mut self, len: usize) {
        self.place += len;
        if self.peek() == b' ' {
            self.place += 1;
        }
        if CLASSES[self.peek() as usize] == Class::Blank {
            self.skip_blanks();
        }
    }

    /// The usual case is the indented start of the next line.
    #[inline(never)]
    fn skip_blanks(&mut self) {
        match self.rest() {
            [b'\n', b' ', b' ', b'%' | b'a'..=b'z', ..] => self.place += 3,
            _ => self.skip_any_blanks(),
        }
    }

    #[inline(never)]
    fn skip_any_blanks(&mut self) {
        const SPACES: u64 = u64::from_le_bytes([b' '; 8]);
        let mut rest = self.rest();
        loop {
            let len = match rest {
                [b' ', ..] => rest
                    .first_chunk()
                    .map_or(1, |&bytes| (u64::from_le_bytes(bytes) ^ SPACES).trailing_zeros() as usize / 8),
                [b'\t' | b'\r' | b'\n', ..] => 1,
                [b';', ..] => memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
                [b'/', b'*', inside @ ..] if let Some(len) = memchr::memmem::find(inside, b"*/") => len + 4,
                _ => break,
            };
            rest = &rest[len..];
        }
        self.place = self.bytes.len() - rest.len();
    }

    /// Whether only blanks lie between the start of the line and here.
    pub fn starts_line(&self) -> bool {
        let mut before = self.bytes[..self.place].iter().rev();
        before.find(|byte| !matches!(byte, b' ' | b'\t')).is_none_or(|byte| matches!(byte, b'\n' | b'\r'))
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_token(&[byte])) }
    }

    /// Eats a comma, unless metadata follows it.
    #[inline]
    pub fn eat_comma_before_operand(&mut self) -> bool {
        let before = self.place;
        let found = self.eat(b',') && self.peek() != b'!';
        if !found {
            self.place = before;
        }
        found
    }

    /// Before each item of a list that is separated by commas: whether there is one. Eats the closing bracket.
    #[inline]
    pub fn list_continues(&mut self, is_first: bool, close: u8) -> Result<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if !is_first && !self.eat(b',') {
            return Err(self.expected(&format!("`,` or `{}`", close as char)));
        }
        Ok(true)
    }

    /// The keyword, name or number that starts here, which stays uneaten.
    #[inline]
    pub fn word(&self) -> &'s [u8] {
        let rest = self.rest();
        &rest[..rest.iter().position(|&byte| !is_name_byte(byte)).unwrap_or(rest.len())]
    }

    /// As [`word`](Self::word), for names, which can be long.
    #[inline]
    fn long_word(&self) -> &'s [u8] {
        let rest = self.rest();
        let is_whole = |chunk: &&[u8; 16]| {
            let is_part = |byte: u8| {
                ((byte | 0x20).wrapping_sub(b'a') < 26)
                    | (byte.wrapping_sub(b'0') < 10)
                    | (byte == b'_')
                    | (byte == b'.')
                    | (byte == b'$')
            };
            chunk.iter().fold(true, |all, &byte| all & is_part(byte))
        };
        let known = 16 * rest.as_chunks().0.iter().take_while(is_whole).count();
        &rest[..rest[known..].iter().position(|&byte| !is_name_byte(byte)).map_or(rest.len(), |len| known + len)]
    }

    #[inline(always)]
    pub fn is_at_word(&self, word: &str) -> bool {
        self.rest().starts_with(word.as_bytes()) && !is_name_byte(self.ahead(word.len()))
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.is_at_word(word);
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_token(word.as_bytes())) }
    }

    /// Eats the word here if `meaning` knows it.
    #[inline]
    pub fn keyword<T>(&mut self, meaning: impl FnOnce(&[u8]) -> Option<T>, wanted: &str) -> Result<T> {
        let word = self.word();
        let found = meaning(word).ok_or_else(|| self.expected(wanted))?;
        self.advance(word.len());
        Ok(found)
    }

    /// The value and the length of up to 19 digits, `distance` bytes from here.
    #[inline(always)]
    pub fn digits(&self, distance: usize) -> (u64, usize) {
        let (mut value, mut len) = (0, 0);
        while let digit @ b'0'..=b'9' = self.ahead(distance + len)
            && len < 19
        {
            (value, len) = (value * 10 + u64::from(digit - b'0'), len + 1);
        }
        (value, len)
    }

    /// Digits that make up a whole token.
    #[inline(always)]
    pub fn number(&mut self) -> Result<u64> {
        let (value, len) = self.digits(0);
        if len == 0 || is_name_byte(self.ahead(len)) {
            return Err(self.expected("a number"));
        }
        self.advance(len);
        Ok(value)
    }

    /// `(N)`.
    pub fn number_in_parentheses(&mut self) -> Result<u64> {
        self.expect(b'(')?;
        let number = self.number()?;
        self.expect(b')')?;
        Ok(number)
    }

    /// What stands between the quotes, escapes and all.
    pub fn raw_string(&mut self) -> Result<&'s [u8]> {
        let [b'"', rest @ ..] = self.rest() else { return Err(self.expected("a string")) };
        let Some(len) = memchr(b'"', rest) else { refuse!(self.at(), "this string has no closing quote") };
        self.advance(len + 2);
        Ok(&rest[..len])
    }

    pub fn string(&mut self) -> Result<Cow<'s, [u8]>> {
        self.raw_string().map(unescape)
    }

    pub fn text_string(&mut self) -> Result<Cow<'s, str>> {
        self.string().map(crate::metadata::to_text)
    }

    /// A name after its sigil, which is eaten too.
    #[inline]
    pub fn name(&mut self) -> Result<Name<'s>> {
        self.place += 1;
        self.bare_name()
    }

    #[inline]
    pub fn bare_name(&mut self) -> Result<Name<'s>> {
        let (number, digits) = self.digits(0);
        if digits > 0
            && !is_name_byte(self.ahead(digits))
            && let Ok(number) = number.try_into()
        {
            self.advance(digits);
            return Ok(Name::Number(number));
        }
        let word = self.long_word();
        if word.is_empty() {
            return if self.peek() == b'"' { self.string().map(Name::Text) } else { Err(self.expected("a name")) };
        }
        self.advance(word.len());
        Ok(Name::Text(word.into()))
    }

    /// Moves past one token, or past a bracket with all that it encloses.
    pub fn skip(&mut self) -> Result<()> {
        let (start, mut depth) = (self.fork(), 0_u32);
        loop {
            match self.peek() {
                _ if self.is_at_end() && depth > 0 => refuse!(start.at(), "this {} is never closed", start.describe()),
                _ if self.is_at_end() => return Err(self.expected("more")),
                b'"' => _ = self.raw_string()?,
                b')' | b']' | b'}' | b'>' if depth == 0 => {
                    refuse!(self.at(), "this {} closes nothing", self.describe())
                }
                bracket @ (b'(' | b'[' | b'{' | b'<' | b')' | b']' | b'}' | b'>') => {
                    depth = if matches!(bracket, b'(' | b'[' | b'{' | b'<') { depth + 1 } else { depth - 1 };
                    self.advance(1);
                }
                _ if depth == 0 => self.advance(self.word().len().max(1)),
                _ => {
                    let inside = &self.rest()[1..];
                    self.advance(1 + inside.iter().position(|&byte| ENDS_RUN[byte as usize]).unwrap_or(inside.len()));
                }
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// The token here, for a message.
    pub fn describe(&self) -> String {
        const LONG: usize = 80;
        let mut end = self.fork();
        end.place += usize::from(matches!(self.peek(), b'%' | b'@' | b'!' | b'#' | b'$'));
        let len = match end.rest() {
            [b'"', rest @ ..] => memchr2(b'"', b'\n', rest).map_or(1, |len| len + 1 + usize::from(rest[len] == b'"')),
            _ => end.word().len(),
        };
        match (&self.rest()[..(end.place - self.place + len).min(LONG)], self.rest()) {
            (_, []) => "the end of the file".into(),
            ([], [byte, ..]) if byte.is_ascii_graphic() => format!("`{}`", *byte as char),
            ([], [byte, ..]) => format!("the byte {byte:#04x}"),
            (token, _) => format!("`{}`", String::from_utf8_lossy(token)),
        }
    }

    #[cold]
    pub fn expected(&self, wanted: &str) -> Error {
        // The last line is a better place to show than the empty one after it.
        let at = self.base + self.place.min(self.bytes.len().saturating_sub(1)) as u32;
        Error::formatted(at, format_args!("expected {wanted}, found {}", self.describe()))
    }

    #[cold]
    fn expected_token(&self, token: &[u8]) -> Error {
        self.expected(&format!("`{}`", token.escape_ascii()))
    }
}

/// Decodes `\\` and `\41`. Any other backslash stands for itself.
fn unescape(mut raw: &[u8]) -> Cow<'_, [u8]> {
    if !raw.contains(&b'\\') {
        return raw.into();
    }
    let hex = |digit: &u8| char::from(*digit).to_digit(16);
    let mut bytes = Vec::with_capacity(raw.len());
    while let Some(at) = memchr(b'\\', raw) {
        bytes.extend_from_slice(&raw[..at]);
        let (byte, len) = match &raw[at + 1..] {
            [b'\\', ..] => (b'\\', 2),
            [high, low, ..] if let (Some(high), Some(low)) = (hex(high), hex(low)) => ((high << 4 | low) as u8, 3),
            _ => (b'\\', 1),
        };
        bytes.push(byte);
        raw = &raw[at + len..];
    }
    bytes.extend_from_slice(raw);
    bytes.into()
}
