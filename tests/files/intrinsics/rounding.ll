; RUN: -mcpu=sm_100a -O0
; RUN: -mcpu=sm_100a -O2 -fp-contract=fast

; CHECK-LABEL: directed(
; CHECK: mul.rn.f32
; CHECK: add.rm.f32
; CHECK: cvt.rp.bf16.f32
define bfloat @directed(float %x) {
  %a = call float @llvm.experimental.constrained.fmul.f32(float %x, float %x, metadata !"round.dynamic", metadata !"fpexcept.strict")
  %b = call float @llvm.experimental.constrained.fadd.f32(float %a, float %x, metadata !"round.downward", metadata !"fpexcept.ignore")
  %c = call bfloat @llvm.fptrunc.round.bf16.f32(float %b, metadata !"round.upward")
  ret bfloat %c
}

; CHECK-LABEL: small(
; CHECK-COUNT-2: cvt.rn.f16x2.e4m3x2
; CHECK-COUNT-2: cvt.rn.satfinite.e2m1x2.f32
define <4 x i4> @small(<4 x i8> %x) {
  %a = call <4 x float> @llvm.convert.from.arbitrary.fp.v4f32.v4i8(<4 x i8> %x, metadata !"Float8E4M3FN")
  %b = call <4 x i4> @llvm.convert.to.arbitrary.fp.v4i4.v4f32(<4 x float> %a, metadata !"Float4E2M1FN", metadata !"round.tonearest", i1 true)
  ret <4 x i4> %b
}

; CHECK-LABEL: flushing(
; CHECK: cvt.rp.ftz.f16.f32
define half @flushing(float %x) "denormal-fp-math-f32"="preserve-sign" {
  %a = call half @llvm.fptrunc.round.f16.f32(float %x, metadata !"round.upward")
  ret half %a
}
