//! The prover of rewrites: it passes right ones, and finds what is wrong with the others.

use lowerdeck_ir::Flags;
use lowerdeck_rule_compiler::Sources;
use lowerdeck_rule_compiler::rewrites::{Binary, Fact, Form, Number, Replacement, Rewrite, compile};
use lowerdeck_rule_tools::{Prover, Solver, Verdict, place};

use crate::{SHIPPED, solver};

fn shipped() -> (Vec<Rewrite>, Sources) {
    let mut sources = Sources::on_disk();
    (compile(None, &mut sources).unwrap_or_else(|problems| panic!("{}", problems[0].render(&sources))), sources)
}

fn verdict(solver: &Solver, rewrite: &Rewrite) -> Verdict {
    let prover = Prover { set: &SHIPPED.set, tables: SHIPPED.set.bytecode(), solver };
    prover.prove_rewrites(&[rewrite], &|_, _| {}).unwrap().verdicts.into_values().next().unwrap()
}

fn verdict_on(solver: &Solver, text: &str) -> Verdict {
    let library = shipped().1.files;
    let mut files: Vec<_> = library.iter().map(|file| (&*file.name, &*file.text)).collect();
    let text = format!("rewrite {text}");
    files.push(("one.rules", &text));
    let mut sources = Sources::embedded(&files);
    let rewrites = compile(Some("one.rules".as_ref()), &mut sources);
    verdict(solver, &rewrites.unwrap_or_else(|problems| panic!("{}", problems[0].render(&sources)))[0])
}

/// Each wrong rule, a part of what is said of it, and the nearest right rule.
const MISTAKES: &[[&str; 3]] = &[
    // Values, at some widths only.
    ["sub(add(a, b), a) => a", "but the rule gives 0x", "sub(add(a, b), a) => b"],
    ["eq(smax(x, 0), 0) => slt(x, 1)", "for x: i1 ", "eq(smax(x, 0), 0) where x.bits > 1 => slt(x, 1)"],
    ["and(x, imm k) where k.unsigned == mask(min(x.bits, 63)) => x", "for x: i64", "and(x, imm k) where k == -1 => x"],
    // The values are right, but poison spreads further.
    ["select(c, a: i1, 0) => and(c, a)", "a = poison", "select(c, c, 0) => c"],
    ["select(c, x, undef) => x", "x = poison", "select(c, imm x, undef) => x"],
    ["freeze(x) => x", "x = poison", "freeze(imm x) => x"],
    // The values are right, but a flag is not.
    [
        "sub(x, imm k) => add[nsw: nsw](x, -k)",
        "the rule gives poison",
        "sub(x, imm k) => add[nsw: nsw && k != least(k)](x, -k)",
    ],
    [
        "mul(x, 2) where x.bits > 1 => shl[flags](x, 1)",
        "gives poison",
        "mul(x, 2) where x.bits > 2 => shl[flags](x, 1)",
    ],
    ["sext(zext(x)) => zext[nneg](x)", "gives poison", "sext(zext[nneg](x)) => zext[nneg](x)"],
    ["lshr(shl[nsw](x, n), n) => x", "but the rule gives 0x", "lshr(shl[nuw](x, n), n) => x"],
    ["zext(trunc[nsw](x: T)): T => x", "but the rule gives 0x", "zext(trunc[nuw](x: T)): T => x"],
    // A division that the pattern never did.
    [
        "sdiv(sext(a: i32), sext(b: i32)): i64 => sext(sdiv(a, b))",
        "does something undefined",
        "sdiv(sext(a: i32), sext(b: i32)): i64 where b.smin > 0 => sext(sdiv(a, b))",
    ],
    // Not every value is a result.
    ["and(x, undef) => undef", "but the rule gives 0x", "xor(x, undef) => undef"],
    // A fact is only a bound.
    ["urem(x, y) where x.umin < y.umin => x", "but the rule gives 0x", "urem(x, y) where x.umax < y.umin => x"],
    ["and(x, imm k) where (x.ones & ~k) == 0 => x", "gives 0x", "and(x, imm k) where (~x.zeros & ~k) == 0 => x"],
    // A pointer may be narrower than the integer.
    ["ptrtoint(inttoptr(x: i64)): i64 => x", "gives 0x", "ptrtoint(inttoptr(x: i32)): i32 => x"],
    // Zeros, NaNs and rounding.
    ["fadd(x, 0.0) => x", "but the rule gives 0x8000", "fadd[nsz](x, 0.0) => x"],
    ["fsub(x, x) => 0.0", "but the rule gives 0x0", "fsub[nnan](x, x) => 0.0"],
    ["xor(folt(a, b), 1) => foge(a, b)", "but the rule gives 0x0", "xor(folt(a, b), 1) => fuge(a, b)"],
    ["fdiv(x, 3.0) => fmul(x, fdiv(1.0, 3.0))", "gives 0x", "fdiv[arcp](x, 3.0) => fmul(x, fdiv(1.0, 3.0))"],
    ["fpext(fptrunc(x: T)): T => x", "gives 0x", "fptrunc(fpext(x: T)): T => x"],
];

