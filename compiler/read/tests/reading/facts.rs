//! What is kept for the optimiser. `bitcode.rs` holds bitcode to the same.

use lowerdeck_ir::{AliasFacts, Body, Traits};
use lowerdeck_read::{BodyReader, Program, ReadOptions, Wanted};

use crate::{FACTS_TEXT, OPTIONS, TYPED_TEXT, code, input, list, listing, module};

fn find(module: &Program, name: &str) -> u32 {
    module.globals.iter().position(|global| *global.name == *name.as_bytes()).unwrap() as u32
}

fn read(module: &Program, name: &str) -> Body {
    let mut body = Body::default();
    module.read_body(find(module, name), &mut BodyReader::default(), &mut body).unwrap();
    body
}

fn lines(text: &str, name: &str, word: &str) -> Vec<String> {
    let module = module(&[input(text)]);
    let lines = listing::instructions(&module, &read(&module, name)).unwrap();
    lines.into_iter().filter(|line| line.contains(word)).collect()
}

/// The pairs of a function's accesses that are said never to meet, by their places.
fn apart(text: &str, name: &str) -> Vec<(usize, usize)> {
    let body = read(&module(&[input(text)]), name);
    let accesses = body.function.instructions().map(|value| body.function[value]).filter(|it| it.op.is(Traits::ACCESS));
    let facts: Vec<AliasFacts> = accesses.map(|inst| body.facts_of(inst.alias_tag())).collect();
    let pairs = (0..facts.len()).flat_map(|a| (a..facts.len()).map(move |b| (a, b)));
    pairs.filter(|&(a, b)| facts[a].is_apart_from(&facts[b], &body.scope_domains)).collect()
}

/// A function with one store for each of the attachments.
fn stores(attachments: &[&str], nodes: &str) -> String {
    let stores: String = attachments.iter().map(|attached| format!("store i8 0, ptr %p, {attached}\n")).collect();
    format!("define void @f(ptr %p) {{\n{stores} ret void }}\n{nodes}")
}

#[test]
fn functions_keep_their_effects_in_both_spellings() {
    let old = FACTS_TEXT.replace("memory(read)", "readonly").replace("memory(none)", "readnone");
    for text in [FACTS_TEXT, &old] {
        let module = module(&[input(text)]);
        let said = |name| {
            let it = module.attributes_of(module.header(find(&module, name)).unwrap());
            [it.no_memory, it.read_only, it.is_convergent, it.no_optimize, it.is_cold].map(u8::from)
        };
        assert_eq!(said("reads"), [0, 1, 0, 0, 1]);
        assert_eq!(said("reads_arguments"), [0, 1, 1, 0, 0]);
        assert_eq!(said("writes_something"), [0, 0, 0, 1, 0]);
        assert_eq!(said("touches_nothing"), [1, 1, 0, 0, 0]);
    }
}

#[test]
fn parameters_keep_what_is_sure_of_them() {
    for text in [FACTS_TEXT, &FACTS_TEXT.replace("captures(none)", "nocapture")] {
        let module = module(&[input(text)]);
        let params = &module.header(find(&module, "pointers")).unwrap().signature.params;
        let said = Vec::from_iter(params.iter().map(|param| (param.non_null, param.no_capture)));
        assert_eq!(said, [(true, true), (false, true), (true, false), (false, false), (false, false)]);
    }
}

#[test]
fn a_promise_about_a_defined_value_is_an_assumption() {
    let expected = [
        "assume uge %1, i32 1",
        "assume ult %1, i32 9",
        "assume ult %3, i8 2",
        "assume sge %5, i8 -1",
        "assume slt %5, i8 2",
        "assume uge %6, i8 3",
        "assume ult %6, i8 20",
        "assume ne %7, ptr 0",
        "assume ult %8, i32 -2147483648",
        "assume uge %9, i32 5",
        "assume ne %11, ptr 0",
        "assume ne %10, ptr 0",
    ];
    assert_eq!(lines(FACTS_TEXT, "values", "assume "), expected);
}

#[test]
fn with_typed_pointers_a_load_needs_no_noundef() {
    let text = "define i8 @f(i8* %p) { %x = load i8, i8* %p, !range !{i8 0, i8 2} ret i8 %x }";
    assert_eq!(code(text)[1], "assume ult %1, i8 2");
    assert_eq!(code(&text.replace("i8*", "ptr"))[1], "return %1");
}

#[test]
fn loops_keep_a_request_to_unroll() {
    assert_eq!(lines(FACTS_TEXT, "scopes", "branch"), ["branch unroll %1, b1, b2", "branch unroll %1, b2, b3"]);
}

