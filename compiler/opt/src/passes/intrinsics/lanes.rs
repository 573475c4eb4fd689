//! The intrinsics that move lanes. They become shuffles; one by a variable distance takes a shuffle for each bit of it.

use lowerdeck_ir::{Editor, Inst, Op, Ty, Value, Values};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Movement {
    Extract,
    Insert,
    /// By a constant, which counts from the end if it is negative.
    Splice,
    SpliceLeft,
    SpliceRight,
    /// The first vector is cut to a length.
    PredicatedSplice,
    PredicatedReverse,
    Interleave(u32),
    Deinterleave(u32),
    Compress,
    /// The operation joins each slice of a long vector to a short one.
    PartialReduce(Op),
}

impl Movement {
    /// `name` has no `llvm.` or `experimental.`.
    pub fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"vector.extract" => Movement::Extract,
            b"vector.insert" => Movement::Insert,
            b"vector.splice" => Movement::Splice,
            b"vector.splice.left" => Movement::SpliceLeft,
            b"vector.splice.right" => Movement::SpliceRight,
            b"vp.splice" => Movement::PredicatedSplice,
            b"vp.reverse" => Movement::PredicatedReverse,
            b"vector.compress" => Movement::Compress,
            b"vector.partial.reduce.add" => Movement::PartialReduce(Op::ADD),
            b"vector.partial.reduce.fadd" => Movement::PartialReduce(Op::FADD),
            [stem @ .., ways @ b'2'..=b'8'] if stem == b"vector.interleave" => {
                Movement::Interleave((ways - b'0').into())
            }
            [stem @ .., ways @ b'2'..=b'8'] if stem == b"vector.deinterleave" => {
                Movement::Deinterleave((ways - b'0').into())
            }
            _ => return None,
        })
    }
}

