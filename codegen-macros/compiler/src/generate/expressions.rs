//! Expressions as typed Rust. The bytecode has only integers, so each use says what type it wants.

use lowerdeck_ir::{Flags, Ty};
use rustc_hash::FxHashMap;

use super::sets::{Alternative, alternatives, is_membership};
use super::{Generator, Listing};
use crate::bytecode::{Binary, Expr, ExprId, Unary};
use crate::exprs::Inputs;
use crate::inspect::children;
use crate::{ATTRIBUTES, Kind};

/// A condition that is longer gets a line for each term.
const LONGEST_LINE: usize = 90;

/// Where a function finds what its expressions look at.
pub enum Site {
    /// In a legalizer `l` and a `key`.
    Rule,
    /// In an `env`.
    Data,
    /// In `self.settings`, and in these inputs.
    Table { numbers: Vec<(String, Kind)>, texts: Vec<String> },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum RustType {
    Int,
    Bool,
    Type,
}

/// How tightly an expression holds together, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    If,
    Or,
    And,
    Comparison,
    Arithmetic,
    Atom,
}

struct Rust(String, Precedence);

impl Rust {
    fn atom(text: String) -> Rust {
        Rust(text, Precedence::Atom)
    }

    fn at_least(self, precedence: Precedence) -> String {
        if self.1 >= precedence { self.0 } else { format!("({})", self.0) }
    }
}

/// A function's body, as it is being written.
pub struct FunctionWriter<'w> {
    pub generator: &'w Generator<'w>,
    pub out: &'w mut Listing,
    pub site: Site,
    /// The names of the first locals. The others go by their numbers.
    pub locals: Vec<String>,
    /// How often each expression is used. Those that are used again get a `let`.
    uses: FxHashMap<ExprId, u32>,
    /// The expressions that have a `let` in the open blocks.
    bound: Vec<(ExprId, RustType)>,
}

impl<'w> FunctionWriter<'w> {
    pub fn new(generator: &'w Generator<'w>, site: Site, out: &'w mut Listing) -> Self {
        FunctionWriter { generator, out, site, locals: Vec::new(), uses: FxHashMap::default(), bound: Vec::new() }
    }

    pub fn local(&self, n: u16) -> String {
        self.locals.get(n as usize).cloned().unwrap_or_else(|| format!("v{n}"))
    }

    /// Notes that the rest of the function will use the expression.
    pub fn count_use(&mut self, id: ExprId) {
        let uses = self.uses.entry(id).or_default();
        *uses += 1;
        if *uses == 1 {
            children(self.expr(id)).for_each(|child| self.count_use(child));
        }
    }

    pub fn forget_uses(&mut self) {
        self.uses.clear();
    }

    /// Spells an expression in a place that no statement can come before.
    pub fn without_lets(&mut self, spell: impl FnOnce(&mut Self) -> String) -> String {
        let uses = std::mem::take(&mut self.uses);
        let text = spell(self);
        self.uses = uses;
        text
    }

    /// Writes the inside of a block, whose `let`s end with it.
    pub fn block(&mut self, write: impl FnOnce(&mut Self)) {
        let outer = self.bound.len();
        write(self);
        self.bound.truncate(outer);
    }

    pub fn int(&mut self, id: ExprId) -> String {
        self.rust(id, RustType::Int).0
    }

    pub fn condition(&mut self, id: ExprId) -> String {
        self.rust(id, RustType::Bool).at_least(Precedence::Or)
    }

    pub fn ty(&mut self, id: ExprId) -> String {
        self.rust(id, RustType::Type).0
    }

