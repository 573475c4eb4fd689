//! A matcher's numbers as terms. Each is signed, and just wide enough to be exact.

use lowerdeck_rule_compiler::rewrites::{Binary, Fact, Number, Unary};
use num_bigint::BigUint;

use super::sides::{Sides, Value};
use crate::terms::{Function, Term, Terms};

/// Matchers compute in so many bits.
const BITS: u32 = i128::BITS;

fn literal(terms: &mut Terms, number: i128) -> Term {
    let unused = if number < 0 { number.leading_ones() } else { number.leading_zeros() };
    terms.constant(BigUint::from(number as u128), BITS + 1 - unused)
}

fn is_less(terms: &mut Terms, a: Term, b: Term) -> Term {
    let width = terms.width(a).max(terms.width(b));
    let sign = terms.constant(BigUint::from(1_u8) << (width - 1), width);
    let [a, b] = [a, b].map(|term| {
        let term = terms.resize_signed(term, width);
        terms.apply(Function::Xor, term, sign)
    });
    terms.apply(Function::Ult, a, b)
}

fn choose(terms: &mut Terms, condition: Term, a: Term, b: Term) -> Term {
    let width = terms.width(a).max(terms.width(b));
    let [a, b] = [a, b].map(|term| terms.resize_signed(term, width));
    terms.ite(condition, a, b)
}

fn binary(terms: &mut Terms, function: Binary, a: Term, b: Term) -> Term {
    let wider = terms.width(a).max(terms.width(b));
    let (function, width) = match function {
        Binary::Add => (Function::Add, wider + 1),
        Binary::Sub => (Function::Sub, wider + 1),
        Binary::Mul => (Function::Mul, terms.width(a) + terms.width(b)),
        Binary::And | Binary::Both => (Function::And, wider),
        Binary::Or | Binary::Either => (Function::Or, wider),
        Binary::Xor => (Function::Xor, wider),
        Binary::Equal => (Function::Equal, wider),
        // A negative amount is then a large one, as it should be.
        Binary::Shl => (Function::Shl, BITS),
        Binary::Shr => (Function::Ashr, BITS),
        Binary::Less => return is_less(terms, a, b),
        Binary::Min | Binary::Max => {
            let takes_first = if function == Binary::Min { is_less(terms, a, b) } else { is_less(terms, b, a) };
            return choose(terms, takes_first, a, b);
        }
    };
    let [a, b] = [a, b].map(|term| terms.resize_signed(term, width.min(BITS)));
    terms.apply(function, a, b)
}

fn trailing_zeros(terms: &mut Terms, a: Term) -> Term {
    let of_zero = literal(terms, BITS.into());
    (0..terms.width(a)).rev().fold(of_zero, |higher, n| {
        let is_set = terms.slice(a, n, 1);
        let count = literal(terms, n.into());
        choose(terms, is_set, count, higher)
    })
}

impl Sides<'_> {
    /// A condition, as one bit.
    pub fn truth(&mut self, condition: &Number) -> Term {
        self.term(condition)
    }

    /// A number, or a condition as 0 or 1.
    pub fn number(&mut self, number: &Number) -> Term {
        let term = self.term(number);
        if number.is_truth() { self.run.terms.resize(term, 2) } else { term }
    }

    fn term(&mut self, number: &Number) -> Term {
        if let Some(known) = number.given(self.case) {
            return if number.is_truth() { Term(known as u32) } else { literal(&mut self.run.terms, known) };
        }
        match number {
            Number::HasFlag(value, flag) => self.flags[&(*value, *flag)],
            Number::Fact(value, fact) => self.fact(*value, *fact),
            Number::Unary(function, a) => {
                let a = self.term(a);
                let terms = &mut self.run.terms;
                if *function == Unary::Not { terms.not(a) } else { trailing_zeros(terms, a) }
            }
            Number::Binary(function, operands) => {
                let [a, b] = operands.each_ref().map(|operand| self.term(operand));
                binary(&mut self.run.terms, *function, a, b)
            }
            Number::If(parts) => {
                let [condition, a, b] = parts.each_ref().map(|part| self.term(part));
                choose(&mut self.run.terms, condition, a, b)
            }
            // Only the question of uses is left, and a rule must be right whatever the answer.
            _ => self.unknown_truth(),
        }
    }

    fn unknown_truth(&mut self) -> Term {
        self.trial.map_or_else(|| self.run.terms.variable(1), |trial| Term(trial.coin.into()))
    }

    fn fact(&mut self, operand: usize, fact: Fact) -> Term {
        let value = self.matched[operand];
        let bits = match fact {
            Fact::IsImmediate => return self.unknown_truth(),
            Fact::IsSingleBit => return self.single_bit_statement(value),
            Fact::Signed | Fact::Unsigned => value.bits,
            // On numbers, all is known.
            _ if self.trial.is_some() => value.bits,
            _ => match self.facts.get(&(operand, fact)) {
                Some(&known) => known,
                None => {
                    let statement = self.true_statement(value, fact);
                    self.facts.insert((operand, fact), statement);
                    statement
                }
            },
        };
        let terms = &mut self.run.terms;
        let unsigned = terms.resize(bits, terms.width(bits) + 1);
        match fact {
            Fact::Signed | Fact::Smin | Fact::Smax => bits,
            Fact::Zeros => terms.not(unsigned),
            _ => unsigned,
        }
    }

    /// Any truth that holds only if the value has at most one bit set, or is poison.
    fn single_bit_statement(&mut self, value: Value) -> Term {
        let is_stated = self.unknown_truth();
        let terms = &mut self.run.terms;
        let below = terms.with(Function::Sub, value.bits, 1);
        let higher_bits = terms.apply(Function::And, value.bits, below);
        let is_true = terms.with(Function::Equal, higher_bits, 0);
        let may_be_stated = terms.apply(Function::Or, is_true, value.is_poison);
        terms.apply(Function::And, is_stated, may_be_stated)
    }

    /// Any bound or mask that holds unless the value is poison. For known zeros, it has the bits that may be set.
    fn true_statement(&mut self, value: Value, fact: Fact) -> Term {
        let terms = &mut self.run.terms;
        let stated = terms.variable(terms.width(value.bits));
        let is_lower = matches!(fact, Fact::Ones | Fact::Umin | Fact::Smin);
        let [low, high] = if is_lower { [stated, value.bits] } else { [value.bits, stated] };
        let is_false = match fact {
            Fact::Umin | Fact::Umax => terms.apply(Function::Ult, high, low),
            Fact::Smin | Fact::Smax => is_less(terms, high, low),
            _ => {
                let extra = terms.without(low, high);
                let has_none = terms.with(Function::Equal, extra, 0);
                terms.not(has_none)
            }
        };
        let is_lie = terms.without(is_false, value.is_poison);
        self.run.given = terms.without(self.run.given, is_lie);
        stated
    }
}
