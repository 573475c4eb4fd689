//! The families of cases. Each is a function of a seed alone, and no two cases in one family have the same name.

mod atomics;
mod borders;
mod control_flow;
mod elementary;
mod expressions;
mod float_pairs;
mod globals;
mod hazards;
mod indices;
mod lanes;
mod masked;
mod memory;
mod oddments;
mod predicated;
mod procedures;
mod rounding;
mod scalars;
mod scratch;
mod small_floats;
mod trial;
mod vectors;

pub use atomics::{atomics, wide_atomics};
pub use borders::borders;
pub use control_flow::control_flow;
pub use elementary::{approximations, elementary_functions, worst_errors};
pub use expressions::expressions;
pub use float_pairs::float_pairs;
pub use globals::globals;
pub use hazards::hazards;
pub use indices::indices;
pub use lanes::lanes;
pub use masked::masked_memory;
pub use memory::{block_memory, loads_and_stores};
pub use oddments::oddments;
pub use predicated::predicated;
pub use procedures::procedures;
pub use rounding::rounding;
pub use scalars::{conversions, floats, integers, narrow_integers, wide_integers, widest_conversions};
pub use small_floats::{every_small_float, small_floats};
pub use vectors::{lanewise, vector_shapes};

use crate::Case;

/// Makes a family's cases from a seed.
pub type Family = fn(u64) -> Vec<Case>;

/// Every family but [`wide_atomics`], which not every GPU can run, and [`widest_conversions`], which is slow.
pub const ALL: &[(&str, Family)] = &[
    ("narrow_integers", narrow_integers),
    ("integers", integers),
    ("wide_integers", wide_integers),
    ("conversions", conversions),
    ("floats", floats),
    ("float_pairs", float_pairs),
    ("approximations", approximations),
    ("elementary_functions", |seed| elementary_functions(seed, 2)),
    ("rounding", rounding),
    ("small_floats", small_floats),
    ("predicated", predicated),
    ("lanes", lanes),
    ("oddments", oddments),
    ("lanewise", lanewise),
    ("vector_shapes", vector_shapes),
    ("masked_memory", masked_memory),
    ("loads_and_stores", loads_and_stores),
    ("block_memory", block_memory),
    ("atomics", atomics),
    ("hazards", hazards),
    ("globals", globals),
    ("borders", borders),
    ("expressions", |seed| expressions(seed, 300)),
    ("control_flow", |seed| control_flow(seed, 200)),
    ("indices", |seed| indices(seed, 100)),
    ("procedures", |seed| procedures(seed, 100)),
];
