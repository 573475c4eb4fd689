//! What the integration tests share.
#![allow(dead_code)]

use std::process::Command;
use std::sync::OnceLock;

use lowerdeck::internal::{Inspection, compile_with_rules};
use lowerdeck::{Input, Options};

pub fn options(gpu: &str, opt_level: u8) -> Options {
    let mut options = Options::new(gpu).unwrap();
    options.opt_level = opt_level;
    options
}

/// The PTX, or the diagnostic as the command would print it.
pub fn try_compile(ir: &str, options: &Options) -> Result<String, String> {
    let inputs = [Input::module("test.ll", ir.as_bytes())];
    let outcome = compile_with_rules(
        &lowerdeck_rules::RULES,
        &inputs,
        options,
        &mut Inspection { verifies: true, ..Inspection::default() },
    );
    outcome.map(|compilation| compilation.ptx).map_err(|diagnostic| diagnostic.to_string())
}

/// For sm_80 at -O2, and assembled if there is an assembler.
pub fn ptx(ir: &str) -> String {
    ptx_with(ir, &options("sm_80", 2))
}

pub fn ptx_with(ir: &str, options: &Options) -> String {
    let ptx = try_compile(ir, options).unwrap_or_else(|error| panic!("{error}"));
    assemble(&ptx);
    ptx
}

pub fn error(ir: &str) -> String {
    try_compile(ir, &options("sm_80", 2)).expect_err("this input should be refused")
}

pub fn has_ptxas() -> bool {
    static FOUND: OnceLock<bool> = OnceLock::new();
    *FOUND.get_or_init(|| has_assembler("ptxas"))
}

pub fn has_assembler(program: &str) -> bool {
    let found = Command::new(program).arg("--version").output().is_ok();
    assert!(found || std::env::var_os("CI").is_none(), "CI must have {program}");
    if !found {
        eprintln!("skipped assembling: {program} is not on PATH");
    }
    found
}

pub fn assemble(ptx: &str) {
    if !has_ptxas() {
        return;
    }
    let target = ptx.lines().find_map(|line| line.strip_prefix(".target ")?.split(',').next()).unwrap();
    let arch = if matches!(target, "sm_35" | "sm_37") { "sm_50" } else { target };
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m.ptx"), ptx).unwrap();
    let done = Command::new("ptxas")
        .current_dir(&folder)
        .args(["-c", "-O0", "-arch", arch, "m.ptx", "-o", "m.o"])
        .output()
        .unwrap();
    assert!(done.status.success(), "{}\n{}", String::from_utf8_lossy(&done.stderr), &ptx[..ptx.len().min(20_000)]);
}

/// Each of `pieces` is in the text, in this order.
#[track_caller]
pub fn assert_in_order(text: &str, pieces: &[&str]) {
    let mut rest = text;
    for piece in pieces {
        rest = rest.split_once(piece).unwrap_or_else(|| panic!("no `{piece}`, or not in order, in:\n{text}")).1;
    }
}
