//! The driver supplies some functions, such as `malloc`, that can be called but have no address.

use lowerdeck_ir::GlobalId;

use crate::unit::Unit;

/// Why the function's address can't be taken, if it can't.
pub fn lacks_address(unit: &Unit, id: GlobalId) -> Option<String> {
    let name = &*unit.module.globals[id as usize].name;
    let is_listed = || unit.system_calls.split(' ').any(|each| each.as_bytes() == name);
    (unit.module.header(id).is_some_and(|header| !header.has_body) && is_listed()).then(|| {
        format!(
            "`{}` is supplied by the driver, and can only be called directly, with the type that it is declared with",
            unit.display_name(id)
        )
    })
}
