//! Runs jobs on as many threads as their size pays for.

use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use lowerdeck_ir::Result;

/// A thread is worth starting for about this much of the functions' text.
const BYTES_PER_THREAD: u64 = 48 << 10;
/// Expansions of the widest types recurse some hundred calls deep.
const STACK_BYTES: usize = 16 << 20;

/// The buffers of each thread that has been needed so far.
pub struct Pool<W> {
    pub workers: Vec<W>,
    /// `None` stands for one thread for each core, until that has been looked up.
    most_threads: Option<NonZeroUsize>,
}

impl<W: Default + Send> Pool<W> {
    pub fn new(most_threads: Option<NonZeroUsize>) -> Self {
        Pool { workers: vec![W::default()], most_threads }
    }

    /// The results are in the order of the jobs, and the error is that of the first job that fails. `size` is in bytes of
    /// text, or a like measure.
    pub fn map<J: Send, R: Send>(
        &mut self,
        jobs: Vec<J>,
        size: impl Fn(&J) -> u64,
        run: impl Fn(&mut W, J) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let beside_largest = jobs.iter().map(&size).sum::<u64>() - jobs.iter().map(&size).max().unwrap_or(0);
        let mut threads = 1 + (beside_largest / BYTES_PER_THREAD) as usize;
        if threads > 1 {
            let cores = || std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
            threads = threads.min(self.most_threads.get_or_insert_with(cores).get());
        }
        if threads == 1 {
            return jobs.into_iter().map(|job| run(&mut self.workers[0], job)).collect();
        }

        self.workers.resize_with(threads.max(self.workers.len()), W::default);
        // The largest go first, so that no thread is left with one at the end.
        let mut queue: Vec<_> = jobs.into_iter().enumerate().collect();
        queue.sort_by_cached_key(|(_, job)| size(job));
        let queue = Mutex::new(queue);
        let work = |worker: &mut W| {
            let taken = std::iter::from_fn(|| queue.lock().unwrap_or_else(PoisonError::into_inner).pop());
            taken.map(|(n, job)| (n, run(worker, job))).collect::<Vec<_>>()
        };
        let mut results = std::thread::scope(|scope| {
            let (own, others) = self.workers[..threads].split_first_mut().expect("there is always a first worker");
            // A thread that the system refuses only leaves more for the others.
            let spawn = |worker| {
                std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || work(worker)).ok()
            };
            let helpers: Vec<_> = others.iter_mut().filter_map(spawn).collect();
            let mut results = work(own);
            for helper in helpers {
                results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            results
        });
        results.sort_unstable_by_key(|result| result.0);
        results.into_iter().map(|result| result.1).collect()
    }
}
