//! Optimises each waiting function once its callees are done.
//!
//! A function may turn out to call one that is earlier in the order and not yet done. Its thread then waits. That can't
//! deadlock: the earliest function that is not done waits for none, and a thread always takes the earliest ready one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use lowerdeck_ir::{Error, GlobalId, Result};
use lowerdeck_opt::{Callee, Callees};

use super::{Optimized, Waiting, calls_in, has_body, order};
use crate::Backend;
use crate::threads::{Pool, Queue};
use crate::worker::{Outcome, Prepared, Shared, Worker};

/// What the function at one place of the order sees of the others.
struct View<'g> {
    graph: &'g Optimized,
    place: u32,
}

struct Round<'g> {
    graph: &'g Optimized,
    /// By place.
    tasks: Vec<Task>,
    ready: BinaryHeap<Reverse<u32>>,
    backlog: u64,
    failures: Vec<(u32, Error)>,
}

struct Task {
    id: GlobalId,
    /// It is here until its job starts, and again afterwards if it must wait for the next round.
    prepared: Option<Prepared>,
    size: u64,
    unfinished_callees: usize,
    callers: Vec<u32>,
}

impl Optimized {
    /// Gives the functions that must wait for the next round.
    pub(super) fn run_round<B: Backend>(
        &mut self,
        shared: &Shared<B>,
        pool: &mut Pool<Worker<B::Buffers>>,
        mut waiting: Waiting,
        is_last_round: bool,
    ) -> Result<Waiting> {
        let sizes = order::arrange(&mut self.nodes, &mut waiting);
        let mut round = Round::new(self, waiting, &sizes);
        pool.drain(&mut round, |worker, (place, id, prepared)| {
            let view = View { graph: self, place };
            (place, view.optimize(shared, worker, id, prepared, is_last_round))
        });
        let Round { tasks, failures, .. } = round;
        if let Some((_, error)) = failures.into_iter().min_by_key(|failure| failure.0) {
            return Err(error);
        }
        let mut deferred = Waiting::new();
        for Task { id, prepared, .. } in tasks {
            self.nodes[id as usize].place = None;
            if let Some(prepared) = prepared {
                self.functions[id as usize].take();
                self.note_calls(id, calls_in(&prepared.body.function));
                deferred.push((id, prepared));
            }
        }
        Ok(deferred)
    }

    /// The callees of a function that come before it in this round, each with its place.
    fn earlier_callees(&self, id: GlobalId) -> impl Iterator<Item = (GlobalId, u32)> {
        let node = &self.nodes[id as usize];
        let placed = node.callees.iter().filter_map(|&callee| Some((callee, self.nodes[callee as usize].place?)));
        placed.filter(|&(_, place)| Some(place) < node.place)
    }
}

impl View<'_> {
    fn optimize<B: Backend>(
        &self,
        shared: &Shared<B>,
        worker: &mut Worker<B::Buffers>,
        id: GlobalId,
        prepared: Prepared,
        is_last_round: bool,
    ) -> Result<Outcome> {
        if self.graph.earlier_callees(id).any(|(callee, _)| self.get(callee).is_none()) {
            return Ok(Outcome::AwaitsCallee(Box::new(prepared)));
        }
        let known = &self.graph.nodes[id as usize].callees;
        let is_new = |callee: GlobalId| has_body(shared.passes.module, callee) && known.binary_search(&callee).is_err();
        let is_awaited = |callee: GlobalId| !is_last_round && self.get(callee).is_none() && is_new(callee);
        worker.optimize(shared, self, id, prepared, is_awaited)
    }
}

impl Callees for View<'_> {
    fn get(&self, id: GlobalId) -> Option<&Callee> {
        match self.graph.nodes[id as usize].place {
            None => self.graph.get(id),
            Some(place) if place < self.place => self.graph.functions[id as usize].wait().as_deref(),
            Some(_) => None,
        }
    }

    fn use_count(&self, id: GlobalId) -> u32 {
        self.graph.use_count(id)
    }
}

impl<'g> Round<'g> {
    fn new(graph: &'g Optimized, waiting: Waiting, sizes: &[u64]) -> Self {
        let mut tasks = Vec::<Task>::with_capacity(waiting.len());
        let mut ready = BinaryHeap::new();
        for (((id, prepared), &size), place) in waiting.into_iter().zip(sizes).zip(0..) {
            let mut unfinished_callees = 0;
            for (_, callee) in graph.earlier_callees(id) {
                tasks[callee as usize].callers.push(place);
                unfinished_callees += 1;
            }
            if unfinished_callees == 0 {
                ready.push(Reverse(place));
            }
            tasks.push(Task { id, prepared: Some(prepared), size, unfinished_callees, callers: Vec::new() });
        }
        Round { graph, tasks, ready, backlog: sizes.iter().sum(), failures: Vec::new() }
    }
}

impl Queue for Round<'_> {
    type Job = (u32, GlobalId, Prepared);
    type Outcome = (u32, Result<Outcome>);

    fn take(&mut self) -> Option<Self::Job> {
        let Reverse(place) = self.ready.pop()?;
        let task = &mut self.tasks[place as usize];
        self.backlog -= task.size;
        Some((place, task.id, task.prepared.take().expect("a function is ready only once")))
    }

    fn finish(&mut self, (place, outcome): Self::Outcome) {
        let task = &mut self.tasks[place as usize];
        let mut optimized = None;
        match outcome {
            Ok(Outcome::Optimized(callee)) => optimized = Some(callee),
            Ok(Outcome::AwaitsCallee(prepared)) => task.prepared = Some(*prepared),
            Err(error) => self.failures.push((place, error)),
        }
        self.graph.functions[task.id as usize].get_or_init(|| optimized);
        for n in 0..task.callers.len() {
            let caller = self.tasks[place as usize].callers[n];
            let unfinished = &mut self.tasks[caller as usize].unfinished_callees;
            *unfinished -= 1;
            if *unfinished == 0 {
                self.ready.push(Reverse(caller));
            }
        }
    }

    fn backlog(&self) -> u64 {
        self.backlog
    }

    fn abandon(&mut self) {
        for task in &self.tasks {
            self.graph.functions[task.id as usize].get_or_init(|| None);
        }
    }
}
