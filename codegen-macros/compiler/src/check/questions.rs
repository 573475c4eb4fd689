//! What the rules ask about each type variable of an operation: in their guards, in their `if`s, and in the rules of the
//! partial operations that they emit. Two types that give the same answers go the same way through the rules.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::bytecode::{Binary, Body, Expr, ExprId, Field, MAX_REGISTER_BITS, MAX_TYPES, Op, Step, Unary};
use crate::exprs::{Exprs, Inputs};
use crate::inspect::children;
use crate::rule_set::TYPE_RULES;
use crate::{Kind, Role, RuleSet};

/// A comparison of two types is taken for one of their order if it has no greater number than this, as `.bytes` has.
const GREATEST_PLAIN_NUMBER: i64 = 8;
/// The logarithm of the greatest alignment that is held against a type's size.
const GREATEST_ALIGNMENT: i64 = 6;

/// For each type variable, some conditions. Each is written as if that variable were the first.
pub type Asked = [BTreeSet<ExprId>; MAX_TYPES];

/// For each type variable, what is known of it on the way to some step.
type Gates = [ExprId; MAX_TYPES];

/// A condition that does arithmetic on two types, or on a table's number. Those have too many values to try.
pub struct Tangle {
    pub rule: u32,
    /// What the rule demands of each of those types by itself. Empty for a number.
    pub gates: Vec<ExprId>,
}

pub struct Questions<'q> {
    set: &'q RuleSet,
    /// The rule set's expressions, and more.
    pub exprs: Exprs,
    pub tangles: Vec<Tangle>,
    by_op: FxHashMap<Op, Rc<Asked>>,
    variables: FxHashMap<ExprId, u8>,
    substituted: FxHashMap<(ExprId, ExprId), ExprId>,
    inlined: FxHashMap<(ExprId, usize), ExprId>,
    /// The rule in hand, if a tangle in it could hide a hole.
    suspect: Option<u32>,
}

impl<'q> Questions<'q> {
    pub fn new(set: &'q RuleSet) -> Self {
        let (by_op, variables, substituted, inlined, tangles) = Default::default();
        Questions { set, exprs: set.exprs.clone(), tangles, by_op, variables, substituted, inlined, suspect: None }
    }

    /// What the `type` rules ask, and what decides whether they are sound.
    pub fn of_types(&mut self) -> BTreeSet<ExprId> {
        let rules: Vec<_> =
            self.set.operations[TYPE_RULES.index()].rules.iter().map(|&it| self.set.rules[it as usize]).collect();
        let ty = self.exprs.variable(0);
        let [bits, lanes, element] = [Unary::Bits, Unary::Lanes, Unary::Element].map(|op| self.exprs.unary(op, ty));
        let mut all = BTreeSet::new();
        for rule in &rules {
            let mut tests = vec![ExprId::TRUE];
            let other = match rule.body {
                Body::Promoted(holder) => {
                    let held = self.exprs.unary(Unary::Bits, holder);
                    tests.extend([Binary::Lt, Binary::Eq].map(|op| self.exprs.binary(op, bits, held)));
                    Some(holder)
                }
                Body::Parts(part) => {
                    let [each, own] = [Unary::Lanes, Unary::Element].map(|op| self.exprs.unary(op, part));
                    let rest = self.exprs.binary(Binary::Rem, lanes, each);
                    tests.extend([
                        self.exprs.with_int(Binary::Eq, rest, 0),
                        self.exprs.binary(Binary::Eq, own, element),
                    ]);
                    Some(part)
                }
                Body::Halved => {
                    let (ones, half) = (self.exprs.unary(Unary::Ones, bits), self.exprs.with_int(Binary::Shr, bits, 1));
                    tests.push(self.exprs.with_int(Binary::Eq, ones, 1));
                    Some(self.exprs.unary(Unary::IntType, half))
                }
                Body::Register { .. } => {
                    tests.push(self.exprs.with_int(Binary::Lt, bits, i64::from(MAX_REGISTER_BITS) + 1));
                    None
                }
                _ => None,
            };
            tests.extend(
                other
                    .into_iter()
                    .flat_map(|other| rules.iter().map(move |rule| (rule.guard, other)))
                    .map(|(guard, other)| self.about(guard, other)),
            );
            all.extend(tests.into_iter().map(|test| self.exprs.and(rule.guard, test)));
        }
        all
    }

