//! A compiled rule set. It is plain data with no pointers inside, so a static one costs nothing at start-up.

mod common;
mod dispatch;
mod expr;
mod gate;
mod magic;
mod text;

pub use common::common_types;
pub use dispatch::{CELLS, Decision, Key, MAX_SETTINGS, MAX_TYPES, Target, cell};
pub use expr::{Binary, Env, Expr, ExprId, Operands, Unary};
pub use gate::Gate;
pub use text::{Hole, Piece};

pub use crate::ir::{Field, Op, Span, Ty};

#[derive(Clone, Copy)]
pub struct Tables<'t> {
    /// Every name and piece of assembly.
    pub text: &'t str,
    pub exprs: &'t [Expr],
    /// Operations by [`Op`] number. Decision tables and intrinsics are operations too.
    pub ops: &'t [OpInfo],
    /// The parameters and results of the operations.
    pub slots: &'t [Slot],
    pub rules: &'t [Rule],
    /// Where each rule was written.
    pub places: &'t [Place],
    /// For each operation and [`cell`]: the candidates to try, in order.
    pub dispatch: &'t [Choices],
    pub candidates: &'t [Candidate],
    pub gates: &'t [Gate],
    pub matches: &'t [Match],
    pub programs: &'t [Program],
    pub steps: &'t [Step],
    /// Lists of a program's local values.
    pub locals: &'t [u16],
    pub pieces: &'t [Piece],
    pub outputs: &'t [Output],
    /// The operations that input can call by name, sorted by that name.
    pub catalogue: &'t [(Span, Op)],
    pub classes: &'t [Class],
    /// The `type` rules, narrowest first.
    pub type_rules: &'t [u32],
    /// The answers of the `type` rules for the [`common_types`].
    pub reprs: &'t [Repr],
    /// Each declared address space's number in the IR.
    pub spaces: &'t [u32],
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
    /// Where its [`Choices`] start: one for each cell if `by_cell`, else one in all.
    pub dispatch: u32,
    pub by_cell: bool,
    pub effect: Effect,
    pub lanewise: bool,
    pub commutative: bool,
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

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Slot {
    pub ty: ExprId,
    pub kind: SlotKind,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum SlotKind {
    Value,
    /// The input must give a constant.
    Immediate,
    /// A pointer into the space with this number.
    Pointer(u32),
    /// A pointer into any space, which sets [`Field::SPACE`].
    Address,
    /// The same, for [`Field::SOURCE_SPACE`].
    Source,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Choices {
    pub folds: Span,
    /// Where the gates of the folds start, one for each.
    pub gates: u32,
    pub rules: Span,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Candidate {
    pub rule: u32,
    /// What is left to test of the rule's conditions, given the cell.
    pub test: ExprId,
}

#[derive(Clone, Copy, Debug)]
pub struct Rule {
    /// The condition on types, attributes and operands.
    pub guard: ExprId,
    /// The condition on the target.
    pub when: ExprId,
    /// What a fold asks of the operands.
    pub pattern: Span,
    pub body: Body,
}

#[derive(Clone, Copy, Debug)]
pub enum Body {
    Select(Template),
    Expand {
        program: u32,
        frame: u16,
    },
    /// Apply the operation to each part of its vectors.
    Split,
    /// Go on with the rules of another operation of the same signature.
    Defer(Op),
    /// Call a support routine, whose body is this operation.
    Call(Op),
    Reject(Span),
    /// A row of a decision table.
    Row(Span),
    Register {
        class: u8,
        immediate: Immediate,
    },
    Promoted(ExprId),
    Halved,
    Parts(ExprId),
}

/// One instruction.
#[derive(Clone, Copy, Debug)]
pub struct Template {
    pub pieces: Span,
    /// A bit for each operand that stands alone in brackets.
    pub addresses: u64,
    /// A bit for each value that a fold matches but doesn't print.
    pub absorbed: u64,
    pub registers_only: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// An index into the rule set's sources.
    pub file: u16,
    pub line: u32,
    /// A table row's name, or the text of an intrinsic's `when`.
    pub label: Span,
    /// What an intrinsic's `where` demands of its constants, in words.
    pub demands: Span,
}

/// One test of a fold's pattern. The operands are the first locals, and `Op` appends its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Match {
    Op {
        local: u16,
        op: Op,
    },
    Constant {
        local: u16,
    },
    Same {
        local: u16,
        other: u16,
    },
    /// Sets a type variable to the local's type.
    Bind {
        local: u16,
        variable: u8,
    },
    /// Exchanges the operands of a commutative operation.
    Swap {
        local: u16,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Program {
    pub steps: Span,
    pub results: Span,
}

/// One step of an expansion. Its results go to the locals from `to` on.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Constant {
        to: u16,
        ty: ExprId,
        value: ExprId,
    },
    /// `bits` are those of an `f64`.
    Float {
        to: u16,
        ty: ExprId,
        bits: u64,
    },
    Emit {
        to: u16,
        op: Op,
        types: [ExprId; MAX_TYPES],
        access: ExprId,
        keeps_flags: bool,
        args: Span,
    },
    /// A choice made while compiling.
    When {
        to: u16,
        condition: ExprId,
        then: u32,
        otherwise: u32,
    },
    /// A choice made while running.
    If {
        to: u16,
        condition: u16,
        then: u32,
        otherwise: u32,
    },
    /// The body runs at least once. Its results are whether to stop, and the next values of the loop's own.
    Loop {
        to: u16,
        initial: Span,
        body: u32,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Output {
    Value(ExprId),
    Text(Span),
}

#[derive(Clone, Copy, Debug)]
pub struct Class {
    /// Registers are named by this and a number.
    pub prefix: Span,
    /// The type that declares them.
    pub declared_as: Span,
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
    /// By this rule, or by none.
    Refused(Option<u32>),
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

    /// The catalogue's operations of exactly this name.
    pub fn named(&self, name: &[u8]) -> &'t [(Span, Op)] {
        let text = |entry: &(Span, Op)| &self.text.as_bytes()[entry.0.range()];
        let from = &self.catalogue[self.catalogue.partition_point(|entry| text(entry) < name)..];
        &from[..from.iter().take_while(|entry| text(entry) == name).count()]
    }

    #[inline]
    pub fn repr(&self, ty: Ty) -> Repr {
        self.reprs.get(common::place(ty)).copied().unwrap_or_else(|| self.repr_by_rule(ty).0)
    }

    /// Also the rule that says so.
    pub fn repr_by_rule(&self, ty: Ty) -> (Repr, Option<u32>) {
        let types = [ty; MAX_TYPES];
        let env = Env::of_types(self, &types);
        let Some(&id) = self.type_rules.iter().find(|&&id| env.holds(self.rules[id as usize].guard)) else {
            return (Repr::Refused(None), None);
        };
        let repr = match self.rules[id as usize].body {
            Body::Register { class, immediate } => Repr::Register { class, immediate },
            Body::Promoted(wide) => Repr::Promoted(env.ty(wide)),
            Body::Halved => Repr::Halved,
            Body::Parts(part) => Repr::Parts(env.ty(part)),
            _ => Repr::Refused(Some(id)),
        };
        (repr, Some(id))
    }
}
