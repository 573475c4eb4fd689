//! Loads whose addresses share index arithmetic, with every flag that is true of it.
//!
//! The same value is often computed twice with other flags, so that merging the two drops a flag that a pass has read.

use fastrand::Rng;

use crate::kernel::{Kernel, Row, Value};
use crate::types::Type::{self, Int};
use crate::{Case, sample};

const ROWS: usize = 16;
/// The table reaches so many bytes to each side of its middle.
const REACH: i128 = 1024;

/// An integer, and what it is in each row, read as signed.
#[derive(Clone)]
struct Index {
    value: Value,
    rows: Vec<i128>,
}

struct Builder<'a> {
    rng: &'a mut Rng,
    kernel: Kernel,
    indices: Vec<Index>,
}

fn unsigned(number: i128, width: u32) -> i128 {
    number & ((1 << width) - 1)
}

fn signed(number: i128, width: u32) -> i128 {
    number << (128 - width) >> (128 - width)
}

fn table_byte(offset: i128) -> u8 {
    (((offset + REACH) as u32).wrapping_mul(0x9e37_79b1) >> 24) as u8
}

/// `count` kernels of a dozen loads each.
pub fn indices(seed: u64, count: usize) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    (0..count).map(|number| lookups(rng, format!("indices {seed} {number}"))).collect()
}

fn lookups(rng: &mut Rng, name: String) -> Case {
    let mut builder = Builder { rng, kernel: Kernel::new(name), indices: Vec::new() };
    let inputs = [builder.input(), builder.input()];
    builder.indices.extend(inputs.clone());
    let table = format!("@{}_table", builder.kernel.name);
    let bytes: String = (-REACH..REACH).map(|offset| format!("\\{:02X}", table_byte(offset))).collect();
    builder.kernel.globals += &format!("{table} = addrspace(1) global [{} x i8] c\"{bytes}\"\n", 2 * REACH);
    let middle = builder.kernel.offset(&Value::new(&Type::Pointer(1), table), &Value::int(64, REACH));
    let mut loaded = Vec::new();
    for _ in 0..40 {
        builder.grow();
        if builder.rng.u8(..3) == 0 {
            loaded.extend(builder.load(&middle));
        }
    }
    let row = |n: usize| {
        let inputs = inputs.iter().map(|input| (unsigned(input.rows[n], input.value.ty.bits()) as u64).into());
        Row::new(inputs.collect(), loaded.iter().map(|bytes| bytes[n].into()).collect())
    };
    let rows: Vec<_> = (0..ROWS).map(row).collect();
    builder.kernel.finish(&rows)
}

impl Builder<'_> {
    fn input(&mut self) -> Index {
        let width = *sample::pick(self.rng, &[8, 16, 32, 32, 32, 64]);
        let lowest = *sample::pick(self.rng, &[0, 0, -2, -9]);
        let rows = (0..ROWS).map(|_| self.rng.i128(lowest..lowest + 8)).collect();
        Index { value: self.kernel.input(&Int(width)), rows }
    }

    /// Most often a recent one, which makes chains.
    fn operand(&mut self) -> Index {
        let oldest = if self.rng.bool() { self.indices.len().saturating_sub(3) } else { 0 };
        sample::pick(self.rng, &self.indices[oldest..]).clone()
    }

    /// A flag that holds is usually written.
    fn flag(&mut self, name: &str, holds: bool) -> String {
        if holds && self.rng.u8(..4) != 0 { format!(" {name}") } else { String::new() }
    }

    fn grow(&mut self) {
        let a = self.operand();
        let width = a.value.ty.bits();
        let made = if width < 64 && self.rng.u8(..3) == 0 { self.extend(&a) } else { self.combine(&a) };
        self.indices.push(made);
    }

    fn extend(&mut self, a: &Index) -> Index {
        let width = a.value.ty.bits();
        let wide = Int(if width < 32 && self.rng.bool() { 32 } else { 64 });
        if self.rng.u8(..3) == 0 {
            return Index { value: self.kernel.cast("sext", &a.value, &wide), rows: a.rows.clone() };
        }
        let flag = self.flag("nneg", a.rows.iter().all(|&x| x >= 0));
        let rows = a.rows.iter().map(|&x| unsigned(x, width)).collect();
        Index { value: self.kernel.cast(&format!("zext{flag}"), &a.value, &wide), rows }
    }

    fn combine(&mut self, a: &Index) -> Index {
        let width = a.value.ty.bits();
        let opcode = *sample::pick(self.rng, &["add", "add", "add", "sub", "or", "mul", "shl"]);
        let mut b = self.operand();
        if matches!(opcode, "mul" | "shl") || b.value.ty != a.value.ty || self.rng.bool() {
            let constant = self.rng.i128(if opcode == "shl" { 1..4 } else { -2..4 });
            b = Index { value: Value::int(width, constant), rows: vec![constant; ROWS] };
        }
        let apply = |x: i128, y: i128| match opcode {
            "add" => x + y,
            "sub" => x - y,
            "or" => x | y,
            "mul" => x.wrapping_mul(y),
            _ => x << y,
        };
        let pairs = || a.rows.iter().copied().zip(b.rows.iter().copied());
        let is_exact = |read: fn(i128, u32) -> i128| {
            pairs().map(|(x, y)| apply(read(x, width), read(y, width))).all(|result| result == read(result, width))
        };
        let flags = match opcode {
            "or" => self.flag("disjoint", pairs().all(|(x, y)| x & y == 0)),
            _ => self.flag("nuw", is_exact(unsigned)) + &self.flag("nsw", is_exact(signed)),
        };
        let value = self.kernel.emit(&a.value.ty, format!("{opcode}{flags} {}, {}", a.value, b.value.name));
        Index { value, rows: pairs().map(|(x, y)| signed(apply(x, y), width)).collect() }
    }

    /// Loads `middle[row][column]`, if that lies in the table in every row. Gives the bytes.
    fn load(&mut self, middle: &Value) -> Option<Vec<u8>> {
        let [row, column] = [self.operand(), self.operand()];
        let stride = self.rng.i128(1..9);
        let offsets: Vec<_> = row.rows.iter().zip(&column.rows).map(|(row, column)| row * stride + column).collect();
        if offsets.iter().any(|offset| offset.abs() >= REACH) {
            return None;
        }
        let flag = self.flag("inbounds", row.rows.iter().all(|row| (row * stride).abs() < REACH));
        let text = format!("getelementptr{flag} [{stride} x i8], {middle}, {}, {}", row.value, column.value);
        let address = self.kernel.emit(&middle.ty, text);
        let byte = self.kernel.load(&Int(8), &address, 1);
        self.kernel.exact(&address.name, &byte);
        Some(offsets.into_iter().map(table_byte).collect())
    }
}
