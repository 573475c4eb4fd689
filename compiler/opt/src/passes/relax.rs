//! Makes each `atomicrmw` monotonic, for `--relaxed-atomicrmw`.
//!
//! clang up to 22 marks CUDA's relaxed `atomicAdd` as `seq_cst`, and llc 22 ignores the ordering. To keep it takes a
//! fence, which costs far more than the update.

use lowerdeck_ir::{Field, Op, Order, Result, Scope, Value};

use crate::work::Work;

pub fn run(work: &mut Work) -> Result<bool> {
    if !work.context.relaxes_atomic_updates {
        return Ok(false);
    }
    let function = &mut work.body.function;
    let is_update = |&value: &Value| function[value].op.is_atomic_update() && function[value].op != Op::CMPXCHG;
    let updates: Vec<_> = function.instructions().filter(is_update).collect();
    for &update in &updates {
        let mut access = function[update].access().with(Field::ORDER, Order::Monotonic as u32);
        // CUDA's plain atomics are for the device, and clang gives them no scope.
        if access.get(Field::SCOPE) == Scope::System as u32 {
            access = access.with(Field::SCOPE, Scope::Device as u32);
        }
        function[update].set_access(access);
    }
    Ok(!updates.is_empty())
}
