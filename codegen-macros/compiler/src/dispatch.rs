//! The dense table that takes an operation and a cell of types to the few rules that may apply.

use std::cmp::Reverse;

use lowerdeck_ir::Ty;
use lowerdeck_runtime::tables::{
    Binary, Body, CELLS, Candidate, Choices, Env, Expr, ExprId, Gate, MAX_TYPES, Match, Op, Span, Tables, Unary, cell,
};
use rustc_hash::FxHashMap;

use crate::{RuleSet, Sources};

/// A member of each cell that holds many types. All members agree on being integers and on being vectors.
const MEMBERS: [Ty; 5] = [Ty::int(2), Ty::int(65), Ty::vector(2, Ty::F32), Ty::vector(2, Ty::I32), Ty::F80];

pub(crate) fn fill(set: &mut RuleSet, sources: &Sources) {
    let answers = repr_answers(set);
    for op in set.all_ops() {
        let mut folds = set.operations[op.index()].folds.clone();
        folds.sort_by_cached_key(|&rule| fold_rank(set, sources, rule));
        let (rules, by_cell) = (set.operations[op.index()].rules.clone(), set.ops[op.index()].by_cell);
        set.ops[op.index()].dispatch = set.dispatch.len() as u32;
        for cell in 0..if by_cell { CELLS } else { 1 } {
            let [folds, rules] = [&folds, &rules].map(|list| candidates(set, list, by_cell.then_some(cell), &answers));
            let gates = set.candidates.items[folds.range()].iter().map(|&fold| gate(set, op, fold)).collect();
            let gates = set.gates.add(gates).start;
            set.dispatch.push(Choices { folds, gates, rules });
        }
    }
}

fn gate(set: &RuleSet, op: Op, fold: Candidate) -> Gate {
    // Past the operation's own operands, a pattern's locals are those of inner instructions.
    let operands = set.ops[op.index()].params.len.min(2) as u16;
    let (mut gate, mut swapped) = (Gate::default(), 0);
    for &test in &set.matches.items[set.rules[fold.rule as usize].pattern.range()] {
        match test {
            Match::Swap { local: 0 } => swapped ^= 1,
            Match::Op { local, op } if local < operands => gate.demand_op((local ^ swapped).into(), op),
            Match::Constant { local } if local < operands => gate.demand_op((local ^ swapped).into(), Op::CONSTANT),
            Match::Same { local, other } if local.max(other) < operands => gate.demand_twins(),
            _ => {}
        }
    }
    for term in set.exprs.conjuncts(fold.test) {
        if let Expr::Binary(Binary::Eq, value, literal) = set.exprs.get(term)
            && let (Expr::Value(local), Some(literal)) = (set.exprs.get(value), set.exprs.constant(literal))
            && local < operands
            && local ^ swapped == 1
        {
            gate.demand_literal(literal);
        }
    }
    gate
}

/// Folds are all equivalences, so any order is right. The one that covers most and makes least goes first.
fn fold_rank(set: &RuleSet, sources: &Sources, rule: u32) -> (Reverse<usize>, u32, String) {
    let (row, at) = (&set.rules[rule as usize], set.infos[rule as usize].at);
    let tests = &set.matches.items[row.pattern.range()];
    let covered = tests.iter().filter(|test| matches!(test, Match::Op { .. })).count();
    let made = match row.body {
        Body::Expand { program, .. } => {
            let steps = &set.steps[set.programs[program as usize].steps.range()];
            steps.iter().filter(|step| !matches!(step, lowerdeck_runtime::tables::Step::Constant { .. })).count() as u32
                * 2
        }
        _ => 3,
    };
    // A fold that makes nothing is best, however little it covers.
    let covered = if made == 0 { usize::MAX } else { covered };
    (Reverse(covered), made, sources.files[at.file as usize].line_at(at.start).1.trim().to_owned())
}

/// What the `type` rules say of each type that has a cell to itself.
fn repr_answers(set: &mut RuleSet) -> FxHashMap<(Unary, i64), i64> {
    let (variable, mut answers) = (set.exprs.variable(0), FxHashMap::default());
    for question in [Unary::IsLegal, Unary::IsPromoted, Unary::IsHalved, Unary::IsSplit, Unary::Holder] {
        let id = set.exprs.unary(question, variable);
        for ty in (0..CELLS).filter_map(Tables::only_type) {
            answers.insert((question, i64::from(ty.0)), Env::of_types(&set.tables(), &[ty; MAX_TYPES]).eval(id));
        }
    }
    answers
}

fn candidates(set: &mut RuleSet, rules: &[u32], cell: Option<usize>, answers: &FxHashMap<(Unary, i64), i64>) -> Span {
    let mut list = Vec::new();
    for &rule in rules {
        let row = set.rules[rule as usize];
        let guard = cell.map_or(row.guard, |cell| specialise(set, row.guard, cell, answers));
        let test = set.exprs.and(guard, row.when);
        list.extend((test != ExprId::FALSE).then_some(Candidate { rule, test }));
        if test == ExprId::TRUE && row.pattern.len == 0 {
            break;
        }
    }
    set.candidates.add(list)
}

/// What is left of a guard, given that the first type is in the cell.
fn specialise(set: &mut RuleSet, guard: ExprId, column: usize, answers: &FxHashMap<(Unary, i64), i64>) -> ExprId {
    let first = set.exprs.variable(0);
    let member = MEMBERS.into_iter().find(|&ty| cell(ty) == column);
    set.exprs.rewrite(guard, &mut |exprs, expr| match (expr, member) {
        (Expr::Type(0), None) => Tables::only_type(column).map(|ty| exprs.ty(ty)),
        (Expr::Unary(op @ (Unary::IsInt | Unary::IsVector | Unary::IsFloat), of), Some(member)) if of == first => {
            op.apply(member.0.into()).map(|answer| exprs.int(answer))
        }
        (Expr::Unary(op, of), _) => answers.get(&(op, exprs.constant(of)?)).map(|&answer| exprs.int(answer)),
        (Expr::Binary(Binary::Eq, of, other), Some(_)) if of == first => {
            (cell(Ty(exprs.constant(other)? as u32)) != column).then_some(ExprId::FALSE)
        }
        _ => None,
    })
}
