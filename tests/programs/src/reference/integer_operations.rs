//! The integer instructions and generic integer intrinsics.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, Zero};

use crate::kernel::Value;
use crate::operation::{INTRINSIC, Operation, Syntax};
use crate::types::{Bits, Type, ones, power, signed, small, wrap};

/// One reading of the bit patterns of a width as numbers.
#[derive(Clone)]
pub struct Range {
    width: u32,
    is_signed: bool,
    pub least: BigInt,
    pub most: BigInt,
}

impl Range {
    pub fn new(width: u32, is_signed: bool) -> Self {
        let most = BigInt::from(ones(width - u32::from(is_signed)));
        Self { width, is_signed, least: if is_signed { !&most } else { BigInt::ZERO }, most }
    }

    pub fn number(&self, bits: &Bits) -> BigInt {
        if self.is_signed { signed(bits, self.width) } else { bits.clone().into() }
    }

    pub fn holds(&self, number: &BigInt) -> bool {
        self.least <= *number && *number <= self.most
    }

    pub fn exactly(&self, number: BigInt) -> Option<Bits> {
        self.holds(&number).then(|| wrap(number, self.width))
    }

    pub fn saturate(&self, number: BigInt) -> Bits {
        wrap(if self.holds(&number) { number } else { number.clamp(self.least.clone(), self.most.clone()) }, self.width)
    }

    fn amount(&self, number: &BigInt) -> Option<u32> {
        u32::try_from(number).ok().filter(|&amount| amount < self.width)
    }

    /// The quotient, where division is defined.
    fn divide(&self, a: &BigInt, b: &BigInt) -> Option<BigInt> {
        a.checked_div(b).filter(|quotient| self.holds(quotient))
    }

    /// An operation on two numbers, whose result is wrapped.
    fn binary(
        &self,
        name: &str,
        syntax: Syntax,
        meaning: impl Fn(&Self, BigInt, BigInt) -> Option<BigInt> + 'static,
    ) -> Operation {
        let (range, ty) = (self.clone(), &Type::Int(self.width));
        Operation::new(name, syntax, (&[ty, ty], &[ty]), move |x| {
            Some(vec![wrap(meaning(&range, range.number(&x[0]), range.number(&x[1]))?, range.width)])
        })
    }
}

type Arithmetic = fn(BigInt, BigInt) -> BigInt;
const ARITHMETIC: [(&str, Arithmetic); 3] = [("add", |a, b| a + b), ("sub", |a, b| a - b), ("mul", |a, b| a * b)];

pub fn all(width: u32) -> Vec<Operation> {
    let mut operations = signless(width);
    for range in [Range::new(width, false), Range::new(width, true)] {
        operations.extend(with_sign(&range));
        operations.extend(comparisons(&range));
        operations.extend(fixed_point(&range));
    }
    operations
}

fn signless(width: u32) -> Vec<Operation> {
    let (range, ty, flag) = (Range::new(width, false), &Type::Int(width), &Type::Int(1));
    let logic: [(&str, Arithmetic); 3] = [("and", |a, b| a & b), ("or", |a, b| a | b), ("xor", |a, b| a ^ b)];
    let total = |(name, op): (&str, Arithmetic)| range.binary(name, Syntax::Instruction, move |_, a, b| Some(op(a, b)));
    let mut operations: Vec<_> = ARITHMETIC.into_iter().chain(logic).map(total).collect();
    let unary = |name, op: fn(&Bits, u32) -> Bits, poison: Option<Option<Bits>>| {
        let immediate = poison.as_ref().map(|poison| Value::int(1, poison.is_some()));
        let poison = poison.flatten();
        let meaning = move |x: &[Bits]| (poison.as_ref() != Some(&x[0])).then(|| vec![op(&x[0], width)]);
        Operation { immediate, ..Operation::new(name, INTRINSIC, (&[ty], &[ty]), meaning) }
    };
    for poisons in [false, true] {
        let at = |value: Bits| Some(poisons.then_some(value));
        operations.extend([
            unary("ctlz", |a, width| (u64::from(width) - a.bits()).into(), at(Bits::ZERO)),
            unary("cttz", |a, width| a.trailing_zeros().unwrap_or(width.into()).into(), at(Bits::ZERO)),
            unary("abs", |a, width| wrap(signed(a, width).abs(), width), at(power(width - 1))),
        ]);
    }
    let funnel = |name, left: bool| {
        Operation::new(name, INTRINSIC, (&[ty, ty, ty], &[ty]), move |x| {
            let amount = small(&(&x[2] % width)) as u32;
            Some(vec![(&x[0] << width | &x[1]) >> (if left { width - amount } else { amount }) & ones(width)])
        })
    };
    operations.extend([
        unary("ctpop", |a, _| a.count_ones().into(), None),
        unary("bitreverse", |a, width| reverse(a, width, 1), None),
        funnel("fshl", true),
        funnel("fshr", false),
        range.binary("shl", Syntax::Instruction, |range, a, b| Some(a << range.amount(&b)?)),
        range.binary("or disjoint", Syntax::Instruction, |_, a, b| (&a & &b).is_zero().then(|| a | b)),
        select(ty),
        Operation::new("freeze", Syntax::Instruction, (&[ty], &[ty]), |x| Some(x.to_vec())),
        Operation::new("icmp eq", Syntax::Instruction, (&[ty, ty], &[flag]), |x| Some(vec![(x[0] == x[1]).into()])),
        Operation::new("icmp ne", Syntax::Instruction, (&[ty, ty], &[flag]), |x| Some(vec![(x[0] != x[1]).into()])),
    ]);
    if width.is_multiple_of(16) {
        operations.push(unary("bswap", |a, width| reverse(a, width, 8), None));
    }
    operations
}

