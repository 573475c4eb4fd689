//! Each `switch` becomes a search by comparisons, with jump tables where its cases are dense.

use rustc_hash::FxHashMap;

use crate::{Analyses, Block, Function, Inst, Op, Ty, Value};

/// At least one place in so many of a jump table is a case.
const SPARSEST_TABLE: u64 = 10;
/// So many cases or fewer are tried in turn.
const LONGEST_CHAIN: usize = 3;

struct Case {
    /// The constant, if it has at most 64 bits.
    number: i64,
    constant: Value,
    target: Block,
}

struct Lowering<'f> {
    function: &'f mut Function,
    /// The `switch`, whose origin and flags the new instructions get.
    switch: Inst,
    key: Value,
    default: Block,
    least_table_cases: usize,
    /// The blocks that stand for the `switch`'s own, which is the first.
    blocks: Vec<Block>,
}

pub fn lower_switches(function: &mut Function, analyses: &mut Analyses, least_table_cases: usize) {
    let has_switch = |function: &Function, block: Block| function[function.terminator(block)].op == Op::SWITCH;
    if !function.blocks().any(|block| has_switch(function, block)) {
        return;
    }
    let has_phi = |function: &Function, block: Block| function[function[block][0]].op == Op::PHI;
    let mut layout = Vec::new();
    let mut sources: FxHashMap<(Block, Block), Vec<Block>> = FxHashMap::default();
    let mut was_switch = vec![false; function.block_count()];
    for block in function.blocks() {
        if !has_switch(function, block) {
            layout.push(block);
            continue;
        }
        was_switch[block.index()] = true;
        for new in lower(function, block, least_table_cases) {
            for &target in function.successors(new).iter().filter(|&&target| has_phi(function, target)) {
                let from = sources.entry((block, target)).or_default();
                if from.last() != Some(&new) {
                    from.push(new);
                }
            }
            layout.push(new);
        }
    }
    for block in function.blocks() {
        for index in 0..function.phis(block).len() {
            let (phi, mut values, mut blocks) = (function[block][index], Vec::new(), Vec::new());
            for (&value, from) in function.args(phi).iter().zip(function.blocks_of(phi)) {
                let edges = if was_switch[from.index()] {
                    sources.get(&(*from, block)).map_or(&[][..], Vec::as_slice)
                } else {
                    std::slice::from_ref(from)
                };
                blocks.extend_from_slice(edges);
                values.resize(blocks.len(), value);
            }
            function.set_args(phi, &values);
            function.set_blocks(phi, &blocks);
        }
    }
    // A default that can't be reached may have lost its last edge.
    analyses.invalidate();
    let cfg = analyses.cfg(function);
    layout.retain(|&block| cfg.is_reachable(block));
    function.reorder_blocks(&layout);
    analyses.invalidate();
}

fn lower(function: &mut Function, block: Block, least_table_cases: usize) -> Vec<Block> {
    let switch = function.terminator(block);
    let (args, targets) = (function.args(switch), function.blocks_of(switch));
    let (key, ty, default) = (args[0], function[args[0]].ty, targets[0]);
    let case = |(&constant, &target): (&Value, &Block)| Case { number: function[constant].signed(), constant, target };
    let mut cases: Vec<_> = args.iter().zip(targets).skip(1).map(case).filter(|case| case.target != default).collect();
    function[block].pop();
    let mut lowering =
        Lowering { switch: function[switch], function, key, default, least_table_cases, blocks: vec![block] };
    if ty.bits() > 64 {
        lowering.chain(block, &cases);
    } else {
        cases.sort_unstable_by_key(|case| case.number);
        lowering.search(block, &cases);
    }
    lowering.blocks
}

impl Lowering<'_> {
    fn search(&mut self, block: Block, cases: &[Case]) {
        let count = cases.len();
        let span = cases.last().map_or(0, |last| last.number.abs_diff(cases[0].number));
        if self.least_table_cases > 0 && count >= self.least_table_cases && span / SPARSEST_TABLE < count as u64 {
            return self.table(block, cases, span);
        }
        if count <= LONGEST_CHAIN {
            return self.chain(block, cases);
        }
        let (low, high) = cases.split_at(count / 2);
        let is_low = self.emit(block, Op::SLT, Ty::I1, &[self.key, high[0].constant]);
        let halves = [self.function.add_block(), self.function.add_block()];
        self.end(block, Op::BRANCH, &[is_low], &halves);
        for (half, cases) in halves.into_iter().zip([low, high]) {
            self.blocks.push(half);
            self.search(half, cases);
        }
    }

    fn chain(&mut self, mut block: Block, cases: &[Case]) {
        let (tried, otherwise) = match cases {
            [rest @ .., last] if self.is_complete() => (rest, last.target),
            _ => (cases, self.default),
        };
        if tried.is_empty() {
            self.end(block, Op::JUMP, &[], &[otherwise]);
        }
        for (n, case) in tried.iter().enumerate() {
            let is_this = self.emit(block, Op::EQ, Ty::I1, &[self.key, case.constant]);
            let next = if n + 1 == tried.len() { otherwise } else { self.add_block() };
            self.end(block, Op::BRANCH, &[is_this], &[case.target, next]);
            block = next;
        }
    }

    fn table(&mut self, mut block: Block, cases: &[Case], span: u64) {
        let ty = self.function[self.key].ty;
        let mut index = self.emit(block, Op::SUB, ty, &[self.key, cases[0].constant]);
        if !self.is_complete() {
            let last = self.function.constant(ty, span);
            let (is_outside, inside) = (self.emit(block, Op::UGT, Ty::I1, &[index, last]), self.add_block());
            self.end(block, Op::BRANCH, &[is_outside], &[self.default, inside]);
            block = inside;
        }
        if ty != Ty::I32 {
            index = self.emit(block, if ty.bits() < 32 { Op::ZEXT } else { Op::TRUNC }, Ty::I32, &[index]);
        }
        let mut targets = vec![self.default; span as usize + 1];
        cases.iter().for_each(|case| targets[case.number.abs_diff(cases[0].number) as usize] = case.target);
        self.end(block, Op::SWITCH, &[index], &targets);
    }

    /// Whether the key is sure to be one of the cases.
    fn is_complete(&self) -> bool {
        matches!(self.function[self.default][..], [only] if self.function[only].op == Op::UNREACHABLE)
    }

    fn add_block(&mut self) -> Block {
        self.blocks.push(self.function.add_block());
        self.blocks[self.blocks.len() - 1]
    }

    fn emit(&mut self, block: Block, op: Op, ty: Ty, args: &[Value]) -> Value {
        self.function.push(block, Inst::new(op, ty).with_origin(self.switch.origin), args)
    }

    fn end(&mut self, block: Block, op: Op, args: &[Value], targets: &[Block]) {
        self.function.terminate(block, Inst { op, ..self.switch }, args, targets);
    }
}
