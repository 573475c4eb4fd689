//! Runs a template: its text is rendered, and each instruction is given its stated meaning.

use lowerdeck_ir::Ty;
use lowerdeck_rule_compiler::Role;
use lowerdeck_rule_compiler::bytecode::{Hole, Immediate, Key, Repr, Template};
use rustc_hash::FxHashMap;

use super::numbers::Number;
use super::run::{Frame, Ran, Run, Stop, width_of};
use crate::terms::Term;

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

/// The members of `{a, b}`, lowest first, or else the operand itself.
fn members(operand: &str) -> Vec<&str> {
    operands(operand.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(operand))
}

impl Run<'_> {
    /// `constants` says which locals are known to be constants.
    pub fn template(&mut self, template: &Template, frame: &Frame, constants: &[bool]) -> Ran<Vec<Term>> {
        let mut places = Places::default();
        let mut names = Vec::new();
        for (n, (&value, &is_constant)) in frame.locals.iter().zip(constants).enumerate() {
            let ty = Ty::int(self.terms.width(value));
            let is_spelled =
                matches!(self.tables.repr(ty), Repr::Register { immediate, .. } if immediate != Immediate::No);
            let place = if is_constant && is_spelled && !template.info.registers_only {
                Place::Literal
            } else {
                Place::Register
            };
            names.push(self.name_registers(&format!("${n}"), value, place, &mut places));
        }
        let widths = self.widths(self.tables.results(frame.key.op), &frame.key)?;
        let mut results = Vec::new();
        for (n, &width) in widths.iter().enumerate() {
            let garbage = self.terms.variable(width);
            results.push(self.name_registers(&format!("$d{n}"), garbage, Place::Register, &mut places));
        }
        let text = self.render(template, frame, &names, &results.concat(), &mut places)?;
        self.assembly(&text, &mut places)?;
        let result = |(names, width): (&Vec<String>, u32)| {
            let whole = self.read(&format!("{{{}}}", names.join(",")), None, &places)?;
            Ok(self.terms.resize(whole, width))
        };
        results.iter().zip(widths).map(result).collect()
    }

    /// Cuts a value into the registers that hold it, with garbage above its own bits.
    fn name_registers(
        &mut self,
        stem: &str,
        value: Term,
        place: fn(Term) -> Place,
        places: &mut Places,
    ) -> Vec<String> {
        let width = self.terms.width(value);
        match self.tables.repr(Ty::int(width)) {
            Repr::Promoted(holder) => {
                let garbage = self.terms.variable(holder.bits() - width);
                let held = self.terms.concat(garbage, value);
                self.name_registers(stem, held, place, places)
            }
            Repr::Halved => [0, 1]
                .map(|n| {
                    let half = self.terms.slice(value, n * width / 2, width / 2);
                    self.name_registers(&format!("{stem}.{n}"), half, place, places)
                })
                .concat(),
            _ => {
                places.insert(stem.into(), place(value));
                vec![stem.into()]
            }
        }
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
                Hole::TypeName(id) => self.env(&frame.key).ty(id).to_string(),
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
                Hole::Address { .. } => return Err(Stop::NotIntegers),
            };
        }
        Ok(text)
    }

    fn assembly(&mut self, text: &str, places: &mut Places) -> Ran<()> {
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
                (mnemonic, rest) => self.instruction(guard, mnemonic, &operands(rest), places)?,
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

    fn instruction(&mut self, guard: Term, mnemonic: &str, operands: &[&str], places: &mut Places) -> Ran<()> {
        let is_it = |it: &lowerdeck_rule_compiler::Operation| it.role == Role::Instruction && it.name == mnemonic;
        let op = self.set.all_ops().zip(&self.set.operations).find(|(_, it)| is_it(it));
        let (op, _) = op.ok_or_else(|| unreadable(mnemonic))?;
        let (params, results) = (self.tables.params(op), self.tables.results(op));
        if operands.len() != params.len() + results.len() {
            return Err(Stop::Malformed(format!("`{mnemonic}` takes {} operands", params.len() + results.len())));
        }
        let (targets, sources) = operands.split_at(results.len());
        let mut args = Vec::new();
        for (source, slot) in sources.iter().zip(params) {
            args.push(self.read(source, width_of(self.env(&Key::new(op, &[])).ty(slot.ty)).ok(), places)?);
        }
        let key = self.tables.key(op, |n| Ty::int(self.terms.width(args[n])), |_| Ty::VOID);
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
        let members = members(operand);
        let each = wanted.map_or(64, |wanted| (wanted / members.len().max(1) as u32).max(1));
        let mut whole = None;
        for member in members {
            let name = member.trim_start_matches('!');
            let value = match places.get(name) {
                Some(&Place::Register(term)) => term,
                Some(&Place::Literal(term)) => self.terms.resize_signed(term, each),
                None => {
                    let hexadecimal = name.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
                    let literal = hexadecimal.map(|bits| bits as i64).or(name.parse().ok());
                    self.terms.small(literal.ok_or_else(|| unreadable(name))?, each)
                }
            };
            let value = if member.starts_with('!') { self.terms.not(value) } else { value };
            whole = Some(whole.map_or(value, |low| self.terms.concat(value, low)));
        }
        whole.ok_or_else(|| unreadable(operand))
    }
}
