use lowerdeck_abi::{Language, ParseOptions, Target, Unit, parse};

fn read(source: &str) -> lowerdeck_abi::Result<Unit> {
    parse(source, ParseOptions::new(Target::Amdgpu, Language::C))
}

#[test]
fn errors_give_the_place_and_the_cause() {
    let cases = [
        ("int a;\r\n  #define N 4", "2:3: `#define` needs a preprocessor; run the file through `clang -E` first"),
        ("void f(void) {\n#if 0\n}", "2:1: `#if` needs a preprocessor"),
        ("#include <stdio.h>", "1:1: `#include` needs a preprocessor"),
        ("#pragma pack(push, label, 2)", "1:1: write `#pragma pack` with"),
        ("#pragma pack(3)", "1:1: `#pragma pack` takes 1, 2, 4, 8 or 16, not `3`"),
        ("#pragma pack(pop)", "1:1: this `#pragma pack(pop)` has no `push`"),
        ("#pragma ms_struct on", "1:1: the `ms_struct` pragma is not supported"),
        ("_Pragma(\"pack(1)\")", "1:1: `_Pragma` needs a preprocessor"),
        ("\u{feff}EXPORT int f(void);", "1:1: unknown type `EXPORT`; declare it"),
        ("int \\\n\\\r\n é[N];", "3:4: unknown constant `N`"),
        ("kernel void f(void);", "1:1: unknown type `kernel`; it belongs to OpenCL C"),
        ("struct s { int a; }\nint f(void);", "2:1: this is a second type; is a `;` missing"),
        ("int f(int a\n", "1:12: expected `)`, but the file ends"),
        ("int f(void) { if (1) { }", "1:13: this `{` is not closed"),
        ("int a; /* b", "1:8: this comment has no `*/`"),
        ("i\0n\0t\0", "1:2: stray character U+0000"),
        ("short long a;", "1:1: `short long` is not a type"),
        ("void f(int, struct s a);", "1:13: `struct s` has no definition here"),
        ("struct s { struct s inner; };", "1:21: `struct s` has no definition here"),
        ("struct s {}; struct s {};", "1:21: `struct s` is defined twice"),
        ("struct s {}; union s *p;", "1:20: `s` was declared before as `struct s`"),
        ("struct s { char a : 9; };", "1:17: this bit-field is wider than its type"),
        ("struct s { float a : 1; };", "1:18: a bit-field must be an integer"),
        ("struct s { int a[], b; };", "1:16: a flexible array must be the last field"),
        ("int a[2 - 3];", "1:7: this is -1, and can't be negative"),
        ("int a, b[__alignof__(a)];", "1:10: `__alignof__` of a value is not supported"),
        ("int a[1 / 0];", "1:9: `/` by 0 is undefined"),
        ("int a __attribute__((aligned(3)));", "1:22: an alignment must be a power of two"),
        ("struct __attribute__((ms_struct)) s;", "1:23: `ms_struct` changes how values are passed"),
        ("int f(int) __attribute__((overloadable));", "1:27: `overloadable` mangles the name"),
        ("int f(int); int f(long);", "1:17: `f` was declared before with other types"),
        ("__attribute__((amdgpu_kernel)) int f(void);", "1:36: a kernel must return `void`"),
        ("__attribute__((address_space(7))) int *p;", "1:39: pointers into address space 7 are too wide"),
        ("_BitInt(129) a;", "1:1: this `_BitInt` must have 2 to 128 bits"),
        ("int a __attribute__((ext_vector_type(9000)));", "1:5: a vector must have 1 to 8192 lanes"),
        ("char a[1L << 40][1L << 40];", "1:7: this type is past the limit of 2^48 bytes"),
    ];
    for (source, expected) in cases {
        let error = read(source).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{source}\n{error}");
    }
}

#[test]
fn deep_nesting_is_refused() {
    let openers = [
        ("int ", "("),
        ("", "struct { "),
        ("void f", "(void g"),
        ("int a[", "("),
        ("int a[", "- "),
        ("int a[", "1 ? 1 : "),
        ("int a[", "1 || 1 + ("),
        ("int a[", "(int)"),
        ("int a[", "sizeof "),
        ("int a[", "sizeof(int["),
        ("", "typeof("),
        ("", "_Atomic("),
        ("", "_Alignas("),
        ("", "enum e : "),
        ("", "enum { a = (enum { b = sizeof("),
        ("", "struct __attribute__((aligned(sizeof("),
    ];
    for (head, opener) in openers {
        let error = read(&format!("{head}{}", opener.repeat(5000))).unwrap_err();
        assert!(error.message.contains("limit of 128 levels"), "{opener}: {error}");
    }
    assert!(read(&format!("int a{};", "[1]".repeat(257))).unwrap_err().message.contains("256 dimensions"));
}

#[test]
fn long_chains_and_deep_bodies_are_no_nesting() {
    const LINKS: usize = 20_000;
    // Each union holds the one before twice, so a walk over fields would never end.
    let unions: String = (0..LINKS).map(|n| format!("union u{} {{ union u{n} a, b; }};", n + 1)).collect();
    let functions: String = (0..LINKS).map(|n| format!("typedef t{n} *t{}(t{n});", n + 1)).collect();
    let body = "{".repeat(LINKS) + &"}".repeat(LINKS);
    let source =
        format!("union u0 {{ int a[3]; }}; {unions} typedef int t0; {functions} void f(union u{LINKS} u) {body}");
    let unit = read(&source).unwrap();
    let function = unit.types.classify(&unit.signatures[0]).unwrap();
    assert_eq!(function.arguments[0].rule.name, "over the budget");
    assert_eq!(unit.types.module(&[function]).unwrap().matches(" = type ").count(), LINKS + 1);
}

#[test]
fn a_mangled_source_is_read_or_gets_a_place() {
    let source = "# 1 \"a.c\" \n #pragma pack ( push , 2 ) \n enum e : char { a = 'x' , b = 1 << 2 } ; \
        typedef float v __attribute__ ( ( vector_size ( 16 ) , aligned ( 4 ) ) ) ; \
        struct s { _Bool c : 1 , : 0 ; union { v d ; _Atomic ( long ) e [ b ? 3 : 0 ] ; } ; _BitInt ( 7 ) f [ ] ; } ; \
        struct s ( * g ( struct s é , enum e , ... ) ) [ sizeof ( v ) / 2 ] asm ( \"h\" ) ; void i ( ) { ; }";
    let words: Vec<&str> = source.split(' ').collect();
    assert_eq!(read(source).unwrap().signatures.len(), 2);
    let mut state = 1u64;
    let mut pick = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        (state >> 33) as usize % words.len()
    };
    for round in 0..5000 {
        let mut mangled = words.clone();
        for _ in 0..=round % 3 {
            mangled[pick()] = if round % 2 == 0 { words[pick()] } else { "" };
        }
        let mangled = mangled.join(" ");
        match read(&mangled) {
            Ok(unit) => assert!(unit.signatures.iter().all(|each| unit.types.classify(each).is_ok()), "{mangled}"),
            Err(error) => assert!(mangled.is_char_boundary(error.position.unwrap().offset), "{mangled}"),
        }
    }
}
