//! What a product's Rust asks the rules: enumerations, settings and decision tables, as types and methods.
//!
//! A table with several inputs or outputs gets a struct for them, so Rust reaches each by name and never by position.

use super::expressions::{FunctionWriter, Site};
use super::listing::comma_list;
use super::names::{Namespace, constant_name, type_name};
use super::{Generator, Listing};
use crate::build::SPACE;
use crate::bytecode::{Body, Expr, ExprId, MAX_SETTINGS, Output};
use crate::{Kind, Operation, Role};

/// An input or an output of a table.
struct Column<'c> {
    name: &'c str,
    field: String,
    kind: Kind,
}

struct Table<'t> {
    operation: &'t Operation,
    method: String,
    /// The name of its structs in `input` and `output`.
    structure: String,
    inputs: Vec<Column<'t>>,
    outputs: Vec<Column<'t>>,
}

fn columns<'c>(columns: &'c [(String, Kind)], taken: &str) -> Vec<Column<'c>> {
    let mut fields = Namespace::without(taken);
    columns.iter().map(|(name, kind)| Column { name, field: fields.snake_case(name), kind: *kind }).collect()
}

impl Table<'_> {
    fn input(&self, column: &Column) -> String {
        if self.inputs.len() == 1 { "input".into() } else { format!("input.{}", column.field) }
    }

    /// The method's result, from an expression for each output and one for the row.
    fn result(&self, values: &[String], row: &str) -> String {
        if let [only] = values {
            return only.clone();
        }
        let fields = self.outputs.iter().zip(values).map(|(column, value)| format!("{}: {value}", column.field));
        format!("output::{} {{ {}, row: {row} }}", self.structure, comma_list(fields))
    }
}

