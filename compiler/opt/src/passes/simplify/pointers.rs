//! Addresses, and the instructions that have effects.

use lowerdeck_ir::{Access, Address, Field, Flags, Inst, Op, Traits, Ty, Value};

use super::fold::{self, Loaded};
use super::{Walk, relations};
use crate::analysis::linear::strip_offsets;

/// The widest access gains nothing from more alignment than this.
const MOST_USEFUL_ALIGN: u64 = 32;

impl Walk<'_, '_> {
    pub fn simplify_pointer(&mut self, value: Value) -> Option<Value> {
        let Inst { op, ty, flags, .. } = self.function[value];
        let source = self.function.arg(value, 0);
        let inner = self.function[source];
        let inner_source = || self.function.arg(source, 0);
        match (op, inner.op) {
            (Op::PTRADD, _) => self.simplify_offset(source, self.function.arg(value, 1), flags),
            (Op::ADDRSPACECAST, Op::ADDRSPACECAST)
                if self.function[inner_source()].ty == ty && inner.ty.element() == Ty::PTR =>
            {
                Some(inner_source())
            }
            (Op::INTTOPTR, Op::PTRTOINT)
                if self.function[inner_source()].ty == ty && inner.ty == self.context.offset_type(ty) =>
            {
                Some(inner_source())
            }
            (Op::PTRTOINT, Op::INTTOPTR)
                if self.function[inner_source()].ty == ty && ty == self.context.offset_type(inner.ty) =>
            {
                Some(inner_source())
            }
            _ => None,
        }
    }

    /// Keeps a constant offset at the end of an address, where it costs nothing and can meet others.
    fn simplify_offset(&mut self, base: Value, step: Value, flags: Flags) -> Option<Value> {
        let (ty, offset_ty) = (self.function[base].ty, self.function[step].ty);
        let own = self.function.signed(step);
        if own == Some(0) {
            return Some(base);
        }
        let (Op::PTRADD, &[root, first]) = (self.function[base].op, self.function.args(base)) else { return None };
        let sum = self.function.signed(first)?.checked_add(own?).filter(|&sum| offset_ty.signed(sum as u64) == sum)?;
        let sum = self.function.constant(offset_ty, sum as u64);
        Some(self.emit(Op::PTRADD, flags & self.function[base].flags, ty, &[root, sum]))
    }

    /// Two pointers as offsets from a base that they share. Also says whether neither offset wraps its address.
    fn offsets_from_one_base(&mut self, a: Value, b: Value) -> Option<([Value; 2], bool)> {
        let function = &mut *self.function;
        let zero = function.constant(self.context.offset_type(function[a].ty), 0);
        let step = |pointer: Value| match *function.args(pointer) {
            [base, step] if function[pointer].op == Op::PTRADD => {
                Some((base, step, function[pointer].flags.contains(Flags::NSW)))
            }
            _ => None,
        };
        let views = |pointer: Value| [Some((pointer, zero, true)), step(pointer)].into_iter().flatten();
        let (left, right) = views(a)
            .flat_map(|left| views(b).map(move |right| (left, right)))
            .find(|(left, right)| left.0 == right.0)?;
        Some(([left.1, right.1], left.2 && right.2))
    }

    pub fn compare_pointers(&mut self, value: Value) -> Option<Value> {
        let op = self.function[value].op;
        let &[a, b] = self.function.args(value) else { return None };
        if !self.function[a].ty.is_pointer() {
            return self.compare_as_pointers(op, a, b);
        }
        let (offsets, are_exact) = self.offsets_from_one_base(a, b)?;
        let op = match op {
            Op::EQ | Op::NE => op,
            Op::ULT if are_exact => Op::SLT,
            Op::ULE if are_exact => Op::SLE,
            Op::UGT if are_exact => Op::SGT,
            Op::UGE if are_exact => Op::SGE,
            _ => return None,
        };
        Some(self.op(op, Ty::I1, &offsets))
    }

    /// The pointer that an integer holds all the bits of.
    fn pointer_in(&self, value: Value) -> Option<Value> {
        let inst = &self.function[value];
        let pointer = (inst.op == Op::PTRTOINT).then(|| self.function.arg(value, 0))?;
        let ty = self.function[pointer].ty;
        (ty.is_pointer() && inst.ty == self.context.offset_type(ty)).then_some(pointer)
    }

    /// A pointer that is only compared does not escape, as one that becomes an integer does.
    fn compare_as_pointers(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let left = self.pointer_in(a)?;
        let ty = self.function[left].ty;
        let right = match self.function.bits(b) {
            Some(bits) => self.function.constant(ty, bits),
            None => self.pointer_in(b).filter(|&right| self.function[right].ty == ty)?,
        };
        Some(self.op(op, Ty::I1, &[left, right]))
    }

    pub fn subtract_pointers(&mut self, value: Value) -> Option<Value> {
        let a = self.pointer_in(self.function.arg(value, 0))?;
        let b = self.pointer_in(self.function.arg(value, 1))?;
        let (offsets, _) = self.offsets_from_one_base(a, b)?;
        Some(self.op(Op::SUB, self.function[value].ty, &offsets))
    }

