//! Bit-vector terms. Equal terms share a number, and each is simplified as it is made, so that most claims about
//! moving bits come out as a constant and need no solver. A truth value is a term of one bit.

mod floats;
mod simplify;

use lowerdeck_ir::Ty;
use num_bigint::BigUint;
use num_traits::{One, Zero};
use rustc_hash::{FxHashMap, FxHashSet};

pub use floats::{FloatFunction, FloatKind, INTEGER_BITS, Rounding, float_bits, fraction_bits, sample_float};
pub(crate) use floats::{in_format, widened};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub struct Term(pub u32);

impl Term {
    pub const FALSE: Term = Term(0);
    pub const TRUE: Term = Term(1);
}

/// The functions of SMT-LIB that have these names.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Function {
    Add,
    Sub,
    Mul,
    Udiv,
    Urem,
    And,
    Or,
    Xor,
    Shl,
    Lshr,
    Ashr,
    Equal,
    Ult,
}

impl Function {
    pub const NAMES: [(Function, &str); 13] = [
        (Function::Add, "bvadd"),
        (Function::Sub, "bvsub"),
        (Function::Mul, "bvmul"),
        (Function::Udiv, "bvudiv"),
        (Function::Urem, "bvurem"),
        (Function::And, "bvand"),
        (Function::Or, "bvor"),
        (Function::Xor, "bvxor"),
        (Function::Shl, "bvshl"),
        (Function::Lshr, "bvlshr"),
        (Function::Ashr, "bvashr"),
        (Function::Equal, "equal"),
        (Function::Ult, "bvult"),
    ];

    pub fn is_shift(self) -> bool {
        matches!(self, Function::Shl | Function::Lshr | Function::Ashr)
    }

    pub fn is_product(self) -> bool {
        matches!(self, Function::Mul | Function::Udiv | Function::Urem)
    }

