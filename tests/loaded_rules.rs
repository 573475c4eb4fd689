//! Rules that are loaded with no build are bound to the Rust by name and type. `coverage.rs` holds them to the same PTX
//! as generated code.

mod common;

use std::path::Path;

use lowerdeck::internal::{Inspection, compile_with_rules};
use lowerdeck::{Input, Options};
use lowerdeck_programs::{families, simulate};
use lowerdeck_rule_compiler::{LoadedRules, Problem, Sources, compile};
use lowerdeck_rules::{INTERFACE, SOURCES};

const IR: &str = r#"
@table = addrspace(3) global [4 x i32] undef
declare <3 x i16> @other(i24, {i8, double})
define ptx_kernel void @f(ptr addrspace(1) %p, float %a, float %b, <3 x i16> %v) "nvvm.maxntid"="64" {
  %product = fmul float %a, %b
  %sum = fadd float %product, %a
  %quotient = fdiv float %sum, %b
  store float %quotient, ptr addrspace(1) %p
  store float %a, ptr addrspace(3) @table
  call <3 x i16> @other(i24 1, {i8, double} zeroinitializer)
  ret void
}"#;

fn load(root: &Path, mut sources: Sources) -> Result<LoadedRules, String> {
    let outcome = compile(root, &mut sources).and_then(|set| LoadedRules::bind(set, &INTERFACE));
    let render = |problem: &Problem| problem.render(&sources) + "\n";
    outcome.map_err(|problems| problems.iter().map(render).collect())
}

/// The shipped rules, with each text replaced wherever it stands.
fn edited(edits: &[(&str, &str)]) -> Result<LoadedRules, String> {
    let mut texts: Vec<_> = SOURCES.iter().map(|source| source.1.to_owned()).collect();
    for (old, new) in edits {
        assert!(texts.iter().any(|text| text.contains(old)), "no rule says `{old}`");
        texts.iter_mut().for_each(|text| *text = text.replace(old, new));
    }
    let files: Vec<_> = SOURCES.iter().zip(&texts).map(|(source, text)| (source.0, text.as_str())).collect();
    load(SOURCES[0].0.as_ref(), Sources::embedded(&files))
}

fn ptx_by(rules: &LoadedRules, ir: &str, options: &Options) -> Result<String, String> {
    let inputs = [Input::module("test.ll", ir.as_bytes())];
    let outcome = compile_with_rules(&rules.rules(), &inputs, options, &mut Inspection::default());
    outcome.map(|compilation| compilation.ptx).map_err(|diagnostic| diagnostic.to_string())
}

#[test]
fn order_and_additions_change_nothing() {
    let rules = edited(&[
        ("setting sm:", "setting my_fast: bool\nconst a_limit = 4\nsetting sm:"),
        ("portable | family | specific", "specific | mine | portable | family"),
        (
            "size: int, alignment: int, name: text, pointee: text",
            "pointee: text, alignment: int, name: text, size: int",
        ),
        ("space generic ", "space mine = 77\nspace generic "),
        ("const largest_parameter_alignment", "let largest_parameter_alignment"),
    ]);
    let rules = rules.unwrap();
    for gpu in ["sm_80", "sm_90a"] {
        let options = common::options(gpu, 2);
        assert_eq!(ptx_by(&rules, IR, &options).unwrap(), common::ptx_with(IR, &options));
    }
}

#[test]
fn loaded_tables_and_settings_are_the_ones_that_count() {
    let rules = edited(&[
        ("const largest_parameter_alignment = 128", "const largest_parameter_alignment = 4"),
        ("setting fuse: bool", "feature fuse = sm is 80..89"),
    ]);
    let ptx = ptx_by(&rules.unwrap(), IR, &common::options("sm_80", 2)).unwrap();
    common::assert_in_order(&ptx, &[".param .align 4 .b8 f_param_3[8]", "mul.f32", "div.rn.f32"]);
    common::assert_in_order(&common::ptx(IR), &[".param .align 8 .b8 f_param_3[8]", "mul.rn.f32", "div.rn.f32"]);
}

#[test]
fn a_mismatch_is_a_located_error() {
    let errors = edited(&[
        ("const widest_access_bytes = 16", "const widest_access_bytes = \"16\""),
        ("table parameter(ty: type,", "table parameter(depth: int, ty: type,"),
        ("-> room: int, aligned_to: int", "-> bytes: int, aligned_to: int"),
        ("space local          = 5", "space local = 55"),
    ]);
    let errors = errors.err().unwrap();
    for (file, message) in [
        ("memory.rules:", "`widest_access_bytes` is `text` here, but the program was built for `int`"),
        ("parameters.rules:", "the program gives `parameter` no input `depth`"),
        ("parameters.rules:", "the program needs an output `room` of `variadic_argument`"),
        ("memory.rules:", "the program was built with `space local = 5`"),
    ] {
        assert!(errors.lines().any(|line| line.starts_with(file) && line.ends_with(message)), "{message}\n{errors}");
    }

    let sources =
        Sources::embedded(&[("main.rules", "setting ftz: 0..1\nenum Variant = portable\nsetting variant: Variant")]);
    let errors = load("main.rules".as_ref(), sources).err().unwrap();
    assert!(errors.contains("main.rules:1:9: the setting `ftz` is `int` here"), "{errors}");
    assert!(errors.contains("main.rules:3:9: `variant` must be able to be `family`"), "{errors}");
}

/// The folder is the first release's `rules/`. It is never edited.
#[test]
fn a_copy_of_the_first_rules_still_compiles_programs() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/version-1-rules/nvptx.rules");
    let rules = load(&root, Sources::with_library(SOURCES)).unwrap();
    let options = common::options("sm_80", 2);
    common::assemble(&ptx_by(&rules, IR, &options).unwrap());
    let cases = [families::borders(1), families::globals(1), families::control_flow(1, 20)];
    for cases in cases {
        simulate(&cases, |ir| ptx_by(&rules, ir, &options)).assert_passed();
    }
}