impl Generator<'_> {
    pub(super) fn decisions(&self, out: &mut Listing) {
        let mut methods = Namespace::default();
        let mut structures = Namespace::default();
        let mut tables = Vec::new();
        for operation in &self.set.operations {
            if let Role::Table { inputs, outputs } = &operation.role {
                tables.push(Table {
                    operation,
                    method: methods.snake_case(&operation.name),
                    structure: structures.camel_case(&operation.name),
                    inputs: columns(inputs, ""),
                    outputs: columns(outputs, "row"),
                });
            }
        }
        self.enumerations(out);
        self.settings(out);
        self.structures(&tables, out);
        out.line(
            "/// Some rules, with a value for each setting. It has a method for each `table`, `text` and `const`.",
        );
        out.line("#[derive(Clone, Copy)]");
        out.open("pub struct Target<'r> {");
        out.line("pub rules: &'r Rules<'r>,");
        out.line("pub settings: Settings,");
        out.close("}");
        out.line("");
        out.open("impl<'r> Target<'r> {");
        tables.iter().enumerate().for_each(|(number, table)| self.method(number, table, out));
        out.close("}");
        out.line("");
        self.interface(&tables, out);
    }

    fn enumerations(&self, out: &mut Listing) {
        out.open("pub mod enums {");
        for (enumeration, members) in self.set.enumerations.iter().zip(&self.names.members) {
            out.line("#[derive(Clone, Copy, PartialEq, Eq, Debug)]");
            out.line(format!("pub enum {} {{ {} }}", type_name(&enumeration.name), comma_list(members)));
        }
        out.close("}");
        out.line("");
        out.open("mod is {");
        for numbers in &self.names.member_numbers {
            numbers.iter().enumerate().for_each(|(n, name)| out.line(format!("pub const {name}: i64 = {n};")));
        }
        out.close("}");
        out.line("");
        out.line("/// Each address space's number in the IR.");
        out.open("pub mod space {");
        for (name, number) in self.set.enumerations[SPACE].members.iter().zip(&self.set.spaces) {
            out.line(format!("pub const {}: u32 = {number};", constant_name(name)));
        }
        out.close("}");
        out.line("");
    }

    fn enum_path(&self, enumeration: usize) -> String {
        format!("enums::{}", type_name(&self.set.enumerations[enumeration].name))
    }

    /// The member of an enumeration whose number is the `i64` that `number` computes.
    fn member_numbered(&self, enumeration: usize, number: &str) -> String {
        let path = self.enum_path(enumeration);
        let members = self.names.members[enumeration].iter().map(|member| format!("{path}::{member}"));
        format!("[{}][to_index({number})]", comma_list(members))
    }

    fn settings(&self, out: &mut Listing) {
        let fields = || self.set.settings.iter().zip(&self.names.settings);
        out.line("/// Each `setting`. The default has the lowest value of each.");
        out.line("#[derive(Clone, Copy, PartialEq, Eq, Debug)]");
        out.open("pub struct Settings {");
        for (setting, field) in fields() {
            let ty =
                if let Kind::Enum(n) = setting.kind { self.enum_path(n) } else { self.rust_type(setting.kind, "") };
            out.line(format!("pub {field}: {ty},"));
        }
        out.close("}");
        out.line("");
        let lowest = fields().map(|(setting, field)| match setting.kind {
            Kind::Bool => format!("{field}: false"),
            Kind::Enum(n) => {
                format!("{field}: {}::{}", self.enum_path(n), self.names.members[n].first().map_or("", |m| m))
            }
            _ => format!("{field}: {}", setting.range.start()),
        });
        out.open("impl Default for Settings {");
        out.line(format!("fn default() -> Self {{ Settings {{ {} }} }}", comma_list(lowest)));
        out.close("}");
        out.line("");
        let values = fields().map(|(_, field)| format!("self.{field} as i64"));
        let values = values.chain(std::iter::repeat("0".into())).take(MAX_SETTINGS);
        out.open("impl Settings {");
        out.line("/// The settings as the legalizer takes them.");
        out.line(format!("pub fn values(&self) -> SettingValues {{ [{}] }}", comma_list(values)));
        out.close("}");
        out.line("");
        out.open("mod setting {");
        for (n, field) in self.names.settings.iter().enumerate() {
            out.line(format!("pub const {}: usize = {n};", field.to_uppercase()));
        }
        out.close("}");
        out.line("");
    }

    /// The type of a column. Text has the type `text`, and a space is its number in the IR.
    fn rust_type(&self, kind: Kind, text: &str) -> String {
        match kind {
            Kind::Int => "i64".into(),
            Kind::Bool => "bool".into(),
            Kind::Type => "::lowerdeck_runtime::tables::Ty".into(),
            Kind::Text => text.into(),
            Kind::Enum(SPACE) => "u32".into(),
            Kind::Enum(n) => self.enum_path(n),
        }
    }

    fn structures(&self, tables: &[Table], out: &mut Listing) {
        out.line("/// The inputs of each table that has several.");
        out.open("pub mod input {");
        out.line("use super::enums;");
        for table in tables.iter().filter(|table| table.inputs.len() > 1) {
            let has_text = table.inputs.iter().any(|column| column.kind == Kind::Text);
            out.line("#[derive(Clone, Copy)]");
            out.open(format!("pub struct {}{} {{", table.structure, if has_text { "<'t>" } else { "" }));
            for column in &table.inputs {
                out.line(format!("pub {}: {},", column.field, self.rust_type(column.kind, "&'t [u8]")));
            }
            out.close("}");
        }
        out.close("}");
        out.line("");
        out.line("/// The outputs of each table that has several, and the row that gave them.");
        out.open("pub mod output {");
        out.line("use super::enums;");
        for table in tables.iter().filter(|table| table.outputs.len() > 1) {
            out.open(format!("pub struct {}<'r> {{", table.structure));
            for column in &table.outputs {
                let ty = self.rust_type(column.kind, "::lowerdeck_runtime::tables::Text");
                out.line(format!("pub {}: {ty},", column.field));
            }
            out.line("pub row: ::lowerdeck_runtime::interface::RowName<'r>,");
            out.close("}");
        }
        out.close("}");
        out.line("");
    }

    fn method(&self, number: usize, table: &Table, out: &mut Listing) {
        let parameter = match &table.inputs[..] {
            [] => String::new(),
            [only] => format!(", input: {}", self.rust_type(only.kind, "&[u8]")),
            _ => format!(", input: input::{}", table.structure),
        };
        let result = match &table.outputs[..] {
            [only] => self.rust_type(only.kind, "Text"),
            _ => format!("output::{}<'r>", table.structure),
        };
        out.line(self.place(table.operation.at));
        out.open(format!("pub fn {}(&self{parameter}) -> {result} {{", table.method));
        self.ask_loaded_table(number, table, out);

        let (texts, others): (Vec<_>, Vec<_>) = table.inputs.iter().partition(|column| column.kind == Kind::Text);
        let as_number = |column: &Column| match column.kind {
            Kind::Enum(SPACE) => (format!("space_index({})", table.input(column)), column.kind),
            kind => (table.input(column), kind),
        };
        let numbers = others.into_iter().map(as_number).collect();
        let texts = texts.into_iter().map(|column| table.input(column)).collect();
        let mut writer = FunctionWriter::new(self, Site::Table { numbers, texts }, out);
        let has_default_row = table.operation.rules.iter().any(|&rule| !writer.row(table, rule));
        if !has_default_row {
            out.line("unreachable!(\"the rule compiler has found the table total\")");
        }
        out.close("}");
        out.line("");
    }

    fn ask_loaded_table(&self, number: usize, table: &Table, out: &mut Listing) {
        let (texts, others): (Vec<_>, Vec<_>) = table.inputs.iter().partition(|column| column.kind == Kind::Text);
        let texts = comma_list(texts.into_iter().map(|column| table.input(column)));
        let numbers = comma_list(others.into_iter().map(|column| {
            format!("{}{} as i64", table.input(column), if column.kind == Kind::Type { ".0" } else { "" })
        }));
        let mut values = Vec::new();
        for (n, column) in table.outputs.iter().enumerate() {
            let texts_before = table.outputs[..n].iter().filter(|column| column.kind == Kind::Text).count();
            let number = format!("answer.numbers[{}]", n - texts_before);
            values.push(match column.kind {
                Kind::Int => number,
                Kind::Bool => format!("{number} != 0"),
                Kind::Type => format!("to_type({number})"),
                Kind::Text => format!("answer.texts[{texts_before}].clone()"),
                Kind::Enum(SPACE) => format!("{number} as u32"),
                Kind::Enum(n) => self.member_numbered(n, &number),
            });
        }
        let ask = format!("loaded.ask({number}, &self.settings.values(), &[{numbers}], &[{texts}])");
        out.open(format!("if let Some(answer) = self.rules.loaded.and_then(|loaded| {ask}) {{"));
        out.line(format!("return {};", table.result(&values, "answer.row")));
        out.close("}");
    }

    fn interface(&self, tables: &[Table], out: &mut Listing) {
        let column = |name: &str, kind: Kind, is_setting: bool| {
            let ty = match kind {
                Kind::Enum(SPACE) if !is_setting => "Space".into(),
                Kind::Enum(n) => {
                    format!("Enum({:?}, &{:?})", self.set.enumerations[n].name, self.set.enumerations[n].members)
                }
                plain => format!("{plain:?}"),
            };
            format!("Column({name:?}, ColumnType::{ty})")
        };
        let list = |columns: &[Column]| comma_list(columns.iter().map(|each| column(each.name, each.kind, false)));
        let settings = self.set.settings.iter().map(|setting| column(&setting.name, setting.kind, true));
        let spaces: Vec<_> = self.set.enumerations[SPACE].members.iter().zip(&self.set.spaces).collect();
        out.line("/// The names and types above, for binding rules that are loaded later.");
        out.open("pub static INTERFACE: Interface = Interface {");
        out.line(format!("settings: &[{}],", comma_list(settings)));
        out.line(format!("spaces: &{spaces:?},"));
        out.open("tables: &[");
        for Table { operation, inputs, outputs, .. } in tables {
            let columns = format!("inputs: &[{}], outputs: &[{}]", list(inputs), list(outputs));
            out.line(format!("TableSignature {{ name: {:?}, {columns} }},", operation.name));
        }
        out.close("],");
        out.close("};");
        out.line("");
    }
}

