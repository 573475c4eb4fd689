//! What branches and assumptions say of two values, and the comparisons that this decides.

use lowerdeck_ir::{Flags, KnownBits, Op, Range, Ty, Value};

use super::Walk;
use super::facts::{Fact, fact_type};

/// So many of a value's relations are looked at, the newest first.
const MOST_RELATIONS: usize = 8;
/// A chain of relations is followed through so many values between its ends.
const LONGEST_CHAIN: u32 = 2;
/// A condition is opened into its parts, and they into their operands, this deep.
pub const DEEPEST: u32 = 8;

bitflags::bitflags! {
    /// The ways in which two integers may be ordered, as signed and then as unsigned.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Orders: u8 {
        const EQUAL = 1;
        const LESS_LESS = 1 << 1;
        const LESS_GREATER = 1 << 2;
        const GREATER_LESS = 1 << 3;
        const GREATER_GREATER = 1 << 4;
    }
}

/// A link in one value's list.
#[derive(Clone, Copy)]
pub struct Relation {
    other: Value,
    orders: Orders,
    next: u32,
}

impl Orders {
    /// Those in which an integer comparison holds.
    fn of(op: Op) -> Orders {
        let unsigned_less = Orders::LESS_LESS | Orders::GREATER_LESS;
        let signed_less = Orders::LESS_LESS | Orders::LESS_GREATER;
        match op {
            Op::EQ => Orders::EQUAL,
            Op::NE => !Orders::EQUAL,
            Op::ULT => unsigned_less,
            Op::ULE => unsigned_less | Orders::EQUAL,
            Op::UGT => !(unsigned_less | Orders::EQUAL),
            Op::UGE => !unsigned_less,
            Op::SLT => signed_less,
            Op::SLE => signed_less | Orders::EQUAL,
            Op::SGT => !(signed_less | Orders::EQUAL),
            Op::SGE => !signed_less,
            _ => Orders::all(),
        }
    }
}

/// A claim that one value is below another.
#[derive(Clone, Copy)]
struct Below {
    is_signed: bool,
    is_strict: bool,
}

impl Below {
    fn op(self) -> Op {
        match (self.is_signed, self.is_strict) {
            (false, false) => Op::ULE,
            (false, true) => Op::ULT,
            (true, false) => Op::SLE,
            (true, true) => Op::SLT,
        }
    }

    fn strict(self, is_strict: bool) -> Below {
        Below { is_strict, ..self }
    }
}

impl Walk<'_, '_> {
    fn relations(&self, value: Value) -> impl Iterator<Item = &Relation> {
        let link = |number: u32| self.state.facts.relations.get(number.wrapping_sub(1) as usize);
        std::iter::successors(link(self.state.facts.known(value).relations), move |relation| link(relation.next))
            .take(MOST_RELATIONS)
    }

    /// Two values with one sign are ordered alike as signed and as unsigned.
    fn with_signs(&self, orders: Orders, a: Value, b: Value) -> Orders {
        let have_one_sign = self.fact(a).range.is_non_negative() && self.fact(b).range.is_non_negative();
        if have_one_sign { orders - Orders::LESS_GREATER - Orders::GREATER_LESS } else { orders }
    }

    /// The outcome of an integer comparison, if it is known here.
    pub fn decide(&self, op: Op, a: Value, b: Value) -> Option<bool> {
        let holds = Orders::of(op);
        if a == b {
            return Some(holds.contains(Orders::EQUAL));
        }
        let ty = fact_type(self.function[a].ty)?;
        // A narrow pointer has its sign elsewhere than the `i64` that stands for it.
        if self.function[a].ty.is_pointer() && matches!(op, Op::SLT | Op::SLE | Op::SGT | Op::SGE) {
            return None;
        }
        let (left, right) = (self.fact(a), self.fact(b));
        if let Some(outcome) = Range::compare(op, left.range, right.range) {
            return Some(outcome);
        }
        if matches!(op, Op::EQ | Op::NE)
            && let Some(outcome) = KnownBits::after_binary(op, ty, left.bits, right.bits).constant()
        {
            return Some(outcome != 0);
        }
        let direct = self.relations(a).filter(|relation| relation.other == b);
        let mut possible = direct.fold(Orders::all(), |all, relation| all & relation.orders);
        if possible != Orders::all() {
            possible = self.with_signs(possible, a, b);
            if holds.contains(possible) || !holds.intersects(possible) {
                return Some(holds.contains(possible));
            }
        }
        if self.function[b].op == Op::CONSTANT {
            return None;
        }
        let is_signed = matches!(op, Op::SLT | Op::SLE | Op::SGT | Op::SGE);
        let is_below = |low: Value, high: Value, is_strict: bool| {
            let is_strict = is_strict && possible.contains(Orders::EQUAL);
            self.is_below(low, high, Below { is_signed, is_strict }, LONGEST_CHAIN)
        };
        let (proves_true, proves_false) = match op {
            Op::ULT | Op::SLT => ((a, b, true), (b, a, false)),
            Op::ULE | Op::SLE => ((a, b, false), (b, a, true)),
            Op::UGT | Op::SGT => ((b, a, true), (a, b, false)),
            Op::UGE | Op::SGE => ((b, a, false), (a, b, true)),
            _ => {
                return (is_below(a, b, true) || is_below(b, a, true))
                    .then_some(op == Op::NE)
                    .filter(|_| possible.contains(Orders::EQUAL));
            }
        };
        let proves = |(low, high, is_strict)| is_below(low, high, is_strict);
        if proves(proves_true) { Some(true) } else { proves(proves_false).then_some(false) }
    }

