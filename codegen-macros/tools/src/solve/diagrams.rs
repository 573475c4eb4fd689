//! Binary decision diagrams, which settle most faults about sums, comparisons and masks far sooner than z3 can start.
//!
//! The variables' bits are interleaved, the highest on top, so that a carry chain takes a few nodes for each bit.
//! Products, quotients and shifts by an unknown amount are unknowns, so the question is weaker than the real one.

use rustc_hash::FxHashMap;

use crate::terms::{Function, Node, Term, Terms};

/// Past so many steps the fault is left to the solver.
const MAX_STEPS: usize = 60_000;

/// A function of the variables' bits, by the number of its top node.
type Bit = u32;
const NEVER: Bit = 0;
const ALWAYS: Bit = 1;

/// A bit's place in its word, and the word. The greatest is asked first.
type Level = (u32, u32);
/// A truth value steers whole words, so it goes above them.
const STEERING: u32 = u32::MAX;

struct Diagrams {
    /// What each asks, and where it leads if that is clear or set. The first two ask nothing.
    nodes: Vec<(Option<Level>, Bit, Bit)>,
    known_nodes: FxHashMap<(Level, Bit, Bit), Bit>,
    known_choices: FxHashMap<[Bit; 3], Bit>,
}

/// Whether the fault is seen to be impossible. If not, nothing is known.
pub fn refute(terms: &Terms, fault: Term) -> bool {
    let nodes = vec![(None, NEVER, NEVER), (None, ALWAYS, ALWAYS)];
    let mut diagrams = Diagrams { nodes, known_nodes: FxHashMap::default(), known_choices: FxHashMap::default() };
    let mut words = FxHashMap::default();
    for term in terms.below(fault) {
        let Some(word) = diagrams.word(terms, term, &words) else { return false };
        words.insert(term, word);
    }
    words[&fault] == [NEVER]
}

impl Diagrams {
    fn node(&mut self, level: Level, clear: Bit, set: Bit) -> Bit {
        if clear == set {
            return clear;
        }
        *self.known_nodes.entry((level, clear, set)).or_insert_with(|| {
            self.nodes.push((Some(level), clear, set));
            self.nodes.len() as Bit - 1
        })
    }

    /// `None` once there have been too many steps.
    fn choose(&mut self, condition: Bit, then: Bit, otherwise: Bit) -> Option<Bit> {
        let key = [condition, then, otherwise];
        match key {
            [ALWAYS, ..] => return Some(then),
            [NEVER, ..] => return Some(otherwise),
            [_, ALWAYS, NEVER] => return Some(condition),
            _ if then == otherwise => return Some(then),
            _ if self.known_choices.len() > MAX_STEPS => return None,
            _ => {}
        }
        if let Some(&known) = self.known_choices.get(&key) {
            return Some(known);
        }
        let nodes = key.map(|bit| self.nodes[bit as usize]);
        let top = nodes.iter().filter_map(|node| node.0).max()?;
        let [c, a, b] = [0, 1, 2].map(|n| if nodes[n].0 == Some(top) { [nodes[n].1, nodes[n].2] } else { [key[n]; 2] });
        let clear = self.choose(c[0], a[0], b[0])?;
        let set = self.choose(c[1], a[1], b[1])?;
        let result = self.node(top, clear, set);
        self.known_choices.insert(key, result);
        Some(result)
    }

    fn not(&mut self, a: Bit) -> Option<Bit> {
        self.choose(a, NEVER, ALWAYS)
    }

    fn xor(&mut self, a: Bit, b: Bit) -> Option<Bit> {
        let opposite = self.not(b)?;
        self.choose(a, opposite, b)
    }

    /// The sum or the difference, and then the last carry or borrow.
    fn ripple(&mut self, a: &[Bit], b: &[Bit], subtracts: bool) -> Option<(Vec<Bit>, Bit)> {
        let mut carry = NEVER;
        let mut bits = Vec::new();
        for (&a, &b) in a.iter().zip(b) {
            let differ = self.xor(a, b)?;
            bits.push(self.xor(differ, carry)?);
            carry = if subtracts { self.choose(differ, b, carry)? } else { self.choose(differ, carry, b)? };
        }
        Some((bits, carry))
    }

