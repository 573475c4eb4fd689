; Lanes of a few bits load as one word, and widen with one extract.
; RUN: -mcpu=sm_80

; CHECK-LABEL: ) signed(
; CHECK: ld.b32 [[LOADED:%r[0-9]+]],
; CHECK-NEXT: mov.b32 [[WORD:%r[0-9]+]], [[LOADED]];
; CHECK-NEXT: bfe.s32 [[LANE:%r[0-9]+]], [[WORD]], 12, 4;
; CHECK-NEXT: st.param.b32 [func_retval0+0], [[LANE]];
define i32 @signed(ptr %p) {
  %v = load <8 x i4>, ptr %p, align 4
  %x = extractelement <8 x i4> %v, i32 3
  %w = sext i4 %x to i32
  ret i32 %w
}

; CHECK-LABEL: ) unsigned(
; CHECK: ld.b32 [[LOADED:%r[0-9]+]],
; CHECK-NEXT: mov.b32 [[WORD:%r[0-9]+]], [[LOADED]];
; CHECK-NEXT: bfe.u32 [[LANE:%r[0-9]+]], [[WORD]], 6, 2;
; CHECK-NEXT: st.param.b32 [func_retval0+0], [[LANE]];
define i32 @unsigned(ptr %p) {
  %v = load <16 x i2>, ptr %p, align 4
  %x = extractelement <16 x i2> %v, i32 3
  %w = zext i2 %x to i32
  ret i32 %w
}
