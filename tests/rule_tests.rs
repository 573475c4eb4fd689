//! `lowerdeck rules test`, on additions to the built-in rules.

mod common;

use std::process::Command;

/// Each is right, and has this verdict.
const RIGHT: [(&str, &str); 4] = [
    ("fold mul(x: i64, imm k) where k == 9 => add(shl(x, 3), x)", "run"),
    ("fold sdiv(a: i16, b) where is_non_negative(a) && is_non_negative(b) => udiv(a, b)", "run"),
    ("expand sub(a: <2 x i16>, b) => add(a, xor(add(b, -1), -1))", "run"),
    (r#"intrinsic llvm.nvvm.own.sum (i32, i32, i32) -> i32  pure => "sad.u32""#, "only assembled"),
];

/// Each with a part of what is said of it.
const WRONG: [(&str, &str); 6] = [
    ("fold umin(x: i64, imm k) where k == 0x1234_5678 => select(eq(x, k), 0, select(ult(x, k), x, k))", "0x12345678"),
    ("fold fsub(imm k: f64, x) where k == 0 => fneg(x)", "got    0x8000000000000000"),
    (r#"fold cos(x: f32) where !afn => "sin.approx.f32""#, "this rule is wrong"),
    ("expand mul(a: <4 x i8>, b) => bitcast(mul(bitcast(a): i32, bitcast(b)))", "lane"),
    (r#"fold and(xor(a: i16, b), c) => "xand.b16 $d, $a, $b, $c;""#, "ptxas refuses `xand.b16"),
    (r#"intrinsic llvm.nvvm.own.root (f32) -> f32  pure => "sqrt.rn.f64""#, "ptxas refuses `sqrt.rn.f64"),
];

fn test(rules: &[&str], arguments: &[&str]) -> (Option<i32>, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("own.rules"), format!("{}\ninclude nvptx", rules.join("\n"))).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_lowerdeck"));
    let output = command.args(["rules", "test"]).arg(folder.path()).args(arguments).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn each_wrong_rule_is_blamed_and_no_other() {
    if !common::has_ptxas() {
        return;
    }
    let rules: Vec<_> = RIGHT.iter().chain(&WRONG).map(|entry| entry.0).collect();
    let (status, text) = test(&rules, &["--all"]);
    assert_eq!(status, Some(1));
    for ((_, verdict), line) in RIGHT.iter().zip(1..) {
        let said = text.lines().find(|said| said.starts_with(&format!("own.rules:{line}: ")));
        assert!(said.is_some_and(|said| said.ends_with(verdict)), "line {line} in:\n{text}");
    }
    for ((_, part), line) in WRONG.iter().zip(RIGHT.len() + 1..) {
        let is_it = |error: &&str| error.contains(&format!("own.rules:{line}:")) && error.contains(": error: ");
        assert!(text.split("\n\n").filter(is_it).any(|error| error.contains(part)), "line {line} in:\n{text}");
    }
    assert!(text.ends_with("\n2 intrinsic rows: 1 only assembled, 1 wrong\n8 rules: 3 run, 5 wrong\n"), "{text}");
}

#[test]
fn an_assembler_that_is_missing_is_an_error() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lowerdeck"));
    let output = command.args(["rules", "test", "--ptxas", "no-such-program"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("can't run the assembler, no-such-program"));
}
