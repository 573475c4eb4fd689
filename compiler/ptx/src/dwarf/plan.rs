//! What one function must do for its debugger, and what the debugger is then told.
//!
//! A variable that the input keeps in memory is shown there. One that has only SSA values gets a *home* on the stack,
//! and each of its markers becomes a store to that. So it has one place whichever way control came, and whatever
//! registers its type is spread over.

use std::ops::Range;

use lowerdeck_ir::{Block, Body, Cfg, DebugValue, Function, GlobalId, Inst, Op, Origin, Result, Ty, Value};
use rustc_hash::FxHashMap;

use super::DEEPEST;
use super::availability::{Event, LiveRange, Solver, State};
use super::entries::{is_pointer, underlying};
use super::expression::{Expression, Meaning, Step};
use super::scopes::{ROOT, Scope, Scopes};
use crate::unit::Unit;

/// In bytes. The values of what lies further into a variable are not followed.
const LARGEST_HOME: u64 = 1 << 12;
const HOME_ALIGNMENT: u64 = 8;
const POINTER_BYTES: u64 = 8;
/// An integer is extended or cut to fit a variable of up to this many bytes.
const WIDEST_RESIZED: u64 = 16;

pub struct Plan {
    pub function: GlobalId,
    /// What each marker of the function now stands for, by its number.
    pub actions: Vec<Action>,
    /// The size and the alignment of each home. They are the function's first stack slots.
    pub homes: Vec<(u64, u64)>,
    pub scopes: Vec<Scope>,
    /// The scope of each segment. A segment runs from the label of its number to the next.
    pub segments: Vec<usize>,
    /// The segments that have code of some line, in order.
    with_lines: Vec<u32>,
    pub variables: Vec<Variable>,
    /// The name of the stack slot or the register of each `Base::Alloca` and `Base::Register`. The back end fills it.
    pub names: FxHashMap<Value, Vec<u8>>,
}

pub enum Action {
    Nothing,
    Label(u32),
    /// Stores the operand, or what the steps make of the operands, in a home. An integer is first resized to `ty`.
    Store {
        home: usize,
        offset: u64,
        ty: Ty,
        steps: Vec<Step>,
    },
    /// Keeps the operand, which is an address, in a register.
    Hold,
}

/// One copy of a variable of the source.
pub struct Variable {
    pub node: u32,
    pub scope: usize,
    /// In bytes. It is 0 if the type doesn't tell.
    pub size: u64,
    pub home: Option<usize>,
    pub ranges: Vec<LiveRange>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Storage {
    pub base: Base,
    pub offset: i64,
    /// A pointer is there, and the variable is so far past what it points to.
    pub then: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    Alloca(Value),
    Global(GlobalId),
    /// The copy that a marker makes of its operand, which points into this address space.
    Register(Value, u32),
}

/// What the markers say of one variable.
struct History {
    events: Vec<Event>,
    has_only_declarations: bool,
}

/// Where a marker puts some of a variable's bytes, and what the code must do for that.
struct Effect {
    bytes: Range<u64>,
    state: State,
    action: Action,
}

struct Planner<'p, 'a, 's> {
    unit: &'p Unit<'a, 's>,
    function: &'p mut Function,
    records: &'p [DebugValue],
    scopes: Scopes<'p>,
    plan: Plan,
    /// The place in `plan.variables` of a node in the scope of a marker.
    by_marker: FxHashMap<(u32, Option<usize>), Option<usize>>,
    by_scope: FxHashMap<(u32, usize), usize>,
    /// One for each of `plan.variables`.
    histories: Vec<History>,
    /// The allocas that have a slot of the frame.
    fixed_allocas: Vec<Value>,
}

