//! A kernel for one given expression, such as the left side of a rule.

use std::fmt;

use fastrand::Rng;

use crate::kernel::{Kernel, Row, Value};
use crate::operation::Operation;
use crate::reference::elementary::FUNCTIONS;
use crate::reference::float::FORMATS;
use crate::reference::{conversions, float_operations, integer_operations};
use crate::types::{Bits, Type, join, ones, wrap};
use crate::{Case, sample};

/// So many rows are made of edge values, and as many of random ones.
const ROWS: usize = 96;
/// An elementary function may be so many units from the correctly rounded result.
const ULPS: u32 = 2;

/// Types are scalars, spelled as in the IR.
#[derive(Clone, Debug)]
pub enum Expression {
    /// Two with one number are one value.
    Input { ty: String, number: usize },
    /// Sign-extended to the type.
    Constant { ty: String, bits: i64 },
    /// The name is the IR's, with its predicate and its flags, as in `icmp ult` or `add nsw`; or an intrinsic's, without
    /// `llvm.`. The type is that of the first result.
    Apply { name: String, ty: String, operands: Vec<Expression> },
}

impl fmt::Display for Expression {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Expression::Input { ty, .. } => write!(out, "{ty}"),
            Expression::Constant { bits, .. } => write!(out, "{bits}"),
            Expression::Apply { name, operands, .. } => write!(out, "{name}({})", join(operands)),
        }
    }
}

/// An expression whose operations have been found.
enum Node {
    Input(usize),
    Constant(Type, Bits),
    Apply(Box<Operation>, Vec<Node>),
}

#[derive(Default)]
struct Leaves {
    /// Each input's number and type.
    inputs: Vec<(usize, Type)>,
    constants: Vec<Bits>,
}

fn scalar_type(name: &str) -> Option<Type> {
    let float = FORMATS.into_iter().find(|format| format.name() == name).map(Type::Float);
    float.or_else(|| name.strip_prefix('i')?.parse().ok().map(Type::Int))
}

fn operation(name: &str, operands: &[Type], result: &Type) -> Option<Operation> {
    let mut known = conversions::between(&operands[0], result);
    // The first operand of `select` is its condition.
    match *if name == "select" { result } else { &operands[0] } {
        Type::Float(format) => {
            known.extend(float_operations::exact(format));
            known.extend(FUNCTIONS.iter().map(|function| function.operation(format, ULPS)));
        }
        ref integer => known.extend(integer_operations::all(integer.bits())),
    }
    known.into_iter().find(|it| it.name == name && it.operands == operands && it.results[0] == *result)
}

impl Node {
    fn new(expression: &Expression, leaves: &mut Leaves) -> Option<(Node, Type)> {
        let (Expression::Input { ty, .. } | Expression::Constant { ty, .. } | Expression::Apply { ty, .. }) =
            expression;
        let ty = scalar_type(ty)?;
        let node = match expression {
            &Expression::Input { number, .. } => {
                if leaves.inputs.iter().all(|input| input.0 != number) {
                    leaves.inputs.push((number, ty.clone()));
                }
                Node::Input(leaves.inputs.iter().position(|input| *input == (number, ty.clone()))?)
            }
            &Expression::Constant { bits, .. } => {
                let bits = wrap(bits.into(), ty.bits());
                leaves.constants.push(bits.clone());
                Node::Constant(ty.clone(), bits)
            }
            Expression::Apply { name, operands, .. } => {
                let operands = operands.iter().map(|operand| Node::new(operand, leaves));
                let (nodes, types): (Vec<_>, Vec<_>) = operands.collect::<Option<Vec<_>>>()?.into_iter().unzip();
                Node::Apply(operation(name, &types, &ty)?.into(), nodes)
            }
        };
        Some((node, ty))
    }

