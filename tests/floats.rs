//! Float operations, compiled for GPUs with and without narrow arithmetic, and run in the simulator.

mod common;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use lowerdeck::internal::{Inspection, compile_with_rules};
use lowerdeck::{DivisionPrecision, Input, Options};
use lowerdeck_programs::{Case, families, module, simulate};
use lowerdeck_rules::{RULES, SOURCES};

/// With no narrow arithmetic, with `half`, with `bfloat`'s `fma`, and with everything.
const GPUS: [&str; 4] = ["sm_35", "sm_60", "sm_80", "sm_90"];

static EXACT: LazyLock<Vec<Case>> = LazyLock::new(|| families::floats(1));
static PAIRS: LazyLock<Vec<Case>> = LazyLock::new(|| families::float_pairs(1));
static CONVERSIONS: LazyLock<Vec<Case>> = LazyLock::new(|| on_floats(families::conversions(1)));
static VECTORS: LazyLock<Vec<Case>> = LazyLock::new(|| on_floats(families::lanewise(1)));
static ELEMENTARY: LazyLock<Vec<Case>> = LazyLock::new(|| families::elementary_functions(1, 1));
static APPROXIMATIONS: LazyLock<Vec<Case>> = LazyLock::new(|| families::approximations(1));

fn on_floats(mut cases: Vec<Case>) -> Vec<Case> {
    cases.retain(|case| ["f16", "f32", "f64", "f128"].iter().any(|ty| case.name.contains(ty)));
    cases
}

fn options(gpu: &str, opt_level: u8) -> Options {
    let mut options = common::options(gpu, opt_level);
    options.ptx_version = Some((8, 3));
    options
}

fn run(cases: &[Case], options: &Options) {
    let report = simulate(cases, |ir| common::try_compile(ir, options));
    assert!(report.failures.is_empty() && report.passed > 0, "{:?} at -O{}: {report}", options.gpu, options.opt_level);
}

/// With and without folds. Only the rules for narrow floats differ among the later GPUs.
fn run_everywhere(cases: &[Case]) {
    let narrow: Vec<_> = cases.iter().filter(|case| !case.name.contains("f128")).cloned().collect();
    for opt_level in [0, 2] {
        run(cases, &options(GPUS[0], opt_level));
        GPUS[1..].iter().for_each(|gpu| run(&narrow, &options(gpu, opt_level)));
    }
}

#[test]
fn exact_operations() {
    run_everywhere(&EXACT);
}

#[test]
fn operations_that_feed_each_other() {
    run_everywhere(&PAIRS);
}

#[test]
fn rounding_modes() {
    let cases = families::rounding(1);
    run(&cases, &options("sm_52", 0));
    run(&cases, &options("sm_90", 2));
}

#[test]
fn small_formats() {
    let mut newest = options("sm_100a", 2);
    newest.ptx_version = None;
    for cases in [families::small_floats(1), families::every_small_float()] {
        run(&cases, &options("sm_52", 0));
        run(&cases, &newest);
    }
}

#[test]
fn conversions() {
    run_everywhere(&CONVERSIONS);
}

#[test]
fn widest_conversions() {
    run(&families::widest_conversions(1), &options("sm_80", 2));
}

#[test]
fn vectors() {
    run_everywhere(&VECTORS);
}

#[test]
fn elementary_functions() {
    run_everywhere(&ELEMENTARY);
}

#[test]
fn approximations() {
    run_everywhere(&APPROXIMATIONS);
}

#[test]
fn loose_options_leave_the_functions_exact() {
    let mut options = options("sm_80", 2);
    (options.fuse_multiply_add, options.approximate_sqrt) = (true, true);
    options.division = DivisionPrecision::Approximate;
    let cases: Vec<_> = ELEMENTARY.iter().filter(|case| !case.name.contains("f128")).cloned().collect();
    run(&cases, &options);
}

#[test]
fn options_choose_the_instructions() {
    let ir = "define float @f(float %a, float %b) {
        %product = fmul float %a, %b
        %quotient = fdiv float %product, %b
        %root = call float @llvm.sqrt.f32(float %quotient)
        %inverse = fdiv float 1.0, %root
        ret float %inverse
    }
    declare float @llvm.sqrt.f32(float)";
    let check = |change: fn(&mut Options), wanted: [&str; 4]| {
        let mut options = options("sm_80", 2);
        change(&mut options);
        common::assert_in_order(&common::ptx_with(ir, &options), &wanted);
    };
    check(|_| {}, ["mul.rn.f32", "div.rn.f32", "sqrt.rn.f32", "rcp.rn.f32"]);
    check(|o| o.flush_denormals = true, ["mul.rn.ftz.f32", "div.rn.ftz.f32", "sqrt.rn.ftz.f32", "rcp.rn.ftz.f32"]);
    check(|o| o.fuse_multiply_add = true, ["mul.f32", "div.rn.f32", "sqrt.rn.f32", "rcp.rn.f32"]);
    check(|o| o.approximate_sqrt = true, ["mul.rn.f32", "div.rn.f32", "sqrt.approx.f32", "rcp.rn.f32"]);
    check(|o| o.division = DivisionPrecision::FullRange, ["mul.rn", "div.full.f32", "sqrt.rn", "rcp.approx.f32"]);
    check(|o| o.division = DivisionPrecision::Approximate, ["mul.rn", "div.approx.f32", "sqrt.rn", "rcp.approx.f32"]);
}

/// The rules as they are written, so the members of a family count as one.
#[test]
fn the_cases_fire_every_float_rule() {
    let place = |rule: usize| (SOURCES[RULES.tables.lines[rule].file as usize].0, RULES.tables.lines[rule].line);
    let mut unfired: BTreeSet<_> = (0..RULES.tables.lines.len())
        .map(place)
        .filter(|at| ["floats/", "library/floats/"].iter().any(|folder| at.0.starts_with(folder)))
        // The tests of execution and of coverage have the families for these.
        .filter(|at| !["/rounding.rules", "/constrained.rules", "/small.rules"].iter().any(|file| at.0.ends_with(file)))
        .collect();
    assert!(unfired.len() > 100);
    let mut fire = |ir: &str, options: &Options| {
        let mut inspection = Inspection::default();
        compile_with_rules(&RULES, &[Input::module("cases.ll", ir.as_bytes())], options, &mut inspection).unwrap();
        for rule in inspection.seen.fired {
            unfired.remove(&place(rule as usize));
        }
    };
    for cases in [&EXACT, &PAIRS, &CONVERSIONS, &VECTORS, &ELEMENTARY, &APPROXIMATIONS] {
        let ir = module(cases);
        GPUS.iter().for_each(|gpu| fire(&ir, &options(gpu, 1)));
    }
    // The tests of execution and of coverage run these, with two floats to a register.
    for ir in [&module(&PAIRS), &module(&VECTORS), include_str!("coverage.ll")] {
        fire(ir, &common::options("sm_100a", 1));
    }
    assert!(unfired.is_empty(), "{unfired:?}");
}

/// Prints the table in docs/floats.md.
#[test]
#[ignore = "takes minutes"]
fn measure_errors() {
    let compile = |ir: &str| common::try_compile(ir, &options("sm_80", 2)).unwrap();
    for (function, errors) in families::worst_errors(1, 16_000, compile) {
        println!("| `{function}` | {} |", errors.map(|error| format!("{error:.2}")).join(" | "));
        assert!(errors.iter().all(|&error| error < 2.0));
    }
}
