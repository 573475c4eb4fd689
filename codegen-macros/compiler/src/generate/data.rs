//! The tables, as Rust literals. Each expression that they refer to becomes a function, and so do the `type` rules.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::expressions::{FunctionWriter, Site};
use super::rules::{Functions, template_info};
use super::{Generator, Listing};
use crate::bytecode::{Body, Dispatch, ExprId, Hole, Immediate, OpInfo, Piece, Repr, Row, RowBody, Slot, Span};
use crate::rule_set::{Pool, TYPE_RULES};

/// The text is cut into literals of about this many bytes.
const TEXT_PER_LINE: usize = 100;

/// Numbers items in the order in which they are first met.
struct Numbering<T> {
    items: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    fn new() -> Self {
        Numbering { items: Vec::new(), numbers: FxHashMap::default() }
    }

    fn number(&mut self, item: T) -> u32 {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() as u32 - 1
        })
    }
}

/// The rule set's data, with only the expressions and templates that no function has taken over.
struct DataWriter<'d> {
    generator: &'d Generator<'d>,
    functions: &'d Functions,
    exprs: Numbering<ExprId>,
    pieces: Pool<Piece>,
    rows: Vec<String>,
    /// Literals that many items share, each with its type. A named constant takes rustc less time than its copies.
    constants: Numbering<(&'static str, String)>,
}

impl Generator<'_> {
    pub(super) fn data(&self, functions: &Functions, out: &mut Listing) {
        let set = self.set;
        let mut data = DataWriter {
            generator: self,
            functions,
            exprs: Numbering::new(),
            pieces: Pool::default(),
            rows: Vec::new(),
            constants: Numbering::new(),
        };
        for id in [ExprId::FALSE, ExprId::TRUE] {
            data.expr(id);
        }
        data.type_rules(out);

        let mut arrays: Vec<(&str, &str, Vec<String>)> = Vec::new();
        arrays.push(("ops", "OpInfo", set.all_ops().map(|op| data.op(op)).collect()));
        arrays.push(("slots", "Slot", set.slots.items.iter().map(|slot| data.slot(slot)).collect()));
        arrays.push(("layouts", "ExprId", set.layouts.iter().map(|&id| format!("{:?}", data.expr(id))).collect()));
        arrays.push(("all_reprs", "Repr", set.reprs.iter().map(|&repr| data.repr(repr)).collect()));
        arrays.push((
            "conditions",
            "ExprId",
            set.conditions.iter().map(|&id| format!("{:?}", data.expr(id))).collect(),
        ));
        arrays.push(("rows", "Row", std::mem::take(&mut data.rows)));
        arrays.push((
            "pieces",
            "Piece",
            std::mem::take(&mut data.pieces.items).iter().map(|p| data.piece(p)).collect(),
        ));
        let entry = |(name, op): &(Span, crate::bytecode::Op)| format!("({}, Op({}))", span(*name), op.0);
        arrays.push(("catalogue", "(Span, Op)", set.catalogue.iter().map(entry).collect()));
        arrays.push(("lines", "SourceLine", set.lines.iter().map(|line| format!("{line:?}")).collect()));
        let class = |class: &crate::bytecode::Class| {
            let (prefix, declared_as) = (span(class.prefix), span(class.declared_as));
            format!("Class {{ prefix: {prefix}, declared_as: {declared_as}, bits: {} }}", class.bits)
        };
        arrays.push(("classes", "Class", set.classes.iter().map(class).collect()));
        arrays.push(("register_types", "Ty", set.register_types.iter().map(|&ty| self.ty(ty)).collect()));
        arrays.push(("spaces", "u32", set.spaces.iter().map(u32::to_string).collect()));
        data.expressions(out);

        out.line("pub use data::RULES;");
        out.open("mod data {");
        out.line("use super::*;");
        out.line("");
        out.line("/// The legalizer and the selector.");
        out.open("pub static RULES: Rules<'static> = Rules {");
        out.open("tables: Tables {");
        out.line("text: TEXT,");
        arrays.iter().for_each(|(field, ..)| out.line(format!("{field}: &{},", field.to_uppercase())));
        out.line("layout: 0,");
        out.line(format!("reprs: ALL_REPRS.split_at({}).0,", set.bytecode().reprs.len()));
        out.line("expressions: &Generated,");
        out.close("},");
        out.line("code: &Generated,");
        out.line("loaded: None,");
        out.close("};");
        out.line("");
        for (n, (ty, literal)) in data.constants.items.iter().enumerate() {
            out.line(format!("const C{n}: {ty} = {literal};"));
        }
        for (field, ty, items) in arrays {
            out.open(format!("static {}: [{ty}; {}] = [", field.to_uppercase(), items.len()));
            items.iter().for_each(|item| out.line(format!("{item},")));
            out.close("];");
        }
        out.open("const TEXT: &str = concat!(");
        let mut rest = &set.text[..];
        while !rest.is_empty() {
            let (line, after) = rest.split_at(rest.ceil_char_boundary(TEXT_PER_LINE));
            out.line(format!("{line:?},"));
            rest = after;
        }
        out.close(");");
        out.close("}");
    }
}

