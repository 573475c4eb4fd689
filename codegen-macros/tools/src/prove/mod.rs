//! Proves that each rule refines the meaning of what it replaces.
//!
//! `cases` lists where a rule applies. For each case, `claim` runs both sides on terms and says when they disagree,
//! and `solve` shows that this never happens.

mod assembly;
pub(crate) mod cases;
mod claim;
mod memory;
mod numbers;
mod parameters;
mod primitives;
mod refinement;
mod report;
mod rewrites;
mod run;

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use lowerdeck_ir::{Field, Op, Ty};
use lowerdeck_rule_compiler::bytecode::{Bytecode, Key};
use lowerdeck_rule_compiler::{ATTRIBUTES, Kind, Role, RuleKind, RuleSet};

use crate::solve::{self, Outcome, Session, Solver};
use crate::terms::{Function, Term, Terms, sample};
use cases::Case;
use claim::Claim;
pub use report::{Report, Verdict};
pub(crate) use run::front;
use run::{Run, Stop};

/// Terms and meanings are walked by recursion, some frames for each bit.
const STACK_BYTES: usize = 256 << 20;
/// How many values are tried on a case that is beyond the solver.
const TRIES: u32 = 8;
/// Where a rule can't be proved for every constant, it is for the powers of two, these, and their negatives.
const CONSTANTS: [i64; 14] = [0, 3, 5, 6, 7, 10, 14, 25, 100, 641, 1000, 32767, 1_000_000_007, i64::MAX];
/// So many others are only tried on some values.
const RANDOM_CONSTANTS: u32 = 1000;

/// A rule set that was compiled with its meanings.
#[derive(Clone, Copy)]
pub struct Prover<'p> {
    pub set: &'p RuleSet,
    /// The set's own, or a changed copy.
    pub tables: Bytecode<'p>,
    pub solver: &'p Solver,
}

/// How far one case has come.
enum Progress {
    Proved,
    /// For some values of its constant operand.
    Sampled,
    Unknown,
    /// Its sides differ in a function that the prover knows only by name.
    Opaque,
    Wrong(String),
    /// The results differ, and nothing else is amiss.
    Differs(String),
    /// Its guard never holds.
    Empty,
}

enum Failure {
    Stop(Stop),
    Solver(io::Error),
}

impl Failure {
    fn into_verdict(self) -> io::Result<Verdict> {
        Ok(match self {
            Failure::Solver(error) => return Err(error),
            Failure::Stop(Stop::Beyond(reason)) => Verdict::Unproved(reason.into()),
            Failure::Stop(Stop::Unreachable) => Verdict::Wrong("it emits what is ill typed".into()),
            Failure::Stop(Stop::NoMeaning(name)) => Verdict::Unproved(format!("`{name}` has no stated meaning")),
            Failure::Stop(Stop::NeedsConstants) => Verdict::Unproved("its constants are beyond the prover".into()),
            Failure::Stop(Stop::Malformed(fault)) => Verdict::Wrong(fault),
        })
    }
}

