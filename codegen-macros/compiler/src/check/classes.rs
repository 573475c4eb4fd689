//! Makes the check exact. Every type that input may hold is asked all the rules' questions, and those that answer as no
//! type of the universe does are added to the cases.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use lowerdeck_ir::Ty;
use rustc_hash::{FxHashMap, FxHashSet};

use super::columns::{Columns, WORD_BITS};
use super::halves::in_halves;
use super::questions::Questions;
use crate::bytecode::{Binary, Expr, ExprId, MAX_TYPES, Op};
use crate::rule_set::TYPE_RULES;
use crate::{Problem, RuleSet};

/// Vectors of narrower elements are listed by their lanes, and the others by their elements, so that lists are long.
const NARROW_BITS: u32 = 256;
const TYPES_AT_ONCE: usize = 1024;

/// For each operation and each of its type variables, the types that stand for classes which the universe lacks.
pub type Extras = FxHashMap<Op, [Vec<Ty>; MAX_TYPES]>;

/// The types that the `type` rules treat as none of the universe.
pub fn beyond(set: &RuleSet, universe: &[Ty]) -> Vec<Ty> {
    let mut questions = Questions::new(set);
    let asked = questions.of_types();
    let mut columns = Columns::new(&questions.exprs.list);
    let types = [universe, &representatives(&questions.exprs.list, &asked, universe)].concat();
    columns.start(&types);
    unlike_the_first(&mut columns, &asked, &types, universe.len())
}

/// Also gives a problem for each condition that can't be enumerated.
pub fn extras(set: &RuleSet, universe: &[Ty]) -> (Extras, Vec<Problem>) {
    let mut questions = Questions::new(set);
    let in_layouts = |questions: &mut Questions, asked: &BTreeSet<ExprId>| -> BTreeSet<ExprId> {
        let each = asked.iter().flat_map(|&id| (0..set.layouts.len()).map(move |layout| (id, layout)));
        each.map(|(id, layout)| questions.inlined(id, layout)).collect()
    };
    let is_accepted = questions.is_accepted();
    let mut by_op = Vec::new();
    for op in set.all_ops().filter(|&op| op != TYPE_RULES && !op.is_built_in()) {
        let mut asked = (*questions.of(op)).clone();
        asked.iter_mut().filter(|asked| !asked.is_empty()).for_each(|asked| _ = asked.insert(is_accepted));
        by_op.push((op, asked.each_ref().map(|asked| in_layouts(&mut questions, asked))));
    }
    let mut tangles = Vec::new();
    for tangle in std::mem::take(&mut questions.tangles) {
        let gates = tangle.gates.iter().map(|&gate| questions.exprs.and(gate, is_accepted)).collect();
        tangles.push((tangle.rule, in_layouts(&mut questions, &gates)));
    }

    let all = by_op.iter().flat_map(|(_, asked)| asked.iter().flatten()).copied().collect();
    let mut columns = Columns::new(&questions.exprs.list);
    let others = representatives(&questions.exprs.list, &all, universe);
    let types = [universe, &others].concat();
    columns.start(&types);
    let mut known = FxHashMap::default();
    let mut extras = Extras::default();
    for (op, asked) in &by_op {
        let unlike = |asked| {
            known.entry(asked).or_insert_with(|| unlike_the_first(&mut columns, asked, &types, universe.len())).clone()
        };
        extras.insert(*op, asked.each_ref().map(unlike));
    }

    // A rule that takes only types of the universe is tried on all their pairs.
    columns.start(&others);
    tangles.retain(|(rule, gates)| {
        let is_endless = gates.is_empty() || gates.iter().any(|&gate| columns.get(gate).only() != Some(0));
        is_endless && !set.infos[*rule as usize].in_library
    });
    let places: BTreeSet<_> = tangles.iter().map(|(rule, _)| set.infos[*rule as usize].at).collect();
    let refusal = |at: crate::At| {
        let problem = at.problem("this rule's condition has too many cases to check: it does arithmetic on two types, or on a table's number");
        *problem.note(
            None,
            "compare them as they are, list the types that it takes, or give the table a row with no condition",
        )
    };
    (extras, places.into_iter().map(refusal).collect())
}

