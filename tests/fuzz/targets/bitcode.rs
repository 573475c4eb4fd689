#![no_main]

// Few changes to bitcode leave it valid if they alter its length, so its bytes pick the options.
libfuzzer_sys::fuzz_target!(|input: &[u8]| if input.starts_with(b"BC") || input.starts_with(b"\xde\xc0") {
    lowerdeck_fuzz::compile(input, input.iter().map(|&byte| usize::from(byte)).sum());
});
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    match rng.choice(0..size).filter(|_| rng.u8(..4) != 0) {
        Some(place) => data[place] ^= rng.u8(1..8) << rng.u8(..6),
        None => return libfuzzer_sys::fuzzer_mutate(data, size, most),
    }
    size
});
