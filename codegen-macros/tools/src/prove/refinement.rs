//! What the left side of a rule allows, and when the right side does something else.

use std::mem::{replace, take};

use lowerdeck_ir::{Flags, Ty};
use lowerdeck_rule_compiler::bytecode::Key;

use super::cases::has_address;
use super::memory::Touch;
use super::run::{Ran, Run};
use crate::terms::{Function, Node, Term, fraction_bits};

pub struct Allowed {
    key: Key,
    /// When the left side is undefined, or something that it requires is false.
    pub excused: Term,
    /// Whether some bits of its results may be anything.
    pub has_garbage: bool,
    /// Those bits are variables from this one on.
    first_garbage: Term,
    /// Whether the operation computes, so that one NaN is as good as another.
    frees_nans: bool,
    approximates: Term,
    exit: Term,
    /// One, or else two: with denormals flushed, and without.
    outcomes: Vec<Outcome>,
}

struct Outcome {
    results: Vec<Term>,
    /// When each lane is poison, if the operation goes lane by lane. Otherwise there is one for all.
    poison: Vec<Term>,
    touches: Vec<Touch>,
}

impl Outcome {
    fn of(run: &mut Run, key: Key, args: &[Term]) -> Ran<Outcome> {
        let mut poison = Vec::new();
        let results = run.by_lanes(key, args, &mut |run, key, args| {
            let results = run.meaning(key, args)?;
            poison.push(replace(&mut run.poison, Term::FALSE));
            Ok(results)
        })?;
        Ok(Outcome { results, poison, touches: take(&mut run.memory.touches) })
    }
}

impl Allowed {
    /// Runs the operation, and leaves `run` ready for the right side.
    pub fn by(run: &mut Run, key: Key, args: &[Term]) -> Ran<Allowed> {
        let first_garbage = run.terms.next();
        (run.made_garbage, run.made_nan) = (false, false);
        let outcomes = vec![Outcome::of(run, key, args)?];
        let [undefined, unmet, approximates] =
            [&mut run.undefined, &mut run.unmet, &mut run.approximates].map(|it| replace(it, Term::FALSE));
        run.culprits.clear();
        let no_exit = run.terms.small(Run::NO_EXIT, u64::BITS);
        Ok(Allowed {
            key,
            excused: run.terms.or(undefined, unmet),
            has_garbage: run.made_garbage,
            first_garbage,
            frees_nans: run.made_nan,
            approximates,
            exit: replace(&mut run.exit, no_exit),
            outcomes,
        })
    }

    /// Also allows what the operation gives with denormals.
    pub fn add_unflushed(&mut self, run: &mut Run, args: &[Term]) -> Ran<()> {
        self.outcomes.push(Outcome::of(run, self.key, args)?);
        [run.undefined, run.unmet, run.approximates] = [Term::FALSE; 3];
        run.culprits.clear();
        Ok(())
    }

    pub fn usual_results(&self) -> Vec<Term> {
        self.outcomes[self.outcomes.len() - 1].results.clone()
    }

    /// When the right side, which has been run and gave `found`, is wrong. Also what it may do wrong beside giving
    /// other results, each with when it does.
    pub fn breaches(&self, run: &mut Run, found: &[Term]) -> Ran<(Term, Vec<(Term, String)>)> {
        let mut misdeeds = self.culprits(run);
        let too_rough = run.terms.without(run.approximates, self.approximates);
        misdeeds.push((too_rough, "only approximates a result that must be exact".into()));
        let same_exit = run.terms.equal(run.exit, self.exit);
        let other_exit = run.terms.not(same_exit);
        misdeeds.push((other_exit, "goes on at another place".into()));

        let mut fits_none = Term::TRUE;
        for outcome in &self.outcomes {
            let mut is_wrong = self.results_differ(run, outcome, found);
            for (fault, what) in run.memory.faults(&mut run.terms, &outcome.touches)? {
                is_wrong = run.terms.or(is_wrong, fault);
                misdeeds.push((fault, what.into()));
            }
            fits_none = run.terms.and(fits_none, is_wrong);
        }
        let faults = [run.undefined, too_rough, other_exit];
        let is_wrong = faults.into_iter().fold(fits_none, |any, fault| run.terms.or(any, fault));
        misdeeds.retain(|misdeed| misdeed.0 != Term::FALSE);
        Ok((is_wrong, misdeeds))
    }

