//! What expressions stand for while a rule is being built, and the conversions between those.

use std::borrow::Cow;
use std::rc::Rc;

use crate::bytecode::{Binary, Expr as Node, ExprId, Hole, Step, Unary};

use super::Builder;
use crate::Kind;
use crate::problem::{At, Result};
use crate::syntax::ast::Expr;

#[derive(Clone)]
pub enum Val {
    /// Known when a function is compiled: a number, a truth value, a type or a member of an enumeration.
    Static(ExprId, Kind),
    Float(f64),
    /// A bare word. Its use decides whether it is text, a type, a number or a member of an enumeration.
    Word(Rc<str>),
    Text(Vec<Fragment>),
    /// Known only when the function runs.
    Local(Local),
    /// `d`: the results of the instruction that is being selected, by their types.
    Results(Vec<ExprId>),
    Tuple(Vec<Val>),
}

#[derive(Clone, Copy)]
pub struct Local {
    pub slot: u16,
    pub ty: ExprId,
    /// It is a constant, so its value may be used while compiling too.
    pub is_immediate: bool,
}

#[derive(Clone, PartialEq)]
pub enum Fragment {
    Literal(String),
    Hole(Hole),
    Choice(ExprId, Vec<Fragment>, Vec<Fragment>),
}

impl Val {
    pub const NOTHING: Val = Val::Tuple(Vec::new());

    pub fn spread(self) -> Vec<Val> {
        if let Val::Tuple(values) = self { values.into_iter().flat_map(Val::spread).collect() } else { vec![self] }
    }

    pub fn gather(mut values: Vec<Val>) -> Val {
        if values.len() == 1 { values.remove(0) } else { Val::Tuple(values) }
    }

    /// The text, if it has no holes.
    pub fn known_text(&self) -> Option<Cow<'_, str>> {
        fn literal(fragment: &Fragment) -> Option<&str> {
            if let Fragment::Literal(text) = fragment { Some(text) } else { None }
        }
        match self {
            Val::Word(word) => Some(Cow::Borrowed(word)),
            Val::Text(fragments) if let [only] = &fragments[..] => literal(only).map(Cow::Borrowed),
            Val::Text(fragments) => fragments.iter().map(literal).collect(),
            _ => None,
        }
    }
}

impl<'a> Builder<'a> {
    pub(super) fn int(&mut self, value: i64) -> Val {
        Val::Static(self.set.exprs.int(value), Kind::Int)
    }

    pub(super) fn describe_kind(&self, kind: Kind) -> String {
        match kind {
            Kind::Int => "a number".into(),
            Kind::Bool => "a condition".into(),
            Kind::Type => "a type".into(),
            Kind::Text => "text".into(),
            Kind::Enum(n) => format!("one of {}", self.set.enumerations[n].members.join(", ")),
        }
    }

    pub(super) fn describe(&self, value: &Val) -> String {
        match value {
            Val::Static(_, kind) => self.describe_kind(*kind),
            Val::Float(_) => "a float".into(),
            Val::Word(word) => format!("`{word}`"),
            Val::Text(_) => "text".into(),
            Val::Local(_) | Val::Results(_) => "a value that is known only at run time".into(),
            Val::Tuple(values) => format!("{} values", values.len()),
        }
    }

    /// The value as something known while compiling, if it can be that.
    pub(super) fn try_static(&mut self, value: &Val, wanted: Option<Kind>) -> Option<(ExprId, Kind)> {
        match value {
            Val::Static(id, kind) => Some((*id, *kind)),
            Val::Local(local) if local.is_immediate => Some((self.set.exprs.add(Node::Value(local.slot)), Kind::Int)),
            Val::Word(_) | Val::Text(_) => self.word_as_static(&value.known_text()?, wanted),
            _ => None,
        }
    }

