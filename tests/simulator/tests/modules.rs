//! Whole modules: variables, calls, cooperation between threads, and everything that must be refused.

use lowerdeck_simulator::{Device, Error, ErrorKind, Grid};

/// Runs `body` after `preamble`, and returns the `%r` of each thread. `%out` is a buffer of one word for each.
fn run(preamble: &str, body: &str, threads: u32) -> Result<Vec<u32>, Error> {
    let mut device = Device::load(&format!(
        ".version 8.3\n.target sm_90\n.address_size 64\n{preamble}
        .visible .entry k(.param .u64 .ptr .global .align 4 out) .maxntid 64, 1, 1 {{
            .reg .b32 %r, %t, %r<4>; .reg .b64 %out, %d<4>; .reg .pred %p;
            ld.param.u64 %out, [out+0]; mov.u32 %t, %tid.x;
            {body}
            mad.wide.u32 %out, %t, 4, %out; st.global.u32 [%out], %r; ret;
        }}"
    ))?;
    device.step_limit = 100_000;
    let size = 4 * threads as usize;
    let out = device.allocate(&vec![0; size]);
    device.launch("k", Grid::linear(1, threads), &[&out.to_le_bytes()])?;
    Ok(device.read(out, size)?.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
}

#[test]
fn initialisers_hold_addresses_whole_and_in_bytes() {
    let bytes: Vec<_> = (0..8).map(|byte| format!("{:#X}(generic(table)+4)", 0xff_u64 << (8 * byte))).collect();
    let preamble = format!(
        ".extern .const .align 4 .u32 table[2];
        .global .align 8 .u8 packed[8] = {{{}}};
        .global .u64 whole[] = {{table}};
        .visible .const .align 4 .u32 table[2] = {{30, 12}};",
        bytes.join(", ")
    );
    let body = "ld.global.u64 %d0, [packed]; ld.u32 %r0, [%d0];
        ld.global.nc.u64 %d1, [whole]; ld.const.u32 %r1, [%d1]; add.s32 %r, %r0, %r1;";
    assert_eq!(run(&preamble, body, 1).unwrap(), [42]);
}

#[test]
fn calls_go_through_aliases_pointers_and_unsized_parameters() {
    let preamble = ".file 1 \"a.cu\"
        .func (.param .b32 r) second(.param .align 4 .b8 rest[]) { .reg .b32 %v; ld.param.b32 %v, [rest+4]; st.param.b32 [r], %v; }
        .func (.param .b32 r) other(.param .align 4 .b8 rest[]);
        .alias other, second;
        .section .debug_str { name: .b8 0 }";
    let body = ".loc 1 2 3
        mov.u64 %d0, other;
        { .param .align 4 .b8 a[8]; .param .b32 r; st.param.b32 [a+4], %t;
          shape: .callprototype (.param .b32 _) _ (.param .align 4 .b8 _[]);
          call (r), %d0, (a), shape; ld.param.b32 %r, [r]; }";
    assert_eq!(run(preamble, body, 2).unwrap(), [0, 1]);
}

#[test]
fn jump_tables_and_scoped_labels() {
    let body = "mov.u32 %r, 0; table: .branchtargets two, one; brx.idx %t, table;
        two: { bra skip; trap; skip: add.u32 %r, %r, 1; }
        one: { bra skip; trap; skip: add.u32 %r, %r, 1; }";
    assert_eq!(run("", body, 2).unwrap(), [2, 1]);
}

#[test]
fn threads_cooperate() {
    let each = |body, wanted: fn(u32) -> u32| {
        assert_eq!(run(".shared .u32 s[64];", body, 64).unwrap(), (0..64).map(wanted).collect::<Vec<_>>(), "{body}");
    };
    each("shfl.sync.bfly.b32 %r, %t, 1, 31, -1;", |thread| thread ^ 1);
    each("shfl.sync.up.b32 %r|%p, %t, 2, 0x1800, -1;", |thread| if thread % 8 < 2 { thread } else { thread - 2 });
    each("shfl.sync.idx.b32 %r, %t, 3, 0x101f, -1;", |thread| thread / 16 * 16 + 3);
    each("setp.lt.u32 %p, %t, 35; vote.sync.ballot.b32 %r, %p, -1;", |thread| if thread < 32 { u32::MAX } else { 7 });
    each("redux.sync.max.u32 %r, %t, -1;", |thread| thread | 31);
    each("setp.lt.u32 %p, %t, 35; bar.red.popc.u32 %r, 0, %p;", |_| 35);
    each(
        "mov.u32 %r0, s; mad.lo.u32 %r1, %t, 4, %r0; st.shared.u32 [%r1], %t; bar.sync 0; ld.shared.u32 %r, [s+252];",
        |_| 63,
    );
}

#[test]
fn registers_and_memory_start_as_garbage() {
    for body in ["", ".local .u32 x; ld.local.u32 %r, [x];"] {
        let values = run("", body, 2).unwrap();
        assert_ne!(values[0], values[1]);
        assert_eq!(values, run("", body, 2).unwrap());
    }
}

#[test]
fn wrong_programs_are_stopped() {
    use ErrorKind::*;
    let preamble = ".shared .align 2 .b8 s[8]; .const .u32 c = 1; .func f(.param .b32 x) { ret; }";
    let cases = [
        ("ld.shared.u32 %r, [s];", Fault, "misaligned"),
        ("ld.global.u32 %r, [%out+8];", Fault, "out-of-bounds"),
        ("mov.u64 %d0, s; ld.u8 %r, [%d0];", Fault, "out-of-bounds"),
        ("cvta.shared.u64 %d0, s; cvt.u32.u64 %r0, %d0; ld.shared.u8 %r, [%r0];", Fault, "out-of-bounds"),
        ("cvta.const.u64 %d0, c; st.u32 [%d0], 0;", Fault, "write to .const"),
        ("ld.global.nc.u32 %r, [%out];", Fault, "non-coherent"),
        ("{ .param .b64 x; call f, (x); }", Fault, "don't match"),
        ("{ .param .b32 x; st.param.b32 [x+4], 0; }", Fault, "out-of-bounds"),
        ("again: bra again;", Fault, "step limit"),
        ("bar.sync %t;", Fault, "deadlock"),
        ("trap;", Fault, "trap"),
        ("add.s64 %d0, %r0, 1;", Invalid, "32-bit"),
        ("add.s32 %r, %r9, 1;", Invalid, "not declared"),
        ("cvt.f32.s32 %r, %t;", Invalid, "rounding"),
        ("bra nowhere;", Invalid, "no label"),
        ("wgmma.fence.sync.aligned;", Unsupported, "wgmma"),
        ("add.odd.s32 %r, 1, 1;", Unsupported, ".odd"),
    ];
    for (body, kind, words) in cases {
        let error = run(preamble, body, 2).expect_err(body);
        assert!(error.kind() == kind && error.to_string().contains(words), "{body}: {error}");
    }
}
