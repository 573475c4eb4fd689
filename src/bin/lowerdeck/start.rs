//! Starting on Linux with glibc, without looking into `/proc`. That would take a tenth of a small kernel's whole run.

/// Rust's own start-up code reads the process's memory map, to name a stack overflow as such.
#[unsafe(no_mangle)]
extern "C" fn main() -> libc::c_int {
    for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
        // SAFETY: no handler is installed. A closed pipe and a file past its limit are then errors, and not signals.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
    crate::run().into()
}

/// A static glibc looks up the program's folder, for `$ORIGIN` in libraries that we never load. -1 means unknown.
#[unsafe(no_mangle)]
extern "C" fn _dl_get_origin() -> isize {
    -1
}
