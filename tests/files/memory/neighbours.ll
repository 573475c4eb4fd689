; Neighbouring accesses are joined, unless a store may come between them.
; RUN: -mcpu=sm_80

; CHECK-LABEL: ) joined(
; CHECK: ld.v2.f32
define float @joined(ptr %p, i32 %i) {
  %j = add nsw i32 %i, 1
  %pa = getelementptr inbounds float, ptr %p, i32 %i
  %pb = getelementptr inbounds float, ptr %p, i32 %j
  %a = load float, ptr %pa, align 8
  %b = load float, ptr %pb
  %s = fadd float %a, %b
  ret float %s
}

; CHECK-LABEL: ) parted(
; CHECK: ld.f32
; CHECK: st.b8
; CHECK: ld.f32 {{.*}}+4];
define float @parted(ptr %p, ptr %q, i32 %i) {
  %j = add nsw i32 %i, 1
  %pa = getelementptr inbounds float, ptr %p, i32 %i
  %pb = getelementptr inbounds float, ptr %p, i32 %j
  %a = load float, ptr %pa, align 8
  store i8 0, ptr %q
  %b = load float, ptr %pb
  %s = fadd float %a, %b
  ret float %s
}
