; Instructions that ptxas miscompiles are avoided at every level. docs/hazards.md lists them.
; RUN: -mcpu=sm_80 -O0 | check CHECK,O0
; RUN: -mcpu=sm_80 -O2 | check CHECK,O2

; CHECK-LABEL: ) wrapping_abs_i16(
; CHECK-NOT: abs.s
define i16 @wrapping_abs_i16(i16 %x) {
  %y = call i16 @llvm.abs.i16(i16 %x, i1 false)
  ret i16 %y
}

; CHECK-LABEL: ) plain_abs_i16(
; CHECK: abs.s
define i16 @plain_abs_i16(i16 %x) {
  %y = call i16 @llvm.abs.i16(i16 %x, i1 true)
  ret i16 %y
}

; CHECK-LABEL: ) wrapping_abs_i32(
; CHECK-NOT: abs.s
define i32 @wrapping_abs_i32(i32 %x) {
  %y = call i32 @llvm.abs.i32(i32 %x, i1 false)
  ret i32 %y
}

; CHECK-LABEL: ) plain_abs_i32(
; CHECK: abs.s
define i32 @plain_abs_i32(i32 %x) {
  %y = call i32 @llvm.abs.i32(i32 %x, i1 true)
  ret i32 %y
}

; CHECK-LABEL: ) wrapping_abs_i64(
; CHECK-NOT: abs.s
define i64 @wrapping_abs_i64(i64 %x) {
  %y = call i64 @llvm.abs.i64(i64 %x, i1 false)
  ret i64 %y
}

; CHECK-LABEL: ) plain_abs_i64(
; CHECK: abs.s
define i64 @plain_abs_i64(i64 %x) {
  %y = call i64 @llvm.abs.i64(i64 %x, i1 true)
  ret i64 %y
}

; CHECK-LABEL: ) wrapping_abs_v2i16(
; CHECK-NOT: abs.s
define <2 x i16> @wrapping_abs_v2i16(<2 x i16> %x) {
  %y = call <2 x i16> @llvm.abs.v2i16(<2 x i16> %x, i1 false)
  ret <2 x i16> %y
}

; CHECK-LABEL: ) plain_abs_v2i16(
; CHECK: abs.s
define <2 x i16> @plain_abs_v2i16(<2 x i16> %x) {
  %y = call <2 x i16> @llvm.abs.v2i16(<2 x i16> %x, i1 true)
  ret <2 x i16> %y
}

; CHECK-LABEL: .func short_negation(
; CHECK: sub.u16
define void @short_negation(i16 %x, ptr %p) {
  %y = sub i16 0, %x
  store i16 %y, ptr %p
  ret void
}

; CHECK-LABEL: .func byte_of_a_half(
; CHECK: cvt.rn.f16.f32 [[HALF:%rs[0-9]+]],
; CHECK: mov.b16 [[COPY:%rs[0-9]+]], [[HALF]];
; CHECK: ], [[COPY]];
define void @byte_of_a_half(float %x, ptr %p) {
  %y = call i16 @llvm.nvvm.f2h.rn(float %x)
  store i16 %y, ptr %p, align 1
  ret void
}

; CHECK-LABEL: .func flag_as_float(
; CHECK: selp.{{[ub]}}32
; CHECK-COUNT-2: xor.b32
; CHECK: st.f32
define void @flag_as_float(i1 %x, ptr %p) {
  %y = zext i1 %x to i32
  %z = bitcast i32 %y to float
  store float %z, ptr %p
  ret void
}

; CHECK-LABEL: .func choice_of_normals(
; CHECK: selp.b32
; O0: xor
; O2-NOT: xor
define void @choice_of_normals(i1 %x, ptr %p) {
  %y = select i1 %x, float -1.0, float 0.0
  store float %y, ptr %p
  ret void
}

; CHECK-LABEL: .func choice_of_a_denormal(
; CHECK: selp.b32
; CHECK-COUNT-2: xor.b32
define void @choice_of_a_denormal(i1 %x, ptr %p) {
  %y = select i1 %x, float 0x36A0000000000000, float 0.0
  store float %y, ptr %p
  ret void
}

; CHECK-LABEL: .func growing_stack(
; CHECK: alloca.u64 {{.*}}, 16;
define void @growing_stack(i32 %x, ptr %p) {
  %y = alloca i64, i32 %x, align 8
  store ptr %y, ptr %p
  ret void
}

; CHECK-LABEL: .func atomic_byte(
; CHECK: mov.b16 %byte,
; CHECK: st{{.*}}.b8 {{.*}}, %byte;
define void @atomic_byte(half %x, ptr %p) {
  %bits = bitcast half %x to i16
  %low = trunc i16 %bits to i8
  store atomic i8 %low, ptr %p monotonic, align 1
  ret void
}

; CHECK-LABEL: .func frozen_magnitude(
; CHECK-NOT: abs
; CHECK: max.s32
define void @frozen_magnitude(i32 %x, ptr %p) {
  %size = call i32 @llvm.abs.i32(i32 %x, i1 true)
  %frozen = freeze i32 %size
  store i32 %frozen, ptr %p
  ret void
}

; CHECK-LABEL: .func ordered_against_zero(
; CHECK-NOT: {{setp.[lg][te].u|max.u}}
; CHECK: ret;
define void @ordered_against_zero(i32 %x, ptr %p) {
  %always = icmp uge i32 %x, 0
  store volatile i1 %always, ptr %p
  %is_set = icmp ult i32 0, %x
  store volatile i1 %is_set, ptr %p
  %same = call i32 @llvm.umax.i32(i32 0, i32 %x)
  store volatile i32 %same, ptr %p
  ret void
}

; CHECK-LABEL: .func maximum_with_a_possible_zero(
; CHECK-NOT: max.u
; CHECK: min.u32
; CHECK: max.u32 {{.*}}, 7;
define void @maximum_with_a_possible_zero(i32 %x, i32 %y, ptr %p) {
  %any = call i32 @llvm.umax.i32(i32 %x, i32 %y)
  store volatile i32 %any, ptr %p
  %seven = call i32 @llvm.umax.i32(i32 %x, i32 7)
  store volatile i32 %seven, ptr %p
  ret void
}

; CHECK-LABEL: .func mask_below_a_possible_zero(
; CHECK-COUNT-2: xor.b32
; CHECK: setp.lt.u32
define void @mask_below_a_possible_zero(i1 %c, i32 %y, ptr %p) {
  %mask = sext i1 %c to i32
  %is_below = icmp ult i32 %mask, %y
  store volatile i1 %is_below, ptr %p
  ret void
}

; CHECK-LABEL: .func sum_of_an_arm(
; CHECK: xor.b16
; CHECK-NEXT: xor.b16 [[OWN:%rs[0-9]+]],
; CHECK-NEXT: add.rn.f16 {{.*}}, [[OWN]],
define void @sum_of_an_arm(i1 %c, half %a, half %b, half %other, ptr %p) {
  %sum = fadd half %a, %b
  %chosen = select i1 %c, half %other, half %a
  store volatile half %sum, ptr %p
  store volatile half %chosen, ptr %p
  ret void
}

; CHECK-LABEL: .func sum_with_a_mask(
; CHECK: selp.s32
; CHECK-NEXT: xor.b32
; CHECK-NEXT: xor.b32
; CHECK-NEXT: add.s32
define void @sum_with_a_mask(i1 %c, i32 %y, ptr %p) {
  %mask = sext i1 %c to i32
  %sum = add i32 %mask, %y
  store volatile i32 %sum, ptr %p
  ret void
}

; CHECK-LABEL: .func maximum_by_hand(
; O0-COUNT-4: xor.b32
; O0-NEXT: setp.gt.u32
; O2: min.u32
define void @maximum_by_hand(i32 %x, i32 %y, ptr %p) {
  %is_above = icmp ugt i32 %x, %y
  %greater = select i1 %is_above, i32 %x, i32 %y
  store volatile i32 %greater, ptr %p
  ret void
}

; An arm that is found to be a constant is not copied, so it still serves as an immediate.
; CHECK-LABEL: .func immediate_arm(
; CHECK: add.s16 {{.*}}, 7; // bf16
define void @immediate_arm(i1 %c, i16 %x, ptr %p) {
  %seven = trunc i32 7 to i16
  %chosen = select i1 %c, i16 %x, i16 %seven
  %sum = call i16 asm "add.s16 $0, $1, $2; // bf16", "=h,h,n"(i16 %chosen, i16 %seven)
  store volatile i16 %sum, ptr %p
  ret void
}
