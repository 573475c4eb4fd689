//! What the legalizer leaves to the product: parameters, results, globals and the stack.

use std::cell::RefCell;

use lowerdeck_ir::{Access, Block, Body, Extension, Field, Function, GlobalId, Op, Ty, Value};
use lowerdeck_rules::space;
use lowerdeck_runtime::legalize::{Host, Legalizer, Offsets, Values};
use lowerdeck_runtime::tables::Key;
use rustc_hash::FxHashSet;

use super::slots::Slot;
use super::{Subject, lacks_address};
use crate::dwarf::Plan;
use crate::unit::Unit;

/// The largest stack frame that any GPU gives a thread.
const STACK_BYTES: u64 = 1 << 32;

/// What a function has been found to need of its module, and of its own header.
#[derive(Default)]
pub struct Needs {
    pub globals: Vec<GlobalId>,
    pub routines: Vec<Op>,
    pub calls_pointer: bool,
    /// Sizes and alignments.
    pub stack_slots: Vec<(u64, u64)>,
    pub version: i64,
    pub assemblies: u32,
    /// Whether any assembly has an operand that is tied to a result.
    pub has_ties: bool,
    /// For a debugger: each alloca with the number of its slot, and each marker with the copy that holds its address.
    pub allocas: Vec<(Value, usize)>,
    pub held: Vec<(Value, Value)>,
}

pub struct FunctionHost<'h, 'a, 's> {
    pub unit: &'h Unit<'a, 's>,
    pub subject: &'h Subject<'h, 's>,
    pub body: &'h Body,
    read_in_place: &'h [usize],
    pub plan: Option<&'h Plan>,
    fixed_allocas: Vec<Value>,
    pub needs: RefCell<Needs>,
    /// The text and the constraints of the assemblies whose syntax has been checked.
    pub checked: RefCell<FxHashSet<(&'h str, &'h str)>>,
}

/// A place in memory, or in a slot.
#[derive(Clone, Copy)]
pub struct Place {
    pub address: Value,
    pub access: Access,
}

/// The allocas that run once, in the entry block. Sorted.
pub fn fixed_allocas(function: &Function) -> Vec<Value> {
    let is_fixed =
        |value: &Value| function[*value].op == Op::ALLOCA && function.bits(function.arg(*value, 0)).is_some();
    let mut allocas: Vec<_> = function[Block::ENTRY].iter().copied().filter(is_fixed).collect();
    allocas.sort_unstable();
    allocas
}

impl Place {
    pub fn at(self, legalizer: &mut Legalizer, offset: u64) -> Place {
        if offset == 0 {
            return self;
        }
        let ty = legalizer.ty(self.address);
        let distance = legalizer.constant(ty, offset as i64);
        Place { address: legalizer.emit_as(Op::ADD, &[self.address, distance], ty), access: self.access.at(offset) }
    }

    pub fn load(self, legalizer: &mut Legalizer, ty: Ty) -> Value {
        if !legalizer.accepts(ty) {
            return legalizer.undef(ty);
        }
        legalizer.emit(&Key::new(Op::LOAD, &[ty, legalizer.ty(self.address)]).with_access(self.access), &[self.address])
    }

    /// Loads a `stored`, and truncates it to `ty`.
    pub fn load_as(self, legalizer: &mut Legalizer, stored: Ty, ty: Ty) -> Value {
        let whole = self.load(legalizer, stored);
        if stored == ty { whole } else { legalizer.emit_as(Op::TRUNC, &[whole], ty) }
    }

    pub fn store(self, legalizer: &mut Legalizer, value: Value) {
        let key = Key::new(Op::STORE, &[legalizer.ty(value), legalizer.ty(self.address)]);
        legalizer.emit(&key.with_access(self.access), &[self.address, value]);
    }
}

