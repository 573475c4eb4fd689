//! Constructors and destructors. PTX has no sections to list them in, so they follow the convention that offloading
//! runtimes know: each gets a variable whose name gives its priority, the loader sorts those into an array, and a
//! kernel calls all that the array holds.

use std::hash::{Hash, Hasher};

use lowerdeck_ir::{Definition, Global, GlobalId};
use lowerdeck_rules::input;

use crate::unit::Unit;

/// An entry is a priority, a function, and perhaps a pointer to data.
const FUNCTION_OFFSET: u64 = 8;

pub struct Entry {
    pub function: GlobalId,
    priority: u32,
    is_destructor: bool,
}

/// The entries of `llvm.global_ctors` or `llvm.global_dtors`; none for any other global.
pub fn entries(unit: &Unit, list: &Global) -> Vec<Entry> {
    let (Definition::Variable(variable), b"llvm.global_ctors" | b"llvm.global_dtors") = (&list.definition, &*list.name)
    else {
        return Vec::new();
    };
    let Some(image) = &variable.initializer else { return Vec::new() };
    let entry = |relocation: &lowerdeck_ir::Relocation| {
        let function = Some(unit.resolve(relocation.address.global)).filter(|&id| unit.module.header(id).is_some())?;
        let start = relocation.offset.checked_sub(FUNCTION_OFFSET)?;
        let is_data = image.relocations.binary_search_by_key(&start, |other| other.offset).is_ok();
        let priority = std::array::from_fn(|n| image.bytes.get(start as usize + n).copied().unwrap_or(0));
        (!is_data).then(|| Entry {
            function,
            priority: u32::from_le_bytes(priority),
            is_destructor: list.name.ends_with(b"dtors"),
        })
    };
    image.relocations.iter().filter_map(entry).collect()
}

pub fn write(unit: &Unit, entries: &[Entry], out: &mut Vec<u8>) {
    if entries.is_empty() {
        return;
    }
    // Two modules may each have an internal constructor of one name, and their variables must not clash.
    let mut hasher = rustc_hash::FxHasher::default();
    unit.module.globals.iter().filter(|global| global.is_defined()).for_each(|global| global.name.hash(&mut hasher));
    for (entry, n) in entries.iter().zip(0..) {
        let tag = format!("{:x}", hasher.finish().wrapping_add(n));
        out.extend_from_slice(&unit.gpu.target.constructor_entry(input::ConstructorEntry {
            is_destructor: entry.is_destructor,
            priority: entry.priority.into(),
            function: unit.names.of(entry.function),
            tag: tag.as_bytes(),
        }));
    }
    for is_destructor in
        [false, true].into_iter().filter(|&kind| entries.iter().any(|entry| entry.is_destructor == kind))
    {
        out.extend_from_slice(&unit.gpu.target.constructor_kernel(is_destructor));
    }
}
