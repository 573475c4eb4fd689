//! Optimises a module's functions bottom-up over the call graph.
//!
//! The functions that are asked for are read first, with all that they call. Each then gets a height: one more than the
//! highest that it calls, leaving out the edges that close a cycle. All functions of one height are optimised together,
//! on any threads, and see just those below them. So the result does not depend on timing.
//!
//! A function of which only the address is taken is not read until something needs it. Most never are: Rust's panics
//! name all of its formatting code, and ignore it. If constants turn an indirect call into a direct one, the caller and
//! those above it wait for another round, in which the new callee comes first.

use std::collections::HashSet;

use lowerdeck_ir::{Definition, Function, GlobalId, Module, Op, Result};
use lowerdeck_opt::{Callee, Callees};

use super::Backend;
use super::threads::Pool;
use super::worker::{Outcome, Prepared, Shared, Worker};

/// Optimising a value takes about as long as compiling so many bytes of text.
const BYTES_PER_VALUE: u64 = 64;
/// Each round resolves one more level of indirect calls. Those that the last one resolves stay calls.
const ROUNDS: usize = 16;

/// The optimised functions, by their numbers.
pub struct Optimized {
    functions: Vec<Option<Box<Callee>>>,
    nodes: Vec<Node>,
}

#[derive(Clone, Default)]
struct Node {
    is_read: bool,
    /// In order, and each once.
    callees: Vec<GlobalId>,
    calls: u32,
    has_address_taken: bool,
    /// In this round; 0 unless it is waiting, and the search has finished with it.
    height: u32,
}

type Waiting = Vec<(GlobalId, Prepared)>;

impl Callees for Optimized {
    fn get(&self, id: GlobalId) -> Option<&Callee> {
        self.functions[id as usize].as_deref()
    }

    fn use_count(&self, id: GlobalId) -> u32 {
        let node = &self.nodes[id as usize];
        node.calls.saturating_add(node.has_address_taken.into())
    }
}

impl Optimized {
    pub fn new(module: &Module) -> Self {
        let mut nodes = vec![Node::default(); module.globals.len()];
        for global in &module.globals {
            match &global.definition {
                Definition::Function(_) => {}
                Definition::Alias(alias) => nodes[alias.target.global as usize].has_address_taken = true,
                Definition::Variable(variable) => {
                    for relocation in variable.initializer.iter().flat_map(|image| &image.relocations) {
                        nodes[relocation.address.global as usize].has_address_taken = true;
                    }
                }
            }
        }
        Optimized { functions: module.globals.iter().map(|_| None).collect(), nodes }
    }

    /// Optimises those of the globals that are functions, unless that has been done.
    pub fn add<B: Backend>(
        &mut self,
        shared: &Shared<B>,
        pool: &mut Pool<Worker<B::Buffers>>,
        mut wanted: Vec<GlobalId>,
    ) -> Result<()> {
        let mut waiting = Waiting::new();
        for round in 1..=ROUNDS {
            self.read_with_callees(shared, pool, wanted, &mut waiting)?;
            waiting = self.optimize_by_height(shared, pool, waiting, round == ROUNDS)?;
            if waiting.is_empty() {
                break;
            }
            wanted = waiting.iter().flat_map(|(id, _)| &self.nodes[*id as usize].callees).copied().collect();
        }
        Ok(())
    }

    /// Whether any function that has been read called it, before inlining.
    pub fn was_called(&self, id: GlobalId) -> bool {
        self.nodes[id as usize].calls > 0
    }

    fn read_with_callees<B: Backend>(
        &mut self,
        shared: &Shared<B>,
        pool: &mut Pool<Worker<B::Buffers>>,
        mut wanted: Vec<GlobalId>,
        waiting: &mut Waiting,
    ) -> Result<()> {
        let module = shared.passes.module;
        while !wanted.is_empty() {
            let mut jobs = std::mem::take(&mut wanted);
            jobs.retain(|&id| has_body(module, id) && !std::mem::replace(&mut self.nodes[id as usize].is_read, true));
            jobs.sort_unstable();
            let size = |&id: &GlobalId| module.header(id).map_or(0, |header| header.body_bytes.into());
            for (id, prepared) in pool.map(jobs, size, |worker, id| Ok((id, worker.prepare(shared, id)?)))? {
                self.note_addresses(&prepared.body.function);
                self.note_calls(id, &prepared.body.function);
                wanted.extend(&self.nodes[id as usize].callees);
                waiting.push((id, prepared));
            }
        }
        Ok(())
    }

