//! The legalizer's output: a function whose instructions each have a template.

use rustc_hash::FxHashMap;

use super::facts::Facts;
use crate::ir::{Block, Function, Inst, Op, Span, Ty, Value};
use crate::tables::{MAX_TYPES, Operands};

/// In `function`, a `CONSTANT` may have any scalar type, or be a vector that one register holds. One of more than
/// 64 bits is its `imm`, sign-extended.
#[derive(Default)]
pub struct Machine {
    pub(crate) function: Function,
    /// Numbered by the high half of an instruction's `imm`.
    pub(crate) selections: Vec<Selection>,
    /// The block that follows each one in the text.
    pub(crate) next_block: Vec<Block>,
    /// Symbols' names, and the text of fragments.
    pub(crate) text: Vec<u8>,
    pub(crate) symbols: Vec<Symbol>,
    pub(crate) fragments: Vec<Fragment>,
    /// The pool of [`Selection::trail`].
    pub(crate) trails: Vec<u32>,
    pub(crate) facts: Vec<Facts>,
    /// The lanes that a packed vector was built from, as a `PARTS`.
    pub(crate) built_from: FxHashMap<Value, Value>,
    /// The packed vector and the lane that a scalar was taken from.
    pub(crate) taken_from: FxHashMap<Value, (Value, u32)>,
    /// One bit for each rule that has fired. Never cleared.
    pub(crate) fired: Vec<u64>,
}

#[derive(Clone, Copy)]
pub(crate) struct Selection {
    pub spelling: Spelling,
    pub types: [Ty; MAX_TYPES],
    /// Printed even if nothing uses its results.
    pub is_root: bool,
    /// The rules that led here, if they are being traced.
    pub trail: Span,
}

#[derive(Clone, Copy)]
pub(crate) enum Spelling {
    Template { template: Span, registers_only: bool },
    Fragments(Span),
}

#[derive(Clone, Copy)]
pub(crate) struct Symbol {
    pub name: Span,
    pub shows_zero_offset: bool,
}

/// Part of an instruction that the host spells: some text, then perhaps a register.
#[derive(Clone, Copy)]
pub struct Fragment {
    pub text: Span,
    pub then: Mention,
}

#[derive(Clone, Copy)]
pub enum Mention {
    Nothing,
    /// By its place among the registers of all results.
    Result(u16),
    /// Constants are first copied to a register.
    Register(u16),
    /// Constants and symbols are spelled in place.
    Operand(u16),
}

impl Machine {
    pub(crate) fn clear(&mut self) {
        self.function.clear();
        self.selections.clear();
        self.next_block.clear();
        self.text.clear();
        self.symbols.clear();
        self.fragments.clear();
        self.trails.clear();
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
    pub(crate) fn selection(&self, inst: &Inst) -> &Selection {
        &self.selections[(inst.imm >> 32) as usize]
    }

    /// A `SYMBOL`'s offset.
    #[inline]
    pub(crate) fn offset(inst: &Inst) -> i64 {
        i64::from(inst.imm as i32)
    }

    /// Adds a block to the text, right after another.
    pub(crate) fn add_block_after(&mut self, before: Block) -> Block {
        let block = self.function.add_block();
        let next = std::mem::replace(&mut self.next_block[before.index()], block);
        self.next_block.push(next);
        block
    }

    #[inline]
    pub(crate) fn parts(&mut self, ty: Ty, parts: &[Value]) -> Value {
        self.function.make(Inst::new(Op::PARTS, ty), parts)
    }
}

/// A rule's locals, as its expressions see them.
pub(crate) struct Locals<'m>(pub &'m Machine, pub &'m [Value]);

impl Operands for Locals<'_> {
    #[inline]
    fn value(&self, n: u16) -> i64 {
        let inst = &self.0.function[self.1[n as usize]];
        match inst.op {
            Op::CONSTANT if inst.ty == Ty::I1 => inst.imm as i64,
            Op::CONSTANT => inst.ty.signed(inst.imm),
            _ => 0,
        }
    }

    fn zeros(&self, n: u16) -> u64 {
        self.0.facts_of(self.1[n as usize]).zeros
    }

    fn sign_bits(&self, n: u16) -> u32 {
        self.0.facts_of(self.1[n as usize]).sign_bits
    }
}
