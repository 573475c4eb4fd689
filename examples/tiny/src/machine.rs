//! Runs Tiny's assembly.

use std::collections::HashMap;

/// Gives the words of the result. Registers start as garbage.
///
/// # Panics
///
/// On text that the compiler doesn't make, on `halt`, and on an access outside `memory`.
pub fn run(assembly: &str, arguments: &[u32], memory: &mut [u8]) -> Vec<u32> {
    let lines: Vec<Vec<_>> =
        assembly.lines().map(|line| line.trim_end_matches(';').split_whitespace().collect()).collect();
    let label = |name: &str| lines.iter().position(|line| line[0].strip_suffix(':') == Some(name)).expect("a label");
    let (mut registers, mut arguments) = (HashMap::new(), arguments.iter().copied());
    let (mut next, mut results) = (0, Vec::new());
    loop {
        let line = &lines[next];
        next += 1;
        let read = |n: usize| match line[n].strip_prefix("0x") {
            _ if line[n].starts_with('r') => registers.get(line[n]).copied().unwrap_or(0xdead_beef),
            Some(digits) => u32::from_str_radix(digits, 16).expect("a constant"),
            None => line[n].parse::<i32>().expect("a constant") as u32,
        };
        let (mnemonic, width) = line[0].split_at(line[0].find(|c: char| c.is_ascii_digit()).unwrap_or(line[0].len()));
        let width: u32 = width.parse().unwrap_or(32);
        let bytes = |address: u32| address as usize..(address + width / 8) as usize;
        let value = match mnemonic {
            "set" => read(2),
            "pick" => read(if read(2) & 1 == 1 { 3 } else { 4 }),
            "load" => memory[bytes(read(2))].iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)),
            _ if let Some(operation) = operation(mnemonic) => {
                let lane =
                    |shift: u32| (operation(read(2) >> shift, read(3) >> shift) & u32::MAX >> (32 - width)) << shift;
                (0..32).step_by(width as usize).map(lane).sum()
            }
            _ => {
                match mnemonic {
                    "in" => registers.extend(line[1..].iter().copied().zip(&mut arguments)),
                    "out" => results.extend((1..line.len()).map(read)),
                    "store" => memory[bytes(read(1))].copy_from_slice(&read(2).to_le_bytes()[..width as usize / 8]),
                    "jump" => next = label(line[1]),
                    "if" | "unless" if (read(1) & 1 == 1) == (mnemonic == "if") => next = label(line[2]),
                    "if" | "unless" | "block" => {}
                    "return" => return results,
                    _ => panic!("the machine stopped at `{}`", line.join(" ")),
                }
                continue;
            }
        };
        registers.insert(line[1], value);
    }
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
