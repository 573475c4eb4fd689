//! `select`, `expand`, `recipe`, `fold` and `reject`.

use crate::bytecode::{Binary, Body, Effect, Expr as Node, ExprId, MAX_TYPES, Match, Op, Unary, Variable, WRITER_OPS};

use super::Builder;
use super::templates::Instruction;
use super::values::{Local, Val};
use crate::exprs::Inputs;
use crate::problem::{At, Result};
use crate::syntax::ast::{self, Capture, Expr};
use crate::{Kind, RuleKind};

/// What the left side of a rule asks for.
pub struct Head {
    pub op: Op,
    pub locals: Vec<Local>,
    /// What the rule calls each local.
    pub names: Vec<Option<String>>,
    pub guard: ExprId,
    pub pattern: Vec<Match>,
    pub inner_types: ExprId,
    pub variables: usize,
    /// A bit for each commutative operation met, set if this version of the rule exchanges its operands.
    pub swaps: u32,
    pub commutative_nodes: u32,
}

impl Default for Head {
    fn default() -> Self {
        let (guard, inner_types) = (ExprId::TRUE, ExprId::TRUE);
        Head {
            op: Op::UNDEF,
            locals: Vec::new(),
            names: Vec::new(),
            guard,
            pattern: Vec::new(),
            inner_types,
            variables: 0,
            swaps: 0,
            commutative_nodes: 0,
        }
    }
}

impl<'a> Builder<'a> {
    pub(super) fn add_written_rule(&mut self, rule: &'a ast::Rule) -> Result<()> {
        self.each_name(&rule.head.names, &mut |builder, name, at| {
            let op = builder.ops_named(&builder.unalias(name), at)?[0];
            if op.is_built_in() {
                return Err(at.problem(format!("`{name}` is built into the legalizer, and can have no rules")));
            }
            let mut swaps = 0;
            loop {
                let scope = builder.scope.len();
                let commutative_nodes = builder.add_version(rule, op, swaps)?;
                builder.scope.truncate(scope);
                swaps += 1;
                if swaps >> commutative_nodes != 0 {
                    return Ok(());
                }
            }
        })
    }

    fn add_version(&mut self, rule: &'a ast::Rule, op: Op, swaps: u32) -> Result<u32> {
        let (keyword, at) = (&*rule.keyword.text, At { end: rule.head.at.end, ..rule.keyword.at });
        let mut head =
            Head { op, swaps, variables: self.set.operations[op.index()].variables.len(), ..Head::default() };
        let types: Vec<_> = (0..MAX_TYPES).map(|n| self.set.exprs.variable(n)).collect();
        self.bind(&"d".into(), Val::Results(self.results(op).iter().map(|slot| slot.ty).collect()));
        self.node(&rule.head, op, &types, &mut head)?;
        if keyword != "fold" && !head.pattern.is_empty() {
            return Err(rule.head.at.problem("only a `fold` may look into its operands or ask for constants"));
        }
        let may_see = if keyword == "fold" { !Inputs::SETTINGS } else { Inputs::TYPES | Inputs::ATTRIBUTES };
        let Some(conditions) = self.conditions(head.guard, &rule.conditions, may_see)? else { return Ok(0) };
        if keyword == "fold" && WRITER_OPS.contains(&op) && ![Op::COPY, Op::GOTO_IF, Op::GOTO_UNLESS].contains(&op) {
            self.note_harmless(
                *at.problem("this fold can never fire: of labels and jumps, only those on a condition have folds"),
            );
        }
        let registers_only = rule.traits.iter().any(|word| *word.text == *"no_immediates");
        let body = match keyword {
            "reject" => self.rejection(&rule.body)?,
            _ => self.body(&head, &rule.body, registers_only, keyword == "fold")?,
        };
        let kind = match (keyword, body) {
            ("fold", _) => RuleKind::Fold,
            ("reject", _) => RuleKind::Reject,
            ("select", Body::Select(_)) => RuleKind::Select,
            ("select", _) => {
                return Err(rule
                    .body
                    .at
                    .problem("a `select` gives an instruction's text; use `expand` for operations"));
            }
            (_, Body::Select(_)) => {
                return Err(rule
                    .body
                    .at
                    .problem("an expansion gives operations; use `select` for an instruction's text"));
            }
            _ => RuleKind::Expand,
        };
        let owner = if keyword == "recipe" { self.behind(op) } else { op };
        let id = self.add_rule(at, owner, kind, conditions, body);
        self.set.rules[id].pattern = self.set.matches.add(head.pattern);
        self.set.infos[id].local_names = head.names;
        self.set.infos[id].inner_types = head.inner_types;
        self.set.infos[id].local_types = head.locals.iter().map(|local| local.ty).collect();
        Ok(head.commutative_nodes)
    }

