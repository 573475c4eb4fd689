//! What the prover says of rules that are right, wrong or out of its reach.

use lowerdeck_rule_compiler::bytecode::{Body, Op};
use lowerdeck_rule_tools::{Prover, Solver, Verdict};

use crate::{Rules, SHIPPED, solver};

/// Each rule, and a part of the verdict on it.
const ADDED: &[(&str, &str)] = &[
    ("fold sub(add(x: i32, y), y) => x", "Proved"),
    ("fold mul(x: i64, imm k) where k == 3 => add(shl(x, 1), x)", "Proved"),
    ("fold slt(x: i32, 0) where x.zeros >> 31 == -1 >> 31 => 0", "Proved"),
    ("fold ult(add(x: i32, 1), x) where x.sign_bits > 0 => eq(x, -1)", "Proved"),
    ("fold ashr(x: i32, imm n) where exact && n == 31 => sext(ne(x, 0))", "Proved"),
    (
        r#"fold umax(x: i32, y) => "{\n.reg .pred %q; setp.lt.u32 %q, $x, $y; mov.b32 $d, $x; @%q mov.b32 $d, $y; }""#,
        "Proved",
    ),
    // Wrong for one value in four billion.
    (
        "fold eq(xor(x: i32, 0x1234567), 0x7654321) => 0",
        "with a = 0x6460646, b = 0x1234567, c = 0x7654321, eq(xor(a, b), c) is 0x1, but the rule gives 0x0",
    ),
    ("fold ashr(x: i32, imm n) where n == 31 => sext(ne(x, 0))", "Wrong"),
    ("fold slt(x: i32, 0) where x.sign_bits > 1 => 0", "Wrong"),
    ("fold umin(x: i24, y) => narrow(umin(widen(x), widen(y)))", "for umin(i24, i24) -> i24: with"),
    ("fold xor(x: i32, imm k) where k == 0 => or(x, lshr(0: i32, 32))", "Wrong"),
    ("fold mul(x: i32, 0) => mul(udiv(0, x), 0)", "does something undefined"),
    ("fold sdiv(x: i64, imm k) where k > 1 && is_power(k) => ashr(x, trailing_zeros(k))", "Wrong"),
    ("fold add(x: i32, y) => assume_zext[from: i31](add(x, y))", "assumes high bits"),
    (r#"fold add(a: i128, b) => "add.s64 $d.0, $a.0, $b.0; addc.s64 $d.1, $a.1, $b.1;""#, "Wrong"),
    (r#"fold add(a: i32, b) => "add.s64""#, "`add.s64` takes values of [64, 64] bits, not [32, 32]"),
    (r#"fold add(a: i32, b) => "vadd.u32.u32.u32""#, "Unproved(\"`vadd.u32.u32.u32` has no stated meaning"),
    // Floats
    ("fold fadd(a: f32, b) => fadd(b, a)", "Proved"),
    ("fold fmul(x: f16, imm k) where k == 0x4000 => fadd(x, x)", "Proved"),
    ("fold fsub(x: f64, imm k) where k == 0 => canonicalize(x)", "Proved"),
    ("fold fsub(x: f32, x) where nnan && ninf => 0.0", "Proved"),
    ("fold fadd(x: f32, imm k) where k == 0 && nsz => canonicalize(x)", "Proved"),
    ("fold fadd(x: f64, imm k) where k == 0 => x", "with a = 0x8000000000000000, b = 0x0, fadd(a, b) is 0x0, but"),
    ("fold fsub(x: f64, x) where nnan => -0.0", "Wrong"),
    ("fold round(x: f16) => floor(fadd(x, 0.5))", "Wrong"),
    ("fold fptrunc(x: f64): f16 => fptrunc(fptrunc(x): f32)", "Wrong"),
    (r#"fold fneg(x: f32) => "neg.f32""#, "Wrong"),
    (r#"fold fmul(a: f64, b) => "mul.f64""#, "in `mul.f64`, or what that doesn't allow"),
    (r#"fold fmul(a: f32, b) => "mul.rn.ftz.f32""#, "Wrong"),
    (r#"fold sqrt(x: f32) => "sqrt.approx.f32""#, "only approximates"),
    (r#"fold cos(x: f32) => "cos.approx.f32""#, "only approximates"),
    (r#"fold cos(x: f32) where afn => "sin.approx.f32""#, "Unproved"),
    (r#"fold fdiv(a: f64, b) => "div.rn.f32""#, "takes values of [32, 32] bits, not [64, 64]"),
    ("fold fadd(fmul(a: f64, b), c) where contract => fma(a, b, c)", "Unproved(\"its fast-math flags"),
    // Vectors
    ("fold mul(a: <2 x i16>, a) where nuw => a", "Wrong"),
    (r#"select sub(a: <4 x i8>, b) => "sub.s32""#, "Wrong"),
    ("expand sub(a: <2 x i16>, b) => add(a, xor(add(b, -1), -1))", "Proved"),
    ("expand vector_reverse(v: <2 x i16>) => bitcast(bswap(bitcast(v): i32))", "Wrong"),
    // Memory
    (
        r#"fold load(p): i32 where align == 2 && order == plain && space == global && !volatile => "ld.global.u32 $d, [$p];""#,
        "not aligned",
    ),
    (
        r#"fold load(p): i32 where align == 4 && order == plain && space == global && !volatile => "ld.global.u32 $d, [$p];""#,
        "Proved",
    ),
    (
        r#"fold load(p): i16 where align == 4 && order == plain && space == global => "ld.global.u16 $d, [$p];""#,
        "volatile",
    ),
    (
        r#"fold load(p): i16 where align == 4 && space == global && !volatile => "ld.global.u16 $d, [$p];""#,
        "too weak an order",
    ),
    (
        r#"fold load(p): i64 where align == 8 && order == plain && space == shared => "ld.global.u64 $d, [$p];""#,
        "another address space",
    ),
    (
        "fold load(p): i24 where align == 4 && order == plain => trunc(load(p): i32)",
        "reads a byte that the operation doesn't",
    ),
    ("fold store(p, x: <2 x i32>) where order == plain => store(p, vector_reverse(x))", "leaves other bytes"),
];

#[test]
fn each_added_rule_gets_its_verdict() {
    let Some(solver) = solver() else { return };
    let lines: Vec<_> = ADDED.iter().map(|entry| entry.0).collect();
    let Rules { set, sources } = Rules::edited("nvptx.rules", |text| format!("{text}\n{}", lines.join("\n"))).unwrap();
    let prover = Prover { set: &set, tables: set.bytecode(), solver: &solver };
    let rules: Vec<_> = prover.rules().into_iter().filter(|&rule| set.infos[rule as usize].at.file == 0).collect();
    let report = prover.prove(&rules, &|_, _| {}).unwrap();
    assert_eq!(report.verdicts.len(), ADDED.len());
    for (verdict, (rule, wanted)) in report.verdicts.values().zip(ADDED) {
        assert!(format!("{verdict:?}").contains(wanted), "{rule}\n{verdict:?}");
    }
    assert!(!report.is_sound());
    assert!(report.render(&sources, false).ends_with("\n13 of 45 rules are proved (28.8%), 3 unproved, 29 wrong\n"));
}

#[test]
fn a_second_proof_needs_no_solver() {
    let Some(solver) = solver() else { return };
    let set = &SHIPPED.set;
    let prover = Prover { set, tables: set.bytecode(), solver: &solver };
    let is_remainder = |&rule: &u32| set.operations[set.infos[rule as usize].op.index()].name == "srem";
    let rules: Vec<_> = prover.rules().into_iter().filter(is_remainder).take(1).collect();
    let verdicts = |solver| Prover { solver, ..prover }.prove(&rules, &|_, _| {}).map(|report| report.verdicts);
    let first = verdicts(&solver).unwrap();
    assert_eq!(first.values().collect::<Vec<_>>(), [&Verdict::Proved]);

    let [warm, cold] = [&solver.cache(), "not a cache"].map(|cache| Solver::new("no-such-solver".as_ref(), cache));
    assert_eq!(verdicts(&warm).unwrap(), first);
    assert!(verdicts(&cold).unwrap_err().to_string().starts_with("can't run the solver, no-such-solver"));
}

#[test]
fn a_parameter_row_is_held_to_its_slot_its_size_and_its_alignment() {
    const EDITS: [(&str, &str, &str); 3] = [
        ("{name}\", i32, 4", "{name}\", i16, 4", "i1 is passed as 2 bytes, but the row declares 4"),
        (".b64 {name}", ".b32 {name}", "i33 is passed as 8 bytes, but the row declares 4"),
        (".align {alignment} ", "", "i65 is taken to be aligned to 16 bytes, but the row declares 1"),
    ];
    let Some(solver) = solver() else { return };
    let edit = |text: &str| EDITS.iter().fold(text.to_owned(), |text, (old, new, _)| text.replace(old, new));
    let Rules { set, .. } = Rules::edited("parameters.rules", edit).unwrap();
    let prover = Prover { set: &set, tables: set.bytecode(), solver: &solver };
    let is_row = |&rule: &u32| set.bytecode().name(set.infos[rule as usize].op) == "parameter";
    let rules: Vec<_> = prover.rules().into_iter().filter(is_row).collect();
    let verdicts = prover.prove(&rules, &|_, _| {}).unwrap().verdicts.into_values();
    let faults: Vec<_> = verdicts.filter(|verdict| *verdict != Verdict::Proved).collect();
    assert_eq!(faults, EDITS.map(|edit| Verdict::Wrong(edit.2.into())));
}

/// A divisor with its top bit set is a negative number to the rules, and no list of constants has them all.
#[test]
fn division_by_a_constant_is_tried_with_many_divisors() {
    let Some(solver) = solver() else { return };
    let without_sign_test = |text: &str| text.replace("even > 0 || k > 0 && ", "even > 0 || ");
    let Rules { set, .. } = Rules::edited("library/folds.rules", without_sign_test).unwrap();
    let prover = Prover { set: &set, tables: set.bytecode(), solver: &solver };
    let is_udiv_fold = |&rule: &u32| set.operations[Op::UDIV.index()].folds.contains(&rule);
    let longest = prover.rules().into_iter().filter(is_udiv_fold).max_by_key(|&rule| {
        match set.bytecode().rules[rule as usize].body {
            Body::Expand { frame, .. } => frame,
            _ => 0,
        }
    });
    assert!(!prover.prove(longest.as_slice(), &|_, _| {}).unwrap().is_sound());
}

#[test]
fn a_meaning_is_stated_once() {
    let faults = Rules::edited("nvptx.rules", |text| format!("{text}\nmeaning add(a, b) => a")).err().unwrap();
    assert!(faults.contains("`add` has two meanings"), "{faults}");
}
