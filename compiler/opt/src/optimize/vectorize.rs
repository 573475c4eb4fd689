//! Joins neighbouring loads, and neighbouring stores, of one block into vector accesses.
//!
//! Accesses with one base gather in a group. A load may move up to the first of its group, and a store down to the
//! last, so a group closes when something comes between that may touch the same memory.

use lowerdeck_ir::{Access, Block, Field, Function, Inst, Op, Ty, Value};
use lowerdeck_runtime::tables::Effect;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Context;
use crate::edit::{Editor, Values, edit};

/// These bound the work for each instruction.
const OPEN_GROUPS: usize = 12;
const GROUP_SIZE: usize = 64;

#[derive(Clone, Copy)]
struct Member {
    inst: Value,
    /// Its place in the block.
    index: u32,
    offset: i64,
    ty: Ty,
    access: Access,
}

struct Group {
    base: Value,
    is_store: bool,
    /// The members' attributes, but for their alignment.
    access: Access,
    members: SmallVec<[Member; 4]>,
}

struct Run {
    base: Value,
    is_store: bool,
    access: Access,
    members: SmallVec<[Member; 4]>,
}

struct Plan<'p, 's> {
    context: &'p Context<'p, 's>,
    open: Vec<Group>,
    runs: Vec<Run>,
    /// For each member of a run: the run, if the vector access takes this member's place.
    joined: FxHashMap<Value, Option<usize>>,
}

pub fn vectorize(context: &Context, function: &mut Function) {
    let mut plan = Plan { context, open: Vec::new(), runs: Vec::new(), joined: FxHashMap::default() };
    let blocks: Vec<_> = function.blocks().filter(|&block| plan.scan(function, block)).collect();
    edit(function, blocks.into_iter(), |editor, value| match plan.joined.get(&value) {
        None => editor.keep(value),
        Some(None) => {}
        Some(&Some(run)) => join(editor, &plan.runs[run]),
    });
    function.settle();
}

impl Plan<'_, '_> {
    /// Says whether it found anything to join.
    fn scan(&mut self, function: &Function, block: Block) -> bool {
        let before = self.runs.len();
        for (&value, index) in function[block].iter().zip(0..) {
            let inst = &function[value];
            match self.context.effect(inst) {
                Effect::Pure => {}
                _ if matches!(inst.op, Op::LOAD | Op::STORE) && inst.access().is_plain() => {
                    self.meet(function, value, index)
                }
                Effect::Reads => self.close(|group| group.is_store),
                Effect::Writes => self.close(|_| true),
            }
        }
        self.runs.len() > before
    }

    fn meet(&mut self, function: &Function, inst: Value, index: u32) {
        let (is_store, access, address) =
            (function[inst].op == Op::STORE, function[inst].access(), function.arg(inst, 0));
        let ty = function[if is_store { function.arg(inst, 1) } else { inst }].ty;
        let (base, offset) = match *function.args(address) {
            [base, offset] if function[address].op == Op::ADD && function[offset].op == Op::CONSTANT => {
                (base, function[offset].ty.signed(function[offset].imm))
            }
            _ => (address, 0),
        };
        let member = Member { inst, index, offset, ty, access };
        let access = access.with(Field::ALIGN, 0);
        let context = self.context;
        self.close(|group| {
            if !(is_store || group.is_store)
                || !may_overlap(context, function, (base, access), (group.base, group.access))
            {
                return false;
            }
            // A load that joins later moves above this store, so its bytes are not known yet.
            !group.is_store || group.base != base || group.members.iter().any(|other| overlaps(other, &member))
        });
        if !matches!(ty.bits(), 8 | 16 | 32 | 64) || ty.element().bits() < 8 {
            return;
        }
        let is_its = |group: &Group| group.base == base && group.is_store == is_store && group.access == access;
        match self.open.iter().position(is_its) {
            Some(n) if self.open[n].members.len() < GROUP_SIZE => return self.open[n].members.push(member),
            Some(_) => self.close(is_its),
            None if self.open.len() == OPEN_GROUPS => {
                let oldest = self.open.remove(0);
                self.cut(oldest);
            }
            None => {}
        }
        self.open.push(Group { base, is_store, access, members: smallvec::smallvec![member] });
    }

