//! One walk that folds constants, settles branches and merges equal computations; and the removal of dead code.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;

use lowerdeck_ir::{Block, Cfg, Dominators, Field, Flags, Function, Inst, Op, Ty, Value};
use lowerdeck_read::{CallSite, InlineAsm};
use lowerdeck_runtime::tables::Effect;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::branches::settle_branch;
use crate::Context;
use crate::edit::{Editor, edit, instructions};

/// The latest instruction for each hash of a [`Computation`], with its block. Whole keys would take thrice the memory.
type Seen = FxHashMap<u32, (Value, Block)>;
/// So many computations are remembered at once. They fit the cache, and to merge with an older one would hold its
/// register for very long.
const MOST_SEEN: usize = 14 << 10;
/// A block's first phi with each start, step and latch, and its next value.
type Counters = FxHashMap<(Block, Value, Value, Block), (Value, Value)>;

#[derive(Default)]
pub struct Simplifier {
    seen: Seen,
    counters: Counters,
    is_live: Vec<bool>,
    pending: Vec<Value>,
}

#[derive(PartialEq, Eq)]
struct Computation {
    op: Op,
    /// Those that change a float's value. The others are left out, and merging keeps what both had.
    flags: Flags,
    ty: Ty,
    /// An access, or the hash of an assembly's text.
    detail: u32,
    args: [Value; 3],
}

impl Computation {
    #[inline]
    fn hash(&self) -> u32 {
        let join = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
        let head = u32::from(self.flags.bits()) << 16 | u32::from(self.op.0);
        let [a, b, c] = self.args;
        FxBuildHasher.hash_one((join(head, self.ty.0), join(self.detail, a.0), join(b.0, c.0))) as u32
    }
}

/// Where to find the text of a function's inline assembly.
#[derive(Clone, Copy)]
pub struct Assemblies<'b> {
    pub calls: &'b [CallSite],
    pub asms: &'b [InlineAsm],
}

impl<'b> Assemblies<'b> {
    fn spelling(self, inst: &Inst) -> (&'b str, &'b str) {
        let asm = &self.asms[self.calls[inst.imm as usize].asm as usize];
        (&asm.text, &asm.constraints)
    }
}

pub(super) struct Walk<'w, 's> {
    assemblies: Assemblies<'w>,
    pub context: &'w Context<'w, 's>,
    dominators: &'w Dominators,
    seen: &'w mut Seen,
    counters: &'w mut Counters,
}

const HINTS: Flags =
    Flags::NUW.union(Flags::NSW).union(Flags::EXACT).union(Flags::DISJOINT).union(Flags::NNEG).union(Flags::ADDRESS);

impl Simplifier {
    /// Says whether it settled a branch, which leaves the graph out of date.
    pub fn run(
        &mut self,
        context: &Context,
        function: &mut Function,
        assemblies: Assemblies,
        cfg: &Cfg,
        dominators: &Dominators,
    ) -> bool {
        self.seen.clear();
        self.seen.shrink_to(2 * function.value_count());
        self.seen.reserve(MOST_SEEN.min(function.value_count() * 2 / 3));
        self.counters = Counters::default();
        let (mut walk, mut settled) =
            (Walk { assemblies, context, dominators, seen: &mut self.seen, counters: &mut self.counters }, false);
        edit(function, cfg.order.iter().copied(), |editor, value| {
            let function = &mut *editor.function;
            function.resolve_args(value);
            let op = function[value].op;
            settled |= op.is_terminator() && settle_branch(function, value);
            walk.split_addresses(editor, value);
            match walk.simplest(editor, value) {
                same if same == value => editor.keep(value),
                other => editor.function.replace(value, other),
            }
        });
        function.settle();
        settled
    }

    pub fn drop_dead(&mut self, context: &Context, function: &mut Function) {
        self.is_live.clear();
        self.is_live.resize(function.value_count(), false);
        for root in instructions(function).filter(|&value| context.effect(&function[value]) == Effect::Writes) {
            self.is_live[root.index()] = true;
            self.pending.push(root);
        }
        while let Some(value) = self.pending.pop() {
            for arg in function.args(value).iter().map(|&arg| function.producer(arg)) {
                if !std::mem::replace(&mut self.is_live[arg.index()], true) {
                    self.pending.push(arg);
                }
            }
        }
        function.blocks().for_each(|block| function[block].retain(|value| self.is_live[value.index()]));
    }
}

impl Walk<'_, '_> {
    /// Emits an instruction, unless a simpler or an earlier value will do.
    pub fn make(&mut self, editor: &mut Editor, op: Op, ty: Ty, args: &[Value]) -> Value {
        let value = editor.function.make(Inst::new(op, ty).from(editor.origin), args);
        let simplest = self.simplest(editor, value);
        if simplest == value {
            editor.keep(value);
        }
        simplest
    }

