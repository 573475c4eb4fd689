//! Inline assembly: where its operands lie, and the PTX version that it needs.

mod common;

use common::{error, options, ptx_with, try_compile};
use lowerdeck_simulator::{Device, Grid};

/// Runs the body at two levels, with `%p` pointing to the words 1, 2, 3 and 4.
#[track_caller]
fn assert_leaves(body: &str, expected: [u32; 4]) {
    let ir = format!(
        "define ptx_kernel void @k(ptr %p) {{\n%second = getelementptr i32, ptr %p, i32 1\n{body}\nret void\n}}"
    );
    for level in [0, 3] {
        let ptx = ptx_with(&ir, &options("sm_80", level));
        let mut device = Device::load(&ptx).unwrap();
        let buffer = device.allocate([1, 2, 3, 4].map(u32::to_le_bytes).as_flattened());
        device.launch("k", Grid::linear(1, 1), &[&buffer.to_le_bytes()]).unwrap();
        assert_eq!(device.read(buffer, 16).unwrap(), expected.map(u32::to_le_bytes).as_flattened(), "{ptx}");
    }
}

/// Each body is given the first two words as `%a` and `%b`, and gives their new values as `%x` and `%y`.
#[test]
fn a_tied_operand_shares_its_register_only_if_nothing_else_needs_it() {
    const PAIR: &str = "%x = extractvalue {i32, i32} %r, 0\n%y = extractvalue {i32, i32} %r, 1";
    const BUMP_BOTH: &str = r#"call {i32, i32} asm "add.s32 $0, $0, 10; add.s32 $1, $1, 20;""#;
    const BUMP: &str = r#"call i32 asm sideeffect "add.s32 $0, $0, 10;", "=r,0""#;
    let swapping_loop = format!(
        r#"br label %start
        start: br label %again
        again: %u = phi i32 [%a, %start], [%y, %again]
        %v = phi i32 [%b, %start], [%x, %again]
        %r = {BUMP_BOTH}, "=r,=r,0,1"(i32 %u, i32 %v)
        {PAIR}
        %more = icmp ult i32 %x, 35
        br i1 %more, label %again, label %done
        done:"#
    );
    for (body, [x, y]) in [
        (format!("%x = {BUMP}(i32 %a)\n%y = add i32 %a, 0"), [11, 1]),
        (format!("%unused = {BUMP}(i32 %a)\n%x = add i32 %a, 0\n%y = {BUMP}(i32 7)"), [1, 17]),
        (format!("%r = {BUMP_BOTH}, \"=r,=r,0,1\"(i32 %a, i32 %a)\n{PAIR}"), [11, 21]),
        (format!("%r = {BUMP_BOTH}, \"=r,=r,1,0\"(i32 %a, i32 %b)\n{PAIR}"), [12, 21]),
        (
            r#"%x = call i32 asm "add.s32 $0, $0, 10; add.s32 $0, $0, $2;", "=r,0,r"(i32 %a, i32 %a)
            %y = add i32 %b, 0"#
                .into(),
            [12, 2],
        ),
        (swapping_loop, [41, 52]),
    ] {
        let loads = "%a = load i32, ptr %p\n%b = load i32, ptr %second";
        assert_leaves(&format!("{loads}\n{body}\nstore i32 %x, ptr %p\nstore i32 %y, ptr %second"), [x, y, 3, 4]);
    }
}

