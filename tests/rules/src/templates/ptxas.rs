//! Running the assembler on many instructions at once.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io};

use super::spelling::{REGISTERS, SLOT};
use crate::{Gpu, Progress, Subject, on_every_processor};

const INSTRUCTIONS_PER_KERNEL: usize = 64;
/// The assembler's newest PTX version is found by trying these on a GPU that CUDA 12 and 13 both know.
const PROBED_VERSIONS: std::ops::Range<i64> = 78..100;
const PROBED_GPU: Gpu = Gpu { sm: 90, suffix: "" };

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    Assemble,
    Check,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Module {
    pub gpu: Gpu,
    pub version: i64,
    pub depth: Depth,
    /// Textures and their samplers are apart.
    pub has_samplers: bool,
}

/// Each module's instructions, with the rules that gave them.
pub type Modules<'m> = BTreeMap<Module, Vec<(u32, &'m str)>>;

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, PTX {}.{}", self.gpu, self.version / 10, self.version % 10)
    }
}

pub struct Refusal {
    pub module: Module,
    /// Unless no one instruction is at fault.
    pub rule: Option<u32>,
    pub text: String,
    pub message: String,
}

pub struct Ptxas {
    program: PathBuf,
    /// Its `--help`, which lists the GPUs.
    help: String,
    newest_version: i64,
    /// The declarations of all registers.
    registers: String,
}

/// Text for the GPUs before sm_50 is assembled for that one, and still held to its own `.target`.
fn architecture(gpu: Gpu) -> String {
    format!("{}{}", gpu.sm.max(50), gpu.suffix)
}

impl Ptxas {
    pub fn new(program: &Path, subject: &Subject) -> io::Result<Ptxas> {
        let help = String::from_utf8_lossy(&Command::new(program).arg("--help").output()?.stdout).into();
        let (code, mut registers) = (subject.code(), String::new());
        for class in code.classes {
            let _ = write!(registers, " .reg {} {}<{REGISTERS}>;", code.str(class.declared_as), code.str(class.prefix));
        }
        let mut ptxas = Ptxas { program: program.into(), help, newest_version: 0, registers };
        for version in PROBED_VERSIONS.rev() {
            let module = Module { gpu: PROBED_GPU, version, depth: Depth::Check, has_samplers: false };
            if ptxas.knows(PROBED_GPU, 0) && ptxas.refusals(module, &[])?.is_empty() {
                ptxas.newest_version = version;
                return Ok(ptxas);
            }
        }
        Err(io::Error::other("it is no ptxas of CUDA 12 or later"))
    }

    pub fn knows(&self, gpu: Gpu, version: i64) -> bool {
        self.help.contains(&format!("'sm_{}'", architecture(gpu))) && version <= self.newest_version
    }

    pub fn run(&self, modules: &Modules, progress: Progress) -> io::Result<Vec<Refusal>> {
        let done = AtomicUsize::new(0);
        let each = on_every_processor(&Vec::from_iter(modules), |&(&module, instructions)| {
            let refusals = self.refusals(module, instructions);
            progress(done.fetch_add(1, Ordering::Relaxed) + 1, modules.len(), None);
            refusals
        });
        Ok(each.into_iter().collect::<io::Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// The module's lines, each with the rule that gave it.
    fn lines(&self, module: Module, instructions: &[(u32, &str)]) -> Vec<(Option<u32>, String)> {
        let Module { gpu, version, has_samplers, .. } = module;
        let mode = if has_samplers { ", texmode_independent" } else { "" };
        let mut lines =
            vec![(None, format!(".version {}.{} .target {gpu}{mode} .address_size 64", version / 10, version % 10))];
        lines.push((None, format!(".func ({SLOT}) gives() {{ ret; }} .func takes({SLOT}) {{ ret; }}")));

        // A kernel's tensor memory belongs either to one block or to a pair.
        let (paired, single): (Vec<_>, Vec<_>) =
            instructions.iter().partition(|(_, text)| text.contains("cta_group::2"));
        for kernel in [paired, single].iter().flat_map(|alike| alike.chunks(INSTRUCTIONS_PER_KERNEL)) {
            lines.push((None, format!(".visible .entry kernel{}() {{{}", lines.len(), self.registers)));
            for &(rule, text) in kernel {
                lines.extend(text.lines().map(|line: &str| (Some(rule), line.to_owned())));
            }
            lines.push((None, "}".into()));
        }
        lines
    }

    fn refusals(&self, module: Module, instructions: &[(u32, &str)]) -> io::Result<Vec<Refusal>> {
        let (folder, lines) = (tempfile::tempdir()?, self.lines(module, instructions));
        let [input, output] = ["all.ptx", "all.cubin"].map(|name| folder.path().join(name));
        fs::write(&input, lines.iter().flat_map(|(_, line)| [line, "\n"]).collect::<String>())?;

        let kind = if module.depth == Depth::Assemble { "sm" } else { "compute" };
        let flags = [&format!("-arch={kind}_{}", architecture(module.gpu)), "-O0"];
        let done = Command::new(&self.program).args(flags).arg(input).arg("-o").arg(output).output()?;
        if done.status.success() {
            return Ok(Vec::new());
        }
        let report = String::from_utf8_lossy(&done.stderr);
        let located = report.lines().filter_map(|line| {
            let (number, message) = line.split_once(", line ")?.1.split_once("; ")?;
            let (rule, text) = lines.get(number.parse::<usize>().ok()?.checked_sub(1)?)?.clone();
            let (severity, message) = message.split_once(':')?;
            let is_error = matches!(severity.trim(), "error" | "fatal");
            (is_error && rule.is_some()).then(|| Refusal { module, rule, text, message: message.trim().into() })
        });
        let mut refusals: Vec<_> = located.collect();
        let whole = |rule, text: &str| Refusal { module, rule, text: text.into(), message: report.trim().into() };
        match instructions {
            // A fault of syntax hides those after it.
            _ if !refusals.is_empty() => {
                let is_blameless = |(rule, _): &(u32, &str)| refusals.iter().all(|refusal| refusal.rule != Some(*rule));
                let rest: Vec<_> = instructions.iter().copied().filter(is_blameless).collect();
                refusals.extend(self.refusals(module, &rest)?);
            }
            [] => refusals.push(whole(None, "")),
            &[(rule, text)] => refusals.push(whole(Some(rule), text)),
            // The assembler names no line, so halves are tried until one instruction is left.
            _ => {
                for half in instructions.chunks(instructions.len().div_ceil(2)) {
                    if refusals.is_empty() {
                        refusals = self.refusals(module, half)?;
                    }
                }
                if refusals.is_empty() {
                    refusals.push(whole(None, ""));
                }
            }
        }
        Ok(refusals)
    }
}
