//! Small changes to the compiled rules. The prover must reject each one that changes a result.

use lowerdeck_rule_compiler::bytecode::{
    Binary, Body, Bytecode, Expr, ExprId, Hole, Op, Piece, SlotKind, Span, Step, Tables,
};
use lowerdeck_rule_compiler::{Role, RuleKind};
use lowerdeck_rule_tools::{Prover, Verdict, place};

use crate::{Rules, SHIPPED, solver};

const RESPELLINGS: [(&str, &str); 14] = [
    (".u", ".s"),
    (".s", ".u"),
    (".cc", ""),
    (".l.", ".r."),
    (".rn", ".rz"),
    (".rm", ".rp"),
    (".NaN", ""),
    (".lt", ".le"),
    ("min", "max"),
    ("16x2", "32"),
    (".volatile", ""),
    (".global", ".local"),
    (".acquire", ".relaxed"),
    (".v", ".nc.v"),
];

/// What a rule is about. The test judges some mutants of each.
#[derive(Clone, Copy, PartialEq, Debug)]
enum Area {
    Integers,
    Vectors,
    Floats,
    Memory,
}

fn area(tables: &Bytecode, rule: u32) -> Area {
    let info = &SHIPPED.set.infos[rule as usize];
    let file = &SHIPPED.sources.files[info.at.file as usize];
    let head = &file.text[info.at.start as usize..info.at.end as usize];
    match () {
        _ if has_address(tables, info.op) => Area::Memory,
        _ if file.name.contains("vectors") || ["<", "split", "acked"].iter().any(|it| head.contains(it)) => {
            Area::Vectors
        }
        _ if file.name.contains("floats") => Area::Floats,
        _ => Area::Integers,
    }
}

/// A change to a step or to a piece of a template, by its place in the tables.
#[derive(Clone, Debug)]
enum Mutation {
    SwapArguments(usize),
    Replace(usize, Op),
    IncrementConstant(usize),
    NegateFloat(usize),
    /// The access claims twice the alignment.
    Overalign(usize),
    Respell(usize, String),
    SwapHoles(usize, usize),
    IncrementNumber(usize),
}

/// The operation of the other signedness, side or kind, and an extension with no promise about its high bits.
fn relatives(tables: &Bytecode, op: Op) -> Vec<Op> {
    let name = tables.name(op);
    let names = match name {
        "zext" | "sext" => vec!["anyext".into(), if name == "zext" { "sext" } else { "zext" }.into()],
        _ => [
            ("u", "s"),
            ("s", "u"),
            ("lshr", "ashr"),
            ("ashr", "lshr"),
            ("mulhu", "mulhs"),
            ("mulhs", "mulhu"),
            ("zero_", "sign_"),
            ("sign_", "zero_"),
            ("assume_z", "assume_s"),
            ("assume_s", "assume_z"),
            ("fo", "fu"),
            ("fadd", "fsub"),
            ("fneg", "fabs"),
            ("neg_", "abs_"),
            ("abs_", "neg_"),
            ("fptos", "fptou"),
            ("fptou", "fptos"),
            ("min", "max"),
            ("lo", "hi"),
            ("hi", "lo"),
        ]
        .iter()
        .filter_map(|(from, to)| Some(format!("{to}{}", name.strip_prefix(from)?)))
        .collect::<Vec<String>>(),
    };
    let is_declared = |op: &Op| SHIPPED.set.operations[op.index()].role == Role::Declared;
    SHIPPED.set.all_ops().filter(is_declared).filter(|&op| names.iter().any(|name| name == tables.name(op))).collect()
}

fn has_address(tables: &Bytecode, op: Op) -> bool {
    tables.params(op).iter().any(|slot| slot.kind == SlotKind::Address)
}

fn in_program(tables: &Bytecode, program: u32) -> Vec<Mutation> {
    let in_step = |n: usize| match tables.steps[n] {
        Step::Constant { .. } => vec![Mutation::IncrementConstant(n)],
        Step::Emit { op, args, .. } => {
            let swap = (args.len > 1 && !tables.op(op).commutative).then_some(Mutation::SwapArguments(n));
            let overalign = has_address(tables, op).then_some(Mutation::Overalign(n));
            relatives(tables, op).into_iter().map(|op| Mutation::Replace(n, op)).chain(swap).chain(overalign).collect()
        }
        Step::When { then, otherwise, .. } | Step::If { then, otherwise, .. } => {
            [in_program(tables, then), in_program(tables, otherwise)].concat()
        }
        Step::Loop { body, .. } => in_program(tables, body),
        Step::Float { .. } => vec![Mutation::NegateFloat(n)],
    };
    tables.programs[program as usize].steps.range().flat_map(in_step).collect()
}

