//! Inline assembly: its constraints, and the operands in its text.

use lowerdeck_frontend::InlineAsm;
use lowerdeck_rules::table;
use lowerdeck_runtime::ir::{Function, Op, Ty, Value};
use lowerdeck_runtime::legalize::{Fragment, Legalizer, Mention, Values};

use super::host::FunctionHost;

/// Stands in the text being built for a register or a constant. The text is ASCII otherwise.
const MENTION: u8 = 0x80;

type Outcome<T> = Result<T, String>;

/// The assembler takes nothing but ASCII, even in comments.
pub fn plain_ascii(text: &str) -> impl Iterator<Item = u8> + '_ {
    text.chars().map(|c| {
        if c.is_ascii_graphic() || matches!(c, ' ' | '\t' | '\n') {
            c as u8
        } else if c == '\r' {
            b' '
        } else {
            b'?'
        }
    })
}

/// One instruction in the making.
#[derive(Default)]
struct Statement {
    mentions: Vec<Mention>,
    args: Values,
    results: Vec<Ty>,
    registers_given: u16,
    /// How each of `$0`, `$1` and so on is spelled.
    operands: Vec<Vec<u8>>,
    /// The same operands, if they are integer constants.
    constants: Vec<Option<i64>>,
    /// Lines that go before the user's text, and after it.
    before: Vec<u8>,
    after: Vec<u8>,
    needs_scope: bool,
}

impl Statement {
    /// A mention, as three bytes that the text can carry.
    fn mention(&mut self, mention: Mention) -> Vec<u8> {
        self.mentions.push(mention);
        let n = self.mentions.len() - 1;
        vec![MENTION, n as u8, (n >> 8) as u8]
    }

    fn input(&mut self, value: Value, mention: fn(u16) -> Mention) -> Vec<u8> {
        self.args.push(value);
        self.mention(mention(self.args.len() as u16 - 1))
    }

    fn output_register(&mut self) -> Vec<u8> {
        self.registers_given += 1;
        self.mention(Mention::Result(self.registers_given - 1))
    }

    fn fragments(&self, legalizer: &mut Legalizer, mut text: &[u8]) -> Vec<Fragment> {
        let mut fragments = Vec::new();
        while let Some(at) = text.iter().position(|&byte| byte == MENTION) {
            let then = self.mentions[usize::from(u16::from_le_bytes([text[at + 1], text[at + 2]]))];
            fragments.push(Fragment { text: legalizer.text(|out| out.extend_from_slice(&text[..at])), then });
            text = &text[at + 3..];
        }
        fragments.push(Fragment { text: legalizer.text(|out| out.extend_from_slice(text)), then: Mention::Nothing });
        fragments
    }
}

impl FunctionHost<'_, '_, '_> {
    pub fn assembly(&self, legalizer: &mut Legalizer, source: &Function, inst: Value, args: &[Value]) -> Values {
        let asm = &self.body.asms[self.body.calls[source[inst].imm as usize].asm as usize];
        let types: Vec<_> = (0..source.result_count(inst)).map(|n| source[inst.result(n)].ty).collect();
        self.try_assembly(legalizer, asm, args, &types).unwrap_or_else(|fault| {
            legalizer.fail(format!("inline assembly: {fault}"));
            types.iter().map(|&ty| legalizer.undef(ty)).collect()
        })
    }

    fn try_assembly(
        &self,
        legalizer: &mut Legalizer,
        asm: &InlineAsm,
        args: &[Value],
        types: &[Ty],
    ) -> Outcome<Values> {
        let constraints =
            || asm.constraints.split(',').filter(|constraint| !constraint.is_empty() && !constraint.starts_with('~'));
        let is_output = |constraint: &&str| constraint.starts_with('=') && !constraint.contains('*');
        let outputs = constraints().filter(is_output).count();
        if outputs != types.len() || constraints().count() != outputs + args.len() || outputs + args.len() > 1 << 13 {
            return Err(format!(
                "the constraints \"{}\" don't match its {} results and {} arguments",
                asm.constraints,
                types.len(),
                args.len()
            ));
        }
        let (mut statement, mut inputs, mut touches_memory) = (Statement::default(), args.iter(), false);
        for constraint in constraints() {
            let letters = constraint.trim_start_matches(['=', '&', '*', '%']).split('|').next().unwrap_or_default();
            touches_memory |= constraint.contains('*');
            let value = if is_output(&constraint) { None } else { inputs.next().copied() };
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
        self.substitute(&asm.text, &statement, &mut text)?;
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
        let types =
            letters.bytes().map(|letter| self.unit.gpu.target.decide(table::CONSTRAINT, &[letter.into()]).ty(0));
        let found = types.into_iter().find(|&ty| ty != Ty::VOID).filter(|_| !letters.starts_with('{'));
        found.ok_or_else(|| format!("`{letters}` is not a constraint that PTX has"))
    }

    fn output(&self, statement: &mut Statement, ty: Ty) -> Vec<u8> {
        statement.results.push(ty);
        if ty.bits() <= 64 {
            return statement.output_register();
        }
        let (name, halves) = (
            self.wide_register(statement),
            [statement.output_register(), statement.output_register()].join(&b", "[..]),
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
    ) -> Outcome<Vec<u8>> {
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
            None if letters == "m" => return Ok([b"[", &statement.input(value, Mention::Register)[..], b"]"].concat()),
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

    fn wide_register(&self, statement: &mut Statement) -> Vec<u8> {
        let name = self.unit.gpu.text(table::WIDE_REGISTER, &[statement.operands.len() as i64], &[]);
        self.unit.gpu.target.write(&mut statement.before, table::DECLARE_WIDE, &[], &[&name]);
        statement.before.extend_from_slice(b"\n\t");
        statement.needs_scope = true;
        name
    }

    fn substitute(&self, mut text: &str, statement: &Statement, out: &mut Vec<u8>) -> Outcome<()> {
        self.needs.borrow_mut().assemblies += 1;
        while let Some((before, rest)) = text.split_once('$') {
            out.extend(plain_ascii(before));
            let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
            let (name, after) = match rest.as_bytes().first() {
                Some(b'{') => rest[1..].split_once('}').ok_or("`${` is never closed")?,
                // Of several dialects, `$(a$|b$)`, PTX is the first.
                Some(b'|') => ("(", rest.split_once("$)").ok_or("`$(` is never closed")?.1),
                Some(b'$' | b'(' | b')') => rest.split_at(1),
                _ => rest.split_at(digits),
            };
            text = after;
            match name {
                "$" => out.push(b'$'),
                "(" | ")" => {}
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
        out.extend(plain_ascii(text));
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
