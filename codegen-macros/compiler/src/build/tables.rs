//! Decision tables, named texts and constants: what a product's Rust asks the rules.

use crate::bytecode::{Body, Expr as Node, ExprId, Hole, Op, Output, Span};
use rustc_hash::FxHashMap;

use super::Builder;
use super::declarations::new_in_rust;
use super::values::{Fragment, Val};
use crate::exprs::Inputs;
use crate::generate::constant_name;
use crate::problem::Result;
use crate::syntax::ast::{Definition, Ident, Item, Row, Table};
use crate::{Kind, Role, RuleKind};

impl<'a> Builder<'a> {
    /// Tables are numbered first, and by name, so that editing other rules moves none of them.
    pub(super) fn declare_tables(&mut self, items: &'a [Item]) -> Result<()> {
        let mut tables = Vec::new();
        for item in items {
            match item {
                Item::Table(table) => {
                    let inputs =
                        table.inputs.iter().map(|(name, kind)| Ok((name.text.to_string(), self.kind_named(kind)?)));
                    let outputs =
                        table.outputs.iter().map(|(name, kind)| Ok((name.text.to_string(), self.kind_named(kind)?)));
                    tables.push((
                        &table.name,
                        Role::Table {
                            inputs: inputs.collect::<Result<_>>()?,
                            outputs: outputs.collect::<Result<_>>()?,
                        },
                    ));
                }
                Item::Definition(definition) if definition.is_const => {
                    tables.push((&definition.name, Role::Table { inputs: Vec::new(), outputs: Vec::new() }));
                }
                _ => {}
            }
        }
        tables.sort_by_key(|table| &table.0.text);
        let mut in_rust = FxHashMap::default();
        for (name, role) in tables {
            new_in_rust(name, in_rust.insert(constant_name(&name.text), &*name.text).into_iter(), constant_name)?;
            let op = self.new_op(&name.text);
            let operation = &mut self.set.operations[op.index()];
            (operation.role, operation.at, operation.is_total) = (role, name.at, true);
        }
        Ok(())
    }

    fn table_named(&self, name: &Ident) -> Result<Op> {
        let is_it = |op: &Op| {
            let operation = &self.set.operations[op.index()];
            *operation.name == *name.text && matches!(operation.role, Role::Table { .. })
        };
        self.set
            .all_ops()
            .find(is_it)
            .ok_or_else(|| name.at.problem("a table, a `text` or a `const` can't stand in a block"))
    }

    pub(super) fn add_constant(&mut self, definition: &'a Definition) -> Result<()> {
        let (op, at) = (self.table_named(&definition.name)?, definition.name.at);
        let value = self.name(&definition.name.text, &[], at)?;
        let kind = if let Val::Static(_, kind) = value { kind } else { Kind::Text };
        self.set.operations[op.index()].role = Role::Table { inputs: Vec::new(), outputs: vec![(String::new(), kind)] };
        let output = self.output(value, kind, at)?;
        let outputs = Span::append(&mut self.set.outputs, &[output]);
        self.add_rule(at, op, RuleKind::Row, (ExprId::TRUE, ExprId::TRUE), Body::Row(outputs));
        Ok(())
    }

    pub(super) fn add_rows(&mut self, table: &'a Table) -> Result<()> {
        let op = self.table_named(&table.name)?;
        let Role::Table { inputs, outputs } = self.set.operations[op.index()].role.clone() else { return Ok(()) };
        let (mut texts, mut values) = (0.., 0..);
        for (name, kind) in inputs {
            let value = match kind {
                Kind::Text => {
                    Val::Text(vec![Fragment::Hole(Hole::Operands { first: texts.next().unwrap_or(0), count: 1 })])
                }
                _ => Val::Static(self.set.exprs.add(Node::Value(values.next().unwrap_or(0))), kind),
            };
            self.bind(&name.into(), value);
        }
        for (head, rows) in &table.rows {
            let mut add_all = |builder: &mut Self| {
                rows.iter().try_for_each(|row| builder.deeper(row.at, |builder| builder.add_row(op, row, &outputs)))
            };
            match head {
                Some(head) => self.each_row(head, &mut add_all)?,
                None => add_all(self)?,
            }
        }
        Ok(())
    }

    fn add_row(&mut self, op: Op, row: &'a Row, kinds: &[(String, Kind)]) -> Result<()> {
        if row.outputs.len() != kinds.len() {
            return Err(row.at.problem(format!(
                "the table has {} outputs, but this row gives {}",
                kinds.len(),
                row.outputs.len()
            )));
        }
        let Some(conditions) = self.conditions(ExprId::TRUE, &row.conditions, Inputs::VALUES)? else { return Ok(()) };
        let mut outputs = Vec::new();
        for (expr, &(_, kind)) in row.outputs.iter().zip(kinds) {
            let value = self.evaluate(expr, &[])?;
            outputs.push(self.output(value, kind, expr.at)?);
        }
        let outputs = Span::append(&mut self.set.outputs, &outputs);
        let id = self.add_rule(row.at, op, RuleKind::Row, conditions, Body::Row(outputs));
        self.set.infos[id].label = row.label.to_string();
        Ok(())
    }

    fn output(&mut self, value: Val, kind: Kind, at: crate::At) -> Result<Output> {
        if kind != Kind::Text {
            return self.as_kind(&value, kind, at).map(Output::Value);
        }
        let fragments = self.as_text(value, at)?;
        Ok(Output::Text(self.pieces(fragments)))
    }
}
