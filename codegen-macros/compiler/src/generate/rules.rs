//! A function for each rule, and a module for each operation, whose `fold` and `lower` try its rules in order.

use std::collections::BTreeSet;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::expressions::{FunctionWriter, Site};
use super::listing::comma_list;
use super::names::Namespace;
use super::{Generator, Listing};
use crate::bytecode::{Body, Expr, ExprId, Match, Op, Span, Step, TemplateInfo, WRITER_OPS};
use crate::exprs::Inputs;
use crate::inspect::{all_steps, step_expressions};
use crate::rule_set::TYPE_RULES;
use crate::{Role, RuleKind};

const SIGNATURE: &str = "(l: &mut Legalizer, key: &Key, args: &[Value]) -> Option<Value>";

/// The names that a rule's function needs for itself. An operand can have none of them.
const OWN_NAMES: &str = "l key args text bundle array bits lanes trailing_zeros count_ones attribute \
    to_type to_access mask ilog2 int_type vector_type with_element div rem shl shr \
    min max udiv_magic udiv_shift udiv_overflows sdiv_magic sdiv_shift";

/// The functions that the data refers to, by their numbers there.
#[derive(Default)]
pub struct Functions {
    pub folds: FxHashMap<Op, u32>,
    pub lowerings: FxHashMap<Op, u32>,
    /// Those of the rules in rows.
    pub bodies: FxHashMap<u32, u32>,
}

