use lowerdeck_abi::Class;

use crate::{AMDGPU_C, AMDGPU_CL, assert_declares, function};

#[test]
fn integers_below_32_bits_are_extended() {
    assert_declares(
        AMDGPU_C,
        &[
            ("_Bool f(char, unsigned short, int);", "zeroext i1 @f(i8 signext, i16 zeroext, i32)"),
            ("void f(_BitInt(31), unsigned _BitInt(32), _BitInt(33));", "void @f(i31 signext, i32, i33)"),
            ("enum __attribute__((packed)) e { low = -1 } f(_Float16);", "signext i8 @f(half)"),
        ],
    );
}

#[test]
fn empty_records_are_ignored() {
    for body in ["", "int : 3;", "long none[0];", "struct {} inner[2]; union {};"] {
        assert_declares(AMDGPU_C, &[(&format!("struct s {{ {body} }} f(struct s, int);"), "void @f(i32)")]);
    }
}

#[test]
fn a_single_element_is_unwrapped_only_if_it_fills_the_record() {
    assert_declares(
        AMDGPU_C,
        &[
            ("struct s { struct { float x[1][1]; } in; struct {} e; } f(struct s);", "float @f(float)"),
            ("struct s { char c; } f(struct s);", "i8 @f(i8)"),
            ("struct s { _Bool b; } f(struct s);", "i1 @f(i1)"),
            ("struct s { float x __attribute__((aligned(8))); } f(struct s);", "[2 x i32] @f([2 x i32])"),
        ],
    );
}

#[test]
fn small_aggregates_are_packed() {
    let cases = [(2, "i16"), (3, "i32"), (4, "i32"), (5, "[2 x i32]"), (8, "[2 x i32]")];
    for (bytes, packed) in cases {
        let source = format!("struct s {{ char c[{bytes}]; }} f(struct s);");
        assert_declares(AMDGPU_C, &[(&source, &format!("{packed} @f({packed})"))]);
    }
    assert_declares(AMDGPU_C, &[("struct s { char c[9]; } f(struct s);", "%struct.s @f([9 x i8])")]);
}

#[test]
fn each_type_is_charged_its_registers() {
    let vector = |lane: &str, lanes: u32| format!("{lane} __attribute__((ext_vector_type({lanes})))");
    let cases = [
        ("char".into(), 1),
        ("long".into(), 2),
        ("__int128".into(), 4),
        ("int *".into(), 2),
        ("__attribute__((address_space(3))) int *".into(), 1),
        (vector("short", 3), 2),
        (vector("_Float16", 4), 2),
        (vector("char", 4), 4),
        (vector("double", 3), 6),
        (vector("long", 16), 16),
        ("struct { char a, b; }".into(), 1),
        ("struct { char a[5]; }".into(), 2),
        ("struct { double d; }".into(), 0),
        ("struct { char a, b, c; long d; }".into(), 5),
        ("struct { short a[6]; }".into(), 3),
        ("struct { long a : 1, b : 1, c; }".into(), 6),
        ("union { int a[3]; long b; }".into(), 5),
        ("struct { int a[17]; }".into(), 0),
        ("struct { int n, rest[]; }".into(), 0),
    ];
    for (ty, charge) in cases {
        let function = function(AMDGPU_C, &format!("typedef {ty} t; void f(t);"));
        assert_eq!(function.arguments[0].registers_left, Some(16 - charge), "{ty}");
    }
}

#[test]
fn an_aggregate_is_expanded_while_it_fits() {
    let last = |ints: usize| {
        let source = format!("struct s {{ int a, b, c; }}; void f({}struct s);", "int, ".repeat(ints));
        let argument = function(AMDGPU_C, &source).arguments.pop().unwrap();
        (argument.class, argument.rule.name, argument.registers_left)
    };
    assert_eq!(last(12), (Class::Expand, "fits the registers", Some(1)));
    assert_eq!(last(13), (Class::Expand, "fits the registers", Some(0)));
    assert_eq!(last(14), (Class::ByRef, "over the budget", Some(2)));
    assert_eq!(last(17), (Class::ByRef, "over the budget", Some(0)));
}

