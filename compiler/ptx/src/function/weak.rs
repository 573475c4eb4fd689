//! Declarations that say `extern_weak`. PTX has no symbol whose address may stay null.

use lowerdeck_ir::{Definition, Error, Function, GlobalId, Linkage, Op, Result, Value};
use lowerdeck_rules::space;

use super::lacks_address;
use crate::directives::Visibility;
use crate::unit::{Unit, is_weak_variable};

/// An address is followed through so many casts.
const MOST_CASTS: usize = 4;

/// How a weak declaration is printed, if not as a plain import.
pub fn visibility(unit: &Unit, id: GlobalId) -> Option<Visibility> {
    let global = &unit.module.globals[id as usize];
    let is_overridable = match global.definition {
        _ if global.linkage != Linkage::ExternWeak => false,
        // Nothing defines clang's `threadIdx`, so a variable gets a place that a definition elsewhere replaces.
        Definition::Variable(_) => matches!(global.space, space::GENERIC | space::GLOBAL | space::CONSTANT),
        // The assembler refuses a weak function that has no body, unless the driver supplies it.
        _ => lacks_address(unit, id).is_some(),
    };
    is_overridable.then_some(Visibility::Overridable)
}

/// Refuses a test of whether a weak variable exists, which would always say that it does.
pub fn check_comparisons(unit: &Unit, function: &Function) -> Result<()> {
    if !unit.has_weak_variables {
        return Ok(());
    }
    let uncast = |&value: &Value| match *function.args(value) {
        [operand] if !matches!(function[value].op, Op::LOAD | Op::CALL | Op::ASM | Op::VA_ARG) => Some(operand),
        _ => None,
    };
    let weak_variable = |address: Value| {
        let root = function[std::iter::successors(Some(address), uncast).take(1 + MOST_CASTS).last()?];
        let id = root.global();
        (root.op == Op::GLOBAL && is_weak_variable(&unit.module.globals[id as usize])).then_some(id)
    };
    let instructions = function.blocks().flat_map(|block| &function[block]);
    for &inst in instructions.filter(|&&inst| function[inst].op.is_integer_compare()) {
        if let Some(id) = function.args(inst).iter().copied().find_map(weak_variable) {
            let message = format!(
                "`{}` is `extern_weak`, but PTX can't tell whether a variable exists; link its definition",
                unit.display_name(id)
            );
            return Err(Error::new(function[inst].origin.source, message));
        }
    }
    Ok(())
}
