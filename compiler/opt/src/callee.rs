//! What a caller knows of a function that has been optimised: its body, its size, its effects, and what it does with
//! its parameters.

use lowerdeck_ir::{AliasFacts, Block, Body, Function, GlobalId, Linkage, Op, Traits, Value};

use crate::Progress;
use crate::analysis::alias::Aliases;
use crate::analysis::cost;
use crate::analysis::effects::{Effects, Oracle};
use crate::analysis::objects::Use;
use crate::work::{Work, leaf_params};

/// A function gives its `noalias` parameters at most so many scopes, to leave room for its callers'.
const MOST_SCOPES: usize = 8;

/// The functions that have been optimised. Output is the same on any number of threads only if the answer for a given
/// caller does not depend on timing.
pub trait Callees: Sync {
    fn get(&self, id: GlobalId) -> Option<&Callee>;

    /// How many calls of it are known, and one more if its address is taken.
    fn use_count(&self, id: GlobalId) -> u32;
}

pub struct NoCallees;

impl Callees for NoCallees {
    fn get(&self, _: GlobalId) -> Option<&Callee> {
        None
    }

    fn use_count(&self, _: GlobalId) -> u32 {
        0
    }
}

pub struct Callee {
    pub body: Body,
    pub progress: Progress,
    pub(crate) summary: Summary,
}

pub(crate) struct Summary {
    /// As [`cost::size`] counts it.
    pub size: usize,
    /// It is a kernel; or it calls a function that is not ready, as in recursion; or it grows the stack, which only its
    /// own return undoes.
    pub must_stay_a_call: bool,
    pub calls_indirectly: bool,
    /// Whether this body is the one that runs. If another module's may, the rest of the summary is not to be used.
    pub is_exact: bool,
    pub effects: Effects,
    /// For each leaf of its parameters: what it does through it, or `None` if it ignores it.
    pub params: Vec<Option<Use>>,
}

pub(crate) fn summarize(work: &mut Work) -> Summary {
    if work.header.is_kernel {
        return Summary {
            size: 0,
            must_stay_a_call: true,
            calls_indirectly: false,
            is_exact: false,
            effects: Effects::all(),
            params: Vec::new(),
        };
    }
    let function = &work.body.function;
    let cfg = work.analyses.cfg(function);
    let aliases = work.buffers.aliases.aliases(work.oracle, work.header, function, cfg);
    let mut summary = Summary {
        size: cost::size(function, function.blocks()),
        must_stay_a_call: false,
        calls_indirectly: false,
        is_exact: matches!(
            work.context.module.globals[work.id as usize].linkage,
            Linkage::External | Linkage::Internal
        ),
        effects: Effects::empty(),
        params: vec![None; function.params.len()],
    };
    for block in function.blocks() {
        // A function that may not return must be called even if its result is not needed.
        if function.successors(block).iter().any(|&target| cfg.goes_back(block, target)) {
            summary.effects |= Effects::PINNED;
        }
        for &value in &function[block] {
            for &arg in function.args(value).iter().filter(|&&arg| function[arg].op == Op::PARAM) {
                if !function[value].op.is_marker() {
                    summary.params[function[arg].leaf()] = Some(aliases.use_of(arg));
                }
            }
            summary.must_stay_a_call |= prevents_inlining(work.oracle, function, block, value);
            let is_on_own_stack = |&(n, _): &(usize, bool)| aliases.is_alloca(function, function.arg(value, n));
            let op = function[value].op;
            summary.calls_indirectly |= op == Op::CALL && function.callee(value).is_none();
            let is_own = matches!(op, Op::LOAD | Op::STORE) || op.is(Traits::BULK);
            let is_own =
                is_own && function[value].access().is_plain() && op.address_operands().iter().all(is_on_own_stack);
            if !is_own && !op.is_terminator() {
                summary.effects |= work.oracle.effects(function, value);
            }
        }
    }
    // The copy that `byval` asks for is made at the call.
    for (param, known) in leaf_params(work.context, work.header).iter().zip(&mut summary.params) {
        if param.byval.is_some() {
            *known = Some(Use::READ);
            summary.effects |= Effects::READS;
        }
    }
    if work.level >= 2 && summary.effects.contains(Effects::WRITES) {
        state_no_alias_as_scopes(work, &aliases);
    }
    summary
}

fn prevents_inlining(oracle: Oracle, function: &Function, block: Block, value: Value) -> bool {
    if function[value].op == Op::ALLOCA {
        return block != Block::ENTRY || function.fixed_size(value).is_none();
    }
    function.callee(value).is_some_and(|id| {
        oracle.context.module.header(id).is_some_and(|header| header.has_body) && oracle.callees.get(id).is_none()
    })
}

/// Once the function is inlined its parameters are gone, so what `noalias` says is put on the accesses.
fn state_no_alias_as_scopes(work: &mut Work, aliases: &Aliases) {
    let body = &mut *work.body;
    let params = leaf_params(work.context, work.header);
    let is_distinct = |&param: &Value| {
        params[body.function[param].leaf()].no_alias && aliases.use_of(param).intersects(Use::READ | Use::WRITE)
    };
    let distinct: Vec<Value> = body.function.params.iter().copied().filter(is_distinct).take(MOST_SCOPES).collect();
    let first = u64::BITS - body.scope_domains.iter().fold(0, |all, domain| all | domain).leading_zeros();
    if distinct.is_empty() || first + distinct.len() as u32 > u64::BITS {
        return;
    }
    let scope = |n: usize| 1_u64 << (first + n as u32);
    body.scope_domains.push((0..distinct.len()).map(scope).sum());
    for value in body.function.instructions().collect::<Vec<_>>() {
        let inst = body.function[value];
        if !matches!(inst.op, Op::LOAD | Op::STORE) {
            continue;
        }
        let object = aliases.object(body.function.arg(value, 0));
        let mut facts: AliasFacts = body.facts_of(inst.alias_tag());
        for (n, &param) in distinct.iter().enumerate() {
            if object == param {
                facts.scopes |= scope(n);
            } else if aliases.are_distinct(&body.function, object, param) {
                facts.clear_of |= scope(n);
            }
        }
        body.function[value] = inst.with_alias_tag(body.add_alias_facts(facts));
    }
}
