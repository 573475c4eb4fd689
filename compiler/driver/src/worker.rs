//! One thread's buffers, and the stages that it takes a function through.

use std::sync::mpsc::{Receiver, Sender, channel};

use lowerdeck_ir::{Body, Error, Form, GlobalId, Result};
use lowerdeck_opt::{Callee, Callees, Context, Optimizer, Progress};
use lowerdeck_read::{BodyReader, Program};
use lowerdeck_runtime::{Job, build_routine};

use crate::Backend;

/// After a function with more values, the reader's memory is freed for the later stages to use.
const LONG_FUNCTION: usize = 1 << 12;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Prepare,
    /// With the number of times that the function has had to wait for a new callee.
    Optimize(u32),
    Compile,
}

#[derive(Default)]
pub struct Worker<Buffers> {
    reader: BodyReader,
    body: Body,
    pub optimizer: Optimizer,
    buffers: Buffers,
    returns: Returns,
    /// What `--print-after` asked for.
    pub printed: Vec<(Job, Stage, String)>,
}

/// Brings the bodies that a worker has allocated back to it, to be freed. Small blocks that another thread freed would
/// enter that thread's cache in the allocator, and the two would then contend for one lock.
struct Returns(Sender<Body>, Receiver<Body>);

impl Default for Returns {
    fn default() -> Self {
        let (sender, receiver) = channel();
        Returns(sender, receiver)
    }
}

/// What all threads share.
pub struct Shared<'a, 's, B> {
    pub program: &'a Program<'s>,
    pub passes: &'a Context<'a, 's>,
    pub backend: &'a B,
}

/// A function that waits for its callees.
pub struct Prepared {
    pub body: Body,
    progress: Progress,
    waits: u32,
    owner: Sender<Body>,
}

pub enum Outcome {
    Optimized(Box<Callee>),
    /// An indirect call has become a direct one, of a function that is not ready.
    AwaitsCallee(Box<Prepared>),
}

impl<Buffers> Worker<Buffers> {
    pub fn prepare(&mut self, shared: &Shared<impl Backend<Buffers = Buffers>>, id: GlobalId) -> Result<Prepared> {
        self.watch(shared, Job::Function(id), Stage::Prepare, |this| {
            let progress = this.read(shared, id)?;
            Ok(this.put_aside(progress, 0))
        })
    }

    pub fn optimize(
        &mut self,
        shared: &Shared<impl Backend<Buffers = Buffers>>,
        callees: &dyn Callees,
        id: GlobalId,
        Prepared { mut body, mut progress, waits, owner }: Prepared,
        is_awaited: impl Fn(GlobalId) -> bool,
    ) -> Result<Outcome> {
        self.watch(shared, Job::Function(id), Stage::Optimize(waits), |this| {
            this.optimizer.analyses.invalidate();
            this.body.take_from(&mut body);
            _ = owner.send(body);
            this.returns.1.try_iter().for_each(drop);
            this.optimizer.optimize(shared.passes, callees, id, &mut this.body, &mut progress)?;
            let function = &this.body.function;
            if function.instructions().filter_map(|value| function.callee(value)).any(is_awaited) {
                return Ok(Outcome::AwaitsCallee(Box::new(this.put_aside(progress, waits + 1))));
            }
            let callee = this.optimizer.summarize(shared.passes, callees, id, &mut this.body, progress);
            Ok(Outcome::Optimized(Box::new(callee)))
        })
    }

    /// Takes a function through all the stages that it has not been through.
    pub fn compile<B: Backend<Buffers = Buffers>>(
        &mut self,
        shared: &Shared<B>,
        callees: &dyn Callees,
        job: Job,
    ) -> Result<B::Compiled> {
        self.watch(shared, job, Stage::Compile, |this| {
            this.optimizer.analyses.invalidate();
            let read_in_place = match job {
                Job::Routine(op) => {
                    build_routine(shared.backend.tables(), op, &mut this.body);
                    Vec::new()
                }
                Job::Function(id) => this.lower(shared, callees, shared.program.resolve(id))?.read_in_place,
            };
            let cfg = this.optimizer.analyses.cfg(&this.body.function);
            shared.backend.compile(&mut this.buffers, job, &mut this.body, cfg, &read_in_place)
        })
    }

    fn put_aside(&mut self, progress: Progress, waits: u32) -> Prepared {
        Prepared { body: self.optimizer.keep(&mut self.body), progress, waits, owner: self.returns.0.clone() }
    }

    fn read(&mut self, shared: &Shared<impl Backend<Buffers = Buffers>>, id: GlobalId) -> Result<Progress> {
        if !shared.backend.build_added(id, &mut self.body) {
            shared.program.read_body(id, &mut self.reader, &mut self.body)?;
        }
        if self.body.function.value_count() > LONG_FUNCTION {
            self.reader = BodyReader::default();
        }
        self.optimizer.prepare(shared.passes, id, &mut self.body)
    }

    fn lower(
        &mut self,
        shared: &Shared<impl Backend<Buffers = Buffers>>,
        callees: &dyn Callees,
        id: GlobalId,
    ) -> Result<Progress> {
        let Shared { passes, program: module, backend } = shared;
        let mut progress = if let Some(optimized) = callees.get(id) {
            self.body.copy_from(&optimized.body);
            optimized.progress.clone()
        } else {
            let mut progress = self.read(shared, id)?;
            self.optimizer.optimize(passes, callees, id, &mut self.body, &mut progress)?;
            progress
        };
        self.optimizer.suit_to_target(passes, callees, id, &mut self.body, &mut progress)?;
        let least_table_cases = backend.least_table_cases();
        lowerdeck_ir::lower(
            &mut self.body.function,
            &mut self.optimizer.analyses,
            &module.types,
            passes.operations,
            least_table_cases,
        )?;
        backend.order_blocks(&mut self.body.function, &mut self.optimizer.analyses);
        self.optimizer.observe(passes, id, &self.body, "finish", Form::Lowered)?;
        Ok(progress)
    }

    /// Keeps what a stage prints, whether or not it fails.
    fn watch<R>(
        &mut self,
        shared: &Shared<impl Backend<Buffers = Buffers>>,
        job: Job,
        stage: Stage,
        run: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        let outcome = run(self);
        if !self.optimizer.printed.is_empty() {
            self.printed.push((job, stage, std::mem::take(&mut self.optimizer.printed)));
        }
        outcome.map_err(|error| match job {
            // Bitcode has no lines, so the function's name is all that can lead to the place.
            Job::Function(id)
                if shared.program.has_bitcode() && !error.message.contains(&shared.program.display_name(id)) =>
            {
                Error::new(error.source, format!("{} (in `{}`)", error.message, shared.program.display_name(id)))
            }
            _ => error,
        })
    }
}
