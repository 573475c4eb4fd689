//! Each kind of fault in the rules fails `cargo build`, with the message in the case's `.stderr` file.

#[test]
fn each_fault_fails_the_build_until_it_is_mended() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/build_errors/*.rs");
    cases.pass("tests/build_errors/mended/*.rs");
}
