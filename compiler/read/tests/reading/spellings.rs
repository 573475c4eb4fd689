//! Different ways to write one module.

use lowerdeck_ir::Definition;

use crate::{OPAQUE_TEXT, TYPED_TEXT, code, input, list, module};

#[test]
fn how_a_file_is_saved_changes_nothing() {
    let clean = list(&[input(OPAQUE_TEXT)]).unwrap();
    let uncommented = OPAQUE_TEXT.split_once('\n').unwrap().1;
    let saved = [
        OPAQUE_TEXT.replace('\n', "\r\n"),
        OPAQUE_TEXT.replace("  ", "\t"),
        format!("\u{feff}{}", OPAQUE_TEXT.trim_end()),
        OPAQUE_TEXT.replace('\n', " ; } \" { é @llvm.none\n"),
        uncommented.replace(", i", " /* }\n\" ; */,\ni"),
        uncommented.replace('\n', " "),
    ];
    for (number, text) in saved.iter().enumerate() {
        assert_eq!(list(&[input(text)]).as_ref(), Ok(&clean), "form {number}");
    }
    assert!(module(&[input("")]).globals.is_empty());
}

#[test]
fn typed_pointers_are_read_as_opaque_ones() {
    let code = code(TYPED_TEXT);
    assert_eq!(code[..2], ["%2: ptr = ptradd inbounds %0, i64 8", "%3: ptr = load %2, align 8"]);
    assert!(code[6].starts_with("%8: float = atomic_fadd %1, float 0x3fc00000"));
    assert_eq!(code[11], "call @visit, %11");
}

#[test]
fn annotations_and_old_attributes_reach_the_header() {
    let text = TYPED_TEXT.replace("byval(%cell)", "byval");
    let module = module(&[input(&text)]);
    let Definition::Function(header) = &module.globals[3].definition else { panic!("no function") };
    let param = header.signature.params[0];
    assert!(header.is_kernel && param.grid_constant);
    assert_eq!((param.byval.map(|ty| module.types.size(ty)), param.stack_align), (Some(32), Some(8)));
}

#[test]
fn names_and_numbers_may_be_implied_skipped_or_quoted() {
    let text = r#"define i8 @f(i8, i8 %7) {
        add i8 %0, %7
        %"\61 }" = xor i8 %9, 1
        br label %4000000000
        4000000000: %"b" = phi i8 [ %"a }", %8 ]
        ret i8 %b }"#;
    let expected = ["%2: i8 = add %0, %1", "%3: i8 = xor %2, i8 1", "jump b1", "%4: i8 = phi [%3, b0]", "return %4"];
    assert_eq!(code(text), expected);
}

#[test]
fn unknown_attributes_and_metadata_are_skipped() {
    let text = r#"define novel(1, 2) i8 @f(ptr shiny "a"="b" %p) future(x: y)
        denormal_fpenv(float: preservesign) #3 !new !{} {
        %x = call newcc fresh i8 @f(ptr shiny(4) null) latest #9, !new !DIUnheardOf(a: 1)
        ret i8 %x }
        attributes #3 = { noinline later=4 "k"="v" }"#;
    assert_eq!(code(text), ["%1: i8 = call @f, ptr 0", "return %1"]);
    let module = module(&[input(text)]);
    let Definition::Function(header) = &module.globals[0].definition else { panic!("no function") };
    let attributes = &module.attributes[header.attributes as usize];
    assert!(attributes.no_inline);
    assert_eq!(attributes.get("k"), Some("v"));
    assert_eq!(attributes.get("denormal-fp-math-f32"), Some("preserve-sign,preserve-sign"));
}

#[test]
fn intrinsics_need_no_declaration() {
    let text = "define i8 @f(i8 %x) { %y = call i8 @llvm.ctpop.i8(i8 %x) ret i8 %y }";
    assert_eq!(code(text)[0], "%1: i8 = call @llvm.ctpop.i8, %0");
}
