//! Several inputs as one module.

use lowerdeck_ir::{Definition, Linkage};
use lowerdeck_read::Input;

use crate::{input, list, module};

fn library(text: &str) -> Input<'_> {
    Input { name: "library", is_library: true, ..input(text) }
}

#[test]
fn the_strongest_definition_wins() {
    let define = |linkage: &str, n| format!("define {linkage} i8 @f() {{ ret i8 {n} }}");
    let (copy, weak, strong) = (define("available_externally", 1), define("weak", 2), define("", 3));
    let winner = |inputs: &[Input]| list(inputs).unwrap().split("return i8 ").nth(1).unwrap()[..1].to_owned();
    assert_eq!(winner(&[input("declare i8 @f()"), input(&copy)]), "1");
    assert_eq!(winner(&[input(&copy), input(&weak), input(&define("weak_odr", 4))]), "2");
    assert_eq!(winner(&[input(&weak), input(&strong), input(&weak)]), "3");
    assert_eq!(winner(&[library(&strong), input(&weak)]), "2");
    assert_eq!(winner(&[input(&copy), library(&strong), library(&define("", 4))]), "3");
}

#[test]
fn clashes_point_at_the_later_input() {
    let cases = [
        ("@x = global i8 1", "defined in an earlier input"),
        ("@x = external addrspace(1) global i8", "address space"),
        ("@x = appending global [0 x i8] undef", "`appending` array"),
    ];
    for (text, cause) in cases {
        let error = list(&[input("@x = global i8 0"), Input { name: "later", ..input(text) }]).unwrap_err();
        assert!(error.starts_with("later:1:1: ") && error.contains(cause), "{error}");
    }
}

#[test]
fn internal_names_stay_apart() {
    let first = "@x = internal global i8 1\n@x.1 = global i8 2\ndefine ptr @f() { ret ptr @x }";
    let second = "@x = global i8 3\ndefine ptr @g() { ret ptr @x }";
    let listing = list(&[input(first), input(second)]).unwrap();
    let returned = Vec::from_iter(listing.lines().filter_map(|line| line.strip_prefix("  return ")));
    assert_eq!(returned, ["@x.2", "@x"]);
}

#[test]
fn appending_arrays_are_joined() {
    let part = |name| {
        format!("@{name} = global i8 0\n@all = appending global [1 x {{i8, ptr}}] [{{i8, ptr}} {{i8 7, ptr @{name}}}]")
    };
    let (first, second) = (part("a"), part("b"));
    let module = module(&[input(&first), input(&second)]);
    let Definition::Variable(all) = &module.globals[1].definition else { panic!("no variable") };
    let contents = all.initializer.as_ref().unwrap();
    assert_eq!((module.types.size(all.ty), contents.bytes[0], contents.bytes[16]), (32, 7, 7));
    assert_eq!(Vec::from_iter(contents.relocations.iter().map(|it| (it.offset, it.address.global))), [(8, 0), (24, 2)]);
}

#[test]
fn what_a_library_defines_is_internal_and_read_on_demand() {
    let module = module(&[input("declare void @f()"), library("declare void @g()\ndefine void @f() { not even IR }")]);
    let found = Vec::from_iter(module.globals.iter().map(|global| (global.from_library, global.linkage)));
    assert_eq!(found, [(true, Linkage::Internal), (false, Linkage::External)]);
}

#[test]
fn a_last_library_of_bitcode_is_read_only_if_something_is_undefined() {
    let library = Input { is_library: true, ..input(include_bytes!("fixtures/typed.bc")) };
    let has_walk = |text: &str| {
        let module = module(&[input(text), library]);
        assert_eq!(module.triples.len(), 1);
        module.globals.iter().any(|global| global.from_library && *global.name == *b"walk")
    };
    assert!(!has_walk("declare void @llvm.trap()\ndefine void @f() { ret void }"));
    assert!(has_walk("declare void @walk(ptr, ptr addrspace(3))"));
    assert!(has_walk("declare i32 @llvm.asks()"));
    assert!(has_walk("@root = external addrspace(1) global i32"));
    assert!(has_walk("define available_externally void @walk(ptr %a, ptr addrspace(3) %b) { ret void }"));
}

#[test]
fn inputs_may_declare_an_intrinsic_differently() {
    let new = "declare void @llvm.lifetime.end.p0(ptr)";
    let old = "declare void @llvm.lifetime.end.p0(i64, ptr)
        define void @f(ptr %p) { call void @llvm.lifetime.end.p0(i64 4, ptr %p) ret void }";
    assert!(list(&[input(new), library(old)]).unwrap().contains("call @llvm.lifetime.end.p0, i64 4, %0"));
}

#[test]
fn a_fault_at_the_very_end_of_an_input_is_that_inputs() {
    for cut_short in ["@x = global { i8 }", "define void @f()", "@x = global"] {
        let error = list(&[input(cut_short), library("@y = global i8 0")]).unwrap_err();
        assert!(error.starts_with("in:1:"), "{error}");
    }
}
