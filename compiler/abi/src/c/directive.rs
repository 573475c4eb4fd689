//! The few directives that are honoured. Any other that could change a declaration's meaning is refused.

use super::lexer::{Token, TokenKind};
use super::{PREPROCESS, Parsed, fault};

/// The headers whose types are built in.
const BUILT_IN_HEADERS: [&str; 4] = ["stdint", "stddef", "stdbool", "stdarg"];

#[derive(Default)]
pub(super) struct Directives {
    pack: Option<u8>,
    pushed_packs: Vec<Option<u8>>,
    include_depth: usize,
}

impl Directives {
    /// Notes on `token` what the directives before it have set.
    pub fn stamp(&self, token: &mut Token) -> Parsed<()> {
        if token.text == "_Pragma" {
            return fault(token.offset, format!("`_Pragma` needs a preprocessor; {PREPROCESS}"));
        }
        (token.pack, token.included) = (self.pack, self.include_depth > 0);
        Ok(())
    }

    /// Takes in a line that starts with `#`.
    pub fn obey(&mut self, line: &[Token]) -> Parsed<()> {
        let offset = line[0].offset;
        let words: Vec<&str> = line[1..].iter().map(|token| token.text).collect();
        match words[..] {
            // A line marker: flag 1 enters an included file, and flag 2 returns from one.
            [_, _, "1", ..] if line[1].kind == TokenKind::Number => self.include_depth += 1,
            [_, _, "2", ..] if line[1].kind == TokenKind::Number => {
                self.include_depth = self.include_depth.saturating_sub(1);
            }
            [_, ..] if line[1].kind == TokenKind::Number => {}
            ["include", "<", header, ".", "h", ">"] if BUILT_IN_HEADERS.contains(&header) => {}
            ["pragma", "pack", ref arguments @ ..] => return self.set_pack(arguments, offset),
            ["pragma", name @ ("ms_struct" | "options" | "align" | "redefine_extname"), ..]
            | ["pragma", "clang", name @ "attribute", ..] => {
                return fault(offset, format!("the `{name}` pragma is not supported; use attributes in its place"));
            }
            [] | ["pragma" | "line" | "ident", ..] => {}
            [name, ..] => return fault(offset, format!("`#{name}` needs a preprocessor; {PREPROCESS}")),
        }
        Ok(())
    }

    fn set_pack(&mut self, arguments: &[&str], offset: usize) -> Parsed<()> {
        let align = |text: &str| match text.parse() {
            Ok(0) => Ok(None),
            Ok(bytes @ (1 | 2 | 4 | 8 | 16)) => Ok(Some(bytes)),
            _ => fault(offset, format!("`#pragma pack` takes 1, 2, 4, 8 or 16, not `{text}`; write the number itself")),
        };
        match arguments {
            ["(", ")"] => self.pack = None,
            ["(", "push", ")"] => self.pushed_packs.push(self.pack),
            ["(", "push", ",", bytes, ")"] => self.pushed_packs.push(std::mem::replace(&mut self.pack, align(bytes)?)),
            ["(", "pop", ")"] => match self.pushed_packs.pop() {
                Some(pack) => self.pack = pack,
                None => return fault(offset, "this `#pragma pack(pop)` has no `push` before it"),
            },
            ["(", bytes, ")"] => self.pack = align(bytes)?,
            _ => return fault(offset, "write `#pragma pack` with `(N)`, `()`, `(push)`, `(push, N)` or `(pop)`"),
        }
        Ok(())
    }
}