    /// Opens `if` all the conditions hold, or if not all do. It opens nothing, and says so, if they always hold.
    pub fn open_if(&mut self, conditions: &[ExprId], all_hold: bool) -> bool {
        let exprs = &self.generator.set.exprs;
        let mut ids = Vec::new();
        for &condition in conditions.iter().filter(|&&id| id != ExprId::TRUE) {
            exprs.walk(condition, &mut |id, expr| {
                let is_chain = matches!(expr, Expr::Binary(Binary::And, ..)) && !is_membership(exprs, id);
                if !is_chain {
                    ids.push(id);
                }
                is_chain
            });
        }
        let mut terms: Vec<Rust> = Vec::new();
        for id in ids {
            let term = self.rust(id, RustType::Bool);
            if terms.iter().all(|known| known.0 != term.0) {
                terms.push(term);
            }
        }
        let is_atom = matches!(terms[..], [Rust(_, Precedence::Atom)]);
        let least = if terms.len() == 1 { Precedence::Or } else { Precedence::And };
        let terms: Vec<_> = terms.into_iter().map(|term| term.at_least(least)).collect();
        let (start, end) = match (all_hold, is_atom) {
            (true, _) => ("if ", ""),
            (false, true) => ("if !", ""),
            (false, false) => ("if !(", ")"),
        };
        let line = format!("{start}{}{end} {{", terms.join(" && "));
        match &terms[..] {
            [] => return false,
            [first, middle @ .., last] if line.len() > LONGEST_LINE => {
                self.out.open(format!("{start}{first}"));
                middle.iter().for_each(|term| self.out.line(format!("&& {term}")));
                self.out.line(format!("&& {last}{end}"));
                self.out.reopen("{");
            }
            _ => self.out.open(line),
        }
        true
    }

    fn expr(&self, id: ExprId) -> Expr {
        self.generator.set.exprs.get(id)
    }

    fn rust(&mut self, id: ExprId, wanted: RustType) -> Rust {
        // What is known of an operand's bits grows while a rule runs, so it is asked afresh each time.
        let is_worth_a_let = self.uses.get(&id).is_some_and(|&uses| uses > 1)
            && !self.generator.set.exprs.inputs(id).contains(Inputs::KNOWN_BITS)
            && children(self.expr(id)).any(|child| children(self.expr(child)).next().is_some());
        if !is_worth_a_let {
            return self.converted(id, wanted);
        }
        let binding = (id, wanted);
        if !self.bound.contains(&binding) {
            let value = self.converted(id, wanted).0;
            let annotation = if wanted == RustType::Int { ": i64" } else { "" };
            self.out.line(format!("let e{}{annotation} = {value};", self.bound.len()));
            self.bound.push(binding);
        }
        Rust::atom(format!("e{}", self.bound.iter().take_while(|&&other| other != binding).count()))
    }

    fn converted(&mut self, id: ExprId, wanted: RustType) -> Rust {
        let (rust, found) = match self.expr(id) {
            Expr::Int(value) => (self.literal(value, wanted), wanted),
            Expr::If(condition, then, otherwise) => {
                let condition = self.condition(condition);
                let then = self.rust(then, wanted).0;
                let otherwise = match self.rust(otherwise, wanted) {
                    Rust(chain, Precedence::If) => chain,
                    Rust(last, _) => format!("{{ {last} }}"),
                };
                (Rust(format!("if {condition} {{ {then} }} else {otherwise}"), Precedence::If), wanted)
            }
            Expr::Unary(op, a) => self.unary(op, a),
            Expr::Binary(op, ..) if op == Binary::Or || is_membership(&self.generator.set.exprs, id) => {
                (self.any_of(id), RustType::Bool)
            }
            Expr::Binary(op, a, b) => self.binary(op, a, b),
            leaf => {
                let (text, found) = self.leaf(leaf);
                (Rust::atom(text), found)
            }
        };
        if found == wanted {
            return rust;
        }
        let number = match found {
            RustType::Int => rust,
            RustType::Bool => Rust::atom(format!("i64::from({})", rust.0)),
            RustType::Type => Rust::atom(format!("i64::from({}.0)", rust.at_least(Precedence::Atom))),
        };
        match wanted {
            RustType::Int => number,
            RustType::Bool => Rust(format!("{} != 0", number.at_least(Precedence::Atom)), Precedence::Comparison),
            RustType::Type => Rust::atom(format!("to_type({})", number.0)),
        }
    }

