//! The sizes and alignments of scalars and vectors.

use smallvec::{SmallVec, smallvec};

/// Pairs of a key and a value, where a later pair overrides an earlier one.
type Table = SmallVec<[(u32, u32); 10]>;

pub(super) struct Layout {
    /// An address space, and the bits of its pointers.
    pointers: Table,
    generic_bits: u32,
    /// A width and its alignment, both in bits.
    integers: Table,
    vectors: Table,
    /// The alignments of `i1`, `i2`, `i4` and so on, which most questions are about.
    powers: [u64; 8],
}

impl Layout {
    /// The target's layout, in which the spaces in `narrowable` have 32-bit pointers if `module` says so.
    pub fn new(target: &str, module: &str, narrowable: &[u32]) -> Self {
        let integers = smallvec![(1, 8), (8, 8), (16, 16), (32, 32), (64, 32)];
        let mut layout =
            Layout { pointers: Table::new(), generic_bits: 0, integers, vectors: Table::new(), powers: [1; _] };
        layout.pointers.extend(entries(target, 'p'));
        layout.pointers.extend(entries(module, 'p').filter(|(space, bits)| narrowable.contains(space) && *bits == 32));
        layout.generic_bits = find(&layout.pointers, 0).unwrap_or(64);
        layout.integers.extend(entries(target, 'i'));
        layout.vectors.extend(entries(target, 'v'));
        layout.powers = std::array::from_fn(|power| layout.search_integer(1 << power));
        layout
    }

    #[inline]
    pub fn pointer_bits(&self, space: u32) -> u32 {
        if space == 0 { self.generic_bits } else { find(&self.pointers, space).unwrap_or(64) }
    }

    #[inline]
    pub fn integer_align(&self, bits: u32) -> u64 {
        match self.powers.get(bits.trailing_zeros() as usize) {
            Some(&align) if bits.is_power_of_two() => align,
            _ => self.search_integer(bits),
        }
    }

    /// A width that isn't listed is aligned as the next wider one, or else as the widest.
    fn search_integer(&self, bits: u32) -> u64 {
        let wider = self.integers.iter().rev().filter(|entry| entry.0 >= bits).min_by_key(|entry| entry.0);
        let entry = wider.or_else(|| self.integers.iter().max_by_key(|entry| entry.0));
        entry.map_or(1, |entry| to_alignment(entry.1))
    }

    /// A size that isn't listed is aligned naturally.
    pub fn vector_align(&self, bits: u32) -> u64 {
        to_alignment(find(&self.vectors, bits).unwrap_or(bits))
    }
}

pub(super) fn to_alignment(bits: u32) -> u64 {
    u64::from(bits.div_ceil(8)).next_power_of_two()
}

#[inline]
fn find(table: &Table, key: u32) -> Option<u32> {
    table.iter().rev().find(|entry| entry.0 == key).map(|entry| entry.1)
}

/// The first two numbers of each entry such as `p3:32:32` or `i64:64`.
fn entries(layout: &str, letter: char) -> impl Iterator<Item = (u32, u32)> {
    layout.split(['-']).filter_map(move |entry| {
        let mut numbers = entry.strip_prefix(letter)?.split([':']);
        let key = numbers.next()?;
        Some((if key.is_empty() { 0 } else { key.parse().ok()? }, numbers.next()?.parse().ok()?))
    })
}
