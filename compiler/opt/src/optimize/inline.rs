//! Inlining, for modules that are linked: a library's functions are small, and mostly fold away once placed.

use lowerdeck_ir::{Access, Block, Error, Field, Function, Inst, Op, Result, Span, Ty, Value};
use lowerdeck_read::{Attributes, Body, CallSite, Definition, GlobalId, Linkage, Param};
use rustc_hash::FxHashMap;

use crate::edit::{Values, instructions};
use crate::{Context, Pipeline};

/// A callee of at most so many instructions is inlined unasked; a hint or a library's membership allows more.
const SMALL: usize = 80;
const HINTED: usize = 600;
/// Calls are inlined this deep, and until the caller has this many values. `alwaysinline` past that is an error.
const DEEPEST: u32 = 64;
const LARGEST_CALLER: usize = 1 << 22;

/// Callees, read and simplified once for each thread, with their sizes. Their own calls are still calls.
#[derive(Default)]
pub struct Callees(FxHashMap<GlobalId, (Body, usize)>);

/// A call that has been inlined, and the one that it came from.
struct Frame {
    callee: GlobalId,
    parent: usize,
    depth: u32,
}

pub fn inline(pipeline: &mut Pipeline, context: &Context, caller: GlobalId, body: &mut Body) -> Result<()> {
    let mut frames = vec![Frame { callee: caller, parent: 0, depth: 0 }];
    let mut pending: Vec<(Block, usize)> = body.function.blocks().rev().map(|block| (block, 0)).collect();
    let (mut layout, mut hoisted) = (Vec::new(), Vec::new());
    // The block that each block's terminator ends up in, for the phis of its successors.
    let mut moved_ends = FxHashMap::default();
    while let Some((first, frame)) = pending.pop() {
        let (mut block, mut later) = (first, Vec::new());
        for value in std::mem::take(&mut body.function[first]) {
            let Some(id) = choose(pipeline, context, body, value, &frames, frame)? else {
                body.function[block].push(value);
                continue;
            };
            frames.push(Frame { callee: id, parent: frame, depth: frames[frame].depth + 1 });
            copy_byvals(context, id, body, block, value, &mut hoisted);
            let (copied, after) = splice(body, block, value, &pipeline.callees.0[&id].0, &mut hoisted);
            later.extend(copied.map(|copy| (Block(copy), frames.len() - 1)));
            later.push((after, usize::MAX));
            block = after;
        }
        moved_ends.extend((block != first).then_some((first, block)));
        layout.push(first);
        pending.extend(later.into_iter().rev());
        // What follows a call has been looked at already, and only waits for its place in the layout.
        while let Some((after, _)) = pending.pop_if(|entry| entry.1 == usize::MAX) {
            layout.push(after);
        }
    }
    if frames.len() > 1 {
        let function = &mut body.function;
        for phi in instructions(function).filter(|&value| function[value].op == Op::PHI).collect::<Vec<_>>() {
            function.retain_incoming(phi, |from| Some(moved_ends.get(&from).copied().unwrap_or(from)));
        }
        function[Block::ENTRY].splice(0..0, hoisted);
        function.settle();
        function.reorder_blocks(&layout);
        super::drop_unreachable(function, &mut pipeline.cfg);
    }
    Ok(())
}

