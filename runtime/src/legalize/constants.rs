//! Constants of every type, and operations whose operands are constant.

use lowerdeck_ir::{Function, Inst, Op, Ty, Value};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert};

use super::{Legalizer, Values};
use crate::tables::{Key, Repr};

/// The bits of the nearest number of another format.
fn converted<F: Float>(value: f64) -> u128
where
    Double: FloatConvert<F>,
{
    Double::from_bits(value.to_bits().into()).convert(&mut false).value.to_bits()
}

impl Legalizer<'_> {
    /// The bits of a constant of at most 64 bits.
    #[inline]
    pub fn bits(&self, value: Value) -> Option<u64> {
        self.out.function.bits(value)
    }

    /// A constant as the rules see it: signed, unless it is an `i1`. Anything else is 0.
    #[inline]
    pub fn literal(&self, value: Value) -> i64 {
        match (self.bits(value), self.ty(value)) {
            (Some(bits), Ty::I1) => bits as i64,
            (Some(bits), ty) => ty.signed(bits),
            (None, _) => 0,
        }
    }

    /// Whether the value is a constant or a symbol.
    pub fn is_literal(&self, value: Value) -> bool {
        matches!(self.out.function[self.out.function.producer(value)].op, Op::CONSTANT | Op::UNDEF | Op::SYMBOL)
    }

    #[inline]
    pub(super) fn is_constant(&self, value: Value) -> bool {
        self.out.function[value].op == Op::CONSTANT
    }

    /// Whether the value is a constant or undefined.
    pub fn is_known(&self, value: Value) -> bool {
        self.out.function[value].op.is_constant()
    }

    /// Whether a fold's `imm` matches the value.
    #[inline]
    pub fn is_immediate(&self, value: Value) -> bool {
        self.is_constant(value) && !self.ty(value).is_vector()
    }

    /// An integer, sign-extended to the type, or the bits of a float. A vector has it in every lane.
    pub fn constant(&mut self, ty: Ty, value: i64) -> Value {
        let scalar = self.out.function.constant(ty.element(), value as u64);
        if ty.is_vector() { self.splat(ty, scalar) } else { scalar }
    }

    #[inline]
    pub fn undef(&mut self, ty: Ty) -> Value {
        self.out.function.undef(ty)
    }

    /// A scalar from its words, lowest first. Missing words are zero.
    pub(super) fn constant_from_words(&mut self, ty: Ty, words: &[u64]) -> Value {
        let low = words.first().copied().unwrap_or(0);
        let fill = ((low as i64) >> 63) as u64;
        let is_filled = |n: u32| {
            let used = u64::MAX >> (64 * (n + 1)).saturating_sub(ty.bits());
            (words.get(n as usize).copied().unwrap_or(0) ^ fill) & used == 0
        };
        if (1..ty.bits().div_ceil(64)).all(is_filled) {
            return self.constant(ty, low as i64);
        }
        if let Repr::Promoted(holder) = self.tables.repr(ty) {
            let held = self.constant_from_words(holder, words);
            return self.out.parts(ty, &[held]);
        }
        let half = Ty::int(ty.bits() / 2);
        let (low, high) = words.split_at(words.len().min(half.bits() as usize / 64));
        let halves = [self.constant_from_words(half, low), self.constant_from_words(half, high)];
        self.out.parts(ty, &halves)
    }

    /// A float literal of the rules, rounded to the type.
    pub fn float(&mut self, ty: Ty, value: f64) -> Value {
        let pattern = match ty.element() {
            Ty::F16 => converted::<Half>(value),
            Ty::BF16 => converted::<BFloat>(value),
            Ty::F32 => converted::<Single>(value),
            Ty::F64 => value.to_bits().into(),
            _ => converted::<Quad>(value),
        };
        let scalar = self.constant_from_words(ty.element(), &[pattern as u64, (pattern >> 64) as u64]);
        if ty.is_vector() { self.splat(ty, scalar) } else { scalar }
    }

    /// A value of `source` that stands in no block. This emits no instruction.
    pub(super) fn import(&mut self, source: &Function, value: Value) -> Value {
        let inst @ Inst { op, ty, .. } = source[value];
        if !self.accepts(ty) {
            return self.undef(ty);
        }
        match op {
            Op::CONSTANT => self.out.function.constant(ty, inst.bits()),
            Op::WIDE_CONSTANT => self.constant_from_words(ty, source.wide(value)),
            Op::VECTOR_CONSTANT => {
                let lanes: Values = source.args(value).iter().map(|&lane| self.import(source, lane)).collect();
                self.build(ty, &lanes)
            }
            Op::GLOBAL => self.host.global(self, inst.global(), ty),
            _ => self.undef(ty),
        }
    }

    /// The result, if constant operands settle it. Unlike folds, this is never turned off.
    #[inline]
    pub(super) fn fold_constants(&mut self, key: &Key, args: &[Value]) -> Option<Value> {
        let first = &self.out.function[*args.first()?];
        match first.op {
            Op::CONSTANT | Op::UNDEF => self.fold_with_first(first.bits(), key, args),
            Op::SYMBOL if key.op == Op::ADD && self.out.takes_offset(args[0]) => {
                let offset = first.offset().checked_add(first.ty.signed(self.bits(args[1])?))?;
                let moved = first.with_offset(offset.try_into().ok()?);
                Some(self.out.function.make(moved, &[]))
            }
            _ => None,
        }
    }

    #[inline(never)]
    fn fold_with_first(&mut self, a: u64, key: &Key, args: &[Value]) -> Option<Value> {
        let [from, to, ..] = key.types;
        if key.op == Op::SELECT {
            return Some(args[if a != 0 { 1 } else { 2 }]);
        }
        if from.bits() > 64 {
            let is_small_trunc = key.op == Op::TRUNC && !from.is_vector();
            return is_small_trunc.then(|| self.constant(to, a as i64));
        }
        match *args {
            [_] if key.op == Op::BITCAST && self.is_legal(to) => Some(self.out.function.constant(to, a)),
            _ if from.is_vector() || to.is_vector() => None,
            [_] if key.op == Op::SIGN_EXTEND_INREG => Some(self.constant(to, from.signed(a))),
            [_] if key.op == Op::ZEXT => Some(self.constant_from_words(to, &[a])),
            [_] => key.op.evaluate_cast(from, a).map(|bits| self.constant(to, bits as i64)),
            [_, b] if from.is_int() => {
                let bits = key.op.evaluate(from, a, self.bits(b)?)?;
                Some(self.out.function.constant(if key.op.is_integer_compare() { Ty::I1 } else { from }, bits))
            }
            _ => None,
        }
    }
}