impl Plan {
    /// Rewrites the markers of a body in the lowered form, and adds those of the labels. The first label and the last
    /// are left to the caller.
    pub fn new(unit: &Unit, id: GlobalId, body: &mut Body, cfg: &Cfg, subprogram: u32) -> Result<Self> {
        let Body { function, locations, debug_values, .. } = body;
        let fixed_allocas = crate::function::fixed_allocas(function);
        let plan = Plan {
            function: id,
            actions: Vec::new(),
            homes: Vec::new(),
            scopes: Vec::new(),
            segments: vec![ROOT],
            with_lines: Vec::new(),
            variables: Vec::new(),
            names: FxHashMap::default(),
        };
        let mut planner = Planner {
            unit,
            function,
            records: debug_values,
            scopes: Scopes::new(unit.debug, locations, subprogram),
            plan,
            by_marker: FxHashMap::default(),
            by_scope: FxHashMap::default(),
            histories: Vec::new(),
            fixed_allocas,
        };
        let scopes_with_code = planner.count_scopes_with_code()?;
        let blocks = planner.function.blocks().map(|block| planner.cut(block, scopes_with_code));
        let segments = blocks.collect::<Result<Vec<_>>>()?;

        let Planner { function, scopes, mut plan, histories, .. } = planner;
        let mut solver = Solver::new(function, cfg, &segments);
        for (variable, History { events, has_only_declarations }) in plan.variables.iter_mut().zip(histories) {
            variable.ranges = match has_only_declarations.then(|| fixed_parts(&events)).flatten() {
                Some(parts) => vec![LiveRange { segments: 0..plan.segments.len() as u32, parts }],
                None => solver.solve(&events),
            };
        }
        Ok(Plan { scopes: scopes.list, ..plan })
    }

    /// Whether the two runs of segments differ only in code of no line, where a debugger doesn't stop.
    pub fn has_same_code(&self, first: &Range<u32>, second: &Range<u32>) -> bool {
        let rank = |segment: u32| self.with_lines.partition_point(|&other| other < segment);
        rank(first.start) == rank(second.start) && rank(first.end) == rank(second.end)
    }
}

/// Declarations of memory that has a name hold wherever they stand, unless they contradict each other.
fn fixed_parts(events: &[Event]) -> Option<Vec<(Range<u64>, State)>> {
    let mut parts: Vec<_> = events.iter().map(|event| (event.bytes.clone(), event.state)).collect();
    parts.sort_by_key(|(bytes, _)| bytes.start);
    parts.dedup();
    let is_named = |state| matches!(state, State::At(Storage { base: Base::Alloca(_) | Base::Global(_), .. }));
    let are_apart = parts.windows(2).all(|pair| pair[0].0.end <= pair[1].0.start);
    (are_apart && parts.iter().all(|&(_, state)| is_named(state))).then_some(parts)
}

