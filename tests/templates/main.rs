//! Has ptxas check every instruction template, in every spelling that the rules can give it, on every GPU for which
//! they claim it. The templates come from the rules, so that no new one can be forgotten.

mod cases;
mod expressions;
mod ptxas;
mod spelling;
mod targets;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use lowerdeck::Options;
use lowerdeck::internal::assembly_versions;
use lowerdeck_rule_compiler::bytecode::{Body, Bytecode, Op};
use lowerdeck_rule_compiler::{RuleSet, Sources, compile};
use lowerdeck_rules::SOURCES;

use ptxas::{Depth, Fault, Module};
use targets::{Gpu, Targets};

static SET: LazyLock<RuleSet> =
    LazyLock::new(|| compile(SOURCES[0].0.as_ref(), &mut Sources::embedded(SOURCES)).unwrap());
static CODE: LazyLock<Bytecode> = LazyLock::new(|| SET.bytecode());
/// The same, with each way in which types are held.
static LAYOUTS: LazyLock<Vec<Bytecode>> = LazyLock::new(|| CODE.each_layout());

/// For each instruction and the rule that gives it, the first and the last PTX version claimed on each GPU.
type Claims = BTreeMap<(u32, String), BTreeMap<Gpu, [i64; 2]>>;

fn place(rule: u32) -> String {
    let place = CODE.lines[rule as usize];
    format!("{}:{}", SOURCES[place.file as usize].0, place.line)
}

fn claims(targets: &mut Targets) -> Claims {
    let mut claims = Claims::new();
    for op in (0..CODE.ops.len() as u16).map(Op) {
        for rule in cases::templates_of(op) {
            let classes = targets.classes(&cases::conditions(op, rule));
            let mut by_layout = BTreeMap::new();
            for class in classes.iter().filter(|class| class.target.allows(rule)) {
                let code = class.target.tables;
                let cases = by_layout.entry(code.layout).or_insert_with(|| cases::of_rule(code, op, rule));
                let taken = cases.iter().filter(|case| case.is_taken_by(rule, &class.target));
                let texts: BTreeSet<_> = taken.flat_map(|case| spelling::all(rule, case, &class.target)).collect();
                for text in texts {
                    targets::widen(claims.entry((rule, text)).or_default(), &class.versions);
                }
            }
        }
    }
    claims
}

fn has_samplers(text: &str) -> bool {
    (text.starts_with("{ tex") || text.starts_with("{ tld4")) && text.contains("[%rd1, %rd2,")
}

fn assert_no_faults(all: Vec<Fault>) {
    let mut faults = BTreeMap::new();
    for fault in all {
        let place = fault.rule.map_or_else(|| fault.module.to_string(), place);
        faults.entry(place).or_insert(fault);
    }
    for (place, fault) in &faults {
        eprintln!("{place}: {}\n    {}: {}", fault.message, fault.module, fault.text);
    }
    assert!(faults.is_empty(), "ptxas refuses {} rules", faults.len());
}

#[test]
fn every_template_has_a_case() {
    let spelled: BTreeSet<_> = claims(&mut Targets::all()).into_keys().map(|(rule, _)| rule).collect();
    let is_template = |&rule: &u32| matches!(CODE.rules[rule as usize].body, Body::Select(_));
    let templates = (0..CODE.rules.len() as u32).filter(is_template);
    let missed: BTreeSet<_> = templates.filter(|rule| !spelled.contains(rule)).map(place).collect();
    assert!(missed.is_empty(), "no case reaches {missed:?}");
}

#[test]
fn ptxas_takes_every_template_wherever_it_is_claimed() {
    let Some(ptxas) = ptxas::find() else { return };
    let claims = claims(&mut Targets::known_to(&ptxas));

    assert!(claims.len() > CODE.catalogue.len(), "ptxas knows too few targets");

    // Machine code is made for the lowest target. On the others the instruction is only checked, which is far quicker.
    let mut modules = BTreeMap::<Module, Vec<(u32, &str)>>::new();
    for ((rule, text), versions) in &claims {
        let has_samplers = has_samplers(text);
        for (n, (&gpu, &[first, last])) in versions.iter().enumerate() {
            for version in BTreeSet::from([first, last]) {
                let depth = if n == 0 && version == first { Depth::Assemble } else { Depth::Check };
                modules.entry(Module { gpu, version, depth, has_samplers }).or_default().push((*rule, text));
            }
        }
    }

    assert_no_faults(ptxas.run(&modules));
    println!("{} instructions in {} modules", claims.len(), modules.len());
}

/// The same instructions as inline assembly. Their version must be one that ptxas takes, and no later than their rule's.
#[test]
fn inline_assembly_is_given_a_version_that_covers_every_template() {
    let Some(ptxas) = ptxas::find() else { return };
    let claims = claims(&mut Targets::known_to(&ptxas));
    let mut finders = BTreeMap::new();
    let mut too_late = BTreeMap::new();
    let mut modules = BTreeMap::<Module, Vec<(u32, &str)>>::new();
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
    assert_no_faults(ptxas.run(&modules));
}
