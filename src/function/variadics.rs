//! Variadic arguments lie in one buffer, and a `va_list` holds the generic address of the next.

use lowerdeck_frontend::{Extension, Param};
use lowerdeck_rules::{Construct, space, table};
use lowerdeck_runtime::ir::{Access, Field, Op, Ty, Value};
use lowerdeck_runtime::legalize::{Legalizer, Values};
use lowerdeck_runtime::tables::Key;

use super::calls::Argument;
use super::host::{FunctionHost, Place};
use super::slots::Slot;

impl FunctionHost<'_, '_, '_> {
    /// The room that an argument takes, and its alignment, which can't exceed the buffer's.
    fn variadic_layout(&self, ty: Ty) -> (u64, u64) {
        let [least, most] = [table::LEAST_VARIADIC_BYTES, table::VARIADIC_ALIGNMENT]
            .map(|constant| self.unit.gpu.number(constant) as u64);
        let types = &self.unit.module.types;
        if ty.is_int() {
            (types.size(ty).max(least), types.align(ty).clamp(least, most))
        } else {
            (types.size(ty), types.align(ty).min(most))
        }
    }

    pub fn variadic_argument(&self, legalizer: &mut Legalizer, params: &[Param], values: &[Value]) -> Argument {
        match self.unit.gpu.require(Construct::VariadicFunction, "a variadic call", 0) {
            Ok(version) => self.needs.borrow_mut().version = version,
            Err(error) => legalizer.fail(error.message),
        }
        let types = &self.unit.module.types;
        let align = self.unit.gpu.number(table::VARIADIC_ALIGNMENT) as u64;
        let mut argument =
            Argument { slot: Slot::buffer(0, align, Default::default()), values: Values::new(), copies: Vec::new() };
        let (mut end, mut rest) = (0u64, values);
        for param in params {
            let own = rest.split_off(..types.leaf_count(param.ty) as usize).unwrap_or_default();
            let (size, align) = self.variadic_layout(param.byval.unwrap_or(param.ty));
            let start = end.next_multiple_of(align);
            end = start + size;
            if param.byval.is_some() {
                argument.copies.extend(self.copy_of(legalizer, param, own, start));
            } else if param.ty.is_int() && types.size(param.ty) < size {
                let (extend, ty) =
                    (if param.extension == Extension::Sign { Op::SEXT } else { Op::ZEXT }, Ty::int(8 * size as u32));
                argument.slot.leaves.push((start, ty));
                argument.values.push(legalizer.emit_as(extend, own, ty));
            } else {
                types.leaves(param.ty, &mut |offset, leaf| {
                    argument.slot.leaves.push((start + offset, types.erase_pointers(leaf)))
                });
                argument.values.extend_from_slice(own);
            }
        }
        argument.slot.size = end.max(1).next_multiple_of(align);
        argument
    }

    pub fn start_variadics(&self, legalizer: &mut Legalizer, list: Place) -> Values {
        if !self.subject.signature.is_variadic {
            legalizer.fail("`llvm.va_start` can only be called in a variadic function");
        }
        let name = legalizer.text(|text| text.extend(self.subject.variadic_name(self.unit)));
        let symbol = legalizer.symbol(name, Ty::I64, false);
        let on_stack = self.stack_address(legalizer, symbol, Ty::I64);
        let spaces =
            self.access(space::GENERIC, 1).with(Field::SOURCE_SPACE, self.access(space::LOCAL, 1).get(Field::SPACE));
        let first = legalizer.emit(&Key::new(Op::ADDRSPACECAST, &[Ty::I64, Ty::I64]).with_access(spaces), &[on_stack]);
        as_pointer(list).store(legalizer, first);
        Values::new()
    }

    pub fn next_variadic(&self, legalizer: &mut Legalizer, list: Place, ty: Ty) -> Values {
        let ((size, align), types) = (self.variadic_layout(ty), &self.unit.module.types);
        let mut address = as_pointer(list).load(legalizer, Ty::I64);
        for (op, constant) in [(Op::ADD, align as i64 - 1), (Op::AND, -(align as i64))] {
            let constant = legalizer.constant(Ty::I64, constant);
            address = legalizer.emit_as(op, &[address, constant], Ty::I64);
        }
        let (place, mut values) = (Place { address, access: self.access(space::GENERIC, align) }, Values::new());
        let next = place.at(legalizer, size).address;
        as_pointer(list).store(legalizer, next);
        types.leaves(ty, &mut |offset, leaf| {
            values.push(place.at(legalizer, offset).load(legalizer, types.erase_pointers(leaf)))
        });
        values
    }
}

fn as_pointer(list: Place) -> Place {
    Place { access: Access::aligned(8).with(Field::SPACE, list.access.get(Field::SPACE)), ..list }
}
