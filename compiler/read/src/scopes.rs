//! Where each scope of debug information lies. All threads share the answers, so that a scope is decoded once.

use std::sync::{PoisonError, RwLock};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Result;
use crate::metadata::{Handle, Nodes};

#[derive(Clone, Copy)]
pub(crate) struct ScopePlace {
    /// 0 if neither it nor a scope around it names one.
    pub file: Handle,
    pub subprogram: Handle,
}

#[derive(Default)]
pub(crate) struct Scopes(RwLock<FxHashMap<Handle, Option<ScopePlace>>>);

impl Scopes {
    /// `None` if the scope is in no subprogram that wants line information.
    pub fn place(&self, nodes: &dyn Nodes, mut scope: Handle) -> Result<Option<ScopePlace>> {
        let mut unknown = SmallVec::<[(Handle, Handle); 8]>::new();
        let mut place = loop {
            // A chain that goes round in a circle comes to repeat the link at its middle.
            if scope == 0 || unknown.get(unknown.len() / 2).is_some_and(|middle| middle.0 == scope) {
                break None;
            }
            if let Some(&known) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(&scope) {
                break known;
            }
            let node = nodes.debug(scope)?;
            unknown.push((scope, node.file));
            if node.subprogram != 0 {
                let is_silent = node.unit != 0 && nodes.debug(node.unit)?.is_silent;
                break (!is_silent).then_some(ScopePlace { file: 0, subprogram: scope });
            }
            scope = node.scope;
        };
        for (scope, file) in unknown.into_iter().rev() {
            place = place.map(|outer| if file == 0 { outer } else { ScopePlace { file, ..outer } });
            self.0.write().unwrap_or_else(PoisonError::into_inner).insert(scope, place);
        }
        Ok(place.filter(|place| place.file != 0))
    }
}
