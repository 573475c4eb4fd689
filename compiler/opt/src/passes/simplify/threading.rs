//! Jump threading: where the edge into a small block decides its branch, that edge gets a copy of the block which
//! jumps straight on.
//!
//! Iterators make this shape: `next` returns whether there is an item, and its caller branches on that again.

use lowerdeck_ir::{Block, Cfg, Dominators, Flags, KnownBits, Loops, Op, Range, Ty, Value};
use smallvec::SmallVec;

use super::Walk;
use super::facts::{Fact, fact_type};
use crate::analysis::cost;
use crate::analysis::effects::Effects;
use crate::passes::sccp::taken_target;
use crate::ssa::Repair;
use crate::work::Work;

/// A block may cost this much and still be copied. Threads that took different edges then run it apart.
const LARGEST_COPY: usize = 4;
/// It may have so many instructions besides its phis, free ones included.
const LONGEST_BLOCK: usize = 40;
/// A condition is evaluated through so many of the block's instructions.
const DEEPEST: u32 = 5;
/// Each round of threading costs a walk of the function, and a chain of tests on one condition takes a round for each.
/// So a function gets only so many rounds that thread less than one edge for so many values.
const MOST_SPARSE_THREADINGS: u32 = 4;
const VALUES_PER_SPARSE_THREAD: usize = 4096;

/// Control that comes from `from` into `through` always leaves for `to`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Thread {
    through: Block,
    to: Block,
    from: Block,
}

impl Walk<'_, '_> {
    /// A loop's header is never threaded, since the loop would get a second way in.
    pub fn may_thread(&self, block: Block) -> bool {
        let function = &*self.function;
        let body = &function[block][function.phis(block).len()..];
        let may_be_copied = |&value: &Value| {
            function[value].op != Op::ALLOCA && !self.oracle.effects(function, value).contains(Effects::CONVERGENT)
        };
        matches!(function[function.terminator(block)].op, Op::BRANCH | Op::SWITCH)
            && body.len() <= LONGEST_BLOCK
            && self.cfg.predecessors(block).iter().all(|&from| !self.cfg.goes_back(from, block))
            && body[..body.len() - 1].iter().map(|&value| cost::of(function, value)).sum::<usize>() <= LARGEST_COPY
            && body.iter().all(may_be_copied)
    }

    /// The facts must be those of the edge from the block in hand.
    pub fn look_for_thread(&mut self, through: Block) {
        let terminator = self.function.terminator(through);
        let (_, key) = self.on_edge(self.function.arg(terminator, 0), through, DEEPEST);
        let is_narrow = self.function[self.function.arg(terminator, 0)].ty.word_bits().is_some();
        if let Some(to) =
            key.range.constant().filter(|_| is_narrow).and_then(|key| taken_target(self.function, terminator, key))
        {
            self.state.threads.push(Thread { through, to, from: self.block });
        }
    }

    /// What a value of `block` would be, coming from the block in hand. Also gives the value that it would equal, if that
    /// exists already.
    fn on_edge(&self, value: Value, block: Block, depth: u32) -> (Option<Value>, Fact) {
        let function = &*self.function;
        let mut value = function.resolve(value);
        let inst = &function[value];
        let ty = fact_type(inst.ty).unwrap_or(Ty::I64);
        let unknown = (None, Fact::unknown(ty));
        let is_outside = self.is_defined_above(value, block);
        if is_outside || inst.op == Op::PHI {
            if !is_outside {
                let Some(incoming) = function.incoming(value, self.block) else { return unknown };
                value = function.resolve(incoming);
            }
            let value = self.through_selects(value);
            return (Some(value), self.fact(value));
        }
        let Some(depth) = depth.checked_sub(1).filter(|_| inst.ty.word_bits().is_some()) else { return unknown };
        let fact = match (inst.op, function.args(value)) {
            (Op::SELECT, &[condition, a, b]) => match self.on_edge(condition, block, depth).1.range.constant() {
                Some(holds) => return self.on_edge(if holds != 0 { a } else { b }, block, depth),
                None => self.on_edge(a, block, depth).1.either(self.on_edge(b, block, depth).1),
            },
            (Op::PTRTOINT, &[a]) if ty == Ty::I64 => self.on_edge(a, block, depth).1,
            (op @ (Op::ZEXT | Op::SEXT | Op::TRUNC), &[a]) if function[a].ty.word_bits().is_some() => {
                let source = self.on_edge(a, block, depth).1;
                Fact::new(
                    ty,
                    Range::after_cast(op, ty, source.range),
                    KnownBits::after_cast(op, function[a].ty, ty, source.bits),
                )
            }
            (op, &[a, b]) if op.is_integer_compare() && fact_type(function[a].ty).is_some() => {
                let outcome = match (self.on_edge(a, block, depth), self.on_edge(b, block, depth)) {
                    ((Some(a), _), (Some(b), _)) => self.decide(op, a, b),
                    ((_, a_fact), (_, b_fact)) if function[a].ty.is_int() => {
                        Range::compare(op, a_fact.range, b_fact.range)
                    }
                    _ => None,
                };
                let Some(holds) = outcome else { return unknown };
                Fact::exactly(Ty::I1, holds.into())
            }
            (op, &[a, b]) if op.is_core() && function[a].ty == ty => {
                let [a, b] = [a, b].map(|side| self.on_edge(side, block, depth).1);
                let range = Range::after_binary(op, Flags::empty(), ty, a.range, b.range);
                Fact::new(ty, range, KnownBits::after_binary(op, ty, a.bits, b.bits))
            }
            _ => return unknown,
        };
        (None, fact)
    }
}

