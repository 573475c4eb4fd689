//! The refusals that both readers give.

use lowerdeck_ir::Error;

pub(crate) fn no_ifunc(at: u32) -> Error {
    Error::new(at, "`ifunc` is not supported on a GPU, whose loader calls no resolvers")
}

pub(crate) fn no_intrinsic_address(at: u32) -> Error {
    Error::new(at, "an intrinsic has no address; it can only be called")
}

pub(crate) fn no_scalable_vector(at: u32) -> Error {
    Error::new(at, "scalable vectors are not supported: a GPU's vectors have fixed lengths")
}

pub(crate) fn no_foreign_type(at: u32) -> Error {
    Error::new(at, "types of other targets, such as `target(...)` and `x86_amx`, are not supported")
}
