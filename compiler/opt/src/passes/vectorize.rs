//! Joins neighbouring loads, and neighbouring stores, of one block into vector accesses.
//!
//! Accesses with one base gather in a group. A load moves up to the first of its group, so it joins only if no store
//! since then may touch it. A store moves down to the last, so its group closes when something may touch a member.
//!
//! It needs constants at the ends of addresses, as `addresses` leaves them. It leaves the blocks as they were.
//!
//! ```text
//! %a = load f32 %p, align 8
//! %b = load f32 %p + 4          =>     %v = load <2 x f32> %p, align 8
//! ```

use lowerdeck_ir::{
    Access, Block, Body, Cfg, Editor, Field, FunctionHeader, Inst, Op, Result, Ty, Types, Value, Values, edit,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::alias::{Aliases, Place};
use crate::analysis::effects::{Effects, Oracle};
use crate::analysis::linear::strip_offsets;
use crate::work::Work;

/// These bound the work for each instruction.
const OPEN_GROUPS: usize = 12;
const GROUP_SIZE: usize = 64;
const MOST_CROSSED: usize = 16;

#[derive(Clone, Copy)]
struct Member {
    inst: Value,
    /// Its place in the block.
    index: u32,
    base: Value,
    offset: i64,
    /// With an integer for a pointer.
    ty: Ty,
    size: u32,
    access: Access,
}

struct Group {
    is_store: bool,
    members: SmallVec<[Member; 4]>,
    /// For loads, the stores that stand after the first of them, or may move there.
    crossed: SmallVec<[Member; 2]>,
}

struct Run {
    is_store: bool,
    access: Access,
    members: SmallVec<[Member; 4]>,
}

/// Answers whether two accesses overlap. Most blocks never ask about two bases, so the analysis waits until one does.
struct Overlaps<'p, 's> {
    oracle: Oracle<'p, 's>,
    header: &'p FunctionHeader,
    body: &'p Body,
    cfg: &'p Cfg,
    aliases: Option<Aliases<'p, 's>>,
    places: FxHashMap<Value, Place>,
}

struct Plan<'p, 's> {
    overlaps: Overlaps<'p, 's>,
    open: Vec<Group>,
    runs: Vec<Run>,
    /// For each member of a run: the run, if the vector access takes this member's place.
    joined: FxHashMap<Value, Option<usize>>,
}

pub fn run(work: &mut Work) -> Result<bool> {
    let body = &*work.body;
    let cfg = work.analyses.cfg(&body.function);
    let overlaps =
        Overlaps { oracle: work.oracle, header: work.header, body, cfg, aliases: None, places: FxHashMap::default() };
    let mut plan = Plan { overlaps, open: Vec::new(), runs: Vec::new(), joined: FxHashMap::default() };
    let blocks: Vec<_> = body.function.blocks().filter(|&block| plan.scan(block)).collect();
    let Plan { runs, joined, .. } = plan;
    let function = &mut work.body.function;
    edit(function, blocks.into_iter(), |editor, value| match joined.get(&value) {
        None => editor.keep(value),
        Some(None) => {}
        Some(&Some(run)) => join(editor, work.context.types(), &runs[run]),
    });
    function.resolve_aliases();
    Ok(!runs.is_empty())
}

impl Overlaps<'_, '_> {
    /// Whether any of some accesses with one base may overlap another. One side is a store.
    fn any(&mut self, group: &[Member], other: &Member) -> bool {
        let first = &group[0];
        if first.base == other.base {
            return group.iter().any(|member| member.overlaps(other));
        }
        let function = &self.body.function;
        let bases = [first, other].map(|member| &function[member.base]);
        let spaces = bases.map(|base| base.ty.space().unwrap_or(0));
        let inferred = &self.oracle.context.memory.inferred;
        if bases.iter().all(|base| base.op == Op::ALLOCA)
            || [first, other].iter().any(|member| member.access.get(Field::INVARIANT) == 1)
            || (spaces[0] != spaces[1] && spaces.iter().all(|space| inferred.contains(space)))
        {
            return false;
        }
        let aliases = self.aliases.get_or_insert_with(|| Aliases::new(self.oracle, self.header, function, self.cfg));
        if aliases.are_distinct(function, aliases.object(first.base), aliases.object(other.base)) {
            return false;
        }
        let mut place_of = |aliases: &mut Aliases, member: &Member| {
            *self.places.entry(member.inst).or_insert_with(|| aliases.place(function, member.inst, 0))
        };
        let place = place_of(aliases, other);
        let overlaps = |member: &Member| {
            let own = place_of(aliases, member);
            !own.is_constant && aliases.may_overlap(self.body, &own, &place)
        };
        !place.is_constant && group.iter().any(overlaps)
    }
}

impl Member {
    /// For two accesses with one base.
    fn overlaps(&self, other: &Member) -> bool {
        let distance = other.offset.wrapping_sub(self.offset) as u64;
        distance < self.size.into() || distance.wrapping_neg() < other.size.into()
    }

    fn is_like(&self, other: &Member) -> bool {
        self.base == other.base && self.access.with(Field::ALIGN, 0) == other.access.with(Field::ALIGN, 0)
    }
}

impl Plan<'_, '_> {
    /// Says whether it found anything to join.
    fn scan(&mut self, block: Block) -> bool {
        let Overlaps { oracle, body, .. } = self.overlaps;
        let function = &body.function;
        let before = self.runs.len();
        for (&inst, index) in function[block].iter().zip(0..) {
            let effects = oracle.effects(function, inst);
            let Inst { op, .. } = function[inst];
            if matches!(op, Op::LOAD | Op::STORE) && !effects.contains(Effects::PINNED) {
                let (base, offset) = strip_offsets(function, function.arg(inst, 0));
                let ty = oracle.context.offset_type(function.accessed_type(inst));
                let size = ty.bits().div_ceil(u8::BITS);
                let member = Member { inst, index, base, offset, ty, size, access: function[inst].access() };
                self.meet(member, op == Op::STORE);
            } else if !effects.is_removable() {
                self.close(|_, _| true);
            } else if effects.contains(Effects::READS) {
                self.close(|group, _| group.is_store);
            }
        }
        self.runs.len() > before
    }

    fn meet(&mut self, member: Member, is_store: bool) {
        let is_its = |group: &Group| group.is_store == is_store && group.members[0].is_like(&member);
        self.close(|group, overlaps| {
            let is_full = is_its(group) && group.members.len() == GROUP_SIZE;
            let is_hit = match (group.is_store, is_store) {
                (true, _) => overlaps.any(&group.members, &member),
                (false, true) => group.crossed.len() >= MOST_CROSSED,
                (false, false) => {
                    is_its(group) && group.crossed.chunk_by(Member::is_like).any(|stores| overlaps.any(stores, &member))
                }
            };
            is_full || is_hit
        });
        if is_store {
            self.cross(member, self.open.iter().position(is_its));
        }
        if !matches!(member.ty.bits(), 8 | 16 | 32 | 64) || member.ty.element().bits() < u8::BITS {
            return;
        }
        if let Some(group) = self.open.iter_mut().find(|group| is_its(group)) {
            return group.members.push(member);
        }
        if self.open.len() == OPEN_GROUPS {
            let oldest = self.open.remove(0);
            self.cut(oldest);
        }
        self.open.push(Group { is_store, members: smallvec::smallvec![member], crossed: SmallVec::new() });
    }

    /// Notes a store in the open groups of loads. The earlier stores of its group, if it has one, may move down to it.
    fn cross(&mut self, store: Member, its_group: Option<usize>) {
        let earlier = its_group.map(|n| std::mem::take(&mut self.open[n].members)).unwrap_or_default();
        for loads in self.open.iter_mut().filter(|group| !group.is_store) {
            if earlier.last().is_some_and(|last| last.index < loads.members[0].index) {
                loads.crossed.extend_from_slice(&earlier);
            }
            loads.crossed.push(store);
        }
        if let Some(n) = its_group {
            self.open[n].members = earlier;
        }
    }

    fn close(&mut self, mut is_closed: impl FnMut(&Group, &mut Overlaps) -> bool) {
        let mut index = 0;
        while let Some(group) = self.open.get(index) {
            if is_closed(group, &mut self.overlaps) {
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
        let memory = &self.overlaps.oracle.context.memory;
        let function = &self.overlaps.body.function;
        let base = &function[group.members[0].base];
        let is_global = base.ty == Ty::pointer(memory.global);
        group.members.sort_unstable_by_key(|member| (member.offset, member.index));
        group.members.dedup_by_key(|member| member.offset);
        let mut best =
            group.members.iter().copied().max_by_key(|member| member.access.align()).expect("a group has members");
        // A slot of the frame can be given whatever alignment its accesses want.
        if function.fixed_size(best.base).is_some() {
            best = Member {
                offset: 0,
                access: best.access.with(Field::ALIGN, memory.widest_access.trailing_zeros()),
                ..best
            };
        }
        let mut rest = &group.members[..];
        while let [first, ..] = rest {
            let implied = best.access.at(first.offset.wrapping_sub(best.offset) as u64);
            let access = if implied.align() > first.access.align() { implied } else { first.access };
            let size = u64::from(first.size);
            let follows = |(member, n): &(&Member, u64)| {
                member.ty.bits() == first.ty.bits() && member.offset.abs_diff(first.offset) == n * size
            };
            // The longest accesses have only lanes that fill a register.
            let widest = if is_global && first.ty.bits() >= u32::BITS {
                memory.widest_global_access
            } else {
                memory.widest_access
            };
            let room = access.align().min(widest) / size;
            let length = 1 << rest.iter().zip(0..room.max(1)).take_while(follows).count().ilog2();
            let (members, after) = rest.split_at(length);
            rest = after;
            if length > 1 {
                let places = members.iter().map(|member| (member.index, member.inst));
                let anchor = if group.is_store { places.max() } else { places.min() }.map(|place| place.1);
                for member in members {
                    self.joined.insert(member.inst, (Some(member.inst) == anchor).then_some(self.runs.len()));
                }
                self.runs.push(Run { is_store: group.is_store, access, members: members.into() });
            }
        }
    }
}

fn join(editor: &mut Editor, types: &Types, run: &Run) {
    let first = run.members[0];
    let is_uniform = !first.ty.is_vector() && run.members.iter().all(|member| member.ty == first.ty);
    let element = if is_uniform { first.ty } else { Ty::int(first.ty.bits()) };
    let ty = Ty::vector(run.members.len() as u32, element);
    if editor.function.fixed_size(first.base).is_some() {
        let alloca = &mut editor.function[first.base];
        alloca.set_access(Access::aligned(alloca.access().align().max(run.access.align())));
    }
    let address = editor.offset(first.base, types.bits(editor.ty(first.base)), first.offset as u64);
    if run.is_store {
        let lane = |member: &Member| {
            editor.reinterpret(types, editor.function.resolve(editor.function.arg(member.inst, 1)), element)
        };
        let lanes: Values = run.members.iter().map(lane).collect();
        let vector = editor.op(Op::BUILD, ty, &lanes);
        return editor.store(address, vector, run.access);
    }
    let vector = editor.load(ty, address, run.access);
    for (member, n) in run.members.iter().zip(0..) {
        let index = editor.function.constant(Ty::I32, n);
        let lane = editor.op(Op::EXTRACTELEMENT, element, &[vector, index]);
        let value = editor.reinterpret(types, lane, editor.ty(member.inst));
        editor.function.replace(member.inst, value);
    }
}
