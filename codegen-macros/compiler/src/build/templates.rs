//! Strings, and the templates that they become.

use crate::bytecode::{ExprId, Hole, Piece, Span, Template, TemplateInfo};

use super::Builder;
use super::values::{Fragment, Local, Val};
use crate::Kind;
use crate::exprs::Inputs;
use crate::problem::{At, Result};
use crate::syntax::ast::{Expr, Ident, StringPart};

const ALL: u16 = u16::MAX;

/// What an instruction's template may and must mention.
pub struct Instruction<'i> {
    pub operands: &'i [Local],
    pub has_results: bool,
    pub registers_only: bool,
    pub is_fold: bool,
}

impl<'a> Builder<'a> {
    pub(super) fn string(&mut self, parts: &'a [StringPart]) -> Result<Val> {
        let mut fragments = Vec::new();
        for part in parts {
            match part {
                StringPart::Text(text) => fragments.push(Fragment::Literal(text.clone())),
                StringPart::Hole(expr) => {
                    let value = self.evaluate(expr, &[])?;
                    fragments.extend(self.as_text(value, expr.at)?);
                }
                StringPart::Operand(name, part) => fragments.extend(self.mention(name, part.as_ref())?),
            }
        }
        Ok(Val::Text(fragments))
    }

    fn mention(&mut self, name: &Ident, part: Option<&'a Expr>) -> Result<Vec<Fragment>> {
        let part = part.map(|part| self.known_number(part, Kind::Int)).transpose()?.map(|part| part as u16);
        let operand = self.try_name(&name.text, &[], name.at)?;
        let operand =
            operand.ok_or_else(|| name.at.unknown("operand", &name.text, self.visible_names().into_iter()))?;
        let hole = match (operand, part) {
            (Val::Results(types), _) if types.is_empty() => {
                return Err(name.at.problem("this operation has no result"));
            }
            (Val::Results(_), part) => Hole::Results { first: part.unwrap_or(0), count: part.map_or(ALL, |_| 1) },
            (Val::Local(local), None) => Hole::Operands { first: local.slot, count: 1 },
            (Val::Local(local), Some(part)) => Hole::Part { operand: local.slot, part },
            (Val::Tuple(group), part) => match (group.get(part.unwrap_or(0) as usize), part) {
                (Some(Val::Local(first)), _) => {
                    Hole::Operands { first: first.slot, count: part.map_or(group.len() as u16, |_| 1) }
                }
                (None, None) => return Ok(Vec::new()),
                _ => return Err(name.at.problem(format!("`{}` has only {} operands", name.text, group.len()))),
            },
            (other, _) => {
                return Err(name.at.problem(format!(
                    "`{}` is {}, not an operand; write it in braces",
                    name.text,
                    self.describe(&other)
                )));
            }
        };
        Ok(vec![Fragment::Hole(hole)])
    }

