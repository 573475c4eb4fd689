//! Drops the assumptions and the lifetime markers. The passes after it gain nothing from them, and change the types of
//! the pointers that they name.

use lowerdeck_ir::{Function, Op, Result};

use crate::work::Work;

pub fn run(work: &mut Work) -> Result<bool> {
    drop_all(&mut work.body.function, &[Op::ASSUME, Op::LIFETIME_START, Op::LIFETIME_END]);
    Ok(true)
}

pub fn drop_all(function: &mut Function, markers: &[Op]) {
    for block in function.blocks() {
        let mut insts = std::mem::take(&mut function[block]);
        insts.retain(|&value| !markers.contains(&function[value].op));
        function[block] = insts;
    }
}
