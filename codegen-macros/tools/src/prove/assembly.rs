//! Runs a template: its text is rendered, and each instruction is given its stated meaning.

use lowerdeck_ir::{Access, Field, Op, Scope, Ty};
use lowerdeck_rule_compiler::Role;
use lowerdeck_rule_compiler::bytecode::{Hole, Immediate, Key, Repr, SlotKind, Template};
use rustc_hash::FxHashMap;

use super::numbers::Number;
use super::run::{Frame, Ran, Run, Stop, width_of};
use crate::terms::{Function, Term};

/// What a name in the text stands for.
#[derive(Clone, Copy)]
enum Place {
    Register(Term),
    /// Signed. It takes whatever width an instruction wants.
    Literal(Term),
}

type Places = FxHashMap<String, Place>;

fn unreadable(text: &str) -> Stop {
    Stop::NoMeaning(text.trim().into())
}

/// Splits at the commas that are outside braces.
fn operands(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_comma = |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    };
    text.split(is_comma).map(str::trim).filter(|operand| !operand.is_empty()).collect()
}

/// The members of `{a, b}` or `a|b`, lowest first, or else the operand itself.
fn members(operand: &str) -> Vec<&str> {
    let list = operand.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(operand);
    list.split([',', '|']).map(str::trim).filter(|member| !member.is_empty()).collect()
}

/// A decimal number, or bits in hexadecimal after a zero and a letter.
fn literal(text: &str) -> Option<i64> {
    let digits = text.strip_prefix('0').and_then(|rest| rest.strip_prefix(char::is_alphabetic));
    match digits {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(|bits| bits as i64),
        None => text.parse().ok(),
    }
}

