//! Layouts, literals and initialisers.

use lowerdeck_ir::{Address, Definition, Initializer};

use crate::{input, module};

struct Contents {
    bytes: Vec<u8>,
    /// Each with its offset and its size.
    relocations: Vec<(u64, u8, Address)>,
}

/// The size, the alignment and the contents of a variable that follows `@a`, which is in address space 1.
#[track_caller]
fn variable(constant: &str) -> (u64, u64, Contents) {
    let text = format!("@a = addrspace(1) global [9 x i32] undef\n@v = global {constant}");
    let module = module(&[input(&text)]);
    let Definition::Variable(variable) = &module.globals[1].definition else { panic!("no variable") };
    let Initializer { bytes, relocations, .. } = variable.initializer.as_ref().unwrap();
    let relocations = relocations.iter().map(|it| (it.offset, it.size, it.address)).collect();
    (module.types.size(variable.ty), module.types.align(variable.ty), Contents { bytes: bytes.clone(), relocations })
}

#[test]
fn unlisted_types_take_their_layout_from_listed_ones() {
    let cases = [
        ("i1", 1, 1),
        ("i24", 4, 4),
        ("i65", 16, 16),
        ("i520", 96, 32),
        ("x86_fp80", 16, 16),
        ("ptr addrspace(6)", 4, 4),
        ("<3 x i8>", 4, 4),
        ("<9 x i1>", 2, 2),
        ("<3 x i64>", 32, 32),
        ("[3 x i24]", 12, 4),
        ("{i8, i64, i8}", 24, 8),
        ("<{i8, i64}>", 9, 1),
        ("{}", 0, 1),
    ];
    for (ty, size, align) in cases {
        let (own_size, own_align, contents) = variable(&format!("{ty} undef"));
        assert_eq!((own_size, own_align, contents.bytes.len()), (size, align, 0), "{ty}");
    }
}

#[test]
fn literals_have_their_bits() {
    let cases: &[(&str, u128)] = &[
        ("i1 true", 1),
        ("i8 300", 44),
        ("i17 -1", 0x1ffff),
        ("i64 18446744073709551615", u64::MAX.into()),
        ("i32 u0xBEEF", 0xbeef),
        ("i16 s0xF0", 0xfff0),
        ("i100 -18446744073709551616", 0xf_ffff_ffff << 64),
        ("float 0x3FB99999A0000000", 0x3dcc_cccd),
        ("float 1.000000e-01", 0x3dcc_cccd),
        ("float 0x36A0000000000000", 1),
        ("float 0xFFF0000020000000", 0xff80_0001),
        ("float f0x3FB8AA3B", 0x3fb8_aa3b),
        ("float -inf", 0xff80_0000),
        ("float +snan(0x1)", 0x7f80_0001),
        ("float 0x1.8p+1", 0x4040_0000),
        ("double -0.0", 1 << 63),
        ("double +nan(0x5)", 0x7ff8_0000_0000_0005),
        ("half 0xH7BFF", 0x7bff),
        ("half 65519.0", 0x7bff),
        ("half 65520.0", 0x7c00),
        ("half 1.00048828125", 0x3c00),
        ("half 1.000488281250000000000000001", 0x3c01),
        ("half 5.960460e-08", 1),
        ("half 1.0e-2000000000", 0),
        ("half 0.000000000000000000000001e24", 0x3c00),
        ("half 100000000000000000000000000.0e-33", 2),
        ("half 1.0e2000000000", 0x7c00),
        ("half -qnan", 0xfe00),
        ("bfloat 0x4000000000000000", 0x4000),
        ("bfloat 0x7FF4000000000000", 0x7fa0),
        ("half -0x1.8p+1", 0xc200),
        ("x86_fp80 0x7FF8000000000000", 0x7fff_c000_0000_0000_0000),
        ("bfloat 3.14", 0x4049),
        ("fp128 0xL00000000000000013FFF000000000000", 0x3fff << 112 | 1),
        ("fp128 1.0e-1", 0x3ffb_9999_9999_9999_9999_9999_9999_999a),
        ("fp128 1.0e9999", 0x7fff << 112),
        ("x86_fp80 -3.0", 0xc000_c000_0000_0000_0000),
        ("<3 x i4> <i4 1, i4 2, i4 -1>", 0xf21),
        ("<5 x i1> splat (i1 true)", 0x1f),
        ("<2 x i12> <i12 2748, i12 3567>", 0xdef_abc),
        ("{i8, i24, i8} {i8 1, i24 -1, i8 2}", 0x02_00ff_ffff_0000_0001),
        (r#"[4 x i8] c"\\\41\q""#, 0x715c_415c),
        ("i64 bitcast (<2 x i32> <i32 1, i32 2> to i64)", 0x2_0000_0001),
        ("ptr getelementptr ({i8, i32}, ptr null, i32 1, i32 1)", 12),
        (
            "i64 sub (i64 ptrtoint (ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @a, i8 2) to i64),
                i64 ptrtoint (ptr addrspace(1) @a to i64))",
            8,
        ),
    ];
    for &(constant, bits) in cases {
        let bytes = variable(constant).2.bytes;
        assert_eq!(bytes.iter().rfold(0, |high, &byte| high << 8 | u128::from(byte)), bits, "{constant}");
    }
}

#[test]
fn addresses_become_relocations() {
    let constant = "<{i8, ptr, i32}> <{i8 1,
        ptr getelementptr (i32, ptr addrspacecast (ptr addrspace(1) @a to ptr), i64 3),
        i32 sub (i32 ptrtoint (ptr addrspace(1) @a to i32), i32 4)}>";
    let contents = variable(constant).2;
    assert_eq!(contents.bytes, [1]);
    assert_eq!(
        contents.relocations,
        [(1, 8, Address { global: 0, addend: 12, space: 0 }), (9, 4, Address { global: 0, addend: -4, space: 1 })]
    );
}

#[test]
fn zeros_at_the_end_cost_nothing() {
    let (size, _, contents) = variable("{i8, [400000000000 x i8]} {i8 1, [400000000000 x i8] zeroinitializer}");
    assert_eq!((size, contents.bytes), (400_000_000_001, vec![1]));
}

#[test]
fn an_alias_looks_through_other_aliases() {
    let text = "@far = alias i8, getelementptr (i8, ptr @near, i64 2)
        @near = alias i8, ptr getelementptr (i8, ptr @data, i64 1)
        @data = global i32 0";
    let Definition::Alias(alias) = &module(&[input(text)]).globals[0].definition else { panic!("no alias") };
    assert_eq!(alias.target, Address { global: 2, addend: 3, space: 0 });
}
