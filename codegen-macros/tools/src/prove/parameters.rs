//! The rows of the `parameter` table: each must declare the bytes that its value is written to and read from.

use lowerdeck_ir::{Op, Ty};
use lowerdeck_rule_compiler::bytecode::{Body, Evaluator, Key, MAX_SETTINGS, MAX_TYPES, Output, Target};
use lowerdeck_rule_compiler::{Kind, Role};

use super::run::{Run, Stop};
use super::{Failure, Prover, Verdict, cases};
use crate::solve::{self, Origin, Outcome, Session};
use crate::terms::Terms;

/// The sizes and alignments with which an aggregate is tried.
const AGGREGATES: [(u32, u32); 6] = [(1, 1), (3, 1), (6, 2), (8, 4), (24, 8), (256, 128)];
const WIDEST_NATURAL_ALIGNMENT: u32 = 16;

/// A value as the table is asked about it.
#[derive(Clone, Copy)]
struct Parameter {
    ty: Ty,
    size: u32,
    alignment: u32,
    in_kernel: bool,
}

/// What a row says.
struct Row {
    declaration: String,
    slot: Ty,
    aligned_to: i64,
}

pub fn is_row(prover: &Prover, rule: u32) -> bool {
    let table = &prover.set.operations[prover.set.infos[rule as usize].op.index()];
    matches!(table.role, Role::Table { .. }) && table.name == "parameter"
}

fn parameters(prover: &Prover) -> Vec<Parameter> {
    let numbers = cases::types(&prover.tables).into_iter().map(|ty| {
        let size = ty.bits().div_ceil(u8::BITS).next_power_of_two();
        (ty, size, size.min(WIDEST_NATURAL_ALIGNMENT))
    });
    let all = numbers.chain(AGGREGATES.map(|(size, alignment)| (Ty::VOID, size, alignment)));
    all.flat_map(|(ty, size, alignment)| [false, true].map(|in_kernel| Parameter { ty, size, alignment, in_kernel }))
        .collect()
}

/// `None` if another row takes the parameter.
fn row(prover: &Prover, rule: u32, parameter: Parameter, settings: [i64; MAX_SETTINGS]) -> Result<Option<Row>, Stop> {
    let (tables, op) = (&prover.tables, prover.set.infos[rule as usize].op);
    let unfamiliar = || Stop::Beyond("the table has other columns than the compiler's");
    let (Role::Table { inputs, outputs }, Body::Row(row)) =
        (&prover.set.operations[op.index()].role, tables.rules[rule as usize].body)
    else {
        return Err(unfamiliar());
    };
    let mut values = Vec::new();
    for (name, _) in inputs.iter().filter(|input| input.1 != Kind::Text) {
        values.push(match &**name {
            "ty" => parameter.ty.0.into(),
            "size" => parameter.size.into(),
            "alignment" => parameter.alignment.into(),
            "in_kernel" => parameter.in_kernel.into(),
            _ => 0,
        });
    }
    if (Target { tables, settings }).decide(op, &values).rule != rule {
        return Ok(None);
    }
    let (types, operands) = ([Ty::VOID; MAX_TYPES], &values[..]);
    let env = Evaluator { settings: &settings, operands: &operands, ..Evaluator::of_types(tables, &types) };
    let output = |name| outputs.iter().position(|output| output.0 == name).map(|n| tables.outputs[row.range()][n]);
    match ["declaration", "slot", "aligned_to"].map(output) {
        [Some(Output::Text(text)), Some(Output::Value(slot)), Some(Output::Value(aligned_to))] => {
            Ok(Some(Row { declaration: env.message(text), slot: env.ty(slot), aligned_to: env.eval(aligned_to) }))
        }
        _ => Err(unfamiliar()),
    }
}