#[test]
fn types_of_one_tree_are_apart_unless_one_holds_the_other() {
    assert_eq!(apart(FACTS_TEXT, "types"), [(0, 2), (1, 2)]);
    let oldest = r#"!0 = !{!"root"}  !1 = !{!"int", !0}  !2 = !{!"float", !0, i64 1}"#;
    assert_eq!(apart(&stores(&["!tbaa !0", "!tbaa !1", "!tbaa !2"], oldest), "f"), [(1, 2)]);
    let sized = r#"!0 = !{!"root"}  !1 = !{!0, i64 4, !"int"}  !2 = !{!0, i64 4, !"float"}
        !3 = !{!0, i64 4, !"record", !1, i64 0, i64 4}"#;
    let tags = [1, 2, 3].map(|ty| format!("!tbaa !{{!{ty}, !{ty}, i64 0, i64 4}}"));
    assert_eq!(apart(&stores(&tags.each_ref().map(String::as_str), sized), "f"), [(0, 1)]);
}

/// The third store is also in a scope that holds for one turn only, so its other scope of that domain says nothing.
#[test]
fn a_scope_that_is_opened_in_a_loop_is_dropped_with_its_domain() {
    assert_eq!(apart(FACTS_TEXT, "scopes"), [(0, 4), (3, 4)]);
    let opened_once = FACTS_TEXT.replace("br i1 %again, label %loop, label %counted", "br label %counted");
    assert_eq!(apart(&opened_once, "scopes"), [(0, 4), (1, 4), (2, 4), (3, 4)]);
}

#[test]
fn a_scope_past_the_last_bit_is_dropped_with_its_domain() {
    let mut nodes: String = (0..65).map(|n| format!("!{n} = distinct !{{!{n}, !99}}\n")).collect();
    nodes += "!99 = distinct !{!99}";
    let list = |count| Vec::from_iter((0..count).map(|n| format!("!{n}"))).join(", ");
    let [fits, spills] = [64, 65].map(|count| format!("!alias.scope !{{{}}}", list(count)));
    let [some, all] = [64, 65].map(|count| format!("!noalias !{{{}}}", list(count)));
    assert_eq!(apart(&stores(&[&fits, &spills, &some, &all], &nodes), "f"), [(0, 2), (0, 3)]);
}

#[test]
fn malformed_metadata_promises_nothing() {
    let nodes = r#"!0 = !{!"loop", !0, i64 0}  !1 = !{!1, !1, i64 0}  !2 = !{}  !3 = !{i8 4}  !4 = !{i8 4, i8 4}
        !5 = !{null, !"x"}  !6 = !DIFile(filename: "a", directory: "")"#;
    for node in 0..7 {
        let text = format!(
            "define i8 @f(ptr %p) {{
                %x = load i8, ptr %p, !tbaa !{node}, !range !{node}, !noundef !2, !nonnull !2
                store i8 0, ptr %p, !alias.scope !{{!5, !2}}, !noalias !{node}
                ret i8 %x, !tbaa !{node}, !range !{node}, !noundef !2 }}\n{nodes}"
        );
        assert_eq!(code(&text), ["%1: i8 = load %0", "store %0, i8 0", "return %1"], "!{node}");
    }
    let error = list(&[input(&stores(&["!tbaa !0"], "!0 = !{!7, !7, i64 0}"))]).unwrap_err();
    assert_eq!(error, "in:4:8: the metadata `!7` is not defined");
}

#[test]
fn a_debug_value_has_its_operand_only_where_that_is_defined() {
    let operands = |text, function| -> Vec<String> {
        let before_record = |line: &String| line["debug_value".len()..line.find("record").unwrap()].to_owned();
        lines(text, function, "debug_value").iter().map(before_record).map(|it| it.replace([' ', ','], "")).collect()
    };
    assert_eq!(operands(FACTS_TEXT, "variables"), ["%2", "%0", "", "%4", "", "%0", "%3"]);
    assert_eq!(operands(TYPED_TEXT, "walk"), ["%8"]);
}

#[test]
fn what_is_not_wanted_is_not_kept() {
    let module = Program::read(&[input(FACTS_TEXT)], &ReadOptions { wanted: Wanted::default(), ..OPTIONS }).unwrap();
    for name in ["values", "types", "scopes", "variables"] {
        let body = read(&module, name);
        assert!(body.alias_facts.is_empty() && !body.function.values().any(|(_, inst)| inst.op.is_marker()), "{name}");
    }
}