    fn culprits(&self, run: &Run) -> Vec<(Term, String)> {
        let blame = |&(when, op): &(Term, _)| {
            let name = run.tables.name(op);
            let what = match name {
                "assume_zext" | "assume_sext" => "assumes high bits that the value doesn't have".into(),
                _ if has_address(run.tables, op) => format!("uses `{name}` on an address that is not aligned for it"),
                _ => format!("does something undefined in `{name}`, or what that doesn't allow"),
            };
            (when, what)
        };
        run.culprits.iter().map(blame).chain([(run.undefined, "has a loop that doesn't end".into())]).collect()
    }

    /// What is unmet matters only where the results do.
    fn results_differ(&self, run: &mut Run, outcome: &Outcome, found: &[Term]) -> Term {
        let (mut any, count) = (Term::FALSE, outcome.poison.len() as u32);
        for (n, &poison) in (0..).zip(&outcome.poison) {
            let mut is_wrong = run.unmet;
            for ((slot, &wanted), &found) in run.tables.results(self.key.op).iter().zip(&outcome.results).zip(found) {
                let ty = run.env(&self.key).ty(slot.ty);
                let [wanted, found] = [wanted, found].map(|whole| run.lane(whole, n, count));
                let differs = match ty.element() {
                    element if element.is_float() && self.frees_nans => self.floats_differ(run, wanted, found, element),
                    _ => self.bits_differ(run, wanted, found),
                };
                is_wrong = run.terms.or(is_wrong, differs);
            }
            let matters = run.terms.not(poison);
            let is_wrong = run.terms.and_then(matters, is_wrong);
            any = run.terms.or(any, is_wrong);
        }
        any
    }

    fn floats_differ(&self, run: &mut Run, wanted: Term, found: Term, ty: Ty) -> Term {
        let (mut all_same, count) = (Term::TRUE, run.terms.width(wanted) / ty.bits());
        for n in 0..count {
            let [a, b] = [wanted, found].map(|whole| {
                let lane = run.lane(whole, n, count);
                run.with_plain_nan(lane)
            });
            let mut same = run.terms.same_float(a, b, ty);
            if self.key.flags.contains(Flags::NSZ) {
                let either = run.terms.or(a, b);
                let magnitude = run.terms.slice(either, 0, ty.bits() - 1);
                let are_zeros = run.terms.with(Function::Equal, magnitude, 0);
                same = run.terms.or(same, are_zeros);
            }
            // What rounds up to the least normal number may have been flushed before that.
            if self.outcomes.len() > 1 {
                let difference = run.terms.apply(Function::Xor, a, b);
                let least_normal = run.terms.constant((1_u128 << fraction_bits(ty).unwrap_or(0)).into(), ty.bits());
                let magnitude = run.terms.slice(b, 0, ty.bits() - 1);
                let (is_least, is_zero) =
                    (run.terms.equal(difference, least_normal), run.terms.with(Function::Equal, magnitude, 0));
                let was_flushed = run.terms.and(is_least, is_zero);
                same = run.terms.or(same, was_flushed);
            }
            all_same = run.terms.and(all_same, same);
        }
        run.terms.not(all_same)
    }

    /// Bits that the left side's meaning fills with garbage may be anything.
    fn bits_differ(&self, run: &mut Run, wanted: Term, found: Term) -> Term {
        let terms = &mut run.terms;
        match terms.node(wanted) {
            Node::Concat(high, low)
                if self.has_garbage && high >= self.first_garbage && matches!(terms.node(high), Node::Variable(_)) =>
            {
                let found = terms.slice(found, 0, terms.width(low));
                self.bits_differ(run, low, found)
            }
            _ => {
                let same = terms.equal(wanted, found);
                terms.not(same)
            }
        }
    }
}
