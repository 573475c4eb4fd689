//! Identities of bit vectors. Masks and constant shifts become slices, and slices sink towards the variables.

use num_traits::{One, Zero};

use super::Function::{self, *};
use super::{Node, Term, Terms};

/// A mask with more runs of equal bits than this stays a mask.
const MAX_RUNS: u64 = 8;

impl Terms {
    pub(super) fn simplified(&mut self, node: Node, width: u32) -> Option<Term> {
        match node {
            Node::Constant(_) | Node::Variable(_) => None,
            Node::Not(a) => self.simpler_not(a),
            Node::Apply(function, a, b) => match (self.value(a), self.value(b)) {
                (Some(x), Some(y)) => Some(self.constant(function.on_numbers(x, y, self.width(a)), width)),
                _ => match function {
                    And | Or | Xor => self.simpler_logic(function, a, b),
                    Shl | Lshr | Ashr => self.simpler_shift(function, a, b),
                    Equal | Ult => self.simpler_comparison(function, a, b),
                    _ => self.simpler_arithmetic(function, a, b),
                },
            },
            Node::Ite(condition, a, b) => self.simpler_choice(condition, a, b),
            Node::Concat(high, low) => self.simpler_concat(high, low),
            Node::Slice(a, from) => self.simpler_slice(a, from, width),
            Node::Float(function, args) => self.simpler_float(function, args),
        }
    }

    fn is_zero(&self, a: Term) -> bool {
        self.value(a).is_some_and(Zero::is_zero)
    }

    fn is_ones(&self, a: Term) -> bool {
        self.value(a).is_some_and(|value| value.count_ones() == self.width(a).into())
    }

    /// How many bits it takes, without the zeros that it is seen to begin with.
    pub fn active(&self, a: Term) -> u32 {
        match self.node(a) {
            Node::Concat(high, low) if self.is_zero(high) => self.active(low),
            Node::Concat(high, low) => self.active(high) + self.width(low),
            _ => self.value(a).map_or(self.width(a), |value| (value.bits() as u32).max(1)),
        }
    }

    /// The function on the bits from `cut` on, and on those below.
    fn on_both_sides(&mut self, function: Function, a: Term, b: Term, cut: u32) -> [Term; 2] {
        [(cut, self.width(a) - cut), (0, cut)].map(|(from, width)| {
            let [a, b] = [a, b].map(|term| self.slice(term, from, width));
            self.apply(function, a, b)
        })
    }

    fn seam(&self, a: Term, b: Term) -> Option<u32> {
        let of = |term| if let Node::Concat(_, low) = self.node(term) { Some(self.width(low)) } else { None };
        of(a).max(of(b))
    }

    fn simpler_not(&mut self, a: Term) -> Option<Term> {
        match self.node(a) {
            Node::Constant(_) => Some(self.with(Xor, a, -1)),
            Node::Not(inner) => Some(inner),
            Node::Concat(high, low) => {
                let [high, low] = [high, low].map(|part| self.not(part));
                Some(self.concat(high, low))
            }
            _ => None,
        }
    }

    fn simpler_logic(&mut self, function: Function, a: Term, b: Term) -> Option<Term> {
        let width = self.width(a);
        let are_opposite = self.node(a) == Node::Not(b) || self.node(b) == Node::Not(a);
        Some(match function {
            And if self.is_zero(b) => b,
            Or if self.is_ones(b) => b,
            Xor if self.is_ones(b) => self.not(a),
            _ if self.is_zero(b) || self.is_ones(b) => a,
            Xor if a == b => self.small(0, width),
            _ if a == b => a,
            _ if are_opposite => self.small(if function == And { 0 } else { -1 }, width),
            _ => {
                let is_fill =
                    |term| matches!(self.node(term), Node::Ite(_, x, y) if self.is_ones(x) && self.is_zero(y));
                let fill = [(a, b), (b, a)].into_iter().find(|pair| function == And && is_fill(pair.0));
                if let Some((Node::Ite(condition, _, zero), other)) = fill.map(|pair| (self.node(pair.0), pair.1)) {
                    return Some(self.ite(condition, other, zero));
                }
                let edges = self.value(b).map(|mask| mask ^ mask >> 1u8).filter(|edges| edges.count_ones() <= MAX_RUNS);
                let cut = self.seam(a, b).or(edges.and_then(|edges| edges.trailing_zeros()).map(|n| n as u32 + 1))?;
                let [high, low] = self.on_both_sides(function, a, b, cut);
                self.concat(high, low)
            }
        })
    }

