use lowerdeck_target::Options;
use tiny::Tiny;
use tiny::machine::Machine;

fn compile(ir: &str, opt_level: u8) -> Result<String, String> {
    let mut options = Options::default();
    options.opt_level = opt_level;
    let compilation = lowerdeck_target::compile(&Tiny, "test.ll", ir.as_bytes(), &options);
    compilation.map(|compilation| compilation.assembly).map_err(|error| error.to_string())
}

#[test]
fn narrow_lanes_are_legal() {
    let ir = "define <16 x i2> @f(<16 x i2> %a, <16 x i2> %b) {\n%r = add <16 x i2> %a, %b\nret <16 x i2> %r\n}";
    let assembly = compile(ir, 2).unwrap();
    assert_eq!(assembly, "@f:\n\tenter 0 1\n\tin r1, r2\n\tadd2 r3 r1 r2\n\tout r3\n\treturn;\n");
    assert_eq!(Machine::load(&assembly).call("f", &[0b11_10_01, 0b01_11_01]), [0b00_01_10]);
}

#[test]
fn a_loop_over_quantised_memory() {
    let memory: Vec<u8> = (0..24u32).map(|n| (n * 89 + 7) as u8).collect();
    let lanes = |bytes: &[u8]| bytes.iter().flat_map(|byte| [byte & 15, byte >> 4]).collect::<Vec<_>>();
    let products =
        lanes(&memory[..12]).into_iter().zip(lanes(&memory[12..])).map(|(a, b)| i32::from(((a * b) << 4) as i8 >> 4));
    let expected = products.sum::<i32>() as u32;
    for level in 0..=3 {
        let assembly = compile(include_str!("../dot.ll"), level).unwrap();
        assert_eq!(assembly.matches("mul4").count(), 1);
        // With the fold, the comparison is left only in the branch.
        assert_eq!((assembly.contains(".ult "), assembly.contains("\tult32 ")), (level > 0, level == 0), "{assembly}");
        let mut machine = Machine::load(&assembly);
        machine.memory[..memory.len()].copy_from_slice(&memory);
        assert_eq!(machine.call("dot", &[0, 12, 3]), [expected]);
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
    for ((instruction, reference), level) in cases.into_iter().flat_map(|case| [(case, 0), (case, 2), (case, 3)]) {
        let ir = format!(
            "define i64 @f(i64 %a, i64 %b) {{\n%n = and i64 %b, 63\n%x = trunc i64 %a to i32\n%y = trunc i64 %b to i32
            %quotient = udiv i32 %x, %y\n%rest = urem i32 %x, %y\n%r = {instruction}\nret i64 %r\n}}"
        );
        let assembly = compile(&ir, level).unwrap();
        let mut machine = Machine::load(&assembly);
        for (a, b) in samples.into_iter().flat_map(|a| samples.map(|b| (a, b))) {
            let words = machine.call("f", &[a as u32, (a >> 32) as u32, b as u32, (b >> 32) as u32]);
            assert_eq!(
                u64::from(words[1]) << 32 | u64::from(words[0]),
                reference(a, b),
                "{instruction} of {a:#x}, {b:#x}"
            );
        }
    }
}

#[test]
fn calls_frames_and_variables() {
    for level in 0..=3 {
        let assembly = compile(include_str!("../calls.ll"), level).unwrap();
        let mut machine = Machine::load(&assembly);
        assert_eq!(machine.call("apply", &[0, 10]), [55, 0], "{assembly}");
        assert_eq!(machine.call("apply", &[1, 1 << 30]), [1 << 30, 1]);
        assert_eq!(machine.call("count", &[]), [2]);
    }
}

/// Both senses of each branch, with operands that the edges' copies must not overwrite.
#[test]
fn folded_branches_go_the_right_way() {
    type Test = fn(u32, u32) -> bool;
    let tests: [(&str, Test); 5] = [
        ("eq", |a, b| a == b),
        ("ne", |a, b| a != b),
        ("ult", |a, b| a < b),
        ("sgt", |a, b| a as i32 > b as i32),
        ("sle", |a, b| a as i32 <= b as i32),
    ];
    for ((predicate, holds), level) in tests.into_iter().flat_map(|test| [(test, 1), (test, 3)]) {
        let ir = format!(
            "define i32 @f(i32 %x, i32 %y) {{
            entry:
              br label %loop
            loop:
              %a = phi i32 [%x, %entry], [%b, %again]
              %b = phi i32 [%y, %entry], [%a, %again]
              %n = phi i32 [0, %entry], [%next, %again]
              %holds = icmp {predicate} i32 %a, %b
              br i1 %holds, label %done, label %again
            again:
              %next = add i32 %n, 1
              store volatile i32 %next, ptr inttoptr (i32 4 to ptr)
              %more = icmp slt i32 %n, 1
              br i1 %more, label %loop, label %done
            done:
              %trips = phi i32 [%n, %loop], [%next, %again]
              ret i32 %trips
            }}"
        );
        let assembly = compile(&ir, level).unwrap();
        for (a, b) in [(1, 2), (2, 1), (3, 3), (u32::MAX, 0), (0, u32::MAX)] {
            let trips = [holds(a, b), holds(b, a), true].iter().position(|&done| done).unwrap() as u32;
            assert_eq!(Machine::load(&assembly).call("f", &[a, b]), [trips], "{predicate} of {a}, {b}:\n{assembly}");
        }
    }
}

#[test]
fn any_number_of_threads_gives_the_same_text() {
    let function = |n| format!("define i64 @f{n}(i64 %a) {{\n%b = mul i64 %a, {n}\n; {:400}\nret i64 %b\n}}\n", "");
    let ir: String = (2..400).map(function).collect();
    let [one, four] = [1, 4].map(|threads| {
        let mut options = Options::default();
        options.threads = std::num::NonZeroUsize::new(threads);
        lowerdeck_target::compile(&Tiny, "test.ll", ir.as_bytes(), &options).unwrap().assembly
    });
    assert!(one == four);
    assert_eq!(Machine::load(&four).call("f399", &[2, 1]), [798, 399]);
}

#[test]
fn what_the_target_lacks_is_an_error_with_its_line() {
    for (instruction, message) in [
        ("%x = sitofp i32 %a to float\nstore float %x, ptr %p", "this machine has no floats"),
        ("%x = alloca i8, i32 %a\nstore ptr %x, ptr %p", "this machine's frames have a fixed size"),
        ("call void asm sideeffect \"nop\", \"\"()", "this target has no inline assembly"),
        ("call void (...) %p(i32 %a)", "no variadic calls"),
    ] {
        let error = compile(&format!("define void @f(i32 %a, ptr %p) {{\n{instruction}\nret void\n}}"), 2).unwrap_err();
        assert!(error.starts_with("test.ll:2:") && error.contains(message), "{error}");
    }
}

/// Each block of rules or of Rust on the page stands in the example as it is, and the assembly is what it makes.
#[test]
fn the_tutorial_shows_this_example() {
    let page = include_str!("../../../docs/new-target.md");
    let made = compile(include_str!("../dot.ll"), 3).unwrap();
    let sources = [include_str!("../tiny.rules"), include_str!("../src/lib.rs"), include_str!("../src/main.rs"), &made];
    let squeezed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let sources = sources.map(squeezed);
    for block in page.split("```").skip(1).step_by(2) {
        if let Some(("rules" | "rust" | "text", text)) = block.split_once('\n') {
            assert!(sources.iter().any(|source| source.contains(&squeezed(text))), "{text}\n{made}");
        }
    }
}
