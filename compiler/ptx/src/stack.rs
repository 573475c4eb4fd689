//! What gives each kernel a stack: the allocas that stay in memory, and the calls that stay calls.

use lowerdeck_ir::{Body, GlobalId, Op, Result, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::function::{Compiled, Job};
use crate::unit::Unit;

#[derive(Clone)]
pub struct StackUse {
    /// In words.
    pub cause: String,
    /// Its position in the input.
    pub source: u32,
    /// Its file and line in the program's own source, if the input tells.
    pub line: Option<(String, u32)>,
    callee: Option<GlobalId>,
}

/// Those of one function, in the lowered form.
pub fn uses_of(unit: &Unit, body: &Body) -> Result<Vec<StackUse>> {
    let function = &body.function;
    // An alloca seldom has a line of its own, so it takes that of the first instruction that has one and uses it.
    let mut allocas = FxHashMap::<Value, Value>::default();
    let mut first_uses = FxHashMap::<Value, u32>::default();
    for value in function.instructions() {
        let inst = &function[value];
        let used = function.args(value).iter().find_map(|arg| allocas.get(arg).copied());
        let Some(alloca) = (inst.op == Op::ALLOCA).then_some(value).or(used) else { continue };
        if inst.op != Op::LOAD {
            allocas.insert(value, alloca);
        }
        if line_of(unit, body, inst.origin.location)?.is_some() {
            first_uses.entry(alloca).or_insert(inst.origin.location);
        }
    }

    let mut uses = Vec::new();
    for value in function.instructions() {
        let inst = &function[value];
        let callee = function.callee(value).map(|id| unit.resolve(id));
        let cause = match (inst.op, callee) {
            (Op::ALLOCA, _) => match function.bits(function.arg(value, 0)) {
                Some(bytes) => format!("an alloca of {bytes} bytes stays in memory"),
                None => "an alloca has a size that is not constant".into(),
            },
            (Op::CALL, Some(callee)) => format!("a call of `{}` is not inlined", unit.display_name(callee)),
            (Op::CALL, None) => "a call goes through a pointer".into(),
            _ => continue,
        };
        let line = line_of(unit, body, first_uses.get(&value).copied().unwrap_or(inst.origin.location))?;
        uses.push(StackUse { cause, source: inst.origin.source, line, callee });
    }
    Ok(uses)
}

fn line_of(unit: &Unit, body: &Body, location: u32) -> Result<Option<(String, u32)>> {
    let place = body.location(location).map_or(Ok(None), |location| unit.debug.location(location.node))?;
    let Some(place) = place.filter(|place| place.line != 0) else { return Ok(None) };
    Ok(Some((String::from_utf8_lossy(&unit.debug.file(place.file)?).into_owned(), place.line)))
}

/// Each kernel's name in the PTX, with its own uses and those of the functions that it calls.
pub fn by_kernel(unit: &Unit, functions: &[Compiled]) -> Vec<(String, Vec<StackUse>)> {
    let mut kernels = Vec::new();
    for function in functions {
        let Job::Function(kernel) = function.job else { continue };
        if !unit.module.header(unit.resolve(kernel)).is_some_and(|header| header.is_kernel) {
            continue;
        }
        let mut uses = function.stack_uses.clone();
        let mut seen = FxHashSet::default();
        let mut next = 0;
        while let Some(callee) = uses.get(next).map(|it| it.callee) {
            if let Some(callee) = callee.filter(|&callee| seen.insert(callee))
                && let Ok(place) = functions.binary_search_by_key(&Job::Function(callee), |it| it.job)
            {
                uses.extend_from_slice(&functions[place].stack_uses);
            }
            next += 1;
        }
        kernels.push((String::from_utf8_lossy(unit.names.of(kernel)).into_owned(), uses));
    }
    kernels
}