/// The function to put in place of this instruction, if it is a call worth that.
fn choose(
    pipeline: &mut Pipeline,
    context: &Context,
    body: &Body,
    value: Value,
    frames: &[Frame],
    frame: usize,
) -> Result<Option<GlobalId>> {
    let function = &body.function;
    let callee = (function[value].op == Op::CALL).then(|| function[function.resolve(function.arg(value, 0))]);
    let Some(Inst { op: Op::GLOBAL, imm, .. }) = callee else { return Ok(None) };
    let (id, global, site) =
        (imm as GlobalId, &context.module.globals[imm as usize], &body.calls[function[value].imm as usize]);
    let Definition::Function(header) = &global.definition else { return Ok(None) };
    let (attributes, signature) = (&context.module.attributes[header.attributes as usize], &header.signature);
    let types = |params: &[Param]| params.iter().map(|param| param.ty).collect::<Vec<_>>();
    let ancestors = || std::iter::successors(Some(frame), |&frame| (frame > 0).then(|| frames[frame].parent));
    // A library's code takes on its user's floating-point modes, as it does when clang links it.
    let keeps_meaning = || {
        let callers = &context.module.attributes[context.header(frames[0].callee).attributes as usize];
        global.linkage != Linkage::Weak && (global.from_library || denormal_mode(attributes) == denormal_mode(callers))
    };
    let is_possible = header.has_body
        && !(header.is_kernel || signature.is_variadic || attributes.no_inline || site.no_inline)
        && (attributes.always_inline || context.optimize && keeps_meaning())
        && signature.params.iter().all(|param| param.byval.is_none() || is_on_stack(context, param))
        && site.result.ty == signature.result.ty
        && types(body.args(site)) == types(&signature.params)
        && ancestors().all(|frame| frames[frame].callee != id);
    if !is_possible {
        return Ok(None);
    }
    if !pipeline.callees.0.contains_key(&id) {
        let prepared = prepare(pipeline, context, id)?;
        pipeline.callees.0.insert(id, prepared);
    }
    let size = pipeline.callees.0[&id].1;
    let has_room = frames[frame].depth < DEEPEST && function.value_count().saturating_add(size) < LARGEST_CALLER;
    if attributes.always_inline && !has_room && size != usize::MAX {
        let message =
            format!("inlining goes more than {DEEPEST} calls deep here, or past {LARGEST_CALLER} instructions");
        return Err(Error::new(function[value].origin.source, message));
    }
    // The allowance halves with each level, so that a tree of small calls can't grow without bound.
    let allowance =
        (if attributes.inline_hint || global.from_library { HINTED } else { SMALL }) >> (frames[frame].depth / 2);
    Ok((has_room && (attributes.always_inline || size <= allowance)).then_some(id))
}

/// Whether a copy on the stack can have this parameter's type of pointer.
fn is_on_stack(context: &Context, param: &Param) -> bool {
    [0, context.memory.stack].map(Ty::pointer).contains(&param.ty)
}

fn denormal_mode<'a>(attributes: &'a Attributes) -> [Option<&'a str>; 3] {
    ["denormal-fp-math", "denormal-fp-math-f32", "nvptx-f32ftz"].map(|key| attributes.get(key))
}

/// Gives the call a copy of each object that its callee takes by value, made at the end of `block`.
fn copy_byvals(
    context: &Context,
    callee: GlobalId,
    body: &mut Body,
    block: Block,
    call: Value,
    hoisted: &mut Vec<Value>,
) {
    let (types, site) = (&context.module.types, body.calls[body.function[call].imm as usize]);
    let (function, mut leaf) = (&mut body.function, 1);
    for (param, given) in context.header(callee).signature.params.iter().zip(&body.call_args[site.args.range()]) {
        if let Some(ty) = param.byval {
            let align = |stated: Option<u32>| stated.map_or(types.align(ty), u64::from);
            let (to, from) = (align(param.align).max(types.align(ty)), align(given.align.or(param.align)));
            let (origin, size) = (function[call].origin, function.constant(Ty::I64, types.size(ty)));
            let alloca = Inst::new(Op::ALLOCA, param.ty).with_access(Access::aligned(to));
            let copy = function.make(alloca.from(origin), &[size]);
            let original = std::mem::replace(&mut function.args_mut(call)[leaf], copy);
            let access = Access::aligned(to).with(Field::SOURCE_ALIGN, Access::aligned(from).get(Field::ALIGN));
            let fill = Inst::new(Op::MEMCPY, Ty::VOID).with_access(access);
            function.push(block, fill.from(origin), &[copy, original, size]);
            hoisted.push(copy);
        }
        leaf += types.leaf_count(param.ty) as usize;
    }
}

/// The size is `usize::MAX` if the function grows the stack, which only its own return undoes.
fn prepare(pipeline: &mut Pipeline, context: &Context, id: GlobalId) -> Result<(Body, usize)> {
    let mut body = Body::default();
    context.module.read_body(id, &mut pipeline.reader, &mut body)?;
    pipeline.intrinsics.resolve(context, &mut body)?;
    let function = &mut body.function;
    pipeline.analyze(function);
    crate::prepare::hoist_allocas(function, &pipeline.cfg, &pipeline.dominators, context.module.is_nvvm(id));
    super::promote_allocas(context, function, &pipeline.cfg, &pipeline.dominators);
    pipeline.propagate_constants(function);
    pipeline.simplify(context, function, super::Assemblies { calls: &body.calls, asms: &body.asms });
    let allocas = instructions(function).filter(|&value| function[value].op == Op::ALLOCA).count();
    let fixed = function[Block::ENTRY].iter().filter(|&&value| is_fixed_alloca(function, value)).count();
    let size = if allocas == fixed { instructions(function).count() } else { usize::MAX };
    Ok((body, size))
}

