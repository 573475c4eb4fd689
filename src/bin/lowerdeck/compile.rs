//! Compiling, as llc does.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use lowerdeck::Input;
use lowerdeck::internal::{PassTime, compile_with_rules};

use crate::flags::llc::COMPILE;
use crate::{error, input, output, print, shown};

pub fn run(arguments: &[OsString]) -> Result<(), String> {
    let Some(mut job) = COMPILE.parse(arguments).map_err(error)? else { return print(&COMPILE.help()) };
    if job.asks_version {
        return print(&format!("lowerdeck {}\nreads IR up to LLVM version 22.1\n", env!("CARGO_PKG_VERSION")));
    }
    if job.inputs.is_empty() {
        job.inputs.push("-".into());
    }
    let paths: Vec<_> = job.inputs.iter().chain(&job.libraries).map(PathBuf::as_path).collect();
    let contents = input::read_all(&paths).map_err(error)?;
    let names: Vec<_> = paths.into_iter().map(input::name).collect();
    let input = |n: usize| if n < job.inputs.len() { Input::module } else { Input::library }(&names[n], &contents[n]);
    let inputs: Vec<_> = (0..contents.len()).map(input).collect();

    let outcome = compile_with_rules(&lowerdeck_rules::RULES, &inputs, &job.options, &mut job.inspection);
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
