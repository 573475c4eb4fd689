//! Every type has a `type` rule, and each leads to registers.

use crate::bytecode::{Bytecode, MAX_REGISTER_BITS, Repr, common_types};
use lowerdeck_ir::Ty;
use rustc_hash::FxHashSet;

use super::layouts::Layouts;
use super::targets::Targets;
use crate::rule_set::{RARE_TYPES, TYPE_RULES};
use crate::{Problem, RuleSet};

/// Fills the tables that say how types are held.
pub fn tabulate(set: &mut RuleSet) {
    let layouts = set.bytecode().each_layout();
    let reprs = layouts.iter().flat_map(|tables| common_types().map(|ty| tables.repr_by_rule(ty).0)).collect();

    // The check allows no other types in a register than these.
    let scalars = (1..=MAX_REGISTER_BITS).map(Ty::int).chain(Ty::FLOATS).filter(|ty| ty.bits() <= MAX_REGISTER_BITS);
    let vectors = |element: Ty| (1..=MAX_REGISTER_BITS / element.bits()).map(move |lanes| Ty::vector(lanes, element));
    let mut held = Vec::new();
    for ty in scalars.clone().chain(scalars.flat_map(vectors)) {
        for tables in &layouts {
            if let Repr::Register { class, .. } = tables.repr_by_rule(ty).0 {
                held.push((ty, usize::from(class)));
            }
        }
    }
    set.reprs = reprs;
    set.rare_reprs.resize_with(RARE_TYPES, Default::default);
    set.register_types = held.iter().map(|&(ty, _)| ty).collect();
    set.register_types.dedup();

    // A class that states no width has that of its widest scalar, or else of its widest vector.
    for (n, class) in set.classes.iter_mut().enumerate().filter(|(_, class)| class.bits == 0) {
        let own = held.iter().filter(|&&(_, class)| class == n).map(|&(ty, _)| ty);
        class.bits = own.max_by_key(|ty| (!ty.is_vector(), ty.bits())).map_or(MAX_REGISTER_BITS, Ty::bits);
    }
}

pub fn check(set: &RuleSet, universe: &[Ty], layouts: &Layouts, targets: &Targets, problems: &mut Vec<Problem>) {
    let mut blamed = FxHashSet::default();
    for (tables, &mask) in set.bytecode().each_layout().iter().zip(&layouts.masks) {
        for &ty in universe.iter().chain(&set.register_types) {
            let rule = tables.repr_by_rule(ty).1;
            if let Some(fault) = fault(set, tables, ty).filter(|_| blamed.insert(rule)) {
                let rule = rule.unwrap_or(set.operations[TYPE_RULES.index()].rules[0]);
                let mut problem = set.infos[rule as usize].at.problem(fault);
                if set.bytecode().each_layout().iter().any(|other| self::fault(set, other, ty).is_none()) {
                    problem = problem.note(None, format!("this is so{}", targets.describe(set, mask)));
                }
                problems.push(*problem);
            }
        }
    }
}

fn fault(set: &RuleSet, tables: &Bytecode, ty: Ty) -> Option<String> {
    let repr = |ty: Ty| tables.repr(ty);
    let is_legal = |ty: Ty| tables.is_legal(ty);
    let holds_bits = |ty: Ty| ty.is_int() && (is_legal(ty) || repr(ty) == Repr::Halved);
    Some(match repr(ty) {
        _ if ty.is_vector() && matches!(repr(ty.element()), Repr::Refused(_)) => return None,
        Repr::Refused(None) => format!("no `type` rule says how {ty} is held; give it one, or `reject` it"),
        Repr::Register { class, .. } if ty.bits() > tables.register_bits(ty) => {
            let (name, bits) = (&set.class_names[usize::from(class)], tables.register_bits(ty));
            format!("{ty} has {} bits, and a register of the class `{name}` only {bits}", ty.bits())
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
            if !ty.is_vector() || part.element() != ty.element() || !ty.lanes().is_multiple_of(part.lanes()) =>
        {
            format!("{ty} can't be split into parts of {part}")
        }
        Repr::Parts(part) if part.is_vector() && part.lanes() == 1 => {
            format!("{ty} can't be split into parts of {part}; split it into its elements")
        }
        Repr::Parts(part) if part.is_vector() && !is_legal(part) => {
            format!("{ty} is split into {part}, which is not in a register")
        }
        _ => return None,
    })
}
