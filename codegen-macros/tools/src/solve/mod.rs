//! Deciding whether a term of one bit, the fault, can be true. The cheap ways come first.

mod abstraction;
mod diagrams;
mod every_input;
mod floats;
mod integers;
mod process;

use std::fmt::Write;
use std::io;

use num_bigint::BigUint;
use num_traits::One;
use rustc_hash::FxHashMap;

use crate::terms::{FloatFunction, FloatKind, Function, Node, Term, Terms};
pub use diagrams::refute;
use process::Answer;
pub use process::{Session, Solver};

/// In z3's steps, of which it takes some millions a second.
const EFFORT: u32 = 30_000_000;
/// More hardly ever helps with real multipliers, or with unrolled loops.
const BRIEF_EFFORT: u32 = 4_000_000;
/// A rule on vectors has many cases, and one that is not easy in a few lanes is hopeless in more.
const LANES_EFFORT: u32 = 400_000;
const INTEGER_EFFORT: u32 = 200_000;
/// Enough for conversions and for sums, but not for products.
const FLOAT_EFFORT: u32 = 6_000_000;

/// Floats go wrong in few places, so more values are tried on them.
const FLOAT_TRIES: u32 = 300;
const ROUGH_TRIES: u32 = 10;

/// A fault with a wider one is not worth asking about.
const WIDEST_PRODUCT: u32 = 512;

/// The variables' values.
pub type Model = FxHashMap<Term, BigUint>;

pub enum Outcome {
    Impossible,
    Found(Model),
    Unknown,
}

/// What a fault comes of, which says how long the solver is worth asking.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Plain,
    Loop,
    Lanes,
}

fn variables(terms: &Terms, order: &[Term]) -> Vec<Term> {
    order.iter().copied().filter(|&term| matches!(terms.node(term), Node::Variable(_))).collect()
}

/// Whether a term has a function whose values the prover can't compute.
pub fn has_opaque_function(terms: &Terms, term: Term) -> bool {
    floats::functions(terms, term).iter().any(|function| matches!(function.kind, FloatKind::Opaque(_)))
}

/// The fault as text, by which it can be remembered.
pub fn question(terms: &Terms, fault: Term) -> Option<String> {
    (!has_opaque_function(terms, fault)).then(|| bits(terms, fault).0)
}

/// Tries some values.
pub fn search(terms: &Terms, fault: Term, tries: u32) -> Option<Model> {
    let (order, mut random) = (terms.below(fault), fastrand::Rng::with_seed(fault.0.into()));
    if has_opaque_function(terms, fault) {
        return None;
    }
    let variables = variables(terms, &order);
    let mut model = || variables.iter().map(|&term| (term, terms.sample(term, &mut random))).collect();
    (0..tries).map(|_| model()).find(|model| terms.evaluate(&order, model).is_one())
}

/// Whether it is impossible whatever shifts, products and quotients come to, short of a few laws.
pub fn is_plainly_impossible(terms: &mut Terms, fault: Term, session: &mut Session) -> io::Result<bool> {
    let rough = abstraction::abstracted(terms, fault);
    Ok(rough == Term::FALSE || matches!(session.ask(&bits(terms, rough).0, EFFORT, &[])?, Answer::Unsatisfiable))
}

pub fn decide(terms: &mut Terms, fault: Term, origin: Origin, session: &mut Session) -> io::Result<Outcome> {
    if fault == Term::FALSE {
        return Ok(Outcome::Impossible);
    }
    if !floats::functions(terms, fault).is_empty() {
        return decide_floats(terms, fault, session);
    }
    if let Some(model) = search(terms, fault, 6) {
        return Ok(Outcome::Found(model));
    }
    if terms.widest_product(fault) > Some(WIDEST_PRODUCT) {
        return Ok(Outcome::Unknown);
    }
    let fault = abstraction::by_shift_amount(terms, fault).unwrap_or(fault);
    let is_hard = |&term: &Term| matches!(terms.node(term), Node::Apply(it, ..) if it.is_shift() || it.is_product());
    if origin == Origin::Lanes && terms.widest_product(fault).is_some() {
        return ask(terms, fault, LANES_EFFORT, session);
    }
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
    let effort = match origin {
        Origin::Lanes => LANES_EFFORT,
        Origin::Plain if terms.widest_product(fault).is_none() => EFFORT,
        _ => BRIEF_EFFORT,
    };
    ask(terms, fault, effort, session)
}

fn decide_floats(terms: &mut Terms, fault: Term, session: &mut Session) -> io::Result<Outcome> {
    if let Some(model) = search(terms, fault, 6) {
        return Ok(Outcome::Found(model));
    }
    if follows_from_equality(terms, fault, session)? {
        Ok(Outcome::Impossible)
    } else if has_opaque_function(terms, fault) {
        Ok(Outcome::Unknown)
    } else {
        decide_exactly(terms, fault, session)
    }
}

/// Whether it is impossible whatever the rounded functions come to.
fn follows_from_equality(terms: &mut Terms, fault: Term, session: &mut Session) -> io::Result<bool> {
    let rough = floats::abstracted(terms, fault);
    if refute(terms, rough) {
        return Ok(true);
    } else if search(terms, rough, ROUGH_TRIES).is_some() {
        return Ok(false);
    }
    Ok(matches!(session.ask(&bits(terms, rough).0, BRIEF_EFFORT, &[])?, Answer::Unsatisfiable))
}

fn decide_exactly(terms: &mut Terms, fault: Term, session: &mut Session) -> io::Result<Outcome> {
    if let Some(outcome) = every_input::decide(terms, fault) {
        return Ok(outcome);
    }
    if let Some(model) = search(terms, fault, FLOAT_TRIES) {
        return Ok(Outcome::Found(model));
    }
    // The solver spends minutes on these before it counts a step.
    let is_costly = |function: &FloatFunction| {
        matches!(function.kind, FloatKind::Mul | FloatKind::Div | FloatKind::Fma | FloatKind::Sqrt)
            && function.from.bits() > u32::BITS
    };
    if floats::functions(terms, fault).iter().any(is_costly) {
        return Ok(Outcome::Unknown);
    }
    Ok(match ask(terms, fault, FLOAT_EFFORT, session)? {
        // The solver's floats have had faults, so its example must hold up.
        Outcome::Found(model) if !terms.evaluate(&terms.below(fault), &model).is_one() => Outcome::Unknown,
        outcome => outcome,
    })
}

fn ask(terms: &Terms, fault: Term, effort: u32, session: &mut Session) -> io::Result<Outcome> {
    let (question, names) = bits(terms, fault);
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
    let logic = if floats::functions(terms, fault).is_empty() { "QF_BV" } else { "QF_FPBV" };
    let (mut text, mut lets, mut names) = (format!("(set-logic {logic})\n"), String::new(), Vec::new());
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
            Node::Float(function, args) => floats::spell(function, args.map(name)),
        };
        let _ = writeln!(lets, "(let (({} {body}))", name(term));
    }
    let _ = writeln!(text, "(assert {lets}(= {} #b1){})", name(fault), ")".repeat(order.len() - names.len()));
    (text, names)
}
