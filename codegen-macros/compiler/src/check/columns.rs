//! Evaluates conditions on one type for thousands of types at a time.
//!
//! A node's values are a column, with its least and greatest. Most columns turn out to be one value, or are settled by
//! those bounds, and then cost nothing for each type. A column of truth values takes one bit for each.

use std::ops::Range;

use lowerdeck_ir::Ty;
use rustc_hash::FxHashMap;

use crate::bytecode::{Binary, Expr, ExprId, Unary, expr};

pub const WORD_BITS: usize = u64::BITS as usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Column {
    least: i64,
    greatest: i64,
    values: Values,
}

/// Where a column's values start, in one of the two stores of [`Columns`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Values {
    AllEqual,
    Truths(usize),
    Numbers(usize),
}

/// What takes a step for each type.
#[derive(PartialEq, Eq, Hash)]
enum Work {
    Unary(Unary, Column),
    Binary(Binary, Column, Column),
    Choice(Column, Column, Column),
}

impl Column {
    fn same(value: i64) -> Column {
        Column { least: value, greatest: value, values: Values::AllEqual }
    }

    /// The value, if all types have the same.
    pub fn only(self) -> Option<i64> {
        (self.least == self.greatest).then_some(self.least)
    }

    fn is_truth(self) -> bool {
        self.least >= 0 && self.greatest <= 1
    }
}

/// The expressions may look only at the first type variable, and may not ask the `type` rules.
pub struct Columns<'c> {
    pub exprs: &'c [Expr],
    length: usize,
    types: Column,
    /// Counts the lists of types. A known column holds only for the list whose number it has.
    list: u32,
    known: Vec<(u32, Column)>,
    /// The bits past the last type are zero.
    truths: Vec<u64>,
    /// Only the first `numbers_used` belong to this list.
    numbers: Vec<i64>,
    numbers_used: usize,
    done: FxHashMap<Work, Column>,
}

/// Visits the values of two columns of numbers for some of the types, which it counts from the first of those.
#[inline(always)]
fn each_pair(numbers: &[i64], a: Column, b: Column, types: Range<usize>, mut visit: impl FnMut(usize, i64, i64)) {
    let stored = |start: usize| &numbers[start + types.start..][..types.len()];
    match (a.values, b.values) {
        (Values::Numbers(a), Values::Numbers(b)) => {
            let (a, b) = (stored(a), stored(b));
            count_to(types.len(), |n| visit(n, a[n], b[n]));
        }
        (Values::Numbers(a), _) => {
            let a = stored(a);
            count_to(types.len(), |n| visit(n, a[n], b.least));
        }
        (_, Values::Numbers(b)) => {
            let b = stored(b);
            count_to(types.len(), |n| visit(n, a.least, b[n]));
        }
        _ => count_to(types.len(), |n| visit(n, a.least, b.least)),
    }
}

/// A user's build may run the macro with no optimisation, where a plain loop is several times as fast as an iterator.
#[inline(always)]
fn count_to(end: usize, mut visit: impl FnMut(usize)) {
    let mut n = 0;
    while n < end {
        visit(n);
        n += 1;
    }
}

impl<'c> Columns<'c> {
    pub fn new(exprs: &'c [Expr]) -> Self {
        let (nothing, (truths, numbers, done)) = (Column::same(0), Default::default());
        let known = vec![(0, nothing); exprs.len()];
        Columns { exprs, length: 0, types: nothing, list: 0, known, truths, numbers, numbers_used: 0, done }
    }

    pub fn start(&mut self, types: &[Ty]) {
        self.list += 1;
        self.length = types.len();
        self.truths.clear();
        self.numbers_used = 0;
        self.done.clear();
        self.types = Column::same(0);
        let (none, mut each) = (Column::same(0), types.iter());
        if !types.is_empty() {
            self.types = self.map(none, none, |_, _| each.next().map_or(0, |ty| ty.0.into()));
        }
    }

    #[inline]
    pub fn get(&mut self, id: ExprId) -> Column {
        match self.known[id.0 as usize] {
            (list, column) if list == self.list => column,
            _ => self.compute(id),
        }
    }

    /// A bit for each type, set if the condition holds for it.
    pub fn truths(&mut self, condition: Column) -> &[u64] {
        let start = self.truths_start(condition);
        &self.truths[start..][..self.length.div_ceil(WORD_BITS)]
    }

    fn compute(&mut self, id: ExprId) -> Column {
        let column = match self.exprs[id.0 as usize] {
            Expr::Int(value) => Column::same(value),
            Expr::Unary(op, a) => {
                let a = self.get(a);
                self.unary(op, a)
            }
            Expr::Binary(op @ (Binary::And | Binary::Or), a, b) => self.logical(op, a, b),
            Expr::Binary(op, a, b) => {
                let (a, b) = (self.get(a), self.get(b));
                self.binary(op, a, b)
            }
            Expr::If(condition, then, otherwise) => self.choice(condition, then, otherwise),
            _ => self.types,
        };
        self.known[id.0 as usize] = (self.list, column);
        column
    }

