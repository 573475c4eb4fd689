//! The legalizer's output: a function whose instructions each have a template.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::plans::Plans;
use super::spellings::{Selection, Spellings};
use crate::ir::{Block, Function, Inst, Op, Span, Ty, Value};
use crate::tables::Operands;

/// In `function`, a `CONSTANT` may have any scalar type, or be a vector that one register holds. One of more than
/// 64 bits is its `imm`, sign-extended.
///
/// What it learns of the rules is kept from one function to the next, so one machine serves one rule set.
#[derive(Default)]
pub struct Machine {
    pub function: Function,
    pub(super) plans: Plans,
    /// This function's own, with its symbols' names, and then those that the plans keep. The high half of an
    /// instruction's `imm` is the number of its selection.
    pub spellings: [Spellings; 2],
    /// The block that follows each one in the text.
    pub next_block: Vec<Block>,
    pub symbols: Vec<Symbol>,
    /// The rules that led to each instruction, if they are being traced.
    pub trails: FxHashMap<Value, Vec<u32>>,
    /// The instructions that are printed even if nothing uses their results.
    pub roots: Vec<Value>,
    pub facts: Vec<Facts>,
    /// The lanes that a packed vector was built from, as a `PARTS`.
    pub built_from: FxHashMap<Value, Value>,
    /// The packed vector and the lane that a scalar was taken from.
    pub taken_from: FxHashMap<Value, (Value, u32)>,
    /// One bit for each rule that has fired. Never cleared.
    pub fired: Vec<u64>,
}

#[derive(Clone, Copy)]
pub struct Symbol {
    pub name: Span,
    pub offsets: Offsets,
}

/// How the assembly spells a symbol plus a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Offsets {
    /// Even if the constant is zero.
    Always,
    UnlessZero,
    /// The symbol can only be copied to a register, which then stands in sums and addresses.
    Never,
}

impl Machine {
    pub fn clear(&mut self) {
        self.function.clear();
        self.spellings[0].clear();
        self.next_block.clear();

        self.symbols.clear();

        self.trails.clear();
        self.roots.clear();
        self.facts.clear();
        if !self.taken_from.is_empty() || !self.built_from.is_empty() {
            (self.built_from, self.taken_from) = Default::default();
        }
    }

    /// The rules that have fired in any function since this was made.
    pub fn fired(&self) -> impl Iterator<Item = u32> + '_ {
        let bits = |(index, &word): (usize, &u64)| {
            let rest = std::iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)));
            rest.take_while(|&word| word != 0).map(move |word| index as u32 * 64 + word.trailing_zeros())
        };
        self.fired.iter().enumerate().flat_map(bits)
    }

    #[inline]
    pub(super) fn note_fired(&mut self, rule: u32) {
        self.fired[rule as usize / 64] |= 1 << (rule % 64);
    }

    /// With the pool that it lies in.
    #[inline]
    pub fn selection(&self, inst: &Inst) -> (&Spellings, &Selection) {
        self.selection_numbered((inst.imm >> 32) as u32)
    }

    #[inline]
    pub(super) fn selection_numbered(&self, number: u32) -> (&Spellings, &Selection) {
        let pool = &self.spellings[usize::from(number & Spellings::LASTING != 0)];
        (pool, &pool.selections[(number & !Spellings::LASTING) as usize])
    }

    /// A constant as the rules see it: signed, unless it is an `i1`. Anything else is 0.
    #[inline]
    pub(super) fn literal(&self, value: Value) -> i64 {
        let inst = &self.function[value];
        match inst.op {
            Op::CONSTANT if inst.ty == Ty::I1 => inst.imm as i64,
            Op::CONSTANT => inst.ty.signed(inst.imm),
            _ => 0,
        }
    }

    /// A `SYMBOL`'s offset.
    #[inline]
    pub fn offset(inst: &Inst) -> i64 {
        i64::from(inst.imm as i32)
    }

    /// Whether a `SYMBOL` can have an offset, and stand as an address.
    #[inline]
    pub fn takes_offset(&self, symbol: Value) -> bool {
        let is_named = self.function.args(symbol).is_empty();
        !is_named || self.symbols[(self.function[symbol].imm >> 32) as usize].offsets != Offsets::Never
    }

    /// Adds a block to the text, right after another.
    pub fn add_block_after(&mut self, before: Block) -> Block {
        let block = self.function.add_block();
        let next = std::mem::replace(&mut self.next_block[before.index()], block);
        self.next_block.push(next);
        block
    }

    #[inline]
    pub fn parts(&mut self, ty: Ty, parts: &[Value]) -> Value {
        self.function.make(Inst::new(Op::PARTS, ty), parts)
    }
}

/// A rule's locals, as its expressions see them.
pub(super) struct Locals<'m> {
    machine: &'m Machine,
    values: &'m [Value],
    were_read: Cell<bool>,
}

impl<'m> Locals<'m> {
    #[inline]
    pub fn new(machine: &'m Machine, values: &'m [Value]) -> Self {
        Locals { machine, values, were_read: Cell::new(false) }
    }

    /// Whether any expression has looked at one.
    #[inline]
    pub fn were_read(&self) -> bool {
        self.were_read.get()
    }

    #[inline]
    fn read(&self, n: u16) -> Value {
        self.were_read.set(true);
        self.values[n as usize]
    }
}

impl Operands for Locals<'_> {
    #[inline]
    fn value(&self, n: u16) -> i64 {
        self.machine.literal(self.read(n))
    }

    fn is_constant(&self, n: u16) -> bool {
        self.machine.function[self.read(n)].op.is_constant()
    }

    fn zeros(&self, n: u16) -> u64 {
        self.machine.facts_of(self.read(n)).zeros
    }

    fn sign_bits(&self, n: u16) -> u32 {
        self.machine.facts_of(self.read(n)).sign_bits
    }
}
