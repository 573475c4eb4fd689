//! Signatures and layouts as clang 22 gives them, checked without clang.

mod amdgpu;
mod declarations;
mod edits;
mod layout;
mod library;
mod mistakes;
mod nvptx;

use lowerdeck_abi::{Function, Language, ParseOptions, Target, Types, parse};

const AMDGPU_C: (Target, Language) = (Target::Amdgpu, Language::C);
const AMDGPU_CL: (Target, Language) = (Target::Amdgpu, Language::OpenCl);
const NVPTX_C: (Target, Language) = (Target::Nvptx, Language::C);
const NVPTX_CL: (Target, Language) = (Target::Nvptx, Language::OpenCl);

#[track_caller]
fn classify((target, language): (Target, Language), source: &str) -> (Types, Vec<Function>) {
    let unit = parse(source, ParseOptions::new(target, language)).unwrap();
    let functions = unit.signatures.iter().map(|signature| unit.types.classify(signature).unwrap()).collect();
    (unit.types, functions)
}

/// The last function of `source`.
#[track_caller]
fn function(dialect: (Target, Language), source: &str) -> Function {
    classify(dialect, source).1.pop().unwrap()
}

/// Checks the declaration of the last function of each source.
#[track_caller]
fn assert_declares(dialect: (Target, Language), cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        assert_eq!(function(dialect, source).declaration(), format!("declare {expected}"), "{source}");
    }
}
