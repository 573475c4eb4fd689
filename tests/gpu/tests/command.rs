//! The GPU run, on a mock driver that runs kernels in the simulator.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::process::Command;

const KERNELS: [&str; 7] = ["gemm", "reduction", "scan", "stencil", "attention", "hashing", "dequantize"];

/// The exit code, and all that was printed.
fn run(names: &[&str], settings: &[(&str, &str)]) -> (i32, String) {
    // Cargo builds the mock, as a dependency, beside this test.
    let mock =
        std::env::current_exe().unwrap().with_file_name(format!("{DLL_PREFIX}lowerdeck_mock_driver{DLL_SUFFIX}"));
    let mut command = Command::new(env!("CARGO_BIN_EXE_lowerdeck-gpu"));
    command.arg("--small").args(names).env("CUDA_DRIVER", mock).env("LLC", "no-llc").envs(settings.iter().copied());
    let done = command.output().unwrap();
    (done.status.code().unwrap(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
}

#[track_caller]
fn assert_says(outcome: (i32, String), code: i32, pieces: &[&str]) {
    assert!(outcome.0 == code && pieces.iter().all(|piece| outcome.1.contains(piece)), "{}: {}", outcome.0, outcome.1);
}

#[test]
fn every_kernel_gives_its_reference_result() {
    let (code, text) = run(&KERNELS, &[]);
    assert!(code == 0 && text.matches(" µs, llc (no-llc can't be run").count() == KERNELS.len(), "{text}");
}

#[test]
fn the_peers_kernels_are_timed_too() {
    let folder = tempfile::tempdir().unwrap();
    let ir = include_str!("../kernels/scan.ll");
    let mut options = lowerdeck::Options::new("sm_86").unwrap();
    options.opt_level = 3;
    let ptx = lowerdeck::compile(ir, &options).unwrap();
    let peer = folder.path().join("peer");
    std::fs::write(&peer, format!("#!/bin/sh\ncat <<'END'\n{ptx}END\n")).unwrap();
    assert!(Command::new("chmod").arg("+x").arg(&peer).status().unwrap().success());
    assert_says(run(&["scan"], &[("LLC", peer.to_str().unwrap())]), 0, &["µs: 1.000 of its time"]);
}

#[test]
fn the_execution_tests_run_at_two_levels() {
    let expected = ["Simulator (sm_86)", "globals at -O0: ", "globals at -O3: ", "wide_atomics: skipped"];
    assert_says(run(&["globals", "wide_atomics"], &[]), 0, &expected);
}

#[test]
fn litmus_tests_count_their_races() {
    let expected = ["store_buffering_relaxed at -O0: 0 of 128 races", "independent_reads at -O3: 128 races had no"];
    assert_says(run(&["litmus"], &[]), 0, &expected);
}

#[test]
fn without_a_gpu_it_says_so_and_skips() {
    assert_says(run(&[], &[("CUDA_DRIVER", "no-driver")]), 0, &["no GPU: no-driver can't be loaded"]);
    assert_says(run(&[], &[("MOCK_FAULT", "no-device")]), 0, &["no GPU: cuInit gave CUDA_ERROR_NO_DEVICE"]);
}

#[test]
fn what_goes_wrong_is_a_failure_with_its_cause() {
    let faulty = |fault, names| run(names, &[("MOCK_FAULT", fault)]);
    assert_says(faulty("wrong-result", &["scan", "stencil"]), 1, &["scan: (word 511 is", "2 of lowerdeck's kernels"]);
    assert_says(faulty("wrong-result", &["globals"]), 1, &["rows are wrong"]);
    assert_says(faulty("wrong-result", &["litmus"]), 1, &["store_buffering at -O3: FAILED", "which nothing wrote"]);
    assert_says(faulty("driver-mismatch", &["scan"]), 1, &["error: cuInit gave CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"]);
    assert_says(faulty("bad-ptx", &["scan"]), 1, &["CUDA_ERROR_INVALID_PTX: ", "nonsense"]);
    assert_says(faulty("crash", &["gemm", "scan"]), 1, &["stopped, as a kernel has faulted", "LAUNCH_FAILED"]);
    assert_says(run(&["gem"], &[]), 2, &["usage:", " gemm "]);
}
