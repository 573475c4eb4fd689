//! Optimises a module's functions bottom-up over the call graph.
//!
//! Every function that may be needed is read first. Each then gets a height: one more than the highest that it names,
//! leaving out the edges that close a cycle. All functions of one height are optimised together, on any threads, and see
//! just those below them. So the result does not depend on timing.

use lowerdeck_ir::{Body, Definition, GlobalId, Op, Result};
use lowerdeck_opt::{Callee, Callees, Progress};

use super::threads::Pool;
use super::worker::{Shared, Worker};

/// Optimising a value takes about as long as compiling so many bytes of text.
const BYTES_PER_VALUE: u64 = 64;

/// The optimised functions, by their numbers.
#[derive(Default)]
pub struct Optimized {
    functions: Vec<Option<Box<Callee>>>,
    nodes: Vec<Node>,
}

#[derive(Clone, Default)]
struct Node {
    is_reached: bool,
    /// The globals that its body or its initialiser names.
    names: Vec<GlobalId>,
    calls: u32,
    has_address_taken: bool,
}

type Prepared = (Body, Progress);

impl Callees for Optimized {
    fn get(&self, id: GlobalId) -> Option<&Callee> {
        self.functions.get(id as usize)?.as_deref()
    }
}

impl Optimized {
    pub fn new(shared: Shared, pool: &mut Pool<Worker>, roots: &[GlobalId]) -> Result<Self> {
        let count = shared.unit.module.globals.len();
        let mut this = Optimized { functions: (0..count).map(|_| None).collect(), nodes: vec![Node::default(); count] };
        let mut prepared = this.read_all(shared, pool, roots)?;
        let heights = this.heights();
        prepared.sort_by_key(|&(id, _)| std::cmp::Reverse((heights[id as usize], id)));
        while let Some(&(lowest, _)) = prepared.last() {
            let first = prepared.partition_point(|&(id, _)| heights[id as usize] > heights[lowest as usize]);
            let jobs: Vec<_> = prepared.drain(first..).rev().collect();
            let values = |body: &Body| body.function.value_count() as u64;
            let size = |(id, (body, _)): &(GlobalId, Prepared)| {
                let callees = this.nodes[*id as usize].names.iter().filter_map(|&name| this.get(name));
                BYTES_PER_VALUE * (values(body) + callees.map(|callee| values(&callee.body)).sum::<u64>())
            };
            let run = |worker: &mut Worker, (id, body): (GlobalId, Prepared)| {
                let node = &this.nodes[id as usize];
                let uses = node.calls.saturating_add(node.has_address_taken.into());
                Ok((id, Box::new(worker.optimize(shared, &this, id, body, uses)?)))
            };
            for (id, callee) in pool.map(jobs, size, run)? {
                this.functions[id as usize] = Some(callee);
            }
        }
        Ok(this)
    }

    /// Whether any function of the module called it, before inlining.
    pub fn was_called(&self, id: GlobalId) -> bool {
        self.nodes.get(id as usize).is_some_and(|node| node.calls > 0)
    }

    fn read_all(
        &mut self,
        shared: Shared,
        pool: &mut Pool<Worker>,
        roots: &[GlobalId],
    ) -> Result<Vec<(GlobalId, Prepared)>> {
        let module = shared.unit.module;
        let mut prepared = Vec::new();
        let mut wanted = roots.to_vec();
        loop {
            let mut jobs = Vec::new();
            while let Some(id) = wanted.pop() {
                if std::mem::replace(&mut self.nodes[id as usize].is_reached, true) {
                    continue;
                }
                let names: Vec<_> = match &module.globals[id as usize].definition {
                    Definition::Function(header) if header.has_body => {
                        jobs.push(id);
                        continue;
                    }
                    Definition::Function(_) => continue,
                    Definition::Alias(alias) => vec![alias.target.global],
                    Definition::Variable(variable) => variable
                        .initializer
                        .iter()
                        .flat_map(|image| &image.relocations)
                        .map(|it| it.address.global)
                        .collect(),
                };
                names.iter().for_each(|&name| self.nodes[name as usize].has_address_taken = true);
                wanted.extend(&names);
                self.nodes[id as usize].names = names;
            }
            if jobs.is_empty() {
                return Ok(prepared);
            }
            jobs.sort_unstable();
            let size = |&id: &GlobalId| module.header(id).map_or(0, |header| header.body_bytes.into());
            for (id, function) in pool.map(jobs, size, |worker, id| Ok((id, worker.prepare(shared, id)?)))? {
                self.note_names(id, &function.0);
                wanted.extend(&self.nodes[id as usize].names);
                prepared.push((id, function));
            }
        }
    }

    /// The callees come first, so that a cycle is cut at an address rather than at a call where it can be.
    fn note_names(&mut self, id: GlobalId, body: &Body) {
        let function = &body.function;
        let mut callees = Vec::new();
        let mut addresses = Vec::new();
        for value in function.instructions() {
            for (n, &arg) in function.args(value).iter().enumerate().filter(|(_, arg)| function[**arg].op == Op::GLOBAL)
            {
                let name = function[arg].global();
                if n == 0 && function[value].op == Op::CALL {
                    self.nodes[name as usize].calls += 1;
                    callees.push(name);
                } else {
                    self.nodes[name as usize].has_address_taken = true;
                    addresses.push(name);
                }
            }
        }
        callees.append(&mut addresses);
        self.nodes[id as usize].names = callees;
    }

    fn heights(&self) -> Vec<u32> {
        let mut heights = vec![0; self.nodes.len()];
        let mut is_seen = vec![false; self.nodes.len()];
        let mut stack = Vec::new();
        for root in 0..self.nodes.len() {
            if !std::mem::replace(&mut is_seen[root], true) {
                stack.push((root, self.nodes[root].names.iter()));
            }
            while let Some((node, rest)) = stack.last_mut() {
                match rest.next().map(|&next| next as usize) {
                    Some(next) if !std::mem::replace(&mut is_seen[next], true) => {
                        stack.push((next, self.nodes[next].names.iter()))
                    }
                    Some(_) => {}
                    None => {
                        // A global that is still on the stack has no height yet.
                        heights[*node] =
                            1 + self.nodes[*node].names.iter().map(|&name| heights[name as usize]).max().unwrap_or(0);
                        stack.pop();
                    }
                }
            }
        }
        heights
    }
}
