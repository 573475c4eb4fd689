//! Taking the shifters, multipliers and dividers out of a fault, since they are what a solver finds hard.

use crate::terms::Function::{self, *};
use crate::terms::{Node, Term, Terms};

/// An equivalent fault with the values behind the first shift's amount taken one by one, if nearly all of those then vanish.
pub fn by_shift_amount(terms: &mut Terms, fault: Term) -> Option<Term> {
    let order = terms.below(fault);
    let shifts = order.iter().filter_map(|&term| match terms.node(term) {
        Node::Apply(function, _, amount) if function.is_shift() => Some(amount),
        _ => None,
    });
    let shifts: Vec<_> = shifts.collect();
    let widest = shifts.iter().map(|&amount| terms.width(amount)).max()?;
    let sources = std::iter::successors(shifts.first().copied(), |&term| match terms.node(term) {
        Node::Slice(whole, _) if matches!(terms.node(whole), Node::Variable(_)) => None,
        Node::Concat(_, low) => Some(low),
        node => node.children().find(|&child| terms.value(child).is_none()),
    });
    let is_plain =
        |&term: &Term| matches!(terms.node(term), Node::Variable(_) | Node::Slice(..) | Node::Apply(Urem, ..));
    let sources: Vec<_> = sources.filter(is_plain).take(2).collect();
    sources.into_iter().find_map(|amount| by_value(terms, &order, amount, widest))
}

/// `order` ends with the fault. Values above `widest` stay together.
fn by_value(terms: &mut Terms, order: &[Term], amount: Term, widest: u32) -> Option<Term> {
    let fault = *order.last()?;
    let (width, (whole, from)) = (
        terms.width(amount),
        if let Node::Slice(whole, from) = terms.node(amount) { (whole, from) } else { (amount, 0) },
    );
    let last = i64::from(widest).min((1 << width.min(32)) - 1);

    let limit = terms.small(last, width);
    let beyond = terms.apply(Ult, limit, amount);
    let (mut split, mut survivors) = (terms.and(beyond, fault), 0);
    for n in 0..=last {
        let mut known = terms.small(n, width);
        if from > 0 {
            let below = terms.slice(whole, 0, from);
            known = terms.concat(known, below);
        }
        if from + width < terms.width(whole) {
            let above = terms.slice(whole, from + width, terms.width(whole) - from - width);
            known = terms.concat(above, known);
        }
        let branch = terms.rebuild(order, |_, old, new| if old == whole { known } else { new });
        survivors += u32::from(branch != Term::FALSE);
        if survivors > 3 {
            return None;
        }
        let is_taken = terms.with(Equal, amount, n);
        let branch = terms.and(is_taken, branch);
        split = terms.or(split, branch);
    }
    Some(split)
}

/// A hard function's operands, and the variable that stands for its result.
#[derive(Clone, Copy)]
struct Use {
    function: Function,
    a: Term,
    b: Term,
    result: Term,
}

/// A weaker fault, which knows only a few laws of the hard functions. If it is impossible, so is the real one.
pub fn abstracted(terms: &mut Terms, fault: Term) -> Term {
    let (order, mut uses) = (terms.below(fault), Vec::new());
    let mut weaker = terms.rebuild(&order, |terms, _, new| match terms.node(new) {
        Node::Apply(function, a, b) if function.is_product() || function.is_shift() => {
            let result = terms.variable(terms.width(new));
            uses.push(Use { function, a, b, result });
            result
        }
        _ => new,
    });
    for law in laws(terms, &uses) {
        weaker = terms.and(weaker, law);
    }
    weaker
}

/// Whether the terms of each pair are the same number.
fn agree(terms: &mut Terms, pairs: [(Term, Term); 2]) -> Term {
    let [first, second] = pairs.map(|(a, b)| terms.equal(a, b));
    terms.and(first, second)
}

fn laws(terms: &mut Terms, uses: &[Use]) -> Vec<Term> {
    let of = |function| uses.iter().copied().filter(move |other| other.function == function);
    let mut implications = Vec::new();
    for (n, &Use { function, a, b, result }) in uses.iter().enumerate() {
        let earlier = uses[..n].iter().filter(|other| other.function == function);
        if function == Mul {
            // The low bits of a product follow from those of its factors.
            for other in earlier {
                let width = terms.width(a).min(terms.width(other.a));
                let [a, b, p, c, d, q] = [a, b, result, other.a, other.b, other.result].map(|x| terms.resize(x, width));
                let same = terms.equal(p, q);
                implications.extend([[(a, c), (b, d)], [(a, d), (b, c)]].map(|pairs| (agree(terms, pairs), same)));
            }
        } else if function.is_product() {
            let by_zero = terms.with(Equal, b, 0);
            let divides = terms.not(by_zero);
            let grows = terms.apply(Ult, a, result);
            implications.push((divides, terms.not(grows)));
            implications.extend((function == Urem).then(|| (divides, terms.apply(Ult, result, b))));
            for other in earlier {
                let same_operands = agree(terms, [(a, other.a), (b, other.b)]);
                implications.push((terms.and(divides, same_operands), terms.equal(result, other.result)));
            }
        }
    }
    // A quotient times its divisor is the dividend less the remainder, whichever signs the factors have.
    for (rest, quotient, product) in of(Urem)
        .flat_map(|rest| of(Udiv).flat_map(move |quotient| of(Mul).map(move |product| (rest, quotient, product))))
    {
        if [quotient, product].iter().any(|other| terms.width(other.a) != terms.width(rest.a)) {
            continue;
        }
        let is_one_division = agree(terms, [(rest.a, quotient.a), (rest.b, quotient.b)]);
        let whole = terms.apply(Sub, rest.a, rest.result);
        let [q, b, whole] = [quotient.result, rest.b, whole].map(|term| [term, terms.negative(term)]);
        for (i, j) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            for (x, y) in [(product.a, product.b), (product.b, product.a)] {
                let are_factors = agree(terms, [(x, q[i]), (y, b[j])]);
                implications.push((terms.and(is_one_division, are_factors), terms.equal(product.result, whole[i ^ j])));
            }
        }
    }
    implications.into_iter().map(|(given, then)| terms.ite(given, then, Term::TRUE)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_real_functions_obey_the_laws() {
        for (a, b) in (0..16).flat_map(|a| (0..16).map(move |b| (a, b))) {
            let mut terms = Terms::new(None);
            let mut uses = Vec::new();
            let quotient = if b == 0 { 15 } else { a / b };
            for (x, y, width) in
                [(a, b, 4), (a, b, 6), (b + 16, a, 5), (quotient, b, 4), (-b, quotient, 4), (-quotient, -b, 4)]
            {
                let [a, b] = [x, y].map(|value| terms.small(value, width));
                uses.extend([Mul, Udiv, Urem].map(|function| Use {
                    function,
                    a,
                    b,
                    result: terms.apply(function, a, b),
                }));
            }
            assert!(laws(&mut terms, &uses).iter().all(|&law| law == Term::TRUE), "{a}, {b}");
        }
    }
}