    /// Matches an operation whose type variables stand for `types`. Its operands become the next locals.
    pub(super) fn node(&mut self, node: &'a ast::Node, op: Op, types: &[ExprId], head: &mut Head) -> Result<()> {
        let (params, operation) = (self.params(op), self.set.operations[op.index()].clone());
        if params.len() != node.captures.len() {
            let problem = node.at.problem(format!(
                "`{}` takes {} operands, not {}",
                operation.name,
                params.len(),
                node.captures.len()
            ));
            return Err(problem.note(operation.at, "it is declared here"));
        }
        let first = head.locals.len();
        for (slot, n) in params.iter().zip(first..) {
            head.locals.push(Local {
                slot: n as u16,
                ty: self.set.exprs.substitute(slot.ty, types),
                is_immediate: false,
            });
        }
        head.names.extend(node.captures.iter().map(|capture| match capture {
            Capture::Name { name, .. } if *name.text != *"_" => Some(name.text.to_string()),
            _ => None,
        }));
        if self.set.ops[op.index()].commutative && is_lopsided(&node.captures) {
            head.pattern
                .extend((head.swaps >> head.commutative_nodes & 1 != 0).then_some(Match::Swap { local: first as u16 }));
            head.commutative_nodes += 1;
        }
        if let Some((name, n)) = &operation.type_attribute {
            self.bind(&name.as_str().into(), Val::Static(types[*n], Kind::Type));
        }
        for (name, pattern) in &node.attributes {
            let attribute = self.name(&name.text, &[], name.at)?;
            let holds = self.test(&attribute, pattern)?;
            head.guard = self.set.exprs.and(head.guard, holds);
        }
        for (capture, n) in node.captures.iter().zip(first..) {
            self.capture(capture, n, head)?;
        }
        if let Some(pattern) = &node.result {
            let result = *self.results(op).first().ok_or_else(|| pattern.at.problem("this operation has no result"))?;
            let ty = self.set.exprs.substitute(result.ty, types);
            let holds = self.test_type(ty, pattern)?;
            head.guard = self.set.exprs.and(head.guard, holds);
        }
        Ok(())
    }

    fn capture(&mut self, capture: &'a Capture, n: usize, head: &mut Head) -> Result<()> {
        let local = n as u16;
        if matches!(capture, Capture::Literal(..) | Capture::Name { is_immediate: true, .. }) {
            head.pattern.push(Match::Constant { local });
            head.locals[n].is_immediate = true;
        }
        let holds = match capture {
            Capture::Node(inner) => return self.inner_node(inner, n, head),
            Capture::Literal(literal) => {
                let value = self.set.exprs.add(Node::Value(local));
                self.set.exprs.with_int(Binary::Eq, value, *literal)
            }
            Capture::Name { name, pattern, .. } => {
                match self.lookup(&name.text, name.at, |_| true) {
                    _ if *name.text == *"_" => {}
                    Some((super::Binding::Val(Val::Local(other)), _)) => {
                        head.pattern.push(Match::Same { local, other: other.slot })
                    }
                    _ => self.bind(&name.text, Val::Local(head.locals[n])),
                }
                pattern.as_ref().map_or(Ok(ExprId::TRUE), |pattern| self.test_type(head.locals[n].ty, pattern))?
            }
        };
        head.guard = self.set.exprs.and(head.guard, holds);
        Ok(())
    }

