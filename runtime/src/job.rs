//! What becomes a function of the output.

use lowerdeck_ir::{Block, Body, GlobalId, Inst, Op, Ty};

use crate::tables::{Env, Tables};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Job {
    /// A support routine, by the operation that is its body.
    Routine(Op),
    /// A function, or a copy of one under an alias's name.
    Function(GlobalId),
}

/// Makes a function that applies one operation to its parameters.
pub fn build_routine(tables: &Tables, op: Op, body: &mut Body) {
    let env = Env::of_types(tables, &[Ty::VOID; 4]);
    body.clear();
    let function = &mut body.function;
    function.add_block();
    let params: Vec<_> = tables
        .params(op)
        .iter()
        .zip(0..)
        .map(|(slot, n)| function.make(Inst::param(env.ty(slot.ty), n), &[]))
        .collect();
    let mut types = tables.results(op).iter().map(|slot| env.ty(slot.ty));
    let first = function.push(Block::ENTRY, Inst::new(op, types.next().unwrap_or(Ty::VOID)), &params);
    types.for_each(|ty| _ = function.add_result(first, ty));
    let results: Vec<_> = (0..tables.results(op).len()).map(|n| first.result(n)).collect();
    function.push(Block::ENTRY, Inst::new(Op::RETURN, Ty::VOID), &results);
    function.params = params;
}
