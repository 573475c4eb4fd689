//! The language itself: files as editors save them, the stated limits, and text that is anything but rules.

use lowerdeck_rule_compiler::bytecode::{Repr, Tables, Target, Ty, common_types, expr};
use lowerdeck_rule_compiler::{RuleSet, Sources, compile};

const SAMPLE: &str = include_str!("sample.rules");

fn compiled(text: &str) -> Result<RuleSet, String> {
    let mut sources = Sources::embedded(&[("main.rules", text)]);
    compile("main.rules".as_ref(), &mut sources)
        .map_err(|problems| problems.iter().map(|problem| problem.render(&sources)).collect::<Vec<_>>().join("\n"))
}

#[track_caller]
fn assert_refused(addition: &str, message: &str) {
    let found = compiled(&format!("{SAMPLE}\n{addition}")).err().unwrap_or_else(|| panic!("accepted: {addition}"));
    assert!(found.contains(message), "{addition}\n{found}");
}

/// The value of an expression, as the one row of a table.
fn value(expression: &str) -> i64 {
    let rules = compiled(&format!("{SAMPLE}\ntable answer() -> n: int {{ => {expression} }}")).unwrap();
    let table = rules.all_ops().find(|op| rules.operations[op.index()].name == "answer").unwrap();
    Target::new(&rules.bytecode()).decide(table, &[]).value(0)
}

#[test]
fn line_ends_marks_and_tabs_change_nothing() {
    let summary = |text: &str| {
        let rules = compiled(text).unwrap();
        let tables = rules.bytecode();
        format!("{:?}", (tables.text, tables.exprs, tables.rules, tables.lines, tables.steps, tables.pieces))
    };
    let windows = format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"));
    for text in [&windows, windows.trim_end(), &SAMPLE.replace("  ", "\t"), &SAMPLE.replace('\n', "\r")] {
        assert_eq!(summary(text), summary(SAMPLE));
    }
    let faulty = "\u{feff}# é\r\nconst a = 1\r\n\tconst b = \"é\" == c";
    assert!(compiled(faulty).err().unwrap().starts_with("main.rules:3:19: unknown name `c`"));
}

#[test]
fn expressions_follow_rust() {
    for (expression, wanted) in [
        ("1 + 2 * 3 << 1", 14),
        ("-8 >> 60", 15),
        ("7 & 3 | 8 ^ 1", 11),
        ("-7 / 2 + -7 % 2", -4),
        ("mask(64) + mask(0)", -1),
        ("[10, 20, 30][1]", 20),
        ("if 3 is 1..2 | 4 { 1 } else { 2 }", 2),
        ("match <4 x i8> { <_ x float> => 0, <L x E> => L * E.bits, _ => 1 }", 32),
        ("i24.holder.bits + i24.bytes + i24.hi.bits", 43),
    ] {
        assert_eq!(value(expression), wanted, "{expression}");
    }
}

#[test]
fn every_ten_bit_quotient_by_a_magic_number_is_right() {
    for divisor in 2..1024 {
        let (magic, shift) = (expr::udiv_magic(divisor, 10), expr::udiv_shift(divisor, 10));
        assert!((0..1024).all(|x| (x * magic) >> (10 + shift) == x / divisor), "{divisor}");
    }
    for divisor in (3..512i64).filter(|divisor| divisor.count_ones() > 1) {
        let (magic, shift) = (expr::sdiv_magic(divisor, 10), expr::sdiv_shift(divisor, 10));
        assert!((-512..512).all(|x| ((x * magic) >> (10 + shift)) + i64::from(x < 0) == x / divisor), "{divisor}");
    }
}

#[test]
fn each_common_type_is_looked_up_at_its_own_index() {
    let rules = compiled(SAMPLE).unwrap();
    let reprs: Vec<_> = common_types().map(Repr::Promoted).collect();
    let tables = Tables { reprs: &reprs, ..rules.bytecode().tables };
    for ty in common_types().filter(|ty| ty.bits() > 0) {
        assert_eq!(tables.repr(ty), Repr::Promoted(ty));
    }
    for ty in [Ty::int(257), Ty::vector(33, Ty::I8), Ty::vector(2, Ty::int(3)), Ty::PTR] {
        assert!(matches!(tables.repr(ty), Repr::Refused(_)), "{ty}");
    }
}

