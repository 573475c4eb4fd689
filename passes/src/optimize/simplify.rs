//! One walk that folds constants, settles branches and merges equal computations; and the removal of dead code.

use std::collections::hash_map::Entry;

use lowerdeck_runtime::ir::{Block, Cfg, Dominators, Field, Flags, Function, Inst, Op, Ty, Value};
use lowerdeck_runtime::tables::Effect;
use rustc_hash::FxHashMap;

use super::branches::settle_branch;
use crate::Context;
use crate::edit::{Editor, address_operands, edit, instructions};

#[derive(Default)]
pub struct Simplifier {
    seen: FxHashMap<Computation, (Value, Block)>,
    is_live: Vec<bool>,
    pending: Vec<Value>,
}

#[derive(PartialEq, Eq, Hash)]
struct Computation {
    op: Op,
    /// Those that change a float's value. The others are left out, and merging keeps what both had.
    flags: Flags,
    ty: Ty,
    access: u32,
    args: [Value; 3],
}

pub(super) struct Walk<'w, 's> {
    context: &'w Context<'w, 's>,
    dominators: &'w Dominators,
    seen: &'w mut FxHashMap<Computation, (Value, Block)>,
}

const POISON_FLAGS: Flags = Flags::NUW.union(Flags::NSW).union(Flags::EXACT).union(Flags::DISJOINT).union(Flags::NNEG);

impl Simplifier {
    /// Says whether it settled a branch, which leaves the graph out of date.
    pub fn run(&mut self, context: &Context, function: &mut Function, cfg: &Cfg, dominators: &Dominators) -> bool {
        self.seen.clear();
        self.seen.shrink_to(2 * function.value_count());
        self.seen.reserve(function.value_count() / 2);
        let (mut walk, mut settled) = (Walk { context, dominators, seen: &mut self.seen }, false);
        edit(function, cfg.order.iter().copied(), |editor, value| {
            let function = &mut *editor.function;
            for n in 0..function[value].args.len as usize {
                function.args_mut(value)[n] = function.resolve(function.arg(value, n));
            }
            let op = function[value].op;
            settled |= op.is_terminator() && settle_branch(function, value);
            for &(n, _) in address_operands(op) {
                editor.function.args_mut(value)[n] = walk.split_address(editor, editor.function.arg(value, n));
            }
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
        let is_fixed_load = inst.op == Op::LOAD && inst.access().get(Field::INVARIANT) == 1 && inst.access().is_plain();
        let is_mergeable = is_fixed_load || self.context.effect(&inst) == Effect::Pure;
        if !is_mergeable || inst.args.len > 3 || function.result_count(value) != 1 {
            return value;
        }
        let mut args = [Value::NONE; 3];
        args[..inst.args.len as usize].copy_from_slice(function.args(value));
        if inst.op >= Op::FIRST_DECLARED && self.context.tables.op(inst.op).commutative && args[0] > args[1] {
            args.swap(0, 1);
        }
        match self.seen.entry(Computation {
            op: inst.op,
            flags: inst.flags - POISON_FLAGS,
            ty: inst.ty,
            access: inst.imm as u32,
            args,
        }) {
            Entry::Occupied(earlier) if self.dominators.dominates(earlier.get().1, editor.block) => {
                function[earlier.get().0].flags &= inst.flags;
                earlier.get().0
            }
            entry => entry.insert_entry((value, editor.block)).get().0,
        }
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