fn in_template(tables: &Bytecode, pieces: Span) -> Vec<Mutation> {
    let mut mutations = Vec::new();
    for (n, piece) in pieces.range().map(|n| (n, tables.pieces[n])) {
        let text = tables.str(piece.text);
        let flips = RESPELLINGS.into_iter().filter(|flip| text.contains(flip.0));
        mutations.extend(flips.map(|(from, to)| Mutation::Respell(n, text.replacen(from, to, 1))));
        mutations.extend(
            matches!(piece.hole, Hole::Number(_) if text.ends_with(' ')).then_some(Mutation::IncrementNumber(n)),
        );
    }
    let is_operand = |&n: &usize| matches!(tables.pieces[n].hole, Hole::Operands { .. } | Hole::Part { .. });
    let operands: Vec<_> = pieces.range().filter(is_operand).collect();
    mutations.extend(operands.windows(2).map(|pair| Mutation::SwapHoles(pair[0], pair[1])));
    mutations
}

fn with_mutant<T>(tables: Bytecode, mutation: &Mutation, judge: impl FnOnce(Bytecode) -> T) -> T {
    let (mut text, mut exprs) = (tables.text.to_owned(), tables.exprs.to_vec());
    let (mut steps, mut locals, mut pieces) = (tables.steps.to_vec(), tables.locals.to_vec(), tables.pieces.to_vec());
    let mut increment = |id: &mut ExprId| {
        exprs.push(Expr::Binary(Binary::Add, *id, ExprId::TRUE));
        *id = ExprId(exprs.len() as u32 - 1);
    };
    match *mutation {
        Mutation::SwapArguments(n)
        | Mutation::Replace(n, _)
        | Mutation::IncrementConstant(n)
        | Mutation::NegateFloat(n)
        | Mutation::Overalign(n) => {
            match (&mut steps[n], mutation) {
                (Step::Constant { value, .. }, _) => increment(value),
                (Step::Float { bits, .. }, _) => *bits = (-f64::from_bits(*bits)).to_bits(),
                // The alignment's logarithm is the lowest field.
                (Step::Emit { access, .. }, Mutation::Overalign(_)) => increment(access),
                (Step::Emit { op, .. }, Mutation::Replace(_, other)) => *op = *other,
                (Step::Emit { args, .. }, _) => {
                    *args = Span::append(&mut locals, &tables.locals[args.range()]);
                    let end = locals.len();
                    locals.swap(end - 2, end - 1);
                }
                _ => unreachable!(),
            }
        }
        Mutation::Respell(n, ref new) => {
            pieces[n].text = Span { start: text.len() as u32, len: new.len() as u32 };
            text += new;
        }
        Mutation::SwapHoles(m, n) => (pieces[m].hole, pieces[n].hole) = (pieces[n].hole, pieces[m].hole),
        Mutation::IncrementNumber(n) => {
            let Piece { hole: Hole::Number(id), .. } = &mut pieces[n] else { unreachable!() };
            increment(id);
        }
    }
    let data = Tables { text: &text, pieces: &pieces, ..tables.tables };
    judge(Bytecode { tables: data, exprs: &exprs, steps: &steps, locals: &locals, ..tables })
}

/// A template may have text for targets on which its rule doesn't apply. Nonsense can stand there.
fn is_never_spelled(original: Prover, rule: u32, mutation: &Mutation) -> bool {
    let &Mutation::Respell(piece, _) = mutation else { return false };
    with_mutant(original.tables, &Mutation::Respell(piece, ".nonsense".into()), |tables| {
        let verdicts = Prover { tables, ..original }.prove(&[rule], &|_, _| {}).unwrap().verdicts;
        verdicts.into_values().eq([Verdict::Proved])
    })
}