impl<'h, 'a, 's> FunctionHost<'h, 'a, 's> {
    pub fn new(
        unit: &'h Unit<'a, 's>,
        subject: &'h Subject<'h, 's>,
        body: &'h Body,
        read_in_place: &'h [usize],
        plan: Option<&'h Plan>,
    ) -> Self {
        let stack_slots = plan.map(|plan| plan.homes.clone()).unwrap_or_default();
        FunctionHost {
            unit,
            subject,
            body,
            read_in_place,
            plan,
            fixed_allocas: fixed_allocas(&body.function),
            needs: RefCell::new(Needs { stack_slots, ..Needs::default() }),
            checked: RefCell::default(),
        }
    }

    pub fn finish(self) -> Needs {
        self.needs.into_inner()
    }

    pub fn raise_version(&self, version: i64) {
        let mut needs = self.needs.borrow_mut();
        needs.version = needs.version.max(version);
    }

    pub fn access(&self, space: u32, align: u64) -> Access {
        Access::aligned(align).with(Field::SPACE, self.unit.gpu.space(space).unwrap_or(0))
    }

    /// The memory of a slot. `space` tells a function's own parameters from the slots of calls and results.
    pub fn slot_place(&self, legalizer: &mut Legalizer, name: &[u8], slot: &Slot, space: u32) -> Place {
        let name = legalizer.text(|text| text.extend_from_slice(name));
        let offsets = if space == space::CALL { Offsets::Always } else { Offsets::UnlessZero };
        Place { address: legalizer.symbol(name, Ty::I64, offsets), access: self.access(space, slot.align) }
    }

    /// Writes a value's leaves, or the integer that it is extended to.
    pub fn fill(&self, legalizer: &mut Legalizer, place: Place, slot: &Slot, values: &[Value]) {
        for (&(offset, ty), &value) in slot.leaves.iter().zip(values) {
            let extend = match slot.extension {
                _ if slot.stored_as(ty) == ty => None,
                Extension::Sign => Some(Op::SEXT),
                Extension::Zero => Some(Op::ZEXT),
                // Other compilers read a `bool` as a whole byte.
                Extension::None if ty.element() == Ty::I1 => Some(Op::ZEXT),
                Extension::None => Some(Op::ANYEXT),
            };
            let value = extend.map_or(value, |op| legalizer.emit_as(op, &[value], slot.stored_as(ty)));
            place.at(legalizer, offset).store(legalizer, value);
        }
    }

    /// The address of a parameter, as that of its copy on the stack.
    pub fn stack_address(&self, legalizer: &mut Legalizer, symbol: Value, ty: Ty) -> Value {
        let address = legalizer.emit_as(Op::COPY, &[symbol], Ty::I64);
        if ty == Ty::I64 { address } else { legalizer.emit_as(Op::TRUNC, &[address], ty) }
    }

    /// Whether the function does more with the global than call it.
    fn takes_address_of(&self, global: GlobalId) -> bool {
        let function = &self.body.function;
        let operands = |&inst: &Value| &function.args(inst)[usize::from(function[inst].op == Op::CALL)..];
        let mut operands = function.blocks().flat_map(|block| &function[block]).flat_map(operands);
        operands.any(|&value| function[value].op == Op::GLOBAL && function[value].global() == global)
    }

    fn alloca(&self, legalizer: &mut Legalizer, source: &Function, inst: Value, size: Value) -> Value {
        let (ty, access) = (source[inst].ty, source[inst].access());
        let Some(size) = legalizer.bits(size).filter(|_| self.fixed_allocas.binary_search(&inst).is_ok()) else {
            return legalizer.emit(&Key::new(Op::STACK_ALLOCATE, &[ty]).with_access(access), &[size]);
        };
        if size >= STACK_BYTES {
            legalizer.fail("this alloca is larger than a thread's stack can be");
        }
        if self.plan.is_some() {
            let mut needs = self.needs.borrow_mut();
            let slot = needs.stack_slots.len();
            needs.allocas.push((inst, slot));
        }
        self.stack_slot(legalizer, size, access.align(), ty)
    }

