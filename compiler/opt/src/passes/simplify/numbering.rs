//! Value numbering: finds an earlier instruction that computes the same value.
//!
//! Blocks must come in a preorder of the dominator tree. An entry that does not dominate the block in hand can then
//! never dominate a later one, so the table needs no scopes.

use std::hash::{BuildHasher, Hash, Hasher};

use lowerdeck_ir::{Block, CallSite, Dominators, Flags, Function, InlineAsm, Inst, Op, Traits, Value};
use rustc_hash::{FxBuildHasher, FxHasher};

/// The table stays within the cache. Merging with an instruction that it has forgotten would hold a register for long.
const MOST_ENTRIES: usize = 1 << 15;
/// So many neighbouring entries are tried for one hash.
const PROBES: usize = 4;

#[derive(Clone, Copy)]
struct Entry {
    hash: u32,
    value: Value,
    block: Block,
}

const VACANT: Entry = Entry { hash: 0, value: Value::NONE, block: Block::NONE };

#[derive(Default)]
pub struct ValueTable(Vec<Entry>);

/// Where an instruction stands, and the tables that it may refer to.
#[derive(Clone, Copy)]
pub struct Site<'b> {
    pub block: Block,
    pub dominators: &'b Dominators,
    pub calls: &'b [CallSite],
    pub asms: &'b [InlineAsm],
}

impl<'b> Site<'b> {
    fn spelling(self, inst: &Inst) -> (&'b str, &'b str) {
        let asm = &self.asms[self.calls[inst.call_site()].asm as usize];
        (&asm.text, &asm.constraints)
    }
}

impl ValueTable {
    pub fn reset(&mut self, values: usize) {
        self.0.clear();
        self.0.resize((2 * values).next_power_of_two().min(MOST_ENTRIES) + PROBES, VACANT);
    }

    /// For an instruction whose result depends on its operands alone. The two may differ in [`Flags::HINTS`].
    #[inline]
    pub fn find_or_insert(&mut self, function: &Function, site: Site, value: Value) -> Option<Value> {
        let hash = hash(function, site, value);
        let start = hash as usize & (self.0.len() - PROBES - 1);
        let entries = &mut self.0[start..start + PROBES];
        let mut free = None;
        for (n, entry) in entries.iter().enumerate() {
            if entry.value == Value::NONE {
                free = free.or(Some(n));
                break;
            }
            if !site.dominators.dominates(entry.block, site.block) {
                free = free.or(Some(n));
            } else if entry.hash == hash && are_equal(function, site, *entry, value) {
                return Some(entry.value);
            }
        }
        // With no room, the oldest goes.
        let oldest = || (0..PROBES).min_by_key(|&n| entries[n].value).unwrap_or(0);
        entries[free.unwrap_or_else(oldest)] = Entry { hash, value, block: site.block };
        None
    }
}

#[inline]
fn hash(function: &Function, site: Site, value: Value) -> u32 {
    let inst = &function[value];
    let mut hasher: FxHasher = FxBuildHasher.build_hasher();
    hasher.write_u64(u64::from(inst.ty.0) << u16::BITS | u64::from(inst.op.0));
    match *function.args(value) {
        // The order is left out, since it may not matter.
        [a, b] => hasher.write_u64(u64::from(a.0.min(b.0)) << u32::BITS | u64::from(a.0.max(b.0))),
        ref args => args.iter().for_each(|arg| hasher.write_u32(arg.0)),
    }
    if inst.op == Op::ASM {
        site.spelling(inst).hash(&mut hasher);
    }
    hasher.finish() as u32
}

fn are_equal(function: &Function, site: Site, entry: Entry, value: Value) -> bool {
    let (old, new) = (&function[entry.value], &function[value]);
    let (old_args, new_args) = (function.args(entry.value), function.args(value));
    let are_swapped = matches!((old_args, new_args), ([a, b], [c, d]) if a == d && b == c);
    let has_same_operands = old_args == new_args || (are_swapped && new.op.is(Traits::COMMUTATIVE));
    let results = |value: Value| (0..function.result_count(value)).map(move |n| function[value.result(n)].ty);
    let has_same_details = || match new.op {
        // Assembly, also in a callee, may ask which threads are with it, and that changes at a branch.
        Op::ASM => entry.block == site.block && site.spelling(old) == site.spelling(new),
        Op::PHI => entry.block == site.block && function.blocks_of(entry.value) == function.blocks_of(value),
        Op::CALL => entry.block == site.block,
        _ => old.has_details_of(new),
    };
    old.op == new.op
        && old.flags - Flags::HINTS == new.flags - Flags::HINTS
        && has_same_operands
        && has_same_details()
        && results(entry.value).eq(results(value))
}
