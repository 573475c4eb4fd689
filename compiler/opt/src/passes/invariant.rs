//! Marks the loads of memory that nothing writes while the kernel runs: constant variables, and what a kernel's
//! `noalias` parameters point to if it only reads them. The target may read those through a faster cache.
//!
//! It leaves the blocks as they were.

use lowerdeck_ir::{Definition, Field, Op, Result, Value};

use crate::analysis::alias::Aliases;
use crate::analysis::provenance::{self, MIXED};
use crate::work::{Work, leaf_params};

const UNWRITTEN: u32 = 0;

pub fn run(work: &mut Work) -> Result<bool> {
    let function = &mut work.body.function;
    let cfg = work.analyses.cfg(function);
    let mut aliases = None;
    // Only a kernel's promise lasts until all threads are done.
    let mut unwritten_leaves = vec![false; function.params.len()];
    for (leaf, param) in leaf_params(work.context, work.header).iter().enumerate().filter(|_| work.header.is_kernel) {
        let mut is_only_read = || {
            aliases
                .get_or_insert_with(|| Aliases::new(work.oracle, work.header, function, cfg))
                .is_unwritten(function, function.params[leaf])
        };
        unwritten_leaves[leaf] =
            param.no_alias && param.byval.is_none() && (param.read_only || (work.level >= 2 && is_only_read()));
    }
    let is_root = |value: Value| match function[value].op {
        Op::PARAM => unwritten_leaves[function[value].leaf()],
        Op::GLOBAL => {
            let definition = &work.context.module.globals[function[value].global() as usize].definition;
            matches!(definition, Definition::Variable(variable) if variable.is_constant)
        }
        _ => false,
    };
    if !function.values().any(|(value, inst)| matches!(inst.op, Op::PARAM | Op::GLOBAL) && is_root(value)) {
        return Ok(false);
    }
    let facts = provenance::solve(function, cfg, |value, facts| match function[value].op {
        Op::ADDRSPACECAST => facts[function.arg(value, 0).index()],
        _ if is_root(value) => UNWRITTEN,
        _ => MIXED,
    });
    for block in function.blocks() {
        for index in 0..function[block].len() {
            let value = function[block][index];
            let inst = function[value];
            if inst.op == Op::LOAD && inst.access().is_plain() && facts[function.arg(value, 0).index()] == UNWRITTEN {
                function[value].set_access(inst.access().with(Field::INVARIANT, 1));
            }
        }
    }
    Ok(true)
}
