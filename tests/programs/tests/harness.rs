//! The generators are repeatable, and the harness tells right PTX from wrong.

use lowerdeck_programs::{Case, execute, families, simulate};
use std::collections::HashSet;

fn case(name: &str) -> Case {
    families::integers(1).into_iter().find(|case| case.name == name).expect("the family has this case")
}

/// `lshr i64` by hand, with `shift` as the instruction.
fn shift_kernel(shift: &str) -> String {
    format!(
        ".entry lshr_i64(.param .u64 in, .param .u64 out) {{
            .reg .b32 %r<3>; .reg .b64 %d<3>;
            mov.u32 %r0, %tid.x; mov.u32 %r1, %ctaid.x; mad.lo.u32 %r0, %r1, 64, %r0;
            ld.param.u64 %d0, [in]; mad.wide.u32 %d0, %r0, 16, %d0; ld.u64 %d1, [%d0]; ld.u32 %r2, [%d0+8];
            {shift} %d1, %d1, %r2;
            ld.param.u64 %d0, [out]; mad.wide.u32 %d0, %r0, 8, %d0; st.u64 [%d0], %d1;
        }}"
    )
}

#[test]
fn right_code_passes_and_wrong_code_is_explained() {
    let cases = [case("lshr_i64")];
    simulate(&cases, |_| Ok(shift_kernel("shr.u64"))).assert_passed();
    let report = simulate(&cases, |_| Ok(shift_kernel("shr.s64"))).to_string();
    for words in ["lshr_i64", "lshr (i64)", "got", "wanted", "i64 input 1 = ", "0 of 1"] {
        assert!(report.contains(words), "{report}");
    }
}

#[test]
fn a_compile_error_is_traced_to_its_case() {
    let cases = families::masked_memory(1);
    let culprit = &cases[60].name;
    let load = |ir: &str| if ir.contains(&format!("@{culprit}(")) { Err("no".into()) } else { Ok(()) };
    let report = execute(&cases, load, |(), case| Ok(case.expected.clone()));
    assert_eq!(report.failures.iter().map(|failure| &failure.name).collect::<Vec<_>>(), [culprit]);
    assert_eq!(report.passed, cases.len() - 1);
}

#[test]
fn a_write_outside_the_results_is_noticed() {
    let case = families::borders(1).into_iter().find(|case| case.name == "call_i64_direct").unwrap();
    let mut output = case.expected.clone();
    output[3] ^= 1;
    assert!(case.check(&output).unwrap_err().contains("byte 3, which belongs to no result"));
}

#[test]
fn families_have_distinct_names_and_depend_only_on_the_seed() {
    for (family, generate) in &families::ALL[1..] {
        let (cases, again) = (generate(7), generate(7));
        let mut names = HashSet::new();
        for (case, again) in cases.iter().zip(&again) {
            assert!(names.insert(&case.name), "{family} has {} twice", case.name);
            assert!(case.ir() == again.ir() && case.input == again.input && case.expected == again.expected);
        }
    }
}
