//! Whole modules that are generated or run. `files/modules` has the rest.

mod common;

use common::{assert_in_order, options, ptx, try_compile};
use lowerdeck_simulator::{Device, Grid};

#[test]
fn a_scope_has_the_nearest_file_around_it_and_a_circle_of_scopes_has_no_lines() {
    let store = |n: u32| format!("store volatile i32 {n}, ptr %p, !dbg !DILocation(line: {n}, scope: !{n})\n");
    let block = |n: u32| format!("!{n} = distinct !DILexicalBlock(scope: !{})\n", n - 1);
    let ir = format!(
        r#"define void @f(ptr %p) {{
          {}ret void
        }}
        !1 = distinct !DISubprogram(name: "f", file: !DIFile(filename: "outer.cu", directory: ""))
        !2 = distinct !DILexicalBlock(scope: !1)
        !3 = !DILexicalBlockFile(scope: !2, file: !DIFile(filename: "inner.h", directory: ""), discriminator: 0)
        !9000 = distinct !DILexicalBlock(scope: !9002)
        {}"#,
        [8000, 2, 9002, 4].map(store).concat(),
        (4..=8000).chain([9001, 9002]).map(block).collect::<String>()
    );
    let ptx = ptx(&ir);
    assert_in_order(
        &ptx,
        &[".loc 1 8000 0", ".loc 2 2 0", ".loc 1 4 0", ".file 1 \"inner.h\"", ".file 2 \"outer.cu\""],
    );
    assert_eq!(ptx.matches(".loc ").count(), 3);
}

#[test]
fn any_number_of_threads_gives_the_same_text_and_the_same_error() {
    let body: String = (0..200).map(|n| format!("%v{} = mul i64 %v{n}, %v0\n", n + 1)).collect();
    let function = |n: usize| {
        format!("define i64 @f{n}(i64 %v0) {{\n{body}%r = call i64 @f{}(i64 %v200)\nret i64 %r\n}}\n", n * 7 % 90)
    };
    let good: String = (0..90).map(function).collect();
    for ir in
        [good.clone(), good.replace("@f21(i64 %v200)", "@f21(i8 %v200)").replace("@f7(i64 %v200)", "@f7(i8 %v200)")]
    {
        let results = [1, 2, 5].map(|threads| {
            let mut options = options("sm_80", 2);
            options.threads = std::num::NonZeroUsize::new(threads);
            try_compile(&ir, &options)
        });
        assert_eq!(results[0].is_ok(), ir == good);
        assert!(results[0] == results[1] && results[0] == results[2]);
    }
}

/// Each kernel learns what it calls only by inlining, when another thread may still be at work on that function.
#[test]
fn a_call_that_becomes_direct_is_inlined_alike_on_any_number_of_threads() {
    let body: String = (0..300).map(|n| format!("%v{} = mul i64 %v{n}, %v0\n", n + 1)).collect();
    let part = |n: usize| {
        format!(
            "define i64 @power{n}(i64 %v0) {{\n{body}ret i64 %v300\n}}
            define ptx_kernel void @k{n}(ptr %p, i64 %x) {{
              %r = call i64 @apply(ptr @power{n}, i64 %x)
              store i64 %r, ptr %p
              ret void
            }}\n"
        )
    };
    let apply = "define internal i64 @apply(ptr %f, i64 %x) {\n%r = call i64 %f(i64 %x)\nret i64 %r\n}\n";
    let ir = apply.to_owned() + &(0..40).map(part).collect::<String>();
    let results = [1, 2, 3, 8].map(|threads| {
        let mut options = options("sm_80", 2);
        options.threads = std::num::NonZeroUsize::new(threads);
        try_compile(&ir, &options).unwrap()
    });
    assert!(!results[0].contains("call"));
    assert!(results.iter().all(|ptx| *ptx == results[0]));
}

