#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use lowerdeck_rule_compiler::{Sources, compile_with_meanings, generate};

const VOCABULARY: &str = "\
i1|i2|i8|i24|i32|i64|i128|i{N}|f16|f32|<2 x i32>|<L x E>|<_ x i8>|int|float|any|legal|promoted|vector|scalar|void|T|U
0|1|2|3|31|32|64|65|255|-1|65536|0x7fff_ffff_ffff_ffff
select|expand|fold|recipe|reject|routine
Legal|Expand|Split|Promote i32|Promote i64
promote|split|halve|in
where|when
bits|bytes|lanes|element|holder|lo|hi|type|zeros|value|unsigned
total|lanewise|commutative|any_space|always_folds|llvm|pure|reads|writes";

fuzz_target!(|text: &str| {
    // The library takes too long to check at each run, and other files are not the fuzzer's to read.
    if text.contains("include") {
        return;
    }
    let mut sources = Sources::embedded(&[("main.rules", text)]);
    match compile_with_meanings("main.rules".as_ref(), &mut sources) {
        Ok(set) => drop(generate(&set, &sources)),
        Err(problems) => problems.iter().for_each(|problem| assert!(problem.render(&sources).contains("main.rules:"))),
    }
});
fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    lowerdeck_fuzz::mutate_words(data, size, most, seed, VOCABULARY)
});
