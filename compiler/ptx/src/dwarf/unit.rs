//! The module's one compile unit, with the entries that have addresses: globals, functions, scopes and variables.
//!
//! The input's units are merged, since ptxas before CUDA 13 refuses a second. Each entry still names its own file.

use std::ops::Range;

use gimli::constants::*;
use gimli::write::{Address, AttributeValue, Expression, Location, LocationList, UnitEntryId};
use lowerdeck_ir::{DebugEntry, Definition, GlobalId, Result};
use lowerdeck_rules::space;
use rustc_hash::{FxHashMap, FxHashSet};

use super::availability::{LiveRange, State};
use super::entries::Entries;
use super::expression::{self, Meaning, Step};
use super::plan::{Base, Plan, Storage, Variable};
use super::scopes::ROOT;
use super::sections::{self, Symbols};
use crate::directives::{address_class, state_space};
use crate::lines::Numbering;
use crate::unit::Unit;

struct Builder<'b, 'a, 's> {
    unit: &'b Unit<'a, 's>,
    entries: Entries<'b, 'a, 's>,
    symbols: Symbols,
    /// For each global, whether it is printed.
    is_needed: &'b [bool],
    /// The subprograms whose one entry has been taken, by a function or as the origin of inlined copies.
    taken: FxHashSet<u32>,
    origins: FxHashMap<u32, UnitEntryId>,
}

/// A function, as its variables need it.
struct Frame<'f> {
    plan: &'f Plan,
    /// Those of each scope.
    variables: Vec<Vec<(DebugEntry, Option<&'f Variable>)>>,
    /// The variables of blocks that have no code.
    stranded: Vec<DebugEntry>,
}

/// Appends the sections.
pub fn write(
    unit: &Unit,
    functions: &[Plan],
    is_needed: &[bool],
    files: &mut Numbering,
    out: &mut Vec<u8>,
) -> Result<()> {
    let mut dwarf = sections::begin();
    let mut builder = Builder {
        unit,
        entries: Entries::new(unit, &mut dwarf.unit, files),
        symbols: Symbols::default(),
        is_needed,
        taken: FxHashSet::default(),
        origins: FxHashMap::default(),
    };
    let compile_units = unit.debug.full_units()?;
    if let Some(first) = compile_units.first() {
        builder.describe_root(first)?;
    }
    let ids = functions.iter().map(|plan| builder.subprogram(plan.scopes[ROOT].node)).collect::<Result<Vec<_>>>()?;
    for (plan, id) in functions.iter().zip(ids) {
        builder.add_scopes(id, &Frame::new(unit, plan)?)?;
    }
    builder.add_globals(&compile_units)?;
    for &list in compile_units.iter().flat_map(|unit| &unit.retained) {
        for node in unit.debug.list(list)? {
            builder.entries.of(node)?;
        }
    }
    builder.entries.finish()?;
    let symbols = builder.symbols;
    sections::write(dwarf, &symbols, out)
}

impl<'f> Frame<'f> {
    fn new(unit: &Unit, plan: &'f Plan) -> Result<Self> {
        let debug = unit.debug;
        let mut variables = vec![Vec::new(); plan.scopes.len()];
        for variable in &plan.variables {
            variables[variable.scope].push((debug.entry(variable.node)?, Some(variable)));
        }
        // A subprogram lists even the variables that no marker speaks of.
        let marked: FxHashSet<_> = plan.variables.iter().map(|variable| (variable.node, variable.scope)).collect();
        let mut listed = FxHashMap::<u32, Vec<(u32, DebugEntry)>>::default();
        let mut seen = FxHashSet::default();
        let mut stranded = Vec::new();
        for scope in plan.scopes.iter().filter(|scope| seen.insert(scope.node)) {
            for node in debug.list(debug.entry(scope.node)?.elements)? {
                let entry = debug.entry(node)?;
                if entry.tag == DW_TAG_variable.0 {
                    stranded.push(entry.clone());
                    listed.entry(entry.scope).or_default().push((node, entry));
                }
            }
        }
        for (number, (scope, variables)) in plan.scopes.iter().zip(&mut variables).enumerate() {
            let unmarked = listed.get(&scope.node).into_iter().flatten().filter(|it| !marked.contains(&(it.0, number)));
            variables.extend(unmarked.map(|(_, entry)| (entry.clone(), None)));
            // Parameters come first, in their order.
            variables.sort_by_key(|(entry, _)| entry.argument.wrapping_sub(1));
        }
        stranded.retain(|entry| !seen.contains(&entry.scope));
        Ok(Frame { plan, variables, stranded })
    }
}

fn is_whole(variable: &Variable, range: &LiveRange) -> bool {
    matches!(&range.parts[..], [(bytes, _)] if bytes.start == 0 && bytes.end >= variable.size)
}

fn add_offset(expression: &mut Expression, offset: i64) {
    if offset != 0 {
        expression.op_plus_uconst(offset as u64);
    }
}