#[test]
fn a_function_that_is_given_its_own_address_is_inlined_once() {
    let calls = "call void %again(ptr %again)\n".repeat(3);
    for attribute in ["", "alwaysinline"] {
        let text = ptx(&format!(
            "define internal void @f(ptr %again) {attribute} {{\n{calls}ret void\n}}
            define ptx_kernel void @k() {{\ncall void @f(ptr @f)\nret void\n}}"
        ));
        assert_eq!(text.matches("\tcall").count(), 6, "{text}");
    }
}

#[test]
fn a_function_with_an_indirect_call_is_inlined_again_where_that_is_no_recursion() {
    let text = ptx("define internal void @leaf() { ret void }
        define internal void @inner(ptr %f) { call void %f() ret void }
        define internal void @outer(ptr %f) { call void %f(ptr @leaf) ret void }
        define ptx_kernel void @k() { call void @inner(ptr @leaf) call void @outer(ptr @inner) ret void }");
    assert!(!text.contains("call"), "{text}");
}

/// A long body is kept with its dead values, and a short one without.
#[test]
fn a_global_whose_last_use_was_inlined_away_is_not_printed() {
    for length in [1, 1000] {
        let ir = format!(
            "@unwanted = thread_local global i32 1
            define internal void @ignore(ptr %x) alwaysinline {{ ret void }}
            define ptx_kernel void @k(ptr %p) {{\ncall void @ignore(ptr @unwanted)\n{}ret void\n}}",
            "store volatile i32 0, ptr %p\n".repeat(length)
        );
        for level in 0..=2 {
            assert!(!try_compile(&ir, &options("sm_80", level)).unwrap().contains("unwanted"));
        }
    }
}

#[test]
fn registers_are_numbered_on_past_five_digits() {
    let body: String = (0..100_001).map(|n| format!("%v{} = mul i64 %v{n}, %v0\n", n + 1)).collect();
    let text = try_compile(&format!("define i64 @f(i64 %v0) {{\n{body}ret i64 %v100001\n}}"), &options("sm_80", 0));
    assert_in_order(&text.unwrap(), &["%rd<100003>", " %rd100000, %rd99999, %rd1;", " %rd100001, %rd100000, %rd1;"]);
}

#[test]
fn each_kernel_clears_the_shared_zeros_that_it_can_reach() {
    let ir = "@words = addrspace(3) global [50 x i64] zeroinitializer
        @bytes = addrspace(3) global [51 x i8] zeroinitializer, align 1
        @unset = addrspace(3) global i64 undef
        @table = addrspace(1) global ptr @peek
        define void @peek(ptr %out) {
        entry: br label %loop
        loop:
          %n = phi i32 [0, %entry], [%next, %loop]
          %next = add i32 %n, 1
          %word.at = getelementptr i64, ptr addrspace(3) @words, i32 %n
          %byte.at = getelementptr i8, ptr addrspace(3) @bytes, i32 %next
          %word = load volatile i64, ptr addrspace(3) %word.at
          %byte = load volatile i8, ptr addrspace(3) %byte.at
          %wide.byte = zext i8 %byte to i64
          %all = or i64 %wide.byte, %word
          %old = atomicrmw or ptr %out, i64 %all monotonic
          %more = icmp ult i32 %next, 50
          br i1 %more, label %loop, label %exit
        exit: ret void
        }
        define ptx_kernel void @direct(ptr %out) {
          call void @peek(ptr %out)
          ret void
        }
        define ptx_kernel void @indirect(ptr %out) {
          %callee = load volatile ptr, ptr addrspace(1) @table
          call void %callee(ptr %out)
          ret void
        }
        define ptx_kernel void @apart() {
          store volatile i64 1, ptr addrspace(3) @unset
          ret void
        }";
    let text = ptx(ir);
    assert!(!text.split_once(".entry apart").unwrap().1.contains("bar.sync"), "{text}");
    for kernel in ["direct", "indirect"] {
        let mut device = Device::load(&text).unwrap();
        let out = device.allocate(&[0; 8]);
        let grid = Grid { threads: [3, 2, 2], ..Grid::linear(2, 1) };
        device.launch(kernel, grid, &[&out.to_le_bytes()]).unwrap();
        assert_eq!(device.read(out, 8).unwrap(), [0; 8], "{kernel}");
    }
}
