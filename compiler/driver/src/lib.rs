//! A whole module, for any target: what is compiled, in which order, and by which thread.
//!
//! [`run`] reads, optimises and lowers each function that the module needs, and hands it to a [`Backend`].

mod call_graph;
pub mod exports;
mod schedule;
mod threads;
mod worker;

use lowerdeck_ir::{Analyses, Body, Cfg, Function, GlobalId, Op, Result};
pub use lowerdeck_runtime::Job;
use lowerdeck_runtime::tables::Tables;

pub use schedule::{Contents, run};
pub use threads::Pool;
pub use worker::{Shared, Worker};

/// The stages after lowering. All threads share it.
pub trait Backend: Sync {
    /// What one thread keeps from one function to the next.
    type Buffers: Default + Send;
    type Compiled: Send;

    fn tables(&self) -> &Tables<'_>;

    /// `body` is in the lowered form. `read_in_place` has the parameters that are read where they are passed.
    fn compile(
        &self,
        buffers: &mut Self::Buffers,
        job: Job,
        body: &mut Body,
        cfg: &Cfg,
        read_in_place: &[usize],
    ) -> Result<Self::Compiled>;

    /// The globals and the routines that a function has turned out to use.
    fn uses(function: &Self::Compiled) -> (&[GlobalId], &[Op]);

    /// A dense `switch` with this many cases becomes a jump table; with 0, none does.
    fn least_table_cases(&self) -> usize {
        0
    }

    /// May put the blocks of a lowered function in another order.
    fn order_blocks(&self, _function: &mut Function, _analyses: &mut Analyses) {}

    /// Whether the assembly can say that this is another name of a function. If not, it is compiled as a copy.
    fn is_plain_alias(&self, _alias: GlobalId) -> bool {
        false
    }

    /// Makes the body of a function that the target has added to the module, and says whether this is one.
    fn build_added(&self, _function: GlobalId, _body: &mut Body) -> bool {
        false
    }
}
