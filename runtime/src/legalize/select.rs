//! Appending the instructions that rules select, and those that the host spells.

use lowerdeck_ir::machine::{Selection, SelectionId, Symbol};
use lowerdeck_ir::{Inst, Op, Span, Ty, Value};

use super::{Fragment, Legalizer, Offsets, OperandSlot, Values};
use crate::tables::{Effect, Hole, Key, TemplateInfo, Text};

/// Spells a template, all but its operands and results.
type Speller<'f> = &'f dyn Fn(&Legalizer, &mut Text);

impl Legalizer<'_> {
    /// Applies a rule that gives one instruction. `locals` are the operands `args`, and all that a fold has matched.
    pub fn select(
        &mut self,
        rule: u32,
        key: &Key,
        args: &[Value],
        locals: &[Value],
        info: &TemplateInfo,
        speller: Speller,
    ) -> Value {
        self.fire(rule);
        let id = self.selection_for(rule, key, info, speller);
        let mut changed = Values::new();
        let operands = if info.addresses | info.absorbed == 0 {
            self.as_operands(locals, &mut changed)
        } else {
            for (n, &local) in locals.iter().enumerate() {
                let bit = 1u64.unbounded_shl(n as u32);
                changed.push(match (info.absorbed & bit, info.addresses & bit) {
                    (0, 0) => self.as_operand(local),
                    (0, _) => self.as_address(local),
                    _ => self.undef(Ty::VOID),
                });
            }
            &changed
        };
        // Later folds may look into an instruction only if it still has its operation's operands.
        let op = if std::ptr::eq(operands, args) || operands.iter().eq(args) { key.op } else { Op::FOLDED };
        let inst = Inst::new(op, Ty::VOID).with_flags(key.flags).with_access(key.access);
        let result = match self.out.selection_by_id(id).1.register {
            Some(ty) => self.append(inst.with_type(ty), id, operands),
            None if self.tables.op(key.op).results.len == 0 => {
                return self.append_with_results(inst, id, operands, &[]);
            }
            None => self.append_with_results(inst, id, operands, &self.result_types(key)),
        };
        self.out.derive_known_bits(key.op, key.types[0], args, result);
        result
    }

    /// Most instructions are spelled as an earlier one with their rule and key was.
    #[inline(always)]
    fn selection_for(&mut self, rule: u32, key: &Key, info: &TemplateInfo, speller: Speller) -> SelectionId {
        let join = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
        let [a, b, c, d] = key.types;
        let words = (join(rule, key.access.0), join(a.0, b.0), join(c.0, d.0), key.flags.bits());
        if let Some(&id) = self.selections.get(&words) {
            return id;
        }
        let id = self.spell(key, info, speller);
        if !info.reads_operands {
            self.selections.insert(words, id);
        }
        id
    }

    #[inline(never)]
    pub(super) fn spell(&mut self, key: &Key, info: &TemplateInfo, speller: Speller) -> SelectionId {
        // A template must not ask more of the target than its rule does, so it never sees the ceiling.
        let settings = std::mem::replace(&mut self.settings, &self.options.settings);
        let mut text = Text::new();
        speller(self, &mut text);
        self.settings = settings;

        let results = self.result_types(key);
        let result_registers = self.register_types(&results).len() as u16;
        let register = if let [ty] = *results { Some(ty).filter(|&ty| self.is_legal(ty)) } else { None };
        let is_root = match self.tables.op(key.op).effect {
            // Other threads may be waiting for this one, whether or not it wants the result.
            _ if self.tables.op(key.op).convergent => true,
            Effect::Pure => false,
            Effect::Reads => !key.access.is_plain(),
            Effect::Writes => true,
        };

        let pool = if info.reads_operands { &mut self.out.own } else { &mut self.out.shared };
        let first = pool.fragments.len() as u32;
        let mut spelled = 0;
        let mut add = |end: usize, separator: &[u8], then: OperandSlot| {
            let start = pool.text.len() as u32;
            pool.text.extend_from_slice(&text[std::mem::replace(&mut spelled, end)..end]);
            pool.text.extend_from_slice(separator);
            pool.fragments.push(Fragment { text: Span { start, len: pool.text.len() as u32 - start }, then });
        };
        let may_be_immediate = !info.registers_only;
        for &(offset, hole) in &text.holes {
            let numbers = match hole {
                Hole::Operands { first, count } => first..first + count,
                Hole::Results { first, count } => first..first.saturating_add(count).min(result_registers),
                _ => 0..1,
            };
            for n in numbers.clone() {
                let slot = match hole {
                    Hole::Operands { .. } if may_be_immediate => OperandSlot::Immediate(n),
                    Hole::Operands { .. } => OperandSlot::Register(n),
                    Hole::Part { operand, part } => OperandSlot::Part { operand, part, may_be_immediate },
                    Hole::Address { operand } => OperandSlot::Address(operand),
                    _ => OperandSlot::Result(n),
                };
                add(offset, if n > numbers.start { b", " } else { b"" }, slot);
            }
        }
        add(text.len(), b"", OperandSlot::Nothing);
        let fragments = Span { start: first, len: pool.fragments.len() as u32 - first };
        pool.selections.push(Selection { fragments, is_root, register });
        SelectionId((pool.selections.len() as u32 - 1) | if info.reads_operands { 0 } else { SelectionId::SHARED })
    }

    #[inline(always)]
    fn append(&mut self, inst: Inst, id: SelectionId, operands: &[Value]) -> Value {
        let value = self.out.function.push(self.block, inst.with_selection(id).with_origin(self.origin), operands);
        if self.out.selection_by_id(id).1.is_root {
            self.out.roots.push(value);
        }
        if self.options.trace {
            self.out.trails.insert(value, self.trail.clone());
        }
        value
    }

    /// Appends an instruction with a register for each part of each result.
    fn append_with_results(&mut self, inst: Inst, id: SelectionId, operands: &[Value], results: &[Ty]) -> Value {
        if results.is_empty() {
            self.append(inst, id, operands);
            return Value::NONE;
        }
        let registers = self.register_types(results);
        let first = self.append(inst.with_type(registers.first().copied().unwrap_or(Ty::VOID)), id, operands);
        for &ty in registers.iter().skip(1) {
            self.out.function.add_result(first, ty);
        }
        let mut next = (0..).map(|n| first.result(n));
        let values: Values = results.iter().map(|&ty| self.assemble(ty, &mut next)).collect();
        self.bundle(&values)
    }

    /// Appends an instruction that the host spells, and gives its results.
    pub fn assembly(&mut self, fragments: &[Fragment], args: &[Value], results: &[Ty], is_root: bool) -> Values {
        let pool = &mut self.out.own;
        let id = SelectionId(pool.selections.len() as u32);
        let fragments = Span::append(&mut pool.fragments, fragments);
        pool.selections.push(Selection { fragments, is_root, register: None });
        let mut changed = Values::new();
        let operands = self.as_operands(args, &mut changed);
        let bundle = self.append_with_results(Inst::new(Op::ASM, Ty::VOID), id, operands, results);
        self.results(bundle)
    }

    /// Keeps what `write` appends, for a [`Fragment`] or a [`symbol`](Self::symbol).
    #[inline]
    pub fn text(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Span {
        let text = &mut self.out.own.text;
        let start = text.len();
        write(text);
        Span { start: start as u32, len: (text.len() - start) as u32 }
    }

    /// The address of something that the assembly names.
    pub fn symbol(&mut self, name: Span, ty: Ty, offsets: Offsets) -> Value {
        self.out.symbols.push(Symbol { name, offsets });
        let number = self.out.symbols.len() - 1;
        self.out.function.make(Inst::new(Op::SYMBOL, ty).with_symbol(number), &[])
    }

    /// Takes a constant offset out of an address.
    fn as_address(&mut self, address: Value) -> Value {
        let function = &mut self.out.function;
        let Inst { op, ty, .. } = function[address];
        if op == Op::ADD
            && let Some(offset) = function.bits(function.arg(address, 1))
            && let Ok(offset) = i32::try_from(ty.signed(offset))
            && !function[function.arg(address, 0)].op.is_unplaced()
        {
            let base = function.arg(address, 0);
            return function.make(Inst::new(Op::SYMBOL, ty).with_offset(offset), &[base]);
        }
        address
    }
}
