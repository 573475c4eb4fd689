//! The rules in a form that can be run without Rust: expressions, small programs for expansions, and patterns.
//!
//! The checker, the prover and loaded rules evaluate it, and the generator translates it.

mod evaluator;
mod target;

use std::ops::Deref;

pub use evaluator::{Binary, Evaluator, Expr, Unary};
pub use lowerdeck_runtime::tables::*;
pub use target::{Decision, Target};

use crate::Operation;

#[derive(Clone, Copy)]
pub struct Bytecode<'b> {
    pub tables: Tables<'b>,
    pub operations: &'b [Operation],
    /// The `type` rules that hold in each layout, narrowest first.
    pub type_rules: &'b [Vec<u32>],
    pub exprs: &'b [Expr],
    pub rules: &'b [Rule],
    pub matches: &'b [Match],
    pub programs: &'b [Program],
    pub steps: &'b [Step],
    /// Lists of a program's local values.
    pub locals: &'b [u16],
    pub outputs: &'b [Output],
}

impl<'b> Deref for Bytecode<'b> {
    type Target = Tables<'b>;

    fn deref(&self) -> &Tables<'b> {
        &self.tables
    }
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

impl Bytecode<'_> {
    /// As [`Tables::for_target`].
    #[must_use]
    pub fn for_target(&self, settings: &SettingValues) -> Self {
        Bytecode { tables: self.tables.for_target(settings), ..*self }
    }

    /// The same rules with each of their layouts.
    pub fn each_layout(&self) -> Vec<Self> {
        (0..self.layouts.len()).map(|layout| Bytecode { tables: self.tables.with_layout(layout), ..*self }).collect()
    }

    /// How a type is held, and the rule that says so.
    pub fn repr_by_rule(&self, ty: Ty) -> (Repr, Option<u32>) {
        let types = [ty; MAX_TYPES];
        let env = Evaluator::of_types(self, &types);
        let type_rules = &self.type_rules[self.layout];
        let Some(&id) = type_rules.iter().find(|&&id| env.holds(self.rules[id as usize].guard)) else {
            return (Repr::Refused(None), None);
        };
        let repr = match self.rules[id as usize].body {
            Body::Register { class, immediate } => Repr::Register { class, immediate },
            Body::Promoted(wide) => Repr::Promoted(env.ty(wide)),
            Body::Halved => Repr::Halved,
            Body::Parts(part) => Repr::Parts(env.ty(part)),
            Body::Reject(message) => Repr::Refused(Some(message)),
            _ => unreachable!("a `type` rule has no other body"),
        };
        (repr, Some(id))
    }

    /// As in `zext(i4) -> i32`.
    pub fn describe(&self, key: &Key) -> String {
        let env = Evaluator::of_types(self, &key.types);
        let list = |slots: &[Slot]| slots.iter().map(|slot| env.ty(slot.ty).to_string()).collect::<Vec<_>>();
        let mut text = self.name(key.op).to_owned();
        for (variable, ty) in self.op(key.op).variables.iter().zip(key.types) {
            if *variable == Variable::Attribute {
                text += &format!("[{ty}]");
            }
        }
        text += &format!("({})", list(self.params(key.op)).join(", "));
        if !self.results(key.op).is_empty() {
            text += &format!(" -> {}", list(self.results(key.op)).join(", "));
        }
        text
    }
}
