//! The checker saves work in many ways, and none of them may hide a fault.

use lowerdeck_rule_compiler::bytecode::Ty;
use lowerdeck_rule_compiler::{Sources, compile};

/// It holds every integer, and every vector of them.
const MACHINE: &str = r#"
    registers word "r" ".word"
    setting version: 1..2
    type i32 in word immediate
    type i{N} promote i{max(32, 2 << ilog2(N - 1))}
    type i{N} where N > 32 && count_ones(N) == 1 halve
    type <2 x i16> when version > 1 in word
    type <_ x E> split E
    type float reject "no floats"
    op partial (x: T) -> T  for T: any
"#;

#[track_caller]
fn faults(rules: &str) -> String {
    let text = format!("{MACHINE}{rules}");
    let mut sources = Sources::embedded(&[("main.rules", &text)]);
    let Err(problems) = compile("main.rules".as_ref(), &mut sources) else { panic!("accepted: {rules}") };
    problems.iter().map(|problem| problem.render(&sources)).collect()
}

type Measure = fn(Ty) -> u32;

/// Each as rules say it of `T`, and in Rust.
const MEASURES: [(&str, Measure); 8] = [
    ("T.bytes / 4", |ty| ty.bits().div_ceil(8) / 4),
    ("T.bits % 128", |ty| ty.bits() % 128),
    ("T.int.bits % 1001", |ty| ty.bits() % 1001),
    ("count_ones(T.bits) + max(T.lanes, 9)", |ty| ty.bits().count_ones() + ty.lanes().max(9)),
    ("<T.lanes x i3>.bits - T.lanes", |ty| 2 * ty.lanes()),
    ("<2 x T.element>.element.bits", |ty| ty.element().bits()),
    ("(if T.lanes % 3 == 0 { T.bits } else { T.lanes })", |ty| {
        [ty.lanes(), ty.bits()][usize::from(ty.lanes() % 3 == 0)]
    }),
    ("(T.bits << T.lanes % 2) * 3", |ty| (ty.bits() << (ty.lanes() % 2)) * 3),
];

#[test]
fn a_hole_of_a_few_types_is_found_wherever_they_lie() {
    let mut random = fastrand::Rng::with_seed(1);
    for &first in MEASURES.iter().cycle().take(3 * MEASURES.len()) {
        let widest = 1 << random.u32(1..12);
        let bits = random.u32(1..=widest);
        let planted = Ty::vector(random.u32(1..=Ty::MAX_BITS / bits), Ty::int(bits));
        let measures = [first, MEASURES[random.usize(..MEASURES.len())]];
        // With `+ 1`, the numbers give the checker no hint.
        let hole = measures.map(|(text, measure)| format!("{text} + 1 == {}", measure(planted) + 1)).join(" && ");
        let found = faults(&format!("op f (x: T) -> T  for T: vector  total\nexpand f(x: T) where !({hole}) => x"));

        let shown =
            found.split_once("no rule for f(<").and_then(|(_, rest)| rest.split_once('>')?.0.split_once(" x i"));
        let (lanes, bits) = shown.unwrap_or_else(|| panic!("{hole}\n{found}"));
        let shown = Ty::vector(lanes.parse().unwrap(), Ty::int(bits.parse().unwrap()));
        assert!(measures.iter().all(|(_, measure)| measure(shown) == measure(planted)), "{hole}\n{found}");
    }
}

#[test]
fn an_intrinsic_is_checked_with_types_that_it_takes_on_some_targets_alone() {
    let found = faults("intrinsic demo (x: T) -> T  for T: vector  pure  where T is packed => partial(x)");
    assert!(found.contains("no rule for partial(<2 x i16>) -> <2 x i16> when version = 2"), "{found}");
}

#[test]
fn a_guard_is_checked_with_the_types_that_it_turns_down() {
    let found = faults("intrinsic demo (x: T) -> T  for T: int  pure  where 64 / (T.bits - 7) > 0 => x");
    assert!(found.contains("division by zero"), "{found}");
}

#[test]
fn a_definition_is_checked_in_each_rule_that_uses_it() {
    let found = faults(
        r#"let share(n) = 64 / n
        intrinsic safe (imm k: i32) -> i32  pure  where k > 0 => "a $d, {share(k)};"
        intrinsic unsafe (imm k: i32) -> i32  pure => "a $d, {share(k)};""#,
    );
    assert!(found.contains("it is 0 for unsafe(i32)"), "{found}");
}

#[test]
fn an_expansion_is_followed_for_each_attribute_that_it_looks_at() {
    let found = faults(
        "op f (x: T) -> T  for T: legal  total  reads
        expand f(x) => if align == 16 { partial(x) } else { x }",
    );
    assert!(found.contains("no rule for partial(i32)"), "{found}");
}
