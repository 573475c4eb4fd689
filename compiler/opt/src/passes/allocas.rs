//! Moves each `alloca` of a fixed size to the entry block, where it is one slot of the frame and can be promoted.
//!
//! An `alloca` in a loop gives new memory on each trip. One slot will do if no trip can use an earlier trip's address:
//! either the address stays in values that the next trip makes anew, or the memory is released before the next trip.
//! NVVM IR has no growing stack, so there every such `alloca` is one slot.

use lowerdeck_ir::{Block, Dominators, Function, Op, Result, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::work::Work;

/// The searches of one function visit at most so many blocks and uses for each of its values.
const WORK_PER_VALUE: usize = 8;

struct Search<'f> {
    function: &'f Function,
    dominators: &'f Dominators,
    is_in_cycle: &'f [bool],
    /// The instructions that use each pointer, with their blocks.
    users: FxHashMap<Value, Vec<(Value, Block)>>,
    allowance: usize,
}

pub fn run(work: &mut Work) -> Result<bool> {
    let function = &mut work.body.function;
    let is_fixed = |value: Value| function.fixed_size(value).is_some();
    let mut found = Vec::new();
    for block in function.blocks().skip(1) {
        found.extend(function[block].iter().filter(|&&value| is_fixed(value)).map(|&value| (value, block)));
    }
    if found.is_empty() {
        return Ok(false);
    }
    let (cfg, dominators) = work.analyses.dominators(function);
    let is_in_cycle = cfg.cycles();
    if !work.header.is_nvvm && found.iter().any(|&(_, block)| is_in_cycle[block.index()]) {
        let allowance = WORK_PER_VALUE * function.value_count();
        let users = pointer_users(function);
        let mut search = Search { function, dominators, is_in_cycle: &is_in_cycle, users, allowance };
        found.retain(|&(alloca, block)| !is_in_cycle[block.index()] || search.ends_with_its_trip(alloca, block));
    }
    let moved: FxHashSet<Value> = found.iter().map(|&(alloca, _)| alloca).collect();
    for &block in &cfg.order[1..] {
        function[block].retain(|value| !moved.contains(value));
    }
    function[Block::ENTRY].splice(0..0, found.iter().map(|&(alloca, _)| alloca));
    Ok(!found.is_empty())
}

fn pointer_users(function: &Function) -> FxHashMap<Value, Vec<(Value, Block)>> {
    let mut users = FxHashMap::<_, Vec<_>>::default();
    for block in function.blocks() {
        for &inst in &function[block] {
            for &arg in function.args(inst).iter().filter(|&&arg| function[arg].ty.is_pointer()) {
                users.entry(arg).or_default().push((inst, block));
            }
        }
    }
    users
}

impl Search<'_> {
    fn ends_with_its_trip(&mut self, alloca: Value, home: Block) -> bool {
        let function = self.function;
        let mut seen = FxHashSet::from_iter([alloca]);
        let mut pending = vec![alloca];
        while let Some(pointer) = pending.pop() {
            for &(user, block) in self.users.get(&pointer).into_iter().flatten() {
                let Some(left) = self.allowance.checked_sub(1) else { return false };
                self.allowance = left;
                let op = function[user].op;
                // A value whose definition the `alloca` dominates is made anew after it, before any use.
                let is_made_anew = block != home && self.dominators.dominates(home, block);
                let is_derived = match op {
                    Op::PTRADD | Op::ADDRSPACECAST | Op::SELECT | Op::FREEZE => true,
                    Op::PHI => is_made_anew || !self.is_in_cycle[block.index()],
                    _ => false,
                };
                if is_derived && function[user].ty.is_pointer() {
                    if seen.insert(user) {
                        pending.push(user);
                    }
                    continue;
                }
                let is_address = |n: usize| op.address_operands().iter().any(|operand| operand.0 == n);
                let mut operands = function.args(user).iter().enumerate();
                if !op.is_integer_compare()
                    && !op.is_marker()
                    && operands.any(|(n, &arg)| arg == pointer && !is_address(n))
                {
                    return false;
                }
            }
        }
        true
    }
}
