//! What is known of each integer and pointer: its range and its known bits.
//!
//! A value gets its fact where it is defined, and a branch narrows that for the blocks that the branch leads to. A fact
//! holds unless the value is poison. A pointer counts as an `i64`, of which only its alignment and whether it is null
//! are ever known.

use lowerdeck_ir::{Block, Definition, Flags, Inst, KnownBits, Op, Range, Ty, Value};

use super::Walk;
use super::relations::Relation;

/// Each address space begins at a multiple of this in the generic one.
const SPACE_ALIGN: u64 = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Fact {
    pub range: Range,
    pub bits: KnownBits,
    /// Whether it would be weaker if its instruction had fewer flags.
    rests_on_flags: bool,
}

/// Where a value's fact and its relations are, in the lists of [`Facts`]. Each is counted from 1.
#[derive(Clone, Copy, Default)]
pub struct Known {
    fact: u32,
    pub relations: u32,
    /// An equal value that says more, and is used in its place.
    pub stand_in: Option<Value>,
    /// A branch or an assumption has depended on it, so it is no poison.
    pub was_tested: bool,
    /// Its fact leaves only one value.
    pub is_constant: bool,
}

#[derive(Default)]
pub struct Facts {
    known: Vec<Known>,
    list: Vec<Fact>,
    pub relations: Vec<Relation>,
    /// What was known of values before a branch said more.
    undo: Vec<(Value, Known)>,
    /// The blocks above the one in hand, each with the length of `undo` on entry.
    pub scopes: Vec<(Block, usize)>,
}

/// The type as which facts speak of a value, if they do.
#[inline]
pub fn fact_type(ty: Ty) -> Option<Ty> {
    if ty.is_pointer() { Some(Ty::I64) } else { ty.word_bits().map(|_| ty) }
}

impl Fact {
    #[inline]
    pub fn unknown(ty: Ty) -> Fact {
        Fact { range: Range::full(ty), bits: KnownBits::unknown(ty), rests_on_flags: false }
    }

    #[inline]
    pub fn exactly(ty: Ty, bits: u64) -> Fact {
        Fact { range: Range::exactly(ty, bits), bits: KnownBits::exactly(bits), rests_on_flags: false }
    }

    /// Each of the two narrows the other.
    #[inline]
    pub fn new(ty: Ty, range: Range, bits: KnownBits) -> Fact {
        let range = range.both(ty, Range::of_bits(ty, bits));
        let bits = bits.both(range.known_bits());
        // Facts that contradict each other are of code that can't run. They must not lead a rewrite astray.
        if range.is_empty() || bits.zeros & bits.ones != 0 {
            Fact::unknown(ty)
        } else {
            Fact { range, bits, rests_on_flags: false }
        }
    }

    pub fn of_range(ty: Ty, range: Range) -> Fact {
        Fact::new(ty, range, KnownBits::unknown(ty))
    }

    #[must_use]
    pub fn either(self, other: Fact) -> Fact {
        Fact { range: self.range.either(other.range), bits: self.bits.either(other.bits), rests_on_flags: false }
    }

    fn pointer(align: u64, is_non_null: bool) -> Fact {
        let range = Range::unsigned(Ty::I64, is_non_null.into(), u64::MAX);
        Fact { range, bits: KnownBits { zeros: align - 1, ones: 0 }, rests_on_flags: false }
    }

    /// Of a pointer.
    pub fn align(self) -> u64 {
        1 << self.bits.zeros.trailing_ones().min(u32::BITS - 1)
    }
}

impl Facts {
    pub fn reset(&mut self, values: usize) {
        self.known.clear();
        self.known.resize(values, Known::default());
        self.list.clear();
        self.relations.clear();
        self.undo.clear();
        self.scopes.clear();
    }

    #[inline]
    pub fn known(&self, value: Value) -> Known {
        self.known.get(value.index()).copied().unwrap_or_default()
    }

