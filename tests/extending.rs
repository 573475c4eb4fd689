//! Replays docs/extending.md in an empty folder, with nothing but the command.
//!
//! A block that names a file writes it. In a `console` block each `$` line is run, and the lines after it must be in
//! what it prints, in order. It must fail exactly if one of them is an error.

mod common;

use std::path::Path;
use std::process::Command;

use lowerdeck_simulator::{Device, Grid};

const PAGE: &str = include_str!("../docs/extending.md");

/// Whether the command succeeds, and all that it prints.
fn run(folder: &Path, line: &str) -> (bool, String) {
    let arguments = line.strip_prefix("lowerdeck ").expect("the page needs no other program").split(' ');
    let done = Command::new(env!("CARGO_BIN_EXE_lowerdeck")).current_dir(folder).args(arguments).output().unwrap();
    (done.status.success(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
}

fn has_solver() -> bool {
    let found = Command::new("z3").arg("--version").output().is_ok();
    assert!(found || std::env::var_os("CI").is_none(), "CI must have z3");
    if !found {
        eprintln!("skipped proving: z3 is not on PATH");
    }
    found
}

fn replay(folder: &Path) {
    for block in PAGE.split("```").skip(1).step_by(2) {
        let (heading, text) = block.split_once('\n').unwrap();
        if let Some((_, name)) = heading.split_once(' ') {
            std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
            std::fs::write(folder.join(name), text).unwrap();
            continue;
        }
        assert_eq!(heading, "console");
        for step in format!("\n{text}").split("\n$ ").skip(1) {
            let lines: Vec<_> = step.lines().collect();
            if lines[0].contains("rules prove") && !has_solver() {
                continue;
            }
            let (passed, printed) = run(folder, lines[0]);
            assert_eq!(passed, !step.contains("error: "), "{step}\n{printed}");
            common::assert_in_order(&printed, &lines[1..]);
        }
    }
}

/// Runs one thread of the kernel in `NAME.ptx`. Its first arguments point to `buffers`, and it gives the first of those.
fn launch(folder: &Path, name: &str, buffers: &[&[u8]], others: &[&[u8]]) -> Vec<u8> {
    let ptx = std::fs::read_to_string(folder.join(name).with_extension("ptx")).unwrap();
    common::assemble(&ptx);
    let mut device = Device::load(&ptx).unwrap();
    let addresses: Vec<_> = buffers.iter().map(|bytes| device.allocate(bytes)).collect();
    let pointers: Vec<_> = addresses.iter().map(|address| address.to_le_bytes()).collect();
    let arguments: Vec<_> = pointers.iter().map(|bytes| &bytes[..]).chain(others.iter().copied()).collect();
    device.launch(name, Grid::linear(1, 1), &arguments).unwrap();
    device.read(addresses[0], buffers[0].len()).unwrap().to_vec()
}

#[test]
fn the_page_holds() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    replay(folder);

    let words: [&[u8]; 3] = [&[0b1100, 0, 0, 0], &[0b1010, 0, 0, 0], &[0b0110, 0, 0, 1]];
    assert_eq!(launch(folder, "majority", &[&[0; 4]], &words), [0b1110, 0, 0, 0]);
    for (on, expected) in [(0, [200, 100]), (1, [44, 228])] {
        assert_eq!(launch(folder, "accumulate", &[&[200, 100], &[100, 128]], &[&[on]]), expected);
    }
    assert_eq!(std::fs::read_to_string(folder.join("accumulate.ptx")).unwrap().matches("selp").count(), 1);
    let floats = |lanes: [f32; 2]| lanes.map(f32::to_le_bytes).concat();
    assert_eq!(launch(folder, "quantize", &[&floats([1.53, -100.0])], &[]), floats([1.53125, -7.875]));

    if has_solver() {
        let sums = folder.join("mine/sums.rules");
        std::fs::write(&sums, std::fs::read_to_string(&sums).unwrap().replace("0x8080", "0x8000")).unwrap();
        let (passed, report) = run(folder, "lowerdeck rules prove mine --only sums.rules --cache proofs");
        assert!(!passed && report.contains("sums.rules:5") && report.contains("this rule is wrong"), "{report}");
    }
}
