//! Drops `nsw` from the instructions that a `freeze` depends on.
//!
//! A `freeze` makes no machine code. The rules select by `nsw` some instructions that the assembler takes never to
//! overflow, and it would go on reasoning so past the `freeze`.
//!
//! ```text
//! %a = abs nsw %x          %a = abs %x
//! %f = freeze %a     =>    %f = freeze %a
//! ```

use lowerdeck_ir::{Flags, Op, Result};

use crate::work::Work;

pub fn run(work: &mut Work) -> Result<bool> {
    let function = &mut work.body.function;
    let mut pending: Vec<_> = function.instructions().filter(|&value| function[value].op == Op::FREEZE).collect();
    let mut is_seen = vec![false; function.value_count()];
    while let Some(value) = pending.pop() {
        function[value].flags -= Flags::NSW;
        for &arg in function.args(value) {
            let producer = function.producer(arg);
            if !std::mem::replace(&mut is_seen[producer.index()], true) {
                pending.push(producer);
            }
        }
    }
    Ok(true)
}
