//! Types, scopes and variables, as a debugger finds them.

#[path = "../common/mod.rs"]
mod common;
mod debugger;

use debugger::Debugger;
use lowerdeck::{Input, Options, compile_inputs};
use lowerdeck_simulator::{Device, Grid};

const KERNEL: &str = include_str!("kernel.ll");
const OTHER: &str = include_str!("other.ll");

fn compile(kernel: &[u8], options: &Options) -> String {
    let inputs = [Input::module("kernel", kernel), Input::module("other", OTHER.as_bytes())];
    compile_inputs(&inputs, options).unwrap().ptx
}

fn unoptimised() -> String {
    compile(KERNEL.as_bytes(), &common::options("sm_80", 0))
}

fn pair(count: i32, weight: f32) -> Vec<u8> {
    [count.to_le_bytes(), weight.to_le_bytes()].concat()
}

fn launch(device: &mut Device) {
    let out = device.allocate(&[0; 8]);
    device.launch("k", Grid::linear(1, 1), &[&out.to_le_bytes(), &5_i32.to_le_bytes(), &pair(-7, 0.5)]).unwrap();
    assert_eq!(device.read(out, 4).unwrap(), 23_i32.to_le_bytes());
}

#[test]
fn each_variable_has_its_value_at_its_stated_location() {
    let ptx = unoptimised();
    common::assemble(&ptx);
    let debugger = Debugger::new(&ptx);
    let int = |value: i32| value.to_le_bytes().to_vec();
    for (stop, variable, expected) in [
        ("start", "n", int(5)),
        ("start", "given", pair(-7, 0.5)),
        ("start", "pair", pair(3, 2.0)),
        ("start", "indirect", 2.0_f32.to_le_bytes().into()),
        ("start", "größe", int(41)),
        ("start", "tile", [int(8), int(9)].concat()),
        ("start", "scale", 1.5_f32.to_le_bytes().into()),
        ("head", "合計", int(6)),
        ("loop", "合計", int(10)),
        ("loop", "i", int(4)),
        ("after", "copy", pair(3, 2.0)),
        ("after", "computed", int(51)),
        ("after", "again", vec![0]),
        ("after", "wide", (10_u128 << 100).to_le_bytes().into()),
        ("after", "field", int(77)),
        ("inlined", "n", int(10)),
        ("other", "count", int(3)),
        ("other", "chosen", int(100)),
    ] {
        let expected = Some(expected.into_iter().map(Some).collect());
        assert_eq!(debugger.print(stop, variable, launch), expected, "`{variable}` at `{stop}`");
    }
}

#[test]
fn what_is_not_known_is_not_shown() {
    let debugger = Debugger::new(&unoptimised());
    for (stop, variable) in [("start", "合計"), ("start", "unused"), ("loop", "computed"), ("after", "n")] {
        assert_eq!(debugger.print(stop, variable, launch), Some(vec![None; 4]), "`{variable}` at `{stop}`");
    }
    let half = [[None; 4], 4.0_f32.to_le_bytes().map(Some)].concat();
    assert_eq!(debugger.print("after", "half", launch), Some(half));
    assert_eq!(debugger.print("after", "i", launch), None);
    assert_eq!(debugger.print("other", "pair", launch), None);
}

#[test]
fn the_entries_are_those_of_both_units() {
    expect_test::expect_file!["entries.txt"].assert_eq(&Debugger::new(&unoptimised()).outline());
}

#[test]
fn bitcode_gives_the_same_text() {
    assert_eq!(compile(include_bytes!("kernel.bc"), &common::options("sm_80", 0)), unoptimised());
}

#[test]
fn only_level_0_and_the_debug_option_describe_variables() {
    let mut options = common::options("sm_80", 2);
    let optimised = compile(KERNEL.as_bytes(), &options);
    assert!(optimised.contains(".loc") && !optimised.contains(", debug") && !optimised.contains(".debug_info"));
    options.debug = true;
    assert_eq!(compile(KERNEL.as_bytes(), &options), unoptimised());
    options.line_info = false;
    assert!(!compile(KERNEL.as_bytes(), &options).contains("debug"));

    let lines_only = OTHER.replace("FullDebug", "LineTablesOnly");
    assert!(!common::ptx_with(&lines_only, &common::options("sm_80", 0)).contains(", debug"));
}

#[test]
fn no_reference_in_the_metadata_can_cause_a_panic_or_an_endless_walk() {
    let metadata = KERNEL.find("!llvm.dbg.cu").unwrap();
    let references = regex_lite::Regex::new(r"[ {](!\d+)").unwrap();
    let mut changed = 0;
    for reference in references.captures_iter(&KERNEL[metadata..]).map(|found| found.get(1).unwrap()) {
        for other in ["!0", "!7", "!10", "!13", "!20", "!30", "!41", "!60"] {
            let mut text = KERNEL.to_owned();
            text.replace_range(metadata + reference.start()..metadata + reference.end(), other);
            changed += usize::from(lowerdeck::compile(text, &common::options("sm_80", 0)).is_ok());
        }
    }
    assert!(changed > 500, "{changed}");
}
