//! Runs expansions and meanings on terms, as the legalizer runs expansions on values.

use lowerdeck_ir::{Span, Ty};
use lowerdeck_rule_compiler::bytecode::{Bytecode, Evaluator, Key, MAX_SETTINGS, Slot, Step};
use lowerdeck_rule_compiler::{Operation, Role, RuleSet};
use rustc_hash::FxHashMap;

use crate::terms::{Function, Term, Terms};

/// Meanings may use each other this deep.
const MAX_DEPTH: u32 = 1000;

/// Why a rule can't be put as a question.
pub enum Stop {
    /// It computes with a constant operand in a way that only numbers allow.
    NeedsConstants,
    NotIntegers,
    /// It emits what is ill typed, so the checker has made sure that this case never comes up.
    Unreachable,
    NoMeaning(String),
    /// It is wrong whatever the values.
    Malformed(String),
}

pub type Ran<T> = Result<T, Stop>;

/// A rule or a meaning that is being run.
#[derive(Clone)]
pub struct Frame {
    pub key: Key,
    pub locals: Vec<Term>,
}

pub struct Run<'r> {
    pub set: &'r RuleSet,
    pub tables: &'r Bytecode<'r>,
    pub settings: [i64; MAX_SETTINGS],
    pub terms: Terms,
    /// When the step in hand is reached.
    pub path: Term,
    /// When the operation in hand gives poison.
    pub poison: Term,
    /// When something undefined has happened, or a loop has not ended.
    pub undefined: Term,
    /// When something that was `require`d is false.
    pub unmet: Term,
    /// What holds of the facts about operands.
    pub given: Term,
    /// When some operation that was emitted gave poison.
    pub spoiled: Term,
    pub carry: Term,
    /// An operand's known zeros (`false`) or sign bits (`true`).
    pub facts: FxHashMap<(Term, bool), Term>,
    /// Whether an expression has counted the bits of an unknown.
    pub counts_bits: bool,
    pub made_garbage: bool,
    /// Whether the rule itself has a loop.
    pub loops: bool,
    depth: u32,
}

pub fn width_of(ty: Ty) -> Ran<u32> {
    match ty {
        Ty::VOID => Err(Stop::Malformed("a value has no bits".into())),
        _ if ty.is_int() => Ok(ty.bits()),
        _ => Err(Stop::NotIntegers),
    }
}

impl<'r> Run<'r> {
    pub fn new(set: &'r RuleSet, tables: &'r Bytecode<'r>, settings: [i64; MAX_SETTINGS], terms: Terms) -> Self {
        let (path, given, facts) = (Term::TRUE, Term::TRUE, FxHashMap::default());
        let [poison, undefined, unmet, spoiled, carry] = [Term::FALSE; 5];
        let (counts_bits, made_garbage, loops, depth) = Default::default();
        Run {
            set,
            tables,
            settings,
            terms,
            path,
            poison,
            undefined,
            unmet,
            given,
            spoiled,
            carry,
            facts,
            counts_bits,
            made_garbage,
            loops,
            depth,
        }
    }

    pub fn env<'e>(&'e self, key: &'e Key) -> Evaluator<'e> {
        Evaluator {
            access: key.access,
            flags: key.flags,
            settings: &self.settings,
            ..Evaluator::of_types(self.tables, &key.types)
        }
    }

    pub fn widths(&self, slots: &[Slot], key: &Key) -> Ran<Vec<u32>> {
        slots.iter().map(|slot| width_of(self.env(key).ty(slot.ty))).collect()
    }

    /// An operation as a rule uses it. Once instructions are chosen, poison is some value and spreads no further.
    pub fn emit(&mut self, key: Key, args: &[Term]) -> Ran<Vec<Term>> {
        let mut results = self.meaning(key, args)?;
        let poison = std::mem::replace(&mut self.poison, Term::FALSE);
        self.spoiled = self.terms.or(self.spoiled, poison);
        for result in results.iter_mut().filter(|_| poison != Term::FALSE) {
            let garbage = self.terms.variable(self.terms.width(*result));
            *result = self.terms.ite(poison, garbage, *result);
        }
        Ok(results)
    }

