//! Says where each object really lies, as a cast from there to the space that the input gave it.

use lowerdeck_ir::{Block, Function, Inst, Op, Ty, Value};
use lowerdeck_read::{Definition, FunctionHeader};

use crate::Context;
use crate::edit::{Values, blocks_with, edit, interpose};

pub fn place_objects(context: &Context, header: &FunctionHeader, function: &mut Function) {
    let (memory, mut prologue) = (&context.memory, Vec::new());
    let globals: Values = function.values().filter(|(_, inst)| inst.op == Op::GLOBAL).map(|(value, _)| value).collect();
    globals.into_iter().for_each(|value| place_global(context, function, value, &mut prologue));
    // What a kernel is given can only point to global memory.
    let trusts_parameters = header.is_kernel && context.optimize && memory.global != 0;
    for leaf in 0..if trusts_parameters { function.params.len() } else { 0 } {
        let param = function.params[leaf];
        if function[param].ty == Ty::PTR {
            function.params[leaf] = assume_global(context, function, param, &mut prologue);
        }
    }
    function[Block::ENTRY].splice(0..0, prologue);

    let (stack, parameters) = (Ty::pointer(memory.stack), Ty::pointer(memory.parameters));
    let may_load_parameter = trusts_parameters && function.params.iter().any(|&param| function[param].ty == parameters);
    let is_concerned = |inst: &Inst| inst.op == Op::ALLOCA || (may_load_parameter && inst.op == Op::LOAD);
    edit(function, blocks_with(function, is_concerned), |editor, value| {
        let Inst { op, ty, .. } = editor.function[value];
        if op == Op::ALLOCA && ty != stack {
            let alloca = interpose(editor.function, value, stack, Op::ADDRSPACECAST);
            editor.keep(alloca);
        } else if op == Op::LOAD
            && may_load_parameter
            && ty == Ty::PTR
            && editor.ty(editor.function.arg(value, 0)) == parameters
        {
            let mut casts = Vec::new();
            let load = assume_global(context, editor.function, value, &mut casts);
            editor.insts.extend([load, casts[0]]);
        }
        editor.keep(value);
    });
}

/// Passes a pointer through global memory's space. Gives the value that now makes it, and appends the two casts.
fn assume_global(context: &Context, function: &mut Function, pointer: Value, casts: &mut Vec<Value>) -> Value {
    let original = interpose(function, pointer, Ty::PTR, Op::ADDRSPACECAST);
    let cast = Inst::new(Op::ADDRSPACECAST, Ty::pointer(context.memory.global)).from(function[pointer].origin);
    let global = function.make(cast, &[original]);
    function.set_args(pointer, &[global]);
    casts.extend([global, pointer]);
    original
}

/// Aliases become what they stand for.
fn place_global(context: &Context, function: &mut Function, value: Value, prologue: &mut Vec<Value>) {
    let (module, used) = (context.module, function[value]);
    let (id, addend) = match &module.globals[used.imm as usize].definition {
        Definition::Alias(alias) => (alias.target.global, alias.target.addend),
        _ => (used.imm as u32, 0),
    };
    let global = &module.globals[id as usize];
    let is_unplaced = global.space == 0 && matches!(global.definition, Definition::Variable(_));
    let space = if is_unplaced { context.memory.global } else { global.space };
    function[value].imm = id.into();
    if addend == 0 && used.ty == Ty::pointer(space) {
        return;
    }
    let mut address = interpose(function, value, Ty::pointer(space), Op::ADDRSPACECAST);
    if addend != 0 {
        let offset = function.constant(Ty::int(module.types.pointer_bits(space)), addend as u64);
        address = function.make(Inst::new(Op::PTRADD, Ty::pointer(space)), &[address, offset]);
        function.set_args(value, &[address]);
        prologue.push(address);
    }
    prologue.push(value);
}
