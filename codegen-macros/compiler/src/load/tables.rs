//! Answers the program's questions from loaded decision tables.

use lowerdeck_runtime::interface::{Answer, Column, ColumnType, LoadedTables, RowName, TableSignature};

use super::{LoadedRules, mismatch};
use crate::bytecode::{Body, Hole, Key, Op, Output, SettingValues, Target, Text};
use crate::problem::Result;
use crate::{Kind, Role, RuleSet};

pub struct BoundTable {
    op: Op,
    /// For each input that is not text: its index among those that the program gives, and what its values mean.
    numbers: Vec<(usize, Translation)>,
    /// For each text input: its index among the program's texts.
    texts: Vec<usize>,
    /// For each output that the program reads: its index in a row, and what its values mean.
    outputs: Vec<(usize, Translation)>,
}

/// Pairs of a value of the program's and the same value of the rules'. `None` if all values are alike.
type Translation = Option<Vec<(i64, i64)>>;

impl BoundTable {
    /// Gives `None` if the rules have no such table.
    pub fn new(set: &RuleSet, signature: &TableSignature) -> Result<Option<BoundTable>> {
        let table = signature.name;
        let found = set.all_ops().find_map(|op| match &set.operations[op.index()] {
            operation @ crate::Operation { role: Role::Table { inputs, outputs }, .. } if operation.name == table => {
                Some((op, operation.at, inputs, outputs))
            }
            _ => None,
        });
        let Some((op, at, inputs, outputs)) = found else { return Ok(None) };
        let translate = |name: &str, kind: Kind, expected: ColumnType| match mismatch(set, kind, expected) {
            Some(difference) if name.is_empty() => Err(at.problem(format!("`{table}` {difference}"))),
            Some(difference) => Err(at.problem(format!("`{name}` of `{table}` {difference}"))),
            None => Ok(translation(set, kind, expected)),
        };

        let mut bound = BoundTable { op, numbers: Vec::new(), texts: Vec::new(), outputs: Vec::new() };
        for (name, kind) in inputs {
            let Some(index) = signature.inputs.iter().position(|column| column.0 == name) else {
                return Err(at.problem(format!("the program gives `{table}` no input `{name}`")));
            };
            let translation = translate(name, *kind, signature.inputs[index].1)?;
            let texts_before = signature.inputs[..index].iter().filter(|column| column.1 == ColumnType::Text).count();
            match kind {
                Kind::Text => bound.texts.push(texts_before),
                _ => bound.numbers.push((index - texts_before, translation)),
            }
        }
        // Rust has no name for the only output of a table, so the rules may call it anything.
        let is_single = signature.outputs.len() == 1 && outputs.len() == 1;
        for &Column(name, expected) in signature.outputs {
            let Some(index) = outputs.iter().position(|output| is_single || output.0 == name) else {
                return Err(at.problem(format!("the program needs an output `{name}` of `{table}`")));
            };
            let (name, kind) = &outputs[index];
            let translation = translate(name, *kind, expected)?;
            if let (Kind::Enum(n), Some(pairs)) = (*kind, &translation)
                && let members = &set.enumerations[n].members
                && let Some((member, _)) = members.iter().zip(0..).find(|own| pairs.iter().all(|pair| pair.1 != own.1))
            {
                return Err(at.problem(format!("`{table}` may answer `{member}`, which the program doesn't know")));
            }
            bound.outputs.push((index, translation));
        }
        Ok(Some(bound))
    }
}

fn translation(set: &RuleSet, kind: Kind, expected: ColumnType) -> Translation {
    match (kind, expected) {
        (_, ColumnType::Space) => Some(set.spaces.iter().map(|&number| number.into()).zip(0..).collect()),
        (Kind::Enum(n), ColumnType::Enum(_, members)) => {
            let own = |member: &&str| set.enumerations[n].members.iter().position(|own| own == member);
            Some(members.iter().zip(0..).filter_map(|(member, number)| Some((number, own(member)? as i64))).collect())
        }
        _ => None,
    }
}

impl LoadedTables for LoadedRules {
    fn ask(&self, table: usize, settings: &SettingValues, numbers: &[i64], texts: &[&[u8]]) -> Option<Answer<'_>> {
        let table = self.tables[table].as_ref()?;
        // A question about a member that these rules don't know goes to the built-in table.
        let own_input = |(index, translation): &(usize, Translation)| match translation {
            Some(pairs) => pairs.iter().find(|pair| pair.0 == numbers[*index]).map(|pair| pair.1),
            None => Some(numbers[*index]),
        };
        let inputs: Vec<i64> = table.numbers.iter().map(own_input).collect::<Option<_>>()?;
        let inputs = &inputs[..];

        let code = self.set.bytecode().for_target(settings);
        let target = Target { tables: &code, settings: *settings };
        let key = Key::new(table.op, &[]);
        let rule = target.rule_for(&key, &inputs)? as usize;
        let Body::Row(outputs) = code.rules[rule].body else { unreachable!("tables have only rows") };
        let env = target.env(&key, &inputs);
        let row = RowName { label: &self.set.infos[rule].label, line: code.lines[rule].line };
        let mut answer = Answer { numbers: Vec::new(), texts: Vec::new(), row };
        for (index, translation) in &table.outputs {
            match (code.outputs[outputs.range()][*index], translation) {
                (Output::Value(id), None) => answer.numbers.push(env.eval(id)),
                (Output::Value(id), Some(pairs)) => {
                    answer.numbers.push(pairs.iter().find(|pair| pair.1 == env.eval(id))?.0);
                }
                (Output::Text(template), _) => {
                    let mut text = Text::new();
                    env.render(template, &mut text.bytes, |hole, out| {
                        if let Hole::Operands { first, .. } = hole {
                            out.extend_from_slice(texts[table.texts[first as usize]]);
                        }
                    });
                    answer.texts.push(text);
                }
            }
        }
        Some(answer)
    }
}
