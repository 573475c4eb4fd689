//! Reads and prepares functions, and finds the call graph on the way.

use std::collections::BinaryHeap;

use lowerdeck_ir::{Error, Function, GlobalId, Module, Op, Result};

use super::{Optimized, Waiting, calls_in};
use crate::Backend;
use crate::threads::{Pool, Queue};
use crate::worker::{Prepared, Shared, Worker};

struct Reading<'r, 's> {
    module: &'r Module<'s>,
    graph: &'r mut Optimized,
    /// With the bytes of each, so that the largest is taken first.
    unread: BinaryHeap<(u32, GlobalId)>,
    backlog: u64,
    waiting: &'r mut Waiting,
    failures: Vec<(GlobalId, Error)>,
}

struct Read {
    prepared: Prepared,
    calls: Vec<GlobalId>,
    addresses: Vec<GlobalId>,
}

impl Optimized {
    /// Adds to `waiting`, in no fixed order. The error is that of the first function in the module that has one.
    pub(super) fn read_with_callees<B: Backend>(
        &mut self,
        shared: &Shared<B>,
        pool: &mut Pool<Worker<B::Buffers>>,
        wanted: &[GlobalId],
        waiting: &mut Waiting,
    ) -> Result<()> {
        let module = shared.passes.module;
        let mut reading =
            Reading { module, graph: self, unread: BinaryHeap::new(), backlog: 0, waiting, failures: Vec::new() };
        reading.want(wanted);
        pool.drain(&mut reading, |worker, id| (id, worker.prepare(shared, id).map(Read::new)));
        reading.failures.into_iter().min_by_key(|failure| failure.0).map_or(Ok(()), |(_, error)| Err(error))
    }
}

impl Read {
    fn new(prepared: Prepared) -> Self {
        let function = &prepared.body.function;
        Read { calls: calls_in(function), addresses: addresses_in(function), prepared }
    }
}

/// The globals that a function names, other than to call them.
fn addresses_in(function: &Function) -> Vec<GlobalId> {
    let mut addresses = Vec::new();
    for value in function.instructions() {
        for &operand in &function.args(value)[usize::from(function[value].op == Op::CALL)..] {
            if function[operand].op == Op::GLOBAL {
                addresses.push(function[operand].global());
            }
        }
    }
    addresses
}

impl Reading<'_, '_> {
    fn want(&mut self, ids: &[GlobalId]) {
        for &id in ids {
            if let Some(header) = self.module.header(id).filter(|header| header.has_body)
                && !std::mem::replace(&mut self.graph.nodes[id as usize].is_read, true)
            {
                self.unread.push((header.body_bytes, id));
                self.backlog += u64::from(header.body_bytes);
            }
        }
    }
}

impl Queue for Reading<'_, '_> {
    type Job = GlobalId;
    type Outcome = (GlobalId, Result<Read>);

    fn take(&mut self) -> Option<GlobalId> {
        let (bytes, id) = self.unread.pop()?;
        self.backlog -= u64::from(bytes);
        Some(id)
    }

    fn finish(&mut self, (id, outcome): Self::Outcome) {
        let Read { prepared, calls, addresses } = match outcome {
            Ok(read) => read,
            Err(error) => return self.failures.push((id, error)),
        };
        for global in addresses {
            self.graph.nodes[global as usize].has_address_taken = true;
        }
        self.want(&calls);
        self.graph.note_calls(id, calls);
        self.waiting.push((id, prepared));
    }

    fn backlog(&self) -> u64 {
        self.backlog
    }
}