#[test]
fn an_indirect_output_in_a_register_is_stored_with_its_own_size() {
    for (constraint, pointer, text, expected) in [
        ("=*r", "ptr elementtype(i32)", "mov.b32 $0, 9;", [9, 2, 3, 4]),
        ("=*r", "i32*", "mov.b32 $0, 9;", [9, 2, 3, 4]),
        ("=&*rm", "ptr elementtype(float)", "mov.b32 $0, 9;", [9, 2, 3, 4]),
        ("=*imr", "ptr elementtype(i32)", "mov.b32 $0, 9;", [9, 2, 3, 4]),
        ("=*h", "ptr elementtype(i8)", "mov.b16 $0, 0x1234;", [0x34, 2, 3, 4]),
        ("=*l", "ptr elementtype({ float, float })", "mov.b64 $0, 0x800000009;", [9, 8, 3, 4]),
        ("=*l", "ptr elementtype(ptr)", "mov.b64 $0, 7;", [7, 0, 3, 4]),
        ("=*r", "ptr elementtype([3 x i8])", "mov.b32 $0, -1;", [0xff_ffff, 2, 3, 4]),
        // No register of the class has room, so the operand stays in memory.
        ("=*rm", "ptr elementtype([4 x i32])", "st.u32 $0, 9;", [9, 2, 3, 4]),
    ] {
        assert_leaves(&format!(r#"call void asm "{text}", "{constraint}"({pointer} %p)"#), expected);
    }
}

#[test]
fn an_indirect_output_reaches_a_local() {
    let body = r#"%local = alloca i32
        store i32 0, ptr %local
        call void asm "mov.b32 $0, 6;", "=*r"(ptr elementtype(i32) %local)
        %x = load i32, ptr %local
        store i32 %x, ptr %p"#;
    assert_leaves(body, [6, 2, 3, 4]);
}

#[test]
fn ties_count_indirect_outputs() {
    let after_memory = r#"%x = call i32 asm "st.u32 $0, $1; add.u32 $1, $1, 1;", "=*m,=r,1"(ptr elementtype(i32) %p, i32 20)
        store i32 %x, ptr %second"#;
    assert_leaves(after_memory, [20, 21, 3, 4]);
    let between_results = r#"%pair = call { i16, i32 } asm "mov.b16 $0, 0; add.u32 $1, $1, 1; add.u32 $2, $2, 2;",
          "=h,=*r,=r,2,1"(ptr elementtype(i32) %p, i32 30, i32 40)
        %x = extractvalue { i16, i32 } %pair, 1
        store i32 %x, ptr %second"#;
    assert_leaves(between_results, [41, 32, 3, 4]);
    assert_leaves(r#"call void asm "red.add.u32 $0, 1;", "=*m,0"(ptr elementtype(i32) %p, i32 50)"#, [51, 2, 3, 4]);
}

#[test]
fn an_input_is_brought_to_where_its_constraint_asks() {
    for (text, constraints, argument, expected) in [
        ("add.u32 $0, $1, 10;", "=r,*r", "ptr elementtype(i32) %second", 12),
        ("ld.u32 $0, $1;", "=r,*m", "ptr elementtype(i32) %second", 2),
        ("ld.u32 $0, $1;", "=r,m", "i32 77", 77),
        ("add.u32 $0, $1, 10;", "=r|r,n|r", "i32 %third", 13),
        ("add.u32 $0, $0, 10;", "=m|&r,r|0", "i32 %third", 13),
    ] {
        let body = format!(
            r#"%at = getelementptr i32, ptr %p, i32 2
            %third = load i32, ptr %at
            %x = call i32 asm "{text}", "{constraints}"({argument})
            store i32 %x, ptr %p"#
        );
        assert_leaves(&body, [expected, 2, 3, 4]);
    }
}

#[test]
fn operands_that_have_no_place_are_refused() {
    for (constraints, arguments, cause) in [
        ("=*r", "ptr %p", "needs an `elementtype`"),
        ("=*r", "i32 1", "`=*r` needs a pointer"),
        ("=*r", "ptr elementtype([9 x i32]) %p", "no register holds a `[9 x i32]`"),
        ("=*r", "ptr elementtype({}) %p", "no register holds"),
        ("r,0", "i32 1, i32 2", "there is no output 0"),
        ("=*0", "ptr elementtype(i32) %p", "there is no output 0"),
        ("=*n", "ptr elementtype(i32) %p", "needs a constant"),
    ] {
        let message = error(&format!(
            "define void @f(ptr %p) {{\ncall void asm \"\", \"{constraints}\"({arguments})\nret void\n}}"
        ));
        assert!(message.starts_with("test.ll:2:") && message.contains(cause), "{message}");
    }
}

#[test]
fn slips_in_inline_assembly_are_found_at_their_call() {
    let ir = |text: &str| {
        format!(
            "define i32 @f(i32 %a, ptr %p) {{\n%r = call i32 asm \"{text}\", \"=r,r,l,n\"(i32 %a, ptr %p, i32 4)\nret i32 %r\n}}"
        )
    };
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
        ("mov.b32 $0, $4;", "`$4` names no operand"),
        ("ld.b32 $0, [$) + 4];", "can only follow a `$(`"),
    ] {
        let message = error(&ir(slip));
        assert!(message.starts_with("test.ll:2:") && message.contains(cause), "{message}");
    }
    assert!(error(&ir("").replace("l,n", "l,n,~memory")).contains("`~memory` is no clobber"));
}

fn with_text(text: &str) -> String {
    let registers = ".reg .pred p; .reg .b16 h; .reg .b32 r; .reg .b64 l; .reg .f32 f; .reg .f64 d;";
    format!(
        "define ptx_kernel void @k() {{\ncall void asm sideeffect \"{{ {registers} {text} }}\", \"\"()\nret void\n}}"
    )
}

/// `tests/templates` does this for every instruction that the rules know. Most of these are others.
#[test]
fn the_version_is_the_lowest_that_covers_the_text() {
    for (gpu, version, text) in [
        ("sm_35", "4.0", "rsqrt.approx.ftz.f64 d, d;"),
        ("sm_35", "4.1", "mov.u32 r, %dynamic_smem_size;"),
        ("sm_35", "4.1", "suq.array_size.b32 r, [l];"),
        ("sm_35", "4.2", "suq.memory_layout.b32 r, [l];"),
        ("sm_35", "4.1", "txq.array_size.b32 r, [l];"),
        ("sm_50", "4.3", "lop3.b32 r, r, r, r, 1;"),
        ("sm_50", "4.3", "add.cc.u64 l, l, l;"),
        ("sm_50", "4.0", "madc.hi.u64 l, l, l, l;"),
        ("sm_50", "4.3", "txq.level.width.b32 r, [l], r;"),
        ("sm_50", "5.0", "mov.u32 r, %clock_hi;"),
        ("sm_53", "6.0", "neg.f16 h, h;"),
        ("sm_53", "6.5", "abs.f16x2 r, r;"),
        ("sm_53", "6.5", "set.lt.u32.f16 r, h, h;"),
        ("sm_53", "6.5", "set.lt.u32.f16x2 r, r, r;"),
        ("sm_60", "6.2", "red.add.noftz.f16x2 [l], r;"),
        ("sm_60", "6.2", "activemask.b32 r;"),
        ("sm_70", "6.2", "nanosleep.u32 r;"),
        ("sm_70", "6.3", "atom.cas.b16 h, [l], h, h;"),
        ("sm_70", "7.4", "ld.L1::no_allocate.b32 r, [l];"),
        ("sm_70", "7.5", "fence.proxy.alias;"),
        ("sm_90", "8.6", "fence.acquire.gpu;"),
        ("sm_70", "8.2", "lop3.or.b32 r|p, r, r, r, 1, p;"),
        ("sm_70", "8.2", "ld.relaxed.mmio.sys.u32 r, [l];"),
        ("sm_70", "7.8", "bar.cta.sync 0;"),
        ("sm_70", "7.8", "ld.shared::cta.b32 r, [r];"),
        ("sm_72", "6.5", "cvt.pack.sat.u16.s32 r, r, r;"),
        ("sm_75", "7.8", "movmatrix.sync.aligned.m8n8.trans.b16 r, r;"),
        ("sm_75", "7.4", "ld.global.L2::128B.b32 r, [l];"),
        ("sm_80", "7.4", "ld.global.L2::256B.b32 r, [l];"),
        ("sm_80", "7.4", "createpolicy.fractional.L2::evict_last.b64 l, 1.0;"),
        ("sm_80", "7.6", "mov.u32 r, %reserved_smem_offset_begin;"),
        ("sm_80", "8.0", "mov.u64 l, %current_graph_exec;"),
        ("sm_80", "7.1", "cvt.f32.bf16 f, h;"),
        ("sm_80", "7.0", "cvt.rn.bf16.f32 h, f;"),
        ("sm_80", "8.1", "cvt.rn.satfinite.f16.f32 h, f;"),
        ("sm_90", "7.8", "cvt.rn.satfinite.e4m3x2.f32 h, f, f;"),
        ("sm_90", "8.0", "add.s16x2 r, r, r;"),
        ("sm_90", "8.0", "max.relu.s32 r, r, r;"),
        ("sm_90", "8.1", "mov.u32 r, %aggr_smem_size;"),
        ("sm_90", "8.1", "multimem.ld_reduce.add.u32 r, [l];"),
        ("sm_90", "8.2", "multimem.ld_reduce.add.acc::f32.f16x2 r, [l];"),
        ("sm_90", "8.1", "red.global.add.v2.f32 [l], {f, f};"),
        ("sm_90", "8.1", "st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [r], r, [r];"),
        ("sm_100", "8.8", "max.f32 f, f, f, f;"),
        ("sm_100", "8.6", "max.f32 f, f, f;"),
        ("sm_100", "8.8", "ld.global.v4.b64 {l, l, l, l}, [l];"),
        ("sm_100", "8.8", "ld.global.v8.b32 {r, r, r, r, r, r, r, r}, [l];"),
        ("sm_100", "8.8", "ld.global.L2::evict_last.v8.b32 {r, r, r, r, r, r, r, r}, [l];"),
        ("sm_100", "8.6", "ld.v4.b32 {r, r, r, r}, [l];"),
        ("sm_50", "4.0", "addc.u64 l, l, l;"),
        ("sm_50", "4.3", "subc.cc.u64 l, l, l;"),
        ("sm_80", "7.0", "mbarrier.arrive.shared.b64 l, [r];"),
        ("sm_80", "7.1", "mbarrier.arrive.shared.b64 _, [r];"),
        ("sm_80", "7.0", "@p cp.async.ca.shared.global [r], [l], 4, r;"),
        ("sm_80", "7.5", "cp.async.ca.shared.global [r], [l], 4, p;"),
        ("sm_90", "8.1", "fma.rn.oob.f16 h, h, h, h;"),
        ("sm_100", "8.8", "ld.global.b64.v4 {l, l, l, l}, [l];"),
        ("sm_50", "4.3", "mad.lo.cc.u64 l, l, l, l;"),
        ("sm_70", "8.2", "ld .mmio .relaxed.sys.u32 r, [l];"),
        ("sm_70", "8.4", ".reg .b128 q; ld.relaxed.sys.b128 q, [l];"),
        ("sm_70", "6.0", ".reg .b32 elect; /* ld.mmio */ mov.b32 elect, 1;"),
    ] {
        let ptx = ptx_with(&with_text(text), &options(gpu, 2));
        assert!(ptx.contains(&format!(".version {version}\n")), "{ptx}");
    }
}

#[test]
fn a_least_version_is_raised() {
    let ir = with_text("ld.mmio.relaxed.sys.u32 r, [l];");
    let mut options = options("sm_80", 2);
    options.least_ptx_version = Some((8, 0));
    assert!(ptx_with(&with_text(""), &options).contains(".version 8.0\n"));
    assert!(ptx_with(&ir, &options).contains(".version 8.2\n"));
    options.least_ptx_version = Some((7, 9));
    assert!(try_compile(&ir, &options).unwrap_err().contains("7.9 is not a PTX version"));
}
