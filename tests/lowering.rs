//! The shape of the PTX, where executing it would not show a fault: layouts, orderings, and what makes it fast.

mod common;

use common::{assert_in_order, error, options, ptx, ptx_with};

#[test]
fn an_odd_integer_fills_its_slot_and_is_read_by_its_own_bytes() {
    let text =
        ptx("define signext i20 @f(i20 %a, i36 %b) {\n%r = call signext i20 @f(i20 zeroext %a, i36 %b)\nret i20 %r\n}");
    assert_in_order(
        &text,
        &[
            ".param .b32 f_param_0,\n\t.param .b64 f_param_1",
            "ld.param.u16",
            "[f_param_0+2]",
            "ld.param.u32",
            "[f_param_1+4]",
        ],
    );
    assert_in_order(
        &text,
        &["1048575", "st.param.b32 [param0+0]", "ld.param.b32", "bfe.s32", "st.param.b32 [func_retval0+0]"],
    );
}

#[test]
fn a_vector_result_is_the_same_buffer_everywhere() {
    let text = ptx(
        "declare <3 x float> @g()
        define <3 x float> @f(ptr %p) {\n%a = call <3 x float> @g()\n%b = call <3 x float> %p()\nret <3 x float> %b\n}",
    );
    for name in ["func_retval0[16]) g", "func_retval0[16]) f", "retval0[16];", "_[16]"] {
        assert!(text.contains(&format!(".param .align 16 .b8 {name}")), "{name} in {text}");
    }
}

#[test]
fn invariant_loads_are_noncoherent_in_their_own_shapes() {
    for (ty, shape) in [
        ("i64", "u64"),
        ("<2 x half>", "b32"),
        ("<4 x half>", "v4.b16"),
        ("<8 x half>", "v4.b32"),
        ("<2 x double>", "v2.f64"),
    ] {
        let ir = format!(
            "define {ty} @f(ptr addrspace(1) %p) {{\n%x = load {ty}, ptr addrspace(1) %p, !invariant.load !{{}}\nret {ty} %x\n}}"
        );
        assert!(ptx(&ir).contains(&format!("ld.global.nc.{shape} ")), "{ty}");
    }
}

#[test]
fn a_kernels_pointers_are_global_and_its_read_only_ones_noncoherent() {
    let text = ptx(include_str!("../examples/saxpy.ll"));
    assert_in_order(&text, &["cvta.to.global", "mul.wide.s32", "ld.global.nc.f32", "ld.global.f32", "st.global.f32"]);
}

#[test]
fn quantised_lanes_load_as_a_word_and_widen_with_one_extract() {
    for (lanes, bits, extend, expected) in
        [(8, 4, "sext", ["bfe.s32", "12, 4;"]), (16, 2, "zext", ["bfe.u32", "6, 2;"])]
    {
        let text = ptx(&format!(
            "define i32 @f(ptr %p) {{\n%v = load <{lanes} x i{bits}>, ptr %p, align 4
            %x = extractelement <{lanes} x i{bits}> %v, i32 3\n%w = {extend} i{bits} %x to i32\nret i32 %w\n}}"
        ));
        let work: Vec<_> = text
            .lines()
            .filter(|line| line.contains("%r") && !["mov", "param", ".reg"].iter().any(|word| line.contains(word)))
            .collect();
        assert!(work.len() == 2 && work[0].contains("ld.b32"), "{text}");
        assert_in_order(work[1], &expected);
    }
}

#[test]
fn neighbouring_accesses_are_joined_unless_a_store_may_come_between() {
    let kernel = |between: &str| {
        ptx(&format!(
            "define float @f(ptr %p, ptr %q, i32 %i) {{\n%j = add nsw i32 %i, 1
            %pa = getelementptr inbounds float, ptr %p, i32 %i\n%pb = getelementptr inbounds float, ptr %p, i32 %j
            %a = load float, ptr %pa, align 8\n{between}\n%b = load float, ptr %pb\n%s = fadd float %a, %b\nret float %s\n}}"
        ))
    };
    assert!(kernel("").contains("ld.v2.f32"));
    assert_in_order(&kernel("store i8 0, ptr %q"), &["ld.f32", "st.b8", "ld.f32", "+4];"]);
}

