//! What a program computes. Operands are evaluated in the order in which `emit` spells them.

use super::{
    ARRAY_MASK, ARRAY_START, Exit, Expr, LOCALS, Passing, Place, Procedure, Program, Record, Statement, THREADS, WORDS,
};

const RECORD_BYTES: usize = 4 * WORDS as usize;

/// One thread's records, end to end. An address is an offset here.
struct Thread<'p> {
    program: &'p Program,
    memory: Vec<u8>,
}

struct Frame {
    params: [usize; 2],
    locals: usize,
    cursor: usize,
    argument: u32,
    counters: Vec<u32>,
}

/// For each thread: the words of its global record, of its shared one, and the kernel's result.
pub(super) fn run(program: &Program, arguments: [u32; THREADS]) -> [Vec<u32>; THREADS] {
    let kernel = &program.procedures[program.procedures.len() - 1];
    let mut threads = arguments.map(|argument| {
        let mut thread = Thread { program, memory: vec![0; 2 * RECORD_BYTES] };
        let frame = thread.enter(kernel, [0, RECORD_BYTES], argument);
        (thread, frame)
    });
    for statement in (0..program.rounds).flat_map(|_| &kernel.body) {
        if let Statement::Exchange(place, value) = statement {
            let values = threads.each_ref().map(|(thread, frame)| thread.value(frame, value));
            for (n, (thread, frame)) in threads.iter_mut().enumerate() {
                thread.store(frame, place, values[(n + 1) % THREADS]);
            }
            continue;
        }
        for (thread, frame) in &mut threads {
            thread.statement(frame, statement);
        }
    }
    threads.map(|(thread, frame)| {
        (0..2 * RECORD_BYTES).step_by(4).map(|at| thread.read(at, 4)).chain([thread.result(&frame)]).collect()
    })
}

impl Thread<'_> {
    fn enter(&mut self, procedure: &Procedure, params: [usize; 2], argument: u32) -> Frame {
        let locals = self.memory.len();
        self.memory.extend(procedure.fills.iter().flat_map(|&byte| [byte; RECORD_BYTES]));
        Frame { params, locals, cursor: locals, argument, counters: Vec::new() }
    }

    fn result(&self, frame: &Frame) -> u32 {
        self.read(frame.locals, 4).wrapping_add(self.read(frame.locals + LOCALS * RECORD_BYTES - 4, 4))
    }

    fn read(&self, at: usize, bytes: usize) -> u32 {
        self.memory[at..at + bytes].iter().rfold(0, |high, &byte| high << 8 | u32::from(byte))
    }

    fn address(&self, frame: &Frame, record: &Record) -> usize {
        match record {
            Record::Local(n) => frame.locals + n * RECORD_BYTES,
            Record::Param(n) => frame.params[*n],
            Record::Cursor => frame.cursor,
            Record::Chosen(parts) => {
                self.address(frame, if self.value(frame, &parts.0) != 0 { &parts.1 } else { &parts.2 })
            }
        }
    }

    /// Its address and its size.
    fn locate(&self, frame: &Frame, place: &Place) -> (usize, usize) {
        match place {
            Place::Field { record, offset, bytes } => (self.address(frame, record) + *offset as usize, *bytes as usize),
            Place::Element(record, index) => {
                (self.address(frame, record) + 4 * (ARRAY_START + (self.value(frame, index) & ARRAY_MASK)) as usize, 4)
            }
        }
    }

    fn store(&mut self, frame: &Frame, place: &Place, value: u32) {
        let (at, bytes) = self.locate(frame, place);
        self.memory[at..at + bytes].copy_from_slice(&value.to_le_bytes()[..bytes]);
    }

    fn value(&self, frame: &Frame, expr: &Expr) -> u32 {
        match expr {
            Expr::Constant(constant) => *constant,
            Expr::Argument => frame.argument,
            Expr::Counter(depth) => frame.counters[*depth],
            Expr::Load(place) => {
                let (at, bytes) = self.locate(frame, place);
                self.read(at, bytes)
            }
            Expr::Either(parts) => self.value(frame, &parts[if self.value(frame, &parts[0]) != 0 { 1 } else { 2 }]),
            Expr::Binary(name, operands) | Expr::Compare(name, operands) => {
                let [a, b] = operands.each_ref().map(|operand| self.value(frame, operand));
                match *name {
                    "add" => a.wrapping_add(b),
                    "sub" => a.wrapping_sub(b),
                    "mul" => a.wrapping_mul(b),
                    "and" => a & b,
                    "or" => a | b,
                    "xor" => a ^ b,
                    "shl" => a << (b & 31),
                    "lshr" => a >> (b & 31),
                    "urem" => a % (b | 1),
                    "eq" => (a == b).into(),
                    "ne" => (a != b).into(),
                    "ult" => (a < b).into(),
                    "ule" => (a <= b).into(),
                    "slt" => ((a as i32) < b as i32).into(),
                    _ => (a as i32 > b as i32).into(),
                }
            }
        }
    }

    fn block(&mut self, frame: &mut Frame, statements: &[Statement]) -> Option<Exit> {
        statements.iter().find_map(|statement| self.statement(frame, statement))
    }

    fn statement(&mut self, frame: &mut Frame, statement: &Statement) -> Option<Exit> {
        let word = |this: &Self, (record, word): &(Record, u32)| this.address(frame, record) + 4 * *word as usize;
        match statement {
            Statement::Store(place, value) | Statement::Exchange(place, value) => {
                self.store(frame, place, self.value(frame, value))
            }
            Statement::Copy { to, from, words } => {
                let (to, from) = (word(self, to), word(self, from));
                self.memory.copy_within(from..from + 4 * *words as usize, to);
            }
            Statement::Fill { to, words, byte } => {
                let to = word(self, to);
                self.memory[to..to + 4 * *words as usize].fill(*byte);
            }
            Statement::Point(record) => frame.cursor = self.address(frame, record),
            Statement::If(test, then, otherwise) => {
                return self.block(frame, if self.value(frame, test) != 0 { then } else { otherwise });
            }
            Statement::Leave(exit, test) => return (self.value(frame, test) != 0).then_some(*exit),
            Statement::Loop { count, is_rising, body, .. } => {
                let count = self.value(frame, count);
                for trip in 0..count {
                    frame.counters.push(if *is_rising { trip } else { count - trip });
                    let exit = self.block(frame, body);
                    frame.counters.pop();
                    match exit {
                        Some(Exit::Break) => break,
                        Some(Exit::Return) => return exit,
                        _ => {}
                    }
                }
            }
            Statement::Call { result, callee, records, argument } => {
                let procedure = &self.program.procedures[*callee];
                let mut params = records.each_ref().map(|record| self.address(frame, record));
                let argument = self.value(frame, argument);
                let top = self.memory.len();
                if procedure.passing == Passing::SecondByValue {
                    self.memory.extend_from_within(params[1]..params[1] + RECORD_BYTES);
                    params[1] = top;
                }
                let mut inner = self.enter(procedure, params, argument);
                self.block(&mut inner, &procedure.body);
                let returned = self.result(&inner);
                self.memory.truncate(top);
                self.store(frame, result, returned);
            }
        }
        None
    }
}
