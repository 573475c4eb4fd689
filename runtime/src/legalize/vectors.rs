//! Vectors, lane by lane. One that a register holds has its lanes side by side, the first lowest.

use lowerdeck_ir::{Inst, Op, Ty, Value};
use smallvec::SmallVec;

use super::{Legalizer, Values};
use crate::tables::Key;

impl Legalizer<'_> {
    /// The lanes of each part, or `None` for a vector that one register holds.
    fn part_lanes(&self, ty: Ty) -> Option<u32> {
        self.shape(ty).map(|(part, _)| part.lanes())
    }

    pub fn lane(&mut self, vector: Value, lane: u32) -> Value {
        let inst @ Inst { op, ty, .. } = self.out.function[vector];
        let element = ty.element();
        match self.part_lanes(ty) {
            Some(1) => self.part(vector, lane),
            Some(lanes) => {
                let part = self.part(vector, lane / lanes);
                self.lane(part, lane % lanes)
            }
            None if op == Op::UNDEF => self.undef(element),
            None if op == Op::CONSTANT => self.out.function.constant(element, inst.bits() >> (lane * element.bits())),
            None => match self.built_from.get(&vector) {
                Some(&lanes) => self.out.function.arg(lanes, lane as usize),
                None => self.unpack(vector, lane),
            },
        }
    }

    fn unpack(&mut self, vector: Value, lane: u32) -> Value {
        let (ty, element) = (self.ty(vector), self.ty(vector).element());
        let mark = self.out.function.value_count();
        // Lanes that come from one copy of the word can be seen by folds to belong together.
        let (function, int) = (&self.out.function, Ty::int(ty.bits()));
        let is_word = |&value: &Value| {
            function[value].op == Op::BITCAST && function[value].ty == int && function.args(value) == [vector]
        };
        let recent = function[self.block].iter().rev().take(16).copied().find(is_word);
        let word = recent.unwrap_or_else(|| self.bitcast(vector, int));
        let offset = self.constant(int, i64::from(lane * element.bits()));
        let field =
            if ty.lanes() == 1 { word } else { self.emit_as(Op::FIELD, &[word, offset], Ty::int(element.bits())) };
        let scalar = self.bitcast(field, element);
        if self.is_made_since(scalar, mark) {
            self.taken_from.insert(scalar, (vector, lane));
        }
        scalar
    }

    /// A fold may answer with an older value, which can also be used where the newer ones are out of reach.
    fn is_made_since(&self, value: Value, mark: usize) -> bool {
        value.index() >= mark && !self.out.function[value].op.is_constant()
    }

    pub fn build(&mut self, ty: Ty, lanes: &[Value]) -> Value {
        match self.shape(ty) {
            Some((part, _)) if !part.is_vector() => self.out.parts(ty, lanes),
            Some((part, _)) => {
                let parts: Values = lanes.chunks(part.lanes() as usize).map(|lanes| self.pack(part, lanes)).collect();
                self.out.parts(ty, &parts)
            }
            None => self.pack(ty, lanes),
        }
    }

    fn pack(&mut self, ty: Ty, lanes: &[Value]) -> Value {
        let function = &self.out.function;
        if lanes.iter().all(|&lane| function[lane].op.is_constant()) {
            let bits = lanes.iter().rev().fold(0, |bits, &lane| bits << ty.element().bits() | function[lane].bits());
            return self.out.function.constant(ty, bits);
        }
        if let Some(&(whole, 0)) = self.taken_from.get(&lanes[0])
            && self.ty(whole) == ty
            && (0..).zip(lanes).all(|(n, lane)| self.taken_from.get(lane) == Some(&(whole, n)))
        {
            return whole;
        }
        let mark = self.out.function.value_count();
        let word = self.concatenate(lanes);
        let vector = self.bitcast(word, ty);
        if self.is_made_since(vector, mark) {
            let lanes = self.out.parts(Ty::VOID, lanes);
            self.built_from.insert(vector, lanes);
        }
        vector
    }

    fn concatenate(&mut self, lanes: &[Value]) -> Value {
        if let [lane] = *lanes {
            return self.bitcast(lane, Ty::int(self.ty(lane).bits()));
        }
        let (low, high) = lanes.split_at(lanes.len().next_power_of_two() / 2);
        let halves = [self.concatenate(low), self.concatenate(high)];
        self.emit_as(Op::CONCAT, &halves, Ty::VOID)
    }

    pub fn bitcast(&mut self, value: Value, ty: Ty) -> Value {
        if self.ty(value) == ty { value } else { self.emit_as(Op::BITCAST, &[value], ty) }
    }

    pub(super) fn splat(&mut self, ty: Ty, scalar: Value) -> Value {
        self.build(ty, &Values::from_elem(scalar, ty.lanes() as usize))
    }

    /// A vector of lanes of others. Whole parts are moved as they are.
    fn gather(&mut self, ty: Ty, pick: impl Fn(u32) -> Option<(Value, u32)>) -> Value {
        let (part, count) = self.shape(ty).unwrap_or((ty, 1));
        let mut parts = Values::new();
        for start in (0..count).map(|n| n * part.lanes()) {
            let whole = pick(start).filter(|&(from, first)| {
                let held_alike = self.shape(self.ty(from)).map_or(self.ty(from), |shape| shape.0) == part;
                let in_order = (1..part.lanes()).all(|n| pick(start + n).is_none_or(|lane| lane == (from, first + n)));
                held_alike && first % part.lanes() == 0 && in_order
            });
            parts.push(match whole {
                Some((from, _)) if self.ty(from) == part => from,
                Some((from, first)) => self.part(from, first / part.lanes()),
                None => {
                    let mut lane = |n| match pick(start + n) {
                        Some((from, lane)) => self.lane(from, lane),
                        None => self.undef(ty.element()),
                    };
                    let lanes: Values = (0..part.lanes()).map(&mut lane).collect();
                    if part.is_vector() { self.pack(part, &lanes) } else { lanes[0] }
                }
            });
        }
        if part == ty { parts[0] } else { self.out.parts(ty, &parts) }
    }

    /// The low half has the largest power of two of lanes that leaves some for the high half.
    pub(super) fn half_of_vector(&mut self, vector: Value, high: bool) -> Value {
        let ty = self.ty(vector);
        let low_lanes = ty.lanes().next_power_of_two() / 2;
        let (first, lanes) = if high { (low_lanes, ty.lanes() - low_lanes) } else { (0, low_lanes) };
        self.gather(Ty::vector(lanes, ty.element()), |n| Some((vector, first + n)))
    }

    pub(super) fn join(&mut self, low: Value, high: Value) -> Value {
        let low_lanes = self.ty(low).lanes();
        let ty = Ty::vector(low_lanes + self.ty(high).lanes(), self.ty(low).element());
        self.gather(ty, |n| Some(if n < low_lanes { (low, n) } else { (high, n - low_lanes) }))
    }

    pub(super) fn shuffle(&mut self, ty: Ty, a: Value, b: Value, mask: &[Option<u64>]) -> Value {
        let lanes = u64::from(self.ty(a).lanes());
        self.gather(ty, |n| {
            let lane = mask[n as usize].filter(|&lane| lane < 2 * lanes)?;
            Some((if lane < lanes { a } else { b }, (lane % lanes) as u32))
        })
    }

    pub(super) fn with_lane(&mut self, vector: Value, element: Value, lane: u32) -> Value {
        let ty = self.ty(vector);
        let Some((part, count)) = self.shape(ty) else {
            let lanes: Values =
                (0..ty.lanes()).map(|n| if n == lane { element } else { self.lane(vector, n) }).collect();
            return self.pack(ty, &lanes);
        };
        let mut parts: Values = (0..count).map(|n| self.part(vector, n)).collect();
        let changed = &mut parts[(lane / part.lanes()) as usize];
        *changed = if part.is_vector() { self.with_lane(*changed, element, lane % part.lanes()) } else { element };
        self.out.parts(ty, &parts)
    }

    /// Applies the operation to each part if all its vectors have like parts, or else to each lane.
    pub fn split(&mut self, key: &Key, args: &[Value]) -> Value {
        let (narrower, step) = self.tables.split_key(key);
        let lanes = key.types.iter().map(|ty| ty.lanes()).max().unwrap_or(1);
        let types = self.result_types(key);
        let mut pieces: SmallVec<[Values; 2]> = types.iter().map(|_| Values::new()).collect();
        for n in 0..lanes / step {
            let mut piece_of = |&arg: &Value| match self.ty(arg).is_vector() {
                false => arg,
                true if step == 1 => self.lane(arg, n),
                true => self.part(arg, n),
            };
            let piece_args: Values = args.iter().map(&mut piece_of).collect();
            let bundle = self.emit(&narrower, &piece_args);
            pieces.iter_mut().zip(self.results(bundle)).for_each(|(pieces, result)| pieces.push(result));
        }
        let mut whole = |(&ty, pieces): (&Ty, &Values)| match step {
            1 => self.build(ty, pieces),
            _ => self.out.parts(ty, pieces),
        };
        let results: Values = types.iter().zip(&pieces).map(&mut whole).collect();
        self.bundle(&results)
    }
}
