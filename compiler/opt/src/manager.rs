//! Runs the table of passes on a function, and lets the user watch.

use std::fmt::Write;
use std::time::{Duration, Instant};

use lowerdeck_ir::{Analyses, Body, Error, Form, GlobalId, Listing, OpSet, Result, verify};

use crate::analysis::effects::Oracle;
use crate::table::{ByPass, CLEAN_UP, Id, LOWER, Needs, OPTIMIZE, PREPARE, Step, When};
use crate::work::{Buffers, Work};
use crate::{Callee, Callees, Context, NoCallees, PASSES, Pass};

/// A function is renumbered once it has so many values for each instruction, since side tables are as long as that.
const VALUES_PER_INSTRUCTION: usize = 3;
/// Below this many values, renumbering saves less than it costs.
const FEWEST_COMPACTED: usize = 256;
/// A function with fewer values for each instruction, constants included, is kept as it is.
const DENSE_VALUES_PER_INSTRUCTION: usize = 2;
/// Below this many values, growing new buffers for the next function costs more than a copy.
const FEWEST_MOVED: usize = 512;

/// One thread's buffers, and what it has seen.
#[derive(Default)]
pub struct Optimizer {
    /// Of the function that was last worked on.
    pub analyses: Analyses,
    buffers: Buffers,
    /// What `--print-after` asked for, since this was last emptied.
    pub printed: String,
    /// For each of [`PASSES`].
    pub times: ByPass<PassTime>,
}

#[derive(Clone, Copy, Default)]
pub struct PassTime {
    pub runs: u64,
    pub changes: u64,
    pub elapsed: Duration,
}

/// What the passes have learnt of one function. It goes with the body from stage to stage.
#[derive(Clone, Default)]
pub struct Progress {
    /// The parameters, by number and in order, that are read in the parameters' own space.
    pub read_in_place: Vec<usize>,
    /// Whether it asked a question that the compiler answers.
    pub(crate) asks_compiler: bool,
    /// Whether another optimiser has seen all of it. Its calls, loops and branches then keep the shape that it chose.
    pub(crate) was_optimized: bool,
    /// Whether the first stage is over.
    pub(crate) is_prepared: bool,
    /// The longest chain of calls that has been inlined into it.
    pub(crate) inlined_depth: u32,
    /// By a call site's history, from 1: a callee with indirect calls, and the history of the call that it replaced.
    pub(crate) inline_history: Vec<(GlobalId, u32)>,
    /// The pass in hand sets this if its change is not a major one.
    pub(crate) change: Change,
    /// Whether there has been a minor change since `simplify` last ran.
    pub(crate) awaits_clean_up: bool,
    /// How often a few jumps of a large function have been threaded.
    pub(crate) sparse_threadings: u32,
    /// How many times a pass has changed it.
    version: u32,
    /// The version that each pass last left. A pass would find nothing new in that.
    seen: ByPass<Option<u32>>,
    was_printed: ByPass<bool>,
    /// `None` once a pass has changed it.
    ops: Option<OpSet>,
}

/// How much a change gives the other passes to do.
#[derive(Clone, Copy, Default)]
pub(crate) enum Change {
    /// All run again, the pass itself too.
    Unfinished,
    /// All the others run again.
    #[default]
    Major,
    /// None runs again for it, but one clean-up is sure to follow.
    Minor,
    Cosmetic,
}

struct Manager<'m, 'w, 's> {
    work: Work<'w, 's>,
    printed: &'m mut String,
    times: &'m mut ByPass<PassTime>,
}

impl Optimizer {
    /// The first stage, for a body that has just been read.
    pub fn prepare(&mut self, context: &Context, id: GlobalId, body: &mut Body) -> Result<Progress> {
        let mut progress = Progress::default();
        self.analyses.invalidate();
        self.observe(context, id, body, "read", Form::Read)?;
        self.manager(context, &NoCallees, id, body, &mut progress).run_steps(PREPARE)?;
        progress.is_prepared = true;
        // `sroa` has left the allocas that are only copied.
        progress.seen.0[Id::Sroa as usize] = None;
        Ok(progress)
    }

