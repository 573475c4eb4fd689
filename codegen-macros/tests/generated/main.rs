//! The Rust that the macro makes of settings and tables, and the same questions put to loaded rules.

use lowerdeck_rule_compiler::{LoadedRules, Sources, compile};
use lowerdeck_runtime::Rules;
use lowerdeck_runtime::tables::Ty;

mod awkward {
    lowerdeck_macros::rules!("awkward.rules");
}

use awkward::{INTERFACE, RULES, SOURCES, Settings, Target, enums, input, space};

fn assert_answers(rules: &Rules) {
    let question = input::Struct { ref_: 24, fn_: 4, home: space::SHARED, mut_: b"x" };
    let target = Target { rules, settings: Settings::default() };
    let answer = target.struct_(question);
    assert_eq!((answer.row_2, answer.way, answer.to), (20, enums::Option::Some, space::GENERIC));
    assert_eq!((&*answer.name, answer.held, answer.row.label), (&b"x.shared"[..], Ty::int(24), "shared"));

    let question = input::Struct { home: space::GENERIC, ..question };
    let answer = target.struct_(question);
    assert_eq!((answer.row_2, answer.way, answer.to), (2, enums::Option::None, space::GENERIC));
    let settings = Settings { mode: enums::Target::Far, static_: true, level: 5 };
    let answer = Target { rules, settings }.struct_(question);
    assert_eq!((answer.row_2, answer.way, answer.to), (5, enums::Option::Some, space::SHARED));

    assert_eq!(target.values(), i64::MIN);
}

#[test]
fn generated_tables_answer() {
    assert_answers(&RULES);
}

#[test]
fn loaded_tables_answer_alike_in_any_order() {
    let mut text = SOURCES[0].1.to_owned();
    for (old, new) in [
        ("ref: int, fn: int, home: Space, mut: text", "mut: text, fn: int, home: Space, ref: int"),
        ("some | none", "none | some"),
        ("near | far", "far | near"),
        ("setting mode", "setting first: bool\nsetting mode"),
        ("space shared", "space local = 5\nspace shared"),
    ] {
        assert!(text.contains(old));
        text = text.replace(old, new);
    }
    let set = compile(SOURCES[0].0.as_ref(), &mut Sources::embedded(&[(SOURCES[0].0, &text), SOURCES[1]])).unwrap();
    assert_answers(&LoadedRules::bind(set, &INTERFACE).unwrap().rules());
}
