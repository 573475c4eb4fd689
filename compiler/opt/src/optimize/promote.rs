//! Allocas that are only loaded and stored, at known offsets, become SSA values.
//!
//! An alloca is cut wherever an access begins or ends. Each piece is a variable, and an access that spans several
//! joins or splits their bits.

use lowerdeck_ir::{Block, Cfg, Dominators, Function, Inst, Op, Ty, Value};

use super::ssa::{self, Variables};
use crate::Context;
use crate::edit::Editor;

/// Promoting one alloca can show that another's address no longer escapes.
const ROUNDS: usize = 3;
/// An access may span this many pieces.
const WIDEST_SPAN: usize = 32;

/// An address within an alloca.
#[derive(Clone, Copy)]
struct Inside {
    alloca: u32,
    offset: u64,
}

#[derive(Default)]
struct Alloca {
    size: u64,
    escapes: bool,
    /// The offset and the type of each access.
    accesses: Vec<(u64, Ty)>,
    /// Where pieces begin and end.
    cuts: Vec<u64>,
    first_variable: usize,
}

struct Promotion<'p, 's> {
    context: &'p Context<'p, 's>,
    inside: Vec<Option<Inside>>,
    allocas: Vec<Alloca>,
    types: Vec<Ty>,
}

pub fn promote_allocas(context: &Context, function: &mut Function, cfg: &Cfg, dominators: &Dominators) {
    for _ in 0..ROUNDS {
        let Some(mut promotion) = Promotion::find(context, function, cfg) else { return };
        promotion.cut();
        if promotion.allocas.iter().all(|alloca| alloca.escapes) {
            return;
        }
        if !ssa::build(function, cfg, dominators, &promotion) || !promotion.types.iter().any(|ty| ty.is_pointer()) {
            return;
        }
    }
}

impl<'p, 's> Promotion<'p, 's> {
    fn find(context: &'p Context<'p, 's>, function: &Function, cfg: &Cfg) -> Option<Self> {
        let size =
            |value: Value| (function[value].op == Op::ALLOCA).then(|| function.bits(function.arg(value, 0))).flatten();
        let mut found = function[Block::ENTRY].iter().filter_map(|&value| Some((value, size(value)?))).peekable();
        found.peek()?;
        let mut this =
            Promotion { context, inside: vec![None; function.value_count()], allocas: Vec::new(), types: Vec::new() };
        for (value, size) in found {
            this.inside[value.index()] = Some(Inside { alloca: this.allocas.len() as u32, offset: 0 });
            this.allocas.push(Alloca { size, ..Alloca::default() });
        }
        let instructions = || cfg.order.iter().flat_map(|&block| function[block].iter().copied());
        // Phis come last, since they can use what is defined further on.
        for phis in [false, true] {
            instructions()
                .filter(|&value| (function[value].op == Op::PHI) == phis)
                .for_each(|value| this.note_uses(function, value));
        }
        Some(this)
    }

    fn note_uses(&mut self, function: &Function, value: Value) {
        let inst = &function[value];
        for (n, arg) in function.args(value).iter().enumerate() {
            let Some(Inside { alloca: number, offset }) = self.inside[arg.index()] else { continue };
            let alloca = &mut self.allocas[number as usize];
            match (inst.op, n) {
                (Op::LOAD | Op::STORE, 0) if inst.access().is_plain() => {
                    let ty = accessed_type(function, value);
                    alloca.escapes |= offset.saturating_add(self.context.module.types.store_size(ty)) > alloca.size;
                    alloca.accesses.push((offset, ty));
                }
                (Op::PTRADD, 0) if let Some(step) = function.bits(function.arg(value, 1)) => {
                    let step = function[function.arg(value, 1)].ty.signed(step);
                    self.inside[value.index()] =
                        Some(Inside { alloca: number, offset: offset.wrapping_add_signed(step) });
                }
                (Op::ADDRSPACECAST, 0) => self.inside[value.index()] = self.inside[arg.index()],
                _ => alloca.escapes = true,
            }
        }
    }

    fn cut(&mut self) {
        let types = &self.context.module.types;
        for alloca in self.allocas.iter_mut().filter(|alloca| !alloca.escapes) {
            alloca.accesses.sort_unstable();
            alloca.accesses.dedup();
            alloca.cuts =
                alloca.accesses.iter().flat_map(|&(offset, ty)| [offset, offset + types.store_size(ty)]).collect();
            alloca.cuts.sort_unstable();
            alloca.cuts.dedup();
            alloca.first_variable = self.types.len();
            self.types.resize(self.types.len() + alloca.cuts.len(), Ty::VOID);
            for &(offset, ty) in &alloca.accesses {
                let pieces = alloca.pieces(offset, types.store_size(ty));
                alloca.escapes |= pieces.len() > WIDEST_SPAN;
                for piece in pieces.clone().take(WIDEST_SPAN) {
                    let (known, bits) = (
                        &mut self.types[alloca.first_variable + piece],
                        8 * (alloca.cuts[piece + 1] - alloca.cuts[piece]),
                    );
                    // A piece has the type of an access that fits it, if that loses no bit. Pointers sort first.
                    let fits = pieces.len() == 1
                        && (u64::from(types.erase_pointers(ty).bits()) == bits || alloca.accesses.len() == 1);
                    if *known == Ty::VOID || (fits && known.is_int()) {
                        *known = if fits { ty } else { Ty::int(bits as u32) };
                    }
                }
            }
        }
    }