#[test]
fn mistakes_are_named() {
    for (addition, message) in [
        ("include \"absent.rules\"", "can't read absent.rules"),
        ("let twice = 1\nlet twice = 2", "`twice` is defined twice"),
        ("const c = 0x1_0000_0000_0000_0000", "doesn't fit in 64 bits"),
        ("const c = \"open", "closing quote"),
        ("fold add(x) => x", "`add` takes 2 operands, not 1"),
        ("expand add(x: i32, 0) => x", "only a `fold` may look into its operands"),
        ("fold add(x, y) where version > 1 => x", "say that with `when`"),
        ("fold add(x: i32, y) => \"nop $x;\"", "never writes its result"),
        ("fold add(x: i32, y) => \"add $d, $x, $z;\"", "unknown operand `z`"),
        ("action add i32 = Expnad", "did you mean `Expand`?"),
        ("table t(n: int) -> m: int { where n > 0 => 1 }", "no row for t(n = 0)"),
        ("enum Twice = a | a", "`a` is declared twice"),
        ("const _ = 1", "`_` would be `` in Rust"),
        ("enum Who = self", "`self` would be `Self` in Rust"),
        ("space _1 = 77", "`_1` would be `1` in Rust"),
        ("setting a_b: bool\nsetting aB: bool", "`aB` and `a_b` would both be `A_B` in Rust"),
        ("const a_b = 1\ntext aB = \"\"", "would both be `A_B` in Rust"),
        ("enum Mode = other", "`Mode` is declared twice"),
        ("registers word \"w\" \".w\"", "`word` is declared twice"),
        ("for n in 1, 2 { setting inner: bool }", "can't stand in a block"),
        ("when version > 1 { include \"other.rules\" }", "can't stand in a block"),
    ] {
        assert_refused(addition, message);
    }
}

#[test]
fn a_syntax_error_names_the_missing_token() {
    for (addition, token) in [
        ("space other 7", "="),
        ("setting fast bool", ":"),
        ("fold add(x, 0) x", "=>"),
        ("fold add(x, 0) -> x", "=>"),
        ("fold add(x, 0 => x", ")"),
        ("fold add(x y) => x", ","),
        ("const c = [1, 2\nconst d = 3", "]"),
        ("type <2 x i8 split i8", ">"),
        ("type <2 i8> split i8", "x"),
        ("action add i32 Expand", "="),
        ("for n 1, 2 { }", "in"),
        ("when version > 1 {\nlet a = 1", "}"),
        ("table t(n: int) m: int { => 1 }", "->"),
    ] {
        assert_refused(addition, &format!("expected `{token}`"));
    }
}

#[test]
fn what_is_guarded_is_no_pitfall() {
    let rules = r#"
        intrinsic demo.a (imm k: i32) -> i32  pure => "a $d, {if k == 0 { 0 } else { 64 / k }};"
        intrinsic demo.b (imm k: i1) -> i32  pure => "b $d, {[3, 4][k]};"
        intrinsic demo.c () -> i32  pure  when version > 2 => "c"
        intrinsic demo.c () -> i32  pure => "c $d, {[5, 6][version - 1]};""#;
    assert_eq!(compiled(&format!("{SAMPLE}\n{rules}")).err(), None);
    assert_refused(&rules.replace("version > 2", "version > 3"), "it is 2 for demo.c() -> i32 with version = 3");
}

#[test]
fn limits_are_refused_quickly() {
    assert_refused(&format!("const c = {}1{}", "(".repeat(70), ")".repeat(70)), "nest more than 64 deep");
    assert_refused(&format!("const c = \"#\" == {}", "(".repeat(100_000)), "nest more than 64 deep");
    assert_refused(&format!("const c = {}i8", "<2 x ".repeat(100_000)), "nest more than 64 deep");
    assert_refused(&format!("const c = {}1", "1 + ".repeat(100_000)), "more than 200 operators");
    assert_refused(&format!("const c = {}{{ 1 }}", "if true { 1 } else ".repeat(100_000)), "nest more than 64 deep");
    assert_refused("let again(n) = again(n + 1)\nconst c = again(0)", "uses itself without end");
    assert_refused("let fan(n) = if n == 0 { 1 } else { fan(n - 1) + fan(n - 1) }\nconst c = fan(60)", "too much work");
    assert_refused("for n in 0..99999999999 { }", "more than 65536 items");
    assert_eq!(value(&format!("{}1{}", "max(0, (".repeat(19), "))".repeat(19))), 1);
}

#[test]
fn mangled_rules_never_panic() {
    let words: Vec<_> = SAMPLE.split_inclusive([' ', '\n', '(', ')', ',', '{', '}', '"', '.', ':']).collect();
    let odd =
        ["0 ", "-1", "65536 ", "i0 ", "i99999 ", "é", "$", "$d.9", "void ", "f32 ", "<0 x i8>", "_ ", "imm ", "{}"];
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..400 {
        let mut mangled = words.clone();
        let (here, there) = (random.usize(..words.len()), random.usize(..words.len()));
        match random.u8(..4) {
            0 => mangled[here] = "",
            1 => mangled[here] = words[there],
            2 => mangled[here] = odd[there % odd.len()],
            _ => mangled.swap(here, there),
        }
        let text = mangled.concat();
        let outcome = std::panic::catch_unwind(|| compiled(&text).map(drop));
        match outcome.unwrap_or_else(|_| panic!("on these rules:\n{text}")) {
            Ok(()) => accepted += 1,
            Err(message) => assert!(message.starts_with("main.rules:"), "{message}"),
        }
    }
    assert!((1..200).contains(&accepted), "{accepted}");
}
