//! What must be gone before the legalizer runs.

mod pointers;
mod switches;

pub use pointers::erase_pointers;
pub use switches::lower_switches;
