//! What one case of a rule claims: its right side does nothing that its left side may not.

use std::io;

use lowerdeck_ir::{Op, Ty};
use lowerdeck_rule_compiler::bytecode::{Binary, Body, Bytecode, Expr, ExprId, Match};
use lowerdeck_rule_compiler::inspect::conjuncts;

use super::cases::Case;
use super::run::{Frame, Ran, Run, Stop, width_of};
use crate::solve::{self, Model, Outcome, Session};
use crate::terms::{Node, Term, Terms};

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
    undefined: Term,
    unmet: Term,
    counts_bits: bool,
    has_garbage: bool,
    loops: bool,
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
        let types = run.set.infos[rule as usize].local_types.iter().map(|&ty| width_of(run.env(&key).ty(ty)));
        let (widths, left) = (types.collect::<Ran<Vec<_>>>()?, Left::new(&run, rule));
        let (mut locals, mut constants) = (vec![Term::FALSE; widths.len()], Vec::new());
        for (n, &width) in widths.iter().enumerate().filter(|&(n, _)| matches!(left.sources[n], Source::Operand)) {
            locals[n] = match pinned.iter().find(|pin| pin.0 == n).map(|pin| pin.1).or(demanded(&run, row.guard, n)) {
                _ if !left.is_constant[n] => run.terms.variable(width),
                Some(value) => run.terms.small(value, width),
                None => {
                    let value = run.terms.variable(width.min(64));
                    constants.push((n, value));
                    run.terms.resize_signed(value, width)
                }
            };
        }
        // An operation's operands come after it, and a name is bound to an operand before it is used again.
        for n in (0..widths.len()).rev() {
            match left.sources[n] {
                Source::Operand => {}
                Source::Same(other) if widths[other] != widths[n] => return Ok(None),
                Source::Same(other) => locals[n] = locals[other],
                Source::Result(op, first) => {
                    let count = tables.params(op).len();
                    let inner = tables.key(op, |param| Ty::int(widths[first + param]), |_| Ty::int(widths[n]));
                    locals[n] = run.emit(inner, &left.args(&locals, first, count))?[0];
                }
            }
        }
        let frame = Frame { key, locals };
        let guard = run.truth(row.guard, &frame)?;
        if guard == Term::FALSE {
            return Ok(None);
        }

        let (count, first_garbage) = (tables.params(key.op).len(), run.terms.next());
        let mut named = Vec::new();
        let shape = left.spell(tables, Source::Result(key.op, 0), 0, &mut named);
        let operands = named.into_iter().map(|n| frame.locals[n]).collect();
        run.made_garbage = false;
        let wanted = run.meaning(key, &left.args(&frame.locals, 0, count))?;
        let has_garbage = run.made_garbage;
        let [poison, excused, assumed] =
            [&mut run.poison, &mut run.undefined, &mut run.unmet].map(|it| std::mem::replace(it, Term::FALSE));
        let found = match row.body {
            Body::Select(template) => run.template(&template, &frame, &left.is_constant)?,
            Body::Expand { program, frame: size } => run.expansion(program, size, key, &frame.locals)?,
            _ => return Err(Stop::NotIntegers),
        };
        run.expect("gives", tables.name(key.op), &found, &run.widths(tables.results(key.op), &key)?)?;

        let Run { mut terms, undefined, unmet, given, spoiled, counts_bits, loops, .. } = run;
        let mut is_wrong = unmet;
        for (&wanted, &found) in wanted.iter().zip(&found) {
            let differs = differ(&mut terms, wanted, found, first_garbage);
            is_wrong = terms.or(is_wrong, differs);
        }
        let (holds, excused) = (terms.and(guard, given), terms.or(excused, assumed));
        let (applies, matters) = (terms.without(holds, excused), terms.not(poison));
        let is_wrong = terms.and_then(matters, is_wrong);
        let is_wrong = terms.or(is_wrong, undefined);
        let fault = terms.and_then(applies, is_wrong);
        Ok(Some(Claim {
            terms,
            fault,
            applies,
            spoiled,
            constants,
            operands,
            shape,
            wanted,
            found,
            undefined,
            unmet,
            counts_bits,
            has_garbage,
            loops,
        }))
    }

    /// Whether it multiplies or divides, and takes its one constant operand apart bit by bit.
    pub fn counts_bits_of_constant(&self) -> bool {
        self.constants.len() == 1 && self.counts_bits && self.terms.widest_product(self.fault).is_some()
    }

    pub fn decide(&mut self, session: &mut Session) -> io::Result<Outcome> {
        // Garbage hides that two products have the same factors, so it pays to show first that there is none.
        if self.spoiled != Term::FALSE && self.terms.widest_product(self.fault).is_some() {
            let ever = self.terms.and(self.applies, self.spoiled);
            if solve::is_plainly_impossible(&mut self.terms, ever, session)? {
                let clean = self.terms.not(self.spoiled);
                self.fault = self.terms.and_then(clean, self.fault);
            }
        }
        solve::decide(&mut self.terms, self.fault, self.loops, session)
    }

    /// For a claim whose variables are all numbers. Those can't show which bits are garbage, so they may differ.
    pub fn is_refuted_by_numbers(&self) -> bool {
        self.fault == Term::TRUE && !self.has_garbage
    }

    pub fn counter_example(&self, model: &Model) -> String {
        let value = |term: Term| self.terms.evaluate(&self.terms.below(term), model);
        let list =
            |terms: &[Term]| terms.iter().map(|&term| format!("{:#x}", value(term))).collect::<Vec<_>>().join(", ");
        let operands = self.operands.iter().enumerate().map(|(n, &term)| format!("{} = {:#x}", letter(n), value(term)));
        let outcome = if value(self.undefined).bit(0) {
            "does something undefined, or doesn't end".into()
        } else if value(self.unmet).bit(0) {
            "assumes high bits that the value doesn't have".into()
        } else {
            format!("gives {}", list(&self.found))
        };
        let operands = operands.collect::<Vec<_>>().join(", ");
        format!("with {operands}, {} is {}, but the rule {outcome}", self.shape, list(&self.wanted))
    }
}

/// Bits that the left side's meaning fills with garbage may be anything.
fn differ(terms: &mut Terms, wanted: Term, found: Term, first_garbage: Term) -> Term {
    match terms.node(wanted) {
        Node::Concat(high, low) if high >= first_garbage && matches!(terms.node(high), Node::Variable(_)) => {
            let found = terms.slice(found, 0, terms.width(low));
            differ(terms, low, found, first_garbage)
        }
        _ => {
            let same = terms.equal(wanted, found);
            terms.not(same)
        }
    }
}
