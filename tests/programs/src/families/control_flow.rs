//! Random control flow over a few variables, which edges permute: swaps, lost copies and irreducible loops.

use fastrand::Rng;

use crate::kernel::{Kernel, Row, Value};
use crate::operation::{Operation, find};
use crate::reference::integer_operations;
use crate::types::Type::Int;
use crate::types::{Bits, Type, join, small};
use crate::{Case, sample};

const VARIABLES: usize = 4;
/// A run ends at the first block with a backward edge that it reaches after so many blocks.
const FUEL: i32 = 24;

/// A block's values are numbered: the variables on entry, then the result of each step.
struct Block<'a> {
    steps: Vec<(&'a Operation, [usize; 2])>,
    exit: Exit<'a>,
    edges: Vec<Edge>,
}

enum Exit<'a> {
    Jump,
    Branch(&'a Operation, [usize; 2]),
    /// On the low byte of a value. The first edge is the default, and each case has one of the others.
    Switch(usize, Vec<u8>),
}

#[derive(Clone)]
struct Edge {
    /// One past the last block is the end.
    target: usize,
    values: [usize; VARIABLES],
}

/// `count` kernels of up to 10 blocks. Some variables are phis, and the others allocas that can be promoted.
pub fn control_flow(seed: u64, count: usize) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let case = |number| {
        let ty = Int(*sample::pick(rng, &[1, 5, 8, 16, 32, 32, 32, 33, 64, 128]));
        let operations = integer_operations::all(ty.bits());
        let length = rng.usize(1..=10);
        let blocks: Vec<_> = (0..length).map(|index| block(rng, &operations, index, length)).collect();
        let kernel = Writer::write(rng, format!("control flow {seed} {number} {ty}"), &ty, &blocks);
        let inputs = (0..32).map(|_| sample::scalars(rng, &vec![ty.clone(); VARIABLES]));
        kernel.finish(&inputs.map(|inputs| Row::new(inputs.clone(), interpret(&blocks, inputs))).collect::<Vec<_>>())
    };
    (0..count).map(case).collect()
}

fn block<'a>(rng: &mut Rng, operations: &'a [Operation], index: usize, length: usize) -> Block<'a> {
    let apply = |rng: &mut Rng, names: &[&str], known: usize| {
        (find(operations, sample::pick::<&str>(rng, names)), [rng.usize(..known), rng.usize(..known)])
    };
    let known = VARIABLES + rng.usize(..4);
    let steps =
        (VARIABLES..known).map(|known| apply(rng, &["add", "add", "sub", "xor", "mul", "smax"], known)).collect();
    let (exit, count) = match rng.u8(..5) {
        0 => (Exit::Jump, 1),
        1 => {
            let (first, stride) = (*sample::pick(rng, &[0_u8, 0, 1, 253]), *sample::pick(rng, &[1, 1, 3, 29]));
            let cases: Vec<_> = (0..rng.u8(1..9)).map(|case| first.wrapping_add(case * stride)).collect();
            (Exit::Switch(rng.usize(..known), cases.clone()), cases.len() + 1)
        }
        _ => {
            let (test, operands) = apply(rng, &["icmp ult", "icmp sle", "icmp sgt", "icmp ne"], known);
            (Exit::Branch(test, operands), 2)
        }
    };
    let mut edges: Vec<Edge> = Vec::new();
    for number in 0..count {
        let target = if number == 0 { index + 1 } else { rng.usize(..=length) };
        let mut values: [usize; VARIABLES] = std::array::from_fn(|variable| variable);
        values.swap(rng.usize(..VARIABLES), rng.usize(..VARIABLES));
        (VARIABLES..known).for_each(|step| values[rng.usize(..VARIABLES)] = step);
        // A phi has one value for each predecessor, however many edges come from it.
        edges.push(edges.iter().find(|edge| edge.target == target).cloned().unwrap_or(Edge { target, values }));
    }
    Block { steps, exit, edges }
}

impl Block<'_> {
    fn loops(&self, index: usize) -> bool {
        self.edges.iter().any(|edge| edge.target <= index)
    }
}

fn interpret(blocks: &[Block], mut values: Vec<Bits>) -> Vec<Bits> {
    let (mut index, mut fuel) = (0, FUEL);
    while let Some(block) = blocks.get(index) {
        let apply = |operation: &Operation, operands: [usize; 2], values: &[Bits]| {
            (operation.meaning)(&operands.map(|operand| values[operand].clone())).expect("it is total").remove(0)
        };
        fuel -= 1;
        if block.loops(index) && fuel < 0 {
            break;
        }
        block.steps.iter().for_each(|&(operation, operands)| values.push(apply(operation, operands, &values)));
        let edge = &block.edges[match block.exit {
            Exit::Jump => 0,
            Exit::Branch(test, operands) => 1 - small(&apply(test, operands, &values)),
            Exit::Switch(value, ref cases) => {
                cases.iter().position(|&case| &values[value] % 256_u32 == case.into()).map_or(0, |case| case + 1)
            }
        }];
        (index, values) = (edge.target, edge.values.map(|value| values[value].clone()).into());
    }
    values
}

struct Writer<'a> {
    kernel: Kernel,
    ty: &'a Type,
    /// For each variable that lives in memory, its alloca.
    slots: [Option<Value>; VARIABLES],
    /// For each block, what arrives on each edge: the label it comes from, the variables and the fuel.
    arrivals: Vec<Vec<(String, Vec<String>)>>,
}