#[test]
fn each_mistake_is_found_and_its_mending_passes() {
    let Some(solver) = solver() else { return };
    for [wrong, said, right] in MISTAKES {
        let found = verdict_on(&solver, wrong);
        assert!(matches!(&found, Verdict::Wrong(example) if example.contains(said)), "{wrong}: {found:?}");
        let found = verdict_on(&solver, right);
        assert!(matches!(found, Verdict::Proved | Verdict::Tested), "{right}: {found:?}");
    }
}

/// Changes each shipped rewrite that `mutate` can, and lists those that still pass.
fn survivors(least: usize, mutate: impl Fn(&mut Rewrite) -> bool) -> Vec<String> {
    let Some(solver) = solver() else { return Vec::new() };
    let (mut rewrites, sources) = shipped();
    rewrites.dedup_by_key(|rewrite| rewrite.at);
    rewrites.retain_mut(|rewrite| mutate(rewrite));
    assert!(rewrites.len() >= least, "only {} mutants", rewrites.len());
    rewrites.retain(|rewrite| !matches!(verdict(&solver, rewrite), Verdict::Wrong(_)));
    rewrites.iter().map(|rewrite| format!("{} {}", place(&sources, rewrite.at), rewrite.spell(0))).collect()
}

#[test]
fn every_flag_that_a_rewrite_demands_is_needed() {
    let drop_flags = |rewrite: &mut Rewrite| {
        rewrite.pattern.iter_mut().any(|matched| match &mut matched.form {
            Form::Operation { flags, .. } => std::mem::take(flags) != Flags::empty(),
            _ => false,
        })
    };
    assert_eq!(survivors(30, drop_flags), [""; 0]);
}

#[test]
fn every_fact_that_a_rewrite_asks_for_is_needed() {
    fn drop_facts(guard: &mut Number) -> bool {
        let is_fact = |number: &Number| match number {
            Number::Fact(_, fact) => !matches!(fact, Fact::Signed | Fact::Unsigned | Fact::IsImmediate),
            _ => false,
        };
        match guard {
            Number::Binary(Binary::Both, parts) => drop_facts(&mut parts[0]) | drop_facts(&mut parts[1]),
            _ if guard.has(&is_fact) => std::mem::replace(guard, Number::TRUE) != Number::TRUE,
            _ => false,
        }
    }
    assert_eq!(survivors(30, |rewrite| drop_facts(&mut rewrite.guard)), [""; 0]);
}

#[test]
fn every_condition_on_a_flag_that_a_rewrite_gives_is_needed() {
    let always_give = |rewrite: &mut Rewrite| {
        let Replacement::Operation(emitted) = &mut rewrite.replacement else { return false };
        let mut hints =
            emitted.flags.iter_mut().filter(|(flag, _)| (Flags::NUW | Flags::NSW | Flags::EXACT).contains(*flag));
        hints.any(|(_, condition)| std::mem::replace(condition, Number::TRUE) != Number::TRUE)
    };
    assert_eq!(survivors(20, always_give), [""; 0]);
}
