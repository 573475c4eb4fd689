//! Analyses of a function, and the cache that computes them on demand.

mod cfg;
mod dominators;
mod known_bits;
mod loops;
mod range;

pub use cfg::Cfg;
pub use dominators::Dominators;
pub use known_bits::KnownBits;
pub use loops::{Loop, Loops};
pub use range::Range;

use crate::{Function, Op};

/// The analyses of one function's blocks. Each is computed when first asked for, and kept until
/// [`invalidate`](Self::invalidate).
#[derive(Default)]
pub struct Analyses {
    cfg: Cfg,
    dominators: Dominators,
    loops: Loops,
    valid: Valid,
}

/// Each analysis rests on those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
enum Valid {
    #[default]
    Nothing,
    Cfg,
    Dominators,
    Loops,
}

impl Analyses {
    /// Whoever adds, removes or redirects an edge, or turns to another function, must call this.
    #[inline]
    pub fn invalidate(&mut self) {
        self.valid = Valid::Nothing;
    }

    #[inline]
    pub fn cfg(&mut self, function: &Function) -> &Cfg {
        if self.valid < Valid::Cfg {
            self.cfg.compute(function);
            self.valid = Valid::Cfg;
        }
        &self.cfg
    }

    #[inline]
    pub fn dominators(&mut self, function: &Function) -> (&Cfg, &Dominators) {
        if self.valid < Valid::Dominators {
            self.cfg(function);
            self.dominators.compute(&self.cfg);
            self.valid = Valid::Dominators;
        }
        (&self.cfg, &self.dominators)
    }

    #[inline]
    pub fn loops(&mut self, function: &Function) -> (&Cfg, &Dominators, &Loops) {
        if self.valid < Valid::Loops {
            self.dominators(function);
            self.loops.compute(&self.cfg, &self.dominators);
            self.valid = Valid::Loops;
        }
        (&self.cfg, &self.dominators, &self.loops)
    }

    /// Whether the cached graph, if there is one, still describes the function.
    pub fn is_current(&self, function: &Function) -> bool {
        if self.valid == Valid::Nothing {
            return true;
        }
        let mut fresh = Cfg::default();
        fresh.compute(function);
        fresh.rank.len() == self.cfg.rank.len()
            && function.blocks().all(|block| {
                let [mut old, mut new] = [&self.cfg, &fresh].map(|cfg| cfg.predecessors(block).to_vec());
                old.sort_unstable();
                new.sort_unstable();
                old == new
            })
    }
}

/// The core operations that a function may hold. A pass that needs one of some can tell at once that it has no work.
#[derive(Clone, Copy)]
pub struct OpSet([bool; Op::NAMES.len() + 1]);

impl OpSet {
    pub fn of(function: &Function) -> OpSet {
        let mut set = OpSet([false; Op::NAMES.len() + 1]);
        for value in function.instructions() {
            set.0[OpSet::place(function[value].op)] = true;
        }
        set
    }

    /// All operations that only the rules know share the place after the core ones.
    #[inline]
    fn place(op: Op) -> usize {
        op.index().min(Op::NAMES.len())
    }

    #[inline]
    pub fn contains(&self, op: Op) -> bool {
        self.0[OpSet::place(op)]
    }
}
