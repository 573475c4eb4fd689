//! Legalization and selection, in one forward pass.
//!
//! [`Legalizer::emit`] takes an operation on any types and finds its rule. A rule either selects an instruction or
//! emits simpler operations in turn; the rule compiler has checked that this ends. A value that no one register
//! holds is a `PARTS`, which costs no instruction.

mod constants;
mod expand;
mod facts;
mod fold;
mod machine;
mod parts;
mod plans;
mod select;
mod spellings;
mod vectors;
mod walk;

use std::collections::BTreeSet;

use smallvec::SmallVec;

pub use machine::{Machine, Offsets};
pub use spellings::{Fragment, Mention};
pub use walk::Scratch;

use crate::ir::Error;
use crate::ir::{Block, Function, Op, Origin, Span, Ty, Value};
use crate::tables::{Body, Env, Key, Place, Repr, Tables, Target};
use machine::Locals;
use plans::{Course, NoteId, PlanId};

pub type Values = SmallVec<[Value; 8]>;

/// Room for a list of values whose length is known beforehand. Unlike [`Values`], it is filled with no checks.
struct Room<const N: usize>([Value; N], Vec<Value>);

impl<const N: usize> Room<N> {
    #[inline]
    fn new() -> Self {
        Room([Value::NONE; N], Vec::new())
    }

    #[inline]
    fn take(&mut self, len: usize) -> &mut [Value] {
        if len > N {
            self.1.resize(len, Value::NONE);
            return &mut self.1;
        }
        &mut self.0[..len]
    }
}

/// What the rules leave to the product that drives them: the calling convention, and the names of things.
pub trait Host {
    /// The values of the function's `PARAM`s, in order. Called in the entry block, before anything else.
    fn parameters(&self, legalizer: &mut Legalizer, source: &Function) -> Values;

    /// The address of a global, as a constant or a [`Legalizer::symbol`].
    fn global(&self, legalizer: &mut Legalizer, global: u64, ty: Ty) -> Value;

    /// Lowers a `CALL`, `ASM`, `ALLOCA`, `VA_START` or `VA_ARG`, or stores the operands of a `RETURN`. Gives the results.
    fn lower(&self, legalizer: &mut Legalizer, source: &Function, inst: Value, args: &[Value]) -> Values;

    /// Calls the support routine whose body is the operation `routine`.
    fn call_routine(&self, legalizer: &mut Legalizer, routine: Op, args: &[Value]) -> Values;
}

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub folds: bool,
    /// Record the rules behind each instruction.
    pub trace: bool,
    /// A more capable target, tried for just the operations that the usual one refuses.
    pub ceiling: Option<&'a Target<'a>>,
}

pub struct Legalizer<'a> {
    pub target: &'a Target<'a>,
    /// The same, except while the ceiling is being tried.
    usual_target: &'a Target<'a>,
    tables: &'a Tables<'a>,
    host: &'a dyn Host,
    options: Options<'a>,
    out: &'a mut Machine,
    block: Block,
    origin: Origin,
    /// The rules being applied, outermost first, if they are traced.
    trail: Vec<u32>,
    fold_depth: u32,
    /// The first failure. Work goes on with undefined values until the instruction in hand is done.
    error: Option<Error>,
}

