//! The loader initialises no shared memory. So a variable there that starts as zeros is cleared by each kernel that
//! can reach it.

use lowerdeck_ir::{Definition, Global, GlobalId, Linkage, Variable};
use lowerdeck_rules::{input, space};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Contents;
use crate::function::Job;
use crate::unit::Unit;

/// The widest store that clears.
const WORD_BYTES: u64 = 8;

/// Ends the heads of those kernels with the code that clears.
pub fn clear_in_kernels(unit: &Unit, contents: &mut Contents) {
    let globals = unit.module.globals.iter().zip(0..).filter(|&(_, id)| contents.is_needed[id as usize]);
    let variables: Vec<_> = globals.filter_map(|(global, id)| Some((id, needing_zeros(unit, global)?))).collect();
    if variables.is_empty() {
        return;
    }
    let uses = Uses::new(unit, contents);
    let mut starts = FxHashMap::<Job, Vec<u8>>::default();
    for (id, variable) in variables {
        let size = unit.module.types.size(variable.ty);
        let width = 1 << (size | variable.alignment(&unit.module.types) | WORD_BYTES).trailing_zeros();
        for kernel in uses.kernels_that_reach(unit, id) {
            let start = starts.entry(Job::Function(kernel)).or_default();
            start.extend_from_slice(&unit.gpu.target.clear_shared(input::ClearShared {
                size: size as i64,
                width,
                name: unit.names.of(id),
            }));
        }
    }
    for function in &mut contents.functions {
        let Some(start) = starts.get(&function.job) else { continue };
        function.head.extend_from_slice(start);
        function.head.extend_from_slice(&unit.gpu.target.await_clearing());
    }
}

fn needing_zeros<'g>(unit: &Unit, global: &'g Global) -> Option<&'g Variable> {
    let Definition::Variable(variable) = &global.definition else { return None };
    let needs_zeros = global.space == space::SHARED
        && global.linkage != Linkage::AvailableExternally
        && variable.initializer.as_ref().is_some_and(|initializer| !initializer.is_undefined)
        && unit.module.types.size(variable.ty) > 0;
    needs_zeros.then_some(variable)
}

/// The module's references, backwards.
struct Uses {
    /// For each global, the functions that name it.
    users: FxHashMap<GlobalId, Vec<GlobalId>>,
    /// The functions that call through a pointer, and so may reach any other.
    indirect_callers: Vec<GlobalId>,
}

impl Uses {
    fn new(unit: &Unit, contents: &Contents) -> Self {
        let mut users = FxHashMap::<_, Vec<_>>::default();
        let mut indirect_callers = Vec::new();
        for function in &contents.functions {
            let Job::Function(user) = function.job else { continue };
            for &used in &function.uses {
                users.entry(unit.resolve(used)).or_default().push(user);
            }
            if function.calls_pointer {
                indirect_callers.push(user);
            }
        }
        Uses { users, indirect_callers }
    }

    fn kernels_that_reach(&self, unit: &Unit, variable: GlobalId) -> Vec<GlobalId> {
        let users_of = |id| self.users.get(&unit.resolve(id)).into_iter().flatten().copied();
        let mut pending: Vec<_> = users_of(variable).collect();
        let mut indirect_callers = &self.indirect_callers[..];
        let mut seen = FxHashSet::default();
        let mut kernels = Vec::new();
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            if unit.module.header(unit.resolve(id)).is_some_and(|header| header.is_kernel) {
                kernels.push(id);
            } else {
                pending.extend(users_of(id));
                pending.extend(std::mem::take(&mut indirect_callers));
            }
        }
        kernels
    }
}
