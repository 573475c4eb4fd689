//! Completes the instructions at which threads wait for each other.

use super::thread::{State, Thread};
use crate::instruction::{Op, Vote, WarpOp};

/// For each barrier, the threads that arrived without waiting.
#[derive(Default)]
pub struct Barriers([usize; 16]);

impl Vote {
    fn result(self, ayes: usize, voters: usize, ballot: u64) -> u64 {
        match self {
            Self::All => (ayes == voters).into(),
            Self::Any => (ayes > 0).into(),
            Self::Uniform => (ayes == 0 || ayes == voters).into(),
            Self::Count => ayes as u64,
            Self::Ballot => ballot,
        }
    }
}

impl Barriers {
    /// Says whether any thread can go on.
    pub fn release(&mut self, threads: &mut [Thread]) -> bool {
        let alive = threads.iter().filter(|thread| thread.state != State::Exited).count();
        let sources = |thread: &Thread| thread.gather::<3>(&thread.current().operands[1..]).map(|value| value as usize);
        let mut waiting: [Vec<&mut Thread>; 16] = Default::default();
        let mut released = false;
        for thread in threads.iter_mut().filter(|thread| thread.state == State::AtBarrier) {
            let [barrier, ..] = sources(thread);
            if let Op::Barrier { waits: false, .. } = thread.current().op {
                self.0[barrier] += 1;
                (thread.state, released) = (State::Ready, true);
            } else {
                waiting[barrier].push(thread);
            }
        }
        for (waiting, arrived) in waiting.into_iter().zip(&mut self.0) {
            let Some([_, count, _]) = waiting.first().map(|thread| sources(thread)) else { continue };
            let (needed, voters) = (if count == 0 { alive } else { count }, waiting.len());
            if voters + *arrived < needed {
                continue;
            }
            *arrived = arrived.saturating_sub(needed.saturating_sub(voters));
            let ayes = waiting.iter().map(|thread| sources(thread)[2]).sum();
            for thread in waiting {
                if let Op::Barrier { reduction: Some(vote), .. } = thread.current().op {
                    thread.set(thread.current().operands[0], vote.result(ayes, voters, 0));
                }
                (thread.state, released) = (State::Ready, true);
            }
        }
        released
    }
}

/// The operation, member mask and sources of a waiting thread.
fn request(thread: &Thread) -> Option<(WarpOp, u64, [u64; 3])> {
    let Op::Warp(op) = (thread.state == State::AtWarpInstruction).then(|| thread.current())?.op else { return None };
    let [members, a, b, c] = thread.gather(&thread.current().operands[2..]);
    Some((op, members, [a, b, c]))
}

/// Says whether any thread can go on.
pub fn release_warps(threads: &mut [Thread]) -> bool {
    let mut released = false;
    for warp in threads.chunks_mut(32) {
        for leader in 0..warp.len() {
            let Some((op, members, _)) = request(&warp[leader]) else { continue };
            let lanes = (0..warp.len()).filter(|&lane| members >> lane & 1 == 1 && warp[lane].state != State::Exited);
            let joined = |lane: usize| {
                request(&warp[lane]).filter(|other| (other.0, other.1) == (op, members)).map(|other| (lane, other.2))
            };
            let Some(group) = lanes.map(joined).collect::<Option<Vec<_>>>() else { continue };
            for &(lane, sources) in &group {
                let thread = &mut warp[lane];
                let (value, predicate) = exchange(thread, op, sources, &group);
                thread.set(thread.current().operands[0], value);
                thread.set(thread.current().operands[1], predicate.into());
                (thread.state, released) = (State::Ready, true);
            }
        }
    }
    released
}

fn exchange(thread: &Thread, op: WarpOp, [own, b, c]: [u64; 3], group: &[(usize, [u64; 3])]) -> (u64, bool) {
    let values = group.iter().map(|(_, sources)| sources[0]);
    let holding = |value| group.iter().filter(|(_, sources)| sources[0] == value).map(|(lane, _)| 1_u64 << lane).sum();
    let (lane, b, segment) = (i64::from(thread.index % 32), (b & 31) as i64, (c >> 8 & 31) as i64);
    let bound = lane & segment | (c & 31) as i64 & !segment;
    let source = match op {
        WarpOp::Sync => return (0, false),
        WarpOp::Vote(vote) => return (vote.result(values.sum::<u64>() as usize, group.len(), holding(1)), false),
        WarpOp::MatchAny => return (holding(own), false),
        WarpOp::MatchAll if values.clone().all(|value| value == own) => return (holding(own), true),
        WarpOp::MatchAll => return (0, false),
        WarpOp::Reduce(op) => {
            return (values.reduce(|a, b| op.apply(thread.current().ty, [a, b, 0, 0])).unwrap_or(own), false);
        }
        WarpOp::ShuffleUp => lane - b,
        WarpOp::ShuffleDown => lane + b,
        WarpOp::ShuffleButterfly => lane ^ b,
        WarpOp::ShuffleIndex => lane & segment | b & !segment,
    };
    if if op == WarpOp::ShuffleUp { source < bound } else { source > bound } {
        return (own, false);
    }
    // Reading a lane that takes no part gives an undefined value.
    (group.iter().find(|(lane, _)| *lane as i64 == source).map_or(!own, |(_, sources)| sources[0]), true)
}
