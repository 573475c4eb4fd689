//! The part of a rule set that stays data: operations' signatures, how types are held, and the catalogue of
//! intrinsics. Its items hold no pointers, so a static rule set costs nothing at start-up.

mod common;
pub mod expr;
mod key;
mod operations;
mod text;

pub use common::{COMMON_TYPES, common_types};
pub use expr::{Env, ExprId, Expressions, MAX_SETTINGS, Operands, SettingValues};
pub use key::{Key, MAX_TYPES};
pub use lowerdeck_ir::{Field, Op, OperandKind as SlotKind, Span, Ty};
pub use text::{Hole, Piece, Template, TemplateInfo, Text};

/// A constant that a register holds is one word of the IR.
pub const MAX_REGISTER_BITS: u32 = 64;

/// The operations that the writer adds when it leaves SSA and lays out blocks. Each must be one `select`.
pub const WRITER_OPS: [Op; 9] = [
    Op::COPY,
    Op::LABEL,
    Op::GOTO,
    Op::GOTO_IF,
    Op::GOTO_UNLESS,
    Op::GOTO_TABLE,
    Op::LEAVE,
    Op::DEAD_END,
    Op::NO_UNROLL,
];

#[derive(Clone, Copy)]
pub struct Tables<'t> {
    /// Every name and piece of assembly.
    pub text: &'t str,
    /// The operations, by [`Op`] number.
    pub ops: &'t [OpInfo],
    /// The parameters and results of the operations.
    pub slots: &'t [Slot],
    /// The operations that input can call by name, sorted by that name.
    pub catalogue: &'t [(Span, Op)],
    pub rows: &'t [Row],
    pub pieces: &'t [Piece],
    /// Where each rule was written, by rule number.
    pub lines: &'t [SourceLine],
    /// Each rule's condition on the target, by rule number.
    pub conditions: &'t [ExprId],
    pub classes: &'t [Class],
    /// A *layout* is how all types are held on some targets. This is the condition on the target for each.
    pub layouts: &'t [ExprId],
    /// The layout that these tables answer for; see [`for_target`](Self::for_target).
    pub layout: usize,
    /// How each of the [`common_types`] is held in that layout.
    pub reprs: &'t [Repr],
    /// The same for each layout in turn.
    pub all_reprs: &'t [Repr],
    /// Every type that one register holds, in any layout.
    pub register_types: &'t [Ty],
    /// Each declared address space's number in the IR.
    pub spaces: &'t [u32],
    pub expressions: &'t dyn Expressions,
}

#[derive(Clone, Copy, Debug)]
pub struct OpInfo {
    pub name: Span,
    pub params: Span,
    pub results: Span,
    /// Where an instruction holds each of its type variables.
    pub variables: [Variable; MAX_TYPES],
    /// Holds for the types that the operation is defined on.
    pub valid: ExprId,
    pub effect: Effect,
    /// Threads do it together, so no pass may change which of them reach it.
    pub convergent: bool,
    /// The least and the greatest value of its result, as unsigned.
    pub range: Option<(u32, u32)>,
    pub lanewise: bool,
    pub commutative: bool,
    /// A pass may give it a pointer into a named space in place of a generic one.
    pub any_space: bool,
    /// Its folds are never turned off.
    pub always_folds: bool,
    /// The function that tries its folds; see [`Code::fold`](crate::Code::fold).
    pub folds: Option<u32>,
    pub rules: Dispatch,
}

