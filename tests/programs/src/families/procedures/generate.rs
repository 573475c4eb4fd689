//! Draws a program at random.

use fastrand::Rng;

use super::{Exit, Expr, LOCALS, Passing, Place, Procedure, Program, Record, Statement, WORDS};
use crate::sample::pick;

const MOST_LOOPS: usize = 2;

struct Generator<'g> {
    rng: &'g mut Rng,
    callees: &'g [Procedure],
    is_kernel: bool,
    loops: usize,
    /// A few expressions come back again and again, so that passes find something to merge and to decide.
    favourites: Vec<Expr>,
    /// The chance, in 16, that a place is indexed or a record is not named outright. At 0 every alloca can be promoted.
    murk: u8,
}

pub(super) fn program(rng: &mut Rng) -> Program {
    let mut procedures = Vec::new();
    let count = rng.usize(1..5);
    for number in 1..=count {
        let is_kernel = number == count;
        let murk = *pick(rng, &[0, 1, 3, 6]);
        let mut generator = Generator { rng, callees: &procedures, is_kernel, loops: 0, favourites: Vec::new(), murk };
        let mut body = generator.block(3, 3..9);
        for _ in 0..if is_kernel { generator.rng.u8(..3) } else { 0 } {
            body.insert(generator.rng.usize(..=body.len()), Statement::Exchange(generator.place(1), generator.expr(2)));
        }
        let passing = *pick(rng, &[Passing::Plain, Passing::Plain, Passing::NoAlias, Passing::SecondByValue]);
        let attribute = *pick(rng, &["", "", "", "noinline", "alwaysinline"]);
        procedures.push(Procedure {
            passing,
            attribute,
            fills: std::array::from_fn(|_| *pick(rng, &[0, 0, 1, 0xff])),
            body,
        });
    }
    Program { procedures, rounds: rng.u32(1..4) }
}

impl Generator<'_> {
    fn is_murky(&mut self) -> bool {
        self.rng.u8(..16) < self.murk
    }

    fn record(&mut self, depth: u32) -> Record {
        match (self.is_murky(), self.rng.u8(..5)) {
            (true, 0..2) if depth > 0 => {
                Record::Chosen(Box::new((self.test(depth - 1), self.record(depth - 1), self.record(0))))
            }
            (true, _) => Record::Cursor,
            (false, 0..2) => Record::Param(self.rng.usize(..2)),
            (false, _) => Record::Local(self.rng.usize(..LOCALS)),
        }
    }

    fn place(&mut self, depth: u32) -> Place {
        let record = self.record(depth);
        if self.loops > 0 && self.rng.u8(..3) == 0 {
            let index = [Expr::Counter(self.rng.usize(..self.loops)), Expr::Constant(self.rng.u32(..2))];
            return Place::Element(record, Box::new(Expr::Binary("add", Box::new(index))));
        }
        if depth > 0 && self.is_murky() {
            return Place::Element(record, Box::new(self.expr(depth - 1)));
        }
        let bytes = *pick(self.rng, &[4, 4, 4, 4, 4, 4, 2, 1]);
        let word = *pick(self.rng, &[0, 0, 1, 1, 2, 3, 4, 5, 7]);
        Place::Field { record, offset: 4 * word + bytes * self.rng.u32(..4 / bytes), bytes }
    }

    fn constant(&mut self) -> Expr {
        Expr::Constant(*pick(self.rng, &[0, 0, 1, 1, 2, 3, 4, 7, 255, u32::MAX, 1 << 31, 0x1234_5678]))
    }

    fn test(&mut self, depth: u32) -> Expr {
        let predicate = *pick(self.rng, &["eq", "ne", "ult", "ule", "slt", "sgt"]);
        let other = if self.rng.bool() { self.constant() } else { self.expr(0) };
        Expr::Compare(predicate, Box::new([self.expr(depth), other]))
    }

    fn expr(&mut self, depth: u32) -> Expr {
        let made = match self.rng.u8(..if depth == 0 { 6 } else { 12 }) {
            0 => self.constant(),
            1 | 2 if self.loops > 0 => Expr::Counter(self.rng.usize(..self.loops)),
            1 => Expr::Argument,
            3 if !self.favourites.is_empty() => return pick(self.rng, &self.favourites).clone(),
            2..7 => Expr::Load(self.place(depth)),
            7 => self.test(depth - 1),
            8 => Expr::Either(Box::new([self.test(depth - 1), self.expr(depth - 1), self.expr(0)])),
            _ => {
                let opcode = *pick(self.rng, &["add", "add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "urem"]);
                Expr::Binary(opcode, Box::new([self.expr(depth - 1), self.expr(depth - 1)]))
            }
        };
        if self.loops == 0 && self.favourites.len() < 3 {
            self.favourites.push(made.clone());
        }
        made
    }

    fn block(&mut self, depth: u32, length: std::ops::Range<u8>) -> Vec<Statement> {
        (0..self.rng.u8(length)).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: u32) -> Statement {
        let words = if self.rng.bool() { WORDS } else { self.rng.u32(1..=WORDS) };
        match self.rng.u8(..20) {
            0 | 1 => Statement::Copy {
                to: (self.record(1), self.rng.u32(..=WORDS - words)),
                from: (self.record(1), self.rng.u32(..=WORDS - words)),
                words,
            },
            2 if self.rng.bool() => {
                Statement::Fill { to: (self.record(1), self.rng.u32(..=WORDS - words)), words, byte: self.rng.u8(..2) }
            }
            3 if self.murk > 0 => Statement::Point(self.record(1)),
            4..7 if depth > 0 => Statement::If(self.test(1), self.block(depth - 1, 1..3), self.block(depth - 1, 0..2)),
            7..10 if depth > 0 && self.loops < MOST_LOOPS => {
                let masked = Expr::Binary("and", Box::new([self.expr(1), Expr::Constant(3)]));
                let count = if self.rng.bool() { Expr::Constant(self.rng.u32(..5)) } else { masked };
                self.loops += 1;
                let body = self.block(depth - 1, 1..4);
                self.loops -= 1;
                Statement::Loop { count, is_rising: self.rng.u8(..3) > 0, asks_to_unroll: self.rng.bool(), body }
            }
            10 if self.loops > 0 => Statement::Leave(*pick(self.rng, &[Exit::Break, Exit::Continue]), self.test(1)),
            11 if !self.is_kernel => Statement::Leave(Exit::Return, self.test(1)),
            12..15 if !self.callees.is_empty() && self.loops < MOST_LOOPS => {
                let callee = self.rng.usize(..self.callees.len());
                let first = self.rng.usize(..LOCALS);
                let records = match self.callees[callee].passing {
                    Passing::NoAlias if self.rng.bool() => [Record::Local(first), Record::Local((first + 1) % LOCALS)],
                    Passing::NoAlias if self.is_kernel => [Record::Param(0), Record::Param(1)],
                    Passing::NoAlias => [Record::Param(first % 2), Record::Local(first)],
                    _ => [self.record(1), self.record(1)],
                };
                Statement::Call { result: self.place(0), callee, records, argument: self.expr(1) }
            }
            _ => Statement::Store(self.place(1), self.expr(2)),
        }
    }
}
