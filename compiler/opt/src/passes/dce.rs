//! Dead code elimination (DCE), by marking from the instructions that have effects and sweeping the rest.
//!
//! Marking also removes dead cycles of phis. A marker stays only while its operands do. The exceptions are a
//! debug value, and an assumption about an `i1`, which `simplify` has yet to restate on what was compared.
//!
//! It leaves the blocks as they were.

use lowerdeck_ir::{Function, Op, Result, Ty, Value};

use crate::analysis::effects::Oracle;
use crate::work::Work;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    Unseen,
    /// Nothing live was known to use it when the walk came to it.
    Passed,
    Live,
}

#[derive(Default)]
pub struct Liveness {
    /// How many live instructions use each value, as of the last sweep.
    pub uses: Vec<u32>,
    marks: Vec<Mark>,
    /// The instructions that were found live after they had been passed.
    pending: Vec<Value>,
}

pub fn run(work: &mut Work) -> Result<bool> {
    Ok(work.buffers.liveness.sweep(work.oracle, &mut work.body.function))
}

#[inline]
fn is_root(oracle: Oracle, function: &Function, value: Value) -> bool {
    match function[value].op {
        Op::ASSUME => function[function.arg(value, 0)].ty == Ty::I1,
        op if op.is_terminator() || matches!(op, Op::STORE | Op::DEBUG_VALUE) => true,
        _ => !oracle.effects(function, value).is_removable(),
    }
}

impl Liveness {
    /// Says whether it removed anything.
    pub fn sweep(&mut self, oracle: Oracle, function: &mut Function) -> bool {
        if self.mark(oracle, function) == function.instruction_count() {
            return false;
        }
        let is_live = |value: Value| self.marks[value.index()] == Mark::Live;
        let mut has_removed = false;
        for block in function.blocks() {
            if function[block].iter().copied().all(is_live) {
                continue;
            }
            let mut insts = std::mem::take(&mut function[block]);
            let before = insts.len();
            let is_there =
                |&arg: &Value| is_live(function.producer(arg)) || function[function.producer(arg)].op.is_unplaced();
            insts.retain(|&value| {
                is_live(value) || (function[value].op.is_marker() && function.args(value).iter().all(is_there))
            });
            has_removed |= insts.len() < before;
            function[block] = insts;
        }
        has_removed
    }

    /// Gives the number of instructions that are live.
    fn mark(&mut self, oracle: Oracle, function: &Function) -> usize {
        self.uses.clear();
        self.uses.resize(function.value_count(), 0);
        self.marks.clear();
        self.marks.resize(function.value_count(), Mark::Unseen);
        let mut count = 0;
        // Most uses come after their definitions, so going backwards finds most values live before it comes to them.
        for block in function.blocks().rev() {
            for &value in function[block].iter().rev() {
                if self.marks[value.index()] == Mark::Unseen && !is_root(oracle, function, value) {
                    self.marks[value.index()] = Mark::Passed;
                } else {
                    self.marks[value.index()] = Mark::Live;
                    self.note_uses(function, value);
                    count += 1;
                }
            }
        }
        while let Some(value) = self.pending.pop() {
            self.note_uses(function, value);
            count += 1;
        }
        count
    }

    #[inline(always)]
    fn note_uses(&mut self, function: &Function, user: Value) {
        for &arg in function.args(user) {
            self.uses[arg.index()] += 1;
            let producer = function.producer(arg);
            if std::mem::replace(&mut self.marks[producer.index()], Mark::Live) == Mark::Passed {
                self.pending.push(producer);
            }
        }
    }
}
