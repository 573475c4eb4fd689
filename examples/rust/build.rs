//! Builds the crate in `kernel` for the GPU, and tells the program where its PTX is.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    let target = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let mut cargo = Command::new(env::var_os("CARGO").unwrap());
    cargo.current_dir("kernel").args(["build", "--release", "--target-dir"]).arg(&target);
    // The host's flags would take the place of those in the kernel's own settings.
    cargo.env_remove("CARGO_ENCODED_RUSTFLAGS").env("RUSTC_BOOTSTRAP", "1");
    assert!(cargo.status().unwrap().success(), "the kernel did not build");

    let ptx = target.join("nvptx64-nvidia-cuda/release/kernel.ptx");
    println!("cargo::rustc-env=KERNEL_PTX={}", ptx.display());
    for input in ["src", "Cargo.toml", ".cargo"] {
        println!("cargo::rerun-if-changed=kernel/{input}");
    }
}