impl Generator<'_> {
    /// Whether the operation's total rules stay data.
    pub(super) fn has_rows(&self, op: Op) -> bool {
        self.set.operations[op.index()].role == Role::Intrinsic || WRITER_OPS.contains(&op)
    }

    pub(super) fn rules(&self, out: &mut Listing) -> Functions {
        let mut functions = Functions::default();
        let mut folds = Vec::new();
        let mut lowerings = Vec::new();
        out.open("mod ops {");
        for op in self.set.all_ops().filter(|&op| op != TYPE_RULES) {
            let operation = &self.set.operations[op.index()];
            let is_code = |rule: &u32| match self.set.rules[*rule as usize].body {
                Body::Select(_) | Body::Reject(_) => !self.has_rows(op),
                Body::Row(_) => false,
                _ => true,
            };
            let rules: Vec<_> = operation.rules.iter().copied().filter(is_code).collect();
            if rules.is_empty() && operation.folds.is_empty() {
                continue;
            }
            let module = &self.names.ops[op.index()];
            let mut names = Namespace::default();
            out.open(format!("pub(super) mod {module} {{"));
            out.line("use super::super::*;");
            if !operation.folds.is_empty() {
                functions.folds.insert(op, folds.len() as u32);
                folds.push(format!("ops::{module}::fold"));
                self.first_of("fold", &operation.folds, &mut names, out);
            }
            if self.has_rows(op) {
                for rule in rules {
                    let name = self.function_name(rule, &mut names);
                    self.function(rule, &name, true, out);
                    functions.bodies.insert(rule, lowerings.len() as u32);
                    lowerings.push(format!("ops::{module}::{name}"));
                }
            } else if !rules.is_empty() {
                functions.lowerings.insert(op, lowerings.len() as u32);
                lowerings.push(format!("ops::{module}::lower"));
                self.first_of("lower", &rules, &mut names, out);
            }
            out.close("}");
            out.line("");
        }
        out.close("}");
        for (name, paths) in [("FOLDS", folds), ("LOWERINGS", lowerings)] {
            out.open(format!("static {name}: [Lowering; {}] = [", paths.len()));
            paths.iter().for_each(|path| out.line(format!("{path},")));
            out.close("];");
        }
        self.op_constants(out);
        functions
    }

    /// Names each operation that the functions mention.
    fn op_constants(&self, out: &mut Listing) {
        let mut ops = BTreeSet::new();
        for rule in &self.set.rules {
            if let Body::Defer(op) | Body::Call(op) = rule.body {
                ops.insert(op.0);
            }
        }
        for step in &self.set.steps {
            if let Step::Emit { op, .. } = step {
                ops.insert(op.0);
            }
        }
        for test in &self.set.matches.items {
            if let Match::Op { op, .. } = test {
                ops.insert(op.0);
            }
        }
        out.open("mod op {");
        out.line("use super::Op;");
        ops.into_iter().for_each(|n| out.line(format!("pub const {}: Op = Op({n});", self.names.op_constant(Op(n)))));
        out.close("}");
    }

    /// Writes a function that tries the rules in order, and then theirs.
    fn first_of(&self, name: &str, rules: &[u32], names: &mut Namespace, out: &mut Listing) {
        let functions: Vec<_> = rules.iter().map(|&rule| self.function_name(rule, names)).collect();
        out.line("");
        out.open(format!("pub fn {name}{SIGNATURE} {{"));
        if let [others @ .., last] = &functions[..] {
            for function in others {
                out.line(format!("if let result @ Some(_) = {function}(l, key, args) {{ return result; }}"));
            }
            out.line(format!("{last}(l, key, args)"));
        }
        out.close("}");
        rules.iter().zip(&functions).for_each(|(&rule, name)| self.function(rule, name, false, out));
    }

    fn function_name(&self, rule: u32, names: &mut Namespace) -> String {
        let kind = match self.set.infos[rule as usize].kind {
            RuleKind::Fold => "fold",
            RuleKind::Select => "select",
            RuleKind::Promote => "promote",
            RuleKind::Reject => "reject",
            RuleKind::Action => "action",
            _ => "expand",
        };
        let place = self.set.lines[rule as usize];
        let file = Path::new(&self.sources.files[place.file as usize].name).file_stem().unwrap_or_default();
        names.snake_case(&format!("{kind}_{}_{}", file.display(), place.line))
    }

    /// The function of a rule in a row has no conditions, since the row has tested them.
    fn function(&self, rule: u32, name: &str, is_in_row: bool, out: &mut Listing) {
        let info = &self.set.infos[rule as usize];
        let written = &self.set.rules[rule as usize];
        out.line("");
        out.line(self.place(info.at));
        out.open(format!("{}fn {name}{SIGNATURE} {{", if is_in_row { "pub " } else { "" }));
        let mut writer = FunctionWriter::new(self, Site::Rule, out);
        writer.name_locals(rule);
        writer.out.line("let [t0, t1, t2, t3] = key.types;");
        let operands = self.set.ops[info.op.index()].params.len as u16;
        let name_operands = format!("let [{}] = array(args);", writer.local_range(0, operands));
        let tests_operands =
            info.kind == RuleKind::Fold || self.set.exprs.inputs(written.guard).contains(Inputs::VALUES);
        if tests_operands {
            writer.out.line(&name_operands);
            writer.pattern(written.pattern, operands);
        }
        if !is_in_row && writer.open_if(&[written.guard, written.when], false) {
            writer.out.line("return None;");
            writer.out.close("}");
        }
        let reads_operands = match written.body {
            Body::Select(template) => template.info.reads_operands,
            body => matches!(body, Body::Expand { .. } | Body::Reject(_)),
        };
        if !tests_operands && reads_operands && operands > 0 {
            writer.out.line(&name_operands);
        }
        writer.body(rule);
        out.close("}");
    }
}

pub fn template_info(info: &TemplateInfo) -> String {
    let TemplateInfo { addresses, absorbed, registers_only, reads_operands } = *info;
    let fields = [
        (addresses != 0, format!("addresses: {addresses:#b}, ")),
        (absorbed != 0, format!("absorbed: {absorbed:#b}, ")),
        (registers_only, "registers_only: true, ".into()),
        (reads_operands, "reads_operands: true, ".into()),
    ];
    let fields: String = fields.into_iter().filter(|field| field.0).map(|field| field.1).collect();
    if fields.is_empty() { "PLAIN".into() } else { format!("TemplateInfo {{ {fields}..PLAIN }}") }
}

