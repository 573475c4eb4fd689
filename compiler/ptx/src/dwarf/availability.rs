//! Where each part of a variable is, in each segment of a function: a forward data-flow problem, one variable at a time.
//!
//! A part is where the last marker on every path put it. One that some paths have not yet set is still shown in its
//! home, as an uninitialised variable of C is.

use std::ops::Range;

use lowerdeck_ir::{Block, Cfg, Function};

use super::plan::Storage;

/// A function may spend this much, in blocks times parts. Variables past that are shown as optimised out.
const BUDGET: usize = 1 << 26;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Unset,
    Lost,
    /// In the stack slot that the variable was given.
    Home,
    /// The storage is where the variable's first byte would be.
    At(Storage),
}

/// What a marker does.
pub struct Event {
    pub block: Block,
    /// The first segment after it.
    pub segment: u32,
    pub bytes: Range<u64>,
    pub state: State,
}

/// Some segments, and where the variable's bytes are throughout them. Bytes that it doesn't list are unknown.
pub struct LiveRange {
    pub segments: Range<u32>,
    pub parts: Vec<(Range<u64>, State)>,
}

pub struct Solver<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    /// Those of each block.
    segments: &'a [Range<u32>],
    budget: usize,
}

impl State {
    fn meet(self, other: State) -> State {
        match (self, other) {
            _ if self == other => self,
            (State::Unset, State::Home) | (State::Home, State::Unset) => State::Home,
            _ => State::Lost,
        }
    }
}

impl<'a> Solver<'a> {
    pub fn new(function: &'a Function, cfg: &'a Cfg, segments: &'a [Range<u32>]) -> Self {
        Solver { function, cfg, segments, budget: BUDGET }
    }

    /// The events are in the order of the text, and so is the result.
    pub fn solve(&mut self, events: &[Event]) -> Vec<LiveRange> {
        let mut cuts: Vec<_> = events.iter().flat_map(|event| [event.bytes.start, event.bytes.end]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let Some(at_entries) = self.states_at_entries(events, &cuts) else { return Vec::new() };
        let mut ranges = Vec::new();
        for (block, states) in self.function.blocks().zip(at_entries) {
            let Some(mut states) = states else { continue };
            let Range { mut start, end } = self.segments[block.index()].clone();
            for event in within(events, block) {
                extend(&mut ranges, start..event.segment, &cuts, &states);
                apply(event, &cuts, &mut states);
                start = event.segment;
            }
            extend(&mut ranges, start..end, &cuts, &states);
        }
        ranges
    }

    /// Each block's, with a state for the bytes between each two cuts. `None` if the budget is spent.
    fn states_at_entries(&mut self, events: &[Event], cuts: &[u64]) -> Option<Vec<Option<Vec<State>>>> {
        let round = (self.function.block_count() + events.len()) * cuts.len();
        self.budget.checked_sub(round)?;
        let mut at_entries = vec![None; self.function.block_count()];
        at_entries[Block::ENTRY.index()] = Some(vec![State::Unset; cuts.len().checked_sub(1)?]);
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            self.budget = self.budget.checked_sub(round)?;
            for &block in &self.cfg.order {
                let Some(mut states) = at_entries[block.index()].clone() else { continue };
                within(events, block).iter().for_each(|event| apply(event, cuts, &mut states));
                for &next in self.function.blocks_of(self.function.terminator(block)) {
                    let known = at_entries[next.index()].get_or_insert_with(|| states.clone());
                    for (known, &state) in known.iter_mut().zip(&states) {
                        let met = known.meet(state);
                        has_changed |= met != *known && self.cfg.goes_back(block, next);
                        *known = met;
                    }
                }
            }
        }
        Some(at_entries)
    }
}

fn within(events: &[Event], block: Block) -> &[Event] {
    &events[events.partition_point(|it| it.block < block)..events.partition_point(|it| it.block <= block)]
}

fn apply(event: &Event, cuts: &[u64], states: &mut [State]) {
    let [first, last] = [event.bytes.start, event.bytes.end].map(|byte| cuts.partition_point(|&cut| cut < byte));
    states[first..last].fill(event.state);
}

fn extend(ranges: &mut Vec<LiveRange>, segments: Range<u32>, cuts: &[u64], states: &[State]) {
    if segments.is_empty() {
        return;
    }
    let mut parts: Vec<(Range<u64>, State)> = Vec::new();
    for (bytes, &state) in cuts.windows(2).zip(states).filter(|(_, state)| matches!(state, State::Home | State::At(_)))
    {
        match parts.last_mut() {
            Some((last, known)) if last.end == bytes[0] && *known == state => last.end = bytes[1],
            _ => parts.push((bytes[0]..bytes[1], state)),
        }
    }
    match ranges.last_mut() {
        _ if parts.is_empty() => {}
        Some(last) if last.segments.end == segments.start && last.parts == parts => last.segments.end = segments.end,
        _ => ranges.push(LiveRange { segments, parts }),
    }
}
