//! Runs a rewrite's pattern and its replacement on terms, and says when the replacement is worse.

use lowerdeck_ir::{Flags, Op, Ty};
use lowerdeck_rule_compiler::rewrites::{
    Case, Fact, Form, Number, Replacement, Rewrite, Signature, bits_of, float_bits,
};
use rustc_hash::FxHashMap;

use super::floats::{self, Trial};
use super::splits::{self, Split};
use crate::prove::run::{Ran, Run, Stop};
use crate::solve::Model;
use crate::terms::{Function, Term, Terms};

#[derive(Clone, Copy)]
pub struct Value {
    pub bits: Term,
    pub is_poison: Term,
    pub ty: Ty,
}

pub struct Sides<'s> {
    pub run: Run<'s>,
    pub rewrite: &'s Rewrite,
    pub case: &'s Case,
    /// By their places in the pattern.
    pub matched: Vec<Value>,
    /// Whether a matched operation has a flag, for those that the rule asks about.
    pub flags: FxHashMap<(usize, Flags), Term>,
    pub facts: FxHashMap<(usize, Fact), Term>,
    /// What each `undef` so far stands for.
    choices: Vec<Term>,
    /// If set, the operands are these numbers.
    pub trial: Option<&'s Trial>,
}

/// What both sides come to.
pub struct Outcome {
    /// When the guard holds, and the pattern does nothing undefined.
    pub applies: Term,
    pub wanted: Value,
    pub found: Value,
    pub is_undefined: Term,
    /// Those of the pattern.
    choices: Vec<Term>,
}

pub struct Claim {
    pub terms: Terms,
    /// When the rule applies, and goes wrong.
    pub fault: Term,
    pub splits: Vec<Split>,
    matched: Vec<Value>,
    flags: Vec<(usize, Flags, Term)>,
    outcome: Outcome,
}

impl<'s> Sides<'s> {
    pub fn new(run: Run<'s>, rewrite: &'s Rewrite, case: &'s Case) -> Self {
        let matched = case.iter().map(|&ty| Value { bits: Term::FALSE, is_poison: Term::FALSE, ty }).collect();
        let (flags, facts, choices) = Default::default();
        Sides { run, rewrite, case, matched, flags, facts, choices, trial: None }
    }

    pub fn outcome(&mut self) -> Ran<Outcome> {
        self.read_leaves();
        // An operation's operands come after it.
        for (value, matched) in self.rewrite.pattern.iter().enumerate().rev() {
            if let Form::Operation { signature, flags, operands, .. } = &matched.form {
                let flags = self.matched_flags(value, signature, *flags);
                let operands: Vec<_> = operands.iter().map(|&operand| self.matched[operand]).collect();
                self.matched[value] = self.operation(signature, &flags, &operands, self.case[value])?;
            }
        }
        let is_excused = std::mem::replace(&mut self.run.undefined, Term::FALSE);
        let choices = std::mem::take(&mut self.choices);
        let guard = self.truth(&self.rewrite.guard);
        let found = self.replacement(&self.rewrite.replacement)?;
        let holds = self.run.terms.and(guard, self.run.given);
        let applies = self.run.terms.without(holds, is_excused);
        Ok(Outcome { applies, wanted: self.matched[0], found, is_undefined: self.run.undefined, choices })
    }

    pub fn claim(mut self) -> Ran<Claim> {
        let outcome = self.outcome()?;
        let splits = splits::of(self.rewrite, &self.matched);
        let mut flags: Vec<_> = self.flags.iter().map(|(&(value, flag), &term)| (value, flag, term)).collect();
        flags.sort_by_key(|flag| flag.2);
        let mut terms = self.run.terms;
        let same = terms.equal(outcome.wanted.bits, outcome.found.bits);
        let is_right = terms.without(same, outcome.found.is_poison);
        let [is_wrong, matters] = [is_right, outcome.wanted.is_poison].map(|truth| terms.not(truth));
        let is_wrong = terms.and_then(matters, is_wrong);
        let is_wrong = terms.or(is_wrong, outcome.is_undefined);
        let fault = terms.and_then(outcome.applies, is_wrong);
        let fault = for_any_choice(&mut terms, fault, &outcome, &self.matched);
        Ok(Claim { terms, fault, splits, matched: self.matched, flags, outcome })
    }

