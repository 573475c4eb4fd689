//! Operand values: the edges of each type, and random values shaped to hit carries and ties.

use fastrand::Rng;

use crate::reference::float::Format;
use crate::types::{Bits, Type, ones, power};

pub fn uniform(rng: &mut Rng, width: u32) -> Bits {
    Bits::new((0..width.div_ceil(32)).map(|_| rng.u32(..)).collect()) & ones(width)
}

pub fn pick<'a, T>(rng: &mut Rng, items: &'a [T]) -> &'a T {
    &items[rng.usize(..items.len())]
}

pub fn edges(ty: &Type) -> Vec<Bits> {
    let width = ty.bits();
    let top = power(width - 1);
    let mut values = match *ty {
        Type::Float(format) => {
            let (infinity, normal) = (format.infinity(), power(format.fraction()));
            let mut positive = vec![Bits::ZERO, 1_u32.into(), &normal - 1_u32, normal, &infinity - 1_u32];
            positive.extend([0.5, 1.0, 2.5].map(|number| format.of_f64(number)));
            positive.push(infinity.clone());
            positive
                .iter()
                .flat_map(|value| [value.clone(), value | &top])
                .chain([format.nan(), infinity + 1_u32])
                .collect()
        }
        _ => {
            let large =
                [ones(width), ones(width) - 1_u32, &top - 1_u32, &top + 1_u32, top, power(width / 2), ones(width / 2)];
            let small = [0, 1, 2, 3, width - 1, width].map(Bits::from);
            small.into_iter().chain(large).map(|value| value & ones(width)).collect::<Vec<_>>()
        }
    };
    values.sort();
    values.dedup();
    values
}

fn pattern(rng: &mut Rng, width: u32) -> Bits {
    let value = match rng.u8(..8) {
        0 | 1 => uniform(rng, width),
        2 | 3 => uniform(rng, width) >> rng.u32(..width),
        4 => rng.u32(..=width).into(),
        5 => (0..rng.u8(1..4)).fold(Bits::ZERO, |sparse, _| sparse | power(rng.u32(..width))),
        6 => ones(rng.u32(..=width)) ^ ones(rng.u32(..=width)),
        // Half a unit of some float format above a power of two, or just more.
        _ => {
            ((power(width) | power(width) >> *pick(rng, &[8, 11, 24, 53, 113])) >> rng.u32(1..=width))
                | Bits::from(rng.bool())
        }
    };
    (if rng.u8(..4) == 0 { value ^ ones(width) } else { value }) & ones(width)
}

/// A float whose magnitude is within `spread` powers of two of 1.
pub fn moderate(rng: &mut Rng, format: Format, spread: i64) -> Bits {
    let exponent = (format.bias() + rng.i64(-spread..=spread)).clamp(0, 2 * format.bias()) as u64;
    let fraction = if rng.bool() { uniform(rng, format.fraction()) } else { pattern(rng, format.fraction()) };
    Bits::from(rng.bool()) << (format.bits() - 1) | Bits::from(exponent) << format.fraction() | fraction
}

pub fn scalar(rng: &mut Rng, ty: &Type) -> Bits {
    match (ty, rng.u8(..16)) {
        (_, 0) => pick(rng, &edges(ty)).clone(),
        (&Type::Float(format), 4..) => {
            let spread = *pick(rng, &[2, 2, 8, 30, 66, 150, 1100]);
            moderate(rng, format, spread)
        }
        _ => pattern(rng, ty.bits()),
    }
}

/// The scalars of a value of each type. Now and then one is close to the one before it, or to its negation.
pub fn scalars(rng: &mut Rng, types: &[Type]) -> Vec<Bits> {
    let leaves: Vec<_> = types.iter().flat_map(Type::leaves).map(|(_, leaf)| leaf).collect();
    let mut values: Vec<Bits> = Vec::new();
    let mut previous = None;
    for ty in leaves.iter().flat_map(|leaf| std::iter::repeat_n(leaf.element(), leaf.lanes() as usize)) {
        values.push(match values.last() {
            Some(last) if previous == Some(ty) && rng.u8(..8) == 0 => {
                last ^ uniform(rng, ty.bits().min(2)) ^ Bits::from(rng.bool()) << (ty.bits() - 1)
            }
            _ => scalar(rng, ty),
        });
        previous = Some(ty);
    }
    values
}

/// Every way to take one value from each list.
pub fn product(lists: &[Vec<Bits>]) -> Vec<Vec<Bits>> {
    let tuple = |mut index: usize| {
        let mut digit = |list: &Vec<Bits>| {
            let value = list[index % list.len()].clone();
            index /= list.len();
            value
        };
        lists.iter().map(&mut digit).collect()
    };
    (0..lists.iter().map(Vec::len).product()).map(tuple).collect()
}

pub fn every_value(width: u32) -> Vec<Bits> {
    (0..1_u32 << width).map(Bits::from).collect()
}