/// Where an operation's total rules are.
#[derive(Clone, Copy, Debug)]
pub enum Dispatch {
    /// In this function; see [`Code::lower`](crate::Code::lower).
    Function(u32),
    /// In these rows, narrowest first.
    Rows(Span),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Variable {
    Unused,
    Param(u16),
    Result(u16),
    /// Given beside the operands, as the `from` of `sign_extend_inreg` is.
    Attribute,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Effect {
    Pure,
    /// May be dropped if unused, unless it is volatile or atomic.
    Reads,
    /// Never dropped, merged or moved.
    Writes,
}

/// A parameter or a result of an operation.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Slot {
    pub ty: ExprId,
    pub kind: SlotKind,
}

/// A total rule that is kept as data.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub rule: u32,
    /// The condition on types, attributes and operands.
    pub guard: ExprId,
    pub body: RowBody,
    /// What an intrinsic's `when` asks of the target, in words.
    pub target_needs: Span,
    /// What its `where` asks of its constants, in words.
    pub operand_needs: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum RowBody {
    Select(Template),
    /// The pieces of the message.
    Reject(Span),
    /// See [`Code::lower`](crate::Code::lower).
    Function(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct SourceLine {
    /// An index into the rule set's sources.
    pub file: u16,
    pub line: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Class {
    /// Registers are named by this and a number.
    pub prefix: Span,
    /// The type that declares them.
    pub declared_as: Span,
    pub bits: u32,
}

/// How a type's values are held.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Repr {
    Register {
        class: u8,
        immediate: Immediate,
    },
    /// In the low bits of this integer.
    Promoted(Ty),
    /// As two integers of half the width.
    Halved,
    /// As a row of these: its elements, or shorter vectors.
    Parts(Ty),
    /// Not at all. If a rule says so, these are the pieces of its message.
    Refused(Option<Span>),
}

/// How a constant is spelled as an operand.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Immediate {
    /// It is first copied to a register.
    No,
    Decimal,
    /// Its bits, after this prefix.
    Hex(Span),
}

impl<'t> Tables<'t> {
    /// The same rules, with types held as on this target.
    #[must_use]
    pub fn for_target(&self, settings: &SettingValues) -> Self {
        let env = Env { settings, ..Env::of_types(self, &[Ty::VOID; MAX_TYPES]) };
        self.with_layout(self.layouts.iter().position(|&condition| env.holds(condition)).unwrap_or(0))
    }

    #[must_use]
    pub fn with_layout(&self, layout: usize) -> Self {
        let reprs = self.all_reprs.chunks(COMMON_TYPES).nth(layout).unwrap_or_default();
        Tables { layout, reprs, ..*self }
    }

    #[inline]
    pub fn str(&self, span: Span) -> &'t str {
        &self.text[span.range()]
    }

    #[inline]
    pub fn op(&self, op: Op) -> &'t OpInfo {
        &self.ops[op.index()]
    }

    pub fn name(&self, op: Op) -> &'t str {
        self.str(self.op(op).name)
    }

    #[inline]
    pub fn params(&self, op: Op) -> &'t [Slot] {
        &self.slots[self.op(op).params.range()]
    }

    #[inline]
    pub fn results(&self, op: Op) -> &'t [Slot] {
        &self.slots[self.op(op).results.range()]
    }

    /// The operation's total rules, if they are data.
    pub fn rows_of(&self, op: Op) -> &'t [Row] {
        if let Dispatch::Rows(rows) = self.op(op).rules { &self.rows[rows.range()] } else { &[] }
    }

    /// The catalogue's operations of exactly this name.
    pub fn named(&self, name: &[u8]) -> &'t [(Span, Op)] {
        let text = |entry: &(Span, Op)| &self.text.as_bytes()[entry.0.range()];
        let from = &self.catalogue[self.catalogue.partition_point(|entry| text(entry) < name)..];
        &from[..from.iter().take_while(|entry| text(entry) == name).count()]
    }

    /// Whether the rule's condition on the target holds.
    pub fn allows(&self, rule: u32, settings: &SettingValues) -> bool {
        Env { settings, ..Env::of_types(self, &[Ty::VOID; MAX_TYPES]) }.holds(self.conditions[rule as usize])
    }

    #[inline]
    pub fn repr(&self, ty: Ty) -> Repr {
        self.reprs.get(common::index(ty)).copied().unwrap_or_else(|| self.expressions.repr(ty, self.layout))
    }

    #[inline]
    pub fn is_legal(&self, ty: Ty) -> bool {
        matches!(self.repr(ty), Repr::Register { .. })
    }

    pub fn is_promoted(&self, ty: Ty) -> bool {
        matches!(self.repr(ty), Repr::Promoted(_))
    }

    pub fn is_halved(&self, ty: Ty) -> bool {
        matches!(self.repr(ty), Repr::Halved)
    }

    pub fn is_split(&self, ty: Ty) -> bool {
        matches!(self.repr(ty), Repr::Parts(_))
    }

    /// The width of the register that holds the type, or 0 if no one register does.
    pub fn register_bits(&self, ty: Ty) -> u32 {
        if let Repr::Register { class, .. } = self.repr(ty) { self.classes[usize::from(class)].bits } else { 0 }
    }

    /// What a promoted type is held in, or each part of a split one. Any other type holds itself.
    pub fn holder(&self, ty: Ty) -> Ty {
        if let Repr::Promoted(holder) | Repr::Parts(holder) = self.repr(ty) { holder } else { ty }
    }
}
