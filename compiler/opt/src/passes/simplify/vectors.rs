//! Follows a lane to the scalar that it holds.

use lowerdeck_ir::{Function, Op, Ty, Value};

use super::Walk;

/// A lane is followed through so many instructions.
const LONGEST_CHAIN: usize = 64;

impl Walk<'_, '_> {
    pub fn simplify_lanes(&mut self, value: Value) -> Option<Value> {
        if self.function[value].op == Op::BUILD {
            return whole_of_lanes(self.function, value);
        }
        let ty = self.function[value].ty;
        let source = self.function.arg(value, 0);
        let mut vector = source;
        let mut lane = self.function.bits(self.function.arg(value, 1))?;
        for _ in 0..LONGEST_CHAIN {
            let function = &*self.function;
            if lane >= function[vector].ty.lanes().into() {
                return Some(self.function.undef(ty));
            }
            match (function[vector].op, function.args(vector)) {
                (Op::UNDEF, _) => return Some(self.function.undef(ty)),
                (Op::BUILD | Op::VECTOR_CONSTANT, lanes) => return Some(lanes[lane as usize]),
                (Op::INSERTELEMENT, &[rest, element, index]) if let Some(index) = function.bits(index) => {
                    if index == lane {
                        return Some(element);
                    }
                    vector = rest;
                }
                (Op::SHUFFLE, &[a, b, mask]) => {
                    let picked = function.args(mask).get(lane as usize).and_then(|&pick| function.bits(pick));
                    let Some(picked) = picked else { return Some(self.function.undef(ty)) };
                    let lanes = u64::from(function[a].ty.lanes());
                    (vector, lane) = if picked < lanes { (a, picked) } else { (b, picked - lanes) };
                }
                (Op::BITCAST, &[scalar]) if function[vector].ty.lanes() == 1 && !function[scalar].ty.is_vector() => {
                    return Some(if function[scalar].ty == ty { scalar } else { self.op(Op::BITCAST, ty, &[scalar]) });
                }
                _ => break,
            }
        }
        let index = self.function.constant(Ty::I32, lane);
        (vector != source).then(|| self.op(Op::EXTRACTELEMENT, ty, &[vector, index]))
    }
}

/// The vector that a `BUILD` puts together again, lane by lane.
fn whole_of_lanes(function: &Function, build: Value) -> Option<Value> {
    let lanes = function.args(build);
    let whole = *function.args(lanes[0]).first()?;
    let is_its_lane = |(&lane, n): (&Value, u64)| {
        function[lane].op == Op::EXTRACTELEMENT
            && function.arg(lane, 0) == whole
            && function.bits(function.arg(lane, 1)) == Some(n)
    };
    (function[whole].ty == function[build].ty && lanes.iter().zip(0..).all(is_its_lane)).then_some(whole)
}
