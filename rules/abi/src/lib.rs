//! How clang passes C values, generated from the `.rules` files beside this crate. Each target has the same tables.

pub mod amdgpu {
    lowerdeck_macros::rules!("../amdgpu.rules");
}

pub mod nvptx {
    lowerdeck_macros::rules!("../nvptx.rules");
}
