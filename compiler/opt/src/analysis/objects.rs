//! The object that each pointer is based on, and what is done to each object. It includes escape analysis.

use lowerdeck_ir::{Cfg, Function, FunctionHeader, Op, Param, Value};
use smallvec::SmallVec;

use super::effects::Oracle;
use super::provenance::{self, MIXED};
use crate::work::leaf_params;

bitflags::bitflags! {
    /// What is done through the pointers that are based on one object.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct Use: u8 {
        const READ = 1;
        const WRITE = 1 << 1;
        /// Some pointer that can't be traced to the object may be based on it.
        const ESCAPE = 1 << 2;
        /// Its address is compared with what may be another object's.
        const COMPARE = 1 << 3;
    }
}

#[derive(PartialEq)]
pub struct Objects {
    /// For each leaf of the parameters: whether no other pointer reaches what it points to.
    pub is_exclusive: SmallVec<[bool; 16]>,
    pub is_byval: SmallVec<[bool; 16]>,
    of_value: Vec<u32>,
    uses: Vec<Use>,
}

impl Objects {
    pub fn trace(oracle: Oracle, header: &FunctionHeader, function: &Function, cfg: &Cfg) -> Self {
        let params = leaf_params(oracle.context, header);
        // The address of a parameter that is read in place comes after all leaves.
        let of_leaves = |holds: fn(&Param) -> bool| {
            (0..function.params.len()).map(|leaf| params.get(leaf).is_none_or(|param| holds(param))).collect()
        };
        let of_value = provenance::solve(function, cfg, |value, objects| match function[value].op {
            Op::ADDRSPACECAST => objects[function.arg(value, 0).index()],
            Op::CONSTANT => MIXED,
            _ => value.0,
        });
        let mut objects = Objects {
            is_exclusive: of_leaves(|param| param.no_alias || param.byval.is_some()),
            is_byval: of_leaves(|param| param.byval.is_some()),
            of_value,
            uses: vec![Use::empty(); function.value_count()],
        };
        for value in function.instructions() {
            for (n, &arg) in function.args(value).iter().enumerate() {
                let object = objects.of(arg);
                if object != Value::NONE {
                    let found = objects.use_by(oracle, function, value, n);
                    objects.uses[object.index()] |= found;
                }
            }
        }
        objects
    }

    /// Of the function, when it was traced.
    pub fn value_count(&self) -> usize {
        self.uses.len()
    }

    /// What an instruction does with its operand `n`, which is a pointer.
    #[inline(always)]
    pub fn use_by(&self, oracle: Oracle, function: &Function, user: Value, n: usize) -> Use {
        let op = function[user].op;
        match (op, n) {
            (Op::LOAD, 0) | (Op::MEMCPY | Op::MEMMOVE, 1) => Use::READ,
            (Op::STORE | Op::MEMSET | Op::MEMCPY | Op::MEMMOVE, 0) => Use::WRITE,
            (_, 0) if op.is_atomic_update() => Use::READ | Use::WRITE,
            (Op::PTRADD | Op::ADDRSPACECAST | Op::PHI | Op::SELECT | Op::FREEZE, _)
                if self.of(user) == self.of(function.arg(user, n)) =>
            {
                Use::empty()
            }
            (Op::CALL, 1..) if let Some(summary) = oracle.summary(function, user) => {
                summary.params[n - 1].unwrap_or(Use::empty())
            }
            _ if op.is_integer_compare() => {
                let other = function.arg(user, 1 - n);
                let is_own = self.of(other) == self.of(function.arg(user, n));
                if is_own || function[other].op == Op::CONSTANT { Use::empty() } else { Use::COMPARE }
            }
            _ if op.is_marker() => Use::empty(),
            _ => Use::all(),
        }
    }

    /// Gives [`Value::NONE`] if the pointer may be based on one of several, or the value is no pointer.
    #[inline]
    pub fn of(&self, pointer: Value) -> Value {
        self.of_value
            .get(pointer.index())
            .filter(|&&object| object < MIXED)
            .map_or(Value::NONE, |&object| Value(object))
    }

    #[inline]
    pub fn use_of(&self, object: Value) -> Use {
        if self.of(object) == object && object != Value::NONE { self.uses[object.index()] } else { Use::all() }
    }
}