    fn close(&mut self, is_closed: impl Fn(&Group) -> bool) {
        let mut index = 0;
        while let Some(group) = self.open.get(index) {
            if is_closed(group) {
                let group = self.open.remove(index);
                self.cut(group);
            } else {
                index += 1;
            }
        }
    }

    /// Finds the runs in a group: members of one size, side by side, and aligned as a whole.
    fn cut(&mut self, mut group: Group) {
        if group.members.len() < 2 {
            return;
        }
        group.members.sort_unstable_by_key(|member| (member.offset, member.index));
        group.members.dedup_by_key(|member| member.offset);
        let best = group.members.iter().copied().max_by_key(|member| member.access.align());
        let mut rest = &group.members[..];
        while let ([first, ..], Some(best)) = (rest, best) {
            let implied = best.access.at(first.offset.wrapping_sub(best.offset) as u64);
            let access = if implied.align() > first.access.align() { implied } else { first.access };
            let size = u64::from(first.ty.bits() / 8);
            let follows = |(member, n): &(&Member, u64)| {
                member.ty.bits() == first.ty.bits() && member.offset.abs_diff(first.offset) == n * size
            };
            let room = access.align().min(self.context.memory.widest_access) / size;
            let length = 1 << rest.iter().zip(0..room.max(1)).take_while(follows).count().ilog2();
            let (members, after) = rest.split_at(length);
            rest = after;
            if length > 1 {
                let places = members.iter().map(|member| (member.index, member.inst));
                let anchor = if group.is_store { places.max() } else { places.min() }.map(|place| place.1);
                self.joined.extend(
                    members
                        .iter()
                        .map(|member| (member.inst, (Some(member.inst) == anchor).then_some(self.runs.len()))),
                );
                self.runs.push(Run { base: group.base, is_store: group.is_store, access, members: members.into() });
            }
        }
    }
}

fn overlaps(a: &Member, b: &Member) -> bool {
    let (first, second) = if a.offset <= b.offset { (a, b) } else { (b, a) };
    second.offset.abs_diff(first.offset) < u64::from(first.ty.bits().div_ceil(8))
}

/// For accesses of which one is a store.
fn may_overlap(context: &Context, function: &Function, a: (Value, Access), b: (Value, Access)) -> bool {
    let [first, second] = [a.1, b.1].map(|access| context.tables.spaces[access.get(Field::SPACE) as usize]);
    let is_fixed =
        |access: Access, space: u32| access.get(Field::INVARIANT) == 1 || context.memory.read_only.contains(&space);
    let are_apart = first != second && [first, second].iter().all(|space| context.memory.inferred.contains(space));
    let are_two_objects = a.0 != b.0 && function[a.0].op == Op::ALLOCA && function[b.0].op == Op::ALLOCA;
    !(is_fixed(a.1, first) || is_fixed(b.1, second) || are_apart || are_two_objects)
}

fn join(editor: &mut Editor, run: &Run) {
    let first = run.members[0];
    let is_uniform = !first.ty.is_vector() && run.members.iter().all(|member| member.ty == first.ty);
    let element = if is_uniform { first.ty } else { Ty::int(first.ty.bits()) };
    let (ty, address_ty) = (Ty::vector(run.members.len() as u32, element), editor.ty(run.base));
    let offset = editor.function.constant(address_ty, first.offset as u64);
    let address = if first.offset == 0 { run.base } else { editor.op(Op::ADD, address_ty, &[run.base, offset]) };
    if run.is_store {
        let lanes: Values =
            run.members.iter().map(|member| editor.bitcast(editor.function.arg(member.inst, 1), element)).collect();
        let vector = editor.op(Op::BUILD, ty, &lanes);
        return editor.store(address, vector, run.access);
    }
    let vector = editor.emit(Inst::new(Op::LOAD, ty).with_access(run.access), &[address]);
    for (member, n) in run.members.iter().zip(0..) {
        let index = editor.function.constant(Ty::I32, n);
        let lane = editor.op(Op::EXTRACTELEMENT, element, &[vector, index]);
        let value = editor.bitcast(lane, member.ty);
        editor.function.replace(member.inst, value);
    }
}
