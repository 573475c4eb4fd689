//! A case for one call, from its inputs and what it should make of them.

use fastrand::Rng;

use crate::case::{Case, Leeway, OUTPUT_FILL};
use crate::kernel::{Kernel, Row, Value};
use crate::sample;
use crate::types::{Bits, Type};

const ROWS: usize = 32;

#[derive(Clone)]
pub enum Input {
    Any(Type),
    /// Each lane is at most this.
    UpTo(Type, u32),
    /// The address of any value of the type.
    Place(Type),
    /// The address at which a result of the type must be left. It has no scalars, and its result comes first.
    Output(Type),
}

/// The scalars of each input.
pub type Inputs<'a> = &'a [Vec<Bits>];

/// `build` gives the results that are values. `meaning` gives the scalars of all results, or `None` if they are open.
pub fn trial(
    rng: &mut Rng,
    name: &str,
    inputs: &[Input],
    build: impl FnOnce(&mut Kernel, &[Value]) -> Vec<Value>,
    meaning: impl Fn(Inputs) -> Option<Vec<Bits>>,
) -> Case {
    let mut kernel = Kernel::new(name);
    let declare = |input: &Input| match input {
        Input::Any(ty) | Input::UpTo(ty, _) => kernel.dirty_input(ty),
        Input::Place(ty) => kernel.input_place(ty),
        Input::Output(ty) => kernel.result_place("memory", ty, Leeway::Exact),
    };
    let operands: Vec<_> = inputs.iter().map(declare).collect();
    for result in build(&mut kernel, &operands) {
        kernel.result(name, &result, Leeway::Ulps(0));
    }
    let row = |_| {
        let draw = |input: &Input| match input {
            Input::Any(ty) | Input::Place(ty) => sample::scalars(rng, std::slice::from_ref(ty)),
            Input::UpTo(ty, most) => (0..ty.lanes()).map(|_| rng.u32(..=most).into()).collect(),
            Input::Output(_) => Vec::new(),
        };
        let drawn: Vec<_> = inputs.iter().map(draw).collect();
        Some(Row::new(drawn.concat(), meaning(&drawn)?))
    };
    kernel.finish(&(0..ROWS * ROWS).filter_map(row).take(ROWS).collect::<Vec<_>>())
}

/// The lanes of a result that nothing has been stored to.
pub fn untouched(ty: &Type) -> Vec<Bits> {
    vec![Bits::from_bytes_le(&vec![OUTPUT_FILL; ty.element().bytes() as usize]); ty.lanes() as usize]
}

/// Calls `llvm.NAME`, with a suffix that keeps its declarations apart.
pub fn intrinsic(kernel: &mut Kernel, name: &str, result: &Type, arguments: &[Value]) -> Value {
    let types = [result].into_iter().chain(arguments.iter().map(|argument| &argument.ty));
    let named = types
        .flat_map(|ty| ty.members().unwrap_or(vec![ty.clone()]))
        .filter(|ty| !matches!(ty, Type::Void | Type::Metadata));
    let suffix: String = named.map(|ty| format!(".{}", ty.mangled())).collect();
    kernel.call(result, &format!("llvm.{name}{suffix}"), arguments)
}

pub fn members(kernel: &mut Kernel, value: &Value) -> Vec<Value> {
    let types = value.ty.members().unwrap_or_default();
    types.iter().enumerate().map(|(n, ty)| kernel.emit(ty, format!("extractvalue {value}, {n}"))).collect()
}

pub fn aligned(pointer: &Value, bytes: u32) -> Value {
    Value::new(&pointer.ty, format!("align {bytes} {}", pointer.name))
}