impl Prover<'_> {
    /// The rules that compute something. An action only says which of them to use.
    pub fn rules(&self) -> Vec<u32> {
        let computes = |&rule: &u32| match self.set.infos[rule as usize].kind {
            RuleKind::Promote | RuleKind::Expand | RuleKind::Select | RuleKind::Fold => true,
            _ => parameters::is_row(self, rule),
        };
        (0..self.set.infos.len() as u32).filter(computes).collect()
    }

    /// Proves some rules, on every processor. `progress` hears of each as it is done.
    pub fn prove(&self, rules: &[u32], progress: &(dyn Fn(u32, &Verdict) + Sync)) -> io::Result<Report> {
        let verdicts = self.on_every_processor(rules, |&rule, session| {
            let verdict = self.verdict(rule, session)?;
            progress(rule, &verdict);
            Ok((rule, verdict))
        })?;
        let mut report = Report::new("rules");
        for (rule, verdict) in verdicts {
            let info = &self.set.infos[rule as usize];
            report.add(info.at, verdict, self.set.operations[info.op.index()].role == Role::Intrinsic);
        }
        Ok(report)
    }

    fn on_every_processor<T: Sync, U: Send>(
        &self,
        items: &[T],
        each: impl Fn(&T, &mut Session) -> io::Result<U> + Sync,
    ) -> io::Result<Vec<U>> {
        let next = AtomicUsize::new(0);
        let work = || {
            let mut session = Session::new(self.solver);
            let items = std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed)));
            items.map(|item| each(item, &mut session)).collect::<io::Result<Vec<_>>>()
        };
        let count = std::thread::available_parallelism().map_or(1, usize::from).min(items.len());
        let outcomes = std::thread::scope(|scope| {
            let spawn = |_| std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            let threads = (0..count).map(spawn).collect::<io::Result<Vec<_>>>()?;
            let join = |thread: std::thread::ScopedJoinHandle<_>| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            threads.into_iter().map(join).collect::<io::Result<Vec<_>>>()
        })?;
        Ok(outcomes.into_iter().flatten().collect())
    }

    /// Whether the rule goes wrong on random numbers, with no solver and no reasoning about terms.
    pub fn fails_on_numbers(&self, rule: u32, tries: u64) -> bool {
        let mut cases: Vec<_> = cases::cases(self.set, &self.tables, rule).collect();
        fastrand::Rng::with_seed(0).shuffle(&mut cases);
        let fails = |(case, seed): (&Case, u64)| {
            let tables = self.tables.for_target(&case.settings);
            let run = Run::new(self.set, &tables, case.settings, Terms::new(Some(fastrand::Rng::with_seed(seed))));
            matches!(Claim::new(run, rule, case, &[]), Ok(Some(claim)) if claim.is_refuted_by_numbers())
        };
        cases.iter().cycle().zip(0..tries).any(fails)
    }

    /// An `instruction` on numbers and the carry flag. Gives its result and the new flag, where they are exact.
    pub fn execute(&self, instruction: Op, operands: &[(Ty, u64)], carry: bool) -> Option<(u64, bool)> {
        let mut run = Run::new(self.set, &self.tables, Default::default(), Terms::new(None));
        let args: Vec<_> = operands.iter().map(|&(ty, bits)| run.terms.constant(bits.into(), ty.bits())).collect();
        run.carry = if carry { Term::TRUE } else { Term::FALSE };
        let results = run.emit(self.tables.key(instruction, |n| operands[n].0, |_| Ty::VOID), &args).ok()?;
        let (lanes, first) = (self.tables.results(instruction).first()?.ty, *results.first()?);
        let lanes = run.env(&Key::new(instruction, &[operands[0].0])).ty(lanes).lanes();
        let plain: Vec<_> = (0..lanes).map(|n| run.lane(first, n, lanes)).collect();
        let plain: Vec<_> = plain.into_iter().map(|lane| run.with_plain_nan(lane)).collect();
        let result = run.terms.joined(&plain);
        let is_exact = run.undefined == Term::FALSE && run.approximates == Term::FALSE;
        let result = run.terms.value(result).filter(|_| is_exact)?;
        Some((result.try_into().ok()?, run.carry == Term::TRUE))
    }

    fn verdict(&self, rule: u32, session: &mut Session) -> io::Result<Verdict> {
        let op = self.set.infos[rule as usize].op;
        let operation = run::front(self.set, op).1;
        let outcome = match operation.role {
            Role::Table { .. } => parameters::verdict(self, rule, session),
            _ if operation.meaning.is_none() => Err(Failure::Stop(Stop::NoMeaning(operation.name.clone()))),
            _ => self.prove_cases(rule, session),
        };
        outcome.or_else(Failure::into_verdict)
    }

    /// Goes from narrow to wide. Once the solver has given up, the wider cases are only tried on some values.
    fn prove_cases(&self, rule: u32, session: &mut Session) -> Result<Verdict, Failure> {
        let (mut proved, mut stuck_at, mut is_sampled, mut obstacle) = (Vec::new(), None, false, None);
        for case in cases::cases(self.set, &self.tables, rule) {
            let session = Some(&mut *session).filter(|_| stuck_at.is_none() && obstacle.is_none());
            let prover = Prover { tables: self.tables.for_target(&case.settings), ..*self };
            match prover.prove_case(rule, &case, session) {
                Ok(Progress::Differs(_)) if case.key.flags.intersects(claim::RESHAPING_FLAGS) => {
                    obstacle = Some(Stop::Beyond("its fast-math flags let it give another result"));
                }
                Ok(Progress::Wrong(example) | Progress::Differs(example)) => {
                    return Ok(Verdict::Wrong(format!("for {}: {example}", self.describe(&case))));
                }
                Ok(Progress::Opaque) => obstacle = Some(Stop::Beyond("the prover can't compute its function")),
                Ok(Progress::Unknown) => stuck_at = stuck_at.or(Some(case.width)),
                Ok(Progress::Empty) => {}
                Ok(progress) => {
                    is_sampled |= matches!(progress, Progress::Sampled);
                    proved.push(case.width);
                }
                Err(failure) => return Err(failure),
            }
        }
        if let Some(stop) = obstacle {
            return Err(Failure::Stop(stop));
        }
        let reached = proved.iter().copied().rfind(|&width| stuck_at.is_none_or(|stuck| width < stuck));
        let constants = if is_sampled { ", for some constants" } else { "" };
        Ok(match (reached, stuck_at) {
            (None, None) => Verdict::Unproved("it applies to none of the types that were tried".into()),
            (None, Some(width)) => Verdict::Unproved(format!("the solver gave up at {width} bits")),
            (Some(_), None) if !is_sampled => Verdict::Proved,
            (Some(width), _) => Verdict::Bounded(format!("to {width} bits{constants}")),
        })
    }

    /// The types, and the flags, attributes and settings that are not at their first values.
    fn describe(&self, case: &Case) -> String {
        let mut text = self.tables.describe(&case.key);
        text.extend(case.key.flags.iter_names().map(|(name, _)| format!(" {}", name.to_lowercase())));
        for (name, field, kind) in ATTRIBUTES {
            let raw = i64::from(case.key.access.get(field));
            if raw != 0 || field == Field::ALIGN && cases::has_address(&self.tables, case.key.op) {
                text += &format!(" {name}={}", self.set.spell(if kind == Kind::Int { 1 << raw } else { raw }, kind));
            }
        }
        for (setting, value) in self.set.settings.iter().zip(case.settings) {
            if value != *setting.range.start() {
                text += &format!(" {}={}", setting.name, self.set.spell(value, setting.kind));
            }
        }
        text
    }

    fn claim(&self, rule: u32, case: &Case, pinned: &[(usize, i64)]) -> Result<Option<Claim>, Stop> {
        Claim::new(self.run(case), rule, case, pinned)
    }

    fn run(&self, case: &Case) -> Run<'_> {
        Run::new(self.set, &self.tables, case.settings, Terms::new(None))
    }

    fn prove_case(&self, rule: u32, case: &Case, mut session: Option<&mut Session>) -> Result<Progress, Failure> {
        let mut whole = match self.claim(rule, case, &[]) {
            Ok(None) | Err(Stop::Unreachable) => return Ok(Progress::Empty),
            Ok(Some(mut claim)) if !claim.counts_bits_of_constant() => return settle(&mut claim, session),
            Err(Stop::NeedsConstants) => None,
            other => other.map_err(Failure::Stop)?,
        };
        // A product with one constant is easy once that is a number, so the likely ones are taken one by one.
        let (local, width) =
            claim::only_constant(&self.run(case), rule, case).ok_or(Failure::Stop(Stop::NeedsConstants))?;
        let others = CONSTANTS.into_iter().filter(|_| whole.is_none()).flat_map(|value| [value, -value]);
        let mut values: Vec<_> =
            (0..width).map(|n| 1 << n).chain(others).map(|it| Ty::int(width).signed(it as u64)).collect();
        values.sort_unstable();
        values.dedup();
        let mut random = fastrand::Rng::with_seed(0);
        for _ in (0..RANDOM_CONSTANTS).filter(|_| whole.is_none()) {
            let value = Ty::int(width).signed(sample(&mut random, width).iter_u64_digits().sum());
            if let Some(mut claim) = self.claim(rule, case, &[(local, value)]).map_err(Failure::Stop)?
                && let wrong @ (Progress::Wrong(_) | Progress::Differs(_)) = settle(&mut claim, None)?
            {
                return Ok(wrong);
            }
        }
        let mut progress = Progress::Empty;
        for value in values {
            if let Some(mut claim) = self.claim(rule, case, &[(local, value)]).map_err(Failure::Stop)? {
                match settle(&mut claim, session.as_deref_mut())? {
                    Progress::Proved => progress = Progress::Sampled,
                    other => return Ok(other),
                }
            }
            if let Some(Claim { terms, fault, constants, .. }) = &mut whole {
                let is_done = terms.with(Function::Equal, constants[0].1, value);
                *fault = terms.without(*fault, is_done);
            }
        }
        whole.map_or(Ok(progress), |mut rest| settle(&mut rest, session))
    }
}

fn settle(claim: &mut Claim, session: Option<&mut Session>) -> Result<Progress, Failure> {
    let outcome = match session {
        Some(session) => claim.decide(session).map_err(Failure::Solver)?,
        None => solve::search(&claim.terms, claim.fault, TRIES).map_or(Outcome::Unknown, Outcome::Found),
    };
    Ok(match outcome {
        Outcome::Impossible => Progress::Proved,
        Outcome::Found(model) if claim.misdeed(&model).is_none() => Progress::Differs(claim.counter_example(&model)),
        Outcome::Found(model) => Progress::Wrong(claim.counter_example(&model)),
        Outcome::Unknown if solve::has_opaque_function(&claim.terms, claim.fault) => Progress::Opaque,
        Outcome::Unknown => Progress::Unknown,
    })
}
