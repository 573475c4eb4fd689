//! What one case of a rule claims: its right side does nothing that its left side may not.

use std::io;

use lowerdeck_ir::{Flags, Op, Ty};
use lowerdeck_rule_compiler::bytecode::{Binary, Body, Bytecode, Expr, ExprId, Match, SlotKind};
use lowerdeck_rule_compiler::inspect::conjuncts;
use num_bigint::BigUint;

use super::cases::Case;
use super::refinement::Allowed;
use super::run::{Frame, Ran, Run, Stop, operand_width};
use crate::solve::{self, Model, Origin, Outcome, Session};
use crate::terms::{Term, Terms};

/// Each lets a rule give another result, and the prover doesn't know which.
pub const RESHAPING_FLAGS: Flags = Flags::REASSOC.union(Flags::ARCP).union(Flags::CONTRACT).union(Flags::AFN);

pub struct Claim {
    pub terms: Terms,
    /// When the rule applies, and goes wrong.
    pub fault: Term,
    applies: Term,
    spoiled: Term,
    /// The constant operands that may have any value, by their locals.
    pub constants: Vec<(usize, Term)>,
    operands: Vec<Term>,
    /// The left side, with the operands as `a`, `b` and so on.
    shape: String,
    wanted: Vec<Term>,
    found: Vec<Term>,
    /// What may go wrong beside the results, and when it does.
    misdeeds: Vec<(Term, String)>,
    counts_bits: bool,
    /// Numbers that differ show no fault.
    is_loose: bool,
    origin: Origin,
}

/// Where a local of the left side comes from.
#[derive(Clone, Copy)]
enum Source {
    Operand,
    Same(usize),
    /// An operation on the locals from this one on.
    Result(Op, usize),
}

struct Left {
    sources: Vec<Source>,
    is_constant: Vec<bool>,
    swapped: Vec<usize>,
}

impl Left {
    fn new(run: &Run, rule: u32) -> Left {
        let (info, tables) = (&run.set.infos[rule as usize], run.tables);
        let count = info.local_types.len();
        let mut left =
            Left { sources: vec![Source::Operand; count], is_constant: vec![false; count], swapped: Vec::new() };
        for (n, slot) in tables.params(info.op).iter().enumerate() {
            left.is_constant[n] = slot.kind == SlotKind::Immediate;
        }
        let mut next = tables.params(info.op).len();
        for &test in &tables.matches[tables.rules[rule as usize].pattern.range()] {
            match test {
                Match::Op { local, op } => {
                    left.sources[local as usize] = Source::Result(op, next);
                    next += tables.params(op).len();
                }
                Match::Constant { local } => left.is_constant[local as usize] = true,
                Match::Same { local, other } => {
                    left.sources[local as usize] = Source::Same(other.into());
                    left.is_constant[other as usize] |= left.is_constant[local as usize];
                }
                Match::Swap { local } => left.swapped.push(local.into()),
                Match::Bind { .. } => {}
            }
        }
        left
    }

