//! `llvm.is.constant` and `llvm.objectsize`: questions about the program that the compiler answers.

use lowerdeck_ir::{Definition, Function, Linkage, Op, Ty, Value};

use crate::Context;

/// A pointer is followed through so many offsets and casts.
const LONGEST_CHAIN: usize = 32;

/// An address is not known until the program is loaded, so it does not count.
pub fn is_manifest_constant(function: &Function, value: Value) -> bool {
    function[function.resolve(value)].op.is_constant()
}

/// The bytes from `pointer` to the end of its object, if the object is known.
pub fn object_size(context: &Context, function: &Function, mut pointer: Value, null_is_unknown: bool) -> Option<u64> {
    let mut offset = 0_i64;
    for _ in 0..LONGEST_CHAIN {
        pointer = function.resolve(pointer);
        let inst = &function[pointer];
        let size = match (inst.op, function.args(pointer)) {
            (Op::PTRADD, &[base, step]) => {
                offset = offset.checked_add(function[step].ty.signed(function.bits(step)?))?;
                pointer = base;
                continue;
            }
            (Op::ADDRSPACECAST, &[source]) => {
                pointer = source;
                continue;
            }
            (Op::ALLOCA, &[size]) => function.bits(size)?,
            // In other spaces an object may lie at address 0.
            (Op::CONSTANT, _) if inst.bits() == 0 && inst.ty == Ty::PTR && !null_is_unknown => 0,
            (Op::GLOBAL, _) => {
                let global = &context.module.globals[inst.global() as usize];
                let Definition::Variable(variable) = &global.definition else { return None };
                let is_final = matches!(
                    global.linkage,
                    Linkage::External | Linkage::Internal | Linkage::WeakOdr | Linkage::LinkOnceOdr
                );
                (is_final && global.is_defined()).then(|| context.module.types.size(variable.ty))?
            }
            _ => return None,
        };
        return Some(u64::try_from(offset).map_or(0, |offset| size.saturating_sub(offset)));
    }
    None
}
