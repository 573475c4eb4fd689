//! Takes a question about shifts, products or quotients apart into ones that a solver finds easy.

use lowerdeck_rule_compiler::rewrites::{Binary, Fact, Form, Number, Rewrite};

use super::sides::Value;
use crate::solve;
use crate::terms::{Function, Node, Term, Terms};

/// Each question costs the solver a start, so easy ones are put so many at once.
const EASY_AT_ONCE: usize = 16;

/// An unknown whose likely values are taken one by one. The other values stay together.
#[derive(Clone, Copy, PartialEq)]
pub enum Split {
    /// The amount of a shift.
    Amount(Term),
    /// An operand that the guard tests for a power of two.
    Power(Term),
}

pub fn of(rewrite: &Rewrite, matched: &[Value]) -> Vec<Split> {
    let mut splits = Vec::new();
    for (value, node) in rewrite.pattern.iter().enumerate() {
        match &node.form {
            Form::Operation { signature, operands, .. } => {
                if let ("shl" | "lshr" | "ashr" | "fshl" | "fshr", Some(&amount)) = (&*signature.name, operands.last())
                {
                    splits.push(Split::Amount(matched[amount].bits));
                }
            }
            _ if rewrite.guard.has(&|number| is_power_test(number, value)) => {
                splits.push(Split::Power(matched[value].bits));
            }
            _ => {}
        }
    }
    splits
}

/// Whether it is `k.is_single_bit` or `k & k - 1`, for this operand.
fn is_power_test(number: &Number, operand: usize) -> bool {
    *number == Number::Fact(operand, Fact::IsSingleBit)
        || matches!(number, Number::Binary(Binary::And, parts)
        if matches!(parts[0], Number::Fact(value, _) if value == operand)
            && parts[1] == Number::Binary(Binary::Sub, [parts[0].clone(), Number::Int(1)].into()))
}

fn is_hard(terms: &Terms, fault: Term) -> bool {
    let is_hard = |&term: &Term| matches!(terms.node(term), Node::Apply(it, ..) if it.is_shift() || it.is_product());
    terms.below(fault).iter().any(is_hard)
}

/// Faults that are all impossible just if this one is.
pub fn questions(terms: &mut Terms, fault: Term, splits: &[Split]) -> Vec<Term> {
    if solve::refute(terms, fault) {
        return Vec::new();
    }
    let mut branches = vec![fault];
    for &split in splits {
        branches = branches.into_iter().flat_map(|branch| divide(terms, branch, split)).collect();
    }
    branches.retain(|&branch| branch == fault || !solve::refute(terms, branch));
    let (hard, easy): (Vec<_>, Vec<_>) = branches.into_iter().partition(|&branch| is_hard(terms, branch));
    let mut questions: Vec<_> =
        easy.chunks(EASY_AT_ONCE).map(|chunk| chunk.iter().fold(Term::FALSE, |any, &it| terms.or(any, it))).collect();
    questions.extend(hard.into_iter().map(|branch| with_lemmas(terms, branch)));
    questions
}

fn divide(terms: &mut Terms, fault: Term, split: Split) -> Vec<Term> {
    let (Split::Amount(unknown) | Split::Power(unknown)) = split;
    let order = terms.below(fault);
    if !matches!(terms.node(unknown), Node::Variable(_)) || !order.contains(&unknown) || !is_hard(terms, fault) {
        return vec![fault];
    }
    let width = terms.width(unknown);
    let mut branches = Vec::new();
    let mut is_other = Term::TRUE;
    for n in 0..width {
        let value = terms.small(if let Split::Power(_) = split { 1 << n } else { n.into() }, width);
        let is_taken = terms.equal(unknown, value);
        let branch = terms.rebuild(&order, |_, old, new| if old == unknown { value } else { new });
        branches.push(terms.and(is_taken, branch));
        is_other = terms.without(is_other, is_taken);
    }
    if let Split::Amount(_) = split {
        let last = terms.small(i64::from(width) - 1, width);
        is_other = terms.apply(Function::Ult, last, unknown);
    }
    branches.push(terms.and_then(is_other, fault));
    branches.retain(|&branch| branch != Term::FALSE);
    branches
}

/// The fault, with some truths about its products and divisions that the solver can't see once it treats them as unknowns.
fn with_lemmas(terms: &mut Terms, fault: Term) -> Term {
    let order = terms.below(fault);
    let mut exact_products = Vec::new();
    for &term in &order {
        if let Node::Apply(Function::Mul, x, y) = terms.node(term)
            && terms.active(x) + terms.active(y) <= terms.width(term)
        {
            exact_products.extend([[term, x, y], [term, y, x]]);
        }
    }
    order.into_iter().fold(fault, |fault, term| match terms.node(term) {
        Node::Apply(function @ (Function::Udiv | Function::Urem), a, b) => {
            let lemmas = division_lemmas(terms, function, [a, b, term], &exact_products);
            terms.and(fault, lemmas)
        }
        Node::Apply(Function::Mul, x, y) if exact_products.contains(&[term, x, y]) => {
            let lemma = product_lemma(terms, [term, x, y]);
            terms.and(fault, lemma)
        }
        _ => fault,
    })
}

/// A product that doesn't wrap is zero just if a factor is.
fn product_lemma(terms: &mut Terms, product: [Term; 3]) -> Term {
    let [is_zero, x_is_zero, y_is_zero] = product.map(|term| terms.with(Function::Equal, term, 0));
    let has_zero = terms.or(x_is_zero, y_is_zero);
    terms.equal(is_zero, has_zero)
}

/// `products` has each product that doesn't wrap, with its factors.
fn division_lemmas(terms: &mut Terms, function: Function, [a, b, result]: [Term; 3], products: &[[Term; 3]]) -> Term {
    let [zero, one] = [0, 1].map(|number| terms.small(number, terms.width(a)));
    // Each row is a condition, and then the quotient and the remainder.
    let mut rows = vec![[terms.apply(Function::Ult, a, b), zero, a], [terms.equal(a, b), one, zero]];
    rows.push([terms.equal(b, one), a, zero]);
    for &[product, x, y] in products {
        let [is_dividend, is_divisor] = [terms.equal(a, product), terms.equal(b, y)];
        rows.push([terms.and(is_dividend, is_divisor), x, zero]);
    }
    let by_zero = terms.equal(b, zero);
    let mut all = rows.into_iter().fold(Term::TRUE, |all, [condition, quotient, remainder]| {
        let holds = terms.equal(result, if function == Function::Udiv { quotient } else { remainder });
        let breaks = terms.without(condition, holds);
        terms.without(all, breaks)
    });
    if function == Function::Udiv {
        let half = terms.with(Function::Lshr, a, 1);
        let [halves, exceeds] = [terms.apply(Function::Ult, one, b), terms.apply(Function::Ult, half, result)];
        let breaks = terms.and(halves, exceeds);
        all = terms.without(all, breaks);
    }
    terms.or(by_zero, all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn real_arithmetic_obeys_the_lemmas() {
        for [a, b, x] in (0..1 << 12).map(|n| [n & 15, n >> 4 & 15, n >> 8]) {
            let mut terms = Terms::new(None);
            let products = [[b * x, x, b].map(|number| terms.small(number, 8))];
            assert_eq!(product_lemma(&mut terms, products[0]), Term::TRUE);
            let [a, b] = [a, b].map(|number| terms.small(number, 4));
            for function in [Function::Udiv, Function::Urem] {
                let result = terms.apply(function, a, b);
                assert_eq!(division_lemmas(&mut terms, function, [a, b, result], &products), Term::TRUE);
            }
        }
    }
}
