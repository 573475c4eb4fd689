//! What the fuzz targets share.

mod words;

use std::num::NonZeroUsize;

use lowerdeck::internal::{Inspection, compile_with_rules, rules_of};
use lowerdeck::{Input, Options, Triple};

pub use words::mutate_words;

/// Compiles the input, with options that follow from `pick`, and checks what holds of any outcome.
///
/// The divisors of `pick` share no factor, so that the options come in every combination.
pub fn compile(input: &[u8], pick: usize) {
    const GPUS: [&str; 5] = ["sm_35", "sm_61", "sm_80", "sm_90a", "sm_100a"];
    let mut options = Options::new(GPUS[pick % GPUS.len()]).unwrap();
    options.opt_level = [0, 1, 2, 3][pick % 4];
    options.short_pointers = pick.is_multiple_of(7);
    options.triple = Triple::Ignored;
    options.threads = NonZeroUsize::new(1);
    // With a library, even an empty one, the linker runs.
    let both = [Input::module("input", input), Input::library("empty", b"")];
    let inputs = if pick.is_multiple_of(3) { &both } else { &both[..1] };
    let mut inspection = Inspection { verifies: true, ..Inspection::default() };
    match compile_with_rules(&rules_of(&options), inputs, &options, &mut inspection) {
        Ok(compilation) => assert!(compilation.ptx.is_ascii()),
        Err(diagnostic) => {
            assert!(diagnostic.to_string().starts_with("input:"), "{diagnostic}");
            // The verifier's finds are errors with a place, like any other.
            assert!(!diagnostic.message.contains("through a fault of its own"), "{diagnostic}");
        }
    }
}
