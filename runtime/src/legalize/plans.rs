//! What has been worked out for each [`Key`], so that the rules' expressions run once and not for every instruction.
//!
//! An answer is kept only if finding it looked at no operand. It then follows from the key and the target alone.

use rustc_hash::FxHashMap;

use crate::ir::{Span, Ty};
use crate::tables::{Choices, Key, MAX_SETTINGS, Tables};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct PlanId(u32);

#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub key: Key,
    pub is_commutative: bool,
    /// As in its [`Choices`].
    pub folds: Span,
    pub gates: u32,
    pub course: Course,
}

/// What is known of the total rule that wins.
#[derive(Clone, Copy)]
pub(super) enum Course {
    Open,
    /// This one does, whatever the operands.
    Settled {
        rule: u32,
        note: NoteId,
    },
    Direct(Direct),
}

/// A settled rule that selects one instruction, with the operands as they are and at most one register as its result.
#[derive(Clone, Copy)]
pub(super) struct Direct {
    pub selection: u32,
    pub result: Ty,
    /// The first operand may lose its constant offset to the instruction.
    pub takes_address: bool,
    pub is_root: bool,
}

#[derive(Clone, Copy)]
pub(super) struct NoteId(u32);

impl NoteId {
    /// Of the step so many after this one.
    #[inline]
    pub fn after(self, steps: usize) -> NoteId {
        NoteId(self.0 + steps as u32)
    }
}

/// What a rule, or one step of an expansion, comes to under one plan.
#[derive(Clone, Copy)]
pub(super) enum Note {
    Unknown,
    /// It depends on the operands.
    Varies,
    Selection(u32),
    Constant(Ty, i64),
    Emit(PlanId),
    /// The first note of each program that it may run, and which of them it always does.
    Programs([Option<NoteId>; 2], Option<bool>),
}

#[derive(Default)]
pub(crate) struct Plans {
    /// Those of the usual target, and of the ceiling.
    settings: [[i64; MAX_SETTINGS]; 2],
    ids: FxHashMap<(u64, u64, u64), PlanId>,
    list: Vec<Plan>,

    notes: Vec<Note>,
    rule_notes: FxHashMap<u64, NoteId>,
}

impl Plans {
    /// Forgets all that was planned for other settings, and says whether it did.
    pub(super) fn retarget(&mut self, settings: [[i64; MAX_SETTINGS]; 2]) -> bool {
        let differs = self.settings != settings;
        if differs {
            *self = Plans { settings, ..Plans::default() };
            self.ids.reserve(56);
            self.list.reserve(112);
            self.notes.reserve(256);
        }
        differs
    }

    #[inline(always)]
    pub(super) fn find(&mut self, tables: &Tables, key: &Key, at_ceiling: bool) -> PlanId {
        let join = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
        let head = u32::from(at_ceiling) << 31 | u32::from(key.flags.bits()) << 16 | u32::from(key.op.0);
        let [a, b, c, d] = key.types;
        let words = (join(head, key.access.0), join(a.0, b.0), join(c.0, d.0));
        self.ids.get(&words).copied().unwrap_or_else(|| self.add(tables, key, words))
    }

    #[inline(never)]
    fn add(&mut self, tables: &Tables, key: &Key, words: (u64, u64, u64)) -> PlanId {
        let (&Choices { folds, gates, .. }, is_commutative) = (tables.choices(key), tables.op(key.op).commutative);
        let id = PlanId(self.list.len() as u32);
        self.list.push(Plan { key: *key, is_commutative, folds, gates, course: Course::Open });
        self.ids.insert(words, id);
        id
    }

    /// The note for a rule under a plan.
    pub(super) fn note(&mut self, plan: PlanId, rule: u32) -> NoteId {
        let key = u64::from(plan.0) << 32 | u64::from(rule);
        self.rule_notes.get(&key).copied().unwrap_or_else(|| {
            let note = self.add_notes(1);
            *self.rule_notes.entry(key).or_insert(note)
        })
    }

    pub(super) fn set_course(&mut self, plan: PlanId, course: Course) {
        self.list[plan.0 as usize].course = course;
    }

    pub(super) fn add_notes(&mut self, count: usize) -> NoteId {
        self.notes.resize(self.notes.len() + count, Note::Unknown);
        NoteId((self.notes.len() - count) as u32)
    }

    /// The notes of the steps of the first or second program that `owner` may run.
    #[inline]
    pub(super) fn program_notes(&mut self, owner: NoteId, is_second: bool, steps: u32) -> NoteId {
        let (mut starts, choice) =
            if let Note::Programs(starts, choice) = self[owner] { (starts, choice) } else { ([None; 2], None) };
        starts[usize::from(is_second)].unwrap_or_else(|| {
            let start = *starts[usize::from(is_second)].insert(self.add_notes(steps as usize));
            self[owner] = Note::Programs(starts, choice);
            start
        })
    }
}

impl std::ops::Index<PlanId> for Plans {
    type Output = Plan;

    #[inline]
    fn index(&self, id: PlanId) -> &Plan {
        &self.list[id.0 as usize]
    }
}

impl std::ops::Index<NoteId> for Plans {
    type Output = Note;

    #[inline]
    fn index(&self, id: NoteId) -> &Note {
        &self.notes[id.0 as usize]
    }
}

impl std::ops::IndexMut<NoteId> for Plans {
    #[inline]
    fn index_mut(&mut self, id: NoteId) -> &mut Note {
        &mut self.notes[id.0 as usize]
    }
}
