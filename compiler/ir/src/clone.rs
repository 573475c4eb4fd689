//! Copying blocks: within a function, and from one function into another.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{AliasFacts, AliasTag, Block, Body, CallSite, Function, Inst, Location, Op, Span, Traits, Value, Values};

/// Copies blocks within one function. Each copy overrides the last, so `copy_of` speaks of the newest.
#[derive(Default)]
pub struct Cloner {
    values: Vec<Value>,
    blocks: Vec<Block>,
    /// The originals of the newest copy.
    copied_values: Vec<Value>,
    copied_blocks: Vec<Block>,
}

impl Cloner {
    /// The copies use one another's values, and name one another as targets and as predecessors of phis. Nothing leads
    /// to them yet, and the phis of the blocks that they leave to are as they were.
    pub fn clone_blocks(&mut self, function: &mut Function, originals: &[Block]) {
        for value in self.copied_values.drain(..) {
            self.values[value.index()] = Value::NONE;
        }
        for block in self.copied_blocks.drain(..) {
            self.blocks[block.index()] = Block::NONE;
        }
        self.values.resize(self.values.len().max(function.value_count()), Value::NONE);
        self.blocks.resize(self.blocks.len().max(function.block_count()), Block::NONE);
        self.copied_blocks.extend(originals);
        for &block in originals {
            let new = function.add_block();
            self.blocks[block.index()] = new;
            let length = function[block].len();
            function[new].reserve(length);
            for index in 0..length {
                let value = function[block][index];
                let results = function.result_count(value);
                let args = Values::from(function.args(value));
                let copy = function.push(new, function[value], &args);
                for n in 0..results.max(1) {
                    if n > 0 {
                        function.add_result(copy, function[value.result(n)].ty);
                    }
                    self.values[value.result(n).index()] = copy.result(n);
                    self.copied_values.push(value.result(n));
                }
            }
        }
        for &block in originals {
            let new = self.copy_of_block(block);
            for index in 0..function[new].len() {
                let copy = function[new][index];
                for arg in function.args_mut(copy) {
                    *arg = self.copy_of(*arg);
                }
                if function[copy].op.has_blocks() {
                    let named: SmallVec<[_; 4]> =
                        function.blocks_of(copy).iter().map(|&b| self.copy_of_block(b)).collect();
                    function.set_blocks(copy, &named);
                }
            }
        }
    }

    /// The value itself, if it was not copied.
    #[inline]
    pub fn copy_of(&self, value: Value) -> Value {
        self.values.get(value.index()).copied().filter(|&copy| copy != Value::NONE).unwrap_or(value)
    }

    /// The block itself, if it was not copied.
    #[inline]
    pub fn copy_of_block(&self, block: Block) -> Block {
        self.blocks.get(block.index()).copied().filter(|&copy| copy != Block::NONE).unwrap_or(block)
    }
}

/// Copies a whole function into another.
#[derive(Default)]
pub struct Importer {
    values: Vec<Value>,
    /// The copies that have an operand which was not yet copied when they were, with their originals.
    unfinished: Vec<(Value, Value)>,
    locations: Vec<u32>,
    tags: FxHashMap<AliasTag, AliasTag>,
    spare: Function,
}

impl Importer {
    /// What a value of the last source became.
    #[inline]
    pub fn copy_of(&self, value: Value) -> Value {
        self.values[value.index()]
    }

    /// Renumbers a function's values so that those which are gone take no room.
    pub fn compact(&mut self, function: &mut Function) {
        self.compact_into_spare(function);
        std::mem::swap(function, &mut self.spare);
    }

    /// A renumbered copy of a body, which takes no more memory than it needs. It has only the calls that are left.
    pub fn compacted(&mut self, source: &Body) -> Body {
        self.compact_into_spare(&source.function);
        let mut copy = Body {
            function: self.spare.clone(),
            calls: Vec::new(),
            call_args: Vec::new(),
            asms: source.asms.clone(),
            locations: source.locations.clone(),
            debug_values: source.debug_values.clone(),
            alias_facts: source.alias_facts.clone(),
            scope_domains: source.scope_domains.clone(),
        };
        for (call, inst) in self.spare.values().filter(|(_, inst)| matches!(inst.op, Op::CALL | Op::ASM)) {
            let site = source.site(inst);
            copy.function[call] = inst.with_call_site(copy.calls.len());
            copy.calls.push(CallSite { args: Span::append(&mut copy.call_args, source.args(site)), ..*site });
        }
        copy
    }

    fn compact_into_spare(&mut self, function: &Function) {
        let mut tight = std::mem::take(&mut self.spare);
        tight.clear();
        let params: Values = function.params.iter().map(|&param| tight.make(function[param], &[])).collect();
        self.import_function(function, &mut tight, &params);
        tight.params.extend(params);
        self.spare = tight;
    }

