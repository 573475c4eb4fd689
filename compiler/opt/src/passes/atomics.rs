//! A target's rules update only scalar integers atomically. An update of a whole vector of them goes to the row that
//! the library has for it.

use lowerdeck_ir::{Error, Op, Result};

use crate::work::Work;

pub const INTEGER_UPDATES: &[Op] = &[
    Op::ATOMIC_ADD,
    Op::ATOMIC_SUB,
    Op::ATOMIC_AND,
    Op::ATOMIC_NAND,
    Op::ATOMIC_OR,
    Op::ATOMIC_XOR,
    Op::ATOMIC_MAX,
    Op::ATOMIC_MIN,
    Op::ATOMIC_UMAX,
    Op::ATOMIC_UMIN,
    Op::ATOMIC_UINC_WRAP,
    Op::ATOMIC_UDEC_WRAP,
    Op::ATOMIC_USUB_COND,
    Op::ATOMIC_USUB_SAT,
];

pub fn run(work: &mut Work) -> Result<bool> {
    let (operations, function) = (work.context.operations, &mut work.body.function);
    let updates = function
        .instructions()
        .filter(|&value| function[value].ty.is_vector() && INTEGER_UPDATES.contains(&function[value].op));
    let updates: Vec<_> = updates.collect();
    for &update in &updates {
        let inst = &mut function[update];
        let rows = operations.called(format!("llvm.internal.vector.{}", operations.name(inst.op)).as_bytes());
        let row = rows
            .first()
            .ok_or_else(|| Error::new(inst.origin.source, "the rules have no atomic update of a vector"))?;
        let access = inst.access();
        inst.become_op(*row);
        inst.set_access(access);
    }
    Ok(!updates.is_empty())
}
