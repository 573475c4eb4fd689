; Inlining keeps each function's way with denormals.
; RUN: -mcpu=sm_80

; CHECK: mul.rn.f32
define internal float @exact(float %x) {
  %y = fmul float %x, %x
  ret float %y
}

; CHECK: add.rn.ftz.f32
define float @flushing(float %x) "denormal-fp-math-f32"="preserve-sign" {
  %y = call float @exact(float %x)
  %z = fadd float %y, %x
  ret float %z
}
