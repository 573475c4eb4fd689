//! Inline assembly: its constraints, and the operands in its text.

mod syntax;

use std::ops::Range;

use lowerdeck_frontend::InlineAsm;
use lowerdeck_rules::table;
use lowerdeck_runtime::ir::{Function, Op, Span, Ty, Value};
use lowerdeck_runtime::legalize::{Fragment, Legalizer, Mention, Values};

use smallvec::{SmallVec, smallvec};

use super::host::FunctionHost;

const MOST_OPERANDS: usize = 1 << 13;

/// Stands in the text being built for a register or a constant. The text is ASCII otherwise.
const MENTION: u8 = 0x80;

type Outcome<T> = Result<T, String>;

/// The assembler takes nothing but ASCII, even in comments.
pub fn append_ascii(text: &str, out: &mut Vec<u8>) {
    let is_plain = |byte: u8| byte.is_ascii_graphic() | matches!(byte, b' ' | b'\t' | b'\n');
    if text.bytes().all(is_plain) {
        return out.extend_from_slice(text.as_bytes());
    }
    let plain = |c: char| u8::try_from(c).ok().filter(|&byte| is_plain(byte));
    out.extend(text.chars().map(|c| plain(c).unwrap_or(if c == '\r' { b' ' } else { b'?' })));
}

/// How an operand is spelled in the text being built.
type Spelled = SmallVec<[u8; 16]>;

/// One instruction in the making.
#[derive(Default)]
struct Statement {
    mentions: SmallVec<[Mention; 8]>,
    args: Values,
    results: SmallVec<[Ty; 8]>,
    registers_given: u16,
    /// How each of `$0`, `$1` and so on is spelled.
    operands: SmallVec<[Spelled; 8]>,
    /// The same operands, if they are integer constants.
    constants: SmallVec<[Option<i64>; 8]>,
    /// Lines that go before the user's text, and after it.
    before: Vec<u8>,
    after: Vec<u8>,
    needs_scope: bool,
}

impl Statement {
    /// A mention, as three bytes that the text can carry.
    fn mention(&mut self, mention: Mention) -> Spelled {
        self.mentions.push(mention);
        let n = self.mentions.len() - 1;
        smallvec![MENTION, n as u8, (n >> 8) as u8]
    }

    fn input(&mut self, value: Value, mention: fn(u16) -> Mention) -> Spelled {
        self.args.push(value);
        self.mention(mention(self.args.len() as u16 - 1))
    }

    fn output_register(&mut self) -> Spelled {
        self.registers_given += 1;
        self.mention(Mention::Result(self.registers_given - 1))
    }

    /// Each mention in the text, with the stretch of text before it.
    fn cut(&self, text: &[u8], mut visit: impl FnMut(Range<usize>, Mention)) {
        let mut done = 0;
        while let Some(at) = text[done..].iter().position(|&byte| byte == MENTION).map(|at| done + at) {
            visit(done..at, self.mentions[usize::from(u16::from_le_bytes([text[at + 1], text[at + 2]]))]);
            done = at + 3;
        }
        visit(done..text.len(), Mention::Nothing);
    }

    fn fragments(&self, legalizer: &mut Legalizer, text: &[u8]) -> SmallVec<[Fragment; 8]> {
        let (mut fragments, start) = (SmallVec::new(), legalizer.text(|out| out.extend_from_slice(text)).start);
        self.cut(text, |before, then| {
            fragments
                .push(Fragment { text: Span { start: start + before.start as u32, len: before.len() as u32 }, then });
        });
        fragments
    }

    /// The text with some register or constant for each mention.
    fn sample(&self, text: &[u8]) -> Vec<u8> {
        let mut sample = Vec::with_capacity(text.len());
        self.cut(text, |before, then| {
            sample.extend_from_slice(&text[before]);
            sample.extend_from_slice(match then {
                Mention::Nothing => b"",
                Mention::Operand(_) => b"0",
                _ => b"%r",
            });
        });
        sample
    }
}

impl<'h> FunctionHost<'h, '_, '_> {
    pub fn assembly(&self, legalizer: &mut Legalizer, source: &Function, inst: Value, args: &[Value]) -> Values {
        let asm = &self.body.asms[self.body.calls[source[inst].imm as usize].asm as usize];
        let types: SmallVec<[_; 8]> = (0..source.result_count(inst)).map(|n| source[inst.result(n)].ty).collect();
        self.try_assembly(legalizer, asm, args, &types).unwrap_or_else(|fault| {
            legalizer.fail(format!("inline assembly: {fault}"));
            types.iter().map(|&ty| legalizer.undef(ty)).collect()
        })
    }

