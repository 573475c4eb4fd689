//! Running the two compilers: as whole processes from file to file, or as C libraries.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

use crate::Result;
use crate::inputs::Module;
use crate::libnvvm::Library;

#[derive(Clone, Copy)]
pub enum Compiler {
    Lowerdeck,
    /// llc, LLVM's three programs, or libNVVM.
    Peer,
}

/// What the compilers are asked to do.
pub struct Job {
    /// The level at which lowerdeck is timed. llc alone is always timed at `-O2`.
    pub level: u8,
    /// Whether `opt -O3` runs before llc, which then runs at `-O3` too.
    pub is_raw: bool,
    /// The commands link it to the raw modules that call it. The libraries are always given it, as by Numba.
    pub libdevice: Option<PathBuf>,
    /// lowerdeck's C library and libNVVM, if these are measured in place of the commands.
    pub libraries: Option<[Library; 2]>,
}

pub struct Compilers {
    llc: String,
    job: Job,
    /// Where each run leaves its PTX.
    pub output: PathBuf,
}

pub struct Usage {
    pub seconds: f64,
    /// Of LLVM's three programs, that of `opt`. A library has none of its own.
    pub peak_bytes: Option<u64>,
}

impl Compilers {
    pub fn new(scratch: &Path, job: Job) -> Result<Compilers> {
        let llc = std::env::var("LLC").unwrap_or("llc".into());
        if job.libraries.is_none() {
            println!("Beside {llc}: {}\n", version_of(&llc)?);
        }
        Ok(Compilers { llc, job, output: scratch.join("out.ptx") })
    }

    pub fn peer(&self) -> &'static str {
        match self.job {
            Job { libraries: Some(_), .. } => "libNVVM",
            Job { is_raw: true, .. } => "LLVM",
            _ => "llc",
        }
    }

    pub fn both<T>(&self, measure: impl Fn(Compiler) -> Result<T>) -> Result<[T; 2]> {
        Ok([measure(Compiler::Lowerdeck)?, measure(Compiler::Peer)?])
    }

    /// On one thread.
    pub fn run(&self, compiler: Compiler, module: &Module, level: &str) -> Result<Usage> {
        if let Some(libraries) = &self.job.libraries {
            let (ptx, seconds) = libraries[compiler as usize].compile(module, self.job.libdevice.as_deref())?;
            std::fs::write(&self.output, ptx)?;
            return Ok(Usage { seconds, peak_bytes: None });
        }
        match compiler {
            Compiler::Lowerdeck => self.run_lowerdeck(module, level, 1),
            Compiler::Peer if self.job.is_raw => self.run_llvm(module),
            Compiler::Peer => spawn(self.compile(&self.llc, module, &module.path).arg(level)),
        }
    }

    /// At the level at which it is timed.
    pub fn run_timed(&self, compiler: Compiler, module: &Module) -> Result<Usage> {
        match compiler {
            Compiler::Lowerdeck => self.run(compiler, module, &format!("-O{}", self.job.level)),
            Compiler::Peer => self.run(compiler, module, "-O2"),
        }
    }

    pub fn run_on_threads(&self, module: &Module, threads: usize) -> Result<Usage> {
        self.run_lowerdeck(module, &format!("-O{}", self.job.level), threads)
    }

    /// The seconds that each compiler takes.
    pub fn time(&self, module: &Module) -> Result<[f64; 2]> {
        let rounds = if module.bytes >= crate::LARGE { 3 } else { 7 };
        let times =
            least(rounds, &[Compiler::Lowerdeck, Compiler::Peer], |&one| Ok(self.run_timed(one, module)?.seconds))?;
        Ok([times[0], times[1]])
    }

    fn libdevice(&self, module: &Module) -> Option<&PathBuf> {
        self.job.libdevice.as_ref().filter(|_| self.job.is_raw && module.calls_libdevice)
    }

    fn compile(&self, program: &str, module: &Module, input: &Path) -> Command {
        let mut command = Command::new(program);
        command.arg("-march=nvptx64").args(&module.flags).arg(input).arg("-o").arg(&self.output);
        command
    }

    fn run_lowerdeck(&self, module: &Module, level: &str, threads: usize) -> Result<Usage> {
        let mut command = self.compile(env!("CARGO_BIN_EXE_lowerdeck"), module, &module.path);
        if let Some(libdevice) = self.libdevice(module) {
            command.arg("--link").arg(libdevice);
        }
        spawn(command.arg(level).arg(format!("--threads={threads}")))
    }

    /// The other two programs are named as llc is: `opt-22` goes with `llc-22`.
    fn run_llvm(&self, module: &Module) -> Result<Usage> {
        let (folder, version) = self.llc.rsplit_once("llc").ok_or("LLC must have `llc` in its name")?;
        let [mut link, mut opt] = ["llvm-link", "opt"].map(|name| Command::new(format!("{folder}{name}{version}")));
        let [linked, optimized] = ["linked.bc", "optimized.bc"].map(|name| self.output.with_file_name(name));
        let mut source = &module.path;
        let mut link_seconds = 0.0;
        if let Some(libdevice) = self.libdevice(module) {
            link.args(["--only-needed", "--internalize"]).args([source, libdevice]).arg("-o").arg(&linked);
            link_seconds = spawn(&mut link)?.seconds;
            source = &linked;
        }
        opt.args(["-mtriple=nvptx64-nvidia-cuda", "-O3"]).args(&module.flags).arg(source).arg("-o").arg(&optimized);
        let optimizing = spawn(&mut opt)?;
        let compiling = spawn(self.compile(&self.llc, module, &optimized).arg("-O3"))?;
        Ok(Usage { seconds: link_seconds + optimizing.seconds + compiling.seconds, ..optimizing })
    }
}

fn version_of(llc: &str) -> Result<String> {
    let done = Command::new(llc).arg("--version").output();
    let text = done.map_err(|error| format!("{llc} can't be run, so set LLC: {error}"))?.stdout;
    let text = String::from_utf8_lossy(&text);
    Ok(text.lines().find(|line| line.contains("version")).unwrap_or_default().trim().into())
}

fn spawn(command: &mut Command) -> Result<Usage> {
    let start = Instant::now();
    let done = command.stderr(Stdio::null()).spawn()?.wait4()?;
    let usage = Usage { seconds: start.elapsed().as_secs_f64(), peak_bytes: Some(done.rusage.maxrss) };
    let program = command.get_program().display();
    if done.status.success() { Ok(usage) } else { Err(format!("{program} can't compile it").into()) }
}

/// The least measurement of each rival. They take turns, so that a busy spell of the machine harms them alike.
pub fn least<T>(rounds: usize, rivals: &[T], measure: impl Fn(&T) -> Result<f64>) -> Result<Vec<f64>> {
    let mut best = vec![f64::INFINITY; rivals.len()];
    for n in (0..rounds).flat_map(|_| 0..rivals.len()) {
        best[n] = best[n].min(measure(&rivals[n])?);
    }
    Ok(best)
}
