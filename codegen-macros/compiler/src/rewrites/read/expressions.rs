//! Evaluates expressions, as far as they can be before there is an instruction to match.

use std::rc::Rc;

use lowerdeck_ir::Ty;

use super::patterns::flag_named;
use super::replacements::Draft;
use super::{Binding, MAX_DEPTH, MAX_USES, Reader};
use crate::problem::{At, Result};
use crate::rewrites::{Binary, FLOATS, Fact, Form as Matched, Number, Type, TypeSet, Unary};
use crate::syntax::ast::{Alternative, Call, Expr, Form, Ident, Pattern, Statement, StringPart};

#[derive(Clone)]
pub(super) enum Val {
    Number(Number),
    Float(f64),
    Type(Type),
    Word(Rc<str>),
    /// A value of the pattern.
    Matched(usize),
    Draft(Draft),
}

/// What is known of an operand.
const FACTS: [(&str, Fact); 7] = [
    ("zeros", Fact::Zeros),
    ("ones", Fact::Ones),
    ("umin", Fact::Umin),
    ("umax", Fact::Umax),
    ("smin", Fact::Smin),
    ("smax", Fact::Smax),
    ("is_single_bit", Fact::IsSingleBit),
];

impl<'a> Reader<'a> {
    pub(super) fn evaluate(&mut self, expr: &'a Expr) -> Result<Val> {
        Ok(match &expr.form {
            Form::Int(number) => Val::Number(Number::Int((*number).into())),
            Form::Float(number) => Val::Float(*number),
            Form::Word(word) => match (word.parse(), self.lookup(word), type_named(word)) {
                (Ok(number), ..) if word.starts_with(|c: char| c.is_ascii_digit()) => Val::Float(number),
                (_, Some((Binding::Val(value), _)), _) => value,
                (.., Some(ty)) => Val::Type(Type::Fixed(ty)),
                _ => Val::Word(word.clone()),
            },
            Form::Name(name) => self.name(name, expr.at)?,
            Form::String(parts) => Val::Word(self.text(parts, expr.at)?.into()),
            Form::Prefix(operator, operand) => self.prefix(operator, operand)?,
            Form::Infix(operator, a, b) => Val::Number(self.infix(operator, a, b, expr.at)?),
            Form::Property(of, name) => self.property(of, name)?,
            Form::Annotated(value, ty) => Val::Draft(Draft::Annotated(self.draft(value)?.into(), self.ty(ty)?)),
            Form::Is(value, pattern) => {
                let value = self.evaluate(value)?;
                Val::Number(self.matches(&value, pattern)?)
            }
            Form::Call(call) => self.call(call, expr.at)?,
            Form::If(condition, then, Some(otherwise)) => self.choice(condition, then, otherwise)?,
            Form::Match(value, arms) => self.first_arm(value, arms, expr.at)?,
            Form::Block(statements) => self.scoped(|reader| reader.block(statements, expr.at))?,
            _ => return Err(expr.at.problem("a rewrite can't use this kind of expression")),
        })
    }

    pub(super) fn truth(&mut self, expr: &'a Expr) -> Result<Number> {
        match self.evaluate(expr)? {
            Val::Number(truth) if truth.is_truth() => Ok(truth),
            _ => Err(expr.at.problem("expected a condition")),
        }
    }

    pub(super) fn ty(&mut self, expr: &'a Expr) -> Result<Type> {
        if let Val::Type(ty) = self.evaluate(expr)? { Ok(ty) } else { Err(expr.at.problem("expected a type")) }
    }

    pub(super) fn word(&mut self, expr: &'a Expr) -> Result<Rc<str>> {
        if let Val::Word(word) = self.evaluate(expr)? { Ok(word) } else { Err(expr.at.problem("expected a word")) }
    }

    fn integer(&mut self, expr: &'a Expr) -> Result<Number> {
        let value = self.evaluate(expr)?;
        self.expect_integer(&value, expr.at)
    }

