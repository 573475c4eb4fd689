//! The timed kernels of `kernels/`, each with an input and the result that it must give.
//!
//! Floats are small integers where that is possible, so that the result is exact in any order of summation.

use fastrand::Rng;

/// The threads in a block, for every kernel.
pub const THREADS: usize = 256;

pub struct Kernel {
    pub name: &'static str,
    pub ir: &'static str,
    /// Given whether to make it small enough for a simulator.
    pub problem: fn(&mut Rng, bool) -> Problem,
}

pub struct Problem {
    pub blocks: usize,
    pub inputs: Vec<Vec<u8>>,
    pub scalar: Option<usize>,
    pub expected: Vec<u8>,
    /// If the output is floats, each of which may be off by this much.
    tolerance: Option<f32>,
}

macro_rules! kernels {
    ($($name:ident),*) => {
        pub const ALL: &[Kernel] = &[$(Kernel {
            name: stringify!($name),
            ir: include_str!(concat!("../kernels/", stringify!($name), ".ll")),
            problem: $name,
        }),*];
    };
}

kernels!(gemm, reduction, scan, stencil, attention, hashing, dequantize);

impl Problem {
    pub fn check(&self, output: &[u8]) -> Result<(), String> {
        let is_right = |(&got, &wanted): (&[u8; 4], &[u8; 4])| match self.tolerance {
            Some(tolerance) => (f32::from_le_bytes(got) - f32::from_le_bytes(wanted)).abs() <= tolerance,
            None => got == wanted,
        };
        let (got, wanted) = (output.as_chunks().0, self.expected.as_chunks().0);
        let Some(n) = got.iter().zip(wanted).position(|pair| !is_right(pair)) else { return Ok(()) };
        Err(format!("word {n} is {:#x}, not {:#x}", u32::from_le_bytes(got[n]), u32::from_le_bytes(wanted[n])))
    }
}

fn small_integers(rng: &mut Rng, count: usize) -> Vec<f32> {
    (0..count).map(|_| rng.i8(-8..=8).into()).collect()
}

fn bytes<T: Copy, const N: usize>(values: &[T], of_one: impl Fn(T) -> [u8; N]) -> Vec<u8> {
    values.iter().flat_map(|&value| of_one(value)).collect()
}

fn on_floats(blocks: usize, inputs: &[&[f32]], scalar: usize, expected: &[f32], tolerance: f32) -> Problem {
    let (inputs, expected) =
        (inputs.iter().map(|input| bytes(input, f32::to_le_bytes)), bytes(expected, f32::to_le_bytes));
    Problem { blocks, inputs: inputs.collect(), scalar: Some(scalar), expected, tolerance: Some(tolerance) }
}

fn gemm(rng: &mut Rng, small: bool) -> Problem {
    let n = if small { 32 } else { 1024 };
    let (a, b, mut c) = (small_integers(rng, n * n), small_integers(rng, n * n), vec![0.0; n * n]);
    for (a_row, c_row) in a.chunks(n).zip(c.chunks_mut(n)) {
        for (factor, b_row) in a_row.iter().zip(b.chunks(n)) {
            c_row.iter_mut().zip(b_row).for_each(|(sum, other)| *sum += factor * other);
        }
    }
    on_floats(n * n / THREADS, &[&a, &b], n, &c, 0.0)
}

fn reduction(rng: &mut Rng, small: bool) -> Problem {
    let (blocks, groups) = if small { (2, 1300) } else { (1024, 1 << 24) };
    let (values, mut sums) = (small_integers(rng, 4 * groups), vec![0.0; blocks]);
    values.chunks(4 * THREADS).enumerate().for_each(|(n, share)| sums[n % blocks] += share.iter().sum::<f32>());
    on_floats(blocks, &[&values], groups, &sums, 0.0)
}

