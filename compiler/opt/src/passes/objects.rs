//! Says where each object really lies, as a cast from there to the space that the input gave it. A variable lies
//! in global memory unless it says otherwise, an alloca on the stack, and whatever a kernel is given in global memory.

use lowerdeck_ir::{Block, Definition, Function, Inst, Op, Result, Ty, Value, Values, blocks_with, edit, interpose};

use crate::Context;
use crate::work::Work;

pub fn run(work: &mut Work) -> Result<bool> {
    let (context, header) = (work.context, work.header);
    let memory = &context.memory;
    let function = &mut work.body.function;
    let mut prologue = Vec::new();
    let mut globals: Values =
        function.values().filter(|(_, inst)| inst.op == Op::GLOBAL).map(|(value, _)| value).collect();
    // At this level no later pass drops a cast that nothing uses, and it would have its global printed.
    if work.level == 0 && !globals.is_empty() {
        let mut is_used = vec![false; function.value_count()];
        function.instructions().flat_map(|user| function.args(user)).for_each(|arg| is_used[arg.index()] = true);
        globals.retain(|global| is_used[global.index()]);
    }
    globals.into_iter().for_each(|value| place_global(context, function, value, &mut prologue));
    // What a kernel is given can only point to global memory.
    let trusts_parameters = header.is_kernel && work.level > 0 && memory.global != 0;
    for leaf in 0..if trusts_parameters { function.params.len() } else { 0 } {
        let param = function.params[leaf];
        if function[param].ty == Ty::PTR {
            function.params[leaf] = assume_global(context, function, param, &mut prologue);
        }
    }
    function[Block::ENTRY].splice(0..0, prologue);

    let (stack, parameters) = (Ty::pointer(memory.stack), Ty::pointer(memory.parameters));
    let may_load_parameter = trusts_parameters && function.params.iter().any(|&param| function[param].ty == parameters);
    let is_concerned = |inst: &Inst| match inst.op {
        Op::ALLOCA => true,
        Op::LOAD => may_load_parameter && inst.ty == Ty::PTR,
        Op::INTTOPTR => trusts_parameters && inst.ty == Ty::PTR,
        _ => false,
    };
    let is_given = |function: &Function, value: Value| match function[value].op {
        Op::LOAD => function[function.arg(value, 0)].ty == parameters,
        op => op == Op::PARAM,
    };
    edit(function, blocks_with(function, is_concerned), |editor, value| {
        let inst = editor.function[value];
        if inst.op == Op::ALLOCA && inst.ty != stack {
            let alloca = interpose(editor.function, value, stack, Op::ADDRSPACECAST);
            editor.keep(alloca);
        } else if is_concerned(&inst)
            && is_given(editor.function, if inst.op == Op::INTTOPTR { editor.function.arg(value, 0) } else { value })
        {
            let mut casts = Vec::new();
            let pointer = assume_global(context, editor.function, value, &mut casts);
            editor.insts.extend([pointer, casts[0]]);
        }
        editor.keep(value);
    });
    Ok(true)
}

/// Passes a pointer through global memory's space. Gives the value that now makes it, and appends the two casts.
fn assume_global(context: &Context, function: &mut Function, pointer: Value, casts: &mut Vec<Value>) -> Value {
    let original = interpose(function, pointer, Ty::PTR, Op::ADDRSPACECAST);
    let cast = Inst::new(Op::ADDRSPACECAST, Ty::pointer(context.memory.global)).with_origin(function[pointer].origin);
    let global = function.make(cast, &[original]);
    function.set_args(pointer, &[global]);
    casts.extend([global, pointer]);
    original
}

/// Aliases become what they stand for.
fn place_global(context: &Context, function: &mut Function, value: Value, prologue: &mut Vec<Value>) {
    let (module, used) = (context.module, function[value]);
    let (id, addend) = match &module.globals[used.global() as usize].definition {
        Definition::Alias(alias) => (alias.target.global, alias.target.addend),
        _ => (used.global(), 0),
    };
    let global = &module.globals[id as usize];
    let is_unplaced = global.space == 0 && matches!(global.definition, Definition::Variable(_));
    let space = if is_unplaced { context.memory.global } else { global.space };
    function[value] = used.with_global(id);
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
