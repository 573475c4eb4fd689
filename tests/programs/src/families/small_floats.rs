//! Conversions to and from the small float formats. The reference lists a format's numbers, and searches among them.

use fastrand::Rng;

use crate::case::Case;
use crate::kernel::{Row, Value};
use crate::operation::{Operation, Syntax};
use crate::reference::float::{DIRECTIONS, Direction, FORMATS, Format, Magnitude, Number};
use crate::sample;
use crate::types::Type::{Float, Int};
use crate::types::{Bits, small};

/// LLVM's name, which says how many bits there are and what is special, and the bias.
const SMALL_FORMATS: [(&str, i32); 12] = [
    ("Float8E5M2", 15),
    ("Float8E4M3FN", 7),
    ("Float8E4M3", 7),
    ("Float8E3M4", 3),
    ("Float8E5M2FNUZ", 16),
    ("Float8E4M3FNUZ", 8),
    ("Float8E4M3B11FNUZ", 11),
    ("Float8E5M3FNU", 15),
    ("Float8E8M0FNU", 127),
    ("Float6E3M2FN", 3),
    ("Float6E2M3FN", 1),
    ("Float4E2M1FN", 1),
];
const CONVERSION: Syntax = Syntax::Intrinsic(&[1, 0]);

#[derive(Clone)]
struct Small {
    name: &'static str,
    bits: u32,
    /// What each pattern of bits stands for.
    values: Vec<f64>,
    /// The finite numbers that are not negative, and the one that would come next.
    ladder: Vec<f64>,
}

