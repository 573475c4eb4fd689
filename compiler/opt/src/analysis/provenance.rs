//! Carries a fact about where pointers point through offsets, phis and selects.

use lowerdeck_ir::{Cfg, Function, Op, Value};

/// No path has reached the pointer yet, or it is undefined.
pub const ANY: u32 = u32::MAX;
/// Nothing is known, or two paths disagree.
pub const MIXED: u32 = u32::MAX - 1;

/// Facts flow around one more level of loops each round. Past this many, the loops are given up.
const ROUNDS: usize = 12;

/// The pointers that a pointer may be made from, if it is made from any.
#[inline]
pub fn sources(function: &Function, value: Value) -> Option<&[Value]> {
    match function[value].op {
        Op::PTRADD => Some(&function.args(value)[..1]),
        Op::SELECT => Some(&function.args(value)[1..]),
        Op::PHI | Op::FREEZE => Some(function.args(value)),
        _ => None,
    }
}

/// The fact for each value. `seed` gives it for a pointer that has no `sources`, given the facts so far.
pub fn solve(function: &Function, cfg: &Cfg, seed: impl Fn(Value, &[u32]) -> u32) -> Vec<u32> {
    let mut facts = vec![MIXED; function.value_count()];
    for (value, inst) in function.values().filter(|(_, inst)| inst.ty.is_pointer()) {
        match inst.op {
            Op::UNDEF | Op::PHI => facts[value.index()] = ANY,
            Op::PARAM | Op::GLOBAL | Op::CONSTANT => facts[value.index()] = seed(value, &facts),
            op if !op.is_unplaced() => facts[value.index()] = ANY,
            _ => {}
        }
    }
    let mut pointers = Vec::with_capacity(function.value_count() / 4);
    for &block in &cfg.order {
        for &value in &function[block] {
            if function[value].ty.is_pointer() {
                pointers.push(value);
            }
        }
    }
    let has_phis = pointers.iter().any(|&value| function[value].op == Op::PHI);
    for round in 0..=ROUNDS {
        let mut changed = false;
        for &value in &pointers {
            let meet = |fact: u32, source: &Value| match facts[source.index()] {
                ANY => fact,
                other if fact == ANY || fact == other => other,
                _ => MIXED,
            };
            let fact = match sources(function, value) {
                _ if round == ROUNDS && function[value].op == Op::PHI => MIXED,
                // What is reached from a constant address may lie anywhere.
                Some(&[base]) if function[base].op == Op::CONSTANT => MIXED,
                Some(sources) => sources.iter().fold(ANY, meet),
                None => seed(value, &facts),
            };
            changed |= std::mem::replace(&mut facts[value.index()], fact) != fact;
        }
        if !changed || !has_phis {
            break;
        }
    }
    facts
}