/// The smallest type outside the universe for each way of answering the questions.
fn representatives(exprs: &[Expr], questions: &BTreeSet<ExprId>, universe: &[Ty]) -> Vec<Ty> {
    if questions.is_empty() {
        return Vec::new();
    }
    let universe: FxHashSet<_> = universe.iter().copied().collect();
    let questionnaire = Questionnaire::new(exprs, questions);
    let candidates = in_halves(|half| {
        let (mut columns, mut candidates) = (Columns::new(exprs), Vec::new());
        for list in all_types().skip(half).step_by(2) {
            // A list is in order of size, so only the first of each kind in it counts.
            let (mut seen, mut last) = (FxHashSet::default(), None);
            for types in list.chunks(TYPES_AT_ONCE) {
                columns.start(types);
                for (signature, &ty) in questionnaire.signatures(&mut columns, types.len()).into_iter().zip(types) {
                    if last != Some(signature) && !seen.contains(&signature) && !universe.contains(&ty) {
                        last = Some(signature);
                        seen.insert(signature);
                        candidates.push((ty, signature));
                    }
                }
            }
        }
        candidates
    });
    let mut candidates = candidates.concat();
    candidates.sort_unstable_by_key(|&(ty, _)| (ty.is_vector(), ty.bits(), ty));
    let mut seen = FxHashSet::default();
    candidates.into_iter().filter(|&(_, signature)| seen.insert(signature)).map(|(ty, _)| ty).collect()
}

/// Every integer and every vector that input may hold. The floats are all in the universe.
fn all_types() -> impl Iterator<Item = Vec<Ty>> {
    let integers = (1..=Ty::MAX_BITS).map(Ty::int).collect();
    let narrow = (1..=NARROW_BITS).map(Ty::int).chain(Ty::FLOATS).map(|element| {
        (1..=Ty::MAX_LANES.min(Ty::MAX_BITS / element.bits())).map(|lanes| Ty::vector(lanes, element)).collect()
    });
    let wide = (1..Ty::MAX_BITS / NARROW_BITS)
        .map(|lanes| (NARROW_BITS + 1..=Ty::MAX_BITS / lanes).map(|bits| Ty::vector(lanes, Ty::int(bits))).collect());
    [integers].into_iter().chain(narrow).chain(wide)
}

/// Of the types after the first `count`, one for each way of answering that no earlier type has.
fn unlike_the_first(columns: &mut Columns, questions: &BTreeSet<ExprId>, types: &[Ty], count: usize) -> Vec<Ty> {
    let signatures = Questionnaire::new(columns.exprs, questions).signatures(columns, types.len());
    let mut seen: FxHashSet<_> = signatures[..count].iter().copied().collect();
    (count..types.len()).filter(|&n| seen.insert(signatures[n])).map(|n| types[n]).collect()
}

/// Questions that are put to many types.
struct Questionnaire {
    /// Each gate with the questions that can hold only where it does, and a fixed, random-looking key for each of those.
    groups: BTreeMap<ExprId, Vec<(ExprId, u64)>>,
}

impl Questionnaire {
    fn new(exprs: &[Expr], questions: &BTreeSet<ExprId>) -> Questionnaire {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &question in questions {
            let key = BuildHasherDefault::<DefaultHasher>::default().hash_one(question);
            let gate =
                if let Expr::Binary(Binary::And, gate, _) = exprs[question.0 as usize] { gate } else { question };
            groups.entry(gate).or_default().push((question, key));
        }
        Questionnaire { groups }
    }

    /// For each type, a hash of its answers: the sum of the keys of the questions that hold.
    fn signatures(&self, columns: &mut Columns, length: usize) -> Vec<u64> {
        let mut shared = 0u64;
        // Many questions come down to one column, which is then read once.
        let mut differing = FxHashMap::<Vec<u64>, u64>::default();
        for (&gate, questions) in &self.groups {
            if columns.get(gate).only() == Some(0) {
                continue;
            }
            for &(question, key) in questions {
                let column = columns.get(question);
                if let Some(holds) = column.only() {
                    shared = shared.wrapping_add(key.wrapping_mul(holds as u64));
                    continue;
                }
                let truths = columns.truths(column);
                match differing.get_mut(truths) {
                    Some(sum) => *sum = sum.wrapping_add(key),
                    None => _ = differing.insert(truths.to_vec(), key),
                }
            }
        }

        // Neighbours mostly answer alike, so the changes are noted first, and then summed.
        let mut signatures = vec![0u64; length.next_multiple_of(WORD_BITS)];
        for (truths, key) in differing {
            let mut before = 0;
            for (word, signatures) in truths.into_iter().zip(signatures.chunks_mut(WORD_BITS)) {
                let mut changes = word ^ (word << 1 | before >> (WORD_BITS - 1));
                while changes != 0 {
                    let n = changes.trailing_zeros() as usize;
                    signatures[n] =
                        signatures[n].wrapping_add(if word >> n & 1 != 0 { key } else { key.wrapping_neg() });
                    changes &= changes - 1;
                }
                before = word;
            }
        }
        signatures.truncate(length);
        for signature in &mut signatures {
            shared = shared.wrapping_add(*signature);
            *signature = shared;
        }
        signatures
    }
}
