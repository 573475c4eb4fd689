//! The code that a debugger needs: labels, and the stores that keep variables in their homes.

use lowerdeck_ir::{Function, Op, Ty, Value};
use lowerdeck_rules::space;
use lowerdeck_runtime::legalize::{Legalizer, Offsets};

use super::host::{FunctionHost, Place};
use crate::dwarf::Action;
use crate::dwarf::expression::Step;

impl FunctionHost<'_, '_, '_> {
    pub(super) fn marker(&self, legalizer: &mut Legalizer, source: &Function, inst: Value, args: &[Value]) {
        let Some(plan) = self.plan else { return };
        match plan.actions[source[inst].debug_number()] {
            Action::Nothing => {}
            Action::Label(number) => {
                self.line(legalizer, |text| put!(text, &self.unit.names.debug_label(plan.function, number)[..], ":"));
            }
            Action::Store { home, offset, ty, ref steps } => {
                let value = if steps.is_empty() { args[0] } else { compute(legalizer, steps, args) };
                let value = resize(legalizer, value, ty, Op::ZEXT);
                let name = self.unit.names.stack_slot(Some(plan.function), home);
                let name = legalizer.text(|text| text.extend_from_slice(&name));
                let pointer = Ty::int(self.unit.module.types.pointer_bits(space::LOCAL));
                let address = legalizer.symbol(name, pointer, Offsets::UnlessZero);
                let place = Place { address, access: self.access(space::LOCAL, plan.homes[home].1) };
                place.at(legalizer, offset).store(legalizer, value);
            }
            Action::Hold => {
                let copy = legalizer.emit_as(Op::COPY, &args[..1], legalizer.ty(args[0]));
                // This prints nothing, and keeps the copy from being dropped.
                legalizer.assembly(&[], &[copy], &[], true);
                self.needs.borrow_mut().held.push((inst, copy));
            }
        }
    }
}

fn compute(legalizer: &mut Legalizer, steps: &[Step], args: &[Value]) -> Value {
    let mut stack = Vec::new();
    let pop = |stack: &mut Vec<Value>| stack.pop().expect("the steps were checked");
    for &step in steps {
        let value = match step {
            Step::Operand(n) => resize(legalizer, args[n], Ty::I64, Op::ZEXT),
            Step::Constant(bits) => legalizer.constant(Ty::I64, bits as i64),
            Step::Binary(op) => {
                let right = pop(&mut stack);
                legalizer.emit_as(op, &[pop(&mut stack), right], Ty::I64)
            }
            Step::Narrow(bits, extension) => {
                let narrow = resize(legalizer, pop(&mut stack), Ty::int(bits), extension);
                resize(legalizer, narrow, Ty::I64, extension)
            }
        };
        stack.push(value);
    }
    pop(&mut stack)
}

fn resize(legalizer: &mut Legalizer, value: Value, ty: Ty, extension: Op) -> Value {
    match legalizer.ty(value) {
        own if own == ty => value,
        own => legalizer.emit_as(if own.bits() < ty.bits() { extension } else { Op::TRUNC }, &[value], ty),
    }
}
