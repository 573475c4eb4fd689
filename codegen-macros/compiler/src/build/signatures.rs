//! Declaring operations, intrinsics and routines.

use std::rc::Rc;

use crate::bytecode::{
    Binary, Body, Dispatch, Effect, Expr as Node, ExprId, MAX_TYPES, Op, OpInfo, Slot, SlotKind, Span, Unary, Variable,
};
use lowerdeck_ir::{ANY_SIGNATURE, Ty};

use super::names::SPACE;
use super::rules::Head;
use super::values::{Local, Val};
use super::{Binding, Builder};
use crate::exprs::Inputs;
use crate::problem::{At, Result};
use crate::rule_set::Pitfall;
use crate::syntax::ast::{self, Form, Item, SlotType};
use crate::{Kind, Operation, Role, RuleKind};

const MAX_SLOTS: i64 = 512;

#[derive(Clone)]
pub(super) struct Signature {
    /// The condition on each type variable.
    variables: Vec<ExprId>,
    params: Vec<Slot>,
    results: Vec<Slot>,
    range: Option<(u32, u32)>,
}

/// A signature with the row's `where` and `when`. `None` if those leave the row out.
type Row = Option<(Signature, (ExprId, ExprId))>;

/// What reading a row's signature has given, which its body needs in a later pass.
pub(super) struct Declared<'a> {
    signature: Row,
    names: Vec<(Rc<str>, Binding<'a>)>,
    pitfalls: Vec<Pitfall>,
}

/// The operand or the group, as conditions see it.
fn as_constant(value: &Val) -> Val {
    match value {
        Val::Local(local) => Val::Local(Local { is_immediate: true, ..*local }),
        Val::Tuple(group) => Val::Tuple(group.iter().map(as_constant).collect()),
        other => other.clone(),
    }
}

/// `imm name: text` is a metadata string, which the reader has made a number.
fn is_text(slot: &ast::Slot) -> bool {
    slot.is_immediate
        && matches!(&slot.ty, SlotType::Value(ast::Expr { form: Form::Name(name), .. }) if **name == *"text")
}

fn has_trait(declaration: &ast::Operation, name: &str) -> bool {
    declaration.traits.iter().any(|word| *word.text == *name)
}

impl<'a> Builder<'a> {
    pub(super) fn new_op(&mut self, name: &str) -> Op {
        let info = OpInfo {
            name: self.set.string(name),
            params: Span::EMPTY,
            results: Span::EMPTY,
            variables: [Variable::Unused; MAX_TYPES],
            valid: ExprId::TRUE,
            folds: None,
            rules: Dispatch::Rows(Span::EMPTY),
            convergent: false,
            range: None,
            effect: Effect::Pure,
            lanewise: false,
            commutative: false,
            any_space: false,
            always_folds: false,
        };
        self.set.ops.push(info);
        self.set.operations.push(Operation { name: name.into(), ..Operation::default() });
        Op(self.set.ops.len() as u16 - 1)
    }

    /// An operation with the same signature, which holds the recipes or the routine's body.
    pub(super) fn behind(&mut self, op: Op) -> Op {
        if let Some(known) = self.set.operations[op.index()].recipes {
            return known;
        }
        let hidden = Op(self.set.ops.len() as u16);
        let operation = self.set.operations[op.index()].clone();
        self.set.ops.push(self.set.ops[op.index()]);
        self.set.operations.push(Operation {
            role: Role::Behind(op),
            is_total: false,
            rules: Vec::new(),
            folds: Vec::new(),
            ..operation
        });
        *self.set.operations[op.index()].recipes.insert(hidden)
    }