    /// A term's bits, lowest first.
    fn word(&mut self, terms: &Terms, term: Term, words: &FxHashMap<Term, Vec<Bit>>) -> Option<Vec<Bit>> {
        let width = terms.width(term);
        let of = |term: Term| &words[&term][..];
        let pairs = |a, b| of(a).iter().copied().zip(of(b).iter().copied());
        match terms.node(term) {
            Node::Constant(_) => (0..width).map(|n| Some(terms.value(term)?.bit(n.into()).into())).collect(),
            Node::Not(a) => of(a).iter().map(|&bit| self.not(bit)).collect(),
            Node::Ite(condition, a, b) => pairs(a, b).map(|(a, b)| self.choose(of(condition)[0], a, b)).collect(),
            Node::Concat(high, low) => Some([of(low), of(high)].concat()),
            Node::Slice(a, from) => Some(of(a)[from as usize..][..width as usize].to_vec()),
            Node::Apply(Function::And, a, b) => pairs(a, b).map(|(a, b)| self.choose(a, b, NEVER)).collect(),
            Node::Apply(Function::Or, a, b) => pairs(a, b).map(|(a, b)| self.choose(a, ALWAYS, b)).collect(),
            Node::Apply(Function::Xor, a, b) => pairs(a, b).map(|(a, b)| self.xor(a, b)).collect(),
            Node::Apply(Function::Add, a, b) => Some(self.ripple(of(a), of(b), false)?.0),
            Node::Apply(Function::Sub, a, b) => Some(self.ripple(of(a), of(b), true)?.0),
            Node::Apply(Function::Ult, a, b) => Some(vec![self.ripple(of(a), of(b), true)?.1]),
            Node::Apply(Function::Equal, a, b) => {
                let same = pairs(a, b).try_fold(ALWAYS, |lower, (a, b)| {
                    let differ = self.xor(a, b)?;
                    self.choose(differ, NEVER, lower)
                });
                Some(vec![same?])
            }
            Node::Variable(_) | Node::Apply(..) | Node::Float(..) => Some(
                (0..width).map(|n| self.node((if width == 1 { STEERING } else { n }, term.0), NEVER, ALWAYS)).collect(),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use num_traits::Zero;

    use super::*;

    /// Random faults on three variables of two bits, which are few enough to try every value.
    #[test]
    fn a_fault_is_refuted_just_if_no_values_meet_it() {
        use Function::*;
        let mut refuted = 0;
        for seed in 0..600 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut terms = Terms::new(None);
            let variables = [(); 3].map(|()| terms.variable(2));
            let mut words = variables.map(|variable| terms.resize_signed(variable, 3)).to_vec();
            words.push(terms.small(random.i64(..), 3));
            let mut fault = Term::TRUE;
            for _ in 0..4 {
                let [a, b, c] = [(); 3].map(|()| words[random.usize(..words.len())]);
                let computed = terms.apply([Add, Sub, And, Or, Xor][random.usize(..5)], a, b);
                let test = terms.apply([Equal, Ult][random.usize(..2)], computed, c);
                let inverted = terms.not(c);
                words.extend([computed, terms.ite(test, a, inverted)]);
                fault = if random.bool() { terms.and(fault, test) } else { terms.without(fault, test) };
            }
            let order = terms.below(fault);
            let model = |all: u32| (0..3).map(|n| (variables[n], (all >> (2 * n) & 3).into())).collect();
            let is_impossible = (0..64).all(|all| terms.evaluate(&order, &model(all)).is_zero());
            assert_eq!(refute(&terms, fault), is_impossible, "seed {seed}");
            refuted += u32::from(is_impossible && fault != Term::FALSE);
        }
        assert!(refuted > 50);
    }
}
