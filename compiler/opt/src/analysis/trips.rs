//! How often a loop goes round.
//!
//! The count is found by running, on constants, just the instructions that the loop's tests depend on, until no path
//! leads round again. So any step will do, a shift or a product as well as a sum. A value that starts unknown is carried
//! as that start plus a constant, which counts pointers that walk an array.

use lowerdeck_ir::{Block, Cfg, Dominators, Flags, Function, Loop, Loops, Op, Traits, Ty, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::passes::sccp::taken_target;

/// So many instructions are run on each trip. The rest count as unknown.
const LARGEST_SLICE: usize = 96;
/// So many exits of a loop are looked at.
const MOST_EXITS: usize = 8;

/// A loop with one way in and one way round, and where its values stand.
#[derive(Clone, Copy)]
pub struct SimpleLoop<'l> {
    pub function: &'l Function,
    cfg: &'l Cfg,
    pub loops: &'l Loops,
    pub homes: &'l [Block],
    pub natural: &'l Loop,
    pub entering: Block,
    pub latch: Block,
}

/// `base` plus `offset`, or just `offset` if `base` is [`Value::NONE`].
#[derive(Clone, Copy, PartialEq, Eq)]
struct Symbolic {
    base: Value,
    offset: u64,
    /// Whether the sum is sure not to have wrapped, as signed.
    is_exact: bool,
}

type Known = FxHashMap<Value, Option<Symbolic>>;

/// A phi of the header that changes by a constant on each trip.
pub struct Counter {
    pub phi: Value,
    pub next: Value,
    pub step: i64,
}

impl Counter {
    /// `next` is what the phi gets from the latch.
    pub fn new(function: &Function, phi: Value, next: Value) -> Option<Counter> {
        let &[from, step] = function.args(next) else { return None };
        let step = function.signed(function.resolve(step))?;
        let step = match function[next].op {
            Op::ADD | Op::PTRADD => step,
            Op::SUB => step.checked_neg()?,
            _ => return None,
        };
        (function.resolve(from) == phi && step != 0).then_some(Counter { phi, next, step })
    }
}

impl<'l> SimpleLoop<'l> {
    pub fn new(
        function: &'l Function,
        cfg: &'l Cfg,
        loops: &'l Loops,
        homes: &'l [Block],
        natural: &'l Loop,
    ) -> Option<Self> {
        let &[entering, latch] = cfg.predecessors(natural.header) else { return None };
        (!loops.contains(natural, entering)).then_some(SimpleLoop {
            function,
            cfg,
            loops,
            homes,
            natural,
            entering,
            latch,
        })
    }

