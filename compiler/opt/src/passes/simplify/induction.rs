//! Facts about a loop's counters, by induction: what holds on entry and on the way round holds on every trip.

use lowerdeck_ir::{Block, Flags, KnownBits, Op, Range, Ty, Value};

use super::Walk;
use super::facts::Fact;
use crate::analysis::trips::Counter;

/// So many counters of one loop are compared with each other.
const MOST_COUNTERS: usize = 32;

/// A phi with one value from outside its loop and one from its latch.
#[derive(Clone, Copy)]
pub struct Recurrence {
    phi: Value,
    start: Value,
    next: Value,
    latch: Block,
}

/// A comparison with a value from outside the loop that holds of a phi on every trip.
#[derive(Clone, Copy)]
struct Bound {
    op: Op,
    limit: Value,
    /// Whether the latch tests the phi itself, and not its next value.
    tests_phi: bool,
}

impl Walk<'_, '_> {
    fn recurrence(&self, phi: Value) -> Option<Recurrence> {
        let (&[a, b], &[from_a, from_b]) = (self.function.args(phi), self.function.blocks_of(phi)) else { return None };
        let is_latch = |from: Block| self.dominators.dominates(self.block, from);
        let (start, next, latch) = match (is_latch(from_a), is_latch(from_b)) {
            (false, true) => (a, b, from_b),
            (true, false) => (b, a, from_a),
            _ => return None,
        };
        let recurrence =
            Recurrence { phi, start: self.function.resolve(start), next: self.function.resolve(next), latch };
        self.is_defined_above(recurrence.start, self.block).then_some(recurrence)
    }

    /// Two phis of one loop that start alike and take the same step are equal. Gives the first of them.
    pub fn twin_counter(&mut self, phi: Value, seen: &mut Vec<(Recurrence, i64)>) -> Option<Value> {
        let own = self.recurrence(phi)?;
        let step = Counter::new(self.function, phi, own.next)?.step;
        let op = self.function[own.next].op;
        let is_twin = |(other, its_step): &&(Recurrence, i64)| {
            other.start == own.start && *its_step == step && self.function[other.next].op == op
        };
        let Some(&(first, _)) = seen.iter().find(is_twin) else {
            if seen.len() < MOST_COUNTERS {
                seen.push((own, step));
            }
            return None;
        };
        // The first now stands for both, so it may promise only what both did.
        let flags = self.function[own.next].flags;
        self.function[first.next].flags &= flags;
        Some(first.phi)
    }

    pub fn deduce_counter(&mut self, phi: Value, ty: Ty) {
        let Some(recurrence) = self.recurrence(phi) else { return };
        let Recurrence { start, next, .. } = recurrence;
        let counter = Counter::new(self.function, phi, next);
        let bound = self.bound_of(recurrence, counter.as_ref());
        let first = self.fact(start);
        let mut fact = Fact::unknown(ty);
        let is_step_of_phi = self.function.args(next).first().is_some_and(|&arg| self.function.resolve(arg) == phi);
        match (self.function[next].op, counter) {
            (_, Some(counter)) => fact = self.count_from(first, ty, &counter, bound),
            (Op::LSHR | Op::UDIV | Op::AND, None) if is_step_of_phi => {
                fact = Fact::of_range(ty, Range::unsigned(ty, 0, first.range.umax))
            }
            (Op::ASHR | Op::SDIV, None) if is_step_of_phi && first.range.is_non_negative() => {
                let amount = self.function.resolve(self.function.arg(next, 1));
                if self.function.signed(amount).is_some_and(|amount| amount > 0) {
                    fact = Fact::of_range(ty, Range::unsigned(ty, 0, first.range.umax));
                }
            }
            (Op::ADD | Op::PTRADD, None) if is_step_of_phi => {
                // The stride of a loop over a grid is no constant, but its sign may be known.
                let stride = self.function.resolve(self.function.arg(next, 1));
                if self.is_defined_above(stride, self.block) {
                    fact = self.rising_from(first, ty, next, self.fact(stride));
                }
            }
            _ if self.is_defined_above(next, self.block) => fact = first.either(self.fact(next)),
            _ => {}
        }
        self.state.facts.define(phi, fact);
        let Some(Bound { op, limit, .. }) = bound else { return };
        // A relation leads on to the operands of its other side, which says nothing if that side is poison.
        if !self.is_never_poison(limit) {
            if self.function[phi].ty.is_int() {
                self.narrow_range(phi, fact.range.given(op, ty, self.fact(limit).range), 0);
            }
            return;
        }
        self.relate(phi, op, limit, 0);
        if self.is_never_poison(start) {
            self.relate(limit, op.swapped().unwrap_or(op), phi, 0);
        }
    }

