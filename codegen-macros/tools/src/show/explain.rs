//! The chain of rules that takes one operation down to instructions.

use std::fmt::Write;

use lowerdeck_ir::Ty;
use lowerdeck_rule_compiler::bytecode::{Body, ExprId, Hole, Key, Step, Template};
use lowerdeck_rule_compiler::{At, Role, RuleInfo, RuleKind};
use rustc_hash::FxHashSet;

use super::View;
use crate::prove::cases::{Case, cases};
use crate::prove::front;

/// A rule's usual case is sought among its first so many.
const CASES_CONSIDERED: usize = 2000;

/// As LLVM or the rules spell it, or as `v4i8`.
fn parse_type(text: &str) -> Option<Ty> {
    let scalar = |text: &str| {
        let floats = ["f16", "bf16", "f32", "f64", "f80", "f128", "ppc_f128"].into_iter().zip(Ty::FLOATS);
        let float = floats.into_iter().find(|&(name, ty)| name == text || ty.to_string() == text).map(|it| it.1);
        float.or_else(|| {
            text.strip_prefix('i')?.parse().ok().filter(|bits| (1..=Ty::MAX_BITS).contains(bits)).map(Ty::int)
        })
    };
    let long = text.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')?.split_once('x'));
    let short = || text.strip_prefix('v').and_then(|rest| rest.split_at_checked(rest.find(char::is_alphabetic)?));
    let Some((lanes, element)) = long.or_else(short) else { return scalar(text) };
    let (lanes, element) = (lanes.trim().parse::<u32>().ok()?, scalar(element.trim())?);
    ((1..=Ty::MAX_LANES).contains(&lanes) && lanes.saturating_mul(element.bits()) <= Ty::MAX_VECTOR_BITS)
        .then(|| Ty::vector(lanes, element))
}

struct Chain<'c> {
    view: &'c View<'c>,
    seen: FxHashSet<(Key, Vec<i64>)>,
    text: String,
}

