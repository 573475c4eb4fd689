//! Marks the loads of memory that nothing writes while the kernel runs.

use lowerdeck_ir::{Cfg, Field, Function, Op, Value};
use lowerdeck_read::{Definition, FunctionHeader};

use super::provenance::{self, MIXED};
use crate::Context;

const UNWRITTEN: u32 = 0;

pub fn mark_invariant_loads(context: &Context, header: &FunctionHeader, function: &mut Function, cfg: &Cfg) {
    let mut unwritten_leaves = Vec::new();
    for param in &header.signature.params {
        // Only a kernel's promise lasts until all threads are done.
        let is_unwritten = header.is_kernel && param.no_alias && param.read_only && param.byval.is_none();
        unwritten_leaves
            .resize(unwritten_leaves.len() + context.module.types.leaf_count(param.ty) as usize, is_unwritten);
    }
    let is_root = |value: Value| match function[value].op {
        Op::PARAM => unwritten_leaves[function[value].imm as usize],
        Op::GLOBAL => {
            let definition = &context.module.globals[function[value].imm as usize].definition;
            matches!(definition, Definition::Variable(variable) if variable.is_constant)
        }
        _ => false,
    };
    if !function.values().any(|(value, inst)| matches!(inst.op, Op::PARAM | Op::GLOBAL) && is_root(value)) {
        return;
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
                function[value] = inst.with_access(inst.access().with(Field::INVARIANT, 1));
            }
        }
    }
}