    fn unary(&mut self, op: Unary, a: Column) -> Column {
        let apply = |value: i64| op.apply(value).unwrap_or(0);
        // Types are numbered in order of their kind, and vectors then of their lanes.
        let [first, last] = [Ty(a.least as u32), Ty(a.greatest as u32)];
        let is_one_kind = first.is_int() && last.is_int() || first.is_vector();
        match op {
            _ if a.only().is_some() => Column::same(apply(a.least)),
            Unary::IsInt | Unary::IsFloat | Unary::IsVector if is_one_kind => Column::same(apply(a.least)),
            Unary::Lanes if is_one_kind && first.lanes() == last.lanes() => Column::same(apply(a.least)),
            Unary::Element if !last.is_vector() => a,
            Unary::Not => self.combine([a], |[a]| !a),
            _ => self.once(Work::Unary(op, a), |columns| columns.unary_for_each(op, a)),
        }
    }

    fn unary_for_each(&mut self, op: Unary, a: Column) -> Column {
        let none = Column::same(0);
        // The commonest have loops of their own, in which the operator is a constant.
        let column = match op {
            Unary::Bits => self.map(a, none, |ty, _| Ty(ty as u32).bits().into()),
            Unary::Lanes => self.map(a, none, |ty, _| Ty(ty as u32).lanes().into()),
            Unary::Element => self.map(a, none, |ty, _| Ty(ty as u32).element().0.into()),
            Unary::IntType => self.map(a, none, |bits, _| expr::int_type(bits).0.into()),
            Unary::Ones => self.map(a, none, |a, _| a.count_ones().into()),
            Unary::Log2 => self.map(a, none, |a, _| expr::ilog2(a)),
            _ => self.map(a, none, |a, _| op.apply(a).unwrap_or(0)),
        };
        if op == Unary::IntType && Ty(column.least as u32).is_int() {
            self.done.insert(Work::Unary(Unary::Bits, column), a);
        }
        column
    }

    fn logical(&mut self, op: Binary, a: ExprId, b: ExprId) -> Column {
        let settling = i64::from(op == Binary::Or);
        let a = self.get(a);
        if let Some(holds) = a.only() {
            return if holds == settling { a } else { self.get(b) };
        }
        let b = self.get(b);
        match b.only() {
            Some(holds) if holds == settling => b,
            Some(_) => a,
            None if a == b => a,
            None if op == Binary::Or => self.combine([a, b], |[a, b]| a | b),
            None => self.combine([a, b], |[a, b]| a & b),
        }
    }

    fn binary(&mut self, op: Binary, a: Column, b: Column) -> Column {
        match op {
            _ if let (Some(a), Some(b)) = (a.only(), b.only()) => Column::same(op.apply(a, b)),
            Binary::Eq if a == b => Column::same(1),
            Binary::Eq if a.greatest < b.least || b.greatest < a.least => Column::same(0),
            Binary::Eq if a.is_truth() && b.is_truth() => self.combine([a, b], |[a, b]| !(a ^ b)),
            Binary::Lt if a.greatest < b.least => Column::same(1),
            Binary::Lt if a == b || b.greatest <= a.least => Column::same(0),
            Binary::Max if b.greatest <= a.least => a,
            Binary::Max if a.greatest <= b.least => b,
            Binary::WithElement if Ty(a.least as u32).is_vector() => {
                let lanes = self.unary(Unary::Lanes, a);
                self.binary(Binary::VectorType, lanes, b)
            }
            _ => self.once(Work::Binary(op, a, b), |columns| columns.binary_for_each(op, a, b)),
        }
    }

    fn binary_for_each(&mut self, op: Binary, a: Column, b: Column) -> Column {
        let divisor = b.only().filter(|&divisor| a.least >= 0 && divisor > 0 && divisor.count_ones() == 1);
        let column = match (op, divisor) {
            (Binary::Eq, _) => self.test(a, b, |a, b| a == b),
            (Binary::Lt, _) => self.test(a, b, |a, b| a < b),
            (Binary::Add, _) => self.map(a, b, i64::wrapping_add),
            (Binary::Sub, _) => self.map(a, b, i64::wrapping_sub),
            (Binary::Mul, _) => self.map(a, b, i64::wrapping_mul),
            (Binary::Shl, _) => self.map(a, b, expr::shl),
            (Binary::Div, Some(divisor)) => self.map(a, b, |a, _| a >> divisor.trailing_zeros()),
            (Binary::Rem, Some(divisor)) => self.map(a, b, |a, _| a & (divisor - 1)),
            _ => self.map(a, b, |a, b| op.apply(a, b)),
        };
        if op == Binary::VectorType && Ty(column.least as u32).is_vector() {
            self.done.insert(Work::Unary(Unary::Lanes, column), a);
            self.done.insert(Work::Unary(Unary::Element, column), b);
        }
        column
    }