    /// A counter that stays in its range without wrapping limits the trips, and so how far the other counters get.
    pub fn relate_counters(&mut self) {
        let counter_of = |&phi: &Value| {
            let recurrence = self.recurrence(phi).filter(|_| self.function[phi].ty.word_bits().is_some())?;
            Some((recurrence, Counter::new(self.function, phi, recurrence.next)?.step))
        };
        let counters: Vec<_> = self.state.kept.iter().filter_map(counter_of).take(MOST_COUNTERS).collect();
        let most_steps = |&(recurrence @ Recurrence { phi, next, .. }, step): &(Recurrence, i64)| {
            // A range holds unless its value is poison, and only a branch on the counter rules that out.
            let bound = self.bound_of(recurrence, Counter::new(self.function, phi, next).as_ref())?;
            let (ty, range) = (self.function[phi].ty, self.fact(phi).range);
            let size = Range::exactly(ty, step.unsigned_abs() & ty.mask());
            let stays = Range::never_wraps(if step > 0 { Op::ADD } else { Op::SUB }, ty, range, size);
            let span = if stays.contains(Flags::NUW) {
                range.umax - range.umin
            } else {
                (stays.contains(Flags::NSW) && size.is_non_negative()).then(|| range.smax.abs_diff(range.smin))?
            };
            // A phi that is poison goes on to the latch before it is tested.
            (span / step.unsigned_abs()).checked_add(bound.tests_phi.into())
        };
        let Some(steps) = counters.iter().filter_map(most_steps).min() else { return };
        for (Recurrence { phi, start, .. }, step) in counters {
            let ty = self.function[phi].ty;
            let Some(distance) = steps.checked_mul(step.unsigned_abs()).filter(|&distance| distance <= ty.mask())
            else {
                continue;
            };
            let op = if step > 0 { Op::ADD } else { Op::SUB };
            let range =
                Range::after_binary(op, Flags::empty(), ty, self.fact(start).range, Range::unsigned(ty, 0, distance));
            self.narrow_range(phi, range, 0);
        }
    }

