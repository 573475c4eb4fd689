//! Links the command so that it starts quickly, on Linux with glibc. Loading and relocating shared libraries, and
//! mapping the program a few pages at a time, would take half of a small kernel's whole run.
//!
//! The library is not affected: it is linked as its user chooses.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

/// A program that is written in one piece, with its code and constants in one segment, lies in the page cache as huge
/// pages. lld 22 reads the first flag backwards: it is this one that makes it write, and not map, its output.
const IN_HUGE_PAGES: &str = "-Wl,--mmap-output-file,--no-rosegment";

/// Moves what compiling never runs out of the way, to the end of the segment, which is too short for a huge page.
const TOOLS_LAST: &str = "SECTIONS { .text.tools : {
    *liblowerdeck_abi*:*(.text*) *liblowerdeck_rule_*:*(.text*) *libprettyplease*:*(.text*) *libsyn*:*(.text*)
} } INSERT AFTER .text;";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let is_wanted = env::var_os("CARGO_FEATURE_STATIC_COMMAND").is_some()
        && setting("TARGET").ends_with("-linux-gnu")
        && !setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if !is_wanted {
        return Ok(());
    }
    // `crt-static` can't be set for one target of a package. So the shared libraries that Rust's standard library asks
    // for are shadowed by linker scripts, which name the static ones.
    let folder = PathBuf::from(setting("OUT_DIR"));
    for name in ["c", "m", "dl", "rt", "util", "pthread", "gcc_s"] {
        fs::write(folder.join(format!("lib{name}.so")), "GROUP(-l:libc.a -l:libm.a -l:libgcc_eh.a -l:libgcc.a)")?;
    }
    fs::write(folder.join("order.ld"), TOOLS_LAST)?;
    fs::write(folder.join("probe.rs"), "fn main() {}")?;

    // Not every linker is lld, and some distributions keep the static C library in a package of its own.
    let arguments = [&format!("-L{}", folder.display()), "-static", "-no-pie", IN_HUGE_PAGES, "-Wl,-T,order.ld"];
    let working = [&arguments[..], &arguments[..3]].into_iter().find(|arguments| links(&folder, arguments));
    working.unwrap_or_default().iter().for_each(|argument| println!("cargo::rustc-link-arg-bins={argument}"));
    Ok(())
}

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn links(folder: &Path, arguments: &[&str]) -> bool {
    Command::new(setting("RUSTC"))
        .args(["probe.rs", "--target", &setting("TARGET")])
        .args(setting("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'))
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .args(arguments.iter().map(|argument| format!("-Clink-arg={argument}")))
        .current_dir(folder)
        .stderr(Stdio::null())
        .status()
        .is_ok_and(|status| status.success())
}
