//! Optimises a module's functions bottom-up over the call graph.
//!
//! The functions that are asked for are read first, with all that they call (`reading`). They are then put in one order,
//! with callees before their callers (`order`). Each is optimised, on any thread, as soon as its callees are done, and
//! sees just the functions before it in that order (`round`). So the result does not depend on timing.
//!
//! A function of which only the address is taken is not read until something needs it. Most never are: Rust's panics
//! name all of its formatting code, and ignore it. If constants turn an indirect call into a direct one, the caller and
//! those above it wait for another round, in which the new callee comes first.

mod order;
mod reading;
mod round;

use std::sync::OnceLock;

use lowerdeck_ir::{Definition, Function, GlobalId, Module, Result};
use lowerdeck_opt::{Callee, Callees};

use crate::Backend;
use crate::threads::Pool;
use crate::worker::{Prepared, Shared, Worker};

/// Each round resolves one more level of indirect calls. Those that the last one resolves stay calls.
const ROUNDS: usize = 16;

/// The optimised functions, by their numbers.
pub struct Optimized {
    /// During a round, one that has failed or must wait for the next holds `None`.
    functions: Vec<OnceLock<Option<Box<Callee>>>>,
    nodes: Vec<Node>,
}

#[derive(Clone, Default)]
struct Node {
    is_read: bool,
    /// In order, and each once.
    callees: Vec<GlobalId>,
    calls: u32,
    has_address_taken: bool,
    /// Where it stands in the order, if it is in this round.
    place: Option<u32>,
}

type Waiting = Vec<(GlobalId, Prepared)>;

impl Callees for Optimized {
    fn get(&self, id: GlobalId) -> Option<&Callee> {
        self.functions[id as usize].get()?.as_deref()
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
        Optimized { functions: module.globals.iter().map(|_| OnceLock::new()).collect(), nodes }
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
            self.read_with_callees(shared, pool, &wanted, &mut waiting)?;
            waiting = self.run_round(shared, pool, waiting, round == ROUNDS)?;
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

    /// Counts the calls of functions that this one was not yet known to call. `callees` has one entry for each call.
    fn note_calls(&mut self, id: GlobalId, mut callees: Vec<GlobalId>) {
        let known = std::mem::take(&mut self.nodes[id as usize].callees);
        for callee in callees.iter().filter(|callee| known.binary_search(callee).is_err()) {
            self.nodes[*callee as usize].calls += 1;
        }
        callees.extend(known);
        callees.sort_unstable();
        callees.dedup();
        self.nodes[id as usize].callees = callees;
    }
}

fn calls_in(function: &Function) -> Vec<GlobalId> {
    function.instructions().filter_map(|value| function.callee(value)).collect()
}

fn has_body(module: &Module, id: GlobalId) -> bool {
    module.header(id).is_some_and(|header| header.has_body)
}
