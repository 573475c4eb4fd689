//! The tree of a function's scopes: its blocks, and the functions that were inlined into it, with theirs.

use gimli::{DW_TAG_lexical_block, DW_TAG_subprogram, DwTag};
use lowerdeck_ir::{DebugInfo, Location, Result, SourceLocation};
use rustc_hash::FxHashMap;

use super::DEEPEST;

/// The function's own scope.
pub const ROOT: usize = 0;

pub struct Scope {
    /// A block or a subprogram.
    pub node: u32,
    pub parent: usize,
    pub depth: usize,
    /// Where it was called, if it is an inlined function.
    pub call: Option<SourceLocation>,
}

/// A node, and the call that this copy of it was inlined at.
type Key = (u32, Option<Location>);

pub struct Scopes<'a> {
    debug: &'a dyn DebugInfo,
    locations: &'a [Location],
    /// Each comes after its parent.
    pub list: Vec<Scope>,
    by_key: FxHashMap<Key, Option<usize>>,
    by_location: FxHashMap<Location, Option<usize>>,
}

impl<'a> Scopes<'a> {
    pub fn new(debug: &'a dyn DebugInfo, locations: &'a [Location], subprogram: u32) -> Self {
        let list = vec![Scope { node: subprogram, parent: ROOT, depth: 0, call: None }];
        let by_key = FxHashMap::from_iter([((subprogram, None), Some(ROOT))]);
        Scopes { debug, locations, list, by_key, by_location: FxHashMap::default() }
    }

    /// The scope of an instruction whose location has this number.
    pub fn of_location(&mut self, number: u32) -> Result<Option<usize>> {
        let Some(location) = self.numbered(number) else { return Ok(None) };
        if let Some(&known) = self.by_location.get(&location) {
            return Ok(known);
        }
        let scope = self.find((self.debug.scope(location.node)?, self.call_of(location)?))?;
        self.by_location.insert(location, scope);
        Ok(scope)
    }

    /// The copy of the scope `node` that a marker at this location speaks of.
    pub fn of_node(&mut self, node: u32, number: u32) -> Result<Option<usize>> {
        let Some(location) = self.numbered(number) else { return Ok(None) };
        self.find((node, self.call_of(location)?))
    }

    fn numbered(&self, number: u32) -> Option<Location> {
        number.checked_sub(1).map(|index| self.locations[index as usize])
    }

    fn call_of(&self, location: Location) -> Result<Option<Location>> {
        Ok(match self.debug.location(location.node)?.map(|place| place.inlined_at) {
            Some(node @ 1..) => Some(Location { node, ..location }),
            _ => self.numbered(location.inlined_at),
        })
    }

    /// `None` if the scope does not lie within the function's own.
    fn find(&mut self, mut key: Key) -> Result<Option<usize>> {
        let mut unknown = Vec::new();
        let mut found = loop {
            if let Some(&known) = self.by_key.get(&key) {
                break known;
            }
            let (node, call) = key;
            if node == 0 || unknown.len() > DEEPEST {
                break None;
            }
            let entry = self.debug.entry(node)?;
            unknown.push((key, DwTag(entry.tag)));
            key = match call {
                _ if DwTag(entry.tag) != DW_TAG_subprogram => (entry.scope, call),
                Some(call) => (self.debug.scope(call.node)?, self.call_of(call)?),
                None => break None,
            };
        };
        for (key @ (node, call), tag) in unknown.into_iter().rev() {
            // Any other node only changes the file.
            if let Some(parent) = found.filter(|&parent| self.list[parent].depth < DEEPEST)
                && (tag == DW_TAG_lexical_block || tag == DW_TAG_subprogram)
            {
                let call = call.filter(|_| tag == DW_TAG_subprogram);
                let call = call.map_or(Ok(None), |call| self.debug.location(call.node))?;
                found = Some(self.list.len());
                self.list.push(Scope { node, parent, depth: self.list[parent].depth + 1, call });
            }
            self.by_key.insert(key, found);
        }
        Ok(found)
    }
}