#[test]
fn a_byval_is_read_in_place_unless_it_is_written() {
    let kernel = |attribute: &str, statement: &str| {
        ptx(&format!(
            "declare void @g(ptr)\ndefine ptx_kernel void @k(ptr byval([40 x i32]) {attribute} %s, i64 %i, ptr %out) {{
            %p = getelementptr i32, ptr %s, i64 %i\n{statement}\n%x = load i32, ptr %p\nstore i32 %x, ptr %out\nret void\n}}"
        ))
    };
    assert!(!kernel("", "").contains(".local"));
    assert!(kernel("", "store i32 0, ptr %s").contains("ld.local"));
    assert_in_order(&kernel("\"nvvm.grid_constant\"", "call void @g(ptr %p)"), &[".version 7.7", "cvta.param"]);
    assert!(!kernel("readonly", "call void @g(ptr %p)").contains(".local"));
    assert!(kernel("", "call void @g(ptr %p)").contains(".local"));
}

#[test]
fn allocas_become_registers_and_constant_divisors_products() {
    let text = ptx("define i32 @f(i32 %x, i1 %c) {\n%a = alloca {i32, ptr}\n%b = alloca i32\n%q = getelementptr i8, ptr %a, i64 8
        store ptr %b, ptr %q\nstore i32 1, ptr %b\nbr i1 %c, label %t, label %e
        t: %p = load ptr, ptr %q\nstore i32 %x, ptr %p\nbr label %e\ne: %v = load i32, ptr %b\n%r = udiv i32 %v, 7\nret i32 %r\n}");
    assert!(!text.contains("local") && !text.contains("div") && text.contains("mul.hi.u32"), "{text}");
}

