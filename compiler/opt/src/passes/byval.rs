//! Where a `byval` parameter is read: in place if it is only read, and otherwise in a copy on the stack.
//!
//! An alloca that only holds a kernel's aggregate parameter is read in place too. The function then gets one more leaf
//! for that parameter's address.

use lowerdeck_ir::{Access, Block, Field, Function, Inst, Op, Param, Result, Ty, Value, edit, interpose};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::analysis::alias::Aliases;
use crate::analysis::linear::strip_offsets;
use crate::work::Work;

/// What a function does with the address of one parameter.
#[derive(Default)]
struct Uses {
    /// The addresses made from it by offsets and casts.
    derived: Vec<Value>,
    escapes: bool,
    has_variable_offset: bool,
}

/// Each `byval` parameter becomes a pointer into the parameters' space or the stack.
pub fn run(work: &mut Work) -> Result<bool> {
    let (context, header) = (work.context, work.header);
    let has_changed =
        header.is_kernel && work.level >= 2 && context.memory.parameters != 0 && read_spills_in_place(work);
    let function = &mut work.body.function;
    let mut leaf = 0;
    let mut byvals = Vec::new();
    for (number, param) in header.signature.params.iter().enumerate() {
        byvals.extend(param.byval.map(|_| (number, leaf, param)));
        leaf += context.module.types.leaf_count(param.ty) as usize;
    }
    let memory = &context.memory;
    if byvals.is_empty() || memory.parameters == 0 {
        return Ok(has_changed);
    }
    let roots: Vec<_> = byvals.iter().map(|&(_, leaf, _)| function.params[leaf]).collect();
    let mut prologue = Vec::new();
    for ((number, leaf, param), uses) in byvals.into_iter().zip(trace(function, &roots)) {
        let (address, place) = (function.params[leaf], Ty::pointer(memory.parameters));
        // Only a kernel's parameters can be indexed where they lie.
        if !uses.escapes && (header.is_kernel || !uses.has_variable_offset) && param.ty == Ty::PTR {
            retype(function, address, &uses.derived, place);
        } else if !header.is_kernel {
            // The address of a function's parameter is that of a copy, which the assembler makes.
            function.params[leaf] = interpose(function, address, Ty::pointer(memory.stack), Op::ADDRSPACECAST);
            prologue.push(address);
            continue;
        } else if param.ty == place || ((param.grid_constant || param.read_only) && memory.parameters_have_addresses) {
            function.params[leaf] = interpose(function, address, place, Op::ADDRSPACECAST);
            prologue.push(address);
        } else {
            function.params[leaf] = copy_to_stack(context, function, address, param, place, &mut prologue);
        }
        work.progress.read_in_place.push(number);
    }
    work.progress.read_in_place.sort_unstable();
    function[Block::ENTRY].splice(0..0, prologue);
    function.resolve_aliases();
    Ok(true)
}

fn read_spills_in_place(work: &mut Work) -> bool {
    let types = work.context.types();
    let function = &mut work.body.function;
    // For each leaf: the number of its parameter, and its offset there.
    let mut leaves = Vec::new();
    for (number, param) in work.header.signature.params.iter().enumerate() {
        types.leaves(param.ty, &mut |offset, _| leaves.push((number, offset as i64)));
    }
    let spilled = |store: Value| {
        let (Op::STORE, &[address, value]) = (function[store].op, function.args(store)) else { return None };
        let (number, offset) = (function[value].op == Op::PARAM).then(|| leaves[function[value].leaf()])?;
        let (alloca, position) = strip_offsets(function, address);
        let ty = work.header.signature.params[number].ty;
        let fits =
            ty.aggregate_index().is_some() && function.fixed_size(alloca).is_some_and(|size| size <= types.size(ty));
        (fits && position == offset && function[store].access().is_plain()).then_some((alloca, number))
    };
    let mut numbers: FxHashMap<Value, usize> =
        function[Block::ENTRY].iter().filter_map(|&store| spilled(store)).collect();
    if numbers.is_empty() {
        return false;
    }
    let aliases = Aliases::new(work.oracle, work.header, function, work.analyses.cfg(function));
    for user in function.instructions() {
        for (n, &arg) in function.args(user).iter().enumerate() {
            let object = aliases.object(arg);
            let Some(&number) = numbers.get(&object) else { continue };
            let is_read = match (function[user].op, n) {
                (Op::LOAD, 0) => true,
                (Op::PTRADD, 0) => aliases.object(user) == object && function[function.arg(user, 1)].ty == Ty::I64,
                _ => false,
            };
            if !is_read && spilled(user) != Some((object, number)) {
                numbers.remove(&object);
            }
        }
    }
    let place = Ty::pointer(work.context.memory.parameters);
    edit(function, function.blocks(), |editor, value| {
        let inst = editor.function[value];
        let number = editor.function.args(value).first().and_then(|&address| numbers.get(&aliases.object(address)));
        match (inst.op, number) {
            (Op::STORE, Some(_)) => return,
            (Op::PTRADD, Some(_)) => editor.function[value].ty = place,
            (Op::LOAD, Some(&number)) => {
                let align = inst.access().align().min(types.align(work.header.signature.params[number].ty));
                editor.function[value].set_access(inst.access().with(Field::ALIGN, align.trailing_zeros()));
            }
            _ => {}
        }
        editor.keep(value);
    });
    let mut allocas: Vec<_> = numbers.into_iter().map(|(alloca, number)| (number, alloca)).collect();
    allocas.sort_unstable();
    for group in allocas.chunk_by(|a, b| a.0 == b.0) {
        let address = function.make(Inst::param(place, function.params.len()), &[]);
        function.params.push(address);
        work.progress.read_in_place.push(group[0].0);
        group.iter().for_each(|&(_, alloca)| function.replace(alloca, address));
    }
    function.resolve_aliases();
    !allocas.is_empty()
}