    pub fn meaning(&mut self, key: Key, args: &[Term]) -> Ran<Vec<Term>> {
        let operation = match &self.set.operations[key.op.index()] {
            &Operation { role: Role::Behind(op), .. } => &self.set.operations[op.index()],
            operation => operation,
        };
        let (params, results) =
            (self.widths(self.tables.params(key.op), &key)?, self.widths(self.tables.results(key.op), &key)?);
        self.expect("takes", &operation.name, args, &params)?;
        let values = match operation.meaning {
            _ if operation.role == Role::Primitive => self.primitive(&operation.name, args, &results)?,
            None => return Err(Stop::NoMeaning(operation.name.clone())),
            Some(_) if self.depth == MAX_DEPTH => {
                return Err(Stop::Malformed(format!("the meaning of `{}` uses itself without end", operation.name)));
            }
            Some(meaning) => {
                self.depth += 1;
                let values = self.expansion(meaning.program, meaning.frame, key, args)?;
                self.depth -= 1;
                values
            }
        };
        self.expect("gives", &operation.name, &values, &results)?;
        Ok(values)
    }

    pub fn expect(&self, verb: &str, name: &str, values: &[Term], widths: &[u32]) -> Ran<()> {
        let found = values.iter().map(|&value| self.terms.width(value));
        if found.clone().eq(widths.iter().copied()) {
            return Ok(());
        }
        Err(Stop::Malformed(format!("`{name}` {verb} values of {widths:?} bits, not {:?}", found.collect::<Vec<_>>())))
    }

    fn primitive(&mut self, name: &str, args: &[Term], results: &[u32]) -> Ran<Vec<Term>> {
        let terms = &mut self.terms;
        let function = Function::NAMES.iter().find(|entry| entry.1 == name);
        let value = match (name, args, results, function) {
            (_, &[a, b], _, Some(&(function, _))) if terms.width(a) == terms.width(b) => terms.apply(function, a, b),
            ("ite", &[c, a, b], ..) if (terms.width(c), terms.width(a)) == (1, terms.width(b)) => terms.ite(c, a, b),
            ("bvconcat", &[low, high], ..) => terms.concat(high, low),
            ("slice", &[x, from], &[width], _) => {
                let from = terms.value(from).and_then(|from| u32::try_from(from).ok());
                let from = from.filter(|from| from.saturating_add(width) <= terms.width(x));
                terms.slice(x, from.ok_or_else(|| Stop::Malformed("a slice lies outside its value".into()))?, width)
            }
            ("garbage", [], &[width], _) => {
                self.made_garbage = true;
                terms.variable(width)
            }
            ("carry_flag", [], ..) => self.carry,
            ("poison_if" | "undefined_if" | "require" | "set_carry_flag", &[c], [], _) if terms.width(c) == 1 => {
                let (state, value) = match name {
                    "poison_if" => (&mut self.poison, c),
                    "undefined_if" => (&mut self.undefined, c),
                    "require" => (&mut self.unmet, terms.not(c)),
                    _ => (&mut self.carry, c),
                };
                let value = if name == "set_carry_flag" { value } else { terms.or(*state, value) };
                *state = terms.ite(self.path, value, *state);
                return Ok(Vec::new());
            }
            _ => return Err(Stop::NoMeaning(name.into())),
        };
        Ok(vec![value])
    }

    pub fn expansion(&mut self, program: u32, size: u16, key: Key, args: &[Term]) -> Ran<Vec<Term>> {
        let mut frame = Frame { key, locals: args.to_vec() };
        frame.locals.resize(size.into(), Term::FALSE);
        self.program(program, &mut frame)
    }

    fn program(&mut self, program: u32, frame: &mut Frame) -> Ran<Vec<Term>> {
        let program = self.tables.programs[program as usize];
        for &step in &self.tables.steps[program.steps.range()] {
            let (to, values) = self.step(step, frame)?;
            frame.locals[to.into()..][..values.len()].copy_from_slice(&values);
        }
        Ok(self.listed(program.results, frame))
    }

