//! Finds what the module needs, and compiles its functions on as many threads as their size pays for.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use lowerdeck_ir::{Error, Result};
use lowerdeck_read::{Definition, Global, GlobalId, Linkage};
use lowerdeck_rules::Construct;

use super::constructors;
use crate::function::{Compiled, Job, Worker};
use crate::unit::Unit;

/// A thread is worth starting for about this much of the functions' text.
const BYTES_PER_THREAD: u64 = 48 << 10;
/// Expansions of the widest types recurse some hundred calls deep.
const STACK_BYTES: usize = 16 << 20;

pub struct Work {
    /// Routines first, then in the order of the module.
    pub functions: Vec<Compiled>,
    /// For each global, whether it is printed.
    pub is_needed: Vec<bool>,
    /// The aliases that are printed as such. Other exported ones are copies of their function.
    pub aliases: Vec<GlobalId>,
    pub constructors: Vec<constructors::Entry>,
}

pub fn run(unit: &Unit) -> Result<Work> {
    let globals = &unit.module.globals;
    let constructors = globals.iter().flat_map(|global| constructors::entries(unit, global)).collect();
    let mut work =
        Work { functions: Vec::new(), is_needed: vec![false; globals.len()], aliases: Vec::new(), constructors };
    let mut wanted = roots(unit);
    wanted.extend(work.constructors.iter().map(|entry| entry.function));
    let (mut jobs, mut routines, mut workers) = (Vec::new(), BTreeSet::new(), vec![Worker::default()]);
    loop {
        while let Some(id) = wanted.pop() {
            if !std::mem::replace(&mut work.is_needed[id as usize], true) {
                expand(unit, id, &mut wanted, &mut jobs, &mut work.aliases)?;
            }
        }
        if jobs.is_empty() {
            break;
        }
        jobs.sort_unstable();
        for function in compile_all(unit, &std::mem::take(&mut jobs), &mut workers)? {
            wanted.extend_from_slice(&function.uses);
            jobs.extend(
                function
                    .routines
                    .iter()
                    .filter(|&&routine| routines.insert(routine))
                    .map(|&routine| Job::Routine(routine)),
            );
            work.functions.push(function);
        }
    }
    work.functions.sort_unstable_by_key(|function| function.job);
    work.aliases.sort_unstable();
    Ok(work)
}

/// What is printed whether or not anything uses it.
fn roots(unit: &Unit) -> Vec<GlobalId> {
    let is_query = |global: &Global| unit.passes.query_functions.iter().any(|name| *name.as_bytes() == *global.name);
    let may_lose_calls = unit.passes.inline || unit.module.globals.iter().any(is_query);
    let mut roots = Vec::new();
    for (global, id) in
        unit.module.globals.iter().zip(0..).filter(|(global, _)| global.is_defined() && !global.from_library)
    {
        match (&global.definition, &*global.name) {
            (Definition::Variable(_), name) if name.starts_with(b"llvm.") || name.starts_with(b"nvvm.") => continue,
            (Definition::Variable(variable), _) if variable.section.as_deref() == Some("llvm.metadata") => continue,
            // llc exports even an internal alias of a function, and so do we where that needs no copy.
            (Definition::Alias(_), _) if global.linkage == Linkage::Internal && !is_plain_alias(unit, id) => continue,
            _ if global.linkage == Linkage::AvailableExternally => continue,
            // A function that no other module can see may lose its calls, to inlining or with code for another GPU.
            (Definition::Function(header), _)
                if may_lose_calls && !header.is_kernel && global.linkage == Linkage::Internal =>
            {
                continue;
            }
            _ => {}
        }
        roots.push(id);
    }
    roots
}

fn expand(
    unit: &Unit,
    id: GlobalId,
    wanted: &mut Vec<GlobalId>,
    jobs: &mut Vec<Job>,
    aliases: &mut Vec<GlobalId>,
) -> Result<()> {
    let global = &unit.module.globals[id as usize];
    match &global.definition {
        _ if global.linkage == Linkage::AvailableExternally => {}
        Definition::Function(header) => jobs.extend(header.has_body.then_some(Job::Function(id))),
        Definition::Variable(variable) => {
            let relocations = variable.initializer.iter().flat_map(|image| &image.relocations);
            wanted.extend(relocations.map(|relocation| unit.resolve(relocation.address.global)));
        }
        Definition::Alias(alias) => {
            let target = alias.target.global;
            if !unit.module.header(target).is_some_and(|header| header.has_body && alias.target.addend == 0) {
                let message = format!(
                    "PTX can export another name only for a function; make `{}` internal",
                    unit.display_name(id)
                );
                return Err(Error::new(global.source, message));
            }

            if is_plain_alias(unit, id) {
                aliases.push(id);
                wanted.push(target);
            } else {
                jobs.push(Job::Function(id));
            }
        }
    }
    Ok(())
}

/// Whether PTX can say that this is another name of a function.
fn is_plain_alias(unit: &Unit, id: GlobalId) -> bool {
    let Definition::Alias(alias) = &unit.module.globals[id as usize].definition else { return false };
    let is_strong =
        |id: GlobalId| matches!(unit.module.globals[id as usize].linkage, Linkage::External | Linkage::Internal);
    let is_function =
        unit.module.header(alias.target.global).is_some_and(|header| header.has_body && !header.is_kernel);
    is_function
        && alias.target.addend == 0
        && is_strong(id)
        && is_strong(alias.target.global)
        && unit.gpu.has(Construct::FunctionAlias)
}

/// The results are in the order of the jobs, and the error is that of the first job that fails.
fn compile_all(unit: &Unit, jobs: &[Job], workers: &mut Vec<Worker>) -> Result<Vec<Compiled>> {
    let size = |job: &Job| match *job {
        Job::Function(id) => unit.module.header(unit.resolve(id)).map_or(0, |header| u64::from(header.body_bytes)),
        Job::Routine(_) => 0,
    };
    let total: u64 = jobs.iter().map(size).sum();
    let beside_largest = total - jobs.iter().map(size).max().unwrap_or(0);
    let worthwhile = (1 + beside_largest / BYTES_PER_THREAD) as usize;
    let available =
        || unit.options.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
    let threads = if worthwhile > 1 { worthwhile.min(available()) } else { 1 };
    if threads == 1 {
        return jobs.iter().map(|&job| workers[0].compile(unit, job)).collect();
    }

    workers.resize_with(threads.max(workers.len()), Worker::default);
    // The largest go first, so that no thread is left with one at the end.
    let mut order: Vec<_> = (0..jobs.len()).collect();
    order.sort_by_key(|&n| std::cmp::Reverse(size(&jobs[n])));
    let next = AtomicUsize::new(0);
    let work = |worker: &mut Worker| {
        let taken = std::iter::from_fn(|| order.get(next.fetch_add(1, Ordering::Relaxed)));
        taken.map(|&n| (n, worker.compile(unit, jobs[n]))).collect::<Vec<_>>()
    };
    let mut results = std::thread::scope(|scope| {
        let (own, others) = workers[..threads].split_first_mut().expect("there is always a first worker");
        // A thread that the system refuses only leaves more for the others.
        let spawn =
            |worker| std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || work(worker)).ok();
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
