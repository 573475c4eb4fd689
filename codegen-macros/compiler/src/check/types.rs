//! Every type has a `type` rule, and each leads to registers.

use crate::bytecode::Repr;
use lowerdeck_ir::Ty;
use rustc_hash::FxHashSet;

use crate::rule_set::TYPE_RULES;
use crate::{Problem, RuleSet};

/// Lists every type that a register holds. The check below allows no others than the candidates here.
pub fn in_registers(set: &RuleSet) -> Vec<Ty> {
    let scalars = (1..=64).map(Ty::int).chain(Ty::FLOATS);
    let vectors = |element: Ty| (1..=6).map(move |power| Ty::vector(1 << power, element));
    let candidates = scalars.clone().chain(scalars.flat_map(vectors));
    let tables = set.bytecode();
    candidates.filter(|&ty| ty.bits() <= 64 && tables.is_legal(ty)).collect()
}

pub fn check(set: &RuleSet, universe: &[Ty], problems: &mut Vec<Problem>) {
    let tables = set.bytecode();
    let repr = |ty: Ty| tables.repr_by_rule(ty).0;
    let is_legal = |ty: Ty| matches!(repr(ty), Repr::Register { .. });
    let holds_bits = |ty: Ty| ty.is_int() && (is_legal(ty) || repr(ty) == Repr::Halved);
    let mut blamed = FxHashSet::default();
    for &ty in universe.iter().filter(|ty| !ty.is_vector() || !matches!(repr(ty.element()), Repr::Refused(_))) {
        let (how, rule) = tables.repr_by_rule(ty);
        let fault = match how {
            Repr::Refused(None) => format!("no `type` rule says how {ty} is held; give it one, or `reject` it"),
            Repr::Register { .. } if ty.bits() > 64 => {
                format!("{ty} is wider than a register can be, which is 64 bits")
            }
            Repr::Register { .. } if ty.is_vector() && (ty.lanes() == 1 || !ty.lanes().is_power_of_two()) => {
                format!("{ty} can't be in a register: a packed vector has 2, 4, 8 or more lanes, a power of two")
            }
            Repr::Promoted(_) | Repr::Halved if ty.is_vector() => {
                format!("{ty} is a vector, so it is in a register or is `split`")
            }
            Repr::Promoted(holder) if holder.bits() < ty.bits() + u32::from(ty.is_int()) => {
                format!("{ty} is promoted to {holder}, which is not wider")
            }
            Repr::Promoted(holder) if !holds_bits(holder) => {
                format!(
                    "{ty} is promoted to {holder}, which is not a legal integer: it is neither in a register nor halved"
                )
            }
            Repr::Promoted(holder) if ty.is_float() && holder.bits() != ty.bits() => {
                format!("{ty} is a float, so it can only be held in the integer of its own width")
            }
            Repr::Halved if !ty.is_int() || !ty.bits().is_power_of_two() || !holds_bits(Ty::int(ty.bits() / 2)) => {
                format!("{ty} can't be halved: its width must be a power of two, and its halves in registers or halved")
            }
            Repr::Parts(part)
                if !ty.is_vector() || part.element() != ty.element() || ty.lanes() % part.lanes() != 0 =>
            {
                format!("{ty} can't be split into parts of {part}")
            }
            Repr::Parts(part) if part.is_vector() && !is_legal(part) => {
                format!("{ty} is split into {part}, which is not in a register")
            }
            _ => continue,
        };
        if blamed.insert(rule) {
            let rule = rule.unwrap_or(set.operations[TYPE_RULES.index()].rules[0]);
            problems.push(*set.infos[rule as usize].at.problem(fault));
        }
    }
}
