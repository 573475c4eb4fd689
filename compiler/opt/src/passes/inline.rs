//! Inlining, bottom-up: each callee has been optimised, with its own calls inlined, before its callers see it.
//!
//! `alwaysinline` calls are inlined at any level, and `noinline` and `optnone` ones never. The rest go by the callee's
//! size, up to a budget for the caller. What `noalias`, `nonnull` and `byval` say of the parameters is kept, and the
//! callee's locations count as inlined at the call. A call that stays is no longer given what its callee ignores.
//!
//! A callee's first block joins the call's, and so does what follows the call join its only return. It leaves allocas to
//! promote.

use lowerdeck_ir::{
    Access, Block, Body, CallSite, Field, Function, GlobalId, Inst, Linkage, Op, Param, Result, Ty, Value, Values,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::analysis::linear::strip_offsets_and_cast;
use crate::manager::Change;
use crate::work::{Work, leaf_params};
use crate::{Callee, Context};

/// A callee of at most this size is inlined unasked. A call costs a GPU far more than it does a CPU.
const USUAL: usize = 600;
/// For one that says `inlinehint`, or is from a library.
const HINTED: usize = 900;
/// For one that is given the address of an alloca, which can then be promoted.
const FREES_ALLOCA: usize = 2500;
/// For the only call of a function that can then be dropped.
const ONLY_CALL: usize = 20_000;
/// For a call on the way to the program's end. Such a callee is no larger than its call.
const COLD: usize = 10;
/// A kernel with so few instructions is only a wrapper.
const LONGEST_WRAPPER: usize = 2;
/// At level 1, for a callee that is not hinted. The input has had its own inlining.
const LINKED: usize = 80;
/// Each level of a chain is optimised again in its caller, so chains of more than trivial functions are cut here.
const DEEPEST: u32 = 48;
/// Inlining stops when the caller has so many values.
const LARGEST_CALLER: usize = 1 << 18;

/// The state of one run.
#[derive(Default)]
struct Inliner {
    /// The fixed allocas, which belong in the entry block.
    allocas: Vec<Value>,
    layout: Vec<Block>,
    /// The block that each block's terminator ends up in, for the phis of its successors.
    moved_ends: FxHashMap<Block, Block>,
    /// Filled when first needed.
    is_in_cycle: Vec<bool>,
    /// Whether a callee never returns, so that what follows its call can't be reached.
    has_dead_end: bool,
}

pub fn run(work: &mut Work) -> Result<bool> {
    let function = &work.body.function;
    let mut room = LARGEST_CALLER.saturating_sub(function.value_count());
    let mut chosen = FxHashMap::default();
    let mut staying = Vec::new();
    for block in function.blocks() {
        for &call in &function[block] {
            let Some((id, callee)) = function.callee(call).and_then(|id| Some((id, work.oracle.callees.get(id)?)))
            else {
                continue;
            };
            let values = callee.body.function.value_count();
            if values <= room && should_inline(work, block, call, id, callee) {
                room -= values;
                chosen.insert(call, (id, callee));
            } else if work.level >= 2 {
                staying.push(call);
            }
        }
    }
    let has_dropped = staying.into_iter().fold(false, |any, call| drop_ignored_arguments(work, call) | any);
    if chosen.is_empty() {
        return Ok(has_dropped);
    }
    let mut inliner = Inliner::default();
    if chosen.values().any(|(_, callee)| !callee.body.scope_domains.is_empty()) {
        inliner.is_in_cycle = work.analyses.cfg(&work.body.function).cycles();
    }
    let originals = work.body.function.block_count() as u32;
    for first in (0..originals).map(Block) {
        let mut block = first;
        inliner.layout.push(first);
        for value in std::mem::take(&mut work.body.function[first]) {
            if let Some(&(id, callee)) = chosen.get(&value) {
                block = inliner.splice(work, [first, block], value, id, callee);
                inliner.moved_ends.insert(first, block);
            } else if first == Block::ENTRY && work.body.function.fixed_size(value).is_some() {
                inliner.allocas.push(value);
            } else {
                work.body.function[block].push(value);
            }
        }
    }
    let function = &mut work.body.function;
    for block in (0..originals).map(Block) {
        function.rename_predecessors(block, |from| Some(inliner.moved_ends.get(&from).copied().unwrap_or(from)));
    }
    function[Block::ENTRY].splice(0..0, inliner.allocas);
    function.resolve_aliases();
    function.reorder_blocks(&inliner.layout);
    if inliner.has_dead_end {
        function.remove_dead_edges(work.analyses);
    } else {
        work.analyses.invalidate();
    }
    // An argument or a result may have made an indirect call direct.
    work.progress.change = Change::Unfinished;
    Ok(true)
}

fn should_inline(work: &Work, block: Block, call: Value, id: GlobalId, callee: &Callee) -> bool {
    let (context, body) = (work.context, &*work.body);
    let function = &body.function;
    let global = &context.module.globals[id as usize];
    let (header, attributes, site) = (context.header(id), context.attributes(id), body.site(&function[call]));
    let signature = &header.signature;
    let is_alike =
        |(given, own): (&Param, &Param)| given.ty == own.ty && (own.byval.is_none() || is_on_stack(context, own));
    let is_barred = signature.is_variadic || callee.summary.must_stay_a_call || attributes.no_inline || site.no_inline;
    let is_possible = !is_barred
        && !lies_in_copy_of(work, site, id)
        && site.result.ty == signature.result.ty
        && body.args(site).len() == signature.params.len()
        && body.args(site).iter().zip(&signature.params).all(is_alike);
    if !is_possible || attributes.always_inline {
        return is_possible;
    }
    // A library's code takes on its user's floating-point modes, as it does when clang links it.
    let has_same_modes =
        || context.mode_attributes.iter().all(|key| attributes.get(key) == context.attributes(work.id).get(key));
    if attributes.no_optimize || global.is_interposable() || !(global.from_library || has_same_modes()) {
        return false;
    }
    let is_hinted = attributes.inline_hint || global.from_library;
    let is_cold =
        attributes.is_cold || attributes.no_return || function[function.terminator(block)].op == Op::UNREACHABLE;
    let is_discardable =
        matches!(global.linkage, Linkage::Internal | Linkage::LinkOnceOdr | Linkage::AvailableExternally);
    let is_alloca = |&arg: &Value| function[strip_offsets_and_cast(function, arg).0].op == Op::ALLOCA;
    let allowance = match work.level {
        0 => return false,
        1 if !context.is_linked && context.inspection.passes.is_none() => return false,
        _ if callee.progress.inlined_depth >= DEEPEST => COLD,
        1 if is_hinted => USUAL,
        1 => LINKED,
        _ if is_discardable && work.oracle.callees.use_count(id) == 1 => ONLY_CALL,
        // OpenCL's kernels only call their bodies. Inlined, those can see that their pointers are a kernel's.
        _ if work.header.is_kernel && function.block_count() == 1 && function[block].len() <= LONGEST_WRAPPER => {
            ONLY_CALL
        }
        _ if is_cold => COLD,
        _ if work.progress.was_optimized && !context.is_linked => LINKED,
        _ if function.args(call).iter().any(is_alloca) => FREES_ALLOCA,
        _ if is_hinted => HINTED,
        _ => USUAL,
    };
    callee.summary.size <= allowance
}

/// A function that is given its own address makes such calls. Inlined, they would multiply with each run.
fn lies_in_copy_of(work: &Work, site: &CallSite, callee: GlobalId) -> bool {
    let entry = |history: u32| work.progress.inline_history.get(history.checked_sub(1)? as usize);
    std::iter::successors(entry(site.history), |&&(_, outer)| entry(outer)).any(|&(id, _)| id == callee)
}

/// Whether a copy on the stack can have this parameter's type of pointer.
fn is_on_stack(context: &Context, param: &Param) -> bool {
    [0, context.memory.stack].map(Ty::pointer).contains(&param.ty)
}

fn drop_ignored_arguments(work: &mut Work, call: Value) -> bool {
    let Body { function, calls, call_args, .. } = &mut *work.body;
    let Some(summary) = work.oracle.summary(function, call) else { return false };
    // The copy that a call makes for `byval` reads through the pointer, whatever the callee does.
    if call_args[calls[function[call].call_site()].args.range()].iter().any(|param| param.byval.is_some()) {
        return false;
    }
    let mut has_changed = false;
    for n in (0..summary.params.len()).filter(|&n| summary.params[n].is_none()) {
        let nothing = function.undef(function[function.arg(call, n + 1)].ty);
        has_changed |= std::mem::replace(&mut function.args_mut(call)[n + 1], nothing) != nothing;
    }
    has_changed
}

impl Inliner {
    /// Continues `block`, which is a part of `original`, with a copy of the callee. Gives the block that the caller goes
    /// on in, which has no terminator.
    fn splice(
        &mut self,
        work: &mut Work,
        [original, block]: [Block; 2],
        call: Value,
        id: GlobalId,
        callee: &Callee,
    ) -> Block {
        work.progress.asks_compiler |= callee.progress.asks_compiler;
        work.progress.was_optimized &= !work.context.is_linked;
        work.progress.inlined_depth = work.progress.inlined_depth.max(callee.progress.inlined_depth + 1);
        let first_alloca = self.allocas.len();
        let args = self.pass_arguments(work, block, call, id);
        let copies = self.allocas[first_alloca..].to_vec();
        let function = &work.body.function;
        let origin = function[call].origin;
        let entry = Block(function.block_count() as u32);
        // Scopes are few, and tell nothing that distinct allocas don't.
        let is_elsewhere = |&arg: &Value| {
            function[arg].ty.is_pointer() && function[strip_offsets_and_cast(function, arg).0].op != Op::ALLOCA
        };
        let keeps_scopes = self.is_in_cycle.get(original.index()) == Some(&false) && args.iter().any(is_elsewhere);
        let first_site = work.body.calls.len();
        work.buffers.importer.import(&callee.body, work.body, &args, origin.location, keeps_scopes);
        let mut history = work.body.site(&work.body.function[call]).history;
        if callee.summary.calls_indirectly {
            work.progress.inline_history.push((id, history));
            history = work.progress.inline_history.len() as u32;
        }
        work.body.calls[first_site..].iter_mut().for_each(|site| site.history = history);

        let function = &mut work.body.function;
        let mut unmarked = self.take_allocas(function, entry);
        let source = &callee.body.function;
        if !unmarked.is_empty() {
            let starts = source.instructions().filter(|&value| source[value].op == Op::LIFETIME_START);
            let marked: FxHashSet<_> =
                starts.map(|start| work.buffers.importer.copy_of(source.arg(start, 0))).collect();
            unmarked.retain(|alloca| !marked.contains(alloca));
        }
        let marker = |op: Op| Inst::new(op, Ty::VOID).with_origin(origin);
        for &alloca in &unmarked {
            function.push(block, marker(Op::LIFETIME_START), &[alloca]);
        }
        let start = self.layout.len();
        self.layout.extend(function.blocks().skip(entry.index() + 1));
        append_entry(function, block, entry);
        let is_exit = |&block: &Block| function[function.terminator(block)].op == Op::RETURN;
        let exits: SmallVec<[Block; 4]> = self.layout[start..].iter().copied().chain([block]).filter(is_exit).collect();
        let after = self.join_returns(function, call, &exits);
        for alloca in unmarked.into_iter().chain(copies) {
            function.push(after, marker(Op::LIFETIME_END), &[alloca]);
        }
        after
    }

    /// Moves the fixed allocas out of a copied entry block, and gives them.
    fn take_allocas(&mut self, function: &mut Function, entry: Block) -> Values {
        let mut insts = std::mem::take(&mut function[entry]);
        let allocas: Values = insts.extract_if(.., |value| function[*value].op == Op::ALLOCA).collect();
        function[entry] = insts;
        self.allocas.extend(&allocas);
        allocas
    }

    /// Gives what stands for the callee's parameters. An object that it takes by value is copied at the end of `block`.
    fn pass_arguments(&mut self, work: &mut Work, block: Block, call: Value, callee: GlobalId) -> Values {
        let types = work.context.types();
        let Body { function, calls, call_args, .. } = &mut *work.body;
        let origin = function[call].origin;
        let mut args: Values = function.args(call)[1..].iter().map(|&arg| function.resolve(arg)).collect();
        let given = &call_args[calls[function[call].call_site()].args.range()];
        let given = given.iter().flat_map(|param| std::iter::repeat_n(param, types.leaf_count(param.ty) as usize));
        for ((arg, param), given) in
            args.iter_mut().zip(leaf_params(work.context, work.context.header(callee))).zip(given)
        {
            if let Some(ty) = param.byval {
                let align = |stated: Option<u32>| stated.map_or(types.align(ty), u64::from);
                let access = Access::aligned(align(param.align).max(types.align(ty)));
                let size = function.constant(Ty::I64, types.size(ty));
                let copy =
                    function.make(Inst::new(Op::ALLOCA, param.ty).with_access(access).with_origin(origin), &[size]);
                let access = access.with(Field::SOURCE_ALIGN, align(given.align.or(param.align)).trailing_zeros());
                function.push(block, Inst::new(Op::LIFETIME_START, Ty::VOID).with_origin(origin), &[copy]);
                function.push(
                    block,
                    Inst::new(Op::MEMCPY, Ty::VOID).with_access(access).with_origin(origin),
                    &[copy, *arg, size],
                );
                self.allocas.push(copy);
                *arg = copy;
            } else if param.non_null && param.ty == Ty::PTR && work.level >= 2 && function[*arg].op != Op::ALLOCA {
                let null = function.constant(param.ty, 0);
                function.push(block, Inst::assume(Op::NE).with_origin(origin), &[*arg, null]);
            }
        }
        args
    }

    /// Replaces the call's results by what the exits return, and gives the block in which they meet.
    fn join_returns(&mut self, function: &mut Function, call: Value, exits: &[Block]) -> Block {
        let after = if let &[only] = exits { only } else { function.add_block() };
        for n in (0..function.result_count(call)).rev() {
            let ty = function[call.result(n)].ty;
            let values: Values = exits.iter().map(|&exit| function.arg(function.terminator(exit), n)).collect();
            let result = match values[..] {
                [] => function.undef(ty),
                [only] => only,
                _ => {
                    let phi = function.make_phi(ty, function[call].origin, &values, exits);
                    function[after].push(phi);
                    phi
                }
            };
            function.replace(call.result(n), result);
        }
        if exits == [after] {
            function[after].pop();
            return after;
        }
        for &exit in exits {
            function.set_terminator(function.terminator(exit), Op::JUMP, &[], &[after]);
        }
        self.layout.push(after);
        self.has_dead_end |= exits.is_empty();
        after
    }
}

/// Moves a copied entry block, which nothing jumps to, to the end of `block`.
fn append_entry(function: &mut Function, block: Block, entry: Block) {
    let mut insts = std::mem::take(&mut function[entry]);
    function[block].append(&mut insts);
    function[entry] = insts;
    let mut successors = SmallVec::<[Block; 4]>::from(function.successors(block));
    successors.sort_unstable();
    successors.dedup();
    for next in successors {
        function.rename_predecessors(next, |from| Some(if from == entry { block } else { from }));
    }
}