    fn leaf(&self, leaf: Expr) -> (String, RustType) {
        let names = &self.generator.names;
        let (holder, legalizer) = if let Site::Data = self.site { ("env", "env") } else { ("key", "l") };
        let int = |text: String| (text, RustType::Int);
        match (leaf, &self.site) {
            (Expr::Setting(n), Site::Table { .. }) => {
                let field = format!("self.settings.{}", names.settings[n as usize]);
                typed(field, self.generator.set.settings[n as usize].kind)
            }
            (Expr::Value(n), Site::Table { numbers, .. }) => {
                typed(numbers[n as usize].0.clone(), numbers[n as usize].1)
            }
            (_, Site::Table { .. }) => int("0".into()),
            (Expr::Type(n), Site::Data) => (format!("env.types[{n}]"), RustType::Type),
            (Expr::Value(n), Site::Data) => int(format!("env.operands.value({n})")),
            (Expr::IsConstant(n), Site::Data) => (format!("env.operands.is_constant({n})"), RustType::Bool),
            (Expr::Zeros(n), Site::Data) => int(format!("env.operands.zeros({n}).cast_signed()")),
            (Expr::SignBits(n), Site::Data) => int(format!("i64::from(env.operands.sign_bits({n}))")),
            (Expr::Type(n), _) => (format!("t{n}"), RustType::Type),
            (Expr::Value(n), _) => int(format!("l.literal({})", self.local(n))),
            (Expr::IsConstant(n), _) => (format!("l.is_known({})", self.local(n)), RustType::Bool),
            (Expr::Zeros(n), _) => int(format!("l.known_bits({}).zeros.cast_signed()", self.local(n))),
            (Expr::SignBits(n), _) => int(format!("i64::from(l.known_bits({}).sign_bits)", self.local(n))),
            (Expr::Setting(n), _) => {
                int(format!("{legalizer}.settings[setting::{}]", names.settings[n as usize].to_uppercase()))
            }
            (Expr::Access, _) => int(format!("i64::from({holder}.access.0)")),
            (Expr::Field(field), _) => {
                let (name, ..) = ATTRIBUTES.iter().find(|entry| entry.1 == field).expect("rules name only attributes");
                int(format!("attribute({holder}.access, Field::{})", name.to_uppercase()))
            }
            (Expr::Flag(flags), _) => {
                let names: Vec<_> = Flags::from_bits_retain(flags).iter_names().map(|flag| flag.0).collect();
                (format!("{holder}.flags.intersects(Flags::{})", names.join(" | Flags::")), RustType::Bool)
            }
            (Expr::Int(_) | Expr::Unary(..) | Expr::Binary(..) | Expr::If(..), _) => unreachable!("it is no leaf"),
        }
    }

    fn unary(&mut self, op: Unary, a: ExprId) -> (Rust, RustType) {
        use RustType::{Bool, Int, Type};
        let (name, takes, gives) = match op {
            Unary::Not => return (self.negation(a), Bool),
            Unary::Mask => ("mask", Int, Int),
            Unary::Log2 => ("ilog2", Int, Int),
            Unary::TrailingZeros => ("trailing_zeros", Int, Int),
            Unary::Ones => ("count_ones", Int, Int),
            Unary::IntType => ("int_type", Int, Type),
            Unary::Bits => ("bits", Type, Int),
            Unary::Lanes => ("lanes", Type, Int),
            Unary::Element => (".element()", Type, Type),
            Unary::IsInt => (".is_int()", Type, Bool),
            Unary::IsFloat => (".is_float()", Type, Bool),
            Unary::IsVector => (".is_vector()", Type, Bool),
            Unary::IsLegal => ("is_legal", Type, Bool),
            Unary::IsPromoted => ("is_promoted", Type, Bool),
            Unary::IsHalved => ("is_halved", Type, Bool),
            Unary::IsSplit => ("is_split", Type, Bool),
            Unary::Holder => ("holder", Type, Type),
            Unary::RegisterBits => ("register_bits", Type, Int),
        };
        let a = self.rust(a, takes);
        let tables = match self.site {
            Site::Rule => "l.tables",
            Site::Data => "env.tables",
            Site::Table { .. } => "RULES.tables.for_target(&self.settings.values())",
        };
        let call = match op {
            Unary::RegisterBits => format!("i64::from({tables}.{name}({}))", a.0),
            _ if op.asks_type_rules() => format!("{tables}.{name}({})", a.0),
            _ if name.starts_with('.') => a.at_least(Precedence::Atom) + name,
            _ => format!("{name}({})", a.0),
        };
        (Rust::atom(call), gives)
    }

