use tiny::machine::run;

fn compile(ir: &str, function: &str, folds: bool) -> String {
    tiny::compile(ir, function, folds, &mut Default::default()).unwrap()
}

#[test]
fn narrow_lanes_are_legal() {
    let assembly = compile(
        "define <16 x i2> @f(<16 x i2> %a, <16 x i2> %b) {\n%r = add <16 x i2> %a, %b\nret <16 x i2> %r\n}",
        "f",
        true,
    );
    assert_eq!(assembly, "\tin r1\n\tin r2\n\tadd2 r3 r1 r2\n\tout r3\n\treturn;\n");
    assert_eq!(run(&assembly, &[0b11_10_01, 0b01_11_01], &mut []), [0b00_01_10]);
}

#[test]
fn a_loop_over_quantised_memory() {
    let mut memory: Vec<u8> = (0..24u32).map(|n| (n * 89 + 7) as u8).collect();
    let lanes = |bytes: &[u8]| bytes.iter().flat_map(|byte| [byte & 15, byte >> 4]).collect::<Vec<_>>();
    let products =
        lanes(&memory[..12]).into_iter().zip(lanes(&memory[12..])).map(|(a, b)| i32::from(((a * b) << 4) as i8 >> 4));
    let expected = products.sum::<i32>() as u32;
    for folds in [false, true] {
        let assembly = compile(include_str!("../dot.ll"), "dot", folds);
        assert_eq!(assembly.matches("mul4").count(), 1);
        assert_eq!(run(&assembly, &[0, 12, 3], &mut memory), [expected]);
    }
}

#[test]
fn the_library_supplies_what_the_machine_lacks() {
    type Reference = fn(u64, u64) -> u64;
    let cases: [(&str, Reference); 13] = [
        ("mul i64 %a, %b", u64::wrapping_mul),
        ("udiv i64 %a, %b", |a, b| a / b),
        ("srem i64 %a, %b", |a, b| (a as i64 % b as i64) as u64),
        ("ashr i64 %a, %n", |a, b| (a as i64 >> (b % 64)) as u64),
        ("call i64 @llvm.fshl.i64(i64 %a, i64 %a, i64 %b)", |a, b| a.rotate_left(b as u32)),
        ("call i64 @llvm.ctpop.i64(i64 %a)", |a, _| a.count_ones().into()),
        ("call i64 @llvm.ctlz.i64(i64 %a, i1 0)", |a, _| a.leading_zeros().into()),
        ("call i64 @llvm.cttz.i64(i64 %a, i1 0)", |a, _| a.trailing_zeros().into()),
        ("call i64 @llvm.bswap.i64(i64 %a)", |a, _| a.swap_bytes()),
        ("call i64 @llvm.bitreverse.i64(i64 %a)", |a, _| a.reverse_bits()),
        ("call i64 @llvm.sadd.sat.i64(i64 %a, i64 %b)", |a, b| (a as i64).saturating_add(b as i64) as u64),
        ("zext i32 %quotient to i64", |a, b| (a as u32 / b as u32).into()),
        ("zext i32 %rest to i64", |a, b| (a as u32 % b as u32).into()),
    ];
    let samples = [1, 37, 0x8000_0000, 0x7fff_ffff_ffff_fff0, 0xfedc_ba98_7654_3210, u64::MAX - 2];
    for ((instruction, reference), folds) in cases.into_iter().flat_map(|case| [(case, false), (case, true)]) {
        let ir = format!(
            "define i64 @f(i64 %a, i64 %b) {{\n%n = and i64 %b, 63\n%x = trunc i64 %a to i32\n%y = trunc i64 %b to i32
            %quotient = udiv i32 %x, %y\n%rest = urem i32 %x, %y\n%r = {instruction}\nret i64 %r\n}}"
        );
        let assembly = compile(&ir, "f", folds);
        for (a, b) in samples.into_iter().flat_map(|a| samples.map(|b| (a, b))) {
            let words = run(&assembly, &[a as u32, (a >> 32) as u32, b as u32, (b >> 32) as u32], &mut []);
            assert_eq!(
                u64::from(words[1]) << 32 | u64::from(words[0]),
                reference(a, b),
                "{instruction} of {a:#x}, {b:#x}"
            );
        }
    }
}

#[test]
fn what_the_rules_refuse_is_an_error_with_its_line() {
    let ir = "define i32 @f(i32 %a) {\n%x = sitofp i32 %a to float\n%y = fptosi float %x to i32\nret i32 %y\n}";
    assert_eq!(
        tiny::compile(ir, "f", true, &mut Default::default()).unwrap_err(),
        "line 2: this machine has no floats"
    );
}
