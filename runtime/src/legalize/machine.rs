//! The legalizer's output: a function whose instructions each have their text.

use fixedbitset::FixedBitSet;
use lowerdeck_ir::{Block, Function, Inst, Op, Span, Ty, Value};
use rustc_hash::FxHashMap;

use super::KnownBits;
use crate::tables::SettingValues;

/// In `function`, a `CONSTANT` may have any scalar type, or be a vector that one register holds. One of more than
/// 64 bits is its `imm`, sign-extended.
///
/// Selections are kept from one function to the next, so one machine serves one rule set.
#[derive(Default)]
pub struct Machine {
    pub function: Function,
    /// The block that follows each one in the text.
    pub next_block: Vec<Block>,
    /// The instructions that are printed even if nothing uses their results.
    pub roots: Vec<Value>,
    /// Each rule that has fired in this function, with the source of the first instruction that it served.
    pub fired: Vec<(u32, u32)>,
    /// The rules that led to each instruction, if they are being traced.
    pub trails: FxHashMap<Value, Vec<u32>>,
    pub(super) has_fired: FixedBitSet,
    pub(super) symbols: Vec<Symbol>,
    pub(super) known_bits: Vec<KnownBits>,
    /// The lanes that a packed vector was built from, as a `PARTS`.
    pub(super) built_from: FxHashMap<Value, Value>,
    /// The packed vector and the lane that a scalar was taken from.
    pub(super) taken_from: FxHashMap<Value, (Value, u32)>,
    /// The selections that serve one instruction, and the names of the symbols.
    pub(super) own: SelectionPool,
    /// The selections that serve every instruction with their rule and key, under `settings`.
    pub(super) shared: SelectionPool,
    pub(super) shared_ids: FxHashMap<(u64, u64, u64, u16), SelectionId>,
    pub(super) for_writer: FxHashMap<(Op, Ty), SelectionId>,
    pub(super) settings: Option<SettingValues>,
}

/// An index into one of the pools. An instruction keeps it in the high half of its `imm`.
#[derive(Clone, Copy)]
pub(super) struct SelectionId(pub u32);

impl SelectionId {
    pub const SHARED: u32 = 1 << 31;
}

/// A selected instruction's text, with slots for its registers.
#[derive(Clone, Copy)]
pub struct Selection {
    pub fragments: Span,
    /// It is printed even if nothing uses its results.
    pub(super) is_root: bool,
    /// The type of its result, if that is one register.
    pub(super) register: Option<Ty>,
}

#[derive(Default)]
pub struct SelectionPool {
    pub(super) selections: Vec<Selection>,
    pub fragments: Vec<Fragment>,
    pub text: Vec<u8>,
}

/// Some text, then perhaps an operand.
#[derive(Clone, Copy)]
pub struct Fragment {
    pub text: Span,
    pub then: OperandSlot,
}

#[derive(Clone, Copy)]
pub enum OperandSlot {
    Nothing,
    /// A result, by its index among the registers of all results.
    Result(u16),
    /// Constants are first copied to a register.
    Register(u16),
    /// Constants are spelled in place, if their type allows it.
    Immediate(u16),
    /// Constants and symbols are spelled in place.
    Operand(u16),
    /// A base and an offset.
    Address(u16),
    /// One register of an operand that has several.
    Part {
        operand: u16,
        part: u16,
        may_be_immediate: bool,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Symbol {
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

impl SelectionPool {
    pub(super) fn clear(&mut self) {
        self.selections.clear();
        self.fragments.clear();
        self.text.clear();
    }
}

impl Machine {
    /// Forgets the last function.
    pub(super) fn clear(&mut self) {
        self.function.clear();
        self.next_block.clear();
        self.roots.clear();
        self.fired.clear();
        self.trails.clear();
        self.has_fired.clear();
        self.symbols.clear();
        self.known_bits.clear();
        self.own.clear();
        // Clearing a map costs as much as it is large, so one huge function would tax all that follow.
        if !self.taken_from.is_empty() || !self.built_from.is_empty() {
            self.built_from = FxHashMap::default();
            self.taken_from = FxHashMap::default();
        }
    }

    /// An instruction's selection, with the pool that it lies in.
    #[inline]
    pub fn selection(&self, inst: &Inst) -> (&SelectionPool, &Selection) {
        self.selection_by_id(SelectionId((inst.imm >> 32) as u32))
    }

    /// The same for one of the [`WRITER_OPS`](crate::tables::WRITER_OPS). Only a `COPY` has a type that isn't `void`.
    #[inline]
    pub fn writer_selection(&self, op: Op, ty: Ty) -> (&SelectionPool, &Selection) {
        self.selection_by_id(*self.for_writer.get(&(op, ty)).expect("the rule compiler demands a `select`"))
    }

    #[inline]
    pub(super) fn selection_by_id(&self, SelectionId(id): SelectionId) -> (&SelectionPool, &Selection) {
        let pool = if id & SelectionId::SHARED != 0 { &self.shared } else { &self.own };
        (pool, &pool.selections[(id & !SelectionId::SHARED) as usize])
    }

    /// The name of a `SYMBOL` that has no base, and how offsets are spelled after it.
    #[inline]
    pub fn symbol(&self, inst: &Inst) -> (&[u8], Offsets) {
        let symbol = self.symbols[(inst.imm >> 32) as usize];
        (&self.own.text[symbol.name.range()], symbol.offsets)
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
        !is_named || self.symbol(&self.function[symbol]).1 != Offsets::Never
    }

    /// Adds a block to the text, right after another.
    pub(super) fn add_block_after(&mut self, before: Block) -> Block {
        let block = self.function.add_block();
        let next = std::mem::replace(&mut self.next_block[before.index()], block);
        self.next_block.push(next);
        block
    }

    #[inline]
    pub(super) fn parts(&mut self, ty: Ty, parts: &[Value]) -> Value {
        self.function.make(Inst::new(Op::PARTS, ty), parts)
    }
}
