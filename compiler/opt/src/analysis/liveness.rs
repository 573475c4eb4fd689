//! Where the contents of each alloca are live, which is where a read may still see them.
//!
//! This is the usual backward dataflow, with a bit for each alloca whose address does not escape. A lifetime marker, or
//! a write of the whole alloca, ends what it held.

use lowerdeck_ir::{Block, Cfg, Function, Op, Traits, Types, Value};
use rustc_hash::FxHashMap;

use super::alias::Aliases;
use super::linear::strip_offsets_and_cast;
use super::objects::Use;

/// Each round carries facts round one more level of loops. Past so many, all is taken to be live.
const ROUNDS: usize = 16;

/// A set of the tracked allocas.
pub type Slots = u128;

/// What one instruction does to the tracked allocas.
#[derive(Clone, Copy)]
pub struct Touch {
    pub inst: Value,
    pub reads: Slots,
    pub writes: Slots,
    pub kills: Slots,
}

pub struct SlotLiveness {
    pub allocas: Vec<Value>,
    numbers: FxHashMap<Value, usize>,
    touches: Vec<Vec<Touch>>,
    live_in: Vec<Slots>,
}

impl Touch {
    fn live_before(&self, live_after: Slots) -> Slots {
        live_after & !self.kills | self.reads
    }
}

impl SlotLiveness {
    pub fn new(function: &Function, cfg: &Cfg, aliases: &Aliases, types: &Types) -> Option<Self> {
        let is_tracked = |&value: &Value| function.fixed_size(value).is_some() && aliases.is_private(function, value);
        let allocas: Vec<_> =
            function[Block::ENTRY].iter().copied().filter(is_tracked).take(Slots::BITS as usize).collect();
        allocas.first()?;
        let numbers = allocas.iter().copied().zip(0..).collect();
        let mut liveness =
            SlotLiveness { allocas, numbers, touches: Vec::new(), live_in: vec![0; function.block_count()] };
        for block in function.blocks() {
            let touches =
                function[block].iter().filter_map(|&inst| liveness.touch(function, aliases, types, inst)).collect();
            liveness.touches.push(touches);
        }
        for _ in 0..ROUNDS {
            let mut has_changed = false;
            for &block in cfg.order.iter().rev() {
                let live = liveness.visit_backwards(function, block, |_, _| {});
                has_changed |= std::mem::replace(&mut liveness.live_in[block.index()], live) != live;
            }
            if !has_changed {
                return Some(liveness);
            }
        }
        None
    }

    /// An alloca's place in [`allocas`](Self::allocas), and so its bit in a set.
    pub fn number(&self, alloca: Value) -> Option<usize> {
        self.numbers.get(&alloca).copied()
    }

    fn touch(&self, function: &Function, aliases: &Aliases, types: &Types, inst: Value) -> Option<Touch> {
        let op = function[inst].op;
        let mut touch = Touch { inst, reads: 0, writes: 0, kills: 0 };
        for (n, &arg) in function.args(inst).iter().enumerate() {
            let object = aliases.object(arg);
            if object == Value::NONE || function[object].op != Op::ALLOCA {
                continue;
            }
            let Some(number) = self.number(object) else { continue };
            let slot = 1 << number;
            let found = aliases.use_by(function, inst, n);
            if found.contains(Use::READ) {
                touch.reads |= slot;
            }
            if found.contains(Use::WRITE) {
                touch.writes |= slot;
            }
            let written = match op {
                Op::STORE => Some(types.store_size(function.accessed_type(inst))),
                _ if op.is(Traits::BULK) && n == 0 => function.bits(function.arg(inst, 2)),
                _ => None,
            };
            let is_whole =
                written >= function.fixed_size(object) && strip_offsets_and_cast(function, arg) == (object, 0);
            if is_whole || matches!(op, Op::LIFETIME_START | Op::LIFETIME_END) {
                touch.kills |= slot;
            }
        }
        (touch.reads | touch.writes | touch.kills != 0).then_some(touch)
    }

    /// Visits what a block does, last first, each with what is live after it. Gives what is live at its start.
    pub fn visit_backwards(&self, function: &Function, block: Block, mut visit: impl FnMut(&Touch, Slots)) -> Slots {
        let mut live = function.successors(block).iter().fold(0, |live, next| live | self.live_in[next.index()]);
        for touch in self.touches[block.index()].iter().rev() {
            visit(touch, live);
            live = touch.live_before(live);
        }
        live
    }
}

/// The numbers of a set's members.
pub fn members(mut set: Slots) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(first)
    })
}