    fn negation(&mut self, id: ExprId) -> Rust {
        match self.expr(id) {
            Expr::Binary(Binary::Eq, a, b) => self.comparison(a, "!=", b),
            Expr::Binary(Binary::Lt, a, b) => self.comparison(a, ">=", b),
            _ => Rust(format!("!{}", self.rust(id, RustType::Bool).at_least(Precedence::Atom)), Precedence::Arithmetic),
        }
    }

    fn any_of(&mut self, id: ExprId) -> Rust {
        let mut terms = Vec::new();
        for alternative in alternatives(&self.generator.set.exprs, id) {
            terms.push(match alternative {
                Alternative::Other(term) => self.rust(term, RustType::Bool),
                Alternative::Among(subject, members) => {
                    let members: Vec<_> =
                        members.into_iter().map(|member| self.constant_like(subject, member)).collect();
                    let subject = self.rust(subject, self.natural_type(subject));
                    match &members[..] {
                        [only] => {
                            Rust(format!("{} == {only}", subject.at_least(Precedence::Atom)), Precedence::Comparison)
                        }
                        _ => Rust::atom(format!("matches!({}, {})", subject.0, members.join(" | "))),
                    }
                }
            });
        }
        if terms.len() == 1 {
            return terms.remove(0);
        }
        let terms: Vec<_> = terms.into_iter().map(|term| term.at_least(Precedence::Or)).collect();
        Rust(terms.join(" || "), Precedence::Or)
    }

    fn comparison(&mut self, a: ExprId, sign: &str, b: ExprId) -> Rust {
        let compared = if self.is_type(b) { RustType::Type } else { self.natural_type(a) };
        let left = self.rust(a, compared).at_least(Precedence::Atom);
        let right = match self.expr(b) {
            Expr::Int(value) => self.constant_like(a, value),
            _ => self.rust(b, compared).at_least(Precedence::Atom),
        };
        Rust(format!("{left} {sign} {right}"), Precedence::Comparison)
    }

    /// A constant that is compared with `subject`: a type, a member of an enumeration, or a number.
    fn constant_like(&self, subject: ExprId, value: i64) -> String {
        if let Some(Kind::Enum(n)) = self.kind_of_leaf(subject)
            && let Some(member) = self.generator.names.member_numbers[n].get(value as usize)
        {
            return format!("is::{member}");
        }
        self.literal(value, self.natural_type(subject)).0
    }

    fn literal(&self, value: i64, wanted: RustType) -> Rust {
        Rust::atom(match wanted {
            RustType::Bool => (value != 0).to_string(),
            RustType::Type => self.generator.ty(Ty(value as u32)),
            RustType::Int if i16::try_from(value).is_ok() => value.to_string(),
            RustType::Int => format!("{}{:#x}_i64", if value < 0 { "-" } else { "" }, value.unsigned_abs()),
        })
    }