    fn read_leaves(&mut self) {
        for (value, matched) in self.rewrite.pattern.iter().enumerate() {
            let ty = self.case[value];
            let width = bits_of(ty);
            let terms = &mut self.run.terms;
            let bits = match (&matched.form, self.trial) {
                (Form::Operand { .. }, Some(trial)) => terms.constant(trial.operands[value].into(), width),
                (Form::Operand { is_immediate, .. }, None) => {
                    if !is_immediate {
                        self.matched[value].is_poison = terms.variable(1);
                    }
                    terms.variable(width)
                }
                (&Form::Same(first), _) => {
                    self.matched[value] = self.matched[first];
                    continue;
                }
                (&Form::Int(number), _) => terms.small(number, width),
                (&Form::Float(number), _) => self.float(number, ty),
                (Form::Undef, _) => self.choice(ty),
                (Form::Operation { .. }, _) => continue,
            };
            self.matched[value].bits = bits;
        }
    }

    fn float(&mut self, number: f64, ty: Ty) -> Term {
        let bits = float_bits(number, ty).expect("the rule compiler has checked each literal");
        self.run.terms.constant(bits.into(), ty.bits())
    }

    fn choice(&mut self, ty: Ty) -> Term {
        let choice = self.run.terms.variable(bits_of(ty));
        self.choices.push(choice);
        choice
    }

    /// A flag only adds poison, so one that the rule neither demands nor asks about can stay clear.
    fn matched_flags(&mut self, value: usize, signature: &Signature, demanded: Flags) -> Vec<(Flags, Term)> {
        let mut flags = Vec::new();
        for flag in signature.flags {
            let is_set = match self.trial {
                _ if demanded.contains(flag) => Term::TRUE,
                _ if !self.rewrite.computes(&|number| *number == Number::HasFlag(value, flag)) => continue,
                Some(trial) => Term(trial.flags[value].contains(flag).into()),
                None => self.run.terms.variable(1),
            };
            self.flags.insert((value, flag), is_set);
            flags.push((flag, is_set));
        }
        flags
    }

    fn replacement(&mut self, replacement: &Replacement) -> Ran<Value> {
        let defined = |bits, ty| Value { bits, is_poison: Term::FALSE, ty };
        Ok(match replacement {
            Replacement::Operand(value) => self.matched[*value],
            Replacement::Int(number, ty) => {
                let ty = ty.among(self.case);
                let number = self.number(number);
                defined(self.run.terms.resize_signed(number, bits_of(ty)), ty)
            }
            Replacement::Float(number, ty) => defined(self.float(*number, ty.among(self.case)), ty.among(self.case)),
            Replacement::Undef(ty) => defined(self.choice(ty.among(self.case)), ty.among(self.case)),
            Replacement::Operation(emitted) => {
                let operands = emitted.operands.iter().map(|it| self.replacement(it)).collect::<Ran<Vec<_>>>()?;
                let flags: Vec<_> = emitted.flags.iter().map(|(flag, given)| (*flag, self.truth(given))).collect();
                self.operation(&emitted.signature, &flags, &operands, emitted.ty.among(self.case))?
            }
            Replacement::If(condition, arms) => {
                let known = condition.given(self.case).map(|truth| Term(truth as u32));
                match known.unwrap_or_else(|| self.truth(condition)) {
                    Term::TRUE => self.replacement(&arms[0])?,
                    Term::FALSE => self.replacement(&arms[1])?,
                    condition => {
                        let opposite = self.run.terms.not(condition);
                        let arms = [self.under(condition, &arms[0])?, self.under(opposite, &arms[1])?];
                        self.choose(condition, arms)
                    }
                }
            }
        })
    }

    fn under(&mut self, condition: Term, replacement: &Replacement) -> Ran<Value> {
        let outer = self.run.path;
        self.run.path = self.run.terms.and(outer, condition);
        let value = self.replacement(replacement);
        self.run.path = outer;
        value
    }

    fn choose(&mut self, condition: Term, [a, b]: [Value; 2]) -> Value {
        let terms = &mut self.run.terms;
        Value {
            bits: terms.ite(condition, a.bits, b.bits),
            is_poison: terms.ite(condition, a.is_poison, b.is_poison),
            ..a
        }
    }

    fn operation(&mut self, signature: &Signature, flags: &[(Flags, Term)], operands: &[Value], ty: Ty) -> Ran<Value> {
        let mut spreading = operands;
        let mut result = Value { bits: Term::FALSE, is_poison: Term::FALSE, ty };
        match (&*signature.name, operands) {
            ("select", &[condition, a, b]) => {
                result = self.choose(condition.bits, [a, b]);
                spreading = &operands[..1];
            }
            ("freeze", &[x]) => {
                let choice = self.choice(ty);
                result.bits = self.run.terms.ite(x.is_poison, choice, x.bits);
                spreading = &[];
            }
            // A pointer is its address.
            ("bitcast" | "ptrtoint" | "inttoptr", &[x]) => result.bits = self.run.terms.resize(x.bits, bits_of(ty)),
            ("ptradd", &[p, offset]) => result.bits = self.run.terms.apply(Function::Add, p.bits, offset.bits),
            _ if floats::is_computed_by(signature) => {
                result = self.float_operation(&signature.name, flags, operands, ty)?
            }
            _ => result = self.integer_operation(&signature.name, flags, operands, ty)?,
        }
        for operand in spreading {
            result.is_poison = self.run.terms.or(result.is_poison, operand.is_poison);
        }
        Ok(result)
    }

