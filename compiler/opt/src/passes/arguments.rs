//! Gives each `byval` parameter of a kernel that it may write a copy in an alloca, which the optimiser can take apart.
//! If the kernel turns out only to read it, `coalesce` goes back to the parameter.

use lowerdeck_ir::{Block, Result, Ty};

use super::byval::copy_to_stack;
use crate::work::{Work, leaf_params};

pub fn run(work: &mut Work) -> Result<bool> {
    if !work.header.is_kernel {
        return Ok(false);
    }
    let function = &mut work.body.function;
    let mut prologue = Vec::new();
    for (leaf, param) in leaf_params(work.context, work.header).into_iter().enumerate() {
        if param.byval.is_some() && param.ty == Ty::PTR && !param.read_only && !param.grid_constant {
            function.params[leaf] =
                copy_to_stack(work.context, function, function.params[leaf], param, Ty::PTR, &mut prologue);
        }
    }
    let has_changed = !prologue.is_empty();
    function[Block::ENTRY].splice(0..0, prologue);
    Ok(has_changed)
}
