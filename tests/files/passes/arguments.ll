; A kernel's byval parameter needs a stack only if it is written at a place that is not known.
; RUN: -mcpu=sm_80 -O2

;--- written at a known place
; CHECK-NOT: .local
define ptx_kernel void @f(ptr byval([8 x i32]) align 4 %in, ptr %out) {
  %old = load i32, ptr %in
  %new = add i32 %old, 1
  store i32 %new, ptr %in
  call void @llvm.memcpy(ptr align 4 %out, ptr align 4 %in, i64 32, i1 false)
  ret void
}

;--- read at any place
; CHECK-NOT: .local
define ptx_kernel void @f(ptr byval([64 x i32]) align 4 %in, ptr %out, i64 %i) {
  %at = getelementptr i32, ptr %in, i64 %i
  %v = load i32, ptr %at
  store i32 %v, ptr %out
  ret void
}

;--- written at any place
; CHECK: .local
; CHECK: st.local
define ptx_kernel void @f(ptr byval([8 x i32]) align 4 %in, ptr %out, i64 %i) {
  %at = getelementptr i32, ptr %in, i64 %i
  store i32 1, ptr %at
  %v = load i32, ptr %in
  store i32 %v, ptr %out
  ret void
}
