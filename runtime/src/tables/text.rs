//! Templates: assembly with holes.

use std::io::Write;

use super::{Env, ExprId};
use crate::ir::Span;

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

impl Env<'_> {
    /// Appends the template to `out`. `operand` fills the holes that name operands and results.
    #[inline]
    pub fn render(&self, template: Span, out: &mut Vec<u8>, mut operand: impl FnMut(Hole, &mut Vec<u8>)) {
        let mut pieces = self.tables.pieces[template.range()].iter();
        while let Some(piece) = pieces.next() {
            out.extend_from_slice(&self.tables.text.as_bytes()[piece.text.range()]);
            match piece.hole {
                Hole::None => {}
                Hole::Number(id) => out.extend_from_slice(itoa::Buffer::new().format(self.eval(id)).as_bytes()),
                Hole::TypeName(id) => _ = write!(out, "{:#}", self.ty(id)),
                Hole::Unless { condition, skip } if !self.holds(condition) => {
                    pieces = pieces.as_slice()[skip as usize..].iter();
                }
                Hole::Unless { .. } => {}
                hole => operand(hole, out),
            }
        }
    }

    /// A template with no operands, as a string.
    pub fn message(&self, template: Span) -> String {
        let mut text = Vec::new();
        self.render(template, &mut text, |_, _| {});
        String::from_utf8_lossy(&text).into_owned()
    }
}
