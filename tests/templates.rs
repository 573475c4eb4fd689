//! ptxas takes every instruction template. The templates come from the rules, so that no new one can be forgotten.

mod common;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use lowerdeck::Options;
use lowerdeck::internal::{assembly_versions, settings};
use lowerdeck_rule_compiler::bytecode::Body;
use lowerdeck_rule_compiler::{RuleSet, Sources, compile};
use lowerdeck_rule_tests::templates::{Claims, Depth, Module, Modules, Ptxas, Refusal, assemble, claims, has_samplers};
use lowerdeck_rule_tests::{Subject, Targets};
use lowerdeck_rules::{INTERFACE, RULES, SOURCES};

static SET: LazyLock<RuleSet> =
    LazyLock::new(|| compile(SOURCES[0].0.as_ref(), &mut Sources::embedded(SOURCES)).unwrap());
static SUBJECT: LazyLock<Subject> = LazyLock::new(|| Subject::new(&SET));

/// CUDA 12 has the old GPUs, and CUDA 13 the new ones.
const PROGRAMS: [&str; 2] = ["ptxas", "ptxas-13"];

/// Each assembler, and the claims on the targets that it knows.
static ASSEMBLERS: LazyLock<Vec<(Ptxas, Claims)>> = LazyLock::new(|| {
    let with_claims = |program: &str| {
        let ptxas = Ptxas::new(program.as_ref(), &SUBJECT).unwrap();
        let claims = claims(&mut targets().only(|gpu, version| ptxas.knows(gpu, version)), &templates());
        (ptxas, claims)
    };
    PROGRAMS.into_iter().filter(|program| common::has_assembler(program)).map(with_claims).collect()
});

fn targets() -> Targets<'static> {
    Targets::new(&SUBJECT, |gpu, version| {
        let mut options = Options::new(&gpu.to_string()).ok()?;
        options.ptx_version = Some(((version / 10) as u8, (version % 10) as u8));
        let names = INTERFACE.settings.iter().map(|setting| setting.0.into());
        Some(names.zip(settings(&options).ok()?.values()).collect())
    })
}

fn templates() -> Vec<u32> {
    let rules = SET.bytecode().rules.iter().zip(0..);
    rules.filter(|(rule, _)| matches!(rule.body, Body::Select(_))).map(|(_, number)| number).collect()
}

fn place(rule: u32) -> String {
    let place = RULES.tables.lines[rule as usize];
    format!("{}:{}", SOURCES[place.file as usize].0, place.line)
}

fn assert_none(all: Vec<Refusal>) {
    let mut refusals = BTreeMap::new();
    for refusal in all {
        refusals.entry(refusal.rule.map_or_else(|| refusal.module.to_string(), place)).or_insert(refusal);
    }
    for (place, refusal) in &refusals {
        eprintln!("{place}: {}\n    {}: {}", refusal.message, refusal.module, refusal.text);
    }
    assert!(refusals.is_empty(), "ptxas refuses {} rules", refusals.len());
}

#[test]
fn every_template_has_a_case() {
    let spelled: BTreeSet<_> = claims(&mut targets(), &templates()).into_keys().map(|(rule, _)| rule).collect();
    let missed: BTreeSet<_> = templates().into_iter().filter(|rule| !spelled.contains(rule)).map(place).collect();
    assert!(missed.is_empty(), "no case reaches {missed:?}");
}

#[test]
fn ptxas_takes_every_template_wherever_it_is_claimed() {
    for (ptxas, claims) in &*ASSEMBLERS {
        assert!(claims.len() > RULES.tables.catalogue.len(), "ptxas knows too few targets");
        assert_none(assemble(ptxas, claims, &|_, _, _| {}).unwrap());
    }
}

/// The same instructions as inline assembly. Their version must be one that ptxas takes, and no later than their rule's.
#[test]
fn inline_assembly_is_given_a_version_that_covers_every_template() {
    ASSEMBLERS.iter().for_each(|(ptxas, claims)| check_inline_versions(ptxas, claims));
}

fn check_inline_versions(ptxas: &Ptxas, claims: &Claims) {
    let mut finders = BTreeMap::new();
    let mut too_late = BTreeMap::new();
    let mut modules = Modules::new();
    // What an operand holds can't be seen in its text.
    let turns_on_operand = |text: &str| has_samplers(text) || text.contains("tensormap.replace.tile.elemtype");
    for ((rule, text), versions) in claims.iter().filter(|((_, text), _)| !turns_on_operand(text)) {
        for (&gpu, &[first, _]) in versions {
            let new_finder = || assembly_versions(&Options::new(&gpu.to_string()).unwrap()).unwrap();
            let version = finders.entry(gpu).or_insert_with(new_finder)(text);
            if version > first {
                too_late.entry(place(*rule)).or_insert_with(|| format!("{version} for {gpu}: {text}"));
            } else if version < first {
                let module = Module { gpu, version, depth: Depth::Check, has_samplers: false };
                modules.entry(module).or_default().push((*rule, text));
            }
        }
    }
    assert!(too_late.is_empty(), "{too_late:#?}");
    assert_none(ptxas.run(&modules, &|_, _, _| {}).unwrap());
}