impl Run<'_> {
    /// `types` are those of the locals, and `constants` says which are known to be constants.
    pub fn template(&mut self, template: &Template, frame: &Frame, types: &[Ty], constants: &[bool]) -> Ran<Vec<Term>> {
        let mut places = Places::default();
        let mut names = Vec::new();
        for (n, ((&value, &ty), &is_constant)) in frame.locals.iter().zip(types).zip(constants).enumerate() {
            let is_spelled =
                matches!(self.tables.repr(ty), Repr::Register { immediate, .. } if immediate != Immediate::No);
            let place = if is_constant && is_spelled && !template.info.registers_only {
                Place::Literal
            } else {
                Place::Register
            };
            let registers = self.name_registers(&format!("${n}"), value, ty, place, &mut places);
            names.push(registers.into_iter().map(|register| register.0).collect());
        }
        let mut results = Vec::new();
        for (n, slot) in self.tables.results(frame.key.op).iter().enumerate() {
            let ty = self.env(&frame.key).ty(slot.ty);
            let garbage = self.terms.variable(width_of(ty)?);
            results.push(self.name_registers(&format!("$d{n}"), garbage, ty, Place::Register, &mut places));
        }
        let result_names: Vec<_> = results.iter().flatten().map(|register| register.0.clone()).collect();
        let text = self.render(template, frame, &names, &result_names, &mut places)?;
        self.assembly(&text, &frame.key, &mut places)?;
        let mut values = Vec::new();
        for registers in results {
            let mut parts = Vec::new();
            for (name, used) in registers.into_iter().filter(|register| register.1 > 0) {
                let whole = self.read(&name, None, &places)?;
                parts.push(self.terms.resize(whole, used));
            }
            values.push(self.terms.joined(&parts));
        }
        Ok(values)
    }

    /// Cuts a value into the registers that hold it, with garbage above its own bits. Gives each register's name, and
    /// how many of its bits are the value's.
    fn name_registers(
        &mut self,
        stem: &str,
        value: Term,
        ty: Ty,
        place: fn(Term) -> Place,
        places: &mut Places,
    ) -> Vec<(String, u32)> {
        let width = self.terms.width(value);
        let part = match self.tables.repr(ty) {
            Repr::Promoted(holder) => {
                let garbage = (holder.bits() > width).then(|| self.terms.variable(holder.bits() - width));
                let held = garbage.map_or(value, |garbage| self.terms.concat(garbage, value));
                let (mut registers, mut left) = (self.name_registers(stem, held, holder, place, places), width);
                for (_, used) in &mut registers {
                    *used = left.min(*used);
                    left -= *used;
                }
                return registers;
            }
            Repr::Halved => Ty::int(width / 2),
            Repr::Parts(part) => part,
            _ => {
                // A packed vector may leave the top of its register unused.
                let unused = self.tables.register_bits(ty).saturating_sub(width);
                let garbage = (unused > 0 && ty.is_vector()).then(|| self.terms.variable(unused));
                places.insert(stem.into(), place(garbage.map_or(value, |garbage| self.terms.concat(garbage, value))));
                return vec![(stem.into(), width)];
            }
        };
        let count = width / part.bits();
        let each = |n| {
            let piece = self.lane(value, n, count);
            self.name_registers(&format!("{stem}.{n}"), piece, part, place, places)
        };
        (0..count).flat_map(each).collect()
    }

    fn render(
        &mut self,
        template: &Template,
        frame: &Frame,
        names: &[Vec<String>],
        results: &[String],
        places: &mut Places,
    ) -> Ran<String> {
        let (mut text, mut pieces) = (String::new(), self.tables.pieces[template.pieces.range()].iter());
        while let Some(piece) = pieces.next() {
            text += self.tables.str(piece.text);
            text += &match piece.hole {
                Hole::None => continue,
                Hole::Number(id) => match self.number(id, frame)? {
                    Number::Known(number) => number.to_string(),
                    Number::Unknown(term) if text.ends_with([' ', '{']) => {
                        places.insert(format!("$n{}", id.0), Place::Literal(term));
                        format!("$n{}", id.0)
                    }
                    Number::Unknown(_) => return Err(Stop::NeedsConstants),
                },
                Hole::TypeName(id) => format!("{:#}", self.env(&frame.key).ty(id)),
                Hole::Unless { condition, skip } => {
                    match self.truth(condition, frame)? {
                        Term::TRUE => {}
                        Term::FALSE => pieces = pieces.as_slice()[skip.into()..].iter(),
                        _ => return Err(Stop::NeedsConstants),
                    }
                    continue;
                }
                Hole::Operands { first, count } => names[first.into()..][..count.into()].concat().join(", "),
                Hole::Part { operand, part } => names[operand as usize].get(part as usize).cloned().unwrap_or_default(),
                Hole::Results { first, count } => {
                    results.iter().skip(first.into()).take(count.into()).cloned().collect::<Vec<_>>().join(", ")
                }
                Hole::Address { operand } => names[operand as usize].concat(),
            };
        }
        Ok(text)
    }

    fn assembly(&mut self, text: &str, rule: &Key, places: &mut Places) -> Ran<()> {
        self.carry = self.terms.variable(1);
        for statement in text.split(';') {
            let statement = statement.trim_start_matches(|c: char| c.is_whitespace() || c == '{' || c == '}');
            let (guard, statement) = match statement.strip_prefix('@').and_then(|rest| rest.split_once(' ')) {
                Some((guard, rest)) => (self.read(guard, Some(1), places)?, rest),
                None => (Term::TRUE, statement),
            };
            match statement.split_once(char::is_whitespace).unwrap_or((statement, "")) {
                ("", _) => {}
                (".reg", rest) => self.declare(rest, places)?,
                (mnemonic, rest) => self.instruction(guard, mnemonic, &operands(rest), rule, places)?,
            }
        }
        Ok(())
    }

    /// `.b32 %a, %t<2>`. A type that names no width is a predicate.
    fn declare(&mut self, text: &str, places: &mut Places) -> Ran<()> {
        let (ty, names) = text.trim().split_once(' ').ok_or_else(|| unreadable(text))?;
        let width = ty.trim_start_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(1).max(1);
        for name in operands(names) {
            let family = name.strip_suffix('>').and_then(|name| name.split_once('<'));
            let names = match family.map(|(stem, count)| (stem, count.parse::<u8>())) {
                Some((stem, Ok(count))) => (0..count).map(|n| format!("{stem}{n}")).collect(),
                _ => vec![name.to_owned()],
            };
            places.extend(names.into_iter().map(|name| (name, Place::Register(self.terms.variable(width)))));
        }
        Ok(())
    }

    /// The instruction that a mnemonic names, and the attributes of its access. A word that has a meaning of its own
    /// only sets those, and may stand in any instruction that takes an address.
    fn decode(&mut self, mnemonic: &str) -> Ran<(Op, Access)> {
        let mut access = Access(0).with(Field::SCOPE, Scope::Thread as u32);
        if let Some(op) = self.named(Role::Instruction, mnemonic) {
            return Ok((op, access));
        }
        let mut words = mnemonic.split('.');
        let mut rest = words.next().unwrap_or_default().to_owned();
        for word in words.map(|word| format!(".{word}")) {
            match self.named(Role::Instruction, &word) {
                Some(qualifier) => {
                    self.meaning(Key::new(qualifier, &[]).with_access(access), &[])?;
                    access = self.qualified;
                }
                None => rest += &word,
            }
        }
        let takes_address = |&op: &Op| self.tables.params(op).iter().any(|slot| slot.kind == SlotKind::Address);
        let op = self.named(Role::Instruction, &rest).filter(takes_address);
        Ok((op.ok_or_else(|| unreadable(mnemonic))?, access))
    }

    /// An instruction's meaning sees the flags of the operation that the `rule` is for.
    fn instruction(
        &mut self,
        guard: Term,
        mnemonic: &str,
        operands: &[&str],
        rule: &Key,
        places: &mut Places,
    ) -> Ran<()> {
        let (op, access) = self.decode(mnemonic)?;
        let (params, results) = (self.tables.params(op), self.tables.results(op));
        if operands.len() != params.len() + results.len() {
            return Err(Stop::Malformed(format!("`{mnemonic}` takes {} operands", params.len() + results.len())));
        }
        let (targets, sources) = operands.split_at(results.len());
        let mut args = Vec::new();
        for (source, slot) in sources.iter().zip(params) {
            if source.starts_with('[') != (slot.kind == SlotKind::Address) {
                return Err(Stop::Malformed(format!("`{mnemonic}` takes its addresses, and only those, in brackets")));
            }
            args.push(self.read(source, width_of(self.env(&Key::new(op, &[])).ty(slot.ty)).ok(), places)?);
        }
        let register_width = |name: &str| match places.get(name) {
            Some(&Place::Register(term)) => self.terms.width(term),
            _ => 0,
        };
        let target_type = |n: usize| Ty::int(members(targets[n]).into_iter().map(register_width).sum::<u32>().max(1));
        let key = self.tables.key(op, |n| Ty::int(self.terms.width(args[n])), target_type);
        let key = key.with_access(access).with_flags(rule.flags);
        if !self.env(&key).holds(self.tables.op(op).valid) {
            return Err(Stop::Malformed(format!("{} is ill typed", self.tables.describe(&key))));
        }
        self.path = guard;
        let values = self.emit(key, &args)?;
        self.path = Term::TRUE;
        for (target, value) in targets.iter().zip(values) {
            let members = members(target);
            let width = self.terms.width(value) / members.len().max(1) as u32;
            for (name, n) in members.into_iter().zip(0..).filter(|member| member.0 != "_") {
                let is_own = name.starts_with("$d") || !name.starts_with('$');
                let Some(Place::Register(old)) = places.get_mut(name).filter(|_| is_own) else {
                    return Err(Stop::Malformed(format!("`{mnemonic}` writes to what is no result and no temporary")));
                };
                self.expect("writes", mnemonic, &[*old], &[width])?;
                let new = self.terms.slice(value, n * width, width);
                *old = self.terms.ite(guard, new, *old);
            }
        }
        Ok(())
    }

    /// A literal takes the width that is `wanted`.
    fn read(&mut self, operand: &str, wanted: Option<u32>, places: &Places) -> Ran<Term> {
        if let Some(address) = operand.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')) {
            let (base, offset) = address.split_once('+').unwrap_or((address, "0"));
            let base = self.read(base, None, places)?;
            let offset = self.read(offset, Some(self.terms.width(base)), places)?;
            let offset = self.terms.resize_signed(offset, self.terms.width(base));
            return Ok(self.terms.apply(Function::Add, base, offset));
        }
        let members = members(operand);
        let each = wanted.map_or(64, |wanted| (wanted / members.len().max(1) as u32).max(1));
        let mut whole = None;
        for member in members {
            let name = member.trim_start_matches('!');
            let value = match places.get(name) {
                Some(&Place::Register(term)) => term,
                Some(&Place::Literal(term)) => self.terms.resize_signed(term, each),
                None => self.terms.small(literal(name).ok_or_else(|| unreadable(name))?, each),
            };
            let value = if member.starts_with('!') { self.terms.not(value) } else { value };
            whole = Some(whole.map_or(value, |low| self.terms.concat(value, low)));
        }
        whole.ok_or_else(|| unreadable(operand))
    }
}