    fn as_integer(&self, value: &Val) -> Option<Number> {
        match *value {
            Val::Number(ref number) if !number.is_truth() => Some(number.clone()),
            Val::Matched(value) if self.pattern[value].form.is_constant() => Some(Number::Fact(value, Fact::Signed)),
            _ => None,
        }
    }

    fn expect_integer(&self, value: &Val, at: At) -> Result<Number> {
        self.as_integer(value).ok_or_else(|| at.problem("expected a number, or an operand that is marked `imm`"))
    }

    fn text(&mut self, parts: &'a [StringPart], at: At) -> Result<String> {
        let each = parts.iter().map(|part| match part {
            StringPart::Text(text) => Ok(text.clone()),
            StringPart::Hole(hole) => Ok(self.word(hole)?.to_string()),
            StringPart::Operand(..) => Err(at.problem("a rewrite gives operations, not text")),
        });
        each.collect()
    }

    fn name(&mut self, name: &str, at: At) -> Result<Val> {
        if let Some((Binding::Val(value), _)) = self.lookup(name) {
            return Ok(value);
        }
        if let Some(value) = self.apply(name, Vec::new(), at)? {
            return Ok(value);
        }
        if let Some(ty) = type_named(name) {
            return Ok(Val::Type(Type::Fixed(ty)));
        }
        if let (Some(flag), Some(Matched::Operation { signature, .. })) =
            (flag_named(name), self.pattern.first().map(|root| &root.form))
        {
            // A family may ask for a flag that only some of its members can carry.
            let can_have = signature.flags.contains(flag);
            return Ok(Val::Number(if can_have { Number::HasFlag(0, flag) } else { Number::FALSE }));
        }
        Ok(match name {
            "true" => Val::Number(Number::TRUE),
            "false" => Val::Number(Number::FALSE),
            "infinity" => Val::Float(f64::INFINITY),
            "undef" => Val::Draft(Draft::Undef),
            _ => {
                let inner = self.scope[self.scope_floor..].iter().map(|(name, _)| name);
                return Err(at.unknown("name", name, inner.chain(self.globals.keys()).map(|name| &**name)));
            }
        })
    }

    /// Evaluates the definition of this name, if there is one.
    pub(super) fn apply(&mut self, name: &str, args: Vec<Val>, at: At) -> Result<Option<Val>> {
        let Some((Binding::Definition(definition), is_inner)) = self.lookup(name) else { return Ok(None) };
        let formals = definition.formals.as_deref().unwrap_or_default();
        if formals.len() != args.len() {
            return Err(at.problem(format!("`{name}` takes {} arguments, not {}", formals.len(), args.len())));
        }
        self.deeper(at, |reader| {
            if !is_inner {
                reader.scope_floor = reader.scope.len();
            }
            formals.iter().zip(args).for_each(|(formal, arg)| reader.bind(&formal.text, arg));
            reader.evaluate(&definition.body).map(Some)
        })
    }

