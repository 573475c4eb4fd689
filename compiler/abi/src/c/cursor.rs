//! Moving through the tokens.

use super::lexer::{Token, TokenKind};
use super::parser::Parser;
use super::{Parsed, fault};

/// How deep declarators, records and expressions may lie in one another. It bounds the parser's stack.
const MAX_NESTING: usize = 128;

impl<'a> Parser<'a> {
    pub(super) fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    pub(super) fn ahead(&self, distance: usize) -> Token<'a> {
        self.tokens[(self.next + distance).min(self.tokens.len() - 1)]
    }

    pub(super) fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.next += 1;
        token
    }

    pub(super) fn at(&self, text: &str) -> bool {
        self.peek().text == text
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        self.next += usize::from(found);
        found
    }

    pub(super) fn eat_word(&mut self) -> Option<Token<'a>> {
        (self.peek().kind == TokenKind::Word).then(|| self.advance())
    }

    pub(super) fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    pub(super) fn expected<T>(&self, what: &str) -> Parsed<T> {
        match self.peek() {
            Token { kind: TokenKind::End, offset, .. } => fault(offset, format!("expected {what}, but the file ends")),
            Token { text, offset, .. } => fault(offset, format!("expected {what}, found `{text:.40}`")),
        }
    }

    pub(super) fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect("(")?;
        let value = self.nested(inside)?;
        self.expect(")")?;
        Ok(value)
    }

    /// Every cycle of calls in the parser passes through here.
    pub(super) fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_NESTING {
            return fault(self.peek().offset, format!("nesting is past the limit of {MAX_NESTING} levels"));
        }
        self.depth += 1;
        let value = inside(self);
        self.depth -= 1;
        value
    }

    /// Skips one token or, from an opening bracket, all up to its partner.
    pub(super) fn skip_group(&mut self) -> Parsed<()> {
        let mut open: Vec<(Token, &str)> = Vec::new();
        loop {
            let token = self.peek();
            match (token.text, open.last()) {
                ("(", _) => open.push((token, ")")),
                ("[", _) => open.push((token, "]")),
                ("{", _) => open.push((token, "}")),
                (text, Some(&(_, closer))) if text == closer => drop(open.pop()),
                ("", Some((opener, _))) => {
                    return fault(opener.offset, format!("this `{}` is not closed", opener.text));
                }
                (")" | "]" | "}", Some((_, closer))) => return self.expected(&format!("`{closer}`")),
                (")" | "]" | "}" | "", None) => return self.expected("`;`"),
                _ => {}
            }
            self.next += 1;
            if open.is_empty() {
                return Ok(());
            }
        }
    }

    pub(super) fn skip_arguments(&mut self) -> Parsed<()> {
        if self.at("(") { self.skip_group() } else { self.expected("`(`") }
    }
}
