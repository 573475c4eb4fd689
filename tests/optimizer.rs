//! Generated programs keep their meaning under each pass alone, and under all.

mod common;

use lowerdeck::Input;
use lowerdeck::internal::{Inspection, PASSES, Pass, compile_with_rules, pass_named};
use lowerdeck_programs::{Case, families, simulate};

/// `PROGRAMS=5000 SEED=7` asks for a longer run.
fn programs(usual_count: usize) -> Vec<Case> {
    let setting = |name: &str| std::env::var(name).ok().map(|text| text.parse().unwrap());
    families::procedures(setting("SEED").unwrap_or(1) as u64, setting("PROGRAMS").unwrap_or(usual_count))
}

fn run(cases: &[Case], level: u8, passes: Option<Vec<&'static Pass>>) {
    let names: Vec<_> = passes.iter().flatten().map(|pass| pass.name).collect();
    let compile = |ir: &str| {
        let mut inspection = Inspection { passes: passes.clone(), verifies: true, ..Inspection::default() };
        let inputs = [Input::module("test.ll", ir.as_bytes())];
        let outcome =
            compile_with_rules(&lowerdeck_rules::RULES, &inputs, &common::options("sm_80", level), &mut inspection);
        outcome.map(|compilation| compilation.ptx).map_err(|diagnostic| diagnostic.to_string())
    };
    let report = simulate(cases, compile);
    if let Some(failure) = report.failures.iter().min_by_key(|failure| failure.ir.len()) {
        let path = format!("{}/{}.ll", env!("CARGO_TARGET_TMPDIR"), failure.name);
        std::fs::write(&path, &failure.ir).unwrap();
        panic!("at -O{level} with {names:?}; the shortest is {path}\n{report}");
    }
    report.assert_passed();
}

#[test]
fn all_passes() {
    run(&programs(400), 2, None);
}

#[test]
fn the_other_levels() {
    let cases = programs(48);
    for level in [0, 1, 3] {
        run(&cases, level, None);
    }
}

/// Most passes find little in a front end's IR until it has been promoted, so each is run after that too.
#[test]
fn each_pass_alone() {
    let cases = programs(16);
    let tidy = ["inline", "sroa", "simplify", "simplifycfg", "rotate"].map(|name| pass_named(name).unwrap());
    let once = ["intrinsics", "arguments", "byval"];
    for pass in PASSES.iter().filter(|pass| !once.contains(&pass.name)) {
        run(&cases, 2, Some(vec![pass]));
        run(&cases, 2, Some([&tidy[..], &[pass]].concat()));
    }
}

#[test]
fn a_long_chain_of_conditions_needs_no_deep_stack() {
    const LINKS: usize = 30_000;
    let link = |n: usize| {
        format!(
            "%both{n} = and i1 %c{n}, %x\n%wide{n} = zext i1 %both{n} to i32\n%c{} = icmp ugt i32 %wide{n}, %y\n",
            n + 1
        )
    };
    let chain: String = (0..LINKS).map(link).collect();
    let ir = format!(
        "define void @f(i1 %c0, i1 %x, i32 %y, ptr %p) {{
          {chain}
          br i1 %c{LINKS}, label %then, label %done
        then:
          store i32 4711, ptr %p
          br label %done
        done:
          ret void
        }}"
    );
    assert!(common::ptx_with(&ir, &common::options("sm_80", 2)).contains("4711"));
}