    pub(super) fn declare_operation(&mut self, item: &'a Item) -> Result<()> {
        let Item::Operation(declaration) = item else { return Ok(()) };
        if (*declaration.keyword.text == *"op") == declaration.body.is_some() {
            return Err(declaration
                .keyword
                .at
                .problem("an `intrinsic` or a `routine` has a body after `=>`, and an `op` has none"));
        }
        let is_bare = declaration.params.is_empty() && declaration.results.is_empty();
        if declaration.takes_anything && !(is_bare && *declaration.keyword.text == *"intrinsic") {
            return Err(declaration.keyword.at.problem("`...` is the whole signature of an `intrinsic`"));
        }
        self.each_name(&declaration.names, &mut |builder, name, at| {
            let scope = builder.scope.len();
            let signature = builder.signature(declaration)?;
            if signature.is_none() {
                builder.scope.truncate(scope);
            }
            if declaration.body.is_some() {
                let (names, pitfalls) = (builder.scope.split_off(scope), std::mem::take(&mut builder.pitfalls));
                builder.awaiting_bodies.push_back(Declared { signature: signature.clone(), names, pitfalls });
            }
            let Some((signature, (guard, _))) = signature else { return Ok(()) };
            let is_intrinsic = *declaration.keyword.text == *"intrinsic";
            if is_intrinsic && let Some(first) = builder.overload(name, &signature) {
                if builder.set.ops[first.index()].range != signature.range {
                    let problem = at.problem(format!("the rows of `{name}` state different ranges"));
                    return Err(problem.note(builder.set.operations[first.index()].at, "this is the first"));
                }
                return Ok(());
            }
            // The rows of an intrinsic add to those of the same name, wherever they stand.
            let key = if is_intrinsic { name.into() } else { builder.claim(name, at) };
            let may_overload = |op: Op| is_intrinsic && builder.set.operations[op.index()].role == Role::Intrinsic;
            if let Some(first) = builder.ops_by_name.get(&*key).filter(|known| !may_overload(known[0])) {
                let first = builder.set.operations[first[0].index()].at;
                return Err(at.problem(format!("`{name}` is declared twice")).note(first, "it is also declared here"));
            }
            if builder.set.ops.len() >= usize::from(u16::MAX / 2) {
                return Err(at.problem("there are too many operations"));
            }
            let op = Op::declared_as(name).unwrap_or_else(|| builder.new_op(name));
            builder.ops_by_name.entry(key.into()).or_default().push(op);
            builder.define(
                op,
                declaration,
                signature,
                if declaration.body.is_some() { ExprId::TRUE } else { guard },
                at,
            )
        })
    }

    fn overload(&self, name: &str, signature: &Signature) -> Option<Op> {
        let is_same = |&op: &Op| {
            let variables = &self.set.operations[op.index()].variables;
            *variables == signature.variables
                && self.params(op) == signature.params
                && self.results(op) == signature.results
        };
        self.ops_by_name.get(name)?.iter().copied().find(is_same)
    }

    /// Both passes meet the rows in the same order, until a fault cuts an item short.
    fn signature_again(&mut self, declaration: &'a ast::Operation) -> Result<Row> {
        let Some(declared) = self.awaiting_bodies.pop_front().filter(|_| self.problems.is_empty()) else {
            return self.signature(declaration);
        };
        self.scope.extend(declared.names);
        self.pitfalls = declared.pitfalls;
        Ok(declared.signature)
    }

