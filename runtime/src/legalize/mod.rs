//! Legalization and selection, in one forward pass.
//!
//! [`Legalizer::emit`] takes an operation on any types to its rules. A rule either selects an instruction or emits
//! simpler operations in turn; the rule compiler has checked that this ends. A value that no one register holds is a
//! `PARTS`, which costs no instruction.

mod constants;
mod control;
mod parts;
mod rows;
mod select;
mod vectors;
mod walk;

use fixedbitset::FixedBitSet;
pub use lowerdeck_ir::machine::{Fragment, Offsets, OperandSlot};
use lowerdeck_ir::machine::{KnownBits, Machine, SelectionId};
use lowerdeck_ir::{Block, Function, GlobalId, Inst, Op, Origin, Span, Ty, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use walk::{LARGEST_FUNCTION, Scratch};

use crate::Code;
use crate::tables::{Dispatch, Env, Key, OpInfo, Repr, SettingValues, Tables, Text};

pub type Values = SmallVec<[Value; 8]>;

/// Selections by their rule and key, which are packed into words.
type SelectionCache = FxHashMap<(u64, u64, u64, u16), SelectionId>;

/// Folds apply to what folds emit, this deep. Past it only total rules do, so no set of folds can loop.
const MAX_FOLD_DEPTH: u32 = 16;

/// What the rules leave to the product that drives them: the calling convention, and the names of things.
pub trait Host {
    /// Gives the values of the function's `PARAM`s, in order. It is called in the entry block, before anything else.
    fn parameters(&self, legalizer: &mut Legalizer, source: &Function) -> Values;

    /// Gives the address of a global, as a constant or a [`Legalizer::symbol`].
    fn global(&self, legalizer: &mut Legalizer, global: GlobalId, ty: Ty) -> Value;

    /// Lowers a `CALL`, `ASM`, `ALLOCA`, `VA_START` or `VA_ARG`, or stores the operands of a `RETURN`. Gives the results.
    fn lower(&self, legalizer: &mut Legalizer, source: &Function, inst: Value, args: &[Value]) -> Values;

    /// Calls the support routine whose body is the operation `routine`.
    fn call_routine(&self, legalizer: &mut Legalizer, routine: Op, args: &[Value]) -> Values;
}

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub settings: SettingValues,
    /// The settings of a more capable target, for just the operations that the usual one refuses.
    pub ceiling: Option<SettingValues>,
    pub folds: bool,
    /// Record the rules behind each instruction.
    pub trace: bool,
}

/// Why a function can't be lowered. The product puts it in words.
#[derive(Debug)]
pub struct Failure {
    /// As in [`Origin::source`].
    pub source: u32,
    pub cause: Cause,
}

#[derive(Debug)]
pub enum Cause {
    /// A `reject` rule or the host gave this reason.
    Refused(Box<str>),
    /// No `type` rule takes the type.
    UnsupportedType(Ty),
    /// No row takes an intrinsic. Those of the `fitting` rules would, on another target.
    NoRow { key: Key, fitting: Vec<u32> },
    /// The function has grown past [`LARGEST_FUNCTION`].
    TooLarge,
}

/// The legalizer's output, and what it keeps from one function to the next. So one workspace serves one rule set.
#[derive(Default)]
pub struct Workspace {
    pub machine: Machine,
    /// Each rule that has fired in this function, with the source of the first instruction that it served.
    pub fired: Vec<(u32, u32)>,
    has_fired: FixedBitSet,
    /// The machine's shared selections, and the settings that they were spelled for.
    selections: SelectionCache,
    settings: Option<SettingValues>,
}

pub struct Legalizer<'a> {
    pub tables: &'a Tables<'a>,
    /// Those of the options, or of their ceiling while that is being tried.
    pub settings: &'a SettingValues,
    code: &'a dyn Code,
    host: &'a dyn Host,
    options: &'a Options,
    out: &'a mut Machine,
    fired: &'a mut Vec<(u32, u32)>,
    has_fired: &'a mut FixedBitSet,
    selections: &'a mut SelectionCache,
    /// The lanes that a packed vector was built from, as a `PARTS`.
    built_from: FxHashMap<Value, Value>,
    /// The packed vector and the lane that a scalar was taken from.
    taken_from: FxHashMap<Value, (Value, u32)>,
    block: Block,
    origin: Origin,
    /// The rules being applied, outermost first, if they are traced.
    trail: Vec<u32>,
    /// Whether the optional folds are on.
    folds: bool,
    /// How many more folds may nest.
    folds_left: u32,
    /// The first failure. Work goes on with undefined values until the instruction in hand is done.
    failure: Option<Failure>,
}

/// The operands or results of a rule, whose number the rule compiler has checked.
#[inline]
pub fn array<const N: usize>(values: &[Value]) -> [Value; N] {
    values.try_into().expect("an operation has the operands and results of its signature")
}