    /// Appends the blocks of `source` to `target`, with `args` in place of its parameters. Its locations count as
    /// inlined at `call`, which is one of the target's. Its alias scopes are kept if `keeps_scopes` and there is room.
    pub fn import(&mut self, source: &Body, target: &mut Body, args: &[Value], call: u32, keeps_scopes: bool) {
        self.import_function(&source.function, &mut target.function, args);
        let first_free =
            |domains: &[u64]| u64::BITS - domains.iter().fold(0, |all, domain| all | domain).leading_zeros();
        let shift = first_free(&target.scope_domains);
        let has_room = keeps_scopes && shift + first_free(&source.scope_domains) <= u64::BITS;
        let moved = |scopes: u64| if has_room { scopes.unbounded_shl(shift) } else { 0 };
        if has_room {
            target.scope_domains.extend(source.scope_domains.iter().copied().map(moved));
        }
        self.tags.clear();
        self.locations.clear();
        self.locations.resize(source.locations.len() + 1, 0);
        self.locations[0] = call;
        for value in source.function.instructions() {
            let copy = self.copy_of(value);
            let mut inst = target.function[copy];
            inst.origin.location = self.import_location(source, target, inst.origin.location);
            if matches!(inst.op, Op::CALL | Op::ASM) {
                inst = inst.with_call_site(import_site(source, target, &inst));
            } else if inst.op == Op::DEBUG_VALUE {
                target.debug_values.push(source.debug_values[inst.debug_number()]);
                inst = inst.with_debug_number(target.debug_values.len() - 1);
            } else if inst.op.is(Traits::ACCESS) && inst.alias_tag() != AliasTag::NONE {
                let tag = self.tags.entry(inst.alias_tag()).or_insert_with(|| {
                    let AliasFacts { ty, scopes, clear_of } = source.facts_of(inst.alias_tag());
                    target.add_alias_facts(AliasFacts { ty, scopes: moved(scopes), clear_of: moved(clear_of) })
                });
                inst = inst.with_alias_tag(*tag);
            }
            target.function[copy] = inst;
        }
    }

    /// Code that has no location of its own takes the call's. Where the call has none, nothing has.
    fn import_location(&mut self, source: &Body, target: &mut Body, number: u32) -> u32 {
        if self.locations[0] == 0 {
            return 0;
        }
        let mut chain = SmallVec::<[u32; 8]>::new();
        let mut outer = number;
        while self.locations[outer as usize] == 0 {
            chain.push(outer);
            outer = source.locations[outer as usize - 1].inlined_at;
        }
        for inner in chain.into_iter().rev() {
            let Location { node, inlined_at } = source.locations[inner as usize - 1];
            let inlined_at = self.locations[inlined_at as usize];
            self.locations[inner as usize] = target.add_location(Location { node, inlined_at });
        }
        self.locations[number as usize]
    }

    fn import_function(&mut self, source: &Function, target: &mut Function, args: &[Value]) {
        self.values.clear();
        self.values.resize(source.value_count(), Value::NONE);
        for (param, &arg) in source.params.iter().zip(args) {
            self.values[param.index()] = arg;
        }
        let first_block = target.block_count() as u32;
        target.reserve(source.instruction_count());
        for block in source.blocks() {
            let new = target.add_block();
            target[new].reserve(source[block].len());
            for &value in &source[block] {
                let mut is_finished = true;
                for &arg in source.args(value) {
                    is_finished &= self.operand(source, target, arg) != Value::NONE;
                }
                let copy = target.push(new, source[value], source.args(value));
                for operand in target.args_mut(copy) {
                    *operand = self.values[operand.index()];
                }
                self.values[value.index()] = copy;
                for n in 1..source.result_count(value) {
                    self.values[value.result(n).index()] = target.add_result(copy, source[value.result(n)].ty);
                }
                if !is_finished {
                    self.unfinished.push((copy, value));
                }
                if source[value].op.has_blocks() {
                    target.set_blocks(copy, source.blocks_of(value));
                    target.blocks_of_mut(copy).iter_mut().for_each(|named| named.0 += first_block);
                }
            }
        }
        for (copy, value) in self.unfinished.drain(..) {
            for (operand, arg) in target.args_mut(copy).iter_mut().zip(source.args(value)) {
                *operand = self.values[arg.index()];
            }
        }
    }

    /// Gives [`Value::NONE`] for an instruction that is yet to be copied.
    #[inline]
    fn operand(&mut self, source: &Function, target: &mut Function, value: Value) -> Value {
        if self.values[value.index()] == Value::NONE {
            self.values[value.index()] = import_constant(source, target, value);
        }
        self.values[value.index()]
    }
}

fn import_constant(source: &Function, target: &mut Function, value: Value) -> Value {
    let inst = &source[value];
    match inst.op {
        Op::CONSTANT => target.constant(inst.ty, inst.bits()),
        Op::UNDEF => target.undef(inst.ty),
        Op::GLOBAL => target.global(inst.ty, inst.global()),
        Op::WIDE_CONSTANT => target.wide_constant(inst.ty, source.wide(value)),
        Op::VECTOR_CONSTANT => {
            let lanes: Values = source.args(value).iter().map(|&lane| import_constant(source, target, lane)).collect();
            target.make(*inst, &lanes)
        }
        _ => Value::NONE,
    }
}

fn import_site(source: &Body, target: &mut Body, call: &Inst) -> usize {
    let site = source.site(call);
    let mut copy = CallSite { args: Span::append(&mut target.call_args, source.args(site)), ..*site };
    if call.op == Op::ASM {
        copy.asm = target.asms.len() as u32;
        target.asms.push(source.asm(call).clone());
    }
    target.calls.push(copy);
    target.calls.len() - 1
}
