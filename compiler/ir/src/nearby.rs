//! A hash table for keys that come in runs, as `%sum41` and `%sum42` do, or the offsets of an unrolled loop. A run gets
//! neighbouring places, which saves a long function most of its cache misses.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, Hash, Hasher};

use rustc_hash::FxBuildHasher;

/// Its keys hash themselves by [`hash_in_run`].
pub type NearbyMap<K, V> = HashMap<K, V, BuildHasherDefault<Ready>>;

/// For a key that is so many steps into the run with this stem.
#[inline]
pub fn hash_in_run(stem: impl Hash, step: u8, hasher: &mut impl Hasher) {
    // The table takes a place from the low bits, and tells neighbours apart by the top seven.
    hasher.write_u64(FxBuildHasher.hash_one(stem).wrapping_add(u64::from(step) << 57 | u64::from(step)));
}

/// Passes on a hash that is ready.
#[derive(Default)]
pub struct Ready(u64);

impl Hasher for Ready {
    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.try_into().map_or(0, u64::from_ne_bytes);
    }
}
