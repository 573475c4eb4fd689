//! Addresses, and the instructions that touch memory.

use lowerdeck_ir::{Access, Field, Flags, Op, Order, Scope, Traits, Ty, Value};

use super::{Builder, Emitted, Operand};
use crate::types::{Shape, is_leaf};
use crate::{Result, limits};

/// What an instruction says about its access.
#[derive(Clone, Copy)]
pub(crate) struct Memory {
    pub align: Option<u64>,
    pub is_volatile: bool,
    pub order: Order,
    pub scope: Scope,
}

impl Memory {
    pub const PLAIN: Memory = Memory { align: None, is_volatile: false, order: Order::Plain, scope: Scope::System };

    #[inline]
    pub(super) fn access(self, default_align: impl FnOnce() -> u64) -> Access {
        Access::aligned(self.align.unwrap_or_else(default_align))
            .with(Field::VOLATILE, self.is_volatile.into())
            .with(Field::ORDER, self.order as u32)
            .with(Field::SCOPE, self.scope as u32)
    }
}

#[inline]
pub(crate) fn alignment(bytes: u64, at: u32) -> Result<u64> {
    if !bytes.is_power_of_two() || bytes > limits::ALIGNMENT {
        refuse!(at, "an alignment must be a power of two, at most {}", limits::ALIGNMENT);
    }
    Ok(bytes)
}

pub(crate) fn scope_named(name: &[u8], at: u32) -> Result<Scope> {
    Ok(match name {
        b"" => Scope::System,
        b"device" | b"agent" => Scope::Device,
        b"cluster" => Scope::Cluster,
        b"block" | b"workgroup" => Scope::Block,
        b"singlethread" => Scope::Thread,
        _ => refuse!(
            at,
            "unknown syncscope \"{}\"; the scopes are \"singlethread\", \"block\", \"cluster\", \"device\" and \"\"",
            name.escape_ascii()
        ),
    })
}

