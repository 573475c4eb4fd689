//! Checks instructions and constants as a reader decodes them, and writes them in the flat form.

mod aggregates;
mod arithmetic;
mod calls;
mod constants;
mod control;
mod debug;
mod elementwise;
mod facts;
mod locals;
mod memory;
mod verify;

use std::ops::Range;

use lowerdeck_ir::{Block, Cfg, Dominators, Flags, Function, Inst, Location, Op, Origin, Ty, Value};

use crate::types::is_leaf;
use crate::{Body, Result, Signature, Types, Wanted, limits};
use aggregates::Versions;
pub(crate) use arithmetic::{FAST_MATH, Predicate};
pub(crate) use calls::{Call, Callee, check_bundle};
pub(crate) use control::no_assembly_branch;
pub(crate) use debug::{DebugOperand, DebugRecord};
pub(crate) use locals::Local;
use locals::{Slot, Use};
pub(crate) use memory::{Memory, alignment, scope_named};

/// A value as the input knows it: perhaps an aggregate.
#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub ty: Ty,
    /// A [`Value`] for a scalar or a vector, and otherwise an index into [`Versions`].
    handle: u32,
    /// Where it is written.
    pub at: u32,
}

impl Operand {
    /// The result of an instruction that has none.
    pub const VOID: Operand = Operand { ty: Ty::VOID, handle: 0, at: 0 };

    #[inline]
    fn leaf(ty: Ty, value: Value, at: u32) -> Self {
        Operand { ty, handle: value.0, at }
    }

    #[inline]
    pub fn written_at(self, at: u32) -> Self {
        Operand { at, ..self }
    }

    /// For a scalar or a vector.
    #[inline]
    pub fn value(self) -> Value {
        Value(self.handle)
    }
}

/// The values that one instruction of the input became.
pub(crate) type Emitted = Range<u32>;

/// The buffers that outlive one function.
#[derive(Default)]
pub(crate) struct Scratch {
    slots: Vec<Slot>,
    uses: Vec<Use>,
    versions: Versions,
    /// The instructions of the block that is being read.
    open: Vec<Value>,
    /// The constant expressions of phis, each with the predecessor where it belongs.
    hoisted: Vec<(Local, Value)>,
    /// The blocks that end with edges for unwinding.
    unwinding: Vec<Block>,
    values: Vec<Value>,
    blocks: Vec<Block>,
    leaf_types: Vec<(u64, Ty)>,
    notes: facts::Notes,
    edges: verify::Edges,
    cfg: Cfg,
    dominators: Dominators,
}

pub(crate) struct Builder<'m> {
    pub types: &'m Types,
    pub wanted: Wanted,
    /// The reader sets this before [`finish`](Self::finish).
    pub has_typed_pointers: bool,
    body: &'m mut Body,
    scratch: &'m mut Scratch,
    /// Names the value or label that is written at a position, for messages.
    spell: &'m dyn Fn(u32) -> String,
    result: Ty,
    block: Block,
    label: Local,
    /// Where the current instruction is written, and the first value that it made.
    at: u32,
    first_value: u32,
    /// The instructions of this block so far that aren't phis, counting the current one until it proves to be one.
    ordinary: u32,
    undefined: u32,
    leaves_spent: u64,
}

impl<'m> Builder<'m> {
    pub fn new(
        types: &'m Types,
        body: &'m mut Body,
        scratch: &'m mut Scratch,
        spell: &'m dyn Fn(u32) -> String,
    ) -> Self {
        let (result, block, label) = (Ty::VOID, Block::ENTRY, Local(0));
        let mut builder = Builder {
            types,
            wanted: Wanted::default(),
            has_typed_pointers: false,
            body,
            scratch,
            spell,
            result,
            block,
            label,
            at: 0,
            first_value: 0,
            ordinary: 0,
            undefined: 0,
            leaves_spent: 0,
        };
        builder.clear();
        builder
    }

    /// Forgets all that was built.
    pub fn clear(&mut self) {
        self.body.clear();
        self.scratch.slots.clear();
        self.scratch.uses.clear();
        self.scratch.versions.clear();
        self.scratch.open.clear();
        self.scratch.hoisted.clear();
        self.scratch.unwinding.clear();
        self.scratch.notes.clear();
        self.leaves_spent = 0;
    }

    /// Makes room for about so many values.
    pub fn reserve(&mut self, values: usize) {
        self.body.function.reserve(values);
        self.scratch.slots.reserve(values);
        self.body.calls.reserve(values / 8);
        self.body.call_args.reserve(values / 4);
    }

    pub fn function(&self) -> &Function {
        &self.body.function
    }

    /// Starts a function, which is written at `at`. [`parameter`](Self::parameter) follows, for each.
    pub fn begin_function(&mut self, signature: &Signature, wanted: Wanted, at: u32) {
        self.result = signature.result.ty;
        self.wanted = wanted;
        self.at = at;
    }