    /// `None` where an operand has no one right value.
    fn row(&self, inputs: &[Bits]) -> Option<Row> {
        let only = |bits: &Bits| Some(Row::new(Vec::new(), vec![bits.clone()]));
        match self {
            Node::Input(n) => only(&inputs[*n]),
            Node::Constant(_, bits) => only(bits),
            Node::Apply(operation, operands) => {
                operation.row(operands.iter().map(|operand| operand.exactly(inputs)).collect::<Option<_>>()?)
            }
        }
    }

    fn exactly(&self, inputs: &[Bits]) -> Option<Bits> {
        let Row { mut results, alternative, .. } = self.row(inputs)?;
        let is_open = match self {
            Node::Apply(operation, _) => {
                let is_nan = matches!(operation.results[0], Type::Float(format) if format.is_nan(&results[0]));
                is_nan || FUNCTIONS.iter().any(|function| function.name == operation.name)
            }
            _ => false,
        };
        (!is_open && alternative.is_none_or(|other| other == results)).then(|| results.swap_remove(0))
    }

    fn emit(&self, kernel: &mut Kernel, shape: &Type, inputs: &[Value]) -> Vec<Value> {
        match self {
            Node::Input(n) => vec![inputs[*n].clone()],
            Node::Constant(ty, bits) => vec![Value::constant(&shape.with_element(ty), std::slice::from_ref(bits))],
            Node::Apply(operation, operands) => {
                let operands: Vec<_> =
                    operands.iter().map(|it| it.emit(kernel, shape, inputs).swap_remove(0)).collect();
                operation.emit(kernel, &operands)
            }
        }
    }
}

/// Values at the edges of each input's type and next to the expression's constants, and then random ones.
fn rows(rng: &mut Rng, root: &Node, leaves: &Leaves) -> Vec<Row> {
    let types: Vec<_> = leaves.inputs.iter().map(|input| input.1.clone()).collect();
    let edges = |ty: &Type| {
        let near = |constant: &Bits| [constant + ones(ty.bits()), constant.clone(), constant + 1_u32];
        let near = leaves.constants.iter().flat_map(near).map(|bits| bits & ones(ty.bits()));
        sample::edges(ty).into_iter().chain(near).collect::<Vec<_>>()
    };
    let edges: Vec<_> = types.iter().map(edges).collect();
    let mut chosen = match edges.len() {
        ..=2 => sample::product(&edges),
        _ => (0..4 * ROWS).map(|_| edges.iter().map(|all| sample::pick(rng, all).clone()).collect()).collect(),
    };
    rng.shuffle(&mut chosen);
    let row = |inputs: Vec<Bits>| root.row(&inputs).map(|row| Row { inputs, ..row });
    let mut rows: Vec<_> = chosen.into_iter().filter_map(row).take(ROWS).collect();
    rows.extend((0..4 * ROWS).filter_map(|_| row(sample::scalars(rng, &types))).take(ROWS));
    rows
}

/// The expression on scalars, or on vectors of so many lanes. `None` if the reference lacks one of its operations, or
/// if it is never defined.
pub fn directed(seed: u64, expression: &Expression, lanes: Option<u32>) -> Option<Case> {
    let mut leaves = Leaves::default();
    let (root, _) = Node::new(expression, &mut leaves)?;
    let Node::Apply(operation, _) = &root else { return None };
    let rows = Some(rows(&mut Rng::with_seed(seed), &root, &leaves)).filter(|rows| !rows.is_empty())?;

    let shape = lanes.map_or(Type::Void, |lanes| Type::Void.vector(lanes));
    let mut kernel = Kernel::new(format!("{} {}", operation.name, shape.with_element(&operation.results[0]).mangled()));
    let inputs: Vec<_> = leaves.inputs.iter().map(|(_, ty)| kernel.dirty_input(&shape.with_element(ty))).collect();
    for result in root.emit(&mut kernel, &shape, &inputs) {
        kernel.result(&expression.to_string(), &result, operation.leeway);
    }
    Some(kernel.finish(&Row::in_lanes(&rows, lanes.unwrap_or(1))))
}
