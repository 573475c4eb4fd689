//! Inline assembly: the operands in its text, and the code around it that carries them in and out.

mod constraints;

use std::ops::Range;

use lowerdeck_ir::{CallSite, Function, Op, Param, Span, Ty, Value};
use lowerdeck_rules::{input, space};
use lowerdeck_runtime::legalize::{Fragment, Legalizer, OperandSlot, Values};

use smallvec::{SmallVec, smallvec};

use super::host::{FunctionHost, Place};
use crate::assembly_versions::PREDICATE_OPERAND;
use crate::syntax;
use crate::text::append_ascii;
use constraints::{Location, Operand, Passed};

/// Of an indirect operand that passes through a register.
const WIDEST_OPERAND_BYTES: u64 = 16;

/// Stands in the text being built for a register or a constant. The text is ASCII otherwise.
const MENTION: u8 = 0x80;

type Outcome<T> = Result<T, String>;

/// How an operand is spelled in the text being built.
type Spelled = SmallVec<[u8; 16]>;

/// Where an operand lies while the assembly runs.
#[derive(Clone, Copy)]
enum Home {
    Nowhere,
    Register(Ty),
    /// With the pointer's parameter.
    Memory(Value, Param),
}

/// One instruction in the making.
#[derive(Default)]
struct Statement {
    mentions: SmallVec<[OperandSlot; 8]>,
    args: Values,
    results: SmallVec<[Ty; 8]>,
    registers_given: u16,
    /// How each of `$0`, `$1` and so on is spelled.
    operands: SmallVec<[Spelled; 8]>,
    /// The same operands, if they are integer constants.
    constants: SmallVec<[Option<i64>; 8]>,
    /// Where the same operands lie.
    homes: SmallVec<[Home; 8]>,
    /// The number of the first register of each of the same operands that is an output.
    first_registers: SmallVec<[u16; 8]>,
    ties: SmallVec<[OperandSlot; 8]>,
    /// Lines that go before the user's text, and after it.
    before: Vec<u8>,
    after: Vec<u8>,
    needs_scope: bool,
}

impl Statement {
    /// A mention, as three bytes that the text can carry.
    fn mention(&mut self, mention: OperandSlot) -> Spelled {
        self.mentions.push(mention);
        let n = self.mentions.len() - 1;
        smallvec![MENTION, n as u8, (n >> 8) as u8]
    }

    fn input(&mut self, value: Value, mention: fn(u16) -> OperandSlot) -> Spelled {
        self.args.push(value);
        self.mention(mention(self.args.len() as u16 - 1))
    }

    fn output_register(&mut self) -> Spelled {
        self.registers_given += 1;
        self.mention(OperandSlot::Result(self.registers_given - 1))
    }

    /// Makes an output that has one register start with a value. Of several values, the last counts.
    fn tie(&mut self, output: usize, value: Value) {
        let register = self.first_registers[output];
        self.ties.retain(|tie| !matches!(*tie, OperandSlot::Tie { result, .. } if result == register));
        self.ties.push(OperandSlot::Tie { result: register, operand: self.args.len() as u16 });
        self.args.push(value);
    }

    fn address(&mut self, address: Value) -> Spelled {
        [b"[", &self.input(address, OperandSlot::Register)[..], b"]"].concat().into()
    }

    /// Each mention in the text, with the stretch of text before it.
    fn cut(&self, text: &[u8], mut visit: impl FnMut(Range<usize>, OperandSlot)) {
        let mut done = 0;
        while let Some(at) = text[done..].iter().position(|&byte| byte == MENTION).map(|at| done + at) {
            visit(done..at, self.mentions[usize::from(u16::from_le_bytes([text[at + 1], text[at + 2]]))]);
            done = at + 3;
        }
        visit(done..text.len(), OperandSlot::Nothing);
    }

    fn fragments(&self, legalizer: &mut Legalizer, text: &[u8]) -> SmallVec<[Fragment; 8]> {
        let start = legalizer.text(|out| out.extend_from_slice(text)).start;
        let mut fragments: SmallVec<_> = self.ties.iter().map(|&then| Fragment { text: Span::EMPTY, then }).collect();
        self.cut(text, |before, then| {
            fragments
                .push(Fragment { text: Span { start: start + before.start as u32, len: before.len() as u32 }, then });
        });
        fragments
    }

