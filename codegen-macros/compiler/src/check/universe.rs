//! The usual types, on which every operation is checked.

use std::collections::BTreeSet;

use crate::bytecode::{Binary, Expr, Unary};
use lowerdeck_ir::Ty;

use crate::RuleSet;

const WIDTHS: [u32; 22] =
    [39, 40, 41, 48, 56, 57, 63, 64, 65, 72, 96, 127, 128, 129, 192, 256, 257, 512, 1000, 1024, 65535, 65536];
const LANES: [u32; 9] = [1, 2, 3, 4, 5, 8, 16, 17, 32];
const LANE_WIDTHS: [u32; 10] = [1, 2, 3, 4, 8, 16, 24, 32, 64, 128];

/// Every width up to 33, the edges of the larger classes, and both sides of each literal in a guard. Smallest first.
pub fn universe(set: &RuleSet) -> Vec<Ty> {
    let (mut widths, mut lanes) = ((1..=33).chain(WIDTHS).collect::<BTreeSet<_>>(), BTreeSet::from(LANES));
    let mut elements: BTreeSet<_> = LANE_WIDTHS.map(Ty::int).into_iter().chain(Ty::FLOATS).collect();
    for &expr in &set.exprs.list {
        let Expr::Binary(op @ (Binary::Eq | Binary::Lt | Binary::Rem), a, b) = expr else { continue };
        for (subject, literal) in [(a, b), (b, a)] {
            let Some(literal) = set.exprs.constant(literal).and_then(|literal| u32::try_from(literal).ok()) else {
                continue;
            };
            let around = |limit: u32| {
                (literal.saturating_sub(1).max(1)..=literal.saturating_add(1)).filter(move |&n| n <= limit)
            };
            match set.exprs.get(subject) {
                Expr::Unary(Unary::Bits, _) => widths.extend(around(Ty::MAX_BITS)),
                Expr::Unary(Unary::Lanes, _) if op == Binary::Lt => lanes.extend(around(Ty::MAX_LANES)),
                Expr::Unary(Unary::Lanes, _) => lanes.extend(around(Ty::MAX_LANES).filter(|&n| n == literal)),
                Expr::Unary(Unary::Element, inner) if Ty(literal).is_int() => {
                    widths.insert(Ty(literal).bits());
                    elements.extend(matches!(set.exprs.get(inner), Expr::Type(_)).then_some(Ty(literal)));
                }
                Expr::Type(_) if Ty(literal).is_vector() => {
                    lanes.insert(Ty(literal).lanes());
                    elements.insert(Ty(literal).element());
                }
                Expr::Type(_) if Ty(literal).is_int() => drop(widths.insert(Ty(literal).bits())),
                _ => {}
            }
        }
    }
    let vectors = lanes.iter().flat_map(|&lanes| elements.iter().map(move |&element| Ty::vector(lanes, element)));
    let mut types: Vec<_> = widths.into_iter().map(Ty::int).chain(Ty::FLOATS).chain(vectors).collect();
    types.retain(|ty| ty.bits() <= Ty::MAX_BITS);
    types.sort_by_key(|ty| (ty.is_vector(), ty.bits()));
    types
}
