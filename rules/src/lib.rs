//! All that lowerdeck knows of its target, generated from the `.rules` files beside this crate.

lowerdeck_macros::rules!("../nvptx.rules");