/// A mutant that the prover lets pass must be equivalent. That is judged by running it on numbers, which takes no
/// solver and none of the prover's reasoning.
fn judge_mutants(wanted: Area, most: usize) {
    let Some(solver) = solver() else { return };
    let (set, tables) = (&SHIPPED.set, SHIPPED.set.bytecode());
    let original = Prover { set, tables, solver: &solver };
    let of_rule = |rule: u32| match tables.rules[rule as usize].body {
        Body::Expand { program, .. } => in_program(&tables, program),
        Body::Select(template) => in_template(&tables, template.pieces),
        _ => Vec::new(),
    };
    let is_wanted = |&rule: &u32| set.infos[rule as usize].kind != RuleKind::Row && area(&tables, rule) == wanted;
    let rules = original.rules().into_iter().filter(is_wanted);
    let mut mutants: Vec<_> = rules.flat_map(|rule| of_rule(rule).into_iter().map(move |it| (rule, it))).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut mutants);

    let (mut rejected, mut confirmed, mut equivalent) = (0, 0, 0);
    for (rule, mutation) in mutants {
        if rejected + equivalent == most {
            break;
        }
        with_mutant(tables, &mutation, |tables| {
            let prover = Prover { tables, ..original };
            match prover.prove(&[rule], &|_, _| {}).unwrap().verdicts.into_values().next().unwrap() {
                Verdict::Unproved(_) => {}
                Verdict::Wrong(_) => {
                    rejected += 1;
                    confirmed += usize::from(prover.fails_on_numbers(rule, 300));
                }
                _ if is_never_spelled(original, rule, &mutation) => {}
                verdict => {
                    let at = place(&SHIPPED.sources, set.infos[rule as usize].at);
                    assert!(!prover.fails_on_numbers(rule, 3000), "{at} with {mutation:?} is wrong, but {verdict:?}");
                    eprintln!("equivalent: {at} with {mutation:?}");
                    equivalent += 1;
                }
            }
        });
    }
    eprintln!(
        "{wanted:?}: {rejected} mutants rejected, of which numbers alone show {confirmed}; {equivalent} equivalent"
    );
    assert!(rejected > 3 * equivalent && 2 * confirmed > rejected);
}

/// These follow the manual, and are wrong in the machine code. The last two are right, since overflow is poison there.
#[test]
fn rules_that_meet_the_assemblers_assumptions_are_rejected() {
    const RULES: [(&str, &str); 9] = [
        (r#"fold abs(x: i16) => "abs.s16""#, "a = 0x8000,"),
        (r#"fold abs(x: i32) => "abs.s32""#, "a = 0x80000000,"),
        (r#"fold abs(x: i64) => "abs.s64""#, "a = 0x8000000000000000,"),
        (r#"fold abs(x: Int) => abs_in_range(x)"#, "a = 0x8000,"),
        (r#"fold sub(0, x: Int) => "neg.s{x.bits} $d, $x;""#, "b = 0x8000,"),
        (r#"fold sub(a: Int, b) => "sub.s{a.bits}""#, "a = 0x0, b = 0x8000,"),
        (r#"fold umax(x: i32, y) => "max.u32""#, "Wrong"),
        (r#"fold sub(a: i16, b) where nsw => "sub.s16""#, "Proved"),
        (r#"fold abs(x: i32) where x.sign_bits > 8 => "abs.s32""#, "Proved"),
    ];
    let Some(solver) = solver() else { return };
    let added = RULES.map(|entry| entry.0).join("\n");
    let Rules { set, .. } = Rules::edited("nvptx.rules", |text| format!("{text}\n{added}")).unwrap();
    let prover = Prover { set: &set, tables: set.bytecode(), solver: &solver };
    let rules: Vec<_> = prover.rules().into_iter().filter(|&rule| set.infos[rule as usize].at.file == 0).collect();
    let verdicts = prover.prove(&rules, &|_, _| {}).unwrap().verdicts;
    assert_eq!(verdicts.len(), RULES.len());
    for (verdict, (rule, wanted)) in verdicts.values().zip(RULES) {
        assert!(format!("{verdict:?}").contains(wanted), "{rule}\n{verdict:?}");
    }
}

#[test]
fn mutants_of_integer_rules_are_rejected() {
    judge_mutants(Area::Integers, 60);
}

#[test]
fn mutants_of_vector_rules_are_rejected() {
    judge_mutants(Area::Vectors, 15);
}

#[test]
fn mutants_of_float_rules_are_rejected() {
    judge_mutants(Area::Floats, 25);
}

#[test]
fn mutants_of_memory_rules_are_rejected() {
    judge_mutants(Area::Memory, 12);
}

#[test]
#[ignore = "takes many minutes"]
fn every_mutant_is_rejected() {
    for area in [Area::Integers, Area::Vectors, Area::Floats, Area::Memory] {
        judge_mutants(area, usize::MAX);
    }
}
