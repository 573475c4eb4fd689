//! A compiled rule set: its bytecode, and what tools want to know beside that.

use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use crate::bytecode::{
    Bytecode, COMMON_TYPES, Class, Env, Evaluator, ExprId, Expressions, Match, Op, OpInfo, Output, Piece, Program,
    Repr, Row, Rule, Slot, SourceLine, Span, Step, Tables, Ty,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::exprs::Exprs;
use crate::{At, Problem};

#[derive(Default)]
pub struct RuleSet {
    /// By [`Op`] number.
    pub operations: Vec<Operation>,
    /// By rule number.
    pub infos: Vec<RuleInfo>,
    pub settings: Vec<Setting>,
    pub processors: Vec<Processor>,
    pub enumerations: Vec<Enumeration>,
    /// What is suspect, but does no harm.
    pub warnings: Vec<Problem>,
    /// Faults that can't lead to wrong code. They fail a check and a build, but stored rules that have them still load.
    pub(crate) harmless_faults: Vec<Problem>,
    pub(crate) pitfalls: Vec<Pitfall>,
    /// For some folds and intrinsics, a further condition that keeps them from a pitfall which no sample fell into.
    pub(crate) safeguards: FxHashMap<u32, ExprId>,
    pub(crate) exprs: Exprs,
    pub(crate) text: String,
    strings: FxHashMap<String, Span>,
    pub(crate) ops: Vec<OpInfo>,
    pub(crate) slots: Pool<Slot>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) rows: Vec<Row>,
    pub(crate) lines: Vec<SourceLine>,
    pub(crate) conditions: Vec<ExprId>,
    pub(crate) matches: Pool<Match>,
    pub(crate) programs: Vec<Program>,
    pub(crate) steps: Vec<Step>,
    pub(crate) locals: Pool<u16>,
    pub(crate) pieces: Pool<Piece>,
    pub(crate) outputs: Vec<Output>,
    pub(crate) catalogue: Vec<(Span, Op)>,
    pub(crate) classes: Vec<Class>,
    pub(crate) class_names: Vec<String>,
    pub(crate) layouts: Vec<ExprId>,
    pub(crate) type_rules: Vec<Vec<u32>>,
    /// Those of each layout in turn.
    pub(crate) reprs: Vec<Repr>,
    /// How some of the other types are held, by a hash of the type and the layout. The first to come keeps a place.
    pub(crate) rare_reprs: Vec<OnceLock<(Ty, usize, Repr)>>,
    pub(crate) register_types: Vec<Ty>,
    pub(crate) spaces: Vec<u32>,
    pub(crate) space_places: Vec<At>,
}

/// What an expression yields while compiling.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Kind {
    Int,
    Bool,
    Type,
    Text,
    /// An index into [`RuleSet::enumerations`].
    Enum(usize),
}

pub struct Enumeration {
    pub name: String,
    pub members: Vec<String>,
}

pub struct Setting {
    pub name: String,
    pub at: At,
    pub kind: Kind,
    /// From the least to the greatest of its values.
    pub range: RangeInclusive<i64>,
    /// The values that are listed, by its declaration, by `+=` or by a processor.
    pub listed: Vec<RangeInclusive<i64>>,
}

/// A named target.
pub struct Processor {
    pub name: String,
    pub at: At,
    /// The number of each setting that it names, and the value.
    pub values: Vec<(usize, i64)>,
}

impl Processor {
    /// A setting that it doesn't name has its least value.
    pub fn value(&self, setting: usize, settings: &[Setting]) -> i64 {
        self.values.iter().find(|given| given.0 == setting).map_or(*settings[setting].range.start(), |given| given.1)
    }
}

#[derive(Clone, Default)]
pub struct Operation {
    pub name: String,
    pub at: At,
    pub role: Role,
    /// Every case must have a rule, whether or not an expansion emits it.
    pub is_total: bool,
    /// For each type variable, the condition on it alone.
    pub variables: Vec<ExprId>,
    /// The name of the type that is given beside the operands, and its variable.
    pub type_attribute: Option<(String, usize)>,
    /// Narrowest first, once checked.
    pub rules: Vec<u32>,
    pub folds: Vec<u32>,
    /// Where `Expand` sends it.
    pub recipes: Option<Op>,
    /// Only [`compile_with_meanings`](crate::compile_with_meanings) gives these.
    pub meaning: Option<Meaning>,
}