#[test]
fn the_budget_does_not_wrap_under_a_packed_aggregate() {
    let source = format!(
        "struct p {{ int a, b; }}; struct s {{ int a[3]; }}; void f({}struct p, struct s);",
        "int, ".repeat(15)
    );
    let classes: Vec<_> = function(AMDGPU_C, &source).arguments[15..].iter().map(|each| each.class).collect();
    assert_eq!(classes, [Class::Coerce, Class::ByRef]);
}

#[test]
fn a_result_has_a_budget_of_its_own() {
    assert_declares(
        AMDGPU_C,
        &[
            ("struct s { int a[16]; } f(struct s);", "%struct.s @f([16 x i32])"),
            (
                "struct s { int a[17]; } f(struct s);",
                "void @f(ptr addrspace(5) sret(%struct.s) align 4, ptr addrspace(5) byref(%struct.s) align 4)",
            ),
        ],
    );
}

#[test]
fn expansion_passes_padding_too() {
    let source = "struct s { char a; int b __attribute__((aligned(8))); }; void f(struct s);";
    assert_declares(AMDGPU_C, &[(source, "void @f(i8, [7 x i8], i32, [4 x i8])")]);
}

#[test]
fn a_flexible_array_forces_memory() {
    let expected = "void @f(ptr addrspace(5) sret(%struct.s) align 2, ptr addrspace(5) byval(%struct.s) align 2)";
    assert_declares(
        AMDGPU_C,
        &[
            ("struct s { short n, rest[]; } f(struct s);", expected),
            ("struct s { char c; struct { short n, rest[]; } tail; } f(struct s);", expected),
        ],
    );
}

#[test]
fn a_transparent_union_is_its_first_member_as_an_argument() {
    let cases = [
        ("short a; unsigned short b;", "i16 @f(i16 signext)"),
        ("int *a; long b;", "[2 x i32] @f(ptr)"),
        // The attribute is dropped from these two.
        ("float a; int b;", "i32 @f(i32)"),
        ("short a; char b;", "i16 @f(i16)"),
    ];
    for (members, expected) in cases {
        let source = format!("typedef union {{ {members} }} u __attribute__((transparent_union)); u f(u);");
        assert_declares(AMDGPU_C, &[(&source, expected)]);
    }
}

#[test]
fn kernels_unwrap_never_extend_and_take_aggregates_by_reference() {
    assert_declares(
        AMDGPU_CL,
        &[
            ("kernel void f(char c, global int *p);", "amdgpu_kernel void @f(i8, ptr addrspace(1))"),
            ("struct s { float2 v; }; kernel void f(struct s);", "amdgpu_kernel void @f(<2 x float>)"),
            (
                "union __attribute__((transparent_union)) u { char a, b; }; kernel void f(union u);",
                "amdgpu_kernel void @f(i8)",
            ),
            (
                "struct s {}; kernel void f(struct s);",
                "amdgpu_kernel void @f(ptr addrspace(4) byref(%struct.s) align 1)",
            ),
            (
                "struct s { short a, b; }; kernel void f(struct s);",
                "amdgpu_kernel void @f(ptr addrspace(4) byref(%struct.s) align 2)",
            ),
        ],
    );
}

#[test]
fn opencl_pointers_have_the_targets_address_spaces() {
    let source = "void f(int *, local int *, __constant int a[], read_only image2d_t, sampler_t);";
    let expected = "void @f(ptr addrspace(5), ptr addrspace(3), ptr addrspace(4), ptr addrspace(4), ptr addrspace(4))";
    assert_declares(AMDGPU_CL, &[(source, expected)]);
}

#[test]
fn complex_numbers_are_aggregates() {
    assert_declares(
        AMDGPU_C,
        &[("_Complex double f(_Complex float, _Complex double);", "{ double, double } @f([2 x i32], double, double)")],
    );
}
