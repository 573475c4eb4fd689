//! Replays docs/adding-a-type.md on a copy of the rules.

mod common;

use std::path::Path;
use std::process::Command;

use lowerdeck::Input;
use lowerdeck::internal::{Inspection, compile_with_rules};
use lowerdeck_rule_compiler::{LoadedRules, Sources, compile};
use lowerdeck_simulator::{Device, Grid};

fn blocks(language: &str) -> Vec<&'static str> {
    let opening = format!("```{language}\n");
    include_str!("../docs/adding-a-type.md")
        .split(&opening)
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect()
}

/// Whether `lowerdeck rules` succeeds, and all that it prints.
fn rules_command(folder: &Path, arguments: &[&str]) -> (bool, String) {
    let done = Command::new(env!("CARGO_BIN_EXE_lowerdeck"))
        .current_dir(folder)
        .arg("rules")
        .args(arguments)
        .output()
        .unwrap();
    (done.status.success(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
}

#[test]
fn the_walk_through_holds() {
    let (folder, additions, ir) = (tempfile::tempdir().unwrap(), blocks("rules"), blocks("llvm")[0]);
    let copy = folder.path().join("rules");
    for (name, text) in lowerdeck_rules::SOURCES.iter().filter(|source| !source.0.starts_with("library/")) {
        std::fs::create_dir_all(copy.join(name).parent().unwrap()).unwrap();
        std::fs::write(copy.join(name), text).unwrap();
    }
    let add = |text: &str| {
        std::fs::write(copy.join("types.rules"), format!("{}\n{text}", include_str!("../rules/types.rules"))).unwrap()
    };
    assert_eq!(common::ptx(ir).matches("selp").count(), 2);

    add(additions[0]);
    let (passed, holes) = rules_command(folder.path(), &["check", "rules"]);
    assert!(!passed && holes.matches("no rule for").count() == 3, "{holes}");
    blocks("text")[0].lines().for_each(|hole| assert!(holes.contains(hole), "{holes}"));

    add(&additions.concat());
    let rules = compile(&copy.join("nvptx.rules"), &mut Sources::on_disk())
        .and_then(|set| LoadedRules::bind(set, &lowerdeck_rules::INTERFACE))
        .map_err(|problems| problems[0].message.clone())
        .unwrap();
    let kernel = ir.replace("define void", "define ptx_kernel void");
    let inputs = [Input::module("accumulate.ll", kernel.as_bytes())];
    let ptx = compile_with_rules(&rules.rules(), &inputs, &common::options("sm_80", 2), &mut Inspection::default())
        .unwrap()
        .ptx;
    common::assemble(&ptx);
    common::assert_in_order(&ptx, &["ld.global.u16", "ld.global.u16", "add.s16", "selp.b16", "st.global.b16"]);
    assert_eq!(ptx.matches("selp").count(), 1);
    for (on, expected) in [(0, [200, 100]), (1, [44, 228])] {
        let mut device = Device::load(&ptx).unwrap();
        let [p, q] = [[200, 100], [100, 128]].map(|lanes| device.allocate(&lanes));
        device.launch("accumulate", Grid::linear(1, 1), &[&p.to_le_bytes(), &q.to_le_bytes(), &[on]]).unwrap();
        assert_eq!(device.read(p, 2).unwrap(), expected);
    }

    if Command::new("z3").arg("--version").output().is_err() {
        assert!(std::env::var_os("CI").is_none(), "CI must have z3");
        return eprintln!("skipped proving: z3 is not on PATH");
    }
    let prove = ["prove", "rules", "--only", "types.rules", "--cache", "proofs"];
    let (passed, report) = rules_command(folder.path(), &prove);
    assert!(passed, "{report}");
    add(&additions.concat().replace("0x8080", "0x8000"));
    let (passed, report) = rules_command(folder.path(), &prove);
    assert!(!passed && report.contains("types.rules:") && report.contains("this rule is wrong"), "{report}");
}