    /// Looks for a chain of values from `low` up to `high`.
    fn is_below(&self, low: Value, high: Value, claim: Below, depth: u32) -> bool {
        if low == high {
            return !claim.is_strict;
        }
        if depth < LONGEST_CHAIN
            && Range::compare(claim.op(), self.fact(low).range, self.fact(high).range) == Some(true)
        {
            return true;
        }
        let goes_on = |middle: Value, is_strict_step: bool| {
            let rest = claim.strict(claim.is_strict && !is_strict_step);
            if depth == 0 { middle == high && !rest.is_strict } else { self.is_below(middle, high, rest, depth - 1) }
        };
        for relation in self.relations(low) {
            let orders = self.with_signs(relation.orders, low, relation.other);
            let implies = |is_strict: bool| Orders::of(claim.strict(is_strict).op()).contains(orders);
            if implies(false) && goes_on(relation.other, implies(true)) {
                return true;
            }
        }
        let inst = &self.function[low];
        let is_unsigned = !claim.is_signed;
        let is_bounded_by_operand = match (inst.op, self.function.args(low)) {
            (Op::UMIN | Op::AND, &[a, b]) if is_unsigned => goes_on(a, false) || goes_on(b, false),
            (Op::SMIN, &[a, b]) if claim.is_signed => goes_on(a, false) || goes_on(b, false),
            (Op::UREM, &[a, b]) if is_unsigned => goes_on(b, true) || goes_on(a, false),
            (Op::LSHR | Op::UDIV | Op::USUB_SAT, &[a, _]) if is_unsigned => goes_on(a, false),
            (Op::SUB, &[a, b]) if is_unsigned && inst.flags.contains(Flags::NUW) => {
                goes_on(a, self.fact(b).range.umin > 0)
            }
            (Op::ADD, &[a, step]) => match self.function.signed(step) {
                // One more than something that is strictly below can't wrap, and can't pass.
                Some(1) => !claim.is_strict && depth > 0 && self.is_below(a, high, claim.strict(true), depth - 1),
                Some(step @ ..=-1) if is_unsigned => self.fact(a).range.umin >= step.unsigned_abs() && goes_on(a, true),
                Some(..=-1) => inst.flags.contains(Flags::NSW) && goes_on(a, true),
                _ => false,
            },
            _ => false,
        };
        is_bounded_by_operand || (depth > 0 && self.is_below_operand(low, high, claim, depth - 1))
    }

    /// Whether `high` is no less than an operand of its own that `low` is below.
    fn is_below_operand(&self, low: Value, high: Value, claim: Below, depth: u32) -> bool {
        let inst = &self.function[high];
        let &[a, b] = self.function.args(high) else { return false };
        let is_below = |middle: Value, is_strict_step: bool| {
            self.is_below(low, middle, claim.strict(claim.is_strict && !is_strict_step), depth)
        };
        match (inst.op, claim.is_signed) {
            (Op::UMAX | Op::OR, false) | (Op::SMAX, true) => is_below(a, false) || is_below(b, false),
            (Op::ADD, false) if inst.flags.contains(Flags::NUW) => {
                is_below(a, self.fact(b).range.umin > 0) || is_below(b, false)
            }
            (Op::SHL, false) if inst.flags.contains(Flags::NUW) => is_below(a, false),
            (Op::MUL, false) if inst.flags.contains(Flags::NUW) && self.fact(b).range.umin > 0 => is_below(a, false),
            (Op::ADD, true) if inst.flags.contains(Flags::NSW) => {
                let step = self.fact(b).range.smin;
                step >= 0 && is_below(a, step > 0)
            }
            _ => false,
        }
    }