    #[inline]
    pub fn get(&self, value: Value) -> Option<&Fact> {
        self.list.get(self.known(value).fact.wrapping_sub(1) as usize)
    }

    pub fn rests_on_flags(&self, value: Value) -> bool {
        self.get(value).is_some_and(|fact| fact.rests_on_flags)
    }

    #[inline]
    fn known_mut(&mut self, value: Value) -> &mut Known {
        if self.known.len() <= value.index() {
            self.known.resize(2 * value.index() + 1, Known::default());
        }
        &mut self.known[value.index()]
    }

    /// For a fact that holds wherever the value is available.
    #[inline]
    pub fn define(&mut self, value: Value, fact: Fact) {
        self.list.push(fact);
        let number = self.list.len() as u32;
        let known = self.known_mut(value);
        known.fact = number;
        known.is_constant = fact.range.constant().is_some();
    }

    /// For a change that lasts until [`rewind`](Self::rewind).
    pub fn scoped(&mut self, value: Value) -> &mut Known {
        self.undo.push((value, self.known(value)));
        self.known_mut(value)
    }

    pub fn narrow(&mut self, value: Value, fact: Fact) {
        self.list.push(Fact { rests_on_flags: self.rests_on_flags(value), ..fact });
        let number = self.list.len() as u32;
        let known = self.scoped(value);
        known.fact = number;
        known.is_constant = fact.range.constant().is_some();
    }

    pub fn mark(&self) -> usize {
        self.undo.len()
    }

    pub fn rewind(&mut self, mark: usize) {
        for (value, known) in self.undo.drain(mark..).rev() {
            self.known[value.index()] = known;
        }
    }
}

impl Walk<'_, '_> {
    /// For a value that has a [`fact_type`]. Of any other, nothing is known.
    #[inline(always)]
    pub fn fact(&self, value: Value) -> Fact {
        if let Some(&fact) = self.state.facts.get(value) {
            return fact;
        }
        let inst = &self.function[value];
        match (inst.op, fact_type(inst.ty)) {
            (Op::CONSTANT, Some(ty)) => Fact::exactly(ty, inst.bits()),
            (Op::PARAM | Op::GLOBAL, _) if inst.ty.is_pointer() => self.fact_of_object(value),
            (_, ty) => Fact::unknown(ty.unwrap_or(Ty::I64)),
        }
    }

    #[inline(never)]
    fn fact_of_object(&self, value: Value) -> Fact {
        let inst = &self.function[value];
        // In other spaces an object may lie at address 0.
        let has_null = self.has_null(inst.ty);
        if inst.op == Op::PARAM {
            let param = self.params[inst.leaf()];
            // The copy of a `byval` may be less aligned than the attribute says.
            let align = param.align.filter(|_| param.byval.is_none() && param.ty == inst.ty).unwrap_or(1);
            return Fact::pointer(align.into(), has_null && (param.non_null || param.byval.is_some()));
        }
        let global = &self.context.module.globals[inst.global() as usize];
        match &global.definition {
            Definition::Variable(variable) => {
                Fact::pointer(variable.alignment(self.context.types()), has_null && global.is_defined())
            }
            _ => Fact::unknown(Ty::I64),
        }
    }

    fn has_null(&self, pointer: Ty) -> bool {
        pointer == Ty::PTR || pointer == Ty::pointer(self.context.memory.global)
    }

    /// The constant that a fact leaves as the only possibility.
    #[inline]
    pub fn as_constant(&mut self, ty: Ty, fact: Fact) -> Option<Value> {
        let bits = fact.range.constant().filter(|_| ty.is_int())?;
        Some(self.function.constant(ty, bits))
    }

