//! Runs kernels that fire each rule, in the simulator, against the reference.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use lowerdeck_ir::Ty;
use lowerdeck_programs::{Case as Kernel, Verdict, directed, families, judge};
use lowerdeck_rule_compiler::Role;
use lowerdeck_rule_compiler::bytecode::Match;

use crate::kernels::{Narrowing, front, is_expression, left_side};
use crate::targets::Member;
use crate::{Gpu, Progress, Subject, Targets, blame, cases, on_every_processor};

/// For each member of a rule's family, so many kernels are made, and so many cases tried for them.
const KERNELS_PER_RULE: usize = 12;
const TRIES_PER_RULE: usize = 48;
/// A kernel of the general families is run only if it fires a rule that has run less often than this.
const ENOUGH_RUNS: usize = 12;
/// Beside the types that templates are tried with.
const ODD_TYPES: [Ty; 7] =
    [Ty::int(7), Ty::int(24), Ty::int(33), Ty::int(65), Ty::int(256), Ty::vector(3, Ty::I8), Ty::vector(3, Ty::F32)];
/// The general families run on the last target up to each of these GPUs.
const FAMILY_GPUS: [i64; 4] = [100, 80, 60, 52];
const SEED: u64 = 1;

/// How a kernel is compiled. No optional pass runs, so that the rules see what is written.
#[derive(Clone, Copy)]
pub struct Setup {
    pub gpu: Gpu,
    pub version: i64,
    pub folds: bool,
}

pub struct Compiled {
    /// Or the diagnostic.
    pub ptx: Result<String, String>,
    pub fired: Vec<u32>,
}

pub type Compiler<'c> = &'c (dyn Fn(&str, Setup) -> Compiled + Sync);

/// A kernel that went wrong.
pub(crate) struct Failure {
    pub fired: Vec<u32>,
    pub needs_folds: bool,
    pub explanation: String,
}

pub struct Fault {
    pub rule: u32,
    /// Others that the same kernels point to as much.
    pub rivals: Vec<u32>,
    pub explanation: String,
}

#[derive(Default)]
pub struct Runs {
    pub kernels: usize,
    /// How many right kernels have fired each rule.
    pub passes: BTreeMap<u32, usize>,
    /// The rules for which the simulator lacks something, and what.
    pub unsupported: BTreeMap<u32, String>,
    pub faults: Vec<Fault>,
}

struct Runner<'r> {
    subject: &'r Subject<'r>,
    members: &'r [Member<'r>],
    compile: Compiler<'r>,
    runs: Mutex<Runs>,
}

/// Tests the `rules`. One that `is_new` is blamed before those that have shipped.
pub fn run(
    targets: &Targets,
    rules: &[u32],
    compile: Compiler,
    is_new: &dyn Fn(u32) -> bool,
    progress: Progress,
) -> Runs {
    let (subject, set) = (targets.subject, targets.subject.set);
    let runner = Runner { subject, members: &targets.members, compile, runs: Mutex::default() };
    // The reference knows nothing of a target's intrinsics, but has kernels for LLVM's own.
    let is_intrinsic = |rule: u32| set.operations[set.infos[rule as usize].op.index()].role == Role::Intrinsic;
    let written: Vec<_> = rules.iter().copied().filter(|&rule| !is_intrinsic(rule)).collect();

    let (done, all) = (AtomicUsize::new(0), written.len() + families::ALL.len());
    let step = |rule| progress(done.fetch_add(1, Ordering::Relaxed) + 1, all, rule);
    let mut failures: Vec<_> = on_every_processor(&written, |&rule| {
        let failures = runner.direct(rule);
        step(Some(rule));
        failures
    });
    let has_failed = |rule: &u32| failures.iter().flatten().any(|failure| failure.fired.contains(rule));
    let is_settled = |rule: &u32| {
        let runs = runner.runs();
        runs.passes.contains_key(rule) || runs.unsupported.contains_key(rule) || has_failed(rule)
    };
    let lacks_runs = !written.iter().all(is_settled);
    let wanted: BTreeSet<_> = rules.iter().copied().collect();
    failures.extend(on_every_processor(families::ALL, |(_, family)| {
        let failures = if lacks_runs { runner.general(&family(SEED), &wanted) } else { Vec::new() };
        step(None);
        failures
    }));

    let mut runs = std::mem::take(&mut *runner.runs());
    runs.faults = blame::faults(set, failures.into_iter().flatten().collect(), &runs.passes, is_new);
    runs
}

