//! What several passes need to know of a function. The analyses of its blocks are in `lowerdeck_ir`.

pub mod alias;
pub mod cost;
pub mod effects;
pub mod linear;
pub mod liveness;
pub mod objects;
pub mod provenance;
pub mod trips;