    /// Whether a type can occur at all.
    pub fn is_accepted(&mut self) -> ExprId {
        let ty = self.exprs.variable(0);
        let element = self.exprs.unary(Unary::Element, ty);
        let [whole, each] = [ty, element].map(|ty| {
            let ways = [Unary::IsLegal, Unary::IsPromoted, Unary::IsHalved, Unary::IsSplit]
                .map(|way| self.exprs.unary(way, ty));
            ways.into_iter().fold(ExprId::FALSE, |any, way| self.exprs.or(any, way))
        });
        self.exprs.and(whole, each)
    }

    pub fn of(&mut self, op: Op) -> Rc<Asked> {
        if let Some(known) = self.by_op.get(&op) {
            return known.clone();
        }
        let (set, mut asked) = (self.set, Asked::default());
        let operation = &set.operations[op.index()];
        let outer = self.suspect.take();
        let valid = self.ask(set.ops[op.index()].valid, [ExprId::TRUE; MAX_TYPES], &mut asked);
        let has_default = operation
            .rules
            .iter()
            .map(|&it| &set.rules[it as usize])
            .any(|rule| [rule.guard, rule.when] == [ExprId::TRUE; 2]);
        let mut gates = Vec::new();
        for &id in operation.rules.iter().chain(&operation.folds) {
            let rule = &set.rules[id as usize];
            let is_optional = has_default || operation.role == Role::Intrinsic || operation.folds.contains(&id);
            let emits = matches!(rule.body, Body::Expand { .. } | Body::Defer(_)) && !operation.folds.contains(&id);
            self.suspect = (emits || !is_optional).then_some(id);
            let guard = self.with_inputs_as_types(op, rule.guard);
            gates.push((id, self.ask(guard, valid, &mut asked)));
        }
        // An operation that emits itself is asked about by its guards alone.
        self.by_op.insert(op, Rc::new(asked.clone()));
        for (id, gates) in gates {
            self.suspect = (!operation.folds.contains(&id)).then_some(id);
            match set.rules[id as usize].body {
                Body::Expand { program, .. } => self.program(program, gates, &mut asked),
                Body::Defer(next) => {
                    let types = std::array::from_fn(|n| self.exprs.variable(n));
                    self.pull_back(next, types, gates, &mut asked);
                }
                _ => {}
            }
            self.suspect = None;
            for pitfall in set.pitfalls.iter().filter(|pitfall| pitfall.rule == id) {
                let condition = self.with_inputs_as_types(op, pitfall.condition);
                self.ask(condition, if pitfall.is_in_guard { valid } else { gates }, &mut asked);
            }
        }
        self.suspect = outer;
        asked.iter_mut().for_each(|questions| questions.retain(|&id| self.exprs.constant(id).is_none()));
        self.by_op.insert(op, Rc::new(asked));
        self.by_op[&op].clone()
    }

    /// A table's inputs of the kind `type` stand in the place of type variables.
    fn with_inputs_as_types(&mut self, op: Op, id: ExprId) -> ExprId {
        let Role::Table { inputs, .. } = &self.set.operations[op.index()].role else { return id };
        let kinds: Vec<_> = inputs.iter().map(|input| input.1).filter(|&kind| kind != Kind::Text).collect();
        self.exprs.rewrite(id, &mut |exprs, expr| match expr {
            Expr::Value(n) if kinds[usize::from(n)] == Kind::Type => {
                let earlier = kinds[..usize::from(n)].iter().filter(|&&kind| kind == Kind::Type).count();
                Some(exprs.variable(earlier.min(MAX_TYPES - 1)))
            }
            _ => None,
        })
    }

