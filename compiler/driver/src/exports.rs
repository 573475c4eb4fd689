//! Exporting only the symbols that are named, as LLVM's `internalize` and `globaldce` do together.

use std::collections::HashSet;

use lowerdeck_ir::{Definition, Linkage, Module};

use crate::schedule::listed_as_used;

/// Every other definition is treated as a library's: it is compiled only if something uses it. Gives the names that
/// match nothing to export.
pub fn restrict(module: &mut Module, exports: &[String]) -> Vec<String> {
    let mut unmatched: HashSet<_> = exports.iter().map(String::as_bytes).collect();
    let pinned: HashSet<_> = listed_as_used(module).into_iter().collect();
    for (global, id) in module.globals.iter_mut().zip(0..).filter(|(global, _)| global.is_defined()) {
        let is_exported = global.linkage != Linkage::Internal && unmatched.remove(&*global.name);
        let is_set_by_host =
            matches!(&global.definition, Definition::Variable(variable) if variable.is_externally_initialized);
        let is_not_ours = matches!(global.linkage, Linkage::Appending | Linkage::AvailableExternally);
        if !(is_exported || is_set_by_host || is_not_ours || pinned.contains(&id)) {
            global.linkage = Linkage::Internal;
            global.from_library = true;
        }
    }
    exports.iter().filter(|name| unmatched.remove(name.as_bytes())).cloned().collect()
}
