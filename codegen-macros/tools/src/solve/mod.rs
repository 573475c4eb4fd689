//! Deciding whether a term of one bit, the fault, can be true. The cheap ways come first.

mod abstraction;
mod diagrams;
mod integers;
mod process;

use std::fmt::Write;
use std::io;

use num_bigint::BigUint;
use num_traits::One;
use rustc_hash::FxHashMap;

use crate::terms::{Function, Node, Term, Terms, sample};
pub use diagrams::refute;
use process::Answer;
pub use process::{Session, Solver};

/// In z3's steps, of which it takes some millions a second.
const EFFORT: u32 = 30_000_000;
/// More hardly ever helps with real multipliers, or with unrolled loops.
const BRIEF_EFFORT: u32 = 4_000_000;
const INTEGER_EFFORT: u32 = 200_000;

/// A fault with a wider one is not worth asking about.
const WIDEST_PRODUCT: u32 = 512;

/// The variables' values.
pub type Model = FxHashMap<Term, BigUint>;

pub enum Outcome {
    Impossible,
    Found(Model),
    Unknown,
}

fn variables(terms: &Terms, order: &[Term]) -> Vec<Term> {
    order.iter().copied().filter(|&term| matches!(terms.node(term), Node::Variable(_))).collect()
}

/// Tries some values.
pub fn search(terms: &Terms, fault: Term, tries: u32) -> Option<Model> {
    let (order, mut random) = (terms.below(fault), fastrand::Rng::with_seed(fault.0.into()));
    let variables = variables(terms, &order);
    let mut model = || variables.iter().map(|&term| (term, sample(&mut random, terms.width(term)))).collect();
    (0..tries).map(|_| model()).find(|model| terms.evaluate(&order, model).is_one())
}

/// Whether it is impossible whatever shifts, products and quotients come to, short of a few laws.
pub fn is_plainly_impossible(terms: &mut Terms, fault: Term, session: &mut Session) -> io::Result<bool> {
    let rough = abstraction::abstracted(terms, fault);
    Ok(rough == Term::FALSE || matches!(session.ask(&bits(terms, rough).0, EFFORT, &[])?, Answer::Unsatisfiable))
}

pub fn decide(terms: &mut Terms, fault: Term, is_unrolled: bool, session: &mut Session) -> io::Result<Outcome> {
    if fault == Term::FALSE {
        return Ok(Outcome::Impossible);
    }
    if let Some(model) = search(terms, fault, 6) {
        return Ok(Outcome::Found(model));
    }
    if terms.widest_product(fault) > Some(WIDEST_PRODUCT) {
        return Ok(Outcome::Unknown);
    }
    let fault = abstraction::by_shift_amount(terms, fault).unwrap_or(fault);
    let is_hard = |&term: &Term| matches!(terms.node(term), Node::Apply(it, ..) if it.is_shift() || it.is_product());
    if (fault == Term::FALSE || terms.below(fault).iter().any(is_hard)) && is_plainly_impossible(terms, fault, session)?
    {
        return Ok(Outcome::Impossible);
    }
    if terms.widest_product(fault).is_some()
        && let Some(question) = integers::question(terms, fault)
        && let Answer::Unsatisfiable = session.ask(&question, INTEGER_EFFORT, &[])?
    {
        return Ok(Outcome::Impossible);
    }
    let (question, names) = bits(terms, fault);
    let effort = if is_unrolled || terms.widest_product(fault).is_some() { BRIEF_EFFORT } else { EFFORT };
    Ok(match session.ask(&question, effort, &names)? {
        Answer::Unsatisfiable => Outcome::Impossible,
        Answer::Satisfiable(values) => {
            Outcome::Found(variables(terms, &terms.below(fault)).into_iter().zip(values).collect())
        }
        Answer::Unknown => Outcome::Unknown,
    })
}

/// The question in SMT-LIB's bit vectors, and the names of its variables. Terms are numbered afresh, so that equal
/// questions have equal texts.
fn bits(terms: &Terms, fault: Term) -> (String, Vec<String>) {
    let order = terms.below(fault);
    let name = |term: Term| format!("t{}", order.partition_point(|&earlier| earlier < term));
    let (mut text, mut lets, mut names) = (String::from("(set-logic QF_BV)\n"), String::new(), Vec::new());
    for &term in &order {
        let width = terms.width(term);
        let body = match terms.node(term) {
            Node::Variable(_) => {
                let _ = writeln!(text, "(declare-const {} (_ BitVec {width}))", name(term));
                names.push(name(term));
                continue;
            }
            Node::Constant(_) => format!("(_ bv{} {width})", terms.value(term).expect("it is a constant")),
            Node::Not(a) => format!("(bvnot {})", name(a)),
            Node::Apply(Function::Equal, a, b) => format!("(ite (= {} {}) #b1 #b0)", name(a), name(b)),
            Node::Apply(Function::Ult, a, b) => format!("(ite (bvult {} {}) #b1 #b0)", name(a), name(b)),
            Node::Apply(function, a, b) => {
                format!("({} {} {})", Function::NAMES[function as usize].1, name(a), name(b))
            }
            Node::Ite(c, a, b) => format!("(ite (= {} #b1) {} {})", name(c), name(a), name(b)),
            Node::Concat(high, low) => format!("(concat {} {})", name(high), name(low)),
            Node::Slice(a, from) => format!("((_ extract {} {from}) {})", from + width - 1, name(a)),
        };
        let _ = writeln!(lets, "(let (({} {body}))", name(term));
    }
    let _ = writeln!(text, "(assert {lets}(= {} #b1){})", name(fault), ")".repeat(order.len() - names.len()));
    (text, names)
}
