//! Settles a fault by trying every input, where there are few.
//!
//! The inputs are the first variables. Later ones, which stand for garbage, stay open, and must not matter.

use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use super::{Outcome, variables};
use crate::terms::{Function, Node, Term, Terms};

/// There may be two to this power of inputs.
const MAX_INPUT_BITS: u32 = 16;

/// A term's node, with its children numbered by their places in the order.
struct Step {
    node: Node,
    children: [usize; 3],
    mask: u128,
    /// A constant's value, an input's place among the inputs, or the width of the last child.
    number: Option<u128>,
}

/// `None` if an open variable matters, or a term is wider than the machine's integers.
pub fn decide(terms: &Terms, fault: Term) -> Option<Outcome> {
    let order = terms.below(fault);
    let (mut input_bits, mut offsets) = (0, FxHashMap::default());
    for variable in variables(terms, &order) {
        if input_bits + terms.width(variable) > MAX_INPUT_BITS {
            break;
        }
        offsets.insert(variable, input_bits);
        input_bits += terms.width(variable);
    }
    if order.iter().any(|&term| terms.width(term) > u128::BITS) {
        return None;
    }
    let step = |&term: &Term| {
        let node = terms.node(term);
        // An operand that is not there reads the first one's value.
        let mut children = [node.children().next().map_or(0, |it| order.partition_point(|&earlier| earlier < it)); 3];
        for (place, child) in children.iter_mut().zip(node.children()) {
            *place = order.partition_point(|&earlier| earlier < child);
        }
        let number = match node {
            Node::Constant(_) => terms.value(term).and_then(|value| value.try_into().ok()),
            Node::Variable(_) => offsets.get(&term).map(|&offset| offset.into()),
            _ => node.children().last().map(|child| terms.width(child).into()),
        };
        Step { node, children, mask: u128::MAX >> (u128::BITS - terms.width(term)), number }
    };
    let steps: Vec<_> = order.iter().map(step).collect();
    let mut values = vec![Some(0); steps.len()];
    for input in 0..1 << input_bits {
        if run(&steps, input, &mut values)? == 1 {
            let value =
                |variable: Term, offset: u32| BigUint::from(input >> offset & ((1 << terms.width(variable)) - 1));
            return Some(Outcome::Found(offsets.iter().map(|(&it, &offset)| (it, value(it, offset))).collect()));
        }
    }
    Some(Outcome::Impossible)
}

/// A value is `None` where it depends on an open variable.
fn run(steps: &[Step], input: u128, values: &mut [Option<u128>]) -> Option<u128> {
    for (n, step) in steps.iter().enumerate() {
        values[n] = step.value(input, step.children.map(|child| values[child])).map(|value| value & step.mask);
    }
    values[steps.len() - 1]
}

impl Step {
    fn value(&self, input: u128, [a, b, c]: [Option<u128>; 3]) -> Option<u128> {
        Some(match self.node {
            Node::Constant(_) => self.number?,
            Node::Variable(_) => input >> self.number?,
            Node::Not(_) => !a?,
            Node::Apply(Function::And, ..) if [a, b].contains(&Some(0)) => 0,
            Node::Apply(Function::Or, ..) if [a, b].contains(&Some(self.mask)) => self.mask,
            Node::Apply(function, ..) => apply(function, a?, b?, self.number? as u32),
            Node::Ite(..) if a? != 0 => b?,
            Node::Ite(..) => c?,
            Node::Concat(..) => a? << self.number? | b?,
            Node::Slice(_, from) => a? >> from,
            Node::Float(function, _) => function.on_numbers([a?, b?, c?]),
        })
    }
}

fn apply(function: Function, a: u128, b: u128, width: u32) -> u128 {
    let (amount, unused) = (b.min(width.into()) as u32, u128::BITS - width);
    match function {
        Function::Add => a.wrapping_add(b),
        Function::Sub => a.wrapping_sub(b),
        Function::Mul => a.wrapping_mul(b),
        Function::Udiv => a.checked_div(b).unwrap_or(u128::MAX),
        Function::Urem => a.checked_rem(b).unwrap_or(a),
        Function::And => a & b,
        Function::Or => a | b,
        Function::Xor => a ^ b,
        Function::Shl => a.unbounded_shl(amount),
        Function::Lshr => a.unbounded_shr(amount),
        Function::Ashr => ((a << unused) as i128 >> unused).unbounded_shr(amount) as u128,
        Function::Equal => (a == b).into(),
        Function::Ult => (a < b).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_function_gives_what_it_does_on_big_numbers() {
        for (function, _) in Function::NAMES {
            for (x, y) in (0..8).flat_map(|x| (0..8).map(move |y| (x, y))) {
                let mut terms = Terms::new(None);
                let [a, b] = [(); 2].map(|()| terms.variable(3));
                let [c, d] = [x, y].map(|value| terms.small(value, 3));
                let [unknown, known] = [terms.apply(function, a, b), terms.apply(function, c, d)];
                let [first, second, same] = [(a, c), (b, d), (unknown, known)].map(|(p, q)| terms.equal(p, q));
                let is_chosen = terms.and(first, second);
                let fault = terms.without(is_chosen, same);
                assert!(matches!(decide(&terms, fault), Some(Outcome::Impossible)), "{function:?} of {x} and {y}");
                assert!(matches!(decide(&terms, is_chosen), Some(Outcome::Found(_))));
            }
        }
    }
}
