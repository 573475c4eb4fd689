//! Times `lowerdeck --link` beside `llvm-link`, `opt -O2` and `llc` in turn, whole processes and file to file.
//!
//! `cargo bench --bench libdevice -- LIBDEVICE [KERNEL]`. The default kernel is `examples/waves.ll`. LLVM's three
//! programs come from `PATH`.

use std::error::Error;
use std::process::Command;
use std::time::{Duration, Instant};

const RUNS: usize = 30;

fn main() -> Result<(), Box<dyn Error>> {
    let mut paths = std::env::args().skip(1).filter(|word| word != "--bench");
    let Some(libdevice) = paths.next() else {
        println!("skipped: name libdevice.10.bc, as in `cargo bench --bench libdevice -- PATH`");
        return Ok(());
    };
    let kernel = paths.next().unwrap_or("examples/waves.ll".into());
    let (libdevice, kernel) = (std::fs::canonicalize(libdevice)?, std::fs::canonicalize(kernel)?);

    let command = |program: &str, flags: &str| {
        let mut command = Command::new(program);
        command.args(flags.split(' '));
        command
    };
    let mut commands = [
        command(env!("CARGO_BIN_EXE_lowerdeck"), "-mcpu=sm_80 -o ours.ptx"),
        // These flags are LLVM's quickest way: without them, it would optimise and compile all of libdevice.
        command("llvm-link", "--only-needed --internalize --suppress-warnings -o linked.bc"),
        command("opt", "-O2 -mcpu=sm_80 linked.bc -o optimized.bc"),
        command("llc", "-mcpu=sm_80 optimized.bc -o theirs.ptx"),
    ];
    commands[0].arg(&kernel).arg("--link").arg(&libdevice);
    commands[1].arg(&kernel).arg(&libdevice);

    // Taking turns spreads the machine's other load over both sides.
    let (scratch, mut best) = (tempfile::tempdir()?, [Duration::MAX; 4]);
    for _ in 0..RUNS {
        for (command, best) in commands.iter_mut().zip(&mut best) {
            let start = Instant::now();
            let status = command.current_dir(&scratch).status().map_err(|cause| format!("{command:?}: {cause}"))?;
            *best = start.elapsed().min(*best);
            if !status.success() {
                return Err(format!("{command:?} failed").into());
            }
        }
    }
    let [ours, link, opt, llc] = best;
    let theirs = link + opt + llc;
    println!("best of {RUNS}: llvm-link {link:.1?} + opt {opt:.1?} + llc {llc:.1?} = {theirs:.1?}");
    println!("lowerdeck {ours:.2?}: {:.1} times as fast", theirs.div_duration_f64(ours));
    Ok(())
}