    /// Binds the type variables and the parameters.
    pub(super) fn signature(&mut self, declaration: &'a ast::Operation) -> Result<Row> {
        let mut signature = Signature { variables: Vec::new(), params: Vec::new(), results: Vec::new(), range: None };
        for (name, pattern) in &declaration.variables {
            let ty = self.set.exprs.variable(signature.variables.len().min(MAX_TYPES - 1));
            signature.variables.push(self.test_type(ty, pattern)?);
            self.bind(&name.text, Val::Static(ty, Kind::Type));
        }
        let mut named = Vec::new();
        for written in &declaration.params {
            let first = signature.params.len();
            let slots = self.slots(written, &mut signature)?;
            let local = |(slot, n): (&Slot, usize)| match is_text(written) {
                true => Val::Static(self.set.exprs.add(Node::Value(n as u16)), Kind::Text),
                false => Val::Local(Local { slot: n as u16, ty: slot.ty, is_immediate: written.is_immediate }),
            };
            let locals: Vec<_> = slots.iter().zip(first..).map(local).collect();
            named.extend(locals.iter().zip(first..).map(|(local, n)| (self.numeral(n), local.clone())));
            named.extend(written.name.as_ref().map(|name| {
                (name.text.clone(), if written.count.is_some() { Val::Tuple(locals) } else { Val::gather(locals) })
            }));
            signature.params.extend(slots);
        }
        for written in &declaration.results {
            let slots = self.slots(written, &mut signature)?;
            signature.results.extend(slots);
        }
        if let Some([least, greatest]) = declaration.bounds.as_deref() {
            signature.range = Some(self.range(least, greatest, &signature.results)?);
        }
        if signature.variables.len() > MAX_TYPES {
            return Err(declaration
                .keyword
                .at
                .problem(format!("there may be {MAX_TYPES} type variables, and each `ptr` is one")));
        }
        self.bind(&"d".into(), Val::Results(signature.results.iter().map(|slot| slot.ty).collect()));

        let scope = self.scope.len();
        named.iter().for_each(|(name, value)| self.bind(name, as_constant(value)));
        let may_see = Inputs::TYPES | Inputs::ATTRIBUTES | Inputs::VALUES;
        let Some((guard, when)) = self.conditions(ExprId::TRUE, &declaration.conditions, may_see)? else {
            return Ok(None);
        };
        self.scope.truncate(scope);
        named.into_iter().for_each(|(name, value)| self.bind(&name, value));
        let guard = self.binding_only_constants(guard, &signature.params);
        Ok(Some((signature, (guard, when))))
    }

    /// The name of an operand by its place.
    fn numeral(&mut self, n: usize) -> Rc<str> {
        self.numerals.extend((self.numerals.len()..=n).map(|n| n.to_string().into()));
        self.numerals[n].clone()
    }

    fn range(&mut self, least: &'a ast::Expr, greatest: &'a ast::Expr, results: &[Slot]) -> Result<(u32, u32)> {
        let word = self.set.exprs.ty(Ty::I32);
        if !matches!(results, [only] if only.ty == word) {
            return Err(least.at.problem("only a single result of type i32 can have a range"));
        }
        let bounds = [self.known_number(least, Kind::Int)?, self.known_number(greatest, Kind::Int)?];
        match bounds.map(u32::try_from) {
            [Ok(least), Ok(greatest)] if least <= greatest => Ok((least, greatest)),
            _ => Err(least.at.problem("a range goes from the least to the greatest unsigned value of the result")),
        }
    }

    /// Makes each term that speaks of an operand without `imm` hold wherever that operand is no constant.
    fn binding_only_constants(&mut self, guard: ExprId, params: &[Slot]) -> ExprId {
        let exprs = &mut self.set.exprs;
        exprs.conjuncts(guard).into_iter().fold(ExprId::TRUE, |all, mut term| {
            for leaf in exprs.leaves(term) {
                if let Node::Value(n) = leaf
                    && params[n as usize].kind != SlotKind::Immediate
                {
                    let is_constant = exprs.add(Node::IsConstant(n));
                    term = exprs.add(Node::If(is_constant, term, ExprId::TRUE));
                }
            }
            exprs.and(all, term)
        })
    }

