//! Proves that each rewrite refines its pattern, as LLVM means it: poison spreads, and a division may be undefined.
//!
//! `sides` runs both sides on terms. `splits` takes a hard question apart. A rule that computes with floats is run on
//! numbers instead, by `floats`.

mod floats;
mod numbers;
mod sides;
mod splits;

use std::io;

use lowerdeck_rule_compiler::rewrites::{Case, Rewrite, bits_of};

use super::run::Run;
use super::{Failure, Prover, Report, Verdict};
use crate::solve::{self, Origin, Outcome, Session};
use crate::terms::Terms;
use sides::{Claim, Sides};

/// How many values are tried on a case where the solver gives up.
const TRIES: u32 = 4000;

impl Prover<'_> {
    /// Proves some rewrites against the meanings of this prover's rules. `progress` hears of each as it is done.
    pub fn prove_rewrites(
        &self,
        rewrites: &[&Rewrite],
        progress: &(dyn Fn(&Rewrite, &Verdict) + Sync),
    ) -> io::Result<Report> {
        let verdicts = self.on_every_processor(rewrites, |rewrite, session| {
            let verdict = self.prove_rewrite(rewrite, session).or_else(Failure::into_verdict)?;
            progress(rewrite, &verdict);
            Ok((rewrite.at, verdict))
        })?;
        let mut report = Report::new("rewrites");
        for (at, verdict) in verdicts {
            report.add(at, verdict, false);
        }
        Ok(report)
    }

    fn sides<'s>(&'s self, rewrite: &'s Rewrite, case: &'s Case) -> Sides<'s> {
        Sides::new(Run::new(self.set, &self.tables, Default::default(), Terms::new(None)), rewrite, case)
    }

    /// Goes from narrow to wide, and stops where the solver gives up.
    fn prove_rewrite(&self, rewrite: &Rewrite, session: &mut Session) -> Result<Verdict, Failure> {
        let width = |case: &Case| case.iter().map(|&ty| bits_of(ty)).max().unwrap_or(0);
        let mut cases = rewrite.cases();
        if floats::are_computed_by(rewrite) {
            return floats::test(self, rewrite, &cases).map_err(Failure::Stop);
        }
        cases.sort_by_key(width);
        for (n, case) in cases.iter().enumerate() {
            let mut claim = self.sides(rewrite, case).claim().map_err(Failure::Stop)?;
            match decide(&mut claim, session).map_err(Failure::Solver)? {
                Outcome::Impossible => {}
                Outcome::Found(model) => return Ok(wrong(rewrite, case, &claim.counter_example(rewrite, &model))),
                Outcome::Unknown => {
                    return Ok(match cases[..n].iter().map(width).rfind(|&proved| proved < width(case)) {
                        Some(proved) => Verdict::Bounded(format!("to {proved} bits")),
                        None => Verdict::Unproved(format!("the solver gave up at {} bits", width(case))),
                    });
                }
            }
        }
        Ok(Verdict::Proved)
    }
}

fn wrong(rewrite: &Rewrite, case: &Case, example: &str) -> Verdict {
    Verdict::Wrong(format!("for {}: {example}", rewrite.spell_case(case)))
}

fn decide(claim: &mut Claim, session: &mut Session) -> io::Result<Outcome> {
    for fault in splits::questions(&mut claim.terms, claim.fault, &claim.splits) {
        match solve::decide(&mut claim.terms, fault, Origin::Plain, session)? {
            Outcome::Impossible => {}
            Outcome::Unknown => {
                return Ok(solve::search(&claim.terms, claim.fault, TRIES).map_or(Outcome::Unknown, Outcome::Found));
            }
            found => return Ok(found),
        }
    }
    Ok(Outcome::Impossible)
}
