//! Tests each rule of a rule set for PTX: ptxas assembles its template, and the simulator runs kernels that fire it.

mod blame;
mod cases;
mod kernels;
mod running;
mod targets;
pub mod templates;

use std::sync::Mutex;

use lowerdeck_rule_compiler::RuleSet;
use lowerdeck_rule_compiler::bytecode::Bytecode;

pub use running::{Compiled, Compiler, Fault, Runs, Setup, run};
pub use targets::{Gpu, Targets};

/// Hears how many steps are done, of how many, and of the rule that the last one was for.
pub type Progress<'p> = &'p (dyn Fn(usize, usize, Option<u32>) + Sync);

/// A rule set, with each way in which it holds types.
pub struct Subject<'s> {
    pub set: &'s RuleSet,
    layouts: Vec<Bytecode<'s>>,
    narrow_spaces: Vec<u32>,
}

impl<'s> Subject<'s> {
    pub fn new(set: &'s RuleSet) -> Self {
        Subject {
            set,
            layouts: set.bytecode().each_layout(),
            narrow_spaces: cases::narrow_spaces(set, &set.bytecode()),
        }
    }

    /// For all that is the same on every target.
    fn code(&self) -> &Bytecode<'s> {
        &self.layouts[0]
    }
}

/// The results are in the order of the items.
fn on_every_processor<T: Sync, U: Send>(items: &[T], each: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let pending = Mutex::new(items.iter().enumerate());
    let next = || pending.lock().expect("taking an item can't panic").next();
    let work = || std::iter::from_fn(next).map(|(n, item)| (n, each(item))).collect::<Vec<_>>();
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let count = std::thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
        let join =
            |worker: std::thread::ScopedJoinHandle<_>| worker.join().unwrap_or_else(|it| std::panic::resume_unwind(it));
        workers.into_iter().flat_map(join).collect()
    });
    results.sort_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}