    pub(super) fn as_kind(&mut self, value: &Val, wanted: Kind, at: At) -> Result<ExprId> {
        match (self.try_static(value, Some(wanted)), value) {
            (Some((id, kind)), _) if kind == wanted || (kind, wanted) == (Kind::Bool, Kind::Int) => Ok(id),
            (Some((id, Kind::Int)), Val::Local(_)) if wanted == Kind::Bool => {
                let is_zero = self.set.exprs.with_int(Binary::Eq, id, 0);
                Ok(self.set.exprs.not(is_zero))
            }
            _ => Err(at.problem(format!("expected {}, found {}", self.describe_kind(wanted), self.describe(value)))),
        }
    }

    pub(super) fn expect(&mut self, expr: &'a Expr, wanted: Kind) -> Result<ExprId> {
        let value = self.evaluate(expr, &[])?;
        self.as_kind(&value, wanted, expr.at)
    }

    pub(super) fn condition(&mut self, expr: &'a Expr) -> Result<ExprId> {
        self.expect(expr, Kind::Bool)
    }

    /// A number that the rules alone settle.
    pub(super) fn known_number(&mut self, expr: &'a Expr, kind: Kind) -> Result<i64> {
        let id = self.expect(expr, kind)?;
        self.set.exprs.constant(id).ok_or_else(|| expr.at.problem("this must not depend on the target or the operands"))
    }

    pub(super) fn known_text(&mut self, expr: &'a Expr) -> Result<String> {
        let value = self.evaluate(expr, &[])?;
        let text = Val::Text(self.as_text(value, expr.at)?).known_text().map(String::from);
        text.ok_or_else(|| expr.at.problem("a name must not depend on the target or the operands"))
    }

    pub(super) fn as_text(&mut self, value: Val, at: At) -> Result<Vec<Fragment>> {
        let (id, kind) = match value {
            Val::Text(fragments) => return Ok(fragments),
            Val::Word(word) => return Ok(vec![Fragment::Literal(word.to_string())]),
            _ => self.try_static(&value, None).ok_or_else(|| {
                at.problem(format!("{} can't be put in a string; an operand is written `$name`", self.describe(&value)))
            })?,
        };
        Ok(match (self.set.exprs.constant(id), kind) {
            (Some(known), Kind::Bool) => vec![Fragment::Literal(known.to_string())],
            (Some(known), _) => vec![Fragment::Literal(self.set.spell(known, kind))],
            (None, Kind::Type) => vec![Fragment::Hole(Hole::TypeName(id))],
            (None, Kind::Enum(n)) => {
                let members = self.set.enumerations[n].members.clone().into_iter().enumerate().rev();
                members.fold(Vec::new(), |others, (n, name)| {
                    let is_this = self.set.exprs.with_int(Binary::Eq, id, n as i64);
                    vec![Fragment::Choice(is_this, vec![Fragment::Literal(name)], others)]
                })
            }
            _ => vec![Fragment::Hole(Hole::Number(id))],
        })
    }

    pub(super) fn new_local(&mut self, ty: ExprId) -> Local {
        self.next_local = self.next_local.saturating_add(1);
        Local { slot: self.next_local - 1, ty, is_immediate: false }
    }

    /// The value as an operand. A literal takes the type `ty`.
    pub(super) fn as_local(&mut self, value: &Val, ty: Option<ExprId>, at: At) -> Result<Local> {
        if let Val::Local(local) = value {
            return Ok(*local);
        }
        let literal =
            self.try_static(value, Some(Kind::Int)).filter(|&(_, kind)| matches!(kind, Kind::Int | Kind::Bool));
        if literal.is_none() && !matches!(value, Val::Float(_)) {
            return Err(at.problem(format!("expected an operand, found {}", self.describe(value))));
        }
        let truth = literal.filter(|&(_, kind)| kind == Kind::Bool).map(|_| self.set.exprs.ty(lowerdeck_ir::Ty::I1));
        let ty = ty.or(truth).ok_or_else(|| wants_type(at))?;
        let local = self.new_local(ty);
        self.steps.push(match (value, literal) {
            (Val::Float(float), _) => Step::Float { to: local.slot, ty, bits: float.to_bits() },
            (_, literal) => {
                Step::Constant { to: local.slot, ty, value: literal.map_or(ExprId::FALSE, |literal| literal.0) }
            }
        });
        Ok(local)
    }

