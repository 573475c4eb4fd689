//! The instructions that a target spells for itself.

use lowerdeck_runtime::legalize::{Fragment, Legalizer, OperandSlot};

use crate::{Type, Value};

/// Appends instructions to the function in hand.
pub struct Builder<'b, 'l>(pub(crate) &'b mut Legalizer<'l>);

impl Builder<'_, '_> {
    /// Appends an instruction that is never dropped, and gives a new register for each type in `results`.
    ///
    /// | In `text` | Stands for |
    /// |---|---|
    /// | `$0`, `$1` | That operand. A constant stands in place if its type's rule says `immediate`; a symbol is first copied to a register |
    /// | `$s0`, `$s1` | That operand, with any constant or symbol in place |
    /// | `$d0`, `$d1` | That result |
    /// | `$*`, `$d*` | All operands, or all results, with `, ` between them |
    /// | `$$` | A dollar sign |
    ///
    /// Any other `$` makes the compilation [fail](Self::fail).
    pub fn emit(&mut self, text: &str, operands: &[Value], results: &[Type]) -> Vec<Value> {
        let (mut fragments, mut rest) = (Vec::new(), text);
        let mut add =
            |text: &str, then| fragments.push(Fragment { text: self.0.text(|out| out.extend(text.bytes())), then });
        let mut is_sound = true;
        while let Some((before, after)) = rest.split_once('$') {
            add(before, OperandSlot::Nothing);
            let (slot, count, after): (fn(u16) -> OperandSlot, _, _) = match after.split_at_checked(1) {
                Some(("$", after)) => {
                    add("$", OperandSlot::Nothing);
                    rest = after;
                    continue;
                }
                Some(("d", after)) => (OperandSlot::Result, results.len(), after),
                Some(("s", after)) => (OperandSlot::Operand, operands.len(), after),
                _ => (OperandSlot::Immediate, operands.len(), after),
            };
            let count = u16::try_from(count).unwrap_or(0);
            if let Some(after) = after.strip_prefix('*') {
                (0..count).for_each(|n| add(if n > 0 { ", " } else { "" }, slot(n)));
                rest = after;
                continue;
            }
            rest = after.trim_start_matches(|c: char| c.is_ascii_digit());
            match after[..after.len() - rest.len()].parse() {
                Ok(n) if n < count => add("", slot(n)),
                _ => is_sound = false,
            }
        }
        add(rest, OperandSlot::Nothing);
        if !is_sound {
            self.fail(&format!("the target's instruction `{text}` names an operand or a result that it doesn't have"));
        }
        if operands.len().max(results.len()) > u16::MAX.into() {
            self.fail(&format!("an instruction may have at most {} operands, and as many results", u16::MAX));
        }
        if let Some(ty) = results.iter().find(|&&ty| !self.0.is_legal(ty)) {
            self.fail(&format!("the target's instruction `{text}` gives {ty}, which no one register holds"));
            return results.iter().map(|&ty| self.0.undef(ty)).collect();
        }
        self.0.assembly(&fragments, operands, results, true).to_vec()
    }

    /// The type of a register or a constant.
    pub fn type_of(&self, value: Value) -> Type {
        self.0.ty(value)
    }

    /// Whether the value is a symbol or a constant, and so has no register yet.
    pub fn is_literal(&self, value: Value) -> bool {
        self.0.is_literal(value)
    }

    /// Makes the compilation fail at the IR instruction in hand. Go on as if nothing had happened.
    pub fn fail(&mut self, reason: &str) {
        self.0.fail(reason);
    }
}
