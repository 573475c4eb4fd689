//! Attachments and promises. Most are only noted as they are read, and become alias tags and markers when the function
//! is whole. Bitcode lists its attachments last, so this is also what makes both formats give the same values.

use lowerdeck_ir::{AliasFacts, AliasTag, Block, Inst, Op, Origin, Traits, Ty, Value};
use rustc_hash::FxHashMap;

use super::debug::Unplaced;
use super::{Builder, Emitted, Operand};
use crate::Result;
use crate::facts::{AliasScopes, Bounds, Promise, TypeTags};
use crate::metadata::{Attachment, Handle, Nodes};

/// What has been noted of the function that is being read.
#[derive(Default)]
pub(super) struct Notes {
    instructions: Vec<Note>,
    /// The list of each `llvm.experimental.noalias.scope.decl`.
    declarations: Vec<(Block, Handle)>,
    pub debug_values: Vec<Unplaced>,
    markers: Vec<Marker>,
}

/// What is said of one instruction of the input. A handle is 0 if there is no such attachment.
#[derive(Clone, Default)]
struct Note {
    emitted: Emitted,
    promise: Promise,
    range: Handle,
    aliasing: Aliasing,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Aliasing {
    tbaa: Handle,
    scopes: Handle,
    clear_of: Handle,
}

#[derive(Clone, Copy)]
struct Marker {
    /// It stands before the first instruction whose value has at least this number.
    before: u32,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    /// It compares the operand with the bound.
    Assumption {
        inst: Inst,
        operand: Value,
        bound: u64,
    },
    DebugValue(Value),
}

impl Notes {
    pub fn clear(&mut self) {
        self.instructions.clear();
        self.declarations.clear();
        self.debug_values.clear();
        self.markers.clear();
    }

    fn of(&mut self, emitted: Emitted) -> &mut Note {
        if self.instructions.last().is_none_or(|last| last.emitted != emitted) {
            self.instructions.push(Note { emitted, ..Note::default() });
        }
        let last = self.instructions.len() - 1;
        &mut self.instructions[last]
    }

    /// In bitcode, a call's attributes and its attachments are noted apart.
    fn merge_by_instruction(&mut self) {
        self.instructions.sort_by_key(|note| note.emitted.start);
        self.instructions.dedup_by(|later, earlier| {
            let is_same = later.emitted == earlier.emitted;
            if is_same {
                later.promise.merge(earlier.promise);
                *earlier = later.clone();
            }
            is_same
        });
    }

    fn assume(&mut self, before: u32, source: u32, operand: Value, (predicate, bound): (Op, u64)) {
        let inst = Inst::assume(predicate).with_origin(Origin { source, location: 0 });
        self.markers.push(Marker { before, kind: Kind::Assumption { inst, operand, bound } });
    }
}

impl Builder<'_> {
    #[inline]
    pub fn wants(&self, kind: Attachment) -> bool {
        use Attachment::{CacheHint, CallAlign, InvariantLoad, Loop};
        self.wanted.facts || matches!(kind, InvariantLoad | Loop | CallAlign | CacheHint)
    }

    /// For an attachment that is [wanted](Self::wants). `at` is where it is written.
    pub fn attach(
        &mut self,
        emitted: Emitted,
        kind: Attachment,
        node: Handle,
        nodes: &dyn Nodes,
        at: u32,
    ) -> Result<()> {
        let notes = &mut self.scratch.notes;
        match kind {
            Attachment::InvariantLoad => self.set_invariant(emitted),
            Attachment::Loop => self.set_loop_hints(emitted, nodes.loop_hints(node, at)?),
            Attachment::CallAlign => self.set_call_alignments(emitted, &nodes.call_alignments(node, at)?),
            Attachment::CacheHint => self.set_cache_hints(emitted, nodes.cache_hints(node, at)?),
            _ if emitted.is_empty() => {}
            Attachment::Tbaa => notes.of(emitted).aliasing.tbaa = node,
            Attachment::AliasScope => notes.of(emitted).aliasing.scopes = node,
            Attachment::NoAlias => notes.of(emitted).aliasing.clear_of = node,
            Attachment::Range => notes.of(emitted).range = node,
            Attachment::NonNull => notes.of(emitted).promise.is_non_null = true,
            Attachment::NoUndef => notes.of(emitted).promise.is_defined = true,
        }
        Ok(())
    }

    /// For the attributes of the result of the call that was just built.
    #[inline]
    pub(super) fn promise_result(&mut self, promise: Promise) {
        if promise.is_defined || promise.is_dereferenceable {
            let emitted = self.emitted();
            self.scratch.notes.of(emitted).promise = promise;
        }
    }

    /// For a parameter's `range`.
    pub fn bound_parameter(&mut self, parameter: Operand, bounds: Bounds) {
        for comparison in bounds.comparisons() {
            self.scratch.notes.assume(0, self.at, parameter.value(), comparison);
        }
    }

    /// For the bundle "nonnull" of the `llvm.assume` that was just built.
    pub(super) fn assume_non_null(&mut self, pointer: Operand) {
        if pointer.ty.is_pointer() {
            let after = self.emitted().end;
            self.scratch.notes.assume(after, self.at, pointer.value(), (Op::NE, 0));
        }
    }

    pub(super) fn declare_scopes(&mut self, list: Handle) {
        self.scratch.notes.declarations.push((self.block, list));
    }

