//! What a pass is given: one function, its analyses, and buffers that outlive it.

use lowerdeck_ir::{Analyses, Body, Cloner, FunctionHeader, GlobalId, Importer, Param};
use smallvec::SmallVec;

use crate::analysis::alias;
use crate::analysis::effects::Oracle;
use crate::passes::{dce, intrinsics, simplify, sroa};
use crate::ssa::SsaBuilder;
use crate::{Context, Progress};

pub struct Work<'w, 's> {
    pub context: &'w Context<'w, 's>,
    pub oracle: Oracle<'w, 's>,
    pub id: GlobalId,
    pub header: &'w FunctionHeader,
    /// The context's level, or 0 for a function that says `optnone`.
    pub level: u8,
    pub body: &'w mut Body,
    pub analyses: &'w mut Analyses,
    pub progress: &'w mut Progress,
    pub buffers: &'w mut Buffers,
}

/// Most functions are small, so allocating these for each would cost more than the passes do.
#[derive(Default)]
pub struct Buffers {
    pub aliases: alias::Cache,
    pub intrinsics: intrinsics::Known,
    /// The constant tables of addresses that no loader can fill in, once they have been looked for.
    pub late_tables: Option<Vec<GlobalId>>,
    pub simplify: simplify::Buffers,
    pub sroa: sroa::Buffers,
    pub liveness: dce::Liveness,
    pub ssa: SsaBuilder,
    pub cloner: Cloner,
    pub importer: Importer,
}

/// The parameter that each leaf of a function's parameters belongs to.
pub fn leaf_params<'h>(context: &Context, header: &'h FunctionHeader) -> SmallVec<[&'h Param; 8]> {
    let leaves = |param: &'h Param| std::iter::repeat_n(param, context.types().leaf_count(param.ty) as usize);
    header.signature.params.iter().flat_map(leaves).collect()
}
