; A kernel's `byval` is read in place, unless something may write it.
; RUN: -mcpu=sm_80
declare void @g(ptr)

;--- read
; CHECK-NOT: .local
define ptx_kernel void @k(ptr byval([40 x i32]) %s, i64 %i, ptr %out) {
  %p = getelementptr i32, ptr %s, i64 %i
  %x = load i32, ptr %p
  store i32 %x, ptr %out
  ret void
}

;--- written
; CHECK: ld.local
define ptx_kernel void @k(ptr byval([40 x i32]) %s, i64 %i, ptr %out) {
  %p = getelementptr i32, ptr %s, i64 %i
  store i32 0, ptr %s
  %x = load i32, ptr %p
  store i32 %x, ptr %out
  ret void
}

;--- passed on
; CHECK: .local
define ptx_kernel void @k(ptr byval([40 x i32]) %s, i64 %i) {
  %p = getelementptr i32, ptr %s, i64 %i
  call void @g(ptr %p)
  ret void
}

;--- passed on, but read-only
; CHECK-NOT: .local
define ptx_kernel void @k(ptr byval([40 x i32]) readonly %s, i64 %i) {
  %p = getelementptr i32, ptr %s, i64 %i
  call void @g(ptr %p)
  ret void
}

;--- passed on, but a grid constant
; CHECK: .version 7.7
; CHECK: cvta.param
define ptx_kernel void @k(ptr byval([40 x i32]) "nvvm.grid_constant" %s, i64 %i) {
  %p = getelementptr i32, ptr %s, i64 %i
  call void @g(ptr %p)
  ret void
}
