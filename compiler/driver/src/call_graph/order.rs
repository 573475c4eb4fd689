//! The order of one round. It is that of list scheduling: first comes the function with the longest chain of work that
//! waits for it, so that no thread is left with a chain at the end.
//!
//! A callee comes before its callers, but for the calls that close a cycle.

use std::cmp::Reverse;

use super::{Node, Waiting};
use crate::threads::BYTES_PER_VALUE;

/// A callee seldom brings more values than this into its caller.
const LARGEST_INLINED: u64 = 1000;

/// Sorts the functions, and gives each its place. The result has the estimated size of each, in that order.
pub(super) fn arrange(nodes: &mut [Node], waiting: &mut Waiting) -> Vec<u64> {
    waiting.sort_unstable_by_key(|&(id, _)| id);
    assign_places(nodes, waiting);
    let callees = |place: usize| {
        let ids = &nodes[waiting[place].0 as usize].callees;
        ids.iter().filter_map(|&id| nodes[id as usize].place).map(|place| place as usize)
    };
    let postorder = postorder(waiting.len(), callees);
    // A callee that closes a cycle comes later in the postorder, and so still counts as 0.
    let mut values = vec![0; waiting.len()];
    for &place in &postorder {
        let inlined: u64 = callees(place).map(|callee| LARGEST_INLINED.min(values[callee])).sum();
        values[place] = waiting[place].1.body.function.value_count() as u64 + inlined;
    }
    let mut chains = vec![0; waiting.len()];
    let mut is_final = vec![false; waiting.len()];
    for &place in postorder.iter().rev() {
        chains[place] += values[place];
        is_final[place] = true;
        for callee in callees(place).filter(|&callee| !is_final[callee]) {
            chains[callee] = chains[callee].max(chains[place]);
        }
    }
    let old_place = |id: u32| nodes[id as usize].place.expect("each waiting function has a place") as usize;
    waiting.sort_by_cached_key(|&(id, _)| Reverse(chains[old_place(id)]));
    let sizes = waiting.iter().map(|&(id, _)| BYTES_PER_VALUE * values[old_place(id)]).collect();
    assign_places(nodes, waiting);
    sizes
}

fn assign_places(nodes: &mut [Node], waiting: &Waiting) {
    for (&(id, _), place) in waiting.iter().zip(0..) {
        nodes[id as usize].place = Some(place);
    }
}

/// Of a depth-first search from each number in turn.
fn postorder<Edges: Iterator<Item = usize>>(count: usize, edges: impl Fn(usize) -> Edges) -> Vec<usize> {
    let mut order = Vec::with_capacity(count);
    let mut is_seen = vec![false; count];
    let mut path = Vec::new();
    for root in 0..count {
        if !std::mem::replace(&mut is_seen[root], true) {
            path.push((root, edges(root)));
        }
        while let Some((last, rest)) = path.last_mut() {
            if let Some(next) = rest.find(|&next| !std::mem::replace(&mut is_seen[next], true)) {
                path.push((next, edges(next)));
            } else {
                order.push(*last);
                path.pop();
            }
        }
    }
    order
}
