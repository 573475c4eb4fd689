//! What a name means: the rules' own definitions, and the words that the language provides.

use crate::bytecode::{Binary, Expr as Node, ExprId, Op, Unary};
use lowerdeck_ir::{Field, Flags, Ty, string_number};

use super::values::Val;
use super::{Binding, Builder, MAX_DEPTH, MAX_USES};
use crate::Kind;
use crate::problem::{At, Result};
use crate::syntax::ast::Definition;

/// The enumerations that every rule set has, by their place in `RuleSet::enumerations`.
pub const SPACE: usize = 0;
pub const ORDER: usize = 1;
pub const SCOPE: usize = 2;
pub const EVICTION: usize = 3;
pub const PREFETCH: usize = 4;

/// An `Int` is an alignment: the rules see it in bytes, and the field holds its logarithm.
pub const ATTRIBUTES: [(&str, Field, Kind); 11] = [
    ("align", Field::ALIGN, Kind::Int),
    ("source_align", Field::SOURCE_ALIGN, Kind::Int),
    ("order", Field::ORDER, Kind::Enum(ORDER)),
    ("scope", Field::SCOPE, Kind::Enum(SCOPE)),
    ("volatile", Field::VOLATILE, Kind::Bool),
    ("invariant", Field::INVARIANT, Kind::Bool),
    ("space", Field::SPACE, Kind::Enum(SPACE)),
    ("source_space", Field::SOURCE_SPACE, Kind::Enum(SPACE)),
    ("l1_eviction", Field::L1_EVICTION, Kind::Enum(EVICTION)),
    ("l2_eviction", Field::L2_EVICTION, Kind::Enum(EVICTION)),
    ("l2_prefetch", Field::L2_PREFETCH, Kind::Enum(PREFETCH)),
];

const TYPES: [(&str, Ty); 8] = [
    ("f16", Ty::F16),
    ("bf16", Ty::BF16),
    ("f32", Ty::F32),
    ("f64", Ty::F64),
    ("f80", Ty::F80),
    ("f128", Ty::F128),
    ("ppc_f128", Ty::PPC_F128),
    ("void", Ty::VOID),
];

#[derive(Clone, Copy)]
pub enum Function {
    Unary(Unary),
    Binary(Binary),
}

/// The functions on numbers.
pub const FUNCTIONS: [(&str, Function); 11] = [
    ("mask", Function::Unary(Unary::Mask)),
    ("ilog2", Function::Unary(Unary::Log2)),
    ("trailing_zeros", Function::Unary(Unary::TrailingZeros)),
    ("count_ones", Function::Unary(Unary::Ones)),
    ("min", Function::Binary(Binary::Min)),
    ("max", Function::Binary(Binary::Max)),
    ("udiv_magic", Function::Binary(Binary::UdivMagic)),
    ("udiv_shift", Function::Binary(Binary::UdivShift)),
    ("udiv_overflows", Function::Binary(Binary::UdivOverflows)),
    ("sdiv_magic", Function::Binary(Binary::SdivMagic)),
    ("sdiv_shift", Function::Binary(Binary::SdivShift)),
];

impl<'a> Builder<'a> {
    /// Also whether it is the binding of an enclosing block or rule.
    pub(super) fn lookup(&self, name: &str, at: At, accept: impl Fn(&Binding) -> bool) -> Option<(Binding<'a>, bool)> {
        // A scope can hold hundreds of operands, and the first letters tell most of them from the name.
        let is_named = |bound: &str| bound.as_bytes().first() == name.as_bytes().first() && bound == name;
        let inner =
            self.scope[self.scope_floor..].iter().rev().find(|(bound, binding)| is_named(bound) && accept(binding));
        let global = || {
            self.globals
                .get(&*self.key(name, at))
                .filter(|binding| accept(binding))
                .map(|binding| (binding.clone(), false))
        };
        inner.map(|(_, binding)| (binding.clone(), true)).or_else(global)
    }

    pub(super) fn try_name(&mut self, name: &str, hints: &[ExprId], at: At) -> Result<Option<Val>> {
        let is_value = |binding: &Binding| !matches!(binding, Binding::Definition(Definition { formals: Some(_), .. }));
        match self.lookup(name, at, is_value) {
            Some((Binding::Val(value), _)) => Ok(Some(value)),
            Some((Binding::Definition(definition), is_inner)) => {
                self.apply(definition, is_inner, Vec::new(), hints, at).map(Some)
            }
            Some((Binding::Set(_), _)) => Err(at.problem(format!("`{name}` is a set; test it with `is`"))),
            None => Ok(self.provided(name)),
        }
    }

    pub(super) fn name(&mut self, name: &str, hints: &[ExprId], at: At) -> Result<Val> {
        self.try_name(name, hints, at)?.ok_or_else(|| at.unknown("name", name, self.visible_names().into_iter()))
    }

