//! Runs expansions and meanings on terms, as the legalizer runs expansions on values.

use lowerdeck_ir::{Access, Op, Span, Ty};
use lowerdeck_rule_compiler::bytecode::{Bytecode, Evaluator, Key, MAX_SETTINGS, Slot, Step};
use lowerdeck_rule_compiler::{Operation, Role, RuleSet};
use rustc_hash::FxHashMap;

use super::memory::Memory;
use super::primitives::known_format;
use crate::terms::{Term, Terms};

/// Meanings may use each other this deep.
const MAX_DEPTH: u32 = 1000;
/// A label is some number of this width.
const LABEL_BITS: u32 = 16;

/// Why a rule can't be put as a question.
pub enum Stop {
    /// It computes with a constant operand in a way that only numbers allow.
    NeedsConstants,
    /// It is of a kind that the prover can't judge, for this reason.
    Beyond(&'static str),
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
    /// When some result is only an approximation.
    pub approximates: Term,
    /// The operations after which `undefined` or `unmet` had grown, with what it then was.
    pub culprits: Vec<(Term, Op)>,
    pub memory: Memory,
    /// What the last `qualify_access` was given.
    pub qualified: Access,
    /// Where control has gone, or else [`NO_EXIT`](Self::NO_EXIT).
    pub exit: Term,
    /// Each float that was computed, and the same with any NaN in place of a NaN.
    pub nans: Vec<(Term, Term)>,
    pub made_nan: bool,
    /// Whether denormals are flushed where the target may do so, and whether a meaning has asked that.
    pub is_flushing: bool,
    pub may_flush: bool,
    depth: u32,
}

pub fn width_of(ty: Ty) -> Ran<u32> {
    match ty.bits() {
        _ if ty == Ty::VOID => Err(Stop::Malformed("a value has no bits".into())),
        0 => Err(Stop::Beyond("it has a type that is no number")),
        bits => Ok(bits),
    }
}

/// As [`width_of`], for an operand, which may also be a label.
pub fn operand_width(ty: Ty) -> Ran<u32> {
    if ty == Ty::VOID { Ok(LABEL_BITS) } else { width_of(ty) }
}

/// The operation whose recipes or body an operation holds, or else itself.
pub fn front(set: &RuleSet, op: Op) -> (Op, &Operation) {
    let op = if let Role::Behind(front) = set.operations[op.index()].role { front } else { op };
    (op, &set.operations[op.index()])
}

type Compute<'c, 'r> = &'c mut dyn FnMut(&mut Run<'r>, Key, &[Term]) -> Ran<Vec<Term>>;

impl<'r> Run<'r> {
    pub const NO_EXIT: i64 = -1;

    pub fn new(set: &'r RuleSet, tables: &'r Bytecode<'r>, settings: [i64; MAX_SETTINGS], mut terms: Terms) -> Self {
        Run {
            set,
            tables,
            settings,
            exit: terms.small(Run::NO_EXIT, u64::BITS),
            terms,
            path: Term::TRUE,
            poison: Term::FALSE,
            undefined: Term::FALSE,
            unmet: Term::FALSE,
            given: Term::TRUE,
            spoiled: Term::FALSE,
            carry: Term::FALSE,
            facts: FxHashMap::default(),
            counts_bits: false,
            made_garbage: false,
            loops: false,
            approximates: Term::FALSE,
            culprits: Vec::new(),
            memory: Memory::default(),
            qualified: Access(0),
            nans: Vec::new(),
            made_nan: false,
            is_flushing: true,
            may_flush: false,
            depth: 0,
        }
    }

    /// Primitives and instructions are the last operations.
    pub fn named(&self, role: Role, name: &str) -> Option<Op> {
        let axioms = self.set.operations.iter().enumerate().rev();
        let mut axioms = axioms.take_while(|(_, it)| matches!(it.role, Role::Primitive | Role::Instruction));
        axioms.find(|(_, it)| it.name == name && it.role == role).map(|(n, _)| Op(n as u16))
    }