    fn program(&mut self, program: u32, gates: Gates, asked: &mut Asked) {
        let set = self.set;
        for &step in &set.steps[set.programs[program as usize].steps.range()] {
            match step {
                Step::When { condition, then, otherwise, .. } => {
                    let opposite = self.exprs.not(condition);
                    for (condition, arm) in [(condition, then), (opposite, otherwise)] {
                        let gates = self.ask(condition, gates, asked);
                        self.program(arm, gates, asked);
                    }
                }
                Step::If { then, otherwise, .. } => {
                    [then, otherwise].into_iter().for_each(|arm| self.program(arm, gates, asked))
                }
                Step::Loop { body, .. } => self.program(body, gates, asked),
                Step::Emit { op, types, .. } => self.pull_back(op, types, gates, asked),
                Step::Constant { .. } | Step::Float { .. } => {}
            }
        }
    }

    /// An operation that must be total is checked on all its own classes, whoever emits it.
    fn pull_back(&mut self, op: Op, types: [ExprId; MAX_TYPES], gates: Gates, asked: &mut Asked) {
        if self.set.operations[op.index()].is_total {
            return;
        }
        for (ty, questions) in types.into_iter().zip(self.of(op).iter()) {
            let Some(n) = self.only_variable(ty) else { continue };
            let ty = self.as_first(ty, n);
            for &question in questions {
                let about = self.about(question, ty);
                asked[n].insert(self.exprs.and(gates[n], about));
            }
        }
    }

    /// Notes the questions in a condition, and gives the gates for where it holds.
    fn ask(&mut self, condition: ExprId, mut gates: Gates, asked: &mut Asked) -> Gates {
        let mut mixed = Vec::new();
        for term in self.exprs.conjuncts(condition) {
            match self.only_variable(term) {
                Some(n) => {
                    let term = self.as_first(term, n);
                    gates[n] = self.exprs.and(gates[n], term);
                }
                None => mixed.push(term),
            }
        }
        asked.iter_mut().zip(gates).for_each(|(asked, gate)| _ = asked.insert(gate));
        while let Some(term) = mixed.pop() {
            let (expr, variables, inputs) = (self.exprs.get(term), self.variables_of(term), self.exprs.inputs(term));
            match expr {
                _ if let Some(n) = self.only_variable(term) => {
                    let term = self.as_first(term, n);
                    asked[n].insert(self.exprs.and(gates[n], term));
                }
                _ if variables == 0 && !inputs.contains(Inputs::VALUES) => {}
                Expr::Unary(Unary::Not, _) | Expr::Binary(Binary::And | Binary::Or, ..) | Expr::If(..) => {
                    mixed.extend(children(expr));
                }
                _ if variables.count_ones() == 1 && self.exprs.leaves(term).contains(&Expr::Field(Field::ALIGN)) => {
                    mixed.extend((0..=GREATEST_ALIGNMENT).map(|align| {
                        self.exprs.rewrite(term, &mut |exprs, leaf| {
                            (leaf == Expr::Field(Field::ALIGN)).then(|| exprs.int(align))
                        })
                    }));
                }
                _ => self.note_tangle(term, gates),
            }
        }
        gates
    }

    fn note_tangle(&mut self, comparison: ExprId, gates: Gates) {
        let Some(rule) = self.suspect else { return };
        let operation = &self.set.operations[self.set.infos[rule as usize].op.index()];
        let is_table = matches!(operation.role, Role::Table { .. });
        let mut arithmetic = Vec::new();
        self.exprs.walk(comparison, &mut |id, expr| {
            use Binary::{And, Eq, Lt, Or, VectorType, WithElement};
            match expr {
                Expr::Binary(Eq | Lt | And | Or | VectorType | WithElement, ..) => {}
                Expr::Binary(..) | Expr::Unary(Unary::Mask | Unary::Log2 | Unary::TrailingZeros | Unary::Ones, _) => {
                    arithmetic.push((id, expr))
                }
                _ => {}
            }
            true
        });
        let variables = self.variables_of(comparison);
        for (id, expr) in arithmetic {
            let is_great = |child: ExprId| {
                self.exprs.constant(child).is_some_and(|it| it.unsigned_abs() > GREATEST_PLAIN_NUMBER as u64)
            };
            if is_table && self.exprs.inputs(id).contains(Inputs::VALUES) {
                return self.tangles.push(Tangle { rule, gates: Vec::new() });
            }
            if variables.count_ones() > 1 && (children(expr).any(is_great) || self.variables_of(id).count_ones() > 1) {
                let gates = (0..MAX_TYPES).filter(|n| variables >> n & 1 != 0).map(|n| gates[n]).collect();
                return self.tangles.push(Tangle { rule, gates });
            }
        }
    }

