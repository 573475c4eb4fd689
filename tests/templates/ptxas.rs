//! Running the assembler on many instructions at once.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs, thread};

use crate::CODE;
use crate::spelling::{REGISTERS, SLOT};
use crate::targets::Gpu;

const INSTRUCTIONS_PER_KERNEL: usize = 64;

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

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, PTX {}.{}", self.gpu, self.version / 10, self.version % 10)
    }
}

pub struct Fault {
    pub module: Module,
    /// Unless the assembler names no line.
    pub rule: Option<u32>,
    pub text: String,
    pub message: String,
}

pub struct Ptxas {
    /// Its `--help`, which lists the GPUs.
    help: String,
    newest_version: i64,
}

pub fn find() -> Option<Ptxas> {
    let Ok(done) = Command::new("ptxas").arg("--help").output() else {
        assert!(env::var("CI").as_deref() != Ok("true"), "ptxas is not on the PATH");
        eprintln!("skipped: ptxas is not on the PATH");
        return None;
    };
    let takes = |&version: &i64| {
        faults(Module { gpu: Gpu::HOPPER, version, depth: Depth::Check, has_samplers: false }, &[]).is_empty()
    };
    let newest_version = (80..100).rfind(takes).expect("ptxas is from CUDA 12 or later");
    Some(Ptxas { help: String::from_utf8(done.stdout).unwrap(), newest_version })
}

/// Text for the GPUs before sm_50 is assembled for that one, and still held to its own `.target`.
fn architecture(gpu: Gpu) -> String {
    format!("{}{}", gpu.sm.max(50), gpu.suffix())
}

impl Ptxas {
    pub fn knows(&self, gpu: Gpu, version: i64) -> bool {
        self.help.contains(&format!("'sm_{}'", architecture(gpu))) && version <= self.newest_version
    }

    pub fn run(&self, modules: &BTreeMap<Module, Vec<(u32, &str)>>) -> Vec<Fault> {
        let pending = Mutex::new(modules.iter());
        let next = || pending.lock().unwrap().next();
        let work = || std::iter::from_fn(next).flat_map(|(&module, all)| faults(module, all)).collect::<Vec<_>>();
        thread::scope(|scope| {
            let workers: Vec<_> =
                (0..thread::available_parallelism().unwrap().get()).map(|_| scope.spawn(work)).collect();
            workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
        })
    }
}

/// The module's lines, each with the rule that gave it.
fn lines(module: Module, instructions: &[(u32, &str)]) -> Vec<(Option<u32>, String)> {
    let Module { gpu, version, has_samplers, .. } = module;
    let mode = if has_samplers { ", texmode_independent" } else { "" };
    let mut registers = String::new();
    for class in CODE.classes {
        write!(registers, " .reg {} {}<{REGISTERS}>;", CODE.str(class.declared_as), CODE.str(class.prefix)).unwrap();
    }
    let mut lines =
        vec![(None, format!(".version {}.{} .target {gpu}{mode} .address_size 64", version / 10, version % 10))];
    lines.push((None, format!(".func ({SLOT}) gives() {{ ret; }} .func takes({SLOT}) {{ ret; }}")));

    // A kernel's tensor memory belongs either to one block or to a pair.
    let (paired, single): (Vec<_>, Vec<_>) = instructions.iter().partition(|(_, text)| text.contains("cta_group::2"));
    for kernel in [paired, single].iter().flat_map(|alike| alike.chunks(INSTRUCTIONS_PER_KERNEL)) {
        lines.push((None, format!(".visible .entry kernel{}() {{{registers}", lines.len())));
        lines.extend(kernel.iter().map(|&(rule, text): &(u32, &str)| (Some(rule), text.to_owned())));
        lines.push((None, "}".into()));
    }
    lines
}

fn faults(module: Module, instructions: &[(u32, &str)]) -> Vec<Fault> {
    let (folder, lines) = (tempfile::tempdir().unwrap(), lines(module, instructions));
    let text: String = lines.iter().flat_map(|(_, line)| [line, "\n"]).collect();
    fs::write(folder.path().join("all.ptx"), text).unwrap();

    let kind = if module.depth == Depth::Assemble { "sm" } else { "compute" };
    let flags = [&format!("-arch={kind}_{}", architecture(module.gpu)), "-O0", "all.ptx"];
    let done = Command::new("ptxas").args(flags).current_dir(&folder).output().unwrap();
    if done.status.success() {
        return Vec::new();
    }
    let report = String::from_utf8_lossy(&done.stderr);
    let located = report.lines().filter_map(|line| {
        let (number, message) = line.split_once(", line ")?.1.split_once("; ")?;
        let (rule, text) = lines[number.parse::<usize>().ok()? - 1].clone();
        let is_error = message.starts_with("error") || message.starts_with("fatal");
        is_error.then(|| Fault { module, rule, text, message: message.into() })
    });
    match (located.collect::<Vec<_>>(), instructions) {
        (located, _) if !located.is_empty() => located,
        (_, &[(rule, text)]) => {
            vec![Fault { module, rule: Some(rule), text: text.into(), message: format!("{}: {report}", done.status) }]
        }
        (_, []) => vec![Fault { module, rule: None, text: String::new(), message: report.into() }],
        // The assembler names no line, so halves are tried until one instruction is left.
        _ => {
            let (first, second) = instructions.split_at(instructions.len() / 2);
            let found = [first, second].into_iter().map(|half| faults(module, half)).find(|found| !found.is_empty());
            found.unwrap_or_else(|| vec![Fault { module, rule: None, text: String::new(), message: report.into() }])
        }
    }
}