    /// Any value of the type.
    pub fn unknown(&mut self, ty: Ty) -> Ran<Term> {
        if known_format(ty.element()).is_err() {
            return Ok(self.terms.variable(operand_width(ty)?));
        }
        let lanes: Vec<_> = (0..ty.lanes()).map(|_| self.terms.float_variable(ty.element())).collect();
        Ok(self.terms.joined(&lanes))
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

    /// Computes a lanewise operation on vectors a lane at a time, and any other as it is.
    pub fn by_lanes(&mut self, key: Key, args: &[Term], compute: Compute<'_, 'r>) -> Ran<Vec<Term>> {
        if !self.tables.op(key.op).lanewise || !key.types[0].is_vector() {
            return compute(self, key, args);
        }
        self.expect("takes", self.tables.name(key.op), args, &self.widths(self.tables.params(key.op), &key)?)?;
        let (count, scalar) = (key.types[0].lanes(), Key { types: key.types.map(Ty::element), ..key });
        let mut results = vec![Vec::new(); self.tables.results(key.op).len()];
        for n in 0..count {
            let lanes: Vec<_> = args.iter().map(|&arg| self.lane(arg, n, count)).collect();
            for (result, lane) in results.iter_mut().zip(compute(self, scalar, &lanes)?) {
                result.push(lane);
            }
        }
        Ok(results.iter().map(|lanes| self.terms.joined(lanes)).collect())
    }

    pub fn lane(&mut self, vector: Term, n: u32, count: u32) -> Term {
        let width = self.terms.width(vector) / count;
        self.terms.slice(vector, n * width, width)
    }

    /// An operation as a rule uses it. Once instructions are chosen, poison is some value and spreads no further.
    pub fn emit(&mut self, key: Key, args: &[Term]) -> Ran<Vec<Term>> {
        let before = [self.undefined, self.unmet];
        self.memory.event += 1;
        let results = self.by_lanes(key, args, &mut |run, key, args| {
            let mut results = run.meaning(key, args)?;
            let poison = std::mem::replace(&mut run.poison, Term::FALSE);
            run.spoiled = run.terms.or(run.spoiled, poison);
            for result in results.iter_mut().filter(|_| poison != Term::FALSE) {
                let garbage = run.terms.variable(run.terms.width(*result));
                *result = run.terms.ite(poison, garbage, *result);
            }
            Ok(results)
        })?;
        let grown = [self.undefined, self.unmet].into_iter().filter(|now| !before.contains(now));
        self.culprits.extend(grown.map(|now| (now, key.op)));
        Ok(results)
    }

    pub fn meaning(&mut self, key: Key, args: &[Term]) -> Ran<Vec<Term>> {
        self.by_lanes(key, args, &mut Self::scalar_meaning)
    }

    fn scalar_meaning(&mut self, key: Key, args: &[Term]) -> Ran<Vec<Term>> {
        let operation = front(self.set, key.op).1;
        let params = self.tables.params(key.op).iter().map(|slot| operand_width(self.env(&key).ty(slot.ty)));
        let (params, results) = (params.collect::<Ran<Vec<_>>>()?, self.widths(self.tables.results(key.op), &key)?);
        self.expect("takes", &operation.name, args, &params)?;
        let values = match operation.meaning {
            None if operation.role == Role::Primitive => self.primitive(&key, args, &results)?,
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
                let (ty, value) = (self.env(&frame.key).ty(ty), self.number(value, frame)?);
                let lane = self.number_as(value, width_of(ty.element())?);
                (to, vec![self.terms.joined(&vec![lane; ty.lanes() as usize])])
            }
            Step::Float { to, ty, bits } => {
                let ty = self.env(&frame.key).ty(ty);
                let lane = self.terms.float_constant(known_format(ty.element())?, f64::from_bits(bits));
                (to, vec![self.terms.joined(&vec![lane; ty.lanes() as usize])])
            }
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
        if self.depth == 0 && !frame.key.types[0].is_int() {
            return Err(Stop::Beyond("it has a loop whose rounds no width bounds"));
        }
        for _ in 0..frame.key.types.map(Ty::bits).into_iter().fold(1, u32::max) {
            let mut inner = frame.clone();
            inner.locals[first..][..carried.len()].copy_from_slice(&carried);
            carried = self.under(goes_on, body, &mut inner)?;
            if self.depth == 0 && !self.memory.touches.is_empty() {
                return Err(Stop::Beyond("it loops over memory"));
            }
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
