//! Lets a phi share a register with the values that flow into it, and a result of assembly with the operand that is tied
//! to it, so that the copies between them vanish.
//!
//! Each phi has a second variable, which the edges into its block write. Variables are joined greedily, unless at some
//! point of the text they must hold different values.

use super::live::Liveness;
use lowerdeck_ir::machine::{Machine, OperandSlot};
use lowerdeck_ir::{Block, Cfg, Function, Op, Span, Value};

/// These bound the work for each phi operand. A variable that exceeds one keeps a register to itself.
const MOST_BLOCKS: usize = 128;
const MOST_RANGES: u32 = 128;

const NONE: u32 = u32::MAX;

/// Points at which a variable holds `value`. Instruction `n` of the function reads at `2n` and writes at `2n + 1`.
#[derive(Clone, Copy)]
struct LiveRange {
    start: u32,
    end: u32,
    value: Value,
}

#[derive(Clone, Copy)]
struct Variable {
    value: Value,
    /// Whether this is the variable that the edges write, which comes just after its phi's own.
    is_edge: bool,
    /// The variable that it has been joined to, or itself.
    leader: u32,
    home: Block,
    defined_at: u32,
    /// For a tied result, the operand that it holds at the point before its definition.
    starts_as: Value,
    /// The head of a list in `uses`.
    last_use: u32,
    /// In order. Empty if they are not known.
    ranges: Span,
}

#[derive(Clone, Copy)]
struct Use {
    block: Block,
    end: u32,
    previous: u32,
}

#[derive(Default)]
pub(super) struct Coalescer {
    variable_of: Vec<u32>,
    variables: Vec<Variable>,
    uses: Vec<Use>,
    ranges: Vec<LiveRange>,
    /// Each block's first point, and the function's last.
    starts: Vec<u32>,
    /// The last variable that was found to be live on entry to each block.
    entered_by: Vec<u32>,
    pending: Vec<(Block, u32)>,
    /// The phis that are live, with their blocks.
    phis: Vec<(Block, Value)>,
    /// Each tied result of a live instruction, with its operand.
    ties: Vec<[Value; 2]>,
}

impl Coalescer {
    pub fn compute(&mut self, machine: &Machine, cfg: &Cfg, live: &Liveness) {
        let (function, mut phis) = (&machine.function, std::mem::take(&mut self.phis));
        phis.clear();
        for block in function.blocks() {
            phis.extend(function.phis(block).iter().filter(|&&phi| live.has(phi)).map(|&phi| (block, phi)));
        }
        self.ties.clear();
        // Only assembly has a selection of its own with ties.
        if machine.own.fragments.iter().any(|fragment| matches!(fragment.then, OperandSlot::Tie { .. })) {
            for inst in function.instructions().filter(|&inst| live.has(inst)) {
                self.ties.extend(machine.ties(inst).map(|(result, n)| [result, function.arg(inst, n)]));
            }
        }
        self.variables.clear();
        if !phis.is_empty() || !self.ties.is_empty() {
            self.coalesce(&phis, machine, cfg, live);
        }
        self.phis = phis;
    }

    fn coalesce(&mut self, phis: &[(Block, Value)], machine: &Machine, cfg: &Cfg, live: &Liveness) {
        let (function, phis) = (&machine.function, || phis.iter().copied());
        let incoming = |phi| function.blocks_of(phi).iter().copied().zip(function.args(phi).iter().copied());

        self.reset(function);
        self.variables.reserve(4 * phis().len());
        self.uses.reserve(8 * phis().len());
        self.ranges.reserve(32 * phis().len());
        for (_, phi) in phis() {
            self.variable_of[phi.index()] = self.add(phi, false);
            self.add(phi, true);
        }
        for n in 0..self.ties.len() {
            self.ties[n].into_iter().for_each(|value| self.consider(function, value));
        }
        for (from, value) in phis().flat_map(|(_, phi)| incoming(phi)) {
            self.consider(function, value);
            self.note_use(function, value, from, self.starts[from.index() + 1]);
        }
        self.find_definitions_and_uses(machine, live);
        (0..self.variables.len()).for_each(|variable| self.find_ranges(function, cfg, variable));

        for n in 0..self.ties.len() {
            let [result, operand] = self.ties[n];
            if self.variable_of[operand.index()] != NONE && function[operand].ty == function[result].ty {
                self.join(self.variable_of[result.index()], self.variable_of[operand.index()]);
            }
        }
        for (_, phi) in phis() {
            self.join(self.variable_of[phi.index()], self.variable_of[phi.index()] + 1);
        }
        // The copies that close loops run most often, so they get the first chance.
        for goes_back in [true, false] {
            for (block, phi) in phis() {
                for (_, value) in incoming(phi).filter(|&(from, _)| (cfg.rank(from) >= cfg.rank(block)) == goes_back) {
                    if self.variable_of[value.index()] != NONE && function[value].ty == function[phi].ty {
                        self.join(self.variable_of[phi.index()] + 1, self.variable_of[value.index()]);
                    }
                }
            }
        }
    }