    fn listed(&self, list: Span, frame: &Frame) -> Vec<Term> {
        self.tables.locals[list.range()].iter().map(|&local| frame.locals[local as usize]).collect()
    }

    fn step(&mut self, step: Step, frame: &mut Frame) -> Ran<(u16, Vec<Term>)> {
        Ok(match step {
            Step::Constant { to, ty, value } => {
                let (width, value) = (width_of(self.env(&frame.key).ty(ty))?, self.number(value, frame)?);
                (to, vec![self.number_as(value, width)])
            }
            Step::Float { .. } => return Err(Stop::NotIntegers),
            Step::Emit { to, op, types, access, keeps_flags, args } => {
                let key = self.env(&frame.key).emitted(op, types, access, keeps_flags);
                if self.depth == 0 && !self.env(&key).holds(self.tables.op(op).valid) {
                    return Err(Stop::Unreachable);
                }
                let args = self.listed(args, frame);
                (to, if self.depth == 0 { self.emit(key, &args)? } else { self.meaning(key, &args)? })
            }
            Step::When { to, condition, then, otherwise } => {
                let condition = self.truth(condition, frame)?;
                (to, self.choose(condition, then, otherwise, frame)?)
            }
            Step::If { to, condition, then, otherwise } => {
                self.expect("takes", "if", &[frame.locals[condition as usize]], &[1])?;
                (to, self.choose(frame.locals[condition as usize], then, otherwise, frame)?)
            }
            Step::Loop { to, initial, body } => {
                self.repeat(to.into(), self.listed(initial, frame), body, frame)?;
                (to, Vec::new())
            }
        })
    }

    /// Runs a program that is reached only if the condition holds.
    fn under(&mut self, condition: Term, program: u32, frame: &mut Frame) -> Ran<Vec<Term>> {
        let outer = self.path;
        self.path = self.terms.and(outer, condition);
        let values = self.program(program, frame)?;
        self.path = outer;
        Ok(values)
    }

    fn choose(&mut self, condition: Term, then: u32, otherwise: u32, frame: &mut Frame) -> Ran<Vec<Term>> {
        if let Term::TRUE | Term::FALSE = condition {
            return self.program(if condition == Term::TRUE { then } else { otherwise }, frame);
        }
        let opposite = self.terms.not(condition);
        let (first, second) = (self.under(condition, then, frame)?, self.under(opposite, otherwise, frame)?);
        self.expect("gives", "else", &second, &first.iter().map(|&value| self.terms.width(value)).collect::<Vec<_>>())?;
        Ok(first.into_iter().zip(second).map(|(a, b)| self.terms.ite(condition, a, b)).collect())
    }

    /// Unrolls a loop once for each bit of the widest type in hand. One that may go on is at fault.
    fn repeat(&mut self, first: usize, mut carried: Vec<Term>, body: u32, frame: &mut Frame) -> Ran<()> {
        let widths: Vec<_> = [1].into_iter().chain(carried.iter().map(|&value| self.terms.width(value))).collect();
        let mut goes_on = Term::TRUE;
        self.loops |= self.depth == 0;
        for _ in 0..frame.key.types.map(Ty::bits).into_iter().fold(1, u32::max) {
            let mut inner = frame.clone();
            inner.locals[first..][..carried.len()].copy_from_slice(&carried);
            carried = self.under(goes_on, body, &mut inner)?;
            self.expect("carries", "loop", &carried, &widths)?;
            for (old, new) in frame.locals.iter_mut().zip(inner.locals) {
                let is_first = self.terms.width(*old) != self.terms.width(new);
                *old = if is_first { new } else { self.terms.ite(goes_on, new, *old) };
            }
            goes_on = self.terms.without(goes_on, carried.remove(0));
            if goes_on == Term::FALSE {
                return Ok(());
            }
        }
        let endless = self.terms.and(self.path, goes_on);
        self.undefined = self.terms.or(self.undefined, endless);
        Ok(())
    }
}