/// What an operation or an instruction computes, as a program that ends in primitives.
#[derive(Clone, Copy)]
pub struct Meaning {
    pub at: At,
    pub program: u32,
    pub frame: u16,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub enum Role {
    /// Named in Rust, with no signature in the rules.
    #[default]
    Structural,
    Declared,
    Intrinsic,
    /// Known to the prover by its name.
    Primitive,
    /// Named by its mnemonic.
    Instruction,
    /// Holds the recipes, or the routine's body, for another operation.
    Behind(Op),
    Table {
        inputs: Vec<(String, Kind)>,
        /// That of a `const` has an empty name.
        outputs: Vec<(String, Kind)>,
    },
}

#[derive(Clone)]
pub struct RuleInfo {
    pub at: At,
    pub op: Op,
    pub kind: RuleKind,
    /// As in [`Source::in_library`](crate::Source::in_library).
    pub in_library: bool,
    /// For a fold: the condition that makes its inner operations well typed.
    pub inner_types: ExprId,
    /// The types of the operands, and of all that a fold's pattern adds to them.
    pub local_types: Vec<ExprId>,
    /// What the rule calls those values.
    pub local_names: Vec<Option<String>>,
    /// The name of a table's row.
    pub label: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum RuleKind {
    Type,
    /// An action that only asks for a selection pattern. It never fires.
    Legal,
    /// `Expand` or `Split`, or the call of a routine.
    Action,
    Promote,
    Expand,
    Select,
    Fold,
    Reject,
    Row,
}

/// An index, a division or a lane that a rule must never get wrong.
pub(crate) struct Pitfall {
    pub rule: u32,
    pub at: At,
    pub kind: Mistake,
    /// The index or the divisor.
    pub subject: ExprId,
    /// Holds if it is wrong, and is reached.
    pub condition: ExprId,
    /// It is met while it is still being decided whether the rule applies.
    pub is_in_guard: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Mistake {
    Index { items: usize },
    Divisor,
    Lane,
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Mistake::Index { items } => write!(f, "this index is past the list, which has {items} items"),
            Mistake::Divisor => f.write_str("this is a division by zero"),
            Mistake::Lane => f.write_str("the vector has no such lane"),
        }
    }
}

/// Lists of items, where equal lists share their place.
pub(crate) struct Pool<T> {
    pub items: Vec<T>,
    spans: FxHashMap<Vec<T>, Span>,
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Pool { items: Vec::new(), spans: FxHashMap::default() }
    }
}

impl<T: Copy + Eq + Hash> Pool<T> {
    pub fn add(&mut self, list: Vec<T>) -> Span {
        if list.is_empty() {
            return Span::EMPTY;
        }
        *self.spans.entry(list).or_insert_with_key(|list| Span::append(&mut self.items, list))
    }
}

/// The `type` rules are kept as those of an operation that can have no others.
pub(crate) const TYPE_RULES: Op = Op::UNDEF;

/// The places of `RuleSet::rare_reprs`.
pub(crate) const RARE_TYPES: usize = 1 << 14;

impl RuleSet {
    /// Types are held as on the lowest target. [`Bytecode::for_target`] gives another's.
    pub fn bytecode(&self) -> Bytecode<'_> {
        Bytecode {
            tables: Tables {
                text: &self.text,
                ops: &self.ops,
                slots: &self.slots.items,
                catalogue: &self.catalogue,
                rows: &self.rows,
                pieces: &self.pieces.items,
                lines: &self.lines,
                conditions: &self.conditions,
                classes: &self.classes,
                layout: 0,
                layouts: &self.layouts,
                reprs: self.reprs.get(..COMMON_TYPES).unwrap_or_default(),
                all_reprs: &self.reprs,
                register_types: &self.register_types,
                spaces: &self.spaces,
                expressions: self,
            },
            operations: &self.operations,
            type_rules: &self.type_rules,
            exprs: &self.exprs.list,
            rules: &self.rules,
            matches: &self.matches.items,
            programs: &self.programs,
            steps: &self.steps,
            locals: &self.locals.items,
            outputs: &self.outputs,
        }
    }

    pub fn processor(&self, name: &str) -> Option<&Processor> {
        self.processors.iter().find(|processor| processor.name == name)
    }

    pub fn all_ops(&self) -> impl Iterator<Item = Op> + Clone + use<> {
        (0..self.ops.len() as u16).map(Op)
    }

    pub(crate) fn string(&mut self, text: &str) -> Span {
        if let Some(&span) = self.strings.get(text) {
            return span;
        }
        let span = Span { start: self.text.len() as u32, len: text.len() as u32 };
        self.text += text;
        self.strings.insert(text.to_owned(), span);
        span
    }
}

impl Expressions for RuleSet {
    fn evaluate(&self, id: ExprId, env: &Env) -> i64 {
        let Env { tables: &tables, types, access, flags, settings, operands } = *env;
        Evaluator { tables: &Bytecode { tables, ..self.bytecode() }, types, access, flags, settings, operands }.eval(id)
    }

    fn repr(&self, ty: Ty, layout: usize) -> Repr {
        let by_rule = || {
            let mut code = self.bytecode();
            code.tables.layout = layout;
            code.repr_by_rule(ty).0
        };
        let place = self.rare_reprs.get(FxBuildHasher.hash_one((ty, layout)) as usize % RARE_TYPES);
        match place.map(|place| *place.get_or_init(|| (ty, layout, by_rule()))) {
            Some((known, known_layout, repr)) if (known, known_layout) == (ty, layout) => repr,
            _ => by_rule(),
        }
    }
}