    /// Each variable, and the one whose register it is to have, which comes no later. A variable is given as its
    /// value, and whether it is the one that the edges write.
    pub fn sharing(&self) -> impl Iterator<Item = [(Value, bool); 2]> + '_ {
        let name = |variable: &Variable| (variable.value, variable.is_edge);
        self.variables.iter().map(move |variable| [name(variable), name(&self.variables[variable.leader as usize])])
    }

    fn reset(&mut self, function: &Function) {
        self.uses.clear();
        self.ranges.clear();
        for (list, length) in
            [(&mut self.variable_of, function.value_count()), (&mut self.entered_by, function.block_count())]
        {
            list.clear();
            list.resize(length, NONE);
        }
        self.starts.clear();
        self.starts.reserve(function.block_count() + 1);
        self.starts.push(0);
        for block in function.blocks() {
            self.starts.push(self.starts[block.index()] + 2 * function[block].len() as u32);
        }
    }

    /// Gives a value a variable, if it has a register.
    fn consider(&mut self, function: &Function, value: Value) {
        if self.variable_of[value.index()] == NONE && !function[function.producer(value)].op.is_unplaced() {
            self.variable_of[value.index()] = self.add(value, false);
        }
    }

    fn add(&mut self, value: Value, is_edge: bool) -> u32 {
        let (leader, home, ranges) = (self.variables.len() as u32, Block::NONE, Span::EMPTY);
        self.variables.push(Variable {
            value,
            is_edge,
            leader,
            home,
            defined_at: 0,
            starts_as: Value::NONE,
            last_use: NONE,
            ranges,
        });
        leader
    }

    fn find_definitions_and_uses(&mut self, machine: &Machine, live: &Liveness) {
        let function = &machine.function;
        for block in function.blocks() {
            let start = self.starts[block.index()];
            for (&inst, point) in function[block].iter().zip((start..).step_by(2)).filter(|entry| live.has(*entry.0)) {
                let is_phi = function[inst].op == Op::PHI;
                if !is_phi {
                    function.args(inst).iter().for_each(|&arg| self.note_use(function, arg, block, point + 1));
                }
                for result in (0..function.result_count(inst)).map(|n| inst.result(n)) {
                    if let Some(variable) = self.variables.get_mut(self.variable_of[result.index()] as usize) {
                        variable.home = block;
                        variable.defined_at =
                            if is_phi { start } else { point + u32::from(is_one_statement(machine, inst)) };
                    }
                }
                if !self.ties.is_empty() && machine.ties(inst).next().is_some() {
                    self.note_ties(machine, inst, block, point);
                }
            }
        }
    }

    /// A tied result holds its operand when the instruction starts, and is written whether or not anything uses it.
    fn note_ties(&mut self, machine: &Machine, inst: Value, block: Block, point: u32) {
        let function = &machine.function;
        let mut is_tied = vec![false; function.args(inst).len()];
        for (result, n) in machine.ties(inst) {
            is_tied[n] = true;
            let variable = &mut self.variables[self.variable_of[result.index()] as usize];
            variable.defined_at = point + 1;
            variable.starts_as = function.arg(inst, n);
            self.note_use(function, result, block, point + 2);
        }
        // The text may read its other operands after it has written a result, even one that started as the same value.
        for (&operand, _) in function.args(inst).iter().zip(is_tied).filter(|(_, is_tied)| !is_tied) {
            self.note_use(function, operand, block, point + 2);
        }
    }

    #[inline(always)]
    fn note_use(&mut self, function: &Function, value: Value, block: Block, end: u32) {
        if let Some(variable) = self.variables.get_mut(self.variable_of[value.index()] as usize) {
            let previous = std::mem::replace(&mut variable.last_use, self.uses.len() as u32);
            self.uses.push(Use { block, end, previous });
        } else if matches!(function[value].op, Op::PARTS | Op::SYMBOL) {
            self.note_uses_within(function, value, block, end);
        }
    }

    /// Parts nest only as deep as a type is halved.
    fn note_uses_within(&mut self, function: &Function, value: Value, block: Block, end: u32) {
        function.args(value).iter().for_each(|&part| self.note_use(function, part, block, end));
    }

    fn find_ranges(&mut self, function: &Function, cfg: &Cfg, number: usize) {
        let (Variable { value, is_edge, .. }, first) = (self.variables[number], self.ranges.len());
        if is_edge {
            let start = self.variables[number - 1].defined_at;
            self.ranges.push(LiveRange { start, end: start + 1, value });
            for (from, &value) in function.blocks_of(value).iter().zip(function.args(value)) {
                let end = self.starts[from.index() + 1];
                if function[value].op != Op::UNDEF {
                    self.ranges.push(LiveRange { start: end - 2, end, value });
                }
            }
        } else if !self.walk_up_from_uses(cfg, number) {
            return self.ranges.truncate(first);
        }
        self.ranges[first..].sort_unstable_by_key(|range| range.start);
        self.variables[number].ranges = self.merge_ranges(first).unwrap_or_default();
    }

    /// Adds the ranges between a value's definition and its uses. Says whether they were few enough.
    fn walk_up_from_uses(&mut self, cfg: &Cfg, number: usize) -> bool {
        let Variable { value, home, defined_at, starts_as, last_use, .. } = self.variables[number];
        if starts_as != Value::NONE {
            self.ranges.push(LiveRange { start: defined_at - 1, end: defined_at, value: starts_as });
        }
        let uses =
            std::iter::successors(self.uses.get(last_use as usize), |used| self.uses.get(used.previous as usize));
        self.pending.clear();
        self.pending.extend(uses.map(|used| (used.block, used.end)));
        let mut crossed = 0;
        while let Some((block, end)) = self.pending.pop() {
            let start = if block == home { defined_at } else { self.starts[block.index()] };
            self.ranges.push(LiveRange { start, end, value });
            if block != home && std::mem::replace(&mut self.entered_by[block.index()], number as u32) != number as u32 {
                crossed += cfg.predecessors(block).len();
                if crossed > MOST_BLOCKS {
                    return false;
                }
                self.pending.extend(cfg.predecessors(block).iter().map(|&from| (from, self.starts[from.index() + 1])));
            }
        }
        home != Block::NONE
    }

    /// Merges the ranges from `first` on, which are in order. Drops them if two values would be held at once.
    fn merge_ranges(&mut self, first: usize) -> Option<Span> {
        let mut last = first;
        for next in first + 1..self.ranges.len() {
            let (next, open) = (self.ranges[next], &mut self.ranges[last]);
            if next.value == open.value && next.start <= open.end {
                open.end = open.end.max(next.end);
            } else if next.start >= open.end {
                last += 1;
                self.ranges[last] = next;
            } else {
                self.ranges.truncate(first);
                return None;
            }
        }
        self.ranges.truncate(last + 1);
        Some(Span { start: first as u32, len: (self.ranges.len() - first) as u32 })
    }

    fn leader(&mut self, mut number: u32) -> usize {
        while let above = self.variables[number as usize].leader
            && above != number
        {
            self.variables[number as usize].leader = self.variables[above as usize].leader;
            number = above;
        }
        number as usize
    }

    fn join(&mut self, a: u32, b: u32) {
        let (a, b, first) = (self.leader(a), self.leader(b), self.ranges.len());
        let spans = [a, b].map(|variable| self.variables[variable].ranges);
        if a == b || spans.iter().any(|span| span.len == 0) || spans[0].len + spans[1].len > MOST_RANGES {
            return;
        }
        // Both are in order already.
        let [mut left, mut right] = spans.map(Span::range);
        self.ranges.reserve(left.len() + right.len());
        while !left.is_empty() && !right.is_empty() {
            let earlier =
                if self.ranges[left.start].start <= self.ranges[right.start].start { &mut left } else { &mut right };
            self.ranges.push(self.ranges[earlier.start]);
            earlier.start += 1;
        }
        self.ranges.extend_from_within(if left.is_empty() { right } else { left });
        if let Some(both) = self.merge_ranges(first) {
            self.variables[a.min(b)].ranges = both;
            self.variables[a.max(b)].leader = a.min(b) as u32;
        }
    }
}

/// Whether this is one statement of assembly, which reads all its operands before it writes a result.
fn is_one_statement(machine: &Machine, inst: Value) -> bool {
    let (pool, selection) = machine.selection(&machine.function[inst]);
    let text =
        pool.fragments[selection.fragments.range()].iter().flat_map(|fragment| &pool.text[fragment.text.range()]);
    text.skip_while(|byte| !b";\n".contains(byte)).nth(1).is_none()
}
