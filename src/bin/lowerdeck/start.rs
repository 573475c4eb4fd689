//! Starting on Linux with glibc, without looking into `/proc`. That would take a tenth of a small kernel's whole run.

/// Rust's own start-up code reads the process's memory map, to name a stack overflow as such.
#[unsafe(no_mangle)]
extern "C" fn main() -> libc::c_int {
    // SAFETY: this is what Rust's start-up code does, so that a closed pipe is an error and not a signal.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    crate::run().into()
}

/// A static glibc looks up the program's folder, for `$ORIGIN` in libraries that we never load. -1 means unknown.
#[unsafe(no_mangle)]
extern "C" fn _dl_get_origin() -> isize {
    -1
}