    /// Takes an `i1` to have this value, until the facts are rewound.
    pub fn assume(&mut self, condition: Value, holds: bool) {
        self.assume_within(condition, holds, DEEPEST);
    }

    fn assume_within(&mut self, condition: Value, holds: bool, depth: u32) {
        let op = self.function[condition].op;
        if op.is_constant() {
            return;
        }
        self.state.facts.narrow(condition, Fact::exactly(Ty::I1, holds.into()));
        let Some(depth) = depth.checked_sub(1) else { return };
        let is = |value: Value, wanted: bool| self.fact(value).range.constant() == Some(wanted.into());
        let parts = match (op, self.function.args(condition)) {
            (Op::AND, &[a, b]) if holds => [(a, true), (b, true)],
            (Op::OR, &[a, b]) if !holds => [(a, false), (b, false)],
            (Op::SELECT, &[c, a, b]) if is(b, !holds) => [(c, true), (a, holds)],
            (Op::SELECT, &[c, a, b]) if is(a, !holds) => [(c, false), (b, holds)],
            (Op::XOR, &[a, b]) if is(b, true) => return self.assume_within(a, !holds, depth),
            (_, &[a, b]) if op.is_integer_compare() => {
                return self.assume_relation(if holds { op } else { op.negated().unwrap_or(op) }, a, b, depth);
            }
            _ => return,
        };
        for (part, holds) in parts {
            self.assume_within(part, holds, depth);
        }
    }

    /// Takes an integer comparison to hold, and not to be poison, until the facts are rewound.
    pub fn assume_relation(&mut self, op: Op, a: Value, b: Value, depth: u32) {
        if self.function[a].ty == Ty::I1
            && matches!(op, Op::EQ | Op::NE)
            && let Some(bits) = self.function.bits(b)
        {
            return self.assume_within(a, (bits != 0) == (op == Op::EQ), depth);
        }
        // Each use of `undef` may see another value.
        if [a, b].iter().any(|&side| self.function[side].op == Op::UNDEF) {
            return;
        }
        for (value, op, other) in [(a, op, b), (b, op.swapped().unwrap_or(op), a)] {
            self.relate(value, op, other, depth);
            if self.function[value].op != Op::CONSTANT {
                self.state.facts.scoped(value).was_tested = true;
            }
        }
    }

    /// Notes what a comparison says of its left operand alone.
    pub fn relate(&mut self, value: Value, op: Op, other: Value, depth: u32) {
        let own = self.function[value].ty;
        let Some(ty) = fact_type(own).filter(|_| self.function[value].op != Op::CONSTANT) else { return };
        if own.is_int() || (op == Op::NE && self.function.bits(other) == Some(0)) {
            self.narrow_range(value, self.fact(value).range.given(op, ty, self.fact(other).range), depth);
        }
        let next = self.state.facts.known(value).relations;
        self.state.facts.relations.push(Relation { other, orders: Orders::of(op), next });
        self.state.facts.scoped(value).relations = self.state.facts.relations.len() as u32;
    }

    /// Also narrows the value that this one was made from, where that follows.
    pub fn narrow_range(&mut self, value: Value, range: Range, depth: u32) {
        let inst = self.function[value];
        let Some(ty) = fact_type(inst.ty) else { return };
        let old = self.fact(value);
        let range = range.both(ty, old.range);
        if range == old.range || range.is_empty() || inst.op.is_constant() {
            return;
        }
        self.state.facts.narrow(value, Fact::new(ty, range, old.bits));
        let (Some(depth), Some(&source)) = (depth.checked_sub(1), self.function.args(value).first()) else { return };
        let from = self.function[source].ty;
        let implied = match (inst.op, self.function.args(value)) {
            (Op::ZEXT, _) if range.umax <= from.mask() => Range::unsigned(from, range.umin, range.umax),
            (Op::SEXT, _) => Range::after_cast(Op::TRUNC, from, range),
            (Op::ADD, &[_, step]) if let Some(step) = self.function.bits(step) => {
                Range::after_binary(Op::SUB, Flags::empty(), ty, range, Range::exactly(ty, step))
            }
            _ => return,
        };
        match implied.constant() {
            Some(bits) if from == Ty::I1 => self.assume_within(source, bits != 0, depth),
            _ => self.narrow_range(source, implied, depth),
        }
    }
}
