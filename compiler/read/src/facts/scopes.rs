//! Gives bits to the scopes that one function's `!alias.scope` and `!noalias` lists name.
//!
//! A list is `!{scope, ...}`, and a scope is `!{name, domain}`. A scope gets a bit if some access is in it, some access
//! is clear of it, it is not opened in a cycle, and a bit is left.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::Result;
use crate::limits::ATTACHED_ENTRIES;
use crate::metadata::{Handle, Item, Nodes};

#[derive(Clone, Copy)]
struct Scope {
    domain: Handle,
    /// 0 if the scope is dropped.
    bit: u64,
}

#[derive(Default)]
pub(crate) struct AliasScopes {
    /// The scopes that may still get a bit.
    useful: FxHashSet<Handle>,
    scopes: FxHashMap<Handle, Scope>,
    domains: Vec<(Handle, u64)>,
    bits_used: u32,
    /// The scopes of each `!noalias` list.
    clear_lists: FxHashMap<Handle, Vec<Handle>>,
    /// The bits of each `!alias.scope` list.
    memberships: FxHashMap<Handle, u64>,
}

/// The methods are called in the order in which they stand.
impl AliasScopes {
    /// Notes a `!noalias` list. One that is too long may be cut, since a shorter one promises less.
    pub fn add_clear_list(&mut self, nodes: &dyn Nodes, list: Handle) -> Result<()> {
        if !self.clear_lists.contains_key(&list) {
            let scopes = listed(nodes.start_of_tuple(list, ATTACHED_ENTRIES)?);
            self.useful.extend(&scopes);
            self.clear_lists.insert(list, scopes);
        }
        Ok(())
    }

    /// Drops the scopes of a declaration that stands in a cycle. They hold for one turn only.
    pub fn drop_declared(&mut self, nodes: &dyn Nodes, list: Handle) -> Result<()> {
        // A declaration names one scope. Of a malformed one, we can't say which it means.
        match nodes.start_of_tuple(list, 2)?[..] {
            [Item::Node(scope)] => _ = self.useful.remove(&scope),
            _ => self.useful.clear(),
        }
        Ok(())
    }

    /// The bits of an `!alias.scope` list.
    ///
    /// An access is apart from another that is clear of all its scopes in a domain. Without one of those scopes that
    /// would be easier to meet, so a dropped scope takes the rest of its domain with it.
    pub fn membership(&mut self, nodes: &dyn Nodes, list: Handle) -> Result<u64> {
        if let Some(&known) = self.memberships.get(&list) {
            return Ok(known);
        }
        let mut items = nodes.start_of_tuple(list, ATTACHED_ENTRIES + 1)?;
        if items.len() > ATTACHED_ENTRIES {
            items.clear();
        }
        let mut bits = 0;
        let mut incomplete = SmallVec::<[Handle; 4]>::new();
        for scope in listed(items) {
            let Scope { domain, bit } = self.scope(nodes, scope)?;
            bits |= bit;
            if bit == 0 {
                incomplete.push(domain);
            }
        }
        for (domain, scopes) in &self.domains {
            if incomplete.contains(domain) {
                bits &= !scopes;
            }
        }
        self.memberships.insert(list, bits);
        Ok(bits)
    }

    /// The bits of each `!noalias` list, and of each domain.
    pub fn finish(self) -> (FxHashMap<Handle, u64>, Vec<u64>) {
        let bit = |scope: &Handle| self.scopes.get(scope).map_or(0, |scope| scope.bit);
        let bits = |scopes: &[Handle]| scopes.iter().fold(0, |all, scope| all | bit(scope));
        let lists = self.clear_lists.iter().map(|(&list, scopes)| (list, bits(scopes))).collect();
        (lists, self.domains.iter().map(|&(_, scopes)| scopes).collect())
    }

    fn scope(&mut self, nodes: &dyn Nodes, node: Handle) -> Result<Scope> {
        if let Some(&known) = self.scopes.get(&node) {
            return Ok(known);
        }
        let domain = if let [_, Item::Node(domain)] = nodes.start_of_tuple(node, 2)?[..] { domain } else { 0 };
        let mut scope = Scope { domain, bit: 0 };
        if domain != 0 && self.bits_used < u64::BITS && self.useful.contains(&node) {
            scope.bit = 1 << self.bits_used;
            self.bits_used += 1;
            match self.domains.iter_mut().find(|(known, _)| *known == domain) {
                Some((_, scopes)) => *scopes |= scope.bit,
                None => self.domains.push((domain, scope.bit)),
            }
        }
        self.scopes.insert(node, scope);
        Ok(scope)
    }
}

fn listed(items: Vec<Item>) -> Vec<Handle> {
    items.into_iter().filter_map(|item| if let Item::Node(node) = item { Some(node) } else { None }).collect()
}
