//! `lowerdeck rules test`: has ptxas assemble each template, and runs kernels that fire each rule.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::Path;

use lowerdeck::internal::{Inspection, compile_with_rules, rules_of, settings};
use lowerdeck::{Input, Options};
use lowerdeck_rule_compiler::{At, Problem, Role, RuleKind, RuleSet, Sources};
use lowerdeck_rule_tests::templates::{self, Ptxas, Refusal};
use lowerdeck_rule_tests::{Compiled, Gpu, Runs, Setup, Subject, Targets, run};
use lowerdeck_rule_tools::{View, place};
use lowerdeck_rules::{INTERFACE, SOURCES};
use lowerdeck_runtime::interface::{Column, ColumnType};

use super::{Arguments, progress};
use crate::own_rules::listed;
use crate::{error, print};

/// What has been done with a rule as it is written: with any member, if it is a family.
#[derive(Default)]
struct Record {
    is_intrinsic_row: bool,
    is_assembled: bool,
    runs: usize,
    unsupported: Option<String>,
    fault: Option<Problem>,
}

fn for_target(options: &Options, gpu: Gpu, version: i64) -> Options {
    let mut options = options.clone();
    options.gpu = Some(gpu.to_string());
    options.ptx_version = Some(((version / 10) as u8, (version % 10) as u8));
    options
}

/// Loaded rules may number an enumeration's members in another order than the compiler does.
fn as_loaded(set: &RuleSet, column: &Column, value: i64) -> i64 {
    let ColumnType::Enum(name, members) = column.1 else { return value };
    let own = set.enumerations.iter().filter(|it| it.name == name).flat_map(|it| &it.members);
    own.take_while(|&member| member != members[value as usize]).count() as i64
}

fn compile(options: &Options, ir: &str, setup: Setup) -> Compiled {
    let mut options = for_target(options, setup.gpu, setup.version);
    (options.opt_level, options.threads) = (0, NonZeroUsize::new(1));
    let mut inspection = Inspection { folds: Some(setup.folds), ..Inspection::default() };
    let inputs = [Input::module("kernel.ll", ir.as_bytes())];
    let outcome = compile_with_rules(&rules_of(&options), &inputs, &options, &mut inspection);
    Compiled { ptx: outcome.map(|it| it.ptx).map_err(|fault| fault.to_string()), fired: inspection.seen.fired }
}

/// `set` is the rules that the `options` compile with.
pub fn run_tests(set: &RuleSet, sources: &Sources, options: &Options, arguments: &Arguments) -> Result<(), String> {
    let at = |rule: u32| set.infos[rule as usize].at;
    let computes = |kind| matches!(kind, RuleKind::Promote | RuleKind::Expand | RuleKind::Select | RuleKind::Fold);
    let is_chosen = |&rule: &u32| computes(set.infos[rule as usize].kind) && arguments.chooses(sources, at(rule));
    let rules: Vec<_> = (0..set.infos.len() as u32).filter(is_chosen).collect();
    if rules.is_empty() && !arguments.only.is_empty() {
        return Err(error(format!("no rule stands at `{}`", arguments.only)));
    }
    let subject = Subject::new(set);
    let targets = Targets::new(&subject, |gpu, version| {
        let values = settings(&for_target(options, gpu, version)).ok()?.values();
        Some(
            INTERFACE
                .settings
                .iter()
                .zip(values)
                .map(|(column, value)| (column.0.into(), as_loaded(set, column, value)))
                .collect(),
        )
    });

    let program = arguments.assembler.as_deref().unwrap_or(Path::new("ptxas"));
    let unusable =
        |cause| error(format!("can't run the assembler, {}: {cause}; name one with --ptxas", program.display()));
    let ptxas = Ptxas::new(program, &subject).map_err(unusable)?;
    let claims = templates::claims(&mut targets.only(|gpu, version| ptxas.knows(gpu, version)), &rules);
    let shown =
        |verb| move |done, all, rule: Option<u32>| progress(verb, done, all, || rule.map(|it| place(sources, at(it))));
    let refusals = templates::assemble(&ptxas, &claims, &shown("assembling")).map_err(unusable)?;

    let shipped: BTreeSet<_> = SOURCES.iter().flat_map(|file| file.1.lines()).map(str::trim).collect();
    let view = View::new(set, sources);
    let is_new = |rule| view.source(rule).iter().any(|line| !shipped.contains(line.trim()));
    let runs = run(&targets, &rules, &|ir, setup| compile(options, ir, setup), &is_new, &shown("running"));

    let mut records = BTreeMap::<At, Record>::new();
    for &rule in &rules {
        let record = records.entry(at(rule)).or_default();
        record.is_intrinsic_row = set.operations[set.infos[rule as usize].op.index()].role == Role::Intrinsic;
        record.runs += runs.passes.get(&rule).unwrap_or(&0);
        record.unsupported = record.unsupported.take().or(runs.unsupported.get(&rule).cloned());
    }
    claims.keys().for_each(|&(rule, _)| records.entry(at(rule)).or_default().is_assembled = true);
    let summary = format!("{} instructions were assembled, and {} kernels run", claims.len(), runs.kernels);
    let unplaced = add_faults(set, refusals, runs, &mut records);
    report(&records, unplaced, &summary, sources, arguments.all)
}

