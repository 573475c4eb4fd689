//! The rules that stay data: those of intrinsics, and those of the writer's operations.

use lowerdeck_ir::{Op, Span, Value};

use super::{Cause, Legalizer};
use crate::tables::{Env, ExprId, Key, Operands, Row, RowBody, Template, Text, WRITER_OPS};

/// A rule's operands, as its expressions see them.
struct Locals<'l>(&'l Legalizer<'l>, &'l [Value]);

impl<'a> Legalizer<'a> {
    /// Computes an expression of a rule whose operands are `locals`.
    pub fn evaluate(&self, id: ExprId, key: &Key, locals: &[Value]) -> i64 {
        let Key { flags, access, ref types, .. } = *key;
        let operands = &Locals(self, locals);
        Env { tables: self.tables, types, access, flags, settings: self.settings, operands }.eval(id)
    }

    fn fitting_rows(&self, key: &Key, args: &[Value]) -> impl Iterator<Item = &'a Row> {
        let fits = |row: &&Row| row.guard == ExprId::TRUE || self.evaluate(row.guard, key, args) != 0;
        self.tables.rows_of(key.op).iter().filter(fits)
    }

    fn find_row(&self, key: &Key, args: &[Value]) -> Option<&'a Row> {
        self.fitting_rows(key, args).find(|row| self.tables.allows(row.rule, self.settings))
    }

    #[inline(never)]
    pub(super) fn apply_row(&mut self, key: &Key, args: &[Value]) -> Option<Value> {
        let row = self.find_row(key, args)?;
        match row.body {
            RowBody::Select(template) => Some(self.select_template(row.rule, key, args, args, &template)),
            RowBody::Reject(message) => Some(self.reject(key, args, &self.message(message, key, args))),
            RowBody::Function(function) => self.code.lower(function, self, key, args),
        }
    }

    /// Only an intrinsic can lack a rule: the target is too old, or a constant is out of range.
    #[cold]
    pub(super) fn refuse_without_row(&mut self, key: &Key, args: &[Value]) -> Value {
        let fitting = self.fitting_rows(key, args).map(|row| row.rule).collect();
        self.refuse(key, args, Cause::NoRow { key: *key, fitting })
    }

    /// As [`select`](Self::select), for a template that is data.
    pub fn select_template(
        &mut self,
        rule: u32,
        key: &Key,
        args: &[Value],
        locals: &[Value],
        template: &Template,
    ) -> Value {
        self.select(rule, key, args, locals, &template.info, &|legalizer, text| {
            text.template(legalizer.tables, template.pieces, &|id| legalizer.evaluate(id, key, locals));
        })
    }

    #[cold]
    pub(super) fn message(&self, pieces: Span, key: &Key, args: &[Value]) -> Text {
        let mut text = Text::new();
        text.template(self.tables, pieces, &|id| self.evaluate(id, key, args));
        text
    }

    /// Selects the labels, branches and copies that the writer may add, so that it selects nothing itself.
    pub(super) fn select_for_writer(&mut self) {
        let tables = self.tables;
        let copies =
            tables.register_types.iter().filter(|&&ty| tables.is_legal(ty)).map(|&ty| Key::new(Op::COPY, &[ty]));
        let others = WRITER_OPS.into_iter().filter(|&op| op != Op::COPY).map(|op| Key::new(op, &[]));
        for key in copies.chain(others) {
            if let Some(&Row { body: RowBody::Select(template), .. }) = self.find_row(&key, &[]) {
                let selection = self.spell(&key, &template.info, &|legalizer, text| {
                    text.template(legalizer.tables, template.pieces, &|id| legalizer.evaluate(id, &key, &[]));
                });
                self.out.for_writer.insert((key.op, key.types[0]), selection);
            }
        }
    }
}

impl Operands for Locals<'_> {
    fn value(&self, n: u16) -> i64 {
        self.0.literal(self.1[n as usize])
    }

    fn is_constant(&self, n: u16) -> bool {
        self.0.is_known(self.1[n as usize])
    }

    fn zeros(&self, n: u16) -> u64 {
        self.0.known_bits(self.1[n as usize]).zeros
    }

    fn sign_bits(&self, n: u16) -> u32 {
        self.0.known_bits(self.1[n as usize]).sign_bits
    }
}
