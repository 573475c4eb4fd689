//! The intrinsics on matrices, which lie in vectors column after column.

use lowerdeck_ir::{Access, Editor, Field, Inst, Op, Param, Ty, Value, Values};

use super::lanes::{lane, shuffle};
use crate::Context;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Matrix {
    Transpose,
    Multiply,
    Load,
    Store,
}

impl Matrix {
    /// `name` has no `llvm.`.
    pub fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"matrix.transpose" => Matrix::Transpose,
            b"matrix.multiply" => Matrix::Multiply,
            b"matrix.column.major.load" => Matrix::Load,
            b"matrix.column.major.store" => Matrix::Store,
            _ => return None,
        })
    }
}

/// `None` if the types or the shapes don't fit.
pub fn lower(
    matrix: Matrix,
    context: &Context,
    editor: &mut Editor,
    call: Value,
    args: &[Value],
    params: &[Param],
) -> Option<()> {
    let (result, function) = (editor.ty(call), &*editor.function);
    let size = |value: Value| function.bits(value).and_then(|size| u32::try_from(size).ok());
    let holds = |ty: Ty, rows: u32, columns: u32| ty.is_vector() && rows.checked_mul(columns) == Some(ty.lanes());
    if function.result_count(call) != usize::from(matrix != Matrix::Store) || args.len() != params.len() {
        return None;
    }
    let value = match (matrix, args) {
        (Matrix::Transpose, &[input, rows, columns]) if editor.ty(input) == result => {
            let (rows, columns) = (size(rows)?, size(columns)?);
            holds(result, rows, columns)
                .then(|| shuffle(editor, result, [input, input], |n| n % columns * rows + n / columns))?
        }
        (Matrix::Multiply, &[left, right, rows, inner, columns]) => {
            let (rows, inner, columns) = (size(rows)?, size(inner)?, size(columns)?);
            let shapes = [(editor.ty(left), rows, inner), (editor.ty(right), inner, columns), (result, rows, columns)];
            let fits =
                shapes.iter().all(|&(ty, rows, columns)| holds(ty, rows, columns) && ty.element() == result.element());
            (fits && result.space().is_none()).then(|| multiply(editor, call, [left, right], rows, inner))??
        }
        (Matrix::Load, &[base, stride, volatile, rows, columns]) if holds(result, size(rows)?, size(columns)?) => {
            let (rows, mut elements) = (size(rows)?, Values::new());
            for (address, access) in places(context, editor, result, rows, [base, stride, volatile], &params[0])? {
                let column = editor.load(Ty::vector(rows, result.element()), address, access);
                elements.extend((0..rows).map(|n| lane(editor, column, n)));
            }
            editor.op(Op::BUILD, result, &elements)
        }
        (Matrix::Store, &[input, base, stride, volatile, rows, columns])
            if holds(editor.ty(input), size(rows)?, size(columns)?) =>
        {
            let (ty, rows) = (editor.ty(input), size(rows)?);
            let places = places(context, editor, ty, rows, [base, stride, volatile], &params[1])?;
            for ((address, access), n) in places.into_iter().zip(0..) {
                let elements: Values = (0..rows).map(|row| lane(editor, input, n * rows + row)).collect();
                let column = editor.op(Op::BUILD, Ty::vector(rows, ty.element()), &elements);
                editor.store(address, column, access);
            }
            return Some(());
        }
        _ => return None,
    };
    editor.function.replace(call, value);
    Some(())
}

/// The sum of the outer products, in their order.
fn multiply(editor: &mut Editor, call: Value, [left, right]: [Value; 2], rows: u32, inner: u32) -> Option<Value> {
    let Inst { ty, flags, .. } = editor.function[call];
    let [times, plus] = if ty.element().is_float() { [Op::FMUL, Op::FADD] } else { [Op::MUL, Op::ADD] };
    (0..inner).fold(None, |sum, k| {
        let column = shuffle(editor, ty, [left, left], |n| k * rows + n % rows);
        let row = shuffle(editor, ty, [right, right], |n| n / rows * inner + k);
        let product = editor.emit(Inst::new(times, ty).with_flags(flags), &[column, row]);
        Some(sum.map_or(product, |sum| editor.emit(Inst::new(plus, ty).with_flags(flags), &[sum, product])))
    })
}

/// The address of each column, and how it is accessed. The stride counts elements. Within a column they lie as in a
/// vector, which packs odd widths.
fn places(
    context: &Context,
    editor: &mut Editor,
    ty: Ty,
    rows: u32,
    operands: [Value; 3],
    param: &Param,
) -> Option<Vec<(Value, Access)>> {
    let (types, [base, stride, volatile]) = (context.types(), operands);
    let (pointer, each) = (editor.ty(base), types.size(ty.element()));
    if !pointer.is_pointer() || !editor.ty(stride).is_int() {
        return None;
    }
    let align = param.align.map_or(types.align(ty.element()), u64::from);
    let access = Access::aligned(align).with(Field::VOLATILE, editor.function.bits(volatile)? as u32);
    let (known_stride, offsets) = (editor.function.bits(stride), context.offset_type(pointer));
    let stride = editor.resize(stride, offsets, Op::ZEXT);
    let mut places = Vec::new();
    for column in 0..u64::from(ty.lanes() / rows) {
        let factor = editor.function.constant(offsets, column * each);
        let offset = editor.op(Op::MUL, offsets, &[stride, factor]);
        let start = editor.op(Op::PTRADD, pointer, &[base, offset]);
        places.push((start, access.at((column * each).wrapping_mul(known_stride.unwrap_or(1)))));
    }
    Some(places)
}
