//! Remembers what a definition gave. Thousands of intrinsics ask the same few about the same words and numbers.

use std::rc::Rc;

use super::values::Val;
use super::{Builder, MAX_USES};
use crate::Kind;
use crate::bytecode::ExprId;
use crate::problem::{At, Result};
use crate::syntax::ast::Definition;

/// A use of a definition that sees nothing but its arguments and the global names.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Use {
    definition: At,
    path: ExprId,
    arguments: Vec<Argument>,
}

pub(super) struct Outcome {
    value: Val,
    /// How many uses of definitions it took.
    uses: u32,
}

#[derive(PartialEq, Eq, Hash)]
enum Argument {
    Static(ExprId, Kind),
    Word(Rc<str>),
    Text(String),
}

impl<'a> Builder<'a> {
    /// Runs `evaluate` on the arguments, unless it has before, and did nothing then but give a value.
    pub(super) fn remembering(
        &mut self,
        definition: &Definition,
        arguments: Vec<Val>,
        evaluate: impl FnOnce(&mut Self, Vec<Val>) -> Result<Val>,
    ) -> Result<Val> {
        let plain = arguments.iter().map(|argument| match argument {
            Val::Static(id, kind) => Some(Argument::Static(*id, *kind)),
            Val::Word(word) => Some(Argument::Word(word.clone())),
            _ => argument.known_text().map(|text| Argument::Text(text.into())),
        });
        let Some(plain) = plain.collect() else { return evaluate(self, arguments) };
        let this = Use { definition: definition.name.at, path: self.path, arguments: plain };
        // The work still counts towards the limit, which also keeps a value from doubling without end.
        if let Some(known) = self.remembered.get(&this).filter(|known| self.uses + known.uses <= MAX_USES) {
            self.uses += known.uses;
            return Ok(known.value.clone());
        }
        let effects = |builder: &Self| (builder.steps.len(), builder.pitfalls_met);
        let (before, earlier_uses) = (effects(self), self.uses);
        let value = evaluate(self, arguments)?;
        if effects(self) == before {
            self.remembered.insert(this, Outcome { value: value.clone(), uses: self.uses - earlier_uses });
        }
        Ok(value)
    }
}