    fn try_assembly(
        &self,
        legalizer: &mut Legalizer,
        asm: &'h InlineAsm,
        args: &[Value],
        types: &[Ty],
    ) -> Outcome<Values> {
        let is_broken =
            |clobber: &&str| clobber.starts_with('~') && !(clobber.starts_with("~{") && clobber.ends_with('}'));
        if let Some(clobber) =
            asm.constraints.contains('~').then(|| asm.constraints.split(',').find(is_broken)).flatten()
        {
            return Err(format!("`{clobber}` is no clobber; one is written as `~{{memory}}`"));
        }
        let is_operand = |constraint: &&str| !constraint.is_empty() && !constraint.starts_with('~');
        let constraints: SmallVec<[_; 8]> = asm.constraints.split([',']).filter(is_operand).collect();
        let is_indirect = |constraint: &str| constraint.bytes().any(|byte| byte == b'*');
        let is_output = |constraint: &str| constraint.starts_with('=') && !is_indirect(constraint);
        let outputs = constraints.iter().filter(|constraint| is_output(constraint)).count();
        if constraints.len() > MOST_OPERANDS {
            return Err(format!("inline assembly may have {MOST_OPERANDS} operands"));
        }
        if outputs != types.len() || constraints.len() != outputs + args.len() {
            return Err(format!(
                "the constraints \"{}\" don't match its {} results and {} arguments",
                asm.constraints,
                types.len(),
                args.len()
            ));
        }
        let (mut statement, mut inputs, mut touches_memory) = (Statement::default(), args.iter(), false);
        for constraint in constraints {
            let letters = constraint.trim_start_matches(['=', '&', '*', '%']).split(['|']).next().unwrap_or_default();
            touches_memory |= is_indirect(constraint);
            let value = if is_output(constraint) { None } else { inputs.next().copied() };
            let spelled = match value {
                None => self.output(&mut statement, self.held_as(letters)?),
                Some(value) => self.input(legalizer, &mut statement, letters, value)?,
            };
            let integer = value.filter(|&value| legalizer.ty(value).is_int());
            statement
                .constants
                .push(integer.and_then(|value| Some(legalizer.ty(value).signed(legalizer.bits(value)?))));
            statement.operands.push(spelled);
        }

        let gpu = &self.unit.gpu;
        let mut text = Vec::with_capacity(asm.text.len() + 64);
        if statement.needs_scope {
            text.extend(gpu.text(table::OPEN_CALL, &[], &[]).iter().chain(b"\n\t"));
        }
        text.extend_from_slice(&statement.before);
        let start = text.len();
        self.substitute(&asm.text, &statement, &mut text)?;
        if self.checked.borrow_mut().insert((&asm.text, &asm.constraints)) {
            syntax::check(&statement.sample(&text[start..]), &gpu.text(table::OPENING_WORDS, &[], &[]))?;
        }
        if statement.needs_scope {
            text.extend(b"\n\t".iter().chain(&statement.after).chain(&gpu.text(table::CLOSE_CALL, &[], &[])));
        }
        let is_root =
            asm.has_side_effects || touches_memory || types.is_empty() || asm.constraints.contains("~{memory}");
        let fragments = statement.fragments(legalizer, &text);
        let results = legalizer.assembly(&fragments, &statement.args, &statement.results, is_root);
        Ok(results.iter().zip(types).map(|(&value, &ty)| convert(legalizer, value, ty)).collect())
    }

    fn held_as(&self, letters: &str) -> Outcome<Ty> {
        let held_as = |letter: u8| {
            let decide = || self.unit.gpu.target.decide(table::CONSTRAINT, &[letter.into()]).ty(0);
            Some(*self.unit.constraint_types.get(usize::from(letter))?.get_or_init(decide))
        };
        let found =
            letters.bytes().filter_map(held_as).find(|&ty| ty != Ty::VOID).filter(|_| !letters.starts_with('{'));
        found.ok_or_else(|| format!("`{letters}` is not a constraint that PTX has"))
    }

    fn output(&self, statement: &mut Statement, ty: Ty) -> Spelled {
        statement.results.push(ty);
        if ty.bits() <= 64 {
            return statement.output_register();
        }
        let (name, halves) = (
            self.wide_register(statement),
            [&statement.output_register(), &b", "[..], &statement.output_register()].concat(),
        );
        self.unit.gpu.target.write(&mut statement.after, table::DRAIN_WIDE, &[], &[&name, &halves]);
        statement.after.extend_from_slice(b"\n\t");
        name
    }

    fn input(
        &self,
        legalizer: &mut Legalizer,
        statement: &mut Statement,
        letters: &str,
        value: Value,
    ) -> Outcome<Spelled> {
        let tied = letters.parse::<usize>().ok();
        let ty = match tied {
            Some(output) => *statement
                .results
                .get(output)
                .ok_or_else(|| format!("there is no output {output} to tie an input to"))?,
            None if letters.contains(['n', 'i', 's', 'X']) && legalizer.is_literal(value) => {
                return Ok(statement.input(value, Mention::Operand));
            }
            None if matches!(letters, "n" | "i" | "s") => {
                return Err(format!("the constraint `{letters}` needs a constant"));
            }
            None if letters == "X" => return Ok(statement.input(value, Mention::Operand)),
            None if letters == "m" => {
                return Ok([b"[", &statement.input(value, Mention::Register)[..], b"]"].concat().into());
            }
            None => self.held_as(letters)?,
        };
        let (value, target) = (convert(legalizer, value, ty), &self.unit.gpu.target);
        let register = statement.input(value, Mention::Register);
        let name = match tied {
            Some(output) => statement.operands[output].clone(),
            None if ty.bits() > 64 => self.wide_register(statement),
            None => return Ok(register),
        };
        if ty.bits() > 64 {
            target.write(&mut statement.before, table::FILL_WIDE, &[], &[&name, &register]);
        } else {
            target.write(&mut statement.before, table::TIE, &[ty.0.into()], &[&name, &register]);
        }
        statement.before.extend_from_slice(b"\n\t");
        Ok(name)
    }

    fn wide_register(&self, statement: &mut Statement) -> Spelled {
        let name = self.unit.gpu.text(table::WIDE_REGISTER, &[statement.operands.len() as i64], &[]);
        self.unit.gpu.target.write(&mut statement.before, table::DECLARE_WIDE, &[], &[&name]);
        statement.before.extend_from_slice(b"\n\t");
        statement.needs_scope = true;
        name.into()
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