    fn simpler_shift(&mut self, function: Function, a: Term, b: Term) -> Option<Term> {
        if self.is_zero(a) {
            return Some(a);
        }
        let width = self.width(a);
        let amount = u32::try_from(self.value(b)?).unwrap_or(width).min(width - u32::from(function == Ashr));
        Some(match function {
            _ if amount == 0 => a,
            _ if amount == width => self.small(0, width),
            Shl => {
                let (kept, zeros) = (self.slice(a, 0, width - amount), self.small(0, amount));
                self.concat(kept, zeros)
            }
            _ => {
                let kept = self.slice(a, amount, width - amount);
                if function == Ashr { self.resize_signed(kept, width) } else { self.resize(kept, width) }
            }
        })
    }

    fn simpler_comparison(&mut self, function: Function, a: Term, b: Term) -> Option<Term> {
        if a == b || function == Ult && (self.is_zero(b) || self.is_ones(a)) {
            return Some(if function == Equal { Term::TRUE } else { Term::FALSE });
        }
        if function == Ult {
            let exceeds = |large, other| self.value(large).is_some() && self.active(large) > self.active(other);
            if exceeds(a, b) || exceeds(b, a) {
                return Some(if exceeds(b, a) { Term::TRUE } else { Term::FALSE });
            }
            if self.width(a) == 1 {
                return Some(self.without(b, a));
            }
            // Against a bound that ends in zeros, only the bits above those count. A sign test is one such.
            let round = self.value(b).and_then(|bound| bound.trailing_zeros());
            if let Some(cut) = self.seam(a, b).filter(|&cut| Some(cut.into()) <= round) {
                return Some(self.on_both_sides(Ult, a, b, cut)[0]);
            }
            return self.narrowed(Ult, a, b, self.active(a).max(self.active(b)));
        }
        if self.width(a) == 1 {
            let differ = self.apply(Xor, a, b);
            return Some(self.not(differ));
        }
        let [high, low] = self.on_both_sides(Equal, a, b, self.seam(a, b)?);
        Some(self.and(high, low))
    }

    fn narrowed(&mut self, function: Function, a: Term, b: Term, width: u32) -> Option<Term> {
        (width < self.width(a)).then(|| {
            let [a, b] = [a, b].map(|term| self.slice(term, 0, width));
            self.apply(function, a, b)
        })
    }

    fn simpler_arithmetic(&mut self, function: Function, a: Term, b: Term) -> Option<Term> {
        let width = self.width(a);
        let power = self.value(b).filter(|value| value.count_ones().is_one()).map(|value| value.bits() as i64 - 1);
        Some(match (function, power) {
            (Add | Sub, _) if self.is_zero(b) => a,
            (Sub, _) if a == b => self.small(0, width),
            (Mul, _) if self.is_zero(b) => b,
            (Mul, Some(power)) => self.with(Shl, a, power),
            (Udiv, Some(power)) => self.with(Lshr, a, power),
            (Urem, Some(_)) => {
                let mask = self.with(Sub, b, 1);
                self.and(a, mask)
            }
            (Add | Mul, _) => {
                let [x, y] = [a, b].map(|term| self.active(term));
                let exact = self.narrowed(function, a, b, if function == Add { x.max(y) + 1 } else { x + y })?;
                self.resize(exact, width)
            }
            _ => return None,
        })
    }

    fn simpler_choice(&mut self, condition: Term, a: Term, b: Term) -> Option<Term> {
        Some(match self.node(condition) {
            _ if condition == Term::TRUE || a == b => a,
            _ if condition == Term::FALSE => b,
            Node::Not(opposite) => self.ite(opposite, b, a),
            _ if self.value(a).is_some_and(One::is_one) && self.is_zero(b) => self.resize(condition, self.width(a)),
            _ if (a, b) == (Term::FALSE, Term::TRUE) => self.not(condition),
            _ => return None,
        })
    }