pub fn select(ty: &Type) -> Operation {
    let meaning = |x: &[Bits]| Some(vec![x[if x[0].is_zero() { 2 } else { 1 }].clone()]);
    Operation::new("select", Syntax::Listed, (&[&Type::Int(1), ty, ty], &[ty]), meaning)
}

fn reverse(bits: &Bits, width: u32, unit: u32) -> Bits {
    (0..width / unit).fold(Bits::ZERO, |reversed, index| reversed << unit | bits >> (index * unit) & ones(unit))
}

fn with_sign(range: &Range) -> Vec<Operation> {
    let (sign, shift) = if range.is_signed { ("s", "ashr") } else { ("u", "lshr") };
    let (width, ty) = (range.width, &Type::Int(range.width));
    let amount = move |range: &Range, b: BigInt| range.amount(&wrap(b, width).into());
    let clamp = |range: &Range, number| Some(BigInt::from(range.saturate(number)));
    let mut operations = vec![
        range.binary(&format!("{sign}div"), Syntax::Instruction, |range, a, b| range.divide(&a, &b)),
        range.binary(&format!("{sign}div exact"), Syntax::Instruction, |range, a, b| {
            range.divide(&a, &b).filter(|quotient| quotient * b == a)
        }),
        range.binary(&format!("{sign}rem"), Syntax::Instruction, |range, a, b| range.divide(&a, &b).map(|_| a % b)),
        range.binary(shift, Syntax::Instruction, move |range, a, b| Some(a >> amount(range, b)?)),
        range.binary(&format!("{sign}min"), INTRINSIC, |_, a, b| Some(a.min(b))),
        range.binary(&format!("{sign}max"), INTRINSIC, |_, a, b| Some(a.max(b))),
        range.binary(&format!("{sign}add.sat"), INTRINSIC, move |range, a, b| clamp(range, a + b)),
        range.binary(&format!("{sign}sub.sat"), INTRINSIC, move |range, a, b| clamp(range, a - b)),
        range.binary(&format!("{sign}shl.sat"), INTRINSIC, move |range, a, b| clamp(range, a << amount(range, b)?)),
    ];
    for (name, op) in ARITHMETIC {
        let no_wrap = move |range: &Range, a, b| Some(op(a, b)).filter(|exact| range.holds(exact));
        operations.push(range.binary(&format!("{name} n{sign}w"), Syntax::Instruction, no_wrap));
        let (range, name) = (range.clone(), format!("{sign}{name}.with.overflow"));
        operations.push(Operation::new(&name, INTRINSIC, (&[ty, ty], &[ty, &Type::Int(1)]), move |x| {
            let exact = op(range.number(&x[0]), range.number(&x[1]));
            let overflows = !range.holds(&exact);
            Some(vec![wrap(exact, width), overflows.into()])
        }));
    }
    operations
}

fn comparisons(range: &Range) -> Vec<Operation> {
    let (sign, ty) = (if range.is_signed { "s" } else { "u" }, &Type::Int(range.width));
    let compare = |name: String, syntax, width, outcome: Box<dyn Fn(Ordering) -> i8>| {
        let range = range.clone();
        Operation::new(&name, syntax, (&[ty, ty], &[&Type::Int(width)]), move |x| {
            Some(vec![wrap(outcome(range.number(&x[0]).cmp(&range.number(&x[1]))).into(), width)])
        })
    };
    let tests = [
        ("lt", Ordering::is_lt as fn(_) -> _),
        ("le", Ordering::is_le),
        ("gt", Ordering::is_gt),
        ("ge", Ordering::is_ge),
    ];
    let tests = tests.map(|(name, test)| {
        compare(format!("icmp {sign}{name}"), Syntax::Instruction, 1, Box::new(move |order| test(order).into()))
    });
    let width = [2, 8, 32, 65][(range.width as usize + usize::from(range.is_signed)) % 4];
    let three_way = compare(format!("{sign}cmp"), Syntax::Intrinsic(&[2, 0]), width, Box::new(|order| order as i8));
    tests.into_iter().chain([three_way]).collect()
}

/// The direction in which these round is unspecified, so both neighbours of an inexact result are right.
fn fixed_point(range: &Range) -> Vec<Operation> {
    let (sign, width) = (if range.is_signed { "s" } else { "u" }, range.width);
    let mut scales = vec![0, width / 2, width - u32::from(range.is_signed)];
    scales.dedup();
    let mut operations = Vec::new();
    for (name, saturates) in [("mul.fix", false), ("mul.fix.sat", true), ("div.fix", false), ("div.fix.sat", true)] {
        let divides = name.starts_with("div");
        for &scale in scales.iter().filter(|&&scale| !divides || scale < width) {
            let rounded = |up: bool| {
                range.binary(&format!("{sign}{name}"), INTRINSIC, move |range, a, b| {
                    let (above, below) = if divides { (a << scale, b) } else { (a * b, power(scale).into()) };
                    let (floor, remainder) = (!below.is_zero()).then(|| above.div_mod_floor(&below))?;
                    let ceiling = &floor + u32::from(!remainder.is_zero());
                    let defined = saturates || range.holds(&floor) && range.holds(&ceiling);
                    defined.then(|| range.saturate(if up { ceiling } else { floor }).into())
                })
            };
            operations.push(rounded(false).or(rounded(true).meaning).with(Value::int(32, scale)));
        }
    }
    operations
}