impl Small {
    fn new((name, bias): (&'static str, i32)) -> Self {
        let digit = |at: usize| u32::from(name.as_bytes()[at] - b'0');
        let (bits, exponent, mantissa) = (digit("Float".len()), digit("Float8E".len()), digit("Float8E4M".len()));
        let (sizes, unit) = (1 << (exponent + mantissa), 1 << mantissa);
        let magnitude = |size: i32| match (size / unit, f64::from(size % unit) / f64::from(unit)) {
            (0, fraction) if mantissa > 0 => fraction * 2_f64.powi(1 - bias),
            (row, fraction) => (1.0 + fraction) * 2_f64.powi(row - bias),
        };
        let value = |pattern: i32| {
            let size = pattern % sizes;
            let magnitude = match name {
                _ if name.ends_with("UZ") && pattern == sizes => f64::NAN,
                _ if name.ends_with("UZ") || bits < 8 => magnitude(size),
                _ if name.contains("FN") => {
                    if size == sizes - 1 {
                        f64::NAN
                    } else {
                        magnitude(size)
                    }
                }
                _ if size >= sizes - unit => {
                    if size == sizes - unit {
                        f64::INFINITY
                    } else {
                        f64::NAN
                    }
                }
                _ => magnitude(size),
            };
            if pattern < sizes { magnitude } else { -magnitude }
        };
        let finite = (0..sizes).filter(|&size| value(size).is_finite()).count() as i32;
        Small { name, bits, values: (0..1 << bits).map(value).collect(), ladder: (0..=finite).map(magnitude).collect() }
    }

    /// `None` for poison.
    fn encode(&self, number: &Number, direction: Direction, saturates: bool) -> Option<usize> {
        let find = |wanted: &dyn Fn(f64) -> bool| self.values.iter().position(|&value| wanted(value));
        if matches!(number.magnitude, Magnitude::Nan) {
            // Of several NaNs, the hardware gives the greatest that is positive.
            let positive = &self.values[..self.values.len() / 2];
            return positive.iter().rposition(|value| value.is_nan()).or(find(&f64::is_nan));
        }
        let is_unsigned = self.name.ends_with('U');
        if is_unsigned && number.negative {
            return (saturates || number.is_zero()).then_some(0);
        }
        let (quad, size) = (Format::Quad, Format::Quad.round(&Number { negative: false, ..number.clone() }));
        let above = self.ladder.partition_point(|&step| quad.of_f64(step) < size);
        let rung = if above == 0 || above == self.ladder.len() || quad.of_f64(self.ladder[above]) == size {
            above
        } else {
            let middle = quad.of_f64((self.ladder[above - 1] + self.ladder[above]) / 2.0);
            // With no mantissa, a number's one digit is odd.
            let tie_grows = above % 2 == 0 || self.name.contains("M0");
            let grows = match direction {
                Direction::Zero => false,
                Direction::Up => !number.negative,
                Direction::Down => number.negative,
                Direction::NearestAway => size >= middle,
                Direction::NearestEven => size > middle || size == middle && tie_grows,
            };
            above - usize::from(!grows)
        };
        let largest = self.ladder.len() - 2;
        let magnitude = if rung <= largest || saturates { self.ladder[rung.min(largest)] } else { f64::INFINITY };
        let wanted = if number.negative { -magnitude } else { magnitude };
        find(&|value| value.to_bits() == wanted.to_bits()).or(find(&|value| value == wanted))
    }

    fn widening(&self, format: Format) -> Operation {
        let values = self.values.clone();
        let meaning = move |x: &[Bits]| Some(vec![format.of_f64(values[small(&x[0])])]);
        Operation::new("convert.from.arbitrary.fp", CONVERSION, (&[&Int(self.bits)], &[&Float(format)]), meaning)
            .saying(&[self.name])
    }

    fn narrowing(&self, format: Format, (mode, direction): (&str, Direction), saturates: bool) -> Operation {
        let own = self.clone();
        let meaning = move |x: &[Bits]| Some(vec![own.encode(&format.decode(&x[0]), direction, saturates)?.into()]);
        Operation::new("convert.to.arbitrary.fp", CONVERSION, (&[&Float(format)], &[&Int(self.bits)]), meaning)
            .saying(&[self.name, mode])
            .with(Value::int(1, saturates))
    }

    /// Each number and each tie, with its neighbours in `format`, and with both signs.
    fn borders(&self, format: Format) -> Vec<Bits> {
        let points = self.ladder.windows(2).flat_map(|pair| [pair[0], (pair[0] + pair[1]) / 2.0, pair[1]]);
        let around = |point: Bits| [point.clone().max(1_u32.into()) - 1_u32, &point + 1_u32, point];
        let mut sizes: Vec<_> = points.map(|point| format.of_f64(point)).flat_map(around).collect();
        sizes.sort();
        sizes.dedup();
        sizes
            .iter()
            .flat_map(|size| [size.clone(), size | format.sign()])
            .chain(sample::edges(&Float(format)))
            .collect()
    }
}

fn rows(operation: &Operation, inputs: impl IntoIterator<Item = Bits>) -> Vec<Row> {
    inputs.into_iter().filter_map(|bits| operation.row(vec![bits])).collect()
}

/// Every pattern to every float, and a sample of the borders back, as scalars and in vectors.
pub fn small_floats(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let mut cases = Vec::new();
    for (small, format) in SMALL_FORMATS.map(Small::new).iter().flat_map(|small| FORMATS.map(|format| (small, format)))
    {
        let widening = small.widening(format);
        let all = rows(&widening, sample::every_value(small.bits));
        let lanes = [None, Some(2), Some(*sample::pick(rng, &[3, 4, 8]))];
        let shapes = &lanes[..if format.bits() > 32 { 1 } else { 3 }];
        cases.extend(shapes.iter().map(|&lanes| widening.case(lanes, true, &all)));
        let mut borders = small.borders(format);
        for (mode, saturates) in [(DIRECTIONS[0], true), (*sample::pick(rng, &DIRECTIONS), false)] {
            let narrowing = small.narrowing(format, mode, saturates);
            rng.shuffle(&mut borders);
            let some = rows(&narrowing, borders.iter().take(128).cloned().chain(sample::edges(&Float(format))));
            let shapes = if saturates { shapes } else { &shapes[..shapes.len().min(2)] };
            cases.extend(shapes.iter().map(|&lanes| narrowing.case(lanes, true, &some)));
        }
    }
    cases
}

/// Every border of every format, from `float`, in every mode, with and without saturation.
pub fn every_small_float() -> Vec<Case> {
    let mut cases = Vec::new();
    for small in SMALL_FORMATS.map(Small::new) {
        let borders = small.borders(Format::Single);
        for (mode, saturates) in DIRECTIONS.into_iter().flat_map(|mode| [(mode, false), (mode, true)]) {
            let narrowing = small.narrowing(Format::Single, mode, saturates);
            cases.push(narrowing.case(None, false, &rows(&narrowing, borders.iter().cloned())));
        }
    }
    cases
}
