//! Finds how each alloca is used.

use lowerdeck_ir::{Block, Cfg, Flags, Function, Op, Traits, Types, Value};

use super::{Access, Buffers, Bulk, Inside, Slot};

impl Buffers {
    /// Says whether any byte may become a value.
    pub(super) fn survey(&mut self, function: &Function, cfg: &Cfg, types: &Types) -> bool {
        self.slots.clear();
        self.accesses.clear();
        self.bulks.clear();
        self.inside.clear();
        self.inside.resize(function.value_count(), None);
        for &alloca in &function[Block::ENTRY] {
            if let Some(size) = function.fixed_size(alloca).filter(|&size| size > 0) {
                self.inside[alloca.index()] = Some(Inside { slot: self.slots.len() as u32, is_exact: true, offset: 0 });
                self.slots.push(Slot {
                    alloca,
                    size,
                    limit: size,
                    is_copied_from: false,
                    is_used_in_bulk: false,
                    pieces: 0..0,
                });
            }
        }
        for &block in &cfg.order {
            for &value in &function[block] {
                if function.args(value).iter().any(|arg| self.inside[arg.index()].is_some()) {
                    self.note_user(function, types, value);
                }
            }
        }
        // A phi may use an address that is made further on.
        for &block in &cfg.order {
            for &phi in function.phis(block) {
                self.note_escapes(function.args(phi));
            }
        }
        self.slots.iter().any(|slot| slot.limit > 0)
    }

    fn note_user(&mut self, function: &Function, types: &Types, user: Value) {
        let inst = &function[user];
        let args = function.args(user);
        match (inst.op, self.inside[args[0].index()]) {
            (Op::LOAD | Op::STORE, Some(address)) if inst.access().is_plain() => {
                self.note_escapes(&args[1..]);
                let ty = function.accessed_type(user);
                if let Some((slot, offset)) = self.locate(address, Some(types.store_size(ty))) {
                    self.accesses.push(Access { slot, offset, ty });
                }
            }
            (Op::PTRADD, Some(base)) => match function.signed(args[1]) {
                Some(step) => {
                    self.inside[user.index()] = Some(Inside { offset: base.offset.wrapping_add(step), ..base })
                }
                None if inst.flags.contains(Flags::NUW) => {
                    self.inside[user.index()] = Some(Inside { is_exact: false, ..base })
                }
                None => self.note_escapes(args),
            },
            (Op::ADDRSPACECAST, source) => self.inside[user.index()] = source,
            (op, _) if op.is(Traits::BULK) && inst.access().is_plain() => self.note_bulk(function, args),
            (Op::DEBUG_VALUE, _) if self.keeps_variables => self.note_escapes(args),
            (op, _) if op.is_marker() => {}
            _ => self.note_escapes(args),
        }
    }

    fn note_bulk(&mut self, function: &Function, args: &[Value]) {
        let size = function.bits(args[2]);
        let mut side = |address: Value| {
            let inside = self.inside[address.index()]?;
            let side = self.locate(inside, size);
            // A block that is out of bounds is never reached, but its other side still has to be rewritten.
            if side.is_none() && inside.is_exact && size.is_some() {
                self.slots[inside.slot as usize].limit = 0;
            }
            side
        };
        let sides = [side(args[0]), side(args[1])];
        for (slot, _) in sides.into_iter().flatten() {
            self.slots[slot as usize].is_used_in_bulk = true;
        }
        if let Some((slot, _)) = sides[1] {
            self.slots[slot as usize].is_copied_from = true;
        }
        if let Some(size) = size {
            self.bulks.push(Bulk { sides, size });
        }
    }

    /// The slot and the offset of an access whose extent is known. Any other keeps in memory all that it may reach.
    ///
    /// An access that lies wholly outside its alloca is undefined behaviour, and is dropped.
    fn locate(&mut self, address: Inside, size: Option<u64>) -> Option<(u32, u64)> {
        let slot = &mut self.slots[address.slot as usize];
        let offset = u64::try_from(address.offset).ok();
        match (offset, size.filter(|_| address.is_exact)) {
            (Some(offset), Some(size)) if offset.saturating_add(size) <= slot.size => {
                return Some((address.slot, offset));
            }
            (Some(offset), Some(_)) if offset >= slot.size => {}
            (None, Some(size)) if address.offset.unsigned_abs() >= size => {}
            (Some(offset), None) if offset < slot.size => slot.limit = slot.limit.min(offset),
            _ => slot.limit = 0,
        }
        None
    }

    fn note_escapes(&mut self, values: &[Value]) {
        for inside in values.iter().filter_map(|value| self.inside[value.index()]) {
            self.slots[inside.slot as usize].limit = 0;
        }
    }
}
