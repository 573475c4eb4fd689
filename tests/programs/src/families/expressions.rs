//! Random expressions, in which operations meet each other's results and so each other's folds.

use fastrand::Rng;

use crate::kernel::{Kernel, Row, Value};
use crate::operation::{Operation, find};
use crate::reference::float::Format::{BFloat, Double, Half, Single};
use crate::reference::{conversions, float_operations, integer_operations};
use crate::types::Type::{Float, Int};
use crate::types::{Bits, Type, ones, power};
use crate::{Case, sample};

const ROWS: usize = 32;

/// A value, and what it is in each lane of each row.
#[derive(Clone)]
struct Node {
    value: Value,
    lanes: Vec<Bits>,
}

struct Builder<'a> {
    rng: &'a mut Rng,
    kernel: Kernel,
    shape: Type,
    inputs: Vec<Node>,
    nodes: Vec<Node>,
}

/// `count` kernels of about 30 operations each, over a few scalar or vector types.
pub fn expressions(seed: u64, count: usize) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    (0..count).map(|number| expression(rng, format!("expression {seed} {number}"))).collect()
}

fn expression(rng: &mut Rng, name: String) -> Case {
    let mut types =
        vec![Int(1), Int(*sample::pick(rng, &[8, 16, 32, 32, 32])), Int(*sample::pick(rng, &[16, 32, 64, 64]))];
    types.push(match rng.u8(..4) {
        0 => Float(*sample::pick(rng, &[Half, BFloat, Single, Double])),
        1 => Int(rng.u32(2..=130)),
        _ => Int(*sample::pick(rng, &[4, 8, 24, 128])),
    });
    let shape = if rng.u8(..5) == 0 { Type::Void.vector(rng.u32(2..=4)) } else { Type::Void };
    let table = |ty: &Type| {
        if let &Float(format) = ty { float_operations::exact(format) } else { integer_operations::all(ty.bits()) }
    };
    let tables: Vec<_> = types.iter().map(table).collect();
    let casts: Vec<_> =
        types.iter().flat_map(|from| types.iter().flat_map(|to| conversions::between(from, to))).collect();
    let mut builder = Builder { rng, kernel: Kernel::new(name), shape, inputs: Vec::new(), nodes: Vec::new() };
    while builder.nodes.len() < 30 {
        let rng = &mut *builder.rng;
        let table = &tables[if rng.u8(..10) == 0 { 0 } else { rng.usize(1..tables.len()) }];
        let common = ["add", "sub", "mul", "and", "and", "or", "xor", "shl", "lshr", "ashr", "select", "icmp ult"];
        let operation = match rng.u8(..8) {
            0 | 1 => sample::pick(rng, &casts),
            2..=5 if matches!(table[0].operands[0], Int(_)) => find(table, sample::pick::<&str>(rng, &common)),
            _ => sample::pick(rng, table),
        };
        builder.try_to_add(operation);
    }
    builder.finish()
}

impl Builder<'_> {
    fn lanes(&self) -> usize {
        ROWS * self.shape.lanes() as usize
    }

    fn constant(&mut self, ty: &Type) -> Node {
        let (rng, width) = (&mut *self.rng, ty.bits());
        let bits = match rng.u8(..6) {
            0 | 1 => rng.u32(..width).into(),
            2 => ones(rng.u32(1..=width)),
            3 => power(rng.u32(..width)),
            _ => sample::scalar(rng, ty),
        };
        Node {
            value: Value::constant(&self.shape.with_element(ty), std::slice::from_ref(&bits)),
            lanes: vec![bits; self.lanes()],
        }
    }

    /// Most often the newest value of the type, which makes chains.
    fn operand(&mut self, ty: &Type) -> Node {
        let known: Vec<_> =
            self.inputs.iter().chain(&self.nodes).filter(|node| node.value.ty.element() == ty).collect();
        match (known.last(), self.rng.u8(..8)) {
            (Some(&newest), 0..=3) => newest.clone(),
            (Some(_), 4..=6) => (*sample::pick(self.rng, &known)).clone(),
            _ => {
                let value = self.kernel.dirty_input(&self.shape.with_element(ty));
                let small = self.rng.u8(..4) == 0;
                let lane = |rng: &mut Rng| match *ty {
                    Float(format) => sample::moderate(rng, format, 4),
                    _ if small => rng.u32(..ty.bits()).into(),
                    _ => sample::scalar(rng, ty),
                };
                let node = Node { value, lanes: (0..self.lanes()).map(|_| lane(self.rng)).collect() };
                self.inputs.push(node.clone());
                node
            }
        }
    }

    /// Adds the operation if it has exactly one right result in every row.
    fn try_to_add(&mut self, operation: &Operation) -> Option<()> {
        let mut operands = Vec::new();
        for ty in &operation.operands {
            let constant = self.rng.u8(..20) < if operands.is_empty() { 1 } else { 8 };
            operands.push(if constant { self.constant(ty) } else { self.operand(ty) });
        }
        let evaluate = |lane: usize| {
            let inputs: Vec<_> = operands.iter().map(|operand| operand.lanes[lane].clone()).collect();
            let results = (operation.meaning)(&inputs)?;
            let other = operation.alternative.as_ref().and_then(|alternative| alternative(&inputs));
            let has_nan = operation
                .results
                .iter()
                .zip(&results)
                .any(|(ty, bits)| matches!(ty, Float(format) if format.is_nan(bits)));
            (!has_nan && other.is_none_or(|other| other == results)).then_some(results)
        };
        let results: Vec<_> = (0..self.lanes()).map(evaluate).collect::<Option<_>>()?;
        let values = operation.emit(&mut self.kernel, &operands.into_iter().map(|node| node.value).collect::<Vec<_>>());
        for (index, value) in values.into_iter().enumerate() {
            self.nodes.push(Node { value, lanes: results.iter().map(|lane| lane[index].clone()).collect() });
        }
        Some(())
    }

    /// Only the values that nothing uses become results, since many folds need a value with one use.
    fn finish(mut self) -> Case {
        self.nodes.retain(|node| !self.kernel.uses(&node.value));
        for node in &self.nodes {
            self.kernel.exact(&node.value.name, &node.value);
        }
        let lanes = self.shape.lanes() as usize;
        let scalars = |nodes: &[Node], row: usize| {
            nodes.iter().flat_map(|node| &node.lanes[row * lanes..][..lanes]).cloned().collect()
        };
        let rows: Vec<_> =
            (0..ROWS).map(|row| Row::new(scalars(&self.inputs, row), scalars(&self.nodes, row))).collect();
        self.kernel.finish(&rows)
    }
}
