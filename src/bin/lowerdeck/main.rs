//! The `lowerdeck` command.

mod abi;
mod compile;
mod flags;
mod heap;
mod output;
mod rules;

use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;

// Loading libgcc_s for its unwinder alone would take a tenth of a small kernel's whole run.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let outcome = match arguments.first().and_then(|first| first.to_str()) {
        Some("abi") => abi::run(&arguments[1..]).and_then(|text| print(&text)),
        Some("rules") => rules::run(&arguments[1..]),
        _ => compile::run(&arguments),
    };
    let Err(message) = outcome else { return ExitCode::SUCCESS };
    let _ = writeln!(std::io::stderr(), "{message}");
    ExitCode::FAILURE
}

fn print(text: &str) -> Result<(), String> {
    output::write("-".as_ref(), text.as_bytes()).map_err(error)
}

fn wants_colour() -> bool {
    std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// An error that has no place in an input.
fn error(message: impl std::fmt::Display) -> String {
    if wants_colour() {
        format!("lowerdeck: \x1b[1;31merror:\x1b[0m {message}")
    } else {
        format!("lowerdeck: error: {message}")
    }
}
