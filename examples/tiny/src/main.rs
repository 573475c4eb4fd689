//! `cargo run -p tiny -- examples/tiny/dot.ll` prints a module's assembly.

use std::process::ExitCode;

use lowerdeck_target::{Options, compile};

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::FAILURE
}

fn run() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::env::args().nth(1).ok_or("usage: tiny FILE")?;
    let compilation = compile(&tiny::Tiny, &file, &std::fs::read(&file)?, &Options::default())?;
    print!("{}", compilation.assembly);
    Ok(())
}