/// Threads leave a loop on different trips, and wait for each other where its exits join. Without that block, each would
/// run what follows its exit alone.
fn joins_loop_exits(cfg: &Cfg, dominators: &Dominators, loops: &Loops, from: Block, block: Block) -> bool {
    /// A loop is looked for among so many dominators.
    const LONGEST_EXIT: usize = 12;
    // The header of the loop that a predecessor comes from, and its first dominator outside that loop.
    let way_out = |mut above: Block| {
        let mut exit = above;
        for _ in 0..LONGEST_EXIT {
            if let Some(natural) = loops.innermost(above).filter(|natural| !loops.contains(natural, block)) {
                return Some((natural.header, exit));
            }
            if dominators.dominates(above, block) {
                break;
            }
            (exit, above) = (above, dominators.parent(above));
        }
        None
    };
    way_out(from).is_some_and(|(header, exit)| {
        let mut others = cfg.predecessors(block).iter().filter_map(|&other| way_out(other));
        others.any(|other| other.0 == header && other.1 != exit)
    })
}

/// Carries out what the walk found, and says whether there was anything. If so, dead edges are gone too.
pub fn apply(work: &mut Work) -> bool {
    let mut threads = std::mem::take(&mut work.buffers.simplify.threads);
    let function = &mut work.body.function;
    let cloner = &mut work.buffers.cloner;
    threads.retain(|thread| {
        function.successors(thread.through).len() > 1 && function.successors(thread.through).contains(&thread.to)
    });
    if !threads.is_empty() {
        let (cfg, dominators, loops) = work.analyses.loops(function);
        threads.retain(|thread| !joins_loop_exits(cfg, dominators, loops, thread.from, thread.through));
    }
    if threads.is_empty() {
        return false;
    }
    if threads.len() * VALUES_PER_SPARSE_THREAD < function.value_count() {
        if work.progress.sparse_threadings == MOST_SPARSE_THREADINGS {
            return false;
        }
        work.progress.sparse_threadings += 1;
    }
    // A block is copied before an edge out of it is redirected, so that each copy's target is still its successor.
    let cfg = work.analyses.cfg(function);
    threads.sort_unstable_by_key(|thread| (cfg.rank(thread.through), *thread));
    let mut repair = Repair::default();
    for group in threads.chunk_by(|a, b| (a.through, a.to) == (b.through, b.to)) {
        let Thread { through, to, .. } = group[0];
        let sources: SmallVec<[Block; 4]> = group.iter().map(|thread| thread.from).collect();
        cloner.clone_blocks(function, &[through]);
        let copy = cloner.copy_of_block(through);
        function.rename_predecessors(copy, |from| sources.contains(&from).then_some(from));
        function.set_terminator(function.terminator(copy), Op::JUMP, &[], &[to]);
        for index in 0..function.phis(to).len() {
            let phi = function[to][index];
            let incoming = function.incoming(phi, through).map(|value| (copy, cloner.copy_of(value)));
            function.extend_incoming(phi, incoming);
        }
        for &from in &sources {
            function.redirect(from, through, copy);
        }
        repair.note_copy(function, cloner, through, |_| true);
    }
    repair.finish(function, work.analyses, &mut work.buffers.ssa, work.context.types());
    true
}