    /// The text with some register for each mention of one. A constant keeps its digits, which may be part of a word.
    fn sample(&self, legalizer: &Legalizer, text: &[u8]) -> Vec<u8> {
        let mut sample = Vec::with_capacity(text.len());
        self.cut(text, |before, then| {
            sample.extend_from_slice(&text[before]);
            match then {
                OperandSlot::Nothing => {}
                OperandSlot::Operand(n) => {
                    sample.extend(legalizer.bits(self.args[usize::from(n)]).unwrap_or(0).to_string().bytes());
                }
                OperandSlot::Register(n) if legalizer.ty(self.args[usize::from(n)]) == Ty::I1 => {
                    sample.extend_from_slice(PREDICATE_OPERAND);
                }
                _ => sample.extend_from_slice(b"%r"),
            }
        });
        sample
    }
}

impl<'h> FunctionHost<'h, '_, '_> {
    pub fn assembly(&self, legalizer: &mut Legalizer, source: &Function, inst: Value, args: &[Value]) -> Values {
        let site = &self.body.calls[source[inst].call_site()];
        let types: SmallVec<[_; 8]> = (0..source.result_count(inst)).map(|n| source[inst.result(n)].ty).collect();
        self.try_assembly(legalizer, site, args, &types).unwrap_or_else(|fault| {
            legalizer.fail(format!("inline assembly: {fault}"));
            types.iter().map(|&ty| legalizer.undef(ty)).collect()
        })
    }

    fn try_assembly(
        &self,
        legalizer: &mut Legalizer,
        site: &CallSite,
        args: &[Value],
        types: &[Ty],
    ) -> Outcome<Values> {
        let asm = &self.body.asms[site.asm as usize];
        let operands = constraints::read(&asm.constraints, self.body.args(site), args, types.len())?;
        let locations = constraints::choose(self.unit, legalizer, &operands)?;
        let mut statement = Statement::default();
        for (operand, &location) in operands.iter().zip(&locations) {
            statement.first_registers.push(statement.registers_given);
            let (spelled, home) = self.operand(legalizer, &mut statement, operand, location)?;
            let constant = match operand.passed {
                Passed::ByValue(value) if legalizer.ty(value).is_int() => {
                    legalizer.bits(value).map(|bits| legalizer.ty(value).signed(bits))
                }
                _ => None,
            };
            statement.operands.push(spelled);
            statement.constants.push(constant);
            statement.homes.push(home);
        }

        let gpu = &self.unit.gpu;
        let mut text = Vec::with_capacity(asm.text.len() + 64);
        if statement.needs_scope {
            put!(&mut text, "{\n\t");
        }
        text.extend_from_slice(&statement.before);
        let start = text.len();
        self.substitute(&asm.text, &statement, &mut text)?;
        let has_constant = statement.mentions.iter().any(|mention| matches!(mention, OperandSlot::Operand(_)));
        if has_constant || self.checked.borrow_mut().insert((&asm.text, &asm.constraints)) {
            let sample = statement.sample(legalizer, &text[start..]);
            syntax::check(&sample, &gpu.target.opening_words())?;
            self.raise_version(self.unit.assembly_version(&sample, 0).map_err(|error| error.message.clone())?);
        }
        if statement.needs_scope {
            put!(&mut text, "\n\t", &statement.after[..], "}");
        }
        let touches_memory = operands.iter().any(|operand| matches!(operand.passed, Passed::ByAddress(..)));
        let is_root =
            asm.has_side_effects || touches_memory || types.is_empty() || asm.constraints.contains("~{memory}");
        self.needs.borrow_mut().has_ties |= !statement.ties.is_empty();
        let fragments = statement.fragments(legalizer, &text);
        let results = legalizer.assembly(&fragments, &statement.args, &statement.results, is_root);

        let in_registers = operands
            .iter()
            .zip(&statement.homes)
            .filter(|(operand, home)| operand.is_output && matches!(home, Home::Register(_)));
        let mut values = Values::new();
        for ((operand, _), &result) in in_registers.zip(&results) {
            match operand.passed {
                Passed::ByAddress(address, param) => self.store_through(legalizer, address, &param, result)?,
                _ => values.push(convert(legalizer, result, types[values.len()])),
            }
        }
        Ok(values)
    }

