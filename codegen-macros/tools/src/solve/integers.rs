//! A fault in linear integer arithmetic, which suits long multiplication and division by a constant.
//!
//! Each term is a polynomial in bounded unknowns, and wrapping is `p - 2^n * floor(p / 2^n)`. A product of unknowns
//! is one more unknown, as is whatever has no arithmetic form, so the question is weaker than the real one.

use std::collections::BTreeMap;
use std::fmt::Write;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};
use rustc_hash::FxHashMap;

use crate::terms::Function::*;
use crate::terms::{Node, Term, Terms};

/// Larger faults are out of reach this way.
const MAX_TERMS: usize = 400;
const MAX_MONOMIALS: usize = 200;

/// Each product of unknowns, by their sorted numbers, with its coefficient.
type Polynomial = BTreeMap<Vec<usize>, BigInt>;

fn constant(value: impl Into<BigInt>) -> Polynomial {
    sum(&Polynomial::new(), &Polynomial::from([(Vec::new(), BigInt::one())]), value)
}

/// `a + b * factor`.
fn sum(a: &Polynomial, b: &Polynomial, factor: impl Into<BigInt>) -> Polynomial {
    let (mut total, factor) = (a.clone(), factor.into());
    b.iter().for_each(|(monomial, coefficient)| *total.entry(monomial.clone()).or_default() += coefficient * &factor);
    total.retain(|_, coefficient| !coefficient.is_zero());
    total
}

fn power(exponent: u32) -> BigInt {
    BigInt::one() << exponent
}

fn number(value: &BigInt) -> String {
    if value.is_negative() { format!("(- {})", -value) } else { value.to_string() }
}

#[derive(Default)]
struct Question {
    text: String,
    /// The greatest value of each unknown. The least is zero.
    limits: Vec<BigInt>,
    products: FxHashMap<Vec<usize>, String>,
    quotients: BTreeMap<(Polynomial, BigInt), Polynomial>,
}

pub fn question(terms: &mut Terms, fault: Term) -> Option<String> {
    let fault = with_variables_cut(terms, fault);
    let order = Some(terms.below(fault)).filter(|order| order.len() <= MAX_TERMS)?;
    let (mut question, mut known) = (Question::default(), FxHashMap::default());
    for term in order {
        let polynomial = Some(question.term(terms, term, &known)).filter(|it| it.len() <= MAX_MONOMIALS)?;
        known.insert(term, polynomial);
    }
    let fault = question.spell(&known[&fault]);
    Some(format!("(set-logic QF_LIA)\n{}(assert (= {fault} 1))\n", question.text))
}

/// Each variable that is sliced becomes a row of narrower ones, so that products of its parts have tight bounds.
fn with_variables_cut(terms: &mut Terms, mut fault: Term) -> Term {
    loop {
        let order = terms.below(fault);
        let cut = order.iter().find_map(|&term| match terms.node(term) {
            Node::Slice(whole, from) if matches!(terms.node(whole), Node::Variable(_)) => {
                Some((whole, if from > 0 { from } else { terms.width(term) }))
            }
            _ => None,
        });
        let Some((whole, cut)) = cut.filter(|_| order.len() <= MAX_TERMS) else { return fault };
        let (high, low) = (terms.variable(terms.width(whole) - cut), terms.variable(cut));
        let row = terms.concat(high, low);
        fault = terms.rebuild(&order, |_, old, new| if old == whole { row } else { new });
    }
}

impl Question {
    fn term(&mut self, terms: &Terms, term: Term, known: &FxHashMap<Term, Polynomial>) -> Polynomial {
        let (width, of) = (terms.width(term), |term: Term| &known[&term]);
        match terms.node(term) {
            Node::Not(a) => sum(&constant(power(width) - 1), of(a), -1),
            Node::Concat(high, low) => sum(of(low), of(high), power(terms.width(low))),
            Node::Slice(a, from) => {
                let [low, high] = [from, from + width].map(|cut| self.quotient(of(a), power(cut)));
                if from + width == terms.width(a) { low } else { sum(&low, &high, -power(width)) }
            }
            Node::Ite(c, a, b) if width > 1 => sum(of(b), &self.product(of(c), &sum(of(a), of(b), -1)), 1),
            Node::Ite(c, a, b) => {
                let [c, a, b] = [c, a, b].map(|term| self.spell(of(term)));
                self.truth(&format!("(= 1 (ite (= {c} 1) {a} {b}))"))
            }
            Node::Apply(Add, a, b) => self.remainder(&sum(of(a), of(b), 1), power(width)),
            Node::Apply(Sub, a, b) => self.remainder(&sum(of(a), of(b), -1), power(width)),
            Node::Apply(Mul, a, b) => self.remainder(&self.product(of(a), of(b)), power(width)),
            Node::Apply(function @ (Udiv | Urem), a, b) if terms.value(b).is_some_and(|by| !by.is_zero()) => {
                let divisor = of(b)[&[][..]].clone();
                if function == Udiv { self.quotient(of(a), divisor) } else { self.remainder(of(a), divisor) }
            }
            Node::Apply(function @ (Equal | Ult | And | Or | Xor), a, b) if width == 1 => {
                let difference =
                    self.spell(&sum(of(a), of(b), if matches!(function, And | Or | Xor) { 1 } else { -1 }));
                let (relation, with) = match function {
                    Equal => ("=", 0),
                    Ult => ("<", 0),
                    And => (">", 1),
                    Or => (">", 0),
                    _ => ("=", 1),
                };
                self.truth(&format!("({relation} {difference} {with})"))
            }
            _ => terms.value(term).map_or_else(|| self.unknown(power(width) - 1), |value| constant(value.clone())),
        }
    }

