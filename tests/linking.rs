//! Several inputs, bitcode among them, as one module.

mod common;

use std::path::PathBuf;

use common::{assemble, options};
use lowerdeck::{Input, Options, compile_inputs};
use lowerdeck_simulator::{Device, Grid};

fn link(module: &str, library: &[u8], options: &Options) -> String {
    let inputs = [Input::module("test.ll", module.as_bytes()), Input::library("library", library)];
    let compilation = compile_inputs(&inputs, options).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(compilation.undefined_functions, [""; 0]);
    assemble(&compilation.ptx);
    compilation.ptx
}

/// Runs the kernel `k` on a buffer of words.
fn run(ptx: &str, threads: usize, words: &[u64]) -> Vec<u64> {
    let mut device = Device::load(ptx).unwrap();
    let buffer = device.allocate(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
    device.launch("k", Grid::linear(1, threads as u32), &[&buffer.to_le_bytes()]).unwrap();
    device.read(buffer, 8 * words.len()).unwrap().as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect()
}

#[test]
fn an_inlined_function_changes_only_its_own_copy_of_a_byval() {
    let library = "define i64 @bump({i32, i64} %step, ptr byval([2 x i64]) align 8 %pair) alwaysinline {
          %n = extractvalue {i32, i64} %step, 1
          %second = getelementptr i64, ptr %pair, i64 1
          %old = load i64, ptr %second
          %new = add i64 %old, %n
          store volatile i64 %new, ptr %second
          ret i64 %new
        }";
    let kernel = "declare i64 @bump({i32, i64}, ptr byval([2 x i64]))
        define ptx_kernel void @k(ptr %p) {
        entry: br label %again
        again: %sum = phi i64 [0, %entry], [%next, %again]
          %got = call i64 @bump({i32, i64} {i32 0, i64 5}, ptr byval([2 x i64]) align 8 %p)
          %next = add i64 %sum, %got
          %more = icmp ult i64 %next, 30
          br i1 %more, label %again, label %done
        done: store i64 %next, ptr %p
          ret void
        }";
    for level in [0, 2] {
        let ptx = link(kernel, library.as_bytes(), &options("sm_80", level));
        assert!(!ptx.contains("bump"), "{ptx}");
        assert_eq!(run(&ptx, 1, &[0, 7]), [36, 7]);
    }
}

/// Bitcode spells an instruction's location out, but names the node of the call that it was inlined at.
#[test]
fn a_location_with_two_nodes_has_the_lines_of_one() {
    let ir = |call: &str| {
        format!(
            r#"define void @f(ptr %p) !dbg !2 {{
              store volatile i32 1, ptr %p, !dbg !4
              store volatile i32 2, ptr %p, !dbg {call}
              store volatile i32 3, ptr %p, !dbg !6
              ret void
            }}
            !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
            !1 = !DIFile(filename: "k.cu", directory: "/src")
            !2 = distinct !DISubprogram(name: "f", file: !1, line: 1, unit: !0)
            !3 = distinct !DISubprogram(name: "g", file: !1, line: 19, unit: !0)
            !4 = !DILocation(line: 10, column: 3, scope: !2)
            !5 = distinct !DILocation(line: 10, column: 3, scope: !2)
            !6 = !DILocation(line: 20, column: 5, scope: !3, inlinedAt: {call})"#
        )
    };
    let [one, two] = ["!4", "!5"].map(|call| common::ptx_with(&ir(call), &options("sm_90", 2)));
    assert_eq!(one, two);
    assert_eq!(one.matches(".loc 1 10 3\n").count(), 1, "{one}");
}

/// From the CUDA whose `ptxas` is on `PATH`.
fn libdevice() -> Option<Vec<u8>> {
    let beside = |folder: PathBuf| {
        let ptxas = folder.join("ptxas").canonicalize().ok()?;
        std::fs::read(ptxas.parent()?.join("../nvvm/libdevice/libdevice.10.bc")).ok()
    };
    let found = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).find_map(beside);
    assert!(found.is_some() || std::env::var_os("CI").is_none(), "CI must have libdevice");
    if found.is_none() {
        eprintln!("skipped: no ptxas on PATH has nvvm/libdevice/libdevice.10.bc beside its folder");
    }
    found
}

/// Calls a function of libdevice on each pair, at both levels, and compares results as integers. So `ulps` is the
/// distance allowed from `expected`, and zeros must have the right sign.
fn check(name: &str, ty: &str, pairs: &[(f64, f64)], ulps: u64, expected: fn(f64, f64) -> f64) {
    let Some(libdevice) = libdevice() else { return };
    let arguments = if name == "pow" { format!("{ty} %x, {ty} %y") } else { format!("{ty} %x") };
    let kernel = format!(
        "declare {ty} @__nv_{name}({arguments})
        define ptx_kernel void @k(ptr %pairs) {{
          %n = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
          %first = getelementptr [2 x i64], ptr %pairs, i32 %n
          %second = getelementptr i64, ptr %first, i32 1
          %x = load {ty}, ptr %first
          %y = load {ty}, ptr %second
          %result = call {ty} @__nv_{name}({arguments})
          store {ty} %result, ptr %first
          ret void
        }}"
    );
    let encode = |x: f64| if ty == "float" { (x as f32).to_bits().into() } else { x.to_bits() };
    let decode = |bits: u64| if ty == "float" { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
    let words: Vec<u64> = pairs.iter().flat_map(|&(x, y)| [encode(x), encode(y)]).collect();
    for level in [0, 2] {
        let results = run(&link(&kernel, &libdevice, &options("sm_80", level)), pairs.len(), &words);
        for (given, result) in words.chunks(2).zip(results.chunks(2)) {
            let (x, y, got) = (decode(given[0]), decode(given[1]), decode(result[0]));
            let want = expected(x, y);
            let is_right = if want.is_nan() { got.is_nan() } else { encode(got).abs_diff(encode(want)) <= ulps };
            assert!(is_right, "at -O{level}, {name}({x:e}, {y:e}) gives {got:e}, not {want:e}");
        }
    }
}

/// Both signs, from tiny to `largest`, and the special values.
fn samples(largest: f64) -> Vec<f64> {
    let sizes = (0..60).map(|n| largest * 0.618_f64.powf(f64::from(n * n) / 25.0));
    sizes.chain([0.0, 0.5, 1.0, 2.0, 3.0, f64::INFINITY, f64::NAN]).flat_map(|x| [x, -x]).collect()
}

// Each bound is CUDA's documented one, with 1 more for the reference's own rounding.

#[test]
fn libdevices_sinf_is_right() {
    // Arguments past 105,615 take the long reduction, with its table and its array on the stack.
    let pairs: Vec<_> = samples(1e30).into_iter().chain(samples(100.0)).map(|x| (x, 0.0)).collect();
    check("sinf", "float", &pairs, 3, |x, _| x.sin());
}

#[test]
fn libdevices_exp_is_right() {
    let pairs: Vec<_> = samples(760.0).into_iter().map(|x| (x, 0.0)).collect();
    check("exp", "double", &pairs, 2, |x, _| x.exp());
}

#[test]
fn libdevices_pow_is_right() {
    let exponents = [0.0, 1.0, -1.0, 0.5, 3.0, -7.25, f64::INFINITY];
    let pairs: Vec<_> = samples(1e20).into_iter().flat_map(|x| exponents.map(|y| (x, y))).collect();
    check("pow", "double", &pairs, 3, f64::powf);
}