    /// `operand.property`, or `type.property`.
    pub(super) fn property(&mut self, of: &Val, name: &str, at: At) -> Result<Val> {
        const NAMES: [&str; 15] = [
            "type",
            "bits",
            "bytes",
            "lanes",
            "element",
            "int",
            "holder",
            "register_bits",
            "lo",
            "hi",
            "value",
            "unsigned",
            "zeros",
            "sign_bits",
            "count",
        ];
        let ty = match of {
            Val::Local(local) => local.ty,
            Val::Results(types) if !types.is_empty() => types[0],
            Val::Tuple(values) if name == "count" => return Ok(self.int(values.len() as i64)),
            _ => self.as_kind(of, Kind::Type, at)?,
        };
        let exprs = &mut self.set.exprs;
        let (bits, lanes, element) =
            (exprs.unary(Unary::Bits, ty), exprs.unary(Unary::Lanes, ty), exprs.unary(Unary::Element, ty));
        Ok(match (name, of) {
            ("type", _) => Val::Static(ty, Kind::Type),
            ("bits", _) => Val::Static(bits, Kind::Int),
            ("bytes", _) => {
                let rounded = exprs.with_int(Binary::Add, bits, 7);
                Val::Static(exprs.with_int(Binary::Div, rounded, 8), Kind::Int)
            }
            ("lanes", _) => Val::Static(lanes, Kind::Int),
            ("element", _) => Val::Static(element, Kind::Type),
            ("int", _) => Val::Static(exprs.unary(Unary::IntType, bits), Kind::Type),
            ("holder", _) => Val::Static(exprs.unary(Unary::Holder, ty), Kind::Type),
            ("register_bits", _) => Val::Static(exprs.unary(Unary::RegisterBits, ty), Kind::Int),
            ("lo" | "hi", _) => {
                let [low_bits, low_lanes] = [bits, lanes].map(|whole| exprs.power_below(whole));
                let [part_bits, part_lanes] = [(bits, low_bits), (lanes, low_lanes)]
                    .map(|(whole, low)| if name == "lo" { low } else { exprs.binary(Binary::Sub, whole, low) });
                let (vector, int) =
                    (exprs.binary(Binary::VectorType, part_lanes, element), exprs.unary(Unary::IntType, part_bits));
                let is_vector = exprs.unary(Unary::IsVector, ty);
                Val::Static(exprs.add(Node::If(is_vector, vector, int)), Kind::Type)
            }
            ("value", Val::Local(local)) if local.is_immediate => {
                Val::Static(exprs.add(Node::Value(local.slot)), Kind::Int)
            }
            ("unsigned", Val::Local(local)) if local.is_immediate => {
                let (value, mask) = (exprs.add(Node::Value(local.slot)), exprs.unary(Unary::Mask, bits));
                Val::Static(exprs.binary(Binary::BitAnd, value, mask), Kind::Int)
            }
            ("zeros", Val::Local(local)) => Val::Static(exprs.add(Node::Zeros(local.slot)), Kind::Int),
            ("sign_bits", Val::Local(local)) => Val::Static(exprs.add(Node::SignBits(local.slot)), Kind::Int),
            _ if NAMES.contains(&name) => return Err(at.problem(format!("{} has no `{name}`", self.describe(of)))),
            _ => return Err(at.unknown("property", name, NAMES.into_iter())),
        })
    }
}

pub fn wants_type(at: At) -> Box<crate::Problem> {
    let mut problem = at.problem("nothing says what type this has; write it after a colon, as in `zext(x): i32`");
    problem.wants_type = true;
    problem
}