impl Runner<'_> {
    fn runs(&self) -> std::sync::MutexGuard<'_, Runs> {
        self.runs.lock().expect("counting can't panic")
    }

    /// Kernels that are made for the rule, on the first and the last target that has it.
    fn direct(&self, rule: u32) -> Vec<Failure> {
        let (set, code) = (self.subject.set, self.subject.code());
        let pattern = &code.matches[code.rules[rule as usize].pattern.range()];
        let inner = pattern.iter().filter_map(|test| if let &Match::Op { op, .. } = test { Some(op) } else { None });
        let op = set.infos[rule as usize].op;
        if !inner.chain([op]).all(|op| is_expression(set, code, op)) {
            return Vec::new();
        }
        let mut random = fastrand::Rng::with_seed(SEED);
        let mut choices = Vec::new();
        for layout in &self.subject.layouts {
            let members =
                self.members.iter().filter(|it| it.target.tables.layout == layout.layout && it.target.allows(rule));
            let members: Vec<_> = members.collect();
            let mut cases =
                if members.is_empty() { Vec::new() } else { cases::of_rule(self.subject, layout, rule, &ODD_TYPES) };
            random.shuffle(&mut cases);
            let placed = cases.into_iter().filter_map(|case| {
                let takes = |member: &&&Member| {
                    case.is_taken_by(rule, &member.target) && case.is_sent(front(set, op), &member.target)
                };
                let member = if random.bool() { members.iter().find(takes) } else { members.iter().rfind(takes) };
                Some((**member?, case))
            });
            choices.extend(placed.take(TRIES_PER_RULE));
        }
        random.shuffle(&mut choices);

        let (mut failures, mut count) = (Vec::new(), 0);
        for (Member { gpu, version, target }, case) in choices {
            let narrowings = if case.knows_bits { &Narrowing::ALL[..] } else { &[Narrowing::None] };
            for &narrowing in narrowings {
                let side = left_side(set, target.tables, rule, &case, narrowing);
                let Some(kernel) = side.and_then(|(expression, lanes)| directed(random.u64(..), &expression, lanes))
                else {
                    continue;
                };
                let setup = Setup { gpu, version, folds: set.operations[op.index()].folds.contains(&rule) };
                let compiled = (self.compile)(&kernel.ir(), setup);
                if compiled.fired.contains(&rule) {
                    count += 1;
                    failures.extend(self.judge(&kernel, setup, compiled, Some(rule)));
                }
            }
            if count >= KERNELS_PER_RULE {
                break;
            }
        }
        failures
    }

    /// Those of the kernels that fire a rule which is still `wanted`.
    fn general(&self, kernels: &[Kernel], wanted: &BTreeSet<u32>) -> Vec<Failure> {
        let mut failures = Vec::new();
        let mut counts = BTreeMap::<u32, usize>::new();
        for member in FAMILY_GPUS.iter().filter_map(|&sm| self.members.iter().rfind(|member| member.gpu.sm <= sm)) {
            let setup = Setup { gpu: member.gpu, version: member.version, folds: member.gpu.sm != FAMILY_GPUS[3] };
            for kernel in kernels {
                let compiled = (self.compile)(&kernel.ir(), setup);
                let is_short = |rule: &u32| wanted.contains(rule) && counts.get(rule).is_none_or(|&n| n < ENOUGH_RUNS);
                if compiled.fired.iter().any(is_short) {
                    compiled.fired.iter().for_each(|&rule| *counts.entry(rule).or_default() += 1);
                    failures.extend(self.judge(kernel, setup, compiled, None));
                }
            }
        }
        failures
    }

    /// A kernel that the rules refuse shows nothing.
    fn judge(&self, kernel: &Kernel, setup: Setup, compiled: Compiled, made_for: Option<u32>) -> Option<Failure> {
        let verdict = judge(kernel, &compiled.ptx.ok()?);
        let mut runs = self.runs();
        runs.kernels += 1;
        let mistake = match verdict {
            Verdict::Right => {
                compiled.fired.iter().for_each(|&rule| *runs.passes.entry(rule).or_default() += 1);
                return None;
            }
            Verdict::Unsupported(what) => {
                runs.unsupported.extend(made_for.map(|rule| (rule, what)));
                return None;
            }
            Verdict::Wrong(mistake) => mistake,
        };
        drop(runs);
        let plain = || (self.compile)(&kernel.ir(), Setup { folds: false, ..setup }).ptx;
        let needs_folds = setup.folds && plain().is_ok_and(|ptx| matches!(judge(kernel, &ptx), Verdict::Right));
        let explanation = format!("on {}, in `{}`: {mistake}", setup.gpu, kernel.name);
        Some(Failure { fired: compiled.fired, needs_folds, explanation })
    }
}
