//! `cvt`. An integer result comes extended to 64 bits, as its register may be wider than its type.

use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float, Round};

use super::float::Mode;
use super::small::Small;
use crate::types::{Format, Type};

fn whole(value: f64, round: Round) -> f64 {
    match round {
        Round::TowardZero => value.trunc(),
        Round::TowardNegative => value.floor(),
        Round::TowardPositive => value.ceil(),
        _ => value.round_ties_even(),
    }
}

pub fn widen_pair(small: Small, to: Type, pair: u64) -> u64 {
    let format = to.format().unwrap_or(Format::Half);
    let lane = |bits| Format::Double.convert(small.decode(bits).to_bits(), format, Round::NearestTiesToEven);
    lane(pair >> small.stride()) << 16 | lane(pair)
}

pub fn narrow_pair(small: Small, from: Type, [first, second]: [u64; 2]) -> u64 {
    let (high, low) = if from.packed { (first >> 16, first & 0xffff) } else { (first, second) };
    let lane = |bits| small.encode(from.format().unwrap_or(Format::Single).to_f64(bits));
    lane(high) << small.stride() | lane(low)
}

pub fn convert(from: Type, to: Type, mode: Mode, value: u64) -> u64 {
    let round = mode.rounding();
    // `.ftz` concerns only the sides that are `.f32`.
    let flushes = |format| mode.flush && format == Format::Single;
    let value = from.format().map_or(value, |format| format.flush_if(flushes(format), value));
    let Some(format) = to.format() else {
        return match from.format() {
            None if mode.saturate => to.saturate(from.number(value)),
            None => to.number(from.number(value) as u64) as u64,
            Some(format) if !format.is_nan(value) => to.saturate(whole(format.to_f64(value), round) as i128),
            Some(_) if from.bits == 64 || to.bits == 64 => to.number(1 << (to.bits - 1)) as u64,
            Some(_) => 0,
        };
    };
    let converted = match from.format() {
        None => format.narrow(Quad::from_i128(from.number(value)).value, round),
        Some(source) if mode.integral => {
            Format::Double.convert(whole(source.to_f64(value), round).to_bits(), format, round)
        }
        Some(source) => source.convert(value, format, round),
    };
    Mode { flush: flushes(format), ..mode }.finish(format, converted)
}
