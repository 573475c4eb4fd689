//! Where a `byval` parameter is read: in place if it is only read, and otherwise in a copy on the stack.

use lowerdeck_ir::{Access, Block, Field, Function, Inst, Op, Ty, Value};
use lowerdeck_read::{FunctionHeader, Param};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::edit::{instructions, interpose};

/// What a function does with the address of one parameter.
#[derive(Default)]
struct Uses {
    /// The addresses made from it by offsets and casts.
    derived: Vec<Value>,
    escapes: bool,
    has_variable_offset: bool,
}

/// Each `byval` parameter becomes a pointer into the parameters' space or the stack. Gives the numbers of the first kind.
pub fn place_byvals(context: &Context, header: &FunctionHeader, function: &mut Function) -> Vec<usize> {
    let mut leaf = 0;
    let mut byvals = Vec::new();
    for (number, param) in header.signature.params.iter().enumerate() {
        byvals.extend(param.byval.map(|_| (number, leaf, param)));
        leaf += context.module.types.leaf_count(param.ty) as usize;
    }
    let memory = &context.memory;
    if byvals.is_empty() || memory.parameters == 0 {
        return Vec::new();
    }
    let roots: Vec<_> = byvals.iter().map(|&(_, leaf, _)| function.params[leaf]).collect();
    let (mut in_place, mut prologue) = (Vec::new(), Vec::new());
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
            function.params[leaf] = copy_to_stack(context, function, address, param, &mut prologue);
        }
        in_place.push(number);
    }
    let has_copies = prologue.iter().any(|&value| function[value].op == Op::MEMCPY);
    function[Block::ENTRY].splice(0..0, prologue);
    function.settle();
    if has_copies {
        super::unroll_copies(context, function);
    }
    in_place
}

fn trace(function: &Function, roots: &[Value]) -> Vec<Uses> {
    let mut uses: Vec<_> = roots.iter().map(|_| Uses::default()).collect();
    let mut root_of: FxHashMap<Value, usize> = roots.iter().copied().zip(0..).collect();
    let is_derivation =
        |value: Value| matches!(function[value].op, Op::PTRADD | Op::ADDRSPACECAST) && function[value].ty.is_pointer();
    // The layout need not follow dominance, so chains are followed upward. Each value is resolved once.
    let mut unrelated = vec![false; function.value_count()];
    for value in instructions(function).filter(|&value| is_derivation(value)) {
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
    for value in instructions(function) {
        for (n, arg) in function.args(value).iter().enumerate() {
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

/// Makes `address` that of a new alloca. Gives the value that now stands for the parameter.
fn copy_to_stack(
    context: &Context,
    function: &mut Function,
    address: Value,
    param: &Param,
    prologue: &mut Vec<Value>,
) -> Value {
    let (types, ty) = (&context.module.types, param.byval.unwrap_or(Ty::VOID));
    let access = Access::aligned(types.align(ty).max(param.align.unwrap_or(1).into()));
    let original = interpose(function, address, Ty::pointer(context.memory.parameters), Op::ALLOCA);
    let size = function.constant(Ty::I64, types.size(ty));
    function.set_args(address, &[size]);
    function[address].imm = access.0.into();
    let copy = Inst::new(Op::MEMCPY, Ty::VOID).with_access(access.with(Field::SOURCE_ALIGN, access.get(Field::ALIGN)));
    prologue.extend([address, function.make(copy.from(function[address].origin), &[address, original, size])]);
    original
}
