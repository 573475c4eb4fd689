//! The `lowerdeck` command.

mod abi;
mod archive;
mod compile;
mod flags;
mod input;
mod output;
mod own_rules;
mod ptxas;
mod resources;
mod response;
mod rules;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use lowerdeck_ir::notice::{Label, Notice};

fn main() -> ExitCode {
    // SAFETY: no handler is installed. An output file past its size limit is then an error, and not a signal.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN)
    };
    std::panic::set_hook(Box::new(|fault| {
        let message = error("a fault of lowerdeck's own; please report it with this input");
        tell(&format!("{message}\n{fault}\n"));
        std::process::exit(1);
    }));
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let outcome = match arguments.first().and_then(|first| first.to_str()) {
        Some("abi") => abi::run(&arguments[1..]).and_then(|text| print(&text)),
        Some("rules") => rules::run(&arguments[1..]),
        _ => compile::run(&arguments),
    };
    let Err(message) = outcome else { return ExitCode::SUCCESS };
    tell(&(message + "\n"));
    ExitCode::FAILURE
}

fn print(text: &str) -> Result<(), String> {
    output::write("-".as_ref(), text.as_bytes()).map_err(error)
}

/// To standard error. If that fails, there is nowhere left to say so.
fn tell(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// For standard error: in colour, if that is a terminal.
fn shown(notice: impl Display) -> String {
    let wants_colour =
        std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    if wants_colour { format!("{notice:#}") } else { notice.to_string() }
}

/// An error that has no place in an input.
fn error(message: impl Display) -> String {
    shown(Notice { source: "lowerdeck", excerpt: None, label: Label::Error, message: &message.to_string() })
}
