//! Appending the instructions that rules select, and those that the host spells.

use super::machine::{Offsets, Symbol};
use super::plans::{Direct, Note, NoteId, PlanId};
use super::spellings::{Selection, Spellings};
use super::{Fragment, Legalizer, Locals, Mention, Room, Values};
use crate::ir::{Inst, Op, Span, Ty, Value};
use crate::tables::{Body, Effect, Hole, Key, Template};

impl Legalizer<'_> {
    pub(super) fn select(
        &mut self,
        plan: PlanId,
        note: NoteId,
        template: &Template,
        args: &[Value],
        locals: &[Value],
    ) -> Value {
        let key = self.out.plans[plan].key;
        let selection = match self.out.plans[note] {
            Note::Selection(selection) => selection,
            _ => self.spell(&key, note, template, locals),
        };
        let mut room = Room::<8>::new();
        let operands = room.take(locals.len());
        let mut keeps_operands = locals.len() == args.len();
        for (n, (operand, &local)) in operands.iter_mut().zip(locals).enumerate() {
            let bit = 1u64.unbounded_shl(n as u32);
            *operand = match local {
                _ if template.absorbed & bit != 0 => self.undef(Ty::VOID),
                _ if template.addresses & bit != 0 => self.as_address(local),
                _ => self.as_operand(local),
            };
            keeps_operands &= args.get(n) == Some(operand);
        }
        // Later folds may look into an instruction only if it still has its operation's operands.
        let op = if keeps_operands { key.op } else { Op::FOLDED };
        let inst = Inst::new(op, Ty::VOID).with_flags(key.flags).with_access(key.access);
        let result = match self.out.selection_numbered(selection).1.result {
            Some(Ty::VOID) => return self.place(inst, selection, operands, &[]),
            Some(ty) => self.append(Inst { ty, ..inst }, selection, operands),
            None => self.place(inst, selection, operands, &self.result_types(&key)),
        };
        self.out.derive_facts(key.op, key.types[0], args, result);
        result
    }

    /// The short way to what the rule has just done, if there is one.
    pub(super) fn direct(&self, rule: u32, note: NoteId, args: &[Value]) -> Option<Direct> {
        let (Body::Select(template), Note::Selection(selection)) =
            (self.tables.rules[rule as usize].body, self.out.plans[note])
        else {
            return None;
        };
        let &Selection { result, is_root, .. } = self.out.selection_numbered(selection).1;
        let is_plain =
            template.addresses <= 1 && !self.options.trace && args.iter().all(|&arg| self.is_legal(self.ty(arg)));
        Some(Direct {
            selection,
            result: result.filter(|_| is_plain)?,
            takes_address: template.addresses == 1,
            is_root,
        })
    }

    /// Most instructions come this way, so it repeats the end of `append` without its lookups.
    #[inline(always)]
    pub(super) fn select_directly(&mut self, plan: PlanId, direct: Direct, args: &[Value]) -> Value {
        let address = direct.takes_address.then(|| self.as_address(args[0])).filter(|&address| address != args[0]);
        let key = &self.out.plans[plan].key;
        let (op, from) = (if address.is_some() { Op::FOLDED } else { key.op }, key.types[0]);
        let imm = u64::from(direct.selection) << 32 | u64::from(key.access.0);
        let inst = Inst::new(op, direct.result).with_flags(key.flags).with_imm(imm).from(self.origin);
        let (op, value) = (key.op, self.out.function.push(self.block, inst, args));
        if let Some(address) = address {
            self.out.function.args_mut(value)[0] = address;
        }
        if direct.is_root {
            self.out.roots.push(value);
        }
        if direct.result == Ty::VOID {
            return Value::NONE;
        }
        self.out.derive_facts(op, from, args, value);
        value
    }

    /// Fills in all of the template but its registers. That is kept for later instructions, if it can serve them.
    #[inline(never)]
    fn spell(&mut self, key: &Key, note: NoteId, template: &Template, locals: &[Value]) -> u32 {
        let is_first = matches!(self.out.plans[note], Note::Unknown);
        let results = self.result_types(key);
        let registers = self.register_types(&results);
        let mut pool = std::mem::take(&mut self.out.spellings[usize::from(is_first)]);
        let (first, mut start) = (pool.fragments.len(), pool.text.len() as u32);
        let mut cut = |text: &[u8], then: Mention| {
            let end = text.len() as u32;
            pool.fragments.push(Fragment { text: Span { start, len: end - start }, then });
            start = end;
        };
        let may_be_immediate = !template.registers_only;
        let locals = Locals::new(self.out, locals);
        self.usual_target.env(key, &locals).render(template.pieces, &mut pool.text, |hole, text| {
            let (numbers, mention): (_, fn(u16) -> Mention) = match hole {
                Hole::Operands { first, count } if may_be_immediate => (first..first + count, Mention::Immediate),
                Hole::Operands { first, count } => (first..first + count, Mention::Register),
                Hole::Results { first, count } => {
                    (first..first.saturating_add(count).min(registers.len() as u16), Mention::Result)
                }
                Hole::Part { operand, part } => return cut(text, Mention::Part { operand, part, may_be_immediate }),
                Hole::Address { operand } => return cut(text, Mention::Address(operand)),
                _ => return,
            };
            for (place, n) in numbers.enumerate() {
                text.extend_from_slice(if place > 0 { b", " } else { b"" });
                cut(text, mention(n));
            }
        });
        cut(&pool.text, Mention::Nothing);
        let varies = locals.were_read();

        let is_root = match self.tables.op(key.op).effect {
            Effect::Pure => false,
            Effect::Reads => !key.access.is_plain(),
            Effect::Writes => true,
        };
        let number =
            pool.add(first, is_root, self.only_register(&results)) | if is_first { Spellings::LASTING } else { 0 };
        self.out.spellings[usize::from(is_first)] = pool;
        if is_first {
            self.out.plans[note] = if varies { Note::Varies } else { Note::Selection(number) };
        }
        number
    }

    fn only_register(&self, results: &[Ty]) -> Option<Ty> {
        match *results {
            [] => Some(Ty::VOID),
            [ty] if self.is_legal(ty) => Some(ty),
            _ => None,
        }
    }

    #[inline]
    fn append(&mut self, mut inst: Inst, selection: u32, operands: &[Value]) -> Value {
        inst.imm |= u64::from(selection) << 32;
        let value = self.out.function.push(self.block, inst.from(self.origin), operands);
        if self.out.selection_numbered(selection).1.is_root {
            self.out.roots.push(value);
        }
        if self.options.trace {
            self.out.trails.insert(value, self.trail.clone());
        }
        value
    }

    /// Appends an instruction with a register for each part of each result.
    fn place(&mut self, inst: Inst, selection: u32, operands: &[Value], results: &[Ty]) -> Value {
        if results.is_empty() {
            self.append(inst, selection, operands);
            return Value::NONE;
        }
        let registers = self.register_types(results);
        let first =
            self.append(Inst { ty: registers.first().copied().unwrap_or(Ty::VOID), ..inst }, selection, operands);
        for &ty in registers.iter().skip(1) {
            self.out.function.add_result(first, ty);
        }
        let mut next = (0..).map(|n| first.result(n));
        let values: Values = results.iter().map(|&ty| self.assemble(ty, &mut next)).collect();
        self.bundle(&values)
    }

    /// Appends an instruction that the host spells, and gives its results.
    pub fn assembly(&mut self, fragments: &[Fragment], args: &[Value], results: &[Ty], is_root: bool) -> Values {
        let pool = &mut self.out.spellings[0];
        let first = Span::append(&mut pool.fragments, fragments).start;
        let selection = pool.add(first as usize, is_root, None);
        let mut room = Room::<8>::new();
        let operands = room.take(args.len());
        operands.iter_mut().zip(args).for_each(|(operand, &arg)| *operand = self.as_operand(arg));
        let bundle = self.place(Inst::new(Op::ASM, Ty::VOID), selection, operands, results);
        self.results(bundle)
    }

    /// Keeps what `write` appends, for a [`Fragment`] or a [`symbol`](Self::symbol).
    #[inline]
    pub fn text(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Span {
        let text = &mut self.out.spellings[0].text;
        let start = text.len();
        write(text);
        Span { start: start as u32, len: (text.len() - start) as u32 }
    }

    /// The address of something that the assembly names.
    pub fn symbol(&mut self, name: Span, ty: Ty, offsets: Offsets) -> Value {
        self.out.symbols.push(Symbol { name, offsets });
        let number = self.out.symbols.len() as u64 - 1;
        self.out.function.make(Inst::new(Op::SYMBOL, ty).with_imm(number << 32), &[])
    }

    /// Takes a constant offset out of an address.
    fn as_address(&mut self, address: Value) -> Value {
        let function = &mut self.out.function;
        let Inst { op, ty, .. } = function[address];
        if op == Op::ADD
            && let Some(offset) = function.bits(function.arg(address, 1))
            && let Ok(offset) = i32::try_from(ty.signed(offset))
            && !function[function.arg(address, 0)].op.floats()
        {
            let base = function.arg(address, 0);
            return function.make(Inst::new(Op::SYMBOL, ty).with_imm(u64::from(offset as u32)), &[base]);
        }
        address
    }
}