impl View<'_> {
    /// `types` are the operation's first type variables; the others get usual types.
    pub fn explain(&self, name: &str, types: &[&str]) -> Result<String, String> {
        let parse = |text: &&str| parse_type(text).ok_or_else(|| format!("`{text}` is no type"));
        let types = types.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        // LLVM's own code writes these two short.
        let long = name.to_lowercase().replace("sext_in", "sign_extend_in").replace("zext_in", "zero_extend_in");
        let known = self.set.all_ops().zip(&self.set.operations);
        let known = known.filter(|(op, it)| matches!(it.role, Role::Declared | Role::Intrinsic) && !op.is_built_in());
        let known: Vec<_> = known.map(|(op, operation)| (op, &*operation.name)).collect();
        let called = self.tables.named(name.as_bytes()).iter().map(|entry| entry.1);
        let named: Vec<_> = known.iter().filter(|entry| entry.1 == long).map(|entry| entry.0).chain(called).collect();
        if named.is_empty() {
            return Err(At::default().unknown("operation", name, known.iter().map(|entry| entry.1)).message);
        }
        let key = named.iter().find_map(|&op| self.complete(op, &types)).ok_or_else(|| {
            let at = crate::place(self.sources, self.set.operations[named[0].index()].at);
            format!("`{name}` doesn't take these types; it is declared at {at}")
        })?;
        let mut chain = Chain { view: self, seen: FxHashSet::default(), text: self.heading() };
        chain.operation(key, Vec::new(), 0);
        Ok(chain.text)
    }

    /// Follows a case of the rule whose head holds this offset: on this target if it has one, and else on another.
    pub fn explain_rule_at(&self, file: u16, offset: u32) -> Option<String> {
        let computes =
            |kind| matches!(kind, RuleKind::Expand | RuleKind::Select | RuleKind::Promote | RuleKind::Reject);
        let is_here = |info: &RuleInfo| {
            info.at.file == file && (info.at.start..info.at.end).contains(&offset) && computes(info.kind)
        };
        let rule = self.set.infos.iter().position(is_here)? as u32;
        let wins_here = |case: &Case| self.target().rule_for(&case.key, &()) == Some(rule);
        let cases = cases(self.set, &self.tables, rule).take(CASES_CONSIDERED);
        let case = cases.min_by_key(|case| (!wins_here(case), case.width.abs_diff(u32::BITS)))?;
        let view = View { settings: if wins_here(&case) { self.settings } else { case.settings }, ..*self };
        let mut chain = Chain { view: &view, seen: FxHashSet::default(), text: view.heading() };
        chain.operation(Key { op: front(self.set, case.key.op).0, ..case.key }, Vec::new(), 0);
        Some(chain.text)
    }

    /// With `$d` for results, and `$0` and so on for operands.
    pub(super) fn instruction(&self, template: &Template, key: &Key, values: &[i64]) -> String {
        let mut text = Vec::new();
        self.target().env(key, &values).render(template.pieces, &mut text, |hole, text| {
            let name = match hole {
                Hole::Operands { first, count } => {
                    (first..first + count).map(|n| format!("${n}")).collect::<Vec<_>>().join(", ")
                }
                Hole::Part { operand, part } => format!("${operand}.{part}"),
                Hole::Address { operand } => format!("${operand}"),
                Hole::Results { first, count: 1 } => format!("$d.{first}"),
                _ => "$d".into(),
            };
            text.extend(name.bytes());
        });
        String::from_utf8_lossy(&text).split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

impl Chain<'_> {
    fn line(&mut self, depth: usize, text: &str) {
        let _ = writeln!(self.text, "{}{text}", "    ".repeat(depth));
    }

    /// `values` are those of an intrinsic's constant operands.
    fn operation(&mut self, mut key: Key, values: Vec<i64>, depth: usize) {
        let (view, case) = (self.view, self.view.tables.describe(&key));
        if key.op.is_built_in() {
            return;
        } else if !self.seen.insert((key, values.clone())) {
            return self.line(depth, &format!("{case}, as above"));
        }
        self.line(depth, &case);
        while let Some(rule) = view.target().rule_for(&key, &&values[..]) {
            let source = view.source(rule);
            let more = if source.len() > 1 { " ..." } else { "" };
            let first = source[0].split_whitespace().collect::<Vec<_>>().join(" ");
            self.line(depth, &format!("  {}: {first}{more}", view.place(rule)));
            match view.tables.rules[rule as usize].body {
                Body::Defer(next) | Body::Call(next) => {
                    key.op = next;
                    continue;
                }
                Body::Expand { program, frame } => {
                    let mut locals = values.clone();
                    locals.resize(frame.into(), 0);
                    self.program(program, &key, &mut locals, depth + 1);
                }
                Body::Split => self.operation(view.tables.split_key(&key).0, values, depth + 1),
                Body::Select(template) => {
                    self.line(depth, &format!("  > {}", view.instruction(&template, &key, &values)))
                }
                Body::Reject(why) => {
                    self.line(depth, &format!("  error: {}", view.target().env(&key, &()).message(why)))
                }
                _ => {}
            }
            return;
        }
        self.line(depth, "  error: no rule takes it on this target");
    }

    fn program(&mut self, program: u32, key: &Key, locals: &mut [i64], depth: usize) {
        let (target, tables) = (self.view.target(), &self.view.tables);
        for &step in &tables.steps[tables.programs[program as usize].steps.range()] {
            let eval = |id: ExprId| target.env(key, &&*locals).eval(id);
            match step {
                Step::Constant { to, value, .. } => locals[to as usize] = eval(value),
                Step::Float { .. } => {}
                Step::Emit { op, types, access, keeps_flags, args, .. } => {
                    let inner = target.env(key, &&*locals).emitted(op, types, access, keeps_flags);
                    let is_intrinsic = self.view.set.operations[op.index()].role == Role::Intrinsic;
                    let args = tables.locals[args.range()].iter().filter(|_| is_intrinsic);
                    self.operation(inner, args.map(|&local| locals[local as usize]).collect(), depth);
                }
                Step::When { condition, then, otherwise, .. } => {
                    self.program(if eval(condition) != 0 { then } else { otherwise }, key, locals, depth);
                }
                Step::If { then, otherwise, .. } => {
                    for (word, arm) in [("if", then), ("else", otherwise)] {
                        self.line(depth, word);
                        self.program(arm, key, locals, depth + 1);
                    }
                }
                Step::Loop { body, .. } => {
                    self.line(depth, "loop");
                    self.program(body, key, locals, depth + 1);
                }
            }
        }
    }
}
