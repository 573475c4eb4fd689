use lowerdeck_abi::{Language, ParseOptions, Target, parse};

use crate::{NVPTX_C, NVPTX_CL, assert_declares, classify};

#[test]
fn declarators_nest_and_decay() {
    assert_declares(
        NVPTX_C,
        &[
            ("void (*f(int, void (*)(int)))(char);", "ptr @f(i32, ptr)"),
            ("short (f)(int n, int a[n][n], int (int), long (b));", "signext i16 @f(i32, ptr, ptr, i64)"),
            ("typedef int row[4], shape(row); shape *g, f;", "i32 @f(ptr)"),
            ("typedef char t; void f(unsigned t);", "void @f(i32)"),
            ("int x = (1, 2), y[] = { 3, 4 }, f(long unsigned int);", "i32 @f(i64)"),
            ("void f(int * __attribute__((address_space(1))) *);", "void @f(ptr addrspace(1))"),
            ("typedef unsigned h __attribute__((__mode__(__HI__))); void f(h);", "void @f(i16 zeroext)"),
            ("typedef float v __attribute__((vector_size(16))); void f(v);", "void @f(<4 x float>)"),
            ("struct s f(void); struct s { int a; };", "%struct.s @f()"),
        ],
    );
}

#[test]
fn prototypes_may_be_variadic_missing_or_repeated() {
    assert_declares(
        NVPTX_C,
        &[
            ("int f(const char *, ...);", "i32 @f(ptr, ...)"),
            ("int f();", "i32 @f(...)"),
            ("int f() { return '}'; }", "i32 @f()"),
            ("int f(); int f(long); int f();", "i32 @f(i64)"),
            (r#"int f(int) __asm__("" "g");"#, "i32 @g(i32)"),
            ("__attribute__((nvptx_kernel)) void f(int); void f(int n) {}", "ptx_kernel void @f(i32)"),
        ],
    );
    assert_declares(NVPTX_CL, &[("int f();", "i32 @f()")]);
    assert_eq!(classify(NVPTX_C, "int f(int); int f(int); int g(int) asm(\"f\");").1.len(), 1);
}

#[test]
fn standard_names_are_built_in_and_can_be_redeclared() {
    assert_declares(
        NVPTX_C,
        &[
            (
                "#include <stdint.h>\nsize_t f(int8_t, uint16_t, intptr_t, bool);",
                "i64 @f(i8 signext, i16 zeroext, i64, i1 zeroext)",
            ),
            ("typedef int bool; void f(bool, int size_t);", "void @f(i32, i32)"),
        ],
    );
}

#[test]
fn enums_take_the_type_that_holds_them() {
    let cases = [
        ("enum e { a = 0xffffffff }", "i32"),
        ("enum e { a = -1, b = 0x80000000 }", "i64"),
        ("enum __attribute__((packed)) e { a = 255 }", "i8 zeroext"),
        ("enum __attribute__((packed)) e { a = 255, b }", "i16 zeroext"),
        ("enum e : short { a }", "i16 signext"),
    ];
    for (definition, expected) in cases {
        assert_declares(NVPTX_C, &[(&format!("{definition}; void f(enum e);"), &format!("void @f({expected})"))]);
    }
}

#[test]
fn constants_follow_the_arithmetic_of_c() {
    let cases = [
        ("1 + 2 * 3 << 1 | 1", 15),
        ("010 + 0x10 + 0b10", 26),
        ("-1 < 0u ? 1 : 2", 2),
        ("0x80000000 > -1 ? 1 : 2", 2),
        ("2147483648 > -1 ? 1 : 2", 1),
        ("(unsigned char)300 + (_Bool)4", 45),
        ("-7 / 2 + -7 % 2 + 9", 5),
        ("~0u >> 28", 15),
        ("1 || 1 / 0", 1),
        (r"'b' - 'a' + '\n' + '\x01' + '\377'", 11),
        ("sizeof(struct p) + _Alignof(short) + sizeof 1L + sizeof(v)", 16 + 2 + 8 + 12),
        ("__builtin_offsetof(struct p, b) + second", 8 + 6),
    ];
    for (constant, value) in cases {
        let known = "struct p { char a; union { long b; }; }; enum { first = 5, second }; extern int v[3];";
        let (types, functions) = classify(NVPTX_C, &format!("{known} struct s {{ char c[{constant}]; }} f(void);"));
        assert_eq!(types.layout(functions[0].result.as_ref().unwrap().ty).unwrap().size, value, "{constant}");
    }
}

#[test]
fn a_tag_in_a_parameter_list_is_local_to_it() {
    let source = "void g(struct s { int a; } x); struct s { char b; }; void f(struct s);";
    assert_declares(NVPTX_C, &[(source, "void @f(ptr byval(%struct.s.1) align 1)")]);
}

#[test]
fn functions_of_included_files_are_kept_on_request() {
    let source = "# 1 \"main.c\"\n# 1 \"a.h\" 1 3\nint a(void), b(void);\n# 2 \"main.c\" 2\nint b(void), c(void);\n";
    let mut options = ParseOptions::new(Target::Nvptx, Language::C);
    let read = |options| {
        let unit = parse(source, options).unwrap();
        (unit.signatures.into_iter().map(|signature| signature.name).collect::<String>(), unit.left_out)
    };
    assert_eq!(read(options), ("bc".into(), 1));
    options.keep_included = true;
    assert_eq!(read(options), ("abc".into(), 0));
}

#[test]
fn files_are_read_as_people_save_them() {
    let clean =
        "#pragma pack(1)\n// é \\\nint hidden(void);\nstruct é { char a; in\\\nt b; };\nvoid größe(struct é);\n";
    let module = |source: &str| {
        let (types, functions) = classify(NVPTX_C, source);
        types.module(&functions).unwrap()
    };
    let expected = r#"target triple = "nvptx64-nvidia-cuda"

%"struct.\C3\A9" = type <{ i8, i32 }>

declare void @"gr\C3\B6\C3\9Fe"(ptr byval(%"struct.\C3\A9") align 1)
"#;
    for saved in
        [clean, &clean.replace('\n', "\r\n"), &format!("\u{feff}{clean}"), &clean.replace(' ', "\t"), clean.trim()]
    {
        assert_eq!(module(saved), expected, "{saved:?}");
    }
    assert_eq!(module(""), "target triple = \"nvptx64-nvidia-cuda\"\n");
}
