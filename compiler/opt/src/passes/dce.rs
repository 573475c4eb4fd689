//! Dead code elimination (DCE), by marking from the instructions that have effects and sweeping the rest.
//!
//! Marking also removes dead cycles of phis. A marker stays only while its operands do. The exception is an
//! assumption about an `i1`, which `simplify` has yet to restate on what was compared.
//!
//! It leaves the blocks as they were.

use lowerdeck_ir::{Function, Op, Result, Ty, Value};

use crate::analysis::effects::Oracle;
use crate::work::Work;

#[derive(Default)]
pub struct Liveness {
    /// How many live instructions use each value, as of the last sweep.
    pub uses: Vec<u32>,
    is_live: Vec<bool>,
    pending: Vec<Value>,
}

pub fn run(work: &mut Work) -> Result<bool> {
    Ok(work.buffers.liveness.sweep(work.oracle, &mut work.body.function))
}

#[inline]
fn is_root(oracle: Oracle, function: &Function, value: Value) -> bool {
    match function[value].op {
        Op::ASSUME => function[function.arg(value, 0)].ty == Ty::I1,
        op if op.is_terminator() || op == Op::STORE => true,
        _ => !oracle.effects(function, value).is_removable(),
    }
}

impl Liveness {
    /// Says whether it removed anything.
    pub fn sweep(&mut self, oracle: Oracle, function: &mut Function) -> bool {
        if self.mark(oracle, function) == function.blocks().map(|block| function[block].len()).sum() {
            return false;
        }
        let mut has_removed = false;
        for block in function.blocks() {
            let mut insts = std::mem::take(&mut function[block]);
            let before = insts.len();
            let is_there = |&arg: &Value| {
                self.is_live[function.producer(arg).index()] || function[function.producer(arg)].op.is_unplaced()
            };
            insts.retain(|&value| {
                self.is_live[value.index()]
                    || (function[value].op.is_marker() && function.args(value).iter().all(is_there))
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
        self.is_live.clear();
        self.is_live.resize(function.value_count(), false);
        let mut count = 0;
        for block in function.blocks() {
            for &value in &function[block] {
                if is_root(oracle, function, value) {
                    self.is_live[value.index()] = true;
                    self.pending.push(value);
                }
            }
        }
        while let Some(value) = self.pending.pop() {
            count += 1;
            for &arg in function.args(value) {
                let uses = &mut self.uses[arg.index()];
                *uses += 1;
                if *uses > 1 {
                    continue;
                }
                let producer = function.producer(arg);
                if !function[producer].op.is_unplaced() && !std::mem::replace(&mut self.is_live[producer.index()], true)
                {
                    self.pending.push(producer);
                }
            }
        }
        count
    }
}
