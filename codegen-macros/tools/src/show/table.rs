//! The action for each operation and type, as text and as a page.

use std::collections::BTreeSet;
use std::fmt::Write;

use lowerdeck_ir::{Op, Ty};
use lowerdeck_rule_compiler::bytecode::{Body, Key, Repr, common_types};
use lowerdeck_rule_compiler::{Role, RuleKind};

use super::View;

const PAGE: &str = include_str!("table.html");
const ACTIONS: [&str; 6] = ["Legal", "Promote", "Expand", "Split", "Call", "Reject"];
const WIDTHS: [u32; 10] = [1, 2, 4, 8, 16, 24, 32, 64, 128, 256];

struct Cell {
    key: Key,
    action: &'static str,
    /// The rule that wins, and the recipe or the routine that it leads to.
    rules: Vec<u32>,
}

/// As in `f32` and `v4i8`.
fn short(ty: Ty) -> String {
    match ty {
        _ if ty.is_vector() => format!("v{}{}", ty.lanes(), short(ty.element())),
        Ty::BF16 => "bf16".into(),
        _ => format!("{}{}", if ty.is_int() { 'i' } else { 'f' }, ty.bits()),
    }
}

/// A brace is escaped too, so that no text can pass for one of the page's own gaps.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;").replace('{', "&#123;")
}

impl View<'_> {
    /// Some integers and a split vector, the floats, and every type that has a register.
    fn columns(&self) -> Vec<Ty> {
        let in_register =
            common_types().filter(|&ty| ty.bits() > 0 && matches!(self.tables.repr(ty), Repr::Register { .. }));
        let usual = WIDTHS.map(Ty::int).into_iter().chain(Ty::FLOATS).chain([Ty::vector(4, Ty::F32)]);
        let mut types: Vec<_> = usual.chain(in_register).collect();
        types.retain(|ty| !matches!(self.tables.repr(ty.element()), Repr::Refused(_)));
        types.sort_by_key(|ty| (ty.is_vector(), ty.element().is_float(), ty.element().bits(), ty.0));
        types.dedup();
        types
    }

    /// A row for each operation that input can ask for, and that has a type.
    fn rows(&self, columns: &[Ty]) -> Vec<(&str, Vec<Option<Cell>>)> {
        let operations = self.set.all_ops().zip(&self.set.operations);
        let shown = operations.filter(|(_, it)| it.role == Role::Declared && it.is_total && !it.variables.is_empty());
        let mut rows: Vec<_> = shown.map(|(op, it)| (it.at, op, &*it.name)).collect();
        rows.sort_unstable();
        rows.into_iter().map(|(_, op, name)| (name, columns.iter().map(|&ty| self.cell(op, ty)).collect())).collect()
    }

    fn cell(&self, op: Op, ty: Ty) -> Option<Cell> {
        let key = self.complete(op, &[ty])?;
        let rule = self.target().rule_for(&key, &())?;
        let (action, next) = match self.tables.rules[rule as usize].body {
            _ if self.set.infos[rule as usize].kind == RuleKind::Promote => ("Promote", None),
            Body::Select(_) => ("Legal", None),
            Body::Split => ("Split", None),
            Body::Reject(_) => ("Reject", None),
            Body::Call(op) => ("Call", Some(op)),
            Body::Defer(op) => ("Expand", Some(op)),
            _ => ("Expand", None),
        };
        let next = next.and_then(|op| self.target().rule_for(&Key::new(op, &key.types).with_access(key.access), &()));
        Some(Cell { key, action, rules: [rule].into_iter().chain(next).collect() })
    }

    fn actions_among(rows: &[(&str, Vec<Option<Cell>>)]) -> impl Iterator<Item = &'static str> {
        let is_used =
            |action: &&str| rows.iter().flat_map(|row| row.1.iter().flatten()).any(|cell| cell.action == *action);
        ACTIONS.into_iter().filter(is_used)
    }

    pub fn table(&self) -> String {
        let columns = self.columns();
        let (rows, names) = (self.rows(&columns), columns.iter().map(|&ty| short(ty)).collect::<Vec<_>>());
        let margin = rows.iter().map(|row| row.0.len()).max().unwrap_or(0);
        let legend: Vec<_> = Self::actions_among(&rows).map(|action| format!("{} {action}", &action[..1])).collect();
        let mut text = format!("{}{}, . no such case\n", self.heading(), legend.join(", "));
        let _ = writeln!(text, "{:margin$} {}", "", names.join(" "));
        for (name, cells) in rows {
            let letters = cells.iter().map(|cell| cell.as_ref().map_or(".", |cell| &cell.action[..1]));
            let padded: String =
                letters.zip(&names).map(|(letter, name)| format!(" {letter:^0$}", name.len())).collect();
            let _ = writeln!(text, "{name:margin$}{}", padded.trim_end());
        }
        text
    }

    /// One page that needs no other file.
    pub fn table_html(&self) -> String {
        let columns = self.columns();
        let (rows, mut rules) = (self.rows(&columns), BTreeSet::<u32>::new());
        let heads: String = columns.iter().map(|&ty| format!("<th>{}", short(ty))).collect();
        let mut body = String::new();
        for (name, cells) in &rows {
            let _ = write!(body, "\n<tr><th>{}", escaped(name));
            for cell in cells {
                body += "<td>";
                let Some(Cell { key, action, rules: own }) = cell else { continue };
                let code = match self.tables.rules[own[0] as usize].body {
                    Body::Select(template) => self.instruction(&template, key, &[]),
                    _ => String::new(),
                };
                let (case, code) = (escaped(&self.tables.describe(key)), escaped(&code));
                let (letter, numbers) = (&action[..1], own.iter().map(u32::to_string).collect::<Vec<_>>().join(" "));
                let _ = write!(
                    body,
                    r#"<button class="{action}" title="{case}" data-rules="{numbers}" data-code="{code}">{letter}</button>"#
                );
                rules.extend(own);
            }
        }
        let source = |&rule: &u32| {
            let (place, text) = (escaped(&self.place(rule)), escaped(&self.source(rule).join("\n")));
            format!("<template id=\"rule{rule}\"><h3>{place}</h3><pre>{text}</pre></template>\n")
        };
        let filter = |action| {
            format!(r#"<label class="{action}"><input type="checkbox" value="{action}" checked>{action}</label>"#)
        };
        PAGE.replace("{settings}", &self.settings_text())
            .replace("{filters}", &Self::actions_among(&rows).map(filter).collect::<String>())
            .replace("{table}", &format!("<thead><tr><th>{heads}<tbody>{body}"))
            .replace("{sources}", &rules.iter().map(source).collect::<String>())
    }
}
