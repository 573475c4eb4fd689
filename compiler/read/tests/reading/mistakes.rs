//! Invalid input gets an error at the offending token.

use crate::{FACTS_TEXT, OPAQUE_TEXT, TYPED_TEXT, chance, input, list};

/// A `^` in the text marks where the error must point.
#[track_caller]
fn check(marked: &str, cause: &str) {
    let before = &marked[..marked.find('^').unwrap()];
    let (line, column) = (before.split('\n').count(), before.rsplit('\n').next().unwrap().chars().count() + 1);
    let error = list(&[input(&marked.replacen('^', "", 1))]).expect_err(marked);
    assert!(error.starts_with(&format!("in:{line}:{column}: ")) && error.contains(cause), "{marked}\ngave {error}");
}

#[test]
fn in_instructions() {
    let cases = [
        ("add i32 %i, ^%f", "`%f` has type `float`, but `i32` is expected"),
        ("add i32 %i, ^%\"né\"", "`%\"né\"` is not defined"),
        ("fadd i32 ^%i, 1", "expected a floating-point value"),
        ("fadd float %f, ^1", "a value of type `float`"),
        ("fadd float %f, ^0x3FB999999999999A", "a value of type `float`"),
        ("and ^nsw i32 %i, 1", "can't have the flag `nsw`"),
        ("^addd i32 %i, 1", "expected an instruction"),
        ("zext i32 ^%i to i8", "`zext` can't turn `i32` into `i8`"),
        // An `i64` would pass, since it is what the byte type `b64` is read as.
        ("bitcast ptr ^%p to i32", "`bitcast` can't"),
        ("select i32 ^%i, i8 1, i8 2", "expected type `i1`"),
        ("%x = add i32 ^%x, 1", "used before it is defined"),
        ("%x = add i32 %i, 1\n^%x = add i32 %i, 2", "defined twice"),
        ("%5 = add i32 %i, 1\n^%3 = add i32 %i, 2", "%6 or higher"),
        ("^%x = store i32 0, ptr %p", "no result"),
        ("load i32, ptr %p, align ^3", "power of two"),
        ("load i32, i32 ^%i", "expected a pointer"),
        ("^load atomic i24, ptr %p acquire, align 4", "can't be atomic"),
        ("^store atomic i32 0, ptr %p acquire, align 4", "ordering `acquire`"),
        ("atomicrmw add ptr %p, float ^%f monotonic", "expected an integer"),
        ("fence syncscope(^\"warp\") seq_cst", "unknown syncscope"),
        ("getelementptr {i8}, ptr %p, i32 0, i32 ^%i", "an `i32` constant below 1"),
        ("^extractvalue {i8} undef, 1", "no member number 1"),
        ("shufflevector <1 x i8> undef, <1 x i8> undef, <1 x i32> ^<i32 2>", "picks lane 2"),
        ("freeze <1 x i32> <i32 ^%i>", "a value of type `i32`"),
        ("call void (i8) @f(^i32 1)", "expected type `i8`"),
        ("call void ^@missing()", "`@missing` is not declared"),
        ("freeze ptr ^@llvm.trap", "has no address"),
        ("call i8 ^@llvm.trap()", "declared to return `void`"),
        ("call void @f() [ ^\"kcfi\"(i32 1) ]", "a calling sequence that PTX lacks"),
        ("freeze i8 0, !dbg ^!7", "`!7` is not defined"),
        ("ret i32 ^%i", "returns `void`, not `i32`"),
        ("br label ^%nowhere", "not defined"),
        ("^br label %0", "first block"),
        ("freeze i8 0\n^next:", "must end in"),
        ("switch i32 %i, label %a [ i32 1, label %a i32 ^1, label %a ]\na:", "already has a case"),
        ("br i1 true, label %a, label %b\na: %x = freeze i8 0 br label %b\nb: freeze i8 ^%x", "every path"),
        ("br i1 true, label %a, label %b\na: br label %b\nb: ^phi i8 [ 1, %a ]", "each of the 2 branches"),
        ("br i1 true, label %a, label %a\na: ^phi i8 [ 1, %0 ], [ 2, %0 ]", "two different values"),
        ("br label %a\na: ^phi i8 [ 1, %a ]", "`%a`, which doesn't branch"),
        ("br label %a\na: %x = phi i8 [ ^%x, %0 ]", "every path"),
        ("br label %a\na: freeze i8 0 ^phi i8 [ 1, %0 ]", "must come before"),
        ("invoke void @f() to label %a ^label %a\na:", "expected `unwind`"),
        ("^callbr void asm \"\", \"\"() to label %a []", "inline assembly that branches"),
        ("freeze ^<vscale x 1 x i8> undef", "scalable"),
        ("freeze ^i65537 0", "65536 bits"),
        ("freeze ^<2000000000 x i8> undef", "65536 lanes"),
        ("^load [4000000000 x i64], ptr %p", "the limit is"),
    ];
    for (body, cause) in cases {
        check(
            &format!("declare void @llvm.trap()\ndefine void @f(i32 %i, float %f, ptr %p) {{\n{body}\nret void\n}}"),
            cause,
        );
    }
}

