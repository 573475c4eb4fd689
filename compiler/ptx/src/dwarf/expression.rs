//! What a debug value's expression asks for.

#![allow(non_upper_case_globals)]

use std::ops::Range;

use gimli::constants::*;
use lowerdeck_ir::Op;
use lowerdeck_ir::debug::operation;

pub struct Expression {
    /// The bits of the variable that it speaks of, if not all.
    pub fragment: Option<Range<u64>>,
    pub meaning: Meaning,
}

pub enum Meaning {
    /// The variable has the value of the first operand.
    Operand,
    /// The variable has the value that these steps leave.
    Computed(Vec<Step>),
    /// The variable is in memory, at the first operand plus `offset`. With `then`, a pointer is there, and the
    /// variable is so far past what it points to.
    InMemory {
        offset: u64,
        then: Option<u64>,
    },
    Unknown,
}

/// It works on a stack of 64-bit integers.
#[derive(Clone, Copy)]
pub enum Step {
    Operand(usize),
    Constant(u64),
    Binary(Op),
    /// Keeps so many bits, and extends them by this operation.
    Narrow(u32, Op),
}

impl Expression {
    /// `is_address` is for `#dbg_declare`, and for a global.
    pub fn new(elements: &[u64], is_address: bool) -> Self {
        let mut operations = split(elements);
        let mut fragment = None;
        if let Some(&[operation::FRAGMENT, offset, size]) = operations.last().copied() {
            fragment = Some(offset..offset.saturating_add(size));
            operations.pop();
        }
        // Front ends name an address space so, but the operand's own is what counts.
        if let Some(place) = operations.windows(3).position(|it| is(it[1], DW_OP_swap) && is(it[2], DW_OP_xderef)) {
            operations.drain(place..place + 3);
        }
        let meaning = match &operations[..] {
            [computation @ .., last] if is(last, DW_OP_stack_value) => steps(computation).map(Meaning::Computed),
            [] | [[operation::ARGUMENT, 0]] if !is_address => Some(Meaning::Operand),
            [address @ .., last] if !is_address && is(last, DW_OP_deref) => in_memory(address),
            address => in_memory(address),
        };
        Expression { fragment, meaning: meaning.unwrap_or(Meaning::Unknown) }
    }
}

fn code(operation: &[u64]) -> Option<DwOp> {
    u8::try_from(*operation.first()?).ok().map(DwOp)
}

fn is(operation: &[u64], wanted: DwOp) -> bool {
    code(operation) == Some(wanted)
}

/// Into operations, each with its operands.
fn split(mut elements: &[u64]) -> Vec<&[u64]> {
    let mut operations = Vec::new();
    while let Some(&first) = elements.first() {
        let operands = match (first, code(elements)) {
            (operation::FRAGMENT | operation::CONVERT, _) => 2,
            (operation::ARGUMENT, _)
            | (_, Some(DW_OP_constu | DW_OP_consts | DW_OP_plus_uconst | DW_OP_deref_size)) => 1,
            _ => 0,
        };
        let (operation, rest) = elements.split_at(elements.len().min(1 + operands));
        operations.push(operation);
        elements = rest;
    }
    operations
}

fn in_memory(operations: &[&[u64]]) -> Option<Meaning> {
    let (mut offset, mut then) = (0_u64, None);
    for (n, &operation) in operations.iter().enumerate() {
        match (code(operation), operation) {
            (Some(DW_OP_plus_uconst), &[_, more]) => {
                let sum = then.as_mut().unwrap_or(&mut offset);
                *sum = sum.checked_add(more)?;
            }
            (Some(DW_OP_deref), _) if then.is_none() => then = Some(0),
            (_, [operation::ARGUMENT, 0]) if n == 0 => {}
            _ => return None,
        }
    }
    Some(Meaning::InMemory { offset, then })
}

/// The program computes the value itself, so nothing that reads memory or may trap is taken.
fn steps(operations: &[&[u64]]) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    if !operations.iter().any(|operation| operation[0] == operation::ARGUMENT) {
        steps.push(Step::Operand(0));
    }
    for &operation in operations {
        let step = match (code(operation), operation) {
            (_, &[operation::ARGUMENT, n]) => Step::Operand(n.try_into().ok()?),
            (_, &[operation::CONVERT, bits @ 1..=64, encoding]) => {
                Step::Narrow(bits as u32, if encoding == DW_ATE_signed.0.into() { Op::SEXT } else { Op::ZEXT })
            }
            (Some(DW_OP_constu | DW_OP_consts), &[_, value]) => Step::Constant(value),
            (Some(DW_OP_plus_uconst), &[_, value]) => {
                steps.push(Step::Constant(value));
                Step::Binary(Op::ADD)
            }
            (Some(DW_OP_not), _) => {
                steps.push(Step::Constant(u64::MAX));
                Step::Binary(Op::XOR)
            }
            (Some(literal), _) if (DW_OP_lit0..=DW_OP_lit31).contains(&literal) => {
                Step::Constant((literal.0 - DW_OP_lit0.0).into())
            }
            (Some(DW_OP_plus), _) => Step::Binary(Op::ADD),
            (Some(DW_OP_minus), _) => Step::Binary(Op::SUB),
            (Some(DW_OP_mul), _) => Step::Binary(Op::MUL),
            (Some(DW_OP_and), _) => Step::Binary(Op::AND),
            (Some(DW_OP_or), _) => Step::Binary(Op::OR),
            (Some(DW_OP_xor), _) => Step::Binary(Op::XOR),
            (Some(DW_OP_shl), _) => Step::Binary(Op::SHL),
            (Some(DW_OP_shr), _) => Step::Binary(Op::LSHR),
            _ => return None,
        };
        steps.push(step);
    }
    let mut depth = 0_usize;
    for step in &steps {
        depth = match step {
            Step::Operand(_) | Step::Constant(_) => depth + 1,
            Step::Binary(_) => depth.checked_sub(2)? + 1,
            Step::Narrow(..) => depth.checked_sub(1)? + 1,
        };
    }
    (depth > 0).then_some(steps)
}
