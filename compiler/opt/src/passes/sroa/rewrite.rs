//! Turns the accesses of pieces into reads and writes of variables.

use std::ops::Range;

use lowerdeck_ir::{Block, Cfg, Editor, Field, Flags, Function, Inst, Op, Traits, Ty, Types, Value, Values, edit};

use super::{Buffers, Inside, Piece};
use crate::passes::copies::repeated;
use crate::ssa::SsaBuilder;

struct Rewriter<'r> {
    state: &'r Buffers,
    types: &'r Types,
    ssa: &'r mut SsaBuilder,
    /// What each piece holds, and the block in which that was last asked or said.
    current: Vec<(Block, Value)>,
}

impl Buffers {
    pub(super) fn rewrite(&self, function: &mut Function, cfg: &Cfg, ssa: &mut SsaBuilder, types: &Types) {
        let mut rewriter =
            Rewriter { state: self, types, ssa, current: vec![(Block::NONE, Value::NONE); self.pieces.len()] };
        edit(function, cfg.order.iter().copied(), |editor, value| {
            if !rewriter.absorbs(editor, value) {
                editor.keep(value);
            }
        });
    }
}

impl Rewriter<'_> {
    /// Where an address is, if its alloca has any piece.
    #[inline]
    fn inside(&self, address: Value) -> Option<Inside> {
        self.state.inside[address.index()].filter(|inside| self.state.slots[inside.slot as usize].limit > 0)
    }

    /// Whether nothing is left of the alloca that an address is in.
    fn is_gone(&self, address: Value) -> bool {
        self.inside(address)
            .map(|inside| &self.state.slots[inside.slot as usize])
            .is_some_and(|slot| slot.limit == slot.size)
    }

    /// The pieces in so many bytes from an address. There are none past the limit.
    fn pieces(&self, address: Value, size: u64) -> Range<usize> {
        let Some(Inside { slot, is_exact: true, offset: offset @ 0.. }) = self.inside(address) else { return 0..0 };
        self.state.pieces_within(slot, offset as u64, size)
    }

    /// Says whether the instruction is no longer needed.
    #[inline]
    fn absorbs(&mut self, editor: &mut Editor, value: Value) -> bool {
        let op = editor.function[value].op;
        match op {
            Op::ALLOCA | Op::PTRADD | Op::ADDRSPACECAST => self.is_gone(value),
            Op::LOAD | Op::STORE => {
                let address = editor.function.arg(value, 0);
                self.inside(address).is_some() && self.access(editor, value, address)
            }
            _ if op.is(Traits::BULK) => self.bulk(editor, value),
            _ if op.is_marker() => self.marker(editor, value),
            _ => false,
        }
    }

    fn access(&mut self, editor: &mut Editor, access: Value, address: Value) -> bool {
        let ty = editor.function.accessed_type(access);
        let pieces = self.pieces(address, self.types.store_size(ty));
        if pieces.is_empty() && !self.is_gone(address) {
            return false;
        }
        if editor.function[access].op == Op::STORE {
            let value = editor.function.resolve(editor.function.arg(access, 1));
            self.split(editor, pieces, value);
        } else {
            let value = self.join(editor, pieces, ty);
            editor.function.replace(access, value);
        }
        true
    }

    fn marker(&mut self, editor: &mut Editor, marker: Value) -> bool {
        let address = editor.function.arg(marker, 0);
        // What a loop's last trip left in an aggregate must not be carried into the next.
        if editor.function[marker].op == Op::LIFETIME_START
            && let Some(inside) = self.inside(address)
            && let pieces = self.state.slots[inside.slot as usize].pieces.clone()
            && pieces.len() > 1
            && editor.block != Block::ENTRY
        {
            for piece in pieces.filter(|&piece| self.state.pieces[piece].ty != Ty::VOID) {
                let nothing = editor.function.undef(self.state.pieces[piece].ty);
                self.write(editor, piece, nothing);
            }
        }
        editor.function.args(marker).iter().any(|&arg| self.is_gone(arg))
    }

    fn read(&mut self, editor: &mut Editor, piece: usize) -> Value {
        let ty = self.state.pieces[piece].ty;
        if self.current[piece].0 != editor.block {
            let value = match editor.block {
                Block::ENTRY => editor.function.undef(ty),
                block => self.ssa.read(editor.function, piece as u32, block, ty),
            };
            self.current[piece] = (editor.block, value);
        }
        self.current[piece].1
    }

    fn write(&mut self, editor: &mut Editor, piece: usize, value: Value) {
        let value = editor.reinterpret(self.types, value, self.state.pieces[piece].ty);
        self.current[piece] = (editor.block, value);
        if editor.function.block_count() > 1 {
            self.ssa.define(piece as u32, editor.block, value);
        }
    }

    /// Whether the pieces are the lanes of a vector of this type.
    fn are_lanes(&self, pieces: Range<usize>, ty: Ty) -> bool {
        let lane_bits = u64::from(self.types.bits(ty.element()));
        ty.is_vector() && self.state.pieces[pieces].iter().all(|piece| piece.bits() == lane_bits)
    }

    fn join(&mut self, editor: &mut Editor, pieces: Range<usize>, ty: Ty) -> Value {
        if pieces.len() <= 1 {
            let value = if pieces.is_empty() { editor.function.undef(ty) } else { self.read(editor, pieces.start) };
            return editor.reinterpret(self.types, value, ty);
        }
        if self.are_lanes(pieces.clone(), ty) {
            let lanes: Values = pieces.map(|piece| self.join(editor, piece..piece + 1, ty.element())).collect();
            return editor.op(Op::BUILD, ty, &lanes);
        }
        let whole = Ty::int(self.state.pieces[pieces.clone()].iter().map(Piece::bits).sum::<u64>() as u32);
        let mut joined = None;
        let mut shift = 0;
        for piece in pieces {
            let bits = self.state.pieces[piece].bits();
            let mut part = self.join(editor, piece..piece + 1, Ty::int(bits as u32));
            if editor.function[part].op != Op::UNDEF {
                part = editor.resize(part, whole, Op::ZEXT);
                if shift > 0 {
                    let amount = editor.function.small_constant(whole, shift);
                    part = editor.emit(Inst::new(Op::SHL, whole).with_flags(Flags::NUW), &[part, amount]);
                }
                joined = Some(joined.map_or(part, |low| editor.op(Op::OR, whole, &[part, low])));
            }
            shift += bits;
        }
        let joined = joined.unwrap_or_else(|| editor.function.undef(whole));
        editor.reinterpret(self.types, joined, ty)
    }

    fn split(&mut self, editor: &mut Editor, pieces: Range<usize>, value: Value) {
        let ty = editor.ty(value);
        if pieces.len() <= 1 || editor.function[value].op == Op::UNDEF {
            return pieces.for_each(|piece| self.write(editor, piece, value));
        }
        if self.are_lanes(pieces.clone(), ty) {
            for (piece, lane) in pieces.zip(0..) {
                let index = editor.function.constant(Ty::I32, lane);
                let part = editor.op(Op::EXTRACTELEMENT, ty.element(), &[value, index]);
                self.write(editor, piece, part);
            }
            return;
        }
        let whole = Ty::int(self.state.pieces[pieces.clone()].iter().map(Piece::bits).sum::<u64>() as u32);
        let bits = editor.reinterpret(self.types, value, whole);
        let mut shift = 0;
        for piece in pieces {
            let amount = editor.function.small_constant(whole, shift);
            let part = if shift == 0 { bits } else { editor.op(Op::LSHR, whole, &[bits, amount]) };
            self.write(editor, piece, part);
            shift += self.state.pieces[piece].bits();
        }
    }

    /// Moves the first bytes of a block piece by piece, as far as either side has pieces. The rest stays a block.
    fn bulk(&mut self, editor: &mut Editor, bulk: Value) -> bool {
        let inst = editor.function[bulk];
        let &[to, from, length] = editor.function.args(bulk) else { return false };
        let Some(size) = editor.function.bits(length) else { return false };
        let (targets, sources) = (self.pieces(to, size), self.pieces(from, size));
        let longer = if targets.len() >= sources.len() { targets.clone() } else { sources.clone() };
        let Some(first) = self.state.pieces[longer.clone()].first() else { return size == 0 };
        let written = inst.access().with(Field::SOURCE_ALIGN, 0);
        let read = written.with(Field::ALIGN, inst.access().get(Field::SOURCE_ALIGN));
        let byte = editor.function.resolve(from);
        let mut values = Values::new();
        for (n, piece) in self.state.pieces[longer.clone()].iter().enumerate() {
            let offset = piece.start - first.start;
            values.push(if n < targets.len() && self.state.pieces[targets.start + n].ty == Ty::VOID {
                Value::NONE
            } else if n < sources.len() {
                self.read(editor, sources.start + n)
            } else if inst.op == Op::MEMSET {
                repeated(editor, byte, Ty::int(piece.bits() as u32))
            } else {
                let address = self.offset(editor, from, offset);
                editor.load(piece.ty, address, read.at(offset))
            });
        }
        let done = self.state.pieces[longer.end - 1].end - first.start;
        if done < size {
            let from = if inst.op == Op::MEMSET { from } else { self.offset(editor, from, done) };
            let args = [self.offset(editor, to, done), from, editor.function.constant(editor.ty(length), size - done)];
            editor.emit(
                inst.with_access(written.at(done).with(Field::SOURCE_ALIGN, read.at(done).get(Field::ALIGN))),
                &args,
            );
        }
        for (n, &value) in values.iter().enumerate().filter(|(_, value)| **value != Value::NONE) {
            let offset = self.state.pieces[longer.start + n].start - first.start;
            if n < targets.len() {
                self.write(editor, targets.start + n, value);
            } else if editor.function[value].op != Op::UNDEF {
                let address = self.offset(editor, to, offset);
                editor.store(address, value, written.at(offset));
            }
        }
        true
    }

    fn offset(&self, editor: &mut Editor, pointer: Value, bytes: u64) -> Value {
        editor.offset(pointer, self.types.bits(editor.ty(pointer)), bytes)
    }
}