    /// The alloca and the pieces that a load or a store touches.
    fn touched(&self, function: &Function, access: Value) -> Option<(&Alloca, std::ops::Range<usize>)> {
        let Inst { op: Op::LOAD | Op::STORE, .. } = function[access] else { return None };
        let inside = (*self.inside.get(function.arg(access, 0).index())?)?;
        let alloca = Some(&self.allocas[inside.alloca as usize]).filter(|alloca| !alloca.escapes)?;
        if alloca.accesses.len() == 1 {
            return Some((alloca, 0..1));
        }
        Some((
            alloca,
            alloca.pieces(inside.offset, self.context.module.types.store_size(accessed_type(function, access))),
        ))
    }

    /// The value's low bits, or all its bits and some garbage, as a `ty`.
    fn convert(&self, editor: &mut Editor, mut value: Value, ty: Ty) -> Value {
        let [from, to] = [editor.ty(value), ty].map(|ty| self.context.module.types.erase_pointers(ty));
        if editor.ty(value) == ty {
            return value;
        }
        if editor.function[value].op == Op::UNDEF {
            return editor.function.undef(ty);
        }
        if from != editor.ty(value) {
            value = editor.op(Op::PTRTOINT, from, &[value]);
        }
        value = editor.bitcast(value, Ty::int(from.bits()));
        value = editor.resize(value, Ty::int(to.bits()), Op::ZEXT);
        value = editor.bitcast(value, to);
        if to == ty { value } else { editor.op(Op::INTTOPTR, ty, &[value]) }
    }
}

impl Alloca {
    fn pieces(&self, offset: u64, size: u64) -> std::ops::Range<usize> {
        self.cuts.partition_point(|&cut| cut < offset)..self.cuts.partition_point(|&cut| cut < offset + size)
    }

    fn bits(&self, from: usize, to: usize) -> u32 {
        8 * (self.cuts[to] - self.cuts[from]) as u32
    }
}

fn accessed_type(function: &Function, access: Value) -> Ty {
    function[if function[access].op == Op::STORE { function.arg(access, 1) } else { access }].ty
}

fn small_constant(function: &mut Function, ty: Ty, value: u32) -> Value {
    if ty.bits() > 64 { function.wide_constant(ty, &[value.into()]) } else { function.constant(ty, value.into()) }
}

impl Variables for Promotion<'_, '_> {
    fn types(&self) -> &[Ty] {
        &self.types
    }

    fn accessed(&self, function: &Function, inst: Value) -> Option<(std::ops::Range<usize>, bool)> {
        let (alloca, pieces) = self.touched(function, inst)?;
        Some((alloca.first_variable + pieces.start..alloca.first_variable + pieces.end, function[inst].op == Op::STORE))
    }

    fn is_address(&self, value: Value) -> bool {
        matches!(self.inside.get(value.index()), Some(Some(inside)) if !self.allocas[inside.alloca as usize].escapes)
    }

    fn read(&self, editor: &mut Editor, load: Value, values: &[Value]) -> Value {
        let (ty, Some((alloca, pieces))) = (editor.ty(load), self.touched(editor.function, load)) else { return load };
        if let [only] = *values {
            return self.convert(editor, only, ty);
        }
        let whole = Ty::int(alloca.bits(pieces.start, pieces.end));
        let mut joined = small_constant(editor.function, whole, 0);
        for (piece, &value) in pieces.clone().zip(values) {
            let bits = self.convert(editor, value, Ty::int(alloca.bits(piece, piece + 1)));
            // An undefined piece must not spoil its neighbours.
            let bits = editor.op(Op::FREEZE, editor.ty(bits), &[bits]);
            let operands = [
                editor.resize(bits, whole, Op::ZEXT),
                small_constant(editor.function, whole, alloca.bits(pieces.start, piece)),
            ];
            let placed = editor.op(Op::SHL, whole, &operands);
            joined = editor.op(Op::OR, whole, &[placed, joined]);
        }
        self.convert(editor, joined, ty)
    }

    fn written(&self, editor: &mut Editor, store: Value, n: usize) -> Value {
        let value = editor.function.resolve(editor.function.arg(store, 1));
        let Some((alloca, pieces)) = self.touched(editor.function, store) else { return value };
        let ty = self.types[alloca.first_variable + pieces.start + n];
        if n == 0 {
            return self.convert(editor, value, ty);
        }
        let whole = Ty::int(alloca.bits(pieces.start, pieces.end));
        let operands = [
            self.convert(editor, value, whole),
            small_constant(editor.function, whole, alloca.bits(pieces.start, pieces.start + n)),
        ];
        let shifted = editor.op(Op::LSHR, whole, &operands);
        self.convert(editor, shifted, ty)
    }
}