    /// The second stage. If this thread has worked on another function since the first, invalidate the analyses.
    pub fn optimize(
        &mut self,
        context: &Context,
        callees: &dyn Callees,
        id: GlobalId,
        body: &mut Body,
        progress: &mut Progress,
    ) -> Result<()> {
        // What was decided without knowing the callees may come out otherwise now.
        if body
            .function
            .instructions()
            .filter_map(|value| body.function.callee(value))
            .any(|id| callees.get(id).is_some())
        {
            progress.version += 1;
        }
        self.buffers.aliases.invalidate();
        let mut manager = self.manager(context, callees, id, body, progress);
        let chosen = context.inspection.passes.unwrap_or_default();
        for pass in chosen.iter().filter(|pass| !is_lowering(pass)) {
            manager.run_pass(pass)?;
        }
        manager.run_steps(OPTIMIZE)?;
        if manager.work.progress.awaits_clean_up {
            manager.work.progress.version += 1;
            manager.run_steps(&[CLEAN_UP])?;
        }
        Ok(())
    }

    /// The third stage. It leaves the function ready for [`lowerdeck_ir::lower`].
    pub fn suit_to_target(
        &mut self,
        context: &Context,
        callees: &dyn Callees,
        id: GlobalId,
        body: &mut Body,
        progress: &mut Progress,
    ) -> Result<()> {
        self.manager(context, callees, id, body, progress).run_steps(LOWER)
    }

    /// Keeps the function that was last optimised for its callers.
    pub fn summarize(
        &mut self,
        context: &Context,
        callees: &dyn Callees,
        id: GlobalId,
        body: &mut Body,
        mut progress: Progress,
    ) -> Callee {
        let summary = crate::callee::summarize(&mut self.manager(context, callees, id, body, &mut progress).work);
        Callee { body: self.keep(body), progress, summary }
    }

    /// Gives the body in a form that wastes little memory. What is left in `body` is only buffers.
    pub fn keep(&mut self, body: &mut Body) -> Body {
        let function = &body.function;
        let is_dense = function.value_count() < DENSE_VALUES_PER_INSTRUCTION * function.instruction_count();
        if is_dense && function.value_count() > FEWEST_MOVED {
            return std::mem::take(body);
        }
        self.buffers.importer.compacted(body)
    }

    /// Prints and verifies a function after a step that is no pass, as far as the user asked.
    pub fn observe(&mut self, context: &Context, id: GlobalId, body: &Body, step: &str, form: Form) -> Result<()> {
        if context.inspection.print_after.contains(&step) {
            print(context, id, body, step, &mut self.printed);
        }
        check(context, id, body, &self.analyses, step, form)
    }

    fn manager<'w, 's>(
        &'w mut self,
        context: &'w Context<'w, 's>,
        callees: &'w dyn Callees,
        id: GlobalId,
        body: &'w mut Body,
        progress: &'w mut Progress,
    ) -> Manager<'w, 'w, 's> {
        let work = Work {
            context,
            oracle: Oracle { context, callees },
            id,
            header: context.header(id),
            level: if context.attributes(id).no_optimize { 0 } else { context.level },
            body,
            analyses: &mut self.analyses,
            progress,
            buffers: &mut self.buffers,
        };
        Manager { work, printed: &mut self.printed, times: &mut self.times }
    }
}

fn is_lowering(pass: &Pass) -> bool {
    LOWER.iter().any(|step| matches!(step, Step::Run(id, _) if *id == pass.id))
}