/// `None` if the types don't fit.
pub fn lower(movement: Movement, editor: &mut Editor, call: Value, args: &[Value]) -> Option<()> {
    let (&first, result) = (args.first()?, editor.ty(call));
    let (ty, lanes) = (editor.ty(first), editor.ty(first).lanes());
    let types: Vec<_> = args.iter().map(|&arg| editor.ty(arg)).collect();
    let is_like = |other: Ty| other.is_vector() && ty.is_vector() && other.element() == ty.element();
    let results = if let Movement::Deinterleave(ways) = movement { ways as usize } else { 1 };
    if editor.function.result_count(call) != results
        || !is_like(result)
        || (0..results).any(|n| editor.ty(call.result(n)) != result)
    {
        return None;
    }
    let constant = |n: usize| {
        let value = types.get(n)?.signed(editor.function.bits(args[n])?);
        (value.unsigned_abs() <= lanes.into()).then_some(value)
    };
    let (mask, whole) = (ty.with_element(Ty::I1), result == ty);
    let value =
        match (movement, args) {
            (Movement::Extract, [_, _]) => {
                let start = u32::try_from(constant(1)?).ok()?;
                shuffle(editor, result, [first, first], |n| start + n)
            }
            (Movement::Insert, &[_, part, _]) if whole && is_like(types[1]) => {
                let (start, length) = (u32::try_from(constant(2)?).ok()?, types[1].lanes());
                let widened = shuffle(editor, ty, [part, part], |n| n % length);
                shuffle(editor, ty, [first, widened], |n| {
                    if n.wrapping_sub(start) < length { lanes + n - start } else { n }
                })
            }
            (Movement::Splice, &[_, second, _]) if whole && types[1] == ty => {
                let start = constant(2)?.rem_euclid(lanes.into()) as u32;
                shuffle(editor, ty, [first, second], |n| start + n)
            }
            (Movement::SpliceLeft, &[_, second, start]) if whole && types == [ty, ty, Ty::I32] => {
                window(editor, [first, second], start)
            }
            (Movement::SpliceRight, &[_, second, kept]) if whole && types == [ty, ty, Ty::I32] => {
                let start = difference(editor, lanes, kept);
                window(editor, [first, second], start)
            }
            (Movement::PredicatedSplice, &[_, second, _, _, length, _])
                if whole && types == [ty, ty, Ty::I32, mask, Ty::I32, Ty::I32] =>
            {
                let offset = constant(2)?;
                let ending_last = window(editor, [first, first], length);
                let start = (i64::from(lanes) + offset) as u32;
                let start = if offset < 0 { number(editor, start) } else { difference(editor, start, length) };
                window(editor, [ending_last, second], start)
            }
            (Movement::PredicatedReverse, &[_, _, length]) if whole && types == [ty, mask, Ty::I32] => {
                let (reversed, start) =
                    (shuffle(editor, ty, [first, first], |n| lanes - 1 - n), difference(editor, lanes, length));
                window(editor, [reversed, reversed], start)
            }
            (Movement::Interleave(ways), _) if types == vec![ty; ways as usize] && result.lanes() == ways * lanes => {
                (1..ways).fold(first, |woven, way| interleave(editor, woven, way, args[way as usize]))
            }
            (Movement::Deinterleave(ways), [_]) if ways * result.lanes() == lanes => {
                for way in 1..ways {
                    let strand = shuffle(editor, result, [first, first], |n| ways * n + way);
                    editor.function.replace(call.result(way as usize), strand);
                }
                shuffle(editor, result, [first, first], |n| ways * n)
            }
            (Movement::Compress, &[_, on, otherwise]) if whole && types == [ty, mask, ty] => {
                compress(editor, first, on, otherwise)
            }
            (Movement::PartialReduce(op), &[_, long])
                if whole && is_like(types[1]) && types[1].lanes().is_multiple_of(lanes) && is_for(op, ty) =>
            {
                (0..types[1].lanes()).step_by(lanes as usize).fold(first, |sum, start| {
                    let slice = shuffle(editor, ty, [long, long], |n| start + n);
                    editor.emit(Inst::new(op, ty).with_flags(editor.function[call].flags), &[sum, slice])
                })
            }
            _ => return None,
        };
    editor.function.replace(call, value);
    Some(())
}

fn is_for(sum: Op, ty: Ty) -> bool {
    if sum == Op::FADD { ty.element().is_float() } else { ty.element().is_int() }
}

/// The lanes of `mask` that come before `length`.
pub fn cut_mask(editor: &mut Editor, mask: Value, length: Value) -> Option<Value> {
    let ty = editor.ty(mask);
    if !ty.is_vector() || ty.element() != Ty::I1 || editor.ty(length) != Ty::I32 {
        return None;
    }
    let places = numbers(editor, ty.with_element(Ty::I32), |n| n);
    let lengths = editor.op(Op::BUILD, editor.ty(places), &Values::from_elem(length, ty.lanes() as usize));
    let is_before = editor.op(Op::ULT, ty, &[places, lengths]);
    Some(editor.op(Op::VSELECT, ty, &[is_before, mask, is_before]))
}

pub fn lane(editor: &mut Editor, vector: Value, n: u32) -> Value {
    let n = number(editor, n);
    editor.op(Op::EXTRACTELEMENT, editor.ty(vector).element(), &[vector, n])
}

pub fn shuffle(editor: &mut Editor, ty: Ty, [a, b]: [Value; 2], pick: impl Fn(u32) -> u32) -> Value {
    let mask = numbers(editor, ty.with_element(Ty::I32), pick);
    editor.op(Op::SHUFFLE, ty, &[a, b, mask])
}

fn number(editor: &mut Editor, n: u32) -> Value {
    editor.function.constant(Ty::I32, n.into())
}

fn numbers(editor: &mut Editor, ty: Ty, each: impl Fn(u32) -> u32) -> Value {
    let lanes: Values = (0..ty.lanes()).map(|n| editor.function.constant(ty.element(), each(n).into())).collect();
    editor.function.make(Inst::new(Op::VECTOR_CONSTANT, ty), &lanes)
}