#[test]
fn in_declarations() {
    let cases = [
        ("@a = global i8 0\n^@a = global i8 1", "declared twice"),
        ("@a = global [2 x i8] ^[i8 1]", "has 2 members"),
        ("@a = global {i8} {^i16 1}", "expected type `i8`"),
        ("@a = addrspace(1) global ptr ^@a", "has type `ptr addrspace(1)`"),
        ("@a = global i64 ^mul (i64 ptrtoint (ptr @a to i64), i64 2)", "an address plus a number"),
        (
            "@a = global i64 ^zext (i32 add (i32 1, i32 xor (i32 ptrtoint (ptr @a to i32), i32 1)) to i64)",
            "an address plus",
        ),
        ("@a = global {[9999999999 x i8], i8} {[9999999999 x i8] undef, i8 ^1}", "must be zero after"),
        ("%o = type opaque\n@a = global ^%o undef", "has no size"),
        ("%t = type {i8, ^%t}", "contains itself"),
        ("^@a = alias i8, ptr @a", "stands for itself"),
        ("@a = ^ifunc void (), ptr @a", "not supported"),
        ("declare internal void ^@f()", "linkage"),
        ("declare ^ptx_kernal void @f()", "did you mean `ptx_kernel`?"),
        ("declare void @f(i8 ^zeroxet)", "did you mean `zeroext`?"),
        ("declare ^signextt i8 @f()", "did you mean `signext`?"),
        ("declare void @f(ptr ^byal(i32))", "did you mean `byval`?"),
        ("declare void @f(^float signext)", "are for integers"),
        ("define void @f() ^{\nret void", "never closed"),
        ("!0 = !{}\n^!0 = !{}", "defined twice"),
        ("!nvvm.annotations = !{!0}\n!0 = !{ptr ^@gone}", "not declared"),
        ("^#include <stdio.h>", "expected a function"),
    ];
    cases.into_iter().for_each(|(text, cause)| check(text, cause));
}

#[test]
fn deep_nesting_is_refused() {
    let nest =
        |open: &str, inner: &str, close: &str| [open.repeat(50_000), inner.into(), close.repeat(50_000)].concat();
    let chain = |step: fn(u32) -> String| (0..5_000).map(step).collect::<String>();
    let texts = [
        format!("@g = global {} undef", nest("{", "i8", "}")),
        format!("@g = global {} null", nest("void (", "i8", ")*")),
        format!("@g = global ptr {}", nest("getelementptr (i8, ptr ", "@g", ", i8 1)")),
        chain(|n| format!("%{n} = type {{%{}}}\n", n + 1)),
        chain(|n| format!("%{} = type {{%{n}}}\n", n + 1)).replace("{%0}", "{}"),
    ];
    for text in texts {
        assert!(list(&[input(&text)]).unwrap_err().contains("nest more than 128 deep"), "{text:.60}");
    }
}

#[test]
fn damaged_text_is_read_or_refused_with_a_place() {
    let mut below = chance(2);
    for text in [FACTS_TEXT, OPAQUE_TEXT, TYPED_TEXT] {
        let words: Vec<_> = text.split_inclusive([' ', ',', '(', ')']).collect();
        for _ in 0..500 {
            let mut damaged = words.clone();
            damaged[below(words.len())] = words[below(words.len())];
            if let Err(error) = list(&[input(&damaged.concat())]) {
                assert!(error.starts_with("in:") && !error.starts_with("in:0:"), "{error}");
            }
        }
    }
}

#[test]
fn string_attributes_are_counted_over_all_of_a_functions_groups() {
    let strings = |count: usize| (0..count).map(|n| format!("\"{n}\" ")).collect::<String>();
    let module = |own: usize| format!("declare void @f() {} #0\nattributes #0 = {{ {} }}", strings(own), strings(1000));
    assert!(list(&[input(&module(24))]).is_ok());
    check(&module(25).replace("@f", "^@f"), "may have 1024 string attributes");
}

#[test]
fn a_list_that_instructions_may_share_is_bounded() {
    let module = |hints: usize| {
        let list = vec!["!1"; hints].join(", ");
        format!("define void @f() {{\nbr label %a\na:\nbr label %a, !llvm.loop !0\n}}\n!0 = !{{{list}}}\n!1 = !{{}}")
    };
    assert!(list(&[input(&module(1024))]).is_ok());
    check(&module(1025).replace("!llvm.loop", "^!llvm.loop"), "may have 1024 entries");
}