impl Builder<'_, '_, '_> {
    fn describe_root(&mut self, first: &DebugEntry) -> Result<()> {
        let root = self.entries.tree.root();
        self.entries.set_text(root, DW_AT_producer, &first.producer);
        self.entries.set(root, DW_AT_language, AttributeValue::Language(DwLang(first.language as u16)));
        // ptxas 12.9 fails on a unit that has no name.
        let name = self.unit.debug.file(first.file)?;
        self.entries.set_text(root, DW_AT_name, if name.is_empty() { b"<unknown>" } else { &name });
        // Location lists count from this.
        self.entries.set(root, DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
        self.entries.set_file(root, DW_AT_decl_file, first.file)
    }

    /// An entry of the subprogram that nothing else has taken.
    fn subprogram(&mut self, node: u32) -> Result<UnitEntryId> {
        match self.entries.of(node)? {
            Some(id) if self.taken.insert(node) => Ok(id),
            _ => self.entries.another(node),
        }
    }

    fn label(&mut self, frame: &Frame, number: u32) -> Address {
        self.symbols.address(self.unit.names.debug_label(frame.plan.function, number))
    }

    /// DWARF 2 gives a scope one range, so it gets an entry for each run of segments that lie in it.
    fn add_scopes(&mut self, function: UnitEntryId, frame: &Frame) -> Result<()> {
        let scopes = &frame.plan.scopes;
        // The assembler seeks the slots and the registers of locations in the function that this names.
        self.entries.set_text(function, DW_AT_MIPS_linkage_name, self.unit.names.of(frame.plan.function));
        let mut base = Expression::new();
        base.op(DW_OP_call_frame_cfa);
        self.entries.set(function, DW_AT_frame_base, AttributeValue::Exprloc(base));
        for entry in &frame.stranded {
            let block = self.entries.tree.add(function, DW_TAG_lexical_block);
            let id = self.entries.tree.add(block, DW_TAG_variable);
            self.entries.describe(id, entry)?;
        }
        let mut open = vec![(ROOT, function, 0)];
        for (&scope, segment) in frame.plan.segments.iter().zip(0..) {
            let mut entered = Vec::new();
            let mut common = scope;
            while open.get(scopes[common].depth).is_none_or(|known| known.0 != common) {
                entered.push(common);
                common = scopes[common].parent;
            }
            for (scope, id, start) in open.split_off(scopes[common].depth + 1) {
                self.close_scope(frame, scope, id, start..segment)?;
            }
            for scope in entered.into_iter().rev() {
                let id = self.open_scope(frame, scope, open[open.len() - 1].1)?;
                open.push((scope, id, segment));
            }
        }
        let end = frame.plan.segments.len() as u32;
        open.into_iter().try_for_each(|(scope, id, start)| self.close_scope(frame, scope, id, start..end))
    }

    fn open_scope(&mut self, frame: &Frame, scope: usize, parent: UnitEntryId) -> Result<UnitEntryId> {
        let scope = &frame.plan.scopes[scope];
        let Some(call) = scope.call else { return Ok(self.entries.tree.add(parent, DW_TAG_lexical_block)) };
        let origin = match self.origins.get(&scope.node) {
            Some(&known) => known,
            None => self.subprogram(scope.node)?,
        };
        self.origins.insert(scope.node, origin);
        self.entries.set(origin, DW_AT_inline, AttributeValue::Inline(DW_INL_inlined));
        let id = self.entries.tree.add(parent, DW_TAG_inlined_subroutine);
        self.entries.set(id, DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
        self.entries.set_file(id, DW_AT_call_file, call.file)?;
        self.entries.set_number(id, DW_AT_call_line, call.line);
        self.entries.set_number(id, DW_AT_call_column, call.column);
        Ok(id)
    }

    fn close_scope(&mut self, frame: &Frame, scope: usize, id: UnitEntryId, segments: Range<u32>) -> Result<()> {
        for (name, label) in [(DW_AT_low_pc, segments.start), (DW_AT_high_pc, segments.end)] {
            let address = self.label(frame, label);
            self.entries.set(id, name, AttributeValue::Address(address));
        }
        for (entry, variable) in &frame.variables[scope] {
            let tag = if entry.argument == 0 { DW_TAG_variable } else { DW_TAG_formal_parameter };
            let id = self.entries.tree.add(id, tag);
            self.entries.describe(id, entry)?;
            if let Some(variable) = variable {
                self.locate(frame, id, variable, &segments);
            }
        }
        Ok(())
    }

    fn locate(&mut self, frame: &Frame, id: UnitEntryId, variable: &Variable, scope: &Range<u32>) {
        let ranges = &variable.ranges[variable.ranges.partition_point(|it| it.segments.end <= scope.start)..];
        let ranges = &ranges[..ranges.partition_point(|it| it.segments.start < scope.end)];
        // An entry has one address class, so what lies in another is left out.
        let mut states = ranges.iter().flat_map(|range| &range.parts).map(|&(_, state)| state);
        let Some(space) = states.find_map(|state| self.space_of(frame, state)) else { return };
        let mut list = Vec::new();
        for range in ranges {
            let data = self.pieces(frame, variable, range, space);
            let segments = range.segments.start.max(scope.start)..range.segments.end.min(scope.end);
            // Before CUDA 13, ptxas misreads pieces anywhere but in a list.
            if ranges.len() == 1 && is_whole(variable, range) && frame.plan.has_same_code(&segments, scope) {
                return self.set_location(id, space, AttributeValue::Exprloc(data));
            }
            let (begin, end) = (self.label(frame, segments.start), self.label(frame, segments.end));
            list.push(Location::StartEnd { begin, end, data });
        }
        let list = self.entries.tree.locations.add(LocationList(list));
        self.set_location(id, space, AttributeValue::LocationListRef(list));
    }

    fn set_location(&mut self, id: UnitEntryId, space: u32, location: AttributeValue) {
        self.entries.set(id, DW_AT_address_class, AttributeValue::Data1(address_class(space)));
        self.entries.set(id, DW_AT_location, location);
    }

    /// `None` if the PTX has no name for the place.
    fn space_of(&self, frame: &Frame, state: State) -> Option<u32> {
        let State::At(Storage { base, then, .. }) = state else { return Some(space::LOCAL) };
        let space = match base {
            Base::Alloca(value) | Base::Register(value, _) if !frame.plan.names.contains_key(&value) => None,
            Base::Alloca(_) => Some(space::LOCAL),
            Base::Register(_, space) => Some(space),
            Base::Global(global) => self.space_of_global(global),
        };
        space.map(|space| if then.is_some() { space::GENERIC } else { space })
    }

    fn space_of_global(&self, id: GlobalId) -> Option<u32> {
        let global = &self.unit.module.globals[id as usize];
        let space = if global.space == space::GENERIC { space::GLOBAL } else { global.space };
        let is_printed = self.is_needed[id as usize] && matches!(global.definition, Definition::Variable(_));
        (is_printed && state_space(space).is_some() && !crate::module::is_handle(global)).then_some(space)
    }

    fn pieces(&mut self, frame: &Frame, variable: &Variable, range: &LiveRange, space: u32) -> Expression {
        let mut expression = Expression::new();
        let mut done = 0;
        for (bytes, state) in &range.parts {
            if self.space_of(frame, *state) != Some(space) {
                continue;
            }
            if bytes.start > done {
                expression.op_piece(bytes.start - done);
            }
            self.address(frame, variable, *state, bytes.start as i64, &mut expression);
            if is_whole(variable, range) {
                return expression;
            }
            expression.op_piece(bytes.end - bytes.start);
            done = bytes.end;
        }
        if variable.size > done {
            expression.op_piece(variable.size - done);
        }
        expression
    }

    /// That of the variable's byte `start`.
    fn address(&mut self, frame: &Frame, variable: &Variable, state: State, start: i64, expression: &mut Expression) {
        let State::At(Storage { base, offset, then }) = state else {
            let home = self.unit.names.stack_slot(Some(frame.plan.function), variable.home.unwrap_or(0));
            expression.op_addr(self.symbols.address(home));
            return add_offset(expression, start);
        };
        match base {
            Base::Alloca(alloca) => expression.op_addr(self.symbols.address(frame.plan.names[&alloca].clone())),
            Base::Global(global) => expression.op_addr(self.symbols.address(self.unit.names.of(global).to_vec())),
            Base::Register(value, _) => sections::push_register(expression, &frame.plan.names[&value]),
        }
        let Some(then) = then else { return add_offset(expression, offset + start) };
        add_offset(expression, offset);
        expression.op_deref();
        add_offset(expression, then + start);
    }

    fn add_globals(&mut self, compile_units: &[DebugEntry]) -> Result<()> {
        let debug = self.unit.debug;
        let mut attachments = Vec::new();
        for (global, id) in self.unit.module.globals.iter().zip(0..) {
            if let Definition::Variable(variable) = &global.definition
                && variable.debug != 0
            {
                attachments.push((variable.debug, Some(id)));
            }
        }
        for unit in compile_units {
            attachments.extend(debug.list(unit.globals)?.into_iter().map(|node| (node, None)));
        }
        for (node, global) in attachments {
            let attachment = debug.entry(node)?;
            let variable = debug.entry(attachment.subject)?;
            let is_variable = variable.tag == DW_TAG_variable.0;
            let Some(id) = self.entries.of(attachment.subject)?.filter(|_| is_variable) else { continue };
            if !variable.is_local {
                self.entries.set(id, DW_AT_external, AttributeValue::Flag(true));
            }
            let expression = expression::Expression::new(&debug.expression(attachment.expression)?, true);
            match (expression.meaning, global.and_then(|global| Some((global, self.space_of_global(global)?)))) {
                _ if expression.fragment.is_some() => {}
                (Meaning::InMemory { offset, then: None }, Some((global, space))) => {
                    let mut location = Expression::new();
                    location.op_addr(self.symbols.address(self.unit.names.of(global).to_vec()));
                    add_offset(&mut location, offset as i64);
                    self.set_location(id, space, AttributeValue::Exprloc(location));
                }
                (Meaning::Computed(steps), _) if let [_, Step::Constant(value)] = steps[..] => {
                    self.entries.set_constant(id, DW_AT_const_value, value.into(), variable.ty)?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}
