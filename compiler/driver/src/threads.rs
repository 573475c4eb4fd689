//! Runs jobs on as many threads as their size pays for.

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use lowerdeck_ir::Result;

/// A thread is worth starting for about this much of the functions' text.
const BYTES_PER_THREAD: u64 = 48 << 10;
/// A value of the IR counts as so many bytes of text.
pub(crate) const BYTES_PER_VALUE: u64 = 64;
/// Expansions of the widest types recurse some hundred calls deep.
const STACK_BYTES: usize = 16 << 20;

/// Jobs, of which one that ends may make others ready. Only one thread at a time is in any of these methods.
pub(crate) trait Queue: Send {
    type Job;
    type Outcome;

    /// Gives a job that can start now.
    fn take(&mut self) -> Option<Self::Job>;

    fn finish(&mut self, outcome: Self::Outcome);

    /// The size of the jobs that are known and not taken, in bytes of text or a like measure.
    fn backlog(&self) -> u64;

    /// A job has panicked, so no more will start. Any job that waits for another must be let go.
    fn abandon(&mut self) {}
}

/// The buffers of each thread that has been needed so far.
pub struct Pool<W> {
    pub workers: Vec<W>,
    /// `None` stands for one thread for each core, until that has been looked up.
    most_threads: Option<NonZeroUsize>,
}

/// A queue that threads share.
struct Board<'q, Q> {
    state: Mutex<State<'q, Q>>,
    has_changed: Condvar,
}

struct State<'q, Q> {
    queue: &'q mut Q,
    busy_threads: usize,
    idle_threads: usize,
    is_abandoned: bool,
}

/// Jobs that are all known at the start.
struct List<J, R> {
    /// Each with its number and its size. The last is taken first.
    jobs: Vec<(usize, u64, J)>,
    backlog: u64,
    results: Vec<(usize, R)>,
}

impl<W: Default + Send> Pool<W> {
    pub fn new(most_threads: Option<NonZeroUsize>) -> Self {
        Pool { workers: Vec::new(), most_threads }
    }

    /// The results are in the order of the jobs, and the error is that of the first job that fails.
    pub(crate) fn map<J: Send, R: Send>(
        &mut self,
        jobs: Vec<J>,
        size: impl Fn(&J) -> u64,
        run: impl Fn(&mut W, J) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let mut jobs: Vec<_> = jobs.into_iter().enumerate().map(|(n, job)| (n, size(&job), job)).collect();
        // The largest go first, so that no thread is left with one at the end.
        jobs.sort_unstable_by_key(|&(n, size, _)| (size, n));
        let mut list = List { backlog: jobs.iter().map(|job| job.1).sum(), jobs, results: Vec::new() };
        self.drain(&mut list, |worker, (n, job)| (n, run(worker, job)));
        list.results.sort_unstable_by_key(|result| result.0);
        list.results.into_iter().map(|result| result.1).collect()
    }

    /// Runs jobs until none is left. The calling thread takes part, and starts others as the backlog grows.
    pub(crate) fn drain<Q: Queue>(&mut self, queue: &mut Q, run: impl Fn(&mut W, Q::Job) -> Q::Outcome + Sync) {
        let state = State { queue, busy_threads: 0, idle_threads: 0, is_abandoned: false };
        let board = &Board { state: Mutex::new(state), has_changed: Condvar::new() };
        let run = &run;
        let mut own = self.workers.pop().unwrap_or_default();
        std::thread::scope(|scope| {
            let mut helpers = Vec::new();
            board.work(&mut own, run, |backlog| {
                while (helpers.len() as u64) < backlog / BYTES_PER_THREAD && helpers.len() + 1 < self.most_threads() {
                    let mut worker = self.workers.pop().unwrap_or_default();
                    let help = move || {
                        board.work(&mut worker, run, drop);
                        worker
                    };
                    helpers.push(std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, help));
                }
            });
            // A thread that the system has refused only left more for the others.
            for helper in helpers.into_iter().flatten() {
                self.workers.push(helper.join().unwrap_or_else(|panic| resume_unwind(panic)));
            }
        });
        self.workers.push(own);
    }

    /// The standard library's count of cores honours a container's quota.
    fn most_threads(&mut self) -> usize {
        let cores = || std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        self.most_threads.get_or_insert_with(cores).get()
    }
}

impl<'q, Q: Queue> Board<'q, Q> {
    /// `before_job` is given the backlog.
    fn work<W>(&self, worker: &mut W, run: &impl Fn(&mut W, Q::Job) -> Q::Outcome, before_job: impl FnMut(u64)) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| self.run_jobs(worker, run, before_job))) {
            let mut state = self.lock();
            state.is_abandoned = true;
            state.queue.abandon();
            self.has_changed.notify_all();
            drop(state);
            resume_unwind(panic);
        }
    }

    fn run_jobs<W>(
        &self,
        worker: &mut W,
        run: &impl Fn(&mut W, Q::Job) -> Q::Outcome,
        mut before_job: impl FnMut(u64),
    ) {
        let mut state = self.lock();
        while !state.is_abandoned {
            if let Some(job) = state.queue.take() {
                state.busy_threads += 1;
                let backlog = state.queue.backlog();
                drop(state);
                before_job(backlog);
                let outcome = run(worker, job);
                state = self.lock();
                state.queue.finish(outcome);
                state.busy_threads -= 1;
                // A notification is a system call, even when nobody waits.
                if state.idle_threads > 0 {
                    self.has_changed.notify_all();
                }
            } else if state.busy_threads == 0 {
                return;
            } else {
                state.idle_threads += 1;
                state = self.has_changed.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.idle_threads -= 1;
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, State<'q, Q>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<J: Send, R: Send> Queue for List<J, R> {
    type Job = (usize, J);
    type Outcome = (usize, R);

    fn take(&mut self) -> Option<(usize, J)> {
        let (n, size, job) = self.jobs.pop()?;
        self.backlog -= size;
        Some((n, job))
    }

    fn finish(&mut self, outcome: (usize, R)) {
        self.results.push(outcome);
    }

    fn backlog(&self) -> u64 {
        self.backlog
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    const THREADS: usize = 4;

    #[test]
    fn large_jobs_run_at_once_and_keep_their_order() {
        let all_started = Barrier::new(THREADS);
        let run = |_: &mut (), job: usize| {
            all_started.wait();
            Ok(job)
        };
        let results = Pool::new(NonZeroUsize::new(THREADS)).map((0..THREADS).collect(), |_| BYTES_PER_THREAD, run);
        assert_eq!(results.ok(), Some((0..THREADS).collect()));
    }

    #[test]
    fn small_jobs_start_no_thread() {
        let mut pool = Pool::<()>::new(NonZeroUsize::new(THREADS));
        assert!(pool.map(vec![(); 100], |()| 100, |_, ()| Ok(())).is_ok());
        assert_eq!(pool.workers.len(), 1);
    }

    #[test]
    fn a_panic_in_any_job_reaches_the_caller() {
        for faulty in 0..2 * THREADS {
            let run = |_: &mut (), job: usize| if job == faulty { panic!("planted") } else { Ok(()) };
            let jobs = (0..2 * THREADS).collect();
            assert!(
                catch_unwind(|| Pool::new(NonZeroUsize::new(THREADS)).map(jobs, |_| BYTES_PER_THREAD, run)).is_err()
            );
        }
    }
}