impl Legalizer<'_> {
    /// Gives the operation's result; for several, a value that [`results`](Self::results) takes apart.
    pub fn emit(&mut self, key: &Key, args: &[Value]) -> Value {
        if key.op.is_built_in() {
            return self.built_in(key.op, key.types, args);
        }
        let info = self.tables.op(key.op);
        let swapped;
        let args = match *args {
            [a, b] if info.commutative && self.is_constant(a) => {
                swapped = [b, a];
                &swapped
            }
            _ => args,
        };
        if let Some(value) = self.fold_constants(key, args) {
            return value;
        }
        let outer_rules = self.trail.len();
        let result = self.fold(info, key, args).or_else(|| match info.rules {
            Dispatch::Function(function) => self.code.lower(function, self, key, args),
            Dispatch::Rows(_) => self.apply_row(key, args),
        });
        self.trail.truncate(outer_rules);
        result.unwrap_or_else(|| self.refuse_without_row(key, args))
    }

    /// As [`emit`](Self::emit), for an operation with no flags and no attributes.
    #[inline(never)]
    pub fn op<const T: usize, const A: usize>(&mut self, op: Op, types: [Ty; T], args: [Value; A]) -> Value {
        self.emit(&Key::new(op, &types), &args)
    }

    /// As [`emit`](Self::emit), for an operation whose types follow from its operands and its one result.
    pub fn emit_as(&mut self, op: Op, args: &[Value], result: Ty) -> Value {
        let key = self.tables.key(op, |n| self.ty(args[n]), |_| result);
        self.emit(&key, args)
    }

    #[inline(always)]
    fn fold(&mut self, info: &OpInfo, key: &Key, args: &[Value]) -> Option<Value> {
        let function = info.folds.filter(|_| (self.folds || info.always_folds) && self.folds_left > 0)?;
        let made = self.out.function.value_count()..Value::NONE.index();
        self.folds_left -= 1;
        let result = self.code.fold(function, self, key, args);
        self.folds_left += 1;
        let result = result?;
        // The operations that the fold chose may say less of the result's bits than the one that they replace.
        if made.contains(&result.index()) && !self.out.function[result].op.is_unplaced() {
            self.out.derive_known_bits(key.op, key.types[0], args, result);
        }
        Some(result)
    }

    /// Notes that a rule applies. Each rule calls this before it emits or selects.
    #[inline]
    pub fn fire(&mut self, rule: u32) {
        if !self.has_fired.put(rule as usize) {
            self.fired.push((rule, self.origin.source));
        }
        if self.options.trace {
            self.trail.push(rule);
        }
    }

    /// The operands of the instruction that made `value`, if that is an `op` which was selected as it stands.
    #[inline]
    pub fn operands_of(&self, value: Value, op: Op) -> Option<&[Value]> {
        match self.out.function[value] {
            Inst { op: own, .. } if own == op => Some(self.out.function.args(value)),
            Inst { op: Op::PARTS, ty: Ty::I1, .. } => self.operands_of_comparison(value, op),
            _ => None,
        }
    }

    /// The same, where the target holds an `i1` in a wider register.
    #[cold]
    fn operands_of_comparison(&self, flag: Value, op: Op) -> Option<&[Value]> {
        let held = self.out.function.arg(flag, 0);
        let operands = (self.out.function[held].op == op).then(|| self.out.function.args(held))?;
        let key = self.tables.key(op, |n| self.ty(operands[n]), |_| Ty::VOID);
        (*self.result_types(&key) == [Ty::I1]).then_some(operands)
    }

    pub fn call_routine(&mut self, routine: Op, args: &[Value]) -> Value {
        let results = self.host.call_routine(self, routine, args);
        self.bundle(&results)
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Ty {
        self.out.function[value].ty
    }

    pub fn known_bits(&self, value: Value) -> KnownBits {
        self.out.known_bits_of(value)
    }

    #[inline]
    pub fn is_legal(&self, ty: Ty) -> bool {
        self.tables.is_legal(ty)
    }

    fn result_types(&self, key: &Key) -> SmallVec<[Ty; 4]> {
        let env = Env::of_types(self.tables, &key.types);
        self.tables.results(key.op).iter().map(|slot| env.ty(slot.ty)).collect()
    }

    /// An operation's results as one value.
    pub fn bundle(&mut self, results: &[Value]) -> Value {
        match *results {
            [] => Value::NONE,
            [only] => only,
            _ => self.out.parts(Ty::VOID, results),
        }
    }

    /// The reverse of [`bundle`](Self::bundle).
    #[inline]
    pub fn results(&self, bundle: Value) -> Values {
        if bundle == Value::NONE {
            Values::new()
        } else if self.ty(bundle) == Ty::VOID {
            self.out.function.args(bundle).into()
        } else {
            smallvec::smallvec![bundle]
        }
    }

    /// Fails at the instruction in hand.
    #[cold]
    pub fn fail(&mut self, reason: impl Into<Box<str>>) {
        self.fail_for(Cause::Refused(reason.into()));
    }

    #[cold]
    fn fail_for(&mut self, cause: Cause) {
        self.failure.get_or_insert(Failure { source: self.origin.source, cause });
    }

    /// Fails if the rules refuse the type.
    #[inline]
    pub fn accepts(&mut self, ty: Ty) -> bool {
        let Repr::Refused(message) = self.tables.repr(ty.element()) else { return true };
        self.refuse_type(ty, message);
        false
    }

    #[cold]
    fn refuse_type(&mut self, ty: Ty, message: Option<Span>) {
        let reason = message.map(|message| self.message(message, &Key::new(Op::UNDEF, &[ty.element()]), &[]));
        self.fail_for(reason.map_or(Cause::UnsupportedType(ty), |reason| Cause::Refused(reason.to_string().into())));
    }

    /// Applies a `reject` rule.
    #[cold]
    pub fn reject(&mut self, key: &Key, args: &[Value], reason: &Text) -> Value {
        self.refuse(key, args, Cause::Refused(reason.to_string().into()))
    }

    /// Tries the operation on the ceiling, or else fails.
    #[cold]
    fn refuse(&mut self, key: &Key, args: &[Value], cause: Cause) -> Value {
        let options = self.options;
        if let Some(ceiling) = options.ceiling.as_ref().filter(|&ceiling| ceiling != self.settings) {
            self.settings = ceiling;
            let result = self.emit(key, args);
            self.settings = &options.settings;
            return result;
        }
        self.fail_for(cause);
        let results: Values = self.result_types(key).iter().map(|&ty| self.undef(ty)).collect();
        self.bundle(&results)
    }
}
