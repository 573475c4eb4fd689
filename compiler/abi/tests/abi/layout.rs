use lowerdeck_abi::{Language, Target};

use crate::{AMDGPU_C, AMDGPU_CL, NVPTX_C, NVPTX_CL, classify};

/// Checks the size, alignment and LLVM type of each `t`.
#[track_caller]
fn assert_layouts(dialect: (Target, Language), cases: &[(&str, u64, u64, &str)]) {
    for &(source, size, align, body) in cases {
        let (types, functions) = classify(dialect, &format!("{source} t; void f(__typeof(t));"));
        let ty = functions[0].arguments[0].ty;
        let layout = types.layout(ty).unwrap();
        let module = types.module(&functions).unwrap();
        let definition = format!("{} = type ", types.llvm_type(ty).unwrap());
        let found = module.lines().find_map(|line| line.strip_prefix(&definition)).unwrap();
        assert_eq!((layout.size, layout.align, found), (size, align, body), "{source}");
    }
}

#[test]
fn fields_are_aligned_packed_and_padded() {
    assert_layouts(
        NVPTX_C,
        &[
            ("struct { char a; long b; char c; }", 24, 8, "{ i8, i64, i8 }"),
            ("struct __attribute__((packed)) { char a; long b; }", 9, 1, "<{ i8, i64 }>"),
            ("struct { char a; int b __attribute__((packed, aligned(2))); }", 6, 2, "<{ i8, i8, i32 }>"),
            ("struct { char a; } __attribute__((aligned))", 16, 16, "{ i8, [15 x i8] }"),
            ("struct { char a; _Alignas(long) char b; }", 16, 8, "{ i8, [7 x i8], i8, [7 x i8] }"),
            ("typedef int low __attribute__((aligned(1))); struct { char a; low b; }", 5, 1, "<{ i8, i32 }>"),
            ("struct { struct {} e; _Bool b; _BitInt(17) i; }", 8, 4, "{ i8, i32 }"),
        ],
    );
}

#[test]
fn pragma_pack_caps_alignment_until_it_is_popped() {
    assert_layouts(
        NVPTX_C,
        &[
            ("#pragma pack(2)\nstruct { char a; long b; }", 10, 2, "<{ i8, i8, i64 }>"),
            (
                "#pragma pack(4)\n#pragma pack(push, 1)\n#pragma pack(pop)\nstruct { int a; long b; }",
                12,
                4,
                "<{ i32, i64 }>",
            ),
            ("#pragma pack(1)\n#pragma pack()\nstruct { char a; long b; }", 16, 8, "{ i8, i64 }"),
        ],
    );
}

#[test]
fn bit_fields_share_units() {
    assert_layouts(
        NVPTX_C,
        &[
            ("struct { int a : 3, b : 7; }", 4, 4, "{ i16, [2 x i8] }"),
            ("struct { int a : 8, b : 8, c : 8; }", 4, 4, "{ i32 }"),
            ("struct { int a : 20; char b; }", 4, 4, "{ [3 x i8], i8 }"),
            ("struct { int a : 20, b : 20; }", 8, 4, "{ i32, i32 }"),
            ("struct { char a : 2; int : 0; char b : 2; }", 5, 1, "{ i8, [3 x i8], i8 }"),
            ("struct __attribute__((packed)) { char a : 4; int b : 30; }", 5, 1, "{ [5 x i8] }"),
        ],
    );
}

#[test]
fn a_union_is_stored_as_its_most_aligned_member() {
    assert_layouts(NVPTX_C, &[("union { char a[5]; float b; int c; }", 8, 4, "{ float, [4 x i8] }")]);
}

#[test]
fn a_union_whose_null_is_not_zero_is_stored_as_its_first_member() {
    assert_layouts(
        AMDGPU_CL,
        &[
            ("union { local int *p; long n; }", 8, 8, "{ ptr addrspace(3), [4 x i8] }"),
            ("union { struct { int *p; } s[2]; long n; }", 8, 8, "{ [2 x %struct.anon] }"),
            ("union { local int *p[2]; long n; }", 8, 8, "{ i64 }"),
            ("union { int n; local int *p; long m; }", 8, 8, "{ i64 }"),
        ],
    );
}

#[test]
fn the_targets_and_languages_differ() {
    let wide = "struct { char a; __int128 b; }";
    assert_layouts(AMDGPU_C, &[(wide, 32, 16, "{ i8, [15 x i8], i128 }")]);
    assert_layouts(NVPTX_C, &[(wide, 32, 16, "{ i8, i128 }")]);

    let atomic = "struct { _Atomic(_Complex float) a; }";
    assert_layouts(AMDGPU_C, &[(atomic, 8, 8, "{ { float, float } }")]);
    assert_layouts(NVPTX_C, &[(atomic, 8, 4, "{ { float, float } }")]);

    let long = "struct { long long a; long double b; }";
    assert_layouts(NVPTX_C, &[(long, 16, 8, "{ i64, double }")]);
    assert_layouts(NVPTX_CL, &[(long, 32, 16, "{ i128, fp128 }")]);
}

#[test]
fn three_lanes_take_the_room_of_four() {
    assert_layouts(NVPTX_CL, &[("struct { float3 v; char c; }", 32, 16, "{ <3 x float>, i8 }")]);
}
