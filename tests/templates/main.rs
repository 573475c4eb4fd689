//! Has ptxas check every instruction template, in every spelling that the rules can give it, on every GPU for which
//! they claim it. The templates come from the tables, so that no new one can be forgotten.

mod cases;
mod expressions;
mod ptxas;
mod spelling;
mod targets;

use std::collections::{BTreeMap, BTreeSet};

use lowerdeck_rules::{SOURCES, TABLES};
use lowerdeck_runtime::tables::{Body, Op};

use ptxas::{Depth, Module};
use targets::{Gpu, Targets};

/// For each instruction and the rule that gives it, the first and the last PTX version claimed on each GPU.
type Claims = BTreeMap<(u32, String), BTreeMap<Gpu, [i64; 2]>>;

fn place(rule: u32) -> String {
    let place = TABLES.places[rule as usize];
    format!("{}:{}", SOURCES[place.file as usize].0, place.line)
}

fn claims(targets: &mut Targets) -> Claims {
    let mut claims = Claims::new();
    for op in (0..TABLES.ops.len() as u16).map(Op) {
        for rule in cases::templates_of(op) {
            let classes = targets.classes(&cases::conditions(op, rule));
            let cases = cases::of_rule(op, rule);
            for class in classes.iter().filter(|class| class.target.allows(rule)) {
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

#[test]
fn every_template_has_a_case() {
    let spelled: BTreeSet<_> = claims(&mut Targets::all()).into_keys().map(|(rule, _)| rule).collect();
    let is_template = |&rule: &u32| matches!(TABLES.rules[rule as usize].body, Body::Select(_));
    let templates = (0..TABLES.rules.len() as u32).filter(is_template);
    let missed: BTreeSet<_> = templates.filter(|rule| !spelled.contains(rule)).map(place).collect();
    assert!(missed.is_empty(), "no case reaches {missed:?}");
}

#[test]
fn ptxas_takes_every_template_wherever_it_is_claimed() {
    let Some(ptxas) = ptxas::find() else { return };
    let claims = claims(&mut Targets::known_to(&ptxas));

    assert!(claims.len() > TABLES.catalogue.len(), "ptxas knows too few targets");

    // Machine code is made for the lowest target. On the others the instruction is only checked, which is far quicker.
    let mut modules = BTreeMap::<Module, Vec<(u32, &str)>>::new();
    for ((rule, text), versions) in &claims {
        let has_samplers = (text.starts_with("{ tex") || text.starts_with("{ tld4")) && text.contains("[%rd1, %rd2,");
        for (n, (&gpu, &[first, last])) in versions.iter().enumerate() {
            for version in BTreeSet::from([first, last]) {
                let depth = if n == 0 && version == first { Depth::Assemble } else { Depth::Check };
                modules.entry(Module { gpu, version, depth, has_samplers }).or_default().push((*rule, text));
            }
        }
    }

    let mut faults = BTreeMap::new();
    for fault in ptxas.run(&modules) {
        let place = fault.rule.map_or_else(|| fault.module.to_string(), place);
        faults.entry(place).or_insert(fault);
    }
    for (place, fault) in &faults {
        eprintln!("{place}: {}\n    {}: {}", fault.message, fault.module, fault.text);
    }
    assert!(faults.is_empty(), "ptxas refuses {} rules", faults.len());
    println!("{} instructions in {} modules", claims.len(), modules.len());
}