fn trace(function: &Function, roots: &[Value]) -> Vec<Uses> {
    let mut uses: Vec<_> = roots.iter().map(|_| Uses::default()).collect();
    let mut root_of: FxHashMap<Value, usize> = roots.iter().copied().zip(0..).collect();
    let is_derivation =
        |value: Value| matches!(function[value].op, Op::PTRADD | Op::ADDRSPACECAST) && function[value].ty.is_pointer();
    // The layout need not follow dominance, so chains are followed upward. Each value is resolved once.
    let mut unrelated = vec![false; function.value_count()];
    for value in function.instructions().filter(|&value| is_derivation(value)) {
        let (mut chain, mut top) = (Vec::new(), value);
        while is_derivation(top) && !unrelated[top.index()] && !root_of.contains_key(&top) {
            chain.push(top);
            top = function.arg(top, 0);
        }
        let root = root_of.get(&top).copied();
        for link in chain {
            let Some(root) = root else {
                unrelated[link.index()] = true;
                continue;
            };
            root_of.insert(link, root);
            uses[root].derived.push(link);
            uses[root].has_variable_offset |=
                function[link].op == Op::PTRADD && function.bits(function.arg(link, 1)).is_none();
        }
    }
    for value in function.instructions() {
        for (n, arg) in function.args(value).iter().enumerate().filter(|(_, arg)| function[**arg].ty.is_pointer()) {
            let Some(&root) = root_of.get(arg) else { continue };
            match (function[value].op, n) {
                (Op::LOAD, 0) => {}
                (Op::MEMCPY, 1) => uses[root].has_variable_offset = true,
                (Op::PTRADD, 0) if function[function.arg(value, 1)].ty == Ty::I64 => {}
                (Op::ADDRSPACECAST, 0) => {}
                _ => uses[root].escapes = true,
            }
        }
    }
    uses
}

fn retype(function: &mut Function, address: Value, derived: &[Value], place: Ty) {
    function[address].ty = place;
    for &value in derived {
        function[value].ty = place;
        if function[value].op == Op::ADDRSPACECAST {
            function.replace(value, function.arg(value, 0));
        }
    }
}

/// Makes `address` that of a new alloca. Gives the value of type `place` that now stands for the parameter.
pub fn copy_to_stack(
    context: &Context,
    function: &mut Function,
    address: Value,
    param: &Param,
    place: Ty,
    prologue: &mut Vec<Value>,
) -> Value {
    let (types, ty) = (&context.module.types, param.byval.unwrap_or(Ty::VOID));
    let access = Access::aligned(types.align(ty).max(param.align.unwrap_or(1).into()));
    let original = interpose(function, address, place, Op::ALLOCA);
    let size = function.constant(Ty::I64, types.size(ty));
    function.set_args(address, &[size]);
    function[address].set_access(access);
    let copy = Inst::new(Op::MEMCPY, Ty::VOID).with_access(access.with(Field::SOURCE_ALIGN, access.get(Field::ALIGN)));
    prologue.extend([address, function.make(copy.with_origin(function[address].origin), &[address, original, size])]);
    original
}