    /// A template that is only a mnemonic gets its results, its operands and its semicolon.
    pub(super) fn instruction(
        &mut self,
        mut fragments: Vec<Fragment>,
        shape: &Instruction,
        at: At,
    ) -> Result<Template> {
        let mut is_whole = fragments.is_empty();
        each(&mut fragments, &mut |fragment| match fragment {
            Fragment::Literal(text) => is_whole |= text.contains(';'),
            Fragment::Hole(hole) => is_whole |= !matches!(hole, Hole::Number(_) | Hole::TypeName(_)),
            Fragment::Choice(..) => {}
        });
        if !is_whole {
            let results = shape.has_results.then_some(Hole::Results { first: 0, count: ALL });
            let operands = shape.operands.iter().map(|local| Hole::Operands { first: local.slot, count: 1 });
            for (n, hole) in results.into_iter().chain(operands).enumerate() {
                fragments.extend([Fragment::Literal(if n == 0 { " " } else { ", " }.into()), Fragment::Hole(hole)]);
            }
            fragments.push(Fragment::Literal(";".into()));
        }
        let mut fragments = joined(fragments);
        if !shape.registers_only {
            mark_addresses(&mut fragments);
        }
        let (mut as_address, mut as_value, mut writes_result) = (0u64, 0u64, false);
        let bits =
            |first: u16, count: u16| (first..first + count).fold(0, |bits, n| bits | 1u64.unbounded_shl(n.into()));
        each(&mut fragments, &mut |fragment| match fragment {
            Fragment::Literal(text) => *text = text.replace("; ", ";\n").replace('\n', "\n\t"),
            Fragment::Hole(Hole::Address { operand }) => as_address |= bits(*operand, 1),
            Fragment::Hole(Hole::Operands { first, count }) => as_value |= bits(*first, *count),
            Fragment::Hole(Hole::Part { operand, .. }) => as_value |= bits(*operand, 1),
            Fragment::Hole(Hole::Results { .. }) => writes_result = true,
            _ => {}
        });
        if shape.has_results && !writes_result {
            return Err(at.problem("this template never writes its result, `$d`"));
        }
        let kept = shape
            .operands
            .iter()
            .filter(|local| local.is_immediate)
            .fold(as_address | as_value, |kept, local| kept | bits(local.slot, 1));
        let pieces = self.pieces(fragments);
        let reads_operands = self.set.pieces.items[pieces.range()].iter().any(|piece| match piece.hole {
            Hole::Number(id) | Hole::TypeName(id) | Hole::Unless { condition: id, .. } => {
                self.set.exprs.inputs(id).intersects(Inputs::VALUES | Inputs::KNOWN_BITS)
            }
            _ => false,
        });
        let info = TemplateInfo {
            addresses: as_address & !as_value,
            absorbed: if shape.is_fold { !kept } else { 0 },
            registers_only: shape.registers_only,
            reads_operands,
        };
        Ok(Template { pieces, info })
    }

    pub(super) fn pieces(&mut self, fragments: Vec<Fragment>) -> Span {
        let pieces = self.flatten(joined(fragments));
        self.set.pieces.add(pieces)
    }

    fn flatten(&mut self, fragments: Vec<Fragment>) -> Vec<Piece> {
        let (mut pieces, mut text) = (Vec::new(), Span::EMPTY);
        for fragment in fragments {
            let before = std::mem::take(&mut text);
            match fragment {
                Fragment::Literal(literal) => text = self.set.string(&literal),
                Fragment::Hole(hole) => pieces.push(Piece { text: before, hole }),
                Fragment::Choice(condition, then, otherwise) => {
                    let (mut then, otherwise) = (self.flatten(then), self.flatten(otherwise));
                    if !otherwise.is_empty() {
                        let over = Hole::Unless { condition: ExprId::FALSE, skip: otherwise.len() as u16 };
                        then.push(Piece { text: Span::EMPTY, hole: over });
                    }
                    pieces.push(Piece { text: before, hole: Hole::Unless { condition, skip: then.len() as u16 } });
                    pieces.extend(then.into_iter().chain(otherwise));
                }
            }
        }
        pieces.extend((text.len > 0).then_some(Piece { text, hole: Hole::None }));
        pieces
    }
}

fn each(fragments: &mut [Fragment], visit: &mut dyn FnMut(&mut Fragment)) {
    for fragment in fragments {
        visit(fragment);
        if let Fragment::Choice(_, then, otherwise) = fragment {
            each(then, visit);
            each(otherwise, visit);
        }
    }
}

/// With no two literals side by side.
fn joined(fragments: Vec<Fragment>) -> Vec<Fragment> {
    let mut result = Vec::new();
    for fragment in fragments {
        match (result.last_mut(), fragment) {
            (Some(Fragment::Literal(before)), Fragment::Literal(text)) => *before += &text,
            (_, Fragment::Choice(condition, a, b)) => result.push(Fragment::Choice(condition, joined(a), joined(b))),
            (_, fragment) => result.push(fragment),
        }
    }
    result
}

fn mark_addresses(fragments: &mut [Fragment]) {
    for n in 0..fragments.len() {
        match &mut fragments[n..] {
            [Fragment::Literal(before), Fragment::Hole(hole), Fragment::Literal(after), ..] => {
                if let (Hole::Operands { first, count: 1 }, true) =
                    (*hole, before.ends_with('[') && after.starts_with(']'))
                {
                    *hole = Hole::Address { operand: first };
                }
            }
            [Fragment::Choice(_, then, otherwise), ..] => {
                mark_addresses(then);
                mark_addresses(otherwise);
            }
            _ => {}
        }
    }
}
