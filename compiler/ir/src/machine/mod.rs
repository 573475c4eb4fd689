//! The IR's last form: a function whose instructions each have their text. The legalizer makes it, and the writer
//! prints it.

mod known_bits;

use rustc_hash::FxHashMap;

use crate::{Block, Function, Inst, Op, Span, Ty, Value};
pub use known_bits::KnownBits;

/// In `function`, a `CONSTANT` may have any scalar type, or be a vector that one register holds. One of more than
/// 64 bits is its bits, sign-extended.
#[derive(Default)]
pub struct Machine {
    pub function: Function,
    /// The block that follows each one in the text.
    pub next_block: Vec<Block>,
    /// The instructions that are printed even if nothing uses their results.
    pub roots: Vec<Value>,
    /// The rules that led to each instruction, if they are being traced.
    pub trails: FxHashMap<Value, Vec<u32>>,
    pub symbols: Vec<Symbol>,
    /// The selections that serve one instruction, and the names of the symbols.
    pub own: SelectionPool,
    /// The selections that serve many instructions. They are kept from one function to the next.
    pub shared: SelectionPool,
    /// The labels, branches and copies that the writer may add. Only a `COPY` has a type that isn't `void`.
    pub for_writer: FxHashMap<(Op, Ty), SelectionId>,
    /// For a block whose `BRANCH` a fold has selected: `GOTO_IF` or `GOTO_UNLESS`, and the instruction. Its label is `void`.
    pub folded_branches: FxHashMap<Block, (Op, Value)>,
    known_bits: Vec<KnownBits>,
}

/// An index into one of the pools.
#[derive(Clone, Copy)]
pub struct SelectionId(pub u32);

impl SelectionId {
    pub const SHARED: u32 = 1 << 31;
}

/// A selected instruction's text, with slots for its registers.
#[derive(Clone, Copy)]
pub struct Selection {
    pub fragments: Span,
    /// It is printed even if nothing uses its results.
    pub is_root: bool,
    /// The type of its result, if that is one register.
    pub register: Option<Ty>,
}

#[derive(Default)]
pub struct SelectionPool {
    pub selections: Vec<Selection>,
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
    /// Spells nothing. The result's register starts with the operand's value, by a copy unless the two share it. These
    /// open the text of an `ASM`.
    Tie {
        result: u16,
        operand: u16,
    },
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

impl SelectionPool {
    pub fn clear(&mut self) {
        self.selections.clear();
        self.fragments.clear();
        self.text.clear();
    }
}

impl Machine {
    /// Forgets the last function.
    pub fn clear(&mut self) {
        self.function.clear();
        self.next_block.clear();
        self.roots.clear();
        self.trails.clear();
        self.folded_branches.clear();
        self.symbols.clear();
        self.known_bits.clear();
        self.own.clear();
    }

    /// Makes room for what a function of so many values becomes. Most instructions become one or two.
    pub fn reserve(&mut self, values: usize) {
        self.function.reserve(2 * values);
        self.known_bits.reserve(2 * values + known_bits::GROWTH);
        self.roots.reserve(values);
    }

    /// An instruction's selection, with the pool that it lies in.
    #[inline]
    pub fn selection(&self, inst: &Inst) -> (&SelectionPool, &Selection) {
        self.selection_by_id(inst.selection())
    }

    /// The same for one of the writer's own operations.
    #[inline]
    pub fn writer_selection(&self, op: Op, ty: Ty) -> (&SelectionPool, &Selection) {
        self.selection_by_id(*self.for_writer.get(&(op, ty)).expect("the rule compiler demands a `select`"))
    }

    #[inline]
    pub fn selection_by_id(&self, SelectionId(id): SelectionId) -> (&SelectionPool, &Selection) {
        let pool = if id & SelectionId::SHARED != 0 { &self.shared } else { &self.own };
        (pool, &pool.selections[(id & !SelectionId::SHARED) as usize])
    }

    /// Each result that starts with the value of an operand, and the number of that operand.
    pub fn ties(&self, value: Value) -> impl Iterator<Item = (Value, usize)> {
        let inst = &self.function[value];
        let selection = (inst.op == Op::ASM).then(|| self.selection(inst));
        let fragments = selection.map_or(&[][..], |(pool, selection)| &pool.fragments[selection.fragments.range()]);
        fragments.iter().map_while(move |fragment| match fragment.then {
            OperandSlot::Tie { result, operand } => Some((value.result(result.into()), operand.into())),
            _ => None,
        })
    }

    /// The name of a `SYMBOL` that has no base, and how offsets are spelled after it.
    #[inline]
    pub fn symbol(&self, inst: &Inst) -> (&[u8], Offsets) {
        let symbol = self.symbols[inst.symbol()];
        (&self.own.text[symbol.name.range()], symbol.offsets)
    }

    /// Whether a `SYMBOL` can have an offset, and stand as an address.
    #[inline]
    pub fn takes_offset(&self, symbol: Value) -> bool {
        let is_named = self.function.args(symbol).is_empty();
        !is_named || self.symbol(&self.function[symbol]).1 != Offsets::Never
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
