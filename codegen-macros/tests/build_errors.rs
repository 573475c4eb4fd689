//! Each kind of fault in the rules fails `cargo build`, with the message in the case's `.stderr` file.

use std::path::Path;

/// trybuild builds the rule compiler twice more, with the workspace's profile. These cases are too small to repay that
/// being optimised.
const CARGO_CONFIG: &str = "[profile.dev.package]
lowerdeck-ir.opt-level = 0
lowerdeck-rule-compiler.opt-level = 0
lowerdeck-runtime.opt-level = 0
pest.opt-level = 0
";

#[test]
fn each_fault_fails_the_build_until_it_is_mended() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("../tests/trybuild/.cargo");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("config.toml"), CARGO_CONFIG).unwrap();

    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/build_errors/*.rs");
    cases.pass("tests/build_errors/mended/*.rs");
}