fn span(span: Span) -> String {
    if span.len == 0 { "Span::EMPTY".into() } else { format!("Span {{ start: {}, len: {} }}", span.start, span.len) }
}

impl DataWriter<'_> {
    fn expr(&mut self, id: ExprId) -> ExprId {
        ExprId(self.exprs.number(id))
    }

    fn constant(&mut self, ty: &'static str, literal: String) -> String {
        format!("C{}", self.constants.number((ty, literal)))
    }

    fn template(&mut self, pieces: Span) -> String {
        let mut pieces = self.generator.set.pieces.items[pieces.range()].to_vec();
        for piece in &mut pieces {
            if let Hole::Number(id) | Hole::TypeName(id) | Hole::Unless { condition: id, .. } = &mut piece.hole {
                *id = self.expr(*id);
            }
        }
        span(self.pieces.add(pieces))
    }

    fn piece(&mut self, piece: &Piece) -> String {
        self.constant("Piece", format!("Piece {{ text: {}, hole: Hole::{:?} }}", span(piece.text), piece.hole))
    }

    fn slot(&mut self, slot: &Slot) -> String {
        let literal = format!("Slot {{ ty: {:?}, kind: SlotKind::{:?} }}", self.expr(slot.ty), slot.kind);
        self.constant("Slot", literal)
    }

    fn op(&mut self, op: crate::bytecode::Op) -> String {
        let tables = self.generator.set.bytecode().tables;
        let OpInfo {
            name,
            params,
            results,
            variables,
            valid,
            effect,
            convergent,
            range,
            lanewise,
            commutative,
            any_space,
            always_folds,
            ..
        } = *tables.op(op);
        let rules = match self.functions.lowerings.get(&op) {
            Some(&function) => format!("{:?}", Dispatch::Function(function)),
            None => {
                let rows: Vec<_> = tables.rows_of(op).iter().map(|row| self.row(row)).collect();
                let place = Span { start: self.rows.len() as u32, len: rows.len() as u32 };
                self.rows.extend(rows);
                format!("Rows({})", span(place))
            }
        };
        let signature = format!(
            "OpInfo {{ name: Span::EMPTY, params: {}, results: {}, variables: [{}], valid: {:?}, \
             effect: Effect::{effect:?}, convergent: {convergent}, lanewise: {lanewise}, commutative: {commutative}, \
             any_space: {any_space}, always_folds: {always_folds}, range: {range:?}, \
             folds: {:?}, rules: Dispatch::Function(0) }}",
            span(params),
            span(results),
            variables.map(|variable| format!("Variable::{variable:?}")).join(", "),
            self.expr(valid),
            self.functions.folds.get(&op),
        );
        let signature = self.constant("OpInfo", signature);
        let comment = &self.generator.names.ops[op.index()];
        format!("/* {comment} */ OpInfo {{ name: {}, rules: Dispatch::{rules}, ..{signature} }}", span(name))
    }

    fn row(&mut self, row: &Row) -> String {
        let body = match row.body {
            RowBody::Select(template) => {
                let pieces = self.template(template.pieces);
                format!("Select(Template {{ pieces: {pieces}, info: {} }})", template_info(&template.info))
            }
            RowBody::Reject(message) => format!("Reject({})", self.template(message)),
            RowBody::Function(_) => format!("Function({})", self.functions.bodies[&row.rule]),
        };
        let conditions = format!(
            "Row {{ rule: 0, body: RowBody::Function(0), guard: {:?}, target_needs: {}, operand_needs: {} }}",
            self.expr(row.guard),
            span(row.target_needs),
            span(row.operand_needs),
        );
        format!("Row {{ rule: {}, body: RowBody::{body}, ..{} }}", row.rule, self.constant("Row", conditions))
    }

    fn repr(&mut self, repr: Repr) -> String {
        let literal = self.repr_literal(repr);
        self.constant("Repr", literal)
    }

    fn repr_literal(&mut self, repr: Repr) -> String {
        match repr {
            Repr::Register { class, immediate: Immediate::Hex(prefix) } => {
                format!("Repr::Register {{ class: {class}, immediate: Immediate::Hex({}) }}", span(prefix))
            }
            Repr::Register { class, immediate } => {
                format!("Repr::Register {{ class: {class}, immediate: Immediate::{immediate:?} }}")
            }
            Repr::Promoted(holder) => format!("Repr::Promoted({})", self.generator.ty(holder)),
            Repr::Parts(part) => format!("Repr::Parts({})", self.generator.ty(part)),
            Repr::Refused(Some(message)) => format!("Repr::Refused(Some({}))", self.template(message)),
            Repr::Halved | Repr::Refused(None) => format!("Repr::{repr:?}"),
        }
    }

    fn type_rules(&mut self, out: &mut Listing) {
        let set = self.generator.set;
        out.open("fn type_rules(t0: Ty, layout: usize) -> Repr {");
        let mut writer = FunctionWriter::new(self.generator, Site::Rule, out);
        for &rule in &set.operations[TYPE_RULES.index()].rules {
            let written = &set.rules[rule as usize];
            writer.out.line(self.generator.place(set.infos[rule as usize].at));
            let layouts = (0..set.layouts.len()).filter(|&layout| set.type_rules[layout].contains(&rule));
            let layouts: Vec<_> = layouts.map(|layout| layout.to_string()).collect();
            let is_conditional = layouts.len() < set.layouts.len();
            if is_conditional {
                writer.out.open(format!("if [{}].contains(&layout) {{", layouts.join(", ")));
            }
            let has_condition = writer.open_if(&[written.guard], true);
            let repr = match written.body {
                Body::Register { class, immediate } => self.repr_literal(Repr::Register { class, immediate }),
                Body::Promoted(holder) => format!("Repr::Promoted({})", writer.ty(holder)),
                Body::Parts(part) => format!("Repr::Parts({})", writer.ty(part)),
                Body::Reject(message) => self.repr_literal(Repr::Refused(Some(message))),
                _ => self.repr_literal(Repr::Halved),
            };
            writer.out.line(format!("return {repr};"));
            for _ in [has_condition, is_conditional].into_iter().filter(|&is_open| is_open) {
                writer.out.close("}");
            }
        }
        out.line("Repr::Refused(None)");
        out.close("}");
        out.line("");
    }

    fn expressions(&self, out: &mut Listing) {
        out.open(format!("static EXPRESSIONS: [fn(&Env) -> i64; {}] = [", self.exprs.items.len()));
        for (n, &id) in self.exprs.items.iter().enumerate() {
            let value = FunctionWriter::new(self.generator, Site::Data, out).int(id);
            out.line(format!("/* {n} */ |env| {value},"));
        }
        out.close("];");
        out.line("");
    }
}
