//! Evaluates conditions on one type for thousands of types at a time.
//!
//! A node's values are a column, with its least and greatest. Most columns turn out to be one value, or are settled by
//! those bounds, and then cost nothing for each type.

use std::rc::Rc;

use lowerdeck_ir::Ty;

use crate::bytecode::{Binary, Expr, ExprId, Unary};

#[derive(Clone)]
pub struct Column {
    least: i64,
    greatest: i64,
    /// `None` if all are equal.
    values: Option<Rc<Vec<i64>>>,
}

impl Column {
    fn same(value: i64) -> Column {
        Column { least: value, greatest: value, values: None }
    }

    #[inline(always)]
    fn of(length: usize, value: impl Fn(usize) -> i64) -> Column {
        let (mut values, mut least, mut greatest) = (Vec::with_capacity(length), i64::MAX, i64::MIN);
        let mut n = 0;
        // The macro runs this with little optimisation, where a plain loop is several times as fast.
        while n < length {
            let each = value(n);
            least = if each < least { each } else { least };
            greatest = if each > greatest { each } else { greatest };
            values.push(each);
            n += 1;
        }
        Column { least, greatest, values: (least != greatest).then(|| values.into()) }
    }

    /// The value, if all types have the same.
    pub fn only(&self) -> Option<i64> {
        self.values.is_none().then_some(self.least)
    }

    /// Columns that share their values have one identity.
    pub fn identity(&self) -> Option<*const Vec<i64>> {
        self.values.as_ref().map(Rc::as_ptr)
    }

    /// Gives the value for each type.
    #[inline(always)]
    pub fn reader(&self) -> impl Fn(usize) -> i64 {
        let values = self.values.as_ref().map_or(&[][..], |values| values);
        move |n| if n < values.len() { values[n] } else { self.least }
    }
}

/// The expressions may look only at the first type variable, and may not ask the `type` rules.
pub struct Columns<'c> {
    exprs: &'c [Expr],
    length: usize,
    types: Column,
    known: Vec<Option<Column>>,
    filled: Vec<ExprId>,
}

impl<'c> Columns<'c> {
    pub fn new(exprs: &'c [Expr]) -> Self {
        Columns { exprs, length: 0, types: Column::same(0), known: vec![None; exprs.len()], filled: Vec::new() }
    }

    pub fn start(&mut self, types: &[Ty]) {
        self.filled.drain(..).for_each(|id| self.known[id.0 as usize] = None);
        self.length = types.len();
        self.types = Column::of(types.len(), |n| types[n].0.into());
    }

    pub fn get(&mut self, id: ExprId) -> Column {
        if let Some(column) = &self.known[id.0 as usize] {
            return column.clone();
        }
        let column = match self.exprs[id.0 as usize] {
            Expr::Int(value) => return Column::same(value),
            Expr::Unary(op, a) => self.unary(op, a),
            Expr::Binary(op, a, b) => self.binary(op, a, b),
            Expr::If(condition, then, otherwise) => self.choice(condition, then, otherwise),
            _ => return self.types.clone(),
        };
        self.filled.push(id);
        self.known[id.0 as usize].insert(column).clone()
    }

    fn unary(&mut self, op: Unary, a: ExprId) -> Column {
        let a = self.get(a);
        let apply = |value: i64| op.apply(value).unwrap_or(0);
        // Types are numbered in order of their kind, and vectors then of their lanes.
        let [first, last] = [a.least, a.greatest].map(|ty| Ty(ty as u32));
        let is_one_kind = first.is_int() && last.is_int() || first.is_vector();
        let read = a.reader();
        match op {
            _ if a.only().is_some() => Column::same(apply(a.least)),
            Unary::IsInt | Unary::IsFloat | Unary::IsVector if is_one_kind => Column::same(apply(a.least)),
            Unary::Lanes if is_one_kind && first.lanes() == last.lanes() => Column::same(apply(a.least)),
            Unary::Element if !last.is_vector() => a.clone(),
            Unary::Not => Column::of(self.length, |n| i64::from(read(n) == 0)),
            Unary::Bits => Column::of(self.length, |n| Ty(read(n) as u32).bits().into()),
            _ => Column::of(self.length, |n| apply(read(n))),
        }
    }

    fn binary(&mut self, op: Binary, a: ExprId, b: ExprId) -> Column {
        let a = self.get(a);
        match (op, a.only()) {
            (Binary::And, Some(0)) | (Binary::Or, Some(1)) => return a,
            (Binary::And | Binary::Or, Some(_)) => return self.get(b),
            _ => {}
        }
        let b = self.get(b);
        match (op, a.only(), b.only()) {
            (_, Some(a), Some(b)) => Column::same(op.apply(a, b)),
            (Binary::And, _, Some(0)) | (Binary::Or, _, Some(1)) => b,
            (Binary::And | Binary::Or, _, Some(_)) => a,
            (Binary::And | Binary::Or, ..) if a.identity() == b.identity() => a,
            (Binary::Eq, ..) if a.greatest < b.least || b.greatest < a.least => Column::same(0),
            (Binary::Lt, ..) if a.greatest < b.least => Column::same(1),
            (Binary::Lt, ..) if b.greatest <= a.least => Column::same(0),
            _ => {
                let (a, b) = (a.reader(), b.reader());
                match op {
                    Binary::Eq => Column::of(self.length, |n| i64::from(a(n) == b(n))),
                    Binary::Lt => Column::of(self.length, |n| i64::from(a(n) < b(n))),
                    Binary::And => Column::of(self.length, |n| a(n) & b(n)),
                    Binary::Or => Column::of(self.length, |n| a(n) | b(n)),
                    _ => Column::of(self.length, |n| op.apply(a(n), b(n))),
                }
            }
        }
    }

    fn choice(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> Column {
        let condition = self.get(condition);
        if let Some(holds) = condition.only() {
            return self.get(if holds != 0 { then } else { otherwise });
        }
        let (then, otherwise) = (self.get(then), self.get(otherwise));
        let (holds, then, otherwise) = (condition.reader(), then.reader(), otherwise.reader());
        Column::of(self.length, |n| if holds(n) != 0 { then(n) } else { otherwise(n) })
    }
}