    fn slots(&mut self, written: &'a ast::Slot, signature: &mut Signature) -> Result<Vec<Slot>> {
        let count = written.count.as_ref().map_or(Ok(1), |count| self.known_number(count, Kind::Int))?;
        if !(0..=MAX_SLOTS).contains(&count) {
            return Err(written.at.problem(format!("a group has from 0 to {MAX_SLOTS} members")));
        }
        let slot = match &written.ty {
            _ if count == 0 => return Ok(Vec::new()),
            _ if is_text(written) => Slot { ty: self.set.exprs.ty(Ty::I64), kind: SlotKind::Immediate },
            SlotType::Value(ty) => Slot {
                ty: self.expect(ty, Kind::Type)?,
                kind: if written.is_immediate { SlotKind::Immediate } else { SlotKind::Value },
            },
            SlotType::Pointer(space) => {
                let kind = match space {
                    None => SlotKind::Pointer(0),
                    Some(ast::Expr { form: Form::Name(name), .. }) if **name == *"any" => SlotKind::Address,
                    Some(ast::Expr { form: Form::Name(name), .. }) if **name == *"source" => SlotKind::Source,
                    Some(space) => {
                        let place = self.known_number(space, Kind::Enum(SPACE))?;
                        SlotKind::Pointer(self.set.spaces[place as usize])
                    }
                };
                // Pointers into one named space have one width, so they share a variable.
                let is_alike = |slot: &&Slot| slot.kind == kind && matches!(kind, SlotKind::Pointer(_));
                signature.params.iter().find(is_alike).copied().unwrap_or_else(|| {
                    let ty = self.set.exprs.variable(signature.variables.len().min(MAX_TYPES - 1));
                    signature.variables.push(self.in_class(ty, "address"));
                    Slot { ty, kind }
                })
            }
        };
        Ok(vec![slot; count as usize])
    }

    pub(super) fn define(
        &mut self,
        op: Op,
        declaration: &ast::Operation,
        mut signature: Signature,
        mut valid: ExprId,
        at: At,
    ) -> Result<()> {
        let is_intrinsic = *declaration.keyword.text == *"intrinsic";
        let convergent = has_trait(declaration, "convergent");
        // A barrier says only `convergent`, and orders memory. So that word alone promises nothing about effects.
        let is_unstated = !has_trait(declaration, "reads") && !has_trait(declaration, "pure");
        let effect = if has_trait(declaration, "writes") || convergent && is_unstated {
            Effect::Writes
        } else if has_trait(declaration, "reads") {
            Effect::Reads
        } else if has_trait(declaration, "pure") || !is_intrinsic {
            Effect::Pure
        } else {
            return Err(at.problem("an intrinsic states its effects: `pure`, `reads`, `writes` or `convergent`"));
        };
        let lanewise = has_trait(declaration, "lanewise");
        if lanewise {
            valid = self.lift(&mut signature, valid);
        }
        let type_attribute = declaration.type_attribute.as_ref().map(|(name, variable)| {
            let position = declaration.variables.iter().position(|(known, _)| known.text == variable.text);
            position
                .map(|n| (name.text.to_string(), n))
                .ok_or_else(|| variable.at.problem("this is not among the type variables"))
        });
        let type_attribute = type_attribute.transpose()?;
        let mut variables = [Variable::Unused; MAX_TYPES];
        for (n, variable) in variables.iter_mut().enumerate().take(signature.variables.len()) {
            let among = |slots: &[Slot]| {
                slots.iter().position(|slot| self.set.exprs.get(slot.ty) == Node::Type(n as u8)).map(|n| n as u16)
            };
            let attribute = type_attribute.as_ref().filter(|attribute| attribute.1 == n).map(|_| Variable::Attribute);
            let found = attribute
                .or(among(&signature.params).map(Variable::Param))
                .or(among(&signature.results).map(Variable::Result));
            *variable =
                found.ok_or_else(|| at.problem("each type variable must be the type of an operand or a result"))?;
        }
        let valid = signature.variables.iter().rfold(valid, |all, &each| self.set.exprs.and(each, all));
        let name = self.set.operations[op.index()].name.clone();
        if is_intrinsic || has_trait(declaration, "llvm") {
            let name = if is_intrinsic { name.clone() } else { format!("llvm.{}", name.replace('_', ".")) };
            let name = self.set.string(&if declaration.takes_anything { name + ANY_SIGNATURE } else { name });
            self.set.catalogue.push((name, op));
        }
        self.set.ops[op.index()] = OpInfo {
            params: self.set.slots.add(signature.params),
            results: self.set.slots.add(signature.results),
            convergent,
            range: signature.range,
            commutative: has_trait(declaration, "commutative"),
            any_space: has_trait(declaration, "any_space"),
            always_folds: has_trait(declaration, "always_folds"),
            variables,
            valid,
            effect,
            lanewise,
            ..self.set.ops[op.index()]
        };
        let role = if is_intrinsic { Role::Intrinsic } else { Role::Declared };
        let is_total = has_trait(declaration, "total") || has_trait(declaration, "llvm");
        self.set.operations[op.index()] = Operation {
            name,
            at,
            role,
            is_total,
            variables: signature.variables,
            type_attribute,
            ..Operation::default()
        };
        Ok(())
    }

