//! Templates, which are assembly with holes, and the text that they are spelled to.

use std::io::Write;

use lowerdeck_ir::{Span, Ty};

use super::{ExprId, Tables};

/// The text of one instruction, as data.
#[derive(Clone, Copy, Debug)]
pub struct Template {
    pub pieces: Span,
    pub info: TemplateInfo,
}

/// How a template uses its operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct TemplateInfo {
    /// A bit for each operand that stands alone in brackets.
    pub addresses: u64,
    /// A bit for each value that a fold matches but doesn't print.
    pub absorbed: u64,
    pub registers_only: bool,
    /// The text depends on an operand's value, so it can't serve a second instruction.
    pub reads_operands: bool,
}

/// Some text, then a hole.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Piece {
    pub text: Span,
    pub hole: Hole,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Hole {
    None,
    Number(ExprId),
    TypeName(ExprId),
    /// Skips so many pieces if the condition fails.
    Unless {
        condition: ExprId,
        skip: u16,
    },
    /// Every register of these operands, with commas between.
    Operands {
        first: u16,
        count: u16,
    },
    /// One register of an operand that has several.
    Part {
        operand: u16,
        part: u16,
    },
    /// An operand, as a base and an offset.
    Address {
        operand: u16,
    },
    /// So many of the results' registers, or as many as there are.
    Results {
        first: u16,
        count: u16,
    },
}

/// Text that the rules have spelled. In an instruction, the holes for operands and results are still open.
#[derive(Clone, Default, Debug)]
pub struct Text {
    pub bytes: Vec<u8>,
    /// The open holes, each with its offset in `bytes`.
    pub holes: Vec<(usize, Hole)>,
}

impl Text {
    /// An empty text, with room for most lines.
    pub fn new() -> Self {
        Text { bytes: Vec::with_capacity(64), holes: Vec::new() }
    }

    pub fn push(&mut self, text: &str) -> &mut Self {
        self.push_bytes(text.as_bytes())
    }

    pub fn push_bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    pub fn number(&mut self, number: i64) -> &mut Self {
        self.push(itoa::Buffer::new().format(number))
    }

    pub fn type_name(&mut self, ty: Ty) -> &mut Self {
        let _ = write!(self.bytes, "{ty:#}");
        self
    }

    pub fn hole(&mut self, hole: Hole) -> &mut Self {
        self.holes.push((self.bytes.len(), hole));
        self
    }

    pub fn operand(&mut self, n: u16) -> &mut Self {
        self.hole(Hole::Operands { first: n, count: 1 })
    }

    pub fn results(&mut self) -> &mut Self {
        self.hole(Hole::Results { first: 0, count: u16::MAX })
    }

    /// Appends a template that is kept as data.
    pub fn template(&mut self, tables: &Tables, pieces: Span, evaluate: &dyn Fn(ExprId) -> i64) -> &mut Self {
        let mut pieces = tables.pieces[pieces.range()].iter();
        while let Some(piece) = pieces.next() {
            self.push(tables.str(piece.text));
            match piece.hole {
                Hole::None => {}
                Hole::Number(id) => _ = self.number(evaluate(id)),
                Hole::TypeName(id) => _ = self.type_name(Ty(evaluate(id) as u32)),
                Hole::Unless { condition, skip } => {
                    if evaluate(condition) == 0 {
                        pieces = pieces.as_slice()[skip as usize..].iter();
                    }
                }
                open => _ = self.hole(open),
            }
        }
        self
    }
}

impl std::ops::Deref for Text {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl std::fmt::Display for Text {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.bytes))
    }
}
