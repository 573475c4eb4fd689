//! The optimisations that the assembler leaves to us.

mod addresses;
mod branches;
mod inline;
mod invariant;
mod latches;
mod promote;
mod provenance;
mod sccp;
mod simplify;
mod spaces;
mod ssa;
mod vectorize;

pub use branches::drop_unreachable;
pub use inline::{Callees, inline};
pub use invariant::mark_invariant_loads;
pub use latches::turn_latches;
pub use promote::promote_allocas;
pub use sccp::propagate_constants;
pub use simplify::{Assemblies, Simplifier};
pub use spaces::infer_spaces;
pub use vectorize::vectorize;