impl Planner<'_, '_, '_> {
    /// The scopes that are found later have nothing but markers.
    fn count_scopes_with_code(&mut self) -> Result<usize> {
        for value in self.function.instructions() {
            let inst = &self.function[value];
            if !matches!(inst.op, Op::DEBUG_VALUE | Op::PHI) {
                self.scopes.of_location(inst.origin.location)?;
            }
        }
        Ok(self.scopes.list.len())
    }

    /// A segment starts with each block, where the scope changes, and after markers. Gives those of the block.
    fn cut(&mut self, block: Block, scopes_with_code: usize) -> Result<Range<u32>> {
        let first = self.plan.segments.len() as u32;
        let phis = self.function.phis(block).len();
        let insts = self.function[block].split_off(phis);
        // Code that has no location is counted with what follows it.
        let mut scope = ROOT;
        for &value in insts.iter().rev().filter(|&&value| self.function[value].op != Op::DEBUG_VALUE) {
            scope = self.scopes.of_location(self.function[value].origin.location)?.unwrap_or(scope);
        }
        self.begin_segment(block, scope);
        let mut follows_marker = false;
        for value in insts {
            let Inst { op, origin, .. } = self.function[value];
            if op == Op::DEBUG_VALUE {
                let variable = self.rewrite_marker(block, value)?;
                self.function[block].push(value);
                follows_marker = true;
                let own = variable.map(|variable| self.plan.variables[variable].scope);
                if let Some(own) = own.filter(|&own| own >= scopes_with_code) {
                    self.begin_segment(block, own);
                }
                continue;
            }
            let own = self.scopes.of_location(origin.location)?.unwrap_or(scope);
            if std::mem::take(&mut follows_marker) || own != scope {
                scope = own;
                self.begin_segment(block, scope);
            }
            let segment = self.plan.segments.len() as u32 - 1;
            if origin.location != 0 && self.plan.with_lines.last() != Some(&segment) {
                self.plan.with_lines.push(segment);
            }
            self.function[block].push(value);
        }
        Ok(first..self.plan.segments.len() as u32)
    }

    fn begin_segment(&mut self, block: Block, scope: usize) {
        self.function.push(block, Inst::debug_value(self.plan.actions.len()), &[]);
        self.plan.actions.push(Action::Label(self.plan.segments.len() as u32));
        self.plan.segments.push(scope);
    }

    /// Gives the variable that it speaks of.
    fn rewrite_marker(&mut self, block: Block, marker: Value) -> Result<Option<usize>> {
        let inst = self.function[marker];
        let record = self.records[inst.debug_number()];
        // A store belongs to the line before it, so that a breakpoint on the next line comes after it.
        self.function[marker] =
            inst.with_debug_number(self.plan.actions.len()).with_origin(Origin { location: 0, ..inst.origin });
        let variable = self.variable(record.variable, inst.origin.location)?;
        let action = match variable {
            Some(variable) => self.follow(block, marker, record, variable)?,
            None => Action::Nothing,
        };
        if matches!(action, Action::Nothing) {
            self.function.set_args(marker, &[]);
        }
        self.plan.actions.push(action);
        Ok(variable)
    }

    fn variable(&mut self, node: u32, location: u32) -> Result<Option<usize>> {
        let key = (node, self.scopes.of_location(location)?);
        if let Some(&known) = self.by_marker.get(&key) {
            return Ok(known);
        }
        let entry = self.unit.debug.entry(node)?;
        let ty = underlying(self.unit, entry.ty)?;
        let size = if ty.size == 0 && is_pointer(ty.tag) { POINTER_BYTES } else { ty.size.div_ceil(8) };
        let found = self.scopes.of_node(entry.scope, location)?.map(|scope| {
            *self.by_scope.entry((node, scope)).or_insert_with(|| {
                self.plan.variables.push(Variable { node, scope, size, home: None, ranges: Vec::new() });
                self.histories.push(History { events: Vec::new(), has_only_declarations: true });
                self.histories.len() - 1
            })
        });
        self.by_marker.insert(key, found);
        Ok(found)
    }

    /// Notes what the marker does to its variable.
    fn follow(&mut self, block: Block, marker: Value, record: DebugValue, variable: usize) -> Result<Action> {
        let elements = self.unit.debug.expression(record.expression)?;
        let Expression { fragment, meaning } = Expression::new(&elements, record.is_address);
        let size = self.plan.variables[variable].size;
        let whole = 0..if size == 0 { u32::MAX.into() } else { size };
        let is_in_bytes = fragment.as_ref().is_none_or(|bits| bits.start % 8 == 0 && bits.end % 8 == 0);
        let described = fragment.map_or(whole, |bits| bits.start / 8..bits.end.div_ceil(8));
        let start = described.start.saturating_add(record.leaf_offset.unwrap_or(0)).min(described.end);

        let lost = Effect { bytes: described.clone(), state: State::Lost, action: Action::Nothing };
        let Effect { bytes, state, action } = match meaning {
            _ if !is_in_bytes || self.function.args(marker).is_empty() => None,
            Meaning::Operand => self.store(marker, record, variable, start..described.end, Vec::new()),
            _ if record.leaf_offset.is_some() => None,
            Meaning::Computed(steps) => self.store(marker, record, variable, described, steps),
            Meaning::InMemory { offset, then } => self.locate(marker, record, described, offset, then),
            Meaning::Unknown => None,
        }
        .unwrap_or(lost);
        let history = &mut self.histories[variable];
        history.has_only_declarations &= record.is_address;
        history.events.push(Event { block, segment: self.plan.segments.len() as u32, bytes, state });
        Ok(action)
    }

    /// For a marker that gives a value. `room` is the bytes of the variable that the value may fill.
    fn store(
        &mut self,
        marker: Value,
        record: DebugValue,
        variable: usize,
        room: Range<u64>,
        steps: Vec<Step>,
    ) -> Option<Effect> {
        let operand = |n: usize| self.function.args(marker).get(n).map(|&value| self.function[value]);
        let is_word = |n: usize| operand(n).is_some_and(|it| it.ty.is_int() && it.ty.bits() <= u64::BITS);
        let steps = if matches!(steps[..], [Step::Operand(0)]) { Vec::new() } else { steps };
        if steps.iter().any(|step| matches!(*step, Step::Operand(n) if !is_word(n))) || operand(0)?.op == Op::UNDEF {
            return None;
        }
        let given = if steps.is_empty() { operand(0)?.ty } else { Ty::I64 };
        let room_bytes = room.end - room.start;
        let is_resized = given.is_int() && record.leaf_offset.is_none() && (1..=WIDEST_RESIZED).contains(&room_bytes);
        let length = if is_resized { room_bytes } else { self.unit.module.types.store_size(given) };
        if length > room_bytes || room.start + length > LARGEST_HOME {
            return None;
        }
        let home = *self.plan.variables[variable].home.get_or_insert_with(|| {
            self.plan.homes.push((0, HOME_ALIGNMENT));
            self.plan.homes.len() - 1
        });
        self.plan.homes[home].0 = self.plan.homes[home].0.max(room.start + length);
        let ty = if given.is_int() { Ty::int(8 * length as u32) } else { given };
        let action = Action::Store { home, offset: room.start, ty, steps };
        Some(Effect { bytes: room.start..room.start + length, state: State::Home, action })
    }

    /// For a marker that gives an address.
    fn locate(
        &mut self,
        marker: Value,
        record: DebugValue,
        bytes: Range<u64>,
        offset: u64,
        then: Option<u64>,
    ) -> Option<Effect> {
        let address = self.function.arg(marker, 0);
        let (base, distance, action) = match self.named_base(address) {
            Some((base, distance)) => (base, distance, Action::Nothing),
            None if self.function[address].op == Op::UNDEF => return None,
            None => (Base::Register(marker, record.space?), 0, Action::Hold),
        };
        let [offset, start] = [offset, bytes.start].map(|number| i32::try_from(number).ok().map(i64::from));
        let storage = match then {
            None => Storage { base, offset: distance + offset? - start?, then: None },
            Some(then) => Storage { base, offset: distance + offset?, then: Some(i64::try_from(then).ok()? - start?) },
        };
        Some(Effect { bytes, state: State::At(storage), action })
    }

    /// The stack slot or the variable that an address lies in, and how far in.
    fn named_base(&self, mut address: Value) -> Option<(Base, i64)> {
        let function = &*self.function;
        let mut distance = 0;
        for _ in 0..DEEPEST {
            match function[address].op {
                Op::ALLOCA if self.fixed_allocas.binary_search(&address).is_ok() => {
                    return Some((Base::Alloca(address), distance));
                }
                Op::GLOBAL => return Some((Base::Global(function[address].global()), distance)),
                Op::ADDRSPACECAST => {}
                Op::ADD => distance += i64::from(i32::try_from(function.bits(function.arg(address, 1))?).ok()?),
                _ => return None,
            }
            address = function.arg(address, 0);
        }
        None
    }
}