    pub(super) fn visible_names(&self) -> Vec<&str> {
        let own = self.scope[self.scope_floor..]
            .iter()
            .map(|(name, _)| &**name)
            .chain(self.globals.keys().map(|name| &**name));
        let members = self.set.enumerations.iter().flat_map(|enumeration| &enumeration.members).map(String::as_str);
        own.chain(members).chain(TYPES.map(|entry| entry.0)).chain(ATTRIBUTES.map(|entry| entry.0)).collect()
    }

    pub(super) fn provided(&mut self, name: &str) -> Option<Val> {
        let exprs = &mut self.set.exprs;
        let width =
            name.strip_prefix('i').and_then(|bits| bits.parse().ok()).filter(|bits| (1..=Ty::MAX_BITS).contains(bits));
        if let Some(ty) = width.map(Ty::int).or(TYPES.iter().find(|entry| entry.0 == name).map(|entry| entry.1)) {
            return Some(Val::Static(exprs.ty(ty), Kind::Type));
        }
        if let Some(&(_, field, kind)) = ATTRIBUTES.iter().find(|entry| entry.0 == name) {
            let raw = exprs.add(Node::Field(field));
            return Some(Val::Static(
                if kind == Kind::Int { exprs.binary(Binary::Shl, ExprId::TRUE, raw) } else { raw },
                kind,
            ));
        }
        if let Some(flag) = Flags::from_name(&name.to_uppercase()).filter(|_| name.starts_with(char::is_lowercase)) {
            return Some(Val::Static(exprs.add(Node::Flag(flag.bits())), Kind::Bool));
        }
        let is_member =
            || self.set.enumerations.iter().any(|enumeration| enumeration.members.iter().any(|member| member == name));
        match name {
            "true" => Some(Val::Static(ExprId::TRUE, Kind::Bool)),
            "false" => Some(Val::Static(ExprId::FALSE, Kind::Bool)),
            "infinity" => Some(Val::Float(f64::INFINITY)),
            "nan" => Some(Val::Float(f64::NAN)),
            _ => is_member().then(|| Val::Word(name.into())),
        }
    }

    pub(super) fn word_as_static(&mut self, word: &str, wanted: Option<Kind>) -> Option<(ExprId, Kind)> {
        if let Some(Kind::Enum(n)) = wanted {
            let position = self.set.enumerations[n].members.iter().position(|member| member == word)?;
            return Some((self.set.exprs.int(position as i64), Kind::Enum(n)));
        }
        if wanted == Some(Kind::Text) {
            return Some((self.set.exprs.int(string_number(word.as_bytes()) as i64), Kind::Text));
        }
        if let Ok(number) = word.parse() {
            return Some((self.set.exprs.int(number), Kind::Int));
        }
        let floor = std::mem::replace(&mut self.scope_floor, self.scope.len());
        let meaning = self.try_name(word, &[], At::default());
        self.scope_floor = floor;
        if let Ok(Some(Val::Static(id, kind))) = meaning { Some((id, kind)) } else { None }
    }

    /// Evaluates a definition's body, with its formals bound to `args`.
    pub(super) fn apply(
        &mut self,
        definition: &'a Definition,
        is_inner: bool,
        args: Vec<Val>,
        hints: &[ExprId],
        at: At,
    ) -> Result<Val> {
        self.used_definitions.insert(definition.name.at);
        let formals = definition.formals.as_deref().unwrap_or_default();
        if formals.len() != args.len() {
            return Err(at.problem(format!(
                "`{}` takes {} arguments, not {}",
                definition.name.text,
                formals.len(),
                args.len()
            )));
        }
        let evaluate = |builder: &mut Self, args: Vec<Val>| {
            builder.deeper(at, |builder| {
                builder.scope_floor = if is_inner { builder.scope_floor } else { builder.scope.len() };
                formals.iter().zip(args).for_each(|(formal, arg)| builder.bind(&formal.text, arg));
                builder.evaluate(&definition.body, hints)
            })
        };
        if is_inner { evaluate(self, args) } else { self.remembering(definition, args, evaluate) }
    }

    /// Runs `body` in a scope of its own, one definition deeper.
    pub(super) fn deeper<T>(&mut self, at: At, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(at.problem("this definition uses itself without end"));
        }
        self.uses += 1;
        if self.uses > MAX_USES {
            return Err(at.problem(format!("too much work: one rule uses definitions more than {MAX_USES} times")));
        }
        let (scope, floor) = (self.scope.len(), self.scope_floor);
        self.depth += 1;
        let outcome = body(self);
        self.depth -= 1;
        self.scope.truncate(scope);
        self.scope_floor = floor;
        outcome
    }

    /// Operations may be spelled in capitals, as LLVM's are.
    pub(super) fn ops_named(&self, name: &str, at: At) -> Result<Vec<Op>> {
        let named = |name: &str| self.ops_by_name.get(&*self.key(name, at));
        let found = named(name).or_else(|| named(&name.to_lowercase()));
        found.cloned().ok_or_else(|| {
            let known = self.ops_by_name.keys().map(String::as_str).chain(self.globals.keys().map(|name| &**name));
            at.unknown("operation", name, known.chain(FUNCTIONS.map(|entry| entry.0)))
        })
    }
}
