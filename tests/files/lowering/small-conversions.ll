; Before sm_90 an integer becomes a bfloat by way of a float. One that fits the float needs no care for double rounding.
; RUN: -mcpu=sm_80

; CHECK-LABEL: small(
; CHECK: cvt.rn.f32.s32
; CHECK-NEXT: cvt.rn.bf16.f32
define bfloat @small(i32 %x) {
  %fits = ashr i32 %x, 7
  %y = sitofp i32 %fits to bfloat
  ret bfloat %y
}

; CHECK-LABEL: large(
; CHECK: cvt.rm.f32.s32
define bfloat @large(i32 %x) {
  %one_bit_more = ashr i32 %x, 6
  %y = sitofp i32 %one_bit_more to bfloat
  ret bfloat %y
}