impl FunctionWriter<'_> {
    /// Writes a row of a table, and says whether it has a condition.
    fn row(&mut self, table: &Table, rule: u32) -> bool {
        let set = self.generator.set;
        let written = &set.rules[rule as usize];
        let info = &set.infos[rule as usize];
        let Body::Row(outputs) = written.body else { unreachable!("tables have only rows") };
        if table.operation.rules.len() > 1 {
            self.out.line(self.generator.place(info.at));
        }
        let has_condition = self.open_if(&[written.guard, written.when], true);
        let mut values = Vec::new();
        self.block(|writer| {
            for (n, (output, column)) in set.outputs[outputs.range()].iter().zip(&table.outputs).enumerate() {
                values.push(match *output {
                    Output::Value(id) => writer.output(id, column.kind),
                    Output::Text(pieces) => {
                        writer.out.line(format!("let mut text{n} = Text::new();"));
                        writer.template(&format!("text{n}"), pieces);
                        format!("text{n}")
                    }
                });
            }
        });
        let row = format!("RowName {{ label: {:?}, line: {} }}", info.label, set.lines[rule as usize].line);
        self.out.line(format!("return {};", table.result(&values, &row)));
        if has_condition {
            self.out.close("}");
        }
        self.forget_uses();
        has_condition
    }

    fn output(&mut self, id: ExprId, kind: Kind) -> String {
        match (kind, self.generator.set.exprs.get(id)) {
            (Kind::Bool, _) => self.condition(id),
            (Kind::Type, _) => self.ty(id),
            (Kind::Enum(SPACE), _) => format!("RULES.tables.spaces[to_index({})]", self.int(id)),
            (Kind::Enum(n), Expr::Int(number)) => {
                format!("{}::{}", self.generator.enum_path(n), self.generator.names.members[n][number as usize])
            }
            (Kind::Enum(n), _) => self.generator.member_numbered(n, &self.int(id)),
            (Kind::Int | Kind::Text, _) => self.int(id),
        }
    }
}