fn difference(editor: &mut Editor, whole: u32, part: Value) -> Value {
    if let Some(part) = editor.function.bits(part) {
        return number(editor, whole.wrapping_sub(part as u32));
    }
    let whole = number(editor, whole);
    editor.op(Op::SUB, Ty::I32, &[whole, part])
}

/// The powers of two up to `most`.
fn steps(most: u32) -> impl Iterator<Item = u32> {
    (0..u32::BITS - most.leading_zeros()).map(|power| 1 << power)
}

/// `woven` has `ways` strands. This adds one.
fn interleave(editor: &mut Editor, woven: Value, ways: u32, strand: Value) -> Value {
    let (old, lanes) = (editor.ty(woven), editor.ty(strand).lanes());
    let strand = if ways == 1 { strand } else { shuffle(editor, old, [strand, strand], |n| n % lanes) };
    shuffle(editor, Ty::vector(old.lanes() + lanes, old.element()), [woven, strand], |n| {
        let (round, way) = (n / (ways + 1), n % (ways + 1));
        if way < ways { round * ways + way } else { old.lanes() + round }
    })
}

/// One vector's worth of the lanes of two, from `start` on.
fn window(editor: &mut Editor, mut pair: [Value; 2], start: Value) -> Value {
    let (ty, lanes) = (editor.ty(pair[0]), editor.ty(pair[0]).lanes());
    if let Some(start) = editor.function.bits(start) {
        return shuffle(editor, ty, pair, |n| start.min(lanes.into()) as u32 + n);
    }
    for step in steps(lanes) {
        let (bit, zero) = (number(editor, step), number(editor, 0));
        let bit = editor.op(Op::AND, Ty::I32, &[start, bit]);
        let moves = editor.op(Op::NE, Ty::I1, &[bit, zero]);
        pair = pair.map(|half| {
            let moved = shuffle(editor, ty, [half, pair[1]], |n| n + step);
            editor.op(Op::SELECT, ty, &[moves, moved, half])
        });
    }
    pair[0]
}

/// Each lane that is on goes down by the number of those before it that are off. If the lowest bit of that distance
/// is gone first, no two meet.
fn compress(editor: &mut Editor, mut values: Value, mut on: Value, otherwise: Value) -> Value {
    let (ty, mask) = (editor.ty(values), editor.ty(on));
    let (counts, lanes) = (ty.with_element(Ty::I32), ty.lanes());
    let (zeros, ones, none) =
        (numbers(editor, counts, |_| 0), numbers(editor, counts, |_| 1), numbers(editor, mask, |_| 0));
    let mut distances = editor.op(Op::VSELECT, counts, &[on, zeros, ones]);
    for step in steps(lanes - 1) {
        let earlier = shuffle(editor, counts, [zeros, distances], |n| lanes + n - step);
        distances = editor.op(Op::ADD, counts, &[distances, earlier]);
    }
    for step in steps(lanes - 1) {
        let bits = numbers(editor, counts, |_| step);
        let bits = editor.op(Op::AND, counts, &[distances, bits]);
        let has_bit = editor.op(Op::NE, mask, &[bits, zeros]);
        let leaves = editor.op(Op::AND, mask, &[on, has_bit]);
        let arrives = shuffle(editor, mask, [leaves, none], |n| n + step);
        let stays = editor.op(Op::XOR, mask, &[on, leaves]);
        on = editor.op(Op::OR, mask, &[stays, arrives]);
        [values, distances] = [values, distances].map(|vector| {
            let moved = shuffle(editor, editor.ty(vector), [vector, vector], |n| n + step);
            editor.op(Op::VSELECT, editor.ty(vector), &[arrives, moved, vector])
        });
    }
    editor.op(Op::VSELECT, ty, &[on, values, otherwise])
}
