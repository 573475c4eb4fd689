//! Reads the constraints of inline assembly, and chooses where each operand lies.

use lowerdeck_ir::{Param, Ty, Value};
use lowerdeck_runtime::legalize::Legalizer;
use smallvec::SmallVec;

use super::Outcome;
use crate::unit::Unit;

const MOST_OPERANDS: usize = 1 << 13;
const MOST_ALTERNATIVES: usize = 64;

/// One of `$0`, `$1` and so on.
#[derive(Clone, Copy)]
pub struct Operand<'c> {
    /// The constraint without its signs: letters or a number, for each alternative, with `|` between.
    alternatives: &'c str,
    pub is_output: bool,
    pub passed: Passed,
}

/// How an operand stands in the call.
#[derive(Clone, Copy)]
pub enum Passed {
    AsResult,
    ByValue(Value),
    /// The constraint has a `*`.
    ByAddress(Value, Param),
}

#[derive(Clone, Copy)]
pub enum Location {
    /// The operand is written out as it is.
    Literal,
    Register(Ty),
    Memory,
    /// That of the output with this number.
    Tied(usize),
}

pub type Operands<'c> = SmallVec<[Operand<'c>; 8]>;
pub type Locations = SmallVec<[Location; 8]>;

pub fn read<'c>(constraints: &'c str, params: &[Param], args: &[Value], results: usize) -> Outcome<Operands<'c>> {
    let mismatch =
        || format!("the constraints \"{constraints}\" don't match its {results} results and {} arguments", args.len());
    let mut arguments = args.iter().zip(params);
    let mut operands = Operands::new();
    for constraint in constraints.split([',']).filter(|constraint| !constraint.is_empty()) {
        if constraint.starts_with('~') {
            if !(constraint.starts_with("~{") && constraint.ends_with('}')) {
                return Err(format!("`{constraint}` is no clobber; one is written as `~{{memory}}`"));
            }
            continue;
        }
        if operands.len() == MOST_OPERANDS {
            return Err(format!("inline assembly may have {MOST_OPERANDS} operands"));
        }
        let alternatives = constraint.trim_start_matches(['=', '&', '*', '%']);
        let is_output = constraint.starts_with('=');
        let is_indirect = constraint[..constraint.len() - alternatives.len()].contains('*');
        let passed = if is_output && !is_indirect {
            Passed::AsResult
        } else {
            match arguments.next().ok_or_else(mismatch)? {
                (&value, _) if !is_indirect => Passed::ByValue(value),
                (&address, &param) if param.ty.is_pointer() => Passed::ByAddress(address, param),
                _ => return Err(format!("the constraint `{constraint}` needs a pointer")),
            }
        };
        operands.push(Operand { alternatives, is_output, passed });
    }
    let outputs = operands.iter().filter(|operand| matches!(operand.passed, Passed::AsResult)).count();
    if outputs != results || operands.len() != outputs + args.len() {
        return Err(mismatch());
    }
    Ok(operands)
}

/// The locations of the first alternative that suits every operand. If none does, the first one's fault.
pub fn choose(unit: &Unit, legalizer: &Legalizer, operands: &[Operand]) -> Outcome<Locations> {
    let attempt = |alternative: usize| -> Outcome<Locations> {
        let locate = |n: usize| {
            // An operand that lists fewer alternatives than the others keeps its last.
            let letters = operands[n].alternatives.split(['|']).take(alternative + 1).last().unwrap_or_default();
            locate(unit, legalizer, letters.trim_start_matches('&'), &operands[n], &operands[..n])
        };
        (0..operands.len()).map(locate).collect()
    };
    attempt(0).or_else(|fault| {
        let count = operands.iter().map(|operand| operand.alternatives.split('|').count()).max().unwrap_or(1);
        if count > MOST_ALTERNATIVES {
            return Err(format!("a constraint may have {MOST_ALTERNATIVES} alternatives"));
        }
        (1..count).find_map(|alternative| attempt(alternative).ok()).ok_or(fault)
    })
}

/// Of the places that the letters allow, a constant is best, and then a register.
fn locate(
    unit: &Unit,
    legalizer: &Legalizer,
    letters: &str,
    operand: &Operand,
    earlier: &[Operand],
) -> Outcome<Location> {
    if let Ok(output) = letters.parse::<usize>() {
        if operand.is_output || !earlier.get(output).is_some_and(|tied| tied.is_output) {
            return Err(format!("there is no output {output} to tie an input to"));
        }
        return Ok(Location::Tied(output));
    }
    let allows = |any: &[char]| !letters.starts_with('{') && letters.contains(any);
    let register = register_type(unit, letters);
    match (operand.passed, register) {
        (Passed::ByValue(value), _) if allows(&['n', 'i', 's', 'X']) && legalizer.is_literal(value) => {
            Ok(Location::Literal)
        }
        (Passed::ByAddress(_, param), _) if allows(&['m', 'X']) => {
            let fits = |register: &Ty| param.element_type.is_some_and(|ty| has_room(unit, *register, ty));
            Ok(register.filter(fits).map_or(Location::Memory, Location::Register))
        }
        (_, Some(ty)) => Ok(Location::Register(ty)),
        (Passed::ByValue(_), None) if allows(&['X']) => Ok(Location::Literal),
        (Passed::ByValue(_), None) if allows(&['m']) => Ok(Location::Memory),
        (Passed::AsResult, None) if allows(&['m']) => Err("an output to memory is written `=*m`".into()),
        _ if allows(&['n', 'i', 's']) => Err(format!("the constraint `{letters}` needs a constant")),
        _ => Err(format!("`{letters}` is not a constraint that PTX has")),
    }
}

fn has_room(unit: &Unit, register: Ty, value: Ty) -> bool {
    (1..=u64::from(register.bits().div_ceil(8))).contains(&unit.module.types.store_size(value))
}

/// The type of the first class of registers that the letters name.
fn register_type(unit: &Unit, letters: &str) -> Option<Ty> {
    letters
        .bytes()
        .map(|letter| unit.gpu.target.constraint(letter.into()))
        .find(|&ty| ty != Ty::VOID)
        .filter(|_| !letters.starts_with('{'))
}