fn scan(rng: &mut Rng, small: bool) -> Problem {
    let blocks = if small { 2 } else { 1 << 17 };
    let values: Vec<_> = (0..blocks * THREADS).map(|_| rng.u32(..)).collect();
    let mut sums = values.clone();
    (1..sums.len()).filter(|n| n % THREADS > 0).for_each(|n| sums[n] = sums[n].wrapping_add(sums[n - 1]));
    let [values, expected] = [values, sums].map(|words| bytes(&words, u32::to_le_bytes));
    Problem { blocks, inputs: vec![values], scalar: None, expected, tolerance: None }
}

fn stencil(rng: &mut Rng, small: bool) -> Problem {
    let side = if small { 19 } else { 6000 };
    let old = small_integers(rng, side * side);
    let at = |x: usize, y: usize| old[y.min(side - 1) * side + x.min(side - 1)];
    let around = |x: usize, y: usize| at(x.max(1) - 1, y) + at(x + 1, y) + at(x, y.max(1) - 1) + at(x, y + 1);
    let new: Vec<_> = (0..old.len()).map(|cell| old[cell] / 2.0 + around(cell % side, cell / side) / 8.0).collect();
    on_floats(old.len().div_ceil(THREADS), &[&old], side, &new, 0.0)
}

fn attention(rng: &mut Rng, small: bool) -> Problem {
    const ROW: usize = 64;
    let (queries, length) = if small { (16, 5) } else { (16_384, 512) };
    let mut rows = |count: usize| (0..count * ROW).map(|_| 4.0 * rng.f32() - 2.0).collect::<Vec<_>>();
    let (q, k, v, mut out) = (rows(queries), rows(length), rows(length), vec![0.0; queries * ROW]);
    for (query, blend) in q.chunks(ROW).zip(out.chunks_mut(ROW)) {
        let weight = |key: &[f32]| (query.iter().zip(key).map(|(a, b)| a * b).sum::<f32>() / 8.0).exp2();
        let weights: Vec<_> = k.chunks(ROW).map(weight).collect();
        let mass: f32 = weights.iter().sum();
        for (share, row) in weights.iter().map(|weight| weight / mass).zip(v.chunks(ROW)) {
            blend.iter_mut().zip(row).for_each(|(sum, value)| *sum += share * value);
        }
    }
    on_floats(queries * 32 / THREADS, &[&q, &k, &v], length, &out, 1e-4)
}

fn hashing(rng: &mut Rng, small: bool) -> Problem {
    let (blocks, length) = if small { (2, 5) } else { (4096, 32) };
    let (records, words) = (blocks * THREADS, Vec::from_iter((0..blocks * THREADS * length).map(|_| rng.u64(..))));
    let absorb = |state: u64, word: &u64| {
        let product = u128::from(state ^ word) * 0x9e37_79b9_7f4a_7c15;
        (product as u64 ^ (product >> 64) as u64).wrapping_add(state.rotate_left(23))
    };
    let bucket = |record: usize| (words[record..].iter().step_by(records).fold(1, absorb) % 1_000_003) as u32;
    let expected = (0..records).flat_map(|record| bucket(record).to_le_bytes()).collect();
    Problem { blocks, inputs: vec![bytes(&words, u64::to_le_bytes)], scalar: Some(length), expected, tolerance: None }
}

fn dequantize(rng: &mut Rng, small: bool) -> Problem {
    let blocks = if small { 2 } else { 1 << 15 };
    let words: Vec<_> = (0..blocks * THREADS).map(|_| rng.i32(..)).collect();
    let scales: Vec<_> = (0..words.len() / 16).map(|_| f32::from(rng.u8(1..128)) / 256.0).collect();
    let weight = |n: usize| (words[n / 8] << (28 - n % 8 * 4) >> 28) as f32 * scales[n / 128];
    // For a number that is exactly a normal half, or zero.
    let half = |number: f32| {
        let (sign, rest) = (number.to_bits() >> 31, number.abs().to_bits() >> 13);
        ((sign << 15 | rest.saturating_sub((127 - 15) << 10)) as u16).to_le_bytes()
    };
    let expected = (0..8 * words.len()).flat_map(|n| half(weight(n))).collect();
    let inputs = vec![bytes(&words, i32::to_le_bytes), bytes(&scales, half)];
    Problem { blocks, inputs, scalar: None, expected, tolerance: None }
}
