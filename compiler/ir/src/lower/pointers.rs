//! Pointers become integers, and each access records the address space that its pointer had. Alias tags go, and
//! so do all markers but debug values.

use std::cmp::Ordering;

use crate::{AliasTag, Field, Flags, Function, Inst, Op, OperandKind, Operations, Result, Traits, Ty, Types, Value};

pub fn erase_pointers(function: &mut Function, types: &Types, operations: &dyn Operations) -> Result<()> {
    for block in function.blocks() {
        let mut insts = std::mem::take(&mut function[block]);
        insts.retain(|&value| !function[value].op.is_marker() || function[value].op == Op::DEBUG_VALUE);
        for &value in &insts {
            let Inst { op, ty, .. } = function[value];
            match op {
                Op::PTRADD => {
                    function[value].become_op(Op::ADD);
                    function[value].flags = Flags::ADDRESS;
                }
                Op::PTRTOINT | Op::INTTOPTR => {
                    let operand = function.arg(value, 0);
                    match types.bits(function[operand].ty).cmp(&types.bits(ty)) {
                        Ordering::Less => function[value].become_op(Op::ZEXT),
                        Ordering::Equal => function.replace(value, operand),
                        Ordering::Greater => function[value].become_op(Op::TRUNC),
                    }
                }
                Op::VA_ARG | Op::VA_START => {
                    record(operations, function, value, Field::SPACE, function[function.arg(value, 0)].ty)?;
                }
                Op::ADDRSPACECAST => record_spaces(operations, function, value)?,
                Op::LOAD | Op::STORE => {
                    function[value] = function[value].with_alias_tag(AliasTag::NONE);
                    record(operations, function, value, Field::SPACE, function[function.arg(value, 0)].ty)?;
                }
                _ if op.traits().contains(Traits::ACCESS | Traits::HAS_RULES) => {
                    function[value] = function[value].with_alias_tag(AliasTag::NONE);
                    record_spaces(operations, function, value)?;
                }
                _ => {}
            }
        }
        function[block] = insts;
    }
    for value in (0..function.value_count() as u32).map(Value) {
        if function[value].ty.element().is_pointer() {
            function[value].ty = types.erase_pointers(function[value].ty);
        }
    }
    function.resolve_aliases();
    Ok(())
}

/// Where several pointers set one field, the first operand's space counts.
fn record_spaces(operations: &dyn Operations, function: &mut Function, value: Value) -> Result<()> {
    let op = function[value].op;
    let field = |kind: Option<OperandKind>| match kind? {
        OperandKind::Address => Some(Field::SPACE),
        OperandKind::Source => Some(Field::SOURCE_SPACE),
        _ => None,
    };
    for n in (0..function.result_count(value)).rev() {
        let ty = function[value.result(n)].ty;
        if let Some(field) = ty.space().and_then(|_| field(operations.result(op, n))) {
            record(operations, function, value, field, ty)?;
        }
    }
    for n in (0..function.args(value).len()).rev() {
        let ty = function[function.arg(value, n)].ty;
        if let Some(field) = ty.space().and_then(|_| field(operations.operand(op, n))) {
            record(operations, function, value, field, ty)?;
        }
    }
    Ok(())
}

fn record(operations: &dyn Operations, function: &mut Function, value: Value, field: Field, pointer: Ty) -> Result<()> {
    let inst = &mut function[value];
    let space = pointer.space().unwrap_or(0);
    let Some(place) = operations.spaces().iter().position(|&known| known == space) else {
        refuse!(inst.origin.source, "the target has no address space {space}");
    };
    inst.set_access(inst.access().with(field, place as u32));
    Ok(())
}
