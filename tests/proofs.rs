//! `lowerdeck rules`, as a user runs it.

use std::process::Command;

const MACHINE: &str = r#"registers word "r" ".word"
type i32 in word immediate
type any reject "this machine has only i32"
op sub (a: T, b: T) -> T  for T: legal  total
primitive bvsub (a: T, b: T) -> T  for T: int
meaning sub(a, b) => bvsub(a, b)
instruction minus (a: i32, b: i32) -> i32 => sub(a, b)
"#;

/// Runs the command in a folder whose rules are the machine and one more line. Gives what it printed.
fn rules(line: &str, arguments: &str) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("nvptx.rules"), format!("{MACHINE}{line}")).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_lowerdeck"));
    let output = command.current_dir(&folder).arg("rules").args(arguments.split(' ')).output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if output.status.success() { Ok(out) } else { Err(errors) }
}

const RIGHT: &str = r#"select sub(a, b) => "minus""#;

#[test]
fn check_reports_a_hole_until_it_is_filled() {
    assert!(rules("", "check .").unwrap_err().starts_with("nvptx.rules:2:1: error: no rule for sub(i32, i32) -> i32"));
    assert_eq!(rules(RIGHT, "check .").unwrap(), "no faults in 3 rules\n");
    assert!(rules("", "check absent").unwrap_err().starts_with("error: can't read absent"));
}

#[test]
fn prove_ends_with_the_counts_and_fails_on_a_wrong_rule() {
    assert!(rules(RIGHT, "prove . --cache answers").unwrap().ends_with("1 of 1 rules are proved (100.0%)\n"));
    let errors = rules(r#"select sub(a, b) => "minus $d, $b, $a;""#, "prove . --cache answers").unwrap_err();
    assert!(
        errors.starts_with("nvptx.rules:8:1: error: this rule is wrong: for sub(i32, i32) -> i32: with a = 0x"),
        "{errors}"
    );
    assert!(errors.ends_with("\n0 of 1 rules are proved (0.0%), 1 wrong\n"));
}

#[test]
fn a_file_of_rewrites_can_be_checked_proved_and_dumped() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("mine.rules");
    let run = |rule: &str, command: &str| {
        std::fs::write(&file, rule).unwrap();
        rules("", &format!("{command} {}", file.display()))
    };
    let right = "rewrite sub(add(a, b), b) => a";
    assert_eq!(run(right, "check").unwrap(), "no faults in 1 rewrites\n");
    assert!(run(right, "dump").unwrap().contains("// mine.rules:1: sub(add(a, b), b)\n"));
    assert!(run(right, "prove --cache answers").unwrap().starts_with("1 of 1 rewrites are proved"));
    assert!(run(right, "table").unwrap_err().contains("a `rewrite` can't stand among a target's rules"));
    let errors = run("rewrite sub(add(a, b), b) => b", "prove --cache answers").unwrap_err();
    assert!(errors.starts_with("mine.rules:1:9: error: this rule is wrong: for a: i1, b: i1 -> i1"), "{errors}");
}

#[test]
fn a_folder_can_be_tabulated_explained_and_dumped() {
    assert!(rules(RIGHT, "table .").unwrap().ends_with("\n    i32\nsub  L\n"));
    assert!(rules(RIGHT, "explain sub --rules .").unwrap().ends_with("  > minus $d, $0, $1;\n"));
    assert!(rules(RIGHT, "dump nvptx.rules").unwrap().contains("// nvptx.rules:"));
}

#[test]
fn the_dump_has_a_function_for_each_rule() {
    let dump = rules("", "dump").unwrap();
    let (before, after) = dump.split_once(": action SIGN_EXTEND_INREG i2, i4 = Expand\n").unwrap();
    let line = before.rsplit_once("// integers.rules:").unwrap().1;
    let function: Vec<_> = after.lines().take(8).map(str::trim).collect();
    assert!(function[0].starts_with(&format!("fn action_integers_{line}(")), "{function:#?}");
    assert_eq!(function[2], "if !matches!(t0, ty::I2 | ty::I4) {");
    assert_eq!(function[6..], ["Some(l.emit(&Key { op: op::SIGN_EXTEND_INREG_RECIPES, ..*key }, args))", "}"]);
}

#[test]
fn the_built_in_rules_follow_the_gpu() {
    assert!(rules("", "explain add v2i16 -mcpu=sm_90a").unwrap().contains("> add.s16x2"));
    assert!(rules("", "table -mcpu=sm_1").unwrap_err().contains("`sm_1` is not a GPU"));
    assert!(rules("", "tabel").unwrap_err().contains("see `lowerdeck rules --help`"));
}