    pub fn blocks(&self) -> &'l [Block] {
        self.loops.blocks(self.natural)
    }

    /// Whether a trip runs each block at most once, in their order. A cycle with two ways in is no inner loop, so it
    /// must be looked for here.
    pub fn has_no_inner_cycle(&self) -> bool {
        let goes_forward = |&to: &Block| self.cfg.predecessors(to).iter().all(|&from| !self.cfg.goes_back(from, to));
        self.blocks().iter().filter(|&&block| block != self.natural.header).all(goes_forward)
    }

    pub fn defines(&self, value: Value) -> bool {
        self.homes.get(value.index()).is_some_and(|&home| self.loops.contains(self.natural, home))
    }

    pub fn is_header_phi(&self, value: Value) -> bool {
        self.function[value].op == Op::PHI && self.homes[value.index()] == self.natural.header
    }

    /// The distinct edges that leave it.
    pub fn exits(&self) -> Vec<(Block, Block)> {
        let leaving = |&from: &Block| {
            self.function
                .successors(from)
                .iter()
                .filter(|&&to| !self.loops.contains(self.natural, to))
                .map(move |&to| (from, to))
        };
        let mut exits: Vec<_> = self.blocks().iter().flat_map(leaving).collect();
        exits.sort_unstable();
        exits.dedup();
        exits
    }

    /// The blocks that may leave the loop and that every trip passes, the latch first.
    fn sure_exits(&self, dominators: &'l Dominators) -> impl Iterator<Item = Block> + 'l {
        let this = *self;
        let above = move |&block: &Block| (block != this.natural.header).then(|| dominators.parent(block));
        let leaves = move |&block: &Block| {
            this.function.successors(block).iter().any(|&next| !this.loops.contains(this.natural, next))
        };
        std::iter::successors(Some(self.latch), above).filter(leaves).take(MOST_EXITS)
    }

    /// How many times the header runs at most, if that is no more than `most`.
    pub fn most_trips(&self, most: usize) -> Option<usize> {
        let function = self.function;
        let slice = self.slice()?;
        let header = self.natural.header;
        let phi_count = slice[0].iter().take_while(|&&value| function[value].op == Op::PHI).count();
        let mut known = Known::default();
        // For each block that this trip may reach and that has been run: its only target, if it has just one.
        let mut taken: FxHashMap<Block, Option<Block>> = FxHashMap::default();
        let mut reached = FxHashSet::<Block>::default();
        for trip in 1..=most {
            let from = if trip == 1 { self.entering } else { self.latch };
            let carried =
                |&phi: &Value| (phi, function.incoming(phi, from).and_then(|value| self.lookup(&known, value)));
            known.extend(slice[0][..phi_count].iter().map(carried).collect::<SmallVec<[_; 4]>>());
            taken.clear();
            reached.clear();
            let mut has_compared = false;
            for (&block, values) in self.blocks().iter().zip(&slice) {
                if block != header && !reached.contains(&block) {
                    continue;
                }
                for &value in &values[if block == header { phi_count } else { 0 }..] {
                    let is_phi = function[value].op == Op::PHI;
                    let result =
                        if is_phi { self.merge(&known, &taken, value, block) } else { self.evaluate(&known, value) };
                    has_compared |= result.is_some() && function[value].op.is_integer_compare();
                    known.insert(value, result);
                }
                let terminator = function.terminator(block);
                let key = function
                    .args(terminator)
                    .first()
                    .and_then(|&key| self.lookup(&known, key))
                    .filter(|key| key.base == Value::NONE);
                let target = key.and_then(|key| taken_target(function, terminator, key.offset));
                has_compared |= target.is_some();
                taken.insert(block, target);
                reached.extend(target.as_ref().map_or(function.blocks_of(terminator), std::slice::from_ref));
            }
            // A cycle with two ways in can lead back to a block that was passed over.
            if self.blocks().iter().any(|block| reached.contains(block) && !taken.contains_key(block)) || !has_compared
            {
                return None;
            }
            if !reached.contains(&header) {
                return Some(trip);
            }
        }
        None
    }

    /// The instructions of each block that the loop's tests depend on. The tests that may leave it have the first claim.
    fn slice(&self) -> Option<Vec<Vec<Value>>> {
        let function = self.function;
        let leaves =
            |block: Block| function.successors(block).iter().any(|&next| !self.loops.contains(self.natural, next));
        let mut wanted = FxHashSet::default();
        let mut has_counter = false;
        for takes_exits in [true, false] {
            let blocks = self.blocks().iter().filter(|&&block| leaves(block) == takes_exits);
            let mut pending: Vec<_> =
                blocks.filter_map(|&block| function.args(function.terminator(block)).first().copied()).collect();
            while let Some(value) = pending.pop().filter(|_| wanted.len() < LARGEST_SLICE) {
                let op = function[value].op;
                if self.defines(value)
                    && op.is_core()
                    && !op.is(Traits::READS | Traits::UNPLACED)
                    && wanted.insert(value)
                {
                    has_counter |= self.is_header_phi(value);
                    pending.extend(function.args(value));
                }
            }
        }
        let of_block =
            |&block: &Block| function[block].iter().copied().filter(|value| wanted.contains(value)).collect();
        has_counter.then(|| self.blocks().iter().map(of_block).collect())
    }

    /// The one value that a phi gets on the edges that this trip may take.
    fn merge(
        &self,
        known: &Known,
        taken: &FxHashMap<Block, Option<Block>>,
        phi: Value,
        block: Block,
    ) -> Option<Symbolic> {
        let edges = || self.function.args(phi).iter().zip(self.function.blocks_of(phi));
        if edges().any(|(_, &from)| self.cfg.goes_back(from, block)) {
            return None;
        }
        let live =
            edges().filter(|(_, from)| taken.get(from).is_some_and(|only| only.is_none_or(|only| only == block)));
        live.map(|(&value, _)| self.lookup(known, value)).reduce(|a, b| a.filter(|_| a == b))?
    }

    fn lookup(&self, known: &Known, value: Value) -> Option<Symbolic> {
        let function = self.function;
        let inst = &function[value];
        if self.defines(value) {
            return *known.get(&value)?;
        }
        Some(match (inst.op, function.args(value)) {
            (Op::CONSTANT, _) if inst.ty.is_int() => Symbolic::constant(inst.bits()),
            (Op::UNDEF, _) => return None,
            (Op::ADD | Op::PTRADD, &[base, step]) if let Some(step) = function.signed(step) => {
                Symbolic { base, offset: step as u64, is_exact: inst.flags.contains(Flags::NSW) }
            }
            _ => Symbolic { base: value, offset: 0, is_exact: true },
        })
    }

    fn evaluate(&self, known: &Known, value: Value) -> Option<Symbolic> {
        let function = self.function;
        let inst = &function[value];
        let constant = |value: Value| self.lookup(known, value).filter(|it| it.base == Value::NONE).map(|it| it.offset);
        match (inst.op, function.args(value)) {
            (Op::SELECT, &[condition, a, b]) => match constant(condition) {
                Some(holds) => self.lookup(known, if holds != 0 { a } else { b }),
                None => self.lookup(known, a).filter(|&a| self.lookup(known, b) == Some(a)),
            },
            (Op::AND, &[a, b]) if constant(a) == Some(0) || constant(b) == Some(0) => Some(Symbolic::constant(0)),
            (Op::OR, &[a, b]) if inst.ty.bits() == 1 && (constant(a) == Some(1) || constant(b) == Some(1)) => {
                Some(Symbolic::constant(1))
            }
            (op, &[a]) => {
                inst.ty.word_bits()?;
                op.evaluate_cast(function[a].ty, constant(a)?).map(|bits| Symbolic::constant(bits & inst.ty.mask()))
            }
            (op, &[a, b]) => {
                let ty = function[a].ty;
                let (left, right) = (self.lookup(known, a)?, self.lookup(known, b)?);
                if left.base == Value::NONE && right.base == Value::NONE {
                    return op.evaluate(ty, left.offset, right.offset).map(Symbolic::constant);
                }
                if matches!(op, Op::ADD | Op::PTRADD) && right.base == Value::NONE {
                    let offset = (left.offset as i64).checked_add(function[b].ty.signed(right.offset))?;
                    let is_exact = left.is_exact && inst.flags.contains(Flags::NSW);
                    return Some(Symbolic { base: left.base, offset: offset as u64, is_exact });
                }
                left.compare(op, right, ty).map(|holds| Symbolic::constant(holds.into()))
            }
            _ => None,
        }
    }

    /// Whether the loop is sure to end, if the loops in it do.
    pub fn is_finite(&self, dominators: &'l Dominators) -> bool {
        self.sure_exits(dominators).any(|exit| self.counts_to_exit(exit).is_some())
    }

    fn counts_to_exit(&self, exit: Block) -> Option<()> {
        let function = self.function;
        let branch = function.terminator(exit);
        let test = (function[branch].op == Op::BRANCH).then(|| function.arg(branch, 0))?;
        let &[a, b] = function.args(test) else { return None };
        let stays_if_true = self.loops.contains(self.natural, function.blocks_of(branch)[0]);
        let stays = if stays_if_true { function[test].op } else { function[test].op.negated()? };
        let (counted, stays) = if self.defines(a) { (a, stays) } else { (b, stays.swapped()?) };
        if self.defines(a) && self.defines(b) {
            return None;
        }
        let phi = if self.is_header_phi(counted) { counted } else { *function.args(counted).first()? };
        let next = self.is_header_phi(phi).then(|| function.incoming(phi, self.latch))??;
        let counter = Counter::new(function, phi, next).filter(|it| counted == it.phi || counted == it.next)?;
        // A counter that may not wrap can't go on for ever, and one that takes single steps meets every value.
        let cannot_wrap = function[next].flags.intersects(Flags::NSW | Flags::NUW) && stays.is_integer_compare();
        let meets_bound =
            counter.step.unsigned_abs() == 1 && matches!(stays, Op::NE | Op::ULT | Op::UGT | Op::SLT | Op::SGT);
        (cannot_wrap || meets_bound).then_some(())
    }
}

