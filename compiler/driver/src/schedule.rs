//! Finds what the module needs, and has its functions compiled.

use std::collections::BTreeSet;

use lowerdeck_ir::{Definition, Error, Global, GlobalId, Linkage, Module, Result};
use lowerdeck_opt::Callees;

use super::call_graph::Optimized;
use super::threads::{BYTES_PER_VALUE, Pool};
use super::worker::{Shared, Worker};
use super::{Backend, Job};

/// What a module's text is made of.
pub struct Contents<Compiled> {
    /// Routines first, then in the order of the module.
    pub functions: Vec<(Job, Compiled)>,
    /// For each global, whether it is printed.
    pub is_needed: Vec<bool>,
    /// The aliases that are printed as such. Other exported ones are copies of their function.
    pub aliases: Vec<GlobalId>,
}

pub fn run<B: Backend>(shared: &Shared<B>, pool: &mut Pool<Worker<B::Buffers>>) -> Result<Contents<B::Compiled>> {
    let module = shared.passes.module;
    let globals = &module.globals;
    let mut contents = Contents { functions: Vec::new(), is_needed: vec![false; globals.len()], aliases: Vec::new() };
    let uses_callees = shared.passes.uses_callees();
    let pinned = listed_as_used(module);
    let mut wanted = roots(shared, uses_callees);
    let mut optimized = Optimized::new(module);
    if uses_callees {
        optimized.add(shared, pool, [&wanted[..], &pinned].concat())?;
    }
    // Another module that calls a `linkonce_odr` function has its own copy.
    let is_spare = |id: GlobalId| {
        globals[id as usize].linkage == Linkage::LinkOnceOdr
            && module.header(id).is_some_and(|header| !header.is_kernel)
    };
    wanted.retain(|&id| !(is_spare(id) && optimized.was_called(id)));
    wanted.extend(pinned);
    let mut jobs = Vec::new();
    let mut routines = BTreeSet::new();
    loop {
        while let Some(id) = wanted.pop() {
            if !std::mem::replace(&mut contents.is_needed[id as usize], true) {
                expand(shared, id, &mut wanted, &mut jobs, &mut contents.aliases)?;
            }
        }
        if jobs.is_empty() {
            break;
        }
        jobs.sort_unstable();
        if uses_callees {
            let function = |job: &Job| if let Job::Function(id) = *job { Some(module.resolve(id)) } else { None };
            optimized.add(shared, pool, jobs.iter().filter_map(function).collect())?;
        }
        let size = |&job: &Job| size_of_job(module, &optimized, job);
        let compile = |worker: &mut Worker<B::Buffers>, job| Ok((job, worker.compile(shared, &optimized, job)?));
        for (job, function) in pool.map(std::mem::take(&mut jobs), size, compile)? {
            let (globals, called) = B::uses(&function);
            wanted.extend_from_slice(globals);
            jobs.extend(
                called.iter().filter(|&&routine| routines.insert(routine)).map(|&routine| Job::Routine(routine)),
            );
            contents.functions.push((job, function));
        }
    }
    contents.functions.sort_unstable_by_key(|&(job, _)| job);
    contents.aliases.sort_unstable();
    Ok(contents)
}

/// In bytes of text. A function that has been optimised may be far larger than it was in the input.
fn size_of_job(module: &Module, optimized: &Optimized, job: Job) -> u64 {
    let Job::Function(id) = job else { return 0 };
    let id = module.resolve(id);
    match optimized.get(id) {
        Some(callee) => BYTES_PER_VALUE * callee.body.function.value_count() as u64,
        None => module.header(id).map_or(0, |header| header.body_bytes.into()),
    }
}

/// What is printed whether or not anything uses it.
fn roots(shared: &Shared<impl Backend>, inlines: bool) -> Vec<GlobalId> {
    let module = shared.passes.module;
    let is_query = |global: &Global| shared.passes.query_functions.iter().any(|name| *name.as_bytes() == *global.name);
    let may_lose_calls = inlines || module.globals.iter().any(is_query);
    let mut roots = Vec::new();
    for (global, id) in module.globals.iter().zip(0..).filter(|(global, _)| global.is_defined() && !global.from_library)
    {
        match (&global.definition, &*global.name) {
            (Definition::Variable(_), name) if name.starts_with(b"llvm.") || name.starts_with(b"nvvm.") => continue,
            (Definition::Variable(variable), _) if variable.section.as_deref() == Some("llvm.metadata") => continue,
            // No GPU can hold these, which matters only if code needs them. Host code leaves thread-locals behind.
            (Definition::Variable(variable), _) if variable.is_thread_local => continue,
            _ if global.linkage != Linkage::External && shared.passes.late_table(id).is_some() => continue,
            (Definition::Variable(_), _)
                if shared.passes.level >= 2 && global.linkage == Linkage::Internal && global.annotations.is_empty() =>
            {
                continue;
            }
            // llc exports even an internal alias of a function, and so do we where that needs no copy.
            (Definition::Alias(_), _) if global.linkage == Linkage::Internal && !shared.backend.is_plain_alias(id) => {
                continue;
            }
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

/// What `llvm.used` and `llvm.compiler.used` keep, for the host or for assembly text to name.
pub(crate) fn listed_as_used(module: &Module) -> Vec<GlobalId> {
    let globals = &module.globals;
    let lists = globals.iter().filter_map(|global| match (&global.definition, &*global.name) {
        (Definition::Variable(list), b"llvm.used" | b"llvm.compiler.used") if !global.from_library => {
            list.initializer.as_ref()
        }
        _ => None,
    });
    let listed = lists.flat_map(|list| &list.relocations).map(|entry| module.resolve(entry.address.global));
    let is_printed = |global: &Global| match &global.definition {
        Definition::Variable(variable) if variable.section.as_deref() == Some("llvm.metadata") => false,
        _ => global.is_defined() && !global.from_library,
    };
    listed.filter(|&id| is_printed(&globals[id as usize])).collect()
}

fn expand(
    shared: &Shared<impl Backend>,
    id: GlobalId,
    wanted: &mut Vec<GlobalId>,
    jobs: &mut Vec<Job>,
    aliases: &mut Vec<GlobalId>,
) -> Result<()> {
    let module = shared.passes.module;
    let global = &module.globals[id as usize];
    match &global.definition {
        _ if global.linkage == Linkage::AvailableExternally => {}
        Definition::Function(header) => {
            if header.has_body {
                jobs.push(Job::Function(id));
            }
        }
        Definition::Variable(variable) => {
            let relocations = variable.initializer.iter().flat_map(|image| &image.relocations);
            wanted.extend(relocations.map(|relocation| module.resolve(relocation.address.global)));
        }
        Definition::Alias(alias) => {
            let target = alias.target.global;
            if !module.header(target).is_some_and(|header| header.has_body && alias.target.addend == 0) {
                let message = format!(
                    "only a function can be exported under another name; make `{}` internal",
                    module.display_name(id)
                );
                return Err(Error::new(global.source, message));
            }

            if shared.backend.is_plain_alias(id) {
                aliases.push(id);
                wanted.push(target);
            } else {
                jobs.push(Job::Function(id));
            }
        }
    }
    Ok(())
}
