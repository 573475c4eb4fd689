//! Single instructions, against values worked out from the PTX ISA.

use lowerdeck_simulator::{Device, Grid};

/// Runs `code`, which leaves its result in `%h`, `%r`, `%d` or `%p`; the others stay zero.
fn evaluate(code: &str) -> u64 {
    let ptx = format!(
        ".entry k(.param .u64 out) {{
            .reg .b16 %h, %h<3>; .reg .b32 %r, %r<3>; .reg .b64 %d, %d<3>; .reg .pred %p; .reg .b128 %q<3>;
            .shared .align 16 .b8 s[16];
            mov.b16 %h, 0; mov.b32 %r, 0; mov.b64 %d, 0; mov.pred %p, 0;
            {code};
            cvt.u64.u16 %d0, %h; or.b64 %d, %d, %d0; cvt.u64.u32 %d0, %r; or.b64 %d, %d, %d0; @%p or.b64 %d, %d, 1;
            ld.param.u64 %d0, [out]; st.global.u64 [%d0], %d;
        }}"
    );
    let mut device = Device::load(&ptx).unwrap_or_else(|error| panic!("{code}: {error}"));
    let out = device.allocate(&[0; 8]);
    device.launch("k", Grid::linear(1, 1), &[&out.to_le_bytes()]).unwrap_or_else(|error| panic!("{code}: {error}"));
    u64::from_le_bytes(device.read(out, 8).unwrap().try_into().unwrap())
}

/// Each line is `code => hexadecimal result`.
fn check(table: &str) {
    for (code, wanted) in table.trim().lines().map(|line| line.split_once(" => ").unwrap()) {
        assert_eq!(format!("{:x}", evaluate(code)), wanted, "{}", code.trim());
    }
}

#[test]
fn integers() {
    check(
        "mul.hi.s32 %r, -2, 0x40000001 => ffffffff
        mul.hi.u64 %d, -1, -1 => fffffffffffffffe
        mad.wide.s16 %r, -2, 3, 1 => fffffffb
        mul24.hi.u32 %r, 0x1ffffff, 0x100 => ffff
        add.sat.s32 %r, 0x7fffffff, 1 => 7fffffff
        rem.s16 %h, -7, 2 => ffff
        shr.s32 %r, -8, 100 => ffffffff
        shl.b64 %d, 1, 64 => 0
        add.u16x2 %r, 0x0001ffff, 0x00010001 => 20000
        max.s16x2 %r, 0xffff0005, 0x00010004 => 10005
        add.cc.u32 %r0, -1, 1; addc.cc.u32 %r0, -1, 0; addc.u32 %r, 5, 0 => 6
        sub.cc.u64 %d0, 0, 1; subc.u64 %d, 5, 1 => 3
        mad.lo.cc.u32 %r0, -1, -1, -1; madc.hi.u32 %r, -1, -1, 0 => ffffffff
        dp4a.s32.u32 %r, 0x000002ff, 0x000003ff, 1 => ffffff08",
    );
}

#[test]
fn bit_fields() {
    check(
        "bfe.s32 %r, 0x0a00, 8, 4 => fffffffa
        bfe.s32 %r, 0x80000000, 40, 4 => ffffffff
        bfe.s32 %r, -1, 4, 0 => 0
        bfe.u64 %d, -1, 60, 8 => f
        bfi.b32 %r, 0xab, 0x11111111, 28, 8 => b1111111
        prmt.b32 %r, 0x33221180, 0x77665544, 0x8741 => ff774411
        prmt.b32.b4e %r, 0x33221100, 0x77665544, 1 => 66770011
        shf.l.wrap.b32 %r, 0x80000000, 1, 33 => 3
        shf.r.clamp.b32 %r, 1, 2, 33 => 2
        lop3.b32 %r, 0xf0, 0xcc, 0xaa, 0x1a => 1a
        brev.b32 %r, 6 => 60000000
        clz.b64 %r, 0 => 40
        bfind.s32 %r, -5 => 2
        bfind.shiftamt.u32 %r, 0 => ffffffff
        szext.wrap.s32 %r, 0x18, 4 => fffffff8
        bmsk.clamp.b32 %r, 30, 40 => c0000000
        mov.b128 %q0, {1, 2}; mov.b128 {_, %d}, %q0 => 2",
    );
}

