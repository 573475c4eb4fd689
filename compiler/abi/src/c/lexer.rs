//! Source text to tokens.

use super::directive::Directives;
use super::{Parsed, fault};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TokenKind {
    Word,
    Number,
    Character,
    String,
    Symbol,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub offset: usize,
    /// The `#pragma pack` in force.
    pub pack: Option<u8>,
    /// Whether line markers put the token in an included file.
    pub included: bool,
}

/// The text with each backslash at the end of a line joined to the next line.
pub(super) struct Spliced {
    pub text: String,
    /// Where in `text` each join is, and how many bytes it took out.
    joins: Vec<(usize, usize)>,
}

impl Spliced {
    pub fn new(source: &str) -> Self {
        let (mut text, mut joins) = (String::with_capacity(source.len()), Vec::new());
        for line in source.split_inclusive('\n') {
            let continued = line.trim_end_matches([' ', '\t', '\r', '\n']).strip_suffix('\\');
            text += continued.unwrap_or(line);
            joins.extend(continued.map(|kept| (text.len(), line.len() - kept.len())));
        }
        Self { text, joins }
    }

    pub fn original_offset(&self, offset: usize) -> usize {
        offset + self.joins.iter().take_while(|(at, _)| *at <= offset).map(|(_, removed)| removed).sum::<usize>()
    }
}

/// All tokens outside directives. The last one is [`TokenKind::End`].
pub(super) fn tokens(text: &str) -> Parsed<Vec<Token<'_>>> {
    let mut lexer = Lexer { text, offset: text.len() - text.trim_start_matches('\u{feff}').len() };
    let mut directives = Directives::default();
    let mut tokens = Vec::new();
    while lexer.offset < text.len() {
        let start = tokens.len();
        lexer.line(&mut tokens)?;
        if tokens.get(start).is_some_and(|first| first.text == "#") {
            directives.obey(&tokens[start..])?;
            tokens.truncate(start);
        }
        for token in &mut tokens[start..] {
            directives.stamp(token)?;
        }
    }
    let offset = tokens.last().map_or(0, |last| last.offset + last.text.len());
    tokens.push(Token { kind: TokenKind::End, text: "", offset, pack: None, included: false });
    Ok(tokens)
}

struct Lexer<'a> {
    text: &'a str,
    offset: usize,
}

impl<'a> Lexer<'a> {
    /// Reads up to and including the next line break that is outside a comment.
    fn line(&mut self, tokens: &mut Vec<Token<'a>>) -> Parsed<()> {
        loop {
            let (offset, rest) = (self.offset, &self.text[self.offset..]);
            self.offset += match rest.as_bytes() {
                [] => return Ok(()),
                [b'\n' | b'\r', ..] => {
                    self.offset += 1;
                    return Ok(());
                }
                [b' ' | b'\t' | b'\x0b' | b'\x0c', ..] => 1,
                [b'/', b'/', ..] => rest.find(['\n', '\r']).unwrap_or(rest.len()),
                [b'/', b'*', ..] => match rest[2..].find("*/") {
                    Some(inside) => inside + 4,
                    None => return fault(offset, "this comment has no `*/`"),
                },
                _ => {
                    let (kind, length) = self.token(rest)?;
                    tokens.push(Token { kind, text: &rest[..length], offset, pack: None, included: false });
                    length
                }
            };
        }
    }

    fn token(&self, rest: &str) -> Parsed<(TokenKind, usize)> {
        const PAIRS: [&str; 11] = ["<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++", "--", "::"];
        Ok(match rest.as_bytes() {
            [b'"', ..] => (TokenKind::String, self.quoted(rest, b'"')?),
            [b'\'', ..] => (TokenKind::Character, self.quoted(rest, b'\'')?),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                (TokenKind::Number, length_while(rest, |c| c.is_ascii_alphanumeric() || c == '.'))
            }
            [b'.', b'.', b'.', ..] => (TokenKind::Symbol, 3),
            _ if rest.starts_with(is_in_word) => (TokenKind::Word, length_while(rest, is_in_word)),
            _ if PAIRS.iter().any(|pair| rest.starts_with(pair)) => (TokenKind::Symbol, 2),
            [byte, ..] if byte.is_ascii_punctuation() => (TokenKind::Symbol, 1),
            _ => {
                let stray = rest.chars().next().map_or(0, u32::from);
                return fault(self.offset, format!("stray character U+{stray:04X}; is the file text, saved as UTF-8?"));
            }
        })
    }

    fn quoted(&self, rest: &str, quote: u8) -> Parsed<usize> {
        let mut length = 1;
        loop {
            match rest.as_bytes().get(length) {
                Some(&byte) if byte == quote => return Ok(length + 1),
                Some(b'\n') | None => return fault(self.offset, "this quote is not closed on its line"),
                Some(b'\\') => length += 2,
                Some(_) => length += 1,
            }
        }
    }
}

fn is_in_word(c: char) -> bool {
    const COMBINING_MARKS: std::ops::RangeInclusive<char> = '\u{300}'..='\u{36f}';
    c.is_alphanumeric() || c == '_' || c == '$' || COMBINING_MARKS.contains(&c)
}

fn length_while(text: &str, keep: impl Fn(char) -> bool) -> usize {
    text.find(|c| !keep(c)).unwrap_or(text.len())
}
