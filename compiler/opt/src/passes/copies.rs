//! Short block copies and fills of a known size become loads and stores. The rules lower the others to loops.
//!
//! It leaves words of at most 8 bytes, which `vectorize` joins.

use lowerdeck_ir::{Access, Editor, Field, Op, Result, Traits, Ty, Value, Values, blocks_with, edit};

use crate::Context;
use crate::work::Work;

/// A copy loads this many pieces before it stores them, so that the loads overlap but few registers are held.
const BATCH: usize = 16;

pub fn run(work: &mut Work) -> Result<bool> {
    let (context, function) = (work.context, &mut work.body.function);
    edit(function, blocks_with(function, |inst| inst.op.is(Traits::BULK)), |editor, value| {
        let is_block = editor.function[value].op.is(Traits::BULK);
        if !(is_block && unroll(context, editor, value)) {
            editor.keep(value);
        }
    });
    Ok(true)
}

/// Cuts a block into integers of `widest` bytes, a power of two, and narrower ones at its end. Gives each with its offset.
pub fn words(size: u64, widest: u64) -> impl Iterator<Item = (u64, Ty)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let bytes = widest.min(1 << (size - offset).checked_ilog2()?);
        offset += bytes;
        Some((offset - bytes, Ty::int(8 * bytes as u32)))
    })
}

fn unroll(context: &Context, editor: &mut Editor, value: Value) -> bool {
    let inst = editor.function[value];
    let &[to, from, size] = editor.function.args(value) else { return false };
    let Some(size) = editor.function.bits(size) else { return false };
    let written = inst.access().with(Field::SOURCE_ALIGN, 0);
    let read = if inst.op == Op::MEMSET {
        written
    } else {
        written.with(Field::ALIGN, inst.access().get(Field::SOURCE_ALIGN))
    };
    // The vectorizer joins words where both sides allow it.
    let width = |access: Access| access.align().min(context.memory.widest_access).clamp(1, 8);
    let word = width(written).min(width(read));
    if size / word > context.memory.longest_unrolled_copy {
        return false;
    }
    let pieces: Vec<_> = words(size, word).collect();
    let at = |editor: &mut Editor, pointer: Value, offset: u64| {
        editor.offset(pointer, context.module.types.pointer_bits(editor.ty(pointer).space().unwrap_or(0)), offset)
    };
    for batch in pieces.chunks(if inst.op == Op::MEMMOVE { usize::MAX } else { BATCH }) {
        let mut fetch = |&(offset, ty): &(u64, Ty)| {
            if inst.op == Op::MEMSET {
                return repeated(editor, from, ty);
            }
            let address = at(editor, from, offset);
            editor.load(ty, address, read.at(offset))
        };
        let words: Values = batch.iter().map(&mut fetch).collect();
        for (&(offset, _), word) in batch.iter().zip(words) {
            let address = at(editor, to, offset);
            editor.store(address, word, written.at(offset));
        }
    }
    true
}

/// An integer whose bytes all equal this one.
pub fn repeated(editor: &mut Editor, byte: Value, ty: Ty) -> Value {
    const ONES: u64 = u64::MAX / 0xff;
    let spread = |editor: &mut Editor, byte: u64| {
        if ty.bits() <= u64::BITS {
            return editor.function.constant(ty, byte * ONES);
        }
        let mut words = vec![byte * ONES; ty.bits().div_ceil(u64::BITS) as usize];
        let last = words.len() - 1;
        words[last] >>= ty.bits().wrapping_neg() % u64::BITS;
        editor.function.wide_constant(ty, &words)
    };
    if let Some(known) = editor.function.bits(byte) {
        return spread(editor, known);
    }
    let factors = [editor.resize(byte, ty, Op::ZEXT), spread(editor, 1)];
    editor.op(Op::MUL, ty, &factors)
}