    /// The address, in local memory, of some bytes of this function's frame.
    pub fn stack_slot(&self, legalizer: &mut Legalizer, size: u64, align: u64, ty: Ty) -> Value {
        let mut needs = self.needs.borrow_mut();
        let name = self.unit.names.stack_slot(self.plan.map(|plan| plan.function), needs.stack_slots.len());
        needs.stack_slots.push((size, align));
        let name = legalizer.text(|text| text.extend_from_slice(&name));
        legalizer.symbol(name, ty, Offsets::UnlessZero)
    }
}

impl Host for FunctionHost<'_, '_, '_> {
    fn parameters(&self, legalizer: &mut Legalizer, source: &Function) -> Values {
        let mut values = Values::new();
        for (n, (param, slot)) in self.subject.signature.params.iter().zip(&self.subject.slots).enumerate() {
            let place = slot
                .as_ref()
                .map(|slot| self.slot_place(legalizer, &self.subject.formal_name(self.unit, n), slot, space::PARAM));
            if param.byval.is_some() {
                let ty = source[source.params[values.len()]].ty;
                values.push(match place {
                    None => legalizer.constant(ty, 0),
                    Some(place) if self.read_in_place.binary_search(&n).is_ok() => place.address,
                    Some(place) => self.stack_address(legalizer, place.address, ty),
                });
            } else if let (Some(slot), Some(place)) = (slot, place) {
                // An extended integer is read by its low bytes.
                let stored = |ty: Ty| if ty.is_vector() { slot.stored_as(ty) } else { ty };
                values.extend(
                    slot.leaves
                        .iter()
                        .map(|&(offset, ty)| place.at(legalizer, offset).load_as(legalizer, stored(ty), ty)),
                );
            }
        }
        // The addresses of aggregates that are indexed where they lie come after all leaves.
        for &n in self.read_in_place.iter().filter(|&&n| self.subject.signature.params[n].byval.is_none()) {
            let name = self.subject.formal_name(self.unit, n);
            values.extend(
                self.subject.slots[n]
                    .as_ref()
                    .map(|slot| self.slot_place(legalizer, &name, slot, space::PARAM).address),
            );
        }
        values
    }

    fn global(&self, legalizer: &mut Legalizer, global: GlobalId, ty: Ty) -> Value {
        self.needs.borrow_mut().globals.push(global);
        if let Some(fault) = lacks_address(self.unit, global)
            && self.takes_address_of(global)
        {
            legalizer.fail(fault);
        }
        let name = legalizer.text(|text| text.extend_from_slice(self.unit.names.of(global)));
        let is_function = self.unit.module.header(self.unit.resolve(global)).is_some();
        legalizer.symbol(name, ty, if is_function { Offsets::Never } else { Offsets::UnlessZero })
    }

    fn lower(&self, legalizer: &mut Legalizer, source: &Function, inst: Value, args: &[Value]) -> Values {
        match source[inst].op {
            Op::CALL => self.call(legalizer, source, inst, args),
            Op::ASM => self.assembly(legalizer, source, inst, args),
            Op::ALLOCA => smallvec::smallvec![self.alloca(legalizer, source, inst, args[0])],
            Op::DEBUG_VALUE => {
                self.marker(legalizer, source, inst, args);
                Values::new()
            }
            Op::VA_START => self.start_variadics(legalizer, Place { address: args[0], access: source[inst].access() }),
            Op::VA_ARG => self.next_variadic(
                legalizer,
                Place { address: args[0], access: source[inst].access() },
                source[inst].variadic_type(),
            ),
            _ => {
                if let Some(slot) = &self.subject.result {
                    let name = self.unit.names.result();
                    let place = self.slot_place(legalizer, &name, slot, space::CALL);
                    self.fill(legalizer, place, slot, args);
                }
                Values::new()
            }
        }
    }

    fn call_routine(&self, legalizer: &mut Legalizer, routine: Op, args: &[Value]) -> Values {
        self.routine_call(legalizer, routine, args)
    }
}