    #[inline]
    fn simplest(&mut self, editor: &mut Editor, value: Value) -> Value {
        let function = &mut *editor.function;
        let inst = function[value];
        if let Some(known) = evaluate(function, value, &inst) {
            return known;
        }
        if inst.op == Op::PHI {
            return self.first_counter_like(editor, value);
        }
        let is_fixed_load = inst.op == Op::LOAD && inst.access().get(Field::INVARIANT) == 1 && inst.access().is_plain();
        let is_mergeable = is_fixed_load || self.context.effect(&inst) == Effect::Pure;
        if !is_mergeable || function.result_count(value) != 1 {
            return value;
        }
        let Some(computation) = self.computation(function, value) else { return value };
        if self.seen.len() == MOST_SEEN {
            self.seen.clear();
        }
        let (earlier, block) = match self.seen.entry(computation.hash()) {
            Entry::Occupied(earlier) => *earlier.get(),
            Entry::Vacant(entry) => return entry.insert((value, editor.block)).0,
        };
        // Assembly may ask which threads are with it, and that changes at a branch.
        let stands_in = self.computation(function, earlier).as_ref() == Some(&computation)
            && match inst.op {
                Op::ASM => {
                    block == editor.block
                        && self.assemblies.spelling(&function[earlier]) == self.assemblies.spelling(&inst)
                }
                _ => self.dominators.dominates(block, editor.block),
            };
        if !stands_in {
            self.seen.insert(computation.hash(), (value, editor.block));
            return value;
        }
        function[earlier].flags &= inst.flags;
        earlier
    }

    #[inline(always)]
    fn computation(&self, function: &Function, value: Value) -> Option<Computation> {
        let Inst { op, flags, ty, imm, .. } = function[value];
        let args = match *function.args(value) {
            [] => [Value::NONE; 3],
            [a] => [a, Value::NONE, Value::NONE],
            [a, b] if a > b && op >= Op::FIRST_DECLARED && self.context.tables.op(op).commutative => {
                [b, a, Value::NONE]
            }
            [a, b] => [a, b, Value::NONE],
            [a, b, c] => [a, b, c],
            _ => return None,
        };
        let detail =
            if op == Op::ASM { FxBuildHasher.hash_one(self.assemblies.spelling(&function[value])) } else { imm };
        Some(Computation { op, flags: flags - HINTS, ty, detail: detail as u32, args })
    }

    /// Two phis of one block that start alike and take the same step are equal. Unrolling leaves such pairs.
    fn first_counter_like(&mut self, editor: &mut Editor, phi: Value) -> Value {
        let function = &mut *editor.function;
        let (&[a, b], &[from_a, from_b]) = (function.args(phi), function.blocks_of(phi)) else { return phi };
        for (start, next, latch) in [(a, b, from_b), (b, a, from_a)] {
            if let (Op::ADD, &[counter, step]) = (function[next].op, function.args(next))
                && counter == phi
                && function[step].op == Op::CONSTANT
            {
                let (first, first_next) =
                    *self.counters.entry((editor.block, start, step, latch)).or_insert((phi, next));
                // The first now stands for both, so it may promise only what both did.
                let flags = function[next].flags;
                function[first_next].flags &= flags;
                return first;
            }
        }
        phi
    }
}

/// The constant or the operand that an instruction comes to, if that is plain.
#[inline]
fn evaluate(function: &mut Function, value: Value, inst: &Inst) -> Option<Value> {
    match (inst.op, function.args(value)) {
        (Op::PHI, args) => {
            let mut others = args.iter().filter(|&&arg| arg != value);
            others.next().filter(|first| others.all(|other| other == *first)).copied()
        }
        (Op::SELECT, &[condition, a, b]) => function.bits(condition).map(|known| if known != 0 { a } else { b }),
        (Op::FREEZE, &[a]) => function.bits(a).map(|_| a),
        (Op::ADDRSPACECAST, &[a]) => {
            let (inner, outer) = (&function[a], inst.access());
            let swapped = outer
                .with(Field::SPACE, outer.get(Field::SOURCE_SPACE))
                .with(Field::SOURCE_SPACE, outer.get(Field::SPACE));
            let is_round_trip = inner.op == Op::ADDRSPACECAST && inner.access() == swapped;
            is_round_trip.then(|| function.arg(a, 0)).filter(|&original| function[original].ty == inst.ty)
        }
        (op, &[a]) if inst.ty.is_int() && inst.ty.bits() <= 64 => {
            let bits = op.evaluate_cast(function[a].ty, function.bits(a)?)?;
            Some(function.constant(inst.ty, bits))
        }
        (op, &[a, b]) => match (function.bits(a), function.bits(b)?) {
            (Some(known), other) => {
                op.evaluate(function[a].ty, known, other).map(|bits| function.constant(inst.ty, bits))
            }
            (None, 0) if matches!(op, Op::ADD | Op::SUB | Op::OR | Op::XOR | Op::SHL | Op::LSHR | Op::ASHR) => Some(a),
            (None, 1) if op == Op::MUL => Some(a),
            (None, 0) if op == Op::AND => Some(b),
            (None, ones) if op == Op::OR && ones == inst.ty.mask() => Some(b),
            _ => None,
        },
        _ => None,
    }
}
