//! Compiling, as llc does.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use lowerdeck::internal::{PassTime, compile_with_rules, rule_files, rules_of, settings};
use lowerdeck::{Compilation, Input, Options, Rules};
use lowerdeck_ir::notice::{Label, Notice};

use crate::flags::llc::{COMPILE, FileType, Job};
use crate::ptxas::{self, Assembled};
use crate::{archive, error, input, output, own_rules, print, resources, response, shown, tell};

pub fn run(arguments: &[OsString]) -> Result<(), String> {
    let arguments = &*response::expand(arguments).map_err(error)?;
    let Some(mut job) = COMPILE.parse(arguments).map_err(error)? else { return print(&help(arguments)?) };
    if job.asks_version {
        // Clients of llc seek "LLVM version" here. It is the newest release that has been tried.
        return print(&format!("lowerdeck {}\nreads IR up to LLVM version 22.1\n", env!("CARGO_PKG_VERSION")));
    }
    job.options.rules = job.rules.as_deref().map(own_rules::load).transpose()?;
    if job.annotates {
        job.inspection.rule_files = rule_files(&job.options);
    }
    if job.inputs.is_empty() {
        job.inputs.push("-".into());
    }
    let paths: Vec<_> = job.inputs.iter().chain(&job.libraries).map(PathBuf::as_path).collect();
    let contents = input::read_all(&paths).map_err(error)?;
    let mut modules = Vec::new();
    for (n, (path, bytes)) in paths.into_iter().zip(&contents).enumerate() {
        let kind = if n < job.inputs.len() { Input::module } else { Input::library };
        modules.extend(archive::modules(input::name(path), bytes).map_err(error)?.into_iter().map(|it| (kind, it)));
    }
    let inputs: Vec<_> = modules.iter().map(|(kind, (name, bytes))| kind(name, bytes)).collect();

    let outcome = compile_with_rules(&rules_of(&job.options), &inputs, &job.options, &mut job.inspection);
    tell(&job.inspection.seen.printed);
    if job.inspection.times_passes {
        tell(&time_table(&job.inspection.seen.times));
    }
    let compilation = outcome.map_err(|diagnostic| match diagnostic.location {
        None => error(diagnostic.message),
        Some(_) => shown(diagnostic),
    })?;
    // This is no error, since rustc lists a crate's symbols whether or not they are in its IR.
    for name in &compilation.unmatched_exports {
        let message = &format!("`--export-symbol {name}` matches nothing: no input defines it for others to see");
        tell(&(shown(Notice { source: "lowerdeck", excerpt: None, label: Label::Warning, message }) + "\n"));
    }
    deliver(&job, compilation)
}

/// Writes the PTX, or what ptxas makes of it.
fn deliver(job: &Job, Compilation { mut ptx, undefined_functions, .. }: Compilation) -> Result<(), String> {
    let names_cubin = |path: &PathBuf| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("cubin"));
    let by_name = if job.output.as_ref().is_some_and(names_cubin) { FileType::Cubin } else { FileType::Ptx };
    let file_type = job.file_type.unwrap_or(by_name);

    let note = undefined_functions.iter().find(|name| name.starts_with("__nv_")).map(|name| {
        let name = name.escape_default();
        format!("note: `{name}` is in libdevice; to link it, add --link CUDA/nvvm/libdevice/libdevice.10.bc")
    });
    let needs_ptxas = file_type == FileType::Cubin || job.inspection.explains_stacks;
    let cubin = if needs_ptxas { assemble(job, &ptx, note.as_deref())? } else { Vec::new() };
    // Clients take anything on standard error for a warning, so only a person at a terminal is told there.
    if let Some(note) = note {
        if std::io::stderr().is_terminal() {
            tell(&format!("lowerdeck: {note}\n"));
        }
        ptx += &format!("// {note}\n");
    }
    let (bytes, extension) = match file_type {
        FileType::Ptx => (ptx.as_bytes(), "s"),
        FileType::Cubin => (&cubin[..], "o"),
        FileType::Nothing => return Ok(()),
    };
    let path = job.output.clone().unwrap_or_else(|| default_output(&job.inputs[0], extension));
    output::write(&path, bytes).map_err(error)
}

/// Gives the cubin, and passes on what ptxas says. The note follows a failure, which it may explain.
fn assemble(job: &Job, ptx: &str, note: Option<&str>) -> Result<Vec<u8>, String> {
    let reports = job.inspection.explains_stacks;
    let mut flags: Vec<_> = job.ptxas_flags.iter().map(String::as_str).collect();
    if reports {
        flags.push("-v");
    }
    let Assembled { cubin, log } = ptxas::run(job.ptxas.as_deref(), &flags, ptx).map_err(|failure| {
        let mut lines = failure.lines().chain(note);
        let first = error(lines.next().unwrap_or_default());
        lines.fold(first, |message, line| message + "\n" + line)
    })?;
    tell(&if reports { resources::report(&log, &job.inspection.seen.stacks) } else { log });
    Ok(cubin)
}

/// It ends with the GPUs of the rules that the other arguments name.
fn help(arguments: &[OsString]) -> Result<String, String> {
    const GPUS_PER_LINE: usize = 12;
    let asks_for_help = |argument: &OsString| matches!(COMPILE.parse(std::slice::from_ref(argument)), Ok(None));
    let others: Vec<_> = arguments.iter().filter(|argument| !asks_for_help(argument)).cloned().collect();
    let path = COMPILE.parse(&others).ok().flatten().and_then(|job| job.rules);
    let mut options = Options::default();
    options.rules = path.as_deref().map(own_rules::load).transpose()?;
    let gpus = options.rules.as_ref().map_or_else(lowerdeck::gpus, Rules::gpus);
    let default = settings(&options).map_err(|diagnostic| error(diagnostic.message))?.sm;
    let lines: String = gpus.chunks(GPUS_PER_LINE).map(|line| format!("  {}\n", line.join(" "))).collect();
    Ok(format!("{}\nGPUs (default: sm_{default}):\n{lines}", COMPILE.help()))
}

fn time_table(times: &[(&str, PassTime)]) -> String {
    let mut table = format!("{:<12} {:>8} {:>8} {:>12}\n", "pass", "runs", "changes", "microseconds");
    for (name, time) in times.iter().filter(|(_, time)| time.runs > 0) {
        table += &format!("{name:<12} {:>8} {:>8} {:>12}\n", time.runs, time.changes, time.elapsed.as_micros());
    }
    table
}

/// `kernel.ll` gives `kernel.s` or `kernel.o`, as in llc.
fn default_output(input: &Path, ending: &str) -> PathBuf {
    match input.extension() {
        _ if input == "-" => input.to_owned(),
        Some(extension) if extension == "ll" || extension == "bc" => input.with_extension(ending),
        _ => input.with_added_extension(ending),
    }
}
