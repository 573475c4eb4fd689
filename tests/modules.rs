//! Symbols, variables, linkage, directives and line information.

mod common;

use common::{assert_in_order, error, options, ptx, ptx_with, try_compile};
use lowerdeck_simulator::{Device, Grid};

#[test]
fn names_that_ptx_cannot_spell_are_renamed_without_clashes() {
    let names = ["a.b", "a$2Eb", "_", "WARP_SZ", "9lives", "größe", r"quote\22\0A// ret;", "%r1"];
    let ir: String = names.iter().map(|name| format!("define void @\"{name}\"() {{ ret void }}\n")).collect();
    let text = ptx(&ir);
    assert_in_order(
        &text,
        &[
            " a$2Eb$(",
            " a$2Eb(",
            " $__(",
            " $_WARP_SZ(",
            " $_9lives(",
            " gr$C3$B6$C3$9Fe(",
            " quote$22$0A$2F$2F$20ret$3B(",
            " $25r1(",
        ],
    );
    assert!(text.is_ascii() && text.contains("// @quote\"?// ret;\n"));
}

#[test]
fn our_own_names_never_hide_a_symbol() {
    let text = ptx("@param0 = global i32 0\n@f_param_0 = global i32 0\ndeclare void @g(ptr, ptr)
        define void @f(i32 %x) {\nstore i32 %x, ptr @f_param_0\ncall void @g(ptr @param0, ptr null)\nret void\n}");
    assert_in_order(&text, &[".param .b32 f_param_0$\n", "st.global.b32 [f_param_0],", ".param .b64 param0$;"]);
}

#[test]
fn variables_follow_what_they_name_and_cycles_are_declared_ahead() {
    let text = ptx(
        "@late = global ptr @early\n@early = internal global i8 1\n@a = global ptr @b\n@b = global ptr @a\n@own = internal global ptr @own",
    );
    assert_in_order(
        &text,
        &[
            "early = 1;",
            "late = generic(early);",
            ".extern .global .align 8 .u64 a;",
            "b = generic(a);",
            "a = generic(b);",
        ],
    );
}

#[test]
fn linkages_and_spaces_are_spelled() {
    let text = ptx("@c = common addrspace(1) global i32 0\n@w = weak addrspace(4) constant i16 7
        @dynamic = external addrspace(3) global [0 x float], align 16\n@m = addrspace(1) global i32 0
        define linkonce_odr ptr addrspace(3) @f() { ret ptr addrspace(3) @dynamic }
        !nvvm.annotations = !{!0}\n!0 = !{ptr addrspace(1) @m, !\"managed\", i32 1}");
    let lines = [
        ".common .global .align 4 .u32 c;",
        ".weak .const .align 2 .u16 w = 7;",
        ".extern .shared .align 16 .b8 dynamic[];",
    ];
    assert_in_order(&text, &[&lines[..], &[".attribute(.managed)", ".weak .func"]].concat());
    assert!(
        error("@s = addrspace(3) global i32 1")
            .starts_with("test.ll:1:1: error: `@s` lies in memory that can't be initialised")
    );
}

#[test]
fn aliases_export_functions_and_kernels() {
    let text = ptx("define void @f() { ret void }\n@g = alias void (), ptr @f
        define private ptx_kernel void @body() { ret void }\n@entry = alias void (), ptr @body");
    assert_in_order(&text, &[".visible .func g\n", ".visible .entry entry(", ".alias g, f;"]);
    assert!(error("@v = global i8 0\n@w = alias i8, ptr @v").contains("make `@w` internal"));
}

#[test]
fn constructors_are_listed_for_the_loader() {
    let text = ptx(
        "@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 101, ptr @setup, ptr null}]
        define internal void @setup() { ret void }",
    );
    assert_in_order(&text, &["__init_array_object_setup_", "_101 = setup;", ".weak .entry nvptx$device$init()"]);
    assert!(!text.contains("fini"));
}

#[test]
fn launch_bounds_come_from_attributes_or_annotations() {
    let ir = "define ptx_kernel void @a() \"nvvm.maxntid\"=\"8,4\" \"nvvm.minctasm\"=\"2\" \"nvvm.cluster_dim\"=\"2,1,1\" { ret void }
        define void @b() { ret void }\n!nvvm.annotations = !{!0}\n!0 = !{ptr @b, !\"kernel\", i32 1, !\"reqntidy\", i32 3}";
    let text = ptx_with(ir, &options("sm_90", 2));
    assert_in_order(
        &text,
        &[".maxntid 8, 4\n.minnctapersm 2\n.explicitcluster\n.reqnctapercluster 2, 1, 1", ".entry b()\n.reqntid 1, 3"],
    );
}

#[test]
fn the_ptx_version_is_the_lowest_that_the_code_allows() {
    let alloca = "define void @f(i32 %n, ptr %p) {\n%a = alloca i8, i32 %n\nstore volatile ptr %a, ptr %p\nret void\n}";
    let mut options = options("sm_70", 2);
    assert!(ptx_with("", &options).contains(".version 6.0\n"));
    assert!(ptx_with(alloca, &options).contains(".version 7.3\n"));
    options.ptx_version = Some((7, 0));
    assert!(try_compile(alloca, &options).unwrap_err().starts_with("test.ll:2:"));
}

#[test]
fn lines_name_their_files_and_the_calls_that_they_were_inlined_at() {
    let ir = r#"define void @f(ptr %p) !dbg !3 {
          store volatile i32 1, ptr %p, !dbg !6
          ret void, !dbg !5
        }
        !llvm.dbg.cu = !{!0}
        !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
        !1 = !DIFile(filename: "k\22\0Aü.cu", directory: "/src")
        !2 = !DIFile(filename: "/h.cuh", directory: "")
        !3 = distinct !DISubprogram(name: "f", file: !1, line: 1, unit: !0)
        !4 = distinct !DISubprogram(name: "g", file: !2, line: 1, unit: !0)
        !5 = !DILocation(line: 10, column: 3, scope: !3)
        !6 = !DILocation(line: 20, column: 5, scope: !4, inlinedAt: !5)"#;
    let directives = [
        ".loc 1 10 3\n",
        ".loc 2 20 5, function_name $L__name1, inlined_at 1 10 3\n\tst.volatile",
        ".loc 1 10 3\n\tret;",
    ];
    let tables = [r#".file 1 "/src/k\042\012\303\274.cu""#, ".file 2 \"/h.cuh\"", "$L__name1:\n\t.b8 103,0"];
    assert_in_order(&ptx_with(ir, &options("sm_90", 2)), &[directives, tables].concat());
    assert!(!ptx_with(ir, &options("sm_70", 2)).contains("inlined_at"));
}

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

#[test]
fn what_ptx_cannot_express_is_refused_at_its_place() {
    for (ir, cause) in [
        ("define void @f(ptr %p) {\n%x = load volatile x86_fp80, ptr %p\nret void\n}", "x86_fp80"),
        ("define void @f(ptr addrspace(4) %p) {\nstore i8 0, ptr addrspace(4) %p\nret void\n}", "can't be stored to"),
        ("define i8 @f(ptr addrspace(9) %p) {\n%x = load i8, ptr addrspace(9) %p\nret i8 %x\n}", "no address space 9"),
        (
            "define void @f() {\ncall void @llvm.nvvm.nonesuch()\nret void\n}\ndeclare void @llvm.nvvm.nonesuch()",
            "not an intrinsic",
        ),
        ("declare void @free(ptr)\ndefine ptr @f() { ret ptr @free }", "can only be called directly"),
        (
            "declare void @free(ptr)\ndefine void @f() { call void @free(i32 0) ret void }",
            "can only be called directly",
        ),
        ("declare void @free(ptr)\n@release = global ptr @free", "can only be called directly"),
        ("\ndefine ptx_kernel void @k() \"nvvm.reqntid\"=\"8,0\" { ret void }", "0 is no value for \"nvvm.reqntid\""),
        ("define ptx_kernel void @k() {\ncall void @k()\nret void\n}", "only be launched"),
        (
            "define void @f(ptr %p) {\n%x = atomicrmw add ptr %p, i32 1 monotonic, align 2\nret void\n}",
            "aligned to its size",
        ),
    ] {
        let message = error(ir);
        assert!(message.starts_with("test.ll:2:") && message.contains(cause), "{message}");
    }
}

#[test]
fn what_one_function_taught_the_legalizer_misleads_no_other() {
    let function = |name: &str, attributes: &str, shift: u32| {
        format!(
            "define i64 @{name}(float %x, i32 %n) {attributes} {{\n%square = fmul float %x, %x\n%m = fptoui float %square to i32
            %sum = add i32 %m, %n\n%wide = zext i32 %sum to i64\n%r = shl i64 %wide, {shift}\nret i64 %r\n}}\n"
        )
    };
    let flushing = r#""denormal-fp-math-f32"="preserve-sign""#;
    let text =
        ptx(&[function("a", "", 2), function("b", "", 3), function("c", flushing, 2), function("d", "", 40)].concat());
    let plain = "mul.rn.f32";
    assert_in_order(&text, &[plain, ", 4;", plain, ", 8;", "mul.rn.ftz.f32", ", 4;", plain, "shl.b64"]);
}

#[test]
fn registers_are_numbered_on_past_five_digits() {
    let body: String = (0..100_001).map(|n| format!("%v{} = mul i64 %v{n}, %v0\n", n + 1)).collect();
    let text = try_compile(&format!("define i64 @f(i64 %v0) {{\n{body}ret i64 %v100001\n}}"), &options("sm_80", 0));
    assert_in_order(&text.unwrap(), &["%rd<100003>", " %rd100000, %rd99999, %rd1;", " %rd100001, %rd100000, %rd1;"]);
}

#[test]
fn a_variable_with_no_alignment_gets_the_one_that_llvm_prefers() {
    for (definition, alignment) in [
        ("global { i16, i16 } undef", 8),
        ("global <{ i8, i32 }> undef", 8),
        ("global [2 x [2 x { i8 }]] undef", 8),
        ("global [4 x i32] undef", 4),
        ("global [17 x i8] undef", 16),
        ("global <16 x i32> undef", 64),
        ("global [17 x i8] undef, align 2", 2),
    ] {
        let text = ptx(&format!("@v = addrspace(3) {definition}"));
        assert!(text.contains(&format!(".shared .align {alignment} ")), "{text}");
    }
    let declared = ptx("@v = external addrspace(1) global [9 x i32]\n@p = addrspace(1) global ptr addrspace(1) @v");
    assert!(declared.contains(".extern .global .align 4 "), "{declared}");
}

#[test]
fn a_kernels_parameters_set_the_version_by_their_size_with_padding() {
    let compile = |gpu: &str, bytes: u32| {
        let ir = format!("define ptx_kernel void @k(i8 %a, ptr byval([{bytes} x i8]) align 16 %b) {{ ret void }}");
        try_compile(&ir, &options(gpu, 2)).inspect(|text| common::assemble(text)).unwrap_or_else(|error| error)
    };
    assert!(compile("sm_80", 4336).contains(".version 7.0\n"));
    assert!(compile("sm_80", 4337).contains(".version 8.1\n"));
    assert!(compile("sm_80", 32748).contains(".version 8.1\n"));
    assert!(compile("sm_80", 32749).contains("a kernel may have 32764 bytes of parameters"));
    assert!(compile("sm_60", 4337).contains("4353 bytes of parameters needs a newer GPU"));
}

#[test]
fn a_functions_address_is_in_a_register_before_it_is_added_to_or_read() {
    let ir = "@other_name = alias void (), ptr @g
        define void @g() { ret void }
        define i32 @f(ptr %p) {
          store volatile ptr getelementptr (i8, ptr @g, i64 3), ptr %p
          store volatile i64 sub (i64 ptrtoint (ptr @other_name to i64), i64 8), ptr %p
          %a = load volatile i32, ptr @g
          %b = load volatile i32, ptr getelementptr (i8, ptr @g, i64 -4)
          ret i32 %b
        }";
    for level in [0, 2] {
        let text = ptx_with(ir, &options("sm_80", level));
        assert!(!["g+", "name+", "[g"].iter().any(|piece| text.contains(piece)), "{text}");
    }
}

#[test]
fn a_weak_declaration_is_weak_wherever_the_assembler_allows() {
    let declarations = "@v = extern_weak addrspace(1) global i32
        declare extern_weak ptr @malloc(i64)
        declare extern_weak void @hook(ptr addrspace(1))\n";
    let uses = "define ptr @f() {\ncall void @hook(ptr addrspace(1) @v)\n%p = call ptr @malloc(i64 1)\nret ptr %p\n}";
    let text = ptx(&format!("{declarations}{uses}"));
    assert_in_order(&text, &[".weak .func", "malloc", ".extern .func hook", ".weak .global .align 4 .u32 v;"]);
    let test = "define i1 @f() {\n%c = icmp ne ptr addrspacecast (ptr addrspace(1) @v to ptr), null\nret i1 %c\n}";
    let message = error(&format!("{declarations}{test}"));
    assert!(message.starts_with("test.ll:5:") && message.contains("whether a variable exists"), "{message}");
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

#[test]
fn a_modules_variable_in_local_memory_is_refused() {
    let message = error("\n@v = addrspace(5) global i32 undef");
    assert!(message.starts_with("test.ll:2:") && message.contains("use an `alloca`"), "{message}");
}