impl Legalizer<'_> {
    /// The operation's result; for several, a value that [`results`](Self::results) takes apart.
    pub fn emit(&mut self, key: &Key, args: &[Value]) -> Value {
        if key.op.is_built_in() {
            return self.built_in(key.op, key.types, args);
        }
        let plan = self.plan(key);
        self.follow(plan, args)
    }

    #[inline(always)]
    fn plan(&mut self, key: &Key) -> PlanId {
        self.out.plans.find(self.tables, key, !std::ptr::eq(self.target, self.usual_target))
    }

    fn follow(&mut self, id: PlanId, args: &[Value]) -> Value {
        let plan = &self.out.plans[id];
        let swapped;
        let args = match *args {
            [a, b] if plan.is_commutative && self.is_constant(a) => {
                swapped = [b, a];
                &swapped
            }
            _ => args,
        };
        if let Some(value) = self.evaluate(id, args).or_else(|| self.fold(id, args)) {
            return value;
        }
        match self.out.plans[id].course {
            Course::Direct(direct) => self.select_directly(id, direct, args),
            Course::Settled { rule, note } => self.apply(rule, id, note, args, args),
            Course::Open => self.find_and_apply(id, args),
        }
    }

    #[inline(never)]
    fn find_and_apply(&mut self, plan: PlanId, args: &[Value]) -> Value {
        let (key, locals) = (self.out.plans[plan].key, Locals::new(self.out, args));
        match self.target.rule_for(&key, &locals) {
            Some(rule) if !matches!(self.tables.rules[rule as usize].body, Body::Reject(_)) => {
                if locals.were_read() {
                    let note = self.out.plans.note(plan, rule);
                    return self.apply(rule, plan, note, args, args);
                }
                let note = self.out.plans.add_notes(1);
                self.out.plans.set_course(plan, Course::Settled { rule, note });
                let result = self.apply(rule, plan, note, args, args);
                if let Some(direct) = self.direct(rule, note, args) {
                    self.out.plans.set_course(plan, Course::Direct(direct));
                }
                result
            }
            refusal => self.refuse(refusal, &key, args),
        }
    }

    #[cold]
    fn refuse(&mut self, refusal: Option<u32>, key: &Key, args: &[Value]) -> Value {
        if let Some(ceiling) = self.options.ceiling.take() {
            let usual = std::mem::replace(&mut self.target, ceiling);
            let result = self.emit(key, args);
            (self.target, self.options.ceiling) = (usual, Some(ceiling));
            return result;
        }
        let message = match refusal.map(|rule| (rule, self.tables.rules[rule as usize].body)) {
            Some((rule, Body::Reject(message))) => {
                self.out.note_fired(rule);
                self.target.env(key, &Locals::new(self.out, args)).message(message)
            }
            _ => self.why_no_rule(key, args),
        };
        self.fail_with(key, message)
    }

    /// As [`emit`](Self::emit), for an operation whose types follow from its operands and its one result.
    pub fn emit_as(&mut self, op: Op, args: &[Value], result: Ty) -> Value {
        let key = self.tables.key(op, |n| self.ty(args[n]), |_| result);
        self.emit(&key, args)
    }

    /// `locals` are the operands, or what a fold has matched.
    fn apply(&mut self, rule: u32, plan: PlanId, note: NoteId, args: &[Value], locals: &[Value]) -> Value {
        self.out.note_fired(rule);
        if self.options.trace {
            self.trail.push(rule);
        }
        let result = match self.tables.rules[rule as usize].body {
            Body::Select(ref template) => self.select(plan, note, template, args, locals),
            Body::Expand { program, frame } => self.expand(program, frame, plan, note, locals),
            ref other => self.delegate(other, plan, args),
        };
        self.trail.pop();
        result
    }

    #[inline(never)]
    fn delegate(&mut self, body: &Body, plan: PlanId, args: &[Value]) -> Value {
        let key = self.out.plans[plan].key;
        match *body {
            Body::Split => self.split(&key, args),
            Body::Defer(op) => self.emit(&Key { op, ..key }, args),
            Body::Call(routine) => {
                let results = self.host.call_routine(self, routine, args);
                self.bundle(&results)
            }
            _ => unreachable!("the rule compiler gives operations no other bodies"),
        }
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Ty {
        self.out.function[value].ty
    }

    /// The bits of a constant of at most 64 bits.
    #[inline]
    pub fn bits(&self, value: Value) -> Option<u64> {
        self.out.function.bits(value)
    }

    /// Whether the value is a constant or a symbol.
    pub fn is_literal(&self, value: Value) -> bool {
        matches!(self.out.function[self.out.function.producer(value)].op, Op::CONSTANT | Op::UNDEF | Op::SYMBOL)
    }

    #[inline]
    fn is_constant(&self, value: Value) -> bool {
        self.out.function[value].op == Op::CONSTANT
    }

    #[inline]
    pub fn is_legal(&self, ty: Ty) -> bool {
        matches!(self.tables.repr(ty), Repr::Register { .. })
    }

    #[inline]
    fn result_types(&self, key: &Key) -> SmallVec<[Ty; 4]> {
        let env = Env::of_types(self.tables, &key.types);
        self.tables.results(key.op).iter().map(|slot| env.ty(slot.ty)).collect()
    }

    /// An operation's results as one value.
    #[inline]
    fn bundle(&mut self, results: &[Value]) -> Value {
        match *results {
            [] => Value::NONE,
            [only] => only,
            _ => self.out.parts(Ty::VOID, results),
        }
    }

    #[inline]
    pub fn results(&self, bundle: Value) -> Values {
        match bundle {
            Value::NONE => Values::new(),
            _ if self.ty(bundle) == Ty::VOID => self.out.function.args(bundle).into(),
            _ => smallvec::smallvec![bundle],
        }
    }

    /// Fails at the instruction in hand.
    #[cold]
    pub fn fail(&mut self, message: impl Into<Box<str>>) {
        self.error.get_or_insert_with(|| Error::new(self.origin.source, message));
    }

    /// Fails if the rules refuse the type.
    #[inline]
    pub fn accepts(&mut self, ty: Ty) -> bool {
        match self.tables.repr(ty.element()) {
            Repr::Refused(rule) => self.refuse_type(ty, rule),
            _ => true,
        }
    }

    #[cold]
    fn refuse_type(&mut self, ty: Ty, rule: Option<u32>) -> bool {
        let message = match rule.map(|rule| self.tables.rules[rule as usize].body) {
            Some(Body::Reject(message)) => self.target.env(&Key::new(Op::UNDEF, &[ty.element()]), &()).message(message),
            _ => format!("values of type {ty} are not supported"),
        };
        self.fail(message);
        false
    }

    #[cold]
    fn fail_with(&mut self, key: &Key, message: String) -> Value {
        self.fail(message);
        let results: Values = self.result_types(key).iter().map(|&ty| self.undef(ty)).collect();
        self.bundle(&results)
    }

    /// Only an intrinsic can lack a rule: the target is too old, or an immediate is out of range.
    #[cold]
    fn why_no_rule(&self, key: &Key, args: &[Value]) -> String {
        let locals = Locals::new(self.out, args);
        let env = self.target.env(key, &locals);
        let rules = self.tables.candidates(key).iter().map(|candidate| candidate.rule as usize);
        let (fitting, others): (Vec<_>, _) = rules.partition(|&rule| env.holds(self.tables.rules[rule].guard));
        let either = |rules: &[usize], text: fn(&Place) -> Span, joint: &str| {
            let texts = rules.iter().map(|&rule| self.tables.str(text(&self.tables.places[rule])));
            Vec::from_iter(texts.filter(|text| !text.is_empty()).collect::<BTreeSet<_>>()).join(joint)
        };
        let name = self.tables.name(key.op);
        match either(&others, |place| place.demands, ", or ") {
            _ if !fitting.is_empty() => {
                format!("{name} needs a target with {}", either(&fitting, |place| place.label, ", or with "))
            }
            demands if demands.is_empty() => format!("{} does not take these arguments", self.tables.describe(key)),
            demands => format!("{name} does not take these arguments; it needs {demands}"),
        }
    }
}