    fn bound_of(&self, Recurrence { phi, start, next, latch }: Recurrence, counter: Option<&Counter>) -> Option<Bound> {
        let function = &*self.function;
        // The block in hand has been taken apart, but its terminator is what leads round if it is its own latch.
        let branch = if latch == self.block { self.terminator } else { function.terminator(latch) };
        let (Op::BRANCH, &[taken, other]) = (function[branch].op, function.blocks_of(branch)) else { return None };
        let test = function.resolve(function.arg(branch, 0));
        let (op, &[a, b]) = (function[test].op, function.args(test)) else { return None };
        if !op.is_integer_compare() || taken == other {
            return None;
        }
        let op = if taken == self.block { op } else { op.negated()? };
        let [a, b] = [a, b].map(|side| function.resolve(side));
        let (tested, op, limit) = if b == next || b == phi { (b, op.swapped()?, a) } else { (a, op, b) };
        if !self.is_defined_above(limit, self.block) {
            return None;
        }
        let step = counter.map(|counter| counter.step);
        // A counter that takes single steps from one side of its limit, and stops there, stays on that side.
        let candidates = match (tested == next, op, step) {
            (true, Op::NE, Some(1)) => [Op::ULT, Op::SLT],
            (true, Op::NE, Some(-1)) => [Op::UGT, Op::SGT],
            (true, _, _) => [op, op],
            (false, Op::ULT, Some(1)) if tested == phi => [Op::ULE; 2],
            (false, Op::SLT, Some(1)) if tested == phi => [Op::SLE; 2],
            (false, Op::UGT, Some(-1)) if tested == phi => [Op::UGE; 2],
            (false, Op::SGT, Some(-1)) if tested == phi => [Op::SGE; 2],
            _ => return None,
        };
        // The first trip has not yet branched on the limit, so that may be poison. Then only ranges can be trusted.
        let holds_on_entry = |op: Op| {
            let by_ranges = Range::compare(op, self.fact(start).range, self.fact(limit).range) == Some(true);
            self.decide(op, start, limit) == Some(true) && (by_ranges || self.is_never_poison(limit))
        };
        let op = candidates.into_iter().find(|&op| holds_on_entry(op))?;
        Some(Bound { op, limit, tests_phi: tested == phi })
    }

    /// A counter that can't wrap never passes its start in the other direction.
    fn count_from(&self, first: Fact, ty: Ty, counter: &Counter, bound: Option<Bound>) -> Fact {
        let inst = &self.function[counter.next];
        let step = Fact::exactly(ty, counter.step as u64 & ty.mask());
        if inst.ty.is_pointer() {
            return self.rising_from(first, ty, counter.next, step);
        }
        let full = Range::full(ty);
        let within = bound.map_or(full, |Bound { op, limit, .. }| full.given(op, ty, self.fact(limit).range));
        let size = Range::exactly(ty, counter.step.unsigned_abs() & ty.mask());
        let is_rising = counter.step > 0;
        let mut flags = Range::never_wraps(if is_rising { Op::ADD } else { Op::SUB }, ty, within, size);
        if !size.is_non_negative() {
            flags -= Flags::NSW;
        }
        flags |= inst.flags & Flags::NSW;
        // `nuw` speaks of the constant as unsigned, so it counts only if that is the size of the step.
        if is_rising == (inst.op == Op::ADD) {
            flags |= inst.flags & Flags::NUW;
        }
        let mut range = full;
        if flags.contains(Flags::NUW) {
            range = range.given(if is_rising { Op::UGE } else { Op::ULE }, ty, first.range);
        }
        if flags.contains(Flags::NSW) && size.is_non_negative() {
            range = range.given(if is_rising { Op::SGE } else { Op::SLE }, ty, first.range);
        }
        Fact::new(ty, range, low_bits(first, step, ty))
    }

    /// For a counter whose step may be any value that `stride` allows.
    fn rising_from(&self, first: Fact, ty: Ty, next: Value, stride: Fact) -> Fact {
        let inst = &self.function[next];
        let mut range = Range::full(ty);
        if inst.ty.is_pointer() {
            let stays_off_null = inst.ty == Ty::PTR && inst.flags.intersects(Flags::EXACT | Flags::NUW);
            range = Range::unsigned(ty, (stays_off_null && first.range.umin > 0).into(), u64::MAX);
        } else {
            if inst.flags.contains(Flags::NUW) {
                range = range.given(Op::UGE, ty, first.range);
            }
            if inst.flags.contains(Flags::NSW) && stride.range.is_non_negative() {
                range = range.given(Op::SGE, ty, first.range);
            }
        }
        Fact::new(ty, range, low_bits(first, stride, ty))
    }
}

/// Adding a multiple of a power of two leaves the bits below it alone.
fn low_bits(first: Fact, step: Fact, ty: Ty) -> KnownBits {
    let kept = step.align() - 1;
    KnownBits { zeros: first.bits.zeros & kept | !ty.mask(), ones: first.bits.ones & kept }
}
