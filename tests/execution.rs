//! Generated programs, compiled and run in the simulator against a plain reference evaluation.

mod common;

use lowerdeck_programs::{Case, families, simulate};

/// With folds and passes on a recent GPU, and without them on an old one.
fn run(cases: &[Case]) {
    for (gpu, opt_level) in [("sm_90", 3), ("sm_52", 0)] {
        let options = common::options(gpu, opt_level);
        simulate(cases, |ir| common::try_compile(ir, &options)).assert_passed();
    }
}

macro_rules! families {
    ($($name:ident $(($count:expr))?),* $(,)?) => {$(
        #[test]
        fn $name() {
            run(&families::$name(1 $(, $count)?));
        }
    )*};
}

families! {
    narrow_integers, integers, wide_integers, lanewise, vector_shapes, masked_memory, loads_and_stores, block_memory,
    predicated, lanes, oddments, atomics, hazards, globals, borders, expressions(400), control_flow(400), indices(300),
}

#[test]
fn variadic_arguments_of_a_module_that_names_no_target() {
    let compile = |ir: &str| common::try_compile(&ir.replacen("target triple", ";", 1), &common::options("sm_80", 2));
    let cases: Vec<_> = families::borders(2).into_iter().filter(|case| case.name.contains("variadic")).collect();
    assert!(compile(&lowerdeck_programs::module(&cases)).unwrap().contains("_vararg[]"));
    simulate(&cases, compile).assert_passed();
}

/// From sm_100 on, two `float`s share a register.
#[test]
fn packed_floats() {
    let families = [
        families::lanewise,
        families::float_pairs,
        families::vector_shapes,
        families::masked_memory,
        families::loads_and_stores,
        families::atomics,
        families::borders,
    ];
    let has_floats = |case: &Case| lowerdeck_programs::module(std::slice::from_ref(case)).contains(" x float>");
    for family in families {
        let cases: Vec<_> = family(1).into_iter().filter(has_floats).collect();
        for (gpu, opt_level) in [("sm_100", 0), ("sm_103", 3), ("sm_120", 2)] {
            let options = common::options(gpu, opt_level);
            simulate(&cases, |ir| common::try_compile(ir, &options)).assert_passed();
        }
    }
}

#[test]
fn wide_atomics() {
    let options = common::options("sm_90", 2);
    simulate(&families::wide_atomics(1), |ir| common::try_compile(ir, &options)).assert_passed();
}