impl Manager<'_, '_, '_> {
    fn run_steps(&mut self, steps: &[Step]) -> Result<()> {
        for &step in steps {
            match step {
                Step::Run(id, when) if self.is_wanted(&PASSES[id as usize], when) => {
                    self.run_pass(&PASSES[id as usize])?
                }
                // A pass that the user chose is printed where it runs.
                Step::Run(id, _) if self.is_chosen(id) => {}
                Step::Run(id, _) => self.print_after(&PASSES[id as usize], false),
                Step::Repeat(most, steps) => self.repeat(most, steps)?,
            }
        }
        Ok(())
    }

    fn repeat(&mut self, most: u32, steps: &[Step]) -> Result<()> {
        for _ in 0..most {
            let before = self.work.progress.version;
            self.run_steps(steps)?;
            if self.work.progress.version == before {
                break;
            }
        }
        Ok(())
    }

    fn is_wanted(&mut self, pass: &Pass, when: When) -> bool {
        let least_level = match when {
            When::Required => return true,
            When::IfTwoLatches => return self.work.body.function.block_count() > 1 && self.has_two_latches(),
            When::FromIfBranches(_) if self.work.body.function.block_count() == 1 => return false,
            When::FromOrIfAsked(_) if self.work.progress.asks_compiler => return true,
            When::From(level) | When::FromOrIfAsked(level) | When::FromIfBranches(level) => level,
        };
        match self.work.context.inspection.passes {
            Some(_) => is_lowering(pass) && self.is_chosen(pass.id),
            None => self.work.level >= least_level,
        }
    }

    fn has_two_latches(&mut self) -> bool {
        let cfg = self.work.analyses.cfg(&self.work.body.function);
        let latches = |header| cfg.predecessors(header).iter().filter(move |&&from| cfg.goes_back(from, header));
        cfg.order.iter().any(|&block| latches(block).count() > 1)
    }

    fn is_chosen(&self, id: Id) -> bool {
        self.work.context.inspection.passes.is_some_and(|chosen| chosen.iter().any(|pass| pass.id == id))
    }

    fn has_work(&mut self, pass: &Pass) -> bool {
        let Work { body, progress, analyses, .. } = &mut self.work;
        let function = &body.function;
        if progress.seen.0[pass.id as usize] == Some(progress.version) {
            return false;
        }
        match pass.needs {
            Needs::Nothing => true,
            Needs::Blocks => function.block_count() > 1,
            Needs::Loops => function.block_count() > 1 && !analyses.loops(function).2.all.is_empty(),
            Needs::AnyOf(wanted) => {
                let ops = progress.ops.get_or_insert_with(|| OpSet::of(function));
                wanted.iter().any(|&op| ops.contains(op))
            }
        }
    }

    fn run_pass(&mut self, pass: &Pass) -> Result<()> {
        if !self.has_work(pass) {
            self.print_after(pass, false);
            return Ok(());
        }
        let start = self.work.context.inspection.times_passes.then(Instant::now);
        let has_changed = (pass.run)(&mut self.work)?;
        let Work { context, id, body, analyses, progress, buffers, .. } = &mut self.work;
        progress.seen.0[pass.id as usize] = Some(progress.version);
        if has_changed {
            match std::mem::take(&mut progress.change) {
                Change::Unfinished => progress.version += 1,
                Change::Major => {
                    progress.version += 1;
                    progress.seen.0[pass.id as usize] = Some(progress.version);
                }
                Change::Minor => progress.awaits_clean_up = true,
                Change::Cosmetic => {}
            }
            progress.ops = None;
            buffers.aliases.invalidate();
            let function = &mut body.function;
            if function.value_count() > FEWEST_COMPACTED
                && function.value_count()
                    > VALUES_PER_INSTRUCTION * function.instruction_count() + function.params.len()
            {
                buffers.importer.compact(function);
            }
        }
        if let Some(start) = start {
            let time = &mut self.times.0[pass.id as usize];
            time.runs += 1;
            time.changes += u64::from(has_changed);
            time.elapsed += start.elapsed();
        }
        let verdict = check(context, *id, body, analyses, pass.name, Form::Resolved);
        self.print_after(pass, has_changed);
        verdict
    }

    /// A function is printed when the table first comes to the pass, and whenever the pass changes it.
    #[inline]
    fn print_after(&mut self, pass: &Pass, has_changed: bool) {
        let Work { context, id, body, progress, .. } = &mut self.work;
        if context.inspection.print_after.contains(&pass.name) {
            let was_printed = std::mem::replace(&mut progress.was_printed.0[pass.id as usize], true);
            if has_changed || !was_printed {
                print(context, *id, body, pass.name, self.printed);
            }
        }
    }
}

fn print(context: &Context, id: GlobalId, body: &Body, step: &str, out: &mut String) {
    let name = context.module.globals[id as usize].name.escape_ascii();
    _ = writeln!(out, "; @{name} after {step}\n{}", Listing::new(context.module, context.operations, body));
}

fn check(context: &Context, id: GlobalId, body: &Body, analyses: &Analyses, step: &str, form: Form) -> Result<()> {
    if !context.inspection.verifies {
        return Ok(());
    }
    let breach = match verify(context.module, context.operations, body, form) {
        Ok(()) if analyses.is_current(&body.function) => return Ok(()),
        Ok(()) => "the analyses are out of date".into(),
        Err(breach) => breach,
    };
    let message = format!("lowerdeck broke its IR in `{step}`, through a fault of its own: {breach}");
    Err(Error::new(context.module.globals[id as usize].source, message))
}