#[test]
fn floats() {
    check(
        "add.rp.f32 %r, 0f3F800000, 0f00000001 => 3f800001
        add.rp.ftz.f32 %r, 0f3F800000, 0f00000001 => 3f800000
        sub.rm.f64 %d, 1.0, 1.0 => 8000000000000000
        mul.rz.f32 %r, 0f7F000000, 4.0 => 7f7fffff
        mul.rn.sat.f32 %r, 0f7F800000, 0.0 => 0
        sqrt.rp.f32 %r, 2.0 => 3fb504f4
        sqrt.rz.f64 %d, 2.0 => 3ff6a09e667f3bcc
        div.rn.f32 %r, 1.0, 3.0 => 3eaaaaab
        div.full.f32 %r, 1.0, 3.0 => 3eaaaaaa
        ex2.approx.f32 %r, 3.0 => 41000000
        min.f32 %r, 0.0, -0.0 => 80000000
        max.f32 %r, 0f7FC00000, 1.0 => 3f800000
        max.NaN.f32 %r, 0f7FC00000, 1.0 => 7fffffff
        mov.b32 %r0, 0x3c004000; fma.rn.f16x2 %r, %r0, %r0, %r0 => 40004600
        mul.f32 %r0, 0f3F800800, 0f3F800800; sub.f32 %r, %r0, 1.0 => 3a000400
        mul.rn.f32 %r0, 0f3F800800, 0f3F800800; sub.f32 %r, %r0, 1.0 => 3a000000",
    );
}

#[test]
fn comparisons_and_conversions() {
    check(
        "setp.ltu.f32 %p, 0f7FC00000, 1.0 => 1
        setp.ne.f32 %p, 0f7FC00000, 1.0 => 0
        setp.lt.and.s16 %p, -1, 0, !%p => 1
        set.gt.f32.u32 %r, -1, 0 => 3f800000
        slct.u32.s32 %r, 1, 2, -1 => 2
        cvt.s32.s8 %r, 0x80 => ffffff80
        cvt.sat.u8.s32 %r, 300 => ff
        cvt.rni.s32.f32 %r, 2.5 => 2
        cvt.rzi.u16.f32 %h, -3.0 => 0
        cvt.rmi.f32.f32 %r, -0.5 => bf800000
        cvt.rz.f32.u64 %r, -1 => 5f7fffff
        cvt.rn.f16.f64 %h, 0d3FF0020000000001 => 3c01
        cvt.rn.bf16x2.f32 %r, 1.0, 2.0 => 3f804000",
    );
}

#[test]
fn memory() {
    check(
        "st.shared.v2.u16 [s+4], {1, 0x8002}; ld.shared.s16 %r, [s+6] => ffff8002
        mov.u32 %r0, s; st.shared.u8 [%r0+1], 7; cvta.shared.u64 %d0, s; ld.u8 %r, [%d0+1] => 7
        cvta.shared.u64 %d0, s; isspacep.shared %p, %d0 => 1
        st.shared.u32 [s], 5; red.shared.inc.u32 [s], 5; atom.shared.dec.u32 %r0, [s], 9; ld.shared.u32 %r, [s] => 9
        st.shared.v2.u64 [s], {1, 2}; mov.b128 %q0, {1, 2}; mov.b128 %q1, {3, 4}; atom.shared.cas.b128 %q2, [s], %q0, %q1; ld.shared.u64 %d, [s+8] => 4
        st.shared.v2.u64 [s], {1, 2}; mov.b128 %q0, {1, 9}; mov.b128 %q1, {3, 4}; atom.shared.cas.b128 %q2, [s], %q0, %q1; ld.shared.u64 %d, [s] => 1
        stacksave.u64 %d0; alloca.u64 %d1, 4, 16; st.local.u32 [%d1], 3; ld.local.u32 %r, [%d1]; stackrestore.u64 %d0 => 3",
    );
}