    /// Runs `body` in a scope of its own, one definition deeper.
    pub(super) fn deeper<T>(&mut self, at: At, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(at.problem("this definition uses itself without end"));
        }
        self.uses += 1;
        if self.uses > MAX_USES {
            return Err(at.problem(format!("too much work: one rewrite uses definitions more than {MAX_USES} times")));
        }
        self.depth += 1;
        let outcome = self.scoped(body);
        self.depth -= 1;
        outcome
    }

    fn prefix(&mut self, operator: &str, operand: &'a Expr) -> Result<Val> {
        if operator == "!" {
            return Ok(Val::Number(Number::unary(Unary::Not, self.truth(operand)?)));
        }
        let value = self.evaluate(operand)?;
        if let ("-", Val::Float(number)) = (operator, &value) {
            return Ok(Val::Float(-number));
        }
        let number = self.expect_integer(&value, operand.at)?;
        Ok(Val::Number(match operator {
            "-" => Number::binary(Binary::Sub, Number::Int(0), number),
            _ => Number::binary(Binary::Xor, number, Number::Int(-1)),
        }))
    }

    fn infix(&mut self, operator: &str, a: &'a Expr, b: &'a Expr, at: At) -> Result<Number> {
        let not = |truth| Number::unary(Unary::Not, truth);
        let function = match operator {
            "&&" => return Ok(Number::binary(Binary::Both, self.truth(a)?, self.truth(b)?)),
            "||" => return Ok(Number::binary(Binary::Either, self.truth(a)?, self.truth(b)?)),
            "==" | "!=" => {
                let [a, b] = [self.evaluate(a)?, self.evaluate(b)?];
                let same = self.equal(&a, &b, at)?;
                return Ok(if operator == "==" { same } else { not(same) });
            }
            ">" => return self.infix("<", b, a, at),
            ">=" => return self.infix("<", a, b, at).map(not),
            "<=" => return self.infix("<", b, a, at).map(not),
            "%" => {
                return match [self.integer(a)?, self.integer(b)?] {
                    [bits @ Number::Bits(_), Number::Int(unit @ 1..)] if unit.count_ones() == 1 => {
                        Ok(Number::binary(Binary::And, bits, Number::Int(unit - 1)))
                    }
                    _ => Err(at.problem("a rewrite can use `%` only on a width and a power of two")),
                };
            }
            "<" => Binary::Less,
            "+" => Binary::Add,
            "-" => Binary::Sub,
            "*" => Binary::Mul,
            "&" => Binary::And,
            "|" => Binary::Or,
            "^" => Binary::Xor,
            "<<" => Binary::Shl,
            ">>" => Binary::Shr,
            _ => return Err(at.problem(format!("a rewrite has no `{operator}`; emit the operation on constants"))),
        };
        Ok(Number::binary(function, self.integer(a)?, self.integer(b)?))
    }

    fn equal(&self, a: &Val, b: &Val, at: At) -> Result<Number> {
        Ok(match (a, b) {
            (Val::Word(a), Val::Word(b)) => Number::Truth(a == b),
            (Val::Type(a), Val::Type(b)) => Number::SameType(*a, *b).folded(),
            (Val::Number(a), Val::Number(b)) if a.is_truth() && b.is_truth() => {
                Number::binary(Binary::Equal, a.clone(), b.clone())
            }
            _ => Number::binary(Binary::Equal, self.expect_integer(a, at)?, self.expect_integer(b, at)?),
        })
    }

    fn matches(&mut self, value: &Val, pattern: &'a Pattern) -> Result<Number> {
        if let Val::Type(ty) = *value {
            return Ok(Number::IsIn(ty, self.type_set(pattern)?).folded());
        }
        let mut any = Number::FALSE;
        for alternative in &pattern.alternatives {
            let test = match alternative {
                Alternative::Value(Expr { form: Form::Name(name), .. }) if **name == *"_" => Number::TRUE,
                Alternative::Value(expr) => {
                    let other = self.evaluate(expr)?;
                    self.equal(value, &other, expr.at)?
                }
                _ => return Err(pattern.at.problem("a rewrite can't use this kind of pattern")),
            };
            any = Number::binary(Binary::Either, any, test);
        }
        Ok(any)
    }

    fn property(&mut self, of: &'a Expr, name: &Ident) -> Result<Val> {
        let value = self.evaluate(of)?;
        let fact = FACTS.iter().find(|fact| *fact.0 == *name.text);
        let number = match (&value, &*name.text, fact) {
            (&Val::Matched(operand @ 1..), _, Some(&(_, fact))) => {
                self.narrow(operand, TypeSet::INT);
                Number::Fact(operand, fact)
            }
            (&Val::Matched(operand @ 1..), "is_imm", _) => Number::Fact(operand, Fact::IsImmediate),
            (&Val::Matched(operand), "unsigned", _) if self.pattern[operand].form.is_constant() => {
                Number::Fact(operand, Fact::Unsigned)
            }
            (_, "value", _) => self.expect_integer(&value, of.at)?,
            (_, "type", _) => return self.type_of(&value, of.at).map(Val::Type),
            (_, "bits", _) => Number::Bits(self.type_of(&value, of.at)?).folded(),
            (_, "precision", _) => Number::Precision(self.type_of(&value, of.at)?).folded(),
            _ => {
                let known = FACTS.iter().map(|fact| fact.0).chain(["type", "bits", "precision", "is_imm"]);
                return Err(name.at.unknown("property", &name.text, known.filter(|&known| *known != *name.text)));
            }
        };
        Ok(Val::Number(number))
    }

    fn type_of(&self, value: &Val, at: At) -> Result<Type> {
        let ty = match value {
            Val::Type(ty) => Some(*ty),
            Val::Matched(value) => Some(self.type_of_matched(*value)),
            Val::Draft(draft) => self.own_type(draft),
            _ => None,
        };
        ty.ok_or_else(|| at.problem("nothing says what type this has"))
    }

    fn call(&mut self, call: &'a Call, at: At) -> Result<Val> {
        let mut names = Vec::new();
        self.each_name(std::slice::from_ref(&call.callee), &mut |_, name, _| {
            names.push(name.to_owned());
            Ok(())
        })?;
        let [name] = &names[..] else { return Err(at.problem("only a pattern can list several names")) };
        let args = call.args.iter().map(|arg| self.evaluate(arg)).collect::<Result<Vec<_>>>()?;
        if call.attributes.is_empty()
            && let Some(value) = self.apply(name, args.clone(), at)?
        {
            return Ok(value);
        }
        let integer = |value| self.expect_integer(value, at);
        Ok(Val::Number(match (&**name, &args[..]) {
            ("trailing_zeros", [a]) => Number::unary(Unary::TrailingZeros, integer(a)?),
            ("min", [a, b]) => Number::binary(Binary::Min, integer(a)?, integer(b)?),
            ("max", [a, b]) => Number::binary(Binary::Max, integer(a)?, integer(b)?),
            _ => return self.operation(name, call, args, at).map(Val::Draft),
        }))
    }

    fn choice(&mut self, condition: &'a Expr, then: &'a Expr, otherwise: &'a Expr) -> Result<Val> {
        let condition = match self.truth(condition)? {
            Number::Truth(truth) => return self.evaluate(if truth { then } else { otherwise }),
            open => open,
        };
        Ok(match [self.evaluate(then)?, self.evaluate(otherwise)?] {
            [Val::Number(a), Val::Number(b)] if a.is_truth() == b.is_truth() => {
                Val::Number(Number::If([condition, a, b].into()))
            }
            [a, b] => {
                let arms = [Draft::new(a, then.at)?, Draft::new(b, otherwise.at)?];
                Val::Draft(Draft::If(condition, arms.into()))
            }
        })
    }

    fn first_arm(&mut self, value: &'a Expr, arms: &'a [(Pattern, Expr)], at: At) -> Result<Val> {
        let value = self.evaluate(value)?;
        for (pattern, body) in arms {
            match self.matches(&value, pattern)? {
                Number::Truth(true) => return self.evaluate(body),
                Number::Truth(false) => {}
                _ => return Err(at.problem("a rewrite's `match` must be settled by its family; use `if`")),
            }
        }
        Err(at.problem("no arm matches"))
    }

    fn block(&mut self, statements: &'a [Statement], at: At) -> Result<Val> {
        match statements {
            [Statement::Expr(last)] => self.evaluate(last),
            [Statement::Let(names, expr), rest @ ..] if names.len() == 1 => {
                let value = self.evaluate(expr)?;
                self.bind(&names[0].text, value);
                self.block(rest, at)
            }
            _ => Err(at.problem("a rewrite's block is some `let`s of one name each, and then a value")),
        }
    }
}

fn type_named(name: &str) -> Option<Ty> {
    let bits = name.strip_prefix('i').and_then(|bits| bits.parse().ok()).filter(|bits| (1..=u64::BITS).contains(bits));
    bits.map(Ty::int).or_else(|| FLOATS.iter().map(|float| float.0).find(|ty| format!("{ty:#}") == name))
}