    fn inner_node(&mut self, node: &'a ast::Node, n: usize, head: &mut Head) -> Result<()> {
        let mut spelled = Vec::new();
        self.each_name(&node.names, &mut |builder, name, _| {
            spelled.push(builder.unalias(name));
            Ok(())
        })?;
        let [name] = &spelled[..] else { return Err(node.at.problem("an inner operation has one name; use a `for`")) };
        let op = self.ops_named(name, node.at)?[0];
        let (info, results, outer) = (self.set.ops[op.index()], self.results(op), head.locals[n].ty);
        let is_pure = info.effect == Effect::Pure && !info.convergent;
        if !is_pure || results.len() != 1 || info.variables.contains(&Variable::Attribute) {
            return Err(node.at.problem("an inner operation must be pure, with one result and no attribute"));
        }
        head.pattern.push(Match::Op { local: n as u16, op });
        let mut types = [ExprId::FALSE; MAX_TYPES];
        for (variable, (ty, source)) in types.iter_mut().zip(info.variables).enumerate() {
            match source {
                _ if self.set.exprs.get(results[0].ty) == Node::Type(variable as u8) => *ty = outer,
                Variable::Param(_) if head.variables == MAX_TYPES => {
                    return Err(node.at.problem("this pattern has too many types"));
                }
                Variable::Param(param) => {
                    head.pattern
                        .push(Match::Bind { local: head.locals.len() as u16 + param, variable: head.variables as u8 });
                    *ty = self.set.exprs.variable(head.variables);
                    head.variables += 1;
                }
                _ => {}
            }
        }
        // The legalizer leaves an instruction recognisable only if each operand and its result is one register.
        let (valid, result) =
            (self.set.exprs.substitute(info.valid, &types), self.set.exprs.substitute(results[0].ty, &types));
        let mut well_typed = vec![valid, self.set.exprs.binary(Binary::Eq, result, outer)];
        // A comparison is the exception, since a target with no flags holds its result in a wider register.
        let is_comparison = !matches!(self.set.exprs.get(results[0].ty), Node::Type(_));
        let is_flag = self.set.exprs.with_int(Binary::Eq, result, lowerdeck_ir::Ty::I1.0.into());
        let is_flag = if is_comparison { is_flag } else { ExprId::FALSE };
        let is_legal = self.set.exprs.unary(Unary::IsLegal, result);
        well_typed.push(self.set.exprs.or(is_legal, is_flag));
        for slot in self.params(op) {
            let ty = self.set.exprs.substitute(slot.ty, &types);
            well_typed.push(self.set.exprs.unary(Unary::IsLegal, ty));
        }
        head.inner_types = well_typed.into_iter().fold(head.inner_types, |all, each| self.set.exprs.and(all, each));
        self.node(node, op, &types, head)
    }

    /// Text selects an instruction; anything else is an expansion.
    pub(super) fn body(&mut self, head: &Head, body: &'a Expr, registers_only: bool, is_fold: bool) -> Result<Body> {
        let types: Vec<_> = self.results(head.op).iter().map(|slot| slot.ty).collect();
        self.steps.clear();
        self.next_local = head.locals.len() as u16;
        match self.evaluate(body, &types)? {
            Val::Text(_) if !self.steps.is_empty() => {
                Err(body.at.problem("a rule gives either operations or text, not both"))
            }
            Val::Text(fragments) => {
                let shape =
                    Instruction { operands: &head.locals, has_results: !types.is_empty(), registers_only, is_fold };
                self.instruction(fragments, &shape, body.at).map(Body::Select)
            }
            value => self.expansion(value, &types, body.at),
        }
    }

    /// Ends the program that has been written, with `value` as its results.
    pub(super) fn expansion(&mut self, value: Val, types: &[ExprId], at: At) -> Result<Body> {
        let values = value.spread();
        if values.len() != types.len() {
            return Err(at.problem(format!(
                "the operation has {} results, but this gives {}",
                types.len(),
                values.len()
            )));
        }
        let results = values
            .iter()
            .zip(types)
            .map(|(value, &ty)| self.as_local(value, Some(ty), at))
            .collect::<Result<Vec<_>>>()?;
        if self.next_local == u16::MAX {
            return Err(at.problem("this expansion is too long"));
        }
        let steps = std::mem::take(&mut self.steps);
        Ok(Body::Expand { program: self.program(&steps, &results), frame: self.next_local })
    }

    pub(super) fn rejection(&mut self, message: &'a Expr) -> Result<Body> {
        let value = self.evaluate(message, &[])?;
        let fragments = self.as_text(value, message.at)?;
        Ok(Body::Reject(self.pieces(fragments)))
    }
}

/// Whether exchanging two operands gives another pattern. The legalizer already puts a constant second.
fn is_lopsided(captures: &[Capture]) -> bool {
    let is_constant =
        |capture: &Capture| matches!(capture, Capture::Literal(..) | Capture::Name { is_immediate: true, .. });
    captures.iter().any(|capture| matches!(capture, Capture::Node(_))) && !captures.iter().any(is_constant)
}