    /// Brings an operand to its location.
    fn operand(
        &self,
        legalizer: &mut Legalizer,
        statement: &mut Statement,
        operand: &Operand,
        location: Location,
    ) -> Outcome<(Spelled, Home)> {
        let value = match (location, operand.passed) {
            (Location::Register(ty), _) if operand.is_output => {
                return Ok((self.output(statement, ty)?, Home::Register(ty)));
            }
            (Location::Memory, Passed::ByAddress(address, param)) => {
                return Ok((statement.address(address), Home::Memory(address, param)));
            }
            (_, Passed::ByAddress(address, param)) => {
                let (place, ty) = self.pointee(address, &param)?;
                place.load(legalizer, ty)
            }
            (_, Passed::ByValue(value)) => value,
            (_, Passed::AsResult) => unreachable!("a result lies in a register"),
        };
        let spelled = match location {
            Location::Literal => statement.input(value, OperandSlot::Operand),
            Location::Memory => statement.address(self.spill(legalizer, value)),
            Location::Register(ty) if ty.bits() <= 64 => {
                statement.input(convert(legalizer, value, ty), OperandSlot::Register)
            }
            Location::Register(ty) => {
                let name = self.wide_register(statement)?;
                self.fill_wide(legalizer, statement, &name, ty, value);
                name
            }
            Location::Tied(output) => {
                let name = statement.operands[output].clone();
                match statement.homes[output] {
                    Home::Register(ty) if ty.bits() <= 64 => statement.tie(output, convert(legalizer, value, ty)),
                    Home::Register(ty) => self.fill_wide(legalizer, statement, &name, ty, value),
                    Home::Memory(address, param) => self.store_through(legalizer, address, &param, value)?,
                    Home::Nowhere => unreachable!("only an output can be tied to"),
                }
                name
            }
        };
        Ok((spelled, Home::Nowhere))
    }

    fn output(&self, statement: &mut Statement, ty: Ty) -> Outcome<Spelled> {
        statement.results.push(ty);
        if ty.bits() <= 64 {
            return Ok(statement.output_register());
        }
        let name = self.wide_register(statement)?;
        let halves = [&statement.output_register(), &b", "[..], &statement.output_register()].concat();
        statement
            .after
            .extend_from_slice(&self.unit.gpu.target.drain_wide(input::DrainWide { name: &name, halves: &halves }));
        statement.after.extend_from_slice(b"\n\t");
        Ok(name)
    }

    /// Copies a value to the wide register of this name and type, before the user's text.
    fn fill_wide(&self, legalizer: &mut Legalizer, statement: &mut Statement, name: &[u8], ty: Ty, value: Value) {
        let target = &self.unit.gpu.target;
        let source = statement.input(convert(legalizer, value, ty), OperandSlot::Register);
        statement.before.extend_from_slice(&target.fill_wide(input::FillWide { name, halves: &source }));
        statement.before.extend_from_slice(b"\n\t");
    }

    fn wide_register(&self, statement: &mut Statement) -> Outcome<Spelled> {
        let gpu = &self.unit.gpu;
        let version = gpu.require_version(gpu.target.wide_register_ptx(), "a 128-bit register", 0);
        self.raise_version(version.map_err(|error| error.message.clone())?);
        let name = format!("%wide{}", statement.operands.len());
        put!(&mut statement.before, ".reg .b128 ", &*name, ";\n\t");
        statement.needs_scope = true;
        Ok(name.as_bytes().into())
    }