    fn unknown(&mut self, limit: BigInt) -> Polynomial {
        let n = self.limits.len();
        let _ = writeln!(self.text, "(declare-const x{n} Int)(assert (<= 0 x{n} {limit}))");
        self.limits.push(limit);
        Polynomial::from([(vec![n], BigInt::one())])
    }

    fn truth(&mut self, condition: &str) -> Polynomial {
        let bit = self.unknown(BigInt::one());
        let _ = writeln!(self.text, "(assert (= x{} (ite {condition} 1 0)))", self.limits.len() - 1);
        bit
    }

    fn product(&self, a: &Polynomial, b: &Polynomial) -> Polynomial {
        let mut total = Polynomial::new();
        for ((left, x), (right, y)) in a.iter().flat_map(|left| b.iter().map(move |right| (left, right))) {
            let mut monomial = [&left[..], right].concat();
            monomial.sort_unstable();
            monomial.dedup_by(|next, last| next == last && self.limits[*last].is_one());
            *total.entry(monomial).or_default() += x * y;
        }
        sum(&Polynomial::new(), &total, 1)
    }

    fn limit(&self, monomial: &[usize]) -> BigInt {
        monomial.iter().map(|&n| &self.limits[n]).product()
    }

    /// Rounded down. Whole multiples of the divisor are taken out first, so that equal remainders share an unknown.
    fn quotient(&mut self, dividend: &Polynomial, divisor: BigInt) -> Polynomial {
        let nearest = |coefficient: &BigInt| (coefficient + (&divisor >> 1u8)).div_floor(&divisor);
        let whole: Polynomial = dividend.iter().map(|(monomial, it)| (monomial.clone(), nearest(it))).collect();
        let key = (sum(dividend, &whole, -&divisor), divisor);
        if !self.quotients.contains_key(&key) {
            let (rest, divisor) = &key;
            let [least, most] = [BigInt::is_negative, BigInt::is_positive].map(|counts| {
                let parts = rest.iter().filter(|(monomial, coefficient)| monomial.is_empty() || counts(coefficient));
                parts
                    .map(|(monomial, coefficient)| coefficient * self.limit(monomial))
                    .sum::<BigInt>()
                    .div_floor(divisor)
            });
            let mut quotient = constant(least.clone());
            if least != most {
                quotient = sum(&quotient, &self.unknown(most - least), 1);
                let remainder = self.spell(&sum(rest, &quotient, -divisor));
                let _ = writeln!(self.text, "(assert (<= 0 {remainder} {}))", divisor - 1);
            }
            self.quotients.insert(key.clone(), quotient);
        }
        sum(&self.quotients[&key], &whole, 1)
    }

    fn remainder(&mut self, dividend: &Polynomial, divisor: BigInt) -> Polynomial {
        sum(dividend, &self.quotient(dividend, divisor.clone()), -divisor)
    }

    fn spell(&mut self, polynomial: &Polynomial) -> String {
        let each = polynomial.iter().map(|(monomial, it)| format!(" (* {} {})", number(it), self.monomial(monomial)));
        format!("(+ 0 0{})", each.collect::<String>())
    }

    /// A factor of one bit is a choice, which stays linear.
    fn monomial(&mut self, monomial: &[usize]) -> String {
        match (monomial, monomial.iter().position(|&n| self.limits[n].is_one())) {
            ([], _) => "1".into(),
            ([n], _) => format!("x{n}"),
            (_, Some(bit)) => {
                let others = self.monomial(&[&monomial[..bit], &monomial[bit + 1..]].concat());
                format!("(ite (= x{} 1) {others} 0)", monomial[bit])
            }
            _ => {
                if !self.products.contains_key(monomial) {
                    self.unknown(self.limit(monomial));
                    self.products.insert(monomial.into(), format!("x{}", self.limits.len() - 1));
                }
                self.products[monomial].clone()
            }
        }
    }
}
