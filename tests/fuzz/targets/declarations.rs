#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use lowerdeck::abi::{Language, ParseOptions, Target, parse};

const VOCABULARY: &str = "\
char|short|int|long|float|double|half|_Bool|void|__int128|_Float16|_Complex float|_BitInt(65)|float3|uchar16|size_t
struct|union|enum
0|1|2|3|8|31|32|64|65|-1|4096|0x7fffffffffffffff|1u << 31|sizeof(long)
const|volatile|restrict|signed|unsigned|static|extern|typedef|_Atomic
global|local|constant|private|kernel
packed|aligned|vector_size|ext_vector_type|transparent_union|address_space|mode";

fuzz_target!(|source: &str| {
    let target = if source.len() & 1 == 0 { Target::Amdgpu } else { Target::Nvptx };
    let language = if source.len() & 2 == 0 { Language::C } else { Language::OpenCl };
    match parse(source, ParseOptions::new(target, language)) {
        Ok(unit) => {
            let classified = unit.signatures.iter().map(|signature| unit.types.classify(signature).unwrap());
            let functions: Vec<_> = classified.collect();
            unit.types.module(&functions).unwrap();
            unit.types.records_passed_by(&functions).unwrap();
        }
        Err(error) => assert!(error.position.is_some(), "{error}"),
    }
});
fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    lowerdeck_fuzz::mutate_words(data, size, most, seed, VOCABULARY)
});