impl<'a> Writer<'a> {
    fn write(rng: &mut Rng, name: String, ty: &'a Type, blocks: &[Block]) -> Kernel {
        let mut kernel = Kernel::new(name);
        let in_memory = rng.u8(..3);
        let slots = [(); VARIABLES]
            .map(|()| (rng.u8(..2) < in_memory).then(|| kernel.emit(&Type::Pointer(0), format!("alloca {ty}"))));
        let inputs = [(); VARIABLES].map(|()| kernel.dirty_input(ty));
        let mut writer = Self { kernel, ty, slots, arrivals: vec![Vec::new(); blocks.len() + 1] };
        let first = writer.leave("entry", 0, &inputs, &FUEL.to_string());
        writer.kernel.line(format!("br label %{}", first.0));
        writer.trampolines(vec![first]);
        blocks.iter().enumerate().for_each(|(index, block)| writer.block(index, block));
        for (index, value) in writer.enter(blocks.len()).iter().enumerate() {
            writer.kernel.exact(&format!("variable {index}"), value);
        }
        for (index, arrivals) in writer.arrivals.iter().enumerate() {
            let phi = |variable: usize| {
                let incoming =
                    join(arrivals.iter().map(|(label, values)| format!("[ {}, %{label} ]", values[variable])));
                format!("%b{index}.{variable} = phi {} {incoming}", if variable == VARIABLES { &Int(32) } else { ty })
            };
            let in_registers =
                (0..=VARIABLES).filter(|&variable| writer.slots.get(variable).is_none_or(Option::is_none));
            writer.kernel.insert_after_label(&format!("b{index}"), in_registers.map(phi));
        }
        writer.kernel
    }

    fn enter(&mut self, index: usize) -> Vec<Value> {
        self.kernel.label(format!("b{index}"));
        let value = |(variable, slot): (usize, &Option<Value>)| match slot {
            Some(slot) => self.kernel.emit(self.ty, format!("load {}, {slot}", self.ty)),
            None => Value::new(self.ty, format!("%b{index}.{variable}")),
        };
        self.slots.iter().enumerate().map(value).collect()
    }

    /// Records an edge. Returns the label to branch to, and the lines of that block if it is one made for stores.
    fn leave(&mut self, from: &str, target: usize, values: &[Value], fuel: &str) -> (String, Vec<String>) {
        let store = |(slot, value): (&Option<Value>, &Value)| Some(format!("store {value}, {}", slot.as_ref()?));
        let mut lines: Vec<_> = self.slots.iter().zip(values).filter_map(store).collect();
        let carried = values.iter().map(|value| value.name.clone()).chain([fuel.into()]).collect();
        if lines.is_empty() {
            self.arrivals[target].push((from.into(), carried));
            return (format!("b{target}"), lines);
        }
        let label = self.kernel.fresh("edge");
        lines.push(format!("br label %b{target}"));
        self.arrivals[target].push((label.clone(), carried));
        (label, lines)
    }

    fn trampolines(&mut self, edges: Vec<(String, Vec<String>)>) {
        for (label, lines) in edges.into_iter().filter(|(_, lines)| !lines.is_empty()) {
            self.kernel.label(label);
            lines.iter().for_each(|line| self.kernel.line(line));
        }
    }

    fn block(&mut self, index: usize, block: &Block) {
        let mut values = self.enter(index);
        let mut label = format!("b{index}");
        let fuel = self.kernel.emit(&Int(32), format!("sub i32 %b{index}.{VARIABLES}, 1")).name;
        if block.loops(index) {
            let empty = self.kernel.emit(&Int(1), format!("icmp slt i32 {fuel}, 0"));
            let end = self.leave(&label, self.arrivals.len() - 1, &values, &fuel);
            label += ".body";
            self.kernel.line(format!("br {empty}, label %{}, label %{label}", end.0));
            self.trampolines(vec![end]);
            self.kernel.label(&label);
        }
        for (operation, operands) in &block.steps {
            values.extend(operation.emit(&mut self.kernel, &operands.map(|operand| values[operand].clone())));
        }
        let leave =
            |edge: &Edge| self.leave(&label, edge.target, &edge.values.map(|value| values[value].clone()), &fuel);
        let edges: Vec<_> = block.edges.iter().map(leave).collect();
        let terminator = match &block.exit {
            Exit::Jump => format!("br label %{}", edges[0].0),
            Exit::Branch(test, operands) => {
                let condition = test.emit(&mut self.kernel, &operands.map(|operand| values[operand].clone())).remove(0);
                format!("br {condition}, label %{}, label %{}", edges[0].0, edges[1].0)
            }
            Exit::Switch(value, cases) => {
                let byte =
                    self.kernel.cast(if self.ty.bits() < 8 { "zext" } else { "trunc" }, &values[*value], &Int(8));
                let cases: String = cases
                    .iter()
                    .zip(&edges[1..])
                    .map(|(&case, edge)| format!("i8 {}, label %{} ", case as i8, edge.0))
                    .collect();
                format!("switch {byte}, label %{} [ {cases}]", edges[0].0)
            }
        };
        self.kernel.line(terminator);
        self.trampolines(edges);
    }
}
