//! The types whose representation is looked up, not worked out from the `type` rules.

use lowerdeck_ir::Ty;

const OTHERS: usize = 8;
const WIDTHS: usize = 256;
const POWERS: usize = 20;
const LANES: usize = 32;
/// The floats by their numbers, then the integers of up to 128 bits whose width is a power of two.
const ELEMENTS: usize = 16;

pub const COMMON_TYPES: usize = OTHERS + WIDTHS + POWERS + LANES * ELEMENTS;

/// The type's index among the [`common_types`], or a number past their end.
#[inline]
pub fn index(ty: Ty) -> usize {
    match ty.0.wrapping_sub(Ty::I1.0) as usize {
        narrower @ ..WIDTHS => OTHERS + narrower,
        _ if (ty.0 as usize) < OTHERS => ty.0 as usize,
        _ => rarer_index(ty),
    }
}

fn rarer_index(ty: Ty) -> usize {
    let (element, bits) = (ty.element(), ty.element().bits() as usize);
    let power = bits.trailing_zeros() as usize;
    match ty {
        _ if ty.is_int() && bits.is_power_of_two() && power < POWERS => OTHERS + WIDTHS + power,
        _ if ty.is_vector() && (element.is_float() || (bits.is_power_of_two() && bits <= 128)) => {
            let column = if element.is_float() { element.0 as usize } else { OTHERS + power };
            OTHERS + WIDTHS + POWERS + (ty.lanes() as usize - 1) * ELEMENTS + column
        }
        _ => usize::MAX,
    }
}

pub fn common_types() -> impl Iterator<Item = Ty> {
    let others = || (0..OTHERS as u32).map(Ty);
    let powers = |count: usize| (0..count).map(|power| Ty::int(1 << power));
    let vectors = move |lanes| others().chain(powers(ELEMENTS - OTHERS)).map(move |element| Ty::vector(lanes, element));
    others().chain((1..=WIDTHS as u32).map(Ty::int)).chain(powers(POWERS)).chain((1..=LANES as u32).flat_map(vectors))
}
