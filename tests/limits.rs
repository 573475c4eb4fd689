//! Input past a stated limit is refused, with its place.

mod common;

use common::{error, options, try_compile};
use lowerdeck::{Input, compile_inputs};

#[test]
fn each_refusal_names_its_limit() {
    let function = |body: &str| format!("define void @f(ptr %p) {{ {body} ret void }}");
    let assembly = format!(r#"call void asm "", "{}"({})"#, ["l"; 8193].join(","), ["ptr %p"; 8193].join(","));
    for (ir, limit) in [
        (function("load [131073 x i8], ptr %p"), "131072"),
        (function(&"load [131072 x i8], ptr %p ".repeat(129)), "16777216 parts"),
        (function("call void %p(ptr byval([1048577 x i8]) %p)"), "1048576 bytes"),
        (function(&assembly), "8192 operands"),
        ("@g = global {[268435456 x i8], i8} {[268435456 x i8] zeroinitializer, i8 1}".into(), "268435456 bytes"),
        ("@g = global [4611686018427387904 x i8] zeroinitializer".into(), "2305843009213693952 bytes"),
        ("@g = global i8 0, align 8589934592".into(), "4294967296"),
    ] {
        let message = error(&ir);
        assert!(message.starts_with("test.ll:1:") && message.contains(limit), "{message}");
    }
}

#[test]
fn a_function_may_not_grow_without_bound() {
    let step = |n: usize| format!("%v{} = insertelement <8192 x i1> %v{n}, i1 %x, i32 {}\n", n + 1, n % 8192);
    let steps: String = (0..20_000).map(step).collect();
    let ir = format!("define void @f(ptr %p, i1 %x) {{\n%v0 = load <8192 x i1>, ptr %p\n{steps}ret void\n}}");
    let message = try_compile(&ir, &options("sm_80", 0)).unwrap_err();
    assert!(message.contains("grows past 16777216 machine instructions") && message.contains("insertelement"));
}

#[test]
fn forced_inlining_stops_at_a_budget() {
    let link = |n: usize| {
        let call = format!("call void @f{}()\n", n + 1);
        format!("define internal void @f{n}() alwaysinline {{\n{call}{call}ret void\n}}\n")
    };
    let chain: String = (0..19).map(link).collect();
    let ir = format!("{chain}declare void @f19()\ndefine ptx_kernel void @k() {{\ncall void @f0()\nret void\n}}");
    let ptx = compile_inputs(&[Input::module("test.ll", ir.as_bytes())], &options("sm_80", 0)).unwrap().ptx;
    assert!(ptx.contains("// @f1\n") && !ptx.contains("// @f18\n"));
}
