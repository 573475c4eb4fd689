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
mod vectors;
mod walk;

use smallvec::SmallVec;

pub use machine::{Fragment, Machine, Mention};
pub(crate) use machine::{Locals, Spelling};
pub use walk::Scratch;

use crate::Error;
use crate::ir::{Block, Function, Inst, Op, Origin, Span, Ty, Value};
use crate::tables::{Body, Effect, Env, Key, Repr, Tables, Target, Template};
use machine::{Selection, Symbol};

pub type Values = SmallVec<[Value; 8]>;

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
    tables: &'a Tables<'a>,
    host: &'a dyn Host,
    options: Options<'a>,
    out: &'a mut Machine,
    block: Block,
    origin: Origin,
    /// The rules being applied, outermost first.
    trail: SmallVec<[u32; 16]>,
    fold_depth: u32,
    /// The first failure. Work goes on with undefined values until the instruction in hand is done.
    error: Option<Error>,
}

impl Legalizer<'_> {
    /// The operation's result; for several, a value that [`results`](Self::results) takes apart.
    pub fn emit(&mut self, key: &Key, args: &[Value]) -> Value {
        if key.op.is_built_in() {
            return self.built_in(key, args);
        }
        let swapped;
        let args = match *args {
            [a, b] if self.tables.op(key.op).commutative && self.is_constant(a) => {
                swapped = [b, a];
                &swapped
            }
            _ => args,
        };
        if let Some(value) = self.evaluate(key, args).or_else(|| self.fold(key, args)) {
            return value;
        }
        match self.target.rule_for(key, &Locals(self.out, args)) {
            Some(rule) if !matches!(self.tables.rules[rule as usize].body, Body::Reject(_)) => {
                self.apply(rule, key, args, args)
            }
            refusal => self.refuse(refusal, key, args),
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
        match refusal {
            Some(rule) => self.apply(rule, key, args, args),
            None => self.fail_with(key, self.why_no_rule(key, args)),
        }
    }

    /// As [`emit`](Self::emit), for an operation whose types follow from its operands and its one result.
    pub fn emit_as(&mut self, op: Op, args: &[Value], result: Ty) -> Value {
        let key = self.tables.key(op, |n| self.ty(args[n]), |_| result);
        self.emit(&key, args)
    }

    /// `locals` are the operands, or what a fold has matched.
    fn apply(&mut self, rule: u32, key: &Key, args: &[Value], locals: &[Value]) -> Value {
        self.out.fired[rule as usize / 64] |= 1 << (rule % 64);
        self.trail.push(rule);
        let row = &self.tables.rules[rule as usize];
        let result = match row.body {
            Body::Select(ref template) => {
                let result = self.select(key, template, args, locals);
                if result != Value::NONE {
                    self.out.derive_facts(key, args, result);
                }
                result
            }
            Body::Expand { program, frame } => self.expand(program, frame, key, locals),
            Body::Split => self.split(key, args),
            Body::Defer(op) => self.emit(&Key { op, ..*key }, args),
            Body::Call(routine) => {
                let results = self.host.call_routine(self, routine, args);
                self.bundle(&results)
            }
            Body::Reject(message) => {
                let message = self.target.env(key, &Locals(self.out, args)).message(message);
                self.fail_with(key, message)
            }
            _ => unreachable!("the rule compiler gives operations no other bodies"),
        };
        self.trail.pop();
        result
    }

    fn select(&mut self, key: &Key, template: &Template, args: &[Value], locals: &[Value]) -> Value {
        let mut operands = Values::new();
        for (n, &local) in locals.iter().enumerate() {
            let bit = 1u64.unbounded_shl(n as u32);
            operands.push(match local {
                _ if template.absorbed & bit != 0 => self.undef(Ty::VOID),
                _ if template.addresses & bit != 0 => self.as_address(local),
                _ => self.as_operand(local),
            });
        }
        // Later folds may look into an instruction only if it still has its operation's operands.
        let op = if operands[..] == *args { key.op } else { Op::FOLDED };
        let spelling = Spelling::Template { template: template.pieces, registers_only: template.registers_only };
        let is_root = match self.tables.op(key.op).effect {
            Effect::Pure => false,
            Effect::Reads => !key.access.is_plain(),
            Effect::Writes => true,
        };
        let selection = Selection { spelling, types: key.types, is_root, trail: Span::EMPTY };
        let inst = Inst::new(op, Ty::VOID).with_flags(key.flags).with_access(key.access);
        match self.tables.results(key.op) {
            [only] => self.place(inst, selection, &operands, &[Env::of_types(self.tables, &key.types).ty(only.ty)]),
            [] => self.place(inst, selection, &operands, &[]),
            _ => self.place(inst, selection, &operands, &self.result_types(key)),
        }
    }

    /// Appends an instruction with a register for each part of each result.
    fn place(&mut self, mut inst: Inst, mut selection: Selection, operands: &[Value], results: &[Ty]) -> Value {
        if self.options.trace {
            selection.trail = Span::append(&mut self.out.trails, &self.trail);
        }
        inst.imm |= (self.out.selections.len() as u64) << 32;
        inst.origin = self.origin;
        self.out.selections.push(selection);
        if let [ty] = *results
            && self.is_legal(ty)
        {
            return self.out.function.push(self.block, Inst { ty, ..inst }, operands);
        }
        if results.is_empty() {
            self.out.function.push(self.block, inst, operands);
            return Value::NONE;
        }
        let mut registers = SmallVec::new();
        results.iter().for_each(|&ty| self.register_types(ty, &mut registers));
        inst.ty = registers.first().copied().unwrap_or(Ty::VOID);
        let first = self.out.function.push(self.block, inst, operands);
        for &ty in registers.iter().skip(1) {
            self.out.function.add_result(first, ty);
        }
        let mut next = (0..).map(|n| first.result(n));
        let values: Values = results.iter().map(|&ty| self.assemble(ty, &mut next)).collect();
        self.bundle(&values)
    }

    /// Appends an instruction that the host spells, and gives its results.
    pub fn assembly(&mut self, fragments: &[Fragment], args: &[Value], results: &[Ty], is_root: bool) -> Values {
        let spelling = Spelling::Fragments(Span::append(&mut self.out.fragments, fragments));
        let selection = Selection { spelling, types: Default::default(), is_root, trail: Span::EMPTY };
        let operands: Values = args.iter().map(|&arg| self.as_operand(arg)).collect();
        let bundle = self.place(Inst::new(Op::ASM, Ty::VOID), selection, &operands, results);
        self.results(bundle)
    }

    /// Keeps what `write` appends, for a [`Fragment`] or a [`symbol`](Self::symbol).
    pub fn text(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Span {
        let start = self.out.text.len();
        write(&mut self.out.text);
        Span { start: start as u32, len: (self.out.text.len() - start) as u32 }
    }

    /// The address of something that the assembly names.
    pub fn symbol(&mut self, name: Span, ty: Ty, shows_zero_offset: bool) -> Value {
        self.out.symbols.push(Symbol { name, shows_zero_offset });
        let number = self.out.symbols.len() as u64 - 1;
        self.out.function.make(Inst::new(Op::SYMBOL, ty).with_imm(number << 32), &[])
    }

    /// Takes a constant offset out of an address.
    fn as_address(&mut self, address: Value) -> Value {
        let function = &mut self.out.function;
        let Inst { op, ty, .. } = function[address];
        if op == Op::ADD
            && let Some(offset) = function.bits(function.arg(address, 1))
            && let Ok(offset) = i32::try_from(ty.signed(offset))
            && !function[function.arg(address, 0)].op.floats()
        {
            let base = function.arg(address, 0);
            return function.make(Inst::new(Op::SYMBOL, ty).with_imm(u64::from(offset as u32)), &[base]);
        }
        address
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
        let locals = Locals(self.out, args);
        let env = self.target.env(key, &locals);
        let fitting = self.tables.candidates(key).iter().map(|candidate| candidate.rule as usize);
        let needs: Vec<_> = fitting
            .filter(|&rule| env.holds(self.tables.rules[rule].guard))
            .map(|rule| self.tables.str(self.tables.places[rule].label))
            .collect();
        match needs[..] {
            [] => format!("{} does not take these arguments", self.tables.describe(key)),
            _ => format!("{} needs a target with {}", self.tables.name(key.op), needs.join(", or with ")),
        }
    }
}
