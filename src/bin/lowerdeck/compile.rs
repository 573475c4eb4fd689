//! Compiling, as llc does.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use lowerdeck::internal::{PassTime, compile_with_rules, rule_files, rules_of, settings};
use lowerdeck::{Input, Options, Rules};

use crate::flags::llc::COMPILE;
use crate::{error, input, output, own_rules, print, shown};

pub fn run(arguments: &[OsString]) -> Result<(), String> {
    let Some(mut job) = COMPILE.parse(arguments).map_err(error)? else { return print(&help(arguments)?) };
    if job.asks_version {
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
    let names: Vec<_> = paths.into_iter().map(input::name).collect();
    let input = |n: usize| if n < job.inputs.len() { Input::module } else { Input::library }(&names[n], &contents[n]);
    let inputs: Vec<_> = (0..contents.len()).map(input).collect();

    let outcome = compile_with_rules(&rules_of(&job.options), &inputs, &job.options, &mut job.inspection);
    let _ = std::io::stderr().write_all(job.inspection.seen.printed.as_bytes());
    if job.inspection.times_passes {
        let _ = std::io::stderr().write_all(time_table(&job.inspection.seen.times).as_bytes());
    }
    let compilation = outcome.map_err(|diagnostic| match diagnostic.location {
        None => error(diagnostic.message),
        Some(_) => shown(diagnostic),
    })?;
    let mut ptx = compilation.ptx;
    // Clients take anything on standard error for a warning, so only a person at a terminal is told there.
    if let Some(name) = compilation.undefined_functions.iter().find(|name| name.starts_with("__nv_")) {
        let note = format!(
            "note: `{}` is in libdevice; to link it, add --link CUDA/nvvm/libdevice/libdevice.10.bc\n",
            name.escape_default()
        );
        if std::io::IsTerminal::is_terminal(&std::io::stderr()) {
            let _ = write!(std::io::stderr(), "lowerdeck: {note}");
        }
        ptx += &format!("// {note}");
    }
    if job.discards_output {
        return Ok(());
    }
    output::write(&job.output.take().unwrap_or_else(|| default_output(&job.inputs[0])), ptx.as_bytes()).map_err(error)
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

/// `kernel.ll` gives `kernel.s`, as in llc.
fn default_output(input: &Path) -> PathBuf {
    match input.extension() {
        _ if input == "-" => input.to_owned(),
        Some(extension) if extension == "ll" || extension == "bc" => input.with_extension("s"),
        _ => input.with_added_extension("s"),
    }
}
