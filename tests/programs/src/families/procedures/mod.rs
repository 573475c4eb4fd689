//! Programs for the optimiser, spelled as a front end spells them: records in allocas, pointers to them, copies, calls,
//! loops with several exits, and barriers.
//!
//! A record is eight words. The last four are an array, which is indexed at run time.

mod emit;
mod generate;
mod interpret;

use fastrand::Rng;

use crate::Case;
use crate::kernel::Row;

const WORDS: u32 = 8;
const ARRAY_START: u32 = 4;
const ARRAY_MASK: u32 = 3;
const LOCALS: usize = 3;
const THREADS: usize = 4;

/// The address of a record.
#[derive(Clone)]
enum Record {
    Local(usize),
    /// In the kernel, the first is in global memory and the second in shared memory.
    Param(usize),
    /// What the function's pointer variable holds.
    Cursor,
    Chosen(Box<(Expr, Record, Record)>),
}

#[derive(Clone)]
enum Place {
    /// So many bytes, at an offset that is a multiple of that.
    Field {
        record: Record,
        offset: u32,
        bytes: u32,
    },
    Element(Record, Box<Expr>),
}

/// An `i32`.
#[derive(Clone)]
enum Expr {
    Constant(u32),
    Argument,
    /// Of the loop at this depth.
    Counter(usize),
    Load(Place),
    Binary(&'static str, Box<[Expr; 2]>),
    Compare(&'static str, Box<[Expr; 2]>),
    /// C's `?:`, with branches.
    Either(Box<[Expr; 3]>),
}

enum Statement {
    Store(Place, Expr),
    /// So many words, from and to the given ones.
    Copy {
        to: (Record, u32),
        from: (Record, u32),
        words: u32,
    },
    Fill {
        to: (Record, u32),
        words: u32,
        byte: u8,
    },
    Point(Record),
    If(Expr, Vec<Statement>, Vec<Statement>),
    /// The counter goes from 0 up to the count, or from the count down to 1.
    Loop {
        count: Expr,
        is_rising: bool,
        asks_to_unroll: bool,
        body: Vec<Statement>,
    },
    Leave(Exit, Expr),
    Call {
        result: Place,
        callee: usize,
        records: [Record; 2],
        argument: Expr,
    },
    /// Each thread gets the value of the next. It stands only where all threads come.
    Exchange(Place, Expr),
}

/// It is taken if its condition is not zero.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Break,
    Continue,
    Return,
}

/// How a function takes its two records.
#[derive(Clone, Copy, PartialEq)]
enum Passing {
    Plain,
    NoAlias,
    SecondByValue,
}

/// It returns the first word of its first local, plus the last of its last.
struct Procedure {
    passing: Passing,
    attribute: &'static str,
    /// Every byte of each local starts as this.
    fills: [u8; LOCALS],
    body: Vec<Statement>,
}

/// A procedure calls only those before it. The last is the kernel, whose body runs `rounds` times.
struct Program {
    procedures: Vec<Procedure>,
    rounds: u32,
}

pub fn procedures(seed: u64, count: usize) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let case = |number: usize| {
        let program = generate::program(rng);
        let arguments: [u32; THREADS] = std::array::from_fn(|_| if rng.bool() { rng.u32(..8) } else { rng.u32(..) });
        let results = interpret::run(&program, arguments);
        let row = |(argument, words): (u32, Vec<u32>)| {
            Row::new(vec![argument.into()], words.into_iter().map(Into::into).collect())
        };
        emit::kernel(&program, format!("procedures {seed} {number}"))
            .finish(&arguments.into_iter().zip(results).map(row).collect::<Vec<_>>())
    };
    (0..count).map(case).collect()
}