    pub fn parameter(&mut self, ty: Ty) -> Result<Operand> {
        self.leafwise(ty, |this, _, _, leaf| {
            let inst =
                Inst::param(leaf, this.body.function.params.len()).with_origin(Origin { source: this.at, location: 0 });
            let value = this.body.function.make(inst, &[]);
            this.body.function.params.push(value);
            value
        })
    }

    /// Comes before the operands of each instruction.
    #[inline]
    pub fn begin_instruction(&mut self, at: u32) {
        self.begin_debug_record(at);
        self.ordinary += 1;
    }

    /// A record is no instruction, so a phi may still follow it.
    #[inline]
    pub fn begin_debug_record(&mut self, at: u32) {
        self.at = at;
        self.first_value = self.body.function.value_count() as u32;
    }

    #[inline]
    pub fn emitted(&self) -> Emitted {
        self.first_value..self.body.function.value_count() as u32
    }

    #[inline]
    fn amend(&mut self, emitted: Emitted, change: impl Fn(&mut Inst)) {
        emitted.for_each(|value| change(&mut self.body.function[Value(value)]));
    }

    #[inline]
    pub fn set_debug(&mut self, emitted: Emitted, node: u32) {
        let location = self.body.add_location(Location { node, inlined_at: 0 });
        self.amend(emitted, |inst| inst.origin.location = if inst.op.is_unplaced() { 0 } else { location });
    }

    #[inline]
    fn inst(&self, op: Op, ty: Ty) -> Inst {
        Inst::new(op, ty).with_origin(Origin { source: self.at, location: 0 })
    }

    #[inline]
    fn emit(&mut self, inst: Inst, args: &[Value]) -> Value {
        let value = self.body.function.make(inst, args);
        self.scratch.open.push(value);
        value
    }

    /// Emits an instruction whose arguments were gathered in `scratch.values`.
    fn emit_gathered(&mut self, inst: Inst) -> Value {
        let value = self.body.function.make(inst, &self.scratch.values);
        self.scratch.open.push(value);
        value
    }

    #[inline]
    fn compute(&mut self, op: Op, flags: Flags, ty: Ty, args: &[Value]) -> Operand {
        let value = self.emit(self.inst(op, ty).with_flags(flags), args);
        Operand::leaf(ty, value, self.at)
    }

    /// Accounts for work that is out of proportion to the input's length.
    pub fn spend(&mut self, leaves: usize) -> Result<()> {
        self.leaves_spent += leaves as u64;
        if self.leaves_spent > limits::FUNCTION_LEAVES {
            refuse!(self.at, "aggregates and constants here spread into over {} parts", limits::FUNCTION_LEAVES);
        }
        Ok(())
    }

    #[inline]
    pub fn require_type(&self, found: Ty, expected: Ty, at: u32) -> Result<()> {
        if found != expected {
            refuse!(at, "expected type `{}`, found `{}`", self.types.display(expected), self.types.display(found));
        }
        Ok(())
    }

    #[inline]
    fn require(&self, operand: Operand, holds: impl Fn(Ty) -> bool, wanted: &str) -> Result<()> {
        if !holds(operand.ty) {
            refuse!(operand.at, "expected {wanted}, found a value of type `{}`", self.types.display(operand.ty));
        }
        Ok(())
    }

    /// A value of any type, each of whose leaves is made from its number, its byte offset and its type.
    #[inline]
    fn leafwise(&mut self, ty: Ty, mut make: impl FnMut(&mut Self, usize, u64, Ty) -> Value) -> Result<Operand> {
        if is_leaf(ty) {
            return Ok(Operand::leaf(ty, make(self, 0, 0, ty), self.at));
        }
        let count = self.list_leaves(ty)?;
        let handle = self.scratch.versions.begin();
        for index in 0..count {
            let (offset, leaf) = self.scratch.leaf_types[index];
            let value = make(self, index, offset, leaf);
            self.scratch.versions.leaves.push(value);
        }
        Ok(Operand { ty, handle, at: self.at })
    }

    /// Fills `scratch.leaf_types`.
    fn list_leaves(&mut self, ty: Ty) -> Result<usize> {
        let count = self.types.require_value(ty, self.at)?;
        self.spend(count)?;
        self.scratch.leaf_types.clear();
        self.types.leaves(ty, &mut |offset, leaf| self.scratch.leaf_types.push((offset, leaf)));
        Ok(count)
    }

    /// Replaces `scratch.values` with the leaves of the operands.
    #[inline]
    fn gather(&mut self, operands: &[Operand]) -> Result<()> {
        self.scratch.values.clear();
        operands.iter().try_for_each(|&operand| self.gather_more(operand))
    }

    #[inline(always)]
    fn gather_more(&mut self, operand: Operand) -> Result<()> {
        if is_leaf(operand.ty) {
            self.scratch.values.push(operand.value());
            return Ok(());
        }
        self.gather_aggregate(operand)
    }
}
