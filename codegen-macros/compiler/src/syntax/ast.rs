//! The rules as written.

use std::ops::RangeInclusive;
use std::rc::Rc;

use crate::problem::At;

#[derive(Clone)]
pub struct Ident {
    pub text: Rc<str>,
    pub at: At,
}

pub enum Item {
    Include(Included, At),
    Registers {
        name: Ident,
        prefix: String,
        declared_as: String,
        bits: Option<i64>,
    },
    Space(Ident, i64),
    Setting(Ident, SettingKind),
    /// `setting name += values`.
    MoreValues(Ident, Vec<RangeInclusive<i64>>),
    Processor(Vec<Name>, Vec<(Ident, Expr)>),
    Enumeration(Ident, Vec<Ident>),
    Definition(Definition),
    Set(Ident, Pattern),
    Type(TypeRule),
    Operation(Operation),
    Promotion(Promotion),
    Action(Action),
    Rule(Rule),
    Rewrite(super::rewrites::Rewrite),
    Table(Table),
    /// A small float format: its name, and the row that `for ... in formats` binds.
    Format(Ident, Vec<Expr>),
    /// A `primitive` or an `instruction`. These two are for the prover alone.
    Axiom(Operation),
    Meaning(Rule),
    For(ForHead, Vec<Item>),
    When(Expr, Vec<Item>),
}

pub enum Included {
    File(String),
    /// `library`, or a rule set that the program was built with.
    BuiltIn(Ident),
}

pub enum SettingKind {
    Numbers(Vec<RangeInclusive<i64>>),
    Named(Ident),
}

pub struct Definition {
    pub name: Ident,
    /// A `const` can also be read from Rust.
    pub is_const: bool,
    pub formals: Option<Vec<Ident>>,
    pub body: Expr,
}

pub struct TypeRule {
    pub at: At,
    pub pattern: Pattern,
    pub conditions: Conditions,
    pub holding: Holding,
}

pub enum Holding {
    /// The class; and whether constants are immediates, with the prefix of their bits if they are spelled so.
    Register(Ident, Option<Option<String>>),
    Promoted(Expr),
    Halved,
    Split(Expr),
    Refused(Expr),
}

#[derive(Default)]
pub struct Conditions {
    pub guards: Vec<Expr>,
    pub target: Option<Expr>,
}

/// An `op`, an `intrinsic` or a `routine`.
pub struct Operation {
    pub keyword: Ident,
    pub names: Vec<Name>,
    /// Its name, and its type variable.
    pub type_attribute: Option<(Ident, Ident)>,
    /// It has `...` for a signature, so it takes any call of its name, or of a name that goes on from it.
    pub takes_anything: bool,
    pub params: Vec<Slot>,
    pub results: Vec<Slot>,
    /// The least and the greatest value of its result.
    pub bounds: Option<Vec<Expr>>,
    pub variables: Vec<(Ident, Pattern)>,
    pub traits: Vec<Ident>,
    pub conditions: Conditions,
    /// The body is the message of an error.
    pub is_refused: bool,
    pub body: Option<Expr>,
}

pub struct Slot {
    pub at: At,
    pub is_immediate: bool,
    pub name: Option<Ident>,
    pub ty: SlotType,
    pub count: Option<Expr>,
}

pub enum SlotType {
    Value(Expr),
    /// With its address space, unless that is the first.
    Pointer(Option<Expr>),
}

pub struct Promotion {
    pub names: Vec<Name>,
    pub needs: Vec<Ident>,
    pub leaves: Option<Ident>,
}

pub struct Action {
    pub at: At,
    pub names: Vec<Name>,
    pub types: Pattern,
    pub conditions: Conditions,
    pub verdict: Ident,
    pub argument: Option<Expr>,
}

pub struct Rule {
    pub keyword: Ident,
    pub head: Node,
    pub traits: Vec<Ident>,
    pub conditions: Conditions,
    pub body: Expr,
}

pub struct Node {
    pub at: At,
    pub names: Vec<Name>,
    pub attributes: Vec<(Ident, Pattern)>,
    pub captures: Vec<Capture>,
    pub result: Option<Pattern>,
}

pub enum Capture {
    Node(Node),
    Literal(i64),
    Name { name: Ident, is_immediate: bool, pattern: Option<Pattern> },
}

pub struct Table {
    pub name: Ident,
    /// Names and kinds.
    pub inputs: Vec<(Ident, Ident)>,
    pub outputs: Vec<(Ident, Ident)>,
    pub rows: Vec<(Option<ForHead>, Vec<Row>)>,
}

pub struct Row {
    pub at: At,
    pub label: String,
    pub conditions: Conditions,
    pub outputs: Vec<Expr>,
}

pub struct ForHead {
    pub names: Vec<Ident>,
    pub rows: Vec<Vec<Expr>>,
}

impl ForHead {
    /// With one name, `formats` is a word like any other.
    pub fn is_over_formats(&self) -> bool {
        let is_formats = |row: &[Expr]| matches!(row, [Expr { form: Form::Word(word), .. }] if **word == *"formats");
        self.names.len() > 1 && matches!(&self.rows[..], [row] if is_formats(row))
    }
}

pub struct Name {
    pub at: At,
    pub parts: Vec<NamePart>,
}

pub enum NamePart {
    Text(Rc<str>),
    Hole(Expr),
    Product(Ident, Vec<Rc<str>>),
}

pub struct Pattern {
    pub at: At,
    pub alternatives: Vec<Alternative>,
}

pub enum Alternative {
    Range(i64, i64),
    Vector(Pattern, Pattern),
    /// `i{...}`.
    Width(Expr),
    /// A value, a set, a class of types, or a name to bind.
    Value(Expr),
}

pub struct Expr {
    pub at: At,
    pub form: Form,
}

pub enum Form {
    Int(i64),
    Float(f64),
    /// Only in a `for`.
    Range(i64, i64),
    Word(Rc<str>),
    Name(Rc<str>),
    String(Vec<StringPart>),
    IntType(Box<Expr>),
    Vector(Box<Expr>, Box<Expr>),
    Tuple(Vec<Expr>),
    Prefix(&'static str, Box<Expr>),
    Infix(&'static str, Box<Expr>, Box<Expr>),
    Property(Box<Expr>, Ident),
    Index(Box<Expr>, Box<Expr>),
    Annotated(Box<Expr>, Box<Expr>),
    Is(Box<Expr>, Pattern),
    Call(Call),
    If(Box<Expr>, Box<Expr>, Option<Box<Expr>>),
    Match(Box<Expr>, Vec<(Pattern, Expr)>),
    Block(Vec<Statement>),
}

pub struct Call {
    pub callee: Name,
    pub attributes: Vec<(Ident, Option<Expr>)>,
    pub args: Vec<Expr>,
}

pub enum StringPart {
    Text(String),
    Hole(Expr),
    /// A name or a number, and which part of it.
    Operand(Ident, Option<Expr>),
}

pub enum Statement {
    Let(Vec<Ident>, Expr),
    Loop { carried: Vec<(Ident, Expr)>, body: Vec<Statement>, next: Vec<Expr>, until: Expr },
    Expr(Expr),
}
