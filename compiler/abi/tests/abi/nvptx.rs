use crate::{NVPTX_C, NVPTX_CL, assert_declares, function};

#[test]
fn every_aggregate_goes_in_by_value_and_comes_back_directly() {
    for (body, align) in [("", 1), ("float x;", 4), ("short a, b;", 2), ("long a[40];", 8), ("int n, rest[];", 4)] {
        let source = format!("struct s {{ {body} }} f(struct s);");
        assert_declares(NVPTX_C, &[(&source, &format!("%struct.s @f(ptr byval(%struct.s) align {align})"))]);
    }
}

#[test]
fn transparency_has_no_effect() {
    let source = "union __attribute__((transparent_union)) u { int *a; long *b; }; void f(union u);";
    assert_declares(NVPTX_C, &[(source, "void @f(ptr byval(%union.u) align 8)")]);
}

#[test]
fn integers_below_32_bits_are_extended_even_for_kernels() {
    assert_declares(
        NVPTX_CL,
        &[
            ("uchar f(bool, _BitInt(31), int, half);", "zeroext i8 @f(i1 zeroext, i31 signext, i32, half)"),
            ("kernel void f(short, char2);", "ptx_kernel void @f(i16 signext, <2 x i8>)"),
        ],
    );
}

#[test]
fn private_pointers_are_generic() {
    let source = "void f(private int *, global int *, local int *, image3d_t);";
    assert_declares(NVPTX_CL, &[(source, "void @f(ptr, ptr addrspace(1), ptr addrspace(3), ptr addrspace(1))")]);
}

#[test]
fn no_registers_are_counted() {
    assert_eq!(function(NVPTX_C, "void f(int);").arguments[0].registers_left, None);
}
