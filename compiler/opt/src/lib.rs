//! The passes between lowerdeck's readers and its legalizer. They know no target: its facts come in a [`Context`].
//!
//! - `prepare` gives calls of intrinsics their operations, and puts each object in its address space.
//! - `optimize` does what the assembler won't do for us.
//! - `finish` leaves only what the legalizer takes: no pointers, and no `switch` but jump tables.

mod edit;
mod finish;
mod optimize;
mod prepare;

use lowerdeck_ir::{Cfg, Dominators, Flags, Function, Inst, Op, Result};
use lowerdeck_read::{Body, BodyReader, FunctionHeader, GlobalId, Module};
use lowerdeck_runtime::tables::{Effect, Tables};
use optimize::Assemblies;

pub use prepare::words;

pub struct Context<'a, 's> {
    pub module: &'a Module<'s>,
    pub tables: &'a Tables<'a>,
    pub memory: Memory,
    /// Functions that ask about the target, by name, with what they answer to each question. Others get 0.
    pub query_functions: &'a [&'a str],
    pub answers: &'a [(String, i64)],
    /// A dense `switch` with this many cases becomes a jump table; with 0, none does.
    pub least_table_cases: usize,
    pub optimize: bool,
    pub inline: bool,
}

/// A target's address spaces, by their numbers in the IR. With the default, all memory is in space 0.
#[derive(Clone, Default)]
pub struct Memory {
    /// Where variables of space 0 really lie, and what a kernel's pointers point to. Null is the same there.
    pub global: u32,
    /// Where allocas really lie.
    pub stack: u32,
    /// Where `byval` parameters can be read in place.
    pub parameters: u32,
    /// Whether a kernel's parameters have addresses in space 0.
    pub parameters_have_addresses: bool,
    /// Spaces that are better named in an access than reached through space 0. No two overlap.
    pub inferred: Vec<u32>,
    pub read_only: Vec<u32>,
    /// Spaces so small that only the low 32 bits of an address count.
    pub small: Vec<u32>,
    pub widest_access: u64,
    /// Block copies and fills of a known size, up to this many accesses, become loads and stores.
    pub longest_unrolled_copy: u64,
}

/// One thread's buffers.
#[derive(Default)]
pub struct Pipeline {
    reader: BodyReader,
    intrinsics: prepare::Intrinsics,
    simplifier: optimize::Simplifier,
    callees: optimize::Callees,
    pub cfg: Cfg,
    dominators: Dominators,
    /// The parameters, by number and in order, that are `byval` and are read in the parameters' own space.
    pub read_in_place: Vec<usize>,
}

/// Called with the name of each stage that has run, and the function as it left it.
pub type Observer<'o> = &'o mut dyn FnMut(&'static str, &Function);

/// The names that an [`Observer`] can be given, in order.
pub const STAGES: [&str; 8] = ["read", "intrinsics", "inline", "promote", "spaces", "simplify", "vectorize", "finish"];

/// In values. Beside the work on so many, new buffers cost nothing.
const LONG_FUNCTION: usize = 256;

impl Pipeline {
    /// Reads a function into `body`, and makes it ready for the legalizer, with [`cfg`](Self::cfg) to match.
    pub fn run(&mut self, context: &Context, id: GlobalId, body: &mut Body, observe: Observer) -> Result<()> {
        let header = context.header(id);
        context.module.read_body(id, &mut self.reader, body)?;
        observe("read", &body.function);
        // What follows a long function's reading can use the reader's memory again, and so touch fewer pages.
        let is_long = body.function.value_count() > LONG_FUNCTION;
        if is_long {
            self.reader = BodyReader::default();
        }
        let asks_target = self.intrinsics.resolve(context, body)?;
        observe("intrinsics", &body.function);
        self.analyze(&body.function);
        prepare::hoist_allocas(&mut body.function, &self.cfg, &self.dominators, context.module.is_nvvm(id));
        if context.inline {
            optimize::inline(self, context, id, body)?;
            self.analyze(&body.function);
            prepare::hoist_allocas(&mut body.function, &self.cfg, &self.dominators, false);
            observe("inline", &body.function);
        }

        let function = &mut body.function;
        prepare::unroll_copies(context, function);
        // Code behind a question about the target may not compile on this one, so it goes at any level.
        if context.optimize || asks_target {
            optimize::promote_allocas(context, function, &self.cfg, &self.dominators);
            observe("promote", function);
        }
        // ptxas can drop a whole loop when it finds a constant condition that goes round it, so we find those first.
        if asks_target || function.block_count() > 1 {
            self.propagate_constants(function);
        }
        self.read_in_place = prepare::place_byvals(context, header, function);
        prepare::place_objects(context, header, function);
        optimize::infer_spaces(context, function, &self.cfg);
        if context.optimize {
            optimize::mark_invariant_loads(context, header, function, &self.cfg);
        }
        observe("spaces", function);

        finish::erase_pointers(context, function)?;
        if context.optimize || asks_target || context.inline {
            self.simplify(context, function, Assemblies { calls: &body.calls, asms: &body.asms });
            observe("simplify", function);
        }
        if context.optimize {
            optimize::vectorize(context, function);
            observe("vectorize", function);
            optimize::turn_latches(function, &self.cfg);
        }
        finish::lower_switches(context, function, &mut self.cfg);
        observe("finish", function);
        if is_long {
            (self.simplifier, self.dominators) = Default::default();
        }
        Ok(())
    }

    fn analyze(&mut self, function: &Function) {
        self.cfg.compute(function);
        self.dominators.compute(&self.cfg);
    }

    /// Needs, and leaves, the graph and the dominators up to date.
    fn propagate_constants(&mut self, function: &mut Function) {
        if optimize::propagate_constants(function, &self.cfg) {
            optimize::drop_unreachable(function, &mut self.cfg);
            self.dominators.compute(&self.cfg);
        }
    }

    /// Needs, and leaves, the graph and the dominators up to date.
    fn simplify(&mut self, context: &Context, function: &mut Function, assemblies: Assemblies) {
        // Each round can only settle branches that the last one's dead blocks hid.
        for _ in 0..4 {
            if !self.simplifier.run(context, function, assemblies, &self.cfg, &self.dominators) {
                break;
            }
            optimize::drop_unreachable(function, &mut self.cfg);
            self.dominators.compute(&self.cfg);
        }
        self.simplifier.drop_dead(context, function);
    }
}

impl<'a, 's> Context<'a, 's> {
    fn header(&self, id: GlobalId) -> &'a FunctionHeader {
        self.module.header(id).expect("only functions have bodies")
    }

    #[inline]
    fn effect(&self, inst: &Inst) -> Effect {
        match inst.op {
            op if op >= Op::FIRST_DECLARED => match self.tables.op(op).effect {
                Effect::Reads if !inst.access().is_plain() => Effect::Writes,
                effect => effect,
            },
            Op::ALLOCA | Op::PHI => Effect::Reads,
            Op::ASM if inst.flags.contains(Flags::PURE) => Effect::Pure,
            Op::CALL | Op::ASM | Op::VA_ARG | Op::VA_START => Effect::Writes,
            op if op.is_terminator() => Effect::Writes,
            _ => Effect::Pure,
        }
    }
}
