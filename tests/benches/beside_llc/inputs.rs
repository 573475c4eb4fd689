//! The modules to measure.

use std::collections::BTreeSet;
use std::fs::{File, read_to_string};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::Result;

const KERNELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/gpu/kernels");
const DEFAULT_FLAG: &str = "-mcpu=sm_80";
const MANY_BYTES: usize = 2_500_000;

pub struct Module {
    pub path: PathBuf,
    pub bytes: u64,
    pub flags: Vec<String>,
    pub calls_libdevice: bool,
}

impl Module {
    fn new(path: PathBuf, mut flags: Vec<String>) -> Result<Module> {
        if !flags.iter().any(|flag| flag.starts_with("-mcpu")) {
            flags.push(DEFAULT_FLAG.into());
        }
        let is_of_libdevice = |line: String| line.starts_with("declare") && line.contains("__nv_");
        let calls_libdevice =
            BufReader::new(File::open(&path)?).lines().map_while(std::io::Result::ok).any(is_of_libdevice);
        Ok(Module { bytes: path.metadata()?.len(), path, flags, calls_libdevice })
    }

    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().display().to_string()
    }
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().map_err(|error| format!("{}: {error}", folder.display()))?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|path| path.extension().is_some_and(|extension| extension == "ll"));
    files.sort();
    Ok(files)
}

/// With no folders, the project's kernels, and a module of their copies that is written to `scratch`.
pub fn gather(folders: &[PathBuf], flags: &[String], scratch: &Path) -> Result<Vec<Module>> {
    let (mut modules, own) = (Vec::new(), [KERNELS.into()]);
    for folder in if folders.is_empty() { &own } else { folders } {
        let table = read_to_string(folder.join("cases.tsv")).unwrap_or_default();
        for file in files_in(folder)? {
            let listed = table.lines().filter_map(|line| line.split_once('\t')).find(|entry| file.ends_with(entry.0));
            let listed = listed.map_or("", |entry| entry.1).split_whitespace().map(String::from);
            modules.push(Module::new(file, listed.chain(flags.iter().cloned()).collect())?);
        }
    }
    if folders.is_empty() {
        modules.push(Module::new(many_functions(scratch)?, flags.into())?);
    }
    Ok(modules)
}

/// It has 50 instructions.
pub fn small_kernel() -> Result<Module> {
    Module::new(Path::new(KERNELS).join("gemm.ll"), Vec::new())
}

/// Writes a module of many copies of the kernels. All that a kernel's file defines begins with the file's name.
fn many_functions(folder: &Path) -> Result<PathBuf> {
    let (mut kernels, mut shared_lines) = (Vec::new(), BTreeSet::new());
    for file in files_in(KERNELS.as_ref())? {
        let text = read_to_string(&file)?;
        let (shared, own): (Vec<_>, Vec<_>) =
            text.lines().partition(|line| line.starts_with("declare") || line.starts_with("target"));
        shared_lines.extend(shared.into_iter().map(String::from));
        kernels.push((format!("@{}", file.file_stem().unwrap_or_default().display()), own.join("\n")));
    }
    let path = folder.join("many_functions.ll");
    let mut out = BufWriter::new(File::create(&path)?);
    // Backwards, the triple comes first, as llc demands.
    shared_lines.iter().rev().try_for_each(|line| writeln!(out, "{line}"))?;
    for copy in 0..MANY_BYTES.div_ceil(kernels.iter().map(|kernel| kernel.1.len()).sum()) {
        kernels
            .iter()
            .try_for_each(|(name, text)| writeln!(out, "{}", text.replace(name, &format!("{name}{copy}"))))?;
    }
    out.flush()?;
    Ok(path)
}
