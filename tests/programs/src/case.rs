//! A finished test, and the judgement of what an executor made of it.

use std::collections::BTreeSet;

use crate::types::{Bits, Type, join, ones, signed};

/// What every byte of the output buffer must hold before the launch.
pub const OUTPUT_FILL: u8 = 0xcd;

/// How far a result may be from the expected bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Leeway {
    Exact,
    /// So many units in the last place of a float; and any NaN stands for any other.
    Ulps(u32),
    /// The greater of two errors of a finite float, and one unit in the last place for rounding.
    Error {
        absolute: f64,
        relative: f64,
    },
}

/// One scalar or vector in each row of a buffer.
#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub label: String,
    pub ty: Type,
    /// Wider than `ty` when an input is truncated from garbage, or a result is extended.
    pub stored: Type,
    pub offset: usize,
    pub leeway: Leeway,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub columns: Vec<Column>,
    pub stride: usize,
}

/// One kernel, `void name(ptr input, ptr output, ...arguments)`, to be launched along x.
#[derive(Clone, Debug)]
pub struct Case {
    /// Says what is tested, and is the kernel's name.
    pub name: String,
    pub blocks: u32,
    pub threads: u32,
    pub input: Vec<u8>,
    /// The bytes of each kernel parameter after the two pointers.
    pub arguments: Vec<Vec<u8>>,
    /// One right output. [`Case::check`] knows the others.
    pub expected: Vec<u8>,
    pub(crate) alternative: Option<Vec<u8>>,
    pub(crate) definitions: String,
    pub(crate) declarations: BTreeSet<String>,
    pub(crate) inputs: Layout,
    pub(crate) outputs: Layout,
}

/// The IR of one module that holds all these cases.
pub fn module(cases: &[Case]) -> String {
    let mut text = String::from("target triple = \"nvptx64-nvidia-cuda\"\n\n");
    text.extend(cases.iter().map(|case| case.definitions.as_str()));
    let declarations: BTreeSet<_> = cases.iter().flat_map(|case| &case.declarations).collect();
    text.extend(declarations.into_iter().map(String::as_str));
    text
}

impl Column {
    fn lane(&self, row: &[u8], lane: u32, ty: &Type) -> Bits {
        let whole = Bits::from_bytes_le(&row[self.offset..][..self.stored.bytes() as usize]);
        whole >> (lane * self.stored.element().bits()) & ones(ty.element().bits())
    }

    fn accepts(&self, got: &Bits, wanted: &Bits) -> bool {
        match (self.leeway, self.ty.element()) {
            (Leeway::Ulps(ulps), Type::Float(format)) => format.within(ulps, got, wanted),
            (Leeway::Error { absolute, relative }, Type::Float(format)) => {
                let [got, next, wanted] = [got, &(wanted + 1_u32), wanted].map(|bits| format.to_f64(bits));
                (got - wanted).abs() <= absolute.max(relative * wanted.abs()) + (next - wanted).abs()
            }
            _ => got == wanted,
        }
    }
}

fn show(ty: &Type, bits: &Bits) -> String {
    match *ty.element() {
        Type::Float(format) => format!("{bits:#x} ({:e})", format.to_f64(bits)),
        Type::Int(width @ 2..=64) => format!("{bits:#x} ({})", signed(bits, width)),
        _ => format!("{bits:#x}"),
    }
}

impl Case {
    /// The IR of a module that holds only this case.
    pub fn ir(&self) -> String {
        module(std::slice::from_ref(self))
    }

    /// Judges the output buffer, and explains the first wrong row.
    pub fn check(&self, output: &[u8]) -> Result<(), String> {
        if output.len() != self.expected.len() {
            return Err(format!("the output has {} bytes, not {}", output.len(), self.expected.len()));
        }
        let rows = output.chunks(self.outputs.stride).enumerate();
        let mut wrong = rows.filter_map(|(row, got)| Some((row, self.mistake(row, got)?)));
        let Some((row, mistake)) = wrong.next() else { return Ok(()) };
        let (count, all) = (1 + wrong.count(), self.blocks * self.threads);
        Err(format!("{count} of {all} rows are wrong; in row {row}, {mistake}{}", self.operands(row)))
    }

    fn mistake(&self, row: usize, got: &[u8]) -> Option<String> {
        let range = row * got.len()..(row + 1) * got.len();
        let expected = &self.expected[range.clone()];
        if got == expected {
            return None;
        }
        let alternative = self.alternative.as_ref().map_or(expected, |bytes| &bytes[range]);
        let mut rest = got.to_vec();
        for column in &self.outputs.columns {
            let ty = &column.stored;
            for lane in 0..ty.lanes() {
                let [got, wanted, other] = [got, expected, alternative].map(|row| column.lane(row, lane, ty));
                if !column.accepts(&got, &wanted) && !column.accepts(&got, &other) {
                    let lane = if ty.lanes() > 1 { format!("lane {lane} of ") } else { String::new() };
                    let (got, wanted) = (show(ty, &got), show(ty, &wanted));
                    return Some(format!("{lane}{}\n    got    {got}\n    wanted {wanted}", column.label));
                }
            }
            rest[column.offset..][..ty.bytes() as usize].fill(OUTPUT_FILL);
        }
        let stray = rest.iter().position(|&byte| byte != OUTPUT_FILL)?;
        Some(format!("byte {stray}, which belongs to no result, was overwritten"))
    }

    /// The inputs of one row, a line each.
    pub(crate) fn operands(&self, row: usize) -> String {
        let bytes = &self.input[row * self.inputs.stride..];
        let line = |column: &Column| {
            let lanes = (0..column.ty.lanes()).map(|lane| show(&column.ty, &column.lane(bytes, lane, &column.ty)));
            format!("\n    with   {} = {}", column.label, join(lanes))
        };
        self.inputs.columns.iter().take(12).map(line).collect()
    }
}
