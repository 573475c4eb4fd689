//! The budget and the thresholds are each one line of the rules.

use lowerdeck_abi::{Field, Record, Signature, Target, Types};
use lowerdeck_rule_compiler::{LoadedRules, Sources, compile};

/// `void f(struct { int a, b; }, struct { int a, b, c; }, short)`, by the AMDGPU rules with one line replaced.
fn declaration_with(line: &str, replacement: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let shipped = include_str!("../../../../rules/abi/amdgpu.rules");
    assert_eq!(shipped.matches(line).count(), 1);
    std::fs::write(folder.path().join("amdgpu.rules"), shipped.replace(line, replacement)).unwrap();
    std::fs::write(folder.path().join("common.rules"), include_str!("../../../../rules/abi/common.rules")).unwrap();
    let rules = compile(&folder.path().join("amdgpu.rules"), &mut Sources::on_disk())
        .and_then(|set| LoadedRules::bind(set, &lowerdeck_abi_rules::amdgpu::INTERFACE))
        .map_err(|problems| problems[0].message.clone());
    let rules = Box::leak(Box::new(Box::leak(Box::new(rules.unwrap())).rules()));

    let mut types = Types::with_rules(Target::Amdgpu, rules);
    let (int, short) = (types.integer(32, true).unwrap(), types.integer(16, true).unwrap());
    let pair = types.record(Record::structure("pair", ["a", "b"].map(|name| Field::new(name, int)))).unwrap();
    let triple = types.record(Record::structure("triple", ["a", "b", "c"].map(|name| Field::new(name, int)))).unwrap();
    types.classify(&Signature::new("f", None, [pair, triple, short])).unwrap().declaration()
}

#[test]
fn one_line_changes_the_budget_or_a_threshold() {
    assert_eq!(
        declaration_with("budget = 16", "budget = 16"),
        "declare void @f([2 x i32], i32, i32, i32, i16 signext)"
    );
    assert!(
        declaration_with("budget = 16", "budget = 4").contains("([2 x i32], ptr addrspace(5) byref(%struct.triple)")
    );
    assert_eq!(
        declaration_with("largest_packed = 64", "largest_packed = 96"),
        "declare void @f([2 x i32], [3 x i32], i16 signext)"
    );
    assert!(declaration_with("extend_below = 32", "extend_below = 16").ends_with("i32, i16)"));
}