    fn on_numbers(self, a: &BigUint, b: &BigUint, width: u32) -> BigUint {
        let amount = || u32::try_from(b).map_or(width, |amount| amount.min(width));
        match self {
            Function::Add => a + b,
            Function::Sub => a + (BigUint::one() << width) - b,
            Function::Mul => a * b,
            Function::Udiv if b.is_zero() => ones(width),
            Function::Udiv => a / b,
            Function::Urem if b.is_zero() => a.clone(),
            Function::Urem => a % b,
            Function::And => a & b,
            Function::Or => a | b,
            Function::Xor => a ^ b,
            Function::Shl => a << amount(),
            Function::Ashr if a.bit(u64::from(width - 1)) => (ones(width) << width | a) >> amount(),
            Function::Lshr | Function::Ashr => a >> amount(),
            Function::Equal => (a == b).into(),
            Function::Ult => (a < b).into(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Node {
    /// Its place among the numbers.
    Constant(u32),
    Variable(u32),
    Not(Term),
    Apply(Function, Term, Term),
    Ite(Term, Term, Term),
    /// The high bits, which are no `Concat`, and the low ones.
    Concat(Term, Term),
    /// From this bit on.
    Slice(Term, u32),
    /// The operands that it doesn't take are `FALSE`.
    Float(FloatFunction, [Term; 3]),
}

impl Node {
    pub fn children(self) -> impl Iterator<Item = Term> {
        let (all, count) = match self {
            Node::Constant(_) | Node::Variable(_) => ([Term::FALSE; 3], 0),
            Node::Not(a) | Node::Slice(a, _) => ([a; 3], 1),
            Node::Apply(_, a, b) | Node::Concat(a, b) => ([a, b, b], 2),
            Node::Ite(c, a, b) => ([c, a, b], 3),
            Node::Float(function, args) => (args, function.operand_count()),
        };
        all.into_iter().take(count)
    }
}

pub fn ones(width: u32) -> BigUint {
    (BigUint::one() << width) - 1u8
}

/// Mostly the values at which arithmetic changes its behaviour.
pub fn sample(random: &mut fastrand::Rng, width: u32) -> BigUint {
    let any = BigUint::new((0..width.div_ceil(32)).map(|_| random.u32(..)).collect());
    let value = match random.u8(..8) {
        0 => random.u8(..3).into(),
        1 | 2 => random.u32(..=width).into(),
        3 => (BigUint::one() << random.u32(..=width)) + 1u8 - random.u8(..3),
        4 => (BigUint::one() << (width - random.u32(..2))) - random.u8(..2),
        5 => any >> random.u32(..width),
        _ => any,
    };
    value & ones(width)
}

pub struct Terms {
    nodes: Vec<(Node, u32)>,
    /// What each node that has been asked for came to.
    made: FxHashMap<(Node, u32), Term>,
    numbers: Vec<BigUint>,
    number_places: FxHashMap<BigUint, u32>,
    /// The variables that stand for floats.
    formats: FxHashMap<Term, Ty>,
    /// If set, each variable is a random constant instead, and nothing but arithmetic on numbers takes place.
    random: Option<fastrand::Rng>,
}

impl Terms {
    pub fn new(random: Option<fastrand::Rng>) -> Terms {
        let (nodes, made, numbers, number_places, formats) = Default::default();
        let mut terms = Terms { nodes, made, numbers, number_places, formats, random };
        assert_eq!([terms.small(0, 1), terms.small(1, 1)], [Term::FALSE, Term::TRUE]);
        terms
    }

    pub fn node(&self, term: Term) -> Node {
        self.nodes[term.0 as usize].0
    }

    pub fn width(&self, term: Term) -> u32 {
        self.nodes[term.0 as usize].1
    }

    pub fn value(&self, term: Term) -> Option<&BigUint> {
        if let Node::Constant(place) = self.node(term) { Some(&self.numbers[place as usize]) } else { None }
    }

    /// The number that the next new term will have.
    pub fn next(&self) -> Term {
        Term(self.nodes.len() as u32)
    }

    fn make(&mut self, node: Node, width: u32) -> Term {
        if let Some(&term) = self.made.get(&(node, width)) {
            return term;
        }
        let term = self.simplified(node, width).unwrap_or_else(|| {
            self.nodes.push((node, width));
            Term(self.nodes.len() as u32 - 1)
        });
        self.made.insert((node, width), term);
        term
    }

    pub fn constant(&mut self, mut value: BigUint, width: u32) -> Term {
        if value.bits() > width.into() {
            value &= ones(width);
        }
        let place = *self.number_places.entry(value).or_insert_with_key(|value| {
            self.numbers.push(value.clone());
            self.numbers.len() as u32 - 1
        });
        self.make(Node::Constant(place), width)
    }

    /// Sign-extended or cut to the width.
    pub fn small(&mut self, value: i64, width: u32) -> Term {
        let high = if value < 0 { ones(width) << 64 } else { BigUint::ZERO };
        self.constant(high | BigUint::from(value as u64), width)
    }

    pub fn variable(&mut self, width: u32) -> Term {
        match self.random.as_mut().map(|random| sample(random, width)) {
            Some(value) => self.constant(value, width),
            None => self.make(Node::Variable(self.next().0), width),
        }
    }

    /// A value to try for a variable.
    pub fn sample(&self, variable: Term, random: &mut fastrand::Rng) -> BigUint {
        match self.formats.get(&variable) {
            Some(&ty) => sample_float(random, ty).into(),
            None => sample(random, self.width(variable)),
        }
    }

    /// The bits of each part, the first lowest.
    pub fn joined(&mut self, parts: &[Term]) -> Term {
        parts[1..].iter().fold(parts[0], |low, &high| self.concat(high, low))
    }

    pub fn not(&mut self, a: Term) -> Term {
        self.make(Node::Not(a), self.width(a))
    }

    pub fn apply(&mut self, function: Function, a: Term, b: Term) -> Term {
        use Function::*;
        assert_eq!(self.width(a), self.width(b));
        let rank = |term| (self.value(term).is_some(), term);
        let swaps = matches!(function, Add | Mul | And | Or | Xor | Equal) && rank(a) > rank(b);
        let node = if swaps { Node::Apply(function, b, a) } else { Node::Apply(function, a, b) };
        self.make(node, if matches!(function, Equal | Ult) { 1 } else { self.width(a) })
    }

    pub fn with(&mut self, function: Function, a: Term, b: i64) -> Term {
        let b = self.small(b, self.width(a));
        self.apply(function, a, b)
    }

    pub fn and(&mut self, a: Term, b: Term) -> Term {
        self.apply(Function::And, a, b)
    }

    pub fn or(&mut self, a: Term, b: Term) -> Term {
        self.apply(Function::Or, a, b)
    }

    /// `a`, and not `b`.
    pub fn without(&mut self, a: Term, b: Term) -> Term {
        let absent = self.not(b);
        self.and(a, absent)
    }

    pub fn negative(&mut self, a: Term) -> Term {
        let zero = self.small(0, self.width(a));
        self.apply(Function::Sub, zero, a)
    }

    /// Whether they are the same unsigned number, whatever their widths.
    pub fn equal(&mut self, a: Term, b: Term) -> Term {
        let width = self.width(a).max(self.width(b));
        let [a, b] = [a, b].map(|term| self.resize(term, width));
        self.apply(Function::Equal, a, b)
    }

    pub fn ite(&mut self, condition: Term, a: Term, b: Term) -> Term {
        assert_eq!((self.width(condition), self.width(a)), (1, self.width(b)));
        self.make(Node::Ite(condition, a, b), self.width(a))
    }

    pub fn concat(&mut self, high: Term, low: Term) -> Term {
        self.make(Node::Concat(high, low), self.width(high) + self.width(low))
    }

    pub fn slice(&mut self, a: Term, from: u32, width: u32) -> Term {
        assert!(width > 0 && from + width <= self.width(a));
        self.make(Node::Slice(a, from), width)
    }

    /// Cut, or extended with zeros.
    pub fn resize(&mut self, a: Term, width: u32) -> Term {
        if width <= self.width(a) {
            return self.slice(a, 0, width);
        }
        let zeros = self.small(0, width - self.width(a));
        self.concat(zeros, a)
    }

    pub fn resize_signed(&mut self, a: Term, width: u32) -> Term {
        if width <= self.width(a) {
            return self.slice(a, 0, width);
        }
        let sign = self.slice(a, self.width(a) - 1, 1);
        let [ones, zeros] = [-1, 0].map(|fill| self.small(fill, width - self.width(a)));
        let fill = self.ite(sign, ones, zeros);
        self.concat(fill, a)
    }

    /// The term and all below it, each after its children.
    pub fn below(&self, root: Term) -> Vec<Term> {
        let (mut seen, mut pending) = (FxHashSet::from_iter([root]), vec![root]);
        while let Some(term) = pending.pop() {
            pending.extend(self.node(term).children().filter(|&child| seen.insert(child)));
        }
        let mut all: Vec<_> = seen.into_iter().collect();
        all.sort_unstable();
        all
    }

    /// The width of its widest product, quotient or remainder.
    pub fn widest_product(&self, root: Term) -> Option<u32> {
        let is_product = |&term: &Term| matches!(self.node(term), Node::Apply(function, ..) if function.is_product());
        self.below(root).into_iter().filter(is_product).map(|term| self.width(term)).max()
    }

    /// Makes the terms of a list from [`below`](Self::below) again, and gives the last. `replace` sees each old term
    /// with its new one, and says which term to go on with.
    pub fn rebuild(&mut self, order: &[Term], mut replace: impl FnMut(&mut Terms, Term, Term) -> Term) -> Term {
        let (mut new, mut last) = (FxHashMap::default(), Term::FALSE);
        for &old in order {
            let of = |child: Term| new.get(&child).copied().unwrap_or(child);
            let again = match self.node(old) {
                node if node.children().all(|child| of(child) == child) => old,
                Node::Not(a) => self.not(of(a)),
                Node::Apply(function, a, b) => self.apply(function, of(a), of(b)),
                Node::Ite(c, a, b) => self.ite(of(c), of(a), of(b)),
                Node::Concat(high, low) => self.concat(of(high), of(low)),
                Node::Slice(a, from) => self.slice(of(a), from, self.width(old)),
                Node::Float(function, args) => self.float(function, &args.map(of)[..function.operand_count()]),
                Node::Constant(_) | Node::Variable(_) => old,
            };
            last = replace(self, old, again);
            new.extend((last != old).then_some((old, last)));
        }
        last
    }

    /// Both, with the second simplified by what the first says.
    pub fn and_then(&mut self, first: Term, second: Term) -> Term {
        let (mut known, mut pending) = (FxHashMap::default(), vec![(first, true)]);
        while let Some((term, truth)) = pending.pop() {
            match (self.node(term), truth) {
                _ if known.insert(term, Term(truth.into())).is_some() => {}
                (Node::Not(a), _) => pending.push((a, !truth)),
                (Node::Apply(Function::And, a, b), true) | (Node::Apply(Function::Or, a, b), false) => {
                    pending.extend([(a, truth), (b, truth)]);
                }
                _ => {}
            }
        }
        let second = self.rebuild(&self.below(second), |_, old, new| known.get(&old).copied().unwrap_or(new));
        self.and(first, second)
    }

    /// The value of a term. A variable that has none is zero.
    pub fn evaluate(&self, order: &[Term], values: &FxHashMap<Term, BigUint>) -> BigUint {
        let mut known: FxHashMap<Term, BigUint> = FxHashMap::default();
        for &term in order {
            let value = match self.node(term) {
                Node::Constant(place) => self.numbers[place as usize].clone(),
                Node::Variable(_) => values.get(&term).cloned().unwrap_or_default(),
                Node::Not(a) => &known[&a] ^ ones(self.width(a)),
                Node::Apply(function, a, b) => function.on_numbers(&known[&a], &known[&b], self.width(a)),
                Node::Ite(c, a, b) => known[if known[&c].is_zero() { &b } else { &a }].clone(),
                Node::Concat(high, low) => &known[&high] << self.width(low) | &known[&low],
                Node::Slice(a, from) => &known[&a] >> from,
                Node::Float(function, args) => {
                    let number = |arg: Term| known.get(&arg).and_then(|bits| bits.try_into().ok()).unwrap_or(0);
                    function.on_numbers(args.map(number)).into()
                }
            };
            let is_wrapped = value.bits() <= self.width(term).into();
            known.insert(term, if is_wrapped { value } else { value & ones(self.width(term)) });
        }
        order.last().and_then(|last| known.remove(last)).unwrap_or_default()
    }
}