    /// What an indirect operand points to, and the type that moves it. An aggregate moves as one integer.
    fn pointee(&self, address: Value, param: &Param) -> Outcome<(Place, Ty)> {
        let types = &self.unit.module.types;
        let element = param.element_type.ok_or("an operand with `*` in its constraint needs an `elementtype`")?;
        let ty = match types.store_size(element) {
            1..=WIDEST_OPERAND_BYTES if element.aggregate_index().is_none() => types.erase_pointers(element),
            size @ 1..=WIDEST_OPERAND_BYTES => Ty::int(8 * size as u32),
            _ => return Err(format!("no register holds a `{}`", types.display(element))),
        };
        let access = self.access(param.ty.space().unwrap_or(0), param.align.map_or(types.align(element), u64::from));
        Ok((Place { address, access }, ty))
    }

    fn store_through(&self, legalizer: &mut Legalizer, address: Value, param: &Param, value: Value) -> Outcome<()> {
        let (place, ty) = self.pointee(address, param)?;
        if legalizer.accepts(ty) {
            let value = convert(legalizer, value, ty);
            place.store(legalizer, value);
        }
        Ok(())
    }

    /// The generic address of a copy of the value on the stack.
    fn spill(&self, legalizer: &mut Legalizer, value: Value) -> Value {
        let types = &self.unit.module.types;
        let ty = legalizer.ty(value);
        let address = self.stack_slot(legalizer, types.size(ty), types.align(ty), Ty::I64);
        Place { address, access: self.access(space::LOCAL, types.align(ty)) }.store(legalizer, value);
        self.generic_from_stack(legalizer, address)
    }

    fn substitute(&self, mut text: &str, statement: &Statement, out: &mut Vec<u8>) -> Outcome<()> {
        self.needs.borrow_mut().assemblies += 1;
        let mut is_in_dialects = false;
        while let Some((before, rest)) =
            text.bytes().position(|byte| byte == b'$').map(|at| (&text[..at], &text[at + 1..]))
        {
            append_ascii(before, out);
            let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
            let (name, after) = match rest.as_bytes().first() {
                Some(b'{') => rest[1..].split_once('}').ok_or("`${` is never closed")?,
                // Of several dialects, `$(a$|b$)`, PTX is the first.
                Some(b'|') => (")", rest.split_once("$)").ok_or("`$(` is never closed")?.1),
                Some(b'$' | b'(' | b')') => rest.split_at(1),
                _ => rest.split_at(digits),
            };
            text = after;
            match name {
                "$" => out.push(b'$'),
                "(" => is_in_dialects = true,
                ")" if std::mem::take(&mut is_in_dialects) => {}
                ")" => return Err("`$|` and `$)` can only follow a `$(`".into()),
                ":uid" => out.extend(self.needs.borrow().assemblies.to_string().bytes()),
                ":comment" => out.extend_from_slice(b"//"),
                ":private" => out.extend_from_slice(b"$L__"),
                _ if let Some(operand) = name.strip_suffix(":n") => {
                    let constant = operand.parse::<usize>().ok().and_then(|n| *statement.constants.get(n)?);
                    out.extend(
                        constant
                            .ok_or("the modifier `n` needs an integer constant")?
                            .wrapping_neg()
                            .to_string()
                            .bytes(),
                    );
                }
                _ => {
                    let number = name.strip_suffix(":r").or(name.strip_suffix(":c")).unwrap_or(name).parse::<usize>();
                    let operand = number.ok().and_then(|number| statement.operands.get(number));
                    out.extend_from_slice(
                        operand.ok_or_else(|| format!("`${name}` names no operand; a dollar sign is written `$$`"))?,
                    );
                }
            }
        }
        append_ascii(text, out);
        Ok(())
    }
}

/// The value's bits, cut or widened to another type.
fn convert(legalizer: &mut Legalizer, value: Value, to: Ty) -> Value {
    let from = legalizer.ty(value);
    if from.bits() == to.bits() {
        return legalizer.bitcast(value, to);
    }
    let bits = legalizer.bitcast(value, Ty::int(from.bits()));
    let resized =
        legalizer.emit_as(if from.bits() < to.bits() { Op::ZEXT } else { Op::TRUNC }, &[bits], Ty::int(to.bits()));
    legalizer.bitcast(resized, to)
}