fn is_fixed_alloca(function: &Function, value: Value) -> bool {
    function[value].op == Op::ALLOCA && function.bits(function.arg(value, 0)).is_some()
}

/// Ends `block` with a jump to a copy of the callee. Gives the copy's blocks, and the block that it returns to.
fn splice(
    body: &mut Body,
    block: Block,
    call: Value,
    callee: &Body,
    hoisted: &mut Vec<Value>,
) -> (std::ops::Range<u32>, Block) {
    let (source, first_block) = (&callee.function, body.function.block_count() as u32);
    let origin = body.function[call].origin;
    let copies = copy_values(body, call, callee);
    let function = &mut body.function;
    source.blocks().for_each(|_| _ = function.add_block());
    let (after, mut returns) = (function.add_block(), Vec::new());
    for old in source.blocks() {
        let new = Block(first_block + old.0);
        for &value in &source[old] {
            let copy = copies[value.index()];
            if source[value].op == Op::RETURN {
                returns.push((new, Values::from(function.args(copy))));
                function[copy].op = Op::JUMP;
                function.set_args(copy, &[]);
                function.set_blocks(copy, &[after]);
            } else if source[value].op == Op::PHI || source[value].op.is_terminator() {
                let blocks: Vec<_> = source.blocks_of(value).iter().map(|block| Block(first_block + block.0)).collect();
                function.set_blocks(copy, &blocks);
            }
            if is_fixed_alloca(source, value) { &mut *hoisted } else { &mut function[new] }.push(copy);
        }
    }
    let jump = function.push(block, Inst::new(Op::JUMP, Default::default()).from(origin), &[]);
    function.set_blocks(jump, &[Block(first_block)]);
    let exits: Vec<_> = returns.iter().map(|exit| exit.0).collect();
    for n in (0..function.result_count(call)).rev() {
        let values: Values = returns.iter().map(|exit| exit.1[n]).collect();
        let phi = function.push(after, Inst::new(Op::PHI, function[call.result(n)].ty).from(origin), &values);
        function.set_blocks(phi, &exits);
        function.replace(call.result(n), phi);
    }
    (first_block..after.0, after)
}

/// Copies every value of the callee, in order, so that results stay behind their instructions. Code that has no line of its
/// own in this function takes the call's.
fn copy_values(body: &mut Body, call: Value, callee: &Body) -> Vec<Value> {
    let (source, function) = (&callee.function, &mut body.function);
    let (debug, first_call, first_asm) = (function[call].origin.debug, body.calls.len() as u64, body.asms.len() as u32);
    let values = || (0..source.value_count() as u32).map(Value);
    let mut copy = |value: Value| match source[value] {
        Inst { op: Op::PARAM, imm, .. } => function.arg(call, 1 + imm as usize),
        Inst { op: op @ (Op::CONSTANT | Op::UNDEF | Op::GLOBAL), ty, imm, .. } => function.intern(op, ty, imm),
        Inst { op: Op::WIDE_CONSTANT, ty, .. } => function.wide_constant(ty, source.wide(value)),
        Inst { op: Op::ALIAS | Op::PARTS, ty, .. } => function.undef(ty),
        mut inst => {
            inst.origin.debug = debug;
            inst.imm += if matches!(inst.op, Op::CALL | Op::ASM) { first_call } else { 0 };
            function.make(inst, &[])
        }
    };
    let copies: Vec<_> = values().map(&mut copy).collect();
    for value in values().filter(|&value| !source[value].op.floats() || source[value].op == Op::VECTOR_CONSTANT) {
        let args: Values = source.args(value).iter().filter_map(|arg| copies.get(arg.index()).copied()).collect();
        function.set_args(copies[value.index()], &args);
    }
    for site in &callee.calls {
        body.calls.push(CallSite {
            args: Span::append(&mut body.call_args, callee.args(site)),
            asm: site.asm + first_asm,
            ..*site
        });
    }
    body.asms.extend_from_slice(&callee.asms);
    copies
}
