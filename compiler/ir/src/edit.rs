//! Rewriting blocks one instruction at a time.

use std::convert::Infallible;

use smallvec::SmallVec;

use crate::{Access, Block, Flags, Function, Inst, Op, Origin, Ty, Types, Value};

pub type Values = SmallVec<[Value; 8]>;

/// Rebuilds a block. What is emitted goes before the instruction in hand, unless that has been kept already.
pub struct Editor<'f> {
    pub function: &'f mut Function,
    pub block: Block,
    pub origin: Origin,
    pub insts: Vec<Value>,
}

impl Editor<'_> {
    #[inline]
    pub fn keep(&mut self, value: Value) {
        self.insts.push(value);
    }

    #[inline]
    pub fn emit(&mut self, inst: Inst, args: &[Value]) -> Value {
        let value = self.function.make(inst.with_origin(self.origin), args);
        self.insts.push(value);
        value
    }

    #[inline]
    pub fn op(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        self.emit(Inst::new(op, ty), args)
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Ty {
        self.function[value].ty
    }

    /// An integer, truncated or extended by `extend`.
    pub fn resize(&mut self, value: Value, ty: Ty, extend: Op) -> Value {
        let from = self.ty(value);
        let op = if from.bits() < ty.bits() { extend } else { Op::TRUNC };
        if from == ty {
            return value;
        }
        match self.function.bits(value).and_then(|bits| op.evaluate_cast(from, bits)) {
            Some(bits) if ty.bits() <= 64 => self.function.constant(ty, bits),
            _ => self.op(op, ty, &[value]),
        }
    }

    pub fn bitcast(&mut self, value: Value, ty: Ty) -> Value {
        if self.ty(value) == ty { value } else { self.op(Op::BITCAST, ty, &[value]) }
    }

    /// The value's low bits, or all its bits and some zeros, as a `ty`.
    pub fn reinterpret(&mut self, types: &Types, mut value: Value, ty: Ty) -> Value {
        if self.ty(value) == ty {
            return value;
        }
        if self.function[value].op == Op::UNDEF {
            return self.function.undef(ty);
        }
        let [from, to] = [self.ty(value), ty].map(|ty| types.erase_pointers(ty));
        if from != self.ty(value) {
            value = self.op(Op::PTRTOINT, from, &[value]);
        }
        if from.bits() != to.bits() {
            value = self.bitcast(value, Ty::int(from.bits()));
            value = self.resize(value, Ty::int(to.bits()), Op::ZEXT);
        }
        value = self.bitcast(value, to);
        if to == ty { value } else { self.op(Op::INTTOPTR, ty, &[value]) }
    }

    /// An address further on in the same object. `pointer_bits` is the width of the pointer.
    pub fn offset(&mut self, pointer: Value, pointer_bits: u32, bytes: u64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.function.constant(Ty::int(pointer_bits), bytes);
        self.emit(Inst::new(Op::PTRADD, self.ty(pointer)).with_flags(Flags::IN_BOUNDS), &[pointer, bytes])
    }

    pub fn load(&mut self, ty: Ty, address: Value, access: Access) -> Value {
        self.emit(Inst::new(Op::LOAD, ty).with_access(access), &[address])
    }

    pub fn store(&mut self, address: Value, value: Value, access: Access) {
        self.emit(Inst::new(Op::STORE, Ty::VOID).with_access(access), &[address, value]);
    }
}

/// Calls `visit` on each instruction of each block. It must keep those that are to stay.
#[inline]
pub fn try_edit<E>(
    function: &mut Function,
    blocks: impl Iterator<Item = Block>,
    mut visit: impl FnMut(&mut Editor, Value) -> Result<(), E>,
) -> Result<(), E> {
    let mut editor = Editor { function, block: Block::ENTRY, origin: Origin::default(), insts: Vec::new() };
    for block in blocks {
        let mut old = std::mem::take(&mut editor.function[block]);
        editor.block = block;
        editor.insts.reserve(old.len());
        for &value in &old {
            editor.origin = editor.function[value].origin;
            visit(&mut editor, value)?;
        }
        old.clear();
        editor.function[block] = std::mem::replace(&mut editor.insts, old);
    }
    Ok(())
}

#[inline]
pub fn edit(function: &mut Function, blocks: impl Iterator<Item = Block>, mut visit: impl FnMut(&mut Editor, Value)) {
    let Ok(()) = try_edit::<Infallible>(function, blocks, |editor, value| {
        visit(editor, value);
        Ok(())
    });
}

/// The blocks that have an instruction that `wanted` accepts.
pub fn blocks_with(function: &Function, wanted: impl Fn(&Inst) -> bool) -> std::vec::IntoIter<Block> {
    let has_one = |&block: &Block| function[block].iter().any(|&value| wanted(&function[value]));
    let has_any = function.values().any(|(_, inst)| wanted(inst));
    if has_any { function.blocks().filter(has_one).collect() } else { Vec::new() }.into_iter()
}

/// Moves a value to a new number, and makes its old number the result of `inst` on it.
/// So all its uses change at once. The caller places the old number in a block.
pub fn interpose(function: &mut Function, old: Value, ty: Ty, op: Op) -> Value {
    let original = function[old];
    let args: Values = function.args(old).into();
    let moved = function.make(Inst { ty, ..original }, &args);
    function[old] = Inst::new(op, original.ty).with_origin(original.origin);
    function.set_args(old, &[moved]);
    moved
}
