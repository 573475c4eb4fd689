//! Variadic arguments lie in one buffer, and a `va_list` holds the generic address of the next.
//!
//! llc has two conventions, and objects link only if we follow both. For a module whose triple says `nvptx64`, the
//! buffer is on the caller's stack and its address is passed. For one that names no target, the buffer itself is.

use lowerdeck_ir::{Access, Extension, Field, Op, Param, Ty, Value};
use lowerdeck_rules::{Construct, input, space};
use lowerdeck_runtime::legalize::{Legalizer, Values};
use lowerdeck_runtime::tables::Key;

use super::calls::Argument;
use super::host::{FunctionHost, Place};
use super::slots::Slot;

impl FunctionHost<'_, '_, '_> {
    /// The room that an argument takes, and its alignment.
    fn variadic_layout(&self, ty: Ty) -> (u64, u64) {
        let types = &self.unit.module.types;
        let row = self.unit.gpu.target.variadic_argument(input::VariadicArgument {
            by_address: self.unit.options.passes_variadics_by_address,
            is_integer: ty.is_int(),
            size: types.size(ty) as i64,
            alignment: types.align(ty) as i64,
        });
        (row.room as u64, row.aligned_to as u64)
    }

    pub fn variadic_argument(&self, legalizer: &mut Legalizer, params: &[Param], values: &[Value]) -> Argument {
        let buffer = self.lay_out_variadics(legalizer, params, values);
        if !self.unit.options.passes_variadics_by_address {
            match self.unit.gpu.require(Construct::VariadicFunction, "a variadic call", 0) {
                Ok(version) => self.raise_version(version),
                Err(error) => legalizer.fail(&*error.message),
            }
            return buffer;
        }
        let address = self.stack_slot(legalizer, buffer.slot.size, buffer.slot.align, Ty::I64);
        self.store_argument(
            legalizer,
            Place { address, access: self.access(space::LOCAL, buffer.slot.align) },
            &buffer,
        );
        let values = smallvec::smallvec![self.generic_from_stack(legalizer, address)];
        Argument { slot: Slot::address(self.unit), values, copies: Vec::new() }
    }

    fn lay_out_variadics(&self, legalizer: &mut Legalizer, params: &[Param], mut values: &[Value]) -> Argument {
        let types = &self.unit.module.types;
        let slot = Slot::buffer(0, self.unit.gpu.target.variadic_alignment() as u64, Default::default());
        let mut buffer = Argument { slot, values: Values::new(), copies: Vec::new() };
        for param in params {
            let own = values.split_off(..types.leaf_count(param.ty) as usize).unwrap_or_default();
            let (size, align) = self.variadic_layout(param.byval.unwrap_or(param.ty));
            let start = buffer.slot.size.next_multiple_of(align);
            (buffer.slot.size, buffer.slot.align) = (start.saturating_add(size), buffer.slot.align.max(align));
            if param.byval.is_some() {
                buffer.copies.extend(self.copy_of(legalizer, param, own, start));
            } else if param.ty.is_int() && types.size(param.ty) < size {
                let (extend, ty) =
                    (if param.extension == Extension::Sign { Op::SEXT } else { Op::ZEXT }, Ty::int(8 * size as u32));
                buffer.slot.leaves.push((start, ty));
                buffer.values.push(legalizer.emit_as(extend, own, ty));
            } else {
                types.leaves(param.ty, &mut |offset, leaf| {
                    buffer.slot.leaves.push((start + offset, types.erase_pointers(leaf)))
                });
                buffer.values.extend_from_slice(own);
            }
        }
        buffer.slot.size = buffer.slot.size.max(1).next_multiple_of(buffer.slot.align);
        buffer
    }

    pub fn generic_from_stack(&self, legalizer: &mut Legalizer, address: Value) -> Value {
        let spaces =
            self.access(space::GENERIC, 1).with(Field::SOURCE_SPACE, self.access(space::LOCAL, 1).get(Field::SPACE));
        legalizer.emit(&Key::new(Op::ADDRSPACECAST, &[Ty::I64, Ty::I64]).with_access(spaces), &[address])
    }

    pub fn start_variadics(&self, legalizer: &mut Legalizer, list: Place) -> Values {
        if !self.subject.signature.is_variadic {
            legalizer.fail("`llvm.va_start` can only be called in a variadic function");
        }
        let formal =
            self.slot_place(legalizer, &self.subject.variadic_name(self.unit), &Slot::address(self.unit), space::PARAM);
        let first = if self.unit.options.passes_variadics_by_address {
            formal.load(legalizer, Ty::I64)
        } else {
            let on_stack = self.stack_address(legalizer, formal.address, Ty::I64);
            self.generic_from_stack(legalizer, on_stack)
        };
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
