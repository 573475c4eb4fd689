//! Runs Tiny's assembly.

use std::collections::HashMap;

const MEMORY_BYTES: usize = 1 << 16;
/// The variables lie from here on. What is below is the caller's, and the stack grows down from the end.
const FIRST_VARIABLE: u32 = 1 << 12;
const GARBAGE: u32 = 0xdead_beef;

pub struct Machine<'m> {
    pub memory: Vec<u8>,
    lines: Vec<Vec<&'m str>>,
    /// A variable's address, or a label's line.
    symbols: HashMap<&'m str, u32>,
    stack: u32,
}

impl<'m> Machine<'m> {
    /// # Panics
    ///
    /// Here and in [`call`](Self::call): on text that the compiler doesn't make, on `halt`, and on a stray access.
    pub fn load(assembly: &'m str) -> Self {
        let words = |line: &'m str| line.split([' ', '\t', ',', ';']).filter(|word| !word.is_empty()).collect();
        let lines: Vec<Vec<_>> = assembly.lines().map(words).collect();
        let (mut memory, mut symbols, mut free) = (vec![0; MEMORY_BYTES], HashMap::new(), FIRST_VARIABLE);
        for (line, n) in lines.iter().zip(0..) {
            if let ["data", name, size, alignment, ref bytes @ ..] = line[..] {
                let address = free.next_multiple_of(number(alignment));
                memory[address as usize..].iter_mut().zip(bytes).for_each(|(place, byte)| *place = number(byte) as u8);
                symbols.insert(name, address);
                free = address + number(size);
            } else if let Some(label) = line[0].strip_suffix(':') {
                symbols.insert(label, n);
            }
        }
        for line in &lines {
            if let ["pointer", name, offset, target, addend] = line[..] {
                let address = symbols[target].wrapping_add(number(addend));
                memory[(symbols[name] + number(offset)) as usize..][..4].copy_from_slice(&address.to_le_bytes());
            }
        }
        Machine { memory, lines, symbols, stack: MEMORY_BYTES as u32 }
    }

    /// Gives the words of the function's result.
    pub fn call(&mut self, function: &str, arguments: &[u32]) -> Vec<u32> {
        self.run(self.symbols[&*format!("@{function}")], arguments.to_vec())
    }

    /// Each call has its own registers, which start as garbage. `out` fills the port, and `in` reads it.
    fn run(&mut self, mut next: u32, mut port: Vec<u32>) -> Vec<u32> {
        let (mut registers, callers_stack) = (HashMap::new(), self.stack);
        loop {
            let line = self.lines[next as usize].clone();
            next += 1;
            let operands: Vec<_> = line.iter().skip(1).map(|&word| self.read(word, &registers)).collect();
            let (mnemonic, width) =
                line[0].split_at(line[0].find(|c: char| c.is_ascii_digit()).unwrap_or(line[0].len()));
            let width: u32 = width.parse().unwrap_or(32);
            let bytes = |address: u32| {
                assert!(address.is_multiple_of(width / 8), "`{}` is misaligned", line.join(" "));
                address as usize..(address + width / 8) as usize
            };
            let value = match (mnemonic, &operands[..]) {
                ("set", &[_, value]) => value,
                ("pick", &[_, condition, a, b]) => {
                    if condition & 1 == 1 {
                        a
                    } else {
                        b
                    }
                }
                ("load", &[_, address]) => {
                    self.memory[bytes(address)].iter().rfold(0, |word, &byte| word << 8 | u32::from(byte))
                }
                ("frame", &[_, offset]) => self.stack + offset,
                (_, &[_, a, b]) if let Some(operation) = operation(mnemonic) => {
                    let lane = |shift: u32| (operation(a >> shift, b >> shift) & u32::MAX >> (32 - width)) << shift;
                    (0..32).step_by(width as usize).map(lane).sum()
                }
                _ => {
                    match (mnemonic, &operands[..]) {
                        ("enter", &[size, alignment]) => self.stack = (self.stack - size) & alignment.wrapping_neg(),
                        ("in", _) => registers.extend(line[1..].iter().copied().zip(port.iter().copied())),
                        ("out", words) => port = words.to_vec(),
                        ("call", &[function]) => port = self.run(function, port),
                        ("store", &[address, value]) => {
                            self.memory[bytes(address)].copy_from_slice(&value.to_le_bytes()[..width as usize / 8]);
                        }
                        ("jump", &[target]) => next = target,
                        ("if" | "unless", &[condition, target]) if (condition & 1 == 1) == (mnemonic == "if") => {
                            next = target
                        }
                        ("if" | "unless", _) => {}
                        (_, &[a, b, target]) if let Some((sense, test)) = mnemonic.split_once('.') => {
                            let holds = operation(test).expect("a comparison")(a, b) == 1;
                            next = if holds == (sense == "if") { target } else { next };
                        }
                        ("return", _) => {
                            self.stack = callers_stack;
                            return port;
                        }
                        _ => assert!(line[0].ends_with(':'), "the machine stopped at `{}`", line.join(" ")),
                    }
                    continue;
                }
            };
            registers.insert(line[1], value);
        }
    }

    fn read(&self, word: &str, registers: &HashMap<&str, u32>) -> u32 {
        match word.as_bytes()[0] {
            b'r' => registers.get(word).copied().unwrap_or(GARBAGE),
            b'@' => self.symbols[word],
            _ => number(word),
        }
    }
}

fn number(word: &str) -> u32 {
    let parsed = word.strip_prefix("0x").map_or_else(|| word.parse(), |digits| i64::from_str_radix(digits, 16));
    parsed.expect("a number") as u32
}

fn operation(mnemonic: &str) -> Option<fn(u32, u32) -> u32> {
    Some(match mnemonic {
        "add" => u32::wrapping_add,
        "sub" => u32::wrapping_sub,
        "mul" => u32::wrapping_mul,
        "mulhu" => |a, b| a.carrying_mul(b, 0).1,
        "and" => |a, b| a & b,
        "or" => |a, b| a | b,
        "xor" => |a, b| a ^ b,
        "shl" => u32::unbounded_shl,
        "lshr" => u32::unbounded_shr,
        "ashr" => |a, n| (a as i32).unbounded_shr(n) as u32,
        "eq" => |a, b| u32::from(a == b),
        "ult" => |a, b| u32::from(a < b),
        "slt" => |a, b| u32::from((a as i32) < b as i32),
        _ => return None,
    })
}
