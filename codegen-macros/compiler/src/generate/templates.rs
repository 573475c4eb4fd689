//! Templates as the calls that spell them.

use super::expressions::{FunctionWriter, Site};
use crate::bytecode::{ExprId, Hole, Piece, Span};

/// A chain of calls that is longer goes on in another statement.
const LONGEST_CHAIN: usize = 80;

impl FunctionWriter<'_> {
    /// Writes the statements that append a template to the `Text` in `variable`.
    pub fn template(&mut self, variable: &str, pieces: Span) {
        let pieces = &self.generator.set.pieces.items[pieces.range()];
        for piece in pieces {
            if let Hole::Number(id) | Hole::TypeName(id) | Hole::Unless { condition: id, .. } = piece.hole {
                self.count_use(id);
            }
        }
        self.pieces(variable, pieces);
    }

    fn pieces(&mut self, variable: &str, mut pieces: &[Piece]) {
        let mut chain = String::new();
        while let Some(piece) = pieces.split_off_first() {
            if piece.text.len > 0 {
                chain += &format!(".push({:?})", &self.generator.set.text[piece.text.range()]);
            }
            match (piece.hole, &self.site) {
                (Hole::None | Hole::Unless { condition: ExprId::FALSE, .. }, _) => {}
                (Hole::Number(id), _) => chain += &format!(".number({})", self.int(id)),
                (Hole::TypeName(id), _) => chain += &format!(".type_name({})", self.ty(id)),
                (Hole::Unless { condition, skip }, _) => {
                    self.end_chain(variable, &mut chain);
                    self.choice(variable, condition, skip.into(), &mut pieces);
                }
                (Hole::Operands { first, .. }, Site::Table { texts, .. }) => {
                    chain += &format!(".push_bytes({})", texts[first as usize]);
                }
                (Hole::Operands { first, count: 1 }, _) => chain += &format!(".operand({first})"),
                (Hole::Results { first: 0, count: u16::MAX }, _) => chain += ".results()",
                (hole, _) => chain += &format!(".hole(Hole::{hole:?})"),
            }
            if chain.len() > LONGEST_CHAIN {
                self.end_chain(variable, &mut chain);
            }
        }
        self.end_chain(variable, &mut chain);
    }

    /// Takes the arms of a choice from `pieces`.
    fn choice(&mut self, variable: &str, condition: ExprId, length: usize, pieces: &mut &[Piece]) {
        let mut then = pieces.split_off(..length).unwrap_or_default();
        let mut otherwise = pieces.split_off(..second_arm_length(then)).unwrap_or_default();
        let condition = self.condition(condition);
        self.out.open(format!("if {condition} {{"));
        self.block(|writer| writer.pieces(variable, then));
        while let Some((condition, length)) = only_choice(otherwise) {
            let condition = self.without_lets(|writer| writer.condition(condition));
            self.out.reopen(&format!("}} else if {condition} {{"));
            (then, otherwise) = otherwise[1..].split_at(length);
            self.block(|writer| writer.pieces(variable, then));
        }
        if !otherwise.is_empty() {
            self.out.reopen("} else {");
            self.block(|writer| writer.pieces(variable, otherwise));
        }
        self.out.close("}");
    }

    fn end_chain(&mut self, variable: &str, chain: &mut String) {
        if !chain.is_empty() {
            self.out.line(format!("{variable}{};", std::mem::take(chain)));
        }
    }
}

/// If a choice has a second arm, its first ends by skipping that.
fn second_arm_length(first_arm: &[Piece]) -> usize {
    match first_arm.last() {
        Some(&Piece { hole: Hole::Unless { condition: ExprId::FALSE, skip }, .. }) => skip.into(),
        _ => 0,
    }
}

/// If the pieces are one choice and no more: its condition, and the length of its first arm.
fn only_choice(pieces: &[Piece]) -> Option<(ExprId, usize)> {
    let [Piece { text: Span { len: 0, .. }, hole: Hole::Unless { condition, skip } }, arms @ ..] = pieces else {
        return None;
    };
    let (then, otherwise) = arms.split_at(usize::from(*skip));
    (otherwise.len() == second_arm_length(then)).then_some((*condition, then.len()))
}
