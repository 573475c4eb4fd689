//! The expressions that rules evaluate while compiling, where constant operands and facts are unknowns.

use lowerdeck_rule_compiler::bytecode::{Binary, Expr, ExprId, Unary};

use super::run::{Frame, Ran, Run, Stop};
use crate::terms::{Function, Term};

#[derive(Clone, Copy)]
pub enum Number {
    Known(i64),
    /// Of 64 bits.
    Unknown(Term),
}

use Number::{Known, Unknown};

impl Run<'_> {
    pub fn truth(&mut self, id: ExprId, frame: &Frame) -> Ran<Term> {
        let number = self.number(id, frame)?;
        Ok(self.is_set(number))
    }

    fn is_set(&mut self, number: Number) -> Term {
        match number {
            Known(value) => Term(u32::from(value != 0)),
            Unknown(term) => {
                let is_zero = self.terms.with(Function::Equal, term, 0);
                self.terms.not(is_zero)
            }
        }
    }

    pub fn number_as(&mut self, number: Number, width: u32) -> Term {
        match number {
            Known(value) => self.terms.small(value, width),
            Unknown(term) => self.terms.resize_signed(term, width),
        }
    }

    pub fn number(&mut self, id: ExprId, frame: &Frame) -> Ran<Number> {
        let local = |n: u16| frame.locals[n as usize];
        let term = match self.tables.exprs[id.0 as usize] {
            // A truth value is 0 or 1; any other constant is signed.
            Expr::Value(n) if self.terms.width(local(n)) == 1 => local(n),
            Expr::Value(n) => self.terms.resize_signed(local(n), 64),
            Expr::Zeros(n) => self.fact(local(n), false),
            Expr::SignBits(n) => self.fact(local(n), true),
            Expr::Unary(op, a) => match self.number(a, frame)? {
                Known(a) => return Ok(Known(op.apply(a).unwrap_or_else(|| self.env(&frame.key).eval(id)))),
                Unknown(a) => self.unary(op, a)?,
            },
            Expr::Binary(op, a, b) => match (op, self.number(a, frame)?) {
                (Binary::And, Known(0)) => return Ok(Known(0)),
                (Binary::Or, Known(a)) if a != 0 => return Ok(Known(1)),
                (_, a) => match (a, self.number(b, frame)?) {
                    (Known(a), Known(b)) => return Ok(Known(op.apply(a, b))),
                    (a, b) => self.binary(op, a, b)?,
                },
            },
            Expr::If(condition, then, otherwise) => match self.truth(condition, frame)? {
                Term::TRUE => return self.number(then, frame),
                Term::FALSE => return self.number(otherwise, frame),
                condition => {
                    let arms = [self.number(then, frame)?, self.number(otherwise, frame)?];
                    let [then, otherwise] = arms.map(|arm| self.number_as(arm, 64));
                    self.terms.ite(condition, then, otherwise)
                }
            },
            _ => return Ok(Known(self.env(&frame.key).eval(id))),
        };
        let term = self.terms.resize(term, 64);
        Ok(self.terms.value(term).map_or(Unknown(term), |value| Known(value.iter_u64_digits().sum::<u64>() as i64)))
    }

    /// Any true statement of the operand's zeros or of its sign bits. Nothing is known of more than 64 bits.
    fn fact(&mut self, of: Term, is_sign_bits: bool) -> Term {
        let (width, terms) = (self.terms.width(of), &mut self.terms);
        if width > 64 {
            return terms.small(is_sign_bits.into(), 64);
        }
        *self.facts.entry((of, is_sign_bits)).or_insert_with(|| {
            if !is_sign_bits {
                let forgotten = terms.variable(width);
                let may_be_set = terms.or(of, forgotten);
                let may_be_set = terms.resize(may_be_set, 64);
                return terms.not(may_be_set);
            }
            let (count, sign) = (terms.variable(7), terms.slice(of, width - 1, 1));
            let (mut holds, mut all_signs) = (Term::FALSE, Term::TRUE);
            for n in 1..=width {
                let bit = terms.slice(of, width - n, 1);
                let is_sign = terms.equal(bit, sign);
                all_signs = terms.and(all_signs, is_sign);
                let is_count = terms.with(Function::Equal, count, n.into());
                holds = terms.ite(is_count, all_signs, holds);
            }
            self.given = terms.and(self.given, holds);
            count
        })
    }

    fn unary(&mut self, op: Unary, a: Term) -> Ran<Term> {
        let (terms, counts_bits) = (&mut self.terms, !matches!(op, Unary::Not | Unary::Mask));
        self.counts_bits |= counts_bits;
        let bits: Vec<_> = (0..64).filter(|_| counts_bits).map(|n| (n, terms.slice(a, n as u32, 1))).collect();
        let mut last_set = |none: i64, order: &mut dyn Iterator<Item = &(i64, Term)>| {
            let none = terms.small(none, 8);
            let place = order.fold(none, |earlier, &(n, bit)| {
                let n = terms.small(n, 8);
                terms.ite(bit, n, earlier)
            });
            if op == Unary::Log2 { terms.resize_signed(place, 64) } else { terms.slice(place, 0, 7) }
        };
        Ok(match op {
            Unary::Log2 => last_set(-1, &mut bits.iter()),
            Unary::TrailingZeros => last_set(64, &mut bits.iter().rev()),
            Unary::Not => terms.with(Function::Equal, a, 0),
            Unary::Mask => {
                let ones = terms.small(-1, 64);
                let above = terms.apply(Function::Shl, ones, a);
                terms.not(above)
            }
            Unary::Ones => bits.iter().fold(terms.small(0, 7), |count, &(_, bit)| {
                let bit = terms.resize(bit, 7);
                terms.apply(Function::Add, count, bit)
            }),
            _ => return Err(Stop::NeedsConstants),
        })
    }

    fn binary(&mut self, op: Binary, a: Number, b: Number) -> Ran<Term> {
        let [a, b] =
            [a, b].map(|it| if let Binary::And | Binary::Or = op { self.is_set(it) } else { self.number_as(it, 64) });
        let terms = &mut self.terms;
        let function = match op {
            Binary::Add => Function::Add,
            Binary::Sub => Function::Sub,
            Binary::Mul => Function::Mul,
            Binary::Shl => Function::Shl,
            Binary::Shr => Function::Lshr,
            Binary::BitAnd | Binary::And => Function::And,
            Binary::BitOr | Binary::Or => Function::Or,
            Binary::BitXor => Function::Xor,
            Binary::Eq => Function::Equal,
            Binary::Lt | Binary::Min | Binary::Max => {
                let [x, y] = [a, b].map(|term| terms.with(Function::Xor, term, i64::MIN));
                let is_less = terms.apply(Function::Ult, x, y);
                return Ok(match op {
                    Binary::Min => terms.ite(is_less, a, b),
                    Binary::Max => terms.ite(is_less, b, a),
                    _ => is_less,
                });
            }
            _ => return Err(Stop::NeedsConstants),
        };
        Ok(terms.apply(function, a, b))
    }
}
