//! Running the two compilers, as whole processes from file to file.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

use crate::Result;
use crate::inputs::Module;

#[derive(Clone, Copy)]
pub enum Compiler {
    Lowerdeck,
    Llc,
}

pub struct Compilers {
    llc: String,
    /// The level at which lowerdeck is timed. llc is always timed at `-O2`.
    pub level: u8,
    /// Where each run leaves its PTX.
    pub output: PathBuf,
}

pub struct Usage {
    pub seconds: f64,
    pub peak_bytes: u64,
}

impl Compilers {
    pub fn new(scratch: &Path, level: u8) -> Result<Compilers> {
        let llc = std::env::var("LLC").unwrap_or("llc".into());
        let version = Command::new(&llc).arg("--version").output();
        let version = version.map_err(|error| format!("{llc} can't be run, so set LLC: {error}"))?.stdout;
        let version = String::from_utf8_lossy(&version);
        println!(
            "Beside {llc}: {}\n",
            version.lines().find(|line| line.contains("version")).unwrap_or_default().trim()
        );
        Ok(Compilers { llc, level, output: scratch.join("out.ptx") })
    }

    pub fn both<T>(&self, measure: impl Fn(Compiler) -> Result<T>) -> Result<[T; 2]> {
        Ok([measure(Compiler::Lowerdeck)?, measure(Compiler::Llc)?])
    }

    /// On one thread.
    pub fn run(&self, compiler: Compiler, module: &Module, level: &str) -> Result<Usage> {
        match compiler {
            Compiler::Lowerdeck => self.spawn(env!("CARGO_BIN_EXE_lowerdeck"), module, &[level, "--threads=1"]),
            Compiler::Llc => self.spawn(&self.llc, module, &[level]),
        }
    }

    /// At the level at which it is timed.
    pub fn run_timed(&self, compiler: Compiler, module: &Module) -> Result<Usage> {
        match compiler {
            Compiler::Lowerdeck => self.run_on_threads(module, 1),
            Compiler::Llc => self.run(compiler, module, "-O2"),
        }
    }

    pub fn run_on_threads(&self, module: &Module, threads: usize) -> Result<Usage> {
        self.spawn(
            env!("CARGO_BIN_EXE_lowerdeck"),
            module,
            &[&format!("-O{}", self.level), &format!("--threads={threads}")],
        )
    }

    /// The seconds that each compiler takes.
    pub fn time(&self, module: &Module) -> Result<[f64; 2]> {
        let rounds = if module.bytes >= crate::LARGE { 3 } else { 7 };
        let times =
            least(rounds, &[Compiler::Lowerdeck, Compiler::Llc], |&one| Ok(self.run_timed(one, module)?.seconds))?;
        Ok([times[0], times[1]])
    }

    fn spawn(&self, program: &str, module: &Module, more_flags: &[&str]) -> Result<Usage> {
        let mut command = Command::new(program);
        command
            .arg("-march=nvptx64")
            .args(&module.flags)
            .args(more_flags)
            .arg(&module.path)
            .arg("-o")
            .arg(&self.output);
        let start = Instant::now();
        let done = command.stderr(Stdio::null()).spawn()?.wait4()?;
        let usage = Usage { seconds: start.elapsed().as_secs_f64(), peak_bytes: done.rusage.maxrss };
        if done.status.success() { Ok(usage) } else { Err(format!("{program} can't compile it").into()) }
    }
}

/// The least measurement of each rival. They take turns, so that a busy spell of the machine harms them alike.
pub fn least<T>(rounds: usize, rivals: &[T], measure: impl Fn(&T) -> Result<f64>) -> Result<Vec<f64>> {
    let mut best = vec![f64::INFINITY; rivals.len()];
    for n in (0..rounds).flat_map(|_| 0..rivals.len()) {
        best[n] = best[n].min(measure(&rivals[n])?);
    }
    Ok(best)
}