/// Each rule gets its first fault. Gives those that belong to no rule.
fn add_faults(set: &RuleSet, refusals: Vec<Refusal>, runs: Runs, records: &mut BTreeMap<At, Record>) -> Vec<Problem> {
    let at = |rule: u32| set.infos[rule as usize].at;
    let mut problems = Vec::new();
    for Refusal { module, rule, text, message } in refusals {
        let text = text.trim_start_matches("{ ").trim_end_matches(" }");
        problems.push(Problem::new(
            rule.map(at),
            format!("for {module}, ptxas refuses `{text}`: {}", message.replace('\n', "; ")),
        ));
    }
    for fault in runs.faults {
        let mut lines = fault.explanation.lines().map(str::trim);
        let problem = at(fault.rule).problem(format!("this rule is wrong: {}", lines.next().unwrap_or_default()));
        let problem = lines.fold(problem, |problem, line| problem.note(None, line));
        problems
            .push(fault.rivals.iter().fold(problem, |problem, &rival| problem.note(at(rival), "or else this one is")));
    }
    let mut unplaced = Vec::new();
    for problem in problems {
        match problem.at {
            Some(at) => drop(records.entry(at).or_default().fault.get_or_insert(*problem)),
            None => unplaced.push(*problem),
        }
    }
    unplaced
}

impl Record {
    fn verdict(&self) -> &'static str {
        match self {
            Record { fault: Some(_), .. } => "wrong",
            Record { runs: 1.., .. } => "run",
            Record { is_assembled: true, .. } => "only assembled",
            _ => "untested",
        }
    }
}

fn report(
    records: &BTreeMap<At, Record>,
    mut faults: Vec<Problem>,
    summary: &str,
    sources: &Sources,
    all: bool,
) -> Result<(), String> {
    let mut text = String::new();
    for (&at, record) in records {
        let is_as_usual = record.runs > 0 || record.is_intrinsic_row;
        faults.extend(record.fault.clone());
        if record.fault.is_none() && (all || !is_as_usual) {
            let head = &sources.files[at.file as usize].text[at.start as usize..at.end as usize];
            let why = record.unsupported.as_ref().map(|what| format!(" ({})", what.lines().next().unwrap_or_default()));
            text += &format!("{}: {head}: {}{}\n", place(sources, at), record.verdict(), why.unwrap_or_default());
        }
    }
    if !faults.is_empty() {
        text += &format!("{}\n\n", listed(&faults, sources));
    }
    text += &format!("{summary}\n");
    for (noun, of_rows) in [("intrinsic rows", true), ("rules", false)] {
        let chosen = records.values().filter(|record| record.is_intrinsic_row == of_rows);
        let count = |verdict| {
            Some((chosen.clone().filter(|it| it.verdict() == verdict).count(), verdict)).filter(|it| it.0 > 0)
        };
        let counts = ["run", "only assembled", "untested", "wrong"].into_iter().filter_map(count);
        let counts: Vec<_> = counts.map(|(count, verdict)| format!("{count} {verdict}")).collect();
        if !counts.is_empty() {
            text += &format!("{} {noun}: {}\n", chosen.count(), counts.join(", "));
        }
    }
    if faults.is_empty() { print(&text) } else { Err(text.trim_end().to_owned()) }
}
