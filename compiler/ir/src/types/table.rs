//! A table that threads add to while others read it.

use std::sync::{OnceLock, PoisonError, RwLock};

use rustc_hash::FxHashMap;

const FIRST_CHUNK: usize = 16;

/// Items never move, so reading one takes no lock. Each chunk is twice as long as the one before.
pub(super) struct Table<T> {
    chunks: [OnceLock<Box<[OnceLock<T>]>>; 28],
    indices: RwLock<FxHashMap<Box<[u32]>, u32>>,
}

impl<T> Table<T> {
    pub fn new() -> Self {
        Self { chunks: [const { OnceLock::new() }; _], indices: RwLock::default() }
    }

    #[inline]
    fn locate(index: u32) -> (usize, usize) {
        let chunk = (index as usize / FIRST_CHUNK + 1).ilog2() as usize;
        (chunk, index as usize + FIRST_CHUNK - (FIRST_CHUNK << chunk))
    }

    #[inline]
    pub fn get(&self, index: u32) -> Option<&T> {
        let (chunk, place) = Self::locate(index);
        self.chunks[chunk].get()?[place].get()
    }

    /// The index of the item with this key, which `make` supplies if there is none yet.
    pub fn intern<E>(&self, key: &[u32], make: impl FnOnce() -> Result<T, E>) -> Result<u32, E> {
        if let Some(&index) = self.indices.read().unwrap_or_else(PoisonError::into_inner).get(key) {
            return Ok(index);
        }
        let item = make()?;
        let mut indices = self.indices.write().unwrap_or_else(PoisonError::into_inner);
        let next = indices.len() as u32;
        let index = *indices.entry(key.into()).or_insert(next);
        let (chunk, place) = Self::locate(index);
        let items = self.chunks[chunk].get_or_init(|| (0..FIRST_CHUNK << chunk).map(|_| OnceLock::new()).collect());
        items[place].get_or_init(|| item);
        Ok(index)
    }
}
