//! Compiles `rewrite` rules, the optimiser's algebra. They know no target, and share only their syntax and the
//! library's operations with a target's rules.
//!
//! `read` turns each member of a family into a [`Rewrite`], `cases` checks its types, `termination` checks that it
//! makes progress, and [`generate`] spells it as a matcher.

mod cases;
mod generate;
mod numbers;
mod read;
mod termination;
mod types;

use std::path::Path;
use std::sync::Arc;

use lowerdeck_ir::Flags;

use crate::syntax::ast::Item;
use crate::{At, Problem, Sources};
pub use cases::Case;
pub use generate::generate;
pub use numbers::{Binary, Fact, Number, Unary};
pub use types::{FLOATS, Type, TypeSet, bits_of, float_bits};

/// The library's file that every file of rewrites can use, and the one that includes all of its rewrites.
const PRELUDE: &str = "rewrites/prelude.rules";
const SHIPPED: &str = "rewrites/all.rules";

/// One member of a family.
pub struct Rewrite {
    pub at: At,
    /// The instruction comes first, and each operation before its operands.
    pub pattern: Vec<Matched>,
    /// Values that a type's name ties together. The signatures alone would not make their types equal.
    pub same_types: Vec<(usize, usize)>,
    pub guard: Number,
    pub replacement: Replacement,
    /// How much weight it takes off, at least.
    pub gain: i64,
}

/// A value that a pattern reaches.
pub struct Matched {
    pub form: Form,
    /// The first value of the pattern that has the same type.
    pub typed_as: usize,
    /// What the type may be. Only the first value of each type says so.
    pub types: TypeSet,
}

pub enum Form {
    Operand {
        name: String,
        is_immediate: bool,
    },
    /// The same value as an earlier operand.
    Same(usize),
    Int(i64),
    Float(f64),
    Undef,
    Operation {
        signature: Arc<Signature>,
        flags: Flags,
        needs_one_use: bool,
        operands: Vec<usize>,
    },
}

#[derive(Clone)]
pub enum Replacement {
    Operand(usize),
    Int(Number, Type),
    Float(f64, Type),
    Undef(Type),
    Operation(Emitted),
    If(Number, Box<[Replacement; 2]>),
}

#[derive(Clone)]
pub struct Emitted {
    pub at: At,
    pub signature: Arc<Signature>,
    pub ty: Type,
    /// Each flag, with the condition on which it is given.
    pub flags: Vec<(Flags, Number)>,
    pub operands: Vec<Replacement>,
}

/// An operation with one result. Here [`Type::Of`] counts its type variables.
pub struct Signature {
    pub name: String,
    pub variables: Vec<TypeSet>,
    pub params: Vec<Type>,
    pub result: Type,
    pub guard: Number,
    pub is_commutative: bool,
    /// Those that it can carry.
    pub flags: Flags,
    /// Its part in the measure of progress. The second weight is for when its first operand is wide, and the second
    /// height for when an operand is a constant.
    weights: [i64; 2],
    heights: [i64; 2],
}

/// Compiles the file at `root` with all that it includes, or else the library's rewrites.
pub fn compile(root: Option<&Path>, sources: &mut Sources) -> Result<Vec<Rewrite>, Vec<Problem>> {
    let mut items = sources.load_from_library(PRELUDE)?;
    items.extend(match root {
        Some(root) => sources.load(root)?,
        None => sources.load_from_library(SHIPPED)?,
    });
    let (mut rewrites, mut problems) = read::read(&items);
    for rewrite in &mut rewrites {
        match cases::check(rewrite).and_then(|cases| termination::check(rewrite, &cases)) {
            Ok(gain) => rewrite.gain = gain,
            Err(problem) if problems.iter().any(|known| known.at == problem.at) => {}
            Err(problem) => problems.push(*problem),
        }
    }
    if problems.is_empty() { Ok(rewrites) } else { Err(problems) }
}

/// Whether the file at `root` holds rewrites, and so is no target's.
pub fn are_in(root: &Path) -> bool {
    fn has_rewrite(items: &[Item]) -> bool {
        items.iter().any(|item| match item {
            Item::For(_, inner) => has_rewrite(inner),
            _ => matches!(item, Item::Rewrite(_)),
        })
    }
    !root.is_dir()
        && Sources::with_library(&[("library/all.rules", "")]).load(root).is_ok_and(|items| has_rewrite(&items))
}

impl Rewrite {
    /// The operands of a matched operation.
    pub fn operands(&self, value: usize) -> &[usize] {
        if let Form::Operation { operands, .. } = &self.pattern[value].form { operands } else { &[] }
    }

    /// Whether any part of a number in its guard or its replacement passes the test.
    pub fn computes(&self, test: &impl Fn(&Number) -> bool) -> bool {
        self.guard.has(test) || self.replacement.computes(test)
    }

    /// A part of the pattern, without its flags and types.
    pub fn spell(&self, value: usize) -> String {
        match &self.pattern[value].form {
            Form::Operand { name, .. } => name.clone(),
            Form::Same(first) => self.spell(*first),
            Form::Int(number) => number.to_string(),
            Form::Float(number) => format!("{number:?}"),
            Form::Undef => "undef".into(),
            Form::Operation { signature, operands, .. } => {
                let operands: Vec<_> = operands.iter().map(|&operand| self.spell(operand)).collect();
                format!("{}({})", signature.name, operands.join(", "))
            }
        }
    }
}

impl Replacement {
    fn computes(&self, test: &impl Fn(&Number) -> bool) -> bool {
        match self {
            Replacement::Int(number, _) => number.has(test),
            Replacement::If(condition, arms) => condition.has(test) || arms.iter().any(|arm| arm.computes(test)),
            Replacement::Operation(Emitted { flags, operands, .. }) => {
                flags.iter().any(|(_, condition)| condition.has(test)) || operands.iter().any(|it| it.computes(test))
            }
            _ => false,
        }
    }
}

impl Form {
    pub fn is_constant(&self) -> bool {
        matches!(self, Form::Operand { is_immediate: true, .. } | Form::Int(_) | Form::Float(_))
    }
}