    /// Gives the functions that must wait for the next round.
    fn optimize_by_height<B: Backend>(
        &mut self,
        shared: &Shared<B>,
        pool: &mut Pool<Worker<B::Buffers>>,
        mut waiting: Waiting,
        is_last_round: bool,
    ) -> Result<Waiting> {
        waiting.sort_by_key(|&(id, _)| id);
        self.find_heights(&waiting);
        waiting.sort_by_key(|&(id, _)| std::cmp::Reverse((self.height(id), id)));
        let mut deferred = Waiting::new();
        while let Some(&(lowest, _)) = waiting.last() {
            let height = self.height(lowest);
            let first = waiting.partition_point(|&(id, _)| self.height(id) > height);
            let is_settled =
                |&callee: &GlobalId| self.get(callee).is_some() || !(1..height).contains(&self.height(callee));
            let is_ready = |(id, _): &(GlobalId, Prepared)| self.nodes[*id as usize].callees.iter().all(is_settled);
            let (jobs, blocked): (Waiting, Waiting) = waiting.drain(first..).rev().partition(is_ready);
            deferred.extend(blocked);
            let run = |worker: &mut Worker<B::Buffers>, (id, prepared): (GlobalId, Prepared)| {
                let is_awaited = |callee: GlobalId| {
                    !is_last_round && self.get(callee).is_none() && self.is_new_callee(shared.passes.module, id, callee)
                };
                Ok((id, worker.optimize(shared, self, id, prepared, is_awaited)?))
            };
            for (id, outcome) in pool.map(jobs, |job| self.size(job), run)? {
                match outcome {
                    Outcome::Optimized(callee) => self.functions[id as usize] = Some(callee),
                    Outcome::AwaitsCallee(prepared) => {
                        self.note_calls(id, &prepared.body.function);
                        deferred.push((id, *prepared));
                    }
                }
            }
        }
        for (id, _) in &deferred {
            self.nodes[*id as usize].height = 0;
        }
        Ok(deferred)
    }

    fn height(&self, id: GlobalId) -> u32 {
        self.nodes[id as usize].height
    }

    fn is_new_callee(&self, module: &Module, caller: GlobalId, callee: GlobalId) -> bool {
        has_body(module, callee) && self.nodes[caller as usize].callees.binary_search(&callee).is_err()
    }

    /// What it costs to optimise a function, if all that it calls is inlined.
    fn size(&self, (id, prepared): &(GlobalId, Prepared)) -> u64 {
        let callees = self.nodes[*id as usize].callees.iter().filter_map(|&callee| self.get(callee));
        let bodies = callees.map(|callee| &callee.body).chain([&prepared.body]);
        BYTES_PER_VALUE * bodies.map(|body| body.function.value_count() as u64).sum::<u64>()
    }

    fn note_addresses(&mut self, function: &Function) {
        for value in function.instructions() {
            let operands = &function.args(value)[usize::from(function[value].op == Op::CALL)..];
            for &operand in operands.iter().filter(|&&operand| function[operand].op == Op::GLOBAL) {
                self.nodes[function[operand].global() as usize].has_address_taken = true;
            }
        }
    }

    /// Counts the calls of functions that this one was not yet known to call.
    fn note_calls(&mut self, id: GlobalId, function: &Function) {
        let known = std::mem::take(&mut self.nodes[id as usize].callees);
        let mut callees: Vec<_> = function.instructions().filter_map(|value| function.callee(value)).collect();
        for callee in callees.iter().filter(|callee| known.binary_search(callee).is_err()) {
            self.nodes[*callee as usize].calls += 1;
        }
        callees.extend(known);
        callees.sort_unstable();
        callees.dedup();
        self.nodes[id as usize].callees = callees;
    }

    /// A depth-first search of the waiting functions.
    fn find_heights(&mut self, waiting: &Waiting) {
        let mut unseen: HashSet<_> = waiting.iter().map(|&(id, _)| id).collect();
        // Each function on the path, with how many of its callees have been looked at.
        let mut path = Vec::new();
        for &(root, _) in waiting {
            if unseen.remove(&root) {
                path.push((root, 0));
            }
            while let Some((id, taken)) = path.pop() {
                let callees = &self.nodes[id as usize].callees;
                if let Some(&callee) = callees.get(taken) {
                    path.push((id, taken + 1));
                    if unseen.remove(&callee) {
                        path.push((callee, 0));
                    }
                } else {
                    // A function that is still on the path has no height yet.
                    let waited_for = callees.iter().filter(|&&callee| self.get(callee).is_none());
                    self.nodes[id as usize].height = 1 + waited_for.map(|&it| self.height(it)).max().unwrap_or(0);
                }
            }
        }
    }
}

fn has_body(module: &Module, id: GlobalId) -> bool {
    module.header(id).is_some_and(|header| header.has_body)
}