    /// A bit for each type variable that the expression looks at.
    fn variables_of(&mut self, id: ExprId) -> u8 {
        match self.exprs.get(id) {
            Expr::Type(n) => 1 << n,
            _ if !self.exprs.inputs(id).contains(Inputs::TYPES) => 0,
            _ if let Some(&known) = self.variables.get(&id) => known,
            expr => {
                let all = children(expr).fold(0, |all, child| all | self.variables_of(child));
                *self.variables.entry(id).or_insert(all)
            }
        }
    }

    /// The type variable that the expression looks at, if it looks at nothing else.
    fn only_variable(&mut self, id: ExprId) -> Option<usize> {
        let variables = self.variables_of(id);
        (self.exprs.inputs(id) == Inputs::TYPES && variables.count_ones() == 1).then(|| variables.ilog2() as usize)
    }

    fn as_first(&mut self, id: ExprId, variable: usize) -> ExprId {
        let first = self.exprs.variable(0);
        if variable == 0 { id } else { self.replaced(id, first) }
    }

    /// A question about the first type variable, asked about `ty`.
    fn about(&mut self, question: ExprId, ty: ExprId) -> ExprId {
        if self.exprs.get(ty) == Expr::Type(0) { question } else { self.replaced(question, ty) }
    }

    /// With `ty` for its type variable.
    fn replaced(&mut self, id: ExprId, ty: ExprId) -> ExprId {
        match self.exprs.get(id) {
            Expr::Type(_) => ty,
            _ if !self.exprs.inputs(id).contains(Inputs::TYPES) => id,
            _ if let Some(&known) = self.substituted.get(&(id, ty)) => known,
            expr => {
                let copy = with_children(expr, |child| self.replaced(child, ty));
                *self.substituted.entry((id, ty)).or_insert(self.exprs.add(copy))
            }
        }
    }

    /// With the `type` rules of a layout written out wherever they are asked.
    pub fn inlined(&mut self, id: ExprId, layout: usize) -> ExprId {
        if let Some(&known) = self.inlined.get(&(id, layout)) {
            return known;
        }
        let written = match with_children(self.exprs.get(id), |child| self.inlined(child, layout)) {
            Expr::Unary(question, ty) if question.asks_type_rules() => self.answer(question, ty, layout),
            expr => self.exprs.add(expr),
        };
        *self.inlined.entry((id, layout)).or_insert(written)
    }

    fn answer(&mut self, question: Unary, ty: ExprId, layout: usize) -> ExprId {
        let set = self.set;
        let otherwise = if question == Unary::Holder { ty } else { ExprId::FALSE };
        set.type_rules[layout].iter().rfold(otherwise, |later, &rule| {
            let rule = &set.rules[rule as usize];
            let answer = match (question, rule.body) {
                (Unary::Holder, Body::Promoted(holder) | Body::Parts(holder)) => self.about(holder, ty),
                (Unary::RegisterBits, Body::Register { class, .. }) => {
                    self.exprs.int(set.classes[usize::from(class)].bits.into())
                }
                (Unary::IsLegal, Body::Register { .. })
                | (Unary::IsPromoted, Body::Promoted(_))
                | (Unary::IsHalved, Body::Halved)
                | (Unary::IsSplit, Body::Parts(_)) => ExprId::TRUE,
                _ => otherwise,
            };
            let applies = self.about(rule.guard, ty);
            self.exprs.add(Expr::If(applies, answer, later))
        })
    }
}

fn with_children(expr: Expr, mut change: impl FnMut(ExprId) -> ExprId) -> Expr {
    match expr {
        Expr::Unary(op, a) => Expr::Unary(op, change(a)),
        Expr::Binary(op, a, b) => Expr::Binary(op, change(a), change(b)),
        Expr::If(condition, a, b) => Expr::If(change(condition), change(a), change(b)),
        leaf => leaf,
    }
}