    /// Needs the blocks to be linked, and their instructions to be in the order in which they were made.
    pub(super) fn apply_notes(&mut self, nodes: &dyn Nodes, type_tags: &TypeTags) -> Result<()> {
        let mut notes = std::mem::take(&mut self.scratch.notes);
        notes.merge_by_instruction();
        if !notes.declarations.is_empty() || !notes.debug_values.is_empty() {
            self.scratch.cfg.compute(&self.body.function);
        }
        self.tag_accesses(&notes, nodes, type_tags)?;
        for index in 0..notes.instructions.len() {
            self.assume_promise(notes.instructions[index].clone(), &mut notes, nodes)?;
        }
        self.place_debug_values(&mut notes);
        self.insert_markers(&mut notes.markers);
        self.scratch.notes = notes;
        Ok(())
    }

    fn tag_accesses(&mut self, notes: &Notes, nodes: &dyn Nodes, type_tags: &TypeTags) -> Result<()> {
        let is_access = |op: Op| matches!(op, Op::LOAD | Op::STORE) || op.is(Traits::ATOMIC_UPDATE);
        let function = &self.body.function;
        let accesses: Vec<(Value, Aliasing)> = (notes.instructions.iter())
            .filter(|note| note.aliasing != Aliasing::default())
            .flat_map(|note| note.emitted.clone().map(|value| (Value(value), note.aliasing)))
            .filter(|&(value, _)| is_access(function[value].op))
            .collect();
        if accesses.is_empty() {
            return Ok(());
        }

        let mut scopes = AliasScopes::default();
        for (_, aliasing) in accesses.iter().filter(|(_, aliasing)| aliasing.clear_of != 0) {
            scopes.add_clear_list(nodes, aliasing.clear_of)?;
        }
        if !notes.declarations.is_empty() {
            let is_in_cycle = self.scratch.cfg.cycles();
            for &(_, list) in notes.declarations.iter().filter(|(block, _)| is_in_cycle[block.index()]) {
                scopes.drop_declared(nodes, list)?;
            }
        }
        let mut memberships = Vec::with_capacity(accesses.len());
        for (_, aliasing) in &accesses {
            memberships.push(if aliasing.scopes == 0 { 0 } else { scopes.membership(nodes, aliasing.scopes)? });
        }
        let (clear_lists, domains) = scopes.finish();
        self.body.scope_domains = domains;

        let mut tags = FxHashMap::<Aliasing, AliasTag>::default();
        for ((value, aliasing), scopes) in accesses.into_iter().zip(memberships) {
            let tag = if let Some(&tag) = tags.get(&aliasing) {
                tag
            } else {
                let ty = if aliasing.tbaa == 0 { <_>::default() } else { type_tags.get(nodes, aliasing.tbaa)? };
                let clear_of = clear_lists.get(&aliasing.clear_of).copied().unwrap_or(0);
                *tags.entry(aliasing).or_insert(self.body.add_alias_facts(AliasFacts { ty, scopes, clear_of }))
            };
            self.body.function[value] = self.body.function[value].with_alias_tag(tag);
        }
        Ok(())
    }

    fn assume_promise(&self, note: Note, notes: &mut Notes, nodes: &dyn Nodes) -> Result<()> {
        let Note { emitted, mut promise, range, .. } = note;
        if range == 0 && promise.bounds.is_none() && !promise.is_non_null && !promise.is_dereferenceable {
            return Ok(());
        }
        let function = &self.body.function;
        let is_promised = |&value: &Value| matches!(function[value].op, Op::LOAD | Op::CALL | Op::ASM);
        let Some(value) = emitted.clone().map(Value).find(is_promised) else { return Ok(()) };
        let Inst { op, ty, origin, .. } = function[value];
        // In the versions of LLVM that wrote typed pointers, a load that breaks its promise is undefined behaviour.
        promise.is_defined |= op == Op::LOAD && self.has_typed_pointers;
        if range != 0 && promise.is_defined && ty != Ty::VOID {
            promise.bounds = Bounds::of_node(nodes, range, ty)?.or(promise.bounds);
        }
        if promise.rules_out_null(ty) {
            notes.assume(emitted.end, origin.source, value, (Op::NE, 0));
        }
        for comparison in promise.sure_bounds(ty).into_iter().flat_map(Bounds::comparisons) {
            notes.assume(emitted.end, origin.source, value, comparison);
        }
        Ok(())
    }

    fn place_debug_values(&mut self, notes: &mut Notes) {
        if notes.debug_values.is_empty() {
            return;
        }
        self.scratch.dominators.compute(&self.scratch.cfg);
        for unplaced in &notes.debug_values {
            if self.settle_debug_value(unplaced) {
                notes.markers.push(Marker { before: unplaced.before, kind: Kind::DebugValue(unplaced.marker) });
            }
        }
    }

    fn insert_markers(&mut self, markers: &mut [Marker]) {
        markers.sort_by_key(|marker| marker.before);
        let mut markers = markers.iter().peekable();
        let function = &mut self.body.function;
        let old = &mut self.scratch.values;
        for block in function.blocks() {
            let Some(next) = markers.peek() else { break };
            if next.before > function.terminator(block).0 {
                continue;
            }
            old.clear();
            old.append(&mut function[block]);
            for &value in old.iter() {
                let follows_phis = function[value].op != Op::PHI;
                while let Some(marker) = markers.next_if(|marker| follows_phis && marker.before <= value.0) {
                    match marker.kind {
                        Kind::Assumption { inst, operand, bound } => {
                            let operand = function.resolve(operand);
                            let bound = function.constant(function[operand].ty, bound);
                            function.push(block, inst, &[operand, bound]);
                        }
                        Kind::DebugValue(marker) => function[block].push(marker),
                    }
                }
                function[block].push(value);
            }
        }
    }
}