    /// Local `n`, with a letter for each operand. `named` gets the operands' locals, in the order of their letters.
    fn spell(&self, tables: &Bytecode, source: Source, n: usize, named: &mut Vec<usize>) -> String {
        match source {
            Source::Operand => {
                named.extend((!named.contains(&n)).then_some(n));
                letter(named.iter().take_while(|&&other| other != n).count()).into()
            }
            Source::Same(other) => self.spell(tables, Source::Operand, other, named),
            Source::Result(op, first) => {
                let args =
                    (first..first + tables.params(op).len()).map(|n| self.spell(tables, self.sources[n], n, named));
                format!("{}({})", tables.name(op), args.collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// Fills in the locals that are not operands. Says whether the pattern can match on these types.
    fn compute(&self, run: &mut Run, types: &[Ty], locals: &mut [Term]) -> Ran<bool> {
        // An operation's operands come after it, and a name is bound to an operand before it is used again.
        for n in (0..locals.len()).rev() {
            match self.sources[n] {
                Source::Operand => {}
                Source::Same(other) if types[other] != types[n] => return Ok(false),
                Source::Same(other) => locals[n] = locals[other],
                Source::Result(op, first) => {
                    let inner = run.tables.key(op, |param| types[first + param], |_| types[n]);
                    if !run.env(&inner).holds(run.tables.op(op).valid) {
                        return Ok(false);
                    }
                    locals[n] = run.emit(inner, &self.args(locals, first, run.tables.params(op).len()))?[0];
                }
            }
        }
        Ok(true)
    }

    /// In the order that the input had them.
    fn args(&self, locals: &[Term], first: usize, count: usize) -> Vec<Term> {
        let mut args = locals[first..][..count].to_vec();
        if self.swapped.contains(&first) {
            args.swap(0, 1);
        }
        args
    }
}

/// The value that the guard demands of a constant operand, as a literal in a pattern does.
fn demanded(run: &Run, guard: ExprId, local: usize) -> Option<i64> {
    let expr = |id: ExprId| run.tables.exprs[id.0 as usize];
    conjuncts(run.tables.exprs, guard).into_iter().find_map(|id| match expr(id) {
        Expr::Binary(Binary::Eq, a, b) => match (expr(a), expr(b)) {
            (Expr::Value(n), Expr::Int(value)) if usize::from(n) == local => Some(value),
            _ => None,
        },
        _ => None,
    })
}

/// The local and the width of the rule's constant operand, if it has just one that its guard leaves open.
pub fn only_constant(run: &Run, rule: u32, case: &Case) -> Option<(usize, u32)> {
    let (left, guard) = (Left::new(run, rule), run.tables.rules[rule as usize].guard);
    let is_open = |&n: &usize| {
        left.is_constant[n] && matches!(left.sources[n], Source::Operand) && demanded(run, guard, n).is_none()
    };
    let [local] = (0..left.sources.len()).filter(is_open).collect::<Vec<_>>()[..] else { return None };
    Some((local, run.env(&case.key).ty(run.set.infos[rule as usize].local_types[local]).bits().min(64)))
}

fn letter(n: usize) -> char {
    char::from(b'a' + (n % 26) as u8)
}

impl Claim {
    /// `pinned` gives values to some constant operands. `None` if the rule can't apply.
    pub fn new(mut run: Run, rule: u32, case: &Case, pinned: &[(usize, i64)]) -> Ran<Option<Claim>> {
        let (tables, row, key) = (run.tables, run.tables.rules[rule as usize], case.key);
        let types: Vec<_> = run.set.infos[rule as usize].local_types.iter().map(|&ty| run.env(&key).ty(ty)).collect();
        let (widths, left) =
            (types.iter().map(|&ty| operand_width(ty)).collect::<Ran<Vec<_>>>()?, Left::new(&run, rule));
        let (mut locals, mut constants) = (vec![Term::FALSE; widths.len()], Vec::new());
        for (n, &width) in widths.iter().enumerate().filter(|&(n, _)| matches!(left.sources[n], Source::Operand)) {
            locals[n] = match pinned.iter().find(|pin| pin.0 == n).map(|pin| pin.1).or(demanded(&run, row.guard, n)) {
                _ if !left.is_constant[n] => run.unknown(types[n])?,
                Some(value) => run.terms.small(value, width),
                None => {
                    let value = if width <= 64 { run.unknown(types[n])? } else { run.terms.variable(64) };
                    constants.push((n, value));
                    run.terms.resize_signed(value, width)
                }
            };
        }
        if !left.compute(&mut run, &types, &mut locals)? {
            return Ok(None);
        }
        let frame = Frame { key, locals };
        let guard = run.truth(row.guard, &frame)?;
        if guard == Term::FALSE {
            return Ok(None);
        }

        let mut named = Vec::new();
        let shape = left.spell(tables, Source::Result(key.op, 0), 0, &mut named);
        let operands = named.into_iter().map(|n| frame.locals[n]).collect();
        let count = tables.params(key.op).len();
        let mut allowed = Allowed::by(&mut run, key, &left.args(&frame.locals, 0, count))?;
        if run.may_flush {
            let mut locals = frame.locals.clone();
            run.is_flushing = false;
            left.compute(&mut run, &types, &mut locals)?;
            allowed.add_unflushed(&mut run, &left.args(&locals, 0, count))?;
            run.is_flushing = true;
        }
        let found = match row.body {
            Body::Select(template) => run.template(&template, &frame, &types, &left.is_constant)?,
            Body::Expand { program, frame: size } => run.expansion(program, size, key, &frame.locals)?,
            _ => return Err(Stop::Beyond("it computes nothing")),
        };
        run.expect("gives", tables.name(key.op), &found, &run.widths(tables.results(key.op), &key)?)?;
        let (is_wrong, misdeeds) = allowed.breaches(&mut run, &found)?;

        let is_loose = allowed.has_garbage || run.memory.has_windows() || key.flags.intersects(RESHAPING_FLAGS);
        let Run { mut terms, given, spoiled, counts_bits, loops, .. } = run;
        let origin = match (loops, key.types[0].lanes()) {
            (true, _) => Origin::Loop,
            (_, 3..) => Origin::Lanes,
            _ => Origin::Plain,
        };
        let holds = terms.and(guard, given);
        let applies = terms.without(holds, allowed.excused);
        let fault = terms.and_then(applies, is_wrong);
        Ok(Some(Claim {
            terms,
            fault,
            applies,
            spoiled,
            constants,
            operands,
            shape,
            wanted: allowed.usual_results(),
            found,
            misdeeds,
            counts_bits,
            is_loose,
            origin,
        }))
    }

    /// Whether it multiplies or divides, and takes its one constant operand apart bit by bit.
    pub fn counts_bits_of_constant(&self) -> bool {
        self.constants.len() == 1 && self.counts_bits && self.terms.widest_product(self.fault).is_some()
    }

    /// Many cases differ only in what doesn't reach their fault, so one that has been settled is remembered.
    pub fn decide(&mut self, session: &mut Session) -> io::Result<Outcome> {
        let question = solve::question(&self.terms, self.fault);
        if self.fault == Term::FALSE || question.as_ref().is_some_and(|question| session.is_settled(question)) {
            return Ok(Outcome::Impossible);
        }
        let outcome = self.decide_anew(session)?;
        if let (Outcome::Impossible, Some(question)) = (&outcome, question) {
            session.settle(&question);
        }
        Ok(outcome)
    }

    fn decide_anew(&mut self, session: &mut Session) -> io::Result<Outcome> {
        if solve::refute(&self.terms, self.fault) {
            return Ok(Outcome::Impossible);
        }
        // A misdeed shows even where the results are beyond the solver.
        if solve::has_opaque_function(&self.terms, self.fault) {
            for &(misdeed, _) in &self.misdeeds {
                let happens = self.terms.and(self.applies, misdeed);
                if let Some(model) = solve::search(&self.terms, happens, super::TRIES) {
                    return Ok(Outcome::Found(model));
                }
            }
        }
        // Garbage hides that two products have the same factors, so it pays to show first that there is none.
        if self.spoiled != Term::FALSE && self.terms.widest_product(self.fault).is_some() {
            let ever = self.terms.and(self.applies, self.spoiled);
            if solve::is_plainly_impossible(&mut self.terms, ever, session)? {
                let clean = self.terms.not(self.spoiled);
                self.fault = self.terms.and_then(clean, self.fault);
            }
        }
        solve::decide(&mut self.terms, self.fault, self.origin, session)
    }

    /// For a claim whose variables are all numbers. Those can't show which bits are garbage, so they may differ.
    pub fn is_refuted_by_numbers(&self) -> bool {
        self.fault == Term::TRUE && !self.is_loose
    }

    fn value(&self, term: Term, model: &Model) -> BigUint {
        self.terms.evaluate(&self.terms.below(term), model)
    }

    /// What goes wrong with these values, if it is more than the results.
    pub fn misdeed(&self, model: &Model) -> Option<&str> {
        self.misdeeds.iter().find(|misdeed| self.value(misdeed.0, model).bit(0)).map(|misdeed| &*misdeed.1)
    }

    pub fn counter_example(&self, model: &Model) -> String {
        let show = |&term: &Term| format!("{:#x}", self.value(term, model));
        let list = |terms: &[Term]| terms.iter().map(show).collect::<Vec<_>>().join(", ");
        let operands = self.operands.iter().enumerate().map(|(n, term)| format!("{} = {}", letter(n), show(term)));
        let operands = operands.collect::<Vec<_>>().join(", ");
        let given = if operands.is_empty() { String::new() } else { format!("with {operands}, ") };
        match self.misdeed(model) {
            Some(misdeed) => format!("{given}the rule for {} {misdeed}", self.shape),
            None => {
                format!("{given}{} is {}, but the rule gives {}", self.shape, list(&self.wanted), list(&self.found))
            }
        }
    }
}
