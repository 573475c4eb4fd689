; Each refusal gives its own reason.

;--- family
; RUN: -mcpu=sm_80 | fails
; CHECK: :[[@LINE+2]]:3: error: {{.*}}a GPU's thread can't be suspended
define i64 @f() {
  %size = call i64 @llvm.coro.size.i64()
  ret i64 %size
}

;--- mode
; RUN: -mcpu=sm_80 | fails
; CHECK: error: {{.*}}a GPU has no rounding mode to set
define void @f() {
  call void @llvm.set.rounding(i32 0)
  ret void
}

;--- mode-name
; RUN: -mcpu=sm_80 | fails
; CHECK: error: {{.*}}this is not the name of a rounding mode
define half @f(float %x) {
  %r = call half @llvm.fptrunc.round.f16.f32(float %x, metadata !"round.sideways")
  ret half %r
}

;--- format-name
; RUN: -mcpu=sm_80 | fails
; CHECK: error: {{.*}}no format of this name that has 8 bits
define float @f(i8 %x) {
  %r = call float @llvm.convert.from.arbitrary.fp.f32.i8(i8 %x, metadata !"Float4E2M1FN")
  ret float %r
}