    fn binary(&mut self, op: Binary, a: ExprId, b: ExprId) -> (Rust, RustType) {
        use RustType::{Bool, Int, Type};
        let cannot_overflow = self.is_small(a) && self.is_small(b);
        let (name, takes, gives) = match op {
            Binary::And => return self.infix(a, "&&", b, Precedence::And),
            Binary::Or => return self.infix(a, "||", b, Precedence::Or),
            Binary::BitAnd => return self.infix(a, "&", b, Precedence::Arithmetic),
            Binary::BitOr => return self.infix(a, "|", b, Precedence::Arithmetic),
            Binary::BitXor => return self.infix(a, "^", b, Precedence::Arithmetic),
            Binary::Eq => return (self.comparison(a, "==", b), Bool),
            Binary::Lt => return (self.comparison(a, "<", b), Bool),
            Binary::Add if cannot_overflow => return self.infix(a, "+", b, Precedence::Arithmetic),
            Binary::Sub if cannot_overflow => return self.infix(a, "-", b, Precedence::Arithmetic),
            Binary::Add => ("i64::wrapping_add", [Int, Int], Int),
            Binary::Sub => ("i64::wrapping_sub", [Int, Int], Int),
            Binary::Mul => ("i64::wrapping_mul", [Int, Int], Int),
            Binary::Div => ("div", [Int, Int], Int),
            Binary::Rem => ("rem", [Int, Int], Int),
            Binary::Shl => ("shl", [Int, Int], Int),
            Binary::Shr => ("shr", [Int, Int], Int),
            Binary::Min => ("min", [Int, Int], Int),
            Binary::Max => ("max", [Int, Int], Int),
            Binary::VectorType => ("vector_type", [Int, Type], Type),
            Binary::WithElement => ("with_element", [Type, Type], Type),
            Binary::UdivMagic => ("udiv_magic", [Int, Int], Int),
            Binary::UdivShift => ("udiv_shift", [Int, Int], Int),
            Binary::UdivOverflows => ("udiv_overflows", [Int, Int], Bool),
            Binary::SdivMagic => ("sdiv_magic", [Int, Int], Int),
            Binary::SdivShift => ("sdiv_shift", [Int, Int], Int),
        };
        (Rust::atom(format!("{name}({}, {})", self.rust(a, takes[0]).0, self.rust(b, takes[1]).0)), gives)
    }

    fn infix(&mut self, a: ExprId, sign: &str, b: ExprId, precedence: Precedence) -> (Rust, RustType) {
        let (of, least) = match precedence {
            Precedence::Arithmetic => (RustType::Int, Precedence::Atom),
            logical => (RustType::Bool, logical),
        };
        let left = self.rust(a, of).at_least(least);
        (Rust(format!("{left} {sign} {}", self.rust(b, of).at_least(least)), precedence), of)
    }

    /// Whether it fits in 32 bits.
    fn is_small(&self, id: ExprId) -> bool {
        match self.expr(id) {
            Expr::Int(value) => i32::try_from(value).is_ok(),
            Expr::Unary(op, _) => matches!(op, Unary::Bits | Unary::Lanes | Unary::Log2 | Unary::TrailingZeros),
            _ => false,
        }
    }

    fn natural_type(&self, id: ExprId) -> RustType {
        if self.is_type(id) { RustType::Type } else { RustType::Int }
    }

    fn is_type(&self, id: ExprId) -> bool {
        match self.expr(id) {
            Expr::Type(_) => true,
            Expr::Unary(op, _) => matches!(op, Unary::IntType | Unary::Element | Unary::Holder),
            Expr::Binary(op, ..) => matches!(op, Binary::VectorType | Binary::WithElement),
            Expr::If(_, then, otherwise) => self.is_type(then) || self.is_type(otherwise),
            _ => self.kind_of_leaf(id) == Some(Kind::Type),
        }
    }

    fn kind_of_leaf(&self, id: ExprId) -> Option<Kind> {
        match (self.expr(id), &self.site) {
            (Expr::Setting(n), _) => Some(self.generator.set.settings[n as usize].kind),
            (Expr::Field(field), _) => ATTRIBUTES.iter().find(|entry| entry.1 == field).map(|entry| entry.2),
            (Expr::Value(n), Site::Table { numbers, .. }) => Some(numbers[n as usize].1),
            _ => None,
        }
    }
}

/// A field of one of the generated structs, as an expression sees it.
fn typed(field: String, kind: Kind) -> (String, RustType) {
    match kind {
        Kind::Bool => (field, RustType::Bool),
        Kind::Type => (field, RustType::Type),
        Kind::Enum(_) => (format!("({field} as i64)"), RustType::Int),
        Kind::Int | Kind::Text => (field, RustType::Int),
    }
}
