//! Exporting only the symbols that are named, as LLVM's `internalize` and `globaldce` do together.

use std::collections::HashSet;

use lowerdeck_ir::{Linkage, Module};

/// Every other definition is treated as a library's: it is compiled only if something uses it.
pub fn restrict(module: &mut Module, exports: &[String]) {
    let exports: HashSet<_> = exports.iter().map(String::as_bytes).collect();
    for global in module.globals.iter_mut().filter(|global| global.is_defined()) {
        let is_exported = global.linkage != Linkage::Internal && exports.contains(&*global.name);
        if !is_exported && global.linkage != Linkage::Appending {
            global.linkage = Linkage::Internal;
            global.from_library = true;
        }
    }
}
