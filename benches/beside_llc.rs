//! Times the command beside llc, whole process and file to file, on one thread.
//!
//! `cargo bench -- [FOLDER] [FLAG...]` takes each `.ll` file in the folder (default: `examples`), and gives the flags
//! (default: `-mcpu=sm_80`) to both. `LLC` names the peer (default: `llc`).

use std::error::Error;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const RUNS: usize = 5;

/// The best of several runs, or `None` if the compiler fails.
fn time(command: &mut Command) -> Option<Duration> {
    let mut once = || {
        let start = Instant::now();
        command.stderr(Stdio::null()).status().ok()?.success().then(|| start.elapsed())
    };
    (0..RUNS).map(|_| once()).min()?
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut flags, folders): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).filter(|word| word != "--bench").partition(|word| word.starts_with('-'));
    if flags.is_empty() {
        flags.push("-mcpu=sm_80".into());
    }
    let (llc, scratch) = (std::env::var("LLC").unwrap_or("llc".into()), tempfile::tempdir()?);
    let mut files: Vec<_> = std::fs::read_dir(folders.first().map_or("examples", String::as_str))?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<_>>()?;
    files.retain(|path| path.extension().is_some_and(|extension| extension == "ll"));
    files.sort();

    let command = |compiler: &str, file: &Path| {
        let mut command = Command::new(compiler);
        command.arg("-march=nvptx64").args(&flags).arg(file).arg("-o").arg(scratch.path().join("out.ptx"));
        command
    };
    let mut ratios = Vec::new();
    for file in &files {
        let ours = time(command(env!("CARGO_BIN_EXE_lowerdeck"), file).arg("--threads=1"));
        let (Some(ours), Some(theirs)) = (ours, time(&mut command(&llc, file))) else {
            println!(
                "{}: skipped, as {} can't compile it",
                file.display(),
                if ours.is_some() { &llc } else { "lowerdeck" }
            );
            continue;
        };
        let (ratio, rate) = (theirs.div_duration_f64(ours), file.metadata()?.len() as f64 / ours.as_secs_f64() / 1e6);
        println!("{}: {ours:.2?}, llc {theirs:.1?}: {ratio:.1} times, {rate:.0} MB/s", file.display());
        ratios.push(ratio);
    }
    if !ratios.is_empty() {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        println!("{mean:.1} times as fast as llc, as a geometric mean over {} files", ratios.len());
    }
    Ok(())
}