    fn integer_operation(&mut self, name: &str, flags: &[(Flags, Term)], operands: &[Value], ty: Ty) -> Ran<Value> {
        let number = self.run.set.operations.iter().position(|operation| operation.name == name);
        let op = Op(number.ok_or_else(|| Stop::NoMeaning(name.into()))? as u16);
        let as_int = |ty| Ty::int(bits_of(ty));
        let key = self.run.tables.key(op, |n| as_int(operands[n].ty), |_| as_int(ty));
        let args: Vec<_> = operands.iter().map(|operand| operand.bits).collect();
        let bits = self.run.meaning(key, &args)?[0];
        let mut is_poison = std::mem::replace(&mut self.run.poison, Term::FALSE);
        for &(flag, is_set) in flags {
            self.run.meaning(key.with_flags(flag), &args)?;
            let is_broken = std::mem::replace(&mut self.run.poison, Term::FALSE);
            let counts = self.run.terms.and(is_set, is_broken);
            is_poison = self.run.terms.or(is_poison, counts);
        }
        // Poison may be the very value that makes a division undefined.
        if let ("udiv" | "urem" | "sdiv" | "srem", &[dividend, divisor]) = (name, operands) {
            let terms = &mut self.run.terms;
            let negates =
                if name.starts_with('s') { terms.with(Function::Equal, divisor.bits, -1) } else { Term::FALSE };
            let overflows = terms.and(dividend.is_poison, negates);
            let traps = terms.or(divisor.is_poison, overflows);
            let is_reached = terms.and(self.run.path, traps);
            self.run.undefined = terms.or(self.run.undefined, is_reached);
        }
        Ok(Value { bits, is_poison, ty })
    }
}

/// The pattern's `undef` may be any value, so the rule is right if one choice makes it so. The solver takes no
/// quantifiers, and is offered the likely choices.
fn for_any_choice(terms: &mut Terms, fault: Term, outcome: &Outcome, matched: &[Value]) -> Term {
    let Some(&first) = outcome.choices.first() else { return fault };
    let found = outcome.found.bits;
    let mut offers = vec![terms.small(0, terms.width(first)), terms.small(-1, terms.width(first)), found];
    let is_free = |terms: &Terms, term| !terms.below(term).iter().any(|part| outcome.choices.contains(part));
    for other in matched.iter().map(|value| value.bits) {
        if terms.width(other) == terms.width(found) {
            offers.extend([Function::Add, Function::Sub, Function::Xor].map(|it| terms.apply(it, found, other)));
            offers.push(terms.apply(Function::Sub, other, found));
        }
    }
    offers.retain(|&offer| is_free(terms, offer));
    let order = terms.below(fault);
    offers.into_iter().fold(Term::TRUE, |all, offer| {
        let fails = terms.rebuild(&order, |terms, old, new| {
            if outcome.choices.contains(&old) { terms.resize(offer, terms.width(old)) } else { new }
        });
        terms.and(all, fails)
    })
}

impl Claim {
    pub fn counter_example(&self, rewrite: &Rewrite, model: &Model) -> String {
        let number = |term: Term| self.terms.evaluate(&self.terms.below(term), model);
        let spell = |value: Value| match number(value.is_poison).bit(0) {
            true => "poison".into(),
            false => format!("{:#x}", number(value.bits)),
        };
        let mut givens = Vec::new();
        for (matched, &value) in rewrite.pattern.iter().zip(&self.matched) {
            if let Form::Operand { name, .. } = &matched.form {
                givens.push(format!("{name} = {}", spell(value)));
            }
        }
        for &(value, flag, _) in self.flags.iter().filter(|flag| number(flag.2).bit(0)) {
            let names = flag.iter_names().map(|(name, _)| name.to_lowercase());
            givens.extend(names.map(|name| format!("{name} on {}", rewrite.spell(value))));
        }
        let result = match number(self.outcome.is_undefined).bit(0) {
            true => "does something undefined".into(),
            false => format!("gives {}", spell(self.outcome.found)),
        };
        let givens = if givens.is_empty() { String::new() } else { format!("with {}, ", givens.join(", ")) };
        format!("{givens}{} is {}, but the rule {result}", rewrite.spell(0), spell(self.outcome.wanted))
    }
}
