//! Cuts allocas into pieces, and gives each piece a type.

use lowerdeck_ir::{Function, Ty, Types};
use smallvec::SmallVec;

use super::{Access, Buffers, Bulk, Piece};
use crate::passes::copies::words;

/// A load or a store may span this many pieces, and this many bytes if it spans several.
const WIDEST_SPAN: usize = 64;
const WIDEST_JOIN: u64 = 512;
/// Bytes that are only copied become words. An alloca that would need more of them is better copied in memory.
const MOST_COPIED_WORDS: u64 = 64;
/// A larger alloca that is only copied is left alone until `coalesce` has had its turn.
const LARGEST_EARLY_COPY: u64 = 64;
const WORD_BYTES: u64 = 8;
/// Each round carries cuts along every copy, first to last and back. Allocas that still disagree stay in memory.
const ROUNDS: usize = 16;
/// Copies may bring about so many pieces for each instruction of the function.
const PIECES_PER_VALUE: usize = 64;

type Cuts = SmallVec<[u64; 4]>;

impl Buffers {
    /// Says whether any byte becomes a value.
    pub(super) fn cut(&mut self, function: &Function, types: &Types, waits_for_coalescing: bool) -> bool {
        self.accesses.retain(|access| access.offset < self.slots[access.slot as usize].limit);
        self.accesses.sort_unstable();
        self.accesses.dedup();
        for (slot, number) in
            self.slots.iter_mut().zip(0..).filter(|(slot, _)| waits_for_coalescing && slot.size > LARGEST_EARLY_COPY)
        {
            if slot.is_copied_from && self.accesses.binary_search_by_key(&number, |access| access.slot).is_err() {
                slot.limit = 0;
            }
        }
        let mut cuts = vec![Cuts::new(); self.slots.len()];
        for &Access { slot, offset, ty } in &self.accesses {
            let end = offset + types.store_size(ty);
            let limit = &mut self.slots[slot as usize].limit;
            if end > *limit {
                *limit = 0;
            }
            cuts[slot as usize].extend([offset, end]);
        }
        for bulk in &self.bulks {
            for (slot, offset) in bulk.sides.into_iter().flatten() {
                cuts[slot as usize].extend([offset, offset + bulk.size]);
            }
        }
        for (slot, cuts) in self.slots.iter().zip(&mut cuts) {
            cuts.extend([0, slot.limit]);
            tidy(cuts, slot.limit);
        }
        if !self.bulks.is_empty() {
            let allowance = PIECES_PER_VALUE * function.value_count();
            self.share_cuts(&mut cuts, allowance);
            self.cut_copied_bytes(function, types, &mut cuts);
            self.share_cuts(&mut cuts, allowance);
        }
        self.list_pieces(&cuts);
        self.type_by_accesses(types);
        self.type_by_copies(types);
        let is_promoted = |(slot, offset): (u32, u64)| offset < self.slots[slot as usize].limit;
        self.slots.iter().any(|slot| slot.limit == slot.size)
            || self.accesses.iter().any(|access| is_promoted((access.slot, access.offset)))
            || self.bulks.iter().any(|bulk| bulk.sides.into_iter().flatten().any(is_promoted))
    }

    /// The copies whose two sides are both still to be promoted.
    fn links(&self, bulk: &Bulk) -> Option<[(usize, u64); 2]> {
        let promoted = |side: Option<(u32, u64)>| {
            side.map(|(slot, offset)| (slot as usize, offset)).filter(|&(slot, offset)| offset < self.slots[slot].limit)
        };
        Some([promoted(bulk.sides[0])?, promoted(bulk.sides[1])?])
    }

    /// Makes the two sides of each copy agree on where pieces begin.
    fn share_cuts(&mut self, cuts: &mut [Cuts], mut allowance: usize) {
        for _ in 0..ROUNDS {
            let mut has_changed = false;
            for bulk in self.bulks.iter().chain(self.bulks.iter().rev()) {
                let Some([a, b]) = self.links(bulk) else { continue };
                for ((from, from_offset), (to, to_offset)) in [(a, b), (b, a)] {
                    let own = &cuts[from];
                    let within = own.partition_point(|&cut| cut <= from_offset)
                        ..own.partition_point(|&cut| cut < from_offset + bulk.size);
                    let moved = own.get(within).unwrap_or_default().iter().map(|cut| cut - from_offset + to_offset);
                    allowance = allowance.saturating_sub(moved.len());
                    let limit = self.slots[to].limit;
                    let new: Cuts = moved.filter(|cut| *cut < limit && cuts[to].binary_search(cut).is_err()).collect();
                    if !new.is_empty() {
                        allowance = allowance.saturating_sub(cuts[to].len());
                        cuts[to].extend(new);
                        tidy(&mut cuts[to], limit);
                        has_changed = true;
                    }
                }
                if allowance == 0 {
                    return self.keep_copied_slots();
                }
            }
            if !has_changed {
                return;
            }
        }
        self.keep_copied_slots();
    }

    fn keep_copied_slots(&mut self) {
        for slot in self.slots.iter_mut().filter(|slot| slot.is_used_in_bulk) {
            slot.limit = 0;
        }
    }

