//! Shares a long step between two threads. There are always two, so that the outcome is the same on every machine.

/// Rules are walked by recursion, as deep as their limits allow.
const STACK_BYTES: usize = 64 << 20;

/// Runs `work` for half 0 and half 1.
pub fn in_halves<T: Send>(work: impl Fn(usize) -> T + Sync) -> [T; 2] {
    std::thread::scope(|scope| {
        let second = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || work(1));
        let first = work(0);
        match second {
            Ok(thread) => [first, thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))],
            // The process may be at its limit of threads.
            Err(_) => [first, work(1)],
        }
    })
}