/// For each value, whether it is used outside the loop that `loop_of` gives for its block. A phi uses a value at the end
/// of the block that it comes from.
pub fn used_outside_loops<'l>(
    function: &Function,
    homes: &[Block],
    loop_of: impl Fn(Block) -> Option<&'l Loop>,
    loops: &Loops,
) -> Vec<bool> {
    let mut is_used = vec![false; function.value_count()];
    for block in function.blocks() {
        for &user in &function[block] {
            for (n, arg) in function.args(user).iter().enumerate().filter(|(_, arg)| homes[arg.index()] != Block::NONE)
            {
                let at = if function[user].op == Op::PHI { function.blocks_of(user)[n] } else { block };
                is_used[arg.index()] |= loop_of(homes[arg.index()]).is_some_and(|natural| !loops.contains(natural, at));
            }
        }
    }
    is_used
}

impl Symbolic {
    fn constant(bits: u64) -> Self {
        Symbolic { base: Value::NONE, offset: bits, is_exact: true }
    }

    fn compare(self, op: Op, other: Symbolic, ty: Ty) -> Option<bool> {
        /// Pointers may be this narrow.
        const SHORT_POINTER: u64 = u32::MAX as u64;
        if self.base != other.base {
            return None;
        }
        let order = (self.offset as i64).cmp(&(other.offset as i64));
        let distance = self.offset.wrapping_sub(other.offset);
        match op {
            Op::EQ | Op::NE if order.is_eq() => Some(op == Op::EQ),
            Op::EQ | Op::NE => {
                (distance & if ty.is_pointer() { SHORT_POINTER } else { ty.mask() } != 0).then_some(op == Op::NE)
            }
            _ if !(self.is_exact && other.is_exact) => None,
            // On a pointer, `nsw` says that adding the signed offset does not wrap the unsigned address.
            _ => match (op, ty.is_pointer()) {
                (Op::SLT, false) | (Op::ULT, true) => Some(order.is_lt()),
                (Op::SLE, false) | (Op::ULE, true) => Some(order.is_le()),
                (Op::SGT, false) | (Op::UGT, true) => Some(order.is_gt()),
                (Op::SGE, false) | (Op::UGE, true) => Some(order.is_ge()),
                _ => None,
            },
        }
    }
}
