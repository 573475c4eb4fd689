//! The front end, through its public interface.

mod bitcode;
mod bodies;
mod data;
mod facts;
mod linking;
mod listing;
mod mistakes;
mod spellings;

use lowerdeck_ir::Error;
use lowerdeck_read::{Input, Place, Program, ReadOptions, Wanted};

const OPTIONS: ReadOptions = ReadOptions {
    data_layout: "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64",
    narrowable: &[3, 4, 5],
    wanted: Wanted { facts: true, debug_values: true },
    flag_readers: &["llvm.asks"],
};

const FACTS_TEXT: &str = include_str!("fixtures/facts.ll");
const OPAQUE_TEXT: &str = include_str!("fixtures/opaque.ll");
const TYPED_TEXT: &str = include_str!("fixtures/typed.ll");

fn input(bytes: &(impl AsRef<[u8]> + ?Sized)) -> Input<'_> {
    Input { name: "in", bytes: bytes.as_ref(), is_library: false }
}

fn locate(inputs: &[Input], error: &Error) -> String {
    let Place { file, line, column, .. } = Place::find(inputs, error.source);
    format!("{file}:{line}:{column}: {}", error.message)
}

#[track_caller]
fn module<'s>(inputs: &[Input<'s>]) -> Program<'s> {
    Program::read(inputs, &OPTIONS).unwrap_or_else(|error| panic!("{}", locate(inputs, &error)))
}

/// All that the inputs say, or the first error with its place.
fn list(inputs: &[Input]) -> Result<String, String> {
    Program::read(inputs, &OPTIONS).and_then(|module| listing::module(&module)).map_err(|error| locate(inputs, &error))
}

/// The instructions of the module's functions, a line each.
#[track_caller]
fn code(text: &str) -> Vec<String> {
    list(&[input(text)]).unwrap().lines().filter_map(|line| line.strip_prefix("  ")).map(String::from).collect()
}

/// A seeded source of numbers below a bound.
fn chance(mut state: u64) -> impl FnMut(usize) -> usize {
    move |bound| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    }
}
