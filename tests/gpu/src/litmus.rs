//! Litmus tests: a few threads race on words that start as 0, and the IR's orderings forbid one outcome.
//!
//! One launch runs many races at once. A pair of blocks has four teams, and each race takes one thread of each.

use std::collections::BTreeMap;
use std::fmt::Write;

use Location::{Shared, X, Y};
use Step::{Exchange, Fence, Load, Store};

use crate::driver::{Gpu, Launch, Result};

const TEAM_THREADS: usize = 128;
const TEAMS_PER_BLOCK: usize = 2;
const BLOCKS_PER_RACE: usize = 2;

/// The output is columns with a word for each race: `X`, `Y`, how many threads have arrived, and then each value read.
const ARRIVALS_COLUMN: usize = 2;
const FIRST_READ_COLUMN: usize = 3;

#[derive(Clone, Copy)]
enum Location {
    X,
    Y,
    /// In the shared memory of the first block.
    Shared,
}

/// Each has an ordering, as the IR spells it. What writes, writes 1.
#[derive(Clone, Copy)]
enum Step {
    Store(Location, &'static str),
    Load(Location, &'static str),
    Exchange(Location, &'static str),
    Fence(&'static str),
}

pub struct Test {
    pub name: &'static str,
    /// A `syncscope`; the empty one is the system's.
    scope: &'static str,
    /// Each team's steps. The first two teams are in one block, and the others in another.
    teams: [&'static [Step]; TEAMS_PER_BLOCK * BLOCKS_PER_RACE],
    /// The values that the loads and exchanges, in the order above, can't all give. `None` stands for any.
    weak_outcome: &'static [Option<u32>],
    /// A control allows its weak outcome, and shows whether the races on this device can bring one out.
    is_control: bool,
}

const RELAXED: &str = "monotonic";
const OLD: Option<u32> = Some(0);
const NEW: Option<u32> = Some(1);

const fn forbids(
    name: &'static str,
    scope: &'static str,
    teams: [&'static [Step]; 4],
    weak_outcome: &'static [Option<u32>],
) -> Test {
    Test { name, scope, teams, weak_outcome, is_control: false }
}

const fn control(test: Test) -> Test {
    Test { is_control: true, ..test }
}

// A reader of a message first reads `X`, so that a cache may hold its old value.
const SEND: &[Step] = &[Store(X, RELAXED), Store(Y, "release")];
const RECEIVE: &[Step] = &[Load(X, RELAXED), Load(Y, "acquire"), Load(X, RELAXED)];
const STALE_MESSAGE: &[Option<u32>] = &[None, NEW, OLD];

#[rustfmt::skip]
pub const ALL: &[Test] = &[
    control(forbids("message_passing_relaxed", "device", [
        &[Store(X, RELAXED), Store(Y, RELAXED)], &[],
        &[Load(X, RELAXED), Load(Y, RELAXED), Load(X, RELAXED)], &[],
    ], STALE_MESSAGE)),
    forbids("message_passing", "device", [SEND, &[], RECEIVE, &[]], STALE_MESSAGE),
    forbids("message_passing_in_a_block", "block", [SEND, RECEIVE, &[], &[]], STALE_MESSAGE),
    forbids("message_passing_by_fences", "", [
        &[Store(X, RELAXED), Fence("release"), Store(Y, RELAXED)], &[],
        &[Load(X, RELAXED), Load(Y, RELAXED), Fence("acquire"), Load(X, RELAXED)], &[],
    ], STALE_MESSAGE),
    forbids("message_passing_by_exchanges", "device", [
        &[Store(X, RELAXED), Exchange(Y, "release")], &[],
        &[Load(X, RELAXED), Exchange(Y, "acquire"), Load(X, RELAXED)], &[],
    ], &[None, None, NEW, OLD]),
    control(forbids("store_buffering_relaxed", "device", [
        &[Store(X, RELAXED), Load(Y, RELAXED)], &[],
        &[Store(Y, RELAXED), Load(X, RELAXED)], &[],
    ], &[OLD, OLD])),
    forbids("store_buffering", "", [
        &[Store(X, "seq_cst"), Load(Y, "seq_cst")], &[],
        &[Store(Y, "seq_cst"), Load(X, "seq_cst")], &[],
    ], &[OLD, OLD]),
    forbids("store_buffering_by_fences", "device", [
        &[Store(X, RELAXED), Fence("seq_cst"), Load(Y, RELAXED)], &[],
        &[Store(Y, RELAXED), Fence("seq_cst"), Load(X, RELAXED)], &[],
    ], &[OLD, OLD]),
    forbids("load_buffering", "device", [
        &[Load(X, "acquire"), Store(Y, "release")], &[],
        &[Load(Y, "acquire"), Store(X, "release")], &[],
    ], &[NEW, NEW]),
    forbids("read_coherence", "device", [
        &[Store(X, RELAXED)], &[],
        &[Load(X, RELAXED), Load(X, RELAXED)], &[],
    ], &[NEW, OLD]),
    forbids("independent_reads", "", [
        &[Store(X, "seq_cst")], &[Load(X, "seq_cst"), Load(Y, "seq_cst")],
        &[Store(Y, "seq_cst")], &[Load(Y, "seq_cst"), Load(X, "seq_cst")],
    ], &[NEW, OLD, NEW, OLD]),
    // An access to shared memory takes part in the one order of all `seq_cst` accesses, which other blocks can see.
    forbids("total_order_through_shared_memory", "", [
        &[Store(X, "seq_cst"), Load(Shared, "seq_cst")], &[Store(Shared, "seq_cst"), Store(Y, "seq_cst")],
        &[Load(Y, "seq_cst"), Load(X, "seq_cst")], &[],
    ], &[OLD, NEW, OLD]),
];

/// How much racing a test does.
#[derive(Clone, Copy)]
pub struct Effort {
    /// In one launch.
    races: usize,
    launches: usize,
    /// How often a thread looks for its fellows before it starts without them. Their block may not be running yet.
    patience: u32,
}

impl Effort {
    pub const FULL: Effort = Effort { races: 512 * TEAM_THREADS, launches: 32, patience: 1000 };
    pub const SMALL: Effort = Effort { races: TEAM_THREADS, launches: 1, patience: 2 };
}

/// How many races gave each list of values.
type Outcomes = BTreeMap<Vec<u32>, usize>;

impl Test {
    pub fn ir(&self, effort: Effort) -> String {
        let Effort { races, patience, .. } = effort;
        let runners = self.teams.iter().filter(|steps| !steps.is_empty()).count();
        let mut ir = format!(
            include_str!("litmus.ll.in"),
            name = self.name,
            team_threads = TEAM_THREADS,
            teams_per_block = TEAMS_PER_BLOCK,
            blocks_per_race = BLOCKS_PER_RACE,
            block_threads = TEAM_THREADS * TEAMS_PER_BLOCK,
            y_offset = races,
            arrivals_offset = ARRIVALS_COLUMN * races,
            runners = runners,
            patience = patience,
            is_running = self.teams.iter().rev().fold(0, |bits, steps| bits << 1 | u32::from(!steps.is_empty())),
        );
        let mut column = FIRST_READ_COLUMN;
        for (team, steps) in self.teams.iter().enumerate() {
            let first_column = column;
            _ = writeln!(ir, "team{team}:");
            for step in *steps {
                if let Load(..) | Exchange(..) = step {
                    _ = write!(ir, "  %read{column} =");
                    column += 1;
                }
                _ = writeln!(ir, "  {}", step.instruction(self.scope));
            }
            // The values are kept only after the race, so that nothing stands between its steps.
            for n in first_column..column {
                _ = writeln!(ir, "  %place{n} = getelementptr i32, ptr %x, i32 {}", n * races);
                _ = writeln!(ir, "  store i32 %read{n}, ptr %place{n}");
            }
            ir += "  ret void\n";
        }
        ir + "}\n"
    }

    /// Says what was seen, or fails with what must not be.
    pub fn run(&self, gpu: &Gpu, ptx: &str, effort: Effort) -> Result<String> {
        let module = gpu.load(ptx)?;
        let columns = FIRST_READ_COLUMN + self.weak_outcome.len();
        let mut outcomes = Outcomes::new();
        for _ in 0..effort.launches {
            let launch = Launch {
                kernel: self.name,
                blocks: (effort.races / TEAM_THREADS * BLOCKS_PER_RACE) as u32,
                threads: (TEAM_THREADS * TEAMS_PER_BLOCK) as u32,
                inputs: &[],
                output: vec![0; size_of::<u32>() * columns * effort.races],
                scalars: &[],
            };
            let (output, _) = module.run(launch, 1)?;
            let words = output.as_chunks().0;
            for race in 0..effort.races {
                let read = |column: usize| u32::from_le_bytes(words[column * effort.races + race]);
                *outcomes.entry((FIRST_READ_COLUMN..columns).map(read).collect()).or_default() += 1;
            }
        }
        self.judge(&outcomes)
    }

    fn judge(&self, outcomes: &Outcomes) -> Result<String> {
        if let Some(value) = outcomes.keys().flatten().find(|&&value| value > 1) {
            return Err(format!("{value:#x} was read, which nothing wrote"));
        }
        let is_weak = |values: &[u32]| {
            values.iter().zip(self.weak_outcome).all(|(&value, weak)| weak.is_none_or(|weak| weak == value))
        };
        let weak: usize = outcomes.iter().filter(|(values, _)| is_weak(values)).map(|(_, count)| count).sum();
        let races: usize = outcomes.values().sum();
        match weak {
            _ if self.is_control => Ok(format!("{weak} of {races} races had the weak outcome, which is allowed")),
            0 => Ok(format!("{races} races had no forbidden outcome, and {} of the others", outcomes.len())),
            _ => Err(format!("{weak} of {races} races had the forbidden outcome")),
        }
    }
}

impl Step {
    fn instruction(self, scope: &str) -> String {
        let pointer = |location| match location {
            X => "ptr %x",
            Y => "ptr %y",
            Shared => "ptr addrspace(3) %shared",
        };
        let scope = if scope.is_empty() { String::new() } else { format!(" syncscope(\"{scope}\")") };
        match self {
            Store(to, order) => format!("store atomic i32 1, {}{scope} {order}, align 4", pointer(to)),
            Load(from, order) => format!("load atomic i32, {}{scope} {order}, align 4", pointer(from)),
            Exchange(at, order) => format!("atomicrmw xchg {}, i32 1{scope} {order}", pointer(at)),
            Fence(order) => format!("fence{scope} {order}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Adds the outcome of each way to interleave the steps that are left.
    fn interleave(teams: [&[Step]; 4], memory: [u32; 3], reads: &[Vec<u32>; 4], outcomes: &mut Outcomes) {
        if teams.iter().all(|steps| steps.is_empty()) {
            *outcomes.entry(reads.concat()).or_default() += 1;
        }
        for team in 0..teams.len() {
            let (mut teams, mut memory, mut reads) = (teams, memory, reads.clone());
            let Some(&step) = teams[team].split_off_first() else { continue };
            if let Load(location, _) | Exchange(location, _) = step {
                reads[team].push(memory[location as usize]);
            }
            if let Store(location, _) | Exchange(location, _) = step {
                memory[location as usize] = 1;
            }
            interleave(teams, memory, &reads, outcomes);
        }
    }

    #[test]
    fn no_interleaving_gives_a_weak_outcome_and_one_race_with_it_fails() {
        for test in ALL {
            let mut outcomes = Outcomes::new();
            interleave(test.teams, [0; 3], &Default::default(), &mut outcomes);
            assert!(outcomes.keys().all(|values| values.len() == test.weak_outcome.len()), "{}", test.name);
            let report = test.judge(&outcomes).unwrap();
            assert!(!test.is_control || report.starts_with("0 of"), "{report}");

            outcomes.insert(test.weak_outcome.iter().map(|value| value.unwrap_or(0)).collect(), 1);
            assert_eq!(test.judge(&outcomes).is_ok(), test.is_control, "{}", test.name);
        }
    }
}
