//! What instructions become.

use lowerdeck_ir::{Body, Field, Op, Order, Scope};
use lowerdeck_read::BodyReader;

use crate::{OPAQUE_TEXT, code, input, module};

#[test]
fn an_address_adds_its_constants_last() {
    let text = "define ptr @f(ptr %p, i32 %i, i64 %j) {
        %same = getelementptr {i8, i64}, ptr %p, i64 0, i32 0
        %q = getelementptr inbounds {i8, [4 x [3 x i8]], i64}, ptr %same, i64 -1, i32 1, i32 %i, i64 %j
        ret ptr %q }";
    let expected = [
        "%3: i64 = sext %1",
        "%4: i64 = mul nsw %3, i64 3",
        "%5: ptr = ptradd inbounds %0, %4",
        "%6: ptr = ptradd inbounds %5, %2",
        "%7: ptr = ptradd inbounds %6, i64 -23",
        "return %7",
    ];
    assert_eq!(code(text), expected);
}

#[test]
fn offsets_have_the_width_and_shape_of_their_pointers() {
    let text = r#"target datalayout = "p1:32:32-p3:32:32"
        define <2 x ptr addrspace(3)> @f(ptr addrspace(3) %p, <2 x i64> %i, ptr addrspace(1) %wide, i64 %j) {
        %g = getelementptr i8, ptr addrspace(1) %wide, i64 %j
        %q = getelementptr i16, ptr addrspace(3) %p, <2 x i64> %i
        ret <2 x ptr addrspace(3)> %q }"#;
    let expected = [
        "%4: ptr addrspace(1) = ptradd %2, %3",
        "%5: <2 x ptr addrspace(3)> = build %0, %0",
        "%6: <2 x i32> = trunc %1",
        "%7: <2 x i32> = mul %6, <i32 2, i32 2>",
        "%8: <2 x ptr addrspace(3)> = ptradd %5, %7",
    ];
    assert_eq!(code(text)[..5], expected);
}

#[test]
fn aggregates_are_loaded_and_stored_by_leaves() {
    let text = "define void @f(ptr %p) {
        %a = load {i64, {}, i16}, ptr %p, align 16
        %b = insertvalue {i64, {}, i16} %a, i64 5, 0
        store {i64, {}, i16} %b, ptr %p, align 2
        ret void }";
    let expected = [
        "%1: i64 = load %0, align 16",
        "%2: ptr = ptradd inbounds nuw %0, i64 8",
        "%3: i16 = load %2, align 8",
        "store %0, i64 5, align 2",
        "%4: ptr = ptradd inbounds nuw %0, i64 8",
        "store %4, %3, align 2",
    ];
    assert_eq!(code(text)[..6], expected);
}

#[test]
fn every_version_of_an_aggregate_keeps_its_leaves() {
    let mut below = crate::chance(1);
    let (mut text, mut versions) = (String::from("define [4 x i8] @f() {\n"), vec![[0; 4]]);
    text += "%a0 = insertvalue [4 x i8] zeroinitializer, i8 0, 0\n";
    for number in 1..100 {
        let (old, place) = (below(number), below(4));
        versions.push(versions[old]);
        versions[number][place] = number;
        text += &format!("%a{number} = insertvalue [4 x i8] %a{old}, i8 {number}, {place}\n");
    }
    for (number, [a, b, c, d]) in versions.iter().enumerate() {
        assert_eq!(
            code(&format!("{text} ret [4 x i8] %a{number} }}"))[0],
            format!("return i8 {a}, i8 {b}, i8 {c}, i8 {d}")
        );
    }
}

#[test]
fn phis_get_one_entry_for_each_reachable_predecessor() {
    let text = "@g = addrspace(3) global i8 0
        define ptr @f(i8 %k) {
        a: switch i8 %k, label %join [ i8 1, label %join  i8 2, label %join ]
        dead: %self = bitcast ptr %self to ptr  br label %join
        join: %r = phi ptr [ %self, %dead ], [ addrspacecast (ptr addrspace(3) @g to ptr), %a ],
            [ addrspacecast (ptr addrspace(3) @g to ptr), %a ], [ addrspacecast (ptr addrspace(3) @g to ptr), %a ]
        ret ptr %r }";
    let code = code(text);
    assert_eq!(code[0], "%1: ptr = addrspacecast @g");
    assert_eq!(code[3..], ["switch %0, i8 1, i8 2, b1, b1, b1", "%4: ptr = phi [%1, b0]", "return %4"]);
}

#[test]
fn values_may_be_written_before_their_definitions() {
    let text = "define i8 @f(ptr %p) {
        br label %first
        second: %x = extractvalue {i8, i8} %pair, 1  ret i8 %x
        first: %pair = call {i8, i8} %p()  br label %second }";
    assert_eq!(code(text), ["jump b2", "return %2", "%1: i8, %2: i8 = call %0", "jump b1"]);
}

#[test]
fn atomics_carry_their_order_scope_and_alignment() {
    let text = r#"define void @f(ptr %p) {
        cmpxchg ptr %p, i64 0, i64 1 syncscope("agent") release acquire
        atomicrmw usub_sat ptr %p, i16 1 syncscope("workgroup") monotonic
        load atomic i32, ptr %p unordered, align 8
        ret void }"#;
    let mut body = Body::default();
    module(&[input(text)]).read_body(0, &mut BodyReader::default(), &mut body).unwrap();
    let function = &body.function;
    let expected = [
        (Op::CMPXCHG, Order::AcqRel, Scope::Device, 8),
        (Op::ATOMIC_USUB_SAT, Order::Monotonic, Scope::Block, 2),
        (Op::LOAD, Order::Monotonic, Scope::System, 8),
    ];
    for (&value, (op, order, scope, align)) in function[function.blocks().next().unwrap()].iter().zip(expected) {
        let access = function[value].access();
        let found = (function[value].op, access.get(Field::ORDER), access.get(Field::SCOPE), access.align());
        assert_eq!(found, (op, order as u32, scope as u32, align));
    }
}

#[test]
fn metadata_marks_loops_loads_and_lines() {
    let code = code(OPAQUE_TEXT).join("\n");
    assert_eq!(code.matches("branch nounroll").count(), 1);
    assert!(code.contains("i32 = load %0, align 4, invariant"));
    assert!(code.contains("i32 1 at /usr/step.h:20:9 in _Z4stepv at /src/opaque.cu:4:2 in kernel\n"));
    assert!(!crate::code(&OPAQUE_TEXT.replace("LineTablesOnly", "NoDebug")).concat().contains(" at "));
}

#[test]
fn threads_share_the_types_that_bodies_spell() {
    let function = |n| format!("define void @f{n}() {{ call void @f0([{} x i8] undef) ret void }}\n", n % 50);
    let text: String = (0..200).map(function).collect();
    let module = module(&[input(&text)]);
    let types = || {
        let (mut reader, mut body) = (BodyReader::default(), Body::default());
        Vec::from_iter(
            (0..200).map(|id| module.read_body(id, &mut reader, &mut body).map(|()| body.call_args[0].ty).unwrap()),
        )
    };
    let [first, second] = std::thread::scope(|scope| [(); 2].map(|()| scope.spawn(types)).map(|it| it.join().unwrap()));
    assert_eq!(first, second);
    assert!((0..).zip(first).all(|(n, ty)| module.types.size(ty) == n % 50));
}
