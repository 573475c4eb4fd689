//! The passes, and the order in which they run.

use lowerdeck_ir::{Op, Result};

use crate::passes::*;
use crate::work::Work;

pub struct Pass {
    /// As `--passes` and `--print-after` spell it.
    pub name: &'static str,
    pub(crate) id: Id,
    /// It says whether it changed the function.
    pub(crate) run: fn(&mut Work) -> Result<bool>,
    pub(crate) needs: Needs,
}

/// What a function must have for a pass to be worth starting.
#[derive(Clone, Copy)]
pub(crate) enum Needs {
    Nothing,
    /// More than one block.
    Blocks,
    Loops,
    AnyOf(&'static [Op]),
}

const ALLOCAS: Needs = Needs::AnyOf(&[Op::ALLOCA]);
const CALLS: Needs = Needs::AnyOf(&[Op::CALL]);
const ACCESSES: Needs = Needs::AnyOf(&[Op::LOAD, Op::STORE]);
const MARKERS: Needs = Needs::AnyOf(&[Op::ASSUME, Op::LIFETIME_START, Op::LIFETIME_END]);
const BULK: Needs = Needs::AnyOf(&[Op::MEMCPY, Op::MEMMOVE, Op::MEMSET]);

macro_rules! passes {
    ($($id:ident $name:literal = $run:path, $needs:expr, $about:literal;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Id { $(#[doc = $about] $id),* }

        pub(crate) const PASS_COUNT: usize = [$($name),*].len();

        pub static PASSES: [Pass; PASS_COUNT] =
            [$(Pass { name: $name, id: Id::$id, run: $run, needs: $needs }),*];
    };
}

passes! {
    Intrinsics "intrinsics" = intrinsics::run, CALLS, "Turns calls of intrinsics into operations";
    Relax "relax" = relax::run, Needs::Nothing, "Makes each atomicrmw monotonic, if the options ask";
    Atomics "atomics" = atomics::run, Needs::AnyOf(atomics::INTEGER_UPDATES), "Gives atomic updates of vectors their rows";
    Allocas "allocas" = allocas::run, ALLOCAS, "Moves allocas of a fixed size to the entry block";
    Arguments "arguments" = arguments::run, Needs::Nothing, "Copies the byval parameters of a kernel to allocas";
    Sroa "sroa" = sroa::run, ALLOCAS, "Scalar replacement of aggregates: turns allocas into values";
    Speculate "speculate" = speculate::run, ALLOCAS, "Loads from each alloca that a select or a phi chooses among";
    Sccp "sccp" = sccp::run, Needs::Nothing, "Sparse conditional constant propagation";
    Simplify "simplify" = simplify::run, Needs::Nothing, "Folding, algebra, ranges, GVN, jump threading and DCE";
    Dce "dce" = dce::run, Needs::Nothing, "Dead code elimination";
    SimplifyCfg "simplifycfg" = simplifycfg::run, Needs::Blocks, "Merges blocks, and turns small branches into selects";
    Inline "inline" = inline::run, CALLS, "Inlines calls, and drops the arguments that a callee ignores";
    Coalesce "coalesce" = coalesce::run, BULK, "Reads copies in place, and merges an alloca with its copy";
    Loads "loads" = loads::run, ACCESSES, "Forwards stored and loaded values to later loads";
    Dse "dse" = dse::run, Needs::AnyOf(&[Op::STORE, Op::MEMCPY, Op::MEMSET]), "Dead store elimination";
    Rotate "rotate" = rotate::run, Needs::Loops, "Moves a loop's test from its top to its bottom";
    Licm "licm" = licm::run, Needs::Loops, "Loop-invariant code motion, with scalar promotion";
    DeadLoops "deadloops" = deadloops::run, Needs::Loops, "Deletes loops that end and do nothing";
    Unroll "unroll" = unroll::run, Needs::Loops, "Unrolls loops of a known trip count in full";
    Carry "carry" = carry::run, Needs::Loops, "Keeps in a register what one trip loads from the last";
    Tables "tables" = tables::run, Needs::Nothing, "Copies constant tables of shared addresses to the stack";
    Slots "slots" = slots::run, Needs::AnyOf(&[Op::LIFETIME_START]), "Lets allocas that never live together share a slot";
    Markers "markers" = markers::run, MARKERS, "Drops assumptions and lifetime markers";
    Copies "copies" = copies::run, BULK, "Turns short block copies and fills into loads and stores";
    Byval "byval" = byval::run, Needs::Nothing, "Reads parameters in place, or copies them to the stack";
    Objects "objects" = objects::run, Needs::Nothing, "Says in which address space each object lies";
    Invariant "invariant" = invariant::run, ACCESSES, "Marks the loads of memory that nothing writes";
    Spaces "spaces" = spaces::run, Needs::Nothing, "Infers address spaces";
    Addresses "addresses" = addresses::run, Needs::Nothing, "Moves constants to the ends of addresses, with CSE";
    Vectorize "vectorize" = vectorize::run, ACCESSES, "Joins neighbouring loads and stores";
    Freezes "freezes" = freezes::run, Needs::AnyOf(&[Op::FREEZE]), "Drops nsw from what is frozen";
    Halves "halves" = halves::run, Needs::Nothing, "Copies the operands of 16-bit floats that a choice may overwrite";
    Layout "layout" = layout::run, Needs::Blocks, "Drops empty blocks, and keeps each loop's blocks together";
    Latches "latches" = latches::run, Needs::Loops, "Gives each loop one way round, taken when its test is true";
}

/// One entry for each pass, in the order of [`PASSES`].
#[derive(Clone, Copy)]
pub struct ByPass<T>(pub [T; PASS_COUNT]);

impl<T: Copy + Default> Default for ByPass<T> {
    fn default() -> Self {
        ByPass([T::default(); PASS_COUNT])
    }
}

/// `promote` is another name of `sroa`.
pub fn pass_named(name: &str) -> Option<&'static Pass> {
    let name = if name == "promote" { "sroa" } else { name };
    PASSES.iter().find(|pass| pass.name == name)
}

#[derive(Clone, Copy)]
pub(crate) enum Step {
    Run(Id, When),
    /// The steps run until they change nothing, or so many times.
    Repeat(u32, &'static [Step]),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum When {
    /// The output would be wrong or be refused without it.
    Required,
    /// From this level on.
    From(u8),
    /// From this level on, and at any level if the function asks the compiler a question. The code that the answer
    /// rules out may not compile, so it must go.
    FromOrIfAsked(u8),
    /// From this level on, if the function has more than one block.
    FromIfBranches(u8),
    /// At any level, if a loop has several ways round.
    IfTwoLatches,
}

use Step::{Repeat, Run};
use When::{From, FromIfBranches, FromOrIfAsked, IfTwoLatches, Required};

/// These feed one another: promotion shows values, values decide branches, and merged blocks show more to promote.
pub(crate) const CLEAN_UP: Step = Repeat(
    6,
    &[Run(Id::Sroa, From(2)), Run(Id::Simplify, From(2)), Run(Id::SimplifyCfg, From(2)), Run(Id::Speculate, From(2))],
);

/// What needs no other function. It runs as soon as a body is read, and makes it small enough to keep.
pub(crate) const PREPARE: &[Step] = &[
    Run(Id::Intrinsics, Required),
    Run(Id::Relax, Required),
    Run(Id::Atomics, Required),
    // Only allocas of the entry block are promoted.
    Run(Id::Allocas, Required),
    Run(Id::Arguments, From(2)),
    Run(Id::Sroa, FromOrIfAsked(1)),
    // Calls in dead code should not bring in their callees.
    Run(Id::Sccp, FromOrIfAsked(u8::MAX)),
    Run(Id::Simplify, FromIfBranches(2)),
    Run(Id::SimplifyCfg, From(2)),
];

/// This runs on callees before their callers, so that what is inlined has been optimised already.
pub(crate) const OPTIMIZE: &[Step] = &[
    // It is required for `alwaysinline`, and decides the rest by the level.
    Run(Id::Inline, Required),
    // A copy that can go altogether should not be taken apart first.
    Run(Id::Coalesce, From(2)),
    Run(Id::Sroa, FromOrIfAsked(1)),
    CLEAN_UP,
    // Each round unrolls one more level of a nest.
    Repeat(
        10,
        &[
            // Constants may have shown what an indirect call calls.
            Run(Id::Inline, From(2)),
            Run(Id::Coalesce, From(2)),
            Run(Id::Loads, From(2)),
            CLEAN_UP,
            // Ranges are easiest to see while the test is at the top, so rotation waits for the clean-up. A rotated
            // loop runs its body at least once, which lets loads leave it.
            Run(Id::Rotate, From(2)),
            CLEAN_UP,
            // A counter that lay in memory must be a value before its trips can be counted.
            Run(Id::Licm, From(2)),
            CLEAN_UP,
            Run(Id::DeadLoops, From(2)),
            Run(Id::Unroll, From(2)),
            CLEAN_UP,
            Run(Id::Dse, From(2)),
        ],
    ),
    // Its phis would only hide a loop's accesses from the passes above.
    Run(Id::Carry, From(2)),
    Run(Id::Sccp, FromOrIfAsked(2)),
    // ptxas can drop a whole loop when it finds that one of two ways round is never taken, so we look first.
    Run(Id::Sccp, IfTwoLatches),
    CLEAN_UP,
];

/// What suits a function to the target. It hides facts from the optimiser, so callers inline the body from before it.
pub(crate) const LOWER: &[Step] = &[
    // By now the optimiser has read what it can of such a table.
    Run(Id::Tables, Required),
    Run(Id::Slots, From(1)),
    Run(Id::Markers, Required),
    Run(Id::Byval, Required),
    // Placing a parameter may copy it.
    Run(Id::Copies, Required),
    // Inference hides the parameters that loads are traced to.
    Run(Id::Invariant, From(1)),
    Run(Id::Objects, Required),
    Run(Id::Spaces, Required),
    // Whether an address may wrap depends on its space.
    Run(Id::Addresses, FromOrIfAsked(1)),
    // It joins accesses that have one base.
    Run(Id::Vectorize, From(1)),
    // The passes above gain from the flags that it drops.
    Run(Id::Freezes, Required),
    Run(Id::Layout, From(2)),
    Run(Id::Latches, Required),
    Run(Id::Halves, Required),
];