#[test]
fn orderings_are_stated_or_fenced() {
    let ir = "define i32 @f(ptr %p) {\nstore atomic i32 1, ptr %p syncscope(\"block\") release, align 4
        %a = atomicrmw add ptr %p, i32 1 syncscope(\"device\") seq_cst\nfence acquire\n%b = load atomic i32, ptr %p acquire, align 4\nret i32 %b\n}";
    assert_in_order(
        &ptx(ir),
        &["st.release.cta", "fence.sc.gpu;\n\tatom.", ".gpu.add", "fence.acq_rel.sys", "ld.acquire.sys"],
    );
    let old = [
        "membar.cta;\n\tst.volatile",
        "membar.gl;\n\tatom.gpu.add",
        "membar.gl",
        "membar.sys",
        "ld.volatile",
        "membar.sys",
    ];
    assert_in_order(&ptx_with(ir, &options("sm_60", 2)), &old);
}

#[test]
fn a_narrowed_access_keeps_the_scope_of_its_sequential_fence() {
    let text = ptx("define i32 @f(ptr addrspace(3) %p) {\n%x = load atomic i32, ptr addrspace(3) %p seq_cst, align 4
        %y = atomicrmw add ptr addrspace(3) %p, i32 %x syncscope(\"device\") seq_cst\nret i32 %y\n}");
    assert_in_order(&text, &["fence.sc.sys;\n\tld.acquire.cta.shared", "fence.sc.gpu;\n\tatom.acquire.cta.shared"]);
}

#[test]
fn volatile_atomics_stay_volatile_and_are_ordered_by_fences() {
    let accesses = |space: u32, version| {
        let ir = format!(
            "define void @f(ptr addrspace({space}) %p) {{
            store atomic volatile i32 1, ptr addrspace({space}) %p syncscope(\"block\") release, align 4
            %x = load atomic volatile i32, ptr addrspace({space}) %p seq_cst, align 4\nret void\n}}"
        );
        let mut options = options("sm_80", 2);
        options.ptx_version = Some(version);
        ptx_with(&ir, &options)
    };
    for (space, version, kind, scope) in [
        (0, (8, 2), "volatile", "sys"),
        (1, (8, 1), "volatile.global", "sys"),
        (1, (8, 2), "mmio.relaxed.sys.global", "sys"),
        (3, (8, 2), "volatile.shared", "cta"),
    ] {
        let store = format!("fence.acq_rel.cta;\n\tst.{kind}.b32");
        let load = format!("fence.sc.sys;\n\tld.{kind}.u32");
        assert_in_order(&accesses(space, version), &[&store, &load, &format!("fence.acq_rel.{scope}")]);
    }
}

#[test]
fn volatile_locals_are_reached_through_generic_addresses() {
    let text = ptx("define void @f(i24 %x) {\n%a = alloca i32\nstore volatile i24 %x, ptr %a, align 4
        %y = load atomic volatile i32, ptr %a monotonic, align 4\nret void\n}");
    assert_in_order(&text, &["cvta.local", "st.volatile.b16", "st.volatile.b8", "ld.volatile.u32"]);
}

#[test]
fn an_atomic_sum_is_one_instruction_where_flushing_is_harmless_or_meant() {
    let has_loop = |space: u32, attribute: &str, statement: &str| {
        let statement = statement.replace("%p", &format!("ptr addrspace({space}) %p"));
        let text = ptx(&format!(
            "declare float @llvm.nvvm.atomic.load.add.f32.p1(ptr addrspace(1), float)
            define void @f(ptr addrspace({space}) %p, float %x) {attribute} {{\n{statement}\nret void\n}}"
        ));
        assert!(text.contains(".add.f32") || text.contains(".cas."), "{text}");
        text.contains(".cas.")
    };
    let sum = "atomicrmw fadd %p, float %x monotonic";
    assert!(has_loop(1, "", sum));
    assert!(has_loop(1, "", "atomicrmw fadd %p, float 0.0 monotonic"));
    assert!(!has_loop(1, "", "atomicrmw fsub %p, float 1.0 monotonic"));
    assert!(!has_loop(3, "", sum));
    assert!(!has_loop(1, "\"denormal-fp-math-f32\"=\"preserve-sign\"", sum));
    assert!(!has_loop(1, "", "call float @llvm.nvvm.atomic.load.add.f32.p1(%p, float %x)"));
}

#[test]
fn the_assemblers_faults_are_avoided_at_every_level() {
    for level in [0, 2] {
        let lowered = |ty: &str, body: &str| {
            let ir = format!("define void @f({ty} %x, ptr %p) {{\n{body}\nret void\n}}");
            ptx_with(&ir, &options("sm_80", level))
        };
        for (ty, name) in [("i16", "i16"), ("i32", "i32"), ("i64", "i64"), ("<2 x i16>", "v2i16")] {
            let abs = |flag| {
                lowered(ty, &format!("%y = call {ty} @llvm.abs.{name}({ty} %x, i1 {flag})\nstore {ty} %y, ptr %p"))
            };
            assert!(!abs(false).contains("abs.s") && abs(true).contains("abs.s"), "{ty}");
        }
        assert!(lowered("i16", "%y = sub i16 0, %x\nstore i16 %y, ptr %p").contains("sub.u16"));
        let byte = lowered("float", "%y = call i16 @llvm.nvvm.f2h.rn(float %x)\nstore i16 %y, ptr %p, align 1");
        assert_in_order(&byte, &["cvt.rn.f16.f32 %rs1", "mov.b16 %rs2, %rs1;", "], %rs2;"]);
        let flag = lowered("i1", "%y = zext i1 %x to i32\n%z = bitcast i32 %y to float\nstore float %z, ptr %p");
        assert_in_order(&flag, &["selp.u32", "xor.b32", "xor.b32", "st.f32"]);
        let choice =
            |a: &str| lowered("i1", &format!("%y = select i1 %x, float {a}, float 0.0\nstore float %y, ptr %p"));
        assert!(choice("-1.0").contains("selp.b32"));
        assert_eq!(choice("-1.0").contains("xor"), level == 0);
        assert_in_order(&choice("0x36A0000000000000"), &["selp.b32", "xor.b32", "xor.b32"]);
        assert!(lowered("i32", "%y = alloca i64, i32 %x, align 8\nstore ptr %y, ptr %p").contains(", 16;"));
    }
}

#[test]
fn dead_ends_exit_and_loops_keep_their_pragma() {
    let text = ptx("define void @f(i1 %c) {\nbr label %l\nl: br i1 %c, label %l, label %t, !llvm.loop !0
        t: call void @llvm.trap()\nunreachable\n}\ndeclare void @llvm.trap()\n!0 = distinct !{!0, !1}\n!1 = !{!\"llvm.loop.unroll.disable\"}");
    assert_in_order(&text, &["$L__BB1:\n\t.pragma \"nounroll\";", "bra $L__BB1;", "trap;\n\texit;"]);
}

#[test]
fn inline_assembly_gets_its_operands() {
    let text = ptx(r#"define void @f(i32 %a, float %b) {
        %r = call i32 asm "add.s32 $0, $1, ${2}; // $$ ${2:n} é", "=r,0,n"(i32 %a, i32 5)
        call void asm sideeffect "{ .reg .b32 t; mov.b32 t, $0; }", "r"(i32 %r)
        call void asm sideeffect "// $0", "r"(float %b)
        %unused = call i32 asm "gone $0;", "=r"()
        ret void
    }"#);
    assert_in_order(&text, &["mov.b32 %r2, %r1;\n\tadd.s32 %r2, %r2, 5; // $ -5 ?", "mov.b32 t, %r2;", "// %r3"]);
    assert!(!text.contains("gone"));
    let wide = "define i128 @f(i128 %w) {\n%x = call i128 asm \"mov.b128 $0, $1;\", \"=q,q\"(i128 %w)\nret i128 %x\n}";
    let mut recent = options("sm_90", 2);
    recent.ptx_version = Some((8, 3));
    assert_in_order(&ptx_with(wide, &recent), &["mov.b128 %wide1, {", "mov.b128 %wide0, %wide1;", "}, %wide0;"]);
    assert!(
        error("define void @f() {\ncall void asm \"$1\", \"r\"(i32 0)\nret void\n}").contains("`$1` names no operand")
    );
}

#[test]
fn code_behind_a_question_about_the_target_is_dropped_at_any_level() {
    let ir = r#"@arch = private constant [12 x i8] c"__CUDA_ARCH\00"
        declare i32 @__nvvm_reflect(ptr)
        define void @f() {
          %arch = call i32 @__nvvm_reflect(ptr @arch)
          %is_new = icmp uge i32 %arch, 900
          br i1 %is_new, label %new, label %old
        new: call void asm sideeffect "// new", ""()
          ret void
        old: ret void
        }"#;
    assert!(
        ptx_with(ir, &options("sm_90", 0)).contains("// new") && !ptx_with(ir, &options("sm_80", 0)).contains("// new")
    );
}

#[test]
fn slips_in_inline_assembly_are_found_at_their_call() {
    let ir = |text: &str| {
        format!(
            "define i32 @f(i32 %a, ptr %p) {{\n%r = call i32 asm \"{text}\", \"=r,r,l,n\"(i32 %a, ptr %p, i32 4)\nret i32 %r\n}}"
        )
    };
    for sound in [
        "{ .reg .pred p; .reg .b32 t<2>; setp.ne.s32 p, $1, -$3; @!p ld .global .u32 $0, [ $2 + -4 ]; }",
        r"{\0A// a b; c d;\0Aagain${:uid}: /* ]; */ ld.shared::cta.b32 $0, [$2+$3*2]; }",
        "{ .reg .pred p; shfl.sync.up.b32 $0|p, $1, (.s64) 7 % $3, ~0, -1; bar.sync 0; membar.gl; }",
        "{ .reg .b32 %7; $(mov$|other$).b32 %7, $1; mov.b32 $0, $(%7$); }",
    ] {
        ptx_with(&ir(sound), &options("sm_90", 2));
    }
    for (slip, cause) in [
        ("add.s32 $0, $1 $1;", "a comma or a bracket is missing in `add.s32`"),
        ("add.s32 $0, x$1, 1;", "a comma or a bracket is missing"),
        ("mov.b32 $0, 0; ld.b32 $0, [$2;", "a `]` is missing in `ld.b32`"),
        ("ld.b32 {$0], [$2];", "`]` closes nothing"),
        ("ld.b32 $0, [$2 + ];", "an operand is missing"),
        ("add.s32 $0, $1, ;", "an operand is missing"),
        ("( .reg .b32 t;", "a statement starts with `(`"),
        ("x.reg .b32 t;", "something stands before `.reg`"),
        ("{ mov.b32 $0, 0;,", "a statement starts with `,`"),
        ("add.s32 %0, %1, 1;", "`%0` is how C names an operand; in IR it is `$0`"),
        ("ld.b32 $0, [$) + 4];", "can only follow a `$(`"),
    ] {
        let message = error(&ir(slip));
        assert!(message.starts_with("test.ll:2:") && message.contains(cause), "{message}");
    }
    assert!(error(&ir("").replace("l,n", "l,n,~memory")).contains("`~memory` is no clobber"));
}
