//! File tests: each `.ll` file under this folder says how to compile it and what must come out.
//! `docs/contributing.md` describes the format.

mod case;
mod check;
#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code)]
#[path = "../../src/bin/lowerdeck/flags/mod.rs"]
mod flags;
mod pattern;
mod refusals;

use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use walkdir::WalkDir;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files");

fn main() -> ExitCode {
    let mut trials = vec![Trial::test("refusals", refusals::test), Trial::test("checker", check::test)];
    for entry in WalkDir::new(FOLDER).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|extension| extension == "ll") {
            for case in case::of_file(&path) {
                trials.push(Trial::test(case.name.clone(), move || Ok(case.run()?)));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Holds a text to a file. With `UPDATE_EXPECT=1` in the environment, it writes the file.
fn snapshot(path: &Path, text: &str) {
    expect_test::expect_file![path].assert_eq(text);
}
