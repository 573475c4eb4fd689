//! The update that `atom` and `red` make.

use super::float::{FloatOp, Mode};
use super::integer::IntegerOp;
use crate::types::{Format, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AtomicOp {
    Combine(IntegerOp),
    Increment,
    Decrement,
    Exchange,
    CompareAndSwap,
}

impl AtomicOp {
    pub const NAMED: &[(&str, Self)] = &[
        ("add", Self::Combine(IntegerOp::Add)),
        ("min", Self::Combine(IntegerOp::Min { relu: false })),
        ("max", Self::Combine(IntegerOp::Max { relu: false })),
        ("and", Self::Combine(IntegerOp::And)),
        ("or", Self::Combine(IntegerOp::Or)),
        ("xor", Self::Combine(IntegerOp::Xor)),
        ("inc", Self::Increment),
        ("dec", Self::Decrement),
        ("exch", Self::Exchange),
        ("cas", Self::CompareAndSwap),
    ];

    /// What replaces `old`, given that any comparison has succeeded.
    pub fn apply(self, ty: Type, in_global_memory: bool, old: u64, operand: u64) -> u64 {
        match (self, ty.format()) {
            (Self::Exchange | Self::CompareAndSwap, _) => operand,
            (Self::Increment, _) if old >= operand => 0,
            (Self::Increment, _) => old + 1,
            (Self::Decrement, _) if old == 0 || old > operand => operand,
            (Self::Decrement, _) => old - 1,
            (Self::Combine(op), None) => op.apply(ty, [old, operand, 0, 0]),
            (Self::Combine(op), Some(format)) => {
                let greatest = matches!(op, IntegerOp::Max { .. });
                let extremum = FloatOp::Extremum { greatest, keeps_nan: false, xor_sign: false, three: false };
                let op = if op == IntegerOp::Add { FloatOp::Add } else { extremum };
                let mode = Mode { flush: format == Format::Single && in_global_memory, ..Mode::default() };
                ty.lanewise([old, operand, 0], |sources| op.apply(format, mode, sources))
            }
        }
    }
}
