//! Runs an expansion on one case, to find what it emits and whether it is well typed.

use std::rc::Rc;

use lowerdeck_ir::Ty;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::cases::Case;
use super::states::bare;
use super::targets::{Mask, Targets};
use crate::bytecode::{Body, Bytecode, Evaluator, ExprId, Key, MAX_TYPES, Slot, Span, Step};
use crate::exprs::Inputs;
use crate::{Role, RuleKind, RuleSet};

const USUAL_EMISSIONS: usize = 8;

type Types = SmallVec<[Ty; 8]>;
pub type Checked<T> = Result<T, String>;

pub struct Trace {
    /// Up to the first fault.
    pub emissions: Vec<Emission>,
    pub outcome: Checked<()>,
}

pub struct Emission {
    /// With no attributes and no flags. Those follow from the case's own.
    pub key: Key,
    pub access: ExprId,
    pub keeps_flags: bool,
    /// An intrinsic's constant operands.
    pub values: SmallVec<[i64; 2]>,
    pub targets: Mask,
}

pub struct Traces<'t> {
    set: &'t RuleSet,
    /// The rules with each layout.
    tables: &'t [Bytecode<'t>],
    /// Most expansions only pass attributes on, so cases that differ in nothing else share a trace.
    shared: FxHashMap<Application, Rc<Trace>>,
    /// Kept for its memory.
    frame: Frame,
}

/// A rule, with the types and the layout of a case, and the targets.
type Application = (u32, [Ty; MAX_TYPES], Option<u8>, Mask);

/// Each local's type, and the expression of its value if it is a constant.
type Frame = Vec<(Ty, Option<ExprId>)>;

struct Run<'r> {
    set: &'r RuleSet,
    layouts: &'r [Bytecode<'r>],
    /// Those of the case's layout.
    tables: &'r Bytecode<'r>,
    targets: &'r mut Targets,
    case: &'r Case,
    is_fold: bool,
    frame: &'r mut Frame,
    emissions: Vec<Emission>,
    /// What has had a say in the trace.
    seen: Inputs,
}

impl<'t> Traces<'t> {
    pub fn new(set: &'t RuleSet, tables: &'t [Bytecode<'t>]) -> Self {
        Traces { set, tables, shared: FxHashMap::default(), frame: Vec::new() }
    }

    pub fn of(&mut self, case: &Case, rule: u32, mask: Mask, targets: &mut Targets) -> Rc<Trace> {
        let may_share = case.values.is_empty() && bare(case.key) != case.key;
        let name = (rule, case.key.types, case.layout, mask);
        if may_share && let Some(known) = self.shared.get(&name) {
            return known.clone();
        }
        let mut run = Run {
            set: self.set,
            layouts: self.tables,
            tables: &self.tables[usize::from(case.layout.unwrap_or(0))],
            targets,
            case,
            is_fold: self.set.infos[rule as usize].kind == RuleKind::Fold,
            frame: &mut self.frame,
            emissions: Vec::with_capacity(USUAL_EMISSIONS),
            seen: Inputs::empty(),
        };
        let outcome = run.rule(rule, mask);
        let trace = Rc::new(Trace { emissions: run.emissions, outcome });
        if may_share && !run.seen.contains(Inputs::ATTRIBUTES) {
            self.shared.insert(name, trace.clone());
        }
        trace
    }
}

impl Run<'_> {
    fn eval(&mut self, id: ExprId) -> i64 {
        self.seen |= self.set.exprs.inputs(id);
        self.case.eval(self.layouts, id)
    }

    fn ty(&mut self, id: ExprId) -> Checked<Ty> {
        match self.set.exprs.inputs(id) - Inputs::ATTRIBUTES {
            others if Inputs::TYPES.contains(others) => Ok(Ty(self.eval(id) as u32)),
            _ => Err("a type may not depend on the target or on an operand's value".to_owned()),
        }
    }

    /// 0 for what is not known while checking.
    fn value(&mut self, local: u16) -> i64 {
        match self.frame[local as usize].1 {
            Some(id) if self.set.exprs.inputs(id).contains(Inputs::SETTINGS) => 0,
            Some(id) => self.eval(id),
            None => self.case.values.get(local as usize).copied().unwrap_or(0),
        }
    }

    fn listed(&self, list: Span) -> Types {
        self.set.locals.items[list.range()].iter().map(|&local| self.frame[local as usize].0).collect()
    }

    fn assign(&mut self, to: u16, types: &[Ty]) {
        types.iter().zip(&mut self.frame[to as usize..]).for_each(|(&ty, local)| local.0 = ty);
    }