    /// What is known of an instruction's first result, if anything. It also gives the instruction the flags that hold.
    #[inline]
    pub fn deduce(&mut self, value: Value) -> Option<Fact> {
        let inst = self.function[value];
        let ty = fact_type(inst.ty)?;
        let fact = match (inst.op, self.function.args(value)) {
            (op, &[a, b]) if op.is_integer_compare() => Fact::exactly(Ty::I1, self.decide(op, a, b)?.into()),
            (Op::SELECT, &[condition, a, b]) => self.deduce_select(condition, a, b, ty),
            _ if inst.ty.is_pointer() => self.deduce_pointer(value)?,
            (Op::ZEXT | Op::SEXT | Op::TRUNC, &[a]) => self.deduce_cast(value, a)?,
            (Op::CTLZ | Op::CTTZ | Op::CTPOP, _) => Fact::of_range(ty, Range::unsigned(ty, 0, ty.bits().into())),
            (Op::UCMP | Op::SCMP, _) => Fact::of_range(ty, Range::signed(ty, -1, 1)),
            (Op::PTRTOINT, &[a]) if ty == Ty::I64 => self.fact(a),
            (op, &[a, b]) if op.is_core() && self.function[a].ty == ty => self.deduce_binary(value, a, b),
            (op, _) if !op.is_core() => {
                let (least, most) = self.context.operations.result_range(op)?;
                Fact::of_range(ty, Range::unsigned(ty, least, most))
            }
            _ => return None,
        };
        (fact.range != Range::full(ty) || fact.bits != KnownBits::unknown(ty)).then_some(fact)
    }

    fn deduce_binary(&mut self, value: Value, a: Value, b: Value) -> Fact {
        let Inst { op, ty, mut flags, .. } = self.function[value];
        // Most operations on values of which nothing is known tell nothing.
        let is_unknown = |side: Value| self.state.facts.get(side).is_none() && self.function[side].op != Op::CONSTANT;
        if matches!(op, Op::ADD | Op::MUL | Op::AND | Op::OR | Op::XOR) && is_unknown(a) && is_unknown(b) {
            return Fact::unknown(ty);
        }
        let (left, right) = (self.fact(a), self.fact(b));
        let may_wrap = matches!(op, Op::ADD | Op::SUB | Op::MUL | Op::SHL);
        let mut proved = if may_wrap { Range::never_wraps(op, ty, left.range, right.range) } else { Flags::empty() };
        match op {
            Op::OR if !(left.bits.zeros | right.bits.zeros) == 0 => proved |= Flags::DISJOINT,
            // This may follow from an operand's flag, so it counts as promised and not as proved.
            Op::SUB if !(flags | proved).contains(Flags::NUW) && self.decide(Op::UGE, a, b) == Some(true) => {
                flags |= Flags::NUW
            }
            _ => {}
        }
        self.function[value].flags = flags | proved;
        let range = Range::after_binary(op, flags | proved, ty, left.range, right.range);
        let rests_on_flags = !proved.contains(flags & (Flags::NUW | Flags::NSW))
            && range != Range::full(ty)
            && range != Range::after_binary(op, proved, ty, left.range, right.range);
        Fact { rests_on_flags, ..Fact::new(ty, range, KnownBits::after_binary(op, ty, left.bits, right.bits)) }
    }

    fn deduce_cast(&mut self, value: Value, operand: Value) -> Option<Fact> {
        let Inst { op, ty, .. } = self.function[value];
        let from = self.function[operand].ty;
        from.word_bits()?;
        let source = self.fact(operand);
        let full = Range::full(ty);
        let flags = &mut self.function[value].flags;
        if op == Op::ZEXT && source.range.is_non_negative() {
            *flags |= Flags::NNEG;
        }
        if op == Op::TRUNC && source.range.umax <= full.umax {
            *flags |= Flags::NUW;
        }
        if op == Op::TRUNC && source.range.smin >= full.smin && source.range.smax <= full.smax {
            *flags |= Flags::NSW;
        }
        Some(Fact::new(ty, Range::after_cast(op, ty, source.range), KnownBits::after_cast(op, from, ty, source.bits)))
    }

