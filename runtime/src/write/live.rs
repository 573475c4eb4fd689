//! Which instructions are needed. Expansions and folds leave many that are not.

use crate::ir::{Op, Value};
use crate::legalize::Machine;

#[derive(Default)]
pub(super) struct Liveness {
    is_live: Vec<bool>,
    pending: Vec<Value>,
}

impl Liveness {
    pub fn compute(&mut self, machine: &Machine) {
        let function = &machine.function;
        self.is_live.clear();
        self.is_live.resize(function.value_count(), false);
        for block in function.blocks() {
            for &value in &function[block] {
                let inst = &function[value];
                if inst.op.is_terminator() || (inst.op != Op::PHI && machine.selection(inst).is_root) {
                    self.mark(value);
                }
            }
        }
        while let Some(value) = self.pending.pop() {
            for &arg in function.args(value) {
                self.mark(function.producer(arg));
            }
        }
    }

    #[inline]
    fn mark(&mut self, value: Value) {
        if !std::mem::replace(&mut self.is_live[value.index()], true) {
            self.pending.push(value);
        }
    }

    #[inline]
    pub fn has(&self, value: Value) -> bool {
        self.is_live[value.index()]
    }
}