    fn choice(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> Column {
        let condition = self.get(condition);
        if let Some(holds) = condition.only() {
            return self.get(if holds != 0 { then } else { otherwise });
        }
        let (then, otherwise) = (self.get(then), self.get(otherwise));
        if then == otherwise {
            return then;
        }
        if then.is_truth() && otherwise.is_truth() {
            let inputs = [condition, then, otherwise];
            return self.combine(inputs, |[holds, then, otherwise]| holds & then | !holds & otherwise);
        }
        self.once(Work::Choice(condition, then, otherwise), |columns| {
            let truths = columns.truths(condition).to_vec();
            let mut places = 0..;
            columns.map(then, otherwise, |then, otherwise| {
                let holds = places.next().is_some_and(|n: usize| truths[n / WORD_BITS] >> (n % WORD_BITS) & 1 != 0);
                if holds { then } else { otherwise }
            })
        })
    }

    /// Different nodes often do the same, once their choices are settled.
    fn once(&mut self, work: Work, run: impl FnOnce(&mut Self) -> Column) -> Column {
        if let Some(&known) = self.done.get(&work) {
            return known;
        }
        let column = run(self);
        *self.done.entry(work).or_insert(column)
    }

    /// A column of numbers, from each type's values in two others. `value` is called for the types in order.
    #[inline(always)]
    fn map(&mut self, a: Column, b: Column, mut value: impl FnMut(i64, i64) -> i64) -> Column {
        let (a, b) = (self.as_numbers(a), self.as_numbers(b));
        let start = self.allocate_numbers();
        let (earlier, own) = self.numbers.split_at_mut(start);
        let own = &mut own[..self.length];
        let (mut least, mut greatest) = (i64::MAX, i64::MIN);
        each_pair(earlier, a, b, 0..own.len(), |n, a, b| {
            let each = value(a, b);
            own[n] = each;
            least = if each < least { each } else { least };
            greatest = if each > greatest { each } else { greatest };
        });
        if least == greatest {
            self.numbers_used = start;
            return Column::same(least);
        }
        Column { least, greatest, values: Values::Numbers(start) }
    }

    /// A column of truths, from each type's values in two others.
    #[inline(always)]
    fn test(&mut self, a: Column, b: Column, holds: impl Fn(i64, i64) -> bool) -> Column {
        let (a, b) = (self.as_numbers(a), self.as_numbers(b));
        let start = self.truths.len();
        for first in (0..self.length).step_by(WORD_BITS) {
            let mut word = 0;
            let types = first..self.length.min(first + WORD_BITS);
            each_pair(&self.numbers, a, b, types, |n, a, b| word |= u64::from(holds(a, b)) << n);
            self.truths.push(word);
        }
        self.finish_truths(start)
    }

    /// A column of truths from others, a word at a time.
    #[inline(always)]
    fn combine<const N: usize>(&mut self, inputs: [Column; N], word: impl Fn([u64; N]) -> u64) -> Column {
        let starts = inputs.map(|column| self.truths_start(column));
        let start = self.truths.len();
        for n in 0..self.length.div_ceil(WORD_BITS) {
            self.truths.push(word(std::array::from_fn(|input| self.truths[starts[input] + n])));
        }
        self.finish_truths(start)
    }

    /// The column whose words have just been written.
    fn finish_truths(&mut self, start: usize) -> Column {
        let last_mask = u64::MAX >> (self.length.next_multiple_of(WORD_BITS) - self.length);
        let (last, others) = self.truths[start..].split_last_mut().expect("a column that varies has types");
        *last &= last_mask;
        let only = match *last {
            0 if others.iter().all(|&word| word == 0) => 0,
            last if last == last_mask && others.iter().all(|&word| word == u64::MAX) => 1,
            _ => return Column { least: 0, greatest: 1, values: Values::Truths(start) },
        };
        self.truths.truncate(start);
        Column::same(only)
    }

    /// Where the bits start that say for each type whether its value is not zero.
    fn truths_start(&mut self, column: Column) -> usize {
        match column.values {
            Values::Truths(start) => start,
            Values::Numbers(_) => {
                let truths = self.test(column, Column::same(0), |value, zero| value != zero);
                self.truths_start(truths)
            }
            Values::AllEqual => {
                let start = self.truths.len();
                let word = if column.least != 0 { u64::MAX } else { 0 };
                self.truths.resize(start + self.length.div_ceil(WORD_BITS), word);
                start
            }
        }
    }

    fn as_numbers(&mut self, column: Column) -> Column {
        let Values::Truths(words) = column.values else { return column };
        let start = self.allocate_numbers();
        for (n, each) in self.numbers[start..][..self.length].iter_mut().enumerate() {
            *each = (self.truths[words + n / WORD_BITS] >> (n % WORD_BITS) & 1) as i64;
        }
        Column { values: Values::Numbers(start), ..column }
    }

    fn allocate_numbers(&mut self) -> usize {
        let start = self.numbers_used;
        self.numbers_used += self.length;
        self.numbers.resize(self.numbers.len().max(self.numbers_used), 0);
        start
    }
}