    /// An arm is only chosen when the condition says so, which narrows an arm that the condition compares.
    fn deduce_select(&self, condition: Value, a: Value, b: Value, ty: Ty) -> Fact {
        let test = self.function[condition].op;
        let arm = |arm: Value, holds: Option<Op>| {
            let fact = self.fact(arm);
            match (holds, self.function.args(condition)) {
                (Some(op), &[x, y]) if x == arm && test.is_integer_compare() => {
                    Fact::new(ty, fact.range.given(op, ty, self.fact(y).range), fact.bits)
                }
                _ => fact,
            }
        };
        arm(a, Some(test)).either(arm(b, test.negated()))
    }

    pub fn deduce_pointer(&mut self, value: Value) -> Option<Fact> {
        let inst = self.function[value];
        let has_null = self.has_null(inst.ty);
        let is_non_null = |fact: Fact| fact.range.umin > 0;
        Some(match (inst.op, self.function.args(value)) {
            (Op::ALLOCA, _) => Fact::pointer(inst.access().align(), has_null),
            (Op::PTRADD, &[base, step]) => {
                let (base, step) = (self.fact(base), self.fact(step));
                if inst.flags.contains(Flags::NSW) && step.range.is_non_negative() {
                    self.function[value].flags |= Flags::NUW;
                }
                let stays_off_null = has_null && is_non_null(base) && inst.flags.intersects(Flags::EXACT | Flags::NUW);
                Fact { rests_on_flags: stays_off_null, ..Fact::pointer(base.align().min(step.align()), stays_off_null) }
            }
            (Op::ADDRSPACECAST, &[source]) => {
                let is_object = match self.function[source].op {
                    Op::GLOBAL => self.context.module.globals[self.function[source].global() as usize].is_defined(),
                    op => op == Op::ALLOCA,
                };
                let fact = self.fact(source);
                // Another space's null may lie anywhere in this one, so only an object's alignment carries over.
                let align = if self.function[source].op == Op::CONSTANT { 1 } else { fact.align().min(SPACE_ALIGN) };
                Fact::pointer(
                    align,
                    has_null && (is_object || (is_non_null(fact) && self.has_null(self.function[source].ty))),
                )
            }
            (Op::INTTOPTR, &[source]) if self.function[source].ty == self.context.offset_type(inst.ty) => {
                let fact = self.fact(source);
                Fact::pointer(fact.align(), is_non_null(fact))
            }
            _ => return None,
        })
    }

    /// An operation that also says whether it overflowed is a plain one, if the ranges show that it can't, or if nothing
    /// asks.
    pub fn split_overflow(&mut self, value: Value) -> Option<Value> {
        let (op, flag) = match self.function[value].op {
            Op::UADD_WITH_OVERFLOW => (Op::ADD, Flags::NUW),
            Op::SADD_WITH_OVERFLOW => (Op::ADD, Flags::NSW),
            Op::USUB_WITH_OVERFLOW => (Op::SUB, Flags::NUW),
            Op::SSUB_WITH_OVERFLOW => (Op::SUB, Flags::NSW),
            Op::UMUL_WITH_OVERFLOW => (Op::MUL, Flags::NUW),
            Op::SMUL_WITH_OVERFLOW => (Op::MUL, Flags::NSW),
            _ => return None,
        };
        let ty = self.function[value].ty;
        ty.word_bits()?;
        let args = [0, 1].map(|n| self.function.arg(value, n));
        let [a, b] = args.map(|arg| self.fact(arg).range);
        let fits = Range::never_wraps(op, ty, a, b).contains(flag);
        let is_constant = a.constant().is_some() && b.constant().is_some();
        if !fits && !is_constant && self.uses.get(value.result(1).index()) != Some(&0) {
            return None;
        }
        let overflows = self.function.constant(Ty::I1, (!fits).into());
        self.replace(value.result(1), overflows);
        Some(self.op(op, ty, &args))
    }
}
