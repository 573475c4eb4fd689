//! Which instructions are needed. Expansions and folds leave many that are not.

use lowerdeck_ir::machine::Machine;
use lowerdeck_ir::{Op, Value};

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
        machine.roots.iter().for_each(|root| self.is_live[root.index()] = true);
        // A value is made after its operands, so one sweep backwards finds all but what loops carry.
        for value in (0..function.value_count() as u32).rev().map(Value) {
            let mut next = Some(value).filter(|&value| self.has(value));
            while let Some(user) = next {
                let inst = &function[user];
                let owner = if inst.op == Op::RESULT { &[function.producer(user)] } else { function.args(user) };
                for &arg in owner {
                    if !std::mem::replace(&mut self.is_live[arg.index()], true) && arg > value {
                        self.pending.push(arg);
                    }
                }
                next = self.pending.pop();
            }
        }
    }

    #[inline]
    pub fn has(&self, value: Value) -> bool {
        self.is_live[value.index()]
    }
}