/// The size and the alignment of `.align 4 .b8 name[12]`. A type is a letter and a width, and is aligned to its size.
fn declared(text: &str) -> Option<(i64, i64)> {
    let words: Vec<_> = text.split_whitespace().collect();
    let bytes = words.iter().find_map(|word| word.strip_prefix('.')?.get(1..)?.parse::<i64>().ok())? / 8;
    let count = text.split_once('[').map_or(Some(1), |(_, rest)| rest.trim().strip_suffix(']')?.parse().ok())?;
    let stated = words.windows(2).find(|pair| pair[0] == ".align");
    Some((bytes.checked_mul(count)?, stated.map_or(Some(bytes), |pair| pair[1].parse().ok())?))
}

fn fault_of_layout(parameter: Parameter, row: &Row) -> Result<Option<String>, Stop> {
    let Parameter { ty, size, .. } = parameter;
    let (bytes, alignment) = declared(&row.declaration).ok_or(Stop::Beyond("its declaration can't be read"))?;
    let name = if ty == Ty::VOID { "an aggregate".into() } else { format!("{ty:#}") };
    let has_slot = row.slot != Ty::VOID;
    let moved = i64::from(if has_slot { row.slot.bits().div_ceil(u8::BITS) } else { size });
    Ok(if has_slot && !(ty.is_int() && row.slot.is_int() && row.slot.bits() >= ty.bits().next_multiple_of(u8::BITS)) {
        Some(format!("the bytes of {name} don't fit in a slot of {:#}", row.slot))
    } else if bytes != moved {
        Some(format!("{name} is passed as {moved} bytes, but the row declares {bytes}"))
    } else if row.aligned_to > alignment {
        Some(format!("{name} is taken to be aligned to {} bytes, but the row declares {alignment}", row.aligned_to))
    } else {
        None
    })
}

/// However the sender extends an integer, the low bits of its slot give it back.
fn comes_back(mut run: Run, ty: Ty, slot: Ty, session: &mut Session) -> Result<Outcome, Failure> {
    let (sent, mut fault) = (run.terms.variable(ty.bits()), crate::terms::Term::FALSE);
    for extension in [Op::ZEXT, Op::SEXT, Op::ANYEXT] {
        let held = run.emit(Key::new(extension, &[ty, slot]), &[sent]).map_err(Failure::Stop)?;
        let received = run.emit(Key::new(Op::TRUNC, &[slot, ty]), &held).map_err(Failure::Stop)?;
        let same = run.terms.equal(sent, received[0]);
        let differs = run.terms.not(same);
        fault = run.terms.or(fault, differs);
    }
    solve::decide(&mut run.terms, fault, Origin::Plain, session).map_err(Failure::Solver)
}

pub fn verdict(prover: &Prover, rule: u32, session: &mut Session) -> Result<Verdict, Failure> {
    let (set, tables, op) = (prover.set, &prover.tables, prover.set.infos[rule as usize].op);
    let whens = set.operations[op.index()].rules.iter().map(|&rule| tables.rules[rule as usize].when);
    let mut verdict = Verdict::Unproved("it applies to none of the types that were tried".into());
    for settings in cases::targets(set, tables, whens.collect()) {
        for parameter in parameters(prover) {
            let Some(row) = row(prover, rule, parameter, settings).map_err(Failure::Stop)? else { continue };
            if let Some(fault) = fault_of_layout(parameter, &row).map_err(Failure::Stop)? {
                return Ok(Verdict::Wrong(fault));
            }
            let (ty, slot) = (parameter.ty, row.slot);
            if slot != Ty::VOID && slot != ty {
                match comes_back(Run::new(set, tables, settings, Terms::new(None)), ty, slot, session)? {
                    Outcome::Impossible => {}
                    Outcome::Found(_) => {
                        return Ok(Verdict::Wrong(format!("{ty} doesn't come back from a slot of {slot}")));
                    }
                    Outcome::Unknown => return Ok(Verdict::Unproved(format!("the solver gave up at {ty}"))),
                }
            }
            verdict = Verdict::Proved;
        }
    }
    Ok(verdict)
}