impl Builder<'_> {
    pub fn alloca(&mut self, ty: Ty, count: Option<Operand>, align: Option<u64>, space: u32) -> Result<Operand> {
        /// LLVM's preferred alignment for aggregates.
        const AGGREGATE_ALIGN: u64 = 8;
        self.types.require_sized(ty, self.at)?;
        let each = self.types.size(ty);
        let size = match count {
            None => self.body.function.constant(Ty::I64, each),
            Some(count) => {
                self.require(count, Ty::is_int, "an integer")?;
                let count = self.resize(count, Ty::I64, Op::ZEXT);
                match self.body.function.bits(count).map(|count| count.saturating_mul(each)) {
                    Some(size @ ..=limits::TYPE_BYTES) => self.body.function.constant(Ty::I64, size),
                    Some(_) => refuse!(self.at, "this `alloca` has over {} bytes", limits::TYPE_BYTES),
                    None => self.scale(count, Ty::I64, each, Flags::empty()),
                }
            }
        };
        let align = align.unwrap_or_else(|| self.types.align(ty).max(if is_leaf(ty) { 1 } else { AGGREGATE_ALIGN }));
        let inst = self.inst(Op::ALLOCA, Ty::pointer(space)).with_access(Access::aligned(align));
        Ok(Operand::leaf(inst.ty, self.emit(inst, &[size]), self.at))
    }

    fn scale(&mut self, value: Value, ty: Ty, factor: u64, flags: Flags) -> Value {
        if factor == 1 {
            return value;
        }
        let factor = self.body.function.constant(ty.element(), factor);
        let factor = self.repeat(factor, ty);
        self.emit(self.inst(Op::MUL, ty).with_flags(flags), &[value, factor])
    }

    /// Adds a constant to a pointer, or to each of a vector of them.
    #[inline]
    pub(super) fn displace(&mut self, address: Value, ty: Ty, offset: u64, flags: Flags) -> Value {
        if offset == 0 {
            return address;
        }
        let integers = self.types.erase_pointers(ty);
        let offset = self.body.function.constant(integers.element(), offset);
        let offset = self.repeat(offset, integers);
        self.emit(self.inst(Op::PTRADD, ty).with_flags(flags), &[address, offset])
    }

    /// `getelementptr`. The flags are `IN_BOUNDS`, `NSW` for `nusw`, and `NUW`.
    pub fn element_address(&mut self, flags: Flags, source: Ty, base: Operand, indices: &[Operand]) -> Result<Operand> {
        self.require(base, |ty| ty.space().is_some(), "a pointer")?;
        let ty = self.address_type(base, indices)?;
        if !indices.is_empty() {
            self.types.require_sized(source, self.at)?;
        }
        let integers = self.types.erase_pointers(ty);
        let mut address = if base.ty == ty { base.value() } else { self.repeat(base.value(), ty) };
        let (mut inside, mut offset) = (source, 0_u64);
        for (position, &index) in indices.iter().enumerate() {
            let constant = self.uniform_constant(index.value());
            let stride = match self.types.shape(inside) {
                _ if position == 0 => self.types.size(inside),
                Some(&Shape::Array { element, .. }) => {
                    inside = element;
                    self.types.size(inside)
                }
                Some(Shape::Struct { fields, .. }) => {
                    let number = constant.filter(|_| index.ty.element() == Ty::I32);
                    let Some(field) = number.and_then(|number| fields.get(number as usize)) else {
                        let (ty, count) = (self.types.display(inside), fields.len());
                        refuse!(index.at, "an index into `{ty}` must be an `i32` constant below {count}");
                    };
                    (inside, offset) = (field.ty, offset.wrapping_add(field.offset));
                    continue;
                }
                None if inside.is_vector() => {
                    inside = inside.element();
                    self.types.store_size(inside)
                }
                _ => refuse!(index.at, "`{}` has no members to index", self.types.display(inside)),
            };
            if let Some(constant) = constant {
                offset = offset.wrapping_add(stride.wrapping_mul(constant as u64));
            } else if stride != 0 {
                let own = index.ty.with_element(integers.element());
                let step = self.resize(index, own, Op::SEXT);
                let step = self.scale(step, own, stride, flags - Flags::EXACT);
                let step = if own == integers { step } else { self.repeat(step, integers) };
                address = self.emit(self.inst(Op::PTRADD, ty).with_flags(flags), &[address, step]);
            }
        }
        let address = self.displace(address, ty, offset & integers.element().mask(), flags);
        Ok(Operand::leaf(ty, address, self.at))
    }

    /// A `getelementptr` gives a vector if any of its operands is one.
    #[inline]
    fn address_type(&mut self, base: Operand, indices: &[Operand]) -> Result<Ty> {
        let mut ty = base.ty;
        for &index in indices {
            self.require(index, |ty| ty.element().is_int(), "an integer")?;
            if index.ty.is_vector() {
                if ty.is_vector() && ty.lanes() != index.ty.lanes() {
                    refuse!(index.at, "expected {} lanes, found {}", ty.lanes(), index.ty.lanes());
                }
                ty = self.types.vector(index.ty.lanes().into(), ty.element(), index.at)?;
            }
        }
        self.spend((ty.lanes() as usize - 1) * indices.len())?;
        Ok(ty)
    }

    #[inline]
    fn plain_access(&self, address: Operand, ty: Ty, memory: Memory, forbidden: Order) -> Result<Access> {
        self.require(address, Ty::is_pointer, "a pointer")?;
        self.types.require_sized(ty, self.at)?;
        if memory.order != Order::Plain {
            self.require_atomic(ty)?;
            if memory.order == forbidden || memory.order == Order::AcqRel {
                refuse!(self.at, "this instruction can't have the ordering `{}`", Order::NAMES[memory.order as usize]);
            }
        }
        Ok(memory.access(|| self.types.align(ty)))
    }

    #[inline]
    pub fn load(&mut self, ty: Ty, address: Operand, memory: Memory) -> Result<Operand> {
        let access = self.plain_access(address, ty, memory, Order::Release)?;
        self.leafwise(ty, |this, _, offset, leaf| {
            let address = this.displace(address.value(), address.ty, offset, Flags::IN_BOUNDS | Flags::NUW);
            this.emit(this.inst(Op::LOAD, leaf).with_access(access.at(offset)), &[address])
        })
    }

    #[inline]
    pub fn store(&mut self, value: Operand, address: Operand, memory: Memory) -> Result<Operand> {
        let access = self.plain_access(address, value.ty, memory, Order::Acquire)?;
        self.gather(&[value])?;
        self.leafwise(value.ty, |this, index, offset, _| {
            let leaf = this.scratch.values[index];
            let address = this.displace(address.value(), address.ty, offset, Flags::IN_BOUNDS | Flags::NUW);
            this.emit(this.inst(Op::STORE, Ty::VOID).with_access(access.at(offset)), &[address, leaf])
        })?;
        Ok(Operand::VOID)
    }

    /// For `!invariant.load`.
    pub(super) fn set_invariant(&mut self, emitted: Emitted) {
        self.amend(emitted, |inst| {
            if inst.op == Op::LOAD {
                *inst = inst.with_access(inst.access().with(Field::INVARIANT, 1));
            }
        });
    }

    /// For `!mem.cache_hint`.
    pub(super) fn set_cache_hints(&mut self, emitted: Emitted, hints: Access) {
        self.amend(emitted, |inst| {
            if matches!(inst.op, Op::LOAD | Op::STORE) {
                *inst = inst.with_access(Access(inst.access().0 | hints.0));
            }
        });
    }

    fn require_atomic(&self, ty: Ty) -> Result<()> {
        if !is_leaf(ty) || self.types.bits(ty) < 8 || !self.types.bits(ty).is_power_of_two() {
            let ty = self.types.display(ty);
            refuse!(
                self.at,
                "`{ty}` can't be atomic: that takes a scalar or vector whose size is a power of two bytes"
            );
        }
        Ok(())
    }

    fn update_access(&self, address: Operand, ty: Ty, memory: Memory) -> Result<Access> {
        self.require(address, Ty::is_pointer, "a pointer")?;
        self.require_atomic(ty)?;
        if memory.order == Order::Plain {
            refuse!(self.at, "an atomic update needs an ordering");
        }
        Ok(memory.access(|| self.types.store_size(ty)))
    }

    pub fn atomic_update(&mut self, op: Op, address: Operand, value: Operand, memory: Memory) -> Result<Operand> {
        if op.is(Traits::FLOAT_UPDATE) {
            self.require(value, |ty| ty.element().is_float(), "a floating-point value")?;
        } else if op == Op::ATOMIC_XCHG && value.ty.is_vector() {
            self.require_atomic(value.ty)?;
            let bits = self.cast(Op::BITCAST, Flags::empty(), value, Ty::int(self.types.bits(value.ty)))?;
            let old = self.atomic_update(op, address, bits, memory)?;
            return self.cast(Op::BITCAST, Flags::empty(), old, value.ty);
        } else if op != Op::ATOMIC_XCHG {
            self.require(value, |ty| ty.element().is_int(), "an integer")?;
        }
        let inst = self.inst(op, value.ty).with_access(self.update_access(address, value.ty, memory)?);
        Ok(Operand::leaf(value.ty, self.emit(inst, &[address.value(), value.value()]), self.at))
    }

    /// The operands are the address, the expected value and the new one.
    pub fn compare_exchange(&mut self, operands: [Operand; 3], mut memory: Memory, failure: Order) -> Result<Operand> {
        let [address, expected, new] = operands;
        self.require(expected, |ty| ty.is_int() || ty.is_pointer(), "an integer or a pointer")?;
        self.require_type(new.ty, expected.ty, new.at)?;
        memory.order = match (memory.order, failure) {
            (_, Order::Plain | Order::Release | Order::AcqRel) => {
                refuse!(self.at, "a `cmpxchg` can't fail with the ordering `{}`", Order::NAMES[failure as usize])
            }
            (Order::Monotonic, _) | (_, Order::SeqCst) => failure,
            (Order::Release, Order::Acquire) => Order::AcqRel,
            (success, _) => success,
        };
        let inst = self.inst(Op::CMPXCHG, new.ty).with_access(self.update_access(address, new.ty, memory)?);
        let ty = self.types.structure(&[new.ty, Ty::I1], false, self.at)?;
        self.gather(&operands)?;
        self.emit_with_results(inst, ty)
    }

    pub fn fence(&mut self, memory: Memory) -> Result<Operand> {
        if matches!(memory.order, Order::Plain | Order::Monotonic) {
            refuse!(self.at, "a `fence` must be `acquire`, `release`, `acq_rel` or `seq_cst`");
        }
        self.emit(self.inst(Op::FENCE, Ty::VOID).with_access(memory.access(|| 1)), &[]);
        Ok(Operand::VOID)
    }
}