impl FunctionWriter<'_> {
    /// Operands keep the names that the rule gives them, where Rust allows.
    fn name_locals(&mut self, rule: u32) {
        let mut names = Namespace::without(OWN_NAMES);
        for (n, name) in self.generator.set.infos[rule as usize].local_names.iter().enumerate() {
            // The generator's own variables end in a digit.
            let name =
                name.as_deref().filter(|name| !name.trim_end_matches('_').ends_with(|c: char| c.is_ascii_digit()));
            self.locals.push(name.map_or_else(|| format!("v{n}"), |name| names.snake_case(name)));
        }
    }

    fn local_range(&self, first: u16, count: u16) -> String {
        comma_list((first..first + count).map(|n| self.local(n)))
    }

    fn local_list(&self, list: Span) -> String {
        comma_list(self.generator.set.locals.items[list.range()].iter().map(|&n| self.local(n)))
    }

    fn op(&self, op: Op) -> String {
        format!("op::{}", self.generator.names.op_constant(op))
    }

    /// Writes the tests of a fold's pattern. `matched` locals are there already.
    fn pattern(&mut self, pattern: Span, mut matched: u16) {
        let set = self.generator.set;
        for &test in &set.matches.items[pattern.range()] {
            let line = match test {
                Match::Op { local, op } => {
                    let count = set.ops[op.index()].params.len as u16;
                    let inner = self.local_range(matched, count);
                    matched += count;
                    format!("let [{inner}] = array(l.operands_of({}, {})?);", self.local(local), self.op(op))
                }
                Match::Constant { local } => format!("if !l.is_immediate({}) {{ return None; }}", self.local(local)),
                Match::Same { local, other } => {
                    format!("if {} != {} {{ return None; }}", self.local(local), self.local(other))
                }
                Match::Bind { local, variable } => format!("let t{variable} = l.ty({});", self.local(local)),
                Match::Swap { local } => {
                    format!("let ({0}, {1}) = ({1}, {0});", self.local(local), self.local(local + 1))
                }
            };
            self.out.line(line);
        }
    }

    fn body(&mut self, rule: u32) {
        let set = self.generator.set;
        let written = &set.rules[rule as usize];
        if !matches!(written.body, Body::Select(_) | Body::Reject(_)) {
            self.out.line(format!("l.fire({rule});"));
        }
        let result = match written.body {
            Body::Select(template) => {
                let tests = &set.matches.items[written.pattern.range()];
                if tests.iter().any(|test| matches!(test, Match::Bind { .. })) {
                    self.out.line("let key = &Key { types: [t0, t1, t2, t3], ..*key };");
                }
                let count = set.infos[rule as usize].local_types.len() as u16;
                let is_args = tests.iter().all(|test| !matches!(test, Match::Op { .. } | Match::Swap { .. }));
                let locals = if is_args { "args".into() } else { format!("&[{}]", self.local_range(0, count)) };
                let absorbed = template.info.absorbed & !u64::MAX.unbounded_shl(count.into());
                let info = template_info(&TemplateInfo { absorbed, ..template.info });
                self.out.open(format!("Some(l.select({rule}, key, args, {locals}, &{info}, &|l, text| {{"));
                self.template("text", template.pieces);
                return self.out.close("}))");
            }
            Body::Reject(message) => {
                self.out.line("let mut text = Text::new();");
                self.template("text", message);
                "l.reject(key, args, &text)".into()
            }
            Body::Expand { program, .. } => {
                all_steps(&set.bytecode(), program).flat_map(step_expressions).for_each(|id| self.count_use(id));
                match self.program(program) {
                    Span { len: 0, .. } => "Value::NONE".into(),
                    results @ Span { len: 1, .. } => self.local_list(results),
                    results => format!("l.bundle(&[{}])", self.local_list(results)),
                }
            }
            Body::Split => "l.split(key, args)".into(),
            Body::Defer(op) => format!("l.emit(&Key {{ op: {}, ..*key }}, args)", self.op(op)),
            Body::Call(routine) => format!("l.call_routine({}, args)", self.op(routine)),
            _ => unreachable!("operations have no other bodies"),
        };
        self.out.line(format!("Some({result})"));
    }

    /// Writes a program's steps, and gives the list of its results.
    fn program(&mut self, program: u32) -> Span {
        let set = self.generator.set;
        let program = set.programs[program as usize];
        set.steps[program.steps.range()].iter().for_each(|&step| self.step(step));
        program.results
    }

    fn step(&mut self, step: Step) {
        let programs = &self.generator.set.programs;
        match step {
            Step::Constant { to, ty, value } => {
                let line = format!("let v{to} = l.constant({}, {});", self.ty(ty), self.int(value));
                self.out.line(line);
            }
            Step::Float { to, ty, bits } => {
                let value = f64::from_bits(bits);
                let literal =
                    if value.is_finite() { format!("{value:?}") } else { format!("f64::from_bits({bits:#x})") };
                let line = format!("let v{to} = l.float({}, {literal});", self.ty(ty));
                self.out.line(line);
            }
            Step::Emit { to, op, types, access, keeps_flags, args } => {
                let call = self.call(op, &types, access, keeps_flags, args);
                match self.generator.set.ops[op.index()].results.len as u16 {
                    0 => self.out.line(format!("{call};")),
                    1 => self.out.line(format!("let v{to} = {call};")),
                    count => {
                        self.out.line(format!("let bundle = {call};"));
                        self.out.line(format!("let [{}] = array(&l.results(bundle));", self.local_range(to, count)));
                    }
                }
            }
            Step::When { to, condition, then, otherwise } => {
                let count = programs[then as usize].results.len as u16;
                let group = |list: String| if count == 1 { list } else { format!("({list})") };
                let condition = self.condition(condition);
                self.out.open(format!("let {} = if {condition} {{", group(self.local_range(to, count))));
                self.arm(then, group);
                self.out.reopen("} else {");
                self.arm(otherwise, group);
                self.out.close("};");
            }
            Step::If { to, condition, then, otherwise } => {
                let results = self.local_range(to, programs[then as usize].results.len as u16);
                let group = |list: String| format!("Values::from_slice(&[{list}])");
                self.out.open(format!("let [{results}] = array(&l.if_else({}, &|l| {{", self.local(condition)));
                self.arm(then, group);
                self.out.reopen("}, &|l| {");
                self.arm(otherwise, group);
                self.out.close("}));");
            }
            Step::Loop { to, initial, body } => {
                self.out.line(format!("let loop{to} = l.begin_loop(&[{}]);", self.local_list(initial)));
                self.out
                    .line(format!("let [{}] = array(&loop{to}.carried);", self.local_range(to, initial.len as u16)));
                let Span { start, len } = self.program(body);
                let is_done = self.local_list(Span { start, len: 1 });
                let next = self.local_list(Span { start: start + 1, len: len - 1 });
                self.out.line(format!("l.end_loop(loop{to}, {is_done}, &[{next}]);"));
            }
        }
    }

    fn arm(&mut self, program: u32, group: impl Fn(String) -> String) {
        self.block(|writer| {
            let results = writer.program(program);
            writer.out.line(group(writer.local_list(results)));
        });
    }

    fn call(&mut self, op: Op, types: &[ExprId], access: ExprId, keeps_flags: bool, args: Span) -> String {
        let set = self.generator.set;
        let types = comma_list(types[..set.operations[op.index()].variables.len()].iter().map(|&ty| self.ty(ty)));
        let access = match set.exprs.get(access) {
            Expr::Int(0) => String::new(),
            Expr::Access => ".with_access(key.access)".into(),
            _ => format!(".with_access(to_access({}))", self.int(access)),
        };
        let flags = if keeps_flags { ".with_flags(key.flags)" } else { "" };
        let op = self.op(op);
        let args = self.local_list(args);
        if access.is_empty() && flags.is_empty() {
            format!("l.op({op}, [{types}], [{args}])")
        } else {
            format!("l.emit(&Key::new({op}, &[{types}]){access}{flags}, &[{args}])")
        }
    }
}