    fn rule(&mut self, rule: u32, mask: Mask) -> Checked<()> {
        let Body::Expand { program, frame } = self.set.rules[rule as usize].body else { return Ok(()) };
        self.frame.clear();
        for &ty in &self.set.infos[rule as usize].local_types {
            let ty = Ty(self.eval(ty) as u32);
            self.frame.push((ty, None));
        }
        self.frame.resize(frame as usize, (Ty::VOID, None));
        let (given, key) = (self.program(program, mask)?, &self.case.key);
        same("the result", &given, &types_of(self.tables, self.tables.results(key.op), key))
    }

    fn program(&mut self, program: u32, mask: Mask) -> Checked<Types> {
        let program = self.set.programs[program as usize];
        for step in &self.set.steps[program.steps.range()] {
            let (to, types) = self.step(step, mask)?;
            self.assign(to, &types);
        }
        Ok(self.listed(program.results))
    }

    /// Gives the first of the locals that it sets, and their types.
    fn step(&mut self, step: &Step, mask: Mask) -> Checked<(u16, Types)> {
        let (tables, exprs) = (self.tables, &self.set.exprs);
        match *step {
            Step::Constant { to, ty, value } => {
                self.frame[to as usize].1 = Some(value);
                match self.ty(ty)? {
                    ty if ty.element().is_int() => Ok((to, smallvec![ty])),
                    ty => Err(format!("an integer literal stands where {ty} is wanted")),
                }
            }
            Step::Float { to, ty, .. } => match self.ty(ty)? {
                ty if ty.element().is_float() => Ok((to, smallvec![ty])),
                ty => Err(format!("a float literal stands where {ty} is wanted")),
            },
            Step::Emit { to, op, types, access, keeps_flags, args } => {
                let mut key = Key::new(op, &[]);
                for (variable, id) in key.types.iter_mut().zip(types).filter(|&(_, id)| id != ExprId::FALSE) {
                    *variable = self.ty(id)?;
                }
                let evaluator = Evaluator::of_types(tables, &key.types);
                let given = tables.locals[args.range()].iter().map(|&local| self.frame[local as usize].0);
                if !given.eq(tables.params(op).iter().map(|slot| evaluator.ty(slot.ty))) {
                    let what = format!("the operands of `{}`", tables.name(op));
                    same(&what, &self.listed(args), &types_of(tables, tables.params(op), &key))?;
                }
                let values = match self.set.operations[op.index()].role {
                    Role::Intrinsic => tables.locals[args.range()].iter().map(|&local| self.value(local)).collect(),
                    _ => SmallVec::new(),
                };
                let access = if exprs.inputs(access).contains(Inputs::SETTINGS) { ExprId::FALSE } else { access };
                self.emissions.push(Emission { key, access, keeps_flags, values, targets: mask });
                Ok((to, types_of(tables, tables.results(op), &key)))
            }
            Step::When { to, condition, then, otherwise } => {
                let known =
                    if self.is_fold { Inputs::TYPES } else { Inputs::TYPES | Inputs::ATTRIBUTES | Inputs::VALUES };
                let masks = match exprs.inputs(condition) {
                    Inputs::SETTINGS => {
                        let holds = self.targets.of(condition);
                        [self.targets.both(mask, holds), self.targets.without(mask, holds)]
                    }
                    inputs if !known.contains(inputs) => [mask, mask],
                    _ if self.eval(condition) != 0 => [mask, Mask::NONE],
                    _ => [Mask::NONE, mask],
                };
                Ok((to, self.arms([(then, masks[0]), (otherwise, masks[1])])?))
            }
            Step::If { to, condition, then, otherwise } => {
                same("the condition", &[self.frame[condition as usize].0], &[Ty::I1])?;
                Ok((to, self.arms([(then, mask), (otherwise, mask)])?))
            }
            Step::Loop { to, initial, body } => {
                let carried = self.listed(initial);
                self.assign(to, &carried);
                let results = self.program(body, mask)?;
                same("the loop's condition", &results[..1], &[Ty::I1])?;
                same("the loop's next values", &results[1..], &carried)?;
                Ok((to, carried))
            }
        }
    }

    fn arms(&mut self, arms: [(u32, Mask); 2]) -> Checked<Types> {
        let mut results: Option<Types> = None;
        for (program, mask) in arms.into_iter().filter(|arm| arm.1 != Mask::NONE) {
            let given = self.program(program, mask)?;
            same("the second arm", &given, results.as_ref().unwrap_or(&given))?;
            results = Some(given);
        }
        Ok(results.unwrap_or_default())
    }
}

pub fn types_of(tables: &Bytecode, slots: &[Slot], key: &Key) -> Types {
    slots.iter().map(|slot| Evaluator::of_types(tables, &key.types).ty(slot.ty)).collect()
}

fn same(what: &str, given: &[Ty], wanted: &[Ty]) -> Checked<()> {
    let list = |types: &[Ty]| types.iter().map(Ty::to_string).collect::<Vec<_>>().join(", ");
    if given == wanted { Ok(()) } else { Err(format!("{what} should be {}, not {}", list(wanted), list(given))) }
}