    /// What a copy reads must fit a register, even where no load or store says how it is laid out.
    fn cut_copied_bytes(&mut self, function: &Function, types: &Types, cuts: &mut [Cuts]) {
        for ((slot, cuts), number) in self.slots.iter_mut().zip(cuts).zip(0..) {
            if slot.limit == 0 || !slot.is_copied_from {
                continue;
            }
            let own = &self.accesses[self.accesses.partition_point(|access| access.slot < number)..];
            let own = &own[..own.partition_point(|access| access.slot == number)];
            let is_accessed = |start: u64, size: u64| {
                let here = own[own.partition_point(|access| access.offset < start)..].iter();
                here.take_while(|access| access.offset == start).any(|access| types.store_size(access.ty) == size)
            };
            let widest = function[slot.alloca].access().align().min(WORD_BYTES);
            let mut new = Cuts::new();
            for pair in cuts.windows(2).filter(|pair| !is_accessed(pair[0], pair[1] - pair[0])) {
                let size = pair[1] - pair[0];
                if size <= WORD_BYTES && size.is_power_of_two() {
                    continue;
                }
                if new.len() as u64 + size / widest > MOST_COPIED_WORDS {
                    slot.limit = 0;
                    break;
                }
                // The words are aligned, so the first ones may be short.
                let mut start = pair[0];
                while start < pair[1] {
                    let aligned = 1 << (start | widest).trailing_zeros();
                    start += words(pair[1] - start, aligned).next().map_or(1, |(_, ty)| types.store_size(ty));
                    new.push(start);
                }
            }
            cuts.extend(new);
            tidy(cuts, slot.limit);
        }
    }

    fn list_pieces(&mut self, cuts: &[Cuts]) {
        self.pieces.clear();
        for (slot, cuts) in self.slots.iter_mut().zip(cuts).filter(|(slot, _)| slot.limit > 0) {
            let first = self.pieces.len();
            self.pieces.extend(cuts.windows(2).map(|pair| Piece { start: pair[0], end: pair[1], ty: Ty::VOID }));
            slot.pieces = first..self.pieces.len();
        }
    }

    /// A piece takes the type of an access that fits it, if that loses no bit.
    fn type_by_accesses(&mut self, types: &Types) {
        for index in 0..self.accesses.len() {
            let Access { slot, offset, ty } = self.accesses[index];
            if offset >= self.slots[slot as usize].limit {
                continue;
            }
            let size = types.store_size(ty);
            let pieces = self.pieces_within(slot, offset, size);
            if pieces.len() > WIDEST_SPAN || (pieces.len() > 1 && size > WIDEST_JOIN) {
                self.slots[slot as usize].limit = 0;
                continue;
            }
            let is_whole = pieces.len() == 1;
            let is_only_view = is_whole && self.pieces[pieces.start].ty == Ty::VOID && self.is_only_view(index, types);
            for piece in &mut self.pieces[pieces] {
                let own = if is_whole { ty } else { ty.element() };
                let fits = u64::from(types.bits(own)) == piece.bits() || is_only_view;
                piece.offer(if fits { own } else { Ty::int(piece.bits() as u32) });
            }
        }
    }

    /// Whether an access is the only way in which its bytes are seen. Its type may then leave bits out, as `i1` does.
    fn is_only_view(&self, index: usize, types: &Types) -> bool {
        let Access { slot, offset, ty } = self.accesses[index];
        let overlaps = |next: &Access| next.slot == slot && next.offset < offset + types.store_size(ty);
        !self.slots[slot as usize].is_used_in_bulk && !self.accesses.get(index + 1).is_some_and(overlaps)
    }

    /// A pointer that is copied as an integer would lose what is known of it, so both sides of a copy take one type.
    fn type_by_copies(&mut self, types: &Types) {
        for slot in self.slots.iter().filter(|slot| slot.is_copied_from && slot.limit > 0) {
            for piece in &mut self.pieces[slot.pieces.clone()] {
                piece.offer(Ty::int(piece.bits() as u32));
            }
        }
        for index in (0..self.bulks.len()).chain((0..self.bulks.len()).rev()) {
            let bulk = self.bulks[index];
            let Some(sides) = self.links(&bulk) else { continue };
            let [to, from] = sides.map(|(slot, offset)| self.pieces_within(slot as u32, offset, bulk.size));
            for (a, b) in to.zip(from) {
                let [first, second] = [a, b].map(|piece| self.pieces[piece].ty);
                if first != Ty::VOID && types.bits(first) == types.bits(second) {
                    self.pieces[a].offer(second);
                    self.pieces[b].offer(first);
                }
            }
        }
    }
}

impl Piece {
    pub(super) fn bits(&self) -> u64 {
        u64::from(u8::BITS) * (self.end - self.start)
    }

    /// A pointer wins over any other type, and any other over an integer.
    fn offer(&mut self, ty: Ty) {
        if self.ty == Ty::VOID || (self.ty.is_int() && !ty.is_int()) || (ty.is_pointer() && !self.ty.is_pointer()) {
            self.ty = ty;
        }
    }
}

fn tidy(cuts: &mut Cuts, limit: u64) {
    cuts.retain(|cut| *cut <= limit);
    cuts.sort_unstable();
    cuts.dedup();
}
