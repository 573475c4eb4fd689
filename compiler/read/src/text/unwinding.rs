//! The instructions of exception handling. Nothing unwinds on a GPU, so of all but `invoke` only the results and the
//! edges are kept, until the function has been verified.

use lowerdeck_ir::Ty;

use super::Reader;
use crate::Result;
use crate::build::Operand;

impl Reader<'_, '_> {
    pub fn invoke(&mut self) -> Result<Operand> {
        let result = self.call(false)?;
        self.scratch.labels.clear();
        self.label_after("to")?;
        self.label_after("unwind")?;
        self.build.end_invoke(self.scratch.labels[0], self.scratch.labels[1]).map(|_| result)
    }

    /// `opcode` has been eaten.
    pub fn unwinding(&mut self, opcode: &[u8]) -> Result<Operand> {
        let at = self.text.at();
        self.scratch.labels.clear();
        match opcode {
            b"landingpad" => {
                let ty = self.text.ty()?;
                self.text.eat_word("cleanup");
                while self.text.eat_word("catch") || self.text.eat_word("filter") {
                    self.typed_operand()?;
                }
                self.build.undef(ty, at)
            }
            b"resume" => self.typed_operand().and_then(|_| self.build.unreachable()),
            b"catchpad" | b"cleanuppad" => {
                self.token_after("within")?;
                self.text.skip()?;
                self.build.undef(Ty::TOKEN, at)
            }
            b"catchswitch" => {
                self.token_after("within")?;
                self.text.expect(b'[')?;
                while self.text.list_continues(self.scratch.labels.is_empty(), b']')? {
                    self.one_label()?;
                }
                self.end_with_unwinding()?;
                self.build.undef(Ty::TOKEN, at)
            }
            b"catchret" => {
                self.token_after("from")?;
                self.label_after("to")?;
                self.build.end_unwinding(&self.scratch.labels)
            }
            _ => self.token_after("from").and_then(|_| self.end_with_unwinding()),
        }
    }

    /// `unwind to caller`, or `unwind label %name`.
    fn end_with_unwinding(&mut self) -> Result<Operand> {
        self.text.expect_word("unwind")?;
        if self.text.eat_word("to") {
            self.text.expect_word("caller")?
        } else {
            self.one_label()?
        }
        self.build.end_unwinding(&self.scratch.labels)
    }

    fn token_after(&mut self, word: &str) -> Result<Operand> {
        self.text.expect_word(word)?;
        self.operand(Ty::TOKEN)
    }

    fn label_after(&mut self, word: &str) -> Result<()> {
        self.text.expect_word(word)?;
        self.one_label()
    }

    fn one_label(&mut self) -> Result<()> {
        self.text.expect_word("label")?;
        let label = self.bare_label()?;
        self.scratch.labels.push(label);
        Ok(())
    }
}
