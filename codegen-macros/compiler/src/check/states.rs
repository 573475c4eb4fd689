//! How far each case has been followed through the rules.

use lowerdeck_ir::{Access, Flags};
use rustc_hash::FxHashMap;

use super::targets::Mask;
use crate::bytecode::Key;

#[derive(Clone, Copy, PartialEq)]
pub struct State {
    /// The targets on which the case has yet to be followed.
    pub remaining: Mask,
    pub is_on_path: bool,
}

impl State {
    const NEW: State = State { remaining: Mask::ALL, is_on_path: false };
    pub const DONE: State = State { remaining: Mask::NONE, is_on_path: false };
}

#[derive(Default)]
pub struct States {
    without_attributes: FxHashMap<Key, State>,
    /// Cases of the same types come one after another, so a table for each stays in the processor's cache.
    by_types: FxHashMap<Key, FxHashMap<(Access, Flags), State>>,
}

/// With no attributes and no flags.
pub fn bare(key: Key) -> Key {
    Key { access: Access(0), flags: Flags::empty(), ..key }
}

impl States {
    pub fn get(&self, key: &Key) -> State {
        let known = match bare(*key) {
            bare if bare == *key => self.without_attributes.get(key),
            bare => self.by_types.get(&bare).and_then(|states| states.get(&(key.access, key.flags))),
        };
        known.copied().unwrap_or(State::NEW)
    }

    pub fn of(&mut self, key: Key) -> &mut State {
        match bare(key) {
            bare if bare == key => self.without_attributes.entry(key).or_insert(State::NEW),
            bare => self.by_types.entry(bare).or_default().entry((key.access, key.flags)).or_insert(State::NEW),
        }
    }

    /// The operations and types of all cases.
    pub fn into_keys(self) -> Vec<Key> {
        self.without_attributes.into_keys().chain(self.by_types.into_keys()).collect()
    }
}