    /// Lets a signature that was written for scalars take vectors too, all with the same lanes.
    fn lift(&mut self, signature: &mut Signature, valid: ExprId) -> ExprId {
        let exprs = &mut self.set.exprs;
        let variables: Vec<_> = (0..signature.variables.len()).map(|n| exprs.variable(n)).collect();
        let elements: Vec<_> = variables.iter().map(|&ty| exprs.unary(Unary::Element, ty)).collect();
        let first = exprs.variable(0);
        for slot in
            signature.params.iter_mut().chain(&mut signature.results).filter(|slot| !variables.contains(&slot.ty))
        {
            let element = exprs.substitute(slot.ty, &elements);
            slot.ty = exprs.binary(Binary::WithElement, first, element);
        }
        signature.variables.iter_mut().for_each(|condition| *condition = exprs.substitute(*condition, &elements));
        let shapes: Vec<_> =
            variables.iter().map(|&ty| exprs.with_int(Binary::WithElement, ty, Ty::I1.0.into())).collect();
        let valid = exprs.substitute(valid, &elements);
        shapes.iter().fold(valid, |all, &shape| {
            let same = exprs.binary(Binary::Eq, shapes[0], shape);
            exprs.and(same, all)
        })
    }

    /// The rule that an `intrinsic` or a `routine` carries with it.
    pub(super) fn add_bodies(&mut self, declaration: &'a ast::Operation) -> Result<()> {
        self.each_name(&declaration.names, &mut |builder, name, at| {
            let (Some((signature, conditions)), Some(body)) =
                (builder.signature_again(declaration)?, &declaration.body)
            else {
                return Ok(());
            };
            let mut op = builder
                .overload(&builder.key(name, at), &signature)
                .ok_or_else(|| at.problem("an intrinsic or a routine can't be `lanewise`"))?;
            let local = |(slot, n): (&Slot, u16)| Local {
                slot: n,
                ty: slot.ty,
                is_immediate: slot.kind == SlotKind::Immediate,
            };
            let head = Head { op, locals: signature.params.iter().zip(0..).map(local).collect(), ..Head::default() };
            if declaration.is_refused {
                let message = builder.rejection(body)?;
                builder.add_rule(at, op, RuleKind::Reject, conditions, message);
                return Ok(());
            }
            let body = builder.body(&head, body, has_trait(declaration, "no_immediates"), false)?;
            let info = builder.set.ops[op.index()];
            let is_hint = info.effect == Effect::Pure && !info.convergent && signature.results.is_empty();
            if is_hint && matches!(body, Body::Select(_)) {
                let message = "this row can never fire: a `pure` call with no result is dropped; say `writes`";
                builder.note_harmless(*at.problem(message));
            }
            if *declaration.keyword.text == *"routine" {
                if !signature.variables.is_empty() || matches!(body, Body::Select(_)) {
                    return Err(at.problem("a routine has plain types, and a body of operations"));
                }
                let inner = builder.behind(op);
                builder.add_rule(at, op, RuleKind::Action, conditions, Body::Call(inner));
                op = inner;
            }
            let kind = if matches!(body, Body::Select(_)) { RuleKind::Select } else { RuleKind::Expand };
            builder.add_rule(at, op, kind, conditions, body);
            Ok(())
        })
    }
}
