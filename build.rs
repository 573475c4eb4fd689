//! Links the command statically where it can be, on Linux with glibc. Loading and relocating shared libraries would
//! take a third of a small kernel's whole run. The library is linked as its user chooses.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name: &str| env::var(name).unwrap_or_default();
    let is_wanted = env::var_os("CARGO_FEATURE_STATIC_COMMAND").is_some()
        && setting("TARGET") == setting("HOST")
        && setting("TARGET").ends_with("-linux-gnu")
        && !setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if !is_wanted || !has_static_libc() {
        return Ok(());
    }
    // `crt-static` can't be set for one target of a package. So the shared libraries that Rust's standard library asks
    // for are shadowed by linker scripts, which name the static ones.
    let folder = PathBuf::from(setting("OUT_DIR"));
    for name in ["c", "m", "dl", "rt", "util", "pthread", "gcc_s"] {
        fs::write(folder.join(format!("lib{name}.so")), "GROUP(-l:libc.a -l:libm.a -l:libgcc_eh.a -l:libgcc.a)")?;
    }
    for argument in [&format!("-L{}", folder.display()), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}

/// Some distributions keep it in a package of its own.
fn has_static_libc() -> bool {
    let linker = env::var_os("RUSTC_LINKER").unwrap_or("cc".into());
    ["libc.a", "libm.a", "libgcc_eh.a"].iter().all(|library| {
        let answer = Command::new(&linker).arg(format!("-print-file-name={library}")).output();
        answer.is_ok_and(|answer| Path::new(String::from_utf8_lossy(&answer.stdout).trim()).is_absolute())
    })
}
