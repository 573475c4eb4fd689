//! Splits the text into words, strings and punctuation.

use crate::error::{Result, invalid};

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    line: u32,
}

pub struct Tokens<'a> {
    tokens: Vec<Token<'a>>,
    pub position: usize,
}

fn word_length(text: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += match text[length..] {
            [b':', b':', ..] => 2,
            // `.reg.b32` is two words, where `add.s32` is one.
            [b'.', ..] if length > 0 && text[0] == b'.' => return length,
            [b'+' | b'-', ..] if length > 1 && text[1] == b'.' && text[length - 1] | 32 == b'e' => 1,
            [b'_' | b'$' | b'%' | b'.' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z', ..] => 1,
            _ => return length,
        };
    }
}

impl<'a> Tokens<'a> {
    pub fn new(mut rest: &'a str) -> Self {
        let mut tokens = Vec::new();
        let mut line = 1;
        while let Some(first) = rest.chars().next() {
            let through = |end: &str| rest[1..].find(end).map_or(rest.len(), |at| 1 + at + end.len());
            let (length, kept) = match rest.as_bytes() {
                [b'/', b'/', ..] => (through("\n"), false),
                [b'/', b'*', ..] => (through("*/"), false),
                [b'"', ..] => (through("\""), true),
                bytes => (word_length(bytes).max(first.len_utf8()), !first.is_whitespace()),
            };
            let (text, after) = rest.split_at(length);
            if kept {
                tokens.push(Token { text, line });
            } else {
                line += text.bytes().filter(|&byte| byte == b'\n').count() as u32;
            }
            rest = after;
        }
        Self { tokens, position: 0 }
    }

    /// The text `ahead` tokens on, or nothing at the end.
    pub fn look(&self, ahead: usize) -> &'a str {
        self.tokens.get(self.position + ahead).map_or("", |token| token.text)
    }

    pub fn peek(&self) -> &'a str {
        self.look(0)
    }

    /// The line of the token last taken.
    pub fn line(&self) -> u32 {
        self.tokens.get(self.position.saturating_sub(1)).map_or(1, |token| token.line)
    }

    pub fn take(&mut self) -> Result<&'a str> {
        let text = self.peek();
        if text.is_empty() {
            invalid!("the text ends too soon");
        }
        self.position += 1;
        Ok(text)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        self.position += usize::from(found);
        found
    }

    pub fn expect(&mut self, wanted: &str) -> Result<()> {
        match self.take()? {
            found if found == wanted => Ok(()),
            found => invalid!("expected `{wanted}`, found `{found}`"),
        }
    }

    pub fn name(&mut self) -> Result<&'a str> {
        let name = self.take()?;
        if !name.starts_with(|first: char| first.is_ascii_alphabetic() || "_$%".contains(first)) || name.contains('.') {
            invalid!("`{name}` is not a name");
        }
        Ok(name)
    }

    pub fn integer(&mut self) -> Result<u64> {
        let negative = self.eat("-");
        let text = self.take()?;
        let Some(value) = integer(text) else { invalid!("`{text}` is not an integer") };
        Ok(if negative { value.wrapping_neg() } else { value })
    }

    /// Any `+n` and `-n` that follow.
    pub fn offset(&mut self) -> Result<u64> {
        let mut offset = 0_u64;
        while self.eat("+") || self.peek() == "-" {
            offset = offset.wrapping_add(self.integer()?);
        }
        Ok(offset)
    }

    pub fn skip_line(&mut self) {
        let line = self.line();
        while self.tokens.get(self.position).is_some_and(|token| token.line == line) {
            self.position += 1;
        }
    }

    /// Skips past `end`, and past any braces before it.
    pub fn skip_past(&mut self, end: &str) -> Result<()> {
        let mut depth = 0;
        loop {
            match self.take()? {
                text if text == end && depth == 0 => return Ok(()),
                "{" => depth += 1,
                "}" => depth -= 1,
                _ => {}
            }
        }
    }

    /// Whether a list goes on. Call it before each item, once the opening bracket is taken.
    pub fn more(&mut self, close: &str, first: bool) -> Result<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if !first {
            self.expect(",")?;
        }
        Ok(true)
    }
}

pub fn integer(text: &str) -> Option<u64> {
    let text = text.strip_suffix('U').unwrap_or(text);
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', b'b' | b'B', ..] => (&text[2..], 2),
        [b'0', _, ..] => (&text[1..], 8),
        _ => (text, 10),
    };
    u64::from_str_radix(digits, radix).ok()
}