    /// As [`simplify`](Self::simplify), for an instruction that is no plain computation.
    pub fn simplify_effect(&mut self, value: Value) -> Value {
        let inst = self.function[value];
        let is_plain = inst.access().is_plain();
        let simpler = match inst.op {
            Op::ASSUME => self.simplify_assumption(value),
            Op::ALLOCA => {
                if let Some(fact) = self.deduce_pointer(value) {
                    self.state.facts.define(value, fact);
                }
                None
            }
            Op::LIFETIME_START | Op::LIFETIME_END => {
                let (object, _) = strip_offsets(self.function, self.function.arg(value, 0));
                (self.function[object].op != Op::ALLOCA).then_some(Value::NONE)
            }
            Op::LOAD if is_plain => {
                fold::load_constant(self.function, self.context, value).map(|loaded| match loaded {
                    Loaded::Value(constant) => constant,
                    Loaded::Address(address) => self.address(address),
                })
            }
            Op::STORE if is_plain => {
                (self.function[self.function.arg(value, 1)].op == Op::UNDEF).then_some(Value::NONE)
            }
            Op::MEMCPY | Op::MEMMOVE
                if is_plain && let Some(size @ (1 | 2 | 4 | 8)) = self.function.bits(self.function.arg(value, 2)) =>
            {
                self.copy_word(value, size);
                Some(Value::NONE)
            }
            op if op.is(Traits::BULK) && is_plain => {
                let &[to, from, size] = self.function.args(value) else { return value };
                (to == from || self.function[from].op == Op::UNDEF || self.function.bits(size) == Some(0))
                    .then_some(Value::NONE)
            }
            _ => None,
        };
        if let Some(simpler) = simpler {
            return simpler;
        }
        if matches!(inst.op, Op::LOAD | Op::STORE) || inst.op.is(Traits::BULK) {
            self.raise_alignment(value, 0, Field::ALIGN);
        }
        if matches!(inst.op, Op::MEMCPY | Op::MEMMOVE) {
            self.raise_alignment(value, 1, Field::SOURCE_ALIGN);
        }
        self.keep(value);
        value
    }

    /// The passes over memory know more of a load and a store than of a copy.
    fn copy_word(&mut self, copy: Value, size: u64) {
        let Inst { origin, .. } = self.function[copy];
        let access = self.function[copy].access();
        let [to, from] = [0, 1].map(|n| self.function.arg(copy, n));
        let aligned = |field: Field| Access::aligned(1 << access.get(field));
        let load = Inst::new(Op::LOAD, Ty::int(u8::BITS * size as u32)).with_access(aligned(Field::SOURCE_ALIGN));
        let load = self.function.make(load.with_origin(origin), &[from]);
        let word = self.simplify_effect(load);
        let store = Inst::new(Op::STORE, Ty::VOID).with_access(aligned(Field::ALIGN));
        let store = self.function.make(store.with_origin(origin), &[to, word]);
        self.simplify_effect(store);
    }

    fn address(&mut self, address: Address) -> Value {
        let own = Ty::pointer(self.context.module.globals[address.global as usize].space);
        let ty = Ty::pointer(address.space);
        let mut pointer = self.function.global(own, address.global);
        if own != ty {
            pointer = self.op(Op::ADDRSPACECAST, ty, &[pointer]);
        }
        let addend = self.function.constant(self.context.offset_type(ty), address.addend as u64);
        self.op(Op::PTRADD, ty, &[pointer, addend])
    }

    fn raise_alignment(&mut self, access: Value, operand: usize, field: Field) {
        let known = self.fact(self.function.arg(access, operand)).align().min(MOST_USEFUL_ALIGN).trailing_zeros();
        let inst = &mut self.function[access];
        inst.set_access(inst.access().with(field, inst.access().get(field).max(known)));
    }

    /// An assumption that is known already goes. One about an `i1` is restated, so that it keeps nothing alive.
    fn simplify_assumption(&mut self, value: Value) -> Option<Value> {
        let op = self.function[value].predicate();
        let &[a, b] = self.function.args(value) else { return None };
        if self.decide(op, a, b).is_some() {
            return Some(Value::NONE);
        }
        if self.function[a].ty != Ty::I1 {
            self.assume_relation(op, a, b, relations::DEEPEST);
            return None;
        }
        let holds =
            self.function.bits(b).filter(|_| matches!(op, Op::EQ | Op::NE)).map(|bits| (bits != 0) == (op == Op::EQ));
        let Some(holds) = holds else { return Some(Value::NONE) };
        // A caller may pass a comparison.
        let stays = self.function[a].op == Op::PARAM;
        self.restate(a, holds);
        self.assume(a, holds);
        (!stays).then_some(Value::NONE)
    }

    fn restate(&mut self, condition: Value, holds: bool) {
        let op = self.function[condition].op;
        match *self.function.args(condition) {
            [a, b] if op.is_integer_compare() && self.function[a].ty != Ty::I1 => {
                let predicate = if holds { op } else { op.negated().unwrap_or(op) };
                let restated = self.function.make(Inst::assume(predicate).with_origin(self.origin), &[a, b]);
                self.keep(restated);
            }
            [pointer] if holds && !op.is_core() && self.function[pointer].ty == Ty::PTR => {
                let name = self.context.operations.name(op);
                if let Some(&(_, space)) = self.context.memory.space_tests.iter().find(|test| test.0 == name) {
                    // Inference of address spaces follows the casts.
                    let specific = self.op(Op::ADDRSPACECAST, Ty::pointer(space), &[pointer]);
                    let generic = self.op(Op::ADDRSPACECAST, Ty::PTR, &[specific]);
                    self.state.facts.scoped(pointer).stand_in = Some(generic);
                }
            }
            _ => {}
        }
    }
}