    fn simpler_concat(&mut self, high: Term, low: Term) -> Option<Term> {
        if let Node::Concat(top, middle) = self.node(high) {
            let rest = self.concat(middle, low);
            return Some(self.concat(top, rest));
        }
        let (next, rest) = if let Node::Concat(next, rest) = self.node(low) { (next, Some(rest)) } else { (low, None) };
        let width = self.width(high) + self.width(next);
        let joined = match (self.node(high), self.node(next)) {
            (Node::Slice(a, above), Node::Slice(b, from)) if a == b && above == from + self.width(next) => {
                self.slice(a, from, width)
            }
            _ => self.constant(self.value(high)? << self.width(next) | self.value(next)?, width),
        };
        Some(rest.map_or(joined, |rest| self.concat(joined, rest)))
    }

    fn simpler_slice(&mut self, a: Term, from: u32, width: u32) -> Option<Term> {
        Some(match self.node(a) {
            _ if width == self.width(a) => a,
            Node::Slice(inner, first) => self.slice(inner, first + from, width),
            Node::Concat(high, low) => match self.width(low) {
                cut if from >= cut => self.slice(high, from - cut, width),
                cut if from + width <= cut => self.slice(low, from, width),
                cut => {
                    let (high, low) = (self.slice(high, 0, from + width - cut), self.slice(low, from, cut - from));
                    self.concat(high, low)
                }
            },
            Node::Not(inner) => {
                let part = self.slice(inner, from, width);
                self.not(part)
            }
            Node::Ite(condition, x, y) => {
                let [x, y] = [x, y].map(|term| self.slice(term, from, width));
                self.ite(condition, x, y)
            }
            Node::Apply(function @ (And | Or | Xor), x, y) => {
                let [x, y] = [x, y].map(|term| self.slice(term, from, width));
                self.apply(function, x, y)
            }
            Node::Apply(function @ (Add | Sub | Mul), x, y) if from == 0 => self.narrowed(function, x, y, width)?,
            _ => self.constant(self.value(a)? >> from, width),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::terms::sample;

    /// Each random term is made twice: of variables, where the identities apply, and of their values, where none does.
    #[test]
    fn simplifying_keeps_the_value() {
        for seed in 0..1500 {
            let (mut random, mut terms) = (fastrand::Rng::with_seed(seed), Terms::new(None));
            let (mut pool, mut values) = (Vec::new(), rustc_hash::FxHashMap::default());
            for n in 0..6 {
                let width = [1, 3, 8, 9, 70][random.usize(..5)];
                let value = sample(&mut random, width);
                let number = terms.constant(value.clone(), width);
                let term = if n % 3 == 0 { number } else { terms.variable(width) };
                values.insert(term, value);
                pool.push([term, number]);
            }
            for _ in 0..30 {
                let [a, b, c] = [(); 3].map(|()| pool[random.usize(..pool.len())]);
                let (width, kind) = (terms.width(a[0]), random.usize(..20));
                let (from, literal) = (random.u32(..width), sample(&mut random, width));
                let (length, is_literal) = (random.u32(1..=width - from), random.u8(..3) == 0);
                let made = [0, 1].map(|n| {
                    let other =
                        if is_literal { terms.constant(literal.clone(), width) } else { terms.resize(b[n], width) };
                    let condition = terms.slice(c[n], 0, 1);
                    match kind {
                        0..13 => terms.apply(Function::NAMES[kind].0, a[n], other),
                        13 => terms.not(a[n]),
                        14 => terms.ite(condition, a[n], other),
                        15 if width < 100 => terms.concat(a[n], b[n]),
                        16 => terms.resize_signed(a[n], width + 3),
                        _ => terms.slice(a[n], from, length),
                    }
                });
                assert_eq!(Some(&terms.evaluate(&terms.below(made[0]), &values)), terms.value(made[1]), "seed {seed}");
                pool.push(made);
            }
        }
    }
}
