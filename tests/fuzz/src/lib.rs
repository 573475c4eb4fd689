//! What the fuzz targets share.

mod words;

use std::num::NonZeroUsize;

use lowerdeck::{Options, Triple};

pub use words::mutate_words;

/// Compiles the input, with options that follow from `pick`, and checks what holds of any outcome.
pub fn compile(input: &[u8], pick: usize) {
    const GPUS: [&str; 5] = ["sm_35", "sm_61", "sm_80", "sm_90a", "sm_100a"];
    let mut options = Options::new(GPUS[pick % GPUS.len()]).unwrap();
    options.opt_level = [0, 1, 3][pick % 3];
    options.short_pointers = pick.is_multiple_of(7);
    options.triple = Triple::Ignored;
    options.threads = NonZeroUsize::new(1);
    // With a library, even an empty one, the linker runs.
    let inputs = [lowerdeck::Input::module("input", input), lowerdeck::Input::library("empty", b"")];
    match lowerdeck::compile_inputs(&inputs[..1 + pick % 2], &options) {
        Ok(compilation) => assert!(compilation.ptx.is_ascii()),
        Err(diagnostic) => assert!(diagnostic.to_string().starts_with("input:"), "{diagnostic}"),
    }
}
