//! Pointers become integers, and each access records the address space that its pointer had.

use lowerdeck_ir::{Error, Field, Flags, Function, Inst, Op, Result, Ty, Value};
use lowerdeck_runtime::tables::SlotKind;

use crate::Context;

pub fn erase_pointers(context: &Context, function: &mut Function) -> Result<()> {
    let types = &context.module.types;
    for block in function.blocks() {
        for index in 0..function[block].len() {
            let value = function[block][index];
            let Inst { op, ty, .. } = function[value];
            match op {
                Op::PTRADD => (function[value].op, function[value].flags) = (Op::ADD, Flags::ADDRESS),
                Op::PTRTOINT | Op::INTTOPTR => {
                    let operand = function.arg(value, 0);
                    match types.erase_pointers(function[operand].ty).bits().cmp(&types.erase_pointers(ty).bits()) {
                        std::cmp::Ordering::Less => function[value].op = Op::ZEXT,
                        std::cmp::Ordering::Equal => function.replace(value, operand),
                        std::cmp::Ordering::Greater => function[value].op = Op::TRUNC,
                    }
                }
                Op::VA_ARG | Op::VA_START => {
                    function[value].imm <<= 32;
                    record(context, function, value, Field::SPACE, function[function.arg(value, 0)].ty)?;
                }
                _ if op >= Op::LOAD || op == Op::ADDRSPACECAST => record_spaces(context, function, value)?,
                _ => {}
            }
        }
    }
    for value in (0..function.value_count() as u32).map(Value) {
        if function[value].ty.element().is_pointer() {
            function[value].ty = types.erase_pointers(function[value].ty);
        }
    }
    function.settle();
    Ok(())
}

fn record_spaces(context: &Context, function: &mut Function, value: Value) -> Result<()> {
    let op = function[value].op;
    let (params, results) = (context.tables.params(op), context.tables.results(op));
    // An operand's space counts, if the result has one too.
    for n in (0..params.len() + results.len()).rev() {
        let field = match params.get(n).unwrap_or_else(|| &results[n - params.len()]).kind {
            SlotKind::Address => Field::SPACE,
            SlotKind::Source => Field::SOURCE_SPACE,
            _ => continue,
        };
        let pointer = if n < params.len() { function.arg(value, n) } else { value.result(n - params.len()) };
        record(context, function, value, field, function[pointer].ty)?;
    }
    Ok(())
}

fn record(context: &Context, function: &mut Function, value: Value, field: Field, pointer: Ty) -> Result<()> {
    let (inst, space) = (&mut function[value], pointer.space().unwrap_or(0));
    let place = context.tables.spaces.iter().position(|&known| known == space);
    let place =
        place.ok_or_else(|| Error::new(inst.origin.source, format!("the target has no address space {space}")))?;
    *inst = inst.with_access(inst.access().with(field, place as u32));
    Ok(())
}
